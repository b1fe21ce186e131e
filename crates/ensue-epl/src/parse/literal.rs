//! The values of number and string tokens.

use ensue_model::{Type, Value};

/// `None` if the number is too large for its type.
pub fn number(text: &str, negative: bool) -> Option<(Value, Type)> {
    let text = text.to_ascii_lowercase();
    let sign = if negative { "-" } else { "" };
    let is_hexadecimal = text.starts_with("0x");
    if !is_hexadecimal {
        if let Some(digits) = text.strip_suffix('f') {
            return Some((Value::Float(format!("{sign}{digits}").parse().ok()?), Type::Float));
        }
        if text.contains(['.', 'e', 'd']) {
            return Some((Value::Double(format!("{sign}{}", text.trim_end_matches('d')).parse().ok()?), Type::Double));
        }
    }
    let digits = format!("{sign}{}", text.trim_start_matches("0x").trim_end_matches('l'));
    let number = i64::from_str_radix(&digits, if is_hexadecimal { 16 } else { 10 }).ok()?;
    let is_long = text.ends_with('l') || i32::try_from(number).is_err();
    // Esper reads `0x1F` as a byte.
    let is_byte = is_hexadecimal && text.len() <= 4 && i8::try_from(number).is_ok();
    Some((
        Value::Int(number),
        if is_long {
            Type::Long
        } else if is_byte {
            Type::Byte
        } else {
            Type::Int
        },
    ))
}

/// The text between a token's quotes. As in Esper, the only escape is `\uXXXX`: before any other character, `t` and
/// `n` included, a backslash stands for that character.
pub fn unquote(token: &str) -> String {
    // `\u` escapes are UTF-16 units, and a pair of them may make one character.
    let mut units = Vec::with_capacity(token.len());
    let mut rest = &token[1..token.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let hex = escape.strip_prefix('u').and_then(|digits| digits.get(..4));
        let length = if let Some(Ok(unit)) = hex.map(|hex| u16::from_str_radix(hex, 16)) {
            units.push(unit);
            "uXXXX".len()
        } else {
            let length = escape.chars().next().map_or(0, char::len_utf8);
            units.extend(escape[..length].encode_utf16());
            length
        };
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}
