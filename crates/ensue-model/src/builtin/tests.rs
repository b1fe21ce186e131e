//! Builds expressions as a front end would, and evaluates them with a naive interpreter.

use super::*;
use crate::function::{Body, Lambdas};
use crate::plan::{Comparison, ExprKind};
use crate::{Calendar, Type, Value};

/// Operands of any types.
macro_rules! operands {
    ($($operand:expr),*) => { vec![$($crate::builtin::tests::Operand::expr($operand)),*] };
}

/// The value of `target.name(arguments)` as Java prints it.
macro_rules! on {
    ($target:expr, $name:literal $(, $argument:expr)*) => {
        shown(invoke($target, $name, operands![$($argument),*], &Calendar::default()))
    };
}

/// The value of `Class.name(arguments)` as Java prints it.
macro_rules! of {
    ($class:literal, $name:literal $(, $argument:expr)*) => {
        shown(static_method($class, $name, operands![$($argument),*], &Calendar::default()))
    };
}

mod dates;
mod extremes;
mod methods;
mod operators;

trait Operand {
    fn expr(self) -> Expr;
}

macro_rules! constant_operands {
    ($($source:ty => $ty:ident),*) => {$(
        impl Operand for $source {
            fn expr(self) -> Expr {
                Expr::constant(self, Type::$ty)
            }
        }
    )*};
}

constant_operands! {
    bool => Bool, i32 => Int, Option<i32> => Int, i64 => Long, f32 => Float, f64 => Double, &str => String
}

impl Operand for Expr {
    fn expr(self) -> Expr {
        self
    }
}

impl Operand for Checked {
    fn expr(self) -> Expr {
        self.unwrap()
    }
}

impl<T: Operand, const N: usize> Operand for [T; N] {
    fn expr(self) -> Expr {
        array(self.map(T::expr).into()).unwrap()
    }
}

fn decimal(text: &str) -> Expr {
    Expr::constant(text.parse::<crate::BigDecimal>().unwrap(), Type::Decimal)
}

/// The same value, hidden from constant folding.
fn varying(operand: impl Operand) -> Expr {
    let operand = operand.expr();
    let ty = operand.ty;
    Expr::new(ExprKind::Coalesce(vec![operand]), ty)
}

enum Written {
    Plain(Argument),
    Lambda(usize, fn(&[Expr]) -> Checked),
}

impl Arguments for Vec<Written> {
    fn count(&self) -> usize {
        self.len()
    }

    fn lambda_parameters(&self, at: usize) -> Option<usize> {
        if let Written::Lambda(arity, _) = self[at] { Some(arity) } else { None }
    }

    fn plain(&mut self, at: usize) -> Result<Argument, Refusal> {
        let Written::Plain(argument) = &self[at] else { panic!("a lambda was asked for as a value") };
        Ok(argument.clone())
    }

    fn lambda(&mut self, at: usize, parameters: &[Type]) -> Checked {
        let Written::Lambda(_, body) = self[at] else { panic!("a value was asked for as a lambda") };
        let field = |(slot, &ty)| Expr::new(ExprKind::Field { frame: 0, slot }, ty);
        body(&parameters.iter().enumerate().map(field).collect::<Vec<_>>())
    }
}

fn invoke(target: impl Operand, name: &str, arguments: Vec<Expr>, calendar: &Calendar) -> Checked {
    let mut written: Vec<_> = arguments.into_iter().map(|value| Written::Plain(Argument::Value(value))).collect();
    method(target.expr(), name, &mut written, calendar)
}

fn shown(checked: Checked) -> String {
    match checked.map(|expr| evaluate(&expr, &[])) {
        Ok(Ok(value)) => java_text(&value).into_owned(),
        Ok(Err(_)) => "fault".into(),
        Err(_) => "refused".into(),
    }
}

/// `frame` holds a lambda's parameters, or else the clock.
fn evaluate(expr: &Expr, frame: &[Value]) -> call::Outcome {
    struct Bodies<'a>(&'a [Expr]);
    impl Lambdas for Bodies<'_> {
        fn call(&self, lambda: usize, parameters: &[Value]) -> Value {
            evaluate(&self.0[lambda], parameters).unwrap()
        }
    }
    let all =
        |operands: &[Expr]| operands.iter().map(|operand| evaluate(operand, frame)).collect::<Result<Vec<_>, _>>();
    Ok(match &expr.kind {
        ExprKind::Constant(value) => value.clone(),
        ExprKind::Now => frame[0].clone(),
        ExprKind::Field { slot, .. } => frame[*slot].clone(),
        ExprKind::Member(row, slot) => evaluate(row, frame)?.as_row().map(|row| row.values()[*slot].clone()).into(),
        ExprKind::Widen(number) => widen_value(&evaluate(number, frame)?, expr.ty)?,
        ExprKind::Arithmetic(operator, x, y) => {
            arithmetic::on_values(*operator, &evaluate(x, frame)?, &evaluate(y, frame)?)?
        }
        ExprKind::Compare(comparison, x, y) => match (evaluate(x, frame)?, evaluate(y, frame)?) {
            (Value::Null, _) | (_, Value::Null) => Value::Null,
            (x, y) => compare::holds(*comparison, &x, &y).into(),
        },
        ExprKind::Is(x, y) => (evaluate(x, frame)? == evaluate(y, frame)?).into(),
        ExprKind::Not(operand) => evaluate(operand, frame)?.as_bool().map(|flag| !flag).into(),
        ExprKind::Between { value, low, high, negated: false, .. } => {
            let [value, low, high] = [evaluate(value, frame)?, evaluate(low, frame)?, evaluate(high, frame)?];
            (!low.is_null() && (low..=high).contains(&value)).into()
        }
        ExprKind::And(parts) => all(parts)?.iter().all(|part| *part == true.into()).into(),
        ExprKind::Coalesce(parts) => all(parts)?.into_iter().find(|part| !part.is_null()).into(),
        ExprKind::List(items) => all(items)?.into(),
        ExprKind::NewRow(schema, values) => crate::Row::new(*schema, all(values)?).into(),
        ExprKind::Call { function, arguments, lambdas } => match &function.body {
            Body::General(body) => body(&all(arguments)?, &Bodies(lambdas))?,
            _ => call::evaluate(function, &all(arguments)?)?,
        },
        other => panic!("these tests do not evaluate {other:?}"),
    })
}
