//! Aggregates that keep the events themselves: `first`, `last`, `window`, `sorted`, `maxby` and `minby`.
//!
//! A join brings one event in many tuples. It is kept once, until the last of them has left.

use std::collections::VecDeque;
use std::sync::Arc;

use ensue_model::plan::Side;
use ensue_model::{Row, Value};

use super::listed::Listed;
use super::{Question, Summary};
use crate::collections::{Ordered, RowQueue, SortValues, SortedRows};
use crate::snapshot::{Loaded, Reader, Writer, saved_fields};
use crate::world::World;

fn event(arguments: &[Value]) -> Option<&Row> {
    arguments.first()?.as_row()
}

fn list<'a>(rows: impl Iterator<Item = &'a Row>, room: usize) -> Value {
    let mut list = Vec::with_capacity(room);
    rows.for_each(|row| list.push(Value::Row(row.clone())));
    if list.is_empty() { Value::Null } else { list.into() }
}

fn from_end<'a>(mut rows: impl DoubleEndedIterator<Item = &'a Row>, side: Side, distance: usize) -> Option<&'a Row> {
    if side == Side::First { rows.nth(distance) } else { rows.nth_back(distance) }
}

fn list_at_end<'a>(rows: impl DoubleEndedIterator<Item = &'a Row>, side: Side, count: usize) -> Value {
    match side {
        Side::First => list(rows.take(count), 0),
        Side::Last => list(Vec::from_iter(rows.rev().take(count)).into_iter().rev(), 0),
    }
}

fn sort_values(parts: &[Value], descending: &[bool]) -> SortValues {
    let part = |(part, &descending): (&Value, _)| Ordered::new(part.clone(), descending);
    match (parts, descending) {
        ([only], [descending]) => SortValues::from_buf([part((only, descending))]),
        _ => parts.iter().zip(descending).map(part).collect(),
    }
}

/// Each event with the number of times it is in.
pub(super) struct Arrivals {
    events: RowQueue<usize>,
    /// No event is in twice.
    is_once: bool,
    listed: Listed,
}

impl Arrivals {
    pub fn new(is_once: bool) -> Self {
        Self { events: RowQueue::default(), is_once, listed: Listed::default() }
    }

    /// Whether the event is new.
    fn add(&mut self, event: &Row) -> bool {
        let known = !self.is_once && self.events.get_mut(event).map(|times| *times += 1).is_some();
        if !known {
            self.events.push(event.clone(), 1);
            self.listed.insert(event, |length| length);
        }
        !known
    }

    /// Whether the event is gone.
    fn subtract(&mut self, event: &Row) -> bool {
        let is_last = |times: &mut usize| {
            *times -= 1;
            *times == 0
        };
        let is_gone =
            (self.is_once || self.events.get_mut(event).is_some_and(is_last)) && self.events.remove(event).is_some();
        if is_gone {
            self.listed.remove(event);
        }
        is_gone
    }
}

impl Summary for Arrivals {
    fn enter(&mut self, arguments: &[Value], _: &World) {
        event(arguments).map(|event| self.add(event));
    }

    fn leave(&mut self, arguments: &[Value], _: &World) {
        event(arguments).map(|event| self.subtract(event));
    }

    fn value(&self, _: &World) -> Value {
        self.answer(Question::Events)
    }

    fn answer(&self, question: Question) -> Value {
        match question {
            Question::Events => self.listed.read(|| list(self.events.rows(), self.events.len())),
            Question::EventsAtEnd(side, count) => list_at_end(self.events.rows(), side, count),
            Question::Count => (self.events.len() as i64).into(),
            Question::KeyCount | Question::Key(..) | Question::EventsAt(_) => Value::Null,
        }
    }

    fn event(&self, side: Side, distance: usize) -> Option<&Row> {
        from_end(self.events.rows(), side, distance)
    }

    saved_fields!(events);
}

pub(super) struct Sorted {
    descending: Arc<[bool]>,
    ever: bool,
    sorted: SortedRows,
    listed: Listed,
    /// Only where an event can be in twice.
    arrivals: Option<Arrivals>,
}

impl Sorted {
    pub fn new(descending: Arc<[bool]>, ever: bool, is_once: bool) -> Self {
        Self {
            descending,
            ever,
            sorted: SortedRows::default(),
            listed: Listed::default(),
            arrivals: (!is_once && !ever).then(|| Arrivals::new(false)),
        }
    }

    fn key_from(&self, key: &Value) -> SortValues {
        let parts = key.as_list().filter(|_| self.descending.len() > 1);
        sort_values(parts.unwrap_or(std::slice::from_ref(key)), &self.descending)
    }

    fn nearest_key(&self, side: Side, or_equal: bool, key: &Value) -> Value {
        let found = match (side, key) {
            (Side::First, Value::Null) => self.sorted.keys().next_back(),
            (Side::Last, Value::Null) => self.sorted.keys().next(),
            (Side::First, key) => self.sorted.key_before(self.key_from(key), or_equal),
            (Side::Last, key) => self.sorted.key_after(self.key_from(key), or_equal),
        };
        match found.map(SortValues::as_slice) {
            None => Value::Null,
            Some([only]) => only.value().clone(),
            Some(parts) => parts.iter().map(|part| part.value().clone()).collect(),
        }
    }
}

impl Summary for Sorted {
    fn enter(&mut self, arguments: &[Value], _: &World) {
        let Some(event) = event(arguments) else { return };
        if self.arrivals.as_mut().is_none_or(|arrivals| arrivals.add(event)) {
            self.sorted.insert_after_equals(sort_values(&arguments[1..], &self.descending), event.clone());
            self.listed
                .insert(event, |_| self.sorted.rows().take_while(|row| row.identity() != event.identity()).count());
        }
        if self.ever && self.sorted.len() > 1 {
            self.sorted.pop_last().iter().for_each(|last| self.listed.remove(last));
        }
    }

    fn leave(&mut self, arguments: &[Value], _: &World) {
        if let Some(event) = event(arguments)
            .filter(|event| !self.ever && self.arrivals.as_mut().is_none_or(|arrivals| arrivals.subtract(event)))
        {
            self.sorted.remove(event);
            self.listed.remove(event);
        }
    }

    fn value(&self, _: &World) -> Value {
        if self.ever { self.event(Side::First, 0).cloned().into() } else { self.answer(Question::Events) }
    }

    fn answer(&self, question: Question) -> Value {
        match question {
            Question::Events => self.listed.read(|| list(self.sorted.rows(), self.sorted.len())),
            Question::EventsAtEnd(side, count) => list_at_end(self.sorted.rows(), side, count),
            Question::Count => (self.sorted.len() as i64).into(),
            Question::KeyCount => {
                let changes = self.sorted.keys().zip(self.sorted.keys().skip(1)).filter(|(left, right)| left != right);
                ((changes.count() + self.sorted.len().min(1)) as i64).into()
            }
            Question::Key(side, or_equal, key) => self.nearest_key(side, or_equal, key),
            Question::EventsAt(key) => list(self.sorted.rows_at(self.key_from(key)), 0),
        }
    }

    fn event(&self, side: Side, distance: usize) -> Option<&Row> {
        from_end(self.sorted.rows(), side, distance)
    }

    fn save(&self, to: &mut Writer) {
        to.put(&self.sorted);
        self.arrivals.iter().for_each(|arrivals| arrivals.save(to));
    }

    fn load(&mut self, from: &mut Reader) -> Loaded {
        self.sorted = from.get()?;
        self.arrivals.iter_mut().try_for_each(|arrivals| arrivals.load(from))
    }
}

/// The first of [`Sorted`], for events that leave in the order that they entered. It keeps only those that no later one
/// beats, the best first.
pub(super) struct SlidingFirst {
    descending: Arc<[bool]>,
    contenders: VecDeque<(SortValues, Row)>,
}

impl SlidingFirst {
    pub fn new(descending: Arc<[bool]>) -> Self {
        Self { descending, contenders: VecDeque::new() }
    }
}

impl Summary for SlidingFirst {
    fn enter(&mut self, arguments: &[Value], _: &World) {
        let Some(event) = event(arguments) else { return };
        let key = sort_values(&arguments[1..], &self.descending);
        while self.contenders.pop_back_if(|(other, _)| key[..] < other[..]).is_some() {}
        self.contenders.push_back((key, event.clone()));
    }

    fn leave(&mut self, arguments: &[Value], _: &World) {
        let identity = event(arguments).map(Row::identity);
        self.contenders.pop_front_if(|(_, best)| Some(best.identity()) == identity);
    }

    fn value(&self, _: &World) -> Value {
        self.event(Side::First, 0).cloned().into()
    }

    fn event(&self, side: Side, distance: usize) -> Option<&Row> {
        debug_assert!((side, distance) == (Side::First, 0), "the plan promised to ask nothing else");
        self.contenders.front().map(|(_, best)| best)
    }

    saved_fields!(contenders);
}
