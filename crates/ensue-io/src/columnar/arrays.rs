//! A stream's rows as record batches.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, Int64Array, LargeListArray, LargeStringArray, RecordBatch,
    StructArray, TimestampMillisecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{Field, Fields};
use ensue_model::monitor::built_in;
use ensue_model::{Row, Schema, Time, Type, Value};

use crate::write::{Op, column, plain};

/// What nests deeper than this is written as JSON, since readers limit the depth of a schema.
const MAX_NESTING: usize = 16;

/// Which columns a batch has besides `time`, `op` and the schema's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heading {
    /// `stream`, for the channel that a monitor sent an event to.
    pub has_channels: bool,
    pub has_causes: bool,
}

/// Gathers rows of a schema, or of its subtypes. It copies their values, so the engine can use the rows again.
pub struct Gatherer {
    schema: Schema,
    heading: Heading,
    times: Vec<Time>,
    ops: Vec<Op>,
    /// By slot.
    columns: Vec<Vec<Value>>,
    channels: Vec<Value>,
    causes: Vec<Value>,
}

impl Gatherer {
    pub fn new(schema: Schema, heading: Heading) -> Self {
        let (times, ops, channels, causes) = Default::default();
        Self { schema, heading, times, ops, columns: vec![Vec::new(); schema.fields.len()], channels, causes }
    }

    /// Returns how many rows it holds.
    #[inline]
    pub fn push(&mut self, channel: &str, time: Time, op: Op, row: &Row) -> usize {
        if self.heading.has_channels {
            self.channels.push(channel.into());
        }
        if self.heading.has_causes {
            self.causes.push(row.causes().ids.iter().map(|id| Value::Int(id.cast_signed())).collect());
        }
        for (slot, values) in self.columns.iter_mut().enumerate() {
            values.push(column(row, self.schema, slot).clone());
        }
        self.ops.push(op);
        self.times.push(time);
        self.times.len()
    }

    /// The rows since the last call. Every batch has the same schema, even an empty one.
    pub fn take(&mut self) -> RecordBatch {
        let drained = |ty, values: &mut Vec<Value>| {
            let array = array(ty, &values.iter().collect::<Vec<_>>(), 0);
            values.clear();
            array
        };
        let channels = self.heading.has_channels.then(|| ("stream".into(), drained(Type::String, &mut self.channels)));
        let causes = self.heading.has_causes.then(|| ("causes".into(), drained(Type::Long.array(), &mut self.causes)));
        let times = TimestampMillisecondArray::from_iter_values(self.times.drain(..)).with_timezone("UTC");
        let mut columns: Vec<(String, ArrayRef)> = Vec::from_iter(channels);
        columns.extend([("time".into(), Arc::new(times) as _), ("op".into(), op_names(&self.ops))]);
        self.ops.clear();

        let own_count = columns.len();
        for (field, values) in self.schema.fields.iter().zip(&mut self.columns) {
            let is_taken = columns[..own_count].iter().chain(&causes).any(|(name, _)| *name == field.name);
            columns.push((format!("{}{}", if is_taken { "row." } else { "" }, field.name), drained(field.ty, values)));
        }
        let columns = columns.into_iter().chain(causes).map(|(name, array)| (name, array, true));
        RecordBatch::try_from_iter_with_nullable(columns).expect("every column has a value for each row")
    }
}

fn op_names(ops: &[Op]) -> ArrayRef {
    Arc::new(match ops {
        [first, rest @ ..] if rest.iter().all(|op| op == first) => {
            LargeStringArray::new_repeated(first.name(), ops.len())
        }
        _ => LargeStringArray::from_iter_values(ops.iter().map(|op| op.name())),
    })
}

/// Every integer takes 64 bits, as it does in the rules. An exact number has no fixed scale, so it is text.
fn array(ty: Type, values: &[&Value], depth: usize) -> ArrayRef {
    let each = || values.iter().copied();
    let present = |is_present: fn(&Value) -> bool| Some(each().map(is_present).collect::<NullBuffer>());
    match ty {
        Type::Bool => Arc::new(each().map(Value::as_bool).collect::<BooleanArray>()),
        _ if ty.is_integer() => Arc::new(each().map(Value::as_int).collect::<Int64Array>()),
        Type::Float => Arc::new(each().map(|value| value.as_double().map(|it| it as f32)).collect::<Float32Array>()),
        Type::Double => Arc::new(each().map(Value::as_double).collect::<Float64Array>()),
        Type::Date(_) => {
            Arc::new(each().map(Value::as_int).collect::<TimestampMillisecondArray>().with_timezone("UTC"))
        }
        Type::Array(element) | Type::Collection(element) if depth < MAX_NESTING => {
            let lists = || each().map(|value| value.as_list().unwrap_or_default());
            let items = array(*element, &lists().flatten().collect::<Vec<_>>(), depth + 1);
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            let offsets = OffsetBuffer::from_lengths(lists().map(<[Value]>::len));
            Arc::new(LargeListArray::new(field, offsets, items, present(|value| value.as_list().is_some())))
        }
        // Parquet has no struct without members.
        Type::Event(schema) if depth < MAX_NESTING && !schema.fields.is_empty() && schema != built_in::any_schema() => {
            let member = |(slot, field): (usize, &ensue_model::Field)| {
                let values = each().map(|value| value.as_row().map_or(&Value::Null, |row| column(row, schema, slot)));
                let member = array(field.ty, &values.collect::<Vec<_>>(), depth + 1);
                (Field::new(&field.name, member.data_type().clone(), true), member)
            };
            let (fields, members): (Vec<_>, _) = schema.fields.iter().enumerate().map(member).unzip();
            Arc::new(StructArray::new(Fields::from(fields), members, present(|value| value.as_row().is_some())))
        }
        _ => texts(values),
    }
}

/// What is not text already is spelt as in a cell of CSV.
fn texts(values: &[&Value]) -> ArrayRef {
    let bytes = values.iter().map(|value| value.as_str().map_or(0, str::len)).sum();
    let (mut texts, mut spelt) = (LargeStringBuilder::with_capacity(values.len(), bytes), Vec::new());
    for value in values {
        match value {
            Value::Null => texts.append_null(),
            Value::Text(text) => texts.append_value(&**text),
            other => {
                spelt.clear();
                plain(other, &mut spelt);
                texts.append_value(String::from_utf8_lossy(&spelt));
            }
        }
    }
    Arc::new(texts.finish())
}
