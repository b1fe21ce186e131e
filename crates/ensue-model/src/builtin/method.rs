//! Finds the method or function that a name stands for.

use super::{Checked, Refusal, TimePeriod};
use crate::plan::Expr;
use crate::{Calendar, Type};

/// The arguments of a method, which the front end checks on request, since only the method knows the types of a
/// lambda's parameters. An argument may be asked for more than once.
///
/// For a mistake that it has reported by itself, the front end returns [`Refusal::reported`].
pub trait Arguments {
    fn count(&self) -> usize;

    /// How many parameters that argument declares; `None` if it is not a lambda.
    fn lambda_parameters(&self, at: usize) -> Option<usize>;

    /// Checks an argument that is not a lambda.
    fn plain(&mut self, at: usize) -> Result<Argument, Refusal>;

    /// Checks the body of a lambda, with a new frame 0 whose slots are its parameters. There are as many types as it
    /// declares parameters.
    fn lambda(&mut self, at: usize, parameters: &[Type]) -> Checked;
}

#[derive(Clone, Debug)]
pub enum Argument {
    Value(Expr),
    /// A period written in place, such as `1 day`.
    Period(TimePeriod),
}

/// `target.name(arguments)`: an enumeration, date-time or spatial method, or a method of the target's Java class.
pub fn method(target: Expr, name: &str, _arguments: &mut dyn Arguments, _calendar: &Calendar) -> Checked {
    Err(Refusal::new(format!("{} has no method `{name}`", target.ty)))
}

/// Whether a dotted name such as `Math` or `java.lang.Math` has built-in static members.
pub fn is_class(name: &str) -> bool {
    matches!(super::reflect::unqualified(name), "Math" | "String" | "Integer" | "Long" | "Double" | "BigDecimal")
}

/// `Class.name(arguments)`
pub fn static_method(class: &str, name: &str, _arguments: Vec<Expr>, _calendar: &Calendar) -> Checked {
    Err(Refusal::new(format!("`{class}` has no method `{name}`")))
}

/// `Class.NAME`, such as `Math.PI`.
pub fn static_constant(class: &str, name: &str) -> Checked {
    Err(Refusal::new(format!("`{class}` has no constant `{name}`")))
}

/// `new Class(arguments)`
pub fn construct(class: &str, _arguments: Vec<Expr>, _calendar: &Calendar) -> Checked {
    Err(Refusal::new(format!("`{class}` has no constructor")))
}

/// `name(arguments)`, for the functions that have no syntax of their own, such as `point` and `rectangle` (whose
/// `filterindex` parameter the front end leaves out); `None` if there is no such function.
pub fn function(_name: &str, _arguments: Vec<Expr>, _calendar: &Calendar) -> Option<Checked> {
    None
}

/// The bucket, from 0 to `granularity - 1`, for the `int` that a hash context's function gave. `consistent_hash_crc32`
/// and `hash_code` are [functions](function).
pub fn hash_bucket(hash: Expr, granularity: i64) -> Checked {
    super::refusal::require([&hash], Type::is_integer, "a hash must be an integer")?;
    Ok(super::call::strict("hash bucket", Type::Int, vec![hash], move |values| {
        Ok(values[0].as_int().and_then(|hash| hash.checked_rem(granularity)).map(i64::abs).into())
    }))
}
