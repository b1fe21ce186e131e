//! The `output` clause: which of the results since the last output are given out.
//!
//! | mode       | without `group by`                     | with `group by`                                         |
//! | ---------- | -------------------------------------- | ------------------------------------------------------- |
//! | default    | every result                           | every result                                            |
//! | `all`      | every result                           | at least one for every group ever seen                  |
//! | `last`     | the last result                        | the last for each group that changed                    |
//! | `first`    | the first step's, at once              | each group's first, at once, on a count or clock of its own |
//! | `snapshot` | the statement's present rows           | the same                                                |
//!
//! As in Esper, the default mode keeps the steps themselves and projects them only at output, which shows in
//! `current_timestamp`; so do `all` and `last` when there is an `order by`.

use ensue_model::plan::{After, OutputMode, OutputRate, Select, Source, Streams, When, Window};
use ensue_model::{Row, Time};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::projection::{ProjectionCode, Ranked, Results};
use super::trigger::{TriggerCode, TriggerState, WhenCode};
use super::{RATE_PORT, SelectCode};
use crate::aggregate::Groups;
use crate::collections::Keyed;
use crate::expr::{Compiled, Compiler, Frame, PeriodCode};
use crate::join::JoinState;
use crate::pool::Pool;
use crate::snapshot::{Loaded, Persist, Reader, Writer, persist};
use crate::statement::Inputs;
use crate::timers::TimerId;
use crate::{Services, Turn};

pub(crate) struct RateCode {
    mode: OutputMode,
    after_events: i64,
    after_period: Option<PeriodCode>,
    trigger: Option<TriggerCode>,
    at_termination: Option<WhenCode>,
    is_deferred: bool,
    /// Its window is `#time_accum`, whose rows all leave at once.
    accumulates: bool,
    /// It gives snapshots, and only the clock or the partition's end says when.
    waits_for_snapshot: bool,
}

#[derive(Default)]
pub(crate) struct RateState {
    progress: Progress,
    held: Held,
    timer: Option<TimerId>,
}

#[derive(Default)]
struct Progress {
    trigger: TriggerState,
    /// For `after`: the events still to pass, and the time to wait for.
    events_to_skip: i64,
    opens: Option<Time>,
    /// For `first`: it has been given out.
    first_seen: bool,
    /// Steps not yet projected: their inserted and removed rows.
    deferred: Vec<(Vec<Row>, Vec<Row>)>,
}

/// What is kept of the steps since the last output.
#[derive(Default)]
struct Held {
    any_step: bool,
    inserted: Vec<Ranked>,
    removed: Vec<Ranked>,
    groups: Keyed<HeldGroup>,
}

#[derive(Default)]
struct HeldGroup {
    level: u32,
    example: Option<Row>,
    changed: bool,
    inserted: Option<Ranked>,
    removed: Option<Ranked>,
    trigger: Option<Box<TriggerState>>,
}

persist!(Progress { trigger, events_to_skip, opens, first_seen, deferred });
persist!(Held { any_step, inserted, removed, groups });
persist!(HeldGroup { level, example, changed, inserted, removed, trigger });

impl Persist for RateState {
    fn save(&self, to: &mut Writer) {
        to.put(&self.progress);
        to.put(&self.held);
    }

    fn load(from: &mut Reader) -> Loaded<Self> {
        Ok(Self { progress: from.get()?, held: from.get()?, timer: None })
    }
}

/// One instance of a select with an output rate, taking its turn.
pub(crate) struct Rated<'a, 't> {
    pub(super) select: &'a SelectCode,
    pub(super) code: &'a RateCode,
    pub(super) state: &'a mut RateState,
    pub(super) groups: &'a mut Groups,
    pub(super) join: Option<&'a JoinState>,
    pub(super) inputs: Inputs<'a>,
    pub(super) turn: &'a mut Turn<'t>,
}

impl RateCode {
    pub fn new(rate: &OutputRate, select: &Select, compiler: &mut Compiler) -> Compiled<Self> {
        let projection = &select.projection;
        let (after_events, after_period) = match &rate.after {
            Some(After::Events(count)) => (*count, None),
            Some(After::Period(period)) => (0, Some(compiler.period(period)?)),
            None => (0, None),
        };
        let is_plain = projection.aggregates.is_empty() && projection.grouping.is_none();
        let is_deferred = match rate.mode {
            OutputMode::Default => true,
            OutputMode::All | OutputMode::Last => {
                !rate.incremental || !projection.order.is_empty() || (is_plain && rate.mode == OutputMode::All)
            }
            OutputMode::First | OutputMode::Snapshot => false,
        };
        let trigger = rate.trigger.as_ref().map(|trigger| TriggerCode::new(trigger, compiler)).transpose()?;
        Ok(Self {
            mode: rate.mode,
            after_events,
            after_period,
            at_termination: rate.at_termination.as_ref().map(|when| WhenCode::new(when, compiler)).transpose()?,
            is_deferred,
            waits_for_snapshot: rate.mode == OutputMode::Snapshot
                && rate.after.is_none()
                && trigger.as_ref().map_or(rate.at_termination.is_some(), TriggerCode::is_fixed_period),
            accumulates: matches!(select.sources[..], [Source { window: Some(Window::TimeAccumulate(_)), .. }]),
            trigger,
        })
    }

    /// Counts a step, and says so, if the rate need do no more with it.
    #[inline(always)]
    pub fn only_counts(&self, state: &mut RateState, inserted: usize, removed: usize) -> bool {
        let trigger = &mut state.progress.trigger;
        let is_waiting = self.waits_for_snapshot && (self.trigger.is_none() || trigger.due.is_some());
        is_waiting.then(|| trigger.count(inserted, removed)).is_some()
    }
}

/// Whether it is `output snapshot when terminated` and no more, so that nothing asks how many steps there were.
pub(super) fn is_only_last_snapshot(rate: &OutputRate) -> bool {
    let is_bare = |when: &When| when.then.is_empty() && when.condition.as_constant().is_some();
    rate.mode == OutputMode::Snapshot
        && rate.after.is_none()
        && rate.trigger.is_none()
        && rate.at_termination.as_ref().is_some_and(is_bare)
}

impl RateState {
    pub fn holds_back(&self) -> bool {
        !self.progress.deferred.is_empty()
    }
}

impl Rated<'_, '_> {
    pub fn start(&mut self, in_span: bool) {
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        let (base, progress) = (scope.frame(), &mut self.state.progress);
        progress.trigger.note_output(base.now());
        progress.events_to_skip = self.code.after_events;
        progress.opens = self.code.after_period.as_ref().map(|period| period.after(base.now(), &base));
        // Periods count from the start of a context partition that has one, and otherwise from the first event.
        if let Some(trigger) =
            self.code.trigger.as_ref().filter(|_| (in_span || self.select.reads_tables) && !self.polls_groups())
        {
            trigger.schedule(&mut self.state.progress.trigger, &base);
        }
    }

    pub fn stop(&mut self) {
        self.state.progress.trigger.due = None;
    }

    fn polls_groups(&self) -> bool {
        self.code.mode == OutputMode::First && self.select.projection.aggregation.is_grouped()
    }

    pub(super) fn follow_deadline(&mut self) {
        let target = self.turn.target(RATE_PORT, 0);
        self.turn.services.timers.keep(&mut self.state.timer, self.state.progress.trigger.due, target);
    }

    pub(super) fn update(&mut self, inserted: &[Row], removed: &[Row]) {
        let (code, projection, polls_groups) = (self.code, &self.select.projection, self.polls_groups());
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        let (base, Services { pool, results, .. }) = (scope.frame(), &mut *self.turn.services);
        let RateState { progress, held, .. } = self.state;
        if code.trigger.is_none() && code.at_termination.is_none() {
            projection.process(self.groups, inserted, removed, &base, pool, results);
            if !progress.is_open(results.rows.inserted.len(), base.now()) {
                *results = Results::default();
            }
            return self.select.publish(self.inputs, self.turn);
        }
        if !progress.is_open(inserted.len(), base.now()) {
            return projection.apply(self.groups, inserted, removed, &base);
        }
        let mut step =
            Step { projection, groups: self.groups, base: &base, pool, held, is_deferred: self.code.is_deferred };
        match (code.mode, &code.trigger) {
            (OutputMode::First, Some(trigger)) if polls_groups => {
                let fired = step.poll_groups(trigger, inserted, removed, results);
                if results.rows.any() {
                    self.select.publish(self.inputs, self.turn);
                }
                if let TriggerCode::When(when) = trigger {
                    fired.iter().for_each(|built_ins| when.then(built_ins, self.inputs, self.turn));
                }
                return;
            }
            (OutputMode::First, _) if !progress.first_seen => {
                projection.process(step.groups, inserted, removed, &base, step.pool, results);
                progress.first_seen = if self.select.streams == Streams::Removed {
                    !results.rows.removed.is_empty()
                } else {
                    results.rows.any()
                };
            }
            (OutputMode::First | OutputMode::Snapshot, _) => projection.apply(step.groups, inserted, removed, &base),
            _ if code.is_deferred => progress.deferred.push((inserted.to_vec(), removed.to_vec())),
            (mode, _) => step.hold(mode, inserted, removed, results),
        }
        let counts = code.mode != OutputMode::First || progress.first_seen;
        let trigger = code.trigger.as_ref().filter(|_| counts);
        if counts {
            progress.trigger.count(inserted.len(), removed.len());
        }
        trigger.iter().for_each(|trigger| trigger.schedule(&mut progress.trigger, &base));
        let is_met = trigger.is_some_and(|trigger| trigger.is_met(&mut progress.trigger, &base));
        if results.rows.any() {
            self.select.publish(self.inputs, self.turn);
        }
        if is_met && code.accumulates && inserted.is_empty() {
            // As in Esper, a snapshot that the window's emptying sets off still shows its rows.
            self.fire(Some(removed));
        } else if is_met {
            // A snapshot that a batch sets off shows that batch.
            self.fire(Some(inserted).filter(|_| self.join.is_none() && self.inputs.batches()));
        }
    }

    /// The trigger's timer has fired.
    pub fn wake(&mut self) {
        (self.state.timer, self.state.progress.trigger.due) = (None, None);
        self.release(None);
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        self.code.trigger.iter().for_each(|trigger| trigger.schedule(&mut self.state.progress.trigger, &scope.frame()));
    }

    /// A variable has changed. If that meets a `when`, its `then` acts at once, and the output comes with the next
    /// move of the clock.
    pub fn reconsider(&mut self) {
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        if let Some(TriggerCode::When(when)) = self.code.trigger.as_ref().filter(|_| !self.polls_groups())
            && self.state.progress.trigger.due.is_none()
            && when.holds(&self.state.progress.trigger, &scope.frame())
        {
            self.state.progress.trigger.due = Some(scope.world.now);
            when.then(&self.state.progress.trigger.built_ins(), self.inputs, self.turn);
        }
    }

    /// The context partition is ending.
    pub fn terminate(&mut self) {
        let Some(when) = &self.code.at_termination else { return };
        let trigger = &self.state.progress.trigger;
        if when.holds(trigger, &self.inputs.scope(self.turn.world, self.turn.partition).frame()) {
            let built_ins = trigger.built_ins();
            self.flush(None);
            when.then(&built_ins, self.inputs, self.turn);
        }
    }

    fn fire(&mut self, batch: Option<&[Row]>) {
        if let Some(TriggerCode::When(when)) = &self.code.trigger {
            when.then(&self.state.progress.trigger.built_ins(), self.inputs, self.turn);
        }
        self.release(batch);
    }

    fn release(&mut self, batch: Option<&[Row]>) {
        self.state.progress.trigger.note_output(self.turn.world.now);
        self.flush(batch);
    }

    fn flush(&mut self, batch: Option<&[Row]>) {
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        let (base, Services { pool, results, .. }) = (scope.frame(), &mut *self.turn.services);
        let RateState { progress, held, .. } = self.state;
        progress.first_seen = false;
        match self.code.mode {
            _ if !progress.is_open(0, base.now()) => {}
            OutputMode::First => {}
            OutputMode::Snapshot if batch.is_some() => {
                self.select.results_of(self.groups, batch, &scope, pool, results)
            }
            OutputMode::Snapshot => self.select.current(self.groups, self.join, self.inputs, &scope, pool, results),
            mode => {
                let mut step = Step {
                    projection: &self.select.projection,
                    groups: self.groups,
                    base: &base,
                    pool,
                    held,
                    is_deferred: self.code.is_deferred,
                };
                progress
                    .deferred
                    .drain(..)
                    .for_each(|(inserted, removed)| step.hold(mode, &inserted, &removed, results));
                step.release(mode, results);
            }
        }
        self.select.publish(self.inputs, self.turn);
    }
}

impl Progress {
    /// Counts events towards `after`, and says whether it has passed.
    fn is_open(&mut self, events: usize, now: Time) -> bool {
        if self.events_to_skip > 0 {
            self.events_to_skip -= events as i64;
            return self.events_to_skip < 0;
        }
        self.opens.is_none_or(|opens| now >= opens)
    }
}

/// The projection of steps into what is held, and of that into output.
struct Step<'a> {
    projection: &'a ProjectionCode,
    groups: &'a mut Groups,
    base: &'a Frame<'a>,
    pool: &'a mut Pool,
    held: &'a mut Held,
    is_deferred: bool,
}

impl Step<'_> {
    fn result(&mut self, level: u32, row: Option<&Row>, inserting: bool) -> Option<Ranked> {
        let wanted = inserting || self.projection.wants_removed;
        wanted.then(|| self.projection.result_of(self.groups, level, row, inserting, self.base, self.pool))?
    }

    fn group(&mut self, level: u32, row: Option<&Row>) -> u32 {
        let mut find = |key: &[_]| {
            self.held.groups.find_or_insert(key, || HeldGroup { level, example: row.cloned(), ..HeldGroup::default() })
        };
        match row.filter(|_| level == 0) {
            Some(row) => self.projection.aggregation.with_key(level, &self.base.push(row), find),
            None => find(&self.projection.group_key(level, row, self.base)),
        }
    }

    /// `scratch` is empty before and after.
    fn hold(&mut self, mode: OutputMode, inserted: &[Row], removed: &[Row], scratch: &mut Results) {
        let projection = self.projection;
        self.held.any_step = true;
        match (mode, projection.aggregation.is_grouped(), projection.per_row) {
            (OutputMode::All | OutputMode::Last, true, true) => self.hold_grouped_rows(mode, inserted, removed),
            (OutputMode::All, true, false) => {
                // A group's removed result is the first of its states that passes `having`.
                for (row, entering) in
                    inserted.iter().map(|row| (row, true)).chain(removed.iter().map(|row| (row, false)))
                {
                    for level in 0..projection.aggregation.levels() {
                        let id = self.group(level, Some(row));
                        self.held.groups[id].changed = true;
                        if self.held.groups[id].removed.is_none() {
                            self.held.groups[id].removed = self.result(level, Some(row), false);
                        }
                    }
                    projection.aggregation.apply(self.groups, row, entering, self.base, |_| {});
                }
            }
            (OutputMode::Last, _, false) => {
                let mut note = |level, row| {
                    let id = self.group(level, row);
                    let group = &mut self.held.groups[id];
                    if !std::mem::replace(&mut group.changed, true)
                        || (projection.is_one_row() && group.removed.is_none())
                    {
                        self.held.groups[id].removed = self.result(level, row, false);
                    }
                };
                if projection.is_one_row() {
                    note(0, removed.last().or(inserted.last()));
                } else {
                    for level in 0..projection.aggregation.levels() {
                        inserted.iter().chain(removed).for_each(|row| note(level, Some(row)));
                    }
                }
                projection.apply(self.groups, inserted, removed, self.base);
            }
            _ => {
                projection.process(self.groups, inserted, removed, self.base, self.pool, scratch);
                for (held, side) in [(&mut self.held.inserted, true), (&mut self.held.removed, false)] {
                    held.extend(scratch.drain(side));
                    if mode == OutputMode::Last {
                        held.drain(..held.len().saturating_sub(1));
                    }
                }
            }
        }
    }

    fn hold_grouped_rows(&mut self, mode: OutputMode, inserted: &[Row], removed: &[Row]) {
        self.projection.apply(self.groups, inserted, removed, self.base);
        for row in inserted {
            let (id, result) = (self.group(0, Some(row)), self.result(0, Some(row), true));
            let group = &mut self.held.groups[id];
            (group.changed, group.example) = (true, Some(row.clone()));
            match mode {
                OutputMode::Last => group.inserted = result.or(group.inserted.take()),
                _ => self.held.inserted.extend(result),
            }
        }
        for row in removed {
            let (id, result) = (self.group(0, Some(row)), self.result(0, Some(row), false));
            match mode {
                OutputMode::Last => self.held.groups[id].removed = result.or(self.held.groups[id].removed.take()),
                _ => self.held.removed.extend(result),
            }
        }
        if mode == OutputMode::All && !self.is_deferred {
            // A group that lost rows is reported through its latest row.
            for (_, row) in self.projection.distinct_groups(removed.iter(), self.base) {
                let id = self.group(0, row);
                self.held.groups[id].changed = true;
                let example = self.held.groups[id].example.clone();
                let result = self.result(0, example.as_ref(), true);
                self.held.inserted.extend(result);
            }
        }
    }

    fn release(&mut self, mode: OutputMode, out: &mut Results) {
        let projection = self.projection;
        let idle = !std::mem::take(&mut self.held.any_step);
        if projection.is_one_row() && idle {
            out.push(self.result(0, None, true), true);
        }
        // When `having` refused every earlier state, `output all` gives the current one as the removed result too.
        if projection.is_one_row() && (idle || (mode == OutputMode::All && self.held.removed.is_empty())) {
            out.push(self.result(0, None, false), false);
        }
        self.held.inserted.drain(..).for_each(|result| out.push(Some(result), true));
        self.held.removed.drain(..).for_each(|result| out.push(Some(result), false));

        let mut ids = self.held.groups.ids();
        ids.sort_by_key(|&id| self.held.groups[id].level);
        for id in ids {
            let group = &mut self.held.groups[id];
            let (level, example, changed) = (group.level, group.example.take(), std::mem::take(&mut group.changed));
            let (mut inserted, mut removed) = (group.inserted.take(), group.removed.take());
            if !projection.per_row || (mode == OutputMode::All && !changed) {
                inserted = self.result(level, example.as_ref(), true);
            }
            if !projection.per_row && removed.is_none() && (!changed || projection.is_one_row()) {
                removed = self.result(level, example.as_ref(), false);
            }
            // The next removed result is taken now, since an empty group may be forgotten before then.
            if !projection.per_row && mode == OutputMode::All && !self.is_deferred {
                self.held.groups[id].removed = self.result(level, example.as_ref(), false);
            }
            self.held.groups[id].example = example;
            out.push(inserted, true);
            out.push(removed, false);
        }
        if mode == OutputMode::Last {
            self.held.groups.clear();
        }
    }

    /// `output first` with a `group by`. Gives the built-in properties of each group whose `when` held.
    fn poll_groups(
        &mut self,
        trigger: &TriggerCode,
        inserted: &[Row],
        removed: &[Row],
        out: &mut Results,
    ) -> Vec<[ensue_model::Value; 5]> {
        let projection = self.projection;
        let rows = || inserted.iter().map(|row| (row, true)).chain(removed.iter().map(|row| (row, false)));
        // Without a `having`, each row is polled before it is counted; with one, after all of them are.
        let one_by_one = projection.having.is_absent();
        if !one_by_one {
            projection.apply(self.groups, inserted, removed, self.base);
        }
        // The level and the latest row of each group that fired, and if one can fire twice, its place among those.
        let (mut chosen, mut places) = (SmallVec::<[(u32, &Row); 2]>::new(), HashMap::default());
        let (mut fired, has_several) = (Vec::new(), inserted.len() + removed.len() > 1);
        for (row, entering) in rows() {
            for level in 0..projection.aggregation.levels() {
                let mut passes = one_by_one;
                if !one_by_one {
                    projection.visit(self.groups, level, Some(row), entering, self.base, &mut |_| passes = true);
                }
                let id = self.group(level, Some(row));
                let state = self.held.groups[id].trigger.get_or_insert_default();
                if passes && trigger.poll(state, entering, self.base) {
                    fired.extend(matches!(trigger, TriggerCode::When(_)).then(|| state.built_ins()));
                    state.note_output(self.base.now());
                    let place = if has_several { *places.entry(id).or_insert(chosen.len()) } else { chosen.len() };
                    if let Some((_, latest)) = chosen.get_mut(place) {
                        *latest = row;
                    } else {
                        chosen.push((level, row));
                        out.push((!projection.per_row).then(|| self.result(level, Some(row), false)).flatten(), false);
                    }
                }
            }
            if one_by_one {
                projection.aggregation.apply(self.groups, row, entering, self.base, |_| {});
            }
        }
        chosen.sort_by_key(|&(level, _)| level);
        chosen.into_iter().for_each(|(level, row)| out.push(self.result(level, Some(row), true), true));
        fired
    }
}
