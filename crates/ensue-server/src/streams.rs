//! The rows that have been published, by stream.
//!
//! Rows since the last checkpoint are in memory, and the log has them too. A checkpoint moves them to each stream's own
//! files, so a busy stream does not push a quiet one's rows out. Readers keep only a place in a stream, and pull.

mod chunk;

use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use tokio::sync::watch;

pub use self::chunk::{Change, Chunk, ChunkWriter};
use crate::node::lock;
use crate::refusal::Refusal;
use crate::store::Stored;
use crate::store::checkpoint::StoredStream;
use crate::store::disk::Disk;
use crate::store::log::{Appender, Cursor, Log};
pub use ensue_io::write::Item;

pub const STREAM_PREFIX: &str = "stream";
/// So many of a stream's latest chunks are kept as text, which all its subscribers share.
const MOST_PAGES: usize = 32;

pub struct Streams {
    disk: Arc<dyn Disk>,
    all: Mutex<Directory>,
    /// Is shown the rows of each entry as they are published.
    pub watcher: OnceLock<Watcher>,
}

type Watcher = Box<dyn Fn(&[(String, Chunk)]) + Send + Sync>;

struct Directory {
    by_name: BTreeMap<String, Arc<Stream>>,
    next_id: u64,
}

pub struct Stream {
    pub name: String,
    id: u64,
    rows: Mutex<Rows>,
    /// The number of its next row; `None` once it has been forgotten.
    pub end: watch::Sender<Option<u64>>,
    pages: Mutex<VecDeque<(u64, Bytes)>>,
}

struct Rows {
    stored: Log,
    /// From where the stored ones end.
    recent: VecDeque<Chunk>,
    recent_bytes: u64,
    /// For each sink, the first row that it still needs.
    holds: BTreeMap<String, u64>,
}

/// One reader's place in a stream.
pub struct Reader {
    pub stream: Arc<Stream>,
    /// The number of the next row that it wants.
    pub next: u64,
    cursor: Option<Cursor>,
}

/// Each stream, with where it ended at one position of the log.
pub type Cut = Vec<(Arc<Stream>, u64)>;

impl Streams {
    pub fn open(disk: Arc<dyn Disk>, files: &[(String, u64)], stored: Vec<StoredStream>) -> Stored<Self> {
        let mut by_id: BTreeMap<u64, Vec<_>> = BTreeMap::new();
        for file in files {
            let id = file.0.strip_prefix(STREAM_PREFIX).and_then(|rest| rest.split('-').nth(1)?.parse().ok());
            id.into_iter().for_each(|id| by_id.entry(id).or_default().push(file.clone()));
        }
        let next_id = by_id.keys().copied().chain(stored.iter().map(|it| it.id)).max().unwrap_or(0) + 1;
        let mut by_name = BTreeMap::new();
        for StoredStream { name, id, end, last_bytes } in stored {
            let mut log = Stream::log(&disk, id, by_id.get(&id).map_or(&[], Vec::as_slice));
            log.end_at(end, last_bytes)?;
            by_name.insert(name.clone(), Stream::new(name, id, log));
        }
        Ok(Self { disk, all: Mutex::new(Directory { by_name, next_id }), watcher: OnceLock::new() })
    }

    pub fn find(&self, name: &str) -> Option<Arc<Stream>> {
        lock(&self.all).by_name.get(name).cloned()
    }

    pub fn find_or_add(&self, name: &str) -> Arc<Stream> {
        let all = &mut *lock(&self.all);
        if let Some(stream) = all.by_name.get(name) {
            return stream.clone();
        }
        let stream = Stream::new(name.to_owned(), all.next_id, Stream::log(&self.disk, all.next_id, &[]));
        all.next_id += 1;
        all.by_name.insert(name.to_owned(), stream.clone());
        stream
    }

    pub fn all(&self) -> Vec<Arc<Stream>> {
        let by_name = &mut lock(&self.all).by_name;
        // One that has no rows is there only for as long as someone waits for them.
        by_name.retain(|_, stream| stream.range().end > 1 || Arc::strong_count(stream) > 1);
        by_name.values().cloned().collect()
    }

    /// The entry that has them must be durable.
    pub fn publish(&self, published: Vec<(String, Chunk)>, forgotten: &[String]) {
        self.watcher.get().filter(|_| !published.is_empty()).into_iter().for_each(|watcher| watcher(&published));
        for (name, chunk) in published {
            let (stream, end) = (self.find_or_add(&name), chunk.end());
            let mut rows = lock(&stream.rows);
            rows.recent_bytes += chunk.packed.len() as u64;
            rows.recent.push_back(chunk);
            drop(rows);
            stream.end.send_replace(Some(end));
        }
        let by_name = &mut lock(&self.all).by_name;
        forgotten.iter().filter_map(|name| by_name.remove(name)).for_each(|stream| _ = stream.end.send_replace(None));
    }

    pub fn cut(&self) -> Cut {
        self.all()
            .into_iter()
            .map(|stream| (stream.range().end, stream))
            .filter(|it| it.0 > 1)
            .map(|it| (it.1, it.0))
            .collect()
    }

    /// Forgets the oldest files of the largest streams until the rest fit. Each keeps its last, and those that
    /// are held.
    pub fn trim(cut: &Cut, most_bytes: u64) {
        let sizes = cut.iter().enumerate().map(|(place, (stream, _))| (lock(&stream.rows).stored.bytes(), place));
        let mut largest: BinaryHeap<_> = sizes.collect();
        let mut total: u64 = largest.iter().map(|(bytes, _)| bytes).sum();
        while total > most_bytes
            && let Some((before, place)) = largest.pop()
        {
            let Rows { stored, holds, .. } = &mut *lock(&cut[place].0.rows);
            if stored.segments.get(1).is_some_and(|next| holds.values().all(|&held| next.first <= held)) {
                stored.segments.pop_front();
                total -= before - stored.bytes();
                largest.push((stored.bytes(), place));
            }
        }
    }
}

impl Stream {
    fn new(name: String, id: u64, stored: Log) -> Arc<Self> {
        let (end, pages) = (watch::Sender::new(Some(stored.end)), Mutex::default());
        Arc::new(Self {
            name,
            id,
            rows: Mutex::new(Rows { stored, recent: VecDeque::new(), recent_bytes: 0, holds: BTreeMap::new() }),
            end,
            pages,
        })
    }

    fn log(disk: &Arc<dyn Disk>, id: u64, files: &[(String, u64)]) -> Log {
        Log::among(disk.clone(), &format!("{STREAM_PREFIX}-{id}"), files, 1)
    }

    /// The numbers of the rows that can be read.
    pub fn range(&self) -> std::ops::Range<u64> {
        let rows = lock(&self.rows);
        rows.stored.start()..rows.recent.back().map_or(rows.stored.end, Chunk::end)
    }

    /// Keeps the rows from that one on from being trimmed.
    pub fn hold(&self, holder: &str, from: u64) {
        lock(&self.rows).holds.insert(holder.to_owned(), from);
    }

    pub fn held_from(&self, holder: &str) -> Option<u64> {
        lock(&self.rows).holds.get(holder).copied()
    }

    /// Of the rows that the holder still needs. Those in one file, or in memory, are taken to be of one size.
    pub fn bytes_held(&self, holder: &str) -> u64 {
        let Rows { stored, recent, recent_bytes, holds } = &*lock(&self.rows);
        let from = holds.get(holder).copied().unwrap_or(u64::MAX);
        let files = stored.segments.iter().rev().map(|segment| (segment.first, segment.bytes));
        let (mut end, mut held) = (recent.back().map_or(stored.end, Chunk::end), 0);
        for (first, bytes) in [(stored.end, *recent_bytes)].into_iter().chain(files) {
            if end <= from {
                break;
            }
            held += (bytes as f64 * (end - first.max(from)) as f64 / (end - first).max(1) as f64) as u64;
            end = first;
        }
        held
    }

    /// Moves the rows before `end` from memory to its files.
    pub fn store(&self, end: u64, segment_bytes: u64) -> Stored<StoredStream> {
        let (mut appender, chunks) = {
            let rows = lock(&self.rows);
            let chunks: Vec<_> = rows.recent.iter().take_while(|chunk| chunk.first < end).cloned().collect();
            (Appender::new(rows.stored.clone(), segment_bytes), chunks)
        };
        chunks.iter().try_for_each(|chunk| appender.put(chunk.count, &[&chunk.packed]))?;
        appender.flush()?;
        let (rows, last_bytes) = (&mut *lock(&self.rows), appender.log.segments.back().map_or(0, |last| last.bytes));
        rows.stored = appender.log;
        rows.recent_bytes -= rows.recent.drain(..chunks.len()).map(|chunk| chunk.packed.len() as u64).sum::<u64>();
        rows.recent.shrink_to(2 * rows.recent.len());
        Ok(StoredStream { name: self.name.clone(), id: self.id, end, last_bytes })
    }

    pub fn verify(&self) -> Stored {
        let stored = lock(&self.rows).stored.clone();
        let mut cursor = stored.read_from(stored.start());
        std::iter::from_fn(|| cursor.next().transpose()).try_for_each(|frame| frame.map(|_| ()))
    }

    pub fn file_names(&self) -> Vec<String> {
        let stored = &lock(&self.rows).stored;
        stored.segments.iter().map(|&segment| stored.name(segment)).collect()
    }

    /// A chunk's rows from the number `from` on, a line each.
    pub fn lines(&self, chunk: &Chunk, from: u64) -> Result<Bytes, Refusal> {
        let render = || {
            let mut lines = Vec::with_capacity(chunk.packed.len() * 4);
            for item in items(chunk, from)? {
                item.write(&self.name, &mut lines);
                lines.push(b'\n');
            }
            Ok(Bytes::from(lines))
        };
        if from > chunk.first || self.end.receiver_count() < 2 {
            return render();
        }
        let mut pages = lock(&self.pages);
        let place = pages.partition_point(|(first, _)| *first < chunk.first);
        if let Some((_, lines)) = pages.get(place).filter(|(first, _)| *first == chunk.first) {
            return Ok(lines.clone());
        }
        let lines = render()?;
        pages.insert(place, (chunk.first, lines.clone()));
        if pages.len() > MOST_PAGES {
            pages.pop_front();
        }
        Ok(lines)
    }
}

/// A chunk's rows from the number `from` on.
pub fn items(chunk: &Chunk, from: u64) -> Result<impl Iterator<Item = Item> + use<>, Refusal> {
    let items = chunk.items().map_err(|why| Refusal::Internal(why.to_string()))?;
    Ok(items.into_iter().skip(from.saturating_sub(chunk.first) as usize))
}

impl Reader {
    pub fn new(stream: Arc<Stream>, next: u64) -> Self {
        Self { stream, next, cursor: None }
    }

    pub fn skip_to(&mut self, next: u64) {
        (self.next, self.cursor) = (next, None);
    }

    /// The chunk with the next row, and that row's number; `None` if there is no such row yet.
    pub async fn read(&mut self) -> Result<Option<(Chunk, u64)>, Refusal> {
        let chunk = loop {
            let mut cursor = {
                let rows = lock(&self.stream.rows);
                if self.next < rows.stored.start() {
                    return Err(self.gone(rows.stored.start()));
                } else if self.next >= rows.stored.end {
                    self.cursor = None;
                    break rows.recent.get(rows.recent.partition_point(|chunk| chunk.end() <= self.next)).cloned();
                }
                self.cursor.take().unwrap_or_else(|| rows.stored.read_from(self.next))
            };
            let read = tokio::task::spawn_blocking(move || (cursor.next(), cursor)).await;
            match read.map_err(|why| Refusal::Internal(why.to_string()))? {
                (Ok(Some(frame)), cursor) => {
                    self.cursor = Some(cursor);
                    break Some(Chunk { first: frame.first, count: frame.count, packed: frame.payload });
                }
                // More has been stored since the cursor was made.
                (Ok(None), _) => {}
                (Err(why), _) if why.is_missing_file() && self.next < self.stream.range().start => {}
                (Err(why), _) => return Err(Refusal::Unavailable(why.to_string())),
            }
        };
        Ok(chunk.map(|chunk| (chunk.end(), chunk)).map(|(end, chunk)| (chunk, std::mem::replace(&mut self.next, end))))
    }

    pub fn gone(&self, oldest: u64) -> Refusal {
        let (stream, next) = (&self.stream.name, self.next);
        Refusal::Gone(format!("row {next} of `{stream}` has been trimmed; the oldest that is kept is {oldest}"))
    }
}
