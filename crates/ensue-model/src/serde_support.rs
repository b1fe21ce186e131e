//! Values and rows through serde, in the shape that they have in JSON: a row is an object, and a number that JSON cannot
//! spell is the string `"NaN"`, `"Infinity"` or `"-Infinity"`.

use std::fmt;

use bigdecimal::ToPrimitive;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{BigInt, Map, Row, Value};

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields())
    }
}

/// Serde has no number of unlimited size: an integer past 128 bits and any decimal become the nearest double.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Float(number) if number.is_finite() => serializer.serialize_f32(*number),
            Self::BigInt(number) if let Some(number) = number.to_i128() => serializer.serialize_i128(number),
            Self::Float(_) | Self::Double(_) | Self::BigInt(_) | Self::Decimal(_) => match self.as_double() {
                Some(number) if number.is_finite() => serializer.serialize_f64(number),
                Some(f64::INFINITY) => serializer.serialize_str("Infinity"),
                Some(f64::NEG_INFINITY) => serializer.serialize_str("-Infinity"),
                _ => serializer.serialize_str("NaN"),
            },
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Map(entries) => serializer.collect_map(entries.iter()),
            Self::Row(row) => row.serialize(serializer),
        }
    }
}

/// Gives maps, lists and plain values, which [`Schema::fit`](crate::Schema::fit) can make an event of.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! visit_as_is {
    ($($method:ident: $source:ty),*) => {$(
        fn $method<E>(self, source: $source) -> Result<Value, E> {
            Ok(source.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    visit_as_is!(visit_bool: bool, visit_i64: i64, visit_f64: f64, visit_str: &str);

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or_else(|_| BigInt::from(number).into(), Value::Int))
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<Map, _>>().map(Value::from)
    }
}
