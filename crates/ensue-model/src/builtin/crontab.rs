//! Crontabs and schedules.

use super::{Checked, Refusal, TimePeriod};
use crate::Calendar;
use crate::plan::{Expr, Timer};

/// One parameter of a crontab.
#[derive(Clone, Debug)]
pub enum CronField {
    /// `*`
    Any,
    /// A number, or in the seventh place the name of a time zone.
    Value(Expr),
    /// `low:high`
    Range(Expr, Expr),
    /// `*/n`
    Step(Expr),
    /// `[a, b:c, */n]`
    List(Vec<CronField>),
    /// `last`
    Last,
    /// `lastweekday`
    LastWeekday,
    /// `n weekday`: the working day nearest to that day of the month.
    Weekday(Expr),
    /// `n last`: the last such day of the week in the month.
    LastOf(Expr),
}

/// The named parameters of `timer:schedule`. A lone unnamed one is `iso`.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub iso: Option<Expr>,
    pub date: Option<Expr>,
    pub period: Option<TimePeriod>,
    pub repetitions: Option<Expr>,
}

/// The first instant after the clock's that the crontab names, or null if there is none. The fields are minutes, hours,
/// days of the month, months, days of the week, and optionally seconds, a time zone, milliseconds and microseconds.
pub fn crontab(_fields: Vec<CronField>, _calendar: &Calendar) -> Checked {
    Err(Refusal::new("crontabs are not supported"))
}

/// `timer:schedule(…)`
pub fn schedule(_schedule: Schedule, _calendar: &Calendar) -> Result<Timer, Refusal> {
    Err(Refusal::new("schedules are not supported"))
}
