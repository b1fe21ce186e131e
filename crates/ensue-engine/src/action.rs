//! What statements do besides giving rows: insert into streams, set variables, and search and change stores.

mod assign;
mod insert;
mod merge;
mod silent;

pub(crate) use assign::Assignments;
use ensue_model::plan::{Action, Branch, Expr};
use ensue_model::{Row, Schema};
pub(crate) use insert::InsertCode;
use merge::MergeCode;
use smallvec::SmallVec;

use crate::Turn;
use crate::expr::{Compiled, Compiler, Condition, RowCode, Scope, ValueCode};
use crate::row_set::Lookup;
use crate::select::ProjectionCode;
use crate::statement::Inputs;
use crate::store::Edit;

/// What an `on` statement does for each trigger.
pub(crate) enum ActionCode {
    Set(Assignments, Option<Schema>),
    Split { branches: Box<[BranchCode]>, all: bool },
    Select(Box<OnSelect>),
    Merge(Box<MergeCode>),
}

pub(crate) struct BranchCode {
    contained: Option<ValueCode>,
    condition: Condition,
    row: RowCode,
    insert: InsertCode,
}

pub(crate) struct OnSelect {
    store: usize,
    lookup: Lookup,
    projection: ProjectionCode,
    insert: Option<InsertCode>,
    deletes: bool,
}

impl ActionCode {
    pub fn new(action: &Action, output: Option<Schema>, compiler: &mut Compiler) -> Compiled<Self> {
        Ok(match action {
            Action::Set(assignments) => Self::Set(Assignments::new(assignments, compiler)?, output),
            Action::Split { branches, all } => Self::Split {
                branches: branches.iter().map(|branch| BranchCode::new(branch, compiler)).collect::<Compiled<_>>()?,
                all: *all,
            },
            Action::Select { store, condition, projection, insert, deletes } => {
                let store = compiler.world.store_named(store)?;
                Self::Select(Box::new(OnSelect {
                    store,
                    lookup: compiler.store_lookup(
                        store,
                        condition.iter().flat_map(Expr::conjuncts).collect(),
                        false,
                    )?,
                    projection: ProjectionCode::new(projection, None, false, compiler)?,
                    insert: insert.as_ref().map(|insert| InsertCode::new(insert, compiler)).transpose()?,
                    deletes: *deletes,
                }))
            }
            Action::Merge(merge) => Self::Merge(Box::new(MergeCode::new(merge, compiler)?)),
        })
    }

    pub fn act(&self, trigger: &Row, inputs: Inputs, turn: &mut Turn) {
        match self {
            Self::Set(assignments, _) => {
                assignments.set_variables(inputs, turn, |scope, value| value.eval(&scope.on(trigger)));
                if turn.sink.is_heard(turn.statement) {
                    turn.output(&self.rows(turn.world, turn.partition), &[]);
                }
            }
            Self::Split { branches, all } => {
                let mut taken = false;
                for branch in branches {
                    taken |= (*all || !taken) && branch.take(trigger, *all, inputs, turn);
                }
                if !taken {
                    turn.output(std::slice::from_ref(trigger), &[]);
                }
            }
            Self::Select(select) => select.act(trigger, inputs, turn),
            Self::Merge(merge) => merge.act(trigger, inputs, turn),
        }
    }

    /// For the rows that a trigger will find.
    #[inline]
    pub fn scout(&self, trigger: &Row, depth: usize, scope: &Scope) -> bool {
        let (store, lookup) = match self {
            Self::Select(select) => (select.store, &select.lookup),
            Self::Merge(merge) => (merge.store, &merge.lookup),
            Self::Set(..) | Self::Split { .. } => return false,
        };
        lookup.key_in(trigger).is_some_and(|key| scope.world.stores[store].scout(lookup, key, depth, scope.partition))
    }

    /// The statement's present result: for on-set, the values of its variables.
    pub fn rows(&self, world: &crate::world::World, partition: u32) -> Vec<Row> {
        let Self::Set(assignments, Some(schema)) = self else { return Vec::new() };
        let values = assignments.variables().map(|variable| world.variables[variable].get(partition).clone());
        vec![Row::new(*schema, values.collect::<Vec<_>>())]
    }
}

impl BranchCode {
    fn new(branch: &Branch, compiler: &mut Compiler) -> Compiled<Self> {
        Ok(Self {
            contained: compiler.optional_value(branch.contained.as_ref())?,
            condition: compiler.probed(crate::Clause::Where, branch.condition.as_ref())?,
            row: compiler.row(&branch.row)?,
            insert: InsertCode::new(&branch.insert, compiler)?,
        })
    }

    /// Whether the branch applied. Unless `all` are wanted, it stops at the first contained row that it applies to.
    fn take(&self, trigger: &Row, all: bool, inputs: Inputs, turn: &mut Turn) -> bool {
        let scope = inputs.scope(turn.world, turn.partition);
        let (frame, pool) = (scope.on(trigger), &mut turn.services.pool);
        let mut make = |frame: &_| self.condition.holds(frame).then(|| self.row.eval(frame, pool));
        let made: SmallVec<[_; 1]> = match &self.contained {
            Some(contained) => contained
                .rows(&frame)
                .iter()
                .filter_map(|row| make(&frame.push(row)))
                .take(if all { usize::MAX } else { 1 })
                .collect(),
            None => make(&frame).into_iter().collect(),
        };
        made.iter().flatten().for_each(|row| self.insert.row(row, inputs, turn));
        !made.is_empty()
    }
}

impl OnSelect {
    fn act(&self, trigger: &Row, inputs: Inputs, turn: &mut Turn) {
        let scope = inputs.scope(turn.world, turn.partition);
        let (outer, pool) = (scope.on(trigger), &mut turn.services.pool);
        let (mut found, mut results) = (pool.changes(), std::mem::take(&mut turn.services.results));
        scope.world.stores[self.store].search(&self.lookup, &outer, |row| {
            found.removed.push(row.clone());
            true
        });
        self.projection
            .visit_afresh(&found.removed, &outer, &mut |frame| self.projection.emit_passed(frame, pool, &mut results));
        self.projection.finish(&mut results, &outer);
        // Half a search would give wrong rows.
        if turn.world.faults.is_overrun() {
            return;
        }
        self.insert.iter().for_each(|insert| insert.step(&results.rows, inputs, turn));
        turn.output(&results.rows.inserted, &[]);
        turn.services.pool.recycle_all(&mut results.rows.inserted);
        turn.services.results = results;
        if self.deletes && !found.removed.is_empty() {
            let edits: Vec<_> = found.removed.drain(..).map(|row| Edit { old: Some(row), ..Edit::default() }).collect();
            turn.edit_store(self.store, &edits, Some(trigger));
        }
        turn.services.pool.give_back(found);
    }
}
