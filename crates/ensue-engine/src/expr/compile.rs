//! From typed expressions to code, for values of any type. Numbers and booleans are in [`super::scalar`].

use std::sync::Arc;

use ensue_model::function::{Body, Function};
use ensue_model::monitor::Symbol;
use ensue_model::plan::{Expr, ExprKind, Filter, Origin, Period, Read, SortKey, Source, context_slot};
use ensue_model::{Row, Type, Value};

use super::call::CallCode;
use super::{Code, Compiled, Condition, Frame, KeyCode, Path, PeriodCode, Root, RowCode, SortCode, ValueCode};
use crate::Services;
use crate::aggregate::{Passage, Traffic};
use crate::filter::FilterIndex;
use crate::subquery::Subquery;
use crate::timers::Timers;
use crate::world::World;

/// A plan that the engine cannot run, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unsupported(pub String);

/// Compiles the parts of one statement, and registers the indexes and timer lanes that they need.
pub(crate) struct Compiler<'a> {
    pub world: &'a mut World,
    pub filters: &'a mut FilterIndex,
    pub timers: &'a mut Timers,
    pub context: Option<usize>,
    /// How many of the context's levels restrict filters.
    pub context_levels: usize,
    /// The level whose end is being compiled: its keys restrict that, but its sources' conditions do not.
    pub ending_level: Option<usize>,
    pub subqueries: Vec<Arc<Subquery>>,
    /// The port of source 0 of the select or subquery being compiled.
    pub first_port: usize,
    /// The ports and distances that `prior` is used with.
    pub priors: Vec<(usize, usize)>,
    /// The variables whose changes the statement must hear of.
    pub variables_watched: Vec<usize>,
    pub stores_searched: Vec<usize>,
    /// Whether the statement is a fire-and-forget query.
    pub is_query: bool,
    /// Whether the statement reads the clock or sets timers.
    pub uses_clock: bool,
    /// The statement's name, if the causes of its rows are tracked.
    pub rule: Option<Symbol>,
    /// How rows enter the groups of the projection being compiled.
    pub passage: Passage,
    /// What else is known of those rows.
    pub traffic: Traffic,
    /// The conditions that its rows have met on their way, in its own frames.
    pub conditions_met: Vec<Expr>,
    /// Whether the code is evaluated only to learn what rows it reads.
    pub notes_rows: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(world: &'a mut World, services: &'a mut Services, context: Option<usize>) -> Self {
        let Services { filters, timers, .. } = services;
        let (subqueries, priors, variables_watched, stores_searched) = Default::default();
        let context_levels = usize::MAX;
        Self {
            world,
            filters,
            timers,
            context,
            context_levels,
            ending_level: None,
            subqueries,
            first_port: 0,
            priors,
            variables_watched,
            stores_searched,
            is_query: false,
            uses_clock: false,
            rule: None,
            passage: Passage::Enters,
            traffic: Traffic::Any,
            conditions_met: Vec::new(),
            notes_rows: false,
        }
    }

    /// Says what feeds the projection that is compiled next.
    pub fn fed_by(&mut self, sources: &[Source], condition: Option<&Expr>) {
        let may_remove = |source: &Source| source.window.is_some() || matches!(source.origin, Origin::Store { .. });
        self.passage = if sources.iter().any(may_remove) { Passage::Enters } else { Passage::EntersForGood };
        let filter = match sources {
            [Source { origin: Origin::Stream(Filter { condition, contained: None, .. }), recognize: None, .. }] => {
                condition.as_ref()
            }
            _ => None,
        };
        self.conditions_met = filter.into_iter().chain(condition).filter(|_| self.rule.is_some()).cloned().collect();
    }

    pub fn condition(&mut self, condition: Option<&Expr>) -> Compiled<Condition> {
        condition.map_or_else(|| Ok(Condition::default()), |condition| self.bool(condition).map(Condition::new))
    }

    /// A condition that is tested again when a variable in it changes.
    pub fn watched(&mut self, condition: &Expr) -> Compiled<Code<bool>> {
        condition.walk(&mut |part, _| {
            if let ExprKind::Variable(name) = &part.kind {
                self.variables_watched.extend(self.world.variable_named(name));
            }
        });
        self.bool(condition)
    }

    pub fn keys<'e>(&mut self, keys: impl IntoIterator<Item = &'e Expr>) -> Compiled<KeyCode> {
        self.values(keys).map(KeyCode)
    }

    pub fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Compiled<Box<[ValueCode]>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// What is put into a new row or list.
    fn members(&mut self, exprs: &[Expr]) -> Compiled<Box<[ValueCode]>> {
        exprs.iter().map(|expr| Ok(super::nesting::bounded(self.value(expr)?, expr.ty))).collect()
    }

    pub fn optional_value(&mut self, expr: Option<&Expr>) -> Compiled<Option<ValueCode>> {
        expr.map(|expr| self.value(expr)).transpose()
    }

    pub fn optional_int(&mut self, expr: Option<&Expr>) -> Compiled<Option<Code<i64>>> {
        expr.map(|expr| self.int(expr)).transpose()
    }

    pub fn order(&mut self, order: &[SortKey]) -> Compiled<SortCode> {
        order.iter().map(|part| Ok((self.value(&part.key)?, part.descending))).collect::<Compiled<_>>().map(SortCode)
    }

    /// A period of the events' own timestamps.
    pub fn span(&mut self, period: &Period) -> Compiled<PeriodCode> {
        Ok(PeriodCode { months: self.optional_int(period.months.as_ref())?, ticks: self.int(&period.ticks)? })
    }

    /// A period of the clock.
    pub fn period(&mut self, period: &Period) -> Compiled<PeriodCode> {
        self.uses_clock = true;
        self.span(period)
    }

    pub fn optional_period(&mut self, period: Option<&Period>) -> Compiled<Option<PeriodCode>> {
        period.map(|period| self.period(period)).transpose()
    }

    pub fn row(&mut self, expr: &Expr) -> Compiled<RowCode> {
        self.result(expr, [])
    }

    pub(super) fn untraced_row(&mut self, expr: &Expr) -> Compiled<RowCode> {
        match &expr.kind {
            ExprKind::NewRow(schema, fields) => {
                let nests = |ty: Type| matches!(ty, Type::Any | Type::Map | Type::Event(_)) || ty.element().is_some();
                Ok(RowCode::New(*schema, self.members(fields)?, fields.iter().any(|field| nests(field.ty))))
            }
            ExprKind::Row { frame: 0 } => Ok(RowCode::Same),
            _ => self.value(expr).map(RowCode::Existing),
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Compiled<ValueCode> {
        if let Some(path) = Path::of(expr, self.context) {
            return Ok(path.slot_of_innermost().map_or(ValueCode::Path(path), ValueCode::Slot));
        }
        Ok(match &expr.kind {
            ExprKind::Constant(constant) => ValueCode::Constant(constant.clone()),
            ExprKind::Row { frame: 0 } => ValueCode::Row,
            &ExprKind::Row { frame: steps } => {
                ValueCode::new(move |frame| frame.outward(steps).and_then(|frame| frame.row).cloned().into())
            }
            &ExprKind::Member(ref row, slot)
                if let (ExprKind::Neighbour { source, of, which }, false) = (&row.kind, self.notes_rows) =>
            {
                self.neighbour(*source, of, which, Some(slot))?
            }
            &ExprKind::Member(ref row, slot)
                if let ExprKind::Aggregate { index, read: Read::Event(side, ref distance) } = row.kind =>
            {
                let distance = self.int(distance)?;
                ValueCode::storing(move |frame, member| {
                    let event = frame.accumulator(index).and_then(|held| held.event(side, distance.eval(frame)));
                    member.set_clone(event.and_then(|event| event.values().get(slot)))
                })
            }
            &ExprKind::Member(ref row, slot) => {
                let row = self.value(row)?;
                ValueCode::storing(move |frame, member| {
                    row.with(frame, |row| member.set_clone(row.as_row().and_then(|row| row.values().get(slot))))
                })
            }
            ExprKind::Case { .. } | ExprKind::Coalesce(_) if expr.ty.is_integer() || expr.ty == Type::Double => {
                self.boxed_number(expr)?
            }
            ExprKind::Case { arms, otherwise } => {
                let arms = arms.iter().map(|(condition, result)| Ok((self.bool(condition)?, self.value(result)?)));
                let (arms, otherwise) = (arms.collect::<Compiled<Box<[_]>>>()?, self.value(otherwise)?);
                ValueCode::storing(move |frame, slot| {
                    super::scalar::chosen(&arms, &otherwise, frame).store(frame, slot)
                })
            }
            ExprKind::Coalesce(choices) => {
                let choices = self.values(choices)?;
                ValueCode::new(move |frame| {
                    choices.iter().map(|choice| choice.eval(frame)).find(|v| !v.is_null()).into()
                })
            }
            ExprKind::Call { function, arguments, lambdas } if let Body::General(body) = &function.body => {
                let call = CallCode::new(&function.name, body, [arguments, lambdas], self)?;
                ValueCode::storing(move |frame, slot| call.with(frame, |result| slot.take_from(result)))
            }
            ExprKind::Call { function: Function { body: Body::TextTest(_), .. }, .. } => self.boxed_bool(expr)?,
            ExprKind::List(items) => {
                let items = self.members(items)?;
                ValueCode::new(move |frame| items.iter().map(|item| item.eval(frame)).collect())
            }
            &ExprKind::NewRow(schema, ref fields) => {
                let fields = self.members(fields)?;
                ValueCode::new(move |frame| Row::new(schema, fields.iter().map(|field| field.eval(frame))).into())
            }
            ExprKind::Within { row, body } => {
                let (row, body) = (self.value(row)?, self.value(body)?);
                ValueCode::storing(move |frame, slot| row.with(frame, |row| within(row, &body, frame, slot)))
            }
            ExprKind::Each { rows, body }
                if let (ExprKind::Neighbour { source, of, which }, &ExprKind::Field { frame: 0, slot }, false) =
                    (&rows.kind, &body.kind, self.notes_rows) =>
            {
                self.neighbour(*source, of, which, Some(slot))?
            }
            ExprKind::Each { rows, body } => {
                let (rows, body) = (self.value(rows)?, self.value(body)?);
                let each = move |rows: &[Value], frame: &Frame| {
                    let mut items = vec![Value::Null; rows.len()];
                    rows.iter().zip(&mut items).for_each(|(row, item)| within(row, &body, frame, item));
                    Value::from(items)
                };
                ValueCode::new(move |frame| {
                    rows.with(frame, |rows| rows.as_list().map(|rows| each(rows, frame)).into())
                })
            }
            ExprKind::Widen(_) | ExprKind::Arithmetic(..) | ExprKind::Call { .. } => self.boxed_number(expr)?,
            ExprKind::Compare(..) | ExprKind::Is(..) | ExprKind::Between { .. } | ExprKind::In(..) => {
                self.boxed_bool(expr)?
            }
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Not(_) => self.boxed_bool(expr)?,
            ExprKind::Aggregate { read: Read::Value, .. } if expr.ty.is_integer() || expr.ty == Type::Double => {
                self.boxed_number(expr)?
            }
            _ if self.notes_rows => self.noting_rows(expr)?,
            _ => self.stateful(expr)?,
        })
    }

    fn boxed_number(&mut self, expr: &Expr) -> Compiled<ValueCode> {
        Ok(match (&expr.kind, expr.ty) {
            (ExprKind::Widen(operand), ty) if !ty.is_floating() => self.value(operand)?,
            (_, ty) if ty.is_integer() => ValueCode::Int(self.int(expr)?.into_closure()),
            (_, Type::Float) => {
                let number = self.double(expr)?;
                ValueCode::new(move |frame| number.eval(frame).map(|number| number as f32).into())
            }
            _ => ValueCode::Double(self.double(expr)?.into_closure()),
        })
    }

    fn boxed_bool(&mut self, expr: &Expr) -> Compiled<ValueCode> {
        let condition = self.bool(expr)?;
        Ok(ValueCode::new(move |frame| condition.eval(frame).into()))
    }
}

impl Path {
    pub fn of(expr: &Expr, context: Option<usize>) -> Option<Self> {
        match expr.kind {
            ExprKind::Context { level, slot } if slot >= context_slot::FIRST_KEY || slot == context_slot::LABEL => {
                Some(Self { root: Root::Context(context?, level), slot, members: Default::default() })
            }
            ExprKind::Field { frame, slot } => {
                Some(Self { root: Root::Frame(frame), slot, members: Default::default() })
            }
            ExprKind::Member(ref row, slot) => match row.kind {
                ExprKind::Row { frame } => Some(Self { root: Root::Frame(frame), slot, members: Default::default() }),
                ExprKind::Preceding(distance) => {
                    Some(Self { root: Root::Preceding(distance), slot, members: Default::default() })
                }
                ExprKind::Bound(variable) => {
                    Some(Self { root: Root::Bound(variable), slot, members: Default::default() })
                }
                _ => Self::of(row, context).map(|mut path| {
                    path.members.push(slot);
                    path
                }),
            },
            _ => None,
        }
    }

    pub(super) fn slot_of_innermost(&self) -> Option<usize> {
        (self.root == Root::Frame(0) && self.members.is_empty()).then_some(self.slot)
    }
}

#[inline(always)]
fn within(row: &Value, body: &ValueCode, frame: &Frame, result: &mut Value) {
    match row.as_row() {
        Some(row) => body.store(&frame.push(row), result),
        None => result.set(Value::Null),
    }
}
