//! The methods of every value, and of arrays, collections, maps and events.

use super::call::{call, strict};
use super::coerce::{common_type, meeting_type, widen, widen_all};
use super::hash::hash_code;
use super::number::cast_first;
use super::table::{Entry, built, function, variadic};
use super::{Checked, Refusal, access, enumeration, java_text};
use crate::plan::Expr;
use crate::{Calendar, Type, Value};

pub(super) const OBJECT_METHODS: &[Entry] = &[
    built!("toString", [Any], "The value as it prints.", |value, calendar| cast_first(value, Type::String, calendar)),
    built!("equals", [Any, Any], "Whether the other has the same type and value.", equals),
    built!("compareTo", [Any, Any], "-1, 0 or 1, as this is smaller, equal or larger.", compare_to),
    built!("hashCode", [Any], "Java's hash code.", hash),
];

pub(super) const LIST_METHODS: &[Entry] = &[
    function!("size", Int, "The number of elements.", |items: List| items.len() as i64),
    function!("isEmpty", Bool, "Whether there is no element.", |items: List| items.is_empty()),
    built!("get", [List, Int], "The element at a position; null past the end.", element),
    built!("contains", [List, Any], "Whether an element equals the value.", contains),
    built!("indexOf", [List, Any], "The first position of a value, or -1.", index_of),
    function!("containsAll", Bool, "Whether it has each element of another.", |items: List, others: List| {
        contains_all(items, others)
    }),
    built!("toArray", [List], "The elements as an array.", |list, _| Ok(relisted(list, Type::array))),
];

pub(super) const MAP_METHODS: &[Entry] = &[
    function!("size", Int, "The number of entries.", |map: Map| map.len() as i64),
    function!("isEmpty", Bool, "Whether there is no entry.", |map: Map| map.is_empty()),
    built!("get", [Map, Any], "The value of a key, or null.", entry),
    function!("getOrDefault", Any, "The value of a key, or the one given.", |map: Map, key: Any, absent: Any| {
        map.get(key).unwrap_or(absent).clone()
    }),
    function!("containsKey", Bool, "Looks for a key or value.", |map: Map, key: Any| map.contains_key(key)),
    function!("containsValue", Bool, "Looks for a key or value.", |map: Map, value: Any| {
        map.values().any(|own| own == value)
    }),
    built!("keySet", [Map], "The collection of its keys.", keys),
    built!("values", [Map], "The collection of its values.", values),
];

pub(super) const EVENT_METHODS: &[Entry] =
    &[built!("get", [Any, String], "The field of that name, as an `Object`.", field)];

pub(super) const ARRAYS: &[Entry] = &[
    built!("asList", [List], "An array, or the values given, as a collection.", |list, _| {
        Ok(relisted(list, Type::collection))
    }),
    variadic("asList", &[Type::Any], "An array, or the values given, as a collection.", list_of),
    function!("toString", String, "The elements as they print.", |array: Any| &*java_text(array)),
    function!("equals", Bool, "Whether the elements are equal.", |left: Any, right: Any| left == right),
];

pub(super) const COLLECTIONS: &[Entry] = &[
    built!("emptyList", [], "A collection of no values, or of one.", list_of),
    built!("singletonList", [Any], "A collection of no values, or of one.", list_of),
    built!("singleton", [Any], "A collection of no values, or of one.", list_of),
    built!("emptyMap", [], "A map of no entries, or of one.", empty_map),
    function!("singletonMap", Map, "A map of no entries, or of one.", |key: Any, value: Any| {
        crate::Map::from_iter([(key.clone(), value.clone())])
    }),
];

pub(super) const ARRAY_LIST: &[Entry] = &[built!("new", [], "A collection of no values, or of one.", list_of)];

pub(super) const HASH_MAP: &[Entry] = &[built!("new", [], "A map of no entries, or of one.", empty_map)];

pub(super) const OBJECTS: &[Entry] = &[
    function!("equals", Bool, "Whether the values are equal, or both null.", |left: Any, right: Any| left == right),
    function!("isNull", Bool, "Tests for null.", |value: Any| value.is_null()),
    function!("nonNull", Bool, "Tests for null.", |value: Any| !value.is_null()),
];

fn equals(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let (own, other) = (arguments[0].ty, arguments[1].ty);
    let alike = own == other || !own.is_number() || !other.is_number();
    Ok(call("equals", Type::Bool, arguments, move |values| {
        Ok(match values {
            [Value::Null, _] => Value::Null,
            [Value::Decimal(x), Value::Decimal(y)] => (x.as_bigint_and_scale() == y.as_bigint_and_scale()).into(),
            _ => (alike && values[0] == values[1]).into(),
        })
    }))
}

fn compare_to(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let ty = meeting_type(arguments.iter().map(|argument| argument.ty), "compare").map_err(|refusal| refusal.at(0))?;
    Ok(strict("compareTo", Type::Int, widen_all(arguments, ty), |values| Ok((values[0].cmp(&values[1]) as i32).into())))
}

fn hash(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let ty = arguments[0].ty;
    Ok(strict("hashCode", Type::Int, arguments, move |values| Ok(hash_code(&values[0], ty).into())))
}

fn pair(mut arguments: Vec<Expr>) -> (Expr, Expr) {
    let second = arguments.swap_remove(1);
    (arguments.swap_remove(0), second)
}

fn element(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let (list, position) = pair(arguments);
    access::index(list, widen(position, Type::Int))
}

fn field(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let (event, name) = pair(arguments);
    Ok(access::dynamic_key(event, name))
}

fn contains(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    search("contains", Type::Bool, arguments, |found| found.is_some().into())
}

fn index_of(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    search("indexOf", Type::Int, arguments, |found| found.map_or(-1, |at| at as i64).into())
}

fn search(name: &str, result: Type, arguments: Vec<Expr>, answer: fn(Option<usize>) -> Value) -> Checked {
    let element = arguments[0].ty.element().unwrap_or(Type::Any);
    if common_type(element, arguments[1].ty).is_none() {
        return Err(Refusal::new(format!("cannot look for {} among elements of type {element}", arguments[1].ty)).at(0));
    }
    Ok(call(name, result, arguments, move |values| {
        Ok(values[0].as_list().map(|items| answer(items.iter().position(|item| *item == values[1]))).into())
    }))
}

fn contains_all(items: &[Value], others: &[Value]) -> bool {
    let items: foldhash::HashSet<_> = items.iter().collect();
    others.iter().all(|other| items.contains(other))
}

fn relisted(mut arguments: Vec<Expr>, kind: fn(Type) -> Type) -> Expr {
    let list = arguments.swap_remove(0);
    let ty = kind(list.ty.element().unwrap_or(Type::Any));
    widen(list, ty)
}

fn list_of(elements: Vec<Expr>, _: &Calendar) -> Checked {
    Ok(relisted(vec![access::array(elements)?], Type::collection))
}

fn empty_map(_: Vec<Expr>, _: &Calendar) -> Checked {
    Ok(Expr::constant(crate::Map::default(), Type::Map))
}

fn entry(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let (_, value) = enumeration::entry_types(&arguments[0]);
    Ok(call("get", value, arguments, |values| {
        Ok(as_map(&values[0]).and_then(|map| map.get(&values[1])).cloned().into())
    }))
}

fn keys(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let ty = enumeration::entry_types(&arguments[0]).0.collection();
    Ok(call("keySet", ty, arguments, |values| {
        Ok(as_map(&values[0]).map(|map| map.keys().cloned().collect::<Value>()).into())
    }))
}

fn values(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let ty = enumeration::entry_types(&arguments[0]).1.collection();
    Ok(call("values", ty, arguments, |values| {
        Ok(as_map(&values[0]).map(|map| map.values().cloned().collect::<Value>()).into())
    }))
}

fn as_map(value: &Value) -> Option<&crate::Map> {
    if let Value::Map(map) = value { Some(map) } else { None }
}
