//! Errors as the exceptions of `ensue._errors`.

use ensue::{Diagnostics, Error, Failure, Row, Value};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::from_python;

/// If even the exception cannot be made, that is the error.
fn raise<A>(class: &str, arguments: A) -> PyErr
where
    A: for<'py> IntoPyObject<'py, Target = PyTuple, Output = Bound<'py, PyTuple>, Error = PyErr>,
{
    Python::attach(|py| {
        let made = || py.import("ensue._errors")?.getattr(class)?.call1(arguments.into_pyobject(py)?);
        made().map_or_else(|error| error, PyErr::from_value)
    })
}

pub fn error(message: String) -> PyErr {
    raise("Error", (message,))
}

pub fn bad_events(message: String) -> PyErr {
    raise("EventError", (message,))
}

pub fn busy(message: String) -> PyErr {
    raise("BusyError", (message,))
}

pub fn refusal(refusal: Error) -> PyErr {
    match refusal {
        Error::Rules(found) => mistakes(&[found]),
        Error::Event { .. } | Error::Refused(_) => bad_events(refusal.to_string()),
        Error::UnknownModule(_) | Error::UnknownEventType(_) | Error::UnknownStatement(_) => {
            raise("NotFoundError", (refusal.to_string(),))
        }
        _ => error(refusal.to_string()),
    }
}

pub fn mistakes(found: &[Diagnostics]) -> PyErr {
    let text = found.iter().map(Diagnostics::to_string).collect::<Vec<_>>().join("\n\n");
    let each = |py: Python| {
        let class = from_python!(py, "ensue._errors", "Diagnostic")?;
        let mut each = Vec::new();
        for Diagnostics { module, text, items } in found {
            let starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
            for item in items {
                let at = text.floor_char_boundary(item.span.start);
                let line = starts.partition_point(|&start| start <= at);
                let column = text[starts[line - 1]..at].chars().count() + 1;
                each.push(class.call1((module, line, column, item.code, &item.message, &item.help))?.unbind());
            }
        }
        Ok(each)
    };
    Python::attach(each).map_or_else(|error| error, |each| raise("CompileError", (text, each)))
}

pub fn failure(failure: &Failure) -> PyErr {
    let Failure { module, statement, time, count, stopped, .. } = failure;
    raise("RuleError", (failure.to_string(), module.to_string(), statement.clone(), *time, *count, *stopped))
}

/// Of a row of `Rejected`.
pub fn rejection(row: &Row) -> PyErr {
    let text = |field| row.get(field).and_then(Value::as_str).unwrap_or_default();
    // The reason why a record could not be read names its place.
    let message = match (text("type"), text("source")) {
        ("", _) => text("reason").to_owned(),
        (name, "") => format!("an event of type `{name}` was rejected: {}", text("reason")),
        (_, source) => format!("{source}: {}", text("reason")),
    };
    raise("EventError", (message, row.get("id").and_then(Value::as_int), text("text").to_owned()))
}

pub fn warn(py: Python, found: &Diagnostics) -> PyResult<()> {
    if !found.items.is_empty() {
        from_python!(py, "ensue._errors", "warn")?.call1((found.to_string(),))?;
    }
    Ok(())
}
