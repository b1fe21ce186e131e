//! One value as an input spells it, and its reading as a declared type. This is the way that takes every spelling;
//! the formats have shortcuts for the plain ones.

use std::borrow::Cow;

use ensue_model::monitor::built_in;
use ensue_model::{BigDecimal, Row, Schema, Time, Type, Value};
use serde_json::value::RawValue;

use crate::date::DayOrder;
use crate::error::{named, quoted};
use crate::json::Members;
use crate::names::Names;
use crate::number::{self, Notation, Spelling};
use crate::{DecimalMark, Options};

/// The most digits, and the largest exponent, of a number that is kept exactly.
const MAX_DIGITS: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) enum Token<'a> {
    Null,
    /// A table's cell, or a JSON `true` or `false`.
    Cell(Cow<'a, str>),
    /// A JSON number.
    Number(&'a str),
    /// A JSON string.
    Text(Cow<'a, str>),
    /// A JSON object or array.
    Nested(&'a str),
}

/// How a column spells the values that have two meanings.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    pub notation: Notation,
    pub day_order: Option<DayOrder>,
}

impl<'a> Token<'a> {
    pub fn of_json(raw: &'a RawValue) -> Result<Self, String> {
        let json = raw.get();
        Ok(match json.as_bytes()[0] {
            b'n' => Self::Null,
            b't' | b'f' => Self::Cell(json.into()),
            b'{' | b'[' => Self::Nested(json),
            b'"' if json.contains('\\') => Self::Text(parse_json::<String>(json)?.into()),
            b'"' => Self::Text(json[1..json.len() - 1].into()),
            _ => Self::Number(json),
        })
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Null => "",
            Self::Cell(text) | Self::Text(text) => text,
            Self::Number(text) | Self::Nested(text) => text,
        }
    }

    pub fn read(&self, ty: Type, style: Style, options: &Options) -> Result<Value, String> {
        let text = self.text().trim();
        match (self, ty) {
            // A monitor's `any` is given as its bare content.
            (_, Type::Event(schema)) if schema == built_in::any_schema() => self.read(Type::Any, style, options),
            (Self::Null, _) => Ok(Value::Null),
            (Self::Text(_), Type::Any) | (_, Type::String) => Ok(self.text().into()),
            (_, Type::Char) if self.text().chars().count() == 1 => Ok(self.text().into()),
            _ if is_blank(text) => Ok(Value::Null),
            (Self::Cell(_), Type::Any) => Ok(parse_json(text).unwrap_or_else(|_| text.into())),
            (_, Type::Any) => parse_json(text),
            (_, Type::Map) if text.starts_with('{') => parse_json(text),
            (_, Type::Event(schema)) if text.starts_with('{') => read_object(text, schema, options),
            (_, Type::Array(element) | Type::Collection(element)) if text.starts_with('[') => {
                let read = |(at, raw)| read_json(raw, *element, options).map_err(|why| format!("item {at}: {why}"));
                parse_json::<Vec<&RawValue>>(text)?.into_iter().enumerate().map(read).collect()
            }
            (_, Type::Bool) => flag(text).map(Value::Bool).ok_or_else(|| misfit(text, ty)),
            (_, Type::Date(_)) => self.time(style, options).map(Value::Int),
            _ if ty.is_number() => match Spelling::of(text) {
                Some(spelling) => {
                    read_number(&spelling.plain(self.notation(style))?, ty).ok_or_else(|| misfit(text, ty))
                }
                None => read_word_or_date(text, ty, style, options),
            },
            _ => Err(misfit(text, ty)),
        }
    }

    /// The instant that the token stands for.
    pub fn time(&self, style: Style, options: &Options) -> Result<Time, String> {
        let text = self.text().trim();
        if text.is_empty() {
            return Err("the time is missing".to_owned());
        }
        if let Some(format) = &options.time_format {
            return options.formatted_date(text, format);
        }
        options.common_date(text, style.day_order).or_else(|why| match Spelling::of(text) {
            Some(spelling) => options.counted_time(&spelling.plain(self.notation(style))?),
            None => Err(why),
        })
    }

    fn notation(&self, style: Style) -> Notation {
        if let Self::Number(_) = self { Notation::Known(DecimalMark::Point) } else { style.notation }
    }
}

/// Whether the text is how some program writes a missing value. In a text field it is just text.
pub(crate) fn is_blank(text: &str) -> bool {
    text.len() <= 4
        && ["", "na", "n/a", "#n/a", "null", "none", "\\N"].iter().any(|blank| blank.eq_ignore_ascii_case(text))
}

/// Whether a number can be expanded at little cost.
pub fn is_modest(number: &BigDecimal) -> bool {
    number.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64
}

fn flag(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let (is_true, is_false) = (is_among(["true", "t", "yes", "y", "1"]), is_among(["false", "f", "no", "n", "0"]));
    (is_true || is_false).then_some(is_true)
}

fn read_number(plain: &str, ty: Type) -> Option<Value> {
    match ty {
        Type::Double => plain.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Double),
        Type::Float => plain.parse().ok().filter(|number: &f32| number.is_finite()).map(Value::Float),
        _ if plain.len() > MAX_DIGITS => None,
        _ => match plain.trim_end_matches(".0").parse::<i64>() {
            Ok(number) if ty.is_integer() => Some(Value::Int(number)).filter(|value| ty.admits(value)),
            _ => ty.fit(plain.parse().ok().filter(is_modest)?.into()).ok(),
        },
    }
}

/// A floating field can hold NaN, and a `long` can hold a date.
fn read_word_or_date(text: &str, ty: Type, style: Style, options: &Options) -> Result<Value, String> {
    match (ty, number::non_finite(text)) {
        (Type::Double, Some(number)) => Ok(Value::Double(number)),
        (Type::Float, Some(number)) => Ok(Value::Float(number as f32)),
        (Type::Long, _) => match options.time_format.as_ref().map(|format| options.formatted_date(text, format)) {
            Some(Ok(time)) => Ok(Value::Int(time)),
            _ if crate::date::Written::of(text).is_some() => options.common_date(text, style.day_order).map(Value::Int),
            _ => Err(misfit(text, ty)),
        },
        _ => Err(misfit(text, ty)),
    }
}

fn read_object(json: &str, schema: Schema, options: &Options) -> Result<Value, String> {
    let members: Members = parse_json(json)?;
    let keys = members.keys();
    let names = Names::new(&keys);
    let read = |field: &ensue_model::Field| match names.find(&field.name)? {
        Some(at) => {
            read_json(members.0[at].1, field.ty, options).map_err(|why| format!("{}: {why}", named(&field.name)))
        }
        None => Ok(Value::Null),
    };
    Ok(Row::new(schema, schema.fields.iter().map(read).collect::<Result<Vec<_>, _>>()?).into())
}

fn read_json(raw: &RawValue, ty: Type, options: &Options) -> Result<Value, String> {
    Token::of_json(raw)?.read(ty, Style::default(), options)
}

pub(crate) fn parse_json<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| crate::json::cause(&error))
}

fn misfit(text: &str, ty: Type) -> String {
    let wanted = match ty {
        _ if ty.is_number() && Spelling::of(text).is_none() => "is not a number".to_owned(),
        Type::Bool => "is neither true nor false".to_owned(),
        _ => format!("does not fit the type {ty}"),
    };
    format!("{} {wanted}", quoted(text))
}
