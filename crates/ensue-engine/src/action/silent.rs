//! The hint `silent_delete`: a change that a named window's own subscribers do not hear of.

use ensue_model::plan::monitor::Level;
use ensue_model::{Fault, Row, Time};

use crate::store::Edit;
use crate::{Sink, StatementId, Turn};

#[cold]
pub(super) fn edit_store(store: usize, edits: &[Edit], trigger: &Row, turn: &mut Turn) -> bool {
    let Turn { statement, partition, .. } = *turn;
    let sink = &mut FailuresOnly(turn.sink);
    Turn { world: turn.world, services: turn.services, sink, statement, partition }.edit_store(
        store,
        edits,
        Some(trigger),
    )
}

struct FailuresOnly<'a>(&'a mut dyn Sink);

impl Sink for FailuresOnly<'_> {
    fn rows(&mut self, _: StatementId, _: Time, _: &[Row], _: &[Row]) {}

    fn failure(&mut self, statement: StatementId, time: Time, fault: Fault, stopped: bool) {
        self.0.failure(statement, time, fault, stopped);
    }

    fn sent(&mut self, statement: StatementId, time: Time, channel: &str, event: &Row) {
        self.0.sent(statement, time, channel, event);
    }

    fn emitted_text(&mut self, statement: StatementId, time: Time, channel: &str, text: &str) {
        self.0.emitted_text(statement, time, channel, text);
    }

    fn logged(&mut self, statement: StatementId, time: Time, level: Option<Level>, text: &str) {
        self.0.logged(statement, time, level, text);
    }
}
