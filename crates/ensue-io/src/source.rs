//! Turns a file or a pipe into text: decompressed, and in UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use encoding_rs_io::DecodeReaderBytesBuilder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::container::{STREAM_MARK, stream_schema_bytes};
use crate::window::Window;
use crate::{Encoding, Error, MAX_RECORD_BYTES};

/// How much of a pipe is looked at to learn its format, and how long that is waited for once a record has come.
const HEAD_BYTES: usize = 1 << 20;
const HEAD_PATIENCE: Duration = Duration::from_millis(50);
/// How often the reader of a silent pipe looks whether it is to end.
const END_PATIENCE: Duration = Duration::from_millis(50);
const CHUNK_BYTES: usize = 64 << 10;

type Bytes = Box<dyn Read + Send>;

#[derive(Clone)]
pub(crate) struct Source {
    pub name: String,
    pub path: PathBuf,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    File {
        bytes: u64,
    },
    /// Can be read only once, so its head is kept for looking at.
    Pipe {
        head: Arc<Mutex<Option<Head>>>,
        must_end: Arc<AtomicBool>,
    },
    /// One message of many, whole and in UTF-8.
    Message {
        text: Arc<[u8]>,
        is_json: bool,
    },
    /// It has no text.
    #[cfg(feature = "arrow")]
    Frame(crate::columnar::Frame),
}

/// How much of the work on the files is done, in bytes as they are on disk.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    pub fn done(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Source {
    /// `-` is standard input.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let (pipe, path) = (Kind::Pipe { head: Arc::default(), must_end: Arc::default() }, path.to_owned());
        if path == Path::new("-") {
            return Ok(Self { name: "standard input".to_owned(), path, kind: pipe });
        }
        let name = path.display().to_string();
        match path.metadata() {
            Ok(found) if found.is_file() => Ok(Self { name, path, kind: Kind::File { bytes: found.len() } }),
            Ok(found) if found.is_dir() => Err(Error::Open { name, source: io::ErrorKind::IsADirectory.into() }),
            Ok(_) => Ok(Self { name, path, kind: pipe }),
            Err(source) => Err(Error::Open { name, source }),
        }
    }

    /// It is never decompressed, since only whoever received it knows how large it may be.
    pub fn of_message(name: &str, bytes: &[u8], encoding: Option<Encoding>, is_json: bool) -> Self {
        let encoding = encoding_rs::Encoding::for_bom(bytes).map(|(marked, _)| marked).or(encoding.map(|it| it.0));
        let text = encoding.map_or_else(|| bytes.into(), |encoding| encoding.decode(bytes).0.as_bytes().into());
        Self { name: name.to_owned(), path: PathBuf::new(), kind: Kind::Message { text, is_json } }
    }

    #[cfg(feature = "arrow")]
    pub fn of_frame(name: &str, frame: crate::columnar::Frame) -> Self {
        Self { name: name.to_owned(), path: PathBuf::new(), kind: Kind::Frame(frame) }
    }

    #[cfg(feature = "arrow")]
    pub fn frame(&self) -> Option<&crate::columnar::Frame> {
        if let Kind::Frame(frame) = &self.kind { Some(frame) } else { None }
    }

    /// Whether its sender has said that it is JSON.
    pub fn is_json(&self) -> bool {
        matches!(self.kind, Kind::Message { is_json: true, .. })
    }

    pub fn is_message(&self) -> bool {
        matches!(self.kind, Kind::Message { .. })
    }

    /// The file, if it is Parquet or Arrow just as it is on disk.
    #[cfg(feature = "columnar")]
    pub fn plain_file(&self) -> Option<File> {
        let Kind::File { .. } = self.kind else { return None };
        let (file, mut head) = (File::open(&self.path).ok()?, Vec::new());
        (&file).take(16).read_to_end(&mut head).ok()?;
        crate::container::Container::of(&head).map(|_| file)
    }

    /// The size of a file or a message, or the rows of a frame; `None` for a pipe.
    pub fn bytes(&self) -> Option<u64> {
        match &self.kind {
            Kind::File { bytes } => Some(*bytes),
            Kind::Message { text, .. } => Some(text.len() as u64),
            #[cfg(feature = "arrow")]
            Kind::Frame(frame) => Some(frame.rows()),
            Kind::Pipe { .. } => None,
        }
    }

    /// Reads no more of a pipe or a frame.
    pub fn end(&self) {
        match &self.kind {
            Kind::Pipe { must_end, .. } => must_end.store(true, Ordering::Relaxed),
            #[cfg(feature = "arrow")]
            Kind::Frame(frame) => frame.end(),
            _ => {}
        }
    }

    /// As much as can be read without using it up: all of a file, or the head of a pipe.
    pub fn preview(&self, encoding: Option<Encoding>) -> Result<Window, Error> {
        let Kind::Pipe { head, must_end } = &self.kind else { return self.read(encoding, Progress::default()) };
        let mut head = head.lock().unwrap_or_else(PoisonError::into_inner);
        let head = head.get_or_insert_with(|| Head::gather(self.path.clone(), encoding, must_end.clone()));
        Ok(Window::of(head.bytes.clone(), !head.is_all))
    }

    pub fn read(&self, encoding: Option<Encoding>, progress: Progress) -> Result<Window, Error> {
        match &self.kind {
            Kind::Message { text, .. } => return Ok(Window::of(text.to_vec(), false)),
            #[cfg(feature = "arrow")]
            Kind::Frame(_) => return Ok(Window::of(Vec::new(), false)),
            _ => {}
        }
        let Kind::Pipe { head, must_end } = &self.kind else {
            let text = File::open(&self.path).and_then(|file| text(Box::new(Counted { file, progress }), encoding));
            return text.map(Window::over).map_err(|source| Error::Open { name: self.name.clone(), source });
        };
        let head = head.lock().unwrap_or_else(PoisonError::into_inner).take();
        let head = head.unwrap_or_else(|| Head::gather(self.path.clone(), encoding, must_end.clone()));
        Ok(Window::live(head.bytes, Box::new(head.rest)))
    }
}

/// Compression is told by a stream's first bytes, since a pipe has no file name.
fn text(mut bytes: Bytes, encoding: Option<Encoding>) -> io::Result<Bytes> {
    let mut magic = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut magic)?;
    let bytes = BufReader::with_capacity(CHUNK_BYTES, Cursor::new(magic.clone()).chain(bytes));
    let plain: Bytes = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        [0xfd, b'7', b'z', b'X'] => Box::new(lzma_rust2::XzReader::new(bytes, true)),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(ZstdFrames { bytes, frame: FrameDecoder::new() })
        }
        _ if magic == STREAM_MARK => return Ok(Box::new(bytes)),
        _ => Box::new(bytes),
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding.map(|encoding| encoding.0)).bom_override(true).utf8_passthru(true).strip_bom(true);
    Ok(Box::new(decoder.build(plain)))
}

struct Counted {
    file: File,
    progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.progress.add(count as u64))
    }
}

/// `ruzstd`'s own reader stops after one frame and leaves the checksum to its caller.
struct ZstdFrames<R> {
    bytes: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let strategy = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.bytes, strategy).map_err(io::Error::other)?;
                continue;
            }
            if self.frame.get_checksum_from_data().is_some_and(|sum| Some(sum) != self.frame.get_calculated_checksum())
            {
                return Err(io::Error::other("the zstd checksum does not match"));
            }
            if self.bytes.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match self.frame.reset(&mut self.bytes) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                    io::copy(&mut self.bytes.by_ref().take(length.into()), &mut io::sink())?;
                }
                other => other.map_err(io::Error::other)?,
            }
        }
        self.frame.read(buffer)
    }
}

/// The start of a pipe, and the way to the rest.
struct Head {
    bytes: Vec<u8>,
    is_all: bool,
    rest: Chunks,
}

impl Head {
    fn gather(path: PathBuf, encoding: Option<Encoding>, must_end: Arc<AtomicBool>) -> Self {
        let mut head = Self { bytes: Vec::new(), is_all: false, rest: Chunks::of(path, encoding, must_end) };
        let mut deadline: Option<Instant> = None;
        while head.bytes.len() < if deadline.is_some() { HEAD_BYTES } else { MAX_RECORD_BYTES } {
            match head.rest.next(deadline) {
                Some(Ok(chunk)) if chunk.is_empty() => {
                    head.is_all = true;
                    break;
                }
                Some(Ok(chunk)) => head.bytes.extend(chunk),
                Some(Err(error)) => {
                    head.rest.failure = Some(error);
                    break;
                }
                None => break,
            }
            deadline = deadline.or_else(|| head.holds_a_record().then(|| Instant::now() + HEAD_PATIENCE));
        }
        head
    }

    fn holds_a_record(&self) -> bool {
        let text = self.bytes.trim_ascii_start();
        let is_whole = |line: &&[u8]| line.ends_with(b"\n") && !line.trim_ascii().is_empty();
        match text.first() {
            _ if let Some(length) = stream_schema_bytes(&self.bytes) => self.bytes.len() > length,
            Some(b'{' | b'[') if text.contains(&b'}') => true,
            _ if crate::evt::recognises(text, |_| true) => true,
            _ => text.split_inclusive(|&byte| byte == b'\n').filter(is_whole).nth(1).is_some(),
        }
    }
}

/// A pipe that is read by a thread of its own, since only a channel can be waited on for a limited time.
struct Chunks {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    failure: Option<io::Error>,
    must_end: Arc<AtomicBool>,
    is_within_a_line: bool,
}

impl Chunks {
    fn of(path: PathBuf, encoding: Option<Encoding>, must_end: Arc<AtomicBool>) -> Self {
        let ((sender, chunks), must_stop) = (mpsc::sync_channel(8), must_end.clone());
        std::thread::spawn(move || {
            let pump = || {
                let pipe: Bytes =
                    if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(&path)?) };
                let (mut text, mut buffer) = (text(pipe, encoding)?, vec![0; CHUNK_BYTES]);
                while !must_stop.load(Ordering::Relaxed) {
                    let count = text.read(&mut buffer)?;
                    if count == 0 || sender.send(Ok(buffer[..count].to_vec())).is_err() {
                        break;
                    }
                }
                Ok(())
            };
            pump().or_else(|error| sender.send(Err(error)))
        });
        Self { chunks, current: Cursor::default(), failure: None, must_end, is_within_a_line: false }
    }

    /// An empty chunk is the end. `None` if nothing came by the deadline.
    fn next(&mut self, deadline: Option<Instant>) -> Option<io::Result<Vec<u8>>> {
        loop {
            let patience = deadline.map_or(END_PATIENCE, |end| end.saturating_duration_since(Instant::now()));
            return Some(match (self.chunks.recv_timeout(patience), self.must_end.load(Ordering::Relaxed)) {
                (Ok(chunk), _) => chunk.inspect(|it| self.is_within_a_line = !matches!(it[..], [.., b'\n' | b'\r'])),
                (Err(_), true) if self.is_within_a_line => Err(io::Error::other("it was stopped within a line")),
                (Err(RecvTimeoutError::Timeout), false) if deadline.is_some() => return None,
                (Err(RecvTimeoutError::Timeout), false) => continue,
                (Err(_), _) => Ok(Vec::new()),
            });
        }
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        if self.current.fill_buf()?.is_empty() {
            self.current = Cursor::new(self.next(None).unwrap_or(Ok(Vec::new()))?);
        }
        self.current.read(buffer)
    }
}
