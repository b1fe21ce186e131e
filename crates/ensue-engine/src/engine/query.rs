//! Fire-and-forget queries: a statement that is deployed, read or run once, and undeployed.

use ensue_model::plan::{self, Action, Body, Origin};
use ensue_model::{Fault, Row, Time};

use super::{Engine, Refusal};
use crate::{Sink, StatementId};

impl Engine {
    /// Gives the rows selected, or those that a change inserted, updated or deleted.
    pub fn query(&mut self, query: &plan::Statement, sink: &mut dyn Sink) -> Result<Vec<Row>, Refusal> {
        let id = self.install(query)?;
        let mut capture = Capture { query: id, rows: Vec::new(), fault: None, others: sink };
        let partitions = self.partitions_queried(id, query);
        for partition in partitions {
            self.start_instance(id, partition, &mut capture);
            self.take_turn(id, partition, &mut capture, |running| running.act_once());
            let statement = &self.statements[id.0 as usize];
            capture.rows.extend(statement.rows(partition, &self.world, &mut self.services.pool));
            self.stop_instance(id, partition, &mut capture);
        }
        let Capture { rows, fault, .. } = capture;
        self.uninstall(id, sink);
        self.drop_unused_indexes();
        self.settle(sink);
        fault.map_or(Ok(rows), |fault| Err(Refusal { span: query.span, cause: fault.to_string() }))
    }

    /// A query runs in each partition of its context, or of the context that its store is in.
    fn partitions_queried(&self, id: StatementId, query: &plan::Statement) -> Vec<u32> {
        if let Some(context) = self.statements[id.0 as usize].context {
            return self.world.contexts[context].leaves();
        }
        let store = match &query.body {
            Body::Select(select)
                if let Some(Origin::Store { name, .. }) = select.sources.first().map(|source| &source.origin) =>
            {
                Some(name)
            }
            Body::On { action, .. } if let Action::Merge(merge) = &**action => Some(&merge.store),
            _ => None,
        };
        let store = store.and_then(|name| self.world.store_named(name).ok());
        store.map_or(vec![0], |store| self.partitions_of(self.world.stores[store].creator()))
    }
}

/// Keeps the query's own output, and passes on what it makes other statements give.
struct Capture<'a> {
    query: StatementId,
    rows: Vec<Row>,
    fault: Option<Fault>,
    others: &'a mut dyn Sink,
}

impl Sink for Capture<'_> {
    fn rows(&mut self, statement: StatementId, time: Time, inserted: &[Row], removed: &[Row]) {
        if statement == self.query {
            self.rows.extend_from_slice(inserted);
        } else {
            self.others.rows(statement, time, inserted, removed);
        }
    }

    fn failure(&mut self, statement: StatementId, time: Time, fault: Fault, stopped: bool) {
        if statement == self.query {
            self.fault.get_or_insert(fault);
        } else {
            self.others.failure(statement, time, fault, stopped);
        }
    }
}
