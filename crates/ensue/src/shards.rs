//! One set of rules on several threads, each with an engine and a share of the keys.
//!
//! A batch is taken in rounds. First each thread finds the shards of a part of the round's events, and then each runs
//! its own. So no thread stands between the others, and no event is queued or copied.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ensue_model::{Row, Time};
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::outlets::Subscriber;
use crate::{Engine, Error, EventType, Failure, MOST_FORESEEN, Partitioning, Placement, StatementId, Update, key_hash};

pub const MOST_SHARDS: usize = 128;
/// Few enough to stay in the cache between the two passes.
const ROUND_EVENTS: usize = 16_384;
/// Events that may go anywhere are dealt out in runs of so many.
const RUN_EVENTS: usize = 64;
const EVERY_SHARD: u8 = u8::MAX;
/// Places among the steps of one instant: its timers, each of its events, and then the timers that those set for it.
const BEFORE_EVENTS: u64 = 0;
const AFTER_EVENTS: u64 = u64::MAX;

/// Gives the rows that one [`Engine`] would, for rules that [can be split](Engine::partitioning).
///
/// ```
/// let mut shards = ensue::Shards::new(2, || {
///     let mut engine = ensue::Engine::new();
///     engine.deploy("bank", "create schema Deposit(account string, amount int);
///                            @name('totals') select sum(amount) from Deposit group by account")?;
///     Ok::<_, ensue::Error>(engine)
/// })?;
/// let (sender, totals) = std::sync::mpsc::channel();
/// let id = shards.first().statement("totals")?.id;
/// shards.subscribe(id, move |update| sender.send(update.inserted[0].values()[0].clone()).unwrap())?;
///
/// let deposit = shards.event_type("Deposit")?;
/// let events = ["ann", "bo", "ann"].map(|account| deposit.event([account.into(), 5.into()]).unwrap());
/// shards.send_all(&events, |event| (0, deposit, event))?;
/// assert_eq!(totals.try_iter().collect::<Vec<_>>(), [5.into(), 5.into(), 10.into()]);
/// # Ok::<(), ensue::Error>(())
/// ```
pub struct Shards {
    shards: Vec<Mutex<Shard>>,
    threads: ThreadPool,
    partitioning: Partitioning,
    /// By stream, for the types that have been looked up.
    routes: Vec<Option<(EventType, Route)>>,
    /// The shard of each event of the present round.
    homes: Vec<AtomicU8>,
    subscribers: Vec<Subscriber>,
    sent: u64,
}

#[derive(Clone, Copy)]
enum Route {
    Anywhere,
    BySlot(usize),
    Everywhere,
}

#[repr(align(128))]
struct Shard {
    engine: Engine,
    output: Arc<Output>,
}

/// What one shard has for the subscribers that are called in order.
#[derive(Default)]
#[repr(align(128))]
struct Output {
    place: AtomicU64,
    steps: Mutex<(Vec<Step>, Vec<Row>)>,
}

struct Step {
    order: (Time, u64),
    subscriber: usize,
    /// Where its inserted rows start, where its removed ones do, and where those end.
    rows: [usize; 3],
}

impl Shards {
    /// `make` must give the same engine each time, with the rules deployed. The count is kept from 1 to [`MOST_SHARDS`].
    pub fn new<E: From<Error>>(count: usize, mut make: impl FnMut() -> Result<Engine, E>) -> Result<Self, E> {
        let (count, first) = (count.clamp(1, MOST_SHARDS), make()?);
        let partitioning = first.partitioning()?;
        let engines = [Ok(first)].into_iter().chain(std::iter::repeat_with(make)).take(count);
        let shards = engines.map(|engine| Ok(Mutex::new(Shard { engine: engine?, output: Arc::default() })));
        let shards = shards.collect::<Result<_, E>>()?;
        let threads = ThreadPoolBuilder::new().num_threads(count).thread_name(|shard| format!("shard {shard}")).build();
        let threads =
            threads.map_err(|why| Error::Fault(crate::Fault::new(format!("cannot start a thread: {why}"))))?;
        let homes = std::iter::repeat_with(AtomicU8::default).take(ROUND_EVENTS).collect();
        Ok(Self { shards, threads, partitioning, routes: Vec::new(), homes, subscribers: Vec::new(), sent: 0 })
    }

    /// For looking statements up, and reading the clock.
    pub fn first(&mut self) -> &Engine {
        &self.shards[0].get_mut().unwrap_or_else(PoisonError::into_inner).engine
    }

    pub fn event_type(&mut self, name: &str) -> Result<EventType, Error> {
        let found =
            self.shards.iter().map(|shard| lock(shard).engine.event_type(name)).collect::<Result<Vec<_>, _>>()?[0];
        let route = match self.partitioning.placement(found.schema) {
            Placement::Anywhere => Route::Anywhere,
            Placement::ByKey(field) => Route::BySlot(found.schema.slot(field).expect("the key is one of its fields")),
            Placement::Everywhere => Route::Everywhere,
        };
        self.routes.resize(self.routes.len().max(found.stream.0 as usize + 1), None);
        self.routes[found.stream.0 as usize] = Some((found, route));
        Ok(found)
    }

    /// The subscriber is called on the sender's thread, in the order of the events and the clock. The steps that timers
    /// cause at one instant come shard by shard.
    pub fn subscribe(
        &mut self,
        statement: StatementId,
        subscriber: impl FnMut(Update) + Send + 'static,
    ) -> Result<(), Error> {
        let number = self.subscribers.len();
        for mut shard in self.giving(statement) {
            let output = shard.output.clone();
            shard.engine.subscribe(statement, move |update| output.keep(number, update))?;
        }
        self.subscribers.push(Box::new(subscriber));
        Ok(())
    }

    /// Makes a subscriber for each shard, which is called on that shard's thread. No row is kept or sorted for it.
    pub fn subscribe_apart<S>(&mut self, statement: StatementId, mut make: impl FnMut(usize) -> S) -> Result<(), Error>
    where
        S: FnMut(Update) + Send + 'static,
    {
        self.giving(statement)
            .enumerate()
            .try_for_each(|(at, mut shard)| shard.engine.subscribe(statement, make(at)).map(drop))
    }

    fn giving(&self, statement: StatementId) -> impl Iterator<Item = MutexGuard<'_, Shard>> {
        self.shards.iter().take(if self.partitioning.is_repeated(statement) { 1 } else { MOST_SHARDS }).map(lock)
    }

    /// Sends events that are in time order, and moves the clock with them. `read` gives each one's time, type and row.
    /// If one is refused, only some of those before it have been sent.
    pub fn send_all<E: Sync>(
        &mut self,
        events: &[E],
        read: impl Fn(&E) -> (Time, EventType, &Row) + Sync,
    ) -> Result<(), Error> {
        for round in events.chunks(ROUND_EVENTS) {
            let (now, end) = (self.first().now(), read(&round[round.len() - 1]).0);
            let (Self { shards, routes, homes, .. }, share) = (&*self, round.len().div_ceil(self.shards.len()));
            let placed = self.threads.broadcast(|thread| {
                let start = (thread.index() * share).min(round.len());
                let mut clock = start.checked_sub(1).map_or(now, |before| read(&round[before]).0);
                for at in start..(start + share).min(round.len()) {
                    let (time, event_type, row) = read(&round[at]);
                    if time < std::mem::replace(&mut clock, time) {
                        return Err(Error::ClockBack {
                            now: at.checked_sub(1).map_or(now, |it| read(&round[it]).0),
                            time,
                        });
                    }
                    homes[at].store(home(routes, event_type, row, at, shards.len())?, Relaxed);
                }
                Ok(())
            });
            placed.into_iter().collect::<Result<(), _>>()?;
            let ran = self.threads.broadcast(|thread| {
                let is_own = |at: &usize| [thread.index() as u8, EVERY_SHARD].contains(&homes[*at].load(Relaxed));
                let own = Vec::from_iter((0..round.len()).filter(is_own));
                lock(&shards[thread.index()]).run(&own, |at| read(&round[at]), end)
            });
            self.sent += round.len() as u64;
            self.publish();
            ran.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    pub fn advance_to(&mut self, time: Time) -> Result<(), Error> {
        let shards = &self.shards;
        let moved = self.threads.broadcast(|thread| lock(&shards[thread.index()]).advance_to(time));
        self.publish();
        moved.into_iter().collect()
    }

    fn publish(&mut self) {
        let mut outputs =
            Vec::from_iter(self.shards.iter().map(|shard| std::mem::take(&mut *lock(&lock(shard).output.steps))));
        let mut steps =
            Vec::from_iter(outputs.iter().flat_map(|(steps, rows)| steps.iter().map(move |step| (step, rows))));
        steps.sort_by_key(|(step, _)| step.order);
        for (&Step { order: (time, _), subscriber, rows: [start, middle, end] }, rows) in steps {
            let (inserted, removed) = (&rows[start..middle], &rows[middle..end]);
            self.subscribers[subscriber](Update { time, inserted, removed, channel: None });
        }
        for (shard, (mut steps, mut rows)) in self.shards.iter().zip(outputs.drain(..)) {
            steps.clear();
            rows.clear();
            *lock(&lock(shard).output.steps) = (steps, rows);
        }
    }

    /// How many events have been sent.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// Of all shards together.
    pub fn pending_timers(&self) -> usize {
        self.shards.iter().map(|shard| lock(shard).engine.pending_timers()).sum()
    }

    /// As [`Engine::take_failures`].
    pub fn take_failures(&mut self) -> Vec<Failure> {
        let mut all: Vec<Failure> = Vec::new();
        for (at, shard) in self.shards.iter().enumerate() {
            let engine = &mut lock(shard).engine;
            for failure in engine.take_failures() {
                let statement = engine.statements_of(&failure.module).find(|it| it.name == failure.statement);
                if at > 0 && statement.is_some_and(|statement| self.partitioning.is_repeated(statement.id)) {
                    continue;
                }
                match all.iter_mut().find(|it| (&it.module, &it.statement) == (&failure.module, &failure.statement)) {
                    Some(known) => {
                        let (count, stopped) = (known.count + failure.count, known.stopped || failure.stopped);
                        let first = if failure.time < known.time { failure } else { known.clone() };
                        *known = Failure { count, stopped, ..first };
                    }
                    None => all.push(failure),
                }
            }
        }
        all
    }
}

#[inline]
fn home(
    routes: &[Option<(EventType, Route)>],
    event_type: EventType,
    row: &Row,
    at: usize,
    count: usize,
) -> Result<u8, Error> {
    let known = routes.get(event_type.stream.0 as usize).copied().flatten().filter(|(known, _)| known.describes(row));
    Ok(match known.ok_or_else(|| Error::UnknownEventType(row.schema().name.clone()))?.1 {
        Route::Anywhere => (at / RUN_EVENTS % count) as u8,
        Route::BySlot(slot) => ((u64::from(key_hash(&row.values()[slot])) * count as u64) >> 32) as u8,
        Route::Everywhere => EVERY_SHARD,
    })
}

impl Shard {
    fn run<'e>(
        &mut self,
        own: &[usize],
        read: impl Fn(usize) -> (Time, EventType, &'e Row),
        end: Time,
    ) -> Result<(), Error> {
        for run in own.chunks(MOST_FORESEEN) {
            self.engine.foresee(read(run[0]).1, run.iter().map(|&at| read(at).2));
            for &at in run {
                let (time, event_type, row) = read(at);
                if time > self.engine.now() {
                    self.advance_to(time)?;
                }
                self.output.place.store(at as u64 + 1, Relaxed);
                self.engine.send(event_type, row)?;
            }
        }
        if end > self.engine.now() { self.advance_to(end) } else { Ok(()) }
    }

    #[inline]
    fn advance_to(&mut self, time: Time) -> Result<(), Error> {
        let now = self.engine.now();
        if time >= now && self.engine.next_timer().is_some_and(|due| due <= now) {
            self.output.place.store(AFTER_EVENTS, Relaxed);
            self.engine.advance_to(now)?;
        }
        self.output.place.store(BEFORE_EVENTS, Relaxed);
        self.engine.advance_to(time)
    }
}

impl Output {
    fn keep(&self, subscriber: usize, update: Update) {
        let (steps, rows) = &mut *lock(&self.steps);
        let (start, middle) = (rows.len(), rows.len() + update.inserted.len());
        rows.extend(update.inserted.iter().chain(update.removed).cloned());
        steps.push(Step {
            order: (update.time, self.place.load(Relaxed)),
            subscriber,
            rows: [start, middle, rows.len()],
        });
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
