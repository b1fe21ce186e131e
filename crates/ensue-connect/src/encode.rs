//! A row as the payload of one message.

use ensue_io::write::{Item, Op, csv_cells, json};
use serde::Deserialize;

use crate::Batch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// The object that a subscriber gets, with the row's `id`.
    Line,
    /// The row alone. A view's change and a removed row have `$op` too, which is how a view takes changes.
    Json,
    /// The row's cells, with no header. A view's change and a removed row have their op in one more.
    Csv,
}

impl Encoding {
    /// `None` for a plain stream's insertion.
    pub(crate) fn op_of(batch: &Batch, item: &Item) -> Option<&'static str> {
        (batch.is_view || item.op != Op::Insert).then(|| item.op.name())
    }

    /// Appends the row in that place of the batch, with no line break.
    pub fn write(self, batch: &Batch, place: usize, out: &mut Vec<u8>) {
        let (item, start) = (&batch.items[place], out.len());
        let op = Self::op_of(batch, item);
        let (name, value) = match self {
            Self::Line => {
                item.write(batch.stream, out);
                ("id", Some(batch.id(place)))
            }
            Self::Json => {
                json::row(&item.row, out);
                ("$op", op.map(str::to_owned))
            }
            Self::Csv => {
                csv_cells(&item.row, out);
                return op.into_iter().for_each(|op| out.extend([b",", op.as_bytes()].concat()));
            }
        };
        if let Some(value) = value {
            out.pop();
            let comma = if out.len() > start + 1 { "," } else { "" };
            out.extend_from_slice(format!("{comma}\"{name}\":\"{value}\"}}").as_bytes());
        }
    }
}
