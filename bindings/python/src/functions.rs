//! Python's functions in rules.
//!
//! The engine knows a failure only as text, so the exception is kept aside, and becomes the cause of the error that
//! quotes it.

use std::sync::{Arc, Mutex};

use ensue::{Engine, Fault, Type, Value};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::values::Reader;
use crate::{from_python, lock, rows};

/// Exceptions that are kept from one call of the engine. Further ones are known by their text.
const MOST_KEPT: usize = 64;

/// What the functions of one engine or run share.
pub struct Functions {
    /// The callables, by their place. They are in a dict, where the garbage collector can see them.
    pub callables: Py<PyDict>,
    reader: Reader,
    raised: Mutex<Raised>,
}

#[derive(Default)]
pub struct Raised {
    /// Such as `KeyboardInterrupt`. No function is called after one.
    pub interruption: Option<PyErr>,
    errors: Vec<(String, PyErr)>,
}

#[derive(Clone)]
pub struct Function {
    name: String,
    place: usize,
    /// Each one's type, and whether it takes `None`.
    parameters: Vec<(Type, bool)>,
    result: Type,
    shared: Arc<Functions>,
}

impl Functions {
    pub fn new(py: Python, reader: Reader) -> Arc<Self> {
        Arc::new(Self { callables: PyDict::new(py).unbind(), reader, raised: Mutex::default() })
    }

    pub fn add(self: &Arc<Self>, name: Option<&str>, callable: &Bound<PyAny>) -> PyResult<Function> {
        let signature = from_python!(callable.py(), "ensue._convert", "signature")?.call1((callable, name))?;
        let (name, parameters, result): (String, Vec<(String, bool)>, String) = signature.extract()?;
        let parameters = parameters.iter().map(|(ty, takes_none)| Ok((named_type(ty)?, *takes_none)));
        let (parameters, result) = (parameters.collect::<PyResult<_>>()?, named_type(&result)?);
        let callables = self.callables.bind(callable.py());
        let place = callables.len();
        callables.set_item(place, callable)?;
        Ok(Function { name, place, parameters, result, shared: self.clone() })
    }

    pub fn is_interrupted(&self) -> bool {
        lock(&self.raised).interruption.is_some()
    }

    pub fn take_raised(&self) -> Raised {
        std::mem::take(&mut lock(&self.raised))
    }
}

impl Raised {
    /// Gives the error the exception that it quotes as its cause.
    pub fn explain(&self, py: Python, error: PyErr) -> PyErr {
        if !self.errors.is_empty() {
            let text = error.to_string();
            let quoted = self.errors.iter().filter(|(fault, _)| text.contains(fault));
            if let Some((_, cause)) = quoted.rev().max_by_key(|(fault, _)| fault.len()) {
                error.set_cause(py, Some(cause.clone_ref(py)));
            }
        }
        error
    }
}

impl Function {
    pub fn register(&self, engine: &mut Engine) {
        let (types, function): (Vec<_>, _) = (self.parameters.iter().map(|(ty, _)| *ty).collect(), self.clone());
        engine.register_function(&self.name, &types, self.result, move |arguments| function.call(arguments));
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, Fault> {
        if arguments.iter().zip(&self.parameters).any(|(argument, (_, takes_none))| argument.is_null() && !takes_none) {
            return Ok(Value::Null);
        }
        if self.shared.is_interrupted() {
            return Err(Fault::new(format!("`{}` was interrupted", self.name)));
        }
        Python::attach(|py| self.call_attached(py, arguments).map_err(|error| self.keep(py, error)))
    }

    fn call_attached(&self, py: Python, arguments: &[Value]) -> PyResult<Value> {
        let argument = |(value, (ty, _)): (&Value, &(Type, bool))| {
            rows::object(py, &ty.fit(value.clone()).map_err(|why| PyValueError::new_err(why.to_string()))?)
        };
        let arguments = arguments.iter().zip(&self.parameters).map(argument).collect::<PyResult<Vec<_>>>()?;
        let callable = self.shared.callables.bind(py).as_any().get_item(self.place)?;
        self.shared.reader.value(&callable.call1(PyTuple::new(py, arguments)?)?)
    }

    /// An exception that is not kept is dropped after the lock, since that can run code.
    fn keep(&self, py: Python, error: PyErr) -> Fault {
        let (text, is_ordinary) = (format!("`{}` raised {error}", self.name), error.is_instance_of::<PyException>(py));
        let mut raised = lock(&self.shared.raised);
        if !is_ordinary {
            raised.interruption = Some(error);
        } else if raised.errors.len() < MOST_KEPT {
            raised.errors.push((text.clone(), error));
        }
        Fault::new(text)
    }
}

/// As `ensue._convert` spells it.
fn named_type(name: &str) -> PyResult<Type> {
    const PLAIN: [Type; 7] = [Type::Bool, Type::Long, Type::Double, Type::Decimal, Type::String, Type::Map, Type::Any];
    if let Some(element) = name.strip_suffix("[]") {
        return named_type(element).map(Type::array);
    }
    let found = PLAIN.into_iter().find(|ty| ty.to_string() == name);
    found.ok_or_else(|| PyValueError::new_err(format!("no type is named {name}")))
}
