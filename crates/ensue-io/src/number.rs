//! Numbers as programs write them, read quickly, and as people write them, read without guessing.

use crate::DecimalMark;
use crate::error::quoted;

/// What is known of a column's decimal mark. It matters only for a number such as `1,234` or `1.234`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Notation {
    Known(DecimalMark),
    /// `1.234` has a decimal point, and `1,234` is in doubt.
    #[default]
    PresumedPoint,
    /// `1,234` has a decimal comma, and `1.234` is in doubt.
    PresumedComma,
    /// Both are in doubt, as in a table with semicolons.
    Unknown,
}

impl Notation {
    /// The byte that is surely a decimal mark; one that text never holds if there is none.
    #[inline]
    pub fn sure_mark(self) -> u8 {
        match self {
            Self::Known(DecimalMark::Point) | Self::PresumedPoint => b'.',
            Self::Known(DecimalMark::Comma) | Self::PresumedComma => b',',
            Self::Unknown => 0xff,
        }
    }
}

/// Appends the digits at `at` to `number`, and returns where they end.
#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, number: &mut u64) -> usize {
    while let Some(digit @ 0..=9) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        *number = number.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    at
}

/// The sign, size and length of the integer that `bytes` starts with, if it is short and JSON would spell it so.
#[inline(always)]
fn integer_part(bytes: &[u8]) -> Option<(bool, u64, usize)> {
    let is_negative = *bytes.first()? == b'-';
    let (start, mut size) = (usize::from(is_negative), 0);
    let end = digits(bytes, start, &mut size);
    let is_plain = matches!(end - start, 1..=18) && (bytes[start] != b'0' || end - start == 1);
    is_plain.then_some((is_negative, size, end))
}

/// The plain integer that `bytes` starts with, and its length.
#[inline(always)]
pub(crate) fn leading_integer(bytes: &[u8]) -> Option<(i64, usize)> {
    let (is_negative, size, end) = integer_part(bytes)?;
    Some((if is_negative { -(size as i64) } else { size as i64 }, end))
}

/// The plain decimal of at most 15 digits that `bytes` starts with, and its length. The digits and the power of ten
/// are both exact as doubles, so their quotient is correctly rounded.
#[inline(always)]
pub(crate) fn leading_decimal(bytes: &[u8], mark: u8) -> Option<(f64, usize)> {
    const POWERS: [f64; 15] = [1., 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let (is_negative, mut size, whole) = integer_part(bytes)?;
    let has_mark = bytes.get(whole) == Some(&mark);
    let end = if has_mark { digits(bytes, whole + 1, &mut size) } else { whole };
    let places = end - whole - usize::from(has_mark);
    if whole + places > POWERS.len() || (has_mark && places == 0) {
        return None;
    }
    let number = size as i64 as f64 / POWERS[places];
    Some((if is_negative { -number } else { number }, end))
}

/// A number taken apart.
#[derive(Debug)]
pub(crate) struct Spelling<'a> {
    text: &'a str,
    is_negative: bool,
    /// With any marks between its groups of digits.
    whole: &'a str,
    fraction: Option<&'a str>,
    exponent: &'a str,
    /// The decimal mark that the number has, or that its grouping implies.
    pub mark: Option<DecimalMark>,
    /// Whether that mark could as well part thousands.
    pub is_doubtful: bool,
}

impl<'a> Spelling<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
        if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
            return None;
        }
        let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        if !exponent.is_empty() && exponent[1..].parse::<i32>().is_err() {
            return None;
        }
        let is_lone = |&at: &usize| !mantissa.as_bytes()[..at].contains(&mantissa.as_bytes()[at]);
        let decimal_at = mantissa.rfind(['.', ',']).filter(is_lone);
        let whole = &mantissa[..decimal_at.unwrap_or(mantissa.len())];
        let fraction = decimal_at.map(|at| &mantissa[at + 1..]);
        let grouping = whole.chars().find(|c| !c.is_ascii_digit());
        let places = fraction.unwrap_or_default();
        if !all_digits(places) || whole.len() + places.len() == 0 || grouping.is_some_and(|by| !is_grouped(whole, by)) {
            return None;
        }
        let mark = match (decimal_at.map(|at| mantissa.as_bytes()[at]), grouping) {
            (Some(b'.'), _) | (None, Some(',')) => Some(DecimalMark::Point),
            (Some(_), _) | (None, Some('.')) => Some(DecimalMark::Comma),
            (None, _) => None,
        };
        let is_doubtful = grouping.is_none() && exponent.is_empty() && places.len() == 3 && is_first_group(whole);
        Some(Self { text, is_negative: text.starts_with(['-', '−']), whole, fraction, exponent, mark, is_doubtful })
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_empty()
    }

    /// Whether it shows that points part thousands.
    pub fn groups_by_points(&self) -> bool {
        self.whole.contains('.')
    }

    /// Whether reading it as a number would lose something: leading zeros, the last digits of a long code, the plus of
    /// a telephone number, or the points of a network address.
    pub fn is_identifier(&self) -> bool {
        let is_telephone = self.text.starts_with('+') && self.whole.len() > 8;
        let is_long = self.whole.len() > 18 && self.plain(Notation::Unknown).is_ok_and(|n| n.parse::<i64>().is_err());
        (self.whole.len() > 1 && self.whole.starts_with('0'))
            || (self.is_integer() && (is_telephone || is_long || self.whole.matches('.').count() == 3))
    }

    /// The number as Rust spells it.
    pub fn plain(&self, notation: Notation) -> Result<String, String> {
        let parts_thousands = match notation {
            _ if !self.is_doubtful => false,
            Notation::Known(mark) => self.mark != Some(mark),
            Notation::PresumedPoint if self.mark == Some(DecimalMark::Point) => false,
            Notation::PresumedComma if self.mark == Some(DecimalMark::Comma) => false,
            Notation::PresumedPoint | Notation::PresumedComma | Notation::Unknown => return Err(doubt(self.text)),
        };
        let mut plain = String::with_capacity(self.text.len());
        plain.extend(self.is_negative.then_some('-'));
        plain.extend(self.whole.chars().filter(char::is_ascii_digit));
        plain.extend((self.fraction.is_some() && !parts_thousands).then_some('.'));
        plain.extend([self.fraction.unwrap_or_default(), self.exponent]);
        Ok(plain)
    }
}

/// What to say of a number whose one mark could part decimals or thousands.
pub(crate) fn doubt(text: &str) -> String {
    let (whole, fraction) = (text.replace(['.', ','], ""), text.replace(',', "."));
    format!("{} could be {fraction} or {whole}; give --decimal-mark point or --decimal-mark comma", quoted(text))
}

/// NaN or an infinity, in any of the ways that languages print them.
pub(crate) fn non_finite(text: &str) -> Option<f64> {
    text.ends_with(char::is_alphabetic).then(|| text.parse().ok()).flatten()
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_first_group(digits: &str) -> bool {
    matches!(digits.len(), 1..=3) && !digits.starts_with('0')
}

/// Groups of three, or with commas the Indian groups of two before the last.
fn is_grouped(whole: &str, by: char) -> bool {
    let groups: Vec<_> = whole.split(by).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    ".,'’ \u{a0}\u{202f}\u{2009}".contains(by)
        && groups.iter().all(|group| all_digits(group))
        && is_first_group(first)
        && middle.iter().all(|group| group.len() == 3 || (by == ',' && group.len() == 2))
        && last.len() == 3
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(text: &str, notation: Notation) -> Option<String> {
        Spelling::of(text)?.plain(notation).ok()
    }

    #[test]
    fn a_number_with_one_meaning_is_read_whatever_the_notation() {
        #[rustfmt::skip]
        let cases = [
            ("12,5", "12.5"), ("1.234,5", "1234.5"), ("1,234.5", "1234.5"), ("1\u{a0}234,567", "1234.567"),
            ("1,234,567", "1234567"), ("12,34,567", "1234567"), ("0,125", "0.125"), ("1234.567", "1234.567"),
            ("−3", "-3"), ("+2e+08", "2e+08"), (".5", ".5"), ("1,234E3", "1.234E3"),
        ];
        for (text, expected) in cases {
            assert_eq!(plain(text, Notation::Unknown).as_deref(), Some(expected), "{text}");
        }
        for text in ["", ".", "-", "1,2,3", "1.10.100", "12 34", "1e", "3 kg", "1,23.5", "2024-03-01", "1x234"] {
            assert!(Spelling::of(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_number_with_two_meanings_needs_the_notation() {
        let read = |notation| (plain("1.234", notation), plain("1,234", notation));
        let (small, large) = (Some("1.234".to_owned()), Some("1234".to_owned()));
        assert_eq!(read(Notation::Known(DecimalMark::Point)), (small.clone(), large.clone()));
        assert_eq!(read(Notation::Known(DecimalMark::Comma)), (large, small.clone()));
        assert_eq!(read(Notation::PresumedPoint), (small.clone(), None));
        assert_eq!(read(Notation::PresumedComma), (None, small));
        assert_eq!(read(Notation::Unknown), (None, None));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_quick_readers_agree_with_the_standard_library(text in r"-?[0-9]{1,20}(\.[0-9]{0,16})?") {
            if let Some((number, length)) = leading_decimal(text.as_bytes(), b'.') {
                prop_assert_eq!((number.to_bits(), length), (text.parse::<f64>().unwrap().to_bits(), text.len()));
            }
            if let Some((number, length)) = leading_integer(text.as_bytes()) {
                prop_assert_eq!(Ok(number), text[..length].parse());
            }
        }
    }
}
