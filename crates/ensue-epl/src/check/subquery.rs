//! Subqueries.

use ensue_model::plan::{Expr, ExprKind, Origin, Subquery, SubqueryForm};
use ensue_model::{Type, Value};

use super::Checker;
use super::errors::{Checked, invalid};
use super::projection::Purpose;
use super::scope::{Aggregation, Frame, Scope, call};
use crate::ast;

impl Checker<'_> {
    pub(super) fn subquery(&mut self, select: &ast::Select, form: SubqueryForm, outer: &Scope) -> Checked<Expr> {
        if !outer.subqueries {
            return Err(invalid(select.span, format!("a subquery cannot be used in {}", outer.place)));
        }
        let ([written], None, None, None, [], None) =
            (&select.sources[..], &select.recognize, &select.output, &select.limit, &select.order[..], select.streams)
        else {
            return Err(invalid(
                select.span,
                "a subquery has one stream, and only `where`, `group by` and `having` after it",
            ));
        };
        let source = self.source(written)?;
        let frame = Frame::new();
        let inner = Scope {
            aggregation: Aggregation::Refused,
            subqueries: false,
            rollup: None,
            ..outer.in_place("a subquery")
        };
        let scope = inner.with_sources(frame, vec![self.source_binding(written, &source, 0, frame)]);
        let condition = self.condition(select.condition.as_ref(), &scope)?;
        let projection = self.projection(select, Purpose::Subquery(form), &scope)?.plan;
        let holds_rows = source.window.is_some() || matches!(source.origin, Origin::Store { .. });
        if !holds_rows && projection.aggregates.is_empty() {
            let help = "give it a window, such as `#lastevent`";
            return Err(
                invalid(written.span, "a subquery needs a window on its stream, unless it aggregates").help(help)
            );
        }
        let ty = match form {
            SubqueryForm::Single => projection.result.ty,
            SubqueryForm::Exists => Type::Bool,
            SubqueryForm::All => projection.result.ty.collection(),
        };
        self.statement.subqueries.push(Subquery { source, condition, projection });
        Ok(Expr::new(ExprKind::Subquery { index: self.statement.subqueries.len() - 1, form }, ty))
    }
}

/// Where a list is wanted, a subquery gives all its results, or null if it has none.
pub fn as_list(value: Expr) -> Expr {
    match value.kind {
        ExprKind::Subquery { index, form: SubqueryForm::Single } if value.ty.element().is_none() => {
            let all = Expr::new(ExprKind::Subquery { index, form: SubqueryForm::All }, value.ty.collection());
            call("results", all.ty, vec![all], |lists| {
                if lists[0].as_list() == Some(&[]) { Value::Null } else { lists[0].clone() }
            })
        }
        _ => value,
    }
}
