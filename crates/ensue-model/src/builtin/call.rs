//! Builds calls, and evaluates them at once where the arguments are constant.

use std::sync::{Arc, Mutex, PoisonError};

use super::Refusal;
use crate::function::{Body, Function, Lambdas};
use crate::plan::{Expr, ExprKind};
use crate::{Fault, Text, Type, Value};

/// The most elements in an array, or bytes in a string, that one function will make.
pub(super) const MOST_ELEMENTS: usize = 1 << 24;

/// A longer result is made when it is needed, so that a short rule cannot compile to a huge plan.
const MOST_FOLDED_ELEMENTS: usize = 4096;

/// The most nodes that repeating an operand may add to a plan.
const MOST_COPIED_NODES: usize = 50_000;

pub(super) type Outcome = Result<Value, Fault>;

/// A call whose body sees nulls.
pub(super) fn call<F>(name: &str, result: Type, arguments: Vec<Expr>, body: F) -> Expr
where
    F: Fn(&[Value]) -> Outcome + Send + Sync + 'static,
{
    apply(Function::new(name, result, body), arguments)
}

/// A call that is null if an argument is.
pub(super) fn strict<F>(name: &str, result: Type, arguments: Vec<Expr>, body: F) -> Expr
where
    F: Fn(&[Value]) -> Outcome + Send + Sync + 'static,
{
    call(
        name,
        result,
        arguments,
        move |values| if values.iter().any(Value::is_null) { Ok(Value::Null) } else { body(values) },
    )
}

pub(super) fn apply(function: Function, arguments: Vec<Expr>) -> Expr {
    let ty = function.result;
    match constants(&arguments).map(|values| evaluate(&function, &values)) {
        Some(Ok(value)) if size(&value) <= MOST_FOLDED_ELEMENTS => Expr::constant(value, ty),
        _ => unfolded(function, arguments),
    }
}

/// For a call that a later operator or method looks into.
pub(super) fn unfolded(function: Function, arguments: Vec<Expr>) -> Expr {
    let ty = function.result;
    Expr::new(ExprKind::Call { function, arguments, lambdas: Vec::new() }, ty)
}

pub(super) fn evaluate(function: &Function, values: &[Value]) -> Outcome {
    struct NoLambdas;
    impl Lambdas for NoLambdas {
        fn call(&self, _: usize, _: &[Value]) -> Value {
            Value::Null
        }
    }
    match &function.body {
        Body::Unary(body) => Ok(values[0].as_double().map(body).into()),
        Body::Formula(body) => {
            Ok(body(&std::array::from_fn(|at| values.get(at).and_then(Value::as_double).unwrap_or(f64::NAN))).into())
        }
        Body::Binary(body) => Ok(values[0].as_double().zip(values[1].as_double()).map(|(x, y)| body(x, y)).into()),
        Body::TextTest(test) => Ok(values[0].as_str().map(&**test).into()),
        Body::General(body) => body(values, &NoLambdas),
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::List(items) => items.iter().map(|item| 1 + size(item)).sum(),
        _ => 0,
    }
}

pub(super) fn constants(operands: &[Expr]) -> Option<Vec<Value>> {
    operands.iter().map(|operand| operand.as_constant().cloned()).collect()
}

pub(super) fn null(ty: Type) -> Expr {
    Expr::constant(Value::Null, ty)
}

/// Refuses a result of more than [`MOST_ELEMENTS`] before it is made.
pub(super) fn check_length(length: usize) -> Result<usize, Fault> {
    if length > MOST_ELEMENTS {
        return Err(Fault::new(format!("the result would be longer than the limit of {MOST_ELEMENTS}")));
    }
    Ok(length)
}

/// Refuses to write a large operand out many times: nested, that would grow exponentially.
pub(super) fn check_copies(operand: &Expr, copies: usize) -> Result<(), Refusal> {
    let mut nodes = 0;
    operand.walk(&mut |_, _| nodes += 1);
    if (nodes - 1) * copies > MOST_COPIED_NODES {
        return Err(Refusal::new("this expression is too complex").with_help("compute its parts with `insert into`"));
    }
    Ok(())
}

/// What is compiled from a string argument, such as a pattern: once if it is constant, and otherwise when it changes.
pub(super) enum Prepared<T> {
    Fixed(T),
    Varying { compile: Box<Compile<T>>, last: Mutex<Option<(Text, Arc<T>)>> },
}

type Compile<T> = dyn Fn(&str) -> Result<T, Fault> + Send + Sync;

impl<T> Prepared<T> {
    pub(super) fn new<F>(source: &Expr, compile: F) -> Result<Self, Refusal>
    where
        F: Fn(&str) -> Result<T, Fault> + Send + Sync + 'static,
    {
        Ok(match source.as_constant().and_then(Value::as_str) {
            Some(text) => Self::Fixed(compile(text)?),
            None => Self::Varying { compile: Box::new(compile), last: Mutex::default() },
        })
    }

    /// `source` is the argument's present value. Null gives null.
    #[inline]
    pub(super) fn with(&self, source: &Value, apply: impl FnOnce(&T) -> Outcome) -> Outcome {
        match (self, source) {
            (Self::Fixed(fixed), _) => apply(fixed),
            (Self::Varying { compile, last }, Value::Text(text)) => {
                let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
                let compiled = match &*last {
                    Some((known, compiled)) if known == text => compiled.clone(),
                    _ => last.insert((text.clone(), Arc::new(compile(text)?))).1.clone(),
                };
                drop(last);
                apply(&compiled)
            }
            _ => Ok(Value::Null),
        }
    }
}
