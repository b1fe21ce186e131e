//! Record batches in memory, as an input.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatch;
use arrow_schema::Fields;

use super::table::{Table, positions};
use crate::decoder::Records;
use crate::{MAX_COLUMNS, Options, Progress};

/// Rows that are read between two looks at whether to end.
const SLICE_ROWS: usize = 1 << 16;

/// It can be read many times, as a file can, and is never copied.
#[derive(Clone)]
pub struct Frame {
    fields: Fields,
    batches: Arc<[RecordBatch]>,
    must_end: Arc<AtomicBool>,
}

impl Frame {
    /// Every batch must have these fields.
    pub fn new(fields: Fields, batches: &[RecordBatch]) -> Self {
        let slices = batches.iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(SLICE_ROWS).map(move |at| batch.slice(at, SLICE_ROWS.min(rows - at)))
        });
        Self { fields, batches: slices.collect(), must_end: Arc::default() }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.batches.iter().map(|batch| batch.num_rows() as u64).sum()
    }

    /// Reads no more of it, here or in a clone.
    pub(crate) fn end(&self) {
        self.must_end.store(true, Ordering::Relaxed);
    }

    pub(crate) fn open<'a>(
        &self,
        options: &Options,
        wanted: impl Iterator<Item = &'a str>,
        progress: Progress,
    ) -> Result<Box<dyn Records>, String> {
        let Self { fields, batches, must_end } = self.clone();
        if fields.len() > MAX_COLUMNS {
            return Err(format!("there are more than {MAX_COLUMNS} columns"));
        }
        let positions = positions(wanted)(&fields);
        let projection = positions.clone();
        let batches = (0..batches.len()).take_while(move |_| !must_end.load(Ordering::Relaxed)).map(move |at| {
            progress.add(batches[at].num_rows() as u64);
            batches[at].project(&projection).map_err(|why| why.to_string())
        });
        Ok(Box::new(Table::new(fields, positions, Box::new(batches), options)))
    }
}
