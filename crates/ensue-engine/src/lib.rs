//! Runs [plans](ensue_model::plan).
//!
//! The engine is a pure state machine: its output is a function of the deployments, events and clock moves given to it,
//! in that order. It knows no syntax, does no I/O, starts no threads and never reads a clock.
//!
//! An event goes to the filter index, which names the statements that wait for it. In each it passes a *source* (a
//! window, a pattern), perhaps a *join*, and a *projection* that makes rows of it. Rows go to the [`Sink`], and those that
//! are inserted into other streams go on the *agenda*, which is worked off before the next event is admitted.
//!
//! Types named `…Code` are compiled from the plan, immutable and shared; types named `…State` are plain data, one for
//! each context partition.

mod action;
mod agenda;
mod aggregate;
mod collections;
mod context;
mod duration;
mod engine;
mod expr;
mod faults;
mod filter;
mod inquiry;
mod join;
mod meter;
mod monitor;
mod pattern;
mod pool;
mod prefetch;
mod row_set;
mod sargs;
mod select;
mod snapshot;
mod sought_key;
mod source;
mod statement;
mod store;
mod subquery;
mod timers;
mod view;
mod window;
mod world;

pub use engine::{Engine, Estate, Fate, PartChange, Plans, Refusal, Settings, Succession, is_writing};
use ensue_model::plan::monitor::Level;
use ensue_model::{Fault, Row, Time};
pub use filter::StreamId;
pub use inquiry::{Awaited, Clause, Ending, Finding, Findings, Miss, Quote, derives_from};
pub use meter::{Holdings, Work};
pub use snapshot::{Damaged, Migration, Packer, Unpacker, decode_values, encode_values};
pub use view::RefusedChange;
pub use window::declared_windows;

use crate::agenda::Agenda;
use crate::filter::FilterIndex;
use crate::pattern::Errands;
use crate::pool::Pool;
use crate::select::Results;
use crate::timers::Timers;
use crate::view::Views;
use crate::world::World;

/// A deployed statement. Its number is given to another once it is undeployed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StatementId(pub u32);

/// Takes what the engine puts out.
pub trait Sink {
    /// One step of a statement's output.
    fn rows(&mut self, statement: StatementId, time: Time, inserted: &[Row], removed: &[Row]);

    /// Whether anything wants the statement's rows. If not, those of variables and of a statement that fills a table are
    /// not made.
    fn is_heard(&self, _: StatementId) -> bool {
        true
    }

    /// The statement could not do all of its work for an event or a timer; if it is `stopped`, it will do no more.
    fn failure(&mut self, statement: StatementId, time: Time, fault: Fault, stopped: bool);

    /// A monitor sent or emitted an event to a named channel, or to the default channel `""`.
    fn sent(&mut self, statement: StatementId, time: Time, channel: &str, event: &Row);

    /// A monitor emitted a plain string.
    fn emitted_text(&mut self, statement: StatementId, time: Time, channel: &str, text: &str);

    /// A monitor ran `log`, or with no level `print`.
    fn logged(&mut self, statement: StatementId, time: Time, level: Option<Level>, text: &str);

    /// A reading that never goes back, if the time that statements take is wanted. It affects no output.
    fn stopwatch_ns(&mut self) -> Option<u64> {
        None
    }
}

/// Whom a listener or a timer wakes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Target {
    pub statement: StatementId,
    pub partition: u32,
    /// One of the statement's sources, or another of its parts.
    pub port: u32,
    /// A node of the port's pattern.
    pub node: u32,
}

/// What operators change and expressions never read.
#[derive(Default)]
pub(crate) struct Services {
    pub filters: FilterIndex,
    pub timers: Timers,
    pub agenda: Agenda,
    pub pool: Pool,
    pub errands: Errands,
    /// Lent to the pattern that takes a step.
    pub matches: Vec<Row>,
    /// The rows of the step being taken.
    pub results: Results,
    pub views: Views,
}

/// Everything outside a statement's instance, while that instance takes its turn.
pub(crate) struct Turn<'a> {
    pub world: &'a mut World,
    pub services: &'a mut Services,
    pub sink: &'a mut dyn Sink,
    pub statement: StatementId,
    pub partition: u32,
}

impl Turn<'_> {
    #[inline]
    pub fn target(&self, port: u32, node: u32) -> Target {
        Target { statement: self.statement, partition: self.partition, port, node }
    }

    /// Hands rows to the statement's subscribers.
    #[inline]
    pub fn output(&mut self, inserted: &[Row], removed: &[Row]) {
        if !inserted.is_empty() || !removed.is_empty() {
            self.sink.rows(self.statement, self.world.now, inserted, removed);
        }
    }
}

/// How many events to [foresee](Engine::foresee) at once.
pub const MOST_FORESEEN: usize = 32;
