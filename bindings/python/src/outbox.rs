//! What an engine has put out, on its way to Python.
//!
//! No subscriber runs while the engine is at work. Its output waits here until the step is complete, so a subscriber
//! can call the engine, or raise, and find it whole.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ensue::{Content, Level, Row, Statement, Time, Update};
use pyo3::prelude::*;

use crate::rows::Maker;
use crate::{from_python, lock};

#[derive(Clone, Default)]
pub struct Outbox(Arc<Mutex<VecDeque<Delivery>>>);

pub enum Delivery {
    Step(u64, Step),
    /// The subscriber of that number will get nothing more.
    End(u64),
    Message(Message),
    Rejection(Row),
    Failure(PyErr),
}

pub struct Step {
    statement: Arc<str>,
    is_view: bool,
    time: Time,
    inserted: Vec<Row>,
    removed: Vec<Row>,
}

pub struct Message {
    time: Time,
    monitor: String,
    channel: Option<String>,
    event: Option<Row>,
    text: Option<String>,
    level: Option<Level>,
}

/// Tells when the engine has dropped a subscriber.
struct Line {
    outbox: Outbox,
    number: u64,
}

impl Outbox {
    pub fn push(&self, delivery: Delivery) {
        lock(&self.0).push_back(delivery);
    }

    #[inline]
    pub fn pop(&self) -> Option<Delivery> {
        lock(&self.0).pop_front()
    }

    pub fn subscriber(&self, number: u64, statement: &Statement) -> impl FnMut(Update) + Send + use<> {
        let (line, name, is_view) = (Line { outbox: self.clone(), number }, statement.name.as_str(), statement.is_view);
        let statement = Arc::<str>::from(name);
        move |Update { time, inserted, removed, .. }| {
            let (statement, inserted, removed) = (statement.clone(), inserted.to_vec(), removed.to_vec());
            line.send(Step { statement, is_view, time, inserted, removed });
        }
    }
}

impl Line {
    fn send(&self, step: Step) {
        self.outbox.push(Delivery::Step(self.number, step));
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.outbox.push(Delivery::End(self.number));
    }
}

impl Step {
    /// As an `Update`.
    pub fn object<'py>(&self, py: Python<'py>, tracks_causes: bool) -> PyResult<Bound<'py, PyAny>> {
        let maker = Maker { tracks_causes, rule: Some(&self.statement), time: self.time };
        let changes = self.is_view.then(|| {
            let changes = ensue_model::view::changes(&self.inserted, &self.removed);
            changes.map(|(op, row)| Ok((op.name(), maker.row(py, row)?))).collect::<PyResult<Vec<_>>>()
        });
        let (inserted, removed) = (maker.rows(py, &self.inserted)?, maker.rows(py, &self.removed)?);
        let parts = (&*self.statement, self.time, inserted, removed, changes.transpose()?);
        from_python!(py, "ensue._records", "Update")?.call1(parts)
    }
}

impl From<ensue::Message<'_>> for Message {
    fn from(message: ensue::Message) -> Self {
        let (channel, event, text, level) = match message.content {
            Content::Event { channel, event } => (Some(channel.into()), Some(event.clone()), None, None),
            Content::Text { channel, text } => (Some(channel.into()), None, Some(text.into()), None),
            Content::Log { level, text } => (None, None, Some(text.into()), level),
        };
        Self { time: message.time, monitor: message.monitor.to_owned(), channel, event, text, level }
    }
}

impl Message {
    pub fn object<'py>(&self, py: Python<'py>, tracks_causes: bool) -> PyResult<Bound<'py, PyAny>> {
        let maker = Maker { tracks_causes, rule: None, time: self.time };
        let event = self.event.as_ref().map(|event| maker.row(py, event)).transpose()?;
        let type_name = self.event.as_ref().map(|event| event.underlying().schema().name.clone());
        let level = self.level.map(|level| format!("{level:?}").to_uppercase());
        let parts = (self.time, &self.monitor, &self.channel, type_name, event, &self.text, level);
        from_python!(py, "ensue._records", "Message")?.call1(parts)
    }
}
