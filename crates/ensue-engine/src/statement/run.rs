//! The way of a row through one instance of a statement: in at a port, through the source's window, and on to the body.

use std::slice;

use ensue_model::Row;

use super::{BodyCode, Holding, Inputs, Instance, Role, StatementCode, no_row};
use crate::Turn;
use crate::expr::{Scope, ValueCode};
use crate::filter::{Candidate, FilterCode};
use crate::pattern::Run;
use crate::pool::Changes;
use crate::select::{RATE_PORT, Selecting};
use crate::source::{OriginCode, StoreOrigin, WINDOW_NODE};
use crate::store::STORE_PORT;
use crate::timers::Due;

/// One instance of a statement, taking its turn.
pub(crate) struct Running<'a, 't> {
    pub(super) code: &'a StatementCode,
    pub(super) instance: &'a mut Instance,
    pub(super) turn: &'a mut Turn<'t>,
}

impl<'t> Running<'_, 't> {
    pub fn start(&mut self, in_span: bool) {
        self.resume(&[], in_span);
    }

    /// Starts all but the roles that have been loaded. Aggregates, joins and views take in what those hold.
    pub fn resume(&mut self, loaded: &[Role], in_span: bool) {
        let has = |role| loaded.contains(&role);
        if !loaded.is_empty() {
            // What went wrong again in loading has been reported before.
            self.turn.world.faults.take();
        }
        match &self.code.body {
            _ if has(Role::Variable) || has(Role::Store) => {}
            BodyCode::Variable(variable, initial) => {
                let value = initial.eval(&Scope::new(self.turn.world, self.turn.partition).frame());
                self.turn.world.variables[*variable].values.put(self.turn.partition, value);
            }
            BodyCode::Store(store, initial) => {
                self.turn.open_store(*store);
                let scope = Scope::new(self.turn.world, self.turn.partition);
                let rows: Vec<_> =
                    initial.iter().flat_map(|rows| rows.rows(&scope.frame())).map(|row| row.duplicate()).collect();
                rows.iter().for_each(|row| self.turn.insert_into_store(*store, row));
            }
            BodyCode::View(view) => view.start(&self.code.sources, &self.instance.sources, self.turn),
            BodyCode::UniqueIndex(store) => self.turn.check_unique(*store),
            _ => {}
        }
        if !has(Role::Select("rate")) {
            self.selecting(|select| select.rated(|rated| rated.start(in_span)));
        }
        let (is_summed, is_new) = (has(Role::Select("groups")), loaded.is_empty());
        for port in 0..self.code.sources.len() {
            match port < self.code.subqueries.len() {
                true if has(Role::Subquery(port)) => {}
                false if is_summed => {}
                _ if has(Role::Window(port)) => self.retell(port),
                _ => self.preload(port, in_span && is_new),
            }
        }
        if !is_summed {
            self.selecting(|select| select.join_preloaded());
        }
        let code = self.code;
        let is_waiting = |port| code.route.is_some() || has(Role::Input(port));
        for (port, source) in code.sources.iter().enumerate().filter(|&(port, _)| !is_waiting(port)) {
            let mut matches = Vec::new();
            source.start(&mut self.instance.sources[port], port as u32, self.turn, &mut matches);
            self.arrive_each(port, &mut matches);
        }
        if in_span && is_new && self.code.sources.len() == self.code.subqueries.len() {
            self.selecting(|select| select.receive(0, &[no_row()], &[]));
        }
        self.settle();
    }

    /// Has a new reader take in what a window that was inherited holds.
    fn retell(&mut self, port: usize) {
        let scope = Scope::new(self.turn.world, self.turn.partition);
        let rows = self.code.sources[port].announced(&self.instance.sources[port], &scope);
        match port.checked_sub(self.code.subqueries.len()) {
            None => self.deliver(port, &rows, &[]),
            Some(source) => self.selecting(|select| select.preload(source, &rows)),
        }
    }

    /// Takes in what a named window or a derived value holds already.
    fn preload(&mut self, port: usize, in_span: bool) {
        let (source, is_subquery) = (&self.code.sources[port], port < self.code.subqueries.len());
        let (scope, mut step) = (Scope::new(self.turn.world, self.turn.partition), Changes::default());
        let is_joined = self.code.sources.len() > self.code.subqueries.len() + 1;
        if (is_subquery || is_joined)
            && let Some(window) = self.instance.sources[port].window()
        {
            window.rows(&mut step.inserted, &scope);
        }
        if let Some(origin) = source.store().filter(|origin| origin.consumes) {
            let mut rows = Vec::new();
            origin.pass(&scope.world.stores[origin.store].announced(&scope), &scope, &mut rows);
            if source.is_transparent() {
                step.inserted = rows;
            } else if !rows.is_empty() {
                source.admit(&mut self.instance.sources[port], &rows, &[], &scope, &mut step);
            }
        }
        match port.checked_sub(self.code.subqueries.len()) {
            _ if !step.any() => {}
            None => self.deliver(port, &step.inserted, &step.removed),
            // To a partition that has just opened, they are news.
            Some(_) if in_span && !is_joined && matches!(self.code.body, BodyCode::Select(_)) => {
                self.deliver(port, &step.inserted, &[])
            }
            Some(source) => self.selecting(|select| select.preload(source, &step.inserted)),
        }
    }

    /// Its windows are about to be lost, so their rows must leave the table that it fills.
    pub fn retract(&mut self) {
        let (port, scope) = (self.code.subqueries.len(), Scope::new(self.turn.world, self.turn.partition));
        let rows = self.code.sources.get(port).map(|source| source.announced(&self.instance.sources[port], &scope));
        self.selecting(|select| select.retract(rows.unwrap_or_default()));
    }

    /// Gives the output that is due when the partition ends.
    pub fn terminate(&mut self) {
        self.selecting(|select| select.rated(|rated| rated.terminate()));
    }

    pub fn stop(&mut self) {
        self.selecting(|select| select.rated(|rated| rated.stop()));
        self.code.sources.iter().zip(&mut self.instance.sources).for_each(|(code, state)| code.stop(state, self.turn));
        match self.code.body {
            BodyCode::Variable(variable, _) => _ = self.turn.world.variables[variable].values.take(self.turn.partition),
            BodyCode::Store(store, _) => self.turn.close_store(store),
            BodyCode::View(ref view) => view.stop(self.turn),
            _ => {}
        }
    }

    /// The whole turn of a [direct](StatementCode::is_direct) statement of that [`Holding`].
    #[inline(always)]
    pub fn hear_directly(&mut self, holding: Holding, event: &Row) {
        let inserted = slice::from_ref(event);
        match holding {
            Holding::Nothing => self.select_directly(inserted, &[]),
            Holding::Sliding => {
                let old = self.code.sources[0].slide(&mut self.instance.sources[0], event, 0, self.turn).flatten();
                self.select_directly(inserted, old.as_slice());
                old.into_iter().for_each(|old| self.turn.services.pool.recycle(old));
            }
            Holding::Other => {
                let is_admitted = self.code.sources[0].admit_one(&mut self.instance.sources[0], event, 0, self.turn);
                self.pass_on_step(0, Some(event).filter(|_| is_admitted == Some(true)));
            }
        }
    }

    #[inline(always)]
    fn select_directly(&mut self, inserted: &[Row], removed: &[Row]) {
        if let (BodyCode::Select(code), Instance { sources, select: Some(state) }) =
            (&self.code.body, &mut *self.instance)
        {
            code.step(state, inserted, removed, Inputs { code: self.code, sources }, self.turn);
        }
    }

    /// An event has passed the filters of these listeners, all on one port. `views` has the event for each generation.
    #[inline(always)]
    pub fn hear(&mut self, listeners: &[Candidate], views: &[Row]) {
        let port = listeners[0].target.port as usize;
        if self.code.sources[port].is_filter() {
            self.hear_in_filter(port, &views[listeners[0].generation as usize]);
        } else {
            self.hear_in_pattern(port, listeners, views);
        }
    }

    /// As [`hear`](Self::hear), for each of several ports.
    pub fn hear_together<'l>(&mut self, ports: impl Iterator<Item = &'l [Candidate]>, views: &[Row]) {
        self.selecting(|select| select.expect_several());
        ports.for_each(|listeners| self.hear(listeners, views));
        self.selecting(|select| select.join_noted());
    }

    /// As [`hear`](Self::hear), for a port that is a filter.
    #[inline(always)]
    pub fn hear_in_filter(&mut self, port: usize, event: &Row) {
        match &self.code.sources[port].origin {
            OriginCode::Stream(FilterCode { contained: Some(contained), .. }) => {
                self.arrive_contained(port, event, contained)
            }
            _ => self.arrive(port, slice::from_ref(event), &[]),
        }
    }

    /// The whole turn of a statement whose only source is a pattern.
    #[inline(always)]
    pub fn hear_only_pattern(&mut self, listeners: &[Candidate], views: &[Row]) {
        self.step_pattern(0, |run| run.hear_all(listeners, views));
    }

    /// The same nested row may come again in another event, so one that may be in a window already is copied.
    #[inline(never)]
    fn arrive_contained(&mut self, port: usize, event: &Row, contained: &ValueCode) {
        let mut step = self.turn.services.pool.changes();
        let scope = self.instance.inputs(self.code).scope(self.turn.world, self.turn.partition);
        contained.each_row(&scope.on(event), |row| {
            step.inserted.push(if row.is_unique() { row.clone() } else { row.duplicate() }.with_origin_of(event));
        });
        self.arrive(port, &step.inserted, &[]);
        self.turn.services.pool.give_back(step);
    }

    #[inline(never)]
    fn hear_in_pattern(&mut self, port: usize, listeners: &[Candidate], views: &[Row]) {
        self.step_pattern(port, |run| run.hear_all(listeners, views));
    }

    #[inline(always)]
    fn step_pattern(&mut self, port: usize, act: impl FnOnce(&mut Run)) {
        let mut matches = std::mem::take(&mut self.turn.services.matches);
        let (source, state) = (&self.code.sources[port], &mut self.instance.sources[port]);
        source.with_pattern(state, port as u32, self.turn, &mut matches, act);
        if !matches.is_empty() {
            self.arrive_each(port, &mut matches);
            self.turn.services.pool.recycle_all(&mut matches);
        }
        // What stood in for it has nothing to drop.
        debug_assert_eq!(self.turn.services.matches.capacity(), 0);
        std::mem::forget(std::mem::replace(&mut self.turn.services.matches, matches));
    }

    #[inline(never)]
    fn arrive_each(&mut self, port: usize, matches: &mut [Row]) {
        let is_kept = !self.code.sources[port].is_transparent() || self.code.sources.len() > 1;
        for row in matches {
            // A match that sets no tag is the row that its pattern started from, every time.
            if is_kept && !row.is_unique() {
                *row = row.duplicate();
            }
            self.arrive(port, slice::from_ref(row), &[]);
        }
    }

    /// These timers of the instance are due.
    pub fn wake_all(&mut self, timers: &[Due]) {
        for timer in timers {
            if !self.turn.world.faults.is_overrun() && self.turn.services.timers.claim(timer) {
                self.wake(timer.target.port, timer.target.node);
            }
        }
        self.settle();
    }

    #[inline]
    fn wake(&mut self, port: u32, node: u32) {
        match (port, node, &self.code.body) {
            (RATE_PORT, ..) => self.selecting(|select| select.rated(|rated| rated.wake())),
            (STORE_PORT, _, BodyCode::Store(store, _)) => self.turn.expire_window(*store),
            (_, WINDOW_NODE, _) => {
                self.instance.sources[port as usize].timer_spent();
                self.expire(port as usize);
            }
            _ => self.step_pattern(port as usize, |run| run.wake_within_budget(node)),
        }
    }

    /// The port's window is due.
    #[inline(always)]
    pub fn expire(&mut self, port: usize) {
        let mut goes_on = true;
        while goes_on {
            goes_on = self.code.sources[port].expire(&mut self.instance.sources[port], port as u32, self.turn);
            self.pass_on_step(port, None);
        }
    }

    /// The named window has changed, and this statement is its consumer of that number.
    #[inline]
    pub fn consume(&mut self, store: usize, consumer: usize, changes: &Changes) {
        let (_, port) = self.turn.world.stores[store].consumers[consumer];
        let Some(origin) = self.code.sources[port as usize].store() else { return };
        if origin.passes_all() {
            return self.arrive(port as usize, &changes.inserted, &changes.removed);
        }
        self.consume_some(port, origin, changes);
    }

    #[inline(never)]
    fn consume_some(&mut self, port: u32, origin: &StoreOrigin, changes: &Changes) {
        let scope = self.instance.inputs(self.code).scope(self.turn.world, self.turn.partition);
        let mut step = self.turn.services.pool.changes();
        origin.pass(&changes.inserted, &scope, &mut step.inserted);
        origin.pass(&changes.removed, &scope, &mut step.removed);
        if step.any() {
            self.arrive(port as usize, &step.inserted, &step.removed);
        }
        self.turn.services.pool.give_back(step);
    }

    #[inline(always)]
    fn arrive(&mut self, port: usize, inserted: &[Row], removed: &[Row]) {
        let source = &self.code.sources[port];
        if source.is_transparent() {
            return self.deliver(port, inserted, removed);
        }
        if let ([event], []) = (inserted, removed)
            && let Some(old) = source.slide(&mut self.instance.sources[port], event, port as u32, self.turn)
        {
            self.deliver(port, inserted, old.as_slice());
            return old.into_iter().for_each(|old| self.turn.services.pool.recycle(old));
        }
        self.arrive_in_any(port, inserted, removed);
    }

    #[inline(never)]
    fn arrive_in_any(&mut self, port: usize, inserted: &[Row], removed: &[Row]) {
        let (source, state) = (&self.code.sources[port], &mut self.instance.sources[port]);
        if let ([event], []) = (inserted, removed) {
            if let Some(is_admitted) = source.admit_one(state, event, port as u32, self.turn) {
                return self.pass_on_step(port, is_admitted.then_some(event));
            } else if source.let_pass(state, event) {
                return self.deliver(port, inserted, removed);
            }
        }
        let mut step = self.turn.services.pool.changes();
        // An event with no contained events is still a step, unless the window batches.
        step.forced = inserted.is_empty() && removed.is_empty() && !source.batches();
        source.admit(state, inserted, removed, &Scope::new(self.turn.world, self.turn.partition), &mut step);
        if source.is_timed {
            state.follow_deadline(port as u32, self.turn);
        }
        if step.any() {
            self.deliver(port, &step.inserted, &step.removed);
        }
        self.turn.services.pool.give_back(step);
    }

    /// Delivers what a window has left in the pool's step, and the event that it has admitted, if any.
    #[inline(always)]
    fn pass_on_step(&mut self, port: usize, admitted: Option<&Row>) {
        let step = &mut self.turn.services.pool.step;
        if !step.only_removes() || step.removed.len() > 1 {
            return self.pass_on_whole_step(port, admitted);
        }
        let (inserted, old) = (admitted.map_or(&[][..], slice::from_ref), step.removed.pop());
        if admitted.is_some() || old.is_some() {
            self.deliver(port, inserted, old.as_slice());
        }
        old.into_iter().for_each(|old| self.turn.services.pool.recycle(old));
    }

    #[inline(never)]
    fn pass_on_whole_step(&mut self, port: usize, admitted: Option<&Row>) {
        let step = self.turn.services.pool.take_step();
        self.deliver(
            port,
            admitted.map_or(step.shared.as_deref().unwrap_or(&step.inserted), slice::from_ref),
            &step.removed,
        );
        self.turn.services.pool.give_back(step);
    }

    #[inline(always)]
    fn deliver(&mut self, port: usize, inserted: &[Row], removed: &[Row]) {
        if self.code.selects_directly {
            self.deliver_directly(inserted, removed)
        } else {
            self.deliver_to_any(port, inserted, removed)
        }
    }

    #[inline(never)]
    fn deliver_directly(&mut self, inserted: &[Row], removed: &[Row]) {
        self.select_directly(inserted, removed);
    }

    /// Each kind of reader has a function of its own, since one for all would begin by making room for all.
    #[inline(always)]
    fn deliver_to_any(&mut self, port: usize, inserted: &[Row], removed: &[Row]) {
        match (port.checked_sub(self.code.subqueries.len()), &self.code.body) {
            (None, _) => self.deliver_to_subquery(port, inserted, removed),
            (Some(source), BodyCode::Select(_)) => self.deliver_to_select(source, inserted, removed),
            (Some(source), _) => self.deliver_to_writer(source, inserted, removed),
        }
    }

    #[inline(never)]
    fn deliver_to_subquery(&mut self, port: usize, inserted: &[Row], removed: &[Row]) {
        let (subquery, scope) = (&self.code.subqueries[port], Scope::new(self.turn.world, self.turn.partition));
        subquery.update(subquery.state(&mut self.instance.sources[port]), inserted, removed, &scope);
    }

    #[inline(never)]
    fn deliver_to_select(&mut self, source: usize, inserted: &[Row], removed: &[Row]) {
        self.selecting(
            #[inline(always)]
            |select| select.receive(source, inserted, removed),
        );
    }

    #[inline(never)]
    fn deliver_to_writer(&mut self, source: usize, inserted: &[Row], removed: &[Row]) {
        match &self.code.body {
            BodyCode::On(action) => {
                inserted.iter().for_each(|trigger| action.act(trigger, self.instance.inputs(self.code), self.turn))
            }
            BodyCode::View(view) => view.note(source, inserted, removed, self.turn),
            BodyCode::Store(store, _) => inserted.iter().for_each(|row| self.turn.insert_into_store(*store, row)),
            _ => {}
        }
    }

    /// Does nothing unless the statement is a select.
    #[inline(always)]
    pub(super) fn selecting(&mut self, act: impl FnOnce(&mut Selecting)) {
        let Instance { sources, select } = self.instance;
        if let (BodyCode::Select(code), Some(state)) = (&self.code.body, select) {
            act(&mut Selecting { code, state, inputs: Inputs { code: self.code, sources }, turn: self.turn });
        }
    }

    /// Every port has had the event or the instant.
    #[inline(always)]
    pub fn settle(&mut self) {
        if matches!(&self.code.body, BodyCode::Select(select) if select.must_settle()) {
            self.selecting(|select| select.settle());
        }
        if self.code.has_priors && self.instance.select.as_ref().is_none_or(|select| !select.holds_back()) {
            self.instance.sources.iter_mut().for_each(|source| source.forget_departed());
        }
    }

    /// A variable that one of its windows or its output condition reads has changed.
    pub fn reconsider(&mut self) {
        for (port, source) in (0..).zip(&mut self.instance.sources) {
            source.reconsider(self.turn.world.now);
            source.follow_deadline(port, self.turn);
        }
        if let BodyCode::Store(store, _) = self.code.body {
            self.turn.change_window(store, |window, scope, _| window.reconsider(scope.world.now));
        }
        self.selecting(|select| select.rated(|rated| rated.reconsider()));
    }

    /// `update istream`: the event as it is to be, or `None` if the statement does not apply to it.
    pub fn rewrite(&mut self, event: &Row, drops: bool) -> Option<Row> {
        let (BodyCode::Rewrite { condition, assignments, .. }, inputs) =
            (&self.code.body, self.instance.inputs(self.code))
        else {
            return None;
        };
        condition.holds(&inputs.scope(self.turn.world, self.turn.partition).on(event)).then_some(())?;
        if drops {
            return Some(event.clone());
        }
        let rewritten =
            assignments.apply(Some(event), inputs, self.turn, |scope, _, value| value.eval(&scope.on(event)))?;
        self.turn.output(slice::from_ref(&rewritten), slice::from_ref(event));
        Some(rewritten)
    }

    /// Makes a fire-and-forget query's changes, given the rows that it selected.
    pub fn act_once(&mut self, selected: &[Row]) {
        self.selecting(|select| select.insert(selected));
        if let BodyCode::On(action) = &self.code.body {
            action.act(&no_row(), self.instance.inputs(self.code), self.turn);
        }
    }
}
