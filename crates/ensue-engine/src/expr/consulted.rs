//! The parts of an expression that a [traced](super::traced) result evaluates once more, to learn what rows they gave.
//!
//! A part that is in a lambda cannot be evaluated alone. So the call around it is, and the part notes its rows as it runs.

use std::borrow::Cow;

use ensue_model::Type;
use ensue_model::plan::{Expr, ExprKind};

use super::{Compiled, Compiler, ValueCode};

impl Compiler<'_> {
    pub(super) fn consulted<'e>(&mut self, exprs: impl Iterator<Item = &'e Expr>) -> Compiled<Box<[ValueCode]>> {
        let (mut alone, mut around) = (Vec::new(), Vec::new());
        for expr in exprs {
            expr.walk(&mut |part, depth| match rows_read(part) {
                _ if depth > 0 => {}
                Some(rows) => alone.push(rows),
                None => around.extend(reads_rows_in_a_lambda(part).then_some(part)),
            });
        }
        let alone = self.values(alone.iter().map(Cow::as_ref))?;
        self.notes_rows = true;
        let around = self.values(around);
        self.notes_rows = false;
        Ok(alone.into_iter().chain(around?).collect())
    }

    /// As [`stateful`](Self::stateful), but the code notes the rows that it reads. A subquery always does.
    pub(super) fn noting_rows(&mut self, expr: &Expr) -> Compiled<ValueCode> {
        let value = self.stateful(expr)?;
        let rows = rows_read(expr).filter(|rows| !matches!(rows.kind, ExprKind::Subquery { .. }));
        let Some(rows) = rows.map(|rows| self.stateful(&rows)).transpose()? else { return Ok(value) };
        Ok(ValueCode::new(move |frame| {
            let rows = rows.eval(frame);
            if let Some(consulted) = &mut *frame.scope.world.consulted.borrow_mut() {
                rows.as_parents(&mut |parent| consulted.push(parent));
            }
            value.eval(frame)
        }))
    }
}

/// What gives the rows that the expression itself reads from outside its frames.
fn rows_read(expr: &Expr) -> Option<Cow<'_, Expr>> {
    use ExprKind::*;
    match &expr.kind {
        Subquery { .. } | Neighbour { .. } | TableRow { .. } | StoredRows(_) => Some(Cow::Borrowed(expr)),
        TableAggregate { table, keys, .. } => {
            Some(Cow::Owned(Expr::new(TableRow { table: table.clone(), keys: keys.clone() }, Type::Any)))
        }
        _ => None,
    }
}

fn reads_rows_in_a_lambda(expr: &Expr) -> bool {
    let has_lambda = match &expr.kind {
        ExprKind::Call { lambdas, .. } => !lambdas.is_empty(),
        kind => matches!(kind, ExprKind::Within { .. } | ExprKind::Each { .. } | ExprKind::Reduce { .. }),
    };
    let mut reads = false;
    if has_lambda {
        expr.walk(&mut |part, depth| reads |= depth > 0 && rows_read(part).is_some());
    }
    reads
}
