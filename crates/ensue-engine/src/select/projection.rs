//! From the rows that enter and leave to results: aggregation, `having`, the select list, `order by` and `limit`.
//!
//! A projection gives a result for each row, or for each group that a step touched; with no `group by`, all rows are
//! one group. A group's removed result is what it was before the step.

use ensue_model::plan::{Expr, ExprKind, IntoTable, Projection};
use ensue_model::{Row, Type};
use foldhash::HashSet;
use smallvec::SmallVec;

use super::seen::SeenGroups;
use crate::aggregate::{Aggregation, GroupId, Groups, Passage, Traffic};
use crate::collections::SortValues;
use crate::expr::{Code, Compiled, Compiler, Condition, Frame, KeyBuffer, RowCode, Scope, SortCode};
use crate::inquiry::Clause;
use crate::pool::{Changes, Pool};

/// The number of items up to which looking through them beats hashing them.
const FEW: usize = 8;

pub(crate) struct ProjectionCode {
    pub aggregation: Aggregation,
    pub per_row: bool,
    pub wants_removed: bool,
    /// Each row that leaves it has entered it.
    pub sees_every_row: bool,
    is_aggregated: bool,
    /// It aggregates simply and gives no removed results, so a row needs one look at its group.
    is_quick: bool,
    pub having: Condition,
    pub row: RowCode,
    order: SortCode,
    distinct: bool,
    /// The count and the offset.
    limit: Option<(Code<i64>, Option<Code<i64>>)>,
}

/// A result, and what it is sorted by.
pub(crate) type Ranked = (Row, SortValues);

#[derive(Default)]
pub(crate) struct Results {
    pub rows: Changes,
    /// For the inserted and the removed rows; empty without an `order by`.
    order: [Vec<SortValues>; 2],
}

impl Results {
    #[inline(always)]
    pub fn push(&mut self, result: Option<Ranked>, inserted: bool) {
        let Some((row, order)) = result else { return };
        if inserted { &mut self.rows.inserted } else { &mut self.rows.removed }.push(row);
        if !order.is_empty() {
            self.order[usize::from(!inserted)].push(order);
        }
    }

    pub fn drain(&mut self, inserted: bool) -> impl DoubleEndedIterator<Item = Ranked> {
        let rows = if inserted { &mut self.rows.inserted } else { &mut self.rows.removed };
        let order = &mut self.order[usize::from(!inserted)];
        order.resize(rows.len(), SortValues::new());
        rows.drain(..).zip(order.drain(..))
    }
}

impl ProjectionCode {
    pub fn new(
        plan: &Projection,
        table: Option<&IntoTable>,
        wants_removed: bool,
        compiler: &mut Compiler,
    ) -> Compiled<Self> {
        let (aggregation, is_aggregated) =
            (Aggregation::new(plan, table, compiler)?, !plan.aggregates.is_empty() || plan.grouping.is_some());
        let mut conditions = std::mem::take(&mut compiler.conditions_met);
        conditions.extend(table.map(|into| {
            let keys = plan.grouping.iter().flat_map(|grouping| grouping.keys.clone()).collect();
            Expr::new(ExprKind::TableRow { table: into.table.clone(), keys }, Type::Any)
        }));
        (compiler.passage, compiler.traffic) = (Passage::Enters, Traffic::Any);
        Ok(Self {
            is_quick: is_aggregated && aggregation.is_simple() && !wants_removed,
            aggregation,
            per_row: plan.per_row,
            wants_removed,
            sees_every_row: false,
            is_aggregated,
            having: compiler.probed(Clause::Having, plan.having.as_ref())?,
            row: compiler.result(&plan.result, conditions.iter().chain(&plan.having))?.per_group(!plan.per_row),
            order: compiler.order(&plan.order)?,
            distinct: plan.distinct,
            limit: plan
                .limit
                .as_ref()
                .map(|limit| Ok((compiler.int(&limit.count)?, compiler.optional_int(limit.offset.as_ref())?)))
                .transpose()?,
        })
    }

    pub fn start(&self) -> Groups {
        self.aggregation.start()
    }

    #[inline(always)]
    pub fn is_ordered(&self) -> bool {
        !self.order.is_empty()
    }

    pub fn is_stateless(&self) -> bool {
        !self.is_aggregated
    }

    /// Whether there is one result for all rows together.
    pub fn is_one_row(&self) -> bool {
        !self.per_row && !self.aggregation.is_grouped()
    }

    /// Whether each row gives a result, and no row bears on another's.
    pub fn keeps_every_row(&self) -> bool {
        !self.is_aggregated && self.having.is_absent()
    }

    #[inline]
    pub fn apply(&self, groups: &mut Groups, inserted: &[Row], removed: &[Row], base: &Frame) {
        match (inserted, removed) {
            _ if !self.is_aggregated => {}
            ([row], []) | ([], [row]) if self.aggregation.is_simple() => {
                _ = self.aggregation.apply_apart(groups, &frame_on(Some(row), removed.is_empty(), base), row)
            }
            _ => {
                self.aggregation.apply_each::<true>(groups, inserted, base, |_, _| {});
                self.aggregation.apply_each::<false>(groups, removed, base, |_, _| {});
            }
        }
    }

    /// As [`apply`](Self::apply), with no frames beyond the rows'.
    #[inline(always)]
    pub fn apply_in(&self, groups: &mut Groups, inserted: &[Row], removed: &[Row], scope: &Scope) {
        match (inserted, removed) {
            ([row], []) if self.is_aggregated && self.aggregation.is_simple() => self.count_in(groups, row, scope),
            _ => self.apply(groups, inserted, removed, &scope.frame()),
        }
    }

    #[inline(never)]
    fn count_in(&self, groups: &mut Groups, row: &Row, scope: &Scope) {
        self.aggregation.apply_simple(groups, row, &scope.on(row), true);
    }

    /// Whether results are used as they are made, one by one, and only inserted ones.
    pub fn is_plain(&self) -> bool {
        !self.wants_removed && (self.is_quick || !self.is_aggregated) && !self.is_finished()
    }

    /// Whether no result needs both a row of its own and the aggregates of the whole step, or those from before it.
    pub fn can_trickle(&self) -> bool {
        !self.is_aggregated || (self.is_quick && !self.per_row)
    }

    /// Whether a row that enters as another leaves gives at most one result.
    pub fn exchanges_singly(&self) -> bool {
        self.per_row || !self.aggregation.is_grouped()
    }

    /// The commonest steps of a [plain](Self::is_plain) projection, which have at most one result: a row enters, a row
    /// leaves, or [both](Self::exchanges_singly).
    #[inline(always)]
    pub fn process_single(
        &self,
        groups: &mut Groups,
        new: Option<&Row>,
        old: Option<&Row>,
        scope: &Scope,
        emit: impl FnOnce(&Frame),
    ) {
        let Some(row) = new.or(old) else { return };
        let mut frame = Frame { inserting: new.is_some(), ..scope.on(row) };
        let view;
        if self.is_aggregated {
            view = match (new, old) {
                (Some(_), Some(old)) => self.aggregation.exchange(groups, &frame, old),
                _ => self.aggregation.apply_simple(groups, row, &frame, new.is_some()).1,
            };
            frame.group = Some(&view);
        }
        frame.inserting = true;
        if (new.is_some() || (self.is_aggregated && !self.per_row)) && self.having.holds(&frame) {
            emit(&frame);
        }
    }

    /// For a [plain](Self::is_plain) projection with a result for each group. If the two rows have one group, its result is
    /// given at once; otherwise theirs are appended.
    #[inline(always)]
    pub fn process_exchange(
        &self,
        groups: &mut Groups,
        [new, old]: [&Row; 2],
        scope: &Scope,
        pool: &mut Pool,
        out: &mut Results,
        give: impl FnOnce(&Frame, &mut Pool),
    ) {
        let (aggregation, entering) = (&self.aggregation, scope.on(new));
        let gained = aggregation.apply_simple(groups, new, &entering, true).0;
        let (lost, view) = aggregation.apply_simple(groups, old, &Frame { inserting: false, ..scope.on(old) }, false);
        if gained == lost {
            let frame = entering.in_group(&view);
            if self.having.holds(&frame) {
                give(&frame, pool);
            }
            return;
        }
        for (group, row) in [(gained, new), (lost, old)] {
            aggregation.view(groups, group, scope.on(row), |frame| self.emit(frame, pool, out));
        }
    }

    /// Takes one step, and appends its results.
    #[inline(never)]
    pub fn process(
        &self,
        groups: &mut Groups,
        inserted: &[Row],
        removed: &[Row],
        base: &Frame,
        pool: &mut Pool,
        out: &mut Results,
    ) {
        match (inserted, removed) {
            _ if !self.is_aggregated => {
                inserted.iter().for_each(|row| self.emit(&frame_on(Some(row), true, base), pool, out));
                removed
                    .iter()
                    .filter(|_| self.wants_removed)
                    .for_each(|row| self.emit(&frame_on(Some(row), false, base), pool, out));
            }
            ([] | [_], [] | [_]) if self.is_quick && inserted.len() + removed.len() > 0 => {
                let mut apply = |row, entering| {
                    (self.aggregation.apply_apart(groups, &frame_on(Some(row), entering, base), row), row)
                };
                let (gained, lost) =
                    (inserted.first().map(|row| apply(row, true)), removed.first().map(|row| apply(row, false)));
                let lost = lost.filter(|(lost, _)| !self.per_row && gained.is_none_or(|(gained, _)| gained != *lost));
                for (group, row) in [gained, lost].into_iter().flatten() {
                    self.aggregation.view(groups, group, base.push(row), |frame| self.emit(frame, pool, out));
                }
            }
            _ => self.process_any(groups, inserted, removed, base, pool, out),
        }
    }

    #[inline(never)]
    fn process_any(
        &self,
        groups: &mut Groups,
        inserted: &[Row],
        removed: &[Row],
        base: &Frame,
        pool: &mut Pool,
        out: &mut Results,
    ) {
        if self.wants_removed && !self.per_row {
            for (level, row) in self.distinct_groups(inserted.iter().chain(removed), base) {
                out.push(self.result_of(groups, level, row, false, base, pool), false);
            }
        }
        let mut touched = SmallVec::<[(GroupId, Option<&Row>, bool); FEW]>::new();
        let mut seen = SeenGroups::new(inserted.len() + removed.len(), self.aggregation.levels());
        let (per_row, per_group) = (self.per_row, !self.per_row && self.aggregation.is_grouped());
        let turns_over = self.sees_every_row
            && per_group
            && removed.len() > FEW
            && self.aggregation.turn_over(groups, removed.len(), base);
        self.aggregation.apply_each::<true>(
            groups,
            inserted,
            base,
            #[inline(always)]
            |group, row| {
                if per_row || (per_group && seen.is_new(group)) {
                    touched.push((group, Some(row), true));
                }
            },
        );
        if turns_over {
            self.aggregation.note_emptied(groups, removed, base, |group, row| {
                seen.is_new(group).then(|| touched.push((group, Some(row), true))).is_some()
            });
        }
        self.aggregation.apply_each::<false>(
            groups,
            if turns_over { &[] } else { removed },
            base,
            #[inline(always)]
            |group, row| {
                if (per_group && seen.is_new(group)) || (per_row && self.wants_removed) {
                    touched.push((group, Some(row), per_group));
                }
            },
        );
        if self.is_one_row() {
            touched.push((GroupId::ONLY, inserted.last(), true));
        } else if self.aggregation.levels() > 1 {
            touched.sort_by_key(|(group, ..)| group.level);
        }
        for (at, &(group, row, inserting)) in touched.iter().enumerate() {
            if let Some(&(soon, row, _)) = touched.get(at + FEW) {
                groups.prefetch(soon);
                row.into_iter().for_each(crate::prefetch::row);
            }
            self.aggregation.view(groups, group, frame_on(row, inserting, base), |frame| self.emit(frame, pool, out));
        }
    }

    /// One of the rows for each of their groups, level by level. With no `group by`, the one group, even of no rows.
    pub fn distinct_groups<'r>(
        &self,
        rows: impl Iterator<Item = &'r Row> + Clone,
        base: &Frame,
    ) -> SmallVec<[(u32, Option<&'r Row>); FEW]> {
        if !self.aggregation.is_grouped() {
            return smallvec::smallvec![(0, rows.last())];
        }
        let mut groups =
            (0..self.aggregation.levels()).flat_map(|level| rows.clone().map(move |row| (level, Some(row)))).collect();
        keep_firsts(&mut groups, |&(level, row)| self.group_key(level, row, base));
        groups
    }

    /// Tells a group from those of every level.
    pub fn group_key(&self, level: u32, row: Option<&Row>, base: &Frame) -> KeyBuffer {
        let mut key = KeyBuffer::from(self.aggregation.key(level, &frame_on(row, true, base), &mut None));
        key.extend((level > 0).then(|| i64::from(level).into()));
        key
    }

    /// The result for a row, or for its group at that level, as things stand.
    pub fn result_of(
        &self,
        groups: &Groups,
        level: u32,
        row: Option<&Row>,
        inserting: bool,
        base: &Frame,
        pool: &mut Pool,
    ) -> Option<Ranked> {
        let mut result = None;
        self.visit(groups, level, row, inserting, base, &mut |frame| result = self.result(frame, pool));
        result
    }

    /// Visits the row, or its group at that level, if it passes `having`.
    pub fn visit(
        &self,
        groups: &Groups,
        level: u32,
        row: Option<&Row>,
        inserting: bool,
        base: &Frame,
        visit: &mut dyn FnMut(&Frame),
    ) {
        let frame = frame_on(row, inserting, base);
        self.visit_group(groups, self.aggregation.find(groups, level, &frame), frame, visit);
    }

    #[inline(always)]
    fn visit_group(&self, groups: &Groups, group: GroupId, frame: Frame, visit: &mut dyn FnMut(&Frame)) {
        self.aggregation.view(groups, group, frame, |frame| {
            if self.having.holds(frame) {
                visit(frame);
            }
        });
    }

    #[inline(always)]
    pub fn emit(&self, frame: &Frame, pool: &mut Pool, out: &mut Results) {
        if self.having.holds(frame) {
            self.emit_passed(frame, pool, out);
        }
    }

    #[inline(never)]
    pub fn emit_passed(&self, frame: &Frame, pool: &mut Pool, out: &mut Results) {
        if self.is_ordered() {
            return self.emit_ranked(frame, pool, out);
        }
        if let Some(row) = self.row.eval(frame, pool) {
            if frame.inserting { &mut out.rows.inserted } else { &mut out.rows.removed }.push(row);
        }
    }

    #[inline(never)]
    fn emit_ranked(&self, frame: &Frame, pool: &mut Pool, out: &mut Results) {
        out.push(self.result(frame, pool), frame.inserting);
    }

    #[inline(always)]
    pub fn result(&self, frame: &Frame, pool: &mut Pool) -> Option<Ranked> {
        let row = self.row.eval(frame, pool)?;
        Some((row, if self.order.is_empty() { SortValues::new() } else { self.order.eval(frame) }))
    }

    /// Visits the frame of each present result. Without `rows`, the groups stand for themselves.
    pub fn visit_current(&self, groups: &Groups, rows: Option<&[Row]>, base: &Frame, visit: &mut dyn FnMut(&Frame)) {
        if let Some(rows) =
            rows.filter(|_| self.aggregation.is_simple() && self.aggregation.is_grouped() && !self.per_row)
        {
            return self.visit_groups_of(groups, rows, base, visit);
        }
        if let (Some(rows), Groups::One(_), true) = (rows, groups, self.per_row && self.aggregation.is_simple()) {
            return self.aggregation.view(groups, GroupId::ONLY, *base, |all| {
                rows.iter()
                    .map(|row| frame_on(Some(row), true, all))
                    .filter(|it| self.having.holds(it))
                    .for_each(|it| visit(&it))
            });
        }
        let mut visit = |level, row| self.visit(groups, level, row, true, base, visit);
        match rows {
            _ if self.is_one_row() => visit(0, rows.and_then(<[Row]>::last)),
            Some(rows) if self.per_row => rows.iter().for_each(|row| visit(0, Some(row))),
            Some(rows) => {
                self.distinct_groups(rows.iter(), base).into_iter().for_each(|(level, row)| visit(level, row))
            }
            None if self.per_row => {}
            None => self.aggregation.examples(groups).into_iter().for_each(|(level, row)| visit(level, Some(row))),
        }
    }

    /// For a simple aggregation, where a group's number tells it from the others with no second look at its key.
    fn visit_groups_of(&self, groups: &Groups, rows: &[Row], base: &Frame, visit: &mut dyn FnMut(&Frame)) {
        let (mut seen, mut absent) = (SeenGroups::new(rows.len(), 1), HashSet::default());
        for (at, row) in rows.iter().enumerate() {
            self.aggregation.scout_ahead(groups, &rows[at..]);
            let group = self.aggregation.find(groups, 0, &base.push(row));
            if if group.is_absent() { absent.insert(self.group_key(0, Some(row), base)) } else { seen.is_new(group) } {
                self.visit_group(groups, group, base.push(row), visit);
            }
        }
    }

    /// Visits the frame of each result of these rows alone.
    pub fn visit_afresh(&self, rows: &[Row], base: &Frame, visit: &mut dyn FnMut(&Frame)) {
        if self.keeps_every_row() {
            return rows.iter().for_each(|row| visit(&base.push(row)));
        }
        let mut groups = self.start();
        self.apply(&mut groups, rows, &[], base);
        self.visit_current(&groups, Some(rows), base, visit);
    }

    /// Applies `order by`, `limit` and `distinct`, in that order as Esper does, to the inserted and the removed results apart.
    #[inline(always)]
    pub fn finish(&self, results: &mut Results, base: &Frame) {
        if self.is_finished() {
            [true, false].into_iter().for_each(|inserted| self.finish_side(results, inserted, base));
        }
    }

    #[inline(always)]
    fn is_finished(&self) -> bool {
        self.distinct || self.limit.is_some() || !self.order.is_empty()
    }

    fn finish_side(&self, results: &mut Results, inserted: bool, base: &Frame) {
        let bound = |code: Option<&Code<i64>>| usize::try_from(code?.eval(base)?).ok();
        let (count, offset) =
            self.limit.as_ref().map_or((None, None), |(count, offset)| (bound(Some(count)), bound(offset.as_ref())));
        let mut ranked: SmallVec<[_; FEW]> = results.drain(inserted).enumerate().collect();
        let in_order = |(one, (_, left)): &(usize, Ranked), (other, (_, right)): &(usize, Ranked)| {
            left[..].cmp(right).then(one.cmp(other))
        };
        let end = count.unwrap_or(usize::MAX).saturating_add(offset.unwrap_or(0));
        if end < ranked.len() {
            ranked.select_nth_unstable_by(end, in_order);
            ranked.truncate(end);
        }
        ranked.sort_unstable_by(in_order);
        let rows = if inserted { &mut results.rows.inserted } else { &mut results.rows.removed };
        let mut kept = ranked.into_iter().skip(offset.unwrap_or(0)).map(|(_, (row, _))| row).collect();
        if self.distinct {
            keep_firsts(&mut kept, |row: &Row| ensue_model::Value::Row(row.clone()));
        }
        rows.extend(kept);
    }
}

#[inline(always)]
fn frame_on<'a>(row: Option<&'a Row>, inserting: bool, base: &'a Frame<'a>) -> Frame<'a> {
    Frame { inserting, ..row.map_or(base.push_slots(&[]), |row| base.push(row)) }
}

/// Keeps the first item with each key.
#[inline]
fn keep_firsts<T, K: Eq + std::hash::Hash>(items: &mut SmallVec<[T; FEW]>, key: impl Fn(&T) -> K) {
    if items.len() > FEW {
        let mut seen = HashSet::with_capacity_and_hasher(items.len(), Default::default());
        items.retain(|item| seen.insert(key(item)));
    } else if items.len() > 1 {
        let mut seen = SmallVec::<[K; FEW]>::new();
        items.retain(|item| {
            let key = key(item);
            let is_first = !seen.contains(&key);
            seen.push(key);
            is_first
        });
    }
}
