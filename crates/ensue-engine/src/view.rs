//! Keyed views.
//!
//! A view's rows are in a [store](crate::store) that keeps one for each key, so whatever reads a named window reads a
//! view. What differs is how it changes:
//!
//! 1. A [block](write) of changes to base views is checked as a whole and made at once, but nobody is told. Each view
//!    remembers the row that every key it touched had before. Windows that views read only note their steps.
//! 2. When the statements have done all that the event or instant caused, the views [settle](settle) in order of
//!    deployment, which is an order of dependency. Each runs its [query](query) over the net changes of its sources, once.
//! 3. Only then does each publish its own net change. Writes that this causes begin the next cycle.
//!
//! A snapshot holds a view's rows, and the rows that its windows have given it. The operators are rebuilt from those,
//! which cannot show, since results depend on no order and are published in order of key.

mod causes;
mod keys;
mod outer_join;
mod query;
mod settle;
mod top;
mod write;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ensue_model::origin::Parents;
use ensue_model::plan::{self, Expr, ExprKind, NamedWindow};
use ensue_model::{Row, Schema};
use foldhash::HashMap;
pub use write::RefusedChange;

use self::query::{QueryCode, QueryState};
use crate::agenda::{Agenda, Cause, Job, Urgency};
use crate::collections::{Keyed, RowQueue};
use crate::expr::{Compiled, Compiler, KeyBuffer, Scope};
use crate::filter::StreamId;
use crate::snapshot::{Loaded, Reader, Writer};
use crate::source::{SourceCode, SourceState};
use crate::store::Store;
use crate::{StatementId, Turn};

pub(crate) struct ViewCode {
    pub store: usize,
    query: Option<QueryCode>,
}

/// The state of every view.
#[derive(Default)]
pub(crate) struct Views {
    by_store: HashMap<usize, View>,
    /// By the schema of its rows, and of the changes that it takes.
    stores: HashMap<Schema, usize>,
    /// The ranks and stores of those that must settle. Unless it is empty, the agenda has a job for it.
    unsettled: BinaryHeap<Reverse<(u64, usize)>>,
    made: u64,
}

struct View {
    statement: StatementId,
    /// Higher than those of the views that it reads.
    rank: u64,
    len: usize,
    /// The views that read it, and as which of their sources.
    readers: Vec<(usize, usize)>,
    /// The stream of its new rows, and that of all its changes.
    streams: [(StreamId, Schema); 2],
    /// While it is unsettled, the longest history among its changes.
    cause: Option<Cause>,
    /// The keys that have been written since the view last settled.
    before: Keyed<Written>,
    written: Vec<u32>,
    /// If causes are tracked, what has changed its sources since then.
    prompts: Parents,
    /// What has entered and left its sources since then.
    noted: Vec<(usize, Delta)>,
    /// For each source that is not a view, the rows that it has given.
    held: Vec<Option<RowQueue>>,
    query: Option<Box<QueryState>>,
}

struct Written {
    /// What the key had.
    old: Option<Row>,
    /// The change or the trigger that last deleted its row, if that may have a header or causes.
    deleter: Option<Row>,
}

/// A row that enters or leaves.
struct Delta {
    row: Row,
    enters: bool,
}

impl Delta {
    /// The inserted rows come first, since a step can remove one of them.
    fn of<'r>(inserted: &'r [Row], removed: &'r [Row]) -> impl Iterator<Item = Self> + 'r {
        let each = |rows: &'r [Row], enters| rows.iter().map(move |row| Self { row: row.clone(), enters });
        each(inserted, true).chain(each(removed, false))
    }
}

fn values_at(row: &Row, slots: &[usize]) -> KeyBuffer {
    slots.iter().map(|&slot| row.values()[slot].clone()).collect()
}

/// The store of the view that the source reads, if it reads one.
fn view_read(source: &SourceCode) -> Option<usize> {
    source.store().filter(|origin| !origin.consumes).map(|origin| origin.store)
}

impl ViewCode {
    pub fn new(
        plan: &plan::View,
        id: StatementId,
        sources: &mut Vec<SourceCode>,
        compiler: &mut Compiler,
    ) -> Compiled<Self> {
        let plan::View { name, schema, query, limit_by } = plan;
        let query = query.as_ref().map(|select| QueryCode::new(select, limit_by, sources, compiler)).transpose()?;
        let column = |&slot: &usize| Expr::new(ExprKind::Field { frame: 0, slot }, schema.fields[slot].ty);
        let window = plan::Window::Unique(schema.key().iter().map(column).collect());
        let rows = NamedWindow { name: name.clone(), schema: *schema, window, modelled_on: None, initial: None };
        let store = Store::window(&rows, id, compiler)?;
        Ok(Self { store: compiler.world.stores.insert(name, store), query })
    }

    /// A derived view starts with the result of what its sources hold, which is not news to anyone.
    pub fn start(&self, sources: &[SourceCode], states: &[SourceState], turn: &mut Turn) {
        turn.open_store(self.store);
        let scope = Scope::new(turn.world, 0);
        let held = |(source, state): (&SourceCode, _)| source.announced(state, &scope);
        let results = self.open(sources, sources.iter().zip(states).map(held).collect(), turn);
        let view = turn.services.views.get(self.store);
        view.len = results.len();
        results.into_iter().for_each(|row| turn.world.replace_in_view(self.store, None, Some(&row)));
    }

    pub fn save(&self, to: &mut Writer, views: &Views) {
        let Some(view) = views.by_store.get(&self.store) else { return };
        to.put_all(&view.held, |to, held| to.put_all(held.iter().flat_map(RowQueue::rows), Writer::put));
    }

    /// Its store has been loaded. Those rows stay, since the statements that read the view know them by identity.
    pub fn load(&self, sources: &[SourceCode], from: &mut Reader, turn: &mut Turn) -> Loaded {
        let mut held: Vec<Vec<Row>> = from.get()?;
        held.resize(sources.len(), Vec::new());
        self.open(sources, held, turn);
        turn.services.views.get(self.store).len = turn.world.stores[self.store].rows(&Scope::new(turn.world, 0)).len();
        Ok(())
    }

    /// Makes the view known, and gives its query's result. `held` has the rows of the sources that are not views.
    fn open(&self, sources: &[SourceCode], held: Vec<Vec<Row>>, turn: &mut Turn) -> Vec<Row> {
        let (views, scope) = (&mut turn.services.views, Scope::new(turn.world, 0));
        let schema = scope.world.stores[self.store].schema;
        views.made += 1;
        let mut view = View {
            statement: turn.statement,
            rank: views.made,
            len: 0,
            readers: Vec::new(),
            streams: [schema, schema.view_changes()].map(|schema| (turn.services.filters.stream(schema), schema)),
            cause: None,
            before: Keyed::default(),
            written: Vec::new(),
            prompts: Parents::new(),
            noted: Vec::new(),
            held: sources.iter().map(|source| view_read(source).is_none().then(RowQueue::default)).collect(),
            query: None,
        };
        for (number, (source, mut rows)) in sources.iter().zip(held).enumerate() {
            if let Some(store) = view_read(source) {
                views.by_store.get_mut(&store).into_iter().for_each(|read| read.readers.push((self.store, number)));
                rows = scope.world.stores[store].rows(&scope);
            }
            view.note(number, &rows, &[]);
        }
        let mut results = Vec::new();
        if let Some(code) = &self.query {
            let (state, pool) =
                (view.query.insert(code.start(&scope, &mut turn.services.pool)), &mut turn.services.pool);
            code.step(state, sources, &mut std::mem::take(&mut view.noted), &scope, pool);
            state.take_results(|_| None, scope.world, |_, new| results.extend(new));
        }
        views.stores.extend([schema].into_iter().chain(schema.view_input()).map(|schema| (schema, self.store)));
        views.by_store.insert(self.store, view);
        results
    }

    pub fn stop(&self, turn: &mut Turn) {
        let views = &mut turn.services.views;
        views.by_store.remove(&self.store);
        views.stores.retain(|_, store| *store != self.store);
        views.unsettled.retain(|Reverse((_, store))| *store != self.store);
        views.by_store.values_mut().for_each(|view| view.readers.retain(|(reader, _)| *reader != self.store));
        turn.close_store(self.store);
    }

    /// A step of a window or a named window that the view reads.
    pub fn note(&self, source: usize, inserted: &[Row], removed: &[Row], turn: &mut Turn) {
        let crate::Services { views, agenda, .. } = turn.services;
        let view = views.get(self.store);
        view.note(source, inserted, removed);
        if turn.world.tracks_causes {
            inserted.iter().for_each(|row| row.as_parents(&mut |parent| view.prompts.push(parent)));
        }
        views.schedule(self.store, agenda.cause, agenda);
    }
}

impl Views {
    pub fn store_of(&self, schema: Schema) -> Option<usize> {
        self.stores.get(&schema).copied()
    }

    pub fn len_of(&self, store: usize) -> usize {
        self.by_store.get(&store).map_or(0, |view| view.len)
    }

    /// Tells the views that read it, if it is a view, that these rows have left.
    pub fn take_back(&mut self, store: usize, rows: &[Row], agenda: &mut Agenda) {
        for (reader, source) in self.by_store.get(&store).map(|view| view.readers.clone()).unwrap_or_default() {
            self.get(reader).note(source, &[], rows);
            self.schedule(reader, agenda.cause, agenda);
        }
    }

    fn get(&mut self, store: usize) -> &mut View {
        self.by_store.get_mut(&store).expect("a view is known from its start until it stops")
    }

    fn schedule(&mut self, store: usize, cause: Cause, agenda: &mut Agenda) {
        if self.unsettled.is_empty() {
            agenda.queue(Job::Views, Urgency::Views, cause);
        }
        self.unsettle(store, cause);
    }

    fn unsettle(&mut self, store: usize, cause: Cause) {
        let view = self.get(store);
        let (rank, earlier) = (view.rank, view.cause);
        view.cause = Some(earlier.map_or(cause, |earlier| earlier.longer(cause)));
        self.unsettled.extend(earlier.is_none().then_some(Reverse((rank, store))));
    }
}

impl View {
    fn note(&mut self, source: usize, inserted: &[Row], removed: &[Row]) {
        for delta in Delta::of(inserted, removed) {
            let counts = match &mut self.held[source] {
                Some(held) if delta.enters => {
                    held.push(delta.row.clone(), ());
                    true
                }
                Some(held) => held.remove(&delta.row).is_some(),
                None => true,
            };
            self.noted.extend(counts.then_some((source, delta)));
        }
    }
}
