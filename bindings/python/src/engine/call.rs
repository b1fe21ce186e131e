//! One call of an engine from Python: it takes its turn, does its work, delivers the output, and raises what went wrong.

use std::sync::TryLockError;

use ensue::Time;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use super::{Engine, State};
use crate::outbox::Delivery;
use crate::turns::Turn;
use crate::{errors, from_python};

/// Of the errors that follow the first in one call, so many are noted on it, and the rest counted.
const MOST_NOTED: usize = 10;

pub struct Call<'a, 'py> {
    py: Python<'py>,
    engine: &'a Engine,
    turn: Turn<'a>,
    /// From callbacks, and failures that none has taken.
    errors: Vec<PyErr>,
    error_count: usize,
}

impl Engine {
    #[inline]
    pub(super) fn call<T>(&self, py: Python, work: impl FnOnce(&mut Call) -> PyResult<T>) -> PyResult<T> {
        let mut call = Call { py, engine: self, turn: self.turns.take(py)?, errors: Vec::new(), error_count: 0 };
        let outcome = match work(&mut call) {
            // What has not been delivered waits for the next call.
            Err(interruption) if !interruption.is_instance_of::<PyException>(py) => Err(interruption),
            outcome => call.deliver().and(outcome),
        };
        if call.errors.is_empty() { outcome } else { Err(call.sum_up(outcome.err())) }
    }

    /// A call that is one step of the engine.
    #[inline]
    pub(super) fn step<T>(&self, py: Python, work: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        self.call(py, |call| call.step(work))
    }
}

impl Call<'_, '_> {
    #[inline]
    pub fn step<T>(&mut self, work: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        // It is this thread's turn, so only this thread can hold the lock.
        let mut state = self.engine.state.try_lock().map_err(|refusal| match refusal {
            TryLockError::WouldBlock => {
                errors::busy("the engine is in the middle of a step, so a function in a rule cannot call it".into())
            }
            TryLockError::Poisoned(_) => errors::error("the engine cannot be used after an internal error".into()),
        })?;
        let outcome = work(&mut state);
        let (failures, has_functions) = (state.core.take_failures(), state.has_functions);
        drop(state);
        if failures.is_empty() && !has_functions {
            return outcome;
        }
        let mut raised = self.engine.functions.take_raised();
        for failure in &failures {
            self.engine.outbox.push(Delivery::Failure(raised.explain(self.py, errors::failure(failure))));
        }
        raised.interruption.take().map_or_else(|| outcome.map_err(|error| raised.explain(self.py, error)), Err)
    }

    /// Stops at each timer, so that subscribers find the clock at their rows' time and Ctrl-C is heard.
    pub fn advance_to(&mut self, time: Time) -> PyResult<()> {
        let mut is_under_way = false;
        loop {
            let now = self.step(|State { core, .. }| {
                let stop = core.next_timer().map_or(time, |due| due.max(core.now().saturating_add(1)).min(time));
                // A subscriber may have moved the clock further already.
                core.advance_to(if is_under_way { stop.max(core.now()) } else { stop }).map_err(errors::refusal)?;
                Ok(core.now())
            })?;
            self.deliver()?;
            if now >= time {
                return Ok(());
            }
            self.py.check_signals()?;
            is_under_way = true;
        }
    }

    /// Only an interruption ends it early. A call from a subscriber leaves its output in the queue, behind that of the
    /// call around it.
    #[inline]
    fn deliver(&mut self) -> PyResult<()> {
        while self.turn.is_outermost()
            && let Some(delivery) = self.engine.outbox.pop()
        {
            match self.hand_over(delivery) {
                Err(interruption) if !interruption.is_instance_of::<PyException>(self.py) => return Err(interruption),
                Err(error) => {
                    self.error_count += 1;
                    self.errors.extend((self.errors.len() <= MOST_NOTED).then_some(error));
                }
                Ok(()) => {}
            }
            self.py.check_signals()?;
        }
        Ok(())
    }

    fn hand_over(&self, delivery: Delivery) -> PyResult<()> {
        let (py, Engine { subscribers, on_message, on_failure, tracks_causes, .. }) = (self.py, self.engine);
        let report = |failure: PyErr| match on_failure {
            Some(handler) => handler.call1(py, (failure,)).map(drop),
            None => Err(failure),
        };
        match delivery {
            Delivery::Step(number, step) => match subscribers.bind(py).get_item(number)? {
                Some(subscriber) => subscriber.call1((step.object(py, *tracks_causes)?,)).map(drop),
                None => Ok(()),
            },
            Delivery::End(number) => subscribers.bind(py).call_method1("pop", (number, py.None())).map(drop),
            Delivery::Message(message) => on_message.call1(py, (message.object(py, *tracks_causes)?,)).map(drop),
            Delivery::Rejection(row) => report(errors::rejection(&row)),
            Delivery::Failure(failure) => report(failure),
        }
    }

    /// The call's own error, or else the first of the others, with the rest as its notes.
    #[cold]
    fn sum_up(mut self, own: Option<PyErr>) -> PyErr {
        let unlisted = self.error_count - self.errors.len();
        let first = own.unwrap_or_else(|| self.errors.remove(0));
        let note = from_python!(self.py, "ensue._errors", "note_others");
        note.and_then(|note| note.call1((first.value(self.py), self.errors, unlisted))).err().unwrap_or(first)
    }
}
