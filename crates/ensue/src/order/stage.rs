//! Turns the order of arrival into the order (time, source, position). It knows neither rules nor any clock.
//!
//! A source's *progress* is the latest time that it has shown, and its *mark* is that less the lateness: it may send
//! nothing earlier. The *bound* is the least mark of the sources that are neither idle nor closed, and never goes back.
//! Events up to the bound are due. An event is late by its own source's mark, so that unless a source goes idle, the way
//! in which sources happen to interleave changes nothing.
//!
//! An event too far ahead to be believed is left to [`leap`], and is no progress until it is.

mod leap;
mod persist;

use ensue_model::{Text, Time};
use serde::{Deserialize, Serialize};

use self::leap::Suspect;
pub(crate) use self::persist::Saved;
use super::least::{Least, Rank};
use super::queue::{Queue, Waiting};

/// The progress of a source that has shown none.
const NEVER: Time = Time::MIN;

/// A [`TimeOrder`](super::TimeOrder) in the clock's ticks.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Limits {
    pub lateness: Time,
    pub idle: Option<Time>,
    pub horizon: Option<Time>,
    pub most_waiting: usize,
}

pub(crate) struct Stage {
    pub(super) limits: Limits,
    /// Stands in for the horizon, if the limits have none.
    usual_lead: Time,
    sources: Vec<Source>,
    marks: Least,
    /// The time of each source's earliest event.
    firsts: Least,
    bound: Rank,
    /// Events in the sources' queues, and among their suspects.
    queued: usize,
    suspected: usize,
    /// Whether any event has been released.
    pub(super) has_begun: bool,
    /// For the caller to take after each call.
    pub(super) refused: Vec<(Refusal, usize, Waiting)>,
}

struct Source {
    name: Text,
    progress: Time,
    /// For how long it has been listened to in vain.
    silence: Time,
    is_open: bool,
    queue: Queue,
    /// In order of arrival.
    suspects: Vec<Suspect>,
}

#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Late,
    FarAhead,
}

impl Stage {
    pub(super) fn new(limits: Limits, usual_lead: Time) -> Self {
        let (sources, marks, firsts, refused) = Default::default();
        Self {
            limits,
            usual_lead,
            sources,
            marks,
            firsts,
            bound: (NEVER, 0),
            queued: 0,
            suspected: 0,
            has_begun: false,
            refused,
        }
    }

    pub(super) fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
        self.mark_all();
    }

    pub(super) fn open(&mut self, name: &str) -> usize {
        let source = self.sources.iter().position(|source| &*source.name == name).unwrap_or_else(|| {
            let (queue, suspects) = Default::default();
            self.sources.push(Source {
                name: name.into(),
                progress: NEVER,
                silence: 0,
                is_open: true,
                queue,
                suspects,
            });
            self.marks.add_source();
            self.firsts.add_source();
            self.sources.len() - 1
        });
        self.sources[source].is_open = true;
        self.hear(source);
        source
    }

    pub(super) fn close(&mut self, source: usize) {
        self.settle_suspects(source);
        self.sources[source].is_open = false;
        if self.sources.iter().all(|source| !source.is_open) {
            self.settle_all();
        }
        self.mark(source);
        self.move_bound();
    }

    #[inline(always)]
    pub(super) fn push(&mut self, source: usize, event: Waiting) {
        // Late events count only as far as they show their source catching up, or they could stop the clock for ever.
        let is_progress = event.time > self.sources[source].progress;
        let is_believed = self.sources[source].suspects.is_empty() && self.is_credible(source, NEVER, &event);
        if (if is_believed { self.place(source, event) } else { self.weigh(source, event) }) || is_progress {
            self.hear(source);
        }
        self.move_bound();
    }

    /// Queues the event unless it is late, and tells whether it did. The source must be [marked](Self::mark) after.
    #[inline(always)]
    fn place(&mut self, source: usize, event: Waiting) -> bool {
        let Source { progress, queue, .. } = &mut self.sources[source];
        *progress = event.time.max(*progress);
        if event.time < progress.saturating_sub(self.limits.lateness).max(self.bound.0) {
            self.refused.push((Refusal::Late, source, event));
            return false;
        }
        let is_first = queue.first_time().is_none_or(|first| event.time < first);
        if is_first {
            self.firsts.set(source, Some(event.time));
        }
        queue.push(event);
        self.queued += 1;
        true
    }

    /// The source will send nothing before that time.
    pub(super) fn promise(&mut self, source: usize, time: Time) {
        let progress = time.saturating_add(self.limits.lateness);
        self.review(source, progress);
        self.sources[source].progress = progress.max(self.sources[source].progress);
        self.hear(source);
        self.move_bound();
    }

    #[inline(always)]
    pub(super) fn hear(&mut self, source: usize) {
        self.sources[source].silence = 0;
        self.mark(source);
    }

    pub(super) fn listened(&mut self, length: Time) {
        for source in 0..self.sources.len() {
            self.sources[source].silence = self.sources[source].silence.saturating_add(length);
            if self.is_idle(source) {
                self.weigh_silence(source);
            }
        }
        self.mark_all();
    }

    fn mark_all(&mut self) {
        (0..self.sources.len()).for_each(|source| self.mark(source));
        self.move_bound();
    }

    #[inline(always)]
    fn mark(&mut self, source: usize) {
        let Source { progress, is_open, .. } = self.sources[source];
        let is_awaited = is_open && !self.is_idle(source);
        self.marks.set(source, is_awaited.then(|| progress.saturating_sub(self.limits.lateness)));
    }

    /// The bound must not pass a suspect, which would then be late through no fault of its own.
    #[inline(always)]
    fn move_bound(&mut self) {
        loop {
            let next = self.marks.get().unwrap_or_else(|| self.drift());
            if self.suspected == 0 || !self.review_all(next.0) {
                return self.bound = self.bound.max(next);
            }
        }
    }

    /// With every source idle, time goes on from the latest progress at the pace of the silence.
    #[cold]
    fn drift(&self) -> Rank {
        let open = || self.sources.iter().filter(|source| source.is_open);
        let shown = |source: &Source| Some(source.progress).filter(|&progress| progress != NEVER);
        let latest = open().filter_map(shown).max().or_else(|| self.sources.iter().filter_map(shown).max());
        match (latest, open().map(|source| source.silence).min()) {
            (Some(latest), Some(silence)) => (latest.saturating_add(silence - self.limits.lateness), u32::MAX),
            _ => self.bound,
        }
    }

    /// The rank of the next event, if it need wait no longer.
    #[inline(always)]
    pub(super) fn due(&self) -> Option<Rank> {
        let is_over = || self.marks.get().is_none() && self.sources.iter().all(|source| !source.is_open);
        self.firsts.get().filter(|&first| first <= self.bound || self.waiting() > self.limits.most_waiting || is_over())
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<(usize, Waiting)> {
        let rank = self.due()?;
        let source = rank.1 as usize;
        let queue = &mut self.sources[source].queue;
        let event = queue.pop()?;
        self.firsts.set(source, queue.first_time());
        (self.queued, self.bound) = (self.queued - 1, self.bound.max(rank));
        Some((source, event))
    }

    /// No event before this time will be released.
    #[inline(always)]
    pub(super) fn bound(&self) -> Time {
        self.bound.0
    }

    #[inline(always)]
    pub(crate) fn waiting(&self) -> usize {
        self.queued + self.suspected
    }

    pub(super) fn awaited(&self) -> Option<usize> {
        self.marks.get().map(|(_, source)| source as usize)
    }

    #[inline(always)]
    pub(super) fn is_open(&self, source: usize) -> bool {
        self.sources.get(source).is_some_and(|source| source.is_open)
    }

    #[inline(always)]
    pub(super) fn is_idle(&self, source: usize) -> bool {
        self.limits.idle.is_some_and(|idle| self.sources[source].silence >= idle.max(1))
    }

    pub(super) fn name(&self, source: usize) -> &Text {
        &self.sources[source].name
    }
}
