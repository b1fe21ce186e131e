//! Writes a Parquet or Arrow file for each stream. A file gets its name only once it is whole.

use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use arrow_ipc::writer::FileWriter;
use ensue_model::{Row, Schema, Time};
use foldhash::{HashMap, HashSet};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tempfile::TempPath;

use super::{Gatherer, Heading};
use crate::batch::BATCH_RECORDS;
use crate::write::{Op, Stream, Writer};

/// A row group is kept in memory until it is whole.
const ROW_GROUP_BYTES: usize = 32 << 20;
/// Leaves room for a number and an extension in what file systems allow.
const NAME_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Parquet,
    Arrow,
}

pub struct Files {
    format: FileFormat,
    /// With none, the one file goes to standard output.
    folder: Option<PathBuf>,
    has_causes: bool,
    /// Those of the streams come first, and then one for each type of event that monitors have sent.
    parts: Vec<Part>,
    event_places: HashMap<Schema, usize>,
    /// In lower case, since a file system may not tell the cases apart.
    taken_names: HashSet<String>,
    /// After one, nothing more is written.
    failure: Option<String>,
}

struct Part {
    rows: Gatherer,
    encoder: Encoder,
    draft: TempPath,
    path: Option<PathBuf>,
}

enum Encoder {
    Parquet(Box<ArrowWriter<File>>),
    Arrow(Box<FileWriter<BufWriter<File>>>),
}

impl Files {
    pub fn new(
        format: FileFormat,
        folder: Option<&Path>,
        streams: &[Stream],
        has_causes: bool,
    ) -> Result<Self, String> {
        folder.map_or(Ok(()), fs::create_dir_all).map_err(|why| cannot_write(folder, why))?;
        let (folder, (parts, event_places, taken_names)) = (folder.map(Path::to_owned), Default::default());
        let mut files = Self { format, folder, has_causes, parts, event_places, taken_names, failure: None };
        streams.iter().try_for_each(|stream| files.add(&stream.name, stream.schema, false))?;
        Ok(files)
    }

    fn add(&mut self, name: &str, schema: Schema, has_channels: bool) -> Result<(), String> {
        let (stem, extension) = (file_stem(name), if self.format == FileFormat::Parquet { "parquet" } else { "arrow" });
        let (mut name, mut count) = (format!("{stem}.{extension}"), 1);
        while !self.taken_names.insert(name.to_lowercase()) {
            count += 1;
            name = format!("{stem}-{count}.{extension}");
        }
        let path = self.folder.as_ref().map(|folder| folder.join(name));
        let rows = Gatherer::new(schema, Heading { has_channels, has_causes: self.has_causes });
        self.parts.push(Part::new(self.format, rows, path.clone()).map_err(|why| cannot_write(path.as_deref(), why))?);
        Ok(())
    }

    fn push(&mut self, place: usize, channel: &str, time: Time, op: Op, row: &Row) {
        if let Some(part) = self.parts.get_mut(place).filter(|_| self.failure.is_none())
            && part.rows.push(channel, time, op, row) == BATCH_RECORDS
        {
            self.failure = part.write().err().map(|why| cannot_write(part.path.as_deref(), why));
        }
    }
}

impl Writer for Files {
    fn row(&mut self, stream: usize, time: Time, op: Op, row: &Row, _: &mut Vec<u8>) {
        self.push(stream, "", time, op, row);
    }

    fn sent(&mut self, channel: &str, time: Time, row: &Row, _: &mut Vec<u8>) {
        let (schema, next) = (row.underlying().schema(), self.parts.len());
        let place = *self.event_places.entry(schema).or_insert(next);
        if place == next && self.failure.is_none() {
            self.failure = self.add(&schema.name, schema, true).err();
        }
        self.push(place, channel, time, Op::Insert, row);
    }

    fn check(&self) -> Result<(), String> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn finish(&mut self) -> Result<(), String> {
        self.check()?;
        self.parts.drain(..).try_for_each(|part| {
            let path = part.path.clone();
            part.finish().map_err(|why| cannot_write(path.as_deref(), why))
        })
    }
}

impl Part {
    fn new(format: FileFormat, mut rows: Gatherer, path: Option<PathBuf>) -> io::Result<Self> {
        let draft = match path.as_deref().and_then(Path::parent) {
            Some(folder) => tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder),
            None => tempfile::NamedTempFile::new(),
        };
        let ((file, draft), schema) = (draft?.into_parts(), rows.take().schema());
        let encoder = match format {
            FileFormat::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
                let properties = properties.set_max_row_group_bytes(Some(ROW_GROUP_BYTES)).build();
                Encoder::Parquet(Box::new(ArrowWriter::try_new(file, schema, Some(properties))?))
            }
            FileFormat::Arrow => {
                Encoder::Arrow(Box::new(FileWriter::try_new_buffered(file, &schema).map_err(io::Error::other)?))
            }
        };
        Ok(Self { rows, encoder, draft, path })
    }

    fn write(&mut self) -> io::Result<()> {
        let batch = self.rows.take();
        match &mut self.encoder {
            Encoder::Parquet(writer) => Ok(writer.write(&batch)?),
            Encoder::Arrow(writer) => writer.write(&batch).map_err(io::Error::other),
        }
    }

    fn finish(mut self) -> io::Result<()> {
        self.write()?;
        match self.encoder {
            Encoder::Parquet(writer) => _ = writer.close()?,
            Encoder::Arrow(writer) => writer.into_inner().map_err(io::Error::other)?.flush()?,
        }
        if let Some(path) = self.path {
            return Ok(self.draft.persist(path)?);
        }
        let mut stdout = io::stdout().lock();
        match io::copy(&mut File::open(&self.draft)?, &mut stdout).and_then(|_| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}

/// A name that stays in its folder, and is neither hidden nor taken for an option.
fn file_stem(name: &str) -> String {
    let is_safe = |at, c: char| c.is_alphanumeric() || (at > 0 && matches!(c, '.' | '-'));
    let safe = name.char_indices().map(|(at, c)| if is_safe(at, c) { c } else { '_' });
    let stem: String = safe.collect();
    if stem.is_empty() { "_".to_owned() } else { stem[..stem.floor_char_boundary(NAME_BYTES)].to_owned() }
}

fn cannot_write(path: Option<&Path>, why: impl Display) -> String {
    format!("cannot write {}: {why}", path.map_or("the output".into(), Path::to_string_lossy))
}
