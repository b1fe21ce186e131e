//! Reads one input as events: tells its format, surveys it, and then decodes it.

use std::sync::Arc;

use ensue_model::monitor::Types;
use ensue_model::view::OP_FIELD;
use ensue_model::{Row, Schema, SchemaDefinition, Time, Type};

use crate::batch::{Pool, Stream};
use crate::binding::{Binding, Misfit};
use crate::conform::Conformer;
use crate::container::Container;
use crate::csv::Csv;
use crate::identity::Ids;
use crate::json::Json;
use crate::names::fold;
use crate::survey::Survey;
use crate::window::Window;
use crate::{Batch, Error, Event, Input, MAX_RECORD_BYTES, Options, Problem, Progress, Record, Rejected};

/// Records that are surveyed at first, and at most while a spelling stays in doubt.
const FIRST_SURVEYED: usize = 500;
const FIRST_SURVEYED_OF_MESSAGE: usize = 4;
const MOST_SURVEYED: usize = 4_000_000;

/// The records of an input in some format.
pub(crate) trait Records: Send {
    /// Notes the values of up to `most` more records, skipping bad ones. Returns whether any are left.
    fn survey(&mut self, survey: &mut Survey, type_name: Option<&str>, options: &Options, most: usize) -> bool;

    /// Whether the survey so far has met every column that the input has, or the stream that it is a part of.
    fn knows_every_column(&self, is_partial: bool) -> bool;

    /// Whether places are given by row, for want of lines.
    fn counts_rows(&self) -> bool {
        false
    }

    /// Decodes records as [`Stream::fill`] describes.
    fn decode(&mut self, binding: &Binding, intake: &mut Intake) -> Result<bool, Problem>;
}

/// `wanted` holds names that a table's header is likely to have. `progress` is for a format that does not read
/// through the window.
#[cfg_attr(not(feature = "arrow"), expect(unused_variables))]
pub(crate) fn open(
    mut window: Window,
    input: &Input,
    options: &Options,
    wanted: &[&str],
    progress: Progress,
) -> Result<Box<dyn Records>, Error> {
    while window.rest().trim_ascii().is_empty() && !window.has_ended() && window.rest().len() <= MAX_RECORD_BYTES {
        window.fill();
    }
    let head = window.rest();
    let refuse = |cause: &str| Err(Problem::new(cause).refusing(input.name()));
    let columns = wanted.iter().copied().chain(options.time_field.as_deref()).chain(options.type_field.as_deref());
    #[cfg(feature = "arrow")]
    if let Some(frame) = input.source.frame() {
        return frame.open(options, columns, progress).or_else(|cause| refuse(&cause));
    }
    if let Some(container) = Container::of(head).filter(|_| !input.source.is_message()) {
        #[cfg(feature = "columnar")]
        return crate::columnar::open(container, window, &input.source, options, columns, progress)
            .or_else(|cause| refuse(&cause));
        #[cfg(not(feature = "columnar"))]
        return refuse(&format!("this is {}, and this build lacks the cargo feature `columnar`", container.name()));
    }
    if head.starts_with(b"FEA1\0") {
        return refuse("this is Feather version 1; save it as version 2, which is an Arrow file");
    }
    if [&b"PK\x03\x04"[..], b"\xd0\xcf\x11\xe0"].iter().any(|magic| head.starts_with(magic)) {
        return refuse("this is a workbook or a zip archive; save the table as CSV, or unpack it");
    }
    if head.iter().take(8).any(|&byte| byte == 0) {
        return refuse("this is not UTF-8 text; if it is UTF-16, give --encoding utf-16le or --encoding utf-16be");
    }
    if options.delimiter.is_none() && head.iter().take(1024).filter(|byte| (1..=8).contains(*byte)).count() >= 8 {
        return refuse("this is not text; CSV and JSON are read, plain or compressed with gzip, zstd or xz");
    }
    let is_json = input.source.is_json();
    if is_json || (options.delimiter.is_none() && (head.trim_ascii().is_empty() || Json::recognises(head))) {
        return Ok(Box::new(Json::new(window, wanted.contains(&OP_FIELD))));
    }
    Ok(Box::new(Csv::new(window, options, columns).map_err(|problem| problem.refusing(input.name()))?))
}

/// What to do with an event that is earlier than the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StepBack {
    Allow,
    Reject,
    Stop,
}

pub(crate) struct Decoder {
    name: String,
    records: Box<dyn Records>,
    binding: Binding,
    /// For the first batch.
    notes: Vec<Problem>,
    conformer: Option<Conformer>,
    step_back: StepBack,
    latest: Time,
    ids: Ids,
    /// By target, or empty if none is kept.
    keeps_text: Arc<[bool]>,
}

impl Decoder {
    pub fn open(
        input: &Input,
        options: &Arc<Options>,
        schemas: &Arc<[Schema]>,
        step_back: StepBack,
        progress: Progress,
    ) -> Result<Self, Error> {
        let refuse = |problem: Problem| problem.refusing(input.name());
        let (options, schemas) = (options.clone(), schemas.clone());
        let mut binding =
            Binding { options, schemas, fixed: None, survey: Survey::default(), is_partial: input.is_partial };
        let type_name = input.type_name.as_deref();
        binding.fixed =
            type_name.map(|name| binding.target(name)).transpose().map_err(|why| refuse(Problem::new(why)))?;
        let possible = binding.fixed.map_or(&binding.schemas[..], |only| &binding.schemas[only..=only]);
        let wanted: Vec<_> =
            possible.iter().flat_map(|schema| &schema.definition().fields).map(|field| field.name.as_str()).collect();

        let options = &*binding.options;
        let fields = possible.iter().flat_map(|schema| &schema.definition().fields);
        let measured =
            fields.filter(|field| field.ty.is_number() || matches!(field.ty, Type::Date(_))).map(|field| &field.name);
        let measured: foldhash::HashSet<_> = measured.chain(&options.time_field).map(|name| fold(name)).collect();
        let mut preview = open(input.source.preview(options.encoding)?, input, options, &wanted, Progress::default())?;
        let mut count = if input.source.is_json() { FIRST_SURVEYED_OF_MESSAGE } else { FIRST_SURVEYED };
        loop {
            let has_more = preview.survey(&mut binding.survey, type_name, options, count);
            binding.survey.conclude(|column, _| measured.contains(&fold(column)));
            match binding.check(preview.knows_every_column(input.is_partial)) {
                Ok(()) => break,
                Err(Misfit::SoFar(_)) if has_more && count * 2 < MOST_SURVEYED => count *= 2,
                Err(Misfit::SoFar(problem) | Misfit::Certain(problem)) => {
                    return Err(refuse(Problem { counts_rows: preview.counts_rows(), ..problem }));
                }
            }
        }
        let records = open(input.source.read(options.encoding, progress.clone())?, input, options, &wanted, progress)?;
        let (name, ids, keeps_text) = (input.name().to_owned(), Ids::OF_A_SOLE_INPUT, Arc::default());
        Ok(Self {
            name,
            records,
            notes: binding.doubts(),
            binding,
            conformer: None,
            step_back,
            latest: Time::MIN,
            ids,
            keeps_text,
        })
    }

    pub fn identifying(self, ids: Ids, keeps_text: Arc<[bool]>) -> Self {
        Self { ids, keeps_text, ..self }
    }

    /// Has the events of monitors' types take just the form that monitors give them.
    pub fn conforming_to(self, types: &Types) -> Self {
        Self { conformer: Conformer::new(&self.binding.schemas, types), ..self }
    }

    /// Whether the rest of the input is in time order, found by reading nothing but the times.
    pub fn prove_order(mut self) -> Result<bool, Error> {
        let bare = |schema: &Schema| {
            let (name, representation) = (schema.name.clone(), schema.representation.clone());
            Schema::new(SchemaDefinition { name, representation, ..SchemaDefinition::default() })
        };
        self.binding.schemas = self.binding.schemas.iter().map(bare).collect();
        self.step_back = StepBack::Stop;
        let mut pool = Pool::new(self.binding.schemas.len());
        let mut batch = Batch::default();
        loop {
            match self.fill(&mut batch, &mut pool) {
                Ok(true) => pool.reclaim(&mut batch.events),
                Ok(false) => return Ok(true),
                Err(Error::OutOfOrder { .. }) => return Ok(false),
                Err(error) => return Err(error),
            }
            batch.rejected.clear();
            batch.notes.clear();
        }
    }
}

impl Stream for Decoder {
    fn fill(&mut self, batch: &mut Batch, pool: &mut Pool) -> Result<bool, Error> {
        let Self { name, step_back, latest, ids, keeps_text, .. } = self;
        let conformer = self.conformer.as_mut();
        let mut intake = Intake {
            batch,
            pool,
            name,
            conformer,
            step_back: *step_back,
            latest: *latest,
            ids: *ids,
            keeps_text,
            counts_rows: self.records.counts_rows(),
            has_stopped: false,
        };
        self.notes.drain(..).for_each(|note| intake.note(note));
        let has_more = self.records.decode(&self.binding, &mut intake).map_err(|problem| problem.refusing(name))?;
        (*latest, *ids) = (intake.latest, intake.ids);
        if intake.has_stopped { Err(Error::OutOfOrder { name: name.clone() }) } else { Ok(has_more) }
    }
}

/// Where a format puts what it has decoded.
pub(crate) struct Intake<'a> {
    pub batch: &'a mut Batch,
    pub pool: &'a mut Pool,
    name: &'a str,
    conformer: Option<&'a mut Conformer>,
    step_back: StepBack,
    latest: Time,
    ids: Ids,
    keeps_text: &'a [bool],
    counts_rows: bool,
    has_stopped: bool,
}

impl Intake<'_> {
    /// `text` is that of the record, in case it is needed.
    #[inline(always)]
    pub fn accept<T: AsRef<[u8]>>(&mut self, time: Time, target: usize, row: Row, line: u64, text: impl FnOnce() -> T) {
        let is_usual = time >= self.latest && self.conformer.is_none() && self.keeps_text.get(target) != Some(&true);
        if !is_usual {
            return self.accept_event(Event::new(time, target, row), line, text);
        }
        self.latest = time;
        let id = self.ids.take();
        self.batch.push_with(|| Event { id, ..Event::new(time, target, row) });
    }

    #[inline(never)]
    pub fn accept_event<T: AsRef<[u8]>>(&mut self, mut event: Event, line: u64, text: impl FnOnce() -> T) {
        if event.time < self.latest && self.step_back != StepBack::Allow {
            return self.refuse_step_back(event.time, line, text().as_ref());
        }
        self.latest = event.time;
        if let Some(Err(cause)) = self.conformer.as_mut().map(|conformer| conformer.conform(&mut event)) {
            return self.reject(Problem::new(crate::write::printable(&cause)).on_line(line), text().as_ref());
        }
        event.id = self.ids.take();
        if self.keeps_text.get(event.target) == Some(&true) {
            event.record = Some(Record::new(line, text().as_ref()));
        }
        self.batch.events.push(event);
    }

    #[cold]
    fn refuse_step_back(&mut self, time: Time, line: u64, text: &[u8]) {
        self.has_stopped = self.step_back == StepBack::Stop;
        let cause = format!(
            "the event is out of time order, {} ms before an earlier one; a pipe is not sorted, but a file is",
            self.latest - time
        );
        self.reject(Problem::new(cause).on_line(line), text);
    }

    #[cold]
    pub fn reject(&mut self, problem: Problem, text: &[u8]) {
        let problem = Problem { counts_rows: self.counts_rows, ..problem.in_file(self.name) };
        self.batch.rejected.push(Rejected::new(self.ids.take(), problem, text));
    }

    pub fn note(&mut self, problem: Problem) {
        self.batch.notes.push(problem.in_file(self.name));
    }
}
