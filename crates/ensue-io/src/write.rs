//! Writes the rows of named streams as JSON Lines, CSV, tables or event text, into a buffer that the caller empties.

mod csv;
mod evt;
pub mod json;
mod table;

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::LazyLock;

pub use self::csv::csv_cells;
use ensue_model::monitor::{Types, built_in};
use ensue_model::{Causes, Field, Row, Schema, Time, Type, Value, view};
use jiff::tz::TimeZone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Table,
    Csv,
    EventText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Insert,
    Remove,
    /// Of a view, as is the next.
    Update,
    Delete,
}

/// A source of rows. Those of a subtype of its schema may come too.
#[derive(Clone, Debug)]
pub struct Stream {
    pub name: String,
    pub schema: Schema,
}

/// A row of a stream that has been published.
#[derive(Clone)]
pub struct Item {
    /// `None` for one of a view's present rows.
    pub seq: Option<u64>,
    pub time: Time,
    pub op: Op,
    pub row: Row,
    /// Of a view's update, the row that it replaces.
    pub before: Option<Row>,
    /// Where a monitor sent it.
    pub channel: Option<String>,
    pub causes: Option<Causes>,
}

impl Item {
    /// One of the rows that a view has at that time.
    pub fn present(time: Time, row: Row) -> Self {
        Self { seq: None, time, op: Op::Insert, row, before: None, channel: None, causes: None }
    }

    /// As JSON, with no line break.
    pub fn write(&self, stream: &str, out: &mut Vec<u8>) {
        let Self { seq, time, op, ref row, ref channel, ref causes, .. } = *self;
        let (stream, is_sent) = (channel.as_deref().unwrap_or(stream), channel.is_some());
        json::Line { seq, stream, time, op, is_sent, row, causes: causes.as_ref() }.write(out);
    }
}

static EMITTED: LazyLock<Schema> = LazyLock::new(|| Schema::named("string", vec![Field::new("text", Type::String)]));

/// The row that stands for a string which a monitor emitted.
pub fn emitted_row(text: &str) -> Row {
    Row::new(*EMITTED, [text.into()])
}

pub trait Writer: Send {
    /// `stream` is a place among the streams that the writer was made for.
    fn row(&mut self, stream: usize, time: Time, op: Op, row: &Row, out: &mut Vec<u8>);

    /// An event that a monitor sent. Its channel stands where a stream's name would.
    fn sent(&mut self, channel: &str, time: Time, row: &Row, out: &mut Vec<u8>);

    fn emitted(&mut self, channel: &str, time: Time, text: &str, out: &mut Vec<u8>) {
        self.sent(channel, time, &emitted_row(text), out);
    }

    /// Writes whatever was being gathered.
    fn flush(&mut self, _out: &mut Vec<u8>) {}

    /// Whether a writer that has files of its own could write them so far.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    /// Makes those files whole. If this is never called, they are removed.
    fn finish(&mut self) -> Result<(), String> {
        Ok(())
    }
}

impl Format {
    /// A table shows times in `zone`. `types` are those of the monitors, if there are any.
    pub fn writer(
        self,
        streams: &[Stream],
        types: Option<&Types>,
        zone: TimeZone,
        shows_causes: bool,
    ) -> Box<dyn Writer> {
        match self {
            Self::JsonLines => Box::new(json::Lines::new(streams, shows_causes)),
            Self::Table => Box::new(table::Tables::new(streams, zone, shows_causes)),
            Self::Csv => Box::new(csv::Csv::new(streams, types, shows_causes)),
            Self::EventText => Box::new(evt::Evt::new(streams, types, shows_causes)),
        }
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "jsonl" => Ok(Self::JsonLines),
            "table" => Ok(Self::Table),
            "csv" => Ok(Self::Csv),
            "evt" => Ok(Self::EventText),
            _ => Err("expected jsonl, table, csv or evt"),
        }
    }
}

impl From<view::Op> for Op {
    fn from(op: view::Op) -> Self {
        match op {
            view::Op::Insert => Self::Insert,
            view::Op::Update | view::Op::Upsert => Self::Update,
            view::Op::Delete | view::Op::SafeDelete => Self::Delete,
        }
    }
}

impl Op {
    /// What stands beside a row in the formats that have no column for this.
    fn remark(self) -> Option<&'static str> {
        match self {
            Self::Insert => None,
            Self::Remove => Some("removed"),
            Self::Update => Some("updated"),
            Self::Delete => Some("deleted"),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Remove => "remove",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

/// Gives each row of a statement's step, with what happened to it.
#[inline]
pub fn each_row(inserted: &[Row], removed: &[Row], is_view: bool, mut take: impl FnMut(Op, &Row)) {
    if is_view {
        return view::changes(inserted, removed).for_each(|(op, row)| take(op.into(), row));
    }
    inserted.iter().for_each(|row| take(Op::Insert, row));
    removed.iter().for_each(|row| take(Op::Remove, row));
}

/// The text with escapes for the characters that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_obeyed = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_obeyed) {
        return text.into();
    }
    text.chars().map(|c| if is_obeyed(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Writes a value for a cell: text as it is, nothing for null, and anything else as JSON would have it, unquoted.
pub fn plain(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => {}
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
        Value::Float(_) | Value::Double(_) if let Some(name) = value.as_double().and_then(json::non_finite) => {
            out.extend_from_slice(name.as_bytes());
        }
        Value::Row(row) if let Some((_, content)) = built_in::any_parts(row) => plain(content, out),
        other => json::value(other, out),
    }
}

/// The value of one of the columns of `schema`, in a row that may be of a subtype.
pub(crate) fn column(row: &Row, schema: Schema, slot: usize) -> &Value {
    let value = if row.schema() == schema { row.values().get(slot) } else { row.get(&schema.fields[slot].name) };
    value.unwrap_or(&Value::Null)
}
