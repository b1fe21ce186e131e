//! The clock's unit, and the calendar that gives its readings dates.

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::Fault;

/// Clock ticks since 1970-01-01T00:00Z.
pub type Time = i64;

/// The length of one clock tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resolution {
    #[default]
    Milliseconds,
    Microseconds,
}

/// Turns ticks into dates and back. It is an engine setting, never read from the machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    pub resolution: Resolution,
    pub zone: TimeZone,
}

impl Resolution {
    pub fn ticks_per_second(self) -> i64 {
        match self {
            Self::Milliseconds => 1_000,
            Self::Microseconds => 1_000_000,
        }
    }
}

impl Default for Calendar {
    fn default() -> Self {
        Self { resolution: Resolution::default(), zone: TimeZone::UTC }
    }
}

impl Calendar {
    pub fn date(&self, time: Time) -> Result<Zoned, Fault> {
        let instant = match self.resolution {
            Resolution::Milliseconds => Timestamp::from_millisecond(time),
            Resolution::Microseconds => Timestamp::from_microsecond(time),
        };
        let instant = instant.map_err(|_| Fault::new(format!("the time {time} is outside the calendar")))?;
        Ok(instant.to_zoned(self.zone.clone()))
    }

    pub fn time(&self, date: &Zoned) -> Time {
        match self.resolution {
            Resolution::Milliseconds => date.timestamp().as_millisecond(),
            Resolution::Microseconds => date.timestamp().as_microsecond(),
        }
    }

    /// The same day and hour so many months later, or the last day of a month that is too short.
    pub fn add_months(&self, time: Time, months: i64) -> Result<Time, Fault> {
        let date = self.date(time)?;
        let later = jiff::Span::new().try_months(months).and_then(|span| date.checked_add(span));
        Ok(self.time(&later.map_err(|_| Fault::new(format!("{months} months from {date} is outside the calendar")))?))
    }
}
