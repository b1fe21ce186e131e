//! Java's hash codes, and the functions by which a hash context spreads events.

use bigdecimal::ToPrimitive;

use super::call::{call, strict};
use super::number::double_bits;
use super::reflect::actual_type;
use super::refusal::require;
use super::table::{Entry, variadic};
use super::{Checked, java_text};
use crate::plan::Expr;
use crate::{BigInt, Calendar, Type, Value};

pub(super) const HASHES: &[Entry] = &[
    variadic("hash_code", &[Type::Any, Type::Any], "The values' Java hash codes, combined.", combined_hash_code),
    variadic("consistent_hash_crc32", &[Type::Any, Type::Any], "The CRC-32 of the values' bytes.", crc32),
];

/// The bucket, from 0 to `granularity - 1`, for the integer that a hash context's function gave.
/// `consistent_hash_crc32` and `hash_code` are [functions](super::function).
pub fn hash_bucket(hash: Expr, granularity: i64) -> Checked {
    require([&hash], Type::is_integer, "a hash must be an integer")?;
    Ok(strict("hash bucket", Type::Int, vec![hash], move |values| {
        Ok(values[0].as_int().and_then(|hash| hash.checked_rem(granularity)).map(i64::abs).into())
    }))
}

pub(super) fn hash_code(value: &Value, ty: Type) -> i32 {
    let long = |bits: i64| (bits ^ (bits >> 32)) as i32;
    let entry = |key: &Value, value| hash_code(key, Type::Any) ^ hash_code(value, Type::Any);
    match value {
        Value::Null => 0,
        Value::Bool(true) => 1231,
        Value::Bool(false) => 1237,
        Value::Int(number) if matches!(actual_type(ty, value), Type::Long | Type::Date(_)) => long(*number),
        Value::Int(number) => *number as i32,
        Value::Float(number) => number.to_bits() as i32,
        Value::Double(number) => long(double_bits(*number)),
        Value::Text(text) => polynomial(0, text.encode_utf16().map(i32::from)),
        Value::BigInt(number) => big_hash_code(number),
        Value::Decimal(number) => {
            let (digits, scale) = number.as_bigint_and_scale();
            polynomial(big_hash_code(&digits), [scale as i32])
        }
        Value::List(items) => {
            polynomial(1, items.iter().map(|item| hash_code(item, ty.element().unwrap_or(Type::Any))))
        }
        Value::Map(entries) => entries.iter().map(|(key, value)| entry(key, value)).fold(0, i32::wrapping_add),
        Value::Row(row) => row.fields().map(|(name, value)| entry(&name.into(), value)).fold(0, i32::wrapping_add),
    }
}

fn polynomial(first: i32, terms: impl IntoIterator<Item = i32>) -> i32 {
    terms.into_iter().fold(first, |hash, term| hash.wrapping_mul(31).wrapping_add(term))
}

fn big_hash_code(number: &BigInt) -> i32 {
    let sign = bigdecimal::Signed::signum(number).to_i32().unwrap_or_default();
    polynomial(0, number.iter_u32_digits().rev().map(|digit| digit as i32)).wrapping_mul(sign)
}

fn combined_hash_code(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
    Ok(call("hash_code", Type::Int, arguments, move |values| {
        let present = values.iter().zip(&types).filter(|(value, _)| !value.is_null());
        Ok(polynomial(0, present.map(|(value, &ty)| hash_code(value, ty))).into())
    }))
}

/// A lone string counts as its UTF-8 bytes; otherwise each value that is not null counts as `DataOutput` writes it.
fn crc32(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
    Ok(call("consistent_hash_crc32", Type::Long, arguments, move |values| {
        let mut crc = crc32fast::Hasher::new();
        for (value, &ty) in values.iter().zip(&types) {
            match (value, actual_type(ty, value)) {
                (Value::Null, _) => {}
                (Value::Text(text), _) if values.len() == 1 => crc.update(text.as_bytes()),
                (Value::Bool(flag), _) => crc.update(&[u8::from(*flag)]),
                (Value::Int(number), Type::Byte) => crc.update(&number.to_be_bytes()[7..]),
                (Value::Int(number), Type::Short) => crc.update(&number.to_be_bytes()[6..]),
                (Value::Int(number), Type::Int) => crc.update(&number.to_be_bytes()[4..]),
                (Value::Int(number), _) => crc.update(&number.to_be_bytes()),
                (Value::Float(number), _) => crc.update(&number.to_be_bytes()),
                (Value::Double(number), _) => crc.update(&double_bits(*number).to_be_bytes()),
                _ => {
                    let text = java_text(value);
                    crc.update(&(text.len() as u16).to_be_bytes());
                    crc.update(text.as_bytes());
                }
            }
        }
        Ok(i64::from(crc.finalize()).into())
    }))
}
