//! A select statement from its sources onwards: join, `where`, projection, output rate, and out.

mod projection;
mod rate;
mod seen;
mod trickle;
mod trigger;

use std::slice;

use ensue_model::Row;
use ensue_model::plan::{Expr, Origin, Projection, Select, Source, Streams, Window};
pub(crate) use projection::{ProjectionCode, Results};
use rate::{RateCode, RateState};
use trickle::Trickle;

use crate::action::InsertCode;
use crate::aggregate::{Groups, Passage, Traffic};
use crate::expr::{Compiled, Compiler, Condition, Frame, Scope};
use crate::inquiry::Clause;
use crate::join::{JoinCode, JoinState, Visit};
use crate::pool::{Changes, Pool};
use crate::snapshot::{Loaded, Reader, Writer};
use crate::source::SourceCode;
use crate::statement::Inputs;
use crate::store::IntoTableCode;
use crate::{Services, Sink, StatementId, Turn, sargs};

/// The port of an output rate's timer, which fires after the sources' own.
pub(crate) const RATE_PORT: u32 = u32::MAX;

pub(crate) struct SelectCode {
    join: Option<JoinCode>,
    condition: Condition,
    projection: ProjectionCode,
    streams: Streams,
    rate: Option<RateCode>,
    insert: Option<InsertCode>,
    into_table: Option<IntoTableCode>,
    /// None of its sources tells it of changes, as tables do not: its rows are computed when they are read.
    reads_tables: bool,
    starts_afresh: bool,
    /// It has work left once all its sources have had an event.
    must_settle: bool,
    /// A row's leaving can make a difference to the output.
    minds_removals: bool,
    /// Each source's step is joined by itself.
    joins_at_once: bool,
    /// Its join's tuples can be projected as they are found.
    trickles: bool,
    /// A source's step goes straight to the projection and out.
    is_bare: bool,
    /// A source's step at most changes its aggregates, which are read when its partition ends.
    only_aggregates: bool,
    /// Its results go to subscribers as they are made, and nowhere else.
    gives_at_once: bool,
    /// And does so for a row that enters as another leaves.
    exchanges_at_once: bool,
}

pub(crate) struct SelectState {
    groups: Groups,
    rare: Option<Box<RareState>>,
}

struct RareState {
    join: Option<JoinState>,
    rate: Option<RateState>,
}

/// One instance of a select, taking its turn.
pub(crate) struct Selecting<'a, 't> {
    pub code: &'a SelectCode,
    pub state: &'a mut SelectState,
    pub inputs: Inputs<'a>,
    pub turn: &'a mut Turn<'t>,
}

impl SelectCode {
    #[inline]
    pub fn scout(&self, state: &SelectState, source: usize, event: &Row, depth: usize) -> bool {
        match (&self.join, state.rare.as_deref()) {
            (Some(code), Some(RareState { join: Some(join), .. })) => code.scout(join, source, event, depth),
            _ => self.projection.aggregation.scout(&state.groups, event, depth),
        }
    }

    pub fn new(select: &Select, sources: &[SourceCode], compiler: &mut Compiler) -> Compiled<Self> {
        let (join, condition) = match &select.join {
            Some(join) => {
                let condition = crate::join::with_table_filters(select, sources);
                JoinCode::new(select, join, condition.as_ref(), sources, compiler)
                    .map(|(join, leftover)| (Some(join), leftover))?
            }
            None => (None, select.condition.clone()),
        };
        let wants_removed = select.streams != Streams::Inserted
            || select.insert.as_ref().is_some_and(|insert| insert.streams != Streams::Inserted);
        compiler.fed_by(&select.sources, select.condition.as_ref());
        compiler.traffic = traffic(select);
        let slides = matches!(select.sources[..], [Source { window: Some(Window::Length(_) | Window::Time(_)), .. }]);
        if compiler.traffic == Traffic::InTurn && slides && select.condition.is_none() {
            compiler.passage = Passage::EntersInTurn;
        }
        let passage = compiler.passage;
        let mut projection =
            ProjectionCode::new(&select.projection, select.into_table.as_ref(), wants_removed, compiler)?;
        let mut keys = select.projection.grouping.iter().flat_map(|grouping| &grouping.keys);
        projection.sees_every_row = join.is_none()
            && sources.iter().all(|source| source.store().is_none())
            && condition.iter().all(Expr::is_stable)
            && keys.all(Expr::is_stable);
        let gives_at_once = projection.is_plain() && select.insert.is_none();
        let minds_removals = wants_removed || !projection.is_stateless() || select.rate.is_some();
        let trickles = projection.can_trickle() && select.rate.is_none() && select.into_table.is_none();
        let joins_at_once = trickles
            && join
                .as_ref()
                .is_some_and(|join| join.has_separate_sources && !(minds_removals && join.expires_in_steps));
        let is_unconditional = condition.is_none() && select.into_table.is_none();
        Ok(Self {
            must_settle: (join.is_some() && !joins_at_once) || select.starts_afresh || projection.is_ordered(),
            is_bare: is_unconditional && select.rate.is_none(),
            only_aggregates: is_unconditional && select.rate.as_ref().is_some_and(rate::is_only_last_snapshot),
            joins_at_once,
            trickles,
            minds_removals,
            gives_at_once,
            exchanges_at_once: gives_at_once && projection.exchanges_singly(),
            join,
            condition: compiler.probed(Clause::Where, condition.as_ref())?,
            projection,
            streams: select.streams,
            starts_afresh: select.starts_afresh,
            reads_tables: sources.iter().all(|source| source.store().is_some_and(|origin| !origin.consumes)),
            rate: select.rate.as_ref().map(|rate| RateCode::new(rate, select, compiler)).transpose()?,
            insert: select.insert.as_ref().map(|insert| InsertCode::new(insert, compiler)).transpose()?,
            into_table: select
                .into_table
                .as_ref()
                .map(|into| IntoTableCode::new(into, &select.projection, passage, compiler))
                .transpose()?,
        })
    }

    pub fn blank(&self) -> SelectState {
        let rare = || RareState {
            join: self.join.as_ref().map(JoinCode::start),
            rate: self.rate.as_ref().map(|_| RateState::default()),
        };
        SelectState {
            groups: self.projection.start(),
            rare: (self.join.is_some() || self.rate.is_some()).then(|| Box::new(rare())),
        }
    }

    #[inline(always)]
    pub fn must_settle(&self) -> bool {
        self.must_settle
    }

    /// The statement's present result.
    pub fn rows(&self, state: &SelectState, inputs: Inputs, scope: &Scope, pool: &mut Pool) -> Vec<Row> {
        let mut results = Results::default();
        self.current(
            &state.groups,
            state.rare.as_ref().and_then(|rare| rare.join.as_ref()),
            inputs,
            scope,
            pool,
            &mut results,
        );
        self.projection.finish(&mut results, &scope.frame());
        results.rows.inserted
    }

    fn current(
        &self,
        groups: &Groups,
        join: Option<&JoinState>,
        inputs: Inputs,
        scope: &Scope,
        pool: &mut Pool,
        results: &mut Results,
    ) {
        let mut rows = match (&self.join, join) {
            _ if self.projection.is_one_row() && !self.reads_tables => None,
            (Some(code), Some(join)) => Some(code.current(join, scope, pool)),
            _ => inputs.rows(scope),
        };
        rows.iter_mut().for_each(|rows| rows.retain(|row| self.condition.holds(&scope.on(row))));
        self.results_of(groups, rows.as_deref(), scope, pool, results);
    }

    fn results_of(&self, groups: &Groups, rows: Option<&[Row]>, scope: &Scope, pool: &mut Pool, results: &mut Results) {
        let visit = &mut |frame: &Frame| results.push(self.projection.result(frame, pool), true);
        match rows {
            Some(rows) if self.reads_tables => self.projection.visit_afresh(rows, &scope.frame(), visit),
            rows => self.projection.visit_current(groups, rows, &scope.frame(), visit),
        }
    }

    pub fn roles(&self) -> impl Iterator<Item = &'static str> {
        ["groups"].into_iter().chain(self.join.as_ref().map(|_| "join")).chain(self.rate.as_ref().map(|_| "rate"))
    }

    pub fn save(&self, role: &str, state: &SelectState, to: &mut Writer) {
        match (role, &self.join, state.rare.as_deref()) {
            ("join", Some(code), Some(RareState { join: Some(join), .. })) => code.save(join, to),
            ("rate", _, Some(RareState { rate: Some(rate), .. })) => to.put(rate),
            _ => self.projection.aggregation.save(&state.groups, to),
        }
    }
}

impl SelectState {
    #[inline(always)]
    pub fn prefetch(&self) {
        self.rare.as_deref().into_iter().for_each(crate::prefetch::whole);
    }

    /// Whether rows that its sources gave have yet to be made into results.
    #[inline]
    pub fn holds_back(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| {
            rare.join.as_ref().is_some_and(|join| join.has_pending)
                || rare.rate.as_ref().is_some_and(RateState::holds_back)
        })
    }
}

impl Selecting<'_, '_> {
    /// One step of a source.
    #[inline(always)]
    pub fn receive(&mut self, source: usize, inserted: &[Row], removed: &[Row]) {
        match (&self.code.join, self.state.rare.as_deref_mut()) {
            (Some(code), Some(RareState { join: Some(join), .. })) if self.code.joins_at_once && !join.has_pending => {
                let step = (inserted, removed, self.code.minds_removals);
                self.code.project_joined(
                    code,
                    &mut self.state.groups,
                    self.inputs,
                    self.turn,
                    #[inline(always)]
                    |scope, pool, visit| code.step_alone(join, source, step, scope, pool, visit),
                );
            }
            (Some(code), Some(RareState { join: Some(join), .. })) => code.note(join, source, inserted, removed),
            _ => self.receive_alone(inserted, removed),
        }
    }

    #[inline(always)]
    fn receive_alone(&mut self, inserted: &[Row], removed: &[Row]) {
        if self.code.condition.is_absent() {
            self.process(inserted, removed);
        } else {
            self.filter(inserted, if self.code.minds_removals { removed } else { &[] });
        }
    }

    /// Several sources are about to hear one event, so none may be joined before [all are](Self::join_noted).
    pub fn expect_several(&mut self) {
        if let Some(RareState { join: Some(join), .. }) = self.state.rare.as_deref_mut() {
            join.has_pending = true;
        }
    }

    /// Rows that a named window held when the statement started. They count, but make no output.
    pub fn preload(&mut self, source: usize, rows: &[Row]) {
        match (&self.code.join, self.state.rare.as_deref_mut()) {
            (Some(code), Some(RareState { join: Some(join), .. })) => code.note(join, source, rows, &[]),
            _ => self.count_preloaded(rows.to_vec()),
        }
    }

    /// Joins what all the sources preloaded in one step, so that an outer join pads no row that has a partner.
    pub fn join_preloaded(&mut self) {
        if let (Some(code), Some(RareState { join: Some(join), .. })) =
            (&self.code.join, self.state.rare.as_deref_mut())
        {
            let (scope, mut step) = (self.inputs.scope(self.turn.world, self.turn.partition), Changes::default());
            let counts = !self.code.projection.is_stateless() && !code.is_unidirectional;
            code.step(join, [counts, false], &scope, &mut self.turn.services.pool, &mut step);
            self.count_preloaded(step.inserted);
        }
    }

    fn count_preloaded(&mut self, mut rows: Vec<Row>) {
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        rows.retain(|row| self.code.condition.holds(&scope.on(row)));
        if scope.world.faults.is_overrun() {
            return;
        }
        self.code.projection.apply(&mut self.state.groups, &rows, &[], &scope.frame());
        if let Some(table) = &self.code.into_table {
            table.apply(&self.code.projection.aggregation, &rows, &[], self.inputs, self.turn);
        }
    }

    /// Takes out of its table what it has counted there and would one day have taken out: `rows`, or its join's.
    pub fn retract(&mut self, mut rows: Vec<Row>) {
        let Some(table) = &self.code.into_table else { return };
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        if let (Some(code), Some(RareState { join: Some(join), .. })) = (&self.code.join, self.state.rare.as_deref()) {
            rows = if code.is_unidirectional {
                Vec::new()
            } else {
                code.current(join, &scope, &mut self.turn.services.pool)
            };
        }
        rows.retain(|row| self.code.condition.holds(&scope.on(row)));
        table.apply(&self.code.projection.aggregation, &[], &rows, self.inputs, self.turn);
    }

    /// Inserts rows where the statement inserts its results, if anywhere.
    pub fn insert(&mut self, rows: &[Row]) {
        self.code.insert.iter().for_each(|insert| rows.iter().for_each(|row| insert.row(row, self.inputs, self.turn)));
    }

    /// Every source has had the event or the instant.
    pub fn settle(&mut self) {
        self.join_noted();
        // With an `order by`, the results of all the steps of a turn are sorted together.
        if self.turn.services.results.rows.any() {
            self.code.publish(self.inputs, self.turn);
        }
        if self.code.starts_afresh {
            self.state.groups = self.code.projection.start();
        }
    }

    pub fn join_noted(&mut self) {
        let (Some(code), Some(RareState { join: Some(join), .. })) = (&self.code.join, self.state.rare.as_deref_mut())
        else {
            return;
        };
        if !join.has_pending {
            return;
        }
        let SelectCode { projection, minds_removals, .. } = self.code;
        if self.code.trickles && code.can_lend_step(join) {
            return self.code.project_joined(
                code,
                &mut self.state.groups,
                self.inputs,
                self.turn,
                |scope, pool, visit| code.lend_step(join, *minds_removals, scope, pool, visit),
            );
        }
        let (scope, pool) = (self.inputs.scope(self.turn.world, self.turn.partition), &mut self.turn.services.pool);
        let mut step = pool.changes();
        code.step(join, [true, *minds_removals], &scope, pool, &mut step);
        if code.is_unidirectional && step.any() {
            self.state.groups = projection.start();
        }
        self.filter(&step.inserted, &step.removed);
        self.turn.services.pool.give_back(step);
    }

    #[inline(never)]
    fn filter(&mut self, inserted: &[Row], removed: &[Row]) {
        let scope = self.inputs.scope(self.turn.world, self.turn.partition);
        let passes = |row: &Row, inserting| self.code.condition.holds(&Frame { inserting, ..scope.on(row) });
        match (inserted, removed) {
            ([], []) => {}
            _ if self.code.condition.is_absent() => self.process(inserted, removed),
            ([_] | [], [_] | []) => {
                let keep =
                    |rows: &'_ [Row], inserting| usize::from(rows.first().is_some_and(|row| passes(row, inserting)));
                let (new, old) = (keep(inserted, true), keep(removed, false));
                if new + old > 0 && !scope.world.faults.is_overrun() {
                    self.process(&inserted[..new], &removed[..old]);
                }
            }
            _ => {
                let mut kept = self.turn.services.pool.changes();
                kept.inserted.extend(inserted.iter().filter(|row| passes(row, true)).cloned());
                kept.removed.extend(removed.iter().filter(|row| passes(row, false)).cloned());
                if kept.any() && !scope.world.faults.is_overrun() {
                    self.process(&kept.inserted, &kept.removed);
                }
                self.turn.services.pool.give_back(kept);
            }
        }
    }

    #[inline(never)]
    fn process(&mut self, inserted: &[Row], removed: &[Row]) {
        if let Some(table) = &self.code.into_table {
            table.apply(&self.code.projection.aggregation, inserted, removed, self.inputs, self.turn);
        }
        let SelectCode { rate, into_table, insert, projection, .. } = self.code;
        let makes_no_results = match (rate, self.state.rare.as_deref_mut()) {
            (Some(code), Some(RareState { rate: Some(state), .. })) => {
                code.only_counts(state, inserted.len(), removed.len())
            }
            // Few statements that fill a table are there for their own results.
            _ => into_table.is_some() && insert.is_none() && !self.turn.sink.is_heard(self.turn.statement),
        };
        if makes_no_results {
            let scope = self.inputs.scope(self.turn.world, self.turn.partition);
            projection.apply(&mut self.state.groups, inserted, removed, &scope.frame());
        } else if rate.is_some() {
            self.rated(|rated| rated.update(inserted, removed));
        } else {
            self.code.project(&mut self.state.groups, inserted, removed, self.inputs, self.turn);
        }
    }

    /// Does nothing unless the select has an output rate.
    #[inline(never)]
    pub fn rated(&mut self, act: impl FnOnce(&mut rate::Rated)) {
        let SelectState { groups, rare } = self.state;
        if let (Some(code), Some(RareState { join, rate: Some(state) })) = (&self.code.rate, rare.as_deref_mut()) {
            let mut rated = rate::Rated {
                select: self.code,
                code,
                state,
                groups,
                join: join.as_ref(),
                inputs: self.inputs,
                turn: self.turn,
            };
            act(&mut rated);
            rated.follow_deadline();
        }
    }

    pub fn load(&mut self, role: &str, from: &mut Reader) -> Loaded {
        match (role, &self.code.join, self.state.rare.as_deref_mut()) {
            ("join", Some(code), Some(RareState { join: Some(join), .. })) => {
                code.load(join, from, &Scope::new(self.turn.world, self.turn.partition))
            }
            ("rate", _, Some(RareState { rate: Some(rate), .. })) => {
                *rate = from.get()?;
                self.rated(|_| {});
                Ok(())
            }
            _ => self.code.projection.aggregation.load(&mut self.state.groups, from),
        }
    }
}

impl SelectCode {
    /// Whether it is done with a source's step as soon as it has taken it.
    pub fn is_direct(&self) -> bool {
        self.join.is_none() && !self.must_settle()
    }

    /// One step of a [direct](Self::is_direct) select.
    #[inline(always)]
    pub fn step(&self, state: &mut SelectState, inserted: &[Row], removed: &[Row], inputs: Inputs, turn: &mut Turn) {
        if self.is_bare {
            self.project(&mut state.groups, inserted, removed, inputs, turn);
        } else if self.only_aggregates {
            self.projection.apply_in(&mut state.groups, inserted, removed, &inputs.scope(turn.world, turn.partition));
        } else {
            Selecting { code: self, state, inputs, turn }.receive_alone(inserted, removed);
        }
    }

    #[inline(always)]
    fn project(&self, groups: &mut Groups, inserted: &[Row], removed: &[Row], inputs: Inputs, turn: &mut Turn) {
        match (inserted, removed) {
            ([new], []) if self.gives_at_once => self.project_single(groups, Some(new), None, inputs, turn),
            ([], [old]) if self.gives_at_once => self.project_single(groups, None, Some(old), inputs, turn),
            ([new], [old]) if self.exchanges_at_once => self.project_single(groups, Some(new), Some(old), inputs, turn),
            ([new], [old]) if self.gives_at_once => self.project_exchange(groups, [new, old], inputs, turn),
            _ => self.project_any(groups, inserted, removed, inputs, turn),
        }
    }

    #[inline(always)]
    fn project_single(
        &self,
        groups: &mut Groups,
        new: Option<&Row>,
        old: Option<&Row>,
        inputs: Inputs,
        turn: &mut Turn,
    ) {
        let scope = inputs.scope(turn.world, turn.partition);
        let give = |frame: &Frame| self.give(frame, turn.statement, &mut turn.services.pool, turn.sink);
        self.projection.process_single(groups, new, old, &scope, give);
    }

    /// A row enters one group as another leaves the same or another. If both groups have a result, they go out together.
    #[inline(never)]
    fn project_exchange(&self, groups: &mut Groups, [new, old]: [&Row; 2], inputs: Inputs, turn: &mut Turn) {
        let (scope, Services { pool, results, .. }) = (inputs.scope(turn.world, turn.partition), &mut *turn.services);
        let give = |frame: &Frame, pool: &mut Pool| self.give(frame, turn.statement, pool, turn.sink);
        self.projection.process_exchange(groups, [new, old], &scope, pool, results, give);
        if !results.rows.inserted.is_empty() {
            self.publish(inputs, turn);
        }
    }

    /// Projects the tuples of a step as `find` lends them.
    #[inline(always)]
    fn project_joined(
        &self,
        join: &JoinCode,
        groups: &mut Groups,
        inputs: Inputs,
        turn: &mut Turn,
        find: impl FnOnce(&Scope, &mut Pool, &mut Visit),
    ) {
        let (scope, Services { pool, results, .. }) = (inputs.scope(turn.world, turn.partition), &mut *turn.services);
        let mut trickle = None;
        find(&scope, pool, &mut |tuple, pool| {
            if trickle.is_none() && !self.projection.is_stateless() {
                trickle = Some(Trickle::new());
                // A unidirectional join aggregates each event's partners afresh.
                if join.is_unidirectional {
                    *groups = self.projection.start();
                }
            }
            match &mut trickle {
                _ if !self.condition.holds(tuple) => {}
                Some(trickle) => trickle.take(&self.projection, groups, tuple, pool),
                None => self.projection.emit(tuple, pool, results),
            }
        });
        if let Some(trickle) = &mut trickle {
            trickle.finish(&self.projection, groups, &scope.frame(), pool, results);
        }
        self.publish_unordered(inputs, turn);
    }

    #[inline(never)]
    fn give(&self, frame: &Frame, statement: StatementId, pool: &mut Pool, sink: &mut dyn Sink) {
        self.projection.row.lend(frame, pool, |row| sink.rows(statement, frame.now(), slice::from_ref(row), &[]));
    }

    #[inline(never)]
    fn project_any(&self, groups: &mut Groups, inserted: &[Row], removed: &[Row], inputs: Inputs, turn: &mut Turn) {
        let (scope, Services { pool, results, .. }) = (inputs.scope(turn.world, turn.partition), &mut *turn.services);
        self.projection.process(groups, inserted, removed, &scope.frame(), pool, results);
        self.publish_unordered(inputs, turn);
    }

    /// Ordered results wait until the statement [settles](Selecting::settle).
    #[inline(always)]
    fn publish_unordered(&self, inputs: Inputs, turn: &mut Turn) {
        let Changes { inserted, removed, .. } = &turn.services.results.rows;
        if inserted.len() + removed.len() > 0 && !self.projection.is_ordered() {
            self.publish(inputs, turn);
        }
    }

    /// Gives out the results of the step.
    fn publish(&self, inputs: Inputs, turn: &mut Turn) {
        self.projection.finish(&mut turn.services.results, &inputs.scope(turn.world, turn.partition).frame());
        if turn.world.faults.is_overrun() {
            turn.services.results.rows = Changes::default();
        }
        if let Some(insert) = &self.insert {
            let rows = std::mem::take(&mut turn.services.results.rows);
            insert.step(&rows, inputs, turn);
            turn.services.results.rows = rows;
        }
        let (rows, pool) = (&mut turn.services.results.rows, &mut turn.services.pool);
        let (inserted, removed): (&[Row], &[Row]) = match self.streams {
            Streams::Inserted => (&rows.inserted, &[]),
            Streams::Removed => (&rows.removed, &[]),
            Streams::Both => (&rows.inserted, &rows.removed),
        };
        if !inserted.is_empty() || !removed.is_empty() {
            turn.sink.rows(turn.statement, turn.world.now, inserted, removed);
        }
        pool.recycle_all(&mut rows.inserted);
        pool.recycle_all(&mut rows.removed);
    }
}

fn traffic(select: &Select) -> Traffic {
    let ([Source { origin: Origin::Stream(_), window, recognize: None, .. }], None) =
        (&*select.sources, &select.into_table)
    else {
        return Traffic::Any;
    };
    let Projection { grouping, aggregates, .. } = &select.projection;
    let keys = grouping.as_ref().map_or(&[][..], |grouping| &grouping.keys);
    let mut local_keys = aggregates.iter().filter_map(|aggregate| aggregate.local_keys.as_deref());
    let is_stable = local_keys.clone().flatten().chain(keys).chain(&select.condition).all(Expr::is_stable);
    let is_in_turn = match window {
        Some(Window::Grouped { keys: parts, each, reclaim: None }) => {
            is_queue(each)
                && parts.iter().all(|part| keys.iter().any(|key| sargs::same(key, part)))
                && grouping.iter().all(|grouping| grouping.levels.is_empty())
                && local_keys.next().is_none()
        }
        window => window.as_ref().is_some_and(is_queue),
    };
    match is_in_turn && !select.starts_afresh && grouping.iter().all(|grouping| grouping.reclaim.is_none()) {
        _ if !is_stable => Traffic::Any,
        true => Traffic::InTurn,
        false => Traffic::Once,
    }
}

pub(crate) fn is_queue(window: &Window) -> bool {
    use Window::*;
    matches!(
        window,
        Length(_) | Time(_) | ExternallyTimed { .. } | LengthBatch(_) | TimeBatch { .. } | ExternallyTimedBatch { .. }
    )
}
