//! Data windows.

use super::{Aggregate, Expr, Period, SortKey, WindowArguments, WindowKind};
use crate::Time;

/// Decides which of a stream's events are held.
///
/// Sizes, periods and reference points have no frames: they are evaluated when the window is made, and may read
/// variables and context properties. Keys and timestamps have the event as frame 0.
///
/// A window has a variant of its own only if something reasons about it, or its arguments are unusual.
#[derive(Clone, Debug)]
pub enum Window {
    Declared(&'static WindowKind, WindowArguments),
    KeepAll,
    Length(Expr),
    LengthBatch(Expr),
    FirstLength(Expr),
    Time(Period),
    /// `time_batch`, or with a size `time_length_batch`.
    TimeBatch {
        period: Period,
        size: Option<Expr>,
        reference: Option<Expr>,
        options: BatchOptions,
    },
    /// Holds events until none has come for the period.
    TimeAccumulate(Period),
    FirstTime(Period),
    ExternallyTimed {
        timestamp: Expr,
        period: Period,
    },
    ExternallyTimedBatch {
        timestamp: Expr,
        period: Period,
        reference: Option<Expr>,
    },
    Unique(Vec<Expr>),
    FirstUnique(Vec<Expr>),
    Rank {
        unique: Vec<Expr>,
        size: Expr,
        order: Vec<SortKey>,
    },
    /// Expels the oldest events until `holds` is true. In `holds`, frame 0 is the oldest event and frame 1 has
    /// `current_count`, `expired_count`, `oldest_timestamp`, `newest_timestamp`, `oldest_event` and `newest_event`. The
    /// aggregates' arguments have each event as frame 0.
    Expression {
        holds: Expr,
        aggregates: Vec<Aggregate>,
    },
    /// Releases the batch when `releases` is true. Its frames are as above, but frame 0 is the newest event.
    ExpressionBatch {
        releases: Expr,
        aggregates: Vec<Aggregate>,
        includes_trigger: bool,
    },
    /// A window of its own for each key. `reclaim` is the ticks for which a group may have no event before it is
    /// forgotten, and the ticks between looks for such groups.
    Grouped {
        keys: Vec<Expr>,
        each: Box<Window>,
        reclaim: Option<(i64, i64)>,
    },
    /// Reports what enters and leaves `over` only now and then.
    Periodic {
        over: Box<Window>,
        every: Cadence,
    },
    /// Of the events that `over` holds, the newest with each key. `over` must expel the oldest first.
    Newest {
        over: Box<Window>,
        keys: Vec<Expr>,
    },
    /// Holds an event while all of them do.
    Intersection(Vec<Window>),
    /// Holds an event while any of them does.
    Union(Vec<Window>),
    /// A derived value, such as `#size` or `#uni`: one row that is replaced whenever the rows of `over` change. In
    /// `row`, frame 0 is the last event that entered; before the first, its slots are null.
    Derived {
        over: Option<Box<Window>>,
        /// Whether an event enters the aggregates.
        counts: Option<Expr>,
        aggregates: Vec<Aggregate>,
        row: Expr,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BatchOptions {
    /// Reports a batch even when it and the one before are empty.
    pub force_update: bool,
    /// Starts the first period at once instead of at the first event, and forces updates.
    pub start_eager: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Cadence {
    Arrivals(usize),
    Ticks { period: Time, since: Time },
}

/// When a window reports the rows that it takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporting {
    AtOnce,
    /// In batches of a length or a period.
    InBatches,
    /// In batches that a condition ends.
    OnCondition,
    /// At some times, or as other rows.
    Otherwise,
}

impl Window {
    /// This and the next name every window, so that a new one cannot be forgotten. Whatever else looks at windows only
    /// misses a shortcut or refuses a rule if it does not know one.
    pub fn reporting(&self) -> Reporting {
        use Window::*;
        let of_parts = |parts: &[Self]| match parts.iter().all(|part| part.reporting() == Reporting::AtOnce) {
            true => Reporting::AtOnce,
            false => Reporting::Otherwise,
        };
        match self {
            KeepAll | Length(_) | FirstLength(_) | Time(_) | TimeAccumulate(_) | FirstTime(_) => Reporting::AtOnce,
            ExternallyTimed { .. } | Expression { .. } | Unique(_) | FirstUnique(_) | Rank { .. } => Reporting::AtOnce,
            Declared(kind, _) => kind.reporting,
            LengthBatch(_) | TimeBatch { .. } | ExternallyTimedBatch { .. } => Reporting::InBatches,
            ExpressionBatch { .. } => Reporting::OnCondition,
            Periodic { .. } | Derived { .. } => Reporting::Otherwise,
            Grouped { each: inner, .. } | Newest { over: inner, .. } => of_parts(std::slice::from_ref(inner)),
            Intersection(parts) | Union(parts) => of_parts(parts),
        }
    }

    /// Whether `prev` can count back through it.
    pub fn has_order(&self) -> bool {
        use Window::*;
        match self {
            KeepAll | Length(_) | Time(_) | TimeAccumulate(_) | ExternallyTimed { .. } => true,
            LengthBatch(_) | TimeBatch { .. } | ExternallyTimedBatch { .. } | ExpressionBatch { .. } => true,
            Rank { .. } | Expression { .. } => true,
            Declared(kind, _) => kind.has_order,
            Unique(_) | FirstUnique(_) | FirstLength(_) | FirstTime(_) => false,
            Intersection(_) | Union(_) | Derived { .. } | Periodic { .. } | Newest { .. } => false,
            Grouped { each, .. } => each.has_order(),
        }
    }

    /// Whether it does so itself, rather than a window that it is made of.
    pub fn releases_batches(&self) -> bool {
        matches!(self.reporting(), Reporting::InBatches | Reporting::OnCondition)
    }

    /// Whether its rows are values that it derives, rather than the events that it is given.
    pub fn makes_own_rows(&self) -> bool {
        match self {
            Self::Grouped { each, .. } => each.makes_own_rows(),
            other => matches!(other, Self::Derived { .. }),
        }
    }
}
