//! Tries to prove that no two rows of a view's query have the same key.
//!
//! It starts from the key's columns, and gathers all that they *fix*: the other side of an equality, and a source's whole
//! row once its own key is fixed. The key is unique if that comes to every key of `group by`, or to every source.

use std::mem::discriminant;

use ensue_model::plan::{Comparison, Expr, ExprKind, JoinKind, Origin, Select, Source, Window};
use ensue_model::{Type, Value};

use super::scope::frame_row;

pub fn is_unique(select: &Select, columns: &[Expr], key: &[usize], limit_by: &[usize]) -> bool {
    let projection = &select.projection;
    let mut fixed = Fixed { select, values: key.iter().map(|&slot| columns[slot].clone()).collect(), rows: Vec::new() };
    while fixed.grow() {}
    let has_one_row = projection.limit.as_ref().is_some_and(|limit| limit.count.as_constant() == Some(&Value::Int(1)));
    (has_one_row && limit_by.iter().all(|&slot| fixed.has(&columns[slot])))
        || (projection.distinct && columns.iter().all(|column| fixed.has(column)))
        || projection.grouping.as_ref().map_or_else(
            || !projection.aggregates.is_empty() || fixed.rows.len() == select.sources.len(),
            |grouping| grouping.keys.iter().all(|key| fixed.has(key)),
        )
}

pub fn is_same(one: &Expr, other: &Expr) -> bool {
    one.ty == other.ty
        && discriminant(&one.kind) == discriminant(&other.kind)
        && format!("{one:?}") == format!("{other:?}")
}

/// What two results with the same key must have in common.
struct Fixed<'p> {
    select: &'p Select,
    values: Vec<Expr>,
    /// The numbers of sources.
    rows: Vec<usize>,
}

impl Fixed<'_> {
    fn has(&self, expr: &Expr) -> bool {
        let mut follows = true;
        expr.walk(&mut |part, pushed| match part.kind {
            ExprKind::Field { frame, slot } if frame == pushed => {
                follows &= self.rows.contains(if self.select.join.is_some() { &slot } else { &0 });
            }
            ExprKind::Row { .. } | ExprKind::Aggregate { .. } => follows = false,
            _ => {}
        });
        follows || self.values.iter().any(|value| is_same(value, expr))
    }

    /// In a full join of two sources on nothing but equal columns, `coalesce(a.x, b.x)` stands for each of them.
    fn split_merged_keys(&mut self) {
        let Some([(JoinKind::Full, Some(on))]) = self.select.join.as_ref().map(|join| &join.steps[..]) else { return };
        let sides = |conjunct: &'_ Expr| {
            let ExprKind::Compare(Comparison::Equal, left, right) = &conjunct.kind else { return None };
            let merged = |sides: [&Expr; 2]| Expr::new(ExprKind::Coalesce(sides.map(Expr::clone).into()), left.ty);
            (self.has(&merged([left, right])) || self.has(&merged([right, left])))
                .then(|| [Expr::clone(left), Expr::clone(right)])
        };
        let found: Option<Vec<_>> = on.conjuncts().into_iter().map(sides).collect();
        let new: Vec<_> = found.into_iter().flatten().flatten().filter(|side| !self.has(side)).collect();
        self.values.extend(new);
    }

    /// Says whether it found anything new.
    fn grow(&mut self) -> bool {
        let (select, before) = (self.select, self.values.len() + self.rows.len());
        let steps = select.join.iter().flat_map(|join| &join.steps);
        let pads_earlier = steps.clone().any(|(kind, _)| matches!(kind, JoinKind::Right | JoinKind::Full));
        // An outer join's equalities need not hold, but one row on its left has one set of partners.
        let holds = |joined: usize, kind: JoinKind| {
            !pads_earlier && (kind == JoinKind::Inner || (0..joined).all(|source| self.rows.contains(&source)))
        };
        let ons: Vec<_> =
            (1..).zip(steps).filter(|(joined, (kind, _))| holds(*joined, *kind)).flat_map(|(_, (_, on))| on).collect();
        for conjunct in ons.into_iter().chain(&select.condition).flat_map(Expr::conjuncts) {
            let (ExprKind::Compare(Comparison::Equal, left, right) | ExprKind::Is(left, right)) = &conjunct.kind else {
                continue;
            };
            for (known, other) in [(left, right), (right, left)] {
                if self.has(known) && !self.has(other) {
                    self.values.push(Expr::clone(other));
                }
            }
        }
        self.split_merged_keys();
        for (number, source) in select.sources.iter().enumerate() {
            let row = match select.join {
                Some(_) => Expr::new(ExprKind::Field { frame: 0, slot: number }, Type::Event(source.schema)),
                None => frame_row(0, source.schema),
            };
            let has_column = |slot: usize| self.has(&Expr::member(row.clone(), source.schema, slot));
            let has_key = own_key(source).is_some_and(|key| key.into_iter().all(has_column));
            if !self.rows.contains(&number) && (has_key || is_padding(select, number, &row)) {
                self.rows.push(number);
            }
        }
        self.values.len() + self.rows.len() > before
    }
}

/// Whether `where` wants null of a column that the source's left join compares, so that its `row` can be no partner.
fn is_padding(select: &Select, source: usize, row: &Expr) -> bool {
    let step = select.join.as_ref().and_then(|join| join.steps.get(source.checked_sub(1)?));
    let Some((JoinKind::Left, Some(on))) = step else { return false };
    let is_compared = |column: &Expr| {
        on.conjuncts().into_iter().any(|conjunct| {
            matches!(&conjunct.kind, ExprKind::Compare(_, left, right) if is_same(left, column) || is_same(right, column))
        })
    };
    select.condition.iter().flat_map(Expr::conjuncts).any(|conjunct| match &conjunct.kind {
        ExprKind::Is(column, null) if null.as_constant().is_some_and(Value::is_null) => {
            matches!(&column.kind, ExprKind::Member(of, _) if is_same(of, row)) && is_compared(column)
        }
        _ => false,
    })
}

/// Slots in which no two of the source's rows agree.
fn own_key(source: &Source) -> Option<Vec<usize>> {
    match &source.window {
        Some(window) => window_key(window),
        None => (matches!(source.origin, Origin::Store { .. }) && source.schema.is_view())
            .then(|| source.schema.key().to_vec()),
    }
}

fn window_key(window: &Window) -> Option<Vec<usize>> {
    let slot = |key: &Expr| if let ExprKind::Field { frame: 0, slot } = key.kind { Some(slot) } else { None };
    match window {
        Window::Unique(keys) | Window::FirstUnique(keys) | Window::Newest { keys, .. } => {
            keys.iter().map(slot).collect()
        }
        Window::Rank { unique, .. } => unique.iter().map(slot).collect(),
        Window::Length(size) | Window::FirstLength(size) => (size.as_constant() == Some(&Value::Int(1))).then(Vec::new),
        Window::Intersection(parts) => parts.iter().find_map(window_key),
        _ => None,
    }
}
