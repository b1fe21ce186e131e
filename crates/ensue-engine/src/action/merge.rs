//! On-merge, on-update and on-delete. All the rows that a trigger matches are found first, and then changed together:
//! after a fault, none is.

use ensue_model::monitor::Symbol;
use ensue_model::origin::Parent;
use ensue_model::plan::{Change, Clause, Expr, Merge};
use ensue_model::{Origin, Row};
use smallvec::SmallVec;

use super::{Assignments, InsertCode};
use crate::Turn;
use crate::expr::{Compiled, Compiler, Condition, RowCode};
use crate::row_set::Lookup;
use crate::statement::Inputs;
use crate::store::{Edit, with_rows};

pub(crate) struct MergeCode {
    pub(super) store: usize,
    pub(super) lookup: Lookup,
    matched: Box<[ClauseCode]>,
    unmatched: Box<[ClauseCode]>,
    /// Stands for the stored row where none matched.
    nothing: Row,
    outputs_deleted: bool,
    is_silent: bool,
    /// If causes are tracked.
    rule: Option<Symbol>,
}

struct ClauseCode {
    condition: Condition,
    changes: Box<[(Condition, ChangeCode)]>,
}

enum ChangeCode {
    Insert(RowCode, InsertCode),
    Update(Assignments),
    Delete,
}

type Edits = SmallVec<[Edit; 1]>;

impl MergeCode {
    pub fn new(merge: &Merge, compiler: &mut Compiler) -> Compiled<Self> {
        let store = compiler.world.store_named(&merge.store)?;
        let mut clauses = |clauses: &[Clause]| {
            clauses.iter().map(|clause| ClauseCode::new(clause, compiler)).collect::<Compiled<_>>()
        };
        Ok(Self {
            store,
            matched: clauses(&merge.matched)?,
            unmatched: clauses(&merge.unmatched)?,
            lookup: compiler.store_lookup(store, merge.condition.iter().flat_map(Expr::conjuncts).collect(), false)?,
            nothing: Row::nulls(compiler.world.stores[store].schema),
            outputs_deleted: merge.outputs_deleted,
            is_silent: merge.is_silent,
            rule: compiler.rule,
        })
    }

    pub fn act(&self, trigger: &Row, inputs: Inputs, turn: &mut Turn) {
        let (scope, mut found, mut edits) =
            (inputs.scope(turn.world, turn.partition), SmallVec::<[Row; 2]>::new(), Edits::new());
        let faults = scope.world.faults.count();
        scope.world.stores[self.store].search(&self.lookup, &scope.on(trigger), |row| {
            found.push(row.clone());
            !self.matched.is_empty()
        });
        if found.is_empty() {
            self.apply(&self.unmatched, &self.nothing, trigger, inputs, turn, &mut edits);
        }
        found.iter().for_each(|row| self.apply(&self.matched, row, trigger, inputs, turn, &mut edits));
        if edits.is_empty() || turn.world.faults.count() > faults || !self.edit(&edits, trigger, turn) {
            return;
        }
        with_rows(&edits, turn, |inserted, removed, turn| {
            if self.outputs_deleted { turn.output(removed, &[]) } else { turn.output(inserted, removed) }
        });
    }

    #[inline(always)]
    fn edit(&self, edits: &[Edit], trigger: &Row, turn: &mut Turn) -> bool {
        if self.is_silent {
            super::silent::edit_store(self.store, edits, trigger, turn)
        } else {
            turn.edit_store(self.store, edits, Some(trigger))
        }
    }

    fn apply(
        &self,
        clauses: &[ClauseCode],
        stored: &Row,
        trigger: &Row,
        inputs: Inputs,
        turn: &mut Turn,
        edits: &mut Edits,
    ) {
        crate::prefetch::origin(stored);
        let holds = |condition: &Condition, row: &Row, turn: &Turn| {
            condition.is_absent() || condition.holds(&inputs.scope(turn.world, turn.partition).on(trigger).push(row))
        };
        let Some(clause) = clauses.iter().find(|clause| holds(&clause.condition, stored, turn)) else { return };
        let mut edit = Edit::default();
        for (condition, change) in &clause.changes {
            let current = edit.new.as_ref().unwrap_or(stored);
            match change {
                _ if !holds(condition, current, turn) => {}
                ChangeCode::Insert(row, insert) => {
                    let scope = inputs.scope(turn.world, turn.partition);
                    let Some(row) = row.eval(&scope.on(trigger).push(current), &mut turn.services.pool) else {
                        continue;
                    };
                    if insert.is_into(self.store) {
                        let row = if row.is_unique() { row } else { row.duplicate() };
                        edits.push(Edit { new: Some(insert.adopt(&row)), ..Edit::default() });
                    } else {
                        insert.row(&row, inputs, turn);
                    }
                }
                ChangeCode::Update(assignments) => {
                    let updated = assignments.apply(Some(current), inputs, turn, |scope, row, value| {
                        value.eval(&scope.on(stored).push(trigger).push(row.unwrap_or(stored)))
                    });
                    if updated.is_some() {
                        (edit.old, edit.new) = (Some(stored.clone()), updated);
                        assignments.resets().for_each(|slot| edit.resets.push(slot));
                    }
                }
                ChangeCode::Delete => (edit.old, edit.new) = (Some(stored.clone()), None),
            }
        }
        if let (Some(_), Some(updated)) = (self.rule, &mut edit.new) {
            updated.set_origin(Some(self.revision(stored, trigger, turn)));
        }
        if edit.old.is_some() {
            edits.push(edit);
        }
    }

    /// The earlier row's own values are let go.
    #[inline(never)]
    fn revision(&self, stored: &Row, trigger: &Row, turn: &mut Turn) -> Origin {
        turn.services.pool.origins.stocked().revised(self.rule, turn.world.now, stored.origin(), |parents| {
            stored.origin().into_iter().for_each(|earlier| parents.push(Parent::Step(earlier.clone())));
            trigger.as_parents(&mut |parent| parents.push(parent));
        })
    }
}

impl ClauseCode {
    fn new(clause: &Clause, compiler: &mut Compiler) -> Compiled<Self> {
        let condition = compiler.condition(clause.condition.as_ref())?;
        let compile = |(condition, change): &(Option<Expr>, Change)| {
            let change = match change {
                Change::Insert { row, insert } => {
                    ChangeCode::Insert(compiler.row(row)?, InsertCode::new(insert, compiler)?)
                }
                Change::Update(assignments) => ChangeCode::Update(Assignments::new(assignments, compiler)?),
                Change::Delete => ChangeCode::Delete,
            };
            Ok((compiler.condition(condition.as_ref())?, change))
        };
        Ok(Self { condition, changes: clause.changes.iter().map(compile).collect::<Compiled<_>>()? })
    }
}
