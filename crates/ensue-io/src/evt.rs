//! Reads an event file: a line for each event in its text form, and lines that move the clock.

use std::sync::Arc;

use ensue_model::monitor::{EventText, Types, unquote};
use ensue_model::{Row, Schema, Time};
use foldhash::HashMap;

use crate::batch::{Pool, Stream};
use crate::csv::NOT_UTF8;
use crate::date::{TIMES, on_the_clock};
use crate::error::quoted;
use crate::identity::Ids;
use crate::window::{Window, too_long};
use crate::write::printable;
use crate::{Batch, Cue, Error, Event, MAX_RECORD_BYTES, Options, Problem, Record, Rejected};

pub(crate) struct Evt {
    name: String,
    window: Window,
    /// The number of the last line that ended, and whether it ended with a CR, which an LF may yet follow.
    line: u64,
    is_after_return: bool,
    /// How much of the window is known to hold no line's end.
    searched: usize,
    /// The start of this line was too long, and is gone.
    is_skipping: bool,
    reader: LineReader,
    ids: Ids,
    /// By target, or empty if none is kept.
    keeps_text: Arc<[bool]>,
}

struct LineReader {
    text: EventText,
    targets: HashMap<Schema, usize>,
    options: Arc<Options>,
    now: Time,
    follows_batches: bool,
    /// The row of an entry that only moves the clock.
    no_event: Row,
}

enum Line<'a> {
    /// Empty, a comment, or a direction to a live sender, which changes nothing here.
    Blank,
    /// Milliseconds from the start, if it gives any.
    Batch(&'a str),
    Clock(Cue, &'a str),
    Event(&'a str),
}

/// Whether the first line that says anything is one of an event file.
pub(crate) fn recognises(head: &[u8], is_type: impl Fn(&str) -> bool) -> bool {
    let first = head.split(is_line_end).map(String::from_utf8_lossy).find(|line| !is_comment(trim(line)));
    first.is_some_and(|line| match Line::of(&line) {
        Line::Event(line) => {
            line.trim_end_matches(';').ends_with(')') && EventText::type_name(line).is_some_and(is_type)
        }
        _ => true,
    })
}

pub(crate) fn moves_the_clock(head: &[u8]) -> bool {
    head.split(is_line_end).any(|line| matches!(Line::of(&String::from_utf8_lossy(line)), Line::Clock(..)))
}

/// Whether it was written for a real clock: `BATCH` lines delay its events, and no line sets the time.
pub(crate) fn is_paced(head: &[u8]) -> bool {
    let delays = |line: &str| matches!(Line::of(line), Line::Batch(delay) if delay.bytes().any(|digit| digit != b'0'));
    head.split(is_line_end).any(|line| delays(&String::from_utf8_lossy(line))) && !moves_the_clock(head)
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Files that were joined end to end have byte-order marks inside.
fn trim(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

fn is_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with('#') || line.starts_with("//")
}

impl<'a> Line<'a> {
    fn of(line: &'a str) -> Self {
        let line = trim(line);
        let argument = |name| Some(line.strip_prefix(name)?.trim_start().strip_prefix('(')?.strip_suffix(')')?.trim());
        let is_count = |text: &str| text.trim().bytes().all(|byte| byte.is_ascii_digit());
        if let Some(time) = argument("&TIME") {
            Self::Clock(Cue::Advance, time)
        } else if let Some(time) = argument("&SETTIME") {
            Self::Clock(Cue::Jump, time)
        } else if let Some(delay) = line.strip_prefix("BATCH").filter(|delay| is_count(delay)) {
            Self::Batch(delay.trim())
        } else if is_comment(line) || argument("&FLUSHING").is_some_and(is_count) {
            Self::Blank
        } else {
            Self::Event(line)
        }
    }
}

impl Evt {
    pub fn new(name: &str, window: Window, options: Arc<Options>, schemas: &[Schema], types: &Types) -> Self {
        let (text, targets) = (EventText::new(types, schemas), schemas.iter().copied().zip(0..).collect());
        let reader = LineReader {
            text,
            targets,
            options,
            now: 0,
            follows_batches: false,
            no_event: Row::nulls(Schema::anonymous(Vec::new())),
        };
        let (name, ids, keeps_text) = (name.to_owned(), Ids::OF_A_SOLE_INPUT, Arc::default());
        Self { name, window, line: 0, is_after_return: false, searched: 0, is_skipping: false, reader, ids, keeps_text }
    }

    pub fn identifying(self, ids: Ids, keeps_text: Arc<[bool]>) -> Self {
        Self { ids, keeps_text, ..self }
    }

    /// Whether `BATCH` lines are to move the clock.
    pub fn paced(mut self, is_paced: bool) -> Self {
        self.reader.follows_batches = is_paced;
        self
    }

    /// Reads the line at the start of the window, and consumes it with its end, if it has one.
    fn take_line(&mut self, length: usize, batch: &mut Batch) {
        let (bytes, end) = (&self.window.rest()[..length], self.window.rest().get(length).copied());
        self.line += u64::from(!(self.is_after_return && length == 0 && end == Some(b'\n') && !self.is_skipping));
        let place = |problem: Problem| problem.on_line(self.line).in_file(&self.name);
        let events_before = batch.events.len();
        let outcome = match str::from_utf8(bytes) {
            _ if std::mem::take(&mut self.is_skipping) || length > MAX_RECORD_BYTES => Err(too_long()),
            Ok(line) => self.reader.read(line, &mut batch.events).map_err(|cause| Problem::new(printable(&cause))),
            Err(_) if is_comment(trim(&String::from_utf8_lossy(bytes))) => Ok(None),
            Err(_) => Err(Problem::new(NOT_UTF8)),
        };
        match outcome {
            Ok(note) => batch.notes.extend(note.map(Problem::new).map(place)),
            Err(problem) => batch.rejected.push(Rejected::new(self.ids.take(), place(problem), bytes)),
        }
        if let Some(event) = batch.events.get_mut(events_before).filter(|event| !event.only_moves_the_clock()) {
            event.id = self.ids.take();
            event.record = (self.keeps_text.get(event.target) == Some(&true)).then(|| Record::new(self.line, bytes));
        }
        (self.is_after_return, self.searched) = (end == Some(b'\r'), 0);
        self.window.consume(length + usize::from(end.is_some()));
    }
}

impl Stream for Evt {
    fn fill(&mut self, batch: &mut Batch, _: &mut Pool) -> Result<bool, Error> {
        while !batch.is_full() {
            let rest = self.window.rest();
            match rest[self.searched..].iter().position(is_line_end) {
                Some(end) => self.take_line(self.searched + end, batch),
                None if self.window.holds_the_end() && (!rest.is_empty() || self.is_skipping) => {
                    self.take_line(rest.len(), batch)
                }
                None if self.window.has_ended() => {
                    let failure = self.window.take_failure().map(|it| it.on_line(self.line + 1).in_file(&self.name));
                    batch.rejected.extend(failure.map(|problem| Rejected::new(self.ids.take(), problem, &[])));
                    return Ok(false);
                }
                None if !batch.is_empty() => break,
                None => {
                    self.searched = rest.len();
                    if self.searched > MAX_RECORD_BYTES {
                        self.window.consume(std::mem::take(&mut self.searched));
                        self.is_skipping = true;
                    }
                    self.window.fill();
                }
            }
        }
        Ok(true)
    }
}

impl LineReader {
    /// Gives a note for the user, if there is one.
    fn read(&mut self, line: &str, events: &mut Vec<Event>) -> Result<Option<String>, String> {
        match Line::of(line) {
            Line::Batch(delay) if self.follows_batches && !delay.is_empty() => {
                self.move_clock(self.options.parse_time(delay)?.max(self.now), Cue::Advance, events);
            }
            Line::Blank | Line::Batch(_) => {}
            Line::Clock(cue, written) => {
                let time = self.time(written)?;
                if time < self.now {
                    return Ok(Some(format!(
                        "the clock cannot go back to {}, so this line is ignored",
                        quoted(written)
                    )));
                }
                self.move_clock(time, cue, events);
            }
            Line::Event(line) if line.starts_with('&') => {
                return Err(format!(
                    "{} is none of &TIME(seconds), &SETTIME(seconds) and &FLUSHING(count)",
                    quoted(line)
                ));
            }
            Line::Event(line) => {
                let (channel, row) = self.text.read(line).map_err(|why| why.message)?;
                let refused = || format!("the type {} accepts no events from outside", row.schema().name);
                let target = *self.targets.get(&row.schema()).ok_or_else(refused)?;
                let cue = (!channel.is_empty()).then(|| Cue::Channel(channel).into());
                events.push(Event { cue, ..Event::new(self.now, target, row) });
            }
        }
        Ok(None)
    }

    fn move_clock(&mut self, time: Time, cue: Cue, events: &mut Vec<Event>) {
        self.now = time;
        events.push(Event { cue: Some(cue.into()), ..Event::new(time, 0, self.no_event.clone()) });
    }

    /// From seconds, or a date in quotes.
    fn time(&self, written: &str) -> Result<Time, String> {
        if let Ok((date, "")) = unquote(written) {
            let time = self.options.common_date(&date, None);
            return on_the_clock(time.map_err(|_| format!("{} is not an ISO 8601 date", quoted(&date)))?, &date);
        }
        let seconds = written.parse::<f64>().ok().filter(|seconds| seconds.is_finite());
        let seconds = seconds.ok_or_else(|| format!("{} is neither seconds nor a date in quotes", quoted(written)))?;
        let time = Some((seconds * 1000.0).round() as Time).filter(|time| TIMES.contains(time));
        time.ok_or_else(|| format!("{} seconds is outside the years 1 to 9999", quoted(written)))
    }
}
