//! Blocks of changes to base views. All of a block is checked before any of it is made.

use std::fmt;

use ensue_model::view::{OP_FIELD, Op};
use ensue_model::{Row, Schema, Value, builtin};
use smallvec::SmallVec;

use super::{Written, values_at};
use crate::agenda::Origin;
use crate::collections::Keyed;
use crate::expr::KeyBuffer;
use crate::store::Edit;
use crate::world::World;
use crate::{Services, StatementId, Turn};

/// The change that a block was refused for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefusedChange {
    /// Its place in the block, from 0.
    pub index: usize,
    /// How many changes the block has.
    pub of: usize,
    pub cause: String,
}

struct Checked {
    store: usize,
    key: KeyBuffer,
    /// What the key is to have.
    row: Option<Row>,
}

impl Services {
    /// Each change is a row of a view with its op, or else has an op of its own. `by` is the writer, unless the block
    /// comes from outside, and `trigger` the event that it acts on.
    pub fn write_block<'r>(
        &mut self,
        changes: impl IntoIterator<Item = (Op, &'r Row)>,
        by: Option<StatementId>,
        trigger: Option<&Row>,
        world: &mut World,
    ) -> Result<(), RefusedChange> {
        let changes: SmallVec<[_; 2]> = changes.into_iter().collect();
        let (of, mut block) = (changes.len(), SmallVec::<[Checked; 2]>::new());
        let mut will_be_there = (of > 1).then(Keyed::default);
        for (index, &(op, row)) in changes.iter().enumerate() {
            let checked = self.check(op, row, will_be_there.as_mut(), world);
            block.push(checked.map_err(|cause| RefusedChange { index, of, cause })?);
        }
        let cause = by.map_or(Some(self.agenda.cause), |by| self.agenda.caused_by(Origin::Statement(by)));
        if cause.is_none() {
            self.agenda.runaway = by;
        }
        for (Checked { store, key, row }, (_, change)) in block.into_iter().zip(changes) {
            let (view, old) = (self.views.get(store), world.stores[store].row_with_key(&key).cloned());
            world.replace_in_view(store, old.as_ref(), row.as_ref());
            view.len = view.len + usize::from(row.is_some()) - usize::from(old.is_some());
            let deleter = (row.is_none() && old.is_some()).then(|| trigger.unwrap_or(change));
            let id = view.before.find(&key).unwrap_or_else(|| {
                let id = view.before.find_or_insert(&key, || Written { old, deleter: None });
                view.written.push(id);
                id
            });
            if let Some(deleter) = deleter {
                view.before[id].deleter = (world.tracks_causes || deleter.origin().is_some()).then(|| deleter.clone());
            }
            self.views.schedule(store, cause.unwrap_or(self.agenda.cause), &mut self.agenda);
        }
        Ok(())
    }

    /// `will_be_there` tells of the keys that the block has touched so far, each with its store after it.
    fn check(
        &mut self,
        op: Op,
        change: &Row,
        will_be_there: Option<&mut Keyed<bool>>,
        world: &World,
    ) -> Result<Checked, String> {
        let given = change.schema();
        let store = self.views.store_of(given).filter(|_| !given.is_derived_view());
        let store = store.filter(|_| change.values().len() >= given.fields.len());
        let store = store.ok_or_else(|| format!("`{}` is not a view that takes changes", given.name))?;
        let schema = world.stores[store].schema;
        let op = if given.is_change() { op_of(change, schema)? } else { op };
        if let Some(&slot) = schema.key().iter().find(|&&slot| change.values()[slot].is_null()) {
            return Err(format!("cannot {op} in `{}`: the key `{}` is null", schema.name, schema.fields[slot].name));
        }
        let key = values_at(change, schema.key());
        let mut is_there = world.stores[store].row_with_key(&key).is_some();
        if let Some(touched) = will_be_there {
            let key: KeyBuffer = key.iter().cloned().chain([Value::Int(store as i64)]).collect();
            is_there = std::mem::replace(touched.entry(&key, || is_there), !op.deletes());
        }
        let refuse = |has| Err(format!("cannot {op}: `{}` {has} row with {}", schema.name, spell_key(schema, &key)));
        match (op, is_there) {
            (Op::Insert, true) => return refuse("already has a"),
            (Op::Update | Op::Delete, false) => return refuse("has no"),
            _ => {}
        }
        let columns = &change.values()[..schema.fields.len()];
        Ok(Checked { store, key, row: (!op.deletes()).then(|| self.pool.copy(schema, columns).with_origin_of(change)) })
    }
}

impl Turn<'_> {
    /// A statement's block. If it is refused, that is a fault.
    pub fn write_view<'r>(&mut self, changes: impl IntoIterator<Item = (Op, &'r Row)>, trigger: Option<&Row>) -> bool {
        let written = self.services.write_block(changes, Some(self.statement), trigger, self.world);
        written.map_or_else(|refused| self.world.faults.raise(refused.to_string()).unwrap_or(false), |()| true)
    }

    /// The old rows go first, so that updates can trade keys.
    #[inline(never)]
    pub fn edit_view(&mut self, edits: &[Edit], trigger: Option<&Row>) -> bool {
        let keeps_key =
            |edit: &Edit| edit.old.as_ref().zip(edit.new.as_ref()).is_some_and(|(old, new)| old.cmp_keys(new).is_eq());
        let leaving =
            edits.iter().filter(|edit| !keeps_key(edit)).filter_map(|edit| Some((Op::Delete, edit.old.as_ref()?)));
        let op = |edit| if keeps_key(edit) { Op::Update } else { Op::Insert };
        self.write_view(leaving.chain(edits.iter().filter_map(|edit| Some((op(edit), edit.new.as_ref()?)))), trigger)
    }
}

fn op_of(change: &Row, view: Schema) -> Result<Op, String> {
    let name = change.values()[view.fields.len()].as_str().unwrap_or_default();
    Op::named(name)
        .ok_or_else(|| format!("`{OP_FIELD}` is {name:?}, but must be one of {}", Op::ALL.map(Op::name).join(", ")))
}

/// As in `the key symbol = "IBM", day = 3`.
pub(super) fn spell_key(view: Schema, key: &[Value]) -> String {
    let part = |(&slot, value): (&usize, &Value)| match value.as_str() {
        Some(text) => format!("{} = {text:?}", view.fields[slot].name),
        None => format!("{} = {}", view.fields[slot].name, builtin::java_text(value)),
    };
    let parts: Vec<_> = view.key().iter().zip(key).map(part).collect();
    if parts.is_empty() { "the empty key".to_owned() } else { format!("the key {}", parts.join(", ")) }
}

impl fmt::Display for RefusedChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, of, cause } = self;
        if *of > 1 { write!(f, "change {} of {of}: {cause}", index + 1) } else { f.write_str(cause) }
    }
}

impl std::error::Error for RefusedChange {}
