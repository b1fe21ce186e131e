//! Contexts: rules for opening and closing the partitions in which statements run.

use super::{Expr, Filter, Name, Pattern, Period};
use crate::Schema;

/// Each partition of one level holds its own partitions of the next.
#[derive(Clone, Debug)]
pub struct Context {
    pub name: Name,
    pub levels: Vec<ContextLevel>,
}

/// Expressions within a level may read its properties, and those of the levels outside it, once they are set.
#[derive(Clone, Debug)]
pub struct ContextLevel {
    /// The slots of [`context_slot`], then the keys, then the tags of the boundaries.
    pub properties: Schema,
    pub name: String,
    pub partitioning: Partitioning,
}

/// The properties that every level has.
pub mod context_slot {
    pub const NAME: usize = 0;
    pub const ID: usize = 1;
    pub const START_TIME: usize = 2;
    pub const END_TIME: usize = 3;
    pub const LABEL: usize = 4;
    pub const FIRST_KEY: usize = 5;
}

#[derive(Clone, Debug)]
pub enum Partitioning {
    /// A partition for each key. A statement's filters on a source's stream, or on a subtype of it, pass only events
    /// that pass the source's filter and have the partition's key. A partition opens at the first event of any source,
    /// or if `openers` are given only at one of theirs. An `end` filter on a source's stream is keyed likewise.
    ///
    /// A hash context is a keyed one whose key is the bucket's number; `preallocated` opens keys 0 to n - 1 at once.
    Keyed { sources: Vec<KeySource>, openers: Vec<KeySource>, end: Option<Boundary>, preallocated: Option<usize> },
    /// A partition for each label, in which filters on the stream pass only events for which the condition is true.
    /// Frame 0 is the event.
    Categories { stream: Schema, categories: Vec<(String, Expr)> },
    /// A partition from each start to its end. Unless they are `overlapping`, one at a time. With `distinct` keys, over
    /// the starting event as frame 0, a start is ignored while a partition with the same keys is open.
    Spans { at_once: bool, start: Option<Boundary>, end: Option<Boundary>, overlapping: bool, distinct: Vec<Expr> },
}

#[derive(Clone, Debug)]
pub struct KeySource {
    pub filter: Filter,
    /// Frame 0 is the event. All sources of a level give keys of the same representations.
    pub keys: Vec<Expr>,
    /// The property that holds the event, if it opens the partition.
    pub slot: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Boundary {
    /// `slot` is the property that takes the event.
    Event {
        filter: Filter,
        slot: Option<usize>,
    },
    /// `slots` has the property for each of the pattern's tags. If it is `inclusive`, the matched events are replayed to
    /// the partition that they start.
    Pattern {
        pattern: Pattern,
        slots: Vec<usize>,
        inclusive: bool,
    },
    After(Period),
    /// Crontabs, each an expression with no frames that gives its first instant after the clock's. The earliest counts.
    Schedule(Vec<Expr>),
}
