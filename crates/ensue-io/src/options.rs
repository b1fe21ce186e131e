//! What a user can say about the inputs. Whatever is left open is read from the input, or refused if that is a guess.

use std::str::FromStr;

use jiff::tz::TimeZone;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The column that says when an event happened.
    pub time_field: Option<String>,
    pub time_format: Option<TimeFormat>,
    pub time_unit: Option<TimeUnit>,
    /// The zone of dates that name none; UTC by default.
    pub time_zone: Option<TimeZone>,
    /// The column that names each record's event type.
    pub type_field: Option<String>,
    pub delimiter: Option<Delimiter>,
    pub decimal_mark: Option<DecimalMark>,
    /// The encoding of text with no byte-order mark; UTF-8 by default.
    pub encoding: Option<Encoding>,
    /// The line that holds a table's header, from 1.
    pub header_line: Option<u64>,
    /// The names of the columns of a table that has no header.
    pub columns: Vec<String>,
    /// An event file's `BATCH` lines move the clock even in a pipe, or beside `&TIME` lines.
    pub batch_clock: bool,
    /// The records came one by one, and are together only by chance, so none says how another is read.
    pub keeps_records_apart: bool,
}

/// How dates are spelt, in `strftime` notation.
#[derive(Clone, Debug)]
pub struct TimeFormat(pub(crate) String);

/// What a time that is a number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
    /// Days since 1899-12-30 in local time, as spreadsheets count them.
    SpreadsheetDays,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Delimiter {
    Byte(u8),
    /// Any run of spaces and tabs.
    Spaces,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl Options {
    /// Takes from `usual` how dates and numbers are spelt, where these do not say.
    pub fn or_spelt_as(self, usual: &Self) -> Self {
        let times = if self.time_format.is_some() || self.time_unit.is_some() { &self } else { usual };
        Self {
            time_format: times.time_format.clone(),
            time_unit: times.time_unit,
            time_zone: self.time_zone.or_else(|| usual.time_zone.clone()),
            decimal_mark: self.decimal_mark.or(usual.decimal_mark),
            ..self
        }
    }
}

impl Encoding {
    /// Whether line breaks can be found without decoding.
    pub fn is_ascii_compatible(self) -> bool {
        self.0.is_ascii_compatible()
    }
}

impl FromStr for TimeUnit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "s" | "sec" | "seconds" => Ok(Self::Seconds),
            "ms" | "msec" | "milliseconds" => Ok(Self::Milliseconds),
            "us" | "µs" | "usec" | "microseconds" => Ok(Self::Microseconds),
            "ns" | "nanoseconds" => Ok(Self::Nanoseconds),
            "excel" => Ok(Self::SpreadsheetDays),
            _ => Err("expected s, ms, us, ns or excel"),
        }
    }
}

impl Delimiter {
    pub const COMMA: Self = Self::Byte(b',');
}

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self::Byte(b'\t')),
            b"spaces" | b" " => Ok(Self::Spaces),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(Self::Byte(byte)),
            _ => Err("expected one ASCII character, `tab` or `spaces`"),
        }
    }
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected point or comma"),
        }
    }
}

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        encoding.map(Self).ok_or("expected a name such as windows-1252, utf-16le or shift_jis")
    }
}

impl FromStr for TimeFormat {
    type Err = String;

    /// One that cannot read back what it prints would reject every record.
    fn from_str(format: &str) -> Result<Self, Self::Err> {
        let sample = jiff::Timestamp::constant(1_710_428_940, 0).to_zoned(TimeZone::UTC);
        let printed = jiff::fmt::strtime::format(format, &sample).map_err(|error| error.to_string())?;
        match jiff::fmt::strtime::parse(format, printed).map_err(|error| error.to_string())? {
            parts if parts.timestamp().is_some() || parts.to_date().is_ok() => Ok(Self(format.to_owned())),
            _ => Err("it must give a year, a month and a day, as '%d/%m/%Y %H:%M:%S' does".to_owned()),
        }
    }
}
