//! Aggregate functions, kept up to date as rows enter and leave.
//!
//! Counts, and the sums, averages and all-time extremes of integers and doubles, are most of all aggregation, so
//! [`Accumulator`] holds them in line. Every other function is a [`Summary`]: one type, and one line in [`AggregateCode::new`].

mod decimal;
mod distinct;
mod events;
mod exact_sum;
mod groups;
mod history;
mod host;
mod listed;
mod members;
mod moments;
mod nested;
mod order;

use std::sync::Arc;

use ensue_model::origin::Membership;
use ensue_model::plan::{Aggregate, AggregateFunction, Expr, ExprKind, Side};
use ensue_model::{Row, Type, Value};
use exact_sum::ExactSum;
pub(crate) use groups::{Aggregation, GroupId, Groups};
pub(crate) use members::{Passage, Roster};
use smallvec::SmallVec;

use crate::expr::{Code, Compiled, Compiler, Condition, Frame, KeyCode, Scalar};
use crate::snapshot::{Loaded, Reader, Writer};
use crate::world::World;

/// The state of an aggregate function that has no variant of its own in [`Accumulator`].
pub(crate) trait Summary: Send {
    fn enter(&mut self, arguments: &[Value], world: &World);
    fn leave(&mut self, arguments: &[Value], world: &World);
    fn value(&self, world: &World) -> Value;
    fn answer(&self, _: Question) -> Value {
        Value::Null
    }
    /// The event so many places in from one end.
    fn event(&self, _: Side, _distance: usize) -> Option<&Row> {
        None
    }
    /// The accumulators that a [`nested`] aggregate is made of.
    fn parts(&mut self) -> &mut [Accumulator] {
        &mut []
    }
    fn save(&self, to: &mut Writer);
    fn load(&mut self, from: &mut Reader) -> Loaded;
}

/// A [`Read`](ensue_model::plan::Read) with its operand evaluated.
#[derive(Clone, Copy)]
pub(crate) enum Question<'a> {
    Events,
    EventsAtEnd(Side, usize),
    Count,
    KeyCount,
    Key(Side, bool, &'a Value),
    EventsAt(&'a Value),
}

pub(crate) enum Accumulator {
    Count {
        count: i64,
        ever: bool,
    },
    /// The true total is `total + wraps * 2^64`, so it is right again once a huge value has left.
    Integers {
        total: i64,
        wraps: i64,
        count: i64,
        finish: Finish,
    },
    Doubles {
        sum: ExactSum,
        count: i64,
        finish: Finish,
    },
    Record(order::Record),
    /// Of a [witness](AggregateCode::witness).
    Members(Membership),
    Other(Box<dyn Summary>),
}

/// What is made of a total.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finish {
    Sum,
    FloatSum,
    Mean,
}

/// What is known of how rows come to a group and go. Each kind promises what the ones before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Traffic {
    Any,
    /// No row enters while it is in.
    Once,
    /// Rows leave in the order that they entered.
    InTurn,
}

/// An accumulator for each of some aggregates. Two fit in line.
pub(crate) type Accumulators = SmallVec<[Accumulator; 2]>;

type Start = Arc<dyn Fn() -> Accumulator + Send + Sync>;

pub(crate) struct AggregateCode {
    start: Start,
    filter: Condition,
    input: Input,
    arguments: KeyCode,
    /// Once all its rows have left, it is as new.
    forgets: bool,
    /// For a [`nested`] aggregate, the inner ones and then the outer.
    parts: Option<Arc<[AggregateCode]>>,
}

/// How the first argument reaches an accumulator that is held in line, without being boxed.
#[repr(u8)]
enum Input {
    Nothing,
    IntSlot(usize),
    DoubleSlot(usize),
    Int(Code<i64>),
    Double(Code<f64>),
    IntRecord(Code<i64>),
    DoubleRecord(Code<f64>),
    Boxed,
    /// The row itself, which enters in that way.
    Row(Passage),
    /// If the row passes the aggregate's filter.
    Filtered(Box<Input>),
}

fn summary<S: Summary + 'static>(make: impl Fn() -> S + Send + Sync + 'static) -> Start {
    Arc::new(move || Accumulator::Other(Box::new(make())))
}

fn extreme(side: Side, ty: Type, is_in_turn: bool) -> Start {
    fn of<M: order::Member>(side: Side, is_in_turn: bool) -> Start {
        if is_in_turn {
            summary(move || order::SlidingExtreme::<M>::new(side))
        } else {
            summary(move || order::Extreme::<M>::new(side))
        }
    }
    match ty {
        Type::Double => of::<order::Double>(side, is_in_turn),
        _ if ty.is_integer() => of::<i64>(side, is_in_turn),
        _ => of::<Value>(side, is_in_turn),
    }
}

fn extreme_ever(side: Side, ty: Type) -> Start {
    if ty == Type::Double || ty.is_integer() {
        Arc::new(move || Accumulator::Record(order::Record::new(side, ty == Type::Double)))
    } else {
        summary(move || order::ExtremeEver::new(side))
    }
}

impl Input {
    fn behind(self, filter: &Condition) -> Self {
        if filter.is_absent() { self } else { Self::Filtered(Box::new(self)) }
    }
}

impl AggregateCode {
    pub fn new(aggregate: &Aggregate, compiler: &mut Compiler) -> Compiled<Self> {
        use AggregateFunction as F;
        if !aggregate.inner.is_empty() {
            let traffic = std::mem::replace(&mut compiler.traffic, Traffic::Any);
            return nested::compile(aggregate, compiler).inspect(|_| compiler.traffic = traffic);
        }
        let first = aggregate.arguments.first();
        let ty = first.map_or(Type::Null, |argument| argument.ty);
        let finish = match aggregate.function {
            F::Average => Finish::Mean,
            _ if ty == Type::Float => Finish::FloatSum,
            _ => Finish::Sum,
        };
        let is_stable = aggregate.arguments.iter().chain(&aggregate.filter).all(Expr::is_stable);
        let traffic = if is_stable && !aggregate.distinct { compiler.traffic } else { Traffic::Any };
        let is_once = traffic >= Traffic::Once && first.is_some_and(|it| matches!(it.kind, ExprKind::Row { frame: 0 }));
        let mut start: Start = match aggregate.function.clone() {
            F::Count { ever } => Arc::new(move || Accumulator::Count { count: 0, ever }),
            F::Sum | F::Average if ty.is_integer() => {
                Arc::new(move || Accumulator::Integers { total: 0, wraps: 0, count: 0, finish })
            }
            F::Sum | F::Average if matches!(ty, Type::BigInt | Type::Decimal) => {
                summary(move || decimal::DecimalSum::new(ty, finish))
            }
            F::Sum | F::Average => {
                Arc::new(move || Accumulator::Doubles { sum: ExactSum::default(), count: 0, finish })
            }
            F::Minimum { ever: true } => extreme_ever(Side::First, ty),
            F::Maximum { ever: true } => extreme_ever(Side::Last, ty),
            F::Minimum { ever: false } => extreme(Side::First, ty, traffic == Traffic::InTurn),
            F::Maximum { ever: false } => extreme(Side::Last, ty, traffic == Traffic::InTurn),
            F::Quantile(fraction) => summary(move || order::Quantile::new(fraction)),
            F::StandardDeviation => summary(moments::StandardDeviation::default),
            F::MeanDeviation => summary(moments::MeanDeviation::default),
            F::FirstEver => summary(history::FirstEver::default),
            F::LastEver => summary(|| history::Nth::new(0, true)),
            F::Nth(distance) => summary(move || history::Nth::new(distance, false)),
            F::Leaving => summary(history::Leaving::default),
            F::RateOver(ticks) => {
                compiler.uses_clock = true;
                summary(move || history::RateOver::new(ticks))
            }
            F::Rate => summary(history::Rate::default),
            F::Events => summary(move || events::Arrivals::new(is_once)),
            F::Sorted { descending, ever: false, first_only: true } if is_once && traffic == Traffic::InTurn => {
                let descending: Arc<[bool]> = descending.into();
                summary(move || events::SlidingFirst::new(descending.clone()))
            }
            F::Sorted { descending, ever, .. } => {
                let descending: Arc<[bool]> = descending.into();
                summary(move || events::Sorted::new(descending.clone(), ever, is_once))
            }
            F::Host(function) => summary(move || host::Hosted::new(function.clone())),
        };
        if aggregate.distinct {
            let inner = start;
            start = summary(move || distinct::Distinct::new(inner()));
        }
        let input = match (start(), first) {
            (Accumulator::Count { .. }, None) => Input::Nothing,
            (Accumulator::Integers { .. }, Some(first)) => match compiler.int(first)? {
                Code::Slot(slot) => Input::IntSlot(slot),
                code => Input::Int(code),
            },
            (Accumulator::Doubles { .. }, Some(first)) => match compiler.double(first)? {
                Code::Slot(slot) => Input::DoubleSlot(slot),
                code => Input::Double(code),
            },
            (Accumulator::Record(_), Some(first)) if ty == Type::Double => Input::DoubleRecord(compiler.double(first)?),
            (Accumulator::Record(_), Some(first)) => Input::IntRecord(compiler.int(first)?),
            _ => Input::Boxed,
        };
        // These read any number as a double.
        let widens = matches!(aggregate.function, F::Quantile(_) | F::StandardDeviation | F::MeanDeviation);
        let arguments = aggregate.arguments.iter().map(|argument| match &argument.kind {
            ExprKind::Widen(number) if widens && !aggregate.distinct && ty == Type::Double => number,
            _ => argument,
        });
        let (filter, arguments) = (compiler.condition(aggregate.filter.as_ref())?, compiler.keys(arguments)?);
        let forgets = aggregate.forgets() && !aggregate.function.holds_events();
        Ok(Self { start, input: input.behind(&filter), filter, arguments, forgets, parts: None })
    }

    pub fn all<'p>(
        aggregates: impl IntoIterator<Item = &'p Aggregate>,
        compiler: &mut Compiler,
    ) -> Compiled<Box<[Self]>> {
        aggregates.into_iter().map(|aggregate| Self::new(aggregate, compiler)).collect()
    }

    /// If causes are tracked, what must follow a group's aggregates so that its results can name its rows.
    pub fn witness(compiler: &Compiler) -> Option<Self> {
        compiler.rule.map(|_| Self {
            start: Arc::new(Accumulator::membership),
            filter: Condition::default(),
            input: Input::Row(compiler.passage),
            arguments: KeyCode::default(),
            forgets: true,
            parts: None,
        })
    }

    /// [All](Self::all), and their [witness](Self::witness).
    pub fn witnessed<'p>(
        aggregates: impl IntoIterator<Item = &'p Aggregate>,
        compiler: &mut Compiler,
    ) -> Compiled<Box<[Self]>> {
        let codes = Self::all(aggregates, compiler)?;
        let witness = Self::witness(compiler).filter(|_| !codes.is_empty());
        Ok(codes.into_iter().chain(witness).collect())
    }

    pub fn start(&self) -> Accumulator {
        (self.start)()
    }

    pub fn start_all(aggregates: &[Self]) -> Accumulators {
        aggregates.iter().map(Self::start).collect()
    }

    /// Counts the row of frame 0 in or out.
    #[inline(always)]
    pub fn apply(&self, accumulator: &mut Accumulator, frame: &Frame, entering: bool) {
        self.apply_by(&self.input, accumulator, frame, entering);
    }

    #[inline(always)]
    fn apply_by(&self, input: &Input, accumulator: &mut Accumulator, frame: &Frame, entering: bool) {
        match input {
            Input::Nothing => accumulator.count(entering),
            &Input::IntSlot(slot) => accumulator.add_int(frame.scalar(slot), entering),
            &Input::DoubleSlot(slot) => accumulator.add_double(frame.scalar(slot), entering),
            Input::Int(code) => accumulator.add_int(code.eval(frame), entering),
            Input::Double(code) => accumulator.add_double(code.eval(frame), entering),
            Input::IntRecord(code) => accumulator.note_record(code.eval(frame), entering),
            Input::DoubleRecord(code) => accumulator.note_record(code.eval(frame).map(order::Record::rank), entering),
            &Input::Row(passage) => accumulator.witness(frame.row, passage.or_leaves(entering)),
            Input::Boxed => self.apply_boxed(accumulator, frame, entering),
            Input::Filtered(input) => self.apply_filtered(input, accumulator, frame, entering),
        }
    }

    #[inline(never)]
    fn apply_filtered(&self, input: &Input, accumulator: &mut Accumulator, frame: &Frame, entering: bool) {
        if self.filter.holds(frame) {
            self.apply_by(input, accumulator, frame, entering);
        }
    }

    #[inline(never)]
    fn apply_boxed(&self, accumulator: &mut Accumulator, frame: &Frame, entering: bool) {
        if let Some(parts) = &self.parts {
            return nested::apply(parts, accumulator, frame, entering);
        }
        match (accumulator, self.arguments.slot(frame)) {
            (Accumulator::Other(summary), Some(only)) if entering => summary.enter(only, frame.scope.world),
            (Accumulator::Other(summary), Some(only)) => summary.leave(only, frame.scope.world),
            (accumulator, _) => self.apply_computed(accumulator, frame, entering),
        }
    }

    #[inline(never)]
    fn apply_computed(&self, accumulator: &mut Accumulator, frame: &Frame, entering: bool) {
        self.arguments.with(frame, |arguments| accumulator.update(arguments, entering, frame.scope.world));
    }

    #[inline(always)]
    pub fn apply_all(aggregates: &[Self], accumulators: &mut [Accumulator], frame: &Frame, entering: bool) {
        for (code, accumulator) in aggregates.iter().zip(accumulators) {
            code.apply(accumulator, frame, entering);
        }
    }

    /// What the row of frame 0 contributes, for an accumulator that cannot be borrowed while expressions run.
    #[inline(always)]
    pub fn with_arguments<R>(&self, frame: &Frame, read: impl FnOnce(&[Value]) -> R) -> Option<R> {
        self.filter.holds(frame).then(|| self.arguments.with(frame, read))
    }
}

impl Accumulator {
    pub fn quantile(fraction: f64) -> Self {
        Self::Other(Box::new(order::Quantile::new(fraction)))
    }

    pub fn population_deviation() -> Self {
        Self::Other(Box::new(moments::StandardDeviation::of_population()))
    }

    pub fn update(&mut self, arguments: &[Value], entering: bool, world: &World) {
        let first = arguments.first();
        match self {
            Self::Count { .. } if first.is_some_and(Value::is_null) => {}
            Self::Count { .. } => self.count(entering),
            Self::Integers { .. } => self.add_int(first.and_then(Value::as_int), entering),
            Self::Doubles { .. } => self.add_double(first.and_then(Value::as_double), entering),
            Self::Record(record) => record.note(first.filter(|_| entering).and_then(|first| record.rank_of(first))),
            Self::Members(_) => {}
            Self::Other(summary) if entering => summary.enter(arguments, world),
            Self::Other(summary) => summary.leave(arguments, world),
        }
    }

    #[inline(always)]
    fn note_record(&mut self, rank: Option<i64>, entering: bool) {
        if let (Self::Record(record), true) = (self, entering) {
            record.note(rank);
        }
    }

    // An outer join can remove a row that it never inserted, so none of these three may go below nothing.

    #[inline(always)]
    fn count(&mut self, entering: bool) {
        if let Self::Count { count, ever } = self {
            *count += if entering { 1 } else { -i64::from(*count > 0 && !*ever) };
        }
    }

    #[inline(always)]
    fn add_int(&mut self, number: Option<i64>, entering: bool) {
        let (Self::Integers { total, wraps, count, .. }, Some(number)) = (self, number) else { return };
        if !entering && *count <= 1 {
            (*total, *wraps, *count) = (0, 0, 0);
            return;
        }
        let (sum, wrapped) = if entering { total.overflowing_add(number) } else { total.overflowing_sub(number) };
        if wrapped {
            *wraps += if sum < 0 { 1 } else { -1 };
        }
        *total = sum;
        *count += if entering { 1 } else { -1 };
    }

    #[inline(always)]
    fn add_double(&mut self, number: Option<f64>, entering: bool) {
        let (Self::Doubles { sum, count, .. }, Some(number)) = (self, number) else { return };
        if !entering && *count <= 1 {
            (*sum, *count) = (ExactSum::default(), 0);
            return;
        }
        sum.apply(number, entering);
        *count += if entering { 1 } else { -1 };
    }

    /// The value, unboxed where that is quick.
    #[inline(always)]
    pub fn scalar<T: Scalar>(&self, world: &World) -> Option<T> {
        match *self {
            Self::Count { count, .. } => T::from_plain(count),
            Self::Integers { total, wraps: 0, count: 1.., finish: Finish::Sum } => T::from_plain(total),
            Self::Integers { total, wraps: 0, count: count @ 1.., finish: Finish::Mean } => {
                T::from_plain(total as f64 / count as f64)
            }
            Self::Doubles { ref sum, count: 1.., finish: Finish::Sum } => T::from_plain(sum.value()),
            Self::Doubles { ref sum, count: count @ 1.., finish: Finish::Mean } => {
                T::from_plain(sum.value() / count as f64)
            }
            _ => self.boxed_scalar(world),
        }
    }

    #[inline(never)]
    fn boxed_scalar<T: Scalar>(&self, world: &World) -> Option<T> {
        let value = self.value(world);
        let scalar = T::read(&value);
        value.discard();
        scalar
    }

    pub fn value(&self, world: &World) -> Value {
        match *self {
            Self::Count { count, .. } => count.into(),
            Self::Integers { count: 0, .. } | Self::Doubles { count: 0, .. } | Self::Members(_) => Value::Null,
            Self::Integers { total, wraps, count, finish: Finish::Mean } => {
                let total =
                    if wraps == 0 { total as f64 } else { ((i128::from(wraps) << 64) + i128::from(total)) as f64 };
                (total / count as f64).into()
            }
            Self::Integers { total, wraps: 0, .. } => total.into(),
            Self::Integers { .. } => world.faults.raise("the sum does not fit in 64 bits").unwrap_or_default(),
            Self::Doubles { ref sum, count, finish } => match finish {
                Finish::Sum => sum.value().into(),
                Finish::FloatSum => (sum.value() as f32).into(),
                Finish::Mean => (sum.value() / count as f64).into(),
            },
            Self::Record(ref record) => record.value(),
            Self::Other(ref summary) => summary.value(world),
        }
    }

    pub fn answer(&self, question: Question) -> Value {
        if let Self::Other(summary) = self { summary.answer(question) } else { Value::Null }
    }

    #[inline]
    pub fn event(&self, side: Side, distance: Option<i64>) -> Option<&Row> {
        if let Self::Other(summary) = self { summary.event(side, distance?.try_into().ok()?) } else { None }
    }

    pub fn save(&self, to: &mut Writer) {
        match self {
            Self::Count { count, .. } => to.put(count),
            Self::Integers { total, wraps, count, .. } => to.put_plain(&(total, wraps, count)),
            Self::Doubles { sum, count, .. } => {
                to.put(sum);
                to.put(count);
            }
            Self::Record(record) => to.put(&record.value()),
            Self::Members(group) => to.put(group),
            Self::Other(summary) => summary.save(to),
        }
    }

    pub fn load(&mut self, from: &mut Reader) -> Loaded {
        match self {
            Self::Count { count, .. } => *count = from.get()?,
            Self::Integers { total, wraps, count, .. } => (*total, *wraps, *count) = from.get_plain()?,
            Self::Doubles { sum, count, .. } => (*sum, *count) = from.get()?,
            Self::Record(record) => record.note(record.rank_of(&from.get()?)),
            Self::Members(group) => *group = from.get()?,
            Self::Other(summary) => summary.load(from)?,
        }
        Ok(())
    }

    pub fn save_all(accumulators: &[Self], to: &mut Writer) {
        accumulators.iter().for_each(|accumulator| accumulator.save(to));
    }

    pub fn load_all(accumulators: &mut [Self], from: &mut Reader) -> Loaded {
        accumulators.iter_mut().try_for_each(|accumulator| accumulator.load(from))
    }
}

/// The first argument, unless it is null.
fn present(arguments: &[Value]) -> Option<&Value> {
    arguments.first().filter(|value| !value.is_null())
}
