//! `String.format`, in the root locale.

use bigdecimal::RoundingMode;

use super::call::{Prepared, call, check_length};
use super::display::java_text;
use super::{Checked, big};
use crate::plan::Expr;
use crate::{BigDecimal, Calendar, Fault, Type, Value};

/// The largest width or precision.
const WIDEST: usize = 1000;

enum Piece {
    Literal(String),
    Conversion(Conversion),
}

/// `%[argument$][flags][width][.precision]letter`
struct Conversion {
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

pub(super) fn format(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
    let count = arguments.len();
    let template = Prepared::new(&arguments[0], move |template| pieces(template, count))?;
    Ok(call("format", Type::String, arguments, move |values| {
        template.with(&values[0], |pieces| {
            let mut text = String::new();
            for piece in pieces {
                match piece {
                    Piece::Literal(literal) => text.push_str(literal),
                    Piece::Conversion(it) => text.push_str(&it.apply(&values[it.argument], types[it.argument])?),
                }
                check_length(text.len())?;
            }
            Ok(text.into())
        })
    }))
}

fn pieces(template: &str, arguments: usize) -> Result<Vec<Piece>, Fault> {
    let (mut pieces, mut rest, mut ordinary) = (Vec::new(), template, 1..);
    while let Some((literal, after)) = rest.split_once('%') {
        pieces.push(Piece::Literal(literal.into()));
        let invalid =
            || Fault::new(format!("the format {template:?} has a `%` that is unknown, too wide or lacks its value"));
        let (end, letter) = after.char_indices().find(|(_, c)| c.is_alphabetic() || *c == '%').ok_or_else(invalid)?;
        rest = &after[end + letter.len_utf8()..];
        if matches!(letter, '%' | 'n') {
            pieces.push(Piece::Literal(if letter == 'n' { "\n" } else { "%" }.into()));
            continue;
        }
        let conversion = Conversion::parse(&after[..end], letter, &mut ordinary);
        pieces.push(Piece::Conversion(
            conversion.filter(|it| (1..arguments).contains(&it.argument)).ok_or_else(invalid)?,
        ));
    }
    pieces.push(Piece::Literal(rest.into()));
    Ok(pieces)
}

impl Conversion {
    fn parse(options: &str, letter: char, ordinary: &mut impl Iterator<Item = usize>) -> Option<Self> {
        let size = |digits: &str| digits.parse().ok().filter(|&size| size <= WIDEST);
        let (argument, options) = match options.split_once('$') {
            Some((argument, options)) => (argument.parse().ok()?, options),
            None => (ordinary.next()?, options),
        };
        let (options, precision) = match options.split_once('.') {
            Some((options, precision)) => (options, Some(size(precision)?)),
            None => (options, None),
        };
        let width = options.trim_start_matches(['-', '+', ' ', '0', ',']);
        let flags = options[..options.len() - width.len()].to_owned();
        let width = if width.is_empty() { 0 } else { size(width)? };
        "sSbBcCdxXofeE".contains(letter).then_some(Self { argument, flags, width, precision, letter })
    }

    fn apply(&self, value: &Value, ty: Type) -> Result<String, Fault> {
        let finite = value.as_double().is_some_and(f64::is_finite);
        let unsigned =
            |number: i64| if matches!(ty, Type::Long | Type::Any) { number as u64 } else { (number as u32).into() };
        let text = match (self.letter.to_ascii_lowercase(), value) {
            ('b', _) => value.as_bool().unwrap_or(!value.is_null()).to_string(),
            ('s', _) | (_, Value::Null) | ('c', Value::Text(_)) => {
                java_text(value).chars().take(self.precision.unwrap_or(usize::MAX)).collect()
            }
            ('d', Value::Int(_) | Value::BigInt(_)) => self.signed(&java_text(value)),
            ('x', Value::Int(number)) => self.signed(&format!("{:x}", unsigned(*number))),
            ('o', Value::Int(number)) => self.signed(&format!("{:o}", unsigned(*number))),
            ('f' | 'e', Value::Float(_) | Value::Double(_)) if !finite => java_text(value).into_owned(),
            ('f' | 'e', Value::Float(_) | Value::Double(_) | Value::Decimal(_)) => {
                let digits = self.fractional(&big::parse_decimal(&java_text(value))?.abs());
                self.signed(&if value.as_double().is_some_and(f64::is_sign_negative) {
                    format!("-{digits}")
                } else {
                    digits
                })
            }
            (letter, _) => return Err(Fault::new(format!("`%{letter}` cannot format a value of type {ty}"))),
        };
        let (text, width) = (if self.letter.is_uppercase() { text.to_uppercase() } else { text }, self.width);
        Ok(if self.flags.contains('-') { format!("{text:<width$}") } else { format!("{text:>width$}") })
    }

    /// Java rounds the shortest digits that give the number, halves up.
    fn fractional(&self, number: &BigDecimal) -> String {
        let rounded =
            |number: &BigDecimal| number.with_scale_round(self.precision.unwrap_or(6) as i64, RoundingMode::HalfUp);
        if self.letter == 'f' {
            return rounded(number).to_plain_string();
        }
        let (digits, scale) = number.as_bigint_and_exponent();
        let mantissa = |exponent: i64| rounded(&BigDecimal::new(digits.clone(), scale + exponent));
        let exponent = if digits.bits() == 0 { 0 } else { number.digits() as i64 - 1 - scale };
        let exponent = exponent + i64::from(mantissa(exponent) >= 10);
        format!("{}e{exponent:+03}", mantissa(exponent).to_plain_string())
    }

    /// Applies the flags for signs, groups and zeros.
    fn signed(&self, number: &str) -> String {
        let positive = ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or_default();
        let (sign, digits) = number.strip_prefix('-').map_or((positive, number), |digits| ("-", digits));
        let mut digits = digits.to_owned();
        if self.flags.contains(',') {
            let whole = digits.find('.').unwrap_or(digits.len());
            (1..whole).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
        }
        let width = if self.flags.contains('0') { self.width.saturating_sub(sign.len()) } else { 0 };
        format!("{sign}{digits:0>width$}")
    }
}
