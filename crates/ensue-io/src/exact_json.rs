//! JSON of no declared type, read without rounding any number.

use ensue_model::{BigDecimal, Map, Value};
use serde_json::value::RawValue;

use crate::MAX_DEPTH;
use crate::json::Members;
use crate::token::{is_modest, parse_json};

/// Objects become maps and arrays lists. A number is an integer or a double if that loses none of its digits, and
/// otherwise a big integer or a decimal.
pub fn exact_json(json: &str) -> Result<Value, String> {
    read(parse_json(json)?, 0)
}

fn read(raw: &RawValue, depth: usize) -> Result<Value, String> {
    let json = raw.get();
    match json.as_bytes()[0] {
        b'{' | b'[' if depth >= MAX_DEPTH => Err(format!("it nests more than {MAX_DEPTH} deep")),
        b'{' => {
            let members: Members = parse_json(json)?;
            let entry = |(key, (_, raw)): (&str, &(_, &RawValue))| Ok((key.into(), read(raw, depth + 1)?));
            members.keys().into_iter().zip(&members.0).map(entry).collect::<Result<Map, _>>().map(Value::from)
        }
        b'[' => parse_json::<Vec<&RawValue>>(json)?.into_iter().map(|item| read(item, depth + 1)).collect(),
        b'-' | b'0'..=b'9' => Ok(number(json, parse_json(json)?)),
        _ => parse_json(json),
    }
}

fn number(json: &str, rounded: Value) -> Value {
    /// No double needs more digits than this to be told from its neighbours.
    const DOUBLE_DIGITS: u64 = 17;
    match (json.parse::<BigDecimal>().ok().filter(is_modest), &rounded) {
        (Some(exact), Value::Double(_)) if !json.contains(['.', 'e', 'E']) => exact.into_bigint_and_scale().0.into(),
        (Some(exact), Value::Double(_)) if exact.digits() > DOUBLE_DIGITS => exact.into(),
        _ => rounded,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits() {
        let (huge, fine) = ("123456789012345678901234567890", "0.12345678901234567890123");
        let expected = vec![
            7.into(),
            0.1.into(),
            huge.parse::<ensue_model::BigInt>().unwrap().into(),
            fine.parse::<BigDecimal>().unwrap().into(),
        ];
        assert_eq!(exact_json(&format!("[7, 0.1, {huge}, {fine}]")), Ok(Value::from(expected)));
    }
}
