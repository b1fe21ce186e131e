//! Python's objects as the rules' values.

use ensue::{BigDecimal, BigInt, Map, Parameters, Time, Value};
use ensue_io::{MAX_DEPTH, Options};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDate, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::from_python;

/// Knows the zone of dates that name none.
#[derive(Clone)]
pub struct Reader(Options);

impl Reader {
    pub fn new(time_zone: Option<&str>) -> PyResult<Self> {
        let zone = time_zone.map(|name| DateTimeParser::new().parse_time_zone(name)).transpose();
        let time_zone = zone.map_err(|why| PyValueError::new_err(format!("time_zone: {why}")))?;
        Ok(Self(Options { time_zone, ..Options::default() }))
    }

    pub fn time_zone(&self) -> Option<TimeZone> {
        self.0.time_zone.clone()
    }

    pub fn value(&self, object: &Bound<PyAny>) -> PyResult<Value> {
        self.at_depth(object, 0)
    }

    fn at_depth(&self, object: &Bound<PyAny>, depth: usize) -> PyResult<Value> {
        if let Some(value) = scalar(object) {
            return Ok(value);
        }
        if depth >= MAX_DEPTH {
            return Err(PyValueError::new_err(format!("the value nests more than {MAX_DEPTH} deep")));
        }
        let (py, part) = (object.py(), |part: Bound<PyAny>| self.at_depth(&part, depth + 1));
        if let Ok(entries) = object.cast::<PyDict>() {
            // Reading an entry can run code that changes the original.
            let entries = entries.copy()?.into_iter().map(|(key, entry)| Ok((part(key)?, part(entry)?)));
            entries.collect::<PyResult<Map>>().map(Value::from)
        } else if object.is_instance_of::<PyList>() || object.is_exact_instance_of::<PyTuple>() {
            object.try_iter()?.map(|item| part(item?)).collect()
        } else if let Ok(text) = object.cast::<PyString>() {
            Ok(text.to_str()?.into())
        } else if object.is_exact_instance_of::<PyInt>() {
            Ok(object.str()?.to_str()?.parse::<BigInt>().expect("an int prints as digits").into())
        } else if object.is_instance(from_python!(py, "decimal", "Decimal")?)? {
            let text = object.str()?;
            let number = text.to_str()?.parse::<BigDecimal>().ok().filter(ensue_io::is_modest);
            number.map(Value::from).ok_or_else(|| PyValueError::new_err(format!("the Decimal {text} is out of range")))
        } else if object.is_instance_of::<PyDate>() {
            // pandas's NaT is a date that is not equal to itself.
            Ok(if object.ne(object)? { Value::Null } else { self.date(object)?.into() })
        } else {
            part(from_python!(py, "ensue._convert", "simplify")?.call1((object,))?)
        }
    }

    /// Of epoch milliseconds, a date, or a date's text.
    pub fn time(&self, object: &Bound<PyAny>) -> PyResult<Time> {
        match self.value(object)? {
            Value::Int(time) => Ok(time),
            Value::Text(text) => self.0.parse_time(&text).map_err(PyValueError::new_err),
            _ => Err(PyTypeError::new_err(format!(
                "a time is an int of epoch milliseconds, a datetime or a date's text, not {}",
                object.repr()?
            ))),
        }
    }

    fn date(&self, date: &Bound<PyAny>) -> PyResult<Time> {
        let text = date.call_method0(intern!(date.py(), "isoformat"))?;
        self.0.parse_time(text.extract()?).map_err(PyValueError::new_err)
    }

    /// A sequence is for `?`, and a mapping for `?:name`.
    pub fn parameters(&self, given: Option<&Bound<PyAny>>) -> PyResult<Parameters> {
        let refusal = || PyTypeError::new_err("parameters are a sequence, or a mapping whose keys are names");
        match given.map(|given| self.value(given)).transpose()? {
            None => Ok(Parameters::default()),
            Some(Value::List(values)) => Ok(Parameters { positional: values.to_vec(), ..Parameters::default() }),
            Some(Value::Map(values)) => {
                let named = values.iter().map(|(name, value)| Some((name.as_str()?.to_owned(), value.clone())));
                Ok(Parameters { named: named.collect::<Option<_>>().ok_or_else(refusal)?, ..Parameters::default() })
            }
            Some(_) => Err(refusal()),
        }
    }
}

/// The commonest values, read without running any Python.
#[inline]
pub fn scalar(object: &Bound<PyAny>) -> Option<Value> {
    if object.is_exact_instance_of::<PyInt>() {
        object.extract().ok().map(Value::Int)
    } else if let Ok(number) = object.cast_exact::<PyFloat>() {
        Some(Value::Double(number.value()))
    } else if let Ok(text) = object.cast_exact::<PyString>() {
        text.to_str().ok().map(Value::from)
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        Some(Value::Bool(flag.is_true()))
    } else {
        object.is_none().then_some(Value::Null)
    }
}
