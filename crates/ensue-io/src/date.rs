//! Dates and counts of time, as milliseconds since 1970.

use std::ops::RangeInclusive;

use ensue_model::{BigDecimal, Time};
use jiff::civil::{self, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::error::quoted;
use crate::{Options, TimeUnit};

/// The years 1 to 9999, which every part of Ensue can print and compute with.
pub(crate) const TIMES: RangeInclusive<Time> = -62_135_596_800_000..=253_402_207_200_000;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DayOrder {
    DayFirst,
    MonthFirst,
}

/// A date in one of the common spellings, taken apart.
#[derive(Debug)]
pub(crate) struct Written {
    year: i16,
    first: i8,
    second: i8,
    /// Whether the spelling leaves open which of `first` and `second` is the month. If not, `first` is.
    is_open: bool,
    time: civil::Time,
    offset: Option<Offset>,
}

impl Written {
    pub fn of(text: &str) -> Option<Self> {
        let mut rest = Cursor(text.as_bytes());
        let mut written = rest.date()?;
        if !rest.0.is_empty() {
            rest.skip(b"Tt ,:_")?;
            written.time = rest.time()?;
            written.offset = if rest.0.is_empty() { None } else { Some(rest.offset()?) };
        }
        rest.0.is_empty().then_some(written)
    }

    /// The order that this date proves, by a number that no month has.
    pub fn proven_order(&self) -> Option<DayOrder> {
        match (self.is_open, self.first > 12, self.second > 12) {
            (true, true, false) => Some(DayOrder::DayFirst),
            (true, false, true) => Some(DayOrder::MonthFirst),
            _ => None,
        }
    }

    pub fn is_doubtful(&self) -> bool {
        self.is_open && self.first != self.second && self.first.max(self.second) <= 12
    }

    fn civil(&self, order: Option<DayOrder>) -> Option<DateTime> {
        let (month, day) = match order.or(self.proven_order()) {
            Some(DayOrder::DayFirst) if self.is_open => (self.second, self.first),
            _ => (self.first, self.second),
        };
        Some(civil::Date::new(self.year, month, day).ok()?.to_datetime(self.time))
    }
}

/// The instant of `2024-03-14T15:09:00.123Z`, as most programs write it, read quickly. A space may stand for the `T`, and
/// the fraction may be left out; so may the `Z` if `is_utc`.
#[inline]
pub(crate) fn plain_instant(bytes: &[u8], is_utc: bool) -> Option<Time> {
    let (&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, b'T' | b' ', h0, h1, b':', n0, n1, b':', s0, s1], rest) =
        bytes.split_first_chunk()?
    else {
        return None;
    };
    let pair = |tens: u8, ones: u8| {
        let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
    };
    let mut rest = Cursor(rest);
    let time = civil::Time::new(pair(h0, h1)?, pair(n0, n1)?, pair(s0, s1)?, 0).ok()?;
    let year = i16::from(pair(y0, y1)?) * 100 + i16::from(pair(y2, y3)?);
    let civil = civil::Date::new(year, pair(m0, m1)?, pair(d0, d1)?).ok()?.to_datetime(time);
    let instant =
        civil.duration_since(civil::datetime(1970, 1, 1, 0, 0, 0, 0)).as_secs() * 1000 + Time::from(rest.millis());
    ((rest.0 == b"Z" || (is_utc && rest.0.is_empty())) && TIMES.contains(&instant)).then_some(instant)
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    #[inline]
    fn date(&mut self) -> Option<Written> {
        if self.name(&WEEKDAYS).is_some() {
            self.skip(b" ,.")?;
        }
        let date = |year: i32, first: i32, second: i32, is_open| {
            let (year, first, second) = (year as i16, first as i8, second as i8);
            Some(Written { year, first, second, is_open, time: civil::Time::midnight(), offset: None })
        };
        if let Some(month) = self.name(&MONTHS) {
            let (_, day) = (self.skip(b" .-")?, self.number(1..=2)?);
            return date(self.skip(b" ,-").and_then(|_| self.number(4..=4))?, month, day, false);
        }
        if let Some(year) = self.number(4..=4) {
            let (_, month) = (self.skip(b"-/.")?, self.number(1..=2).or_else(|| self.name(&MONTHS))?);
            return date(year, month, self.skip(b"-/.").and_then(|_| self.number(1..=2))?, false);
        }
        let (first, separator) = (self.number(1..=2)?, self.skip(b"-/. ")?);
        if let Some(month) = self.name(&MONTHS) {
            self.skip(b"-/. ,")?;
            let short_year = |year| if year < 69 { 2000 + year } else { 1900 + year };
            return date(self.number(4..=4).or_else(|| self.number(2..=2).map(short_year))?, month, first, false);
        }
        let (second, _, year) = (self.number(1..=2)?, self.skip(b"-/.")?, self.number(4..=4)?);
        if separator == b'.' { date(year, second, first, false) } else { date(year, first, second, true) }
    }

    #[inline]
    fn time(&mut self) -> Option<civil::Time> {
        let (mut hour, _, minute) = (self.number(1..=2)?, self.take(b":")?, self.number(2..=2)?);
        let second = if self.take(b":").is_some() { self.number(2..=2)? } else { 0 };
        let millis = self.millis();
        self.0 = self.0.strip_prefix("\u{202f}".as_bytes()).unwrap_or(self.0).trim_ascii_start();
        if let Some(half) = self.name(&["am", "pm"]) {
            hour = (hour <= 12).then_some(hour % 12 + (half - 1) * 12)?;
            self.skip(b" ");
        }
        // A leap second has no instant of its own.
        let second = if second == 60 { 59 } else { second };
        civil::Time::new(hour as i8, minute as i8, second as i8, millis * 1_000_000).ok()
    }

    /// Takes a fraction of a second, if there is one.
    #[inline(always)]
    fn millis(&mut self) -> i32 {
        let (mut millis, mut worth) = (0, 100);
        if self.take(b".,").is_some() {
            while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
                (millis, worth, self.0) = (millis + i32::from(digit - b'0') * worth, worth / 10, rest);
            }
        }
        millis
    }

    #[inline]
    fn offset(&mut self) -> Option<Offset> {
        let is_utc = self.take(b"Zz").is_some() || self.name(&["utc", "gmt"]).is_some();
        let mut seconds = 0;
        if let Some(sign) = self.take(b"+-") {
            let (hours, minutes) = match self.number(4..=4) {
                Some(both) => (both / 100, both % 100),
                None => (self.number(1..=2)?, if self.take(b":").is_some() { self.number(2..=2)? } else { 0 }),
            };
            seconds = (minutes < 60).then_some(hours * 3600 + minutes * 60)? * if sign == b'-' { -1 } else { 1 };
        } else if !is_utc {
            return None;
        }
        // Java adds the zone's name, which says nothing more about the instant.
        if let [b'[', .., b']'] = self.0 {
            self.0 = &[];
        }
        Offset::from_seconds(seconds).ok()
    }

    #[inline]
    fn number(&mut self, lengths: RangeInclusive<usize>) -> Option<i32> {
        let (mut length, mut number) = (0, 0_i32);
        while let Some(digit @ b'0'..=b'9') = self.0.get(length) {
            (length, number) = (length + 1, number.wrapping_mul(10).wrapping_add(i32::from(digit - b'0')));
        }
        self.0 = &self.0[lengths.contains(&length).then_some(length)?..];
        Some(number)
    }

    /// The place, from 1, of the name that comes next, in full or cut to three letters or more.
    #[inline]
    fn name(&mut self, names: &[&str]) -> Option<i32> {
        self.0.first().filter(|byte| byte.is_ascii_alphabetic())?;
        let (word, rest) = self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let is_meant = |name: &&str| {
            let start = name.as_bytes().get(..word.len());
            word.len() >= name.len().min(3) && start.is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let place = names.iter().position(is_meant)?;
        self.0 = rest;
        Some(place as i32 + 1)
    }

    #[inline(always)]
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&byte, rest) = self.0.split_first()?;
        self.0 = any_of.iter().fold(false, |found, &wanted| found | (wanted == byte)).then_some(rest)?;
        Some(byte)
    }

    /// Takes one or more.
    #[inline(always)]
    fn skip(&mut self, any_of: &[u8]) -> Option<u8> {
        let first = self.take(any_of)?;
        while self.take(any_of).is_some() {}
        Some(first)
    }
}

impl Options {
    /// The instant of a date in a common spelling, or of a whole number of milliseconds.
    pub fn parse_time(&self, text: &str) -> Result<Time, String> {
        match text.parse() {
            Ok(time) => within_range(Some(time), text),
            Err(_) => self.common_date(text, None).map_err(|_| {
                format!("{} is neither a date such as 2024-03-01T09:30:00Z nor epoch milliseconds", quoted(text))
            }),
        }
    }

    pub(crate) fn common_date(&self, text: &str, order: Option<DayOrder>) -> Result<Time, String> {
        let unknown = || format!("{} is not a date in a known spelling; describe it with --time-format", quoted(text));
        let written = Written::of(text).ok_or_else(unknown)?;
        if order.is_none() && written.is_doubtful() {
            return Err(doubt(text));
        }
        let civil = written.civil(order).ok_or_else(|| format!("{} is not a day of the calendar", quoted(text)))?;
        within_range(self.instant(civil, written.offset), text)
    }

    pub(crate) fn formatted_date(&self, text: &str, format: &str) -> Result<Time, String> {
        let misfit = |error| format!("{} does not fit the time format `{format}`: {error}", quoted(text));
        let parts = jiff::fmt::strtime::parse(format, text).map_err(misfit)?;
        let time = if parts.timestamp().is_some() || parts.offset().is_some() {
            Some(floor_millis(parts.to_timestamp().map_err(misfit)?))
        } else if parts.iana_time_zone().is_some() {
            Some(floor_millis(parts.to_zoned().map_err(misfit)?.timestamp()))
        } else {
            self.instant(parts.to_datetime().map_err(misfit)?, None)
        };
        within_range(time, text)
    }

    /// The instant that a number, spelt plainly, stands for in the time unit.
    pub(crate) fn counted_time(&self, number: &str) -> Result<Time, String> {
        let power: i32 = match self.time_unit.unwrap_or(TimeUnit::Milliseconds) {
            TimeUnit::Seconds => 3,
            TimeUnit::Milliseconds => 0,
            TimeUnit::Microseconds => -3,
            TimeUnit::Nanoseconds => -6,
            TimeUnit::SpreadsheetDays => return within_range(self.spreadsheet_time(number), number),
        };
        let factor = 10_i64.pow(power.unsigned_abs());
        let time = match number.parse::<i64>() {
            Ok(count) if power < 0 => Some(count.div_euclid(factor)),
            Ok(count) => count.checked_mul(factor),
            // In decimal, since 1.001 seconds as a double is under 1001 milliseconds.
            Err(_) => number.parse::<BigDecimal>().ok().filter(crate::token::is_modest).and_then(|count| {
                let (digits, scale) = count.into_bigint_and_scale();
                let millis = BigDecimal::new(digits, scale - i64::from(power));
                let truncated = millis.with_scale(0);
                let floor = if truncated > millis { truncated - 1 } else { truncated };
                i64::try_from(floor.into_bigint_and_scale().0).ok()
            }),
        };
        within_range(time, number)
    }

    fn spreadsheet_time(&self, days: &str) -> Option<Time> {
        let since = SignedDuration::from_millis((days.parse::<f64>().ok()? * 86_400_000.0).round() as i64);
        self.instant(civil::datetime(1899, 12, 30, 0, 0, 0, 0).checked_add(since).ok()?, None)
    }

    /// The instant of so many milliseconds since 1970 on a clock that names no zone.
    #[cfg(feature = "columnar")]
    pub(crate) fn local_time(&self, millis: i64) -> Option<Time> {
        if self.time_zone.is_none() {
            return Some(millis);
        }
        self.instant(
            civil::datetime(1970, 1, 1, 0, 0, 0, 0).checked_add(SignedDuration::from_millis(millis)).ok()?,
            None,
        )
    }

    /// Of a local time that comes twice, the first; one that summer time skips moves on by the gap.
    fn instant(&self, civil: DateTime, offset: Option<Offset>) -> Option<Time> {
        let instant = match (offset, &self.time_zone) {
            (None, Some(zone)) => zone.to_timestamp(civil),
            (offset, _) => offset.unwrap_or(Offset::UTC).to_timestamp(civil),
        };
        instant.ok().map(floor_millis)
    }
}

fn floor_millis(instant: Timestamp) -> Time {
    instant.as_second() * 1000 + i64::from(instant.subsec_nanosecond().div_euclid(1_000_000))
}

pub(crate) fn within_range(time: Option<Time>, text: &str) -> Result<Time, String> {
    time.filter(|time| TIMES.contains(time)).ok_or_else(|| format!("{} is outside the years 1 to 9999", quoted(text)))
}

/// What to say of a date whose day and month could be either way round.
pub(crate) fn doubt(text: &str) -> String {
    let separator = if text.contains('/') { '/' } else { '-' };
    let (hour, half) = if text.ends_with(['M', 'm']) { ("%I", " %p") } else { ("%H", "") };
    let clock = match text.matches(':').count() {
        0 => String::new(),
        1 => format!(" {hour}:%M{half}"),
        _ => format!(" {hour}:%M:%S{}{half}", if text.contains('.') { "%.f" } else { "" }),
    };
    let option = |first, second| format!("--time-format '{first}{separator}{second}{separator}%Y{clock}'");
    format!(
        "{} could have the day or the month first; give {} or {}",
        quoted(text),
        option("%d", "%m"),
        option("%m", "%d")
    )
}

/// What to say of a first time that looks more like a recent date in another unit than like milliseconds.
pub(crate) fn other_unit(number: &str) -> Option<String> {
    const RECENT_SECONDS: std::ops::Range<f64> = 631_152_000.0..2_840_140_800.0; // 1990 to 2059
    const RECENT_DAYS: std::ops::Range<f64> = 36_526.0..51_136.0; // 2000 to 2039
    let size: f64 = number.parse().ok()?;
    let is_date = |format| {
        let date = jiff::fmt::strtime::parse(format, number).and_then(|parts| parts.to_date());
        date.is_ok_and(|date| (1970..2060).contains(&date.year()))
    };
    let (kind, option) = match number.len() {
        8 if is_date("%Y%m%d") => ("a date", "--time-format %Y%m%d"),
        12 if is_date("%Y%m%d%H%M") => ("a date", "--time-format %Y%m%d%H%M"),
        14 if is_date("%Y%m%d%H%M%S") => ("a date", "--time-format %Y%m%d%H%M%S"),
        _ if RECENT_SECONDS.contains(&size) => ("seconds since 1970", "--time-unit s"),
        _ if RECENT_SECONDS.contains(&(size / 1e6)) => ("microseconds since 1970", "--time-unit us"),
        _ if RECENT_SECONDS.contains(&(size / 1e9)) => ("nanoseconds since 1970", "--time-unit ns"),
        _ if RECENT_DAYS.contains(&size) => ("a spreadsheet's count of days", "--time-unit excel"),
        _ => return None,
    };
    Some(format!("{number} looks like {kind}; give {option} if it is, or --time-unit ms if it is milliseconds"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2024-03-14T15:09:00Z.
    const INSTANT: Time = 1_710_428_940_000;

    #[test]
    fn common_spellings_give_the_same_instant() {
        #[rustfmt::skip]
        let spellings = [
            "2024-03-14T15:09:00Z", "2024-03-14 15:09", "2024/3/14 15:09:00.000999", "2024-03-14T20:39:00+05:30",
            "2024-03-14 11:09:00 -0400", "2024-03-14 16:09:00+01", "14.03.2024 15:09", "14/03/2024 15:09:00",
            "3/14/2024 3:09 PM", "14 Mar 2024 15:09:00", "14-MAR-24 15:09", "March 14, 2024, 3:09:00 pm",
            "Thu, 14 Mar 2024 15:09:00 GMT", "14/Mar/2024:15:09:00 +0000", "2024-03-14T16:09+01:00[Europe/Paris]",
        ];
        for text in spellings {
            assert_eq!(Options::default().common_date(text, None), Ok(INSTANT), "{text}");
        }
    }

    #[test]
    fn what_is_not_surely_a_date_is_refused() {
        for text in ["01/02/2024", "24/03/14", "2024-02-30", "2024-03-14 25:00", "2024-03-14 15:09 EST", "15:09", ""] {
            assert!(Options::default().common_date(text, None).is_err(), "{text}");
        }
        assert!(Options::default().common_date("3/14/2024", Some(DayOrder::DayFirst)).is_err());
    }

    #[test]
    fn the_quick_way_agrees_with_the_long_one() {
        for date in ["2024-02-29", "2023-02-29", "1969-12-31", "0000-01-01", "9999-12-31", "2024-13-01", "20x4-01-01"] {
            for time in ["T00:00:00", " 23:59:59.9999Z", "T12:30:01.5", "T24:00:00", "T10:00:00Zz"] {
                let text = format!("{date}{time}");
                assert_eq!(
                    plain_instant(text.as_bytes(), true),
                    Options::default().common_date(&text, None).ok(),
                    "{text}"
                );
            }
        }
        assert_eq!(plain_instant(b"2024-03-14 15:09:00", false), None);
    }

    #[test]
    fn counts_are_exact_and_round_down() {
        let count = |unit, number| Options { time_unit: Some(unit), ..Options::default() }.counted_time(number);
        assert_eq!(count(TimeUnit::Seconds, "1.001"), Ok(1001));
        assert_eq!(count(TimeUnit::Seconds, "-0.0005"), Ok(-1));
        assert_eq!(count(TimeUnit::Nanoseconds, "1710428940000999999"), Ok(INSTANT));
        assert_eq!(count(TimeUnit::SpreadsheetDays, "45365.63125"), Ok(INSTANT));
        assert!(count(TimeUnit::Seconds, "1e999999999").is_err());
    }
}
