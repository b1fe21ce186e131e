//! Pure functions, as a plan calls them.

use std::fmt;
use std::sync::Arc;

use crate::{Type, Value};

/// Why a rule could not be evaluated for one event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

/// A function chosen and specialised for the arguments of one call. Its result depends on its arguments alone.
#[derive(Clone)]
pub struct Function {
    pub name: Arc<str>,
    pub result: Type,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    /// Of one number, read as a double; null for null.
    Unary(fn(f64) -> f64),
    /// Of two numbers, read as doubles; null if either is.
    Binary(fn(f64, f64) -> f64),
    /// Of a few numbers, read as doubles, with NaN for null and for those that are not given.
    Formula(Arc<FormulaBody>),
    /// Of the first argument, a string; null for null. The other arguments are constants that it has taken in.
    TextTest(Arc<dyn Fn(&str) -> bool + Send + Sync>),
    /// Of any values, null among them.
    General(Arc<GeneralBody>),
}

impl Body {
    pub const MOST_NUMBERS: usize = 6;
}

pub type FormulaBody = dyn Fn(&[f64; Body::MOST_NUMBERS]) -> f64 + Send + Sync;

pub type GeneralBody = dyn Fn(&[Value], &dyn Lambdas) -> Result<Value, Fault> + Send + Sync;

/// The lambdas that were written at a call.
pub trait Lambdas {
    /// Evaluates the call's lambda of that number on the parameters.
    fn call(&self, lambda: usize, parameters: &[Value]) -> Value;

    /// Likewise, for one that gives an integer.
    fn int(&self, lambda: usize, parameters: &[Value]) -> Option<i64> {
        self.call(lambda, parameters).as_int()
    }

    /// Likewise, for one that gives a number.
    fn double(&self, lambda: usize, parameters: &[Value]) -> Option<f64> {
        self.call(lambda, parameters).as_double()
    }

    /// Likewise, for one that gives a boolean.
    fn test(&self, lambda: usize, parameters: &[Value]) -> Option<bool> {
        self.call(lambda, parameters).as_bool()
    }

    /// A bit for each of up to 64 items for which a lambda of one parameter is not false. There is then no branch on
    /// each to mispredict.
    fn sift(&self, lambda: usize, items: &[Value]) -> u64 {
        sift_by(items, u64::MAX, |item| self.test(lambda, item))
    }
}

/// [`Lambdas::sift`], by a test of the parameters, of the items that have a bit in `among`.
#[inline(always)]
pub fn sift_by<'v>(items: &'v [Value], among: u64, mut test: impl FnMut(&'v [Value]) -> Option<bool>) -> u64 {
    let (mut untried, mut passing) = (among, 0);
    while untried != 0
        && let at = untried.trailing_zeros()
        && let Some(item) = items.get(at as usize)
    {
        passing |= u64::from(test(std::slice::from_ref(item)) != Some(false)) << at;
        untried &= untried - 1;
    }
    passing
}

impl Fault {
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

impl Function {
    /// A function that takes no lambdas.
    pub fn new<F>(name: &str, result: Type, body: F) -> Self
    where
        F: Fn(&[Value]) -> Result<Value, Fault> + Send + Sync + 'static,
    {
        Self { name: name.into(), result, body: Body::General(Arc::new(move |arguments, _| body(arguments))) }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
