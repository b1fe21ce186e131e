//! Compiled expressions.
//!
//! An expression becomes a tree of closures, each specialised for its operator and for the type it computes: numbers and
//! booleans pass between them unboxed, with `None` for null. The commonest operands, slots and constants, are not
//! closures at all but are read in line by the closure above them.

mod call;
mod compile;
mod consulted;
mod frame;
mod nesting;
mod probe;
mod scalar;
mod stateful;
mod traced;

use std::borrow::Cow;
use std::mem::ManuallyDrop;

pub(crate) use compile::{Compiler, Unsupported};
use ensue_model::{Lent, Row, Schema, Time, Value};
pub(crate) use frame::{Frame, GroupView, Scope};
pub(crate) use probe::{FilterProbe, Probe};
use smallvec::SmallVec;

use crate::collections::{Keyed, Ordered, SortValues};
use crate::duration::Duration;
use crate::pool::Pool;
use crate::world::World;

pub(crate) type Compiled<T> = Result<T, Unsupported>;

type Closure<T> = Box<dyn Fn(&Frame) -> T + Send + Sync>;

/// Writes a value into its place. Building it first and moving it would stall the processor.
type Store = dyn Fn(&Frame, &mut Value) + Send + Sync;

/// A type that expressions compute without boxing.
pub(crate) trait Scalar: Copy + Send + Sync + Into<Value> + 'static {
    fn read(value: &Value) -> Option<Self>;

    /// For a number, which has nothing to drop.
    #[inline(always)]
    fn from_plain(number: impl Into<Value>) -> Option<Self> {
        Self::read(&std::mem::ManuallyDrop::new(number.into()))
    }
}

/// Computes a number or a boolean.
#[repr(u8)]
pub(crate) enum Code<T> {
    /// A slot of frame 0.
    Slot(usize),
    /// A slot of the row in a slot of frame 0, as in a tuple, a match or a lambda.
    Member(usize, usize),
    Constant(Option<T>),
    Closure(Closure<Option<T>>),
}

/// Computes a value of any type.
#[repr(u8)] // A tag of its own is quicker to match on than one packed into a field.
pub(crate) enum ValueCode {
    /// A slot of frame 0.
    Slot(usize),
    Constant(Value),
    Path(Path),
    /// That of frame 0.
    Row,
    Int(Closure<Option<i64>>),
    Double(Closure<Option<f64>>),
    Closure(Box<Store>),
}

/// A slot of any frame, or of rows nested in it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Path {
    root: Root,
    slot: usize,
    members: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Frame(usize),
    /// In a row pattern, the event so many before.
    Preceding(usize),
    /// In a row pattern, the event that a variable has bound.
    Bound(usize),
    /// A context and one of its levels, whose slot is a key, a tag or the label.
    Context(usize, usize),
}

/// Computes a row, in a spare one if it can.
#[repr(u8)]
pub(crate) enum RowCode {
    /// With whether any of its values can hold others.
    New(Schema, Box<[ValueCode]>, bool),
    /// That of frame 0.
    Same,
    Existing(ValueCode),
    Traced(Box<traced::TracedRow>),
}

/// Computes the parts of a key.
#[derive(Default)]
pub(crate) struct KeyCode(Box<[ValueCode]>);

pub(crate) type KeyBuffer = SmallVec<[Value; 4]>;

/// Room for a key that cannot be borrowed. It costs next to nothing unless it is used.
pub(crate) type KeyRoom = Option<KeyBuffer>;

/// Computes sort keys, each descending or not.
pub(crate) struct SortCode(Box<[(ValueCode, bool)]>);

pub(crate) struct PeriodCode {
    months: Option<Code<i64>>,
    ticks: Code<i64>,
}

static NULL: Value = Value::Null;

macro_rules! scalar {
    ($($scalar:ty => $read:ident),*) => {$(
        impl Scalar for $scalar {
            #[inline(always)]
            fn read(value: &Value) -> Option<Self> {
                value.$read()
            }
        }
    )*};
}

scalar!(i64 => as_int, f64 => as_double, bool => as_bool);

impl<T: Scalar> Code<T> {
    fn new(closure: impl Fn(&Frame) -> Option<T> + Send + Sync + 'static) -> Self {
        Self::Closure(Box::new(closure))
    }

    #[inline(always)]
    pub fn eval(&self, frame: &Frame) -> Option<T> {
        match self {
            Self::Slot(slot) => frame.scalar(*slot),
            Self::Member(slot, member) => frame.member(*slot, *member),
            Self::Constant(constant) => *constant,
            Self::Closure(closure) => closure(frame),
        }
    }
}

impl Code<bool> {
    #[inline(always)]
    pub fn holds(&self, frame: &Frame) -> bool {
        holds(frame, |frame| self.eval(frame))
    }
}

/// Whether the test is true, and was evaluated without a fault.
#[inline(always)]
fn holds(frame: &Frame, test: impl FnOnce(&Frame) -> Option<bool>) -> bool {
    let faults = frame.scope.world.faults.count();
    test(frame) == Some(true) && frame.scope.world.faults.count() == faults
}

/// A condition that may be absent, and then always holds.
#[derive(Default)]
pub(crate) struct Condition {
    test: Option<Closure<Option<bool>>>,
    is_never: bool,
}

impl Condition {
    fn new(code: Code<bool>) -> Self {
        Self { is_never: matches!(code, Code::Constant(None | Some(false))), test: Some(code.into_closure()) }
    }

    #[inline(always)]
    pub fn holds(&self, frame: &Frame) -> bool {
        self.test.as_ref().is_none_or(|test| holds(frame, test))
    }

    #[inline(always)]
    pub fn is_never(&self) -> bool {
        self.is_never
    }

    #[inline(always)]
    pub fn is_absent(&self) -> bool {
        self.test.is_none()
    }
}

impl ValueCode {
    fn new(closure: impl Fn(&Frame) -> Value + Send + Sync + 'static) -> Self {
        Self::storing(move |frame, slot| {
            let mut made = ManuallyDrop::new(closure(frame));
            slot.take_from(&mut made);
        })
    }

    fn storing(store: impl Fn(&Frame, &mut Value) + Send + Sync + 'static) -> Self {
        Self::Closure(Box::new(store))
    }

    #[inline(always)]
    pub fn eval(&self, frame: &Frame) -> Value {
        self.borrow(frame).into_owned()
    }

    #[inline(always)]
    pub fn borrow<'a>(&'a self, frame: &'a Frame) -> Cow<'a, Value> {
        match self {
            Self::Slot(slot) => Cow::Borrowed(frame.slots.get(*slot).unwrap_or(&NULL)),
            Self::Constant(constant) => Cow::Borrowed(constant),
            Self::Path(path) => Cow::Borrowed(path.follow(frame).unwrap_or(&NULL)),
            Self::Row => Cow::Owned(frame.row.cloned().into()),
            Self::Int(closure) => Cow::Owned(closure(frame).into()),
            Self::Double(closure) => Cow::Owned(closure(frame).into()),
            Self::Closure(store) => {
                let mut made = Value::Null;
                store(frame, &mut made);
                Cow::Owned(made)
            }
        }
    }

    /// As [`borrow`](Self::borrow), and quicker, since nothing need be dropped unless it was made.
    #[inline(always)]
    pub fn with<R>(&self, frame: &Frame, read: impl FnOnce(&Value) -> R) -> R {
        let mut made = ManuallyDrop::new(Value::Null);
        let result = read(match self {
            Self::Slot(slot) => frame.slots.get(*slot).unwrap_or(&NULL),
            Self::Constant(constant) => constant,
            Self::Path(path) => path.follow(frame).unwrap_or(&NULL),
            Self::Closure(store) => {
                store(frame, &mut made);
                &made
            }
            _ => {
                self.store_apart(frame, &mut made);
                &made
            }
        });
        made.set(Value::Null);
        result
    }

    #[inline(never)]
    fn store_apart(&self, frame: &Frame, slot: &mut Value) {
        self.store(frame, slot);
    }

    #[inline(always)]
    pub fn store(&self, frame: &Frame, slot: &mut Value) {
        match self {
            Self::Int(closure) => match closure(frame) {
                Some(number) => slot.set(Value::Int(number)),
                None => slot.set(Value::Null),
            },
            Self::Double(closure) => match closure(frame) {
                Some(number) => slot.set(Value::Double(number)),
                None => slot.set(Value::Null),
            },
            Self::Slot(at) => slot.set_clone(frame.slots.get(*at)),
            Self::Path(path) => slot.set_clone(path.follow(frame)),
            Self::Constant(constant) => slot.set_clone(Some(constant)),
            Self::Row => slot.set(frame.row.cloned().into()),
            Self::Closure(store) => store(frame, slot),
        }
    }

    /// The rows of the list that this computes; none for null.
    pub fn rows(&self, frame: &Frame) -> Vec<Row> {
        let mut rows = Vec::new();
        self.each_row(frame, |row| rows.push(row.clone()));
        rows
    }

    /// Visits the [rows](Self::rows).
    #[inline]
    pub fn each_row(&self, frame: &Frame, visit: impl FnMut(&Row)) {
        self.with(frame, |list| {
            let rows = list.as_list().unwrap_or(std::slice::from_ref(list));
            crate::prefetch::contents(rows);
            rows.iter().filter_map(Value::as_row).for_each(visit)
        });
    }
}

impl Root {
    #[inline(always)]
    fn slot<'a>(self, slot: usize, frame: &Frame<'a>) -> Option<&'a Value> {
        match self {
            Self::Frame(steps) => frame.outward(steps)?.slots.get(slot),
            Self::Preceding(distance) => frame.scope.attempt?.preceding(distance)?.values().get(slot),
            Self::Context(context, level) => {
                frame.scope.world.contexts[context].stored(frame.scope.partition, level, slot)
            }
            Self::Bound(variable) => frame.scope.attempt?.event_of(variable)?.values().get(slot),
        }
    }
}

impl Path {
    #[inline(always)]
    fn follow<'a>(&self, frame: &Frame<'a>) -> Option<&'a Value> {
        let mut value = match self.root {
            Root::Frame(0) => frame.slots.get(self.slot),
            Root::Frame(1) => frame.outer?.slots.get(self.slot),
            _ => self.start(frame),
        }?;
        for &member in &self.members {
            value = value.as_row()?.values().get(member)?;
        }
        Some(value)
    }

    /// Out of line, or every loop that might follow a path would begin by loading all that any path could need.
    #[inline(never)]
    fn start<'a>(&self, frame: &Frame<'a>) -> Option<&'a Value> {
        self.root.slot(self.slot, frame)
    }
}

impl RowCode {
    /// `None` if the row is null, or a fault arose in making it.
    #[inline]
    pub fn eval(&self, frame: &Frame, pool: &mut Pool) -> Option<Row> {
        let faults = frame.scope.world.faults.count();
        let row = match self {
            Self::New(schema, fields, _) => pool.row(*schema, |slots| store_all(fields, frame, slots)),
            Self::Same => frame.row?.clone(),
            Self::Existing(code @ ValueCode::Closure(_)) => match code.eval(frame) {
                Value::Row(row) => row,
                _ => return None,
            },
            Self::Traced(traced) => traced.eval(frame, pool)?,
            Self::Existing(code) => code.borrow(frame).as_row()?.clone(),
        };
        (frame.scope.world.faults.count() == faults).then_some(row)
    }

    /// As [`eval`](Self::eval), for a caller that does not keep the row. One row then serves again and again.
    #[inline(always)]
    pub fn lend(&self, frame: &Frame, pool: &mut Pool, read: impl FnOnce(&Row)) {
        let (faults, mut made) = (frame.scope.world.faults.count(), None);
        let row = match self {
            Self::New(schema, fields, false) => {
                let row = pool.lent_row(*schema, fields.len());
                row.refill(
                    *schema,
                    #[inline(always)]
                    |slots| store_all(fields, frame, slots),
                );
                Some(&*row).filter(|_| frame.scope.world.faults.count() == faults)
            }
            Self::Same => frame.row,
            _ => {
                std::hint::cold_path();
                made = self.eval_apart(frame, pool);
                made.as_ref()
            }
        };
        if let Some(row) = row {
            read(row);
        }
        made.into_iter().for_each(|row| pool.recycle(row));
    }

    /// Reads a row that is not made for the purpose.
    #[inline(always)]
    fn with_existing<R>(&self, frame: &Frame, read: impl FnOnce(&Row) -> Option<R>) -> Option<R> {
        match self {
            Self::Same => read(frame.row?),
            Self::Existing(code) => code.with(frame, |row| read(row.as_row()?)),
            Self::New(..) | Self::Traced(_) => None,
        }
    }

    #[inline(never)]
    fn eval_apart(&self, frame: &Frame, pool: &mut Pool) -> Option<Row> {
        self.eval(frame, pool)
    }
}

#[inline(always)]
fn store_all(fields: &[ValueCode], frame: &Frame, slots: &mut [Value]) {
    for (slot, field) in slots.iter_mut().zip(fields) {
        field.store(frame, slot);
    }
}

impl KeyCode {
    pub fn of_slots(slots: &[usize]) -> Self {
        Self(slots.iter().copied().map(ValueCode::Slot).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A key of one property is borrowed from the row; any other is built in `room`.
    #[inline(always)]
    pub fn eval<'a>(&self, frame: &Frame<'a>, room: &'a mut KeyRoom) -> &'a [Value] {
        match *self.0 {
            [] => &[],
            [ValueCode::Slot(slot)] if slot < frame.slots.len() => std::slice::from_ref(&frame.slots[slot]),
            [ValueCode::Path(ref path)] => std::slice::from_ref(path.follow(frame).unwrap_or(&NULL)),
            _ => self.build(frame, room.get_or_insert_default()),
        }
    }

    /// As [`eval`](Self::eval), and quicker for a few parts.
    #[inline(always)]
    pub fn with<R>(&self, frame: &Frame, read: impl FnOnce(&[Value]) -> R) -> R {
        let (mut few, mut many) = (Lent::default(), ManuallyDrop::new(None));
        let result = read(match *self.0 {
            [ValueCode::Slot(slot)] if slot < frame.slots.len() => std::slice::from_ref(&frame.slots[slot]),
            [ValueCode::Path(ref path)] => std::slice::from_ref(path.follow(frame).unwrap_or(&NULL)),
            _ if self.0.len() <= Lent::ROOM => {
                self.lend(frame, &mut few);
                few.first(self.0.len())
            }
            _ => self.build(frame, many.get_or_insert_default()),
        });
        if many.is_some() {
            *many = None;
        }
        result
    }

    /// As [`with`](Self::with), with no frame made for a key that is one slot.
    #[inline(always)]
    pub fn with_key_of<R>(&self, row: &Row, scope: &Scope, read: impl FnOnce(&[Value]) -> R) -> R {
        let mut room = ManuallyDrop::new(None);
        let result = read(match self.slot_of(row) {
            Some(key) => key,
            None => self.build(&scope.on(row), room.get_or_insert_default()),
        });
        if room.is_some() {
            *room = None;
        }
        result
    }

    #[inline(never)]
    fn lend<'a>(&'a self, frame: &Frame<'a>, parts: &mut Lent<'a>) {
        for (at, part) in (0..Lent::ROOM).zip(&self.0) {
            match part {
                ValueCode::Slot(slot) => parts.lend(at, frame.slots.get(*slot).unwrap_or(&NULL)),
                ValueCode::Constant(constant) => parts.lend(at, constant),
                ValueCode::Path(path) => parts.lend(at, path.follow(frame).unwrap_or(&NULL)),
                ValueCode::Row => frame.row.into_iter().for_each(|row| parts.lend_row(at, row)),
                made => made.store(frame, parts.own(at)),
            }
        }
    }

    /// The key, if it is one slot.
    #[inline(always)]
    pub fn slot<'a>(&self, frame: &Frame<'a>) -> Option<&'a [Value; 1]> {
        frame.slots.get(self.sole_slot()?).map(std::array::from_ref)
    }

    /// The row's key, if it is one slot.
    #[inline(always)]
    pub fn slot_of<'r>(&self, row: &'r Row) -> Option<&'r [Value]> {
        row.values().get(self.sole_slot()?).map(std::slice::from_ref)
    }

    /// If the key is one slot of frame 1, that slot.
    pub fn sole_outer_slot(&self) -> Option<usize> {
        match &*self.0 {
            [ValueCode::Path(path)] if path.root == Root::Frame(1) && path.members.is_empty() => Some(path.slot),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn sole_slot(&self) -> Option<usize> {
        if let [ValueCode::Slot(slot)] = *self.0 { Some(slot) } else { None }
    }

    pub fn cannot_fail(&self) -> bool {
        self.0.iter().all(|part| matches!(part, ValueCode::Slot(_) | ValueCode::Path(_)))
    }

    /// If the key is one member of the row in that slot of frame 0, that member.
    pub fn member_of(&self, slot: usize) -> Option<usize> {
        match &*self.0 {
            [ValueCode::Path(path)] if (path.root, path.slot, path.members.len()) == (Root::Frame(0), slot, 1) => {
                Some(path.members[0])
            }
            _ => None,
        }
    }

    /// The entry that has the row's key.
    #[inline(always)]
    pub fn find<T>(&self, map: &Keyed<T>, row: &Row, world: &World, partition: u32) -> Option<u32> {
        match self.slot_of(row) {
            Some(key) => map.find(key),
            None => self.find_any(map, &Scope::new(world, partition).on(row)),
        }
    }

    #[inline(never)]
    fn find_any<T>(&self, map: &Keyed<T>, frame: &Frame) -> Option<u32> {
        self.with(frame, |key| map.find(key))
    }

    #[inline(never)]
    fn build<'a>(&self, frame: &Frame, buffer: &'a mut KeyBuffer) -> &'a [Value] {
        buffer.clear();
        self.0.iter().for_each(|_| buffer.push(Value::Null));
        store_all(&self.0, frame, buffer);
        buffer
    }

    pub fn owned(&self, frame: &Frame) -> KeyBuffer {
        let mut buffer = KeyBuffer::new();
        self.build(frame, &mut buffer);
        buffer
    }
}

impl SortCode {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn eval(&self, frame: &Frame) -> SortValues {
        let part = |(key, descending): &(ValueCode, bool)| Ordered::new(key.eval(frame), *descending);
        if let [only] = &*self.0 { SortValues::from_buf([part(only)]) } else { self.0.iter().map(part).collect() }
    }
}

impl PeriodCode {
    /// Its length, if that is always the same.
    pub fn fixed(&self) -> Option<Time> {
        if let (None, Code::Constant(ticks)) = (&self.months, &self.ticks) { *ticks } else { None }
    }

    /// A null period is a fault, and never ends.
    #[inline]
    pub fn eval(&self, frame: &Frame) -> Duration {
        let months = self.months.as_ref().map_or(Some(0), |months| months.eval(frame));
        let duration = months.zip(self.ticks.eval(frame)).map(|(months, ticks)| Duration { months, ticks });
        duration.or_else(|| frame.fail("a time period is null")).unwrap_or(Duration::FOR_EVER)
    }

    /// The instant one period after `start`.
    #[inline]
    pub fn after(&self, start: Time, frame: &Frame) -> Time {
        self.eval(frame).after(start, frame.scope.world)
    }
}
