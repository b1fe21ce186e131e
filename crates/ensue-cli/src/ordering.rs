//! The options that say how live input is put in order.

use std::time::Duration;

use ensue::TimeOrder;

use crate::test::clock;

#[derive(clap::Args, Clone, Copy, Default)]
#[command(next_help_heading = "Ordering")]
pub struct Ordering {
    /// Take the inputs as they come, and put in order the events that are no further behind than this, such as 5s
    #[arg(long, value_name = "LENGTH", requires = "time", value_parser = length)]
    lateness: Option<Duration>,
    /// Stop waiting for a pipe after so long a silence, or never [default: the lateness, and at least 2s]
    #[arg(long, value_name = "LENGTH", requires = "lateness", value_parser = limit)]
    idle: Option<Limit>,
    /// Doubt an event that is further ahead of its input than this and the lateness, or never [default: with --lateness, 1h]
    #[arg(long, value_name = "LENGTH", requires = "lateness", value_parser = limit)]
    horizon: Option<Limit>,
    /// With more events than this waiting, the earliest waits no longer [default: 1000000]
    #[arg(long, value_name = "COUNT", requires = "lateness")]
    most_waiting: Option<usize>,
}

/// `None` for never.
#[derive(Clone, Copy)]
pub struct Limit(pub Option<Duration>);

impl Ordering {
    /// The same settings as a test spells them: `lateness 5s, idle never`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut ordering = Self::default();
        for setting in text.split(',').map(str::trim) {
            match setting.split_once(' ').map_or((setting, ""), |(name, value)| (name, value.trim())) {
                ("lateness", value) => ordering.lateness = Some(length(value)?),
                ("idle", value) => ordering.idle = Some(limit(value)?),
                ("horizon", value) => ordering.horizon = Some(limit(value)?),
                ("most-waiting", value) => {
                    ordering.most_waiting = Some(value.parse().map_err(|_| format!("`{value}` is not a count"))?)
                }
                (other, _) => return Err(format!("expected lateness, idle, horizon or most-waiting, not `{other}`")),
            }
        }
        Ok(ordering)
    }

    /// `None` with no lateness.
    pub fn time_order(self) -> Option<TimeOrder> {
        let usual = TimeOrder::within(self.lateness?);
        Some(TimeOrder {
            idle: self.idle.map_or(usual.idle, |limit| limit.0),
            horizon: self.horizon.map_or(usual.horizon, |limit| limit.0.or(Some(Duration::MAX))),
            most_waiting: self.most_waiting.unwrap_or(usual.most_waiting),
            ..usual
        })
    }
}

/// A bare number is refused, since seconds and milliseconds are both likely.
pub fn length(text: &str) -> Result<Duration, String> {
    let is_bare = text.parse::<i64>().is_ok_and(|number| number != 0);
    let length = clock::length(text).ok().filter(|_| !is_bare).and_then(|length| length.try_into().ok());
    length.ok_or_else(|| format!("`{text}` is not a length of time such as 250ms, 5s or 1h 30m"))
}

pub fn limit(text: &str) -> Result<Limit, String> {
    if text == "never" { Ok(Limit(None)) } else { length(text).map(Some).map(Limit) }
}
