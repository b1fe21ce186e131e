//! What a source does, and what it is given to do it with.

use std::collections::BTreeMap;

use ensue_io::Delimiter;

use crate::{Outcome, Reading};

/// How far a connector has come, in its own terms. They are stored with the engine's state.
pub type Marks = BTreeMap<String, String>;

pub trait Source: Send {
    /// Connects, and delivers from where the [marks](Intake::marks) say. It returns only with trouble.
    fn run(&mut self, intake: &mut dyn Intake) -> Outcome;

    /// Whether it [loads](Intake::load) a view, which other input must then wait for.
    fn is_reference(&self) -> bool {
        false
    }
}

/// The host. Pass its errors on: the source is then run again, from the marks that are durable.
pub trait Intake {
    /// As they were when the source began to run.
    fn marks(&self) -> &Marks;

    /// Tells this data folder from any other, for naming a session with the service.
    fn identity(&self) -> &str;

    /// How its messages will be decoded.
    fn reading(&self) -> &Reading;

    /// The names by which a table's header is known.
    fn column_names(&self) -> Outcome<Vec<String>>;

    /// Whether the source is ended as soon as it [reports](Self::report) no lag.
    fn is_finite(&self) -> bool;

    /// Logs what the user must know of though the source goes on, and shows it as the last error.
    fn warn(&self, message: &str);

    /// The messages and the marks are stored together or not at all. It returns when the delivery before is durable, and
    /// so waits while the engine is behind.
    fn deliver(&mut self, delivery: Delivery) -> Outcome;

    /// Waits until every delivery is durable.
    fn settle(&mut self) -> Outcome;

    /// Makes the view hold these rows and no others, as one block. It returns when that is durable.
    fn load(&mut self, rows: Parcel) -> Outcome;

    /// Says that the source is connected, and how much it has yet to read, if it knows. On occurrence time, the lanes
    /// that are `behind` are not taken for idle. Call it at least every second, and whenever there is nothing to read.
    fn report(&mut self, lag: Option<u64>, behind: &[&str]) -> Outcome;

    /// Whether the lane should not be read for now, since many events already wait for another to catch up.
    fn is_ahead(&self, lane: &str) -> bool;
}

#[derive(Default)]
pub struct Delivery {
    /// On occurrence time, even an empty one opens its lane, which is then waited for.
    pub parcels: Vec<Parcel>,
    /// Those that have changed.
    pub marks: Marks,
}

/// Messages of one *lane*: a part of the source that is in order by itself, such as a partition.
pub struct Parcel {
    /// Empty for a source that has only one.
    pub lane: String,
    /// What a message's number counts, for saying where a fault is: "trades.jsonl, line".
    pub counts: String,
    /// The line that names a table's columns, if the source has read one.
    pub header: Vec<u8>,
    /// That of the header, if the source has found it out. Otherwise it is the reading's, or a comma.
    pub delimiter: Option<Delimiter>,
    /// The messages, each with a line break after it.
    bytes: Vec<u8>,
    messages: Vec<Entry>,
}

struct Entry {
    number: u64,
    end: usize,
    fault: Option<Box<str>>,
}

impl Delivery {
    pub fn of(parcel: Parcel, marks: impl IntoIterator<Item = (impl Into<String>, impl ToString)>) -> Self {
        Self {
            parcels: vec![parcel],
            marks: marks.into_iter().map(|(key, mark)| (key.into(), mark.to_string())).collect(),
        }
    }
}

impl Parcel {
    /// The fault of a [tombstone](Self::push_tombstone).
    pub const TOMBSTONE: &str = "it has a key and no value, which only a view with that key can take, as a delete";
    /// A source should deliver once a parcel has so much.
    const FULL_BYTES: usize = 256 << 10;

    pub fn new(lane: impl Into<String>, counts: impl Into<String>) -> Self {
        Self {
            lane: lane.into(),
            counts: counts.into(),
            header: Vec::new(),
            delimiter: None,
            bytes: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// A message is in the source's format, and may hold any number of records.
    #[inline]
    pub fn push(&mut self, number: u64, message: &[u8]) {
        self.bytes.extend_from_slice(message);
        self.bytes.push(b'\n');
        self.messages.push(Entry { number, end: self.bytes.len(), fault: None });
    }

    /// For a message that the source itself could not make sense of. It goes to `Rejected`.
    pub fn push_fault(&mut self, number: u64, message: &[u8], why: &str) {
        self.push(number, message);
        self.messages.last_mut().into_iter().for_each(|last| last.fault = Some(why.into()));
    }

    /// For a message that says only that its key is gone. The host makes it a delete, if it is for a view.
    pub fn push_tombstone(&mut self, number: u64, key: &[u8]) {
        self.push_fault(number, key, Self::TOMBSTONE);
    }

    pub fn len(&self) -> usize {
        self.messages.len()
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= Self::FULL_BYTES
    }

    /// The number, the bytes and perhaps the fault of the message in that place.
    #[inline]
    pub fn message(&self, place: usize) -> (u64, &[u8], Option<&str>) {
        let (Entry { number, fault, .. }, bytes) = (&self.messages[place], self.joined(place..place + 1));
        (*number, &bytes[..bytes.len() - 1], fault.as_deref())
    }

    /// Those messages, a line each. There must be at least one.
    #[inline]
    pub fn joined(&self, places: std::ops::Range<usize>) -> &[u8] {
        let start = places.start.checked_sub(1).map_or(0, |before| self.messages[before].end);
        &self.bytes[start..self.messages[places.end - 1].end]
    }
}
