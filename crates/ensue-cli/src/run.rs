//! `ensue run`: runs rules over files or a pipe, and prints their rows.

mod connected;
mod live;
mod output;
mod printer;
mod signals;
mod tally;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ensue::{Diverted, Level, Time};
use ensue_io::write::each_row;
use ensue_io::write::{Stream, Writer};
use ensue_io::{Batch, Events, Feed, Next, Progress};

use self::output::Output;
use self::printer::{Halt, Printer};
use self::tally::Tally;
use crate::failure::{Failure, say};
use crate::job::{Job, JobArgs, Started, parse_shards};
use crate::messages::parse_level;
use crate::serve::Tables;

/// How long a clock that stands for a real one runs on. A repeating timer would keep it going for ever.
const AFTERMATH_MS: Time = 60_000;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    output: Output,
    /// Add to each row the ids of the input events that it derives from
    #[arg(long)]
    causes: bool,
    /// After the last event, run the clock on to this date or these epoch milliseconds
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// The least severe of monitors' log lines to show: CRIT, FATAL, ERROR, WARN, INFO, DEBUG or TRACE
    #[arg(long, value_name = "LEVEL", default_value = "INFO", value_parser = parse_level)]
    log_level: Level,
    /// Split the work between so many threads, for rules that `check --partitioning` allows
    #[arg(long, value_name = "COUNT", value_parser = parse_shards)]
    shards: Option<usize>,
    /// A TOML file of sources and sinks, and of these options
    #[arg(long, value_name = "FILE")]
    config: Option<std::path::PathBuf>,
    #[command(flatten)]
    job: JobArgs,
}

impl Run {
    pub fn run(mut self) -> Result<(), Failure> {
        self.output.check()?;
        let tables = self.config.as_deref().map(Tables::read).transpose()?.unwrap_or_default();
        self.job.has_sources = !tables.wiring.sources.is_empty();
        let mut job = Job::prepare(self.job, self.causes)?;
        let until = parse_until(&job, self.until)?;
        let has_connectors = !tables.wiring.sources.is_empty() || !tables.wiring.sinks.is_empty();
        self.shards.map_or(Ok(()), |count| job.split(count, has_connectors))?;
        if has_connectors {
            return connected::run(&job, tables, until, &self.output);
        }

        let mut feed = job.feed.clone();
        if feed.has_pipe() {
            // A pipe cannot be read again, and its rows must not wait.
            feed.settle()?;
        }
        #[cfg(unix)]
        if feed.has_pipe() || self.output.is_columnar() {
            signals::end_input_on_signal(feed.clone())?;
        }
        let tally = loop {
            let mut pass = Pass::new(&job, feed, &self.output, self.log_level)?;
            let outcome = pass.run(until);
            pass.printer().close(outcome.as_ref().err());
            match outcome {
                Ok(tally) => {
                    // Freeing the rules' state piece by piece would only delay the exit.
                    std::mem::forget(pass);
                    break tally;
                }
                Err(Halt::Again(sorting)) => feed = sorting,
                Err(Halt::Failed(failure)) => return Err(failure),
            }
        };
        say(tally);
        if signals::is_cut_short() {
            return Err(Failure::Fault("interrupted; the output has the rows so far".to_owned()));
        }
        if tally.has_faults() { Err(Failure::Reported) } else { Ok(()) }
    }
}

fn parse_until(job: &Job, text: Option<String>) -> Result<Option<Time>, Failure> {
    let until = text.map(|text| job.options.parse_time(&text)).transpose();
    until.map_err(|why| Failure::call(format!("--until: {why}")))
}

/// Runs a job whose feed is settled as `run` would, but into the writer. Gives the engine, if there was an event to start
/// it, and whether a record or a rule was at fault.
pub fn replay(job: &Job, until: Option<String>, writer: Box<dyn Writer>) -> Result<(Option<Started>, bool), Failure> {
    let mut pass = Pass::with_printer(job, job.feed.clone(), Printer::new(writer, job.feed.clone(), Level::Error));
    let outcome = pass.run(parse_until(job, until)?);
    pass.printer().close(outcome.as_ref().err());
    match outcome {
        Ok(tally) => Ok((pass.started, tally.has_faults())),
        Err(Halt::Again(_)) => Err(Failure::Fault("an input changed while it was being read".to_owned())),
        Err(Halt::Failed(failure)) => Err(failure),
    }
}

/// One run of a fresh engine over the inputs.
struct Pass<'a> {
    job: &'a Job,
    feed: Feed,
    /// Shared with the engine's subscribers.
    printer: Arc<Mutex<Printer>>,
    /// From the first event on, since that sets the clock.
    started: Option<Started>,
    /// Until then, this one checks and orders the input, and runs no rule on it. It is made only if it is needed.
    standby: Option<Started>,
    failures: u64,
}

impl<'a> Pass<'a> {
    fn new(job: &'a Job, feed: Feed, output: &Output, log_level: Level) -> Result<Self, Failure> {
        let mut streams = job.printed.clone();
        // The other formats would have columns or event types that only a fault fills.
        let diverted = (output.is_json() || job.time_order.is_some()).then_some(streams.len());
        if diverted.is_some() {
            streams.extend(Diverted::ALL.map(|it| Stream { name: it.name().to_owned(), schema: it.schema() }));
        }
        let mut printer = Printer::new(output.writer(job, &streams)?, feed.clone(), log_level);
        printer.first_diverted = diverted;
        Ok(Self::with_printer(job, feed, printer))
    }

    fn with_printer(job: &'a Job, feed: Feed, mut printer: Printer) -> Self {
        printer.expects_disorder = job.time_order.is_some();
        Self { job, feed, printer: Arc::new(Mutex::new(printer)), started: None, standby: None, failures: 0 }
    }

    fn run(&mut self, until: Option<Time>) -> Result<Tally, Halt> {
        if self.job.is_live {
            self.run_live()?;
        } else {
            self.run_in_order()?;
        }
        let is_cut_short = signals::is_cut_short();
        if is_cut_short && !self.feed.is_settled() && !self.feed.settle()? {
            return Err(
                Failure::Fault("interrupted before the input was sorted, so nothing is written".to_owned()).into()
            );
        }
        if self.started.is_none() && self.job.monitor_types.is_some() {
            self.begin(0)?;
        } else if self.standby.as_ref().is_some_and(|standby| standby.engine.accounts().received > 0) {
            self.begin(until.unwrap_or(0))?;
        }
        match (&mut self.started, until) {
            // A timer must not fire for want of events that were never read.
            _ if is_cut_short => {}
            (Some(started), Some(until)) if until >= started.engine.now() => started.advance_to(until),
            (Some(_), Some(_)) => self.printer().note("--until is before the last event, so it changes nothing"),
            (Some(started), None) if self.job.outlasts_its_input => {
                started.advance_to(started.engine.now() + AFTERMATH_MS);
            }
            _ => {}
        }
        self.pause(&Progress::default())?;
        let mut printer = self.printer();
        printer.finish()?;
        let (accounts, timers) = self.started.as_ref().map(Started::accounts).unwrap_or_default();
        let expects_disorder = self.job.time_order.is_some();
        Ok(Tally {
            accounts,
            expects_disorder,
            failures: self.failures,
            rows: printer.row_count,
            timers: timers as u64,
        })
    }

    fn run_in_order(&mut self) -> Result<(), Halt> {
        let (mut events, is_on_the_wall_clock) = (self.feed.start(), self.job.is_on_the_wall_clock);
        if is_on_the_wall_clock {
            self.begin(wall_clock())?;
        } else if self.job.options.time_field.is_none() {
            self.begin(0)?;
        }
        // What monitors put out as they load must not wait for a pipe.
        if self.job.monitor_types.is_some() {
            self.pause(events.progress())?;
        }
        while !signals::is_cut_short() && self.step(&mut events, is_on_the_wall_clock)? {
            self.pause(events.progress())?;
        }
        Ok(())
    }

    /// Sends one batch, or waits for the next timer. Returns whether more may follow.
    fn step(&mut self, events: &mut Events, is_on_the_wall_clock: bool) -> Result<bool, Halt> {
        let timer = self.started.as_ref().filter(|_| is_on_the_wall_clock).and_then(|it| it.engine.next_timer());
        let wait = |due: Time| Duration::from_millis(due.saturating_sub(wall_clock()).max(0).unsigned_abs());
        let next = match events.next(timer.map_or(Duration::MAX, wait)) {
            Err(ensue_io::Error::OutOfOrder { .. }) => {
                self.feed.settle()?;
                return Err(Halt::Again(self.feed.clone()));
            }
            next => next?,
        };
        if let Some(started) = self.started.as_mut().filter(|_| is_on_the_wall_clock) {
            started.advance_to(wall_clock());
        }
        let Next::Batch(batch) = next else { return Ok(matches!(next, Next::Idle)) };

        batch.notes.iter().for_each(|note| self.printer().note(note));
        if self.started.is_none() {
            self.begin_at_first_valid(batch)?;
        }
        if !batch.events.is_empty() || !batch.rejected.is_empty() {
            self.current()?.send_all(batch);
        }
        Ok(true)
    }

    fn begin_at_first_valid(&mut self, batch: &Batch) -> Result<(), Halt> {
        for event in &batch.events {
            if event.record.is_none() || self.current()?.engine.violation(&event.row).is_none() {
                return self.begin(event.time);
            }
        }
        Ok(())
    }

    /// Starts the rules, with the clock at that time.
    fn begin(&mut self, time: Time) -> Result<(), Halt> {
        let started = self.started.insert(start(self.job, time, &self.printer)?);
        if let Some(standby) = self.standby.take() {
            started.engine.take_over(standby.engine);
        }
        Ok(())
    }

    /// The engine that takes the input.
    fn current(&mut self) -> Result<&mut Started, Halt> {
        match (&mut self.started, &mut self.standby) {
            (Some(current), _) | (_, Some(current)) => Ok(current),
            (_, none) => {
                let standby = none.insert(self.job.start(0, |_, _| |_: ensue::Update| {}, |_| {})?);
                standby.engine.hold_input();
                print_diverted(standby, &self.printer);
                Ok(standby)
            }
        }
    }

    fn pause(&mut self, progress: &Progress) -> Result<(), Halt> {
        let mut printer = lock(&self.printer);
        for failure in self.started.iter_mut().flat_map(Started::take_failures) {
            self.failures += failure.count;
            printer.fault("error", failure);
        }
        printer.pause(progress.done())
    }

    fn printer(&self) -> MutexGuard<'_, Printer> {
        lock(&self.printer)
    }
}

fn start(job: &Job, time: Time, printer: &Arc<Mutex<Printer>>) -> Result<Started, Failure> {
    let subscriber = |stream, is_view| {
        let printer = printer.clone();
        move |update: ensue::Update| {
            let mut printer = lock(&printer);
            each_row(update.inserted, update.removed, is_view, |op, row| printer.row(stream, update.time, op, row));
        }
    };
    let for_messages = printer.clone();
    let mut started = job.start(time, subscriber, move |message| lock(&for_messages).message(message))?;
    print_diverted(&mut started, printer);
    Ok(started)
}

fn print_diverted(started: &mut Started, printer: &Arc<Mutex<Printer>>) {
    let printer = printer.clone();
    started.engine.on_diverted(move |stream, time, row| lock(&printer).diverted(stream, time, row));
}

fn lock(printer: &Mutex<Printer>) -> MutexGuard<'_, Printer> {
    printer.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wall_clock() -> Time {
    jiff::Timestamp::now().as_millisecond()
}
