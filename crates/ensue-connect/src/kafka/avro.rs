//! Avro in a schema registry's framing: the byte 0, a schema's id in four big-endian bytes, and one datum.

use std::collections::hash_map::{Entry, HashMap};

use apache_avro::Schema as AvroSchema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::ResolvedSchema;
use apache_avro::types::Value as Datum;
use apache_avro::writer::datum::GenericDatumWriter;
use bigdecimal::BigDecimal;
use ensue_io::MAX_RECORD_BYTES;
use ensue_io::write::{json, plain};
use ensue_model::{Row, Schema, Type, Value};
use serde_json::json;

use super::registry::Registry;
use crate::{Outcome, Parcel, Trouble};

/// Stands for `$op`, which is not a name in Avro.
const OP: &str = "_op";
/// Messages that are not Avro can name any id.
const MOST_UNKNOWN_IDS: usize = 10_000;
const DAY_MILLIS: i64 = 86_400_000;

/// Turns messages into JSON, which is then read as any other source's is.
pub struct Decoder {
    registry: Registry,
    /// A schema never changes and is never let go, which is what lets its reader borrow it.
    readers: HashMap<u32, Option<Reader>>,
}

struct Reader {
    schema: &'static AvroSchema,
    named: ResolvedSchema<'static>,
    data: GenericDatumReader<'static>,
}

impl Decoder {
    pub fn new(registry: Registry) -> Self {
        apache_avro::util::max_allocation_bytes(4 * MAX_RECORD_BYTES);
        Self { registry, readers: HashMap::new() }
    }

    /// It fails only if the registry does.
    pub fn push(&mut self, offset: u64, message: &[u8], parcel: &mut Parcel) -> Outcome {
        let event = match message.split_first_chunk() {
            Some((&[0, a, b, c, d], datum)) => {
                let id = u32::from_be_bytes([a, b, c, d]);
                self.reader(id)?
                    .ok_or_else(|| format!("the registry has no Avro schema {id}"))
                    .and_then(|it| it.read(datum))
            }
            _ => Err("it does not start with the byte 0 and a schema's id".to_owned()),
        };
        match event {
            Ok(event) => parcel.push(offset, &event),
            Err(why) => parcel.push_fault(offset, message.escape_ascii().to_string().as_bytes(), &why),
        }
        Ok(())
    }

    fn reader(&mut self, id: u32) -> Outcome<Option<&Reader>> {
        if self.readers.len() > MOST_UNKNOWN_IDS && !self.readers.contains_key(&id) {
            self.readers.retain(|_, reader| reader.is_some());
        }
        let reader = match self.readers.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let reader = self.registry.schema(id)?.map(|text| Reader::new(&text)).transpose();
                place.insert(reader.map_err(Trouble::during(format!("the schema {id}")))?)
            }
        };
        Ok(reader.as_ref())
    }
}

impl Reader {
    fn new(text: &str) -> Result<Self, apache_avro::Error> {
        let schema = &*Box::leak(Box::new(AvroSchema::parse_str(text)?));
        Ok(Self { schema, named: schema.try_into()?, data: GenericDatumReader::builder(schema).build()? })
    }

    fn read(&self, mut bytes: &[u8]) -> Result<Vec<u8>, String> {
        let (mut datum, mut event) = (self.data.read_value(&mut bytes).map_err(|why| why.to_string())?, Vec::new());
        if !bytes.is_empty() {
            return Err("it goes on beyond what its schema describes".to_owned());
        } else if let Datum::Record(fields) = &mut datum {
            fields.iter_mut().filter(|(name, _)| name == OP).for_each(|(name, _)| *name = "$op".to_owned());
        }
        json::value(&self.value(datum, self.schema), &mut event);
        Ok(event)
    }

    /// Moments become milliseconds, and local times the text that is read in the server's zone.
    fn value(&self, datum: Datum, schema: &AvroSchema) -> Value {
        let local = |millis| ensue_io::wall_clock(millis).map_or(Value::Int(millis), |time| time.to_string().into());
        let object = |entries: Vec<(Value, Value)>| Value::Map(ensue_model::Map::from_iter(entries).into());
        match (datum, schema) {
            (datum, AvroSchema::Ref { name }) => {
                self.value(datum, self.named.get_names().get(name).copied().unwrap_or(&AvroSchema::Null))
            }
            (Datum::Union(place, inner), AvroSchema::Union(union)) => {
                self.value(*inner, &union.variants()[place as usize])
            }
            (Datum::Record(fields), AvroSchema::Record(record)) => {
                let field = |((name, datum), field): ((String, _), &apache_avro::schema::RecordField)| {
                    Some((name, self.value(datum, &field.schema))).filter(|(name, it)| name != "$op" || !it.is_null())
                };
                object(
                    fields
                        .into_iter()
                        .zip(&record.fields)
                        .filter_map(field)
                        .map(|(name, it)| (name.into(), it))
                        .collect(),
                )
            }
            (Datum::Map(entries), AvroSchema::Map(map)) => {
                let entries = std::collections::BTreeMap::from_iter(entries).into_iter();
                object(entries.map(|(key, datum)| (key.into(), self.value(datum, &map.types))).collect())
            }
            (Datum::Array(items), AvroSchema::Array(array)) => {
                Value::List(Vec::from_iter(items.into_iter().map(|item| self.value(item, &array.items))).into())
            }
            (Datum::Decimal(digits), AvroSchema::Decimal(decimal)) => {
                Value::Decimal(BigDecimal::new(digits.into(), decimal.scale as i64).into())
            }
            (Datum::BigDecimal(number), _) => Value::Decimal(number.into()),
            (Datum::Boolean(flag), _) => Value::Bool(flag),
            (Datum::Int(number) | Datum::TimeMillis(number), _) => Value::Int(number.into()),
            (Datum::Long(number) | Datum::TimestampMillis(number), _) => Value::Int(number),
            (Datum::TimeMicros(micros) | Datum::TimestampMicros(micros), _) => Value::Int(micros.div_euclid(1000)),
            (Datum::TimestampNanos(nanos), _) => Value::Int(nanos.div_euclid(1_000_000)),
            (Datum::Date(days), _) => local(i64::from(days) * DAY_MILLIS),
            (Datum::LocalTimestampMillis(millis), _) => local(millis),
            (Datum::LocalTimestampMicros(micros), _) => local(micros.div_euclid(1000)),
            (Datum::LocalTimestampNanos(nanos), _) => local(nanos.div_euclid(1_000_000)),
            (Datum::Float(number), _) => Value::Float(number),
            (Datum::Double(number), _) => Value::Double(number),
            (Datum::String(text) | Datum::Enum(_, text), _) => text.into(),
            (Datum::Uuid(id), _) => id.to_string().into(),
            (Datum::Bytes(bytes) | Datum::Fixed(_, bytes), _) => {
                Value::List(Vec::from_iter(bytes.into_iter().map(|byte| Value::Int(byte.cast_signed().into()))).into())
            }
            (Datum::Duration(length), _) => {
                let parts: [(_, u32); 3] = [
                    ("months", length.months().into()),
                    ("days", length.days().into()),
                    ("millis", length.millis().into()),
                ];
                object(parts.map(|(name, count)| (name.into(), Value::Int(count.into()))).into())
            }
            // The reader gives the others only with their own kind of schema.
            (
                Datum::Null | Datum::Union(..) | Datum::Record(_) | Datum::Map(_) | Datum::Array(_) | Datum::Decimal(_),
                _,
            ) => Value::Null,
        }
    }
}

/// Writes rows by a schema that is made from theirs, and registered.
pub struct Encoder {
    registry: Registry,
    subject: String,
    writers: HashMap<Schema, (u32, GenericDatumWriter<'static>)>,
}

impl Encoder {
    pub fn new(registry: Registry, topic: &str) -> Self {
        Self { registry, subject: format!("{topic}-value"), writers: HashMap::new() }
    }

    pub fn write(&mut self, row: &Row, op: Option<&str>, out: &mut Vec<u8>) -> Outcome {
        let (id, writer) = match self.writers.entry(row.schema()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let written = record_of(columns(row.schema()).chain([(OP, &Type::String)]), "Row");
                let hint = "the columns make no Avro schema; name each with letters, digits and `_`";
                let schema = AvroSchema::parse(written.clone()).map_err(Trouble::during(hint))?;
                let id = self.registry.register(&self.subject, &written)?;
                place.insert((id, GenericDatumWriter::builder(Box::leak(Box::new(schema))).build()?))
            }
        };
        let mut fields = fields_of(row, row.schema());
        fields.push((OP.to_owned(), datum_of(&op.map_or(Value::Null, Value::from), &Type::String)));
        out.push(0);
        out.extend(id.to_be_bytes());
        writer
            .write_value_ref(out, &Datum::Record(fields))
            .map(|_| ())
            .map_err(|why| Trouble::of_a_row(why.to_string()))
    }
}

fn columns(schema: Schema) -> impl Iterator<Item = (&'static str, &'static Type)> {
    schema.definition().fields.iter().map(|field| (field.name.as_str(), &field.ty))
}

fn record_of<'a>(columns: impl Iterator<Item = (&'a str, &'a Type)>, name: &str) -> serde_json::Value {
    let field =
        |(column, ty)| json!({"name": column, "type": type_of(ty, &format!("{name}_{column}")), "default": null});
    json!({"type": "record", "name": name, "namespace": "ensue", "fields": Vec::from_iter(columns.map(field))})
}

/// Any value may be null. What Avro has no exact type for, such as a decimal of any scale, is text.
fn type_of(ty: &Type, name: &str) -> serde_json::Value {
    let present = match ty {
        Type::Bool => json!("boolean"),
        Type::Byte | Type::Short | Type::Int => json!("int"),
        Type::Long => json!("long"),
        Type::Float => json!("float"),
        Type::Double => json!("double"),
        Type::Date(_) => json!({"type": "long", "logicalType": "timestamp-millis"}),
        Type::Array(item) | Type::Collection(item) => json!({"type": "array", "items": type_of(item, name)}),
        Type::Event(schema) => record_of(columns(*schema), name),
        _ => json!("string"),
    };
    json!(["null", present])
}

/// By name, since the row may be of a type that inherits the schema.
fn fields_of(row: &Row, schema: Schema) -> Vec<(String, Datum)> {
    columns(schema).map(|(name, ty)| (name.to_owned(), datum_of(row.get(name).unwrap_or(&Value::Null), ty))).collect()
}

fn datum_of(value: &Value, ty: &Type) -> Datum {
    let present = match (value, ty) {
        (Value::Null, _) => return Datum::Union(0, Box::new(Datum::Null)),
        (&Value::Bool(flag), Type::Bool) => Datum::Boolean(flag),
        (&Value::Int(number), Type::Byte | Type::Short | Type::Int) => Datum::Int(number as i32),
        (&Value::Int(number), Type::Long) => Datum::Long(number),
        (&Value::Int(millis), Type::Date(_)) => Datum::TimestampMillis(millis),
        (&Value::Float(number), Type::Float) => Datum::Float(number),
        (&Value::Double(number), Type::Double) => Datum::Double(number),
        (Value::List(items), Type::Array(item) | Type::Collection(item)) => {
            Datum::Array(items.iter().map(|value| datum_of(value, item)).collect())
        }
        (Value::Row(row), &Type::Event(schema)) => Datum::Record(fields_of(row, schema)),
        _ => {
            let mut text = Vec::new();
            plain(value, &mut text);
            Datum::String(String::from_utf8_lossy(&text).into_owned())
        }
    };
    Datum::Union(1, Box::new(present))
}
