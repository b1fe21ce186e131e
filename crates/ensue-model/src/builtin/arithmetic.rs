//! Operators that compute: arithmetic, bits, extremes and concatenation.

use std::cmp::Ordering;

use super::call::{Outcome, check_length, strict};
use super::coerce::{arithmetic_type, widen, widen_all};
use super::refusal::require;
use super::{Checked, Refusal, big};
use crate::plan::{Arithmetic, Expr, ExprKind};
use crate::{Fault, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitwise {
    And,
    Or,
    Xor,
}

/// `left + right` and the like. Division gives a `double` unless an operand is a `BigDecimal`.
pub fn arithmetic(operator: Arithmetic, left: Expr, right: Expr) -> Checked {
    let ty = match numeric_type([&left, &right], "arithmetic needs numbers") {
        Err(refusal) if operator == Arithmetic::Add && [left.ty, right.ty].contains(&Type::String) => {
            return Err(refusal.with_help("strings are joined with `||`"));
        }
        other => other?,
    };
    let ty = if operator == Arithmetic::Divide && ty != Type::Decimal { Type::Double } else { ty };
    Ok(compute(operator, widen(left, ty), widen(right, ty)))
}

/// Arithmetic on operands of one type.
pub(super) fn compute(operator: Arithmetic, left: Expr, right: Expr) -> Expr {
    let ty = left.ty;
    if matches!(ty, Type::BigInt | Type::Decimal) {
        return strict("arithmetic", ty, vec![left, right], move |values| {
            big::arithmetic(operator, &values[0], &values[1])
        });
    }
    match left.as_constant().zip(right.as_constant()).map(|(left, right)| on_values(operator, left, right)) {
        Some(Ok(value)) => Expr::constant(value, ty),
        _ => Expr::new(ExprKind::Arithmetic(operator, Box::new(left), Box::new(right)), ty),
    }
}

/// Arithmetic on numbers of one representation.
#[inline]
pub(super) fn on_values(operator: Arithmetic, left: &Value, right: &Value) -> Outcome {
    let floating = |left: f64, right: f64| match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => left % right,
    };
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => exact(match operator {
            Arithmetic::Add => left.checked_add(*right),
            Arithmetic::Subtract => left.checked_sub(*right),
            Arithmetic::Multiply => left.checked_mul(*right),
            Arithmetic::Divide | Arithmetic::Remainder if *right == 0 => return Err(big::division_by_zero()),
            Arithmetic::Divide => left.checked_div(*right),
            Arithmetic::Remainder => Some(left.wrapping_rem(*right)),
        })
        .map(Value::Int),
        (Value::Double(left), Value::Double(right)) => Ok(floating(*left, *right).into()),
        (Value::Float(left), Value::Float(right)) => Ok((floating((*left).into(), (*right).into()) as f32).into()),
        _ => big::arithmetic(operator, left, right),
    }
}

pub(super) fn exact<T>(result: Option<T>) -> Result<T, Fault> {
    result.ok_or_else(|| Fault::new("integer overflow"))
}

/// `-operand`
pub fn negate(operand: Expr) -> Checked {
    let ty = numeric_type([&operand], "`-` needs a number")?;
    Ok(compute(Arithmetic::Multiply, widen(Expr::constant(-1, Type::Int), ty), widen(operand, ty)))
}

/// `&`, `|` and `^`, on two integers or two booleans.
pub fn bitwise(operator: Bitwise, left: Expr, right: Expr) -> Checked {
    let fits = |ty: Type| if left.ty == Type::Bool { ty == Type::Bool } else { ty.is_integer() };
    require([&left, &right], fits, "a bitwise operator needs two integers or two booleans")?;
    if left.ty != right.ty {
        let refusal = Refusal::new(format!("a bitwise operator needs one type, not {} and {}", left.ty, right.ty));
        return Err(refusal.at(1).with_help(format!("write `cast(…, {})`", left.ty)));
    }
    let combine = move |left: i64, right: i64| match operator {
        Bitwise::And => left & right,
        Bitwise::Or => left | right,
        Bitwise::Xor => left ^ right,
    };
    Ok(strict("bitwise", left.ty, vec![left, right], move |values| {
        Ok(match values {
            [Value::Int(left), Value::Int(right)] => combine(*left, *right).into(),
            [Value::Bool(left), Value::Bool(right)] => (combine((*left).into(), (*right).into()) != 0).into(),
            _ => Value::Null,
        })
    }))
}

/// `min(a, b, …)` of one row's numbers.
pub fn row_min(operands: Vec<Expr>) -> Checked {
    extreme("min", Ordering::Less, operands)
}

/// `max(a, b, …)` of one row's numbers.
pub fn row_max(operands: Vec<Expr>) -> Checked {
    extreme("max", Ordering::Greater, operands)
}

fn extreme(name: &str, wanted: Ordering, operands: Vec<Expr>) -> Checked {
    let ty = numeric_type(&operands, &format!("`{name}` needs numbers"))?;
    Ok(strict(name, ty, widen_all(operands, ty), move |values| {
        Ok(values.iter().reduce(|best, next| if next.cmp(best) == wanted { next } else { best }).cloned().into())
    }))
}

/// `a || b || …`
pub fn concatenate(operands: Vec<Expr>) -> Checked {
    require(&operands, |ty| matches!(ty, Type::String | Type::Char), "`||` needs strings")
        .map_err(|refusal| refusal.with_help("write `cast(…, string)`"))?;
    Ok(strict("||", Type::String, operands, join))
}

pub(super) fn join(values: &[Value]) -> Outcome {
    const ON_STACK: usize = 128;
    let parts = || values.iter().filter_map(Value::as_str);
    let length = check_length(parts().map(str::len).sum())?;
    if length > ON_STACK {
        return Ok(parts().collect::<String>().into());
    }
    let (mut buffer, mut end) = ([0; ON_STACK], 0);
    for part in parts() {
        buffer[end..end + part.len()].copy_from_slice(part.as_bytes());
        end += part.len();
    }
    Ok(str::from_utf8(&buffer[..end]).ok().into())
}

fn numeric_type<'a>(operands: impl IntoIterator<Item = &'a Expr> + Copy, needs: &str) -> Result<Type, Refusal> {
    require(operands, Type::is_number, needs)?;
    let first = operands.into_iter().next().map(|operand| operand.ty);
    let widest = operands.into_iter().fold(first, |so_far, operand| arithmetic_type(so_far?, operand.ty));
    widest.ok_or_else(|| Refusal::new(needs))
}
