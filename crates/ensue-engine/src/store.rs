//! Named windows and tables: rows that many statements search and change.

mod table;
mod unique;
mod view;

use std::sync::Arc;

use ensue_model::plan::{self, Expr, ExprKind, NamedWindow};
use ensue_model::{Row, Schema, Value};
pub(crate) use table::IntoTableCode;
use table::{TableCode, TableState};

use crate::agenda::{Job, Urgency};
use crate::aggregate::Accumulator;
use crate::expr::{Compiled, Compiler, Condition, Frame, KeyCode, Scope};
use crate::pool::Changes;
use crate::row_set::{IndexCode, IndexCodes, Lookup, Request, RowSet};
use crate::snapshot::{Loaded, Reader, Writer};
use crate::source::WINDOW_NODE;
use crate::timers::TimerId;
use crate::window::{Admission, AnyWindow, Window, WindowCode};
use crate::world::{PerPartition, World};
use crate::{StatementId, Target, Turn};

/// The port of a named window's timer.
pub(crate) const STORE_PORT: u32 = u32::MAX - 1;

/// The partition from which a query sees the rows of all.
pub(crate) const EVERY_PARTITION: u32 = u32::MAX;

pub(crate) struct Store {
    pub schema: Schema,
    pub modelled_on: Option<Schema>,
    context: Option<usize>,
    /// The statement that created it, and outputs a named window's changes.
    statement: StatementId,
    is_view: bool,
    kind: Kind,
    indexes: IndexCodes,
    /// The indexes that allow no two rows the same keys, by the statement that made each.
    pub unique: Vec<(StatementId, (usize, Arc<IndexCode>))>,
    /// The keys by which the window itself keeps one row of several.
    replacing: Vec<KeyCode>,
    /// The statements and ports that hear of a named window's changes, in the order they are told.
    pub consumers: Vec<(StatementId, u32)>,
    parts: PerPartition<Box<Part>>,
}

enum Kind {
    Window(WindowCode),
    Table(TableCode),
}

struct Part {
    /// Empty unless the store has indexes.
    rows: RowSet,
    holder: Holder,
}

enum Holder {
    Window(AnyWindow, Option<TimerId>),
    Table(TableState),
}

/// A change of one row: an insertion, a deletion, or with both an update.
#[derive(Default)]
pub(crate) struct Edit {
    pub old: Option<Row>,
    pub new: Option<Row>,
    /// The slots of a table's aggregates that are emptied.
    pub resets: Vec<usize>,
}

impl Store {
    pub fn window(plan: &NamedWindow, statement: StatementId, compiler: &mut Compiler) -> Compiled<Self> {
        let mut store =
            Self::new(plan.schema, statement, Kind::Window(WindowCode::new(&plan.window, compiler)?), compiler);
        store.modelled_on = plan.modelled_on;
        // Its steps do not show the batch that it is gathering, which is what can be searched.
        store.indexes.is_closed = store.batches();
        store.replacing = unique::replacing_keys(&plan.window, compiler)?;
        if let plan::Window::Unique(keys) | plan::Window::FirstUnique(keys) = &plan.window {
            store.indexes.own_key = keys.clone();
        }
        Ok(store)
    }

    pub fn table(plan: &plan::Table, statement: StatementId, compiler: &mut Compiler) -> Compiled<Self> {
        let mut store = Self::new(plan.schema, statement, Kind::Table(TableCode::new(plan, compiler)?), compiler);
        store.indexes.volatile = plan.aggregates.iter().map(|aggregate| aggregate.slot).collect();
        let column = |&slot: &usize| Expr::new(ExprKind::Field { frame: 0, slot }, plan.schema.fields[slot].ty);
        store.indexes.own_key = plan.primary_key.iter().map(column).collect();
        Ok(store)
    }

    fn new(schema: Schema, statement: StatementId, kind: Kind, compiler: &Compiler) -> Self {
        let parts = PerPartition::new(compiler.context.is_some());
        Self {
            schema,
            modelled_on: None,
            context: compiler.context,
            statement,
            is_view: schema.is_view(),
            kind,
            indexes: IndexCodes::default(),
            unique: Vec::new(),
            replacing: Vec::new(),
            consumers: Vec::new(),
            parts,
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.kind, Kind::Table(_))
    }

    pub fn batches(&self) -> bool {
        matches!(&self.kind, Kind::Window(code) if code.admission == Admission::InBatches)
    }

    /// The rows that its consumers have been told of, and not yet of their leaving.
    pub fn announced(&self, scope: &Scope) -> Vec<Row> {
        match self.parts.get(scope.partition).map(|part| &part.holder) {
            Some(Holder::Window(window, _)) if self.batches() => window.released(),
            _ => self.rows(scope),
        }
    }

    pub fn is_in_context(&self) -> bool {
        self.context.is_some()
    }

    pub fn creator(&self) -> StatementId {
        self.statement
    }

    fn blank(&self, scope: &Scope) -> Box<Part> {
        let holder = match &self.kind {
            Kind::Window(code) => Holder::Window(code.start(scope), None),
            Kind::Table(_) => Holder::Table(TableState::default()),
        };
        Box::new(Part { rows: RowSet::default(), holder })
    }

    fn as_table(&self, partition: u32) -> Option<(&TableCode, &TableState)> {
        match (&self.kind, &self.parts.get(partition)?.holder) {
            (Kind::Table(code), Holder::Table(state)) => Some((code, state)),
            _ => None,
        }
    }

    pub fn rows(&self, scope: &Scope) -> Vec<Row> {
        if let (Some(context), EVERY_PARTITION) = (self.context, scope.partition) {
            let partitions = scope.world.contexts[context].leaves();
            return partitions.into_iter().flat_map(|partition| self.rows(&Scope { partition, ..*scope })).collect();
        }
        match self.as_table(scope.partition) {
            Some((code, state)) => code.rows(state, scope.world),
            None => self.parts.get(scope.partition).map(|part| part.holder.stored(scope)).unwrap_or_default(),
        }
    }

    pub fn table_row(&self, key: &[Value], scope: &Scope) -> Option<Row> {
        let (code, state) = self.as_table(scope.partition)?;
        code.row(state, key, scope.world)
    }

    pub fn accumulator(&self, key: &[Value], slot: usize, partition: u32) -> Option<&Accumulator> {
        let (code, state) = self.as_table(partition)?;
        code.accumulator(state, key, slot)
    }

    pub fn accumulator_or_empty(&self, key: &[Value], slot: usize, partition: u32) -> Option<&Accumulator> {
        self.accumulator(key, slot, partition).or_else(|| self.as_table(partition)?.0.empty_accumulator(slot))
    }

    /// As [`Lookup::each_candidate`].
    pub fn each_candidate(&self, lookup: &Lookup, frame: &Frame, mut visit: impl FnMut(&Row) -> bool) {
        let Some(part) = self.parts.get(frame.scope.partition) else { return };
        let table = self.as_table(frame.scope.partition);
        let mut visit = |row: &Row| {
            let filled = table.and_then(|(code, state)| code.with_aggregates(state, row, frame.scope.world));
            visit(filled.as_ref().unwrap_or(row))
        };
        lookup.each_candidate_or(&part.rows, frame, &mut visit, |request, visit| {
            match (request, &part.holder) {
                (Request::Key(key), Holder::Window(window, _)) => window.find(key).into_iter().all(visit),
                (Request::Key(key), Holder::Table(state)) => state.stored(key).into_iter().all(visit),
                (Request::All, Holder::Window(window, _)) => window.each_row(frame.scope, visit),
                (Request::All, holder) => holder.stored(frame.scope).iter().all(visit),
            };
        });
    }

    /// For a lookup of that key.
    #[inline]
    pub fn scout(&self, lookup: &Lookup, key: &[Value], depth: usize, partition: u32) -> bool {
        self.parts.get(partition).is_some_and(|part| match &part.holder {
            _ if !lookup.is_by_own_key() => lookup.scout(&part.rows, key, depth),
            Holder::Window(window, _) => window.scout(key, depth),
            Holder::Table(state) => state.scout(key, depth),
        })
    }

    /// As [`Lookup::count`].
    pub fn count(&self, lookup: &Lookup, frame: &Frame) -> Option<usize> {
        let part = self.parts.get(frame.scope.partition)?;
        lookup.count(&part.rows, self.as_table(frame.scope.partition).map(|(_, state)| state.len()), frame)
    }

    /// Visits the rows that meet a condition whose frames beyond the row's are `outer`, until `visit` says to stop.
    pub fn search(&self, lookup: &Lookup, outer: &Frame, mut visit: impl FnMut(&Row) -> bool) {
        self.each_candidate(lookup, &outer.push_slots(&[]), |row| {
            outer.scope.world.faults.spend(1) && (!lookup.residual.holds(&outer.push(row)) || visit(row))
        });
    }

    /// As [`search`](Self::search), for a caller to whom the rows' order means nothing, so that a scan sorts nothing.
    pub fn search_unordered(&self, lookup: &Lookup, outer: &Frame, mut visit: impl FnMut(&Row) -> bool) {
        let Some(part) = self.parts.get(outer.scope.partition).filter(|_| lookup.is_scan()) else {
            return self.search(lookup, outer, visit);
        };
        let mut visit =
            |row: &Row| outer.scope.world.faults.spend(1) && (!lookup.residual.holds(&outer.push(row)) || visit(row));
        match (self.as_table(outer.scope.partition), &part.holder) {
            (Some((code, state)), _) => code.unordered(state, outer.scope.world).all(|row| visit(&row)),
            (_, Holder::Window(window, _)) => window.each_row_unordered(outer.scope, &mut visit),
            _ => true,
        };
    }

    fn index(&self, rows: &mut RowSet, row: &Row, scope: &Scope) {
        if !self.indexes.is_empty() {
            rows.insert(row.clone(), &self.indexes, scope);
        }
    }

    pub fn save(&self, partition: u32, to: &mut Writer) {
        let Some(part) = self.parts.get(partition) else { return };
        part.rows.save(to);
        match &part.holder {
            Holder::Window(window, _) => window.save(to),
            Holder::Table(state) => state.save(to),
        }
    }
}

impl Holder {
    fn stored(&self, scope: &Scope) -> Vec<Row> {
        let mut rows = Vec::new();
        match self {
            Self::Window(window, _) => window.rows(&mut rows, scope),
            Self::Table(state) => rows.extend(state.all_stored().cloned()),
        }
        rows
    }
}

/// Gives `act` the new rows of the edits, and the old.
#[inline(always)]
pub(crate) fn with_rows(edits: &[Edit], turn: &mut Turn, act: impl FnOnce(&[Row], &[Row], &mut Turn)) {
    let mut step = None;
    let (inserted, removed) = match edits {
        [only] => (only.new.as_slice(), only.old.as_slice()),
        _ => {
            let step = step.insert(turn.services.pool.changes());
            step.inserted.extend(edits.iter().filter_map(|edit| edit.new.clone()));
            step.removed.extend(edits.iter().filter_map(|edit| edit.old.clone()));
            (&step.inserted[..], &step.removed[..])
        }
    };
    act(inserted, removed, turn);
    step.into_iter().for_each(|step| turn.services.pool.give_back(step));
}

/// Lends out one partition's rows, so that they can be changed while expressions read the rest of the world.
#[inline(always)]
fn with_part<R>(
    world: &mut World,
    store: usize,
    partition: u32,
    change: impl FnOnce(&Store, &mut Part, &Scope) -> R,
) -> Option<R> {
    let mut part = world.stores[store].parts.take(partition)?;
    let result = change(&world.stores[store], &mut part, &Scope::new(world, partition));
    world.stores[store].parts.put_back(partition, part);
    Some(result)
}

impl World {
    /// Brings a store's indexes in line with the statements that are deployed.
    pub fn reindex(&mut self, store: usize) {
        self.stores[store].indexes.drop_unused();
        for partition in self.stores[store].parts.partitions() {
            with_part(self, store, partition, |store, part, scope| {
                if store.indexes.is_empty() || part.rows.rows().next().is_none() {
                    part.rows = RowSet::default();
                    let stored = (!store.indexes.is_empty()).then(|| part.holder.stored(scope));
                    stored.into_iter().flatten().for_each(|row| part.rows.insert(row, &store.indexes, scope));
                }
                part.rows.reindex(&store.indexes, scope);
            });
        }
    }
}

impl Turn<'_> {
    pub fn open_store(&mut self, store: usize) {
        let part = self.world.stores[store].blank(&Scope::new(self.world, self.partition));
        self.world.stores[store].parts.put(self.partition, part);
        self.change_window(store, |_, _, _| {});
    }

    pub fn close_store(&mut self, store: usize) {
        if let Some(Holder::Window(_, Some(timer))) =
            self.world.stores[store].parts.take(self.partition).map(|part| part.holder)
        {
            self.services.timers.cancel(timer);
        }
    }

    pub fn load_store(&mut self, store: usize, from: &mut Reader) -> Loaded {
        let (code, scope) = (&self.world.stores[store], Scope::new(self.world, self.partition));
        let rows = RowSet::load(from, &code.indexes, &scope)?;
        let holder = match &code.kind {
            Kind::Window(code) => Holder::Window(code.load(from, &scope)?, None),
            Kind::Table(code) => Holder::Table(code.load(from)?),
        };
        self.world.stores[store].parts.put(self.partition, Box::new(Part { rows, holder }));
        self.change_window(store, |_, _, _| {});
        Ok(())
    }

    /// Faults if rows that are already in the store break one of its unique indexes.
    pub fn check_unique(&mut self, store: usize) {
        with_part(self.world, store, self.partition, |store, part, scope| {
            let edit = |row: Row| Edit { old: Some(row.clone()), new: Some(row), ..Edit::default() };
            store.admits(part, &part.holder.stored(scope).into_iter().map(edit).collect::<Vec<_>>(), scope)
        });
    }

    /// Makes all of the edits, or if they would give two rows the same unique key, faults and makes none.
    pub fn edit_store(&mut self, store: usize, edits: &[Edit], trigger: Option<&Row>) -> bool {
        if self.world.stores[store].is_view {
            return self.edit_view(edits, trigger);
        }
        let is_table = self.world.stores[store].is_table();
        if is_table || !self.world.stores[store].unique.is_empty() {
            let admitted = with_part(self.world, store, self.partition, |store, part, scope| {
                let admitted = store.admits(part, edits, scope);
                if admitted {
                    table::edit(store, part, edits, scope);
                }
                admitted
            });
            if is_table || admitted != Some(true) {
                return admitted == Some(true);
            }
        }
        with_rows(edits, self, |inserted, removed, turn| {
            turn.change_window(store, |window, scope, out| window.update(inserted, removed, scope, out));
        });
        true
    }

    pub fn insert_into_store(&mut self, store: usize, row: &Row) {
        self.edit_store(store, &[Edit { new: Some(row.clone()), ..Edit::default() }], None);
    }

    /// The named window's timer has fired.
    pub fn expire_window(&mut self, store: usize) {
        if let Some(Holder::Window(_, timer)) =
            self.world.stores[store].parts.get_mut(self.partition).map(|part| &mut part.holder)
        {
            *timer = None;
        }
        // Unlike a statement's own window, it reports all its groups in one step.
        self.change_window(store, |window, scope, out| {
            while window.deadline().is_some_and(|deadline| deadline <= scope.world.now) {
                window.expire(scope, out);
            }
        });
    }

    /// Lets a named window take a step, and tells its indexes, its subscribers and its consumers.
    pub fn change_window(&mut self, store: usize, change: impl FnOnce(&mut dyn Window, &Scope, &mut Changes)) {
        let (mut out, timers) = (self.services.pool.changes(), &mut self.services.timers);
        let partition = if self.world.stores[store].is_in_context() { self.partition } else { 0 };
        with_part(self.world, store, partition, |store, part, scope| {
            let Holder::Window(window, timer) = &mut part.holder else { return };
            change(&mut **window, scope, &mut out);
            if !store.indexes.is_empty() {
                out.inserted.iter().for_each(|row| part.rows.insert(row.clone(), &store.indexes, scope));
                out.removed.iter().for_each(|row| _ = part.rows.remove(row, &store.indexes, scope));
            }
            timers.keep(
                timer,
                window.deadline(),
                Target { statement: store.statement, partition, port: STORE_PORT, node: WINDOW_NODE },
            );
        });
        let Store { statement, context, ref consumers, .. } = self.world.stores[store];
        if !out.inserted.is_empty() || !out.removed.is_empty() {
            self.sink.rows(statement, self.world.now, &out.inserted, &out.removed);
        }
        if out.any() && !consumers.is_empty() {
            let by = Some(self.statement).filter(|&by| by != statement);
            self.services.agenda.push(
                Job::StoreChanged { store, partition: self.world.incarnation(context, partition), changes: out },
                Urgency::Consumers,
                by,
            );
        } else {
            self.services.pool.give_back(out);
        }
    }
}

impl Compiler<'_> {
    pub fn with_store_indexes<T>(&mut self, store: usize, compile: impl FnOnce(&mut IndexCodes, &mut Self) -> T) -> T {
        let mut indexes = std::mem::take(&mut self.world.stores[store].indexes);
        let compiled = compile(&mut indexes, self);
        self.world.stores[store].indexes = indexes;
        self.stores_searched.push(store);
        compiled
    }

    /// For a condition whose frame 0 is the stored row.
    pub fn store_lookup(&mut self, store: usize, conjuncts: Vec<&Expr>, nulls_match: bool) -> Compiled<Lookup> {
        self.with_store_indexes(store, |indexes, compiler| Lookup::of_rows(conjuncts, nulls_match, indexes, compiler))
    }

    /// A consumer's filter. In a context that partitions a store from outside it, each partition takes only its own rows.
    pub fn store_condition(&mut self, store: usize, condition: Option<&Expr>) -> Compiled<Condition> {
        let store = &self.world.stores[store];
        let (keys, mut conditions) =
            if store.is_in_context() { Default::default() } else { self.restrictions_on(store.schema) };
        conditions.extend(keys.into_iter().map(|key| key.conjunct).chain(condition.cloned()));
        self.condition(Expr::all(conditions).as_ref())
    }
}
