//! A place in a growing file, and the whole records after it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use ensue_io::{Delimiter, MAX_RECORD_BYTES, Options, first_record, title_of};
use serde::{Deserialize, Serialize};

use crate::Parcel;

const KNOWN_BY_BYTES: u64 = 4096;
const CHUNK_BYTES: u64 = 256 << 10;
/// A quote that has been open for so long is a stray one, and spoils only its own line. A header that has not come by
/// then is taken to be the first line.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Layout {
    /// Otherwise each line is a record of JSON.
    pub is_table: bool,
    /// The names that a header is known by, if there is one.
    pub header: Option<Vec<String>>,
    pub options: Options,
}

/// An open file, as it was at one moment.
pub struct Found {
    pub path: PathBuf,
    file: File,
    pub inode: u64,
    pub bytes: u64,
    pub modified: SystemTime,
    pub is_deleted: bool,
}

/// How far one file has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Place {
    pub offset: u64,
    pub lines: u64,
    /// Of the first and the last bytes that have been read.
    checksum: u32,
    /// Tells it from another that starts alike, as files with one header do.
    pub inode: u64,
    /// When it was last written, as far as is known. Until it has had a record, when the file before it was.
    pub modified: Option<SystemTime>,
    /// Its size when it was last read.
    pub bytes: u64,
    header: Range<u64>,
    delimiter: Option<Delimiter>,
    /// An LF that comes next ends no further line.
    is_after_cr: bool,
    /// Since when the next record has been seen to run over its first line, or the first lines to have no header.
    #[serde(skip)]
    doubted: Option<Instant>,
}

/// What is left after a reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Nothing,
    /// A part of a record.
    Unended,
    /// Lines that may be a title or a part of a record, or may soon prove to be records.
    Doubted,
    More,
}

impl Rest {
    pub fn is_awaited(self, is_finite: bool) -> bool {
        matches!(self, Self::Doubted | Self::More) || (is_finite && self == Self::Unended)
    }
}

impl Place {
    /// The start of a file that is yet to be chosen.
    pub fn after(modified: Option<SystemTime>) -> Self {
        Self { modified, ..Self::default() }
    }

    /// Whether no record has been read.
    pub fn is_at_start(&self) -> bool {
        self.offset == self.header.end
    }

    pub fn is_in(&self, found: &Found) -> io::Result<bool> {
        Ok(found.bytes >= self.offset && found.checksum(self.offset)? == Some(self.checksum))
    }

    /// Moves on by some whole records. `is_last` says that the file will not grow, so that its end ends a record.
    pub fn read(&mut self, found: &Found, layout: &Layout, is_last: bool) -> io::Result<(Parcel, Rest)> {
        let (mut after, mut parcel) = (self.clone(), Parcel::new("", format!("{}, line", found.path.display())));
        let mut rest = after.take(found, layout, is_last, CHUNK_BYTES, &mut parcel)?;
        if rest == Rest::More && after.offset == self.offset {
            rest = after.take(found, layout, is_last, MAX_RECORD_BYTES as u64 + 1, &mut parcel)?;
        }
        (parcel.header, parcel.delimiter) = (found.read(after.header.clone())?, after.delimiter);
        // Columns that are given overrule it.
        parcel.header.truncate(if layout.options.columns.is_empty() {
            without_line_end(&parcel.header).len()
        } else {
            0
        });
        let modified = if after.is_at_start() { after.modified } else { Some(found.modified) };
        // The file may have been emptied and written again meanwhile, and then the records are from the wrong place.
        match found.checksum(after.offset)? {
            Some(checksum) if self.is_in(found)? => {
                *self = Self { checksum, inode: found.inode, modified, bytes: found.bytes, ..after };
                Ok((parcel, rest))
            }
            _ => Ok((Parcel::new("", ""), Rest::More)),
        }
    }

    /// The whole records among the next so many bytes.
    fn take(
        &mut self,
        found: &Found,
        layout: &Layout,
        is_last: bool,
        most: u64,
        parcel: &mut Parcel,
    ) -> io::Result<Rest> {
        let (chunk, is_all) = (found.read(self.offset..self.offset + most)?, self.offset + most >= found.bytes);
        if self.offset == 0 && matches!(chunk[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(io::Error::other("a file in UTF-16 cannot be followed; convert it to UTF-8"));
        }
        let mut bytes = &chunk[..];
        if let Some(names) = layout.header.as_ref().filter(|_| self.offset == 0 && !chunk.is_empty()) {
            match title_of(&chunk, is_last && is_all, &layout.options, names) {
                Some((length, lines, delimiter)) => {
                    (bytes, self.offset, self.lines, self.delimiter) =
                        (&chunk[length..], length as u64, lines, Some(delimiter))
                }
                None if is_last || !is_all => {}
                None if !chunk.trim_ascii().iter().any(|byte| matches!(byte, b'\n' | b'\r')) => {
                    return Ok(Rest::Unended);
                }
                None if self.is_patient() => return Ok(Rest::Doubted),
                None => {}
            }
        }
        let delimiter =
            layout.is_table.then(|| layout.options.delimiter.or(self.delimiter).unwrap_or(Delimiter::COMMA));
        while !bytes.is_empty() && !parcel.is_full() {
            let is_too_long = bytes.len() > MAX_RECORD_BYTES;
            let (length, lines) = match first_record(bytes, delimiter, is_last && is_all) {
                Some(record) => record,
                None if !is_all && !is_too_long => return Ok(Rest::More),
                None => match first_record(bytes, None, false) {
                    Some(line) if is_too_long => line,
                    Some(_) if self.is_patient() => return Ok(Rest::Doubted),
                    // A writer that has stopped within a line has more in its buffer.
                    Some(line) if matches!(bytes, [.., b'\n' | b'\r']) => line,
                    None if is_too_long => return self.pass_long_line(found, &bytes[..1024], parcel),
                    _ => return Ok(Rest::Unended),
                },
            };
            let record;
            (record, bytes) = bytes.split_at(length);
            let (start, line, text) = (self.offset, self.lines + 1, without_line_end(record));
            self.lines += if self.is_after_cr && record == b"\n" { 0 } else { lines };
            (self.offset, self.is_after_cr, self.doubted) = (start + length as u64, record.ends_with(b"\r"), None);
            match text {
                _ if text.trim_ascii().is_empty() => {}
                _ if layout.header.is_some() && self.header.is_empty() => self.header = start..self.offset,
                _ if layout.is_table => parcel.push(line, text),
                // An array with an object on each line reads as the lines do.
                _ if matches!(text.trim_ascii(), b"[" | b"]") => {}
                _ => parcel.push(
                    line,
                    text.trim_ascii_end().strip_suffix(b",").filter(|it| it.ends_with(b"}")).unwrap_or(text),
                ),
            }
        }
        Ok(if self.offset < found.bytes { Rest::More } else { Rest::Nothing })
    }

    fn is_patient(&mut self) -> bool {
        self.doubted.get_or_insert_with(Instant::now).elapsed() < PATIENCE
    }

    fn pass_long_line(&mut self, found: &Found, start: &[u8], parcel: &mut Parcel) -> io::Result<Rest> {
        (self.lines, self.doubted) = (self.lines + 1, None);
        parcel.push_fault(self.lines, start, "the line is longer than the limit");
        loop {
            let chunk = found.read(self.offset..self.offset + CHUNK_BYTES)?;
            let end = first_record(&chunk, None, false).map(|(length, _)| length);
            let passed = &chunk[..end.unwrap_or(chunk.len())];
            (self.offset, self.is_after_cr) = (self.offset + passed.len() as u64, passed.ends_with(b"\r"));
            if end.is_some() || chunk.is_empty() {
                return Ok(Rest::More);
            }
        }
    }
}

impl Found {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, modified) = (File::open(path)?, SystemTime::UNIX_EPOCH);
        let mut found = Self { path: path.to_owned(), file, inode: 0, bytes: 0, modified, is_deleted: false };
        found.refresh().map(|()| found)
    }

    pub fn refresh(&mut self) -> io::Result<()> {
        let now = self.file.metadata()?;
        (self.inode, self.bytes, self.modified, self.is_deleted) =
            (now.ino(), now.len(), now.modified()?, now.nlink() == 0);
        Ok(())
    }

    /// One that is dated in the future is not waited for.
    pub fn is_quiet_for(&self, time: Duration) -> bool {
        !self.modified.elapsed().is_ok_and(|quiet| quiet < time)
    }

    /// As much of the range as there is.
    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let (length, mut file) = (range.end.min(self.bytes).saturating_sub(range.start), &self.file);
        let mut bytes = Vec::with_capacity(length as usize);
        file.seek(SeekFrom::Start(range.start))?;
        file.take(length).read_to_end(&mut bytes).map(|_| bytes)
    }

    /// Of the first bytes before the offset, and the last; `None` if the file is shorter.
    fn checksum(&self, offset: u64) -> io::Result<Option<u32>> {
        let length = offset.min(KNOWN_BY_BYTES);
        let ends = [self.read(0..length)?, self.read(offset - length..offset)?].concat();
        Ok((ends.len() as u64 == 2 * length).then(|| crc32fast::hash(&ends)))
    }
}

fn without_line_end(record: &[u8]) -> &[u8] {
    let record = record.strip_suffix(b"\n").unwrap_or(record);
    record.strip_suffix(b"\r").unwrap_or(record)
}
