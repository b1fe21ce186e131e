//! The groups that a step has touched.

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::aggregate::GroupId;

/// The number of groups up to which looking through them is quickest.
const FEW: usize = 32;

pub(super) enum SeenGroups {
    Few(SmallVec<[GroupId; FEW]>),
    /// By level, a bit for each group in so many words as the step can afford, and the groups beyond those.
    Bits(Vec<Vec<u64>>, usize, HashSet<GroupId>),
}

impl SeenGroups {
    #[inline(always)]
    pub fn new(rows: usize, levels: u32) -> Self {
        if rows * levels as usize > FEW {
            Self::Bits(vec![Vec::new(); levels as usize], 4 * rows, HashSet::default())
        } else {
            Self::Few(SmallVec::new())
        }
    }

    #[inline(always)]
    pub fn is_new(&mut self, group: GroupId) -> bool {
        let (word, bit) = (group.number() / 64, 1 << (group.number() % 64));
        match self {
            Self::Bits(levels, most_words, _) if word < *most_words => {
                let words = &mut levels[group.level as usize];
                if word >= words.len() {
                    words.resize(word + 1, 0);
                }
                let is_new = words[word] & bit == 0;
                words[word] |= bit;
                is_new
            }
            Self::Bits(.., others) => others.insert(group),
            Self::Few(seen) if seen.contains(&group) => false,
            Self::Few(seen) => {
                seen.push(group);
                if seen.spilled() {
                    self.outgrow();
                }
                true
            }
        }
    }

    /// There were more rows than it was told of.
    #[cold]
    fn outgrow(&mut self) {
        if let Self::Few(seen) = self {
            *self = Self::Bits(Vec::new(), 0, seen.iter().copied().collect());
        }
    }
}
