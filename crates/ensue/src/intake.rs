//! What becomes of input before the rules see it: it is counted, given a header if one is wanted, and checked.

use std::collections::VecDeque;

use ensue_engine::{Migration, StreamId, decode_values, encode_values};
use ensue_model::{Diverted, Header, Origin, Resolution, Row, Schema, Text, Time, Value};
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::order::{SavedStage, Stage};

/// The rows of `Late` and `Rejected` that an engine which holds its input keeps for the rules, the latest.
const MOST_HELD: usize = 100_000;

/// What has become of the input. `received` is always the sum of the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Accounts {
    pub received: u64,
    pub processed: u64,
    pub waiting: u64,
    pub late: u64,
    pub rejected: u64,
}

/// A record that cannot be an event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rejection<'a> {
    /// `None` for the next id.
    pub id: Option<u64>,
    pub source: &'a str,
    /// If the record got as far as having one.
    pub event_type: Option<&'a str>,
    /// `None` for the clock's reading.
    pub detected: Option<Time>,
    pub reason: &'a str,
    /// As it was received.
    pub text: &'a str,
}

pub(crate) struct Intake {
    /// Events that went straight to the rules, and all other input. Kept apart, they cost `send` one addition.
    pub sent: u64,
    pub taken: u64,
    /// Of those taken.
    pub released: u64,
    late: u64,
    rejected: u64,
    pub wants_headers: bool,
    /// Whether events need a header, a check or a shard.
    pub is_guarded: bool,
    pub stage: Stage,
    pub spares: Vec<Row>,
    /// While input is held, the diverted rows that rules have yet to see.
    pub held: Option<VecDeque<Row>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedIntake {
    /// Sent, taken, released, late and rejected.
    counts: [u64; 5],
    stage: SavedStage,
    is_holding: bool,
    /// The stage's, then the held ones.
    rows: Vec<u8>,
}

impl Intake {
    pub fn new(resolution: Resolution) -> Self {
        let (sent, taken, released, late, rejected, wants_headers, is_guarded, spares, held) = Default::default();
        Self {
            sent,
            taken,
            released,
            late,
            rejected,
            wants_headers,
            is_guarded,
            stage: Stage::of(resolution),
            spares,
            held,
        }
    }

    #[inline(always)]
    pub fn received(&self) -> u64 {
        self.sent + self.taken
    }

    pub fn save(&self) -> SavedIntake {
        let mut rows = Vec::new();
        let stage = self.stage.save(&mut rows);
        let rows: Vec<_> = rows.into_iter().chain(self.held.iter().flatten().cloned()).map(Value::Row).collect();
        let counts = [self.sent, self.taken, self.released, self.late, self.rejected];
        SavedIntake { counts, stage, is_holding: self.held.is_some(), rows: encode_values(&rows) }
    }

    pub fn waiting_types(&self) -> Vec<Schema> {
        let mut rows = Vec::new();
        self.stage.save(&mut rows);
        let events = rows.iter().flat_map(|row| row.as_block().into_iter().flatten().chain([row]));
        Vec::from_iter(events.map(Row::schema).collect::<std::collections::HashSet<_>>())
    }

    /// Brings the events that wait in line with changed schemas.
    pub fn migrate(&mut self, migration: &mut Migration) {
        if !migration.changes_nothing() {
            let mut rows = Vec::new();
            let stage = self.stage.save(&mut rows);
            self.stage =
                self.stage.load(stage, &mut rows.iter().map(|row| migration.row(row))).expect("no row is missing");
        }
    }

    pub fn load(saved: SavedIntake, resolution: Resolution) -> Option<Self> {
        let blank = Self::new(resolution);
        let mut rows = decode_values(&saved.rows).ok()?.into_iter().filter_map(|row| row.as_row().cloned());
        let ([sent, taken, released, late, rejected], stage) =
            (saved.counts, blank.stage.load(saved.stage, &mut rows)?);
        let held = saved.is_holding.then(|| rows.collect());
        Some(Self { sent, taken, released, late, rejected, stage, held, ..blank })
    }
}

impl Engine {
    pub fn accounts(&self) -> Accounts {
        let Intake { sent, released, late, rejected, ref stage, .. } = self.intake;
        let (received, waiting) = (self.intake.received(), stage.waiting() as u64);
        Accounts { received, processed: sent + released, waiting, late, rejected }
    }

    /// Numbers the input as if so many events had been processed before it, for a run on a later part of some input.
    pub fn count_from(&mut self, processed: u64) {
        self.intake.sent = processed;
    }

    /// Whether a rule reads headers, or causes are tracked. An event that has none is then given one, which costs less
    /// on the thread that makes the row.
    pub fn wants_headers(&self) -> bool {
        self.intake.wants_headers
    }

    /// Whether events of the type must pass a check.
    pub fn is_checked(&self, schema: Schema) -> bool {
        self.core.is_checked(schema)
    }

    /// Why the event would be rejected. Ask first to [`reject`](Self::reject) it with the text that it was read from.
    pub fn violation(&mut self, event: &Row) -> Option<String> {
        self.core.violation(event)
    }

    /// Counts a record as received, and sends it to the stream `Rejected`.
    pub fn reject(&mut self, rejection: Rejection) {
        self.intake.taken += 1;
        let Rejection { id, source, event_type, detected, reason, text } = rejection;
        let (id, detected) = (id.unwrap_or(self.intake.received()), detected.unwrap_or(self.now()));
        let header = Header { id, source: source.into(), occurred: self.now(), detected };
        self.divert(Diverted::Rejected, header, event_type, [reason.into(), text.into()]);
    }

    /// Calls `receiver` with each row of `Late` and `Rejected`, and the clock's reading, before rules see the row. It
    /// replaces the one before, and stays through a restore.
    pub fn on_diverted(&mut self, receiver: impl FnMut(Diverted, Time, &Row) + Send + 'static) {
        self.outlets.diverted = Some(Box::new(receiver));
    }

    /// Must follow every change of the rules.
    pub(crate) fn guard_input(&mut self) {
        self.intake.wants_headers = self.settings.tracks_causes || self.header_readers > 0;
        self.intake.is_guarded = self.intake.wants_headers || self.core.has_checks() || self.shards.is_some();
    }

    /// Sends an event at the present time, with all that [`send`](Self::send) leaves out of its fast path.
    pub(crate) fn admit(&mut self, channel: &str, stream: StreamId, event: &Row) {
        let (id, now) = (self.intake.received() + 1, self.now());
        let header = || Header { id, source: Text::default(), occurred: now, detected: now };
        let with_header = (self.intake.wants_headers && event.header().is_none()).then(|| {
            let mut copy = event.duplicate();
            copy.set_origin(Some(Origin::input(header())));
            copy
        });
        let event = with_header.as_ref().unwrap_or(event);
        if let Some(reason) = self.violation(event) {
            self.intake.taken += 1;
            return self.divert_invalid(event.header().cloned().unwrap_or_else(header), event, &reason);
        }
        self.intake.sent += 1;
        match &mut self.shards {
            None => self.core.send_on(channel, stream, event, &mut self.outlets),
            Some(shards) => shards.send(&mut self.core, stream, event.clone(), &mut self.outlets),
        }
    }

    pub(crate) fn divert_late(&mut self, header: Header, event: &Row) {
        let details = [header.occurred.into(), event.clone().into()];
        self.divert(Diverted::Late, header, Some(&event.type_name()), details);
    }

    /// The text that the event was read from is gone, so JSON stands for it.
    pub(crate) fn divert_invalid(&mut self, header: Header, event: &Row, reason: &str) {
        let text = serde_json::to_string(&Value::Row(event.clone())).unwrap_or_else(|_| format!("{event:?}"));
        self.divert(Diverted::Rejected, header, Some(&event.type_name()), [reason.into(), text.into()]);
    }

    fn divert(&mut self, stream: Diverted, header: Header, event_type: Option<&str>, [first, second]: [Value; 2]) {
        match stream {
            Diverted::Late => self.intake.late += 1,
            Diverted::Rejected => self.intake.rejected += 1,
        }
        let (id, source) = (header.id.cast_signed().into(), header.source.clone().into());
        let mut row = Row::new(stream.schema(), [id, source, event_type.into(), header.detected.into(), first, second]);
        row.set_origin(self.intake.wants_headers.then(|| Origin::input(header)));
        self.run_pending();
        if let Some(receiver) = &mut self.outlets.diverted {
            receiver(stream, self.core.now(), &row);
        }
        let Some(held) = &mut self.intake.held else { return self.tell_rules(&row) };
        if held.len() == MOST_HELD {
            held.pop_front();
        }
        held.push_back(row);
    }

    pub(crate) fn tell_rules(&mut self, diverted: &Row) {
        let stream = self.core.stream(diverted.schema());
        self.core.send(stream, diverted, &mut self.outlets);
    }
}
