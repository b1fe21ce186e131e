//! What an expression can see while it is evaluated.

use ensue_model::{Row, Time, Value};

use super::Scalar;
use crate::aggregate::{Accumulator, Roster};
use crate::source::{SourceState, Sources};
use crate::window::Attempt;
use crate::world::World;

/// The surroundings of one instance of a statement.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub world: &'a World,
    pub partition: u32,
    /// Absent while a source is being changed.
    pub sources: Option<&'a Sources>,
    /// The partial match of a row pattern that an event is being tried for.
    pub attempt: Option<&'a Attempt<'a>>,
}

/// One level of the stack of slots that [`ensue_model::plan::Expr`] describes.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub slots: &'a [Value],
    pub row: Option<&'a Row>,
    pub outer: Option<&'a Frame<'a>>,
    pub scope: &'a Scope<'a>,
    pub group: Option<&'a GroupView<'a>>,
    pub inserting: bool,
}

/// The group whose aggregates an expression reads.
#[derive(Clone, Copy, Default)]
pub(crate) struct GroupView<'a> {
    pub accumulators: &'a [Accumulator],
    /// Takes the place of `accumulators` when they live in several groups, or in a table.
    pub scattered: &'a [&'a Accumulator],
    pub key: &'a [Value],
    /// Under a rollup, whether each part of the key is rolled up.
    pub rolled_up: &'a [bool],
    /// Its members, if no accumulator has them.
    pub roster: Option<&'a Roster>,
}

impl<'a> Scope<'a> {
    #[inline(always)]
    pub fn new(world: &'a World, partition: u32) -> Self {
        Self { world, partition, sources: None, attempt: None }
    }

    #[inline]
    pub fn source(&self, port: usize) -> Option<&'a SourceState> {
        self.sources?.get(port)
    }

    /// The stack with no frames on it.
    #[inline(always)]
    pub fn frame(&'a self) -> Frame<'a> {
        Frame { slots: &[], row: None, outer: None, scope: self, group: None, inserting: true }
    }

    /// The stack with only this row on it.
    #[inline(always)]
    pub fn on(&'a self, row: &'a Row) -> Frame<'a> {
        Frame { slots: row.values(), row: Some(row), ..self.frame() }
    }
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub fn push(&'a self, row: &'a Row) -> Self {
        Self { row: Some(row), ..self.push_slots(row.values()) }
    }

    #[inline(always)]
    pub fn push_slots(&'a self, slots: &'a [Value]) -> Self {
        Self { slots, row: None, outer: Some(self), ..*self }
    }

    #[inline(always)]
    pub fn in_group(self, group: &'a GroupView<'a>) -> Self {
        Self { group: Some(group), ..self }
    }

    #[inline(always)]
    pub fn outward(&self, steps: usize) -> Option<&Self> {
        match steps {
            0 => Some(self),
            1 => self.outer,
            _ => (0..steps).try_fold(self, |frame, _| frame.outer),
        }
    }

    #[inline(always)]
    pub fn scalar<T: Scalar>(&self, slot: usize) -> Option<T> {
        T::read(self.slots.get(slot)?)
    }

    #[inline(always)]
    pub fn member<T: Scalar>(&self, slot: usize, member: usize) -> Option<T> {
        T::read(self.slots.get(slot)?.as_row()?.values().get(member)?)
    }

    #[inline(always)]
    pub fn now(&self) -> Time {
        self.scope.world.now
    }

    #[inline(always)]
    pub fn accumulator(&self, index: usize) -> Option<&'a Accumulator> {
        let group = self.group?;
        group.accumulators.get(index).or_else(|| group.scattered.get(index).copied())
    }

    /// Reports that this evaluation failed, and gives null.
    #[cold]
    pub fn fail<T>(&self, cause: impl Into<String>) -> Option<T> {
        self.scope.world.faults.raise(cause)
    }
}
