//! Sorts a stream by time, keeping the order of equal times, in bounded memory.
//!
//! Events are packed into bytes as they come. Each time the budget is reached, they are written in order to a temporary
//! file as one run. The runs, the last still in memory, are then merged.

mod packing;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use ensue_model::Time;

use self::packing::Packer;
use crate::batch::{BATCH_RECORDS, Pool, Stream};
use crate::{Batch, Error, Progress};

/// What is read from a run on disk at a time.
const RUN_BUFFER_BYTES: usize = 64 << 10;
/// A packed event's length is written before it.
const PREFIX_BYTES: usize = size_of::<u32>();

pub(crate) struct Sort {
    name: String,
    /// Until it has ended.
    unsorted: Option<Box<dyn Stream>>,
    budget_bytes: usize,
    packer: Packer,
    /// The run in memory: its packed events, and the time and offset of each.
    packed: Vec<u8>,
    keys: Vec<(Time, usize)>,
    spill: Option<File>,
    runs: Vec<Run>,
    /// The time of each run's next event. The run in memory has the place after the last on disk.
    next: BinaryHeap<Reverse<(Time, usize)>>,
    /// The merge counts for as much progress as the reading did.
    progress: Progress,
    progress_left: u64,
    events_left: u64,
}

/// A run on disk.
struct Run {
    unread: Range<u64>,
    buffer: Vec<u8>,
    at: usize,
}

impl Sort {
    pub fn new(name: &str, unsorted: Box<dyn Stream>, budget_bytes: usize, progress: Progress, bytes: u64) -> Self {
        Self {
            name: name.to_owned(),
            unsorted: Some(unsorted),
            budget_bytes,
            packer: Packer::default(),
            packed: Vec::new(),
            keys: Vec::new(),
            spill: None,
            runs: Vec::new(),
            next: BinaryHeap::new(),
            progress,
            progress_left: bytes,
            events_left: 0,
        }
    }

    fn absorb(&mut self, batch: &mut Batch, pool: &mut Pool) -> io::Result<()> {
        for event in &batch.events {
            let start = self.packed.len();
            self.keys.push((event.time, start));
            self.packed.extend([0; PREFIX_BYTES]);
            self.packer.pack(event, &mut self.packed);
            let length = (self.packed.len() - start) as u32;
            self.packed[start..start + PREFIX_BYTES].copy_from_slice(&length.to_le_bytes());
        }
        self.events_left += batch.events.len() as u64;
        pool.reclaim(&mut batch.events);
        if self.packed.len() + size_of_val(&self.keys[..]) >= self.budget_bytes {
            self.spill_run()?;
        }
        if self.unsorted.is_none() {
            self.start_merge()?;
        }
        Ok(())
    }

    fn spill_run(&mut self) -> io::Result<()> {
        // Offsets grow in the order of arrival, so equal times stay in it.
        self.keys.sort_unstable();
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let start = file.stream_position()?;
        let mut writer = BufWriter::with_capacity(RUN_BUFFER_BYTES, file);
        self.keys.drain(..).try_for_each(|(_, offset)| writer.write_all(first_packed(&self.packed[offset..])))?;
        writer.flush()?;
        self.runs.push(Run { unread: start..start + self.packed.len() as u64, buffer: Vec::new(), at: 0 });
        self.packed.clear();
        Ok(())
    }

    fn start_merge(&mut self) -> io::Result<()> {
        self.keys.sort_unstable_by(|left, right| right.cmp(left));
        self.next.extend(self.keys.last().map(|&(time, _)| Reverse((time, self.runs.len()))));
        for (place, run) in self.runs.iter_mut().enumerate() {
            self.next.extend(run.next_time(&mut self.spill)?.map(|time| Reverse((time, place))));
        }
        Ok(())
    }

    fn merge(&mut self, batch: &mut Batch, pool: &mut Pool) -> io::Result<bool> {
        // The next events lie all over memory. Touched in one tight loop, they are fetched side by side.
        let coming = self.keys.iter().rev().take(BATCH_RECORDS / (self.runs.len() + 1));
        std::hint::black_box(
            coming.fold(0, |all, &(_, offset)| all | first_packed(&self.packed[offset..]).last().unwrap_or(&0)),
        );
        let mut bytes = 0;
        while let Some(mut next) = self.next.peek_mut().filter(|_| !batch.is_full() && bytes < 16 * RUN_BUFFER_BYTES) {
            let Reverse((_, place)) = *next;
            let packed = match self.runs.get(place) {
                Some(run) => first_packed(&run.buffer[run.at..]),
                None => first_packed(&self.packed[self.keys.pop().map_or(0, |(_, offset)| offset)..]),
            };
            batch.events.push(self.packer.unpack(&packed[PREFIX_BYTES..], pool));
            let length = packed.len();
            bytes += length;
            let following = match self.runs.get_mut(place) {
                Some(run) => {
                    run.at += length;
                    run.next_time(&mut self.spill)?
                }
                None => self.keys.last().map(|&(time, _)| time),
            };
            match following {
                Some(time) => *next = Reverse((time, place)),
                None => _ = PeekMut::pop(next),
            }
        }
        let share = self.progress_left * batch.events.len() as u64 / self.events_left.max(1);
        self.progress.add(share);
        (self.progress_left, self.events_left) =
            (self.progress_left - share, self.events_left - batch.events.len() as u64);
        Ok(!self.next.is_empty())
    }
}

impl Stream for Sort {
    fn fill(&mut self, batch: &mut Batch, pool: &mut Pool) -> Result<bool, Error> {
        let outcome = match &mut self.unsorted {
            Some(unsorted) => {
                if !unsorted.fill(batch, pool)? {
                    self.unsorted = None;
                }
                self.absorb(batch, pool).map(|()| true)
            }
            None => self.merge(batch, pool),
        };
        outcome.map_err(|source| Error::Spill { name: self.name.clone(), source })
    }
}

impl Run {
    /// Brings the whole of the next event into the buffer.
    #[inline]
    fn next_time(&mut self, spill: &mut Option<File>) -> io::Result<Option<Time>> {
        loop {
            let rest = &self.buffer[self.at..];
            let needed = if rest.len() < PREFIX_BYTES { PREFIX_BYTES } else { packed_length(rest) };
            if rest.len() >= needed {
                return Ok(Some(packing::time_of(&rest[PREFIX_BYTES..])));
            }
            let Some(file) = spill.as_mut().filter(|_| !self.unread.is_empty()) else { return Ok(None) };
            self.buffer.drain(..std::mem::take(&mut self.at));
            let (kept, count) =
                (self.buffer.len(), (self.unread.end - self.unread.start).min(needed.max(RUN_BUFFER_BYTES) as u64));
            self.buffer.resize(kept + count as usize, 0);
            file.seek(SeekFrom::Start(self.unread.start))?;
            file.read_exact(&mut self.buffer[kept..])?;
            self.unread.start += count;
        }
    }
}

fn packed_length(bytes: &[u8]) -> usize {
    u32::from_le_bytes(*bytes.first_chunk().expect("a packed event starts with its length")) as usize
}

fn first_packed(bytes: &[u8]) -> &[u8] {
    &bytes[..packed_length(bytes)]
}
