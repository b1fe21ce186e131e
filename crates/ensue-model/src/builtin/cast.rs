//! Explicit conversions, which narrow as Java's do.

use bigdecimal::ToPrimitive;

use super::assign::first_character;
use super::call::{Outcome, strict};
use super::coerce::{widen, widens_to};
use super::display::java_text;
use super::{Checked, Refusal, big};
use crate::plan::Expr;
use crate::{BigInt, Calendar, Fault, Type, Value};

/// `cast(value, to)`. A string that does not spell such a value is a fault; a value of another kind gives null.
pub fn cast(value: Expr, to: Type, calendar: &Calendar) -> Checked {
    let from = value.ty;
    if matches!(from, Type::Date(_)) && to == Type::String {
        return super::date_format::to_string(value, calendar);
    }
    let keeps_value = widens_to(from, to) && !matches!(to, Type::Byte | Type::Short | Type::Int | Type::Decimal);
    if keeps_value && (to.element().is_none() || from == to) {
        return Ok(widen(value, to));
    }
    let convert = move |value: &Value| match value {
        Value::Text(text) if from != Type::Any => parse(text, to),
        other => convert(other, to),
    };
    match value.as_constant() {
        Some(constant) => Ok(Expr::constant(convert(constant).map_err(|fault| Refusal::from(fault).at(0))?, to)),
        None => Ok(strict("cast", to, vec![value], move |values| convert(&values[0]))),
    }
}

pub(super) fn convert(value: &Value, to: Type) -> Outcome {
    Ok(match (to, value) {
        (_, Value::Null) => Value::Null,
        (Type::String, Value::Text(_)) => value.clone(),
        (Type::String, _) => (*java_text(value)).into(),
        (Type::Char, Value::Text(text)) => first_character(text),
        (Type::Event(schema), Value::Row(row)) if row.underlying().schema().is_a(schema) => {
            row.viewed_as(schema).into()
        }
        (Type::Event(_), Value::Map(_)) | (Type::Map, Value::Row(_)) => to.fit(value.clone()).unwrap_or_default(),
        _ if to.is_number() && value.as_double().is_some() => number(value, to)?,
        _ if to.admits(value) => value.clone(),
        _ => Value::Null,
    })
}

fn number(value: &Value, to: Type) -> Outcome {
    let whole = || Ok::<_, Fault>(big::decimal(value)?.with_scale(0).into_bigint_and_scale().0);
    let bits = match (to, value) {
        (Type::Double, _) => return Ok(value.as_double().into()),
        (Type::Float, Value::Int(number)) => return Ok((*number as f32).into()),
        (Type::Float, _) => return Ok(value.as_double().map(|number| number as f32).into()),
        (Type::BigInt, _) => return Ok(whole()?.into()),
        (Type::Decimal, _) => return Ok(big::decimal(value)?.into()),
        (_, Value::Int(number)) => *number,
        (_, Value::BigInt(_) | Value::Decimal(_)) => {
            (whole()? & BigInt::from(u64::MAX)).to_u64().unwrap_or_default() as i64
        }
        (Type::Long, _) => value.as_double().unwrap_or_default() as i64,
        _ => i64::from(value.as_double().unwrap_or_default() as i32),
    };
    Ok(Value::Int(match to {
        Type::Byte => (bits as i8).into(),
        Type::Short => (bits as i16).into(),
        Type::Int => (bits as i32).into(),
        _ => bits,
    }))
}

pub(super) fn parse(text: &str, to: Type) -> Outcome {
    let trimmed = text.trim();
    let parsed = match to {
        Type::Bool if trimmed.eq_ignore_ascii_case("true") => Some(true.into()),
        Type::Bool => trimmed.eq_ignore_ascii_case("false").then(|| false.into()),
        Type::Long => trimmed.strip_suffix(['l', 'L']).unwrap_or(trimmed).parse().ok().map(Value::Int),
        Type::Byte if let Some(hex) = trimmed.strip_prefix("0x") => i64::from_str_radix(hex, 16).ok().map(Value::Int),
        Type::Byte | Type::Short | Type::Int => trimmed.parse().ok().map(Value::Int),
        Type::Float => floating_digits(trimmed).and_then(|digits| digits.parse().ok()).map(Value::Float),
        Type::Double => floating_digits(trimmed).and_then(|digits| digits.parse().ok()).map(Value::Double),
        Type::Decimal => Some(big::parse_decimal(trimmed)?.into()),
        Type::BigInt if trimmed.contains(['.', 'e', 'E']) => None,
        Type::BigInt => Some(big::parse_decimal(trimmed)?.into_bigint_and_scale().0.into()),
        _ => return convert(&text.into(), to),
    };
    parsed.filter(|value| to.admits(value)).ok_or_else(|| Fault::new(format!("{text:?} is not a valid {to}")))
}

/// Java allows a type suffix, and only its own spelling of the special values.
fn floating_digits(text: &str) -> Option<&str> {
    if matches!(text.trim_start_matches(['+', '-']), "NaN" | "Infinity") {
        return Some(text);
    }
    let digits = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    digits.ends_with(|last: char| last.is_ascii_digit() || last == '.').then_some(digits)
}
