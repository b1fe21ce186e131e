//! Threads take turns at an engine, in the order that they came.
//!
//! A turn lasts through the subscribers, which may call the engine again. A thread that waits has released the GIL,
//! hears Ctrl-C and gives up in the end, so threads that wait for each other get an exception and not a deadlock.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::{errors, lock};

/// How often a thread that waits or works without the GIL looks for a signal.
pub const SIGNAL_PATIENCE: Duration = Duration::from_millis(50);

pub struct Turns {
    /// The first has the turn.
    queue: Mutex<VecDeque<Thread>>,
    patience: Duration,
}

pub struct Turn<'a> {
    /// `None` within another turn of the same thread.
    outermost: Option<(&'a Turns, thread::ThreadId)>,
}

impl Turns {
    pub fn new(patience: Duration) -> Self {
        Self { queue: Mutex::default(), patience }
    }

    #[inline]
    pub fn take(&self, py: Python) -> PyResult<Turn<'_>> {
        let (thread, mut queue) = (thread::current(), lock(&self.queue));
        let (id, holder) = (thread.id(), queue.front().map(Thread::id));
        if holder == Some(id) {
            return Ok(Turn { outermost: None });
        }
        queue.push_back(thread);
        drop(queue);
        let turn = Turn { outermost: Some((self, id)) };
        if holder.is_some() {
            self.wait(py, id)?;
        }
        Ok(turn)
    }

    #[cold]
    fn wait(&self, py: Python, id: thread::ThreadId) -> PyResult<()> {
        let began = Instant::now();
        while lock(&self.queue).front().map(Thread::id) != Some(id) {
            let Some(left) = self.patience.checked_sub(began.elapsed()) else {
                let seconds = self.patience.as_secs_f64();
                return Err(errors::busy(format!("other threads have kept the engine for {seconds} seconds")));
            };
            py.detach(|| thread::park_timeout(left.min(SIGNAL_PATIENCE)));
            py.check_signals()?;
        }
        Ok(())
    }
}

impl Turn<'_> {
    pub fn is_outermost(&self) -> bool {
        self.outermost.is_some()
    }
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        let Some((turns, id)) = self.outermost else { return };
        let mut queue = lock(&turns.queue);
        // A signal's handler can join the queue while its thread is waiting in it already.
        if let Some(place) = queue.iter().rposition(|thread| thread.id() == id) {
            queue.remove(place);
        }
        queue.front().inspect(|next| next.unpark());
    }
}
