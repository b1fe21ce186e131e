//! `timer:schedule`: a date, a period and a number of repetitions, perhaps as one ISO 8601 string.

use jiff::Span;

use super::arithmetic::exact;
use super::call::{call, null, strict};
use super::coerce::retyped;
use super::date_format::is_date;
use super::refusal::require;
use super::{Checked, Refusal, TimePeriod, civil};
use crate::plan::{Expr, Period, Timer};
use crate::{Calendar, Fault, Time, Type, Value};

/// The named parameters of `timer:schedule`. A lone unnamed one is `iso`.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub iso: Option<Expr>,
    pub date: Option<Expr>,
    pub period: Option<TimePeriod>,
    pub repetitions: Option<Expr>,
}

/// `timer:schedule(…)`. A date and a period with no repetitions stand for the one instant a period after the date.
pub fn schedule(schedule: Schedule, calendar: &Calendar) -> Result<Timer, Refusal> {
    let (start, period, repetitions) = match schedule {
        Schedule { iso: Some(iso), date: None, period: None, repetitions: None } => from_iso(iso, calendar)?,
        Schedule { iso: Some(_), .. } => {
            return Err(Refusal::new("`iso` must be the only parameter of `timer:schedule`"));
        }
        Schedule { date: None, period: None, .. } => {
            return Err(Refusal::new("`timer:schedule` needs `iso`, a `date` or a `period`"));
        }
        Schedule { date, period, repetitions, .. } => {
            require(&repetitions, Type::is_integer, "`repetitions` must be an integer")
                .map_err(|why| Refusal::new(why.message))?;
            let start = date.map(|date| instant(date, calendar)).transpose()?;
            (start, period.map(|period| period.plan(calendar)), repetitions.unwrap_or_else(|| null(Type::Long)))
        }
    };
    let start = match (start, &period) {
        (Some(date), Some(period)) => Some(first_firing(date, period.clone(), repetitions.clone(), calendar)),
        (start, _) => start,
    };
    Ok(Timer::Schedule { start, period, repetitions })
}

fn instant(date: Expr, calendar: &Calendar) -> Checked {
    if is_date(date.ty) {
        return Ok(retyped(date, Type::Long));
    }
    if date.ty != Type::String {
        return Err(Refusal::new(format!(
            "`date` must be an ISO 8601 string, a long or a date, but this is {}",
            date.ty
        )));
    }

    super::cast_with_format(date, Type::Long, Expr::constant("iso", Type::String), calendar)
        .map_err(|why| Refusal::new(why.message))
}

fn first_firing(date: Expr, period: Period, repetitions: Expr, calendar: &Calendar) -> Expr {
    let calendar = calendar.clone();
    let operands = [date, repetitions, period.ticks].into_iter().chain(period.months).collect();
    call("first firing", Type::Long, operands, move |values| {
        let [Value::Int(date), Value::Null, Value::Int(ticks), months @ ..] = values else {
            return Ok(values[0].clone());
        };
        let months = months.first().and_then(Value::as_int).unwrap_or_default();
        Ok(exact(calendar.add_months(*date, months)?.checked_add(*ticks))?.into())
    })
}

fn from_iso(iso: Expr, calendar: &Calendar) -> Result<(Option<Expr>, Option<Period>, Expr), Refusal> {
    if iso.ty != Type::String {
        return Err(Refusal::new(format!("`iso` must be a string, but this is {}", iso.ty)));
    }
    let fixed = iso.as_constant().and_then(Value::as_str).map(|text| Iso::parse(text, calendar)).transpose()?;
    let part = |pick: fn(&Iso) -> Option<i64>| {
        let calendar = calendar.clone();
        strict("schedule", Type::Long, vec![iso.clone()], move |values| {
            Ok(pick(&Iso::parse(values[0].as_str().unwrap_or_default(), &calendar)?).into())
        })
    };
    let may_have = |has: fn(&Iso) -> bool| fixed.as_ref().is_none_or(has);
    let months = may_have(|iso| iso.months != 0).then(|| part(|iso| Some(iso.months)));
    let period = may_have(|iso| iso.months != 0 || iso.ticks != 0)
        .then(|| Period { months, ticks: part(|iso| Some(iso.ticks)) });
    Ok((may_have(|iso| iso.date.is_some()).then(|| part(|iso| iso.date)), period, part(|iso| iso.repetitions)))
}

/// `R5/2030-01-01T00:00:00Z/P1D`: a date, a period, or both, and before a period perhaps the repetitions.
#[derive(Default)]
struct Iso {
    repetitions: Option<i64>,
    date: Option<Time>,
    months: i64,
    ticks: i64,
}

impl Iso {
    fn parse(text: &str, calendar: &Calendar) -> Result<Self, Fault> {
        let invalid =
            || Fault::new(format!("{text:?} is not an ISO 8601 schedule such as 'R5/2030-01-01T00:00:00Z/PT1H'"));
        let (mut iso, mut parts) = (Self::default(), text.trim().split('/').peekable());
        if let Some(repeat) = parts.next_if(|part| part.starts_with('R')) {
            let count = &repeat[1..];
            iso.repetitions =
                Some(if count.is_empty() { -1 } else { count.parse::<u32>().map_err(|_| invalid())?.into() });
        }
        if let Some(date) = parts.next_if(|part| !part.starts_with('P')) {
            iso.date = Some(civil::parse_iso(date, calendar).map_err(|_| invalid())?);
        }
        match (parts.next(), parts.next()) {
            (None, _) if iso.repetitions.is_none() => {}
            (Some(period), None) if period.starts_with('P') => {
                let span = period.parse::<Span>().ok().filter(|span| span.is_positive()).ok_or_else(invalid)?;
                let rest = span
                    .years(0)
                    .months(0)
                    .to_duration(jiff::SpanRelativeTo::days_are_24_hours())
                    .map_err(|_| invalid())?;
                iso.months = i64::from(span.get_years()) * 12 + i64::from(span.get_months());
                iso.ticks = (rest.as_micros() * i128::from(calendar.resolution.ticks_per_second()) / 1_000_000) as i64;
            }
            _ => return Err(invalid()),
        }
        Ok(iso)
    }
}
