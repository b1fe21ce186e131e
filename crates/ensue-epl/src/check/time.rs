//! Periods, crontabs and schedules.

use ensue_model::builtin::{self, CronField, Schedule, TimePeriod, TimeUnit};
use ensue_model::plan::{Expr, Period, Timer};
use ensue_model::{Span, Value};

use super::Checker;
use super::errors::{Checked, Placed, all, bad_arguments, invalid, require_distinct};
use super::expr::spans;
use super::scope::Scope;
use crate::ast::{self, ExprKind};

impl Checker<'_> {
    pub(super) fn written_period(
        &mut self,
        parts: &[(ast::Expr, TimeUnit)],
        span: Span,
        scope: &Scope,
    ) -> Checked<TimePeriod> {
        let amounts = all(parts.iter().map(|(amount, unit)| Ok((*unit, self.expr(amount, scope)?))))?;
        TimePeriod::new(amounts).among(span, parts.iter().map(|(amount, _)| amount.span))
    }

    /// A period, or a number of seconds.
    pub(super) fn period(&mut self, period: &ast::Expr, scope: &Scope) -> Checked<Period> {
        match &period.kind {
            ExprKind::Period(parts) => Ok(self.written_period(parts, period.span, scope)?.plan(self.calendar)),
            _ => builtin::period_of_seconds(self.expr(period, scope)?, self.calendar).at(period.span),
        }
    }

    /// A period that is not negative.
    pub(super) fn lasting_period(&mut self, written: &ast::Expr, scope: &Scope) -> Checked<Period> {
        let period = self.period(written, scope)?;
        let is_negative = period.months.is_none() && matches!(period.ticks.as_constant(), Some(Value::Int(..0)));
        if is_negative { Err(invalid(written.span, "this period cannot be negative")) } else { Ok(period) }
    }

    /// A period that repeats, and so must have a length.
    pub(super) fn positive_period(&mut self, written: &ast::Expr, scope: &Scope) -> Checked<Period> {
        let period = self.period(written, scope)?;
        let is_empty = |part: &Expr| matches!(part.as_constant(), Some(Value::Int(..=0) | Value::Null));
        if is_empty(&period.ticks) && period.months.as_ref().is_none_or(is_empty) {
            return Err(invalid(written.span, "this period must be at least one tick of the clock"));
        }
        Ok(period)
    }

    pub(super) fn crontab(&mut self, fields: &[ast::Expr], span: Span, scope: &Scope) -> Checked<Expr> {
        let checked = all(fields.iter().map(|field| self.cron_field(field, scope)))?;
        builtin::crontab(checked, self.calendar).among(span, spans(fields))
    }

    /// Outside a pattern, a crontab ends with its time zone.
    pub(super) fn short_crontab(&mut self, crontab: &ast::Crontab, scope: &Scope) -> Checked<Expr> {
        match crontab.fields.get(7) {
            Some(extra) => Err(bad_arguments(extra.span, "only `timer:at` takes parts of a second")),
            None => self.crontab(&crontab.fields, crontab.span, scope),
        }
    }

    fn cron_field(&mut self, field: &ast::Expr, scope: &Scope) -> Checked<CronField> {
        Ok(match &field.kind {
            ExprKind::Wildcard => CronField::Any,
            ExprKind::Range(low, high) => CronField::Range(self.expr(low, scope)?, self.expr(high, scope)?),
            // `low:high` reads as a named parameter when `low` is a variable.
            ExprKind::Named(low, high) if high.len() == 1 => {
                let low = self.path(None, &[ast::Step::Property(low.clone())], low.span, scope)?;
                CronField::Range(low, self.expr(&high[0], scope)?)
            }
            ExprKind::Frequency(step) => CronField::Step(self.expr(step, scope)?),
            ExprKind::Choices(choices) => {
                CronField::List(all(choices.iter().map(|choice| self.cron_field(choice, scope)))?)
            }
            ExprKind::LastOf(day) => CronField::LastOf(self.expr(day, scope)?),
            ExprKind::NearestWeekday(day) => CronField::Weekday(self.expr(day, scope)?),
            _ if field.as_name().is_some_and(|name| name.is("last")) => CronField::Last,
            _ if field.as_name().is_some_and(|name| name.is("lastweekday")) => CronField::LastWeekday,
            _ => CronField::Value(self.expr(field, scope)?),
        })
    }

    pub(super) fn schedule(&mut self, observer: &ast::View, scope: &Scope) -> Checked<Timer> {
        let (mut schedule, mut names) = (Schedule::default(), Vec::new());
        for argument in &observer.arguments {
            let (name, value) = match &argument.kind {
                ExprKind::Named(name, values) if values.len() == 1 => {
                    names.push(name);
                    (name.text.to_lowercase(), &values[0])
                }
                _ if observer.arguments.len() == 1 => ("iso".to_owned(), argument),
                _ => (String::new(), argument),
            };
            match (&*name, &value.kind) {
                ("iso", _) => schedule.iso = Some(self.expr(value, scope)?),
                ("date", _) => schedule.date = Some(self.expr(value, scope)?),
                ("repetitions", _) => schedule.repetitions = Some(self.expr(value, scope)?),
                ("period", ExprKind::Period(parts)) => {
                    schedule.period = Some(self.written_period(parts, value.span, scope)?)
                }
                ("period", _) => return Err(bad_arguments(value.span, "this must be a period, such as `1 day`")),
                _ => {
                    return Err(bad_arguments(
                        argument.span,
                        "`timer:schedule` takes `iso:`, or `date:`, `period:` and `repetitions:`",
                    ));
                }
            }
        }
        require_distinct("a parameter", names)?;
        builtin::schedule(schedule, self.calendar).at(observer.span)
    }
}
