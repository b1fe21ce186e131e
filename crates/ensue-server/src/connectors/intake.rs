//! What a source delivers to. One delivery is with the engine and the disk while the source gathers the next.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use ensue::{Op, Row, Value};
use ensue_connect::{Delivery, Intake, Marks, Outcome, Parcel, Reading, SourceWiring, Trouble};
use serde::de::IgnoredAny;
use tokio::task::JoinHandle;

use super::decode::Decoder;
use super::{Connector, Connectors, State};
use crate::machine::Machine;
use crate::machine::entry::{Events, Input, Progress, Record};
use crate::node::{Node, lock};
use crate::refusal::Refusal;

/// The mark of a source that has loaded its view at least once.
pub const LOADED: &str = "loaded";
const PUSHED_BACK: Duration = Duration::from_millis(20);

struct Dock<'a> {
    all: &'a Connectors,
    connector: &'a Connector,
    name: &'a str,
    reading: &'a Reading,
    is_finite: bool,
    marks: Marks,
    pending: Option<JoinHandle<Result<Option<String>, Refusal>>>,
    /// While many events wait to be ordered, the source that they wait for.
    awaited: Option<String>,
    /// The error that it has given the source means only that.
    has_ended: bool,
}

pub fn run(all: &Connectors, connector: &Connector, wiring: &mut SourceWiring) -> Outcome {
    let SourceWiring { name, reading, is_finite, source, .. } = wiring;
    let (marks, is_finite) = (all.marks_of(&connector.owner)?, *is_finite);
    let mut dock =
        Dock { all, connector, name, reading, is_finite, marks, pending: None, awaited: None, has_ended: false };
    let outcome = dock.check_stop().and_then(|()| dock.decoder().map(|_| ())).and_then(|()| source.run(&mut dock));
    // It must be known how far the marks have come before the source runs again.
    let settled = dock.settle();
    if !dock.has_ended {
        all.node.shared.set_behind(name, None);
        return outcome.and(Err(Trouble::new("the source has stopped")));
    }
    all.node.shared.set_behind(name, Some(Vec::new()));
    let name = name.clone();
    settled.and_then(|()| Ok(all.visit(move |machine| if is_finite { machine.close_lanes(&name) } else { Ok(()) })?))
}

impl Intake for Dock<'_> {
    fn marks(&self) -> &Marks {
        &self.marks
    }

    fn identity(&self) -> &str {
        &self.all.identity
    }

    fn reading(&self) -> &Reading {
        self.reading
    }

    fn column_names(&self) -> Outcome<Vec<String>> {
        self.decoder().map(|decoder| decoder.column_names())
    }

    fn is_finite(&self) -> bool {
        self.is_finite
    }

    fn warn(&self, message: &str) {
        self.all.note(self.connector, message, State::Running);
    }

    fn deliver(&mut self, Delivery { parcels, marks }: Delivery) -> Outcome {
        let decoder = self.decoder()?;
        let lanes = parcels
            .iter()
            .map(|parcel| Ok(Events::new(self.lane(&parcel.lane), decoder.is_timed(), decoder.decode(parcel)?)));
        let progress = Progress { owner: self.connector.owner.clone(), lanes: lanes.collect::<Outcome<_>>()?, marks };
        self.settle()?;
        while self.all.admit().is_err() {
            self.check_stop()?;
            std::thread::sleep(PUSHED_BACK);
        }
        self.pending = Some(self.all.runtime.spawn(hand_in(self.all.node.clone(), progress)));
        self.connector.is_running(parcels.iter().map(Parcel::len).sum());
        Ok(())
    }

    fn settle(&mut self) -> Outcome {
        if let Some(pending) = self.pending.take() {
            self.awaited = self.all.runtime.block_on(pending)??;
        }
        Ok(())
    }

    fn load(&mut self, rows: Parcel) -> Outcome {
        let (decoder, owner, source) = (self.decoder()?, self.connector.owner.clone(), self.name.to_owned());
        let view = decoder.view().ok_or_else(|| Trouble::new("its `type` must be a view that takes changes"))?;
        check_columns(view, &rows)?;
        let records = decoder.without_time().decode(&rows)?;
        let is_first = *lock(&self.connector.is_awaited);
        self.all.runtime.block_on(self.all.node.change(0, move |machine| {
            let records = difference(machine, view, records)?;
            if records.is_empty() && !is_first {
                return Ok(());
            }
            let marks = [(LOADED.to_owned(), String::new())].into();
            machine.apply(Input::Progress(Progress { owner, lanes: vec![Events::new(source, false, records)], marks }))
        }))?;
        *lock(&self.connector.is_awaited) = false;
        self.connector.is_running(rows.len());
        Ok(())
    }

    fn report(&mut self, lag: Option<u64>, behind: &[&str]) -> Outcome {
        self.connector.is_running(0);
        lock(&self.connector.report).lag = lag;
        self.all.node.shared.set_behind(self.name, Some(behind.iter().map(|lane| self.lane(lane)).collect()));
        if self.pending.as_ref().is_some_and(JoinHandle::is_finished) {
            self.settle()?;
        } else if self.pending.is_none() && self.awaited.is_some() {
            self.awaited = self.all.visit(|machine| Ok(machine.crowd_waits_for()))?;
        }
        self.has_ended = self.is_finite && lag == Some(0);
        self.check_stop()
    }

    fn is_ahead(&self, lane: &str) -> bool {
        self.awaited.as_ref().is_some_and(|awaited| *awaited != self.lane(lane))
    }
}

impl<'a> Dock<'a> {
    /// As its events' headers name it.
    fn lane(&self, lane: &str) -> String {
        if lane.is_empty() { self.name.to_owned() } else { format!("{}/{lane}", self.name) }
    }

    fn decoder(&self) -> Outcome<Decoder<'a>> {
        let (shared, config) = (&self.all.node.shared, &self.all.config);
        Decoder::new(shared.catalog.borrow().clone(), self.reading, config, shared.wall())
    }

    fn check_stop(&mut self) -> Outcome {
        self.has_ended |= self.all.sources_stop.is_cancelled();
        if self.has_ended { Err(Trouble::new("the source has ended")) } else { Ok(()) }
    }
}

/// Waits out an overload. Gives the source that many events are then waiting for, if any.
async fn hand_in(node: Arc<Node>, mut progress: Progress) -> Result<Option<String>, Refusal> {
    loop {
        let outcome = node.call(move |worker| match worker.make_room(progress.lanes.iter().map(Events::bytes).sum()) {
            Err(Refusal::Busy(_)) => Ok(Err(progress)),
            room => room
                .and_then(|()| worker.machine.take_progress(progress))
                .map(|()| Ok(worker.machine.crowd_waits_for())),
        });
        match outcome.await? {
            Ok(awaited) => return Ok(awaited),
            Err(refused) => progress = refused,
        }
        tokio::time::sleep(PUSHED_BACK).await;
    }
}

/// A message may leave a field out, but a table that lacks one would quietly fill the view with nulls.
fn check_columns(input: ensue::Schema, rows: &Parcel) -> Outcome {
    if rows.is_empty() {
        return Ok(());
    }
    let columns: HashMap<String, IgnoredAny> = serde_json::from_slice(rows.message(0).1)?;
    let fields = &input.fields[..input.fields.len() - 1];
    let lacking = fields.iter().find(|field| !columns.keys().any(|column| ensue_io::same_name(column, &field.name)));
    lacking.map_or(Ok(()), |field| Err(Trouble::new(format!("the field `{}` matches no column", field.name))))
}

/// One block that makes the view hold the records' rows. If any cannot be read, it is not known which rows should go, so
/// the view stays as it is.
fn difference(machine: &mut Machine, input: ensue::Schema, records: Vec<Record>) -> Result<Vec<Record>, Refusal> {
    let unreadable = |record: &Record| record.details.as_ref().map(|it| it.remark.clone()).unwrap_or_default();
    let wanted = records.iter().map(|record| record.row.as_ref().ok_or_else(|| Refusal::Invalid(unreadable(record))));
    let wanted = wanted.collect::<Result<Vec<_>, _>>()?;
    let (present, key) = machine.base_view(input).ok_or(Refusal::Busy("the view has just been changed"))?;
    let columns = |row: &Row| row.values()[..input.fields.len() - 1].to_vec();
    let key_of = |row: &Row| Vec::from_iter(key.iter().map(|&slot| row.values()[slot].clone()));
    let mut keys = HashSet::new();
    if let Some(row) = wanted.iter().find(|row| key_of(row).iter().any(Value::is_null) || !keys.insert(key_of(row))) {
        return Err(Refusal::Invalid(format!("the key of {row:?} is null, or is also another row's")));
    }
    let held: HashSet<_> = present.iter().map(columns).collect();
    let change = |row: &Row, op: Op| Row::new(input, Vec::from_iter(columns(row).into_iter().chain([op.into()])));
    let deletes = present.iter().filter(|row| !keys.contains(&key_of(row))).map(|row| change(row, Op::Delete));
    let upserts = wanted.iter().filter(|row| !held.contains(&columns(row))).map(|row| change(row, Op::Upsert));
    let changes: Vec<_> = deletes.chain(upserts).collect();
    Ok(Vec::from_iter((!changes.is_empty()).then(|| Record { time: 0, row: Some(Row::block(changes)), details: None })))
}
