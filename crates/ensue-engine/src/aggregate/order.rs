//! Aggregates of the values' order: `min`, `max`, `median` and percentiles. Each update is O(log n).

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use ensue_model::Value;
use ensue_model::plan::Side;

use super::{Summary, present};
use crate::snapshot::{persist, saved_fields};
use crate::world::World;

#[derive(Default)]
pub(super) struct Multiset {
    copies: BTreeMap<Value, usize>,
    pub len: usize,
}

persist!(Multiset { copies, len });

impl Multiset {
    pub fn insert(&mut self, value: Value) {
        *self.copies.entry(value).or_default() += 1;
        self.len += 1;
    }

    /// Whether the value was there.
    pub fn remove(&mut self, value: Value) -> bool {
        let Entry::Occupied(mut copies) = self.copies.entry(value) else { return false };
        *copies.get_mut() -= 1;
        if *copies.get() == 0 {
            copies.remove();
        }
        self.len -= 1;
        true
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Value, usize)> {
        self.copies.iter().map(|(value, copies)| (value, *copies))
    }

    fn end(&self, side: Side) -> Option<&Value> {
        let end = if side == Side::First { self.copies.first_key_value() } else { self.copies.last_key_value() };
        end.map(|(value, _)| value)
    }

    fn move_end_to(&mut self, side: Side, other: &mut Self) {
        if let Some(value) = self.end(side).cloned() {
            self.remove(value.clone());
            other.insert(value);
        }
    }
}

pub(super) struct Extreme {
    side: Side,
    values: Multiset,
}

impl Extreme {
    pub fn new(side: Side) -> Self {
        Self { side, values: Multiset::default() }
    }
}

impl Summary for Extreme {
    fn enter(&mut self, arguments: &[Value], _: &World) {
        if let Some(value) = present(arguments) {
            self.values.insert(value.clone());
        }
    }

    fn leave(&mut self, arguments: &[Value], _: &World) {
        if let Some(value) = present(arguments) {
            self.values.remove(value.clone());
        }
    }

    fn value(&self, _: &World) -> Value {
        self.values.end(self.side).cloned().into()
    }

    saved_fields!(values);
}

pub(super) struct ExtremeEver {
    side: Side,
    best: Value,
}

impl ExtremeEver {
    pub fn new(side: Side) -> Self {
        Self { side, best: Value::Null }
    }
}

impl Summary for ExtremeEver {
    fn enter(&mut self, arguments: &[Value], _: &World) {
        let Some(value) = present(arguments) else { return };
        if self.best.is_null() || if self.side == Side::First { *value < self.best } else { *value > self.best } {
            self.best = value.clone();
        }
    }

    fn leave(&mut self, _: &[Value], _: &World) {}

    fn value(&self, _: &World) -> Value {
        self.best.clone()
    }

    saved_fields!(best);
}

/// The values are split in two at the quantile, so it lies between the largest of `lower` and the smallest of `upper`.
pub(super) struct Quantile {
    fraction: f64,
    lower: Multiset,
    upper: Multiset,
}

impl Quantile {
    pub fn new(fraction: f64) -> Self {
        Self { fraction, lower: Multiset::default(), upper: Multiset::default() }
    }

    /// Where the quantile falls among the sorted values, counting from 0.
    fn position(&self) -> f64 {
        self.fraction * (self.lower.len + self.upper.len).saturating_sub(1) as f64
    }

    fn rebalance(&mut self) {
        let wanted = self.position() as usize + 1;
        while self.lower.len > wanted {
            self.lower.move_end_to(Side::Last, &mut self.upper);
        }
        while self.lower.len < wanted && self.upper.len > 0 {
            self.upper.move_end_to(Side::First, &mut self.lower);
        }
    }
}

pub(super) fn as_double(arguments: &[Value]) -> Option<Value> {
    arguments.first()?.as_double().map(Value::Double)
}

impl Summary for Quantile {
    fn enter(&mut self, arguments: &[Value], _: &World) {
        let Some(value) = as_double(arguments) else { return };
        let is_low = self.lower.end(Side::Last).is_some_and(|highest| value <= *highest);
        if is_low { &mut self.lower } else { &mut self.upper }.insert(value);
        self.rebalance();
    }

    fn leave(&mut self, arguments: &[Value], _: &World) {
        if as_double(arguments).is_some_and(|value| self.lower.remove(value.clone()) || self.upper.remove(value)) {
            self.rebalance();
        }
    }

    fn value(&self, _: &World) -> Value {
        let Some(below) = self.lower.end(Side::Last).and_then(Value::as_double) else { return Value::Null };
        let share = self.position().fract();
        match self.upper.end(Side::First).and_then(Value::as_double) {
            Some(above) if share > 0.0 && above != below => below * (1.0 - share) + above * share,
            _ => below,
        }
        .into()
    }

    saved_fields!(lower, upper);
}
