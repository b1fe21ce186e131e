//! Subqueries.

use std::sync::Arc;

use ensue_model::builtin::Quantifier;
use ensue_model::function::{Body, Function};
use ensue_model::plan::{Comparison, Expr, ExprKind, Origin, Subquery, SubqueryForm};
use ensue_model::{Type, Value, builtin};

use super::Checker;
use super::errors::{Checked, invalid};
use super::projection::Purpose;
use super::scope::{Frame, Scope, call, reads_frame};
use crate::ast;
use crate::declaration::{Declaration, Object};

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
        let store = self.subquery_stream(select, written)?;
        let source = self.source(written)?;
        let frame = Frame::new();
        let scope =
            outer.as_outer("a subquery").with_sources(frame, vec![self.source_binding(written, &source, 0, frame)]);
        let condition = self.condition(select.condition.as_ref(), &scope)?;
        let is_correlated =
            condition.iter().any(|condition| (1..scope.frames.len()).any(|frame| reads_frame(condition, frame)));
        if is_correlated && matches!(source.origin, Origin::Store { contained: Some(_), .. }) {
            return Err(invalid(written.span, "a subquery on a named window's contained events cannot be correlated"));
        }
        if matches!(store.object, Object::Table(_) | Object::Window { shares_indexes: true, .. }) {
            self.require_hinted_index(&store, condition.as_ref(), Some(self.statement.subqueries.len()))?;
        }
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
        // An aggregate that `having` rejects is compared as a null, not as an empty list.
        let is_one_value = projection.having.is_some() && projection.grouping.is_none() && !projection.per_row;
        let (index, result) = (self.statement.subqueries.len(), projection.result.ty);
        // As in Esper, null keys match only where the rows themselves are selected.
        let nulls_match = form != SubqueryForm::Exists && projection.aggregates.is_empty();
        self.statement.subqueries.push(Subquery { source, condition, projection, nulls_match, decisive: None });
        if is_one_value && form == SubqueryForm::All {
            let value = Expr::new(ExprKind::Subquery { index, form: SubqueryForm::Single }, result);
            return Ok(Expr::new(ExprKind::List(vec![value]), ty));
        }
        Ok(Expr::new(ExprKind::Subquery { index, form }, ty))
    }

    /// `value in (select key …)` as tests of existence, which the engine can index; `None` if it must list the results.
    ///
    /// One subquery asks for a row whose key is a lambda's parameter: the value, and failing that null, which makes the
    /// answer unknown. Another asks for any row, since a null value is unknown unless there is none.
    pub(super) fn look_up(&mut self, value: Expr, results: &Expr) -> Option<builtin::Checked> {
        let ExprKind::Subquery { index, .. } = results.kind else { return None };
        let subqueries = &mut self.statement.subqueries;
        let Subquery { condition, projection, .. } = &mut subqueries[index];
        if !projection.aggregates.is_empty() || projection.grouping.is_some() || projection.having.is_some() {
            return None;
        }
        condition.iter_mut().chain([&mut projection.result]).for_each(|expr| move_frames_out(expr, 1));
        let parameter = Expr::new(ExprKind::Field { frame: 1, slot: 0 }, value.ty);
        let has_key = builtin::is(projection.result.clone(), parameter);

        Some(has_key.map(|has_key| {
            subqueries.push(subqueries[index].clone());
            subqueries[index].condition = Expr::all(subqueries[index].condition.take().into_iter().chain([has_key]));
            let exists = |index| Expr::new(ExprKind::Subquery { index, form: SubqueryForm::Exists }, Type::Bool);
            let body = Body::General(Arc::new(|value, tests| {
                let holds = |test, key: &[Value]| tests.call(test, key) == Value::Bool(true);
                if !value[0].is_null() && holds(0, value) {
                    return Ok(true.into());
                }
                let is_unknown = holds(usize::from(value[0].is_null()), &[Value::Null]);
                Ok((!is_unknown).then_some(false).into())
            }));
            let function = Function { name: "in".into(), result: Type::Bool, body };
            let lambdas = vec![exists(index), exists(subqueries.len() - 1)];
            Expr::new(ExprKind::Call { function, arguments: vec![value], lambdas }, Type::Bool)
        }))
    }

    /// Tells the engine which of the results settles `value > any (select …)` or its like, so that it can stop there.
    pub(super) fn note_decisive(
        &mut self,
        (comparison, quantifier): (Comparison, Quantifier),
        mut value: Expr,
        results: &Expr,
    ) {
        let ExprKind::Subquery { index, .. } = results.kind else { return };
        let Subquery { projection, decisive, .. } = &mut self.statement.subqueries[index];
        if value.is_stable() && projection.result.is_stable() {
            move_frames_out(&mut value, 0);
            let test = builtin::compare(comparison, value, projection.result.clone());
            *decisive =
                test.and_then(|test| if quantifier == Quantifier::Any { Ok(test) } else { builtin::not(test) }).ok();
        }
    }

    /// The target of an enumeration method. As in Esper, `{a, b}` loses its nulls, and a subquery matches no null keys.
    pub(super) fn enumerated(&mut self, target: Expr) -> Expr {
        let has_null = |list: &Value| list.as_list().is_some_and(|items| items.iter().any(Value::is_null));
        if let ExprKind::Subquery { index, .. } = target.kind {
            self.statement.subqueries[index].nulls_match = false;
        } else if matches!(target.kind, ExprKind::List(_)) || target.as_constant().is_some_and(has_null) {
            return call("without nulls", target.ty, vec![target], |lists| {
                lists[0].as_list().unwrap_or_default().iter().filter(|item| !item.is_null()).cloned().collect()
            });
        }
        as_list(target)
    }

    /// What the subquery reads, if it may read it so.
    fn subquery_stream(&mut self, select: &ast::Select, source: &ast::Source) -> Checked<Arc<Declaration>> {
        let ast::Origin::Filter(filter) = &source.origin else {
            return Err(
                invalid(source.span, "a subquery cannot read a pattern").help("insert its matches into a stream")
            );
        };
        let (found, _) = self.stream_named(&filter.stream)?;
        let is_wildcard = |column: &ast::Column| {
            matches!(column.value.kind, ast::ExprKind::Wildcard | ast::ExprKind::StreamWildcard(_))
        };
        let context = self.statement.context.as_ref().map(|context| &context.name);
        let mistake = if found.context.is_some() && found.context.as_ref() != context {
            "a subquery can read what is in a context only from that context"
        } else if self.is_query && !filter.conditions.is_empty() {
            "in a query, a subquery takes `where` and no filter"
        } else if select.groups.iter().any(|group| !matches!(group, ast::Group::Keys(_))) {
            "a subquery cannot have a rollup, cube or grouping sets"
        } else if select.columns.len() > 1 && select.columns.iter().any(is_wildcard) {
            "a subquery selects a wildcard or columns, not both"
        } else {
            return Ok(found);
        };
        Err(invalid(select.span, mistake))
    }
}

/// By one, but for so many of the innermost.
fn move_frames_out(expr: &mut Expr, kept: usize) {
    expr.rewrite(&mut |part, pushed| {
        if let ExprKind::Field { frame, .. } | ExprKind::Row { frame } = &mut part.kind
            && *frame >= pushed + kept
        {
            *frame += 1;
        }
    });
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
