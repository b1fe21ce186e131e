//! Conditions that can say why they do not hold, for an [inquiry](crate::inquiry).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ensue_model::plan::{Expr, ExprKind};
use ensue_model::{Row, Schema, Span, Type};

use super::{Code, Compiled, Compiler, Condition, Frame, ValueCode};
use crate::inquiry::{Clause, Finding, Miss, Quote};
use crate::sargs;

pub(crate) struct Probe {
    pub conjuncts: Vec<Conjunct>,
}

pub(crate) struct Conjunct {
    quote: Quote,
    code: Code<bool>,
    operands: Vec<(String, ValueCode)>,
    /// Of frame 0; `None` if it may read any.
    pub slots: Option<Vec<usize>>,
}

pub(crate) struct FilterProbe {
    pub stream: Schema,
    /// What the statement's context adds to the filter: in all partitions, and to tell them apart.
    pub of_context: Condition,
    pub of_partition: Condition,
    pub condition: Probe,
}

impl Compiler<'_> {
    /// As [`condition`](Self::condition), but under an inquiry it reports the first row in question that fails it.
    pub fn probed(&mut self, clause: Clause, condition: Option<&Expr>) -> Compiled<Condition> {
        let (test, statement) = match (self.condition(condition)?, &self.world.inquiry) {
            (Condition { test: Some(test), is_never: false }, Some(inquiry)) => (test, inquiry.compiling),
            (plain, _) => return Ok(plain),
        };
        let (probe, has_reported) = (self.probe(condition, None)?, AtomicBool::new(false));
        Ok(Condition::new(Code::new(move |frame| {
            let outcome = test(frame);
            if let Some(inquiry) = &frame.scope.world.inquiry
                && (outcome != Some(true) && frame.inserting && !has_reported.load(Relaxed))
                && inquiry.concerns(|note| frame.as_parents(&mut |parent| note(parent)))
                && let Some(miss) = probe.miss(frame)
            {
                has_reported.store(true, Relaxed);
                let row = frame.row.filter(|_| frame.group.is_none()).cloned();
                inquiry.note(statement, frame.now(), Finding::Refused { row, clause: clause.clone(), miss });
            }
            outcome
        })))
    }

    pub fn filter_probe(&mut self, stream: Schema, condition: Option<&Expr>) -> Compiled<FilterProbe> {
        let (keys, conditions) = self.restrictions_on(stream);
        Ok(FilterProbe {
            stream,
            of_context: self.condition(Expr::all(conditions).as_ref())?,
            of_partition: self.condition(Expr::all(keys.into_iter().map(|key| key.conjunct)).as_ref())?,
            condition: self.probe(condition, Some(stream))?,
        })
    }

    /// `event` names the fields of frame 0 that the text does not, as a monitor's positional qualifiers do not.
    pub fn probe<'e>(
        &mut self,
        conditions: impl IntoIterator<Item = &'e Expr>,
        event: Option<Schema>,
    ) -> Compiled<Probe> {
        let mut conjuncts = Vec::new();
        for conjunct in conditions.into_iter().flat_map(written_conjuncts).filter(|conjunct| is_written(conjunct)) {
            let Some(inquiry) = &self.world.inquiry else { break };
            let (quote, mut shown) = (inquiry.quote(conjunct.span), Vec::<(String, &Expr)>::new());
            for operand in operands(conjunct, conjunct.span) {
                let name = match (&operand.kind, event) {
                    _ if is_written(operand) => inquiry.quote(operand.span).text(),
                    (&ExprKind::Field { frame: 0, slot }, Some(event)) => event.fields[slot].name.clone(),
                    _ => continue,
                };
                if shown.iter().all(|(other, _)| *other != name) {
                    shown.push((name, operand));
                }
            }
            let operands = shown.into_iter().map(|(name, operand)| Ok((name, self.value(operand)?)));
            let (operands, slots) = (operands.collect::<Compiled<_>>()?, sargs::slots_read(conjunct, 0));
            conjuncts.push(Conjunct { quote, code: self.bool(conjunct)?, operands, slots });
        }
        Ok(Probe { conjuncts })
    }
}

fn is_written(expr: &Expr) -> bool {
    expr.span != Span::default()
}

/// The body of a declared expression is written elsewhere, perhaps in another module.
fn is_within(expr: &Expr, whole: Span) -> bool {
    !is_written(expr) || (whole.start <= expr.span.start && expr.span.end <= whole.end)
}

fn written_conjuncts(condition: &Expr) -> Vec<&Expr> {
    let is_quotable = |part: &Expr| is_written(part) && is_within(part, condition.span);
    match &condition.kind {
        ExprKind::And(parts) if !is_written(condition) || parts.iter().all(is_quotable) => {
            parts.iter().flat_map(written_conjuncts).collect()
        }
        _ => vec![condition],
    }
}

/// What a reader would want to see the values of: the outermost parts that are neither operators nor constants.
fn operands(expr: &Expr, whole: Span) -> Vec<&Expr> {
    use ExprKind::*;
    let is_operator = match expr.kind {
        Constant(_) => return Vec::new(),
        _ if !is_within(expr, whole) => return Vec::new(),
        Compare(..) | Is(..) | Between { .. } | In(..) | And(_) | Or(_) | Not(_) | Arithmetic(..) => true,
        Field { .. } => false,
        Call { .. } if expr.ty == Type::Bool => true,
        _ => !is_written(expr),
    };
    if is_operator { expr.parts().flat_map(|part| operands(part, whole)).collect() } else { vec![expr] }
}

impl Probe {
    pub fn miss(&self, frame: &Frame) -> Option<Miss> {
        self.conjuncts.iter().enumerate().find_map(|(progress, conjunct)| conjunct.miss(frame, progress))
    }
}

impl Conjunct {
    /// `progress` is how many have held before it.
    pub fn miss(&self, frame: &Frame, progress: usize) -> Option<Miss> {
        frame.scope.world.faults.ignored(|| {
            let outcome = self.code.eval(frame);
            (outcome != Some(true)).then(|| Miss {
                conjunct: self.quote.clone(),
                values: self.operands.iter().map(|(name, code)| (name.clone(), code.eval(frame))).collect(),
                is_unknown: outcome.is_none(),
                progress,
            })
        })
    }
}

impl FilterProbe {
    /// The event as the filter would see it, if it comes on a stream that the filter reads.
    pub fn view(&self, stream: Schema, event: &Row) -> Option<Row> {
        stream
            .is_a(self.stream)
            .then(|| if stream == self.stream { event.clone() } else { event.viewed_as(self.stream) })
    }

    pub fn is_for_partition(&self, frame: &Frame) -> bool {
        frame.scope.world.faults.ignored(|| self.of_context.holds(frame) && self.of_partition.holds(frame))
    }
}
