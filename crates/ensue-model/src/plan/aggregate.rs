//! Aggregate functions.

use std::fmt::Debug;
use std::sync::Arc;

use super::Expr;
use crate::{Fault, Type, Value};

/// An aggregate's expressions see the frames of the projection or window that owns it.
#[derive(Clone, Debug)]
pub struct Aggregate {
    pub function: AggregateFunction,
    pub arguments: Vec<Expr>,
    /// Equal first arguments count once.
    pub distinct: bool,
    /// Only rows for which this is true count.
    pub filter: Option<Expr>,
    /// `group_by:`, in place of the projection's own grouping. Empty for a grand total.
    pub local_keys: Option<Vec<Expr>>,
    /// The aggregates that its arguments read, as in `avg(count(*))`. A row enters or leaves them first.
    pub inner: Vec<Aggregate>,
}

/// Null first arguments are skipped, and an aggregate of nothing is null, unless a variant says otherwise.
#[derive(Clone, Debug)]
pub enum AggregateFunction {
    /// Of rows when there is no argument. Zero for nothing. `ever` ignores removals, here and below.
    Count {
        ever: bool,
    },
    /// Of the argument's type.
    Sum,
    /// A double, or a `BigDecimal` for big numbers.
    Average,
    Minimum {
        ever: bool,
    },
    Maximum {
        ever: bool,
    },
    /// The value at that fraction of the sorted values, interpolated. The median is at 0.5.
    Quantile(f64),
    /// Of a sample: null for fewer than two values.
    StandardDeviation,
    MeanDeviation,
    FirstEver,
    LastEver,
    /// The value so many arrivals back.
    Nth(usize),
    /// Whether any row has been removed. No argument.
    Leaving,
    /// Arrivals a second over the last so many ticks. No argument.
    RateOver(i64),
    /// From a timestamp, and perhaps a quantity: the rate between the last row removed and the last added.
    Rate,
    /// The events that the argument gives, in order of arrival, for `first`, `last` and `window`.
    Events,
    /// The events that the first argument gives, ordered by the other arguments, each descending or not; equal ones in
    /// order of arrival. With `ever`, it keeps only the first in that order, and ignores removals.
    Sorted {
        descending: Vec<bool>,
        ever: bool,
        /// Nothing is read of it but the first in that order.
        first_only: bool,
    },
    Host(Arc<dyn HostAggregate>),
}

impl AggregateFunction {
    /// Whether it is known to show rows that have left.
    pub fn outlasts_its_rows(&self) -> bool {
        use AggregateFunction::*;
        match *self {
            Count { ever } | Minimum { ever } | Maximum { ever } | Sorted { ever, .. } => ever,
            FirstEver | LastEver | Nth(_) | Leaving | RateOver(_) | Rate => true,
            Sum | Average | Quantile(_) | StandardDeviation | MeanDeviation | Events | Host(_) => false,
        }
    }

    pub fn holds_events(&self) -> bool {
        matches!(self, Self::Events | Self::Sorted { .. })
    }
}

impl Aggregate {
    /// Whether it is as new once all its rows have left.
    pub fn forgets(&self) -> bool {
        let Self { function, arguments, filter, inner, .. } = self;
        let is_of_present_rows = !function.outlasts_its_rows() && !matches!(function, AggregateFunction::Host(_));
        is_of_present_rows && inner.is_empty() && arguments.iter().chain(filter).all(Expr::is_stable)
    }

    /// Whether a row that enters and leaves changes nothing, and raises no fault. A decimal may leave its scale behind.
    pub fn leaves_no_trace(&self) -> bool {
        let is_harmless = |operand: &Expr| operand.ty != Type::Decimal && !operand.may_fail();
        self.forgets() && !self.function.holds_events() && self.arguments.iter().chain(&self.filter).all(is_harmless)
    }
}

/// What an expression takes from an aggregate. All but `Value` are for `Events` and `Sorted`.
#[derive(Clone, Debug)]
pub enum Read {
    Value,
    /// The list of events; null when there are none.
    Events,
    /// The same, with up to so many from one end.
    EventsAtEnd(Side, usize),
    /// The event so many places in from one end.
    Event(Side, Box<Expr>),
    Count,
    KeyCount,
    /// The nearest sort key to that side of the operand, or equal to it if the flag allows. A key of several parts is a
    /// list. A null operand stands beyond the other end, so `Key(Last, true, null)` is the first key of all.
    Key(Side, bool, Box<Expr>),
    /// The list of events with that sort key; null when there are none.
    EventsAt(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First,
    Last,
}

/// An aggregate function supplied by the host. Its state is a [`Value`], so that snapshots can hold it.
pub trait HostAggregate: Debug + Send + Sync {
    /// The state of an aggregate of nothing.
    fn start(&self) -> Value;
    fn enter(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault>;
    fn leave(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault>;
    fn value(&self, state: &Value) -> Value;
}
