//! Code for the expressions that read more than their frames: the clock, variables, aggregates, windows and stores.

use ensue_model::plan::{Expr, ExprKind, Neighbour, Read};
use ensue_model::{Row, Value};

use super::{Closure, Compiled, Compiler, Frame, Unsupported, ValueCode};
use crate::aggregate::{Accumulator, AggregateCode, Question};
use crate::window::{Near, Pick};

type ReadCode = Box<dyn Fn(&Accumulator, &Frame) -> Value + Send + Sync>;

/// The event that is a fixed distance before another, in its window or else in its source's history.
#[derive(Clone, Copy)]
pub(super) struct Earlier {
    port: usize,
    distance: usize,
    is_in_window: bool,
}

impl Earlier {
    #[inline(always)]
    pub fn before<'a>(self, of: &'a Row, frame: &Frame<'a>) -> Option<&'a Row> {
        if !self.is_in_window {
            return frame.scope.source(self.port)?.prior(of, self.distance);
        }
        if let Near::Row(row) = picked(self.port, of, || Some(Pick::Previous(self.distance)), frame)? {
            Some(row)
        } else {
            None
        }
    }
}

/// A row that has left the window has no neighbours in it.
#[inline(always)]
fn picked<'a>(port: usize, of: &Row, pick: impl FnOnce() -> Option<Pick>, frame: &Frame<'a>) -> Option<Near<'a>> {
    frame.scope.source(port)?.window().filter(|_| frame.inserting)?.neighbour(of, pick()?, frame.scope)
}

impl Compiler<'_> {
    pub(super) fn stateful(&mut self, expr: &Expr) -> Compiled<ValueCode> {
        Ok(match &expr.kind {
            ExprKind::Now => {
                self.uses_clock = true;
                ValueCode::Int(Box::new(|frame| Some(frame.now())))
            }
            ExprKind::Inserting => ValueCode::new(|frame| frame.inserting.into()),
            ExprKind::Variable(name) => {
                let variable = self.world.variable_named(name)?;
                ValueCode::storing(move |frame, slot| {
                    slot.set(frame.scope.world.variables[variable].get(frame.scope.partition).clone())
                })
            }
            &ExprKind::Context { level, slot } => {
                let context = self.context.ok_or_else(|| Unsupported("a context property outside a context".into()))?;
                ValueCode::new(move |frame| {
                    frame.scope.world.contexts[context].property(frame.scope.partition, level, slot)
                })
            }
            &ExprKind::Aggregate { index, ref read } => {
                let read = self.read(read)?;
                ValueCode::new(move |frame| frame.accumulator(index).map(|accumulator| read(accumulator, frame)).into())
            }
            ExprKind::Reduce { rows, aggregate, read } => {
                let (rows, aggregate, read) =
                    (self.value(rows)?, AggregateCode::new(aggregate, self)?, self.read(read)?);
                ValueCode::new(move |frame| {
                    let mut accumulator = aggregate.start();
                    for row in rows.borrow(frame).as_list().unwrap_or_default().iter().filter_map(Value::as_row) {
                        aggregate.apply(&mut accumulator, &frame.push(row), true);
                    }
                    read(&accumulator, frame)
                })
            }
            &ExprKind::GroupKey(part) => {
                ValueCode::storing(move |frame, slot| slot.set_clone(frame.group.and_then(|group| group.key.get(part))))
            }
            &ExprKind::RolledUp(part) => {
                ValueCode::Int(Box::new(move |frame| Some(i64::from(*frame.group?.rolled_up.get(part)?))))
            }
            ExprKind::Neighbour { source, of, which } => self.neighbour(*source, of, which, None)?,
            &ExprKind::Preceding(distance) => ValueCode::new(move |frame| {
                frame.scope.attempt.and_then(|attempt| attempt.preceding(distance)).cloned().into()
            }),
            &ExprKind::Bound(variable) => {
                let repeats = expr.ty.element().is_some();
                ValueCode::new(move |frame| frame.scope.attempt.map(|attempt| attempt.bound(variable, repeats)).into())
            }
            &ExprKind::Subquery { index, form } => {
                let subquery =
                    self.subqueries.get(index).ok_or_else(|| Unsupported("a subquery inside a subquery".into()))?;
                let subquery = subquery.clone();
                ValueCode::storing(move |frame, slot| subquery.evaluate(form, frame, slot))
            }
            ExprKind::TableRow { table, keys } => {
                let (table, keys) = (self.world.store_named(table)?, self.keys(keys)?);
                ValueCode::new(move |frame| {
                    keys.with(frame, |key| frame.scope.world.stores[table].table_row(key, frame.scope)).into()
                })
            }
            &ExprKind::TableAggregate { ref table, ref keys, slot, ref read } => {
                let (table, keys, read) = (self.world.store_named(table)?, self.keys(keys)?, self.read(read)?);
                ValueCode::new(move |frame| {
                    let store = &frame.scope.world.stores[table];
                    let accumulator = keys.with(frame, |key| store.accumulator(key, slot, frame.scope.partition));
                    accumulator.map(|accumulator| read(accumulator, frame)).into()
                })
            }
            ExprKind::StoredRows(name) => {
                let store = self.world.store_named(name)?;
                ValueCode::new(move |frame| {
                    let rows = frame.scope.world.stores[store].rows(frame.scope);
                    (!rows.is_empty()).then(|| rows.into_iter().map(Value::Row).collect::<Value>()).into()
                })
            }
            other => return Err(Unsupported(format!("the expression {other:?}"))),
        })
    }

    fn read(&mut self, read: &Read) -> Compiled<ReadCode> {
        Ok(match *read {
            Read::Value => Box::new(|accumulator, frame| accumulator.value(frame.scope.world)),
            Read::Events => Box::new(|accumulator, _| accumulator.answer(Question::Events)),
            Read::Count => Box::new(|accumulator, _| accumulator.answer(Question::Count)),
            Read::KeyCount => Box::new(|accumulator, _| accumulator.answer(Question::KeyCount)),
            Read::Event(side, ref distance) => {
                let distance = self.int(distance)?;
                Box::new(move |accumulator, frame| accumulator.event(side, distance.eval(frame)).cloned().into())
            }
            Read::EventsAtEnd(side, count) => {
                Box::new(move |accumulator, _| accumulator.answer(Question::EventsAtEnd(side, count)))
            }
            Read::Key(side, or_equal, ref key) => {
                let key = self.value(key)?;
                Box::new(move |accumulator, frame| {
                    accumulator.answer(Question::Key(side, or_equal, &key.borrow(frame)))
                })
            }
            Read::EventsAt(ref key) => {
                let key = self.value(key)?;
                Box::new(move |accumulator, frame| accumulator.answer(Question::EventsAt(&key.borrow(frame))))
            }
        })
    }

    /// If it is `prior`, or `prev` at a fixed distance.
    fn earlier(&mut self, source: usize, which: &Neighbour) -> Option<Earlier> {
        let port = self.first_port + source;
        match *which {
            Neighbour::Prior(distance) => {
                self.priors.push((port, distance));
                Some(Earlier { port, distance, is_in_window: false })
            }
            Neighbour::Previous(ref distance) => {
                let distance = distance.as_constant()?.as_int()?.try_into().ok()?;
                Some(Earlier { port, distance, is_in_window: true })
            }
            _ => None,
        }
    }

    /// If the expression is such an event, before that of frame 0.
    pub(super) fn earlier_event(&mut self, expr: &Expr) -> Option<Earlier> {
        let ExprKind::Neighbour { source, of, which } = &expr.kind else { return None };
        (matches!(of.kind, ExprKind::Row { frame: 0 }) && !self.notes_rows).then(|| self.earlier(*source, which))?
    }

    /// With a `member`, that slot of the neighbour, or of each.
    pub(super) fn neighbour(
        &mut self,
        source: usize,
        of: &Expr,
        which: &Neighbour,
        member: Option<usize>,
    ) -> Compiled<ValueCode> {
        let (port, of) = (self.first_port + source, self.untraced_row(of)?);
        if let Some(earlier) = self.earlier(source, which) {
            return Ok(ValueCode::storing(move |frame, slot| {
                slot.set(Value::Null);
                of.with_existing(frame, |of| earlier.before(of, frame).map(|row| Near::Row(row).store(member, slot)));
            }));
        }
        let pick: Closure<Option<Pick>> = match which {
            Neighbour::Prior(_) => unreachable!("its distance is fixed"),
            Neighbour::Previous(distance) | Neighbour::FromTail(distance) => {
                let pick = if matches!(which, Neighbour::Previous(_)) { Pick::Previous } else { Pick::FromTail };
                let distance = self.int(distance)?;
                Box::new(move |frame| distance.eval(frame)?.try_into().ok().map(pick))
            }
            Neighbour::Window => Box::new(move |_| Some(Pick::All(member))),
            Neighbour::Count => Box::new(|_| Some(Pick::Count)),
        };
        Ok(ValueCode::storing(move |frame, slot| {
            slot.set(Value::Null);
            of.with_existing(frame, |of| picked(port, of, || pick(frame), frame).map(|it| it.store(member, slot)));
        }))
    }
}
