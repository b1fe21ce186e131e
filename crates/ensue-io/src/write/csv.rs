//! One table for all streams: `stream`, `time` and `op`, then every column that any stream has.

use ensue_model::{Row, Schema, Time, Value};
use indexmap::IndexSet;

use super::{Op, Stream, Writer, column, plain};

const OWN_COLUMNS: [&str; 3] = ["stream", "time", "op"];

pub(super) struct Csv {
    /// Until it is written.
    header: Vec<u8>,
    streams: Vec<Placing>,
    width: usize,
    scratch: Vec<u8>,
}

struct Placing {
    name: String,
    schema: Schema,
    /// The column of each slot, in the order of the columns.
    slots: Vec<(usize, usize)>,
}

impl Csv {
    pub fn new(streams: &[Stream]) -> Self {
        let mut columns = IndexSet::<&str, foldhash::fast::RandomState>::default();
        let place = |stream: &Stream| {
            let names = stream.schema.definition().fields.iter().map(|field| field.name.as_str());
            let mut slots: Vec<_> = names.map(|name| columns.insert_full(name).0).zip(0..).collect();
            slots.sort_unstable();
            Placing { name: stream.name.clone(), schema: stream.schema, slots }
        };
        let streams = streams.iter().map(place).collect();
        let mut header = OWN_COLUMNS.join(",").into_bytes();
        for name in &columns {
            header.push(b',');
            let prefix = if OWN_COLUMNS.contains(name) { "row." } else { "" };
            text(format!("{prefix}{name}").as_bytes(), &mut header);
        }
        header.push(b'\n');
        Self { header, streams, width: columns.len(), scratch: Vec::new() }
    }
}

impl Writer for Csv {
    fn row(&mut self, stream: usize, time: Time, op: Op, row: &Row, out: &mut Vec<u8>) {
        out.append(&mut self.header);
        let stream = &self.streams[stream];
        text(stream.name.as_bytes(), out);
        out.push(b',');
        plain(&Value::Int(time), out);
        out.push(b',');
        out.extend_from_slice(op.name().as_bytes());
        let mut written = 0;
        for &(place, slot) in &stream.slots {
            out.resize(out.len() + place + 1 - written, b',');
            written = place + 1;
            match column(row, stream.schema, slot) {
                number if number.as_double().is_some_and(f64::is_finite) => plain(number, out),
                other => {
                    self.scratch.clear();
                    plain(other, &mut self.scratch);
                    text(&self.scratch, out);
                }
            }
        }
        out.resize(out.len() + self.width - written, b',');
        out.push(b'\n');
    }

    fn flush(&mut self, out: &mut Vec<u8>) {
        out.append(&mut self.header);
    }
}

/// Writes a cell that a spreadsheet will take for text: an apostrophe goes before what would start a formula.
fn text(cell: &[u8], out: &mut Vec<u8>) {
    let is_formula = matches!(cell.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'));
    let needs_quotes = cell.iter().any(|byte| b",;\t\"\r\n".contains(byte)) || cell.trim_ascii().len() < cell.len();
    out.extend(needs_quotes.then_some(b'"'));
    out.extend(is_formula.then_some(b'\''));
    for &byte in cell {
        out.extend((byte == b'"').then_some(b'"'));
        out.push(byte);
    }
    out.extend(needs_quotes.then_some(b'"'));
}
