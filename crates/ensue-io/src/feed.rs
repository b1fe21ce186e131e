//! The events of several inputs in time order, decoded on a thread of their own.
//!
//! Most files are in order, and finding out costs a reading. So a feed starts by presuming order, and stops with
//! [`Error::OutOfOrder`] at the first step back. A caller that holds back its output until the end pays nothing for an
//! ordered file; one that cannot hold any more calls [`Feed::settle`].

mod lanes;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::JoinHandle;
use std::time::Duration;

use ensue_model::Schema;
use ensue_model::monitor::Types;

pub use self::lanes::Lanes;
use crate::batch::{Pool, Stream};
use crate::container::Container;
use crate::decoder::{Decoder, StepBack};
use crate::evt::{self, Evt};
use crate::identity::{Ids, Stamp, attach_headers};
use crate::merge::{in_turn, merged};
use crate::sort::Sort;
use crate::source::Source;
use crate::{Batch, Error, Options, Progress};

/// Batches that may wait for the caller.
const QUEUED_BATCHES: usize = 4;
const SORT_BUDGET_BYTES: usize = 64 << 20;

/// A file, a pipe or a frame of events.
#[derive(Clone)]
pub struct Input {
    pub(crate) source: Source,
    /// The type of all its events; with none, [`Options::type_field`] tells each one's.
    pub type_name: Option<String>,
    /// It is an event file, whose lines name their types and move the clock.
    pub is_event_text: bool,
    /// It is a small part of a stream, so a field may well be in none of its JSON records.
    pub is_partial: bool,
}

impl Input {
    /// The path `-` is standard input. A name such as `a.evt` or `a.evt.gz` is that of an event file.
    pub fn new(path: &Path, type_name: Option<String>) -> Result<Self, Error> {
        let names = [path, Path::new(path.file_stem().unwrap_or_default())];
        let is_event_text = names.iter().filter_map(|name| name.extension()).any(|it| it.eq_ignore_ascii_case("evt"));
        Ok(Self { source: Source::new(path)?, type_name, is_event_text, is_partial: false })
    }

    /// `name` stands for it in messages.
    #[cfg(feature = "arrow")]
    pub fn of_frame(name: &str, frame: crate::columnar::Frame, type_name: Option<String>) -> Self {
        Self { source: Source::of_frame(name, frame), type_name, is_event_text: false, is_partial: false }
    }

    /// Looks whether it starts as an event file does, with an event of a known type. That waits for a pipe's first
    /// line.
    pub fn detect_event_text(&mut self, options: &Options, is_type: impl Fn(&str) -> bool) -> Result<(), Error> {
        self.is_event_text =
            self.is_event_text || evt::recognises(self.source.preview(options.encoding)?.rest(), is_type);
        Ok(())
    }

    /// Whether it is Parquet or Arrow.
    pub fn is_columnar(&self, options: &Options) -> Result<bool, Error> {
        Ok(Container::of(self.source.preview(options.encoding)?.rest()).is_some())
    }

    /// Whether it says when its events happened. A pipe of event text must show that from its start.
    pub fn is_timed(&self, options: &Options) -> Result<bool, Error> {
        Ok(match self.is_event_text {
            true => {
                !self.is_pipe()
                    || options.batch_clock
                    || evt::moves_the_clock(self.source.preview(options.encoding)?.rest())
            }
            false => options.time_field.is_some(),
        })
    }

    /// Whether it is an event file whose `BATCH` lines move the clock. A pipe has the real clock for that.
    pub fn is_paced(&self, options: &Options) -> Result<bool, Error> {
        Ok(self.is_event_text
            && (options.batch_clock || !self.is_pipe() && evt::is_paced(self.source.preview(options.encoding)?.rest())))
    }

    /// Has messages call it something other than its path.
    pub fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.source.name);
        self
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// Empty for a frame.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn is_pipe(&self) -> bool {
        self.source.bytes().is_none()
    }
}

#[derive(Clone)]
pub struct Feed {
    inputs: Vec<(Input, Order)>,
    options: Arc<Options>,
    schemas: Arc<[Schema]>,
    types: Arc<Types>,
    sort_budget_bytes: usize,
    attaches_headers: bool,
    /// By target, or empty if none is kept.
    keeps_text: Arc<[bool]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Presumed,
    /// In order, or not to be sorted.
    AsItComes,
    Unordered,
    /// The caller orders it.
    OfArrival,
}

impl Feed {
    /// `schemas` are the types that the inputs may hold; [`Event::target`](crate::Event::target) is a place in it.
    pub fn new(inputs: Vec<Input>, options: Options, schemas: Vec<Schema>) -> Self {
        let is_timed = options.time_field.is_some();
        let order = |input: &Input| {
            if is_timed && !input.is_pipe() && !input.is_event_text { Order::Presumed } else { Order::AsItComes }
        };
        let mut inputs: Vec<_> = inputs.into_iter().map(|input| (input.clone(), order(&input))).collect();
        // A name stands for its input in a header, so a file that is given twice needs two.
        for place in (1..inputs.len()).rev() {
            if inputs[..place].iter().any(|(earlier, _)| earlier.name() == inputs[place].0.name()) {
                inputs[place].0.source.name += &format!(" (input {})", place + 1);
            }
        }
        Self {
            inputs,
            options: Arc::new(options),
            schemas: schemas.into(),
            types: Arc::default(),
            sort_budget_bytes: SORT_BUDGET_BYTES,
            attaches_headers: false,
            keeps_text: Arc::default(),
        }
    }

    /// Has every event carry its header, which the reading thread makes.
    pub fn with_headers(self, attaches_headers: bool) -> Self {
        Self { attaches_headers, ..self }
    }

    /// Has the events of some types come with their [`Record`](crate::Record), since they may yet be rejected.
    pub fn keeping_text(self, is_kept: impl Fn(Schema) -> bool) -> Self {
        Self { keeps_text: self.schemas.iter().map(|&schema| is_kept(schema)).collect(), ..self }
    }

    /// Leaves pipes, and perhaps files, in the order that they come, for reading as [`Lanes`].
    pub fn in_order_of_arrival(mut self, files_too: bool) -> Self {
        let unsorted = self.inputs.iter_mut().filter(|(input, _)| files_too || input.is_pipe());
        unsorted.for_each(|(_, order)| *order = Order::OfArrival);
        self
    }

    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.inputs.iter().map(|(input, _)| input)
    }

    pub fn is_pipe(&self, input: usize) -> bool {
        self.inputs[input].0.is_pipe()
    }

    /// The place of the input that an id is from, counted from 0, and of its record there, from 1. Every record counts,
    /// whether it can be read or not; a header, a comment, an empty line and a line that moves the clock do not.
    pub fn locate(&self, id: u64) -> (usize, u64) {
        Ids::locate(id, self.inputs.len())
    }

    /// Tells it which of the schemas are those of monitors' event types.
    pub fn with_monitor_types(self, types: Types) -> Self {
        Self { types: Arc::new(types), ..self }
    }

    /// Sets the memory that sorting may use before it turns to a temporary file.
    pub fn with_sort_budget(self, sort_budget_bytes: usize) -> Self {
        Self { sort_budget_bytes, ..self }
    }

    pub fn has_pipe(&self) -> bool {
        self.inputs.iter().any(|(input, _)| input.is_pipe())
    }

    /// Ends every pipe and frame after what has been read of it, for this feed and its clones. Half a line is rejected.
    pub fn end_pipes(&self) {
        self.inputs().for_each(|input| input.source.end());
    }

    /// Whether no event that the feed gives can turn out to have come too early.
    pub fn is_settled(&self) -> bool {
        self.inputs.iter().all(|(_, order)| *order != Order::Presumed)
    }

    /// Finds out which files need sorting. Returns whether none does, so that events already started are good.
    pub fn settle(&mut self) -> Result<bool, Error> {
        for (input, order) in self.inputs.iter_mut().filter(|(_, order)| *order == Order::Presumed) {
            let decoder = Decoder::open(input, &self.options, &self.schemas, StepBack::Stop, Progress::default())?;
            *order = if decoder.prove_order()? { Order::AsItComes } else { Order::Unordered };
        }
        Ok(self.unordered() == 0)
    }

    fn unordered(&self) -> usize {
        self.inputs.iter().filter(|(_, order)| *order == Order::Unordered).count()
    }

    /// What [`Events::progress`] comes to in the end.
    pub fn work(&self) -> u64 {
        let passes = |order| if order == Order::Unordered { 2 } else { 1 };
        self.inputs.iter().map(|(input, order)| input.source.bytes().unwrap_or(0) * passes(*order)).sum()
    }

    /// Starts reading. Files are read from their start each time; a pipe can be read once.
    pub fn start(&self) -> Events {
        self.spawn(0..self.inputs.len(), Progress::default(), None)
    }

    /// Merges those inputs. The bell rings after each batch and at the end.
    fn spawn(&self, inputs: Range<usize>, progress: Progress, bell: Option<SyncSender<()>>) -> Events {
        let ((sender, batches), (spent, returned)) = (mpsc::sync_channel(QUEUED_BATCHES), mpsc::channel());
        let (feed, counted) = (self.clone(), progress.clone());
        let reader = Some(std::thread::spawn(move || {
            // A bell that is full has been rung already.
            let ring = || bell.iter().for_each(|bell| _ = bell.try_send(()));
            let outcome =
                feed.read(inputs, &counted, &returned, move |batch| sender.send(batch).map(|()| ring()).is_ok());
            ring();
            outcome
        }));
        Events { batches, spent, current: None, reader, progress }
    }

    /// `hand_over` tells whether more is wanted.
    fn read(
        &self,
        inputs: Range<usize>,
        progress: &Progress,
        returned: &Receiver<Batch>,
        hand_over: impl Fn(Batch) -> bool,
    ) -> Result<(), Error> {
        let stamps = self.attaches_headers.then(|| self.stamps()).transpose()?;
        let join = if self.takes_turns()? { in_turn } else { merged };
        let mut stream = join(inputs.map(|place| self.stream(place, progress)).collect::<Result<_, _>>()?);
        let mut pool = Pool::new(self.schemas.len());
        loop {
            let mut batch = returned.try_recv().unwrap_or_default();
            pool.reclaim(&mut batch.events);
            batch.rejected.clear();
            batch.notes.clear();
            let has_more = stream.fill(&mut batch, &mut pool)?;
            batch.read_at = jiff::Timestamp::now().as_millisecond();
            stamps.iter().for_each(|stamps| attach_headers(&mut batch, stamps));
            if !hand_over(batch) || !has_more {
                return Ok(());
            }
        }
    }

    /// A `BATCH` delay counts from the opening of its file, so files that have no other times are sent one by one.
    fn takes_turns(&self) -> Result<bool, Error> {
        let mut is_paced = false;
        for (input, _) in &self.inputs {
            if !input.is_event_text
                || input.is_pipe()
                || evt::moves_the_clock(input.source.preview(self.options.encoding)?.rest())
            {
                return Ok(false);
            }
            is_paced |= input.is_paced(&self.options)?;
        }
        Ok(is_paced)
    }

    fn stamps(&self) -> Result<Vec<Stamp>, Error> {
        let stamp = |input: &Input| {
            let (source, is_pipe) = (input.name().into(), input.is_pipe());
            Ok(Stamp { source, is_pipe, is_untimed: is_pipe && !input.is_timed(&self.options)? })
        };
        self.inputs().map(stamp).collect()
    }

    fn stream(&self, place: usize, progress: &Progress) -> Result<Box<dyn Stream>, Error> {
        let (ref input, order) = self.inputs[place];
        let (ids, keeps_text) = (Ids::new(place, self.inputs.len()), self.keeps_text.clone());
        if input.is_event_text {
            let window = input.source.read(self.options.encoding, progress.clone())?;
            let events = Evt::new(input.name(), window, self.options.clone(), &self.schemas, &self.types);
            return Ok(Box::new(events.paced(input.is_paced(&self.options)?).identifying(ids, keeps_text)));
        }
        let step_back = match order {
            Order::Presumed => StepBack::Stop,
            Order::AsItComes => StepBack::Reject,
            Order::Unordered | Order::OfArrival => StepBack::Allow,
        };
        let decoder = Decoder::open(input, &self.options, &self.schemas, step_back, progress.clone())?;
        let decoder = Box::new(decoder.conforming_to(&self.types).identifying(ids, keeps_text));
        if order != Order::Unordered {
            return Ok(decoder);
        }
        let (budget, bytes) = (self.sort_budget_bytes / self.unordered(), input.source.bytes().unwrap_or(0));
        Ok(Box::new(Sort::new(input.name(), decoder, budget, progress.clone(), bytes)))
    }
}

/// One reading of a [`Feed`]. Dropping it ends the reading.
pub struct Events {
    batches: Receiver<Batch>,
    spent: Sender<Batch>,
    current: Option<Batch>,
    reader: Option<JoinHandle<Result<(), Error>>>,
    progress: Progress,
}

pub enum Next<'a> {
    /// Rows that are left in the batch, and that nothing else holds, are used again.
    Batch(&'a mut Batch),
    /// Nothing came in the time allowed.
    Idle,
    End,
}

impl Events {
    pub fn next(&mut self, patience: Duration) -> Result<Next<'_>, Error> {
        if let Some(batch) = self.current.take() {
            // The reader may have finished, and then needs no more rows.
            _ = self.spent.send(batch);
        }
        match self.batches.recv_timeout(patience) {
            Ok(batch) => Ok(Next::Batch(self.current.insert(batch))),
            Err(RecvTimeoutError::Timeout) => Ok(Next::Idle),
            Err(RecvTimeoutError::Disconnected) => match self.reader.take().map(JoinHandle::join) {
                Some(Err(panic)) => std::panic::resume_unwind(panic),
                Some(Ok(outcome)) => outcome.map(|()| Next::End),
                None => Ok(Next::End),
            },
        }
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Ends the reading, and waits until its thread has let go of the inputs.
    pub fn close(self) {
        drop(self.batches);
        // What went wrong with input that is no longer wanted is of no interest.
        _ = self.reader.map(JoinHandle::join);
    }
}
