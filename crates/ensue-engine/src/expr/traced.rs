//! Results that know what they derive from. Where causes are not tracked, none of this is compiled in.
//!
//! A result derives from the rows of its frames, the members of its group, the events that opened its context partition,
//! and the rows that its subqueries, tables and `prev`s gave. To learn the last, those expressions are evaluated once more.

use ensue_model::monitor::Symbol;
use ensue_model::origin::{Parent, Parents, Spares};
use ensue_model::plan::Expr;
use ensue_model::{Origin, Row, Value};

use super::{Compiled, Compiler, Frame, RowCode, ValueCode};
use crate::aggregate::Accumulator;
use crate::pool::Pool;

pub(crate) struct TracedRow {
    row: RowCode,
    rule: Symbol,
    context: Option<usize>,
    consulted: Box<[ValueCode]>,
    is_per_group: bool,
}

impl Compiler<'_> {
    /// A result, which may also rest on what the `conditions` consult. They must have the same frames.
    pub fn result<'e>(
        &mut self,
        result: &'e Expr,
        conditions: impl IntoIterator<Item = &'e Expr>,
    ) -> Compiled<RowCode> {
        let row = self.untraced_row(result)?;
        let Some(rule) = self.rule else { return Ok(row) };
        let consulted = self.consulted(conditions.into_iter().chain([result]))?;
        Ok(RowCode::Traced(Box::new(TracedRow { row, rule, context: self.context, consulted, is_per_group: false })))
    }
}

impl RowCode {
    /// A group's removed result is made on the row that is about to change the group, which is not among its causes.
    pub fn per_group(mut self, is_per_group: bool) -> Self {
        if let Self::Traced(traced) = &mut self {
            traced.is_per_group = is_per_group;
        }
        self
    }
}

impl TracedRow {
    #[inline(never)]
    pub(super) fn eval(&self, frame: &Frame, pool: &mut Pool) -> Option<Row> {
        let departed = &frame.scope.world.departed;
        if !departed.borrow().is_empty() {
            pool.recycle_members(departed.take());
        }
        let mut row = self.row.eval(frame, pool)?;
        let is_own = row.origin().is_some() && frame.row.is_some_and(|own| own.identity() == row.identity());
        if is_own && frame.group.is_none() {
            return Some(self.passed_on(row, frame));
        }
        let origin =
            pool.origins.derived(Some(self.rule), frame.now(), row.origin(), |parents| self.gather(frame, parents));
        row.replace_origin(Some(origin));
        Some(row)
    }

    /// An event that merely passes through stays itself.
    #[inline(never)]
    fn passed_on(&self, mut row: Row, frame: &Frame) -> Row {
        let mut parents = Parents::new();
        self.gather(frame, &mut parents);
        if parents.len() != 1 {
            row.set_origin(Some(Origin::derived(Some(self.rule), frame.now(), parents, row.origin())));
        }
        row
    }

    #[inline(always)]
    fn gather(&self, frame: &Frame, parents: &mut Parents) {
        let (world, note) = (frame.scope.world, &mut |parent| parents.push(parent));
        Frame { inserting: frame.inserting || self.is_per_group, ..*frame }.as_parents(note);
        std::iter::successors(frame.outer, |frame| frame.outer)
            .filter_map(|frame| frame.row)
            .for_each(|row| row.as_parents(note));
        if let Some(context) = self.context {
            world.contexts[context]
                .properties(frame.scope.partition)
                .for_each(|properties| properties.as_parents(note));
        }
        for code in &self.consulted {
            world.consulted.replace(Some(Parents::new()));
            world.faults.ignored(|| code.borrow(frame).as_parents(note));
            world.consulted.take().into_iter().flatten().for_each(&mut *note);
        }
    }
}

impl Frame<'_> {
    /// What a result takes from frame 0: the members of its group, or if it has none its row.
    #[inline(always)]
    pub fn as_parents(&self, note: &mut impl FnMut(Parent)) {
        let mut has_members = false;
        if let Some(group) = self.group {
            if let Some(roster) = group.roster {
                has_members = true;
                roster.as_parents(note);
            }
            let witnesses = group.accumulators.last().into_iter().chain(group.scattered.iter().copied());
            witnesses.filter_map(Accumulator::members).for_each(|members| {
                has_members = true;
                note(members);
            });
        }
        // The row that a group's result is made on may only be an example, or one that has left.
        self.row.filter(|_| !has_members || !self.inserting).into_iter().for_each(|row| row.as_parents(note));
    }

    /// A row that an operator makes on the way to a result. `rule` is its statement's name, if causes are tracked.
    #[inline]
    pub fn make_row(&self, code: &ValueCode, rule: Option<Symbol>) -> Option<Row> {
        let Value::Row(mut row) = code.eval(self) else { return None };
        if rule.is_some() {
            row.set_origin(Some(self.origin(rule)));
        }
        Some(row)
    }

    #[inline(never)]
    fn origin(&self, rule: Option<Symbol>) -> Origin {
        Spares::default().derived(rule, self.now(), None, |parents| self.as_parents(&mut |parent| parents.push(parent)))
    }
}
