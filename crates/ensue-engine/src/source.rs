//! Where a statement's rows come from: a filter, a pattern or a named window, and then perhaps a data window.

mod history;

use ensue_model::plan::{Expr, Origin, Source, Window as Plan};
use ensue_model::{Row, Time};
use history::History;
use smallvec::SmallVec;

use crate::collections::NONE;
use crate::expr::{Compiled, Compiler, Condition, Scope, ValueCode};
use crate::filter::{FilterCode, FilterIndex, ListenerId};
use crate::pattern::{PatternCode, PatternState, Run};
use crate::pool::Changes;
use crate::row_set::Lookup;
use crate::snapshot::{Loaded, Reader, Writer};
use crate::subquery::SubqueryState;
use crate::timers::TimerId;
use crate::window::{self, AnyWindow, Window, WindowCode};
use crate::{Services, Target, Turn};

/// The node of a timer that belongs to a source's window rather than to its pattern.
pub(crate) const WINDOW_NODE: u32 = NONE;

pub(crate) struct SourceCode {
    pub origin: OriginCode,
    window: Option<WindowCode>,
    /// The distances that `prior` is used with.
    pub priors: Vec<usize>,
    pub keeps_last: bool,
    /// Whether an event can change when its window is next due.
    pub is_timed: bool,
    /// Whether its window may insert rows when it is due.
    pub inserts_on_time: bool,
    /// Once its window is due at some time, no event changes that.
    keeps_deadline: bool,
    is_sliding: bool,
}

pub(crate) enum OriginCode {
    Stream(FilterCode),
    Pattern(PatternCode),
    Store(StoreOrigin),
}

pub(crate) struct StoreOrigin {
    pub store: usize,
    pub condition: Condition,
    contained: Option<ValueCode>,
    /// Whether it is told of each change, rather than searched when needed.
    pub consumes: bool,
    /// Finds the only rows that a query can want.
    lookup: Option<Lookup>,
}

/// An instance's sources, by port.
pub(crate) type Sources = SmallVec<[SourceState; 1]>;

#[derive(Default)]
pub(crate) struct SourceState {
    listener: Option<ListenerId>,
    kept: Option<Box<Kept>>,
}

/// Apart from [`SourceState`], so that a plain filter in a million partitions stays small.
#[derive(Default)]
#[repr(C)] // What each event of a window reads lies together.
struct Kept {
    history: Option<Box<History>>,
    timer: Option<TimerId>,
    window: Option<AnyWindow>,
    pattern: PatternState,
    /// What a subquery makes of the rows.
    subquery: Option<Box<SubqueryState>>,
}

impl SourceCode {
    pub fn new(source: &Source, compiler: &mut Compiler) -> Compiled<Self> {
        let origin = match &source.origin {
            Origin::Stream(filter) => OriginCode::Stream(FilterCode::new(filter, compiler)?),
            Origin::Pattern(pattern) => OriginCode::Pattern(PatternCode::new(pattern, compiler)?),
            Origin::Store { name, condition, contained } => {
                let store = compiler.world.store_named(name)?;
                OriginCode::Store(StoreOrigin {
                    store,
                    condition: compiler.store_condition(store, condition.as_ref())?,
                    contained: compiler.optional_value(contained.as_ref())?,
                    consumes: !compiler.world.stores[store].is_table(),
                    lookup: None,
                })
            }
        };
        let used_clock = std::mem::take(&mut compiler.uses_clock);
        let mut window = source.window.as_ref().map(|window| WindowCode::new(window, compiler)).transpose()?;
        if let Some(pattern) = &source.recognize {
            // A named window's events leave, as a data window's do.
            if window.is_none() && matches!(origin, OriginCode::Store(_)) {
                window = Some(WindowCode::new(&Plan::KeepAll, compiler)?);
            }
            window = Some(window::recognize(pattern, window, compiler)?);
        }
        let is_timed = compiler.uses_clock;
        compiler.uses_clock |= used_clock;
        let keeps_deadline = source.recognize.is_none()
            && matches!(source.window, Some(Plan::Time(_) | Plan::TimeBatch { size: None, .. }));
        let only_admits = window.as_ref().is_none_or(|window| window.admission == window::Admission::AtOnce)
            && !source.window.as_ref().is_some_and(Plan::makes_own_rows);
        let is_sliding = source.recognize.is_none()
            && matches!(source.window, Some(Plan::Length(_) | Plan::KeepAll | Plan::Time(_)));
        let inserts_on_time = is_timed && !only_admits;
        Ok(Self { window, is_timed, inserts_on_time, keeps_deadline, is_sliding, ..Self::of(origin) })
    }

    /// Has a query's source read its store where it is, through an index if one serves the query's condition.
    pub fn search_for(&mut self, condition: Option<&Expr>, compiler: &mut Compiler) -> Compiled<()> {
        let (OriginCode::Store(origin), None) = (&mut self.origin, &self.window) else { return Ok(()) };
        origin.consumes = false;
        if !origin.has_contained() && !compiler.world.stores[origin.store].is_in_context() {
            let conjuncts = condition.into_iter().flat_map(Expr::conjuncts).collect();
            origin.lookup = Some(compiler.store_lookup(origin.store, conjuncts, false)?);
        }
        Ok(())
    }

    pub fn of(origin: OriginCode) -> Self {
        Self {
            origin,
            window: None,
            priors: Vec::new(),
            keeps_last: false,
            is_timed: false,
            inserts_on_time: false,
            keeps_deadline: false,
            is_sliding: false,
        }
    }

    pub fn pattern<'a>(&'a self, state: &'a SourceState) -> Option<(&'a PatternCode, &'a PatternState)> {
        if let OriginCode::Pattern(code) = &self.origin { Some((code, &state.kept.as_ref()?.pattern)) } else { None }
    }

    pub fn store(&self) -> Option<&StoreOrigin> {
        if let OriginCode::Store(origin) = &self.origin { Some(origin) } else { None }
    }

    #[inline(always)]
    pub fn is_filter(&self) -> bool {
        matches!(self.origin, OriginCode::Stream(_))
    }

    /// Whether it hears events as they are, and remembers none outside its window.
    pub fn is_plain_filter(&self) -> bool {
        matches!(&self.origin, OriginCode::Stream(filter) if !filter.has_contained()) && !self.has_history()
    }

    pub fn is_plain_pattern(&self) -> bool {
        matches!(self.origin, OriginCode::Pattern(_)) && !self.has_history()
    }

    pub fn batches(&self) -> bool {
        self.window.as_ref().is_some_and(|window| window.admission == window::Admission::InBatches)
    }

    /// Whether rows pass through it as they are.
    #[inline(always)]
    pub fn is_transparent(&self) -> bool {
        self.window.is_none() && !self.has_history()
    }

    #[inline(always)]
    fn has_history(&self) -> bool {
        self.keeps_last || !self.priors.is_empty()
    }

    /// A state that holds nothing and waits for nothing yet.
    pub fn blank(&self, scope: &Scope) -> SourceState {
        let keeps = !self.is_transparent() || matches!(self.origin, OriginCode::Pattern(_));
        let kept = || Kept {
            window: self.window.as_ref().map(|window| window.start(scope)),
            history: self.has_history().then(Box::default),
            ..Kept::default()
        };
        SourceState { listener: None, kept: keeps.then(|| Box::new(kept())) }
    }

    /// Starts waiting. A pattern may match at once.
    pub fn start(&self, state: &mut SourceState, port: u32, turn: &mut Turn, matches: &mut Vec<Row>) {
        if let OriginCode::Stream(filter) = &self.origin {
            let (scope, target) = (Scope::new(turn.world, turn.partition), turn.target(port, 0));
            state.listener = Some(filter.listen(&scope.frame(), target, None, &mut turn.services.filters));
        }
        self.with_pattern(state, port, turn, matches, |run| run.begin());
        state.follow_deadline(port, turn);
    }

    pub fn stop(&self, state: &mut SourceState, turn: &mut Turn) {
        state.listener.take().into_iter().for_each(|listener| turn.services.filters.remove(listener));
        self.with_pattern(state, 0, turn, &mut Vec::new(), |run| run.end());
        state.kept.iter_mut().filter_map(|kept| kept.timer.take()).for_each(|timer| turn.services.timers.cancel(timer));
    }

    /// Does nothing unless the source is a pattern.
    #[inline(always)]
    pub fn with_pattern<R>(
        &self,
        state: &mut SourceState,
        port: u32,
        turn: &mut Turn,
        matches: &mut Vec<Row>,
        act: impl FnOnce(&mut Run) -> R,
    ) -> Option<R> {
        let (OriginCode::Pattern(code), Some(kept)) = (&self.origin, &mut state.kept) else { return None };
        let (scope, target) = (Scope::new(turn.world, turn.partition), turn.target(port, 0));
        let mut run = Run { code, state: &mut kept.pattern, scope: &scope, services: turn.services, target, matches };
        let result = act(&mut run);
        run.conclude();
        Some(result)
    }

    /// Whether the event meets the part of the filter that the index did not answer.
    #[inline(always)]
    pub fn accepts(&self, state: &SourceState, target: Target, event: &Row, scope: &Scope) -> bool {
        match (&self.origin, &state.kept) {
            (OriginCode::Stream(filter), _) => filter.residual.holds(&scope.on(event)),
            (OriginCode::Pattern(code), Some(kept)) => code.accepts(&kept.pattern, target.node, event, scope),
            _ => false,
        }
    }

    /// Whether [`slide`](Self::slide) takes every event.
    pub fn slides(&self) -> bool {
        self.is_sliding && !self.has_history()
    }

    /// If the source has no history, and a window that [slides](AnyWindow::slide), passes one event through that.
    /// Inside is the row that left, if any.
    #[inline(always)]
    pub fn slide(&self, state: &mut SourceState, event: &Row, port: u32, turn: &mut Turn) -> Option<Option<Row>> {
        let Kept { window: Some(window), history: None, timer, .. } = state.kept.as_deref_mut()? else { return None };
        let displaced = window.slide(event, turn.world)?;
        if self.is_timed && timer.is_none() {
            state.follow_deadline_apart(port, turn);
        }
        Some(displaced)
    }

    /// If the source has a window and no history, passes one event through that, and tells whether the event comes out.
    /// What else does is left in [`Pool::step`](crate::pool::Pool::step).
    #[inline(always)]
    pub fn admit_one(&self, state: &mut SourceState, event: &Row, port: u32, turn: &mut Turn) -> Option<bool> {
        let Kept { window: Some(window), history: None, timer, .. } = state.kept.as_deref_mut()? else { return None };
        let step = &mut turn.services.pool.step;
        step.shares = true;
        let is_admitted = window.insert(event, &Scope::new(turn.world, turn.partition), step);
        if self.is_timed && !(self.keeps_deadline && timer.is_some()) {
            state.follow_deadline_apart(port, turn);
        }
        Some(is_admitted)
    }

    /// If the source has a history and holds no rows, notes one event in that, and says so.
    #[inline]
    pub fn let_pass(&self, state: &mut SourceState, event: &Row) -> bool {
        let Some(Kept { window: None, history: Some(history), .. }) = state.kept.as_deref_mut() else { return false };
        self.store().is_none().then(|| history.note_passing(&self.priors, event)).is_some()
    }

    /// Passes one step through the window, of a source that is not transparent.
    pub fn admit(&self, state: &mut SourceState, inserted: &[Row], removed: &[Row], scope: &Scope, out: &mut Changes) {
        let Some(Kept { window, history, .. }) = state.kept.as_deref_mut() else { return };
        match window {
            Some(window) => window.update(inserted, removed, scope, out),
            None => {
                out.inserted.extend_from_slice(inserted);
                out.removed.extend_from_slice(removed);
            }
        }
        history
            .iter_mut()
            .for_each(|history| history.note(&self.priors, out, self.window.is_some() || self.store().is_some()));
    }

    /// Takes one step of the window's expiry, into [`Pool::step`](crate::pool::Pool::step), and says whether another is
    /// due. If not, it sets the timer for the next.
    #[inline(always)]
    pub fn expire(&self, state: &mut SourceState, port: u32, turn: &mut Turn) -> bool {
        let Some(Kept { window: Some(window), history, timer, .. }) = state.kept.as_deref_mut() else { return false };
        let is_due = |window: &AnyWindow| window.deadline().is_some_and(|deadline| deadline <= turn.world.now);
        if is_due(window) {
            let step = &mut turn.services.pool.step;
            step.shares = history.is_none();
            window.expire(&Scope::new(turn.world, turn.partition), step);
            history.iter_mut().for_each(|history| history.note(&self.priors, step, true));
        }
        let goes_on = is_due(window);
        if !goes_on {
            let target = turn.target(port, WINDOW_NODE);
            turn.services.timers.keep(timer, window.deadline(), target);
        }
        goes_on
    }

    /// The rows that it holds now; `None` if it is a stream that holds none.
    pub fn rows(&self, state: &SourceState, scope: &Scope) -> Option<Vec<Row>> {
        let mut rows = Vec::new();
        match (state.window(), self.store()) {
            (Some(window), _) => window.rows(&mut rows, scope),
            (None, Some(origin)) => origin.pass(&origin.candidates(scope), scope, &mut rows),
            (None, None) => rows.extend(state.history().filter(|_| self.keeps_last)?.newest().cloned()),
        }
        Some(rows)
    }

    /// The rows that its window or its named window has reported as inserted, and not yet as removed.
    pub fn announced(&self, state: &SourceState, scope: &Scope) -> Vec<Row> {
        let mut rows = Vec::new();
        match state.window() {
            Some(window) if window.open_matches().is_some() => {}
            Some(window) if self.batches() => rows = window.released(),
            Some(window) => window.rows(&mut rows, scope),
            None => {
                let consumed = self.store().filter(|origin| origin.consumes);
                consumed
                    .into_iter()
                    .for_each(|it| it.pass(&scope.world.stores[it.store].announced(scope), scope, &mut rows));
            }
        }
        rows
    }

    pub fn save_input(&self, state: &SourceState, to: &mut Writer, services: &Services) {
        match (&self.origin, &state.kept) {
            (OriginCode::Pattern(_), Some(kept)) => kept.pattern.save(to, services),
            _ => to.put(&state.listener.map(|listener| services.filters.serial(listener))),
        }
    }

    pub fn load_input(&self, state: &mut SourceState, port: u32, from: &mut Reader, turn: &mut Turn) -> Loaded {
        if let Some(loaded) = self.with_pattern(state, port, turn, &mut Vec::new(), |run| run.load(from)) {
            return loaded;
        }
        if let (serial @ Some(_), OriginCode::Stream(filter)) = (from.get()?, &self.origin) {
            let (scope, target) = (Scope::new(turn.world, turn.partition), turn.target(port, 0));
            state.listener = Some(filter.listen(&scope.frame(), target, serial, &mut turn.services.filters));
        }
        Ok(())
    }
}

impl StoreOrigin {
    fn candidates(&self, scope: &Scope) -> Vec<Row> {
        let (store, mut rows) = (&scope.world.stores[self.store], Vec::new());
        let Some(lookup) = &self.lookup else { return store.rows(scope) };
        store.each_candidate(lookup, &scope.frame().push_slots(&[]), |row| {
            rows.push(row.clone());
            true
        });
        rows
    }

    /// Appends what the source makes of some of the store's rows.
    pub fn pass(&self, rows: &[Row], scope: &Scope, out: &mut Vec<Row>) {
        for row in rows.iter().filter(|row| self.condition.holds(&scope.on(row))) {
            match &self.contained {
                Some(contained) => out.extend(contained.rows(&scope.on(row))),
                None => out.push(row.clone()),
            }
        }
    }

    pub fn passes_all(&self) -> bool {
        self.condition.is_absent() && self.contained.is_none()
    }

    pub fn has_contained(&self) -> bool {
        self.contained.is_some()
    }
}

impl SourceState {
    pub fn window(&self) -> Option<&dyn Window> {
        self.kept.as_ref()?.window.as_deref()
    }

    #[inline(always)]
    pub fn scout_removal(&self, depth: usize, filters: &FilterIndex) {
        self.listener.into_iter().for_each(|listener| filters.scout_removal(listener, depth));
        self.kept.as_deref().filter(|_| depth == 0).into_iter().for_each(crate::prefetch::whole);
    }

    pub fn open_matches(&self) -> usize {
        let of_rows = self.window().and_then(Window::open_matches).unwrap_or(0);
        of_rows + self.kept.as_ref().map_or(0, |kept| kept.pattern.open_matches())
    }

    pub fn subquery(&self) -> Option<&SubqueryState> {
        self.kept.as_ref()?.subquery.as_deref()
    }

    pub fn subquery_mut(&mut self, start: impl FnOnce() -> SubqueryState) -> &mut SubqueryState {
        self.kept.get_or_insert_default().subquery.get_or_insert_with(|| Box::new(start()))
    }

    fn history(&self) -> Option<&History> {
        self.kept.as_ref()?.history.as_deref()
    }

    pub fn prior<'a>(&'a self, of: &'a Row, distance: usize) -> Option<&'a Row> {
        if distance == 0 {
            return Some(of);
        }
        self.history()?.prior(of, distance)
    }

    /// No result will be made of the rows that have left.
    #[inline]
    pub fn forget_departed(&mut self) {
        if let Some(history) = self.kept.as_mut().and_then(|kept| kept.history.as_mut()) {
            history.forget_departed();
        }
    }

    /// The window's timer has fired.
    pub fn timer_spent(&mut self) {
        self.kept.iter_mut().for_each(|kept| kept.timer = None);
    }

    #[inline(always)]
    pub fn follow_deadline(&mut self, port: u32, turn: &mut Turn) {
        if let Some(Kept { window: Some(window), timer, .. }) = self.kept.as_deref_mut() {
            let target = turn.target(port, WINDOW_NODE);
            turn.services.timers.keep(timer, window.deadline(), target);
        }
    }

    #[inline(never)]
    fn follow_deadline_apart(&mut self, port: u32, turn: &mut Turn) {
        self.follow_deadline(port, turn);
    }

    pub fn reconsider(&mut self, now: Time) {
        self.kept.iter_mut().flat_map(|kept| &mut kept.window).for_each(|window| window.reconsider(now));
    }

    pub fn save_window(&self, to: &mut Writer) {
        self.window().iter().for_each(|window| window.save(to));
        self.history().iter().for_each(|history| history.save(to));
    }

    pub fn load_window(&mut self, port: u32, from: &mut Reader, turn: &mut Turn) -> Loaded {
        let Some(kept) = &mut self.kept else { return Ok(()) };
        kept.window.iter_mut().try_for_each(|window| window.load(from, &Scope::new(turn.world, turn.partition)))?;
        kept.history.iter_mut().try_for_each(|history| history.load(from))?;
        self.follow_deadline(port, turn);
        Ok(())
    }
}
