//! Making arrays, and reaching into arrays, maps and events whose shape is known only at run time.

use super::call::{call, check_length, constants, unfolded};
use super::coerce::{meeting_type, widen_all};
use super::refusal::require;
use super::{Checked, Refusal, assign};
use crate::function::Function;
use crate::plan::{Expr, ExprKind};
use crate::{Fault, Type, Value};

/// The names of the calls that [`exists`] looks into.
const INDEX: &str = "index";
const DYNAMIC: &str = "dynamic property";

/// `{a, b, …}`. Elements that share no type make an array of `Object`.
pub fn array(elements: Vec<Expr>) -> Checked {
    let shared = meeting_type(elements.iter().map(|element| element.ty), "mix");
    let ty = shared.ok().filter(|&ty| ty != Type::Null).unwrap_or(Type::Any);
    Ok(list(widen_all(elements, ty), ty))
}

/// `new T[] {a, b, …}`
pub fn array_of(element: Type, elements: Vec<Expr>) -> Checked {
    let assigned = elements.into_iter().enumerate().map(|(at, value)| assign(value, element).map_err(|why| why.at(at)));
    Ok(list(assigned.collect::<Result<_, _>>()?, element))
}

fn list(elements: Vec<Expr>, element: Type) -> Expr {
    let kind = constants(&elements).map_or(ExprKind::List(elements), |values| ExprKind::Constant(values.into()));
    Expr::new(kind, element.array())
}

/// `new T[n]` and `new T[n][m]`: zeros or false for a primitive type, and otherwise nulls.
pub fn new_array(element: Type, is_primitive: bool, lengths: Vec<Expr>) -> Checked {
    require(&lengths, is_index, "the length of an array must be an int")?;
    let blank = match element {
        _ if !is_primitive => Value::Null,
        Type::Bool => false.into(),
        Type::Float => 0f32.into(),
        Type::Double => 0f64.into(),
        Type::Char => "\0".into(),
        _ if element.is_integer() => 0.into(),
        _ => Value::Null,
    };
    let ty = lengths.iter().fold(element, |inner, _| inner.array());
    Ok(call("new array", ty, lengths, move |lengths| {
        let mut total = 1usize;
        lengths.iter().rev().try_fold(blank.clone(), |inner, length| {
            let length = length.as_int().and_then(|length| usize::try_from(length).ok());
            let length = length.ok_or_else(|| Fault::new("the length of an array is null or negative"))?;
            total = check_length(total.saturating_mul(length.max(1)))?;
            Ok(vec![inner; length].into())
        })
    }))
}

/// `target[position]` on an array or collection; null past either end. On an `Object` it is [`dynamic_index`].
pub fn index(target: Expr, position: Expr) -> Checked {
    require([&position], is_index, "an index must be an int").map_err(|refusal| refusal.at(1))?;
    match target.ty.element() {
        Some(ty) => {
            Ok(call(INDEX, ty, vec![target, position], |values| Ok(element(&values[0], &values[1]).cloned().into())))
        }
        None if target.ty == Type::Any => Ok(dynamic_index(target, position)),
        None => Err(Refusal::new(format!("only an array can be indexed, but this is {}", target.ty)).at(0)),
    }
}

/// `target('key')` on a map or an `Object`.
pub fn mapped(target: Expr, key: Expr) -> Checked {
    require([&target], |ty| matches!(ty, Type::Map | Type::Any | Type::Event(_)), "only a map has keys")?;
    require([&key], |ty| ty == Type::String, "a key must be a string").map_err(|refusal| refusal.at(1))?;
    Ok(dynamic_key(target, key))
}

/// `target.name?`, and `target.name` on a map: that field of an event or entry of a map, else null. It is an `Object`.
pub fn dynamic_property(target: Expr, name: &str) -> Expr {
    dynamic_key(target, Expr::constant(name, Type::String))
}

/// `target('key')?`, on a target of any type.
pub fn dynamic_key(target: Expr, key: Expr) -> Expr {
    dynamic(target, key)
}

/// `target[position]?`, on a target of any type.
pub fn dynamic_index(target: Expr, position: Expr) -> Expr {
    dynamic(target, position)
}

fn dynamic(target: Expr, step: Expr) -> Expr {
    let function = Function::new(DYNAMIC, Type::Any, |values| Ok(part(&values[0], &values[1]).cloned().into()));
    unfolded(function, vec![target, step])
}

/// `exists(property)`: whether it is there, even as null. A declared property is whenever its event is.
pub fn exists(property: Expr) -> Expr {
    match property.kind {
        ExprKind::Call { function, arguments, .. } if [DYNAMIC, INDEX].contains(&&*function.name) => {
            call("exists", Type::Bool, arguments, |values| Ok(part(&values[0], &values[1]).is_some().into()))
        }
        ExprKind::Member(row, _) => call("exists", Type::Bool, vec![*row], |values| Ok((!values[0].is_null()).into())),
        _ => Expr::constant(true, Type::Bool),
    }
}

/// The array that `array[position] = value` leaves. A null array or position changes nothing.
pub fn with_element(array: Expr, position: Expr, value: Expr) -> Checked {
    let Type::Array(&element) = array.ty else {
        return Err(Refusal::new(format!("only an array has elements to set, but this is {}", array.ty)).at(0));
    };
    require([&position], is_index, "an index must be an int").map_err(|refusal| refusal.at(1))?;
    let value = assign(value, element).map_err(|refusal| refusal.at(2))?;
    Ok(call("set element", array.ty, vec![array, position, value], |values| {
        let (Some(items), Some(position)) = (values[0].as_list(), values[1].as_int()) else {
            return Ok(values[0].clone());
        };
        let mut items = items.to_vec();
        let at = within(position, items.len())?;
        items[at] = values[2].clone();
        Ok(items.into())
    }))
}

fn within(position: i64, length: usize) -> Result<usize, Fault> {
    let at = usize::try_from(position).ok().filter(|&at| at < length);
    at.ok_or_else(|| Fault::new(format!("the index {position} is outside a length of {length}")))
}

fn is_index(ty: Type) -> bool {
    matches!(ty, Type::Byte | Type::Short | Type::Int)
}

fn element<'a>(list: &'a Value, position: &Value) -> Option<&'a Value> {
    list.as_list()?.get(usize::try_from(position.as_int()?).ok()?)
}

fn part<'a>(whole: &'a Value, step: &Value) -> Option<&'a Value> {
    match whole {
        Value::Row(row) => row.get(step.as_str()?),
        Value::Map(entries) => entries.get(step),
        _ => element(whole, step),
    }
}
