//! The parts of a select: where rows come from, how they are joined and summarised, and when they are given out.

use super::{Aggregate, Assignment, Expr, Name, Pattern, Period, RowPattern, Window};
use crate::Schema;

/// With one source, frame 0 of `condition` and `projection` is that source's row. In a join it is the tuple, which has
/// a slot for each source holding its row, or null on the missing side of an outer join.
#[derive(Clone, Debug)]
pub struct Select {
    /// None only in a fire-and-forget query with no `from`, which selects from one empty row.
    pub sources: Vec<Source>,
    /// Present when there are several sources.
    pub join: Option<Join>,
    pub condition: Option<Expr>,
    pub projection: Projection,
    /// Which streams subscribers get.
    pub streams: Streams,
    pub rate: Option<OutputRate>,
    pub insert: Option<Insert>,
    pub into_table: Option<IntoTable>,
    /// `@IterableUnbound`: with no window, the last event can still be read as the statement's rows.
    pub keeps_last: bool,
    /// The contained rows of each event are aggregated by themselves, as a `unidirectional` join's are.
    pub starts_afresh: bool,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub origin: Origin,
    pub window: Option<Window>,
    /// `match_recognize`, over what the window holds.
    pub recognize: Option<Box<RowPattern>>,
    /// Of the rows that come out of all the above.
    pub schema: Schema,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Stream(Filter),
    /// Each match is a row of the pattern's tags.
    Pattern(Pattern),
    /// A named window or a table. `condition` and `contained` are as in a [`Filter`].
    Store {
        name: Name,
        condition: Option<Expr>,
        contained: Option<Expr>,
    },
}

/// The events of a stream, its subtypes' included, for which a condition is true. Frame 0 is the event.
#[derive(Clone, Debug)]
pub struct Filter {
    pub stream: Schema,
    pub condition: Option<Expr>,
    /// Gives a list of rows that take the place of each event that passed.
    pub contained: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub tuple: Schema,
    /// For each source after the first, how it joins those before it and on what. Frame 0 is the tuple. Empty when the
    /// sources are listed with commas.
    pub steps: Vec<(JoinKind, Option<Expr>)>,
    /// The sources marked `unidirectional`. If there are any, only their events start a join, and none is kept.
    pub drivers: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

/// From input rows to results. Everything here but `limit` sees the same frames.
#[derive(Clone, Debug)]
pub struct Projection {
    /// The result: a [`Row`](crate::Row) of the statement's output, or in a subquery any value.
    pub result: Expr,
    pub aggregates: Vec<Aggregate>,
    pub grouping: Option<Grouping>,
    /// Whether there is a result for each input row, rather than for each group or for all rows together.
    pub per_row: bool,
    pub having: Option<Expr>,
    pub distinct: bool,
    pub order: Vec<SortKey>,
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug)]
pub struct Grouping {
    pub keys: Vec<Expr>,
    /// For a rollup, cube or grouping sets: which keys each level groups by, in Esper's order of levels. Results then
    /// read the keys through [`ExprKind::GroupKey`](super::ExprKind::GroupKey). Empty for a plain `group by`.
    pub levels: Vec<Vec<usize>>,
    /// `reclaim_group_aged` and `reclaim_group_freq`, in ticks, with no frames.
    pub reclaim: Option<(Expr, Expr)>,
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub key: Expr,
    pub descending: bool,
}

/// Integers with no frames. A null or negative count means no limit.
#[derive(Clone, Debug)]
pub struct Limit {
    pub count: Expr,
    pub offset: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    Inserted,
    /// The removed rows, handed on as inserted ones.
    Removed,
    Both,
}

/// The rows already have the destination's schema, or for a variant stream one of its members'.
#[derive(Clone, Debug)]
pub struct Insert {
    pub into: Destination,
    pub streams: Streams,
    /// An integer, with the inserted row as frame 0. Higher goes first.
    pub precedence: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stream(Schema),
    /// A named window or a table.
    Store(Name),
}

/// The projection's aggregates live in a table, whose primary keys are the grouping's keys.
#[derive(Clone, Debug)]
pub struct IntoTable {
    pub table: Name,
    /// The table's slot for each of the projection's aggregates.
    pub slots: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct OutputRate {
    pub after: Option<After>,
    pub mode: OutputMode,
    /// With neither this nor `at_termination`, rows are given out as they come.
    pub trigger: Option<OutputTrigger>,
    /// Output when the context partition ends.
    pub at_termination: Option<When>,
    /// False under the hint `DISABLE_OUTPUTLIMIT_OPT`.
    pub incremental: bool,
}

#[derive(Clone, Debug)]
pub enum After {
    Events(i64),
    Period(Period),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputMode {
    Default,
    All,
    First,
    Last,
    Snapshot,
}

#[derive(Clone, Debug)]
pub enum OutputTrigger {
    /// An integer with no frames.
    Events(Expr),
    Period(Period),
    /// A crontab, as an expression with no frames that gives its first instant after the clock's.
    Schedule(Expr),
    When(When),
}

/// Frame 0 has `count_insert`, `count_remove`, `count_insert_total`, `count_remove_total` and `last_output_timestamp`.
#[derive(Clone, Debug)]
pub struct When {
    pub condition: Expr,
    pub then: Vec<Assignment>,
}

/// In `condition` and `projection`, frame 0 is the source's row, and beyond it are the frames of the place of use.
#[derive(Clone, Debug)]
pub struct Subquery {
    pub source: Source,
    pub condition: Option<Expr>,
    pub projection: Projection,
    /// Whether an `=` between a property of its rows and an outer value holds when both are null.
    pub nulls_match: bool,
    /// For `any` and `all`, in the frames of a result. The list may end with the first for which this is true, and of the
    /// others it needs only one null and one value.
    pub decisive: Option<Expr>,
}
