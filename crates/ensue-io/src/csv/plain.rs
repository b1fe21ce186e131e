//! The quick way through a row of one line with no padding and no escapes: a number is read as it is passed, so its
//! cell's end need not be searched for.
//!
//! It never reports a fault. It gives up, and the row is split and read the long way.

use ensue_model::{Schema, Time, Value};

use super::header::Header;
use super::read_cell;
use super::split::Cell;
use crate::binding::{Layout, Reading};
use crate::{Delimiter, MAX_RECORD_BYTES, Options, scan};

pub(super) struct PlainRows {
    pub target: usize,
    pub schema: Schema,
    separator: u8,
    readings: Vec<Option<Reading>>,
}

impl PlainRows {
    /// `None` if a column has two uses, or the delimiter could be taken for part of a number.
    pub fn of(header: &Header, layout: &Layout) -> Option<Self> {
        let Delimiter::Byte(separator @ (b',' | b';' | b'\t' | b'|')) = header.delimiter else { return None };
        let readings = layout.by_position(header.names.len())?;
        let is_clear = readings.iter().flatten().all(|reading| reading.style.notation.sure_mark() != separator);
        is_clear.then_some(Self { target: layout.target, schema: layout.schema, separator, readings })
    }

    /// Reads the row that `bytes` starts with, and returns its time and length.
    #[inline(always)]
    pub fn read(&self, bytes: &[u8], options: &Options, values: &mut [Value]) -> Option<(Time, usize)> {
        let (mut at, mut time, mut is_empty) = (0, 0, true);
        for (position, reading) in self.readings.iter().enumerate() {
            if position > 0 {
                at += (bytes.get(at) == Some(&self.separator)).then_some(1)?;
            }
            let rest = &bytes[at..];
            if let Some(reading) = reading
                && let Some(length) =
                    reading.leading_number(rest, reading.style.notation.sure_mark(), values, &mut time)
                && rest.get(length).is_some_and(|&next| next == self.separator || next == b'\n' || next == b'\r')
            {
                (at, is_empty) = (at + length, false);
                continue;
            }
            let (cell, length) = self.cell(rest)?;
            if let Some(reading) = reading {
                read_cell(reading, cell, rest, options, values, &mut time).ok()?;
            }
            (at, is_empty) = (at + length, is_empty & cell.is_empty());
        }
        let length = match bytes[at..] {
            [b'\n', ..] => at + 1,
            [b'\r', b'\n', ..] => at + 2,
            _ => return None,
        };
        (!is_empty && length <= MAX_RECORD_BYTES).then_some((time, length))
    }

    /// The cell that `bytes` starts with, and its length with any quotes.
    #[inline(always)]
    fn cell(&self, bytes: &[u8]) -> Option<(Cell, usize)> {
        if let [b'"', inside @ ..] = bytes {
            let length = scan::find(inside, b'"', b'\n', 0).filter(|&end| inside[end] == b'"')?;
            return Some((Cell::plain(1, length + 1), length + 2));
        }
        let length = scan::find(bytes, self.separator, self.separator, b'\r' + 1)?;
        (!matches!(bytes[..length], [b' ', ..] | [.., b' '])).then_some((Cell::plain(0, length), length))
    }
}
