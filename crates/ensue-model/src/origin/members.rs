//! Who is in a group, for the causes of its results.
//!
//! A result must be able to name the members of its moment long afterwards, without copying them. So a group keeps a log
//! that is only appended to, and a moment is a stretch of it. When the oldest member leaves, the stretch starts later; any
//! other leaves by an entry that cancels its own. A log that is full or half stale is replaced, and the old one lasts as
//! long as some result needs it.
//!
//! An entry is one word, and an input event needs nothing more. The words are atomic so that the group can append, with
//! plain stores, to a log that results share: they only read what was written before they were made.
//!
//! A member may derive from an earlier result of the same group. It is then deeper than all before it, and goes into a
//! new log too, so no log comes to hold itself.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use triomphe::{Arc, HeaderSlice, HeaderWithLength, ThinArc};

use super::spares::fetch;
use super::{MOST_CAUSES, Origin, Parent};
use crate::Row;

/// Entries that are not worth a new log.
const FEW: usize = 9;

pub struct Membership {
    log: Arc<Log>,
    stretch: Stretch,
    /// How many entries of the log cancel others.
    cancelled: u32,
}

/// What a group held at one moment.
#[derive(Clone)]
pub struct Members {
    log: ThinArc<Annex, AtomicU64>,
    stretch: Stretch,
}

type Log = HeaderSlice<HeaderWithLength<Annex>, [AtomicU64]>;

#[derive(Clone, Copy)]
struct Stretch {
    start: u32,
    end: u32,
}

/// What a log has beside its entries.
struct Annex {
    /// The members that an entry cannot spell, in order of entry. They are locked only while a result shares the log.
    held: Mutex<Vec<Held>>,
    /// Earlier members of a group that none can leave.
    omitted: u64,
    /// At least that of the deepest member.
    depth: u32,
}

/// Half the size of a [`Parent`]. It has its depth, so that a new log can be made without a look at any row.
#[derive(Clone)]
enum Held {
    Input(u64),
    Row(Row, u32),
    Step(Origin, u32),
}

/// A member's key, which is the same for a copy of its row, above two flags.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry(u64);

impl Entry {
    const CANCELS: u64 = 1;
    /// The key is the id of an input event.
    const SPELT: u64 = 2;
    const FLAG_BITS: u32 = 2;

    #[inline(always)]
    fn of_input(id: u64) -> Self {
        match id.leading_zeros() {
            Self::FLAG_BITS.. => Self(id << Self::FLAG_BITS | Self::SPELT),
            _ => Self((id ^ id >> 32) << Self::FLAG_BITS),
        }
    }

    #[inline]
    fn of_derived(origin: &Origin) -> Self {
        Self((origin.identity() as u64) << Self::FLAG_BITS)
    }

    fn of(member: &Parent) -> Option<Self> {
        if let &Parent::Input(id) = member { Some(Self::of_input(id)) } else { member.origin().map(Self::of_derived) }
    }

    /// If the row is an input event whose entry spells it.
    #[inline(always)]
    fn spelling(row: &Row) -> Option<Self> {
        row.input_id().map(Self::of_input).filter(|entry| entry.has(Self::SPELT))
    }

    #[inline(always)]
    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    fn is_held(self) -> bool {
        !self.has(Self::CANCELS | Self::SPELT)
    }
}

impl Held {
    #[inline]
    fn of(member: Parent, depth: u32) -> Option<Self> {
        match member {
            Parent::Input(id) => Some(Self::Input(id)),
            Parent::Row(row) => Some(Self::Row(row, depth)),
            Parent::Step(origin) => Some(Self::Step(origin, depth)),
            Parent::Group(_) | Parent::Summary(_) => None,
        }
    }

    #[inline]
    fn depth(&self) -> u32 {
        if let Self::Row(_, depth) | Self::Step(_, depth) = *self { depth } else { 0 }
    }

    #[inline]
    fn into_parent(self) -> Parent {
        match self {
            Self::Input(id) => Parent::Input(id),
            Self::Row(row, _) => Parent::Row(row),
            Self::Step(origin, _) => Parent::Step(origin),
        }
    }
}

impl Default for Membership {
    fn default() -> Self {
        Self::new([], 0)
    }
}

impl Membership {
    /// Of what [`Members::parents`] gave.
    pub fn new(members: impl IntoIterator<Item = Parent>, omitted: u64) -> Self {
        let mut group = Self::with_room(FEW, Annex { held: Mutex::default(), omitted, depth: 0 });
        members.into_iter().for_each(|member| group.add(member));
        group
    }

    fn with_room(entries: usize, annex: Annex) -> Self {
        let words = (0..entries).map(|_| AtomicU64::new(0));
        let log = Arc::from_header_and_iter(HeaderWithLength::new(annex, entries), words);
        Self { log, stretch: Stretch { start: 0, end: 0 }, cancelled: 0 }
    }

    #[inline]
    pub fn members(&self) -> Members {
        Members { log: Arc::into_thin(self.log.clone()), stretch: self.stretch }
    }

    /// Where the next entry will go, for a prefetch.
    #[inline(always)]
    pub fn end(&self) -> *const u8 {
        self.log.slice.as_ptr().wrapping_add(self.stretch.end as usize).cast()
    }

    #[inline(always)]
    pub fn enter(&mut self, row: &Row) {
        match Entry::spelling(row) {
            Some(entry) => self.append(entry),
            None => self.enter_derived(row),
        }
    }

    /// For a group that nothing ever leaves, which need keep only its latest members.
    #[inline(always)]
    pub fn forget_earliest(&mut self) {
        if self.stretch.end as usize >= 2 * MOST_CAUSES {
            self.renew(self.stretch.end as usize - MOST_CAUSES);
        }
    }

    #[inline(always)]
    pub fn leave(&mut self, row: &Row) {
        match Entry::spelling(row) {
            Some(entry) => self.remove(entry),
            None => self.leave_derived(row),
        }
    }

    /// The caller vouches that no row that is still present entered before this one.
    #[inline(always)]
    pub fn leave_in_turn(&mut self, row: &Row) {
        if row.input_id().is_none() || self.cancelled > 0 || self.stretch.start == self.stretch.end {
            return self.leave(row);
        }
        self.stretch.start += 1;
    }

    #[inline(never)]
    fn enter_derived(&mut self, row: &Row) {
        row.as_parents(&mut |member| self.add(member));
    }

    #[inline(never)]
    fn leave_derived(&mut self, row: &Row) {
        match row.origin().filter(|origin| origin.is_of_a_rule()) {
            Some(origin) => self.remove(Entry::of_derived(origin)),
            None => row.as_parents(&mut |member| Entry::of(&member).into_iter().for_each(|entry| self.remove(entry))),
        }
    }

    fn add(&mut self, member: Parent) {
        let Some(entry) = Entry::of(&member) else { return };
        let depth = member.depth();
        if depth > self.log.header.header.depth && !self.log.is_unique() {
            self.renew(0);
        }
        self.append(entry);
        let Some(member) = Held::of(member, depth).filter(|_| entry.is_held()) else { return };
        match Arc::get_mut(&mut self.log).map(|own| &mut own.header.header) {
            Some(annex) => {
                annex.depth = annex.depth.max(depth);
                annex.own_held().push(member);
            }
            None => self.log.header.header.held().push(member),
        }
    }

    #[inline(always)]
    fn append(&mut self, entry: Entry) {
        if self.stretch.end as usize == self.log.slice.len() {
            self.renew(0);
        }
        self.log.slice[self.stretch.end as usize].store(entry.0, Relaxed);
        self.stretch.end += 1;
    }

    #[inline(always)]
    fn remove(&mut self, entry: Entry) {
        let Stretch { start, end } = self.stretch;
        if start < end && self.log.slice[start as usize].load(Relaxed) == entry.0 {
            self.stretch.start += 1;
        } else {
            self.append(Entry(entry.0 | Entry::CANCELS));
            self.cancelled += 1;
        }
    }

    /// To follow the leaving of a row. Once half of the log is stale, it gives up the members that have left.
    #[inline(always)]
    pub fn tidy(&mut self) -> Option<Vec<Parent>> {
        let (gone, entered) = (self.stretch.start + self.cancelled, self.stretch.end - self.cancelled);
        (2 * gone as usize > entered as usize + 2 * FEW).then(|| self.renew(0))
    }

    /// Starts a new log, without so many of the oldest members. Gives those that were held and no longer are.
    #[inline(never)]
    fn renew(&mut self, dropped: usize) -> Vec<Parent> {
        let (end, cancelled) = (self.stretch.end, self.cancelled as usize);
        let mut earlier = match Arc::get_mut(&mut self.log) {
            Some(own) => std::mem::take(own.header.header.own_held()),
            None => self.log.header.header.held().clone(),
        };
        let (mut entries, mut keeps) = (vec![Entry(0); end as usize], Vec::with_capacity(earlier.len()));
        let mut present = 0;
        // With no branch on who is present, which is anyone's guess.
        review(&self.log.slice, self.stretch, cancelled, |entry, is_present| {
            entries[present] = entry;
            present += usize::from(is_present);
            keeps.extend(entry.is_held().then_some(is_present & (present > dropped)));
        });
        let entries = &entries[dropped.min(present)..present];
        let mut keeps = keeps.into_iter();
        let departed: Vec<_> = earlier.extract_if(.., |_| keeps.next() != Some(true)).map(Held::into_parent).collect();
        if self.log.is_unique() && departed.len() > FEW {
            fetch(&departed);
        }

        let depth = earlier.iter().map(Held::depth).max().unwrap_or(0);
        let annex = Annex { held: earlier.into(), omitted: self.log.header.header.omitted + dropped as u64, depth };
        *self = Self::with_room(2 * (entries.len() + cancelled) + FEW, annex);
        self.log.slice.iter().zip(entries).for_each(|(word, entry)| word.store(entry.0, Relaxed));
        self.stretch.end = entries.len() as u32;
        departed
    }
}

impl Annex {
    fn held(&self) -> MutexGuard<'_, Vec<Held>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn own_held(&mut self) -> &mut Vec<Held> {
        self.held.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Visits all who have entered by the end of the stretch, and tells whether each is present. About `cancelled` are not.
#[inline(always)]
fn review(log: &[AtomicU64], Stretch { start, end }: Stretch, cancelled: usize, mut visit: impl FnMut(Entry, bool)) {
    let entries = |from: u32, to: u32| log[from as usize..to as usize].iter().map(|word| Entry(word.load(Relaxed)));
    let mut left = HashMap::<Entry, u32>::with_capacity_and_hasher(cancelled, Default::default());
    for entry in entries(start, end).filter(|entry| entry.has(Entry::CANCELS)) {
        *left.entry(Entry(entry.0 ^ Entry::CANCELS)).or_default() += 1;
    }
    entries(0, start).for_each(|entry| visit(entry, false));
    for entry in entries(start, end).filter(|entry| !entry.has(Entry::CANCELS)) {
        let times = left.get_mut(&entry).filter(|times| **times > 0);
        visit(entry, times.map(|times| *times -= 1).is_none());
    }
}

impl Members {
    /// Oldest first, and how many more there were that have not been kept.
    pub fn parents(&self) -> (Vec<Parent>, u64) {
        let annex = &self.log.header.header;
        let (held, mut parents) = (annex.held(), Vec::new());
        let mut held = held.iter();
        review(&self.log.slice, self.stretch, 0, |entry, is_present| {
            let member = if entry.is_held() { held.next() } else { None };
            if is_present {
                parents.push(member.cloned().map_or(Parent::Input(entry.0 >> Entry::FLAG_BITS), Held::into_parent));
            }
        });
        (parents, annex.omitted)
    }

    /// At least that of the deepest.
    #[inline]
    pub(super) fn depth(&self) -> u32 {
        self.log.header.header.depth
    }

    /// Tells this group and moment from others for as long as it lives.
    pub(super) fn identity(&self) -> (usize, usize) {
        (self.log.heap_ptr() as usize, self.stretch.start as usize + self.stretch.end as usize)
    }
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;

    use super::*;
    use crate::monitor::Symbol;
    use crate::{Causes, Header, Schema};

    /// An input event, one with an id that no entry can spell, or a rule's row.
    fn row(number: u64, kind: u8) -> (Row, u64) {
        let id = if kind == 1 { u64::MAX - number } else { number };
        let mut row = Row::nulls(Schema::anonymous(Vec::new()));
        row.set_origin(Some(match kind {
            0 | 1 => Origin::input(Header { id, source: "".into(), occurred: 0, detected: 0 }),
            _ => Origin::derived(Some(Symbol::new("rule")), 0, smallvec![Parent::Input(id)], None),
        }));
        (row, id)
    }

    #[test]
    fn every_moment_keeps_the_members_that_a_vector_had() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut group, mut twin, mut moments) = (Membership::default(), Vec::<(Row, u64)>::new(), Vec::new());
            for step in 0..600 {
                match random.u8(0..if step < 300 { 6 } else { 3 }) {
                    0 if !twin.is_empty() => group.leave_in_turn(&twin.remove(0).0),
                    1 if !twin.is_empty() => {
                        // Of the times that a row has entered, the first is the one that ends.
                        let id = twin[random.usize(..twin.len())].1;
                        group.leave(&twin.remove(twin.iter().position(|member| member.1 == id).unwrap()).0);
                    }
                    _ => {
                        let again = random.choice(&twin).filter(|_| random.u8(..8) == 0).cloned();
                        let member = again.unwrap_or_else(|| row(step, random.u8(..3)));
                        group.enter(&twin.push_mut(member).0);
                    }
                }
                group.tidy();
                if random.u64(..=seed) == 0 {
                    moments.push((group.members(), twin.iter().map(|&(_, id)| id).collect::<Vec<_>>()));
                }
            }
            for (moment, mut expected) in moments {
                let mut ids: Vec<_> = moment.parents().0.into_iter().flat_map(|it| Causes::of(vec![it]).ids).collect();
                [&mut ids, &mut expected].into_iter().for_each(|ids| ids.sort_unstable());
                assert_eq!(ids, expected, "seed {seed}");
            }
        }
    }
}
