//! Live input, put in the order in which it occurred.

mod least;
mod queue;
mod stage;

use std::time::Duration;

use ensue_model::{Header, Origin, Resolution, Row, Time};

use self::queue::Waiting;
use self::stage::{Limits, Refusal};
pub(crate) use self::stage::{Saved as SavedStage, Stage};
use crate::views::is_for_view;
use crate::{Engine, Error, EventType};

/// Rows that are kept for [`Engine::spare_row`].
const MOST_SPARES: usize = 4096;
/// How far a sender's clock may be ahead, where there is no horizon. It is less than any wrong time zone makes.
const USUAL_LEAD: Duration = Duration::from_secs(15 * 60);

/// How [`Engine::receive`] orders events. The default waits for nothing but other sources, and doubts only a time well after its [detection](Arrival::detected).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOrder {
    /// How far an event may be behind the latest of its source.
    pub lateness: Duration,
    /// After so much [silence](Engine::listened), a source is not waited for.
    pub idle: Option<Duration>,
    /// An event that is this much and the lateness ahead of its source is not believed until others bear it out. With
    /// none, that holds only of one that is 15 minutes ahead both of its source and of its [detection](Arrival::detected).
    /// With `Duration::MAX`, every time is believed.
    pub horizon: Option<Duration>,
    /// With more events than this waiting, the earliest waits no longer.
    pub most_waiting: usize,
}

/// One of an engine's sources. It stays good through a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceId(usize);

/// What is known of an event as it arrives. It becomes the event's [`Header`], unless the row has one.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub source: SourceId,
    /// `None` for the next id.
    pub id: Option<u64>,
    pub occurred: Time,
    /// The wall clock's reading. A lone event that is dated far ahead of it is not believed.
    pub detected: Time,
}

impl Default for TimeOrder {
    fn default() -> Self {
        Self { lateness: Duration::ZERO, idle: None, horizon: None, most_waiting: 1_000_000 }
    }
}

impl TimeOrder {
    /// With a horizon of an hour. A source is idle after as long as the lateness, and at least two seconds.
    pub fn within(lateness: Duration) -> Self {
        let (idle, horizon) = (lateness.max(Duration::from_secs(2)), Duration::from_secs(3600));
        Self { lateness, idle: Some(idle), horizon: Some(horizon), ..Self::default() }
    }

    fn limits(self, resolution: Resolution) -> Limits {
        let ticks = |length| ticks(length, resolution);
        let Self { lateness, idle, horizon, most_waiting } = self;
        Limits { lateness: ticks(lateness), idle: idle.map(ticks), horizon: horizon.map(ticks), most_waiting }
    }
}

impl Stage {
    pub(crate) fn of(resolution: Resolution) -> Self {
        Self::new(TimeOrder::default().limits(resolution), ticks(USUAL_LEAD, resolution))
    }
}

impl Arrival {
    /// Of an event that gets the next id, and was detected as it occurred.
    pub fn at(occurred: Time, source: SourceId) -> Self {
        Self { source, id: None, occurred, detected: occurred }
    }
}

impl Engine {
    /// Sets how events are ordered from now on. A snapshot keeps it.
    pub fn order_by_time(&mut self, order: TimeOrder) {
        self.intake.stage.set_limits(order.limits(self.settings.calendar.resolution));
        self.release();
    }

    /// Opens the source of that name, if it is not open, and waits for it afresh. Of events at one time, those of the
    /// source that was first opened go first.
    pub fn open_source(&mut self, name: &str) -> SourceId {
        SourceId(self.intake.stage.open(name))
    }

    /// Waits for the source no more. When the last is closed, every event is released, and the clock stops at the last.
    pub fn close_source(&mut self, source: SourceId) -> Result<(), Error> {
        self.with_source(source, Stage::close)
    }

    /// Takes an event that may be out of order. Then it moves the clock as far as is safe, processing the events on the
    /// way. An event that comes too late goes to the stream `Late`, and one that is not valid to `Rejected`.
    ///
    /// ```
    /// use std::time::Duration;
    /// use ensue::{Arrival, Engine, TimeOrder};
    ///
    /// let mut engine = Engine::new();
    /// engine.deploy("m", "create schema Tick(n int); @name('last') select n from Tick#lastevent")?;
    /// engine.order_by_time(TimeOrder::within(Duration::from_secs(5)));
    /// let (feed, tick) = (engine.open_source("feed"), engine.event_type("Tick")?);
    /// for (n, occurred) in [(2, 2000), (1, 1000), (3, 9000), (0, 500)] {
    ///     engine.receive(Arrival::at(occurred, feed), tick, tick.event([n.into()])?)?;
    /// }
    /// let accounts = engine.accounts();
    /// assert_eq!((engine.now(), accounts.processed, accounts.waiting, accounts.late), (4000, 2, 1, 1));
    /// assert_eq!(engine.rows(engine.statement("last")?.id)?[0].values(), [2.into()]);
    /// # Ok::<(), ensue::Error>(())
    /// ```
    #[inline]
    pub fn receive(&mut self, arrival: Arrival, event_type: EventType, row: Row) -> Result<(), Error> {
        let (source, stream) = (self.open(arrival.source)?, self.stream_for(event_type, &row)?);
        self.intake.taken += 1;
        let (position, time, detected) = (self.intake.received(), arrival.occurred, arrival.detected);
        let mut event = Waiting { time, position, id: arrival.id.unwrap_or(position), detected, stream, row };
        if self.intake.is_guarded && !self.passes(source, &mut event) {
            return Ok(());
        }
        self.intake.stage.push(source, event);
        self.release();
        Ok(())
    }

    /// Says that the source will send nothing earlier than `time`: a heartbeat or a watermark.
    pub fn promise(&mut self, source: SourceId, time: Time) -> Result<(), Error> {
        self.with_source(source, |stage, source| stage.promise(source, time))
    }

    /// Says that so much real time has passed while the sources were being listened to. Leave out an outage or a stall,
    /// and they catch up before any timer fires.
    pub fn listened(&mut self, length: Duration) {
        self.intake.stage.listened(ticks(length, self.settings.calendar.resolution));
        self.release();
    }

    /// Ends a source's silence, for one that is quiet only because it is not being read.
    pub fn keep_awake(&mut self, source: SourceId) -> Result<(), Error> {
        self.with_source(source, Stage::hear)
    }

    /// The source that holds the clock back. Reading from it first keeps the fewest events waiting.
    pub fn awaited_source(&self) -> Option<SourceId> {
        self.intake.stage.awaited().map(SourceId)
    }

    pub fn source_name(&self, source: SourceId) -> Result<&str, Error> {
        Ok(self.intake.stage.name(self.open(source)?))
    }

    pub fn is_idle(&self, source: SourceId) -> bool {
        self.open(source).is_ok_and(|source| self.intake.stage.is_idle(source))
    }

    /// A row that has been processed and that nothing kept. Refill it for the next event, and receiving allocates
    /// nothing.
    #[inline]
    pub fn spare_row(&mut self) -> Option<Row> {
        self.intake.spares.pop()
    }

    /// Keeps all that is received, late or rejected from the rules, for another engine to [take over](Self::take_over).
    /// That is how rules can start at the time of their first event, which is not known until it is due.
    pub fn hold_input(&mut self) {
        self.intake.held.get_or_insert_default();
    }

    /// While input is held, the time of the first event that would have been processed.
    pub fn first_due(&self) -> Option<Time> {
        self.intake.stage.due().map(|(time, _)| time)
    }

    /// Replaces this engine's sources, waiting events and accounts with the other's, and releases what that held.
    pub fn take_over(&mut self, other: Self) {
        self.intake = other.intake;
        self.guard_input();
        self.release_input();
    }

    /// Lets the rules have the input that was [held](Self::hold_input).
    pub fn release_input(&mut self) {
        self.intake.held.take().into_iter().flatten().for_each(|row| self.tell_rules(&row));
        self.release();
    }

    fn with_source(&mut self, source: SourceId, act: impl FnOnce(&mut Stage, usize)) -> Result<(), Error> {
        let source = self.open(source)?;
        act(&mut self.intake.stage, source);
        self.release();
        Ok(())
    }

    #[inline(always)]
    fn open(&self, SourceId(source): SourceId) -> Result<usize, Error> {
        if self.intake.stage.is_open(source) { Ok(source) } else { Err(Error::SourceClosed) }
    }

    /// An event that is not valid must not count as its source's progress, so it is checked before it waits.
    #[inline(never)]
    fn passes(&mut self, source: usize, event: &mut Waiting) -> bool {
        self.give_header(source, event);
        let Some(reason) = self.violation(&event.row) else { return true };
        self.divert_invalid(self.header(source, event), &event.row, &reason);
        false
    }

    #[inline(always)]
    fn release(&mut self) {
        if !self.intake.stage.refused.is_empty() {
            self.divert_refused();
        }
        if self.intake.held.is_some() {
            return;
        }
        while let Some((source, event)) = self.intake.stage.pop() {
            self.process(source, event);
        }
        if self.intake.stage.has_begun {
            self.move_clock(self.intake.stage.bound());
        }
    }

    #[inline(always)]
    fn process(&mut self, source: usize, mut event: Waiting) {
        let is_current = self.accepted.get(event.stream.0 as usize) == Some(&Some(event.row.schema()));
        let is_usual = is_current && self.intake.stage.has_begun && event.time >= self.now();
        if !is_usual && !self.prepare(source, &mut event) {
            return;
        }
        if !is_usual && is_for_view(&event.row) {
            return self.process_changes(source, event);
        }
        self.give_header(source, &mut event);
        self.intake.released += 1;
        self.move_clock(event.time);
        if let Some(shards) = &mut self.shards {
            return shards.send(&mut self.core, event.stream, event.row, &mut self.outlets);
        }
        self.core.send(event.stream, &event.row, &mut self.outlets);
        if event.row.is_unique() && self.intake.spares.len() < MOST_SPARES {
            self.intake.spares.push(event.row);
        }
    }

    /// Whether they fit is known only now.
    #[inline(never)]
    fn process_changes(&mut self, source: usize, mut event: Waiting) {
        self.give_header(source, &mut event);
        self.move_clock(event.time);
        match self.make_changes(&event.row, event.row.origin().cloned()) {
            Ok(()) => self.intake.released += 1,
            Err(why) => self.divert_invalid(self.header(source, &event), &event.row, &why.to_string()),
        }
    }

    /// For the first event, and one that waited while the rules or the clock were changed. Tells whether it can go on.
    #[cold]
    fn prepare(&mut self, source: usize, event: &mut Waiting) -> bool {
        if event.time < self.now() {
            self.divert_late(self.header(source, event), &event.row);
            return false;
        }
        match self.look_up_stream(&event.row.schema().name, &event.row) {
            Ok(stream) => event.stream = stream,
            Err(why) => {
                self.divert_invalid(self.header(source, event), &event.row, &why.to_string());
                return false;
            }
        }
        // A clock that was left at 1970 must not tick its way to the present.
        let (gap, stage) = (event.time.saturating_sub(self.now()), &mut self.intake.stage);
        if !std::mem::replace(&mut stage.has_begun, true) && stage.limits.horizon.is_some_and(|horizon| gap > horizon) {
            self.jump_to(event.time);
        }
        true
    }

    #[cold]
    fn divert_refused(&mut self) {
        for (refusal, source, event) in std::mem::take(&mut self.intake.stage.refused) {
            let header = self.header(source, &event);
            match refusal {
                Refusal::Late => self.divert_late(header, &event.row),
                Refusal::FarAhead => {
                    let reason = "it is dated far ahead of the events before and after it";
                    self.divert_invalid(header, &event.row, reason);
                }
            }
        }
    }

    #[inline(always)]
    fn give_header(&self, source: usize, event: &mut Waiting) {
        if self.intake.wants_headers && event.row.header().is_none() {
            event.row.set_origin(Some(Origin::input(self.header(source, event))));
        }
    }

    fn header(&self, source: usize, event: &Waiting) -> Header {
        let (id, source) = (event.id, self.intake.stage.name(source).clone());
        event.row.header().cloned().unwrap_or(Header { id, source, occurred: event.time, detected: event.detected })
    }
}

fn ticks(length: Duration, resolution: Resolution) -> Time {
    let tick_ns = 1_000_000_000 / resolution.ticks_per_second().unsigned_abs();
    (length.as_nanos() / u128::from(tick_ns)).try_into().unwrap_or(Time::MAX)
}
