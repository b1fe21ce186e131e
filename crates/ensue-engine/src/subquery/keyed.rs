//! An aggregating subquery that only equalities tie to the outer row is a `group by`, of which each use reads one group.

use ensue_model::plan::{Aggregate, Expr, Grouping, Origin, Projection, Subquery};

use super::{aggregates_own_rows, reads_only_own_row};
use crate::sargs::{self, Equality, SearchArguments, Sides};

pub(super) struct Regrouped {
    /// Grouped by the subjects of the equalities.
    pub projection: Projection,
    /// The rest, on its own rows alone.
    pub condition: Option<Expr>,
    pub equalities: Vec<Equality>,
}

impl Regrouped {
    pub fn of(Subquery { source, condition, projection, nulls_match, .. }: &Subquery) -> Option<Self> {
        let is_plain = |aggregate: &Aggregate| aggregate.leaves_no_trace() && aggregate.local_keys.is_none();
        let is_one_row =
            projection.grouping.is_none() && !projection.aggregates.is_empty() && aggregates_own_rows(projection);
        let is_own = matches!(source.origin, Origin::Stream(_)) && !nulls_match;
        let (own, tied): (Vec<_>, Vec<_>) =
            condition.iter().flat_map(Expr::conjuncts).partition(|conjunct| reads_only_own_row(conjunct));
        let subject = |expr: &Expr| sargs::root_slot(expr).map(|_| expr.clone());
        let sides = Sides { subject: &subject, is_known: &sargs::ignores_innermost_frame, alternatives: false };
        let SearchArguments { equalities, rest, .. } = SearchArguments::find(tied, &sides);
        // A fault belongs to the outer row that asks, so none may arise as its own rows come.
        let cannot_fail = projection.aggregates.iter().all(is_plain) && !own.iter().any(|conjunct| conjunct.may_fail());
        if !(is_own && is_one_row && cannot_fail && rest.is_empty()) {
            return None;
        }
        let keys = equalities.iter().map(|equality| equality.subject.clone()).collect();
        let grouping = Some(Grouping { keys, levels: Vec::new(), reclaim: None });
        (!equalities.is_empty()).then(|| Self {
            projection: Projection { grouping, ..projection.clone() },
            condition: Expr::all(own.into_iter().cloned()),
            equalities,
        })
    }
}
