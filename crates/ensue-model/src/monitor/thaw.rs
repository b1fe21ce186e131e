//! From the immutable values that rules exchange to an instance's objects.
//!
//! Besides what [freezing](super::freeze) gives, it takes the looser values of EPL and JSON. Null is the type's
//! default, numbers are converted where nothing is lost, a map can be an event, a key can be in its text form, and an
//! `any` takes the type that its bare content suggests.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::access::deployed;
use super::limits::Allowance;
use super::{Context, Datum, Decimal, EventType, Exception, Heap, Object, Thrown, Type, Types, built_in};
use crate::{Mismatch, Row, Value};

impl Heap {
    #[inline]
    pub fn thaw(&mut self, value: &Value, ty: Type, types: &Types) -> Thrown<Datum> {
        Thawer::new(self, types).value(value, ty).map_err(thrown)
    }

    /// An event that arrived at `time`, in seconds.
    #[inline]
    pub fn thaw_event(
        &mut self,
        row: &Row,
        ty: EventType,
        time: f64,
        is_external: bool,
        types: &Types,
    ) -> Thrown<Datum> {
        let fields = Thawer::new(self, types).row(row, ty).map_err(thrown)?;
        let origin = row.origin().and_then(|origin| origin.of_input()).cloned();
        Ok(self.alloc(Object::Event { ty, fields, time, is_external, origin }).into())
    }

    /// Turns a loose row or map from outside into just what freezing such an event gives. The heap is only scratch
    /// space.
    pub fn conform(&mut self, loose: &Value, ty: EventType, types: &Types) -> Result<Row, Mismatch> {
        if !ty.properties.is_parseable {
            return Err(*mismatch(format!("{} holds a context, so it cannot come from outside", ty.name)));
        }
        let thawed = Thawer::new(self, types).value(loose, Type::Event(ty.name));
        let frozen = thawed.and_then(|thawed| Ok(self.freeze_event(&thawed)?));
        self.clear();
        frozen.map_err(|mismatch| *mismatch)
    }
}

impl Datum {
    /// Becomes the value, if that is of the type and the same frozen as not. Says whether it did.
    #[inline(always)]
    pub fn thaw_plain(&mut self, value: &Value, ty: Type) -> bool {
        match ty {
            Type::Integer if let &Value::Int(number) = value => self.set(Self::Int(number)),
            Type::Float if let &Value::Double(number) = value => self.set(Self::Float(number)),
            Type::String if let Value::Text(text) = value => self.set(Self::Text(text.clone())),
            Type::Boolean if let &Value::Bool(flag) = value => self.set(Self::Bool(flag)),
            _ => return false,
        }
        true
    }
}

type Thawed<T> = Result<T, Box<Mismatch>>;

struct Thawer<'a> {
    heap: &'a mut Heap,
    types: &'a Types,
    allowance: Allowance,
}

impl<'a> Thawer<'a> {
    #[inline]
    fn new(heap: &'a mut Heap, types: &'a Types) -> Self {
        Self { heap, types, allowance: Allowance::new() }
    }

    #[inline(always)]
    fn value(&mut self, value: &Value, ty: Type) -> Thawed<Datum> {
        let mut plain = Datum::Empty;
        if plain.thaw_plain(value, ty) { Ok(plain) } else { self.rare(value, ty) }
    }

    #[inline]
    fn row(&mut self, row: &Row, ty: EventType) -> Thawed<Box<[Datum]>> {
        if ty.schema.is_some_and(|schema| row.schema().shares_slots_of(schema)) {
            self.fields(ty, |slot, _| row.values().get(slot))
        } else {
            self.fields(ty, |_, name| row.get(name))
        }
    }

    #[inline]
    fn fields<'v>(&mut self, ty: EventType, given: impl Fn(usize, &str) -> Option<&'v Value>) -> Thawed<Box<[Datum]>> {
        let mut fields = self.heap.spare_fields(ty.fields.len());
        for (slot, (datum, field)) in fields.iter_mut().zip(&ty.fields).enumerate() {
            let value = given(slot, &field.name).unwrap_or(&Value::Null);
            *datum = self.value(value, field.ty).map_err(|why| why.under(&field.name))?;
        }
        Ok(fields)
    }

    fn rare(&mut self, value: &Value, ty: Type) -> Thawed<Datum> {
        let fit = |column: crate::Type| column.fit(value.clone()).map_err(|_| misfit(value, ty));
        Ok(match (ty, value) {
            (_, Value::Null) => self.heap.default_within(ty, self.types, &mut self.allowance)?,
            (Type::Integer, _) => fit(crate::Type::Long)?.as_int().unwrap_or_default().into(),
            (Type::Float, _) => fit(crate::Type::Double)?.as_double().unwrap_or_default().into(),
            (Type::Decimal, _) => match Decimal::thaw(value) {
                Some(number) => number.into(),
                None => Decimal::from(fit(crate::Type::Double)?.as_double().unwrap_or_default()).into(),
            },
            (Type::Optional(content), _) => self.value(value, *content)?,
            (Type::Context, Value::Row(row))
                if let [Value::Int(id), Value::Text(name), Value::Bool(is_public)] = row.values() =>
            {
                Arc::new(Context { id: *id, name: name.clone(), is_public: *is_public }).into()
            }
            _ => {
                self.allowance.enter(0)?;
                let object = self.object(value, ty)?;
                self.allowance.leave();
                self.heap.alloc(object).into()
            }
        })
    }

    fn object(&mut self, value: &Value, ty: Type) -> Thawed<Object> {
        Ok(match (ty, value) {
            (Type::Event(name), Value::Row(_) | Value::Map(_)) => {
                let ty = deployed(name, self.types)?;
                self.allowance.spend(ty.fields.len())?;
                let fields = match value {
                    Value::Row(row) => self.row(row, ty)?,
                    Value::Map(given) => self.fields(ty, |_, name| given.get(&Value::from(name)))?,
                    _ => Box::default(),
                };
                Object::Event { ty, fields, time: 0.0, is_external: false, origin: None }
            }
            (Type::Sequence(item), Value::List(items)) => {
                self.allowance.spend(items.len())?;
                let thaw = |(at, value)| self.value(value, *item).map_err(|why| why.under(&format!("[{at}]")).into());
                Object::Sequence(items.iter().enumerate().map(thaw).collect::<Thawed<_>>()?)
            }
            (Type::Dictionary(key, item), Value::Map(entries)) => {
                self.dictionary(entries.iter().map(|(key, value)| (key.clone(), value)), *key, *item)?
            }
            (Type::Dictionary(key, item), Value::Row(row)) => {
                self.dictionary(row.fields().map(|(name, value)| (name.into(), value)), *key, *item)?
            }
            (Type::Any, _) => {
                let (ty, content) = self.content(value)?;
                Object::Any(Box::new((ty, self.value(content, ty)?)))
            }
            _ => return Err(misfit(value, ty)),
        })
    }

    fn dictionary<'v>(
        &mut self,
        given: impl ExactSizeIterator<Item = (Value, &'v Value)>,
        key_type: Type,
        item: Type,
    ) -> Thawed<Object> {
        self.allowance.spend(given.len())?;
        let mut entries = BTreeMap::new();
        for (key, value) in given {
            let key = match (&key, key_type) {
                (Value::Text(text), _) if !matches!(key_type, Type::String | Type::Any) => {
                    self.heap.parse(text, key_type, self.types)?
                }
                _ => self.value(&key, key_type)?,
            };
            let value = self.value(value, item).map_err(|why| why.under(&format!("[{}]", self.heap.describe(&key))))?;
            if entries.insert(self.heap.key(&key)?, value).is_some() {
                return Err(mismatch(format!("the key {} is repeated", self.heap.describe(&key))));
            }
        }
        Ok(Object::Dictionary(entries))
    }

    /// What an `any` is to hold.
    fn content<'v>(&self, value: &'v Value) -> Thawed<(Type, &'v Value)> {
        let ty = match value {
            Value::Row(row) if let Some((name, content)) = built_in::any_parts(row) => {
                return Ok((self.types.parse_type(name)?, content));
            }
            Value::Row(row) if row.schema() == built_in::context_schema() => Type::Context,
            Value::Row(row) if let Some(event) = self.types.of_schema(row.underlying().schema()) => {
                Type::Event(event.name)
            }
            Value::Row(_) | Value::Map(_) => Type::Dictionary(&Type::Any, &Type::Any),
            Value::List(_) => Type::Sequence(&Type::Any),
            Value::Bool(_) => Type::Boolean,
            Value::Int(_) => Type::Integer,
            Value::Float(_) | Value::Double(_) => Type::Float,
            Value::BigInt(_) | Value::Decimal(_) => Type::Decimal,
            Value::Text(_) | Value::Null => Type::String,
        };
        Ok((ty, value))
    }
}

impl From<Box<Exception>> for Box<Mismatch> {
    fn from(exception: Box<Exception>) -> Self {
        mismatch(exception.message)
    }
}

#[cold]
#[allow(clippy::boxed_local)]
fn thrown(mismatch: Box<Mismatch>) -> Box<Exception> {
    Exception::cast(mismatch.to_string())
}

fn mismatch(cause: String) -> Box<Mismatch> {
    Box::new(Mismatch { path: String::new(), cause })
}

#[cold]
fn misfit(value: &Value, ty: Type) -> Box<Mismatch> {
    Box::new(Mismatch::new(ty, value))
}
