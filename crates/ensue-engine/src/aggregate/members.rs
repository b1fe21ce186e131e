//! Who is in a group, where causes are tracked.
//!
//! A [`Membership`] rides along as one more aggregate, the *witness*. The groups of a plain `group by`, which may be very
//! many and small, have a [`Roster`] each instead: one cache line, in an array beside the groups and so fetched with them.

use ensue_model::Row;
use ensue_model::origin::{Membership, Parent};

use super::Accumulator;
use crate::prefetch;
use crate::snapshot::{Loaded, Persist, Reader, Writer};
use crate::world::World;

/// What becomes of a row.
#[derive(Clone, Copy)]
pub(crate) enum Passage {
    Enters,
    /// Nothing ever leaves, so only the latest members need be kept.
    EntersForGood,
    /// Rows leave in the order that they entered, so it takes no look at one to tell which member it is.
    EntersInTurn,
    Leaves,
    LeavesInTurn,
}

impl Passage {
    /// Of a row that enters in this way, or leaves after it did.
    #[inline(always)]
    pub fn or_leaves(self, entering: bool) -> Self {
        match self {
            _ if entering => self,
            Self::EntersInTurn => Self::LeavesInTurn,
            _ => Self::Leaves,
        }
    }
}

#[repr(align(64))]
pub(crate) enum Roster {
    /// Input events, oldest first, by how far their ids are above `base`. A result copies them.
    Few {
        len: u8,
        offsets: [u32; 13],
        base: u64,
    },
    Many(Membership),
}

const _: () = assert!(size_of::<Roster>() == prefetch::CACHE_LINE);

/// Now and then it gives a batch of members that have left.
#[inline(always)]
fn pass(group: &mut Membership, row: &Row, passage: Passage) -> Option<Vec<Parent>> {
    match passage {
        Passage::Enters | Passage::EntersInTurn => group.enter(row),
        Passage::EntersForGood => {
            group.enter(row);
            group.forget_earliest();
        }
        Passage::Leaves => group.leave(row),
        Passage::LeavesInTurn => group.leave_in_turn(row),
    }
    prefetch::line(group.end().wrapping_add(prefetch::CACHE_LINE / 2));
    if let Passage::Leaves | Passage::LeavesInTurn = passage { group.tidy() } else { None }
}

impl Roster {
    pub const EMPTY: Self = Self::Few { len: 0, offsets: [0; _], base: 0 };

    #[inline(never)]
    pub fn witness(&mut self, row: &Row, passage: Passage, world: &World) {
        match self {
            Self::Many(group) => {
                if let Some(departed) = pass(group, row, passage) {
                    world.departed.replace(departed);
                }
            }
            Self::Few { len: len @ 1.., offsets, .. }
                if matches!(passage, Passage::LeavesInTurn) && row.input_id().is_some() =>
            {
                offsets.copy_within(1.., 0);
                *len -= 1;
            }
            Self::Few { .. } => {
                if row.input_id().and_then(|id| self.pass_in_line(id, passage)).is_none() {
                    self.outgrow(row, passage);
                }
            }
        }
    }

    /// `None` if the line has no room for it.
    #[inline(always)]
    fn pass_in_line(&mut self, id: u64, passage: Passage) -> Option<()> {
        let Self::Few { len, offsets, base } = self else { return None };
        if *len == 0 {
            *base = id.saturating_sub(u64::from(u32::MAX / 2));
        }
        let offset = u32::try_from(id.checked_sub(*base)?).ok()?;
        if let Passage::Leaves | Passage::LeavesInTurn = passage {
            let at = offsets[..usize::from(*len)].iter().position(|&member| member == offset)?;
            offsets.copy_within(at + 1.., at);
            *len -= 1;
        } else {
            *offsets.get_mut(usize::from(*len))? = offset;
            *len += 1;
        }
        Some(())
    }

    #[cold]
    fn outgrow(&mut self, row: &Row, passage: Passage) {
        let mut group = Membership::new(self.inputs(), 0);
        pass(&mut group, row, passage);
        *self = Self::Many(group);
    }

    #[inline]
    fn inputs(&self) -> impl Iterator<Item = Parent> {
        let (offsets, base) = match self {
            Self::Few { len, offsets, base } => (&offsets[..usize::from(*len)], *base),
            Self::Many(_) => (&[][..], 0),
        };
        offsets.iter().map(move |&offset| Parent::Input(base + u64::from(offset)))
    }

    #[inline]
    pub fn as_parents(&self, note: &mut impl FnMut(Parent)) {
        match self {
            Self::Few { .. } => self.inputs().for_each(note),
            Self::Many(group) => note(Parent::Group(group.members())),
        }
    }
}

impl Accumulator {
    pub fn membership() -> Self {
        Self::Members(Membership::default())
    }

    #[inline(never)]
    pub fn witness(&mut self, row: Option<&Row>, passage: Passage) {
        if let (Self::Members(group), Some(row)) = (self, row) {
            pass(group, row, passage);
        }
    }

    /// If it is a [witness](super::AggregateCode::witness).
    #[inline]
    pub fn members(&self) -> Option<Parent> {
        if let Self::Members(group) = self { Some(Parent::Group(group.members())) } else { None }
    }
}

impl Persist for Membership {
    fn save(&self, to: &mut Writer) {
        to.put(&self.members().parents());
    }

    fn load(from: &mut Reader) -> Loaded<Self> {
        from.get().map(|(members, omitted): (Vec<Parent>, _)| Self::new(members, omitted))
    }
}

/// As a [`Membership`].
impl Persist for Roster {
    fn save(&self, to: &mut Writer) {
        match self {
            Self::Few { .. } => to.put(&(self.inputs().collect::<Vec<_>>(), 0_u64)),
            Self::Many(group) => to.put(group),
        }
    }

    fn load(from: &mut Reader) -> Loaded<Self> {
        let ((members, omitted), mut few): ((Vec<Parent>, _), _) = (from.get()?, Self::EMPTY);
        let fits =
            |member: &Parent| matches!(*member, Parent::Input(id) if few.pass_in_line(id, Passage::Enters).is_some());
        Ok(if omitted == 0 && members.iter().all(fits) { few } else { Self::Many(Membership::new(members, omitted)) })
    }
}
