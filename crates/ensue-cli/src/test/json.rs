//! JSON read with every digit of its numbers, which serde's data model would round.

use ensue::{BigDecimal, BigInt, Map, Value};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

const MOST_NESTING: usize = 128;

/// An event's fields. A number is of the plainest kind that holds it.
pub fn event(text: &str) -> Result<Value, String> {
    read(parse(text)?, MOST_NESTING, |digits| {
        if let Ok(whole) = digits.parse::<BigInt>() {
            return Some(i64::try_from(&whole).map_or_else(|_| whole.into(), Value::Int));
        }
        let (exact, nearest): (BigDecimal, f64) = (digits.parse().ok()?, digits.parse().ok()?);
        Some(if format!("{nearest:e}").parse().as_ref() == Ok(&exact) { nearest.into() } else { exact.into() })
    })
}

/// A value that equals another whatever the order of their keys and the spelling of their numbers.
pub fn comparable(text: &str) -> Result<Value, String> {
    read(parse(text)?, MOST_NESTING, |digits| digits.parse::<BigDecimal>().ok().map(Value::from))
}

fn read(raw: &RawValue, nesting_left: usize, number: fn(&str) -> Option<Value>) -> Result<Value, String> {
    let (text, nesting_left) = (raw.get(), nesting_left.checked_sub(1).ok_or("the JSON is nested too deeply")?);
    let inner = |raw| read(raw, nesting_left, number);
    match text.as_bytes()[0] {
        b'[' => parse::<Vec<_>>(text)?.into_iter().map(inner).collect(),
        b'{' => {
            let entries =
                parse::<IndexMap<String, _>>(text)?.into_iter().map(|(key, raw)| Ok((key.into(), inner(raw)?)));
            entries.collect::<Result<Map, _>>().map(Value::from)
        }
        b'-' | b'0'..=b'9' => number(text).ok_or_else(|| format!("the number {text} is out of range")),
        _ => parse(text),
    }
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|why| format!("bad JSON: {why} of it"))
}
