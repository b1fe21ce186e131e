//! Derived values such as `#size` and `#uni`: one row of aggregates, replaced at each step of the window below.

use std::slice;
use std::sync::Arc;

use ensue_model::monitor::Symbol;
use ensue_model::plan::{Aggregate, AggregateFunction, Expr, Window as Plan};
use ensue_model::{Row, Time};

use super::{Admission, AnyWindow, Window, WindowCode};
use crate::aggregate::{Accumulator, Accumulators, AggregateCode, Passage};
use crate::expr::{Compiled, Compiler, Condition, GroupView, Scope, ValueCode};
use crate::pool::Changes;
use crate::snapshot::{Loaded, Reader, Writer};

pub(super) fn derived(
    over: Option<&Plan>,
    counts: Option<&Expr>,
    aggregates: &[Aggregate],
    row: &Expr,
    compiler: &mut Compiler,
) -> Compiled<WindowCode> {
    let over = over.map(|over| WindowCode::new(over, compiler)).transpose()?;
    let is_size = matches!(aggregates, [Aggregate { function: AggregateFunction::Count { .. }, .. }]);
    compiler.passage = if over.is_some() { Passage::Enters } else { Passage::EntersForGood };
    let aggregates = AggregateCode::witnessed(aggregates, compiler)?;
    let code = Arc::new(Rule {
        counts: compiler.condition(counts)?,
        aggregates,
        row: compiler.value(row)?,
        is_size,
        name: compiler.rule,
    });
    Ok(WindowCode::of(Admission::AtOnce, move |frame| {
        let (over, accumulators) =
            (over.as_ref().map(|over| over.start(frame.scope)), AggregateCode::start_all(&code.aggregates));
        let mut window =
            Derived { code: code.clone(), over, accumulators, last: None, current: None, step: Changes::default() };
        window.current = window.compute(frame.scope);
        window
    }))
}

struct Rule {
    counts: Condition,
    aggregates: Box<[AggregateCode]>,
    row: ValueCode,
    /// A size is reported only when it changes.
    is_size: bool,
    /// If causes are tracked.
    name: Option<Symbol>,
}

struct Derived {
    code: Arc<Rule>,
    over: Option<AnyWindow>,
    accumulators: Accumulators,
    /// The last event that entered.
    last: Option<Row>,
    current: Option<Row>,
    step: Changes,
}

impl Derived {
    fn compute(&self, scope: &Scope) -> Option<Row> {
        let group = GroupView { accumulators: &self.accumulators, ..GroupView::default() };
        let frame = self.last.as_ref().map_or(scope.frame(), |last| scope.on(last));
        frame.in_group(&group).make_row(&self.code.row, self.code.name)
    }

    fn absorb(&mut self, scope: &Scope, out: &mut Changes) {
        let Changes { inserted, removed, forced, .. } = &mut self.step;
        let changed = if self.code.is_size {
            inserted.len() != removed.len()
        } else {
            *forced || inserted.len() + removed.len() > 0
        };
        *forced = false;
        self.last = inserted.last().cloned().or(self.last.take());
        for (rows, entering) in [(inserted, true), (removed, false)] {
            for row in rows.drain(..).filter(|row| self.code.counts.holds(&scope.on(row))) {
                AggregateCode::apply_all(&self.code.aggregates, &mut self.accumulators, &scope.on(&row), entering);
            }
        }
        if changed {
            let current = self.compute(scope);
            out.inserted.extend(current.clone());
            out.removed.extend(std::mem::replace(&mut self.current, current));
        }
    }
}

impl Window for Derived {
    fn insert(&mut self, row: &Row, scope: &Scope, out: &mut Changes) -> bool {
        self.update(slice::from_ref(row), &[], scope, out);
        false
    }

    /// Its own rows are not events, so nothing else can remove one.
    fn remove(&mut self, _: &Row, _: &Scope) -> bool {
        false
    }

    fn update(&mut self, inserted: &[Row], removed: &[Row], scope: &Scope, out: &mut Changes) {
        match &mut self.over {
            Some(over) => over.update(inserted, removed, scope, &mut self.step),
            None => {
                self.step.inserted.extend_from_slice(inserted);
                self.step.removed.extend_from_slice(removed);
            }
        }
        self.absorb(scope, out);
    }

    fn deadline(&self) -> Option<Time> {
        self.over.as_ref()?.deadline()
    }

    fn expire(&mut self, scope: &Scope, out: &mut Changes) {
        self.over.iter_mut().for_each(|over| over.expire(scope, &mut self.step));
        self.absorb(scope, out);
    }

    fn reconsider(&mut self, now: Time) {
        self.over.iter_mut().for_each(|over| over.reconsider(now));
    }

    fn rows(&self, rows: &mut Vec<Row>, scope: &Scope) {
        // The other columns of a size follow the last event, even when the size itself stays.
        rows.extend(if self.code.is_size && self.last.is_some() { self.compute(scope) } else { self.current.clone() });
    }

    fn save(&self, to: &mut Writer) {
        to.put(&self.last);
        to.put(&self.current);
        Accumulator::save_all(&self.accumulators, to);
        self.over.iter().for_each(|over| over.save(to));
    }

    fn load(&mut self, from: &mut Reader, scope: &Scope) -> Loaded {
        (self.last, self.current) = from.get()?;
        Accumulator::load_all(&mut self.accumulators, from)?;
        self.over.iter_mut().try_for_each(|over| over.load(from, scope))
    }
}
