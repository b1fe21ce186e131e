//! The tables in which functions and methods are defined, and the choice among overloads.

use std::sync::Arc;

use super::call::{Outcome, apply};
use super::coerce::{needs_conversion, widen, widens_to};
use super::{Checked, Refusal};
use crate::function::{Body, Function};
use crate::plan::Expr;
use crate::{Calendar, Type, Value};

/// One overload. A method's receiver is its first parameter. The first overload that fits is chosen, so narrower ones
/// come first.
pub(super) struct Entry {
    pub name: &'static str,
    pub parameters: &'static [Type],
    pub help: &'static str,
    pub code: Code,
}

pub(super) enum Code {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Values(Type, fn(&[Value]) -> Outcome),
    /// For a function whose type or work depends on its arguments' types, or on which are constant.
    Build(Builder),
    /// Likewise, with its last parameter any number of times.
    Variadic(Builder),
}

pub(super) type Builder = fn(Vec<Expr>, &Calendar) -> Checked;

/// The [`Type`] that a table calls by this name.
macro_rules! ty {
    (List) => {
        $crate::Type::Collection(&$crate::Type::Any)
    };
    (Strings) => {
        $crate::Type::Array(&$crate::Type::String)
    };
    (Ints) => {
        $crate::Type::Array(&$crate::Type::Int)
    };
    (Chars) => {
        $crate::Type::Array(&$crate::Type::Char)
    };
    (Date) => {
        $crate::Type::Date($crate::DateClass::Date)
    };
    ($variant:ident) => {
        $crate::Type::$variant
    };
}

/// A value as the Rust type of its parameter. Only `Any` takes null.
macro_rules! read {
    (Any, $value:expr) => {
        Some($value)
    };
    (Bool, $value:expr) => {
        $value.as_bool()
    };
    (Int, $value:expr) => {
        $value.as_int()
    };
    (Long, $value:expr) => {
        $value.as_int()
    };
    (Float, $value:expr) => {
        $value.as_double().map(|number| number as f32)
    };
    (Double, $value:expr) => {
        $value.as_double()
    };
    (Char, $value:expr) => {
        $value.as_str().and_then(|text| text.chars().next())
    };
    (String, $value:expr) => {
        $value.as_str()
    };
    (List, $value:expr) => {
        $value.as_list()
    };
    (Chars, $value:expr) => {
        $value.as_list()
    };
    (Ints, $value:expr) => {
        $value.as_list()
    };
    ($shared:ident, $value:expr) => {
        if let $crate::Value::$shared(shared) = $value { Some(&**shared) } else { None }
    };
}

/// An [`Entry`] from its name, result, help and body. The result is null if an argument is; the body may use `?`.
macro_rules! function {
    ($name:literal, $result:ident, $help:literal, |$($parameter:ident: $ty:ident),+| $body:expr) => {
        $crate::builtin::table::Entry {
            name: $name,
            parameters: &[$($crate::builtin::table::ty!($ty)),+],
            help: $help,
            code: $crate::builtin::table::Code::Values($crate::builtin::table::ty!($result), |values| {
                let [$($parameter),+] = values else { return Ok($crate::Value::Null) };
                $(let Some($parameter) = $crate::builtin::table::read!($ty, $parameter) else {
                    return Ok($crate::Value::Null);
                };)+
                Ok($crate::Value::from($body))
            }),
        }
    };
}

/// An [`Entry`] with a [`Builder`].
macro_rules! built {
    ($name:literal, [$($ty:ident),*], $help:literal, $builder:expr) => {
        $crate::builtin::table::Entry {
            name: $name,
            parameters: &[$($crate::builtin::table::ty!($ty)),*],
            help: $help,
            code: $crate::builtin::table::Code::Build($builder),
        }
    };
}

pub(super) use {built, function, read, ty};

pub(super) const fn unary(name: &'static str, help: &'static str, body: fn(f64) -> f64) -> Entry {
    Entry { name, parameters: &[Type::Double], help, code: Code::Unary(body) }
}

pub(super) const fn binary(name: &'static str, help: &'static str, body: fn(f64, f64) -> f64) -> Entry {
    Entry { name, parameters: &[Type::Double, Type::Double], help, code: Code::Binary(body) }
}

pub(super) const fn variadic(
    name: &'static str,
    parameters: &'static [Type],
    help: &'static str,
    builder: Builder,
) -> Entry {
    Entry { name, parameters, help, code: Code::Variadic(builder) }
}

/// Calls the overload of `name` that fits; `None` if the tables do not have that name. `receivers` is 1 for a method.
pub(super) fn resolve(
    tables: &[&[Entry]],
    name: &str,
    arguments: Vec<Expr>,
    receivers: usize,
    calendar: &Calendar,
) -> Option<Checked> {
    let overloads: Vec<_> = tables.iter().copied().flatten().filter(|entry| entry.name == name).collect();
    let help = overloads.first()?.help;
    if let Some(entry) = overloads.iter().find(|entry| entry.accepts(&arguments)) {
        return Some(entry.call(arguments, calendar));
    }
    let given = listed(arguments[receivers..].iter().map(|argument| argument.ty));
    let forms: Vec<_> = overloads.iter().map(|entry| format!("`{}`", entry.signature(receivers))).collect();
    let refusal = Refusal::new(format!("`{name}` cannot be called with ({given})"));
    Some(Err(refusal.with_help(format!("write {}. {help}", forms.join(" or ")))))
}

pub(super) fn names<'a>(tables: &'a [&[Entry]]) -> impl Iterator<Item = &'static str> + 'a {
    tables.iter().copied().flatten().map(|entry| entry.name)
}

fn listed(types: impl Iterator<Item = Type>) -> String {
    types.map(|ty| ty.to_string().replace("<Object>", "")).collect::<Vec<_>>().join(", ")
}

impl Entry {
    pub(super) fn signature(&self, receivers: usize) -> String {
        let more = if matches!(self.code, Code::Variadic(_)) { "…" } else { "" };
        format!("{}({}{more})", self.name, listed(self.parameters[receivers..].iter().copied()))
    }

    fn parameter(&self, at: usize) -> Type {
        self.parameters[at.min(self.parameters.len() - 1)]
    }

    fn accepts(&self, arguments: &[Expr]) -> bool {
        let counted = match self.code {
            Code::Variadic(_) => arguments.len() + 1 >= self.parameters.len(),
            _ => arguments.len() == self.parameters.len(),
        };
        // An integer goes to the `double` overload, where a `float` would lose digits.
        let fits = |from: Type, to| widens_to(from, to) && !(to == Type::Float && from.is_integer());
        counted && arguments.iter().enumerate().all(|(at, argument)| fits(argument.ty, self.parameter(at)))
    }

    fn call(&self, arguments: Vec<Expr>, calendar: &Calendar) -> Checked {
        let converted = |(at, argument): (usize, Expr)| match self.parameter(at) {
            to if needs_conversion(argument.ty, to) => widen(argument, to),
            _ => argument,
        };
        let arguments = arguments.into_iter().enumerate().map(converted).collect();
        let (result, body) = match self.code {
            Code::Build(builder) | Code::Variadic(builder) => return builder(arguments, calendar),
            Code::Unary(body) => (Type::Double, Body::Unary(body)),
            Code::Binary(body) => (Type::Double, Body::Binary(body)),
            Code::Values(result, body) => (result, Body::General(Arc::new(move |values, _| body(values)))),
        };
        Ok(apply(Function { name: self.name.into(), result, body }, arguments))
    }
}
