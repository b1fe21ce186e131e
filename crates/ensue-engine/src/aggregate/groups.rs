//! The accumulators of a projection, for each group.
//!
//! Groups are kept in *tiers*. A plain `group by`, or none, is one tier; a rollup has one for each level; and each
//! aggregate with a `group_by:` of its own adds another. A group is dropped once all its rows have left, but only when
//! the next row enters, since the step that emptied it still reports it.

use std::collections::VecDeque;
use std::hint::cold_path;

use ensue_model::plan::{Aggregate, IntoTable, Projection};
use ensue_model::{Lent, Row, Time, Value};
use smallvec::SmallVec;

use super::{Accumulator, Accumulators, AggregateCode, Passage, Roster};
use crate::collections::Keyed;
use crate::expr::{Code, Compiled, Compiler, Frame, GroupView, KeyBuffer, KeyCode, KeyRoom};
use crate::prefetch;
use crate::snapshot::{Loaded, Reader, Writer};

pub(crate) struct Aggregation {
    keys: KeyCode,
    aggregates: Box<[AggregateCode]>,
    /// For each level of a rollup, whether each key is rolled up. Without one, a single empty entry.
    levels: Box<[Box<[bool]>]>,
    locals: Box<[LocalAggregate]>,
    /// The table that holds the accumulators instead, and its slot for each.
    table: Option<(usize, Box<[usize]>)>,
    /// The age at which an idle group is forgotten, and how often to look.
    reclaim: Option<(Code<i64>, Code<i64>)>,
    is_simple: bool,
    /// A row that leaves as it enters need not be counted.
    leaves_no_trace: bool,
    /// How rows enter, if the groups have rosters in place of witnesses.
    rostered: Option<Passage>,
}

struct LocalAggregate {
    /// Its number among all the projection's aggregates.
    index: usize,
    keys: KeyCode,
    /// Perhaps with its witness.
    aggregate: Box<[AggregateCode]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GroupId {
    pub level: u32,
    id: u32,
}

pub(crate) enum Groups {
    /// No keys of any kind.
    One(Accumulators),
    Many(Box<Tiers>),
}

#[derive(Default)]
pub(crate) struct Tiers {
    /// The levels, then the local aggregates.
    tiers: Box<[Tier]>,
    emptied: Vec<GroupId>,
    next_sweep: Option<Time>,
}

#[derive(Default)]
struct Tier {
    groups: Keyed<Group>,
    /// By the numbers of the groups.
    rosters: Vec<Roster>,
    /// The groups of the newest rows, in order of entry. Rows mostly leave in that order, so this spares a leaving row
    /// its search and lets its group be fetched ahead. It is only a guess, checked against the key, and is not saved.
    expected: VecDeque<u32>,
    /// How many rows have entered and not left.
    held: usize,
    /// Until one has, nothing is `expected`, since in many statements none ever does.
    any_left: bool,
}

struct Group {
    accumulators: Accumulators,
    rows: i64,
    /// Kept only where groups are reclaimed.
    updated: Time,
    /// The first row, from which results read the keys.
    example: Row,
}

impl Aggregation {
    pub fn new(projection: &Projection, table: Option<&IntoTable>, compiler: &mut Compiler) -> Compiled<Self> {
        let grouping = projection.grouping.as_ref();
        let keys = grouping.map_or(&[][..], |grouping| &grouping.keys);
        let mut levels: Vec<Box<[bool]>> = grouping
            .iter()
            .flat_map(|grouping| &grouping.levels)
            .map(|kept| (0..keys.len()).map(|key| !kept.contains(&key)).collect())
            .collect();
        if levels.is_empty() {
            levels.push(Box::default());
        }
        let (mut aggregates, mut locals) = (Vec::new(), Vec::new());
        for (index, plan) in projection.aggregates.iter().enumerate().filter(|_| table.is_none()) {
            let aggregate = AggregateCode::new(plan, compiler)?;
            match &plan.local_keys {
                Some(keys) => locals.push(LocalAggregate {
                    index,
                    keys: compiler.keys(keys)?,
                    aggregate: [aggregate].into_iter().chain(AggregateCode::witness(compiler)).collect(),
                }),
                None => aggregates.push(aggregate),
            }
        }
        let reclaim = grouping.and_then(|grouping| grouping.reclaim.as_ref());
        let is_simple = levels[0].is_empty() && locals.is_empty() && table.is_none() && reclaim.is_none();
        let rostered = (compiler.rule.is_some() && is_simple && !keys.is_empty()).then_some(compiler.passage);
        if rostered.is_none() && (!aggregates.is_empty() || (grouping.is_some() && table.is_none())) {
            aggregates.extend(AggregateCode::witness(compiler));
        }
        compiler.uses_clock |= reclaim.is_some();
        Ok(Self {
            is_simple,
            leaves_no_trace: compiler.rule.is_none() && projection.aggregates.iter().all(Aggregate::leaves_no_trace),
            rostered,
            keys: compiler.keys(keys)?,
            aggregates: aggregates.into(),
            levels: levels.into(),
            locals: locals.into(),
            table: table
                .map(|into| Ok((compiler.world.store_named(&into.table)?, into.slots.clone().into())))
                .transpose()?,
            reclaim: reclaim.map(|(age, often)| Ok((compiler.int(age)?, compiler.int(often)?))).transpose()?,
        })
    }

    pub fn start(&self) -> Groups {
        if self.keys.is_empty() && self.locals.is_empty() {
            return Groups::One(AggregateCode::start_all(&self.aggregates));
        }
        let tiers = (0..self.levels.len() + self.locals.len()).map(|_| Tier::default()).collect();
        Groups::Many(Box::new(Tiers { tiers, ..Tiers::default() }))
    }

    pub fn is_grouped(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn levels(&self) -> u32 {
        self.levels.len() as u32
    }

    /// The key of frame 0's row at that level, with nulls where it is rolled up.
    #[inline(always)]
    pub fn key<'a>(&self, level: u32, frame: &Frame<'a>, room: &'a mut KeyRoom) -> &'a [Value] {
        let rolled_up = &self.levels[level as usize];
        if rolled_up.is_empty() {
            return self.keys.eval(frame, room);
        }
        room.insert(self.with_key(level, frame, |key| key.into()))
    }

    /// Reads the [key](Self::key) of frame 0's row at that level.
    #[inline(always)]
    pub fn with_key<R>(&self, level: u32, frame: &Frame, read: impl FnOnce(&[Value]) -> R) -> R {
        self.keys.with(frame, |whole| with_rolled_up(whole, &self.levels[level as usize], read))
    }

    /// Whether a row has just one group, which holds all its aggregates.
    #[inline(always)]
    pub fn is_simple(&self) -> bool {
        self.is_simple
    }

    /// Counts frame 0's row in or out of a [simple](Self::is_simple) aggregation, and gives its group as it now is.
    #[inline(always)]
    pub fn apply_simple<'g>(
        &self,
        groups: &'g mut Groups,
        row: &Row,
        frame: &Frame,
        entering: bool,
    ) -> (GroupId, GroupView<'g>) {
        let tiers = match groups {
            Groups::One(accumulators) => {
                let accumulators = &mut **accumulators;
                AggregateCode::apply_all(&self.aggregates, accumulators, frame, entering);
                return (GroupId::ONLY, GroupView { accumulators, ..GroupView::default() });
            }
            Groups::Many(tiers) => tiers,
        };
        if entering && !tiers.emptied.is_empty() {
            cold_path();
            self.forget_unused(tiers, frame);
        }
        let (tier, emptied) = (&mut tiers.tiers[0], &mut tiers.emptied);
        let id = match self.keys.slot(frame) {
            Some(key) => tier.locate(key, &self.aggregates, row, entering),
            None => {
                cold_path();
                self.locate_by_any_key(tier, row, frame)
            }
        };
        let roster = self.rostered.map(|passage| enrol(&mut tier.rosters, id, row, passage.or_leaves(entering), frame));
        let (group, id) = (&mut tier.groups[id], GroupId { level: 0, id });
        let accumulators = group.count(id, &self.aggregates, frame, entering, emptied);
        (id, GroupView { accumulators, roster, ..GroupView::default() })
    }

    /// As [`apply_simple`](Self::apply_simple), for callers that are not worth a copy of it.
    #[inline(never)]
    pub fn apply_apart(&self, groups: &mut Groups, frame: &Frame, row: &Row) -> GroupId {
        self.apply_simple(groups, row, frame, frame.inserting).0
    }

    /// Counts frame 0's row in and `old` out of a simple aggregation, and gives the former's group.
    #[inline(always)]
    pub fn exchange<'g>(&self, groups: &'g mut Groups, new: &Frame, old: &Row) -> GroupView<'g> {
        let leaving = Frame { inserting: false, ..new.scope.on(old) };
        let Groups::One(accumulators) = groups else { return self.exchange_in_groups(groups, new, &leaving) };
        let accumulators = &mut **accumulators;
        if !(self.leaves_no_trace && new.row.is_some_and(|new| new.identity() == old.identity())) {
            for (code, accumulator) in self.aggregates.iter().zip(&mut *accumulators) {
                code.apply(accumulator, new, true);
                code.apply(accumulator, &leaving, false);
            }
        }
        GroupView { accumulators, ..GroupView::default() }
    }

    fn exchange_in_groups<'g>(&self, groups: &'g mut Groups, new: &Frame, old: &Frame) -> GroupView<'g> {
        let [gained, _] =
            [new, old].map(|frame| frame.row.map_or(GroupId::ONLY, |row| self.apply_apart(groups, frame, row)));
        let Groups::Many(tiers) = groups else { unreachable!("it has keys") };
        let Tier { groups, rosters, .. } = &tiers.tiers[0];
        GroupView {
            accumulators: &groups[gained.id].accumulators,
            roster: rosters.get(gained.number()),
            ..GroupView::default()
        }
    }

    /// For the group of a row that will soon enter.
    #[inline]
    pub fn scout(&self, groups: &Groups, row: &Row, depth: usize) -> bool {
        let (Groups::Many(tiers), Some(key)) = (groups, self.keys.slot_of(row)) else { return false };
        tiers.tiers[0].groups.scout(key, depth)
    }

    /// For rows that are taken in turn, from the first.
    #[inline(always)]
    pub fn scout_ahead(&self, groups: &Groups, rows: &[Row]) {
        const STRIDE: usize = 4;
        let Some(furthest) = rows.get(3 * STRIDE) else { return };
        prefetch::row(furthest);
        if matches!(groups, Groups::Many(tiers) if tiers.tiers[0].groups.is_large()) {
            (0..2).all(|depth| self.scout(groups, &rows[(2 - depth) * STRIDE], depth));
        }
    }

    #[inline(never)]
    fn locate_by_any_key(&self, tier: &mut Tier, row: &Row, frame: &Frame) -> u32 {
        self.keys.with(frame, |key| tier.locate(key, &self.aggregates, row, frame.inserting))
    }

    /// Counts a row in or out of every group it belongs to, and tells `touched` its group at each level.
    #[inline(always)]
    pub fn apply(
        &self,
        groups: &mut Groups,
        row: &Row,
        entering: bool,
        base: &Frame,
        mut touched: impl FnMut(GroupId),
    ) {
        let frame = Frame { inserting: entering, ..base.push(row) };
        let tiers = match groups {
            Groups::Many(tiers) if !self.is_simple => tiers,
            _ => return touched(self.apply_simple(groups, row, &frame, entering).0),
        };
        if entering && (!tiers.emptied.is_empty() || self.reclaim.is_some()) {
            self.forget_unused(tiers, base);
        }
        self.keys.with(&frame, |whole| {
            for (level, rolled_up) in (0..).zip(&self.levels) {
                let apply = |key: &[Value]| tiers.apply(level, key, &self.aggregates, row, &frame);
                touched(with_rolled_up(whole, rolled_up, apply));
            }
        });
        if !self.locals.is_empty() {
            self.apply_locals(tiers, row, &frame);
        }
    }

    /// [Applies](Self::apply) rows that all enter or all leave. A batch can be larger than the cache, so it looks ahead.
    #[inline(always)]
    pub fn apply_each<'r, const ENTERING: bool>(
        &self,
        groups: &mut Groups,
        rows: &'r [Row],
        base: &Frame,
        touched: impl FnMut(GroupId, &'r Row),
    ) {
        if !rows.is_empty() {
            self.apply_some::<ENTERING>(groups, rows, base, touched);
        }
    }

    #[inline(never)]
    fn apply_some<'r, const ENTERING: bool>(
        &self,
        groups: &mut Groups,
        rows: &'r [Row],
        base: &Frame,
        mut touched: impl FnMut(GroupId, &'r Row),
    ) {
        if !self.is_simple {
            return rows.iter().for_each(|row| self.apply(groups, row, ENTERING, base, |group| touched(group, row)));
        }
        let mut frame = Frame { inserting: ENTERING, ..base.push_slots(&[]) };
        for (at, row) in rows.iter().enumerate() {
            self.scout_ahead(groups, &rows[at..]);
            (frame.slots, frame.row) = (row.values(), Some(row));
            touched(self.apply_simple(groups, row, &frame, ENTERING).0, row);
        }
    }

    /// Counts all rows out at once, if `leaving` is how many there are: a batch then costs half as much. Says whether it did.
    /// The caller vouches that only rows that have entered leave, and must [note](Self::note_emptied) the outcome.
    pub fn turn_over(&self, groups: &mut Groups, leaving: usize, base: &Frame) -> bool {
        let (Groups::Many(tiers), true) = (groups, self.is_simple) else { return false };
        // Counting the rows must not cost more than the step.
        if leaving < 2 * tiers.tiers[0].groups.len() || !self.aggregates.iter().all(|aggregate| aggregate.forgets) {
            return false;
        }
        self.forget_unused(tiers, base);
        let tier = &mut tiers.tiers[0];
        if tier.groups.unordered().map(|group| group.rows).sum::<i64>() != leaving as i64 {
            return false;
        }
        for group in tier.groups.unordered_mut() {
            (group.accumulators, group.rows) = (AggregateCode::start_all(&self.aggregates), 0);
        }
        tier.rosters.fill_with(|| Roster::EMPTY);
        (tier.held, tier.any_left) = (0, false);
        tier.expected.clear();
        true
    }

    /// After a [turnover](Self::turn_over) and the rows that entered with it, tells `touched` the groups that those which
    /// left have emptied. It says whether a group is new to it.
    pub fn note_emptied<'r>(
        &self,
        groups: &mut Groups,
        left: &'r [Row],
        base: &Frame,
        mut touched: impl FnMut(GroupId, &'r Row) -> bool,
    ) {
        let Groups::Many(tiers) = groups else { return };
        let (tier, mut rows) = (&tiers.tiers[0].groups, left.iter());
        let mut empty = tier.unordered().filter(|group| group.rows == 0).count();
        while let Some(row) = rows.next().filter(|_| empty > 0) {
            let id = tier.find(self.keys.eval(&base.push(row), &mut None)).filter(|&id| tier[id].rows == 0);
            if let Some(group) = id.map(|id| GroupId { level: 0, id }).filter(|&group| touched(group, row)) {
                tiers.emptied.push(group);
                empty -= 1;
            }
        }
    }

    #[inline(never)]
    fn apply_locals(&self, tiers: &mut Tiers, row: &Row, frame: &Frame) {
        for (local, tier) in self.locals.iter().zip(self.levels()..) {
            local.keys.with(frame, |key| tiers.apply(tier, key, &local.aggregate, row, frame));
        }
    }

    #[inline(never)]
    fn forget_unused(&self, tiers: &mut Tiers, base: &Frame) {
        const AHEAD: usize = 4;
        for (at, &GroupId { level, id }) in tiers.emptied.iter().enumerate() {
            if let Some((soon, later)) = tiers.emptied.get(at + AHEAD).zip(tiers.emptied.get(at + 2 * AHEAD)) {
                tiers.tiers[later.level as usize].groups.prefetch(later.id);
                tiers.tiers[soon.level as usize].groups.prefetch_removal(soon.id);
            }
            let Tier { groups: tier, rosters, .. } = &mut tiers.tiers[level as usize];
            // An aggregate over everything lasts, as it does without a `group by`.
            if tier.by_id(id).is_some_and(|group| group.rows <= 0) && !tier.key(id).is_empty() {
                tier.remove(id);
                rosters.get_mut(id as usize).into_iter().for_each(|roster| *roster = Roster::EMPTY);
            }
        }
        tiers.emptied.clear();
        let Some((age, often)) = &self.reclaim else { return };
        let now = base.now();
        if tiers.next_sweep.is_none_or(|due| due <= now) {
            tiers.next_sweep = Some(now.saturating_add(often.eval(base).unwrap_or(0)));
            let age = age.eval(base).unwrap_or(Time::MAX);
            for Tier { groups: tier, .. } in &mut tiers.tiers {
                for id in tier.ids() {
                    if now.saturating_sub(tier[id].updated) > age {
                        tier.remove(id);
                    }
                }
            }
        }
    }

    /// The group of frame 0's row at that level, if it has one now.
    pub fn find(&self, groups: &Groups, level: u32, frame: &Frame) -> GroupId {
        let Groups::Many(tiers) = groups else { return GroupId::ONLY };
        let id = self.with_key(level, frame, |key| tiers.tiers[level as usize].groups.find(key));
        GroupId { level, id: id.unwrap_or(GroupId::ABSENT) }
    }

    /// A row of every group, level by level and oldest first.
    pub fn examples<'g>(&self, groups: &'g Groups) -> Vec<(u32, &'g Row)> {
        let Groups::Many(tiers) = groups else { return Vec::new() };
        let of_level = |(level, tier): (u32, &'g Tier)| {
            tier.groups.iter().filter(|(_, group)| group.rows > 0).map(move |(_, group)| (level, &group.example))
        };
        (0..self.levels()).zip(&tiers.tiers).flat_map(of_level).collect()
    }

    /// Runs `read` on the frame with the group's aggregates in view.
    #[inline(always)]
    pub fn view<R>(&self, groups: &Groups, group: GroupId, frame: Frame, read: impl FnOnce(&Frame) -> R) -> R {
        let plain = self.locals.is_empty() && self.table.is_none();
        let view = match groups {
            Groups::One(accumulators) if plain => GroupView { accumulators, ..GroupView::default() },
            Groups::Many(tiers) if plain && group.id != GroupId::ABSENT => {
                let Tier { groups: tier, rosters, .. } = &tiers.tiers[group.level as usize];
                let rolled_up = &self.levels[group.level as usize];
                GroupView {
                    accumulators: &tier[group.id].accumulators,
                    key: tier.key(group.id),
                    rolled_up,
                    scattered: &[],
                    roster: rosters.get(group.number()),
                }
            }
            _ => return self.view_scattered(groups, group, frame, read),
        };
        read(&frame.in_group(&view))
    }

    /// As [`view`](Self::view), for the group of a simple aggregation that has that key; with no key, for no rows.
    #[inline]
    pub fn view_by_key(&self, groups: &Groups, key: Option<&[Value]>, frame: Frame, read: impl FnOnce(&Frame)) {
        let Groups::Many(tiers) = groups else { return };
        let empty;
        let accumulators = match key.and_then(|key| tiers.tiers[0].groups.get(key)) {
            Some(group) => &group.accumulators,
            None => {
                empty = AggregateCode::start_all(&self.aggregates);
                &empty
            }
        };
        read(&frame.in_group(&GroupView { accumulators, ..GroupView::default() }));
    }

    #[inline(never)]
    fn view_scattered<R>(&self, groups: &Groups, group: GroupId, frame: Frame, read: impl FnOnce(&Frame) -> R) -> R {
        let mut room = None;
        let key = self.key(group.level, &frame, &mut room);
        let tier = |tier: usize| {
            if let Groups::Many(tiers) = groups { tiers.tiers.get(tier).map(|tier| &tier.groups) } else { None }
        };
        let own = match groups {
            Groups::One(accumulators) => Some(accumulators),
            Groups::Many(_) => {
                tier(group.level as usize).and_then(|tier| tier.get(key)).map(|group| &group.accumulators)
            }
        };
        let empty = if own.is_some() { Accumulators::new() } else { AggregateCode::start_all(&self.aggregates) };

        let local_groups = self.locals.iter().zip(self.levels.len()..);
        let found: SmallVec<[_; 2]> = local_groups
            .map(|(local, at)| {
                let group = tier(at).and_then(|tier| local.keys.with(&frame, |key| tier.get(key)));
                group.ok_or_else(|| local.aggregate[0].start())
            })
            .collect();
        let mut scattered: SmallVec<[_; 8]> = own.unwrap_or(&empty).iter().collect();
        for (local, found) in self.locals.iter().zip(&found) {
            scattered.insert(local.index, found.as_ref().map_or_else(|empty| empty, |group| &group.accumulators[0]));
        }
        scattered.extend(found.iter().flatten().filter_map(|group| group.accumulators.get(1)));
        if let Some((table, slots)) = &self.table {
            let table = &frame.scope.world.stores[*table];
            scattered
                .extend(slots.iter().map_while(|&slot| table.accumulator_or_empty(key, slot, frame.scope.partition)));
        }
        let rolled_up = &self.levels[group.level as usize];
        // A group that has a roster comes this way only if it is absent.
        let nobody = Roster::EMPTY;
        let roster = self.rostered.map(|_| &nobody);
        read(&frame.in_group(&GroupView { accumulators: &[], scattered: &scattered, key, rolled_up, roster }))
    }

    pub fn save(&self, groups: &Groups, to: &mut Writer) {
        match groups {
            Groups::One(accumulators) => Accumulator::save_all(accumulators, to),
            Groups::Many(tiers) => {
                to.put(&tiers.next_sweep);
                for tier in &tiers.tiers {
                    let ids = self.rostered.map(|_| tier.groups.ids());
                    let mut rosters = ids.iter().flatten().map(|&id| &tier.rosters[id as usize]);
                    tier.groups.save_with(to, |group, to| {
                        Accumulator::save_all(&group.accumulators, to);
                        rosters.next().into_iter().for_each(|roster| to.put(roster));
                        to.put_plain(&(group.rows, group.updated));
                        to.put(&group.example);
                    });
                }
            }
        }
    }

    pub fn load(&self, groups: &mut Groups, from: &mut Reader) -> Loaded {
        let tiers = match groups {
            Groups::One(accumulators) => return Accumulator::load_all(accumulators, from),
            Groups::Many(tiers) => tiers,
        };
        tiers.next_sweep = from.get()?;
        let codes =
            self.levels.iter().map(|_| &*self.aggregates).chain(self.locals.iter().map(|local| &local.aggregate[..]));
        for ((Tier { groups: tier, rosters, held, .. }, codes), level) in tiers.tiers.iter_mut().zip(codes).zip(0..) {
            rosters.clear();
            *tier = Keyed::load_with(from, |from| {
                let mut accumulators = AggregateCode::start_all(codes);
                Accumulator::load_all(&mut accumulators, from)?;
                rosters.extend(self.rostered.map(|_| from.get::<Roster>()).transpose()?);
                let (rows, updated) = from.get()?;
                Ok(Group { accumulators, rows, updated, example: from.get()? })
            })?;
            *held = tier.unordered().fold(0, |held, group| group.rows.max(0).saturating_add(held)) as usize;
            tiers
                .emptied
                .extend(tier.ids().into_iter().filter(|&id| tier[id].rows <= 0).map(|id| GroupId { level, id }));
        }
        Ok(())
    }
}

impl Groups {
    #[inline(always)]
    pub fn prefetch(&self, group: GroupId) {
        if let Self::Many(tiers) = self {
            tiers.tiers[group.level as usize].groups.prefetch(group.id);
        }
    }
}

impl GroupId {
    const ABSENT: u32 = u32::MAX;
    pub const ONLY: Self = Self { level: 0, id: 0 };

    pub fn is_absent(self) -> bool {
        self.id == Self::ABSENT
    }

    /// Small, and different for the groups of one level.
    #[inline(always)]
    pub fn number(self) -> usize {
        self.id as usize
    }
}

impl Tiers {
    #[inline(never)]
    fn apply(&mut self, level: u32, key: &[Value], aggregates: &[AggregateCode], row: &Row, frame: &Frame) -> GroupId {
        let tier = &mut self.tiers[level as usize];
        let id = GroupId { level, id: tier.locate(key, aggregates, row, frame.inserting) };
        let group = &mut tier.groups[id.id];
        group.count(id, aggregates, frame, frame.inserting, &mut self.emptied);
        group.updated = frame.now();
        id
    }
}

/// Reads a key with nulls for the parts that are rolled up.
#[inline(always)]
fn with_rolled_up<R>(whole: &[Value], rolled_up: &[bool], read: impl FnOnce(&[Value]) -> R) -> R {
    let parts = || whole.iter().zip(rolled_up).map(|(part, rolled_up)| Some(part).filter(|_| !rolled_up));
    let (mut few, many): (_, KeyBuffer);
    read(match rolled_up.len() {
        0 => whole,
        count @ ..=Lent::ROOM => {
            few = Lent::default();
            parts().enumerate().for_each(|(at, part)| part.into_iter().for_each(|part| few.lend(at, part)));
            few.first(count)
        }
        _ => {
            many = parts().map(|part| part.cloned().into()).collect();
            &many
        }
    })
}

#[inline(never)]
fn enrol<'r>(rosters: &'r mut Vec<Roster>, group: u32, row: &Row, passage: Passage, frame: &Frame) -> &'r Roster {
    if rosters.len() <= group as usize {
        rosters.resize_with(group as usize + 1, || Roster::EMPTY);
    }
    let roster = &mut rosters[group as usize];
    roster.witness(row, passage, frame.scope.world);
    roster
}

impl Group {
    #[inline(always)]
    fn count(
        &mut self,
        id: GroupId,
        aggregates: &[AggregateCode],
        frame: &Frame,
        entering: bool,
        emptied: &mut Vec<GroupId>,
    ) -> &[Accumulator] {
        let accumulators = &mut *self.accumulators;
        AggregateCode::apply_all(aggregates, accumulators, frame, entering);
        self.rows += if entering { 1 } else { -1 };
        if self.rows <= 0 {
            cold_path();
            emptied.push(id);
        }
        accumulators
    }
}

impl Tier {
    #[inline(always)]
    fn locate(&mut self, key: &[Value], aggregates: &[AggregateCode], row: &Row, entering: bool) -> u32 {
        if !entering
            && let Some(id) = self.next_to_leave()
            && self.groups.has_at(id, key)
        {
            return id;
        }
        let id = match self.groups.find(key) {
            Some(id) => id,
            None => {
                cold_path();
                self.add(key, aggregates, row)
            }
        };
        self.held += usize::from(entering);
        if entering && self.any_left {
            self.expected.push_back(id);
        }
        id
    }

    #[inline(never)]
    fn add(&mut self, key: &[Value], aggregates: &[AggregateCode], row: &Row) -> u32 {
        self.groups.find_or_insert(key, || Group {
            accumulators: AggregateCode::start_all(aggregates),
            rows: 0,
            updated: 0,
            example: row.clone(),
        })
    }

    #[inline(always)]
    fn next_to_leave(&mut self) -> Option<u32> {
        const AHEAD: usize = 4;
        (self.held, self.any_left) = (self.held.saturating_sub(1), true);
        if self.expected.len() <= self.held {
            return None;
        }
        if let Some(&soon) = self.expected.get(AHEAD) {
            self.groups.prefetch(soon);
            if !self.rosters.is_empty() {
                prefetch::item(&self.rosters, soon as usize);
            }
        }
        self.expected.pop_front()
    }
}
