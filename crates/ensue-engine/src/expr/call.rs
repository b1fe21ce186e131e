//! Calls of functions over values, and the lambdas that they call back.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use ensue_model::function::{GeneralBody, Lambdas, sift_by};
use ensue_model::plan::Expr;
use ensue_model::{Fault, Type, Value};

use super::scalar::decided;
use super::{Closure, Code, Compiled, Compiler, Frame, KeyCode, ValueCode};

pub(super) struct CallCode {
    name: Arc<str>,
    body: Arc<GeneralBody>,
    arguments: KeyCode,
    lambdas: Box<[Lambda]>,
}

enum Lambda {
    /// Its conjuncts.
    Test(Box<[Closure<Option<bool>>]>),
    Int(Code<i64>),
    Double(Code<f64>),
    Value(ValueCode),
}

struct BoundLambdas<'a> {
    lambdas: &'a [Lambda],
    frame: &'a Frame<'a>,
}

impl CallCode {
    pub fn new(
        name: &Arc<str>,
        body: &Arc<GeneralBody>,
        [arguments, lambdas]: [&[Expr]; 2],
        compiler: &mut Compiler,
    ) -> Compiled<Self> {
        let arguments = compiler.keys(arguments)?;
        let lambda = |body: &Expr| match body.ty {
            Type::Bool => {
                let parts = body.conjuncts().into_iter().map(|part| Ok(compiler.bool(part)?.into_closure()));
                parts.collect::<Compiled<_>>().map(Lambda::Test)
            }
            Type::Double => compiler.double(body).map(Lambda::Double),
            ty if ty.is_integer() => compiler.int(body).map(Lambda::Int),
            _ => compiler.value(body).map(Lambda::Value),
        };
        let lambdas = lambdas.iter().map(lambda).collect::<Compiled<_>>()?;
        Ok(Self { name: name.clone(), body: body.clone(), arguments, lambdas })
    }

    /// `read` gets the result where the function left it, and may take it. A fault gives null.
    #[inline(always)]
    pub fn with<R>(&self, frame: &Frame, read: impl FnOnce(&mut Value) -> R) -> R {
        let lambdas = BoundLambdas { lambdas: &self.lambdas, frame };
        let call = |arguments: &[Value]| {
            let is_allowed = self.lambdas.is_empty() || spend_on_items(arguments, frame);
            let mut outcome =
                ManuallyDrop::new(if is_allowed { (self.body)(arguments, &lambdas) } else { Ok(Value::Null) });
            let value = match &mut *outcome {
                Ok(value) => value,
                failed => self.report(failed, frame),
            };
            let result = read(value);
            value.set(Value::Null);
            result
        };
        self.arguments.with(frame, call)
    }

    #[cold]
    fn report<'v>(&self, failed: &'v mut Result<Value, Fault>, frame: &Frame) -> &'v mut Value {
        if let Err(fault) = std::mem::replace(failed, Ok(Value::Null)) {
            frame.fail::<()>(format!("{}: {fault}", self.name));
        }
        failed.as_mut().expect("it was just replaced")
    }
}

/// A function that takes lambdas calls them for each item of its first argument.
#[inline]
fn spend_on_items(arguments: &[Value], frame: &Frame) -> bool {
    frame.scope.world.faults.spend(arguments.first().and_then(Value::as_list).map_or(1, |items| items.len() as u64))
}

impl Lambdas for BoundLambdas<'_> {
    fn call(&self, lambda: usize, parameters: &[Value]) -> Value {
        let frame = self.frame.push_slots(parameters);
        match &self.lambdas[lambda] {
            Lambda::Test(parts) => decided::<false>(parts, &frame).into(),
            Lambda::Int(number) => number.eval(&frame).into(),
            Lambda::Double(number) => number.eval(&frame).into(),
            Lambda::Value(value) => value.eval(&frame),
        }
    }

    fn int(&self, lambda: usize, parameters: &[Value]) -> Option<i64> {
        let Lambda::Int(number) = &self.lambdas[lambda] else { return self.call(lambda, parameters).as_int() };
        number.eval(&self.frame.push_slots(parameters))
    }

    fn double(&self, lambda: usize, parameters: &[Value]) -> Option<f64> {
        let Lambda::Double(number) = &self.lambdas[lambda] else { return self.call(lambda, parameters).as_double() };
        number.eval(&self.frame.push_slots(parameters))
    }

    fn test(&self, lambda: usize, parameters: &[Value]) -> Option<bool> {
        let Lambda::Test(parts) = &self.lambdas[lambda] else { return self.call(lambda, parameters).as_bool() };
        decided::<false>(parts, &self.frame.push_slots(parameters))
    }

    fn sift(&self, lambda: usize, items: &[Value]) -> u64 {
        let Lambda::Test(parts) = &self.lambdas[lambda] else {
            return sift_by(items, u64::MAX, |item| self.test(lambda, item));
        };
        let mut frame = self.frame.push_slots(&[]);
        parts.iter().fold(u64::MAX, |passing, part| {
            sift_by(items, passing, |item| {
                frame.slots = item;
                part(&frame)
            })
        })
    }
}
