//! What connectors ask of the machine.

use ensue::{Row, Schema};
use ensue_io::write::Op;

use super::Machine;
use super::entry::{Input, Progress};
use super::outbox::UNDELIVERED;
use crate::node::lock;
use crate::refusal::Refusal;

impl Machine {
    pub fn take_progress(&mut self, progress: Progress) -> Result<(), Refusal> {
        progress.lanes.iter().filter(|lane| lane.are_timed).try_for_each(|lane| self.check_source(&lane.source))?;
        self.apply(Input::Progress(progress))
    }

    /// Stops waiting for a connector that has read all that there is.
    pub fn close_lanes(&mut self, connector: &str) -> Result<(), Refusal> {
        let open = self
            .ledger
            .sources
            .iter()
            .filter(|(source, is_open)| **is_open && source.split('/').next() == Some(connector));
        Vec::from_iter(open.map(|(source, _)| source.clone()))
            .into_iter()
            .try_for_each(|lane| self.apply(Input::Close(lane)))
    }

    /// The source that holds the clock back, if so many events wait that the others had better pause.
    pub fn crowd_waits_for(&self) -> Option<String> {
        self.ledger.order.and_then(|(.., most_waiting)| self.waits_for(most_waiting / 4))
    }

    /// The source that holds the clock back, if at least so many events wait.
    pub fn waits_for(&self, events: u64) -> Option<String> {
        let engine = &self.player.engine;
        let awaited = engine.awaited_source().filter(|_| engine.accounts().waiting >= events)?;
        engine.source_name(awaited).ok().map(str::to_owned)
    }

    /// The rows and the key of the view that takes changes of that type.
    pub fn base_view(&mut self, input: Schema) -> Option<(Vec<Row>, &'static [usize])> {
        let engine = &mut self.player.engine;
        let (id, schema) =
            engine.statements().find_map(|it| Some((it.id, it.schema.filter(|it| it.view_input() == Some(input))?)))?;
        Some((engine.rows(id).ok()?, schema.key()))
    }

    /// It is published with the next entry.
    pub fn set_aside(&mut self, undelivered: &Row) {
        lock(&self.outbox).put(UNDELIVERED, self.player.engine.now(), Op::Insert, undelivered);
    }
}
