//! A stream's rows as record batches.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, Int64Array, LargeListArray, RecordBatch, StructArray,
    TimestampMillisecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{Field, Fields};
use ensue_model::monitor::built_in;
use ensue_model::{DateClass, Row, Schema, Time, Type, Value};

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

/// Gathers rows of a schema, or of its subtypes.
pub struct Gatherer {
    schema: Schema,
    heading: Heading,
    rows: Vec<(Time, Op, Row)>,
    channels: Vec<Value>,
}

impl Gatherer {
    pub fn new(schema: Schema, heading: Heading) -> Self {
        Self { schema, heading, rows: Vec::new(), channels: Vec::new() }
    }

    /// Returns how many rows it holds.
    pub fn push(&mut self, channel: &str, time: Time, op: Op, row: &Row) -> usize {
        self.channels.extend(self.heading.has_channels.then(|| channel.into()));
        self.rows.push((time, op, row.clone()));
        self.rows.len()
    }

    /// The rows since the last call. Every batch has the same schema, even an empty one.
    pub fn take(&mut self) -> RecordBatch {
        let own = |name: &str, ty, value: &dyn Fn(&(Time, Op, Row)) -> Value| {
            let values: Vec<_> = self.rows.iter().map(value).collect();
            (name.to_owned(), array(ty, &values.iter().collect::<Vec<_>>(), 0))
        };
        let channels = || ("stream".to_owned(), texts(&self.channels.iter().collect::<Vec<_>>()));
        let mut columns = Vec::from_iter(self.heading.has_channels.then(channels));
        columns.push(own("time", Type::Date(DateClass::Date), &|(time, ..)| Value::Int(*time)));
        columns.push(own("op", Type::String, &|(_, op, _)| op.name().into()));
        let ids = |row: &Row| row.causes().ids.iter().map(|id| Value::Int(id.cast_signed())).collect();
        let causes = self.heading.has_causes.then(|| own("causes", Type::Long.array(), &|(.., row)| ids(row)));

        let own_count = columns.len();
        for (slot, field) in self.schema.fields.iter().enumerate() {
            let is_taken = columns[..own_count].iter().chain(&causes).any(|(name, _)| *name == field.name);
            let values: Vec<_> = self.rows.iter().map(|(.., row)| column(row, self.schema, slot)).collect();
            columns
                .push((format!("{}{}", if is_taken { "row." } else { "" }, field.name), array(field.ty, &values, 0)));
        }
        self.rows.clear();
        self.channels.clear();
        let columns = columns.into_iter().chain(causes).map(|(name, array)| (name, array, true));
        RecordBatch::try_from_iter_with_nullable(columns).expect("every column has a value for each row")
    }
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
    let (mut texts, mut spelt) = (LargeStringBuilder::new(), Vec::new());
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
