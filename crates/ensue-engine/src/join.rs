//! Joins of any number of sources, inner and outer.
//!
//! Each source's rows are kept in a [`RowSet`]. A row that enters or leaves is joined with the other sources along that
//! source's [route](route): one indexed lookup for each. As in Esper, leaving rows are joined with what was there before
//! the step and entering rows with what is there after it, and an outer join does not take back a row that it padded
//! with nulls when a partner turns up later.

mod route;

use ensue_model::plan::{Expr, ExprKind, Join, Origin, Select, Source, Window};
use ensue_model::{LentRow, Row, Schema, Type};
use foldhash::HashSet;
use route::Route;
pub(crate) use route::lookup_of_source;
use smallvec::SmallVec;

use crate::expr::{Compiled, Compiler, Frame, Scope};
use crate::pool::{Changes, Pool};
use crate::row_set::{Candidates, IndexCodes, RowSet};
use crate::select::is_queue;
use crate::snapshot::{Loaded, Reader, Writer};
use crate::source::SourceCode;
use crate::world::World;

/// Of a row, beside its values.
pub(crate) const ROW_BYTES: usize = 48;

/// Is lent each tuple as frame 0, which says whether it is inserted.
pub(crate) type Visit<'v> = dyn FnMut(&Frame, &mut Pool) + 'v;

pub(crate) struct JoinCode {
    tuple: Schema,
    sides: Box<[Side]>,
    pub is_unidirectional: bool,
    is_outer: bool,
    /// Whether no event or instant can bring one source rows as it changes another, so that none need wait for the
    /// others' turn.
    pub has_separate_sources: bool,
    /// Whether an instant can take rows away in several steps, which count as one.
    pub expires_in_steps: bool,
}

struct Side {
    indexes: IndexCodes,
    /// A table is searched where it is.
    table: Option<usize>,
    /// Whether its rows start a join.
    drives: bool,
    route: Route,
}

pub(crate) struct JoinState {
    /// Each side's rows, and what has happened to it since the last step.
    sides: Box<[(RowSet, Changes)]>,
    pub has_pending: bool,
}

impl JoinCode {
    /// Also gives what is left of the `where` clause, to be checked on whole tuples.
    pub fn new(
        select: &Select,
        join: &Join,
        condition: Option<&Expr>,
        sources: &[SourceCode],
        compiler: &mut Compiler,
    ) -> Compiled<(Self, Option<Expr>)> {
        let table = |source: &SourceCode| source.store().filter(|origin| !origin.consumes).map(|origin| origin.store);
        let mut sides: Box<[_]> = (0..)
            .zip(sources)
            .map(|(number, source)| Side {
                indexes: IndexCodes::default(),
                table: table(source),
                drives: join.drivers.is_empty() || join.drivers.contains(&number),
                route: Route::default(),
            })
            .collect();
        let planner = route::Planner::new(join, condition, sides.len());
        for root in 0..sides.len() {
            if sides[root].drives {
                sides[root].route = planner.route(root, &mut sides, compiler)?;
            }
        }
        let heard = select.sources.iter().zip(&sides).filter(|(_, side)| side.table.is_none());
        let timed = sources.iter().filter(|source| source.is_timed).count();
        let shares_instants = timed > 1 && sources.iter().any(|source| source.inserts_on_time);
        let has_separate_sources =
            !shares_instants && are_separate(&heard.map(|(source, _)| source).collect::<Vec<_>>());
        Ok((
            Self {
                tuple: join.tuple,
                sides,
                is_unidirectional: !join.drivers.is_empty(),
                is_outer: planner.is_outer(),
                has_separate_sources,
                expires_in_steps: timed > 1 || (timed == 1 && !select.sources.iter().all(expires_in_one_step)),
            },
            planner.leftover(),
        ))
    }

    pub fn start(&self) -> JoinState {
        JoinState { sides: self.sides.iter().map(|_| Default::default()).collect(), has_pending: false }
    }

    /// For the first partners of a row that will soon enter.
    #[inline]
    pub fn scout(&self, state: &JoinState, source: usize, row: &Row, depth: usize) -> bool {
        let route = &self.sides[source].route;
        let key = route.first_key.and_then(|slot| row.values().get(slot..=slot));
        key.zip(route.steps.first())
            .is_some_and(|(key, step)| step.lookup.scout(&state.sides[step.source].0, key, depth))
    }

    /// Notes a step of one source, to be joined once every source has had the event.
    #[inline]
    pub fn note(&self, state: &mut JoinState, source: usize, inserted: &[Row], removed: &[Row]) {
        let pending = &mut state.sides[source].1;
        pending.inserted.extend_from_slice(inserted);
        pending.removed.extend_from_slice(removed);
        state.has_pending = true;
    }

    /// For separate sources: joins one source's step at once.
    #[inline(always)]
    pub fn step_alone(
        &self,
        state: &mut JoinState,
        source: usize,
        (inserted, removed, wants_removed): (&[Row], &[Row], bool),
        scope: &Scope,
        pool: &mut Pool,
        visit: &mut Visit,
    ) {
        let side = &self.sides[source];
        for row in inserted {
            // The partner is on its way from memory while the row is indexed.
            let may_join = side.drives && side.route.may_join(row, state);
            if !(self.is_unidirectional && side.drives) {
                state.sides[source].0.insert(row.clone(), &side.indexes, scope);
            }
            if may_join {
                self.join_one(state, source, row, &scope.frame(), pool, visit);
            }
        }
        for row in removed {
            state.sides[source].0.remove(row, &side.indexes, scope);
            if wants_removed && !self.is_unidirectional && side.route.may_join(row, state) {
                self.join_one(state, source, row, &Frame { inserting: false, ..scope.frame() }, pool, visit);
            }
        }
    }

    /// Joins what was noted. Unless `wants` them, the inserted or the removed tuples are not made.
    pub fn step(&self, state: &mut JoinState, wants: [bool; 2], scope: &Scope, pool: &mut Pool, out: &mut Changes) {
        if wants[1] {
            self.collect_noted(state, false, scope, pool, &mut out.removed);
        }
        for (side, (rows, pending)) in self.sides.iter().zip(&mut state.sides) {
            if !(self.is_unidirectional && side.drives) {
                pending.inserted.iter().for_each(|row| rows.insert(row.clone(), &side.indexes, scope));
                pending.removed.iter().for_each(|row| _ = rows.remove(row, &side.indexes, scope));
            }
        }
        if wants[0] {
            self.collect_noted(state, true, scope, pool, &mut out.inserted);
        }
        // Half a join would give wrong rows.
        if scope.world.faults.is_overrun() {
            *out = Changes::default();
        }
        state.forget_noted(pool);
    }

    /// Whether joining the sources' changes one after another gives the tuples of a [`step`](Self::step), in its order.
    pub fn can_lend_step(&self, state: &JoinState) -> bool {
        let changes = || state.sides.iter().map(|(_, pending)| pending).filter(|pending| pending.any());
        changes().count() == 1 || (!self.is_outer && changes().all(|pending| pending.inserted.is_empty()))
    }

    /// Such a step, whose tuples need not be kept: the inserted ones are lent, and then the removed.
    pub fn lend_step(
        &self,
        state: &mut JoinState,
        wants_removed: bool,
        scope: &Scope,
        pool: &mut Pool,
        visit: &mut Visit,
    ) {
        for source in 0..self.sides.len() {
            if state.sides[source].1.any() {
                let pending = std::mem::take(&mut state.sides[source].1);
                let step = (&pending.inserted[..], &pending.removed[..], wants_removed);
                self.step_alone(state, source, step, scope, pool, visit);
                state.sides[source].1 = pending;
            }
        }
        state.forget_noted(pool);
    }

    fn collect_noted(&self, state: &JoinState, inserting: bool, scope: &Scope, pool: &mut Pool, out: &mut Vec<Row>) {
        let (base, mut roots) = (Frame { inserting, ..scope.frame() }, 0);
        for (root, (side, (_, pending))) in self.sides.iter().zip(&state.sides).enumerate() {
            let rows = if inserting { &pending.inserted } else { &pending.removed };
            if side.drives && !rows.is_empty() && (inserting || !self.is_unidirectional) {
                roots += 1;
                rows.iter().for_each(|row| self.join_one(state, root, row, &base, pool, &mut self.collector(out)));
            }
        }
        if roots > 1 {
            drop_repeats(out);
        }
    }

    fn collector(&self, out: &mut Vec<Row>) -> impl FnMut(&Frame, &mut Pool) {
        |tuple, pool| out.push(pool.copy(self.tuple, tuple.slots))
    }

    fn join_one(&self, state: &JoinState, root: usize, row: &Row, base: &Frame, pool: &mut Pool, visit: &mut Visit) {
        let (mut room, route) = (pool.row(self.tuple, |_| {}), &self.sides[root].route);
        LentRow::new(&mut room).with(root, row, |tuple| {
            if route.condition.holds(&base.push(tuple.get())) {
                Search { code: self, state, route, base, pool, visit }.extend(tuple, 0);
            }
        });
        pool.recycle(room);
    }

    /// The join of all that the sources hold now.
    pub fn current(&self, state: &JoinState, scope: &Scope, pool: &mut Pool) -> Vec<Row> {
        let mut tuples = Vec::new();
        let roots = if self.is_unidirectional {
            0
        } else if self.is_outer {
            self.sides.len()
        } else {
            1
        };
        for root in 0..roots {
            let rows = match self.sides[root].table {
                Some(table) => scope.world.stores[table].rows(scope),
                None => state.sides[root].0.rows().cloned().collect(),
            };
            let collect = &mut self.collector(&mut tuples);
            rows.iter().for_each(|row| self.join_one(state, root, row, &scope.frame(), pool, collect));
        }
        if scope.world.faults.is_overrun() {
            tuples.clear();
        } else if roots > 1 {
            drop_repeats(&mut tuples);
        }
        tuples
    }

    pub fn save(&self, state: &JoinState, to: &mut Writer) {
        state.sides.iter().for_each(|(rows, _)| rows.save(to));
    }

    pub fn load(&self, state: &mut JoinState, from: &mut Reader, scope: &Scope) -> Loaded {
        for (side, (rows, _)) in self.sides.iter().zip(&mut state.sides) {
            *rows = RowSet::load(from, &side.indexes, scope)?;
        }
        Ok(())
    }
}

impl JoinState {
    fn forget_noted(&mut self, pool: &mut Pool) {
        self.has_pending = false;
        for (_, pending) in &mut self.sides {
            pending.inserted.clear();
            pool.recycle_all(&mut pending.removed);
        }
    }
}

impl Route {
    /// Rules out, before any tuple is made, a row whose key has no partner.
    #[inline(always)]
    fn may_join(&self, row: &Row, state: &JoinState) -> bool {
        let (Some(slot), Some(step)) = (self.first_key, self.steps.first()) else { return true };
        step.lookup.may_find(&state.sides[step.source].0, &row.values()[slot])
    }
}

fn expires_in_one_step(source: &Source) -> bool {
    source.recognize.is_none()
        && source.window.iter().all(|window| is_queue(window) || matches!(window, Window::Unique(_)))
}

fn are_separate(sources: &[&Source]) -> bool {
    let stream = |source: &Source| if let Origin::Stream(filter) = &source.origin { Some(filter.stream) } else { None };
    // An event of a type with two parents may still reach both. The select is then told to expect several steps.
    let streams: Option<HashSet<_>> = sources.iter().copied().map(stream).collect();
    streams
        .is_some_and(|streams| streams.len() == sources.len() && streams.iter().all(|stream| stream.parents.is_empty()))
}

/// A tuple is found once from each of its rows that changed.
fn drop_repeats(tuples: &mut Vec<Row>) {
    let mut seen = HashSet::default();
    tuples.retain(|tuple| {
        let identities: SmallVec<[_; 4]> = tuple.values().iter().map(|row| row.as_row().map(Row::identity)).collect();
        seen.insert(identities)
    });
}

/// The tuples that one row is part of, found depth first along a route.
struct Search<'a, 'v> {
    code: &'a JoinCode,
    state: &'a JoinState,
    route: &'a Route,
    base: &'a Frame<'a>,
    pool: &'a mut Pool,
    visit: &'a mut Visit<'v>,
}

impl Search<'_, '_> {
    /// Gives the furthest step that the search got to. The sources of this step and the later ones are null in the tuple.
    #[inline(always)]
    fn extend(&mut self, tuple: &mut LentRow, at: usize) -> usize {
        if at < self.route.steps.len() {
            return self.take_step(tuple, at);
        }
        let frame = self.base.push(tuple.get());
        if frame.scope.world.faults.hold(ROW_BYTES + size_of_val(frame.slots)) {
            (self.visit)(&frame, self.pool);
        }
        at
    }

    fn take_step(&mut self, tuple: &mut LentRow, at: usize) -> usize {
        let (state, base, step, mut furthest) = (self.state, self.base, &self.route.steps[at], at);
        let World { stores, faults, .. } = base.scope.world;
        let mut stored = SmallVec::<[Row; 2]>::new();
        let found = match self.code.sides[step.source].table {
            Some(table) => {
                stores[table].each_candidate(&step.lookup, &base.push(tuple.get()), |row| {
                    stored.push(row.clone());
                    true
                });
                Candidates::Listed(&stored)
            }
            None => step.lookup.candidates(&state.sides[step.source].0, &base.push(tuple.get())),
        };
        found.visit(&mut |row| {
            tuple.with(
                step.source,
                row,
                #[inline(always)]
                |tuple| {
                    if step.lookup.residual.holds(&base.push(tuple.get())) {
                        furthest = furthest.max(self.extend(tuple, at + 1));
                    }
                },
            );
            faults.spend(1)
        });
        if step.is_optional && furthest < step.after_dependents {
            furthest = self.extend(tuple, step.after_dependents);
        }
        furthest
    }
}

/// The `where` clause, and with it the filters on those sources that are tables, which have no stream to filter.
pub(crate) fn with_table_filters(select: &Select, sources: &[SourceCode]) -> Option<Expr> {
    let filters = select.sources.iter().zip(sources).enumerate().filter_map(|(slot, (source, code))| {
        let Origin::Store { condition: Some(condition), .. } = &source.origin else { return None };
        let row = Box::new(Expr::new(ExprKind::Field { frame: 0, slot }, Type::Event(source.schema)));
        let filter = ExprKind::Within { row, body: Box::new(condition.clone()) };
        code.store().is_some_and(|origin| !origin.consumes).then(|| Expr::new(filter, Type::Bool))
    });
    Expr::all(filters.chain(select.condition.clone()))
}
