//! Rows in order of arrival, from which any one can be taken out.
//!
//! Nearly always it is the oldest that leaves, and this is a plain ring buffer. The first time that a row is sought in
//! the middle of a long queue, a map from rows to positions is built and from then on kept. A row taken from the middle
//! leaves a gap. When gaps outnumber the rows, a sweep starts to close them, a few slots with each removal. So every
//! operation is O(1) on average.

use std::collections::VecDeque;
use std::hint::cold_path;
use std::ops::Range;

use ensue_model::{Row, Value};

use super::SteadyMap;
use crate::prefetch;
use crate::snapshot::{Loaded, Persist, Reader, Writer};

/// The length up to which a scan is quicker than a map.
const SHORT: usize = 16;
/// How many slots a sweep passes at a time.
const SWEEP_STEP: usize = 32;
/// How many rows before its turn to leave a row is fetched from memory.
const AHEAD: usize = 4;

/// Each row is in the queue at most once, with a `T` beside it.
pub(crate) struct RowQueue<T = ()> {
    /// Never starts with a gap.
    slots: VecDeque<Option<(Row, T)>>,
    positions: Option<Box<Positions>>,
}

struct Positions {
    by_identity: SteadyMap<usize, usize>,
    /// The position of the first slot.
    first: usize,
    /// The gaps that the sweep has gathered, if one is under way. The front of the queue may have passed them.
    swept: Option<Range<usize>>,
}

impl Positions {
    #[inline(never)]
    fn note(&mut self, row: &Row, at: usize) {
        self.by_identity.insert(row.identity(), self.first + at);
    }

    /// Moves a few rows up over the gaps before them. Tells whether the sweep has reached the end.
    fn sweep<T>(&mut self, slots: &mut VecDeque<Option<(Row, T)>>) -> bool {
        let gaps = self.swept.take().unwrap_or_default();
        let [mut to, from] = [gaps.start, gaps.end].map(|position| position.saturating_sub(self.first));
        let end = slots.len().min(from + SWEEP_STEP);
        for at in from..end {
            if let Some((row, _)) = &slots[at] {
                self.note(row, to);
                slots.swap(to, at);
                to += 1;
            }
        }
        if end == slots.len() {
            slots.truncate(to);
        } else {
            self.swept = Some(self.first + to..self.first + end);
        }
        self.swept.is_none()
    }
}

impl<T> Default for RowQueue<T> {
    fn default() -> Self {
        Self { slots: VecDeque::new(), positions: None }
    }
}

impl<T> RowQueue<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.positions.as_ref().map_or(self.slots.len(), |positions| positions.by_identity.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, row: Row, beside: T) {
        if let Some(positions) = &mut self.positions {
            cold_path();
            positions.note(&row, self.slots.len());
        }
        prefetch::beyond(self.slots.push_back_mut(Some((row, beside))));
    }

    #[inline]
    pub fn oldest(&self) -> Option<&(Row, T)> {
        self.slots.front()?.as_ref()
    }

    /// What is beside a row that is a little way from leaving.
    #[inline]
    pub fn soon_to_leave(&self) -> Option<&T> {
        self.slots.get(AHEAD)?.as_ref().map(|(_, beside)| beside)
    }

    /// The row so many before the newest. It takes one step unless the queue has gaps.
    #[inline(always)]
    pub fn before_newest(&self, distance: usize) -> Option<&Row> {
        if self.len() < self.slots.len() {
            return self.rows().nth_back(distance);
        }
        self.slots.get(self.slots.len().checked_sub(distance.checked_add(1)?)?)?.as_ref().map(|(row, _)| row)
    }

    pub fn newest(&self) -> Option<&(Row, T)> {
        self.iter().next_back()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(Row, T)> {
        let oldest = self.slots.pop_front()??;
        if self.positions.is_some() {
            cold_path();
            self.forget_first(oldest.0.identity());
        }
        if let Some(slot @ Some((soon, _))) = self.slots.get(AHEAD) {
            prefetch::beyond(slot);
            prefetch::row(soon);
        }
        Some(oldest)
    }

    /// Asks for what a row that is about to leave holds on the heap, if one that has `left` held anything there.
    #[inline(always)]
    pub fn prefetch_contents(&self, left: &Row) {
        const FIRST_SLOTS: usize = 6;
        let first_slots = |row| Row::values(row).split_at(FIRST_SLOTS.min(Row::values(row).len())).0;
        if !first_slots(left).iter().all(Value::is_plain)
            && let Some(Some((soon, _))) = self.slots.get(AHEAD / 2)
        {
            prefetch::contents(first_slots(soon));
        }
    }

    #[inline(never)]
    fn forget_first(&mut self, identity: usize) {
        let Some(positions) = &mut self.positions else { return };
        positions.by_identity.remove(identity);
        positions.first += 1;
        while self.slots.pop_front_if(|slot| slot.is_none()).is_some() {
            positions.first += 1;
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, row: &Row) -> Option<T> {
        match self.oldest() {
            Some((oldest, _)) if oldest.identity() == row.identity() => self.pop().map(|(_, beside)| beside),
            _ => self.remove_later(row),
        }
    }

    #[inline(never)]
    fn remove_later(&mut self, row: &Row) -> Option<T> {
        let at = self.position(row)?;
        let removed = match &mut self.positions {
            None => self.slots.remove(at).flatten(),
            Some(positions) => {
                positions.by_identity.remove(row.identity());
                let removed = self.slots[at].take();
                let must_sweep = positions.swept.is_some() || self.slots.len() > 2 * positions.by_identity.len();
                if must_sweep && positions.sweep(&mut self.slots) && self.slots.len() <= SHORT {
                    self.slots.retain(Option::is_some);
                    self.positions = None;
                }
                removed
            }
        };
        removed.map(|(_, beside)| beside)
    }

    pub fn get_mut(&mut self, row: &Row) -> Option<&mut T> {
        let at = self.position(row)?;
        self.slots[at].as_mut().map(|(_, beside)| beside)
    }

    fn position(&mut self, row: &Row) -> Option<usize> {
        let identity = |slot: &Option<(Row, T)>| slot.as_ref().map(|(row, _)| row.identity());
        if self.positions.is_none() {
            let near = self.slots.iter().take(SHORT).position(|slot| identity(slot) == Some(row.identity()));
            if near.is_some() || self.slots.len() <= SHORT {
                return near;
            }
            let by_identity = self.slots.iter().filter_map(identity).zip(0..).collect();
            self.positions = Some(Box::new(Positions { by_identity, first: 0, swept: None }));
        }
        let positions = self.positions.as_ref()?;
        Some(positions.by_identity.get(row.identity())? - positions.first)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(Row, T)> {
        self.slots.iter().flatten()
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.iter().map(|(row, _)| row)
    }

    /// Leaves it empty.
    pub fn move_to(&mut self, rows: &mut Vec<Row>) {
        rows.reserve(self.len());
        self.positions = None;
        self.slots.iter_mut().filter_map(Option::take).for_each(|(row, _)| rows.push(row));
        self.slots.clear();
    }
}

impl<T: Persist> Persist for RowQueue<T> {
    fn save(&self, to: &mut Writer) {
        to.put_all(self.iter(), Writer::put);
    }

    fn load(from: &mut Reader) -> Loaded<Self> {
        Ok(Self { slots: from.get_all(|from| from.get().map(Some))?, positions: None })
    }
}

#[cfg(test)]
mod tests {
    use ensue_model::Schema;

    use super::*;

    #[test]
    fn agrees_with_a_vector() {
        let mut steps_in_sweeps = 0;
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut queue, mut twin) = (RowQueue::default(), Vec::<(Row, usize)>::new());
            for step in 0..1500 {
                match random.u8(0..if step < 500 {
                    24
                } else if step < 1100 {
                    12
                } else {
                    8
                }) {
                    0 => assert_eq!(queue.pop().map(|(_, n)| n), (!twin.is_empty()).then(|| twin.remove(0).1)),
                    1..6 if !twin.is_empty() => {
                        let (row, number) = twin.remove(random.usize(..twin.len()));
                        assert_eq!((queue.remove(&row), queue.remove(&row)), (Some(number), None));
                    }
                    _ => {
                        let row = Row::nulls(Schema::anonymous(Vec::new()));
                        queue.push(row.clone(), step);
                        twin.push((row, step));
                    }
                }
                assert!(queue.iter().map(|(_, n)| n).eq(twin.iter().map(|(_, n)| n)));
                assert_eq!((queue.len(), queue.is_empty()), (twin.len(), twin.is_empty()));
                assert_eq!(
                    queue.before_newest(2).map(Row::identity),
                    twin.iter().nth_back(2).map(|it| it.0.identity())
                );
                assert!(queue.slots.len() <= 3 * twin.len() + 2 * SWEEP_STEP);
                steps_in_sweeps += usize::from(queue.positions.as_ref().is_some_and(|it| it.swept.is_some()));
            }
        }
        assert!(steps_in_sweeps > 100);
    }
}
