//! One run of a fresh engine over a job's inputs. The clock starts at the first valid event, so the rules cannot start
//! until that has been read.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ensue::{Diverted, Message, Row, Time, Update};
use ensue_io::write::{Op, each_row};
use ensue_io::{Batch, Event, Events, Next, Problem};

use crate::{Error, Job, Started};

/// How long a clock that stands for a real one runs on. A repeating timer would keep it going for ever.
const AFTERMATH_MS: Time = 60_000;
/// How far the clock may move between two pauses, and so the most instants at which timers can fire meanwhile.
const STRIDE_MS: Time = 60_000;
/// How many events are sent between two pauses.
const STRIDE_EVENTS: usize = 128;

/// Takes what a pass puts out.
pub trait Audience: Send + 'static {
    /// `stream` is a place in [`Job::printed`].
    fn row(&mut self, stream: usize, time: Time, op: Op, row: &Row);

    fn message(&mut self, message: Message);

    fn diverted(&mut self, stream: Diverted, time: Time, row: &Row);

    fn remark(&mut self, note: &Problem);
}

pub struct Pass<'a, A> {
    job: &'a Job,
    /// Shared with the engine's subscribers.
    audience: Arc<Mutex<A>>,
    /// From the first event on.
    pub started: Option<Started>,
    /// Until then, this one checks and orders the input, and runs no rule on it. It is made only if it is needed.
    pub standby: Option<Started>,
}

impl<'a, A: Audience> Pass<'a, A> {
    pub fn new(job: &'a Job, audience: Arc<Mutex<A>>) -> Self {
        Self { job, audience, started: None, standby: None }
    }

    /// Sends all the events of files or frames, and then runs the clock on. `pause` is called every few events and
    /// timers, and its error ends the pass.
    pub fn replay<E: From<Error>>(
        &mut self,
        events: &mut Events,
        until: Option<Time>,
        pause: &mut impl FnMut(&mut Started) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.job.options.time_field.is_none() {
            self.begin(0)?;
        }
        while let Next::Batch(batch) = events.next(Duration::MAX).map_err(Error::from)? {
            let Some(started) = self.prepare_for(batch)? else { continue };
            for (events, rejected) in batch.runs() {
                for events in events.chunks(STRIDE_EVENTS) {
                    send_pausing(started, events, pause)?;
                }
                if let Some(rejected) = rejected {
                    started.reject(rejected, batch.read_at);
                    pause(started)?;
                }
            }
        }
        self.begin_at_last(until)?;
        let end = self.end(until);
        let Some(started) = &mut self.started else { return Ok(()) };
        match end {
            Some(end) if end < started.engine.now() => Err(Error::EndsEarly.into()),
            Some(end) => advance_pausing(started, end, pause).and_then(|()| pause(started)),
            None => pause(started),
        }
    }

    /// The engine that is to take a batch in time order, unless that has no records.
    pub fn prepare_for(&mut self, batch: &Batch) -> Result<Option<&mut Started>, Error> {
        batch.notes.iter().for_each(|note| lock(&self.audience).remark(note));
        for event in &batch.events {
            if self.started.is_some() {
                break;
            }
            if event.record.is_none() || self.current()?.engine.violation(&event.row).is_none() {
                self.begin(event.time)?;
            }
        }
        (!batch.events.is_empty() || !batch.rejected.is_empty()).then(|| self.current()).transpose()
    }

    /// Starts the rules, with the clock at that time.
    pub fn begin(&mut self, time: Time) -> Result<(), Error> {
        let subscriber = |stream, is_view| {
            let audience = self.audience.clone();
            move |update: Update| {
                let mut audience = lock(&audience);
                each_row(update.inserted, update.removed, is_view, |op, row| {
                    audience.row(stream, update.time, op, row)
                });
            }
        };
        let audience = self.audience.clone();
        let started = self.job.start(time, subscriber, move |message| lock(&audience).message(message))?;
        let started = self.started.insert(started);
        divert(started, self.audience.clone());
        if let Some(standby) = self.standby.take() {
            started.engine.take_over(standby.engine);
        }
        Ok(())
    }

    /// After input that had no valid event, starts the rules if monitors or rejected records give them work.
    pub fn begin_at_last(&mut self, until: Option<Time>) -> Result<(), Error> {
        if self.started.is_none() && self.job.monitor_types.is_some() {
            self.begin(0)?;
        } else if self.standby.as_ref().is_some_and(|standby| standby.engine.accounts().received > 0) {
            self.begin(until.unwrap_or(0))?;
        }
        Ok(())
    }

    /// The time that the clock is to run on to, after the last event.
    pub fn end(&self, until: Option<Time>) -> Option<Time> {
        let now = self.started.as_ref()?.engine.now();
        until.or(self.job.outlasts_its_input.then(|| now + AFTERMATH_MS))
    }

    /// The engine that takes the input.
    pub fn current(&mut self) -> Result<&mut Started, Error> {
        match (&mut self.started, &mut self.standby) {
            (Some(current), _) | (_, Some(current)) => Ok(current),
            (_, none) => {
                let standby = none.insert(self.job.start(0, |_, _| |_: Update| {}, |_| {})?);
                standby.engine.hold_input();
                divert(standby, self.audience.clone());
                Ok(standby)
            }
        }
    }
}

fn divert(started: &mut Started, audience: Arc<Mutex<impl Audience>>) {
    started.engine.on_diverted(move |stream, time, row| lock(&audience).diverted(stream, time, row));
}

fn lock<A>(audience: &Mutex<A>) -> MutexGuard<'_, A> {
    audience.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn send_pausing<E>(
    started: &mut Started,
    events: &[Event],
    pause: &mut impl FnMut(&mut Started) -> Result<(), E>,
) -> Result<(), E> {
    if events.last().is_none_or(|last| last.time <= started.engine.now().saturating_add(STRIDE_MS)) {
        started.send_run(events);
        return pause(started);
    }
    for event in events {
        // An event that is rejected does not move the clock.
        if event.record.is_none() || started.engine.violation(&event.row).is_none() {
            advance_pausing(started, event.time, pause)?;
        }
        started.send_run(std::slice::from_ref(event));
    }
    pause(started)
}

/// Moves the clock if the time is later, and calls `pause` on the way if that is long and has timers.
fn advance_pausing<E>(
    started: &mut Started,
    time: Time,
    pause: &mut impl FnMut(&mut Started) -> Result<(), E>,
) -> Result<(), E> {
    while let Some(due) = started.engine.next_timer()
        && let stop = due.max(started.engine.now()).saturating_add(STRIDE_MS)
        && stop < time
    {
        started.advance_to(stop);
        pause(started)?;
    }
    started.advance_to(time);
    Ok(())
}
