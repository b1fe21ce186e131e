//! Lengths of time, such as `1 day 2 hours`.

use super::Refusal;
use super::arithmetic::compute;
use super::call::strict;
use super::coerce::widen;
use super::refusal::require;
use crate::plan::{Arithmetic, Expr, Period};
use crate::{Calendar, Fault, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeUnit {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
}

/// A period as it was written. Date-time methods need its parts, since a day is not always 24 hours.
#[derive(Clone, Debug)]
pub struct TimePeriod {
    pub(super) parts: Vec<(TimeUnit, Expr)>,
}

impl TimeUnit {
    /// A month counts as 30 days and a year as 365, where there is no date to count from.
    pub(super) fn microseconds(self) -> i64 {
        const DAY: i64 = 86_400_000_000;
        match self {
            Self::Year => 365 * DAY,
            Self::Month => 30 * DAY,
            Self::Week => 7 * DAY,
            Self::Day => DAY,
            Self::Hour => 3_600_000_000,
            Self::Minute => 60_000_000,
            Self::Second => 1_000_000,
            Self::Millisecond => 1_000,
            Self::Microsecond => 1,
        }
    }
}

impl TimePeriod {
    /// Years and months are integers; the other amounts are numbers of any type.
    pub fn new(parts: Vec<(TimeUnit, Expr)>) -> Result<Self, Refusal> {
        require(parts.iter().map(|(_, amount)| amount), Type::is_number, "a time period needs numbers")?;
        if let Some(at) = parts.iter().position(|(unit, amount)| *unit <= TimeUnit::Month && !amount.ty.is_integer()) {
            return Err(Refusal::new("years and months must be integers").at(at));
        }
        Ok(Self { parts })
    }

    /// The period as windows and timers take it. Both expressions are constants if the amounts are.
    pub fn plan(self, calendar: &Calendar) -> Period {
        let (months, fixed): (Vec<_>, Vec<_>) = self.parts.into_iter().partition(|(unit, _)| *unit <= TimeUnit::Month);
        let months = months.into_iter().map(|(unit, amount)| {
            let whole =
                strict("months", Type::Long, vec![amount], |values| super::cast::convert(&values[0], Type::Long));
            compute(
                Arithmetic::Multiply,
                whole,
                Expr::constant(if unit == TimeUnit::Year { 12 } else { 1 }, Type::Long),
            )
        });
        Period { months: months.reduce(|sum, more| compute(Arithmetic::Add, sum, more)), ticks: ticks(fixed, calendar) }
    }

    /// The period as a value: a `double` of seconds.
    pub fn seconds(self) -> Expr {
        let seconds = self.parts.into_iter().map(|(unit, amount)| {
            let (operator, factor) = match unit.microseconds() {
                micros @ 1_000_000.. => (Arithmetic::Multiply, micros / 1_000_000),
                micros => (Arithmetic::Divide, 1_000_000 / micros),
            };
            compute(operator, widen(amount, Type::Double), Expr::constant(factor as f64, Type::Double))
        });
        seconds.reduce(|sum, more| compute(Arithmetic::Add, sum, more)).unwrap_or(Expr::constant(0.0, Type::Double))
    }
}

/// The period that a bare number stands for, as in `#time(1.5)`.
pub fn period_of_seconds(seconds: Expr, calendar: &Calendar) -> Result<Period, Refusal> {
    Ok(TimePeriod::new(vec![(TimeUnit::Second, seconds)])?.plan(calendar))
}

/// The total length, to the nearest tick.
pub(super) fn ticks(parts: Vec<(TimeUnit, Expr)>, calendar: &Calendar) -> Expr {
    let tick = i128::from(1_000_000 / calendar.resolution.ticks_per_second());
    let (lengths, amounts): (Vec<_>, _) = parts.into_iter().map(|(unit, amount)| (unit.microseconds(), amount)).unzip();
    strict("period", Type::Long, amounts, move |amounts| {
        let (mut whole, mut fractional) = (0i128, 0.0);
        for (amount, &length) in amounts.iter().zip(&lengths) {
            match amount {
                Value::Int(amount) => whole += i128::from(*amount) * i128::from(length),
                other => fractional += other.as_double().unwrap_or_default() * length as f64,
            }
        }
        let fractional = (fractional + (whole % tick) as f64) / tick as f64;
        let total = i64::try_from((whole / tick).saturating_add(fractional.round() as i128))
            .ok()
            .filter(|_| fractional.is_finite());
        total.map(Value::Int).ok_or_else(|| Fault::new("the time period is longer than the clock can count"))
    })
}
