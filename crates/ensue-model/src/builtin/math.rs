//! `java.lang.Math`

use super::arithmetic::exact;
use super::big::division_by_zero;
use super::table::{Entry, binary, function, unary};
use crate::Fault;

pub(super) const MATH: &[Entry] = &[
    function!("abs", Int, "The magnitude.", |x: Int| exact(x.checked_abs())?),
    function!("abs", Long, "The magnitude.", |x: Long| exact(x.checked_abs())?),
    function!("abs", Float, "The magnitude.", |x: Float| x.abs()),
    unary("abs", "The magnitude.", f64::abs),
    function!("min", Int, "The smaller.", |x: Int, y: Int| x.min(y)),
    function!("min", Long, "The smaller.", |x: Long, y: Long| x.min(y)),
    function!("min", Float, "The smaller.", |x: Float, y: Float| min(x.into(), y.into()) as f32),
    binary("min", "The smaller.", min),
    function!("max", Int, "The larger.", |x: Int, y: Int| x.max(y)),
    function!("max", Long, "The larger.", |x: Long, y: Long| x.max(y)),
    function!("max", Float, "The larger.", |x: Float, y: Float| max(x.into(), y.into()) as f32),
    binary("max", "The larger.", max),
    function!("round", Int, "The nearest integer; halves go up.", |x: Float| round(x.into()) as i32),
    function!("round", Long, "The nearest integer; halves go up.", |x: Double| round(x) as i64),
    unary("rint", "The nearest whole number; halves go to the even one.", f64::round_ties_even),
    unary("floor", "The whole number at or below.", f64::floor),
    unary("ceil", "The whole number at or above.", f64::ceil),
    function!("signum", Float, "-1, 0 or 1.", |x: Float| if x == 0.0 { x } else { x.signum() }),
    unary("signum", "-1, 0 or 1.", |x| if x == 0.0 { x } else { x.signum() }),
    binary("copySign", "The first magnitude with the second sign.", f64::copysign),
    unary("nextUp", "The next larger double.", f64::next_up),
    unary("nextDown", "The next smaller double.", f64::next_down),
    unary("ulp", "The gap to the next double away from zero.", |x| x.abs().next_up() - x.abs()),
    unary("sqrt", "The square root.", f64::sqrt),
    unary("cbrt", "The cube root.", f64::cbrt),
    binary("pow", "The first to the power of the second.", pow),
    binary("hypot", "The length of the hypotenuse.", f64::hypot),
    unary("exp", "e to that power.", f64::exp),
    unary("expm1", "`exp(x) - 1`, accurate near zero.", f64::exp_m1),
    unary("log", "The natural logarithm.", f64::ln),
    unary("log10", "The logarithm to base 10.", f64::log10),
    unary("log1p", "`log(1 + x)`, accurate near zero.", f64::ln_1p),
    unary("sin", "Trigonometry, in radians.", f64::sin),
    unary("cos", "Trigonometry, in radians.", f64::cos),
    unary("tan", "Trigonometry, in radians.", f64::tan),
    unary("asin", "Trigonometry, in radians.", f64::asin),
    unary("acos", "Trigonometry, in radians.", f64::acos),
    unary("atan", "Trigonometry, in radians.", f64::atan),
    binary("atan2", "The angle of the point (y, x), in radians.", f64::atan2),
    unary("sinh", "Hyperbolic functions.", f64::sinh),
    unary("cosh", "Hyperbolic functions.", f64::cosh),
    unary("tanh", "Hyperbolic functions.", f64::tanh),
    unary("toRadians", "Converts an angle.", f64::to_radians),
    unary("toDegrees", "Converts an angle.", f64::to_degrees),
    function!("floorDiv", Int, "The quotient, rounded down.", |x: Int, y: Int| floor_div(x, y)?),
    function!("floorDiv", Long, "The quotient, rounded down.", |x: Long, y: Long| floor_div(x, y)?),
    function!("floorMod", Int, "The remainder with the divisor's sign.", |x: Long, y: Int| floor_mod(x, y)?),
    function!("floorMod", Long, "The remainder with the divisor's sign.", |x: Long, y: Long| floor_mod(x, y)?),
    function!("addExact", Int, "A fault if the result overflows.", |x: Int, y: Int| int(x.checked_add(y))?),
    function!("addExact", Long, "A fault if the result overflows.", |x: Long, y: Long| exact(x.checked_add(y))?),
    function!("subtractExact", Int, "A fault if the result overflows.", |x: Int, y: Int| int(x.checked_sub(y))?),
    function!("subtractExact", Long, "A fault if the result overflows.", |x: Long, y: Long| exact(x.checked_sub(y))?),
    function!("multiplyExact", Int, "A fault if the result overflows.", |x: Int, y: Int| int(x.checked_mul(y))?),
    function!("multiplyExact", Long, "A fault if the result overflows.", |x: Long, y: Long| exact(x.checked_mul(y))?),
    function!("toIntExact", Int, "A fault if the result overflows.", |x: Long| int(Some(x))?),
];

/// NaN wins, and -0.0 is below 0.0.
pub(super) fn min(x: f64, y: f64) -> f64 {
    if x.is_nan() || (!y.is_nan() && x.total_cmp(&y).is_le()) { x } else { y }
}

pub(super) fn max(x: f64, y: f64) -> f64 {
    -min(-x, -y)
}

fn round(x: f64) -> f64 {
    // Not `(x + 0.5).floor()`, in which the sum itself can round up.
    if x - x.floor() >= 0.5 { x.ceil() } else { x.floor() }
}

/// Unlike C's, Java's is NaN for a power of 1 or -1 that is not finite.
fn pow(base: f64, power: f64) -> f64 {
    if base.abs() == 1.0 && !power.is_finite() { f64::NAN } else { base.powf(power) }
}

fn floor_div(x: i64, y: i64) -> Result<i64, Fault> {
    let inexact = floor_mod(x, y)? != 0;
    Ok(exact(x.checked_div(y))? - i64::from(inexact && (x < 0) != (y < 0)))
}

fn floor_mod(x: i64, y: i64) -> Result<i64, Fault> {
    if y == 0 {
        return Err(division_by_zero());
    }
    let remainder = x.wrapping_rem(y);
    Ok(if remainder != 0 && (remainder < 0) != (y < 0) { remainder + y } else { remainder })
}

fn int(result: Option<i64>) -> Result<i32, Fault> {
    exact(result.and_then(|result| result.try_into().ok()))
}
