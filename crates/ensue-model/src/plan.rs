//! The checked form of rules: what a front end hands to the engine.
//!
//! A plan is fully typed and resolved. It says what to compute, never how: the engine chooses the indexes from the
//! conditions. Anything pure is an [`Expr`], so much of a language needs no operator of its own.
//!
//! Variables, named windows, tables and contexts are referred to by a [`Name`], and streams by their [`Schema`].

#![allow(clippy::large_enum_variant, reason = "a plan is built once and read once, so boxes would only add noise")]

mod aggregate;
mod context;
mod expr;
pub(crate) mod gist;
pub mod monitor;
mod pattern;
mod select;
mod store;
mod walk;
mod window;
mod window_kind;

pub use aggregate::{Aggregate, AggregateFunction, HostAggregate, Read, Side};
pub use context::{Boundary, Context, ContextLevel, KeySource, Partitioning, context_slot};
pub use expr::{Arithmetic, Comparison, Expr, ExprKind, Neighbour, Period, SubqueryForm};
pub use gist::{Gist, digest};
pub use pattern::{
    AfterMatch, Area, Guard, Pattern, PatternNode, RowPattern, RowTerm, RowVariable, Tag, Template, Timer,
};
pub use select::{
    After, Destination, Filter, Grouping, Insert, IntoTable, Join, JoinKind, Limit, Origin, OutputMode, OutputRate,
    OutputTrigger, Projection, Select, SortKey, Source, Streams, Subquery, When,
};
pub use store::{Assignment, Branch, Change, Clause, Index, Merge, NamedWindow, Place, Table, TableAggregate, View};
pub use window::{BatchOptions, Cadence, Reporting, Window};
pub use window_kind::{WindowArguments, WindowKind, WindowName, WindowParameter};

use crate::{Schema, Span, Type};

/// The name of a declared object, made unique among all deployed modules by the front end.
pub type Name = std::sync::Arc<str>;

/// The statements of one text, deployed all or none, in order.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub statements: Vec<Statement>,
    pub definitions: monitor::Definitions,
    pub checks: Vec<Check>,
    /// Whether any of its rules reads an event's [header](crate::Header).
    pub reads_headers: bool,
}

/// What must be true of input of this type or a subtype. Frame 0 is the event, and nothing else is read.
#[derive(Clone, Debug)]
pub struct Check {
    pub schema: Schema,
    pub condition: Expr,
    /// As it was written.
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// Unique in its module: the `@name`, or else one that the front end made up from its position.
    pub name: String,
    /// Whether the author chose the name.
    pub named: bool,
    /// It is one of the workings of a block, whose rows are of no interest by themselves.
    pub is_inner: bool,
    pub span: Span,
    /// Statements of higher priority see an event first.
    pub priority: i32,
    /// An event that this statement takes goes to no later statement.
    pub drops: bool,
    /// The statement runs once in each partition of this context.
    pub context: Option<Name>,
    /// What subscribers receive; `None` for a statement that never gives rows.
    pub output: Option<Schema>,
    /// Numbered for [`ExprKind::Subquery`].
    pub subqueries: Vec<Subquery>,
    pub body: Body,
}

impl Statement {
    /// The workings of a block, named `Hot/…`, are one rule `Hot/` to whoever asks for causes.
    pub fn name_as_cause(&self) -> &str {
        self.name.split_inclusive('/').next().filter(|_| self.is_inner).unwrap_or(&self.name)
    }

    /// The named window, table or view that it declares.
    pub fn store(&self) -> Option<(&Name, Schema)> {
        match &self.body {
            Body::Window(window) => Some((&window.name, window.schema)),
            Body::Table(table) => Some((&table.name, table.schema)),
            Body::View(view) => Some((&view.name, view.schema)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Body {
    /// Only the front end cares, as for `create schema` and `create expression`.
    Declaration,
    Select(Box<Select>),
    /// Its output has one column, the value. A constant is one too, though the front end folds its uses.
    Variable {
        name: Name,
        ty: Type,
        initial: Expr,
    },
    Window(Box<NamedWindow>),
    Table(Table),
    View(Box<View>),
    Index(Index),
    Context(Context),
    /// The statement has the monitor's full name.
    Monitor(monitor::Monitor),
    /// Acts once for each row that `trigger` inserts. As a fire-and-forget query it has no trigger and acts once, on an
    /// empty row.
    On {
        trigger: Option<Box<Source>>,
        action: Box<Action>,
    },
    /// `update istream`: rewrites the stream's events before anything else sees them. The condition and every
    /// assignment read the original event as frame 0. Outputs the new event as inserted and the original as removed.
    Rewrite {
        stream: Destination,
        condition: Option<Expr>,
        assignments: Vec<Assignment>,
    },
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Frame 0 is the trigger. Outputs a row with a column for each assignment: the variable's new value.
    Set(Vec<Assignment>),
    /// Frame 0 is the trigger. Takes the first branch that applies, or every one; outputs triggers that none took.
    Split {
        branches: Vec<Branch>,
        all: bool,
    },
    /// Frame 0 is a stored row and frame 1 the trigger, in `condition` and `projection` alike.
    Select {
        store: Name,
        condition: Option<Expr>,
        projection: Projection,
        insert: Option<Insert>,
        deletes: bool,
    },
    Merge(Merge),
}
