//! The classes of Java's primitive values: `Integer`, `Double`, `Boolean`, `Character` and their kin.

use super::arithmetic::exact;
use super::cast::{cast, parse};
use super::display::java_text;
use super::math;
use super::table::{Entry, binary, built, function};
use crate::plan::Expr;
use crate::{Calendar, Fault, Type, Value};

/// The methods of every number.
pub(super) const NUMBER_METHODS: &[Entry] = &[
    built!("byteValue", [Any], "The number cast to that type.", |number, at| cast_first(number, Type::Byte, at)),
    built!("shortValue", [Any], "The number cast to that type.", |number, at| cast_first(number, Type::Short, at)),
    built!("intValue", [Any], "The number cast to that type.", |number, at| cast_first(number, Type::Int, at)),
    built!("longValue", [Any], "The number cast to that type.", |number, at| cast_first(number, Type::Long, at)),
    built!("floatValue", [Any], "The number cast to that type.", |number, at| cast_first(number, Type::Float, at)),
    built!("doubleValue", [Any], "The number cast to that type.", |number, at| cast_first(number, Type::Double, at)),
    function!("isNaN", Bool, "Whether it is not a number.", |x: Double| x.is_nan()),
    function!("isInfinite", Bool, "Whether it is an infinity.", |x: Double| x.is_infinite()),
];

pub(super) const BOOLEAN_METHODS: &[Entry] = &[function!("booleanValue", Bool, "The same value.", |flag: Bool| flag)];

pub(super) const BYTE: &[Entry] = &[
    function!("parseByte", Byte, "Reads a number.", |text: String| integer(text, 10, Type::Byte)?),
    function!("valueOf", Byte, "Reads a number.", |text: String| integer(text, 10, Type::Byte)?),
];

pub(super) const SHORT: &[Entry] = &[
    function!("parseShort", Short, "Reads a number.", |text: String| integer(text, 10, Type::Short)?),
    function!("valueOf", Short, "Reads a number.", |text: String| integer(text, 10, Type::Short)?),
];

pub(super) const INTEGER: &[Entry] = &[
    function!("parseInt", Int, "Reads a number, in base 10 or as given.", |text: String| integer(text, 10, Type::Int)?),
    function!("parseInt", Int, "Reads a number, in base 10 or as given.", |text: String, radix: Int| {
        integer(text, radix, Type::Int)?
    }),
    function!("valueOf", Int, "The number, or the one that a string spells.", |x: Int| x),
    function!("valueOf", Int, "The number, or the one that a string spells.", |text: String| {
        integer(text, 10, Type::Int)?
    }),
    function!("toHexString", String, "The unsigned digits in that base.", |x: Int| format!("{:x}", x as u32)),
    function!("toOctalString", String, "The unsigned digits in that base.", |x: Int| format!("{:o}", x as u32)),
    function!("toBinaryString", String, "The unsigned digits in that base.", |x: Int| format!("{:b}", x as u32)),
    function!("bitCount", Int, "How many bits are set.", |x: Int| (x as u32).count_ones() as i32),
    function!("min", Int, "The smaller.", |x: Int, y: Int| x.min(y)),
    function!("max", Int, "The larger.", |x: Int, y: Int| x.max(y)),
    function!("sum", Int, "The sum.", |x: Int, y: Int| exact(x.checked_add(y))?),
];

pub(super) const LONG: &[Entry] = &[
    function!("parseLong", Long, "Reads a number, in base 10 or as given.", |text: String| {
        integer(text, 10, Type::Long)?
    }),
    function!("parseLong", Long, "Reads a number, in base 10 or as given.", |text: String, radix: Int| {
        integer(text, radix, Type::Long)?
    }),
    function!("valueOf", Long, "The number, or the one that a string spells.", |x: Long| x),
    function!("valueOf", Long, "The number, or the one that a string spells.", |text: String| {
        integer(text, 10, Type::Long)?
    }),
    function!("toHexString", String, "The unsigned digits in that base.", |x: Long| format!("{x:x}")),
    function!("toOctalString", String, "The unsigned digits in that base.", |x: Long| format!("{x:o}")),
    function!("toBinaryString", String, "The unsigned digits in that base.", |x: Long| format!("{x:b}")),
    function!("bitCount", Int, "How many bits are set.", |x: Long| x.count_ones() as i32),
    function!("min", Long, "The smaller.", |x: Long, y: Long| x.min(y)),
    function!("max", Long, "The larger.", |x: Long, y: Long| x.max(y)),
    function!("sum", Long, "The sum.", |x: Long, y: Long| exact(x.checked_add(y))?),
];

/// What all the integer classes have.
pub(super) const INTEGRAL: &[Entry] = &[
    function!("toString", String, "The digits, in base 10 or as given.", |x: Long| x.to_string()),
    function!("toString", String, "The digits, in base 10 or as given.", |x: Long, radix: Int| {
        crate::BigInt::from(x).to_str_radix(base(radix)?)
    }),
    function!("compare", Int, "-1, 0 or 1, as the first is smaller, equal or larger.", |x: Long, y: Long| {
        x.cmp(&y) as i32
    }),
    function!("signum", Int, "-1, 0 or 1.", |x: Long| x.signum()),
];

pub(super) const FLOAT: &[Entry] = &[
    function!("parseFloat", Float, "Reads a number.", |text: String| parse(text, Type::Float)?),
    function!("valueOf", Float, "The number, or the one that a string spells.", |x: Double| x as f32),
    function!("valueOf", Float, "The number, or the one that a string spells.", |text: String| {
        parse(text, Type::Float)?
    }),
    function!("toString", String, "The shortest digits that read back.", |x: Double| &*java_text(&(x as f32).into())),
];

pub(super) const DOUBLE: &[Entry] = &[
    function!("parseDouble", Double, "Reads a number.", |text: String| parse(text, Type::Double)?),
    function!("valueOf", Double, "The number, or the one that a string spells.", |x: Double| x),
    function!("valueOf", Double, "The number, or the one that a string spells.", |text: String| {
        parse(text, Type::Double)?
    }),
    function!("toString", String, "The shortest digits that read back.", |x: Double| &*java_text(&x.into())),
    function!("doubleToLongBits", Long, "The IEEE 754 bits.", |x: Double| double_bits(x)),
    function!("longBitsToDouble", Double, "The double with those bits.", |bits: Long| f64::from_bits(bits as u64)),
    binary("min", "The smaller.", math::min),
    binary("max", "The larger.", math::max),
    binary("sum", "The sum.", |x, y| x + y),
];

/// What `Float` and `Double` both have.
pub(super) const FLOATING: &[Entry] = &[
    function!("isNaN", Bool, "Whether it is not a number.", |x: Double| x.is_nan()),
    function!("isInfinite", Bool, "Whether it is an infinity.", |x: Double| x.is_infinite()),
    function!("isFinite", Bool, "Whether it is neither NaN nor an infinity.", |x: Double| x.is_finite()),
    function!("compare", Int, "-1, 0 or 1; NaN is the largest.", |x: Double, y: Double| {
        Value::from(x).cmp(&y.into()) as i32
    }),
];

pub(super) const BOOLEAN: &[Entry] = &[
    function!("parseBoolean", Bool, "Whether the text is `true`, in any case.", |text: Any| {
        text.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }),
    function!("valueOf", Bool, "The value, or as `parseBoolean`.", |flag: Bool| flag),
    function!("valueOf", Bool, "The value, or as `parseBoolean`.", |text: String| text.eq_ignore_ascii_case("true")),
    function!("toString", String, "`true` or `false`.", |flag: Bool| flag.to_string()),
    function!("compare", Int, "-1, 0 or 1; false is the smaller.", |x: Bool, y: Bool| x.cmp(&y) as i32),
];

pub(super) const CHARACTER: &[Entry] = &[
    function!("isDigit", Bool, "Tests a character.", |c: Char| c.is_numeric()),
    function!("isLetter", Bool, "Tests a character.", |c: Char| c.is_alphabetic()),
    function!("isLetterOrDigit", Bool, "Tests a character.", |c: Char| c.is_alphanumeric()),
    function!("isWhitespace", Bool, "Tests a character.", |c: Char| c.is_whitespace()),
    function!("isUpperCase", Bool, "Tests a character.", |c: Char| c.is_uppercase()),
    function!("isLowerCase", Bool, "Tests a character.", |c: Char| c.is_lowercase()),
    function!("toUpperCase", Char, "Changes its case.", |c: Char| recased(c, c.to_uppercase())),
    function!("toLowerCase", Char, "Changes its case.", |c: Char| recased(c, c.to_lowercase())),
    function!("toString", String, "The character as a string.", |c: Char| c.to_string()),
];

/// The constants of the class for that type.
pub(super) fn constants(class: Type) -> Vec<(&'static str, Value)> {
    let limits = |low: Value, high: Value| vec![("MIN_VALUE", low), ("MAX_VALUE", high)];
    let special = |value: fn(f64) -> Value| {
        vec![
            ("NaN", value(f64::NAN)),
            ("POSITIVE_INFINITY", value(f64::INFINITY)),
            ("NEGATIVE_INFINITY", value(f64::NEG_INFINITY)),
        ]
    };
    match class {
        Type::Bool => vec![("TRUE", true.into()), ("FALSE", false.into())],
        Type::Byte => limits(Value::Int(i8::MIN.into()), Value::Int(i8::MAX.into())),
        Type::Short => limits(Value::Int(i16::MIN.into()), Value::Int(i16::MAX.into())),
        Type::Int => limits(i32::MIN.into(), i32::MAX.into()),
        Type::Long => limits(i64::MIN.into(), i64::MAX.into()),
        Type::Float => [limits(0f32.next_up().into(), f32::MAX.into()), special(|x| (x as f32).into())].concat(),
        Type::Double => [limits(0f64.next_up().into(), f64::MAX.into()), special(Value::Double)].concat(),
        Type::BigInt | Type::Decimal => {
            let big = |(name, number)| Some((name, super::widen_value(&Value::Int(number), class).ok()?));
            [("ZERO", 0), ("ONE", 1), ("TWO", 2), ("TEN", 10)].into_iter().filter_map(big).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn cast_first(mut arguments: Vec<Expr>, to: Type, calendar: &Calendar) -> super::Checked {
    cast(arguments.swap_remove(0), to, calendar)
}

pub(super) fn double_bits(number: f64) -> i64 {
    (if number.is_nan() { f64::NAN } else { number }).to_bits() as i64
}

pub(super) fn base(radix: i64) -> Result<u32, Fault> {
    if (2..=36).contains(&radix) {
        Ok(radix as u32)
    } else {
        Err(Fault::new(format!("{radix} is not a base from 2 to 36")))
    }
}

fn integer(text: &str, radix: i64, ty: Type) -> Result<Value, Fault> {
    let number = i64::from_str_radix(text, base(radix)?).ok().map(Value::Int).filter(|number| ty.admits(number));
    number.ok_or_else(|| Fault::new(format!("{text:?} is not a valid {ty}")))
}

/// A character whose other case is several characters stays as it is.
fn recased(original: char, changed: impl ExactSizeIterator<Item = char>) -> String {
    if changed.len() == 1 { changed.collect() } else { original.into() }
}
