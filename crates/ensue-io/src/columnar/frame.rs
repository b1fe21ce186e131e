//! Record batches in memory, as an input.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Fields;

use super::table::{Table, positions};
use crate::decoder::Records;
use crate::{MAX_COLUMNS, Options, Progress};

/// Few enough rows that they are still in the nearest cache when the engine takes them.
const ROWS_AT_A_TIME: usize = 128;

/// It can be read many times, as a file can, and is never copied.
#[derive(Clone)]
pub struct Frame {
    fields: Fields,
    batches: Arc<[RecordBatch]>,
}

impl Frame {
    /// Every batch must have these fields.
    pub fn new(fields: Fields, batches: Vec<RecordBatch>) -> Self {
        Self { fields, batches: batches.into() }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.batches.iter().map(|batch| batch.num_rows() as u64).sum()
    }

    pub(crate) fn open<'a>(
        &self,
        options: &Options,
        wanted: impl Iterator<Item = &'a str>,
        progress: Progress,
    ) -> Result<Box<dyn Records>, String> {
        let Self { fields, batches } = self.clone();
        if fields.len() > MAX_COLUMNS {
            return Err(format!("there are more than {MAX_COLUMNS} columns"));
        }
        let positions = positions(wanted)(&fields);
        let projection = positions.clone();
        let batches = (0..batches.len()).map(move |at| {
            progress.add(batches[at].num_rows() as u64);
            batches[at].project(&projection).map_err(|why| why.to_string())
        });
        Ok(Box::new(Table::new(fields, positions, Box::new(batches), options).in_steps_of(ROWS_AT_A_TIME)))
    }
}
