//! Data windows: each decides which of a stream's events are held, and reports the rows that enter and leave.
//!
//! A window sets no timers. It names its next [deadline](Window::deadline), and its owner calls it back then, so windows
//! nest freely and a restore has no timers to find. A new kind is one file, and one entry in [`DECLARED`].

mod any;
mod batch;
mod combined;
mod derived;
mod expression;
mod grouped;
mod newest;
mod periodic;
mod recognize;
mod sliding;
mod sorted;
mod time_order;
mod unique;

use ensue_model::plan::{Window as Plan, WindowArguments, WindowKind};
use ensue_model::{Row, Time, Value};

pub(crate) use self::any::AnyWindow;
pub(crate) use self::recognize::{Attempt, recognize};
use crate::collections::RowQueue;
use crate::expr::{Code, Compiled, Compiler, Frame, Scope, Unsupported};
use crate::pool::Changes;
use crate::snapshot::{Loaded, Reader, Writer};

static DECLARED: &[Declared] = &[sorted::SORT, time_order::TIME_ORDER, time_order::TIME_TO_LIVE];

struct Declared {
    kind: WindowKind,
    /// The arguments have been checked against the kind's parameters.
    compile: fn(&WindowArguments, &mut Compiler) -> Compiled<WindowCode>,
}

/// For the compiler of the rules that this engine is to run.
pub fn declared_windows() -> Vec<&'static WindowKind> {
    DECLARED.iter().map(|declared| &declared.kind).collect()
}

pub(crate) trait Window: Send {
    /// Says whether the row itself is inserted now; `out` takes every other change.
    fn insert(&mut self, row: &Row, scope: &Scope, out: &mut Changes) -> bool;

    /// Takes out a row that something else has removed, and says whether it had been reported as inserted.
    fn remove(&mut self, row: &Row, scope: &Scope) -> bool;

    /// One step of the stream that feeds the window.
    fn update(&mut self, inserted: &[Row], removed: &[Row], scope: &Scope, out: &mut Changes) {
        self.remove_all(removed, scope, out);
        self.insert_all(inserted, scope, out);
    }

    fn remove_all(&mut self, rows: &[Row], scope: &Scope, out: &mut Changes) {
        out.removed.extend(rows.iter().filter(|row| self.remove(row, scope)).cloned());
    }

    fn insert_all(&mut self, rows: &[Row], scope: &Scope, out: &mut Changes) {
        for row in rows {
            if self.insert(row, scope, out) {
                out.inserted.push(row.clone());
            }
        }
    }

    fn deadline(&self) -> Option<Time> {
        None
    }

    /// One step, called for as long as the deadline has come.
    fn expire(&mut self, _: &Scope, _: &mut Changes) {}

    /// A variable that the window may read has changed.
    fn reconsider(&mut self, _now: Time) {}

    /// Whether a new window would behave the same from here on.
    fn is_as_new(&self) -> bool {
        false
    }

    /// Appends the rows that it holds.
    fn rows(&self, rows: &mut Vec<Row>, scope: &Scope);

    /// Visits the rows that it holds, until `visit` says to stop.
    fn each_row(&self, scope: &Scope, visit: &mut dyn FnMut(&Row) -> bool) -> bool {
        let mut rows = Vec::new();
        self.rows(&mut rows, scope);
        rows.iter().all(visit)
    }

    /// As [`each_row`](Self::each_row), for a caller to whom their order means nothing.
    fn each_row_unordered(&self, scope: &Scope, visit: &mut dyn FnMut(&Row) -> bool) -> bool {
        self.each_row(scope, visit)
    }

    /// The batch that it last released.
    fn released(&self) -> Vec<Row> {
        Vec::new()
    }

    /// `None` unless it matches a row pattern.
    fn open_matches(&self) -> Option<usize> {
        None
    }

    /// The row with that key, if the window holds one for each.
    fn find(&self, _key: &[Value]) -> Option<&Row> {
        None
    }

    /// For [`find`](Self::find).
    fn scout(&self, _key: &[Value], _depth: usize) -> bool {
        false
    }

    fn neighbour(&self, _of: &Row, _: Pick, _: &Scope) -> Option<Near<'_>> {
        None
    }

    fn save(&self, to: &mut Writer);
    fn load(&mut self, from: &mut Reader, scope: &Scope) -> Loaded;
}

/// Which neighbours of a row `prev` and its kin want.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Previous(usize),
    FromTail(usize),
    /// The rows, or one slot of each.
    All(Option<usize>),
    Count,
}

/// What a [`Pick`] finds.
pub(crate) enum Near<'a> {
    Row(&'a Row),
    Other(Value),
}

impl Near<'_> {
    /// The whole of it, or one slot of a row.
    #[inline(always)]
    pub fn store(self, member: Option<usize>, place: &mut Value) {
        match (self, member) {
            (Self::Row(row), Some(slot)) => place.set_clone(row.values().get(slot)),
            (Self::Row(row), None) => place.set(row.clone().into()),
            (Self::Other(value), _) => place.set(value),
        }
    }
}

/// When a window reports an event as inserted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    AtOnce,
    /// At once or never.
    Selective,
    InBatches,
}

type Make = dyn Fn(&Frame) -> AnyWindow + Send + Sync;

pub(crate) struct WindowCode {
    make: Box<Make>,
    pub admission: Admission,
}

impl WindowCode {
    pub fn new(plan: &Plan, compiler: &mut Compiler) -> Compiled<Self> {
        match plan {
            &Plan::Declared(kind, ref arguments) => match DECLARED.iter().find(|it| std::ptr::eq(&it.kind, kind)) {
                Some(declared) => {
                    compiler.uses_clock |= kind.uses_clock;
                    (declared.compile)(arguments, compiler)
                }
                None => Err(Unsupported(format!("the window `{}`", kind.name.word()))),
            },
            Plan::KeepAll => Ok(sliding::length(Code::Constant(Some(i64::MAX)))),
            Plan::Length(size) => Ok(sliding::length(compiler.int(size)?)),
            Plan::Time(period) => Ok(sliding::time(compiler.period(period)?, None)),
            Plan::ExternallyTimed { timestamp, period } => {
                Ok(sliding::time(compiler.span(period)?, Some(compiler.int(timestamp)?)))
            }
            Plan::TimeAccumulate(period) => Ok(sliding::accumulate(compiler.period(period)?)),
            Plan::FirstLength(size) => Ok(sliding::first(Some(compiler.int(size)?), None)),
            Plan::FirstTime(period) => Ok(sliding::first(None, Some(compiler.period(period)?))),
            Plan::LengthBatch(size) => Ok(batch::length(compiler.int(size)?)),
            Plan::TimeBatch { period, size, reference, options } => {
                batch::time(period, size.as_ref(), reference.as_ref(), *options, compiler)
            }
            Plan::ExternallyTimedBatch { timestamp, period, reference } => {
                batch::external(timestamp, period, reference.as_ref(), compiler)
            }
            Plan::Unique(keys) => Ok(unique::unique(compiler.keys(keys)?, false)),
            Plan::FirstUnique(keys) => Ok(unique::unique(compiler.keys(keys)?, true)),
            Plan::Rank { unique, size, order } => {
                Ok(sorted::top(compiler.int(size)?, compiler.order(order)?, Some(compiler.keys(unique)?)))
            }
            Plan::Expression { holds, aggregates } => expression::expression(holds, aggregates, None, compiler),
            Plan::ExpressionBatch { releases, aggregates, includes_trigger } => {
                expression::expression(releases, aggregates, Some(*includes_trigger), compiler)
            }
            Plan::Grouped { keys, each, reclaim } => {
                Ok(grouped::grouped(compiler.keys(keys)?, Self::new(each, compiler)?, *reclaim))
            }
            Plan::Periodic { over, every } => Ok(periodic::periodic(Self::new(over, compiler)?, *every)),
            Plan::Newest { over, keys } => Ok(newest::newest(Self::new(over, compiler)?, compiler.keys(keys)?)),
            Plan::Intersection(parts) => Self::all(parts, compiler).map(combined::intersection),
            Plan::Union(parts) => Self::all(parts, compiler).map(combined::union),
            Plan::Derived { over, counts, aggregates, row } => {
                derived::derived(over.as_deref(), counts.as_ref(), aggregates, row, compiler)
            }
        }
    }

    fn all(plans: &[Plan], compiler: &mut Compiler) -> Compiled<Vec<Self>> {
        plans.iter().map(|plan| Self::new(plan, compiler)).collect()
    }

    fn of<W: Window + 'static>(admission: Admission, make: impl Fn(&Frame) -> W + Send + Sync + 'static) -> Self {
        Self::of_any(admission, move |frame| AnyWindow::Other(Box::new(make(frame))))
    }

    fn of_any(admission: Admission, make: impl Fn(&Frame) -> AnyWindow + Send + Sync + 'static) -> Self {
        Self { make: Box::new(make), admission }
    }

    pub fn start(&self, scope: &Scope) -> AnyWindow {
        (self.make)(&scope.frame())
    }

    pub fn load(&self, from: &mut Reader, scope: &Scope) -> Loaded<AnyWindow> {
        let mut window = self.start(scope);
        window.load(from, scope).map(|()| window)
    }
}

impl Pick {
    /// The row being evaluated is the newest.
    #[inline(always)]
    fn in_queue<T>(self, rows: &RowQueue<T>) -> Option<Near<'_>> {
        match self {
            Self::Previous(distance) => rows.before_newest(distance).map(Near::Row),
            other => other.among(rows.rows().rev(), rows.len(), 0),
        }
    }

    /// From `count` rows, newest first, of which the one being evaluated is number `at`.
    #[inline(never)]
    fn among<'a>(
        self,
        mut rows: impl DoubleEndedIterator<Item = &'a Row>,
        count: usize,
        at: usize,
    ) -> Option<Near<'a>> {
        match self {
            Self::Previous(distance) => rows.nth(at.saturating_add(distance)).map(Near::Row),
            Self::FromTail(distance) => rows.nth_back(distance).map(Near::Row),
            Self::All(member) => (count > 0).then(|| {
                let mut items = vec![Value::Null; count];
                rows.zip(&mut items).for_each(|(row, item)| Near::Row(row).store(member, item));
                Near::Other(items.into())
            }),
            Self::Count => Some(Near::Other((count as i64).into())),
        }
    }
}

/// A window's size. A bad one is a fault, and counts as 1.
fn size_from(code: &Code<i64>, frame: &Frame) -> usize {
    let size = code.eval(frame).and_then(|size| usize::try_from(size).ok()).filter(|&size| size > 0);
    size.or_else(|| frame.fail("a window's size must be at least 1")).unwrap_or(1)
}

/// An event's own timestamp. Without one it is a fault, and the event has no place in the window.
fn timestamp_from(code: &Code<i64>, row: &Row, scope: &Scope) -> Option<Time> {
    let frame = scope.on(row);
    code.eval(&frame).or_else(|| frame.fail("the window's timestamp is null"))
}
