//! Subqueries.
//!
//! One that only aggregates its own rows keeps its aggregates up to date, by key if equalities tie it to the outer row,
//! and is read in O(1). Any other is a search at each use: of its own window's rows, or directly of the named window or
//! table that it selects from. A bare `count(*)` takes the size of the table or of the index's bucket, and `exists`
//! stops at the first row.

mod keyed;

use ensue_model::plan::{Aggregate, AggregateFunction, Expr, ExprKind, Origin, SubqueryForm, Window};
use ensue_model::{Row, Value, plan};
use keyed::Regrouped;
use smallvec::SmallVec;

use crate::aggregate::{Accumulator, GroupId, Groups, Traffic};
use crate::expr::{Compiled, Compiler, Condition, Frame, Scope, ValueCode};
use crate::row_set::{IndexCodes, Lookup, RowSet};
use crate::select::{ProjectionCode, is_queue};
use crate::snapshot::{Loaded, Reader, Writer};
use crate::sought_key::SoughtKey;
use crate::source::{OriginCode, SourceCode, SourceState};
use crate::world::World;

pub(crate) struct Subquery {
    /// Its number, and its source's port.
    index: usize,
    strategy: Strategy,
    projection: ProjectionCode,
    result: ValueCode,
    /// Its result depends on nothing but how many rows there are.
    only_counts: bool,
    decisive: Condition,
}

enum Strategy {
    Incremental(Condition),
    /// With the key of the group that the outer row asks for.
    Keyed(Condition, SoughtKey),
    OwnRows(IndexCodes, Lookup),
    /// Its window holds one row for each key, and is asked for that.
    Unique(Lookup),
    Store(usize, Lookup),
    /// The contained events of each of a store's rows.
    Unpacked(SourceCode, Condition),
}

pub(crate) enum SubqueryState {
    Groups(Groups),
    Rows(RowSet),
    Nothing,
}

impl Subquery {
    pub fn new(index: usize, plan: &plan::Subquery, compiler: &mut Compiler) -> Compiled<(Self, SourceCode)> {
        compiler.first_port = index;
        let mut source = SourceCode::new(&plan.source, compiler)?;
        compiler.fed_by(std::slice::from_ref(&plan.source), None);
        let keyed = Regrouped::of(plan).filter(|_| compiler.rule.is_none());
        let own_window =
            plan.source.window.as_ref().filter(|_| source.store().is_none() && plan.source.recognize.is_none());
        let is_steady = plan.projection.grouping.as_ref().is_none_or(|grouping| grouping.reclaim.is_none());
        if own_window.is_some_and(is_queue) && is_steady && (keyed.is_some() || is_incremental(plan)) {
            compiler.traffic = Traffic::InTurn;
        }
        let projection = keyed.as_ref().map_or(&plan.projection, |keyed| &keyed.projection);
        let projection = ProjectionCode::new(projection, None, false, compiler)?;
        let result = compiler.value(&plan.projection.result)?;
        let conjuncts = plan.condition.iter().flat_map(Expr::conjuncts);
        let batches =
            source.store().is_some_and(|origin| compiler.world.stores[origin.store].batches()) && !compiler.is_query;
        let stateless = !batches && source.is_transparent() && !compiler.priors.iter().any(|&(port, _)| port == index);

        let strategy = match (&mut source.origin, &plan.source.origin) {
            (OriginCode::Store(origin), Origin::Store { condition, .. })
                if stateless && !(origin.consumes && is_incremental(plan)) =>
            {
                origin.consumes = false;
                if origin.has_contained() {
                    Strategy::Unpacked(
                        SourceCode::new(&plan.source, compiler)?,
                        compiler.condition(plan.condition.as_ref())?,
                    )
                } else {
                    let conjuncts = condition.iter().flat_map(Expr::conjuncts).chain(conjuncts).collect();
                    Strategy::Store(origin.store, compiler.store_lookup(origin.store, conjuncts, plan.nulls_match)?)
                }
            }
            _ if is_incremental(plan) => Strategy::Incremental(compiler.condition(plan.condition.as_ref())?),
            _ if let Some(keyed) = &keyed => {
                let condition = compiler.condition(keyed.condition.as_ref())?;
                Strategy::Keyed(condition, SoughtKey::new(&keyed.equalities, plan.nulls_match, compiler)?)
            }
            _ => {
                let mut codes = IndexCodes::default();
                if let Some(Window::Unique(keys) | Window::FirstUnique(keys)) = own_window {
                    codes.own_key = keys.clone();
                }
                let lookup = Lookup::of_rows(conjuncts.collect(), plan.nulls_match, &mut codes, compiler)?;
                if lookup.is_by_own_key() { Strategy::Unique(lookup) } else { Strategy::OwnRows(codes, lookup) }
            }
        };
        Ok((
            Self {
                index,
                strategy,
                projection,
                result,
                decisive: compiler.condition(plan.decisive.as_ref())?,
                only_counts: compiler.rule.is_none() && only_counts(&plan.projection),
            },
            source,
        ))
    }

    pub fn state<'s>(&self, source: &'s mut SourceState) -> &'s mut SubqueryState {
        source.subquery_mut(|| self.start())
    }

    fn start(&self) -> SubqueryState {
        match self.strategy {
            Strategy::Incremental(_) | Strategy::Keyed(..) => SubqueryState::Groups(self.projection.start()),
            Strategy::OwnRows(..) => SubqueryState::Rows(RowSet::default()),
            Strategy::Unique(_) | Strategy::Store(..) | Strategy::Unpacked(..) => SubqueryState::Nothing,
        }
    }

    pub fn update(&self, state: &mut SubqueryState, inserted: &[Row], removed: &[Row], scope: &Scope) {
        match (&self.strategy, state) {
            (Strategy::Incremental(condition) | Strategy::Keyed(condition, _), SubqueryState::Groups(groups)) => {
                for (rows, entering) in [(inserted, true), (removed, false)] {
                    for row in rows.iter().filter(|row| condition.holds(&scope.on(row))) {
                        self.projection.aggregation.apply(groups, row, entering, &scope.frame(), |_| {});
                    }
                }
            }
            (Strategy::OwnRows(codes, _), SubqueryState::Rows(rows)) => {
                inserted.iter().for_each(|row| rows.insert(row.clone(), codes, scope));
                removed.iter().for_each(|row| _ = rows.remove(row, codes, scope));
            }
            _ => {}
        }
    }

    pub fn evaluate(&self, form: SubqueryForm, outer: &Frame, result: &mut Value) {
        let outer = Frame { inserting: true, ..*outer };
        let mut enough = match form {
            SubqueryForm::Exists => 1,
            SubqueryForm::Single => 2,
            SubqueryForm::All => usize::MAX,
        };
        let (mut found, mut all) = (0, Vec::<Value>::new());
        let mut take = |frame: &Frame| {
            if found < enough {
                if let Some(consulted) = &mut *frame.scope.world.consulted.borrow_mut() {
                    frame.as_parents(&mut |parent| consulted.push(parent));
                }
                match form {
                    SubqueryForm::Exists => {}
                    SubqueryForm::Single => self.result.store(frame, result),
                    SubqueryForm::All if self.decisive.is_absent() => {
                        self.result.store(frame, all.push_mut(Value::Null))
                    }
                    SubqueryForm::All => {
                        let is_decisive = self.decisive.holds(frame);
                        enough = if is_decisive { 0 } else { enough };
                        self.result.with(frame, |value| {
                            let is_news = is_decisive || all.iter().all(|kept| kept.is_null() != value.is_null());
                            all.extend(is_news.then(|| value.clone()));
                        });
                    }
                }
                found += 1;
            }
            found < enough
        };
        if let Some(source) = outer.scope.source(self.index) {
            self.visit_results(source, form, &outer, &mut take);
        }
        match form {
            SubqueryForm::Exists => result.set((found > 0).into()),
            SubqueryForm::Single if found == 1 => {}
            SubqueryForm::Single => result.set(Value::Null),
            SubqueryForm::All => result.set(all.into()),
        }
    }

    /// `take` says whether it wants more.
    #[inline(always)]
    fn visit_results(
        &self,
        source: &SourceState,
        form: SubqueryForm,
        outer: &Frame,
        take: &mut impl FnMut(&Frame) -> bool,
    ) {
        let (projection, Some(state)) = (&self.projection, source.subquery()) else { return };
        let mut take_passing = |frame: &Frame| _ = projection.having.holds(frame) && take(frame);
        match (&self.strategy, state) {
            (Strategy::Keyed(_, sought), SubqueryState::Groups(groups)) => {
                let frame = outer.push_slots(&[]);
                sought.parts.with(&frame, |key| {
                    projection.aggregation.view_by_key(
                        groups,
                        sought.can_match(key).then_some(key),
                        frame,
                        take_passing,
                    );
                });
            }
            (_, SubqueryState::Groups(groups)) if projection.is_one_row() && projection.aggregation.is_simple() => {
                projection.aggregation.view(groups, GroupId::ONLY, outer.push_slots(&[]), &mut take_passing);
            }
            (_, SubqueryState::Groups(groups)) => projection.visit_current(groups, None, outer, &mut |it| _ = take(it)),
            _ if let Some(count) = self.count(state, outer) => {
                let groups = Groups::One(smallvec::smallvec![Accumulator::Count { count: count as i64, ever: false }]);
                projection.visit_current(&groups, None, outer, &mut |frame| _ = take(frame));
            }
            // Neither whether there is a row nor which is the only one depends on their order.
            _ if projection.keeps_every_row() => {
                self.search(source, form == SubqueryForm::All, outer, &mut |row| take(&outer.push(row)));
            }
            _ if projection.is_one_row() && projection.aggregation.is_simple() => {
                let mut groups = projection.start();
                self.search(source, true, outer, &mut |row| {
                    projection.aggregation.apply_simple(&mut groups, row, &outer.push(row), true);
                    true
                });
                projection.visit_current(&groups, None, outer, &mut |frame| _ = take(frame));
            }
            _ => {
                let mut rows = SmallVec::<[Row; 8]>::new();
                self.search(source, true, outer, &mut |row| {
                    rows.push(row.clone());
                    true
                });
                projection.visit_afresh(&rows, outer, &mut |frame| _ = take(frame));
            }
        }
    }

    fn count(&self, state: &SubqueryState, outer: &Frame) -> Option<usize> {
        match (&self.strategy, state) {
            _ if !self.only_counts => None,
            (Strategy::OwnRows(_, lookup), SubqueryState::Rows(rows)) => {
                lookup.count(rows, None, &outer.push_slots(&[]))
            }
            (Strategy::Store(store, lookup), _) => {
                outer.scope.world.stores[*store].count(lookup, &outer.push_slots(&[]))
            }
            _ => None,
        }
    }

    /// Visits the rows that meet the condition, until `visit` says to stop.
    fn search(&self, source: &SourceState, in_order: bool, outer: &Frame, visit: &mut dyn FnMut(&Row) -> bool) {
        let World { stores, faults, .. } = outer.scope.world;
        let mut try_row =
            |condition: &Condition, row: &Row| faults.spend(1) && (!condition.holds(&outer.push(row)) || visit(row));
        match (&self.strategy, source.subquery(), source.window()) {
            (Strategy::OwnRows(_, lookup), Some(SubqueryState::Rows(rows)), _) => {
                lookup.each_candidate(rows, &outer.push_slots(&[]), |row| try_row(&lookup.residual, row));
            }
            (Strategy::Unique(lookup), _, Some(window)) => {
                let row = lookup.key(&outer.push_slots(&[]), &mut None).and_then(|key| window.find(key));
                row.into_iter().for_each(|row| _ = try_row(&lookup.residual, row));
            }
            (Strategy::Store(store, lookup), ..) if in_order => stores[*store].search(lookup, outer, visit),
            (Strategy::Store(store, lookup), ..) => stores[*store].search_unordered(lookup, outer, visit),
            (Strategy::Unpacked(source, condition), ..) => {
                let rows = source.rows(&Default::default(), outer.scope).unwrap_or_default();
                rows.iter().all(|row| try_row(condition, row));
            }
            _ => {}
        }
    }

    pub fn save(&self, state: &SubqueryState, to: &mut Writer) {
        match state {
            SubqueryState::Groups(groups) => self.projection.aggregation.save(groups, to),
            SubqueryState::Rows(rows) => rows.save(to),
            SubqueryState::Nothing => {}
        }
    }

    pub fn load(&self, state: &mut SubqueryState, from: &mut Reader, scope: &Scope) -> Loaded {
        match (&self.strategy, state) {
            (_, SubqueryState::Groups(groups)) => self.projection.aggregation.load(groups, from)?,
            (Strategy::OwnRows(codes, _), SubqueryState::Rows(rows)) => *rows = RowSet::load(from, codes, scope)?,
            _ => {}
        }
        Ok(())
    }
}

fn only_counts(projection: &plan::Projection) -> bool {
    let [Aggregate { function: AggregateFunction::Count { .. }, arguments, filter: None, local_keys: None, .. }] =
        &projection.aggregates[..]
    else {
        return false;
    };
    arguments.is_empty() && !projection.per_row && projection.grouping.is_none()
}

/// Whether its aggregates depend on nothing but its own rows.
fn is_incremental(plan: &plan::Subquery) -> bool {
    aggregates_own_rows(&plan.projection) && plan.condition.iter().all(reads_only_own_row)
}

fn aggregates_own_rows(plan::Projection { aggregates, grouping, per_row, .. }: &plan::Projection) -> bool {
    let aggregated = aggregates.iter().flat_map(|aggregate| aggregate.arguments.iter().chain(&aggregate.filter));
    let local_keys = aggregates.iter().flat_map(|aggregate| aggregate.local_keys.iter().flatten());
    let keys = grouping.iter().flat_map(|grouping| &grouping.keys);
    !per_row && aggregated.chain(keys).chain(local_keys).all(reads_only_own_row)
}

fn reads_only_own_row(expr: &Expr) -> bool {
    let mut is_own = expr.is_stable();
    expr.walk(&mut |part, depth| {
        is_own &= !matches!(part.kind, ExprKind::Field { frame, .. } | ExprKind::Row { frame } if frame > depth)
    });
    is_own
}
