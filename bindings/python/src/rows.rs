//! The rules' values and rows as Python's objects.

use ensue::explain::{Captions, Tree};
use ensue::{Row, Time, Value};
use ensue_model::monitor::built_in;
use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};

use crate::from_python;

/// Rules that feed themselves can nest a value without limit.
const DEEPEST: usize = 256;

pub fn object<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    at_depth(py, value, 0)
}

fn at_depth<'py>(py: Python<'py>, value: &Value, depth: usize) -> PyResult<Bound<'py, PyAny>> {
    let part = |value| at_depth(py, value, depth + 1);
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Int(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Double(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.as_str().into_bound_py_any(py),
        // Python limits the length of decimal digits only.
        Value::BigInt(number) => py.get_type::<PyInt>().call1((number.to_str_radix(16), 16)),
        Value::Decimal(number) => from_python!(py, "decimal", "Decimal")?.call1((number.to_string(),)),
        _ if depth >= DEEPEST => Err(PyRecursionError::new_err(format!("a value nests more than {DEEPEST} deep"))),
        Value::List(items) => Ok(PyList::new(py, items.iter().map(part).collect::<PyResult<Vec<_>>>()?)?.into_any()),
        Value::Map(entries) => {
            let dict = PyDict::new(py);
            entries.iter().try_for_each(|(name, entry)| dict.set_item(key(py, name)?, part(entry)?))?;
            Ok(dict.into_any())
        }
        Value::Row(any) if let Some((_, content)) = built_in::any_parts(any) => part(content),
        Value::Row(row) => fill(PyDict::new(py), row, depth + 1),
    }
}

/// A list or a dict cannot be a key, so such a one is JSON, as it is in a file.
fn key<'py>(py: Python<'py>, key: &Value) -> PyResult<Bound<'py, PyAny>> {
    if !key.is_composite() {
        return object(py, key);
    }
    let mut text = Vec::new();
    ensue_io::write::plain(key, &mut text);
    Ok(PyString::from_bytes(py, &text)?.into_any())
}

fn fill<'py>(dict: Bound<'py, PyDict>, row: &Row, depth: usize) -> PyResult<Bound<'py, PyAny>> {
    row.fields().try_for_each(|(name, value)| dict.set_item(name, at_depth(dict.py(), value, depth)?))?;
    Ok(dict.into_any())
}

/// Makes the `Row`s that one rule gave at one time.
#[derive(Clone, Copy)]
pub struct Maker<'a> {
    pub tracks_causes: bool,
    pub rule: Option<&'a str>,
    pub time: Time,
}

impl Maker<'_> {
    pub fn row<'py>(self, py: Python<'py>, row: &Row) -> PyResult<Bound<'py, PyAny>> {
        let made = fill(from_python!(py, "ensue._records", "Row")?.call0()?.cast_into()?, row, 0)?;
        if self.tracks_causes {
            let origin = Origin { row: row.clone(), rule: self.rule.map(str::to_owned), time: self.time };
            made.setattr(intern!(py, "_origin"), origin)?;
        }
        Ok(made)
    }

    pub fn rows<'py>(self, py: Python<'py>, rows: &[Row]) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        rows.iter().try_for_each(|row| list.append(self.row(py, row)?))?;
        Ok(list)
    }
}

/// What a row derives from. It is worked out only if it is asked for.
#[pyclass(frozen, module = "ensue._native")]
pub struct Origin {
    row: Row,
    rule: Option<String>,
    time: Time,
}

#[pymethods]
impl Origin {
    fn causes(&self) -> (Vec<u64>, u64) {
        let causes = self.row.causes();
        let count = causes.count();
        (causes.ids, count)
    }

    fn explain(&self, widest: usize) -> String {
        Tree::of(self.rule.as_deref(), self.time, &self.row, widest).render(&Captions::default())
    }
}
