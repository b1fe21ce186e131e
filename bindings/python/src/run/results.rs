//! What a run has put out: the same tables as `ensue run` writes to Parquet files.

use arrow_array::RecordBatch;
use ensue::{Content, Diverted, Row, Schema, Time};
use ensue_io::Problem;
use ensue_io::columnar::{Gatherer, Heading};
use ensue_io::write::{Op, emitted_row};
use ensue_job::{Audience, Job};
use foldhash::{HashMap, HashSet};

use super::unused_name;
use crate::frames::Batches;
use crate::outbox::Message;

/// Few enough that a batch's values are still in the cache when it is made.
const BATCH_ROWS: usize = 8192;

#[derive(Default)]
pub struct Results {
    /// Those of the statements come first, and then one for each type of event that monitors have sent.
    tables: Vec<Table>,
    event_places: HashMap<Schema, usize>,
    has_causes: bool,
    /// What monitors have logged and printed.
    pub messages: Vec<Message>,
    /// Rows of `Rejected`.
    pub rejections: Vec<Row>,
    pub notes: Vec<String>,
}

struct Table {
    name: String,
    rows: Gatherer,
    batches: Vec<RecordBatch>,
}

impl Results {
    pub fn new(job: &Job) -> Self {
        let mut results = Self { has_causes: job.settings.tracks_causes, ..Self::default() };
        job.printed.iter().for_each(|stream| results.add(&stream.name, stream.schema, false));
        results
    }

    fn add(&mut self, name: &str, schema: Schema, has_channels: bool) {
        let rows = Gatherer::new(schema, Heading { has_channels, has_causes: self.has_causes });
        self.tables.push(Table { name: name.to_owned(), rows, batches: Vec::new() });
    }

    fn sent(&mut self, channel: &str, time: Time, row: &Row) {
        let (schema, next) = (row.underlying().schema(), self.tables.len());
        let place = *self.event_places.entry(schema).or_insert(next);
        if place == next {
            self.add(&schema.name, schema, true);
        }
        self.tables[place].push(channel, time, Op::Insert, row);
    }

    /// No two have the same name.
    pub fn take_tables(&mut self) -> Vec<(String, Batches)> {
        let mut taken = HashSet::default();
        let finish = |Table { name, mut rows, mut batches }| {
            let name = unused_name(&name, |name| taken.contains(name));
            taken.insert(name.clone());
            batches.push(rows.take());
            (name, Batches(batches))
        };
        self.tables.drain(..).map(finish).collect()
    }
}

impl Table {
    #[inline]
    fn push(&mut self, channel: &str, time: Time, op: Op, row: &Row) {
        if self.rows.push(channel, time, op, row) == BATCH_ROWS {
            self.batches.push(self.rows.take());
        }
    }
}

impl Audience for Results {
    #[inline]
    fn row(&mut self, stream: usize, time: Time, op: Op, row: &Row) {
        self.tables[stream].push("", time, op, row);
    }

    fn message(&mut self, message: ensue::Message) {
        match message.content {
            Content::Event { channel, event } => self.sent(channel, message.time, event),
            Content::Text { channel, text } => self.sent(channel, message.time, &emitted_row(text)),
            Content::Log { .. } => self.messages.push(message.into()),
        }
    }

    /// Frames are sorted, so nothing is late.
    fn diverted(&mut self, _: Diverted, _: Time, row: &Row) {
        self.rejections.push(row.clone());
    }

    fn remark(&mut self, note: &Problem) {
        self.notes.push(note.to_string());
    }
}
