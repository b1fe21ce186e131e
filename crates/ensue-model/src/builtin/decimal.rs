//! The classes `BigDecimal` and `BigInteger`.

use bigdecimal::{RoundingMode, Signed, ToPrimitive, Zero};

use super::arithmetic::exact;
use super::big::{self, MOST_BITS, MOST_DIGITS, bounded, on_decimals, on_integers, parse_decimal};
use super::cast::parse;
use super::display::java_text;
use super::number::base;
use super::table::{Entry, function};
use crate::plan::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use crate::{BigDecimal, BigInt, Fault, Type, Value};

/// Java's rounding modes, in the order of their numbers; the eighth, `UNNECESSARY`, allows no rounding.
pub(super) const ROUNDINGS: [(&str, Option<RoundingMode>); 8] = [
    ("UP", Some(RoundingMode::Up)),
    ("DOWN", Some(RoundingMode::Down)),
    ("CEILING", Some(RoundingMode::Ceiling)),
    ("FLOOR", Some(RoundingMode::Floor)),
    ("HALF_UP", Some(RoundingMode::HalfUp)),
    ("HALF_DOWN", Some(RoundingMode::HalfDown)),
    ("HALF_EVEN", Some(RoundingMode::HalfEven)),
    ("UNNECESSARY", None),
];
const HALF_UP: i64 = 4;
const HALF_EVEN: i64 = 6;
const UNNECESSARY: i64 = 7;

pub(super) const BIG_DECIMAL: &[Entry] = &[
    function!("new", Decimal, "The exact value of a string or number.", |text: String| parse_decimal(text)?),
    function!("new", Decimal, "The exact value of a string or number.", |x: Decimal| x.clone()),
    function!("valueOf", Decimal, "The number as it prints.", |x: Long| BigDecimal::from(x)),
    function!("valueOf", Decimal, "The number as it prints.", |x: Double| parse_decimal(&java_text(&x.into()))?),
    function!("valueOf", Decimal, "Those digits with that scale.", |digits: Long, scale: Int| {
        bounded(&BigDecimal::new(digits.into(), scale))?.clone()
    }),
];

pub(super) const BIG_DECIMAL_METHODS: &[Entry] = &[
    function!("add", Decimal, "Exact arithmetic.", |x: Decimal, y: Decimal| on_decimals(Add, x, y)?),
    function!("subtract", Decimal, "Exact arithmetic.", |x: Decimal, y: Decimal| on_decimals(Subtract, x, y)?),
    function!("multiply", Decimal, "Exact arithmetic.", |x: Decimal, y: Decimal| on_decimals(Multiply, x, y)?),
    function!("remainder", Decimal, "Exact arithmetic.", |x: Decimal, y: Decimal| on_decimals(Remainder, x, y)?),
    function!("divide", Decimal, "The exact quotient; a fault if it never ends.", |x: Decimal, y: Decimal| {
        on_decimals(Divide, x, y)?
    }),
    function!(
        "divide",
        Decimal,
        "The quotient, with a rounding mode and perhaps a scale before it.",
        |x: Decimal, y: Decimal, mode: Int| divide(x, y, x.fractional_digit_count(), mode)?
    ),
    function!(
        "divide",
        Decimal,
        "The quotient, with a rounding mode and perhaps a scale before it.",
        |x: Decimal, y: Decimal, scale: Int, mode: Int| divide(x, y, scale, mode)?
    ),
    function!(
        "divide",
        Decimal,
        "The quotient, rounded by a `MathContext`.",
        |x: Decimal, y: Decimal, context: Ints| divide_in(x, y, context)?
    ),
    function!(
        "multiply",
        Decimal,
        "The product, rounded by a `MathContext`.",
        |x: Decimal, y: Decimal, context: Ints| round(&on_decimals(Multiply, x, y)?, context)?
    ),
    function!("round", Decimal, "Rounded by a `MathContext`.", |x: Decimal, context: Ints| round(x, context)?),
    function!("pow", Decimal, "That power.", |x: Decimal, power: Int| decimal_power(x, power)?),
    function!("negate", Decimal, "With the other sign.", |x: Decimal| -x),
    function!("abs", Decimal, "The magnitude.", |x: Decimal| x.abs()),
    function!("signum", Int, "-1, 0 or 1.", |x: Decimal| x.signum().to_i64()),
    function!("min", Decimal, "The smaller.", |x: Decimal, y: Decimal| x.min(y).clone()),
    function!("max", Decimal, "The larger.", |x: Decimal, y: Decimal| y.max(x).clone()),
    function!("scale", Int, "How many digits follow the point.", |x: Decimal| x.fractional_digit_count()),
    function!("precision", Int, "How many digits it has.", |x: Decimal| x.digits() as i64),
    function!(
        "setScale",
        Decimal,
        "With so many digits after the point, by a rounding mode.",
        |x: Decimal, scale: Int| rescale(x, scale, UNNECESSARY)?
    ),
    function!(
        "setScale",
        Decimal,
        "With so many digits after the point, by a rounding mode.",
        |x: Decimal, scale: Int, mode: Int| rescale(x, scale, mode)?
    ),
    function!("movePointLeft", Decimal, "Moves the point.", |x: Decimal, places: Int| move_point(x, places)?),
    function!("movePointRight", Decimal, "Moves the point.", |x: Decimal, places: Int| {
        move_point(x, places.saturating_neg())?
    }),
    function!("stripTrailingZeros", Decimal, "With the fewest digits.", |x: Decimal| bounded(x)?.normalized()),
    function!("unscaledValue", BigInt, "Its digits, without the point.", |x: Decimal| x.as_bigint_and_exponent().0),
    function!("toBigInteger", BigInt, "Its whole part.", |x: Decimal| {
        bounded(x)?.with_scale(0).into_bigint_and_scale().0
    }),
    function!("toPlainString", String, "Its digits, with no exponent.", |x: Decimal| bounded(x)?.to_plain_string()),
    function!("intValueExact", Int, "A fault unless it fits exactly.", |x: Decimal| {
        exact(rescale(x, 0, UNNECESSARY)?.to_i32())?
    }),
    function!("longValueExact", Long, "A fault unless it fits exactly.", |x: Decimal| {
        exact(rescale(x, 0, UNNECESSARY)?.to_i64())?
    }),
];

/// A `MathContext` is the pair of its precision and its rounding mode.
pub(super) const MATH_CONTEXT: &[Entry] = &[
    function!("new", Ints, "So many significant digits, by a rounding mode or else `HALF_UP`.", |digits: Int| {
        context(digits, HALF_UP)?
    }),
    function!(
        "new",
        Ints,
        "So many significant digits, by a rounding mode or else `HALF_UP`.",
        |digits: Int, mode: Int| context(digits, mode)?
    ),
];

pub(super) fn named_contexts() -> Vec<(&'static str, Value)> {
    [("DECIMAL32", 7), ("DECIMAL64", 16), ("DECIMAL128", 34), ("UNLIMITED", 0)]
        .map(|(name, digits)| (name, vec![digits.into(), HALF_EVEN.into()].into()))
        .into()
}

pub(super) const BIG_INTEGER: &[Entry] = &[
    function!("new", BigInt, "Reads a number.", |text: String| parse(text, Type::BigInt)?),
    function!("valueOf", BigInt, "The same number.", |x: Long| BigInt::from(x)),
];

pub(super) const BIG_INTEGER_METHODS: &[Entry] = &[
    function!("add", BigInt, "Exact arithmetic.", |x: BigInt, y: BigInt| on_integers(Add, x, y)?),
    function!("subtract", BigInt, "Exact arithmetic.", |x: BigInt, y: BigInt| on_integers(Subtract, x, y)?),
    function!("multiply", BigInt, "Exact arithmetic.", |x: BigInt, y: BigInt| on_integers(Multiply, x, y)?),
    function!("remainder", BigInt, "Exact arithmetic.", |x: BigInt, y: BigInt| on_integers(Remainder, x, y)?),
    function!("divide", BigInt, "The quotient, cut towards zero.", |x: BigInt, y: BigInt| on_integers(Divide, x, y)?),
    function!("mod", BigInt, "The remainder that is not negative.", |x: BigInt, y: BigInt| {
        (on_integers(Remainder, x, y)? + y.abs()) % y
    }),
    function!("pow", BigInt, "That power.", |x: BigInt, exponent: Int| power(x, exponent)?),
    function!("negate", BigInt, "With the other sign.", |x: BigInt| -x),
    function!("abs", BigInt, "The magnitude.", |x: BigInt| x.abs()),
    function!("signum", Int, "-1, 0 or 1.", |x: BigInt| x.signum().to_i64()),
    function!("min", BigInt, "The smaller.", |x: BigInt, y: BigInt| x.min(y).clone()),
    function!("max", BigInt, "The larger.", |x: BigInt, y: BigInt| x.max(y).clone()),
    function!("toString", String, "The digits in that base.", |x: BigInt, radix: Int| x.to_str_radix(base(radix)?)),
    function!("intValueExact", Int, "A fault unless it fits exactly.", |x: BigInt| exact(x.to_i32())?),
    function!("longValueExact", Long, "A fault unless it fits exactly.", |x: BigInt| exact(x.to_i64())?),
];

fn check_scale(scale: i64) -> Result<i64, Fault> {
    if scale.unsigned_abs() > MOST_DIGITS { Err(big::too_large()) } else { Ok(scale) }
}

fn rescale(number: &BigDecimal, scale: i64, mode: i64) -> Result<BigDecimal, Fault> {
    let known = usize::try_from(mode).ok().and_then(|mode| ROUNDINGS.get(mode));
    let (_, rounding) = known.ok_or_else(|| Fault::new(format!("{mode} is not a rounding mode")))?;
    let rounded = bounded(number)?.with_scale_round(check_scale(scale)?, rounding.unwrap_or(RoundingMode::Down));
    if rounding.is_none() && rounded != *number {
        return Err(Fault::new(format!("{number} must be rounded to have a scale of {scale}")));
    }
    Ok(rounded)
}

fn divide(dividend: &BigDecimal, divisor: &BigDecimal, scale: i64, mode: i64) -> Result<BigDecimal, Fault> {
    if divisor.is_zero() {
        return Err(big::division_by_zero());
    }
    // One more digit than is wanted, then one that says whether anything was left: enough for every rounding mode.
    let (y, y_scale) = bounded(divisor)?.as_bigint_and_exponent();
    let wanted = check_scale(scale)? + 1;
    let x_scale = bounded(dividend)?.fractional_digit_count().max(y_scale + wanted);
    let x = dividend.with_scale(x_scale).into_bigint_and_scale().0;
    let quotient = &x / &y * 10 + (&x % &y).signum() * y.signum();
    rescale(&BigDecimal::new(quotient, x_scale - y_scale + 1), scale, mode)
}

fn context(digits: i64, mode: i64) -> Result<Value, Fault> {
    let context = vec![digits.into(), mode.into()];
    parts(&context)?;
    Ok(context.into())
}

/// The precision, which is 0 for no rounding, and the mode.
fn parts(context: &[Value]) -> Result<(i64, i64), Fault> {
    match *context {
        [Value::Int(digits @ 0..), Value::Int(mode @ 0..=UNNECESSARY)] => Ok((check_scale(digits)?, mode)),
        _ => Err(Fault::new("this is not a valid `MathContext`")),
    }
}

fn round(number: &BigDecimal, context: &[Value]) -> Result<BigDecimal, Fault> {
    let (digits, mode) = parts(context)?;
    let mut rounded = bounded(number)?.clone();
    // A second time if rounding up added a digit.
    while digits > 0 && rounded.digits() as i64 > digits {
        rounded = rescale(&rounded, rounded.fractional_digit_count() + digits - rounded.digits() as i64, mode)?;
    }
    Ok(rounded)
}

fn divide_in(dividend: &BigDecimal, divisor: &BigDecimal, context: &[Value]) -> Result<BigDecimal, Fault> {
    let (digits, mode) = parts(context)?;
    let quotient = on_decimals(Divide, dividend, divisor).or_else(|fault| {
        if digits == 0 || divisor.is_zero() {
            return Err(fault);
        }
        let magnitude = (bounded(dividend)? / bounded(divisor)?).order_of_magnitude();
        divide(dividend, divisor, digits - 1 - magnitude, mode)
    })?;
    round(&quotient, context)
}

/// Exact if it can be, and otherwise to the 34 digits of a 128-bit decimal.
pub(super) fn mean(sum: &BigDecimal, count: &BigDecimal) -> Result<BigDecimal, Fault> {
    on_decimals(Divide, sum, count).or_else(|_| divide_in(sum, count, &[34.into(), HALF_EVEN.into()]))
}

fn move_point(number: &BigDecimal, left: i64) -> Result<BigDecimal, Fault> {
    let (digits, scale) = number.as_bigint_and_exponent();
    let scale = check_scale(scale.saturating_add(left))?;
    Ok(BigDecimal::new(digits, scale).with_scale(scale.max(0)))
}

fn power(base: &BigInt, exponent: i64) -> Result<BigInt, Fault> {
    let exponent = u32::try_from(exponent).map_err(|_| Fault::new(format!("{exponent} is not a valid power")))?;
    if base.bits().saturating_sub(1).saturating_mul(exponent.into()) > MOST_BITS {
        return Err(big::too_large());
    }
    big::bounded_integer(&base.pow(exponent)).cloned()
}

fn decimal_power(base: &BigDecimal, exponent: i64) -> Result<BigDecimal, Fault> {
    let (digits, scale) = base.as_bigint_and_scale();
    Ok(BigDecimal::new(power(&digits, exponent)?, check_scale(scale.saturating_mul(exponent))?))
}
