//! Tables: a row for each primary key, with plain columns and aggregates.
//!
//! The stored row has nulls where the aggregates are, so aggregating into a table neither replaces a row nor touches an
//! index. Their values are filled in when the row is read.

use ensue_model::monitor::Symbol;
use ensue_model::origin::Parents;
use ensue_model::plan::{IntoTable, Projection, Table};
use ensue_model::{Origin, Row, Schema, Value};

use super::{Edit, Holder, Kind, Part, Store, with_part};
use crate::Turn;
use crate::aggregate::{Accumulator, Accumulators, AggregateCode, Aggregation, Passage};
use crate::collections::Keyed;
use crate::expr::{Compiled, Compiler, Frame, KeyBuffer, Scope};
use crate::snapshot::{Loaded, Reader, Writer};
use crate::statement::Inputs;
use crate::world::World;

pub(super) struct TableCode {
    schema: Schema,
    primary_key: Box<[usize]>,
    /// The slot of each aggregate.
    slots: Box<[usize]>,
    aggregates: Box<[AggregateCode]>,
    empty: Accumulators,
    rule: Option<Symbol>,
}

#[derive(Default)]
pub(super) struct TableState {
    rows: Keyed<(Row, Accumulators)>,
}

impl TableCode {
    pub fn new(table: &Table, compiler: &mut Compiler) -> Compiled<Self> {
        let aggregates = AggregateCode::witnessed(table.aggregates.iter().map(|column| &column.aggregate), compiler)?;
        Ok(Self {
            schema: table.schema,
            primary_key: table.primary_key.clone().into(),
            slots: table.aggregates.iter().map(|column| column.slot).collect(),
            empty: AggregateCode::start_all(&aggregates),
            aggregates,
            rule: compiler.rule,
        })
    }

    pub fn key_of(&self, row: &Row) -> KeyBuffer {
        self.primary_key.iter().map(|&slot| row.values()[slot].clone()).collect()
    }

    fn position(&self, slot: usize) -> Option<usize> {
        self.slots.iter().position(|&known| known == slot)
    }

    fn filled(&self, (row, accumulators): &(Row, Accumulators), world: &World) -> Row {
        if accumulators.is_empty() {
            return row.clone();
        }
        let mut filled = row.duplicate();
        filled.refill(self.schema, |values| {
            self.slots
                .iter()
                .zip(accumulators)
                .for_each(|(&slot, accumulator)| values[slot] = accumulator.value(world));
        });
        if self.rule.is_some() {
            let mut parents: Parents = accumulators.last().and_then(Accumulator::members).into_iter().collect();
            row.as_parents(&mut |parent| parents.push(parent));
            filled.set_origin(Some(Origin::derived(self.rule, world.now, parents, None)));
        }
        filled
    }

    pub fn rows(&self, state: &TableState, world: &World) -> Vec<Row> {
        state.rows.iter().map(|(_, entry)| self.filled(entry, world)).collect()
    }

    pub fn unordered(&self, state: &TableState, world: &World) -> impl Iterator<Item = Row> {
        state.rows.unordered().map(|entry| self.filled(entry, world))
    }

    pub fn row(&self, state: &TableState, key: &[Value], world: &World) -> Option<Row> {
        state.rows.get(key).map(|entry| self.filled(entry, world))
    }

    /// `None` if it has none to fill in.
    pub fn with_aggregates(&self, state: &TableState, stored: &Row, world: &World) -> Option<Row> {
        (!self.slots.is_empty()).then(|| self.row(state, &self.key_of(stored), world))?
    }

    pub fn accumulator<'a>(&self, state: &'a TableState, key: &[Value], slot: usize) -> Option<&'a Accumulator> {
        state.rows.get(key)?.1.get(self.position(slot)?)
    }

    pub fn empty_accumulator(&self, slot: usize) -> Option<&Accumulator> {
        self.empty.get(self.position(slot)?)
    }

    pub fn load(&self, from: &mut Reader) -> Loaded<TableState> {
        let entry = |from: &mut Reader| {
            let (row, mut accumulators) = (from.get()?, AggregateCode::start_all(&self.aggregates));
            Accumulator::load_all(&mut accumulators, from).map(|()| (row, accumulators))
        };
        Ok(TableState { rows: Keyed::load_with(from, entry)? })
    }
}

impl TableState {
    pub fn stored(&self, key: &[Value]) -> Option<&Row> {
        self.rows.get(key).map(|(row, _)| row)
    }

    pub fn scout(&self, key: &[Value], depth: usize) -> bool {
        self.rows.scout(key, depth)
    }

    pub fn all_stored(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().map(|(_, (row, _))| row)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn save(&self, to: &mut Writer) {
        self.rows.save_with(to, |(row, accumulators), to| {
            to.put(row);
            Accumulator::save_all(accumulators, to);
        });
    }
}

/// Does nothing to a named window. The edits have been [admitted](Store::admits).
pub(super) fn edit(store: &Store, part: &mut Part, edits: &[Edit], scope: &Scope) {
    let (Kind::Table(code), Holder::Table(state)) = (&store.kind, &mut part.holder) else { return };
    // Every old row goes before any new one comes, since one may take the key that another gives up.
    let take_out = |edit: &Edit| {
        let id = state.rows.find(&code.key_of(edit.old.as_ref()?))?;
        part.rows.remove(&state.rows[id].0, &store.indexes, scope);
        let stays = edit.new.as_ref().is_some_and(|new| state.rows.has_at(id, &code.key_of(new)));
        (!stays).then(|| state.rows.remove(id).1)
    };
    let moved: smallvec::SmallVec<[_; 1]> = edits.iter().map(take_out).collect();
    for (edit, moved) in edits.iter().zip(moved) {
        let Some(new) = &edit.new else { continue };
        let start = || (new.clone(), moved.unwrap_or_else(|| AggregateCode::start_all(&code.aggregates)));
        let (row, accumulators) = state.rows.entry(&code.key_of(new), start);
        *row = new.duplicate();
        for position in edit.resets.iter().filter_map(|&slot| code.position(slot)) {
            accumulators[position] = code.aggregates[position].start();
        }
        store.index(&mut part.rows, row, scope);
    }
}

/// `into table`: a select's aggregates, kept in a table.
pub(crate) struct IntoTableCode {
    store: usize,
    /// Each with its slot in the table.
    aggregates: Box<[(AggregateCode, usize)]>,
    passage: Passage,
}

impl IntoTableCode {
    pub fn new(into: &IntoTable, projection: &Projection, passage: Passage, compiler: &mut Compiler) -> Compiled<Self> {
        let mut aggregates: Vec<_> =
            AggregateCode::all(&projection.aggregates, compiler)?.into_iter().zip(into.slots.iter().copied()).collect();
        // A column that the select reads twice is still fed once.
        aggregates.sort_by_key(|(_, slot)| *slot);
        aggregates.dedup_by_key(|(_, slot)| *slot);
        Ok(Self { store: compiler.world.store_named(&into.table)?, aggregates: aggregates.into(), passage })
    }

    pub fn apply(&self, grouping: &Aggregation, inserted: &[Row], removed: &[Row], inputs: Inputs, turn: &mut Turn) {
        let rows = inserted.iter().map(|row| (row, true)).chain(removed.iter().map(|row| (row, false)));
        for ((row, entering), level) in rows.flat_map(|row| (0..grouping.levels()).map(move |level| (row, level))) {
            let scope = inputs.scope(turn.world, turn.partition);
            let frame = Frame { inserting: entering, ..scope.on(row) };
            let (mut key, mut arguments) = (KeyBuffer::new(), smallvec::SmallVec::<[Value; 8]>::new());
            grouping.with_key(level, &frame, |parts| parts.iter().for_each(|part| key.push(part.clone())));
            // Where each aggregate's arguments lie, if its filter takes the row.
            let mut places = smallvec::SmallVec::<[_; 8]>::new();
            for (code, _) in &self.aggregates {
                places.push(code.with_arguments(&frame, |own| {
                    own.iter().for_each(|argument| arguments.push(argument.clone()));
                    arguments.len() - own.len()..arguments.len()
                }));
            }
            if turn.world.faults.is_overrun() {
                return;
            }
            with_part(turn.world, self.store, turn.partition, |store, part, scope| {
                let (Kind::Table(code), Holder::Table(state)) = (&store.kind, &mut part.holder) else { return };
                let (_, accumulators) = state.rows.entry(&key, || {
                    let mut row = Row::nulls(code.schema);
                    row.refill(code.schema, |values| {
                        code.primary_key.iter().zip(&key).for_each(|(&slot, part)| values[slot] = part.clone())
                    });
                    store.index(&mut part.rows, &row, scope);
                    (row, AggregateCode::start_all(&code.aggregates))
                });
                if let Some(witness) = accumulators.get_mut(code.slots.len()) {
                    witness.witness(Some(row), if entering { self.passage } else { Passage::Leaves });
                }
                for ((_, slot), place) in self.aggregates.iter().zip(&places) {
                    if let (Some(position), Some(place)) = (code.position(*slot), place) {
                        accumulators[position].update(&arguments[place.clone()], entering, scope.world);
                    }
                }
            });
        }
    }
}
