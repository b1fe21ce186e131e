//! Rows that are searched: a side of a join, a subquery's window, a named window or a table.
//!
//! A [`RowSet`] keeps its rows in order of arrival, and in one index for each way they are looked up: by a hash of
//! the equalities, then in order of one range. Only the rows are saved; indexes are rebuilt.

mod index;

use std::sync::Arc;

use ensue_model::plan::Expr;
use ensue_model::{Row, Value};
pub(crate) use index::IndexCode;
use index::{Bucket, Crowd, Index};
use smallvec::smallvec;

use crate::collections::{Ordered, RowQueue, SortValues, SortedRows, spread};
use crate::expr::{Compiled, Compiler, Condition, Frame, KeyBuffer, KeyRoom, Scope, ValueCode};
use crate::sargs::{self, Equality, SearchArguments, Sides};
use crate::snapshot::{Loaded, Reader, Writer};
use crate::sought_key::SoughtKey;

/// The indexes of a set, by number. One that nothing uses any more leaves a gap.
#[derive(Default)]
pub(crate) struct IndexCodes {
    codes: Vec<Option<Arc<IndexCode>>>,
    /// Slots whose values change without the row being replaced, as a table's aggregates do.
    pub volatile: Vec<usize>,
    /// The keys by which the rows' owner can find one itself, as a unique window or a table can.
    pub own_key: Vec<Expr>,
    /// No index may be added: a lookup that none serves is a scan.
    pub is_closed: bool,
}

#[derive(Default)]
pub(crate) struct RowSet {
    /// Each with the hash of its key in the first index, as that was when it came, so that it leaves more quickly.
    rows: RowQueue<u32>,
    indexes: Vec<Index>,
}

/// A search of a set.
pub(crate) struct Lookup {
    access: Access,
    key: SoughtKey,
    bounds: [Option<ValueCode>; 2],
    reversible: bool,
    /// What remains to be checked on each candidate.
    pub residual: Condition,
}

enum Access {
    Scan,
    OwnKey,
    Index(usize, Arc<IndexCode>),
}

/// What a lookup found. It does not borrow the frame, which can change while the rows are visited.
pub(crate) enum Candidates<'s> {
    None,
    One(&'s Row),
    Listed(&'s [Row]),
    Many(&'s RowQueue),
    Between(&'s SortedRows, [Option<SortValues>; 2]),
    All(&'s RowSet),
}

impl Candidates<'_> {
    /// Until `visit` says to stop.
    #[inline(always)]
    pub fn visit(self, visit: &mut impl FnMut(&Row) -> bool) {
        match self {
            Self::None => false,
            Self::One(row) => visit(row),
            Self::Listed(rows) => rows.iter().all(visit),
            Self::Many(rows) => rows.rows().all(visit),
            Self::Between(rows, bounds) => rows.rows_between(bounds).all(visit),
            Self::All(set) => set.rows().all(visit),
        };
    }
}

/// What a lookup asks of the rows' owner, when no index serves.
pub(crate) enum Request<'a> {
    All,
    Key(&'a [Value]),
}

impl IndexCodes {
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn find_or_add(
        &mut self,
        keys: Vec<Expr>,
        order: Vec<Expr>,
        compiler: &mut Compiler,
    ) -> Compiled<(usize, Arc<IndexCode>)> {
        if let Some((number, code)) = self.find(&keys, &order) {
            return Ok((number, code.clone()));
        }
        let code = Arc::new(IndexCode::new(keys, order, compiler)?);
        let number = self.codes.iter().position(Option::is_none).unwrap_or(self.codes.len());
        self.codes.resize(self.codes.len().max(number + 1), None);
        self.codes[number] = Some(code.clone());
        Ok((number, code))
    }

    fn find(&self, keys: &[Expr], order: &[Expr]) -> Option<(usize, &Arc<IndexCode>)> {
        self.iter()
            .find(|(_, code)| sargs::all_same(&code.subjects.0, keys) && sargs::all_same(&code.subjects.1, order))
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

    pub fn insert(&mut self, row: Row, codes: &IndexCodes, scope: &Scope) {
        if self.indexes.len() < codes.codes.len() {
            self.indexes.resize_with(codes.codes.len(), Index::default);
        }
        let mut first_hash = 0;
        for (number, code) in codes.iter() {
            let hash = code.insert(&mut self.indexes[number], &row, scope);
            first_hash = if number == 0 { hash } else { first_hash };
        }
        self.rows.push(row, first_hash);
    }

    /// Whether the row was there.
    pub fn remove(&mut self, row: &Row, codes: &IndexCodes, scope: &Scope) -> bool {
        let Some(first_hash) = self.rows.remove(row) else { return false };
        if let (Some(&soon), Some(index)) = (self.rows.soon_to_leave(), self.indexes.first()) {
            index.prefetch(spread(soon));
        }
        for (number, code) in codes.iter() {
            code.remove(&mut self.indexes[number], row, (number == 0).then_some(first_hash), scope);
        }
        true
    }

    /// Builds the indexes that were added to `codes` since the rows came, and frees those that were dropped.
    pub fn reindex(&mut self, codes: &IndexCodes, scope: &Scope) {
        self.indexes.resize_with(codes.codes.len(), Index::default);
        for (index, code) in self.indexes.iter_mut().zip(&codes.codes) {
            match code {
                None => *index = Index::default(),
                Some(code) if index.is_empty() => self.rows.rows().for_each(|row| _ = code.insert(index, row, scope)),
                Some(_) => {}
            }
        }
    }

    /// The row's keys in an index, and a row that the index has under them.
    pub fn twin_of(
        &self,
        row: &Row,
        (number, code): &(usize, Arc<IndexCode>),
        scope: &Scope,
    ) -> (KeyBuffer, Option<Row>) {
        let key = code.keys.owned(&scope.on(row));
        let twin = self.indexes.get(*number).and_then(|index| code.find(index, &key, scope)?.first_row());
        (key, twin.cloned())
    }

    pub fn save(&self, to: &mut Writer) {
        to.put_all(self.rows(), Writer::put);
    }

    pub fn load(from: &mut Reader, codes: &IndexCodes, scope: &Scope) -> Loaded<Self> {
        let mut set = Self::default();
        from.get_all(|from| from.get().map(|row| set.insert(row, codes, scope))).map(|()| set)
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
        let SearchArguments { mut equalities, ranges, mut rest } =
            SearchArguments::find(conjuncts, &Sides { subject: &subject, ..*sides });
        let part_of_own_key =
            |equality: &Equality| codes.own_key.iter().position(|part| sargs::same(part, &equality.subject));
        let has_own_key = !codes.own_key.is_empty()
            && (0..codes.own_key.len())
                .all(|part| equalities.iter().filter(|equality| part_of_own_key(equality) == Some(part)).count() == 1);
        if has_own_key {
            rest.extend(
                equalities
                    .extract_if(.., |equality| part_of_own_key(equality).is_none())
                    .map(|equality| equality.conjunct),
            );
            equalities.sort_by_key(part_of_own_key);
        } else {
            equalities.sort_by_key(|equality| sargs::root_slot(&equality.subject));
        }
        // Within a bucket of equal keys, a scan usually beats keeping it sorted for half a range.
        let mut range = ranges.first().filter(|range| !has_own_key && (equalities.is_empty() || range.is_two_sided()));
        let mut keys: Vec<_> = equalities.iter().map(|equality| equality.subject.clone()).collect();
        let mut order: Vec<_> = range.iter().map(|range| range.subject.clone()).collect();
        let mut span = sargs::span_around(&rest, &ranges, &Sides { subject: &subject, ..*sides })
            .filter(|_| !has_own_key && equalities.is_empty() && !range.is_some_and(|range| range.is_two_sided()));
        if let Some((ends, _)) = &span {
            (order, range) = (ends.to_vec(), None);
        }
        // A query runs once, so an index of its own would cost more than it saves.
        if !has_own_key && (codes.is_closed || compiler.is_query) && codes.find(&keys, &order).is_none() {
            rest.extend(equalities.drain(..).map(|equality| equality.conjunct));
            (keys, order, range, span) = Default::default();
        }
        Ok(Self {
            access: if has_own_key {
                Access::OwnKey
            } else if keys.is_empty() && order.is_empty() {
                Access::Scan
            } else {
                codes.find_or_add(keys, order, compiler).map(|(number, code)| Access::Index(number, code))?
            },
            key: SoughtKey::new(&equalities, nulls_match, compiler)?,
            bounds: [
                compiler.optional_value(
                    range.and_then(|range| range.low.as_ref()).or(span.as_ref().map(|(_, point)| point)),
                )?,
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
    pub fn each_candidate(&self, set: &RowSet, frame: &Frame, mut visit: impl FnMut(&Row) -> bool) {
        self.candidates(set, frame).visit(&mut visit);
    }

    /// As [`each_candidate`](Self::each_candidate), for a set whose owner answers what no index does.
    #[inline]
    pub fn each_candidate_or<V: FnMut(&Row) -> bool>(
        &self,
        set: &RowSet,
        frame: &Frame,
        visit: &mut V,
        ask_owner: impl FnOnce(Request, &mut V),
    ) {
        match self.access {
            Access::Scan if self.residual.is_never() => {}
            Access::Scan => ask_owner(Request::All, visit),
            Access::OwnKey => {
                _ = self.key(frame, &mut None).map(|key| ask_owner(Request::Key(key), visit));
            }
            Access::Index(..) => self.candidates(set, frame).visit(visit),
        }
    }

    /// `None` if no row can match.
    #[inline(always)]
    pub fn key<'a>(&self, frame: &Frame<'a>, room: &'a mut KeyRoom) -> Option<&'a [Value]> {
        let key = self.key.parts.eval(frame, room);
        (!self.residual.is_never() && self.key.can_match(key)).then_some(key)
    }

    /// If an index is searched by just one member of the row in that slot of frame 0, that member.
    pub fn key_member_of(&self, slot: usize) -> Option<usize> {
        self.key.parts.member_of(slot).filter(|_| matches!(self.access, Access::Index(..)))
    }

    /// False only if the index has no row with that key.
    #[inline(always)]
    pub fn may_find(&self, set: &RowSet, key: &Value) -> bool {
        let Access::Index(number, code) = &self.access else { return true };
        set.indexes.get(*number).is_some_and(|index| code.may_have(index, key))
    }

    /// For a search of an index.
    #[inline]
    pub fn scout(&self, set: &RowSet, key: &[Value], depth: usize) -> bool {
        let Access::Index(number, code) = &self.access else { return false };
        set.indexes.get(*number).is_some_and(|index| code.scout(index, key, depth))
    }

    /// If the key is one slot of frame 1, which is that row, the key.
    #[inline]
    pub fn key_in<'r>(&self, outer: &'r Row) -> Option<&'r [Value]> {
        outer.values().get(self.key.parts.sole_outer_slot()?).map(std::slice::from_ref)
    }

    /// The rows that the index cannot rule out.
    #[inline]
    pub fn candidates<'s>(&self, set: &'s RowSet, frame: &Frame) -> Candidates<'s> {
        let mut room = None;
        let Some(key) = self.key(frame, &mut room) else { return Candidates::None };
        let Access::Index(number, code) = &self.access else { return Candidates::All(set) };
        match set.indexes.get(*number).and_then(|index| code.find(index, key, frame.scope)) {
            None => Candidates::None,
            Some(Bucket::One(_, row)) => Candidates::One(row),
            Some(Bucket::Several(_, several)) => self.candidates_among(&several.1, frame),
        }
    }

    #[inline(never)]
    fn candidates_among<'s>(&self, crowd: &'s Crowd, frame: &Frame) -> Candidates<'s> {
        const FEW: usize = 8;
        match crowd {
            Crowd::InOrder(rows) => {
                rows.rows().take(FEW).for_each(crate::prefetch::row);
                Candidates::Many(rows)
            }
            Crowd::Sorted(rows) => {
                self.bounds(frame).map_or(Candidates::None, |bounds| Candidates::Between(rows, bounds))
            }
            Crowd::Spans(spans) => {
                let point = self.bounds[0].as_ref().and_then(|point| point.with(frame, Value::as_double));
                point
                    .and_then(|point| spans.starts_near(point))
                    .map_or(Candidates::None, |bounds| Candidates::Between(&spans.rows, bounds))
            }
        }
    }

    pub fn is_by_own_key(&self) -> bool {
        matches!(self.access, Access::OwnKey)
    }

    pub fn is_scan(&self) -> bool {
        matches!(self.access, Access::Scan)
    }

    /// How many rows meet the condition, if that can be told without looking at them. `all` is how many there are.
    pub fn count(&self, set: &RowSet, all: Option<usize>, frame: &Frame) -> Option<usize> {
        match self.access {
            _ if !self.residual.is_absent() || !self.key.always_can_match() => None,
            Access::Scan => all,
            Access::OwnKey => None,
            Access::Index(..) => {
                if let Candidates::Many(rows) = self.candidates(set, frame) {
                    Some(rows.len())
                } else {
                    None
                }
            }
        }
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
