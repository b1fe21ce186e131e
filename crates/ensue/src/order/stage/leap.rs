//! Tells a real jump in time from a wrong date.
//!
//! An event beyond the horizon is a *suspect*, and waits for what its source sends next. A run of suspects is a jump,
//! as after a weekend. Events that carry on where the source was show the suspect to be wrong. Since either takes only a
//! few events, a source never has more than a few suspects.
//!
//! With no horizon, only an event that is dated well ahead of the wall clock can be a suspect.
//!
//! A source's first and last events have witnesses on one side only, and a night or a weekend there looks just like a
//! wrong date. So those are turned away only across a *gulf*, or if the wall clock speaks against them.

use ensue_model::Time;

use super::{NEVER, Refusal, Source, Stage};
use crate::order::queue::Waiting;

/// So many events in a row prove a jump, and so many that carry on disprove it.
const WITNESSES: usize = 3;
/// A gulf is so many times the usual gap. By default that is six weeks: more than a holiday, and less than a wrong year.
const GULF: Time = 1000;

pub(super) struct Suspect {
    pub event: Waiting,
    /// How many later events have carried on without it.
    pub doubts: usize,
}

impl Stage {
    /// Whether the event needs no witness, if time is known to have come to `known`.
    #[inline(always)]
    pub(super) fn is_credible(&self, source: usize, known: Time, event: &Waiting) -> bool {
        let is_trusted = self.limits.horizon.map_or_else(|| !self.is_premature(source, event), |it| it == Time::MAX);
        is_trusted || event.time <= self.reach(source, known)
    }

    /// The latest time that follows on from the source's.
    #[inline(always)]
    fn reach(&self, source: usize, known: Time) -> Time {
        let progress = self.sources[source].progress.max(self.bound.0.saturating_add(self.limits.lateness)).max(known);
        progress.saturating_add(self.leeway())
    }

    /// The longest gap that is usual.
    #[inline(always)]
    fn leeway(&self) -> Time {
        self.limits.horizon.unwrap_or(self.usual_lead).saturating_add(self.limits.lateness)
    }

    fn agree(&self, one: Time, other: Time) -> bool {
        one.max(other) <= one.min(other).saturating_add(self.leeway())
    }

    /// Whether the event is dated far ahead of its detection. That says nothing of a source that is known to run ahead.
    fn is_premature(&self, source: usize, event: &Waiting) -> bool {
        let limit = event.detected.saturating_add(self.leeway());
        event.time > limit && self.sources[source].progress <= limit
    }

    fn latest_progress(&self) -> Option<Time> {
        self.sources.iter().map(|source| source.progress).max().filter(|&latest| latest != NEVER)
    }

    /// Takes an event that is a suspect or follows one, and tells whether it is not late.
    #[cold]
    pub(super) fn weigh(&mut self, source: usize, event: Waiting) -> bool {
        if self.is_credible(source, NEVER, &event) {
            let is_on_time = self.believe(source, event);
            self.review(source, NEVER);
            return is_on_time;
        }
        self.sources[source].suspects.push(Suspect { event, doubts: 0 });
        self.suspected += 1;
        self.refuse_stale_start(source, None);
        // A source's first events contradict nothing, so two that agree are enough.
        let is_proved = match self.run(source) {
            [one, other] if self.sources[source].progress == NEVER => self.agree(one.event.time, other.event.time),
            run => run.len() >= WITNESSES,
        };
        if is_proved {
            self.jump(source);
        }
        true
    }

    /// No more witnesses are coming for now. One event alone is believed only if there is nothing else to go by.
    pub(super) fn weigh_silence(&mut self, source: usize) {
        let others = self.sources.iter().map(|source| source.progress).filter(|&progress| progress != NEVER).min();
        self.refuse_stale_start(source, others);
        if self.run(source).len() > 1 || others.is_none() {
            self.jump(source);
        }
    }

    /// Before the clock has started, a source's first event is late if a gulf lies between it and all that speaks of the
    /// present: two events that agree, one that the wall clock bears out, or the progress of the `others`.
    fn refuse_stale_start(&mut self, source: usize, others: Option<Time>) {
        let Source { progress: NEVER, suspects, .. } = &self.sources[source] else { return };
        let ([Suspect { event: first, .. }, later @ ..], NEVER) = (&suspects[..], self.bound.0) else { return };
        let is_beyond = |time| self.limits.horizon.is_some() && is_gulf(first.time, time, self.leeway());
        let is_witnessed = match later {
            [one, other] => self.agree(one.event.time, other.event.time),
            [next] => is_beyond(first.detected) && self.agree(next.event.time, next.event.detected),
            _ => false,
        };
        if (is_witnessed || others.is_some_and(is_beyond)) && later.iter().all(|next| is_beyond(next.event.time)) {
            let Suspect { event, .. } = self.sources[source].suspects.remove(0);
            self.suspected -= 1;
            self.refused.push((Refusal::Late, source, event));
        }
    }

    /// At a source's end, what nothing has contradicted is believed, unless it is a lone event across a gulf. That one
    /// waits for the other sources, whose time may yet come near it.
    pub(super) fn settle_suspects(&mut self, source: usize) {
        let mut usual_gap = self.leeway();
        while self.run(source).len() > 1 {
            let before = self.sources[source].progress;
            if !self.jump(source) {
                break;
            }
            usual_gap = usual_gap.max(self.sources[source].progress.saturating_sub(before));
        }
        if let Some(latest) = self.latest_progress() {
            self.believe_last(source, Some(latest), usual_gap);
        }
        self.refuse_doubted(source, 1);
    }

    /// When the last source has ended, nothing is left to wait for.
    pub(super) fn settle_all(&mut self) {
        let latest = self.latest_progress();
        for source in 0..self.sources.len() {
            self.believe_last(source, latest, self.leeway());
            self.refuse_doubted(source, 0);
        }
    }

    fn believe_last(&mut self, source: usize, latest: Option<Time>, usual_gap: Time) {
        if let [Suspect { event: last, .. }] = self.run(source)
            && latest.is_none_or(|latest| !is_gulf(latest, last.time, usual_gap))
        {
            self.jump(source);
        }
    }

    /// The suspects since the last event that was believed.
    fn run(&self, source: usize) -> &[Suspect] {
        let suspects = &self.sources[source].suspects;
        &suspects[suspects.iter().rposition(|suspect| suspect.doubts > 0).map_or(0, |last| last + 1)..]
    }

    /// Believes the first of the run that is not itself far ahead of all that follow, or for the last, of its detection.
    /// Tells whether there was one.
    fn jump(&mut self, source: usize) -> bool {
        let run = self.run(source);
        let is_borne_out = |&at: &usize| match run[at + 1..].iter().map(|later| later.event.time).max() {
            Some(later) => run[at].event.time <= self.reach(source, later),
            // With no horizon, an event that turns out to be the only one has nothing to harm.
            None if self.limits.horizon.is_none()
                && self.sources.iter().all(|it| !it.is_open && it.progress == NEVER) =>
            {
                true
            }
            None => !self.is_premature(source, &run[at].event),
        };
        let time = (0..run.len()).find(is_borne_out).map(|at| run[at].event.time);
        time.inspect(|&time| self.review(source, time)).is_some()
    }

    /// Tells whether any suspect was believed.
    #[cold]
    pub(super) fn review_all(&mut self, bound: Time) -> bool {
        let before = self.suspected;
        (0..self.sources.len()).for_each(|source| self.review(source, bound));
        self.suspected < before
    }

    /// Believes the suspects that are now within reach, in the order they came.
    pub(super) fn review(&mut self, source: usize, known: Time) {
        while let Some(at) =
            self.sources[source].suspects.iter().position(|suspect| self.is_credible(source, known, &suspect.event))
        {
            let Suspect { event, .. } = self.sources[source].suspects.remove(at);
            self.suspected -= 1;
            self.believe(source, event);
            self.mark(source);
        }
        self.refuse_doubted(source, WITNESSES);
    }

    fn believe(&mut self, source: usize, event: Waiting) -> bool {
        let (position, is_on_time) = (event.position, self.place(source, event));
        let earlier = self.sources[source].suspects.iter_mut().filter(|suspect| suspect.event.position < position);
        earlier.for_each(|suspect| suspect.doubts += usize::from(is_on_time));
        is_on_time
    }

    fn refuse_doubted(&mut self, source: usize, doubts: usize) {
        for Suspect { event, .. } in self.sources[source].suspects.extract_if(.., |suspect| suspect.doubts >= doubts) {
            self.suspected -= 1;
            self.refused.push((Refusal::FarAhead, source, event));
        }
    }
}

fn is_gulf(from: Time, to: Time, usual_gap: Time) -> bool {
    to.saturating_sub(from) > usual_gap.saturating_mul(GULF)
}
