//! Values as Java prints them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use bigdecimal::Signed;

use crate::{BigDecimal, Value};

/// What Java's `String.valueOf` gives, except that an array is printed as a list is.
pub fn java_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| Java(value).to_string().into(), Cow::Borrowed)
}

struct Java<'a>(&'a Value);

impl fmt::Display for Java<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => f.write_str("null"),
            Value::Bool(flag) => flag.fmt(f),
            Value::Int(number) => number.fmt(f),
            Value::Float(number) => floating(f, *number),
            Value::Double(number) => floating(f, *number),
            Value::Text(text) => text.fmt(f),
            Value::BigInt(number) => number.fmt(f),
            Value::Decimal(number) => decimal(f, number),
            Value::List(items) => listed(f, ['[', ']'], items.iter(), |f, item| Java(item).fmt(f)),
            Value::Map(entries) => {
                listed(f, ['{', '}'], entries.iter(), |f, (key, value)| write!(f, "{}={}", Java(key), Java(value)))
            }
            Value::Row(row) => {
                listed(f, ['{', '}'], row.fields(), |f, (name, value)| write!(f, "{name}={}", Java(value)))
            }
        }
    }
}

fn listed<T>(
    f: &mut fmt::Formatter<'_>,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    write: impl Fn(&mut fmt::Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_char(open)?;
    for (at, item) in items.enumerate() {
        f.write_str(if at == 0 { "" } else { ", " })?;
        write(f, item)?;
    }
    f.write_char(close)
}

fn floating<T: Copy + Into<f64> + fmt::Debug + fmt::UpperExp>(f: &mut fmt::Formatter<'_>, number: T) -> fmt::Result {
    let wide: f64 = number.into();
    if wide.is_infinite() {
        return f.write_str(if wide > 0.0 { "Infinity" } else { "-Infinity" });
    }
    if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return write!(f, "{number:?}");
    }
    let shortest = format!("{number:E}");
    if shortest.contains('.') { f.write_str(&shortest) } else { write!(f, "{number:.1E}") }
}

fn decimal(f: &mut fmt::Formatter<'_>, number: &BigDecimal) -> fmt::Result {
    let (unscaled, scale) = number.as_bigint_and_scale();
    let digits = unscaled.magnitude().to_string();
    let exponent = digits.len() as i128 - 1 - i128::from(scale);
    if scale >= 0 && exponent >= -6 {
        return number.write_plain_string(f);
    }
    let (sign, (first, rest)) = (if unscaled.is_negative() { "-" } else { "" }, digits.split_at(1));
    write!(f, "{sign}{first}{}{rest}E{exponent:+}", if rest.is_empty() { "" } else { "." })
}
