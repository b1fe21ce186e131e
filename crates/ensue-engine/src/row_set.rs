//! Rows that are searched: a side of a join, a subquery's window, a named window or a table.
//!
//! A [`RowSet`] keeps its rows in order of arrival, and in one index for each way they are looked up: by a hash of
//! the equalities, then in order of one range. Only the rows are saved; indexes are rebuilt.

use std::sync::Arc;

use ensue_model::plan::Expr;
use ensue_model::{Row, Value};
use smallvec::smallvec;

use crate::collections::{Keyed, Ordered, RowQueue, SortValues, SortedRows};
use crate::expr::{Compiled, Compiler, Condition, Frame, KeyBuffer, KeyCode, Scope, ValueCode};
use crate::sargs::{self, SearchArguments, Sides};
use crate::snapshot::{Loaded, Reader, Writer};

/// Frame 0 of both codes is the row.
pub(crate) struct IndexCode {
    keys: KeyCode,
    order: Option<ValueCode>,
    subjects: (Vec<Expr>, Vec<Expr>),
}

/// The indexes of a set, by number. One that nothing uses any more leaves a gap.
#[derive(Default)]
pub(crate) struct IndexCodes {
    codes: Vec<Option<Arc<IndexCode>>>,
    /// Slots whose values change without the row being replaced, as a table's aggregates do.
    pub volatile: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct RowSet {
    rows: RowQueue,
    indexes: Vec<Keyed<Bucket>>,
}

enum Bucket {
    One(Row),
    Many(Box<RowQueue>),
    Sorted(Box<SortedRows>),
}

/// A search of a set.
pub(crate) struct Lookup {
    index: Option<(usize, Arc<IndexCode>)>,
    key: KeyCode,
    /// The parts of the key that a null cannot match.
    needs_value: Box<[usize]>,
    bounds: [Option<ValueCode>; 2],
    reversible: bool,
    /// What remains to be checked on each candidate.
    pub residual: Condition,
}

impl IndexCodes {
    pub fn find_or_add(
        &mut self,
        keys: Vec<Expr>,
        order: Vec<Expr>,
        compiler: &mut Compiler,
    ) -> Compiled<(usize, Arc<IndexCode>)> {
        let fits =
            |code: &IndexCode| sargs::all_same(&code.subjects.0, &keys) && sargs::all_same(&code.subjects.1, &order);
        if let Some((number, code)) = self.iter().find(|(_, code)| fits(code)) {
            return Ok((number, code.clone()));
        }
        let code = Arc::new(IndexCode {
            keys: compiler.keys(&keys)?,
            order: compiler.optional_value(order.first())?,
            subjects: (keys, order),
        });
        let number = self.codes.iter().position(Option::is_none).unwrap_or(self.codes.len());
        self.codes.resize(self.codes.len().max(number + 1), None);
        self.codes[number] = Some(code.clone());
        Ok((number, code))
    }

    pub fn drop_unused(&mut self) {
        self.codes.iter_mut().for_each(|code| _ = code.take_if(|code| Arc::strong_count(code) == 1));
    }

    fn iter(&self) -> impl Iterator<Item = (usize, &Arc<IndexCode>)> {
        self.codes.iter().enumerate().filter_map(|(number, code)| Some((number, code.as_ref()?)))
    }
}

impl RowSet {
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.rows()
    }

    pub fn insert(&mut self, row: &Row, codes: &IndexCodes, scope: &Scope) {
        self.rows.push(row.clone(), ());
        if self.indexes.len() < codes.codes.len() {
            self.indexes.resize_with(codes.codes.len(), Keyed::default);
        }
        codes.iter().for_each(|(number, code)| code.insert(&mut self.indexes[number], row, scope));
    }

    /// Whether the row was there.
    pub fn remove(&mut self, row: &Row, codes: &IndexCodes, scope: &Scope) -> bool {
        let present = self.rows.remove(row).is_some();
        if present {
            codes.iter().for_each(|(number, code)| code.remove(&mut self.indexes[number], row, scope));
        }
        present
    }

    /// Builds the indexes that were added to `codes` since the rows came, and frees those that were dropped.
    pub fn reindex(&mut self, codes: &IndexCodes, scope: &Scope) {
        self.indexes.resize_with(codes.codes.len(), Keyed::default);
        for (index, code) in self.indexes.iter_mut().zip(&codes.codes) {
            match code {
                None => *index = Keyed::default(),
                Some(code) if index.is_empty() => self.rows.rows().for_each(|row| code.insert(index, row, scope)),
                Some(_) => {}
            }
        }
    }

    /// A row with the same keys as this one, in an index with no order.
    pub fn twin_of(&self, row: &Row, (number, code): &(usize, Arc<IndexCode>), scope: &Scope) -> Option<&Row> {
        match self.indexes.get(*number)?.get(&code.keys.owned(&scope.on(row)))? {
            Bucket::One(row) => Some(row),
            Bucket::Many(rows) => rows.rows().next(),
            Bucket::Sorted(rows) => rows.rows().next(),
        }
    }

    pub fn save(&self, to: &mut Writer) {
        to.put(&self.rows);
    }

    pub fn load(from: &mut Reader, codes: &IndexCodes, scope: &Scope) -> Loaded<Self> {
        let mut set = Self { rows: from.get()?, indexes: Vec::new() };
        set.reindex(codes, scope);
        Ok(set)
    }
}

impl IndexCode {
    fn insert(&self, index: &mut Keyed<Bucket>, row: &Row, scope: &Scope) {
        let (frame, mut buffer, mut fresh) = (scope.on(row), KeyBuffer::new(), false);
        let bucket = index.entry(self.keys.eval(&frame, &mut buffer), || {
            fresh = true;
            if self.order.is_some() { Bucket::Sorted(Box::default()) } else { Bucket::One(row.clone()) }
        });
        match bucket {
            Bucket::One(_) if fresh => {}
            Bucket::One(first) => {
                let mut rows = Box::<RowQueue>::default();
                [first, row].into_iter().for_each(|row| rows.push(row.clone(), ()));
                *bucket = Bucket::Many(rows);
            }
            Bucket::Many(rows) => rows.push(row.clone(), ()),
            Bucket::Sorted(rows) => {
                let value = self.order.as_ref().map(|order| order.eval(&frame));
                rows.insert_after_equals(smallvec![Ordered::Ascending(value.into())], row.clone());
            }
        }
    }

    fn remove(&self, index: &mut Keyed<Bucket>, row: &Row, scope: &Scope) {
        let mut buffer = KeyBuffer::new();
        let Some(id) = index.find(self.keys.eval(&scope.on(row), &mut buffer)) else { return };
        let emptied = match &mut index[id] {
            Bucket::One(_) => true,
            Bucket::Many(rows) => rows.remove(row).is_some() && rows.is_empty(),
            Bucket::Sorted(rows) => rows.remove(row).is_some() && rows.len() == 0,
        };
        if emptied {
            index.remove(id);
        }
    }
}

impl Lookup {
    /// With `nulls_match`, `=` in the index finds a null key with a null, as Esper's does in an outer join or a subquery.
    pub fn new(
        conjuncts: Vec<&Expr>,
        sides: &Sides,
        nulls_match: bool,
        codes: &mut IndexCodes,
        compiler: &mut Compiler,
    ) -> Compiled<Self> {
        let is_volatile = |subject: &Expr| sargs::root_slot(subject).is_some_and(|slot| codes.volatile.contains(&slot));
        let subject = |expr: &Expr| (sides.subject)(expr).filter(|subject| !is_volatile(subject));
        let SearchArguments { equalities, ranges, rest } =
            SearchArguments::find(conjuncts, &Sides { subject: &subject, ..*sides });
        // Within a bucket of equal keys, a scan usually beats keeping it sorted for half a range.
        let range = ranges.first().filter(|range| equalities.is_empty() || range.is_two_sided());
        let keys: Vec<_> = equalities.iter().map(|equality| equality.subject.clone()).collect();
        let order: Vec<_> = range.iter().map(|range| range.subject.clone()).collect();
        Ok(Self {
            index: (!keys.is_empty() || !order.is_empty())
                .then(|| codes.find_or_add(keys, order, compiler))
                .transpose()?,
            key: compiler.keys(equalities.iter().map(|equality| &equality.values[0]))?,
            needs_value: (0..equalities.len()).filter(|&part| !nulls_match && !equalities[part].null_matches).collect(),
            bounds: [
                compiler.optional_value(range.and_then(|range| range.low.as_ref()))?,
                compiler.optional_value(range.and_then(|range| range.high.as_ref()))?,
            ],
            reversible: range.is_some_and(|range| range.reversible),
            residual: compiler.condition(Expr::all(rest).as_ref())?,
        })
    }

    /// For a condition whose frame 0 is the stored row.
    pub fn of_rows(
        conjuncts: Vec<&Expr>,
        nulls_match: bool,
        codes: &mut IndexCodes,
        compiler: &mut Compiler,
    ) -> Compiled<Self> {
        let subject = |expr: &Expr| sargs::root_slot(expr).map(|_| expr.clone());
        let sides = Sides { subject: &subject, is_known: &sargs::ignores_innermost_frame, alternatives: false };
        Self::new(conjuncts, &sides, nulls_match, codes, compiler)
    }

    /// Visits the rows that the index cannot rule out, until `visit` says to stop. `frame` is as for the condition, but
    /// lacks the row.
    #[inline]
    pub fn each_candidate<'s>(&self, set: &'s RowSet, frame: &Frame, mut visit: impl FnMut(&'s Row) -> bool) {
        let Some((number, _)) = &self.index else {
            set.rows().all(visit);
            return;
        };
        let mut buffer = KeyBuffer::new();
        let key = self.key.eval(frame, &mut buffer);
        if self.needs_value.iter().any(|&part| key[part].is_null()) {
            return;
        }
        match set.indexes.get(*number).and_then(|index| index.get(key)) {
            None => false,
            Some(Bucket::One(row)) => visit(row),
            Some(Bucket::Many(rows)) => rows.rows().all(visit),
            Some(Bucket::Sorted(rows)) => self.bounds(frame).is_some_and(|bounds| rows.rows_between(bounds).all(visit)),
        };
    }

    /// `None` if no row can be in the range.
    fn bounds(&self, frame: &Frame) -> Option<[Option<SortValues>; 2]> {
        let mut bounds = self.bounds.each_ref().map(|bound| bound.as_ref().map(|bound| bound.eval(frame)));
        let reversed = matches!(&bounds, [Some(low), Some(high)] if low > high);
        if reversed {
            bounds.swap(0, 1);
        }
        let possible = (self.reversible || !reversed) && !bounds.iter().flatten().any(Value::is_null);
        possible.then(|| bounds.map(|bound| Some(smallvec![Ordered::Ascending(bound?)])))
    }
}
