//! Puts a value where a type was declared.

use super::call::{Outcome, null, strict};
use super::coerce::{widen, widen_value, widens_to};
use super::{Checked, Refusal};
use crate::plan::{Expr, ExprKind};
use crate::{Fault, Representation, Row, Schema, Type, Value};

/// The expression as the declared type of a column, variable or parameter.
///
/// Numbers widen, an event passes as a supertype, a struct or map becomes an event and the reverse, and arrays and
/// collections convert by element. What only the value can tell is checked for each value, and is a fault: that an
/// `Object` fits, and that integer arithmetic stayed within a declared `byte`, `short` or `int`.
pub fn assign(expr: Expr, to: Type) -> Checked {
    let from = expr.ty;
    if let (ExprKind::NewRow(given, values), Type::Event(schema)) = (&expr.kind, to)
        && given.name.is_empty()
        && given.fields.iter().all(|field| schema.slot(&field.name).is_some())
    {
        let value = |name: &str, ty| match given.slot(name) {
            Some(slot) => {
                assign(values[slot].clone(), ty).map_err(|why| Refusal::new(format!("field `{name}`: {why}")))
            }
            None => Ok(null(ty)),
        };
        let values = schema.fields.iter().map(|field| value(&field.name, field.ty)).collect::<Result<_, _>>()?;
        return Ok(Expr::new(ExprKind::NewRow(schema, values), to));
    }
    if !assignable(from, to) {
        let refusal = Refusal::new(format!("a value of type {from} cannot be assigned to {to}"));
        let castable = (from.is_number() || from == Type::String) && (to.is_number() || to == Type::String);
        return Err(if castable { refusal.with_help(format!("write `cast(…, {to})`")) } else { refusal });
    }
    if widens_to(from, to) && !(is_narrow(to) && may_exceed_its_type(&expr)) {
        return Ok(widen(expr, to));
    }
    Ok(strict("assign", to, vec![expr], move |values| fit(&values[0], to)))
}

fn assignable(from: Type, to: Type) -> bool {
    match (from, to) {
        _ if widens_to(from, to) => true,
        (Type::Any, _) | (Type::String, Type::Char) | (Type::Map, Type::Event(_)) | (Type::Event(_), Type::Map) => true,
        (Type::Event(from), Type::Event(to)) => match &to.representation {
            Representation::Variant(members) => members.is_empty() || members.iter().any(|&member| from.is_a(member)),
            _ => {
                let fits = |name: &str, ty| to.slot(name).is_none_or(|slot| assignable(ty, to.fields[slot].ty));
                from.name.is_empty() && from.fields.iter().all(|field| fits(&field.name, field.ty))
            }
        },
        (Type::Array(from) | Type::Collection(from), Type::Array(to) | Type::Collection(to)) => assignable(*from, *to),
        (Type::Event(_), Type::Array(to)) => to.schema().is_some() && assignable(from, *to),
        _ => false,
    }
}

fn is_narrow(ty: Type) -> bool {
    ty.element().map_or(matches!(ty, Type::Byte | Type::Short | Type::Int), is_narrow)
}

/// Integers are computed in 64 bits whatever their type.
fn may_exceed_its_type(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Constant(value) => !expr.ty.admits(value),
        ExprKind::Field { .. } | ExprKind::Member(..) | ExprKind::Variable(_) | ExprKind::Context { .. } => false,
        ExprKind::Coalesce(parts) | ExprKind::List(parts) => parts.iter().any(may_exceed_its_type),
        _ => true,
    }
}

fn fit(value: &Value, to: Type) -> Outcome {
    match (to, value) {
        _ if to.admits(value) => Ok(value.clone()),
        (Type::Char, Value::Text(text)) => Ok(first_character(text)),
        (Type::Array(element) | Type::Collection(element), Value::List(items)) => {
            items.iter().map(|item| fit(item, *element)).collect()
        }
        (Type::Array(element), Value::Row(_)) => Ok(vec![fit(value, *element)?].into()),
        (Type::Event(schema), Value::Row(row)) if is_member(row, schema) => Ok(row.viewed_as(schema).into()),
        (Type::Decimal, Value::Float(_) | Value::Double(_)) => widen_value(value, to),
        _ => to.fit(value.clone()).map_err(|mismatch| Fault::new(mismatch.to_string())),
    }
}

fn is_member(row: &Row, schema: Schema) -> bool {
    matches!(schema.representation, Representation::Variant(_)) || row.underlying().schema().is_a(schema)
}

pub(super) fn first_character(text: &str) -> Value {
    text.chars().next().map(|first| &text[..first.len_utf8()]).into()
}
