//! A buffer that slides over a stream of text, so that records are parsed where they were read.

use std::io::{self, Read};

use crate::{MAX_RECORD_BYTES, Problem};

/// Small enough to stay in a core's own cache.
const INITIAL_BYTES: usize = 256 << 10;

pub(crate) struct Window {
    reader: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    /// Whether a read may wait for a writer, so that what has come must be used at once.
    is_live: bool,
    has_ended: bool,
    /// Whether the text stops short of the input's end, so that its last line may be half of one.
    is_cut: bool,
    failure: Option<io::Error>,
}

impl Window {
    pub fn over(reader: Box<dyn Read + Send>) -> Self {
        let bytes = vec![0; INITIAL_BYTES];
        let mut window = Self { reader, bytes, end: 0, has_ended: false, ..Self::of(Vec::new(), false) };
        window.fill();
        window
    }

    /// A pipe, of which `head` has been read already.
    pub fn live(head: Vec<u8>, reader: Box<dyn Read + Send>) -> Self {
        Self { reader, is_live: true, has_ended: false, ..Self::of(head, false) }
    }

    pub fn of(bytes: Vec<u8>, is_cut: bool) -> Self {
        let (reader, end) = (Box::new(io::empty()), bytes.len());
        Self { reader, bytes, start: 0, end, is_live: false, has_ended: true, is_cut, failure: None }
    }

    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start += count;
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Whether [`rest`](Self::rest) runs to the true end of the input.
    pub fn holds_the_end(&self) -> bool {
        self.has_ended && !self.is_cut
    }

    /// Reads on, keeping what has not been consumed.
    pub fn fill(&mut self) {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.bytes.resize(self.bytes.len().max(self.end * 2).max(INITIAL_BYTES), 0);
        while !self.has_ended && self.end < self.bytes.len() {
            match self.reader.read(&mut self.bytes[self.end..]) {
                Ok(0) => self.has_ended = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => (self.has_ended, self.is_cut, self.failure) = (true, true, Some(error)),
            }
            if self.is_live {
                break;
            }
        }
    }

    /// Why the text ended early, such as an archive that was cut short. It is told once.
    pub fn take_failure(&mut self) -> Option<Problem> {
        self.failure.take().map(cut_short)
    }
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest().is_empty() {
            self.fill();
        }
        if self.rest().is_empty()
            && let Some(failure) = self.failure.take()
        {
            return Err(failure);
        }
        self.rest().read(buffer).inspect(|&count| self.consume(count))
    }
}

pub(crate) fn cut_short(cause: impl std::fmt::Display) -> Problem {
    Problem::new(format!("nothing can be read from here on: {cause}"))
}

pub(crate) fn too_long() -> Problem {
    Problem::new(format!("the record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20))
}
