//! Reads Parquet files, Arrow files and Arrow streams as record batches.

use std::cell::Cell;
use std::error::Error;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, Type as PhysicalType};
use parquet::file::metadata::RowGroupMetaData;

use super::table::{Batches, Table, positions};
use crate::batch::BATCH_RECORDS;
use crate::container::Container;
use crate::decoder::Records;
use crate::source::Source;
use crate::window::Window;
use crate::write::printable;
use crate::{MAX_COLUMNS, MAX_DEPTH, Options, Progress};

/// Of Parquet, once it is decoded.
const MOST_BATCH_BYTES: u64 = 128 << 20;

type Outcome<T> = Result<T, Box<dyn Error>>;

struct Opened {
    fields: Fields,
    /// Its batches have only the wanted columns.
    reader: Box<dyn RecordBatchReader + Send>,
    /// How many it will give, unless the window counts the progress.
    batches: Option<u64>,
}

/// Arrow streams one after another, as when files are joined.
struct Streams(StreamReader<Window>);

/// Only the `wanted` columns are read. `window` is at the start of the source.
pub(crate) fn open<'a>(
    container: Container,
    window: Window,
    source: &Source,
    options: &Options,
    wanted: impl Iterator<Item = &'a str>,
    progress: Progress,
) -> Result<Box<dyn Records>, String> {
    let positions = positions(wanted);
    let file = || {
        let hint = "is read from its end, so it cannot come through a pipe or in an archive";
        source.plain_file().ok_or_else(|| format!("{} {hint}", container.name()))
    };
    let file = (container != Container::ArrowStream).then(file).transpose()?;
    let table = guarded(|| {
        let Opened { fields, reader, batches } = match file {
            Some(file) if container == Container::Parquet => match parquet(file, &positions)? {
                Ok(opened) => opened,
                Err(refusal) => return Ok(Err(refusal)),
            },
            Some(file) => {
                let reader = FileReader::try_new_buffered(file, None)?;
                let (fields, batches) = (reader.schema().fields.clone(), Some(reader.num_batches() as u64));
                Opened { fields, reader: Box::new(reader), batches }
            }
            None => {
                let reader = StreamReader::try_new(window, None)?;
                Opened { fields: reader.schema().fields.clone(), reader: Box::new(Streams(reader)), batches: None }
            }
        };
        if fields.len() > MAX_COLUMNS {
            return Ok(Err(format!("there are more than {MAX_COLUMNS} columns")));
        }
        let step = source.bytes().zip(batches).map_or(0, |(bytes, batches)| bytes / batches.max(1));
        let projection = positions(&reader.schema().fields);
        let batches = guarded_batches(reader, projection, move || progress.add(step));
        Ok(Ok(Table::new(fields.clone(), positions(&fields), batches, options)))
    });
    match table {
        Ok(table) => Ok(Box::new(table?)),
        // Only its words tell a type that the library does not know, such as Polars's `Int128`, from damage.
        Err(why) if why.ends_with(" not supported") => {
            Err(format!("a column has a type that cannot be read, so cast it or leave it out: {why}"))
        }
        Err(why) => Err(format!("this is {} that is damaged or cut short: {why}", container.name())),
    }
}

/// The inner error refuses a file that is sound.
fn parquet(file: File, positions: impl Fn(&Fields) -> Vec<usize>) -> Outcome<Result<Opened, String>> {
    if super::nesting::is_too_deep(&file)? {
        return Ok(Err(format!("its columns nest more than {MAX_DEPTH} deep")));
    }
    let metadata = with_better_types(ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?)?;
    let (fields, rows) = (metadata.schema().fields.clone(), metadata.metadata().file_metadata().num_rows());
    let mask = ProjectionMask::roots(metadata.parquet_schema(), positions(&fields));
    let chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns().iter().enumerate());
    let unknown =
        chunks.filter(|(leaf, _)| mask.leaf_included(*leaf)).find_map(|(_, chunk)| match chunk.compression() {
            Compression::BROTLI(_) => Some("Brotli"),
            Compression::LZO => Some("LZO"),
            _ => None,
        });
    if let Some(codec) = unknown {
        return Ok(Err(format!("it is compressed with {codec}; write it with Snappy, gzip, LZ4 or zstd")));
    }
    let row_bytes = metadata.metadata().row_groups().iter().map(|group| mean_row_bytes(group, &mask)).max();
    let batch_rows = (MOST_BATCH_BYTES / row_bytes.unwrap_or(0).max(1)).min(BATCH_RECORDS as u64);
    if batch_rows == 0 {
        return Ok(Err(format!("its rows expand to more than {} MiB each", MOST_BATCH_BYTES >> 20)));
    }
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    let reader = Box::new(builder.with_projection(mask).with_batch_size(batch_rows as usize).build()?);
    Ok(Ok(Opened { fields, reader, batches: Some(rows.unsigned_abs().div_ceil(batch_rows)) }))
}

/// By the footer's account. A run of equal values takes next to no room until it is decoded.
fn mean_row_bytes(group: &RowGroupMetaData, mask: &ProjectionMask) -> u64 {
    const VALUE_BYTES: i64 = 8;
    let wanted = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
    let bytes = wanted.map(|(_, chunk)| chunk.uncompressed_size().max(chunk.num_values().saturating_mul(VALUE_BYTES)));
    bytes.map(i64::unsigned_abs).fold(0, u64::saturating_add) / group.num_rows().unsigned_abs().max(1)
}

/// Spark's `INT96` is an instant. The library would read it as a local time, in nanoseconds that overflow after 2262.
/// And it would copy a text of a dictionary for each row, where a view shares it.
fn with_better_types(metadata: ArrowReaderMetadata) -> Outcome<ArrowReaderMetadata> {
    let columns = metadata.parquet_schema().root_schema().get_fields();
    let field = |(field, column): (&FieldRef, &parquet::schema::types::TypePtr)| match field.data_type() {
        DataType::Timestamp(..) if column.is_primitive() && column.get_physical_type() == PhysicalType::INT96 => {
            let instant = DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into()));
            Arc::new(field.as_ref().clone().with_data_type(instant))
        }
        DataType::Utf8 | DataType::LargeUtf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
        _ => field.clone(),
    };
    let fields: Fields = metadata.schema().fields.iter().zip(columns).map(field).collect();
    if fields == metadata.schema().fields {
        return Ok(metadata);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok(ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?)
}

impl Streams {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        loop {
            if let Some(batch) = self.0.next() {
                return batch.map(Some);
            }
            let window = self.0.get_mut();
            if window.rest().is_empty() {
                window.fill();
            }
            if window.rest().is_empty() && window.holds_the_end() {
                return Ok(None);
            }
            let next = StreamReader::try_new(std::mem::replace(window, Window::of(Vec::new(), false)), None)?;
            if next.schema().fields != self.schema().fields {
                return Err(ArrowError::SchemaError("another stream follows, with other columns".to_owned()));
            }
            self.0 = next;
        }
    }
}

impl Iterator for Streams {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

impl RecordBatchReader for Streams {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }
}

/// They end with the first error.
fn guarded_batches(
    reader: Box<dyn RecordBatchReader + Send>,
    projection: Vec<usize>,
    count: impl Fn() + Send + 'static,
) -> Batches {
    let mut reader = Some(reader);
    Box::new(std::iter::from_fn(move || {
        let open = reader.as_mut()?;
        let batch = guarded(|| Ok(open.next().map(|batch| batch?.project(&projection)).transpose()?));
        reader.take_if(|_| batch.is_err());
        count();
        batch.transpose()
    }))
}

/// The libraries panic at some kinds of damage. That becomes an error like the others, and is not printed.
fn guarded<T>(read: impl FnOnce() -> Outcome<T>) -> Result<T, String> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    let outcome = outcome.unwrap_or_else(|_| Err("its parts do not agree".into()));
    outcome.map_err(|why| printable(&why.to_string()).into_owned())
}
