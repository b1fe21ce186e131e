//! The list of an aggregate's events, kept up to date for as long as it is read at every step. Making it afresh would
//! count each event up and down again.

use std::cell::Cell;
use std::sync::Arc;

use ensue_model::{Row, Value};

/// After so many changes with no reading, the list is let go.
const MOST_UNREAD: u8 = 4;

#[derive(Default)]
pub(super) struct Listed {
    rows: Cell<Option<Arc<Vec<Value>>>>,
    changes_unread: Cell<u8>,
}

impl Listed {
    /// Null for no events.
    pub fn read(&self, make: impl FnOnce() -> Value) -> Value {
        let listed = self.rows.take().map_or_else(make, Value::List);
        let Value::List(rows) = listed else { return listed };
        self.rows.set(Some(rows.clone()));
        self.changes_unread.set(0);
        if rows.is_empty() { Value::Null } else { Value::List(rows) }
    }

    /// `place` is given the list's length.
    #[inline]
    pub fn insert(&mut self, event: &Row, place: impl FnOnce(usize) -> usize) {
        self.change(|rows| rows.insert(place(rows.len()), event.clone().into()));
    }

    #[inline]
    pub fn remove(&mut self, event: &Row) {
        let is_it = |row: &Value| row.as_row().is_some_and(|row| row.identity() == event.identity());
        self.change(|rows| rows.iter().position(is_it).into_iter().for_each(|at| _ = rows.remove(at)));
    }

    #[inline]
    fn change(&mut self, change: impl FnOnce(&mut Vec<Value>)) {
        let (Some(listed), unread) = (self.rows.get_mut(), self.changes_unread.get_mut()) else { return };
        *unread += 1;
        match Arc::get_mut(listed).filter(|_| *unread <= MOST_UNREAD) {
            Some(rows) => change(rows),
            None => self.rows.set(None),
        }
    }
}
