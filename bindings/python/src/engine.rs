//! The class `Engine`. Its documentation is with its types, in `_native.pyi`.

mod call;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ensue::explain::Captions;
use ensue::{Error, Replace, Row, Settings, Statement, Time};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use pyo3::{PyTraverseError, PyVisit};

use crate::errors::{self, refusal};
use crate::events::Moulds;
use crate::from_python;
use crate::functions::Functions;
use crate::outbox::{Delivery, Outbox};
use crate::rows::Maker;
use crate::turns::Turns;
use crate::values::Reader;

/// Runs rules over events that are sent one at a time. Its clock counts milliseconds, and moves only when it is told to.
#[pyclass(frozen, weakref, module = "ensue")]
pub struct Engine {
    turns: Turns,
    state: Mutex<State>,
    outbox: Outbox,
    reader: Reader,
    tracks_causes: bool,
    functions: Arc<Functions>,
    /// By the number of the subscription. They are in a dict, where the garbage collector can see them.
    subscribers: Py<PyDict>,
    on_message: Py<PyAny>,
    on_failure: Option<Py<PyAny>>,
}

struct State {
    core: ensue::Engine,
    moulds: Moulds,
    has_functions: bool,
}

/// What `Engine.unsubscribe` takes.
#[pyclass(frozen, module = "ensue")]
pub struct Subscription {
    /// No two engines use the same.
    number: u64,
    inner: ensue::Subscription,
}

#[pymethods]
impl Engine {
    #[new]
    #[pyo3(signature = (
        *, start=None, time_zone=None, causes=false, explain=None, on_message=None, on_failure=None, timeout=30.0,
        feedback_limit=None, step_limit=None, memory_limit=None, random_seed=0,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        py: Python,
        start: Option<&Bound<PyAny>>,
        time_zone: Option<&str>,
        causes: bool,
        explain: Option<u64>,
        on_message: Option<&Bound<PyAny>>,
        on_failure: Option<&Bound<PyAny>>,
        timeout: f64,
        feedback_limit: Option<u64>,
        step_limit: Option<u64>,
        memory_limit: Option<usize>,
        random_seed: u64,
    ) -> PyResult<Self> {
        let (reader, usual, tracks_causes) =
            (Reader::new(time_zone)?, Settings::default(), causes || explain.is_some());
        let settings = Settings {
            start: start.map_or(Ok(usual.start), |start| reader.time(start))?,
            calendar: ensue::Calendar { zone: reader.time_zone().unwrap_or(usual.calendar.zone), ..usual.calendar },
            feedback_limit: feedback_limit.unwrap_or(usual.feedback_limit),
            step_limit: step_limit.unwrap_or(usual.step_limit),
            memory_limit: memory_limit.unwrap_or(usual.memory_limit),
            random_seed,
            tracks_causes,
        };
        let mut core = match explain {
            Some(id) => ensue::Engine::explaining(settings, id),
            None => ensue::Engine::with(settings),
        };
        let outbox = Outbox::default();
        let (for_messages, for_rejections) = (outbox.clone(), outbox.clone());
        core.on_message(move |message| for_messages.push(Delivery::Message(message.into())));
        core.on_diverted(move |_, _, row| for_rejections.push(Delivery::Rejection(row.clone())));

        let patience = Duration::try_from_secs_f64(timeout);
        Ok(Self {
            turns: Turns::new(patience.map_err(|why| PyValueError::new_err(format!("timeout: {why}")))?),
            state: Mutex::new(State { core, moulds: Moulds::default(), has_functions: false }),
            outbox,
            tracks_causes,
            functions: Functions::new(py, reader.clone()),
            reader,
            subscribers: PyDict::new(py).unbind(),
            on_message: callback(on_message.unwrap_or(from_python!(py, "ensue._records", "log")?))?,
            on_failure: on_failure.map(callback).transpose()?,
        })
    }

    /// Lets rules that are deployed afterwards call a pure function, whose annotations give its types.
    #[pyo3(signature = (function, name=None))]
    fn register<'py>(&self, function: Bound<'py, PyAny>, name: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
        self.step(function.py(), |state| {
            self.functions.add(name, &function)?.register(&mut state.core);
            state.has_functions = true;
            Ok(())
        })?;
        Ok(function)
    }

    /// Starts all of a module's statements or none, and returns its name. `rules` is their text or a path.
    #[pyo3(signature = (rules, name=None, *, parameters=None))]
    fn deploy(
        &self,
        rules: &Bound<PyAny>,
        name: Option<String>,
        parameters: Option<&Bound<PyAny>>,
    ) -> PyResult<String> {
        let (py, (path, text), parameters) = (rules.py(), module(rules)?, self.reader.parameters(parameters)?);
        let (name, warnings) = self.change_rules(py, |core| {
            let name = name.or(path).unwrap_or_else(|| unused_name(core));
            core.deploy_with(&name, &text, parameters).map(|warnings| (name, warnings))
        })?;
        errors::warn(py, &warnings).map(|()| name)
    }

    /// Deploys rules in place of the module of that name, and keeps the state of the parts that have not changed.
    #[pyo3(signature = (rules, name, *, discard=false))]
    fn replace(&self, rules: &Bound<PyAny>, name: &str, discard: bool) -> PyResult<()> {
        let (py, (_, text)) = (rules.py(), module(rules)?);
        let replaced =
            self.change_rules(py, |core| core.replace(name, &text, Replace { discard, ..Replace::default() }))?;
        errors::warn(py, &replaced.warnings)
    }

    /// Stops a module's statements, and drops their state and subscribers.
    fn undeploy(&self, py: Python, name: &str) -> PyResult<()> {
        self.change_rules(py, |core| core.undeploy(name))
    }

    /// Every statement, in order of deployment.
    fn statements<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let class = from_python!(py, "ensue._records", "Statement")?;
        let statements: Vec<_> = self.step(py, |state| Ok(state.core.statements().cloned().collect()))?;
        let describe = |Statement { module, name, named, schema, .. }| {
            let columns = PyDict::new(py);
            for field in schema.iter().flat_map(|schema| &schema.fields) {
                columns.set_item(&field.name, field.ty.to_string())?;
            }
            class.call1((&*module, name, named, columns))
        };
        statements.into_iter().map(describe).collect()
    }

    /// Calls `subscriber` with each `Update` of a statement. With `mirror`, the first has its present rows.
    #[pyo3(signature = (statement, subscriber, *, module=None, mirror=false))]
    fn subscribe(
        &self,
        statement: &str,
        subscriber: &Bound<PyAny>,
        module: Option<&str>,
        mirror: bool,
    ) -> PyResult<Subscription> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (py, subscriber, number) = (subscriber.py(), callback(subscriber)?, MADE.fetch_add(1, Ordering::Relaxed));
        self.step(py, |State { core, .. }| {
            let statement = find(core, statement, module)?;
            let (id, line) = (statement.id, self.outbox.subscriber(number, statement));
            self.subscribers.bind(py).set_item(number, subscriber)?;
            let inner = if mirror { core.mirror(id, line) } else { core.subscribe(id, line) };
            Ok(Subscription { number, inner: inner.map_err(refusal)? })
        })
    }

    /// The subscriber is not called again, even with rows that are on their way.
    fn unsubscribe(&self, py: Python, subscription: &Subscription) -> PyResult<()> {
        self.call(py, |call| {
            if self.subscribers.bind(py).contains(subscription.number)? {
                call.step(|state| {
                    state.core.unsubscribe(subscription.inner);
                    Ok(())
                })?;
                self.subscribers.bind(py).del_item(subscription.number)?;
            }
            Ok(())
        })
    }

    /// Processes an event and all that it causes. With a `time`, the clock moves there first.
    #[pyo3(signature = (event_type, event, time=None, *, channel=""))]
    fn send(&self, event_type: &str, event: &Bound<PyAny>, time: Option<&Bound<PyAny>>, channel: &str) -> PyResult<()> {
        let time = time.map(|time| self.reader.time(time)).transpose()?;
        let send = |core: &mut ensue::Engine, event_type, row: &Row| match channel {
            "" => core.send(event_type, row).map_err(refusal),
            _ => core.send_on(channel, event_type, row).map_err(refusal),
        };
        self.call(event.py(), |call| {
            let held_up = call.step(|State { core, moulds, .. }| {
                moulds.with_event(core, &self.reader, (event_type, event), |core, event_type, row| {
                    match time {
                        // An event that is rejected does not move the clock.
                        Some(time) if time == core.now() || core.violation(row).is_some() => {}
                        Some(time) if core.next_timer().is_some_and(|due| due <= time) => {
                            return Ok(Some((time, event_type, row.duplicate())));
                        }
                        Some(time) => core.advance_to(time).map_err(refusal)?,
                        None => {}
                    }
                    send(core, event_type, row).map(|()| None)
                })
            })?;
            let Some((time, event_type, row)) = held_up else { return Ok(()) };
            call.advance_to(time)?;
            call.step(|state| send(&mut state.core, event_type, &row))
        })
    }

    /// Makes all of the changes of views, or none. Each is a view's name and a row with its `$op`.
    fn apply(&self, changes: &Bound<PyAny>) -> PyResult<()> {
        let py = changes.py();
        let changes: Vec<(String, Bound<PyAny>)> =
            changes.try_iter()?.map(|it| it?.extract()).collect::<PyResult<_>>()?;
        self.step(py, |State { core, moulds, .. }| {
            let mut rows = Vec::new();
            for (view, change) in &changes {
                rows.push(moulds.with_event(core, &self.reader, (view, change), |_, _, row| Ok(row.clone()))?);
            }
            core.apply(rows).map_err(refusal)
        })
    }

    /// Moves the clock. Each timer on the way fires at its own instant.
    fn advance_to(&self, time: &Bound<PyAny>) -> PyResult<()> {
        let (py, time) = (time.py(), self.reader.time(time)?);
        self.call(py, |call| call.advance_to(time))
    }

    /// The clock's reading, in epoch milliseconds.
    #[getter]
    fn now(&self, py: Python) -> PyResult<Time> {
        self.step(py, |state| Ok(state.core.now()))
    }

    /// When the next timer is due.
    #[getter]
    fn next_timer(&self, py: Python) -> PyResult<Option<Time>> {
        self.step(py, |state| Ok(state.core.next_timer()))
    }

    /// A statement's present result.
    #[pyo3(signature = (statement, *, module=None))]
    fn rows<'py>(&self, py: Python<'py>, statement: &str, module: Option<&str>) -> PyResult<Bound<'py, PyList>> {
        let (rows, time) = self.step(py, |State { core, .. }| {
            let id = find(core, statement, module)?.id;
            Ok((py.detach(|| core.rows(id)).map_err(refusal)?, core.now()))
        })?;
        Maker { tracks_causes: self.tracks_causes, rule: Some(statement), time }.rows(py, &rows)
    }

    /// Runs a select, insert, update or delete once, on named windows, tables and views.
    #[pyo3(signature = (text, parameters=None))]
    fn query<'py>(
        &self,
        py: Python<'py>,
        text: &str,
        parameters: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let parameters = self.reader.parameters(parameters)?;
        let (rows, time) = self.step(py, |State { core, .. }| {
            Ok((py.detach(|| core.query_with(text, &parameters)).map_err(refusal)?, core.now()))
        })?;
        Maker { tracks_causes: self.tracks_causes, rule: Some("query"), time }.rows(py, &rows)
    }

    /// What each rule has done with the event that `explain` names; `None` until that has come.
    #[pyo3(signature = (statement=None, *, module=None))]
    fn why_not(&self, py: Python, statement: Option<&str>, module: Option<&str>) -> PyResult<Option<String>> {
        self.step(py, |State { core, .. }| {
            let rule = statement.map(|name| find(core, name, module)).transpose()?;
            Ok(core.why_not(rule.map(|rule| rule.id)).map(|answer| answer.render(&Captions::default())))
        })
    }

    /// The rules, their state and the clock.
    fn snapshot<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let snapshot = self.step(py, |State { core, .. }| Ok(py.detach(move || ensue::Engine::snapshot(core))))?;
        Ok(PyBytes::new(py, &snapshot))
    }

    /// Replaces the rules, their state and the clock. Register functions first, and subscribe afterwards.
    fn restore(&self, py: Python, snapshot: &[u8]) -> PyResult<()> {
        self.change_rules(py, |core| core.restore(snapshot))
    }

    /// Every cycle through an engine has a dict or a function in it, which the collector can clear.
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.subscribers)?;
        visit.call(&self.functions.callables)?;
        visit.call(&self.on_message)?;
        visit.call(&self.on_failure)
    }
}

impl Engine {
    /// Without the GIL, since compiling can take long.
    fn change_rules<T: Send>(
        &self,
        py: Python,
        change: impl FnOnce(&mut ensue::Engine) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        self.step(py, |State { core, moulds, .. }| {
            moulds.clear();
            py.detach(|| change(core)).map_err(refusal)
        })
    }
}

/// The path, if it is one, and the text.
fn module(rules: &Bound<PyAny>) -> PyResult<(Option<String>, String)> {
    from_python!(rules.py(), "ensue._convert", "module")?.call1((rules,))?.extract()
}

fn unused_name(core: &ensue::Engine) -> String {
    let taken: foldhash::HashSet<_> = core.modules().map(|(name, _)| name).collect();
    crate::run::unused_name("rules", |name| taken.contains(name))
}

fn find<'a>(core: &'a ensue::Engine, name: &str, module: Option<&str>) -> PyResult<&'a Statement> {
    let Some(module) = module else { return core.statement(name).map_err(refusal) };
    let found = core.statements_of(module).find(|statement| statement.name == name);
    found.ok_or_else(|| refusal(Error::UnknownStatement(name.to_owned())))
}

fn callback(object: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    let is_async = from_python!(object.py(), "inspect", "iscoroutinefunction")?.call1((object,))?.is_truthy()?;
    match (object.is_callable(), is_async) {
        (true, false) => Ok(object.clone().unbind()),
        (true, true) => Err(PyTypeError::new_err("a callback cannot be async, since nothing would await it")),
        (false, _) => Err(PyTypeError::new_err(format!("{} is not callable", object.repr()?))),
    }
}
