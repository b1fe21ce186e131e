//! What the engine has to tell Java, in the order that it happened. `Inbox.java` reads it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ensue::{Content, Diagnostics, Diverted, Error, Failure, Message, PartChange, Row, Span, Time, Update};

use crate::caller;
use crate::wire::{Tracing, Writer};

/// With more than this waiting, Java gets it in mid-call, so a call's memory does not grow with its output.
const MOST_WAITING_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
pub enum Note {
    Update,
    Message,
    Diverted,
    Failure,
    /// A subscriber is gone.
    Released,
    /// A call of a Java function. It is the last note of an interruption.
    Question,
    Result,
    Refusal,
}

/// One thread uses it at a time. The lock is for the engine's bounds on subscribers, and is never waited for.
#[derive(Default)]
pub struct Outbox {
    writer: Mutex<Writer>,
    /// Spares the lock to a call that has no output.
    has_notes: AtomicBool,
}

impl Outbox {
    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn trace(&self, tracing: Tracing) {
        self.writer().tracing = tracing;
    }

    #[inline]
    fn start(&self, note: Note) -> MutexGuard<'_, Writer> {
        self.has_notes.store(true, Relaxed);
        let mut writer = self.writer();
        writer.byte(note as u8);
        writer
    }

    #[inline]
    pub fn post(&self, note: Note, write: impl FnOnce(&mut Writer)) {
        let mut writer = self.start(note);
        write(&mut writer);
        if writer.written.len() > MOST_WAITING_BYTES {
            caller::interrupt(std::mem::take(&mut writer.written));
        }
    }

    /// Gives Java's answer, if it could be reached.
    pub fn ask(&self, write: impl FnOnce(&mut Writer)) -> Option<Vec<u8>> {
        let mut writer = self.start(Note::Question);
        write(&mut writer);
        caller::interrupt(std::mem::take(&mut writer.written))
    }

    /// Passes on the notes that are left, if any are.
    #[inline(always)]
    pub fn drain<T>(&self, take: impl FnOnce(&[u8]) -> T) -> Option<T> {
        if !self.has_notes.load(Relaxed) {
            return None;
        }
        self.has_notes.store(false, Relaxed);
        let mut writer = self.writer();
        let taken = take(&writer.written);
        writer.written.clear();
        Some(taken)
    }

    #[inline]
    pub fn update(&self, subscriber: usize, rule: &str, is_view: bool, update: Update) {
        self.post(Note::Update, |out| {
            out.count(subscriber);
            out.long(update.time);
            out.outputs(update.inserted, Some(rule), update.time);
            out.outputs(update.removed, Some(rule), update.time);
            let has_details = is_view || update.channel.is_some();
            out.byte(has_details.into());
            if has_details {
                out.any(update.channel);
                out.any(is_view.then(|| update.changes().map(|(op, _)| op.into()).collect::<Vec<_>>()));
            }
        });
    }

    /// It never interrupts, since subscribers are also dropped with the engine and in a panic.
    pub fn released(&self, subscriber: usize) {
        self.start(Note::Released).count(subscriber);
    }

    pub fn message(&self, message: Message) {
        self.post(Note::Message, |out| {
            out.long(message.time);
            out.any(message.monitor);
            match message.content {
                Content::Event { channel, event } => {
                    out.any(channel);
                    out.output(event, Some(message.monitor), message.time);
                }
                Content::Text { channel, text } => {
                    out.any(channel);
                    out.any(text);
                }
                Content::Log { level, text } => {
                    out.any(None::<&str>);
                    out.any(text);
                    out.any(level.map(|level| format!("{level:?}")));
                }
            }
        });
    }

    pub fn diverted(&self, stream: Diverted, time: Time, row: &Row) {
        self.post(Note::Diverted, |out| {
            out.any(stream.name());
            out.long(time);
            out.output(row, None, time);
        });
    }

    #[cold]
    pub fn failure(&self, failure: &Failure) {
        self.post(Note::Failure, |out| {
            out.any(&*failure.module);
            out.any(&*failure.statement);
            out.long(failure.time);
            out.any(failure.cause.to_string());
            out.long(failure.count.cast_signed());
            out.any(failure.stopped);
        });
    }

    /// `entry` is the place in the batch.
    #[cold]
    pub fn refusal(&self, entry: usize, refusal: &Refusal) {
        self.post(Note::Refusal, |out| {
            out.count(entry);
            let error = match refusal {
                Refusal::Engine(error) => error,
                Refusal::Binding(cause) => return ["OTHER", cause].into_iter().for_each(|text| out.any(text)),
            };
            out.any(kind(error));
            out.any(error.to_string());
            match error {
                Error::Rules(diagnostics) => write_diagnostics(out, diagnostics),
                Error::WouldDiscard(parts) => write_parts(out, parts),
                _ => {}
            }
        });
    }
}

/// Why a request has changed nothing.
pub enum Refusal {
    Engine(Error),
    Binding(String),
}

impl From<Error> for Refusal {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

/// A constant of `EnsueException.Kind`.
fn kind(error: &Error) -> &'static str {
    match error {
        Error::Rules(_) => "RULES",
        Error::AlreadyDeployed(_) => "ALREADY_DEPLOYED",
        Error::UnknownModule(_) => "UNKNOWN_MODULE",
        Error::InUse { .. } => "IN_USE",
        Error::WouldDiscard(_) => "WOULD_DISCARD",
        Error::UnknownEventType(_) => "UNKNOWN_EVENT_TYPE",
        Error::UnknownStatement(_) | Error::Undeployed => "UNKNOWN_STATEMENT",
        Error::AmbiguousStatement(_) => "AMBIGUOUS_STATEMENT",
        Error::Event { .. } => "EVENT",
        Error::Refused(_) => "CHANGE",
        Error::ClockBack { .. } => "CLOCK_BACK",
        Error::SourceClosed => "SOURCE_CLOSED",
        Error::Fault(_) => "FAULT",
        Error::Snapshot(_) => "SNAPSHOT",
        _ => "OTHER",
    }
}

/// Each with its place as indexes into the text as a Java string.
pub fn write_diagnostics(out: &mut Writer, diagnostics: &Diagnostics) {
    let Diagnostics { module, text, items } = diagnostics;
    let mut indexes = Vec::with_capacity(text.len() + 1);
    let end = text.chars().fold(0, |index, character| {
        indexes.extend(std::iter::repeat_n(index, character.len_utf8()));
        index + character.len_utf16()
    });
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    out.count(items.len());
    for item in items {
        let Span { start, end: stop } = item.span;
        out.any(&**module);
        out.any(format!("{:?}", item.severity));
        out.any(item.code);
        out.any(&*item.message);
        out.any(item.help.as_deref());
        out.count(1 + breaks.partition_point(|&at| at < start));
        [start, stop.max(start)].into_iter().for_each(|at| out.count(indexes.get(at).copied().unwrap_or(end)));
    }
}

pub fn write_parts(out: &mut Writer, parts: &[PartChange]) {
    out.count(parts.len());
    for PartChange { module, statement, part, fate, discards } in parts {
        [module, statement, part, &format!("{fate:?}")].into_iter().for_each(|text| out.any(&**text));
        out.any(*discards);
    }
}
