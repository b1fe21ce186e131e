//! Java's functions and aggregates, as the engine calls them.

use std::fmt;
use std::sync::Arc;

use ensue::{Fault, HostAggregate, Type, Value};
use ensue_model::DateClass;

use crate::outbox::Outbox;
use crate::wire::Reader;

/// The types that a Java class can stand for, besides arrays.
const PLAIN_TYPES: [Type; 19] = [
    Type::Bool,
    Type::Byte,
    Type::Short,
    Type::Int,
    Type::Long,
    Type::Float,
    Type::Double,
    Type::BigInt,
    Type::Decimal,
    Type::Char,
    Type::String,
    Type::Any,
    Type::Map,
    Type::Date(DateClass::Date),
    Type::Date(DateClass::Calendar),
    Type::Date(DateClass::LocalDateTime),
    Type::Date(DateClass::ZonedDateTime),
    Type::Date(DateClass::LocalDate),
    Type::Date(DateClass::LocalTime),
];

/// By the name that a schema would declare.
pub fn named_type(name: &str) -> Type {
    match name.strip_suffix("[]") {
        Some(element) => named_type(element).array(),
        None => PLAIN_TYPES.into_iter().find(|ty| ty.to_string() == name).expect("Java names only these types"),
    }
}

pub struct JavaFunction {
    pub outbox: Arc<Outbox>,
    pub number: usize,
    pub parameters: Vec<Type>,
}

impl JavaFunction {
    pub fn call<'a>(&self, arguments: impl IntoIterator<Item = &'a Value>) -> Result<Value, Fault> {
        let answer = self.outbox.ask(|out| {
            out.count(self.number);
            out.count(self.parameters.len());
            arguments.into_iter().zip(&self.parameters).for_each(|(argument, ty)| out.value(argument, *ty));
        });
        let answer = answer.ok_or_else(|| Fault::new("the Java function could not be called"))?;
        let mut answer = Reader(&answer);
        if answer.flag() { Ok(answer.value()) } else { Err(Fault::new(answer.text())) }
    }
}

/// Each function takes the state first.
pub struct JavaAggregate {
    pub start: Value,
    pub enter: JavaFunction,
    pub leave: JavaFunction,
    pub value: JavaFunction,
    pub result: Type,
}

impl HostAggregate for JavaAggregate {
    fn start(&self) -> Value {
        self.start.clone()
    }

    fn enter(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault> {
        self.enter.call([&*state].into_iter().chain(arguments)).map(|next| *state = next)
    }

    fn leave(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault> {
        self.leave.call([&*state].into_iter().chain(arguments)).map(|next| *state = next)
    }

    /// It has no way to fail. Java has checked the result's class, and throws whatever went wrong when the call ends.
    fn value(&self, state: &Value) -> Value {
        self.value.call([state]).ok().and_then(|value| self.result.fit(value).ok()).unwrap_or_default()
    }
}

/// Replacing a module tells aggregates apart by this text.
impl fmt::Debug for JavaAggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JavaAggregate({})", self.enter.number)
    }
}
