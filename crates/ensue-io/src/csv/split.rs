//! Splits one record of a table into cells, where it lies.
//!
//! Quoting is that of RFC 4180. Beyond it, and beyond what the `csv` crate offers: spaces may stand around a cell,
//! quoted or not; runs of spaces can part cells; and a stray quote spoils its own line only.

use std::borrow::Cow;

use crate::token::Token;
use crate::{Delimiter, scan};

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    start: usize,
    end: usize,
    pub has_doubled_quotes: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Split {
    /// So many bytes, the line end included, on so many lines.
    Record {
        length: usize,
        lines: u64,
    },
    /// The cell after those that were found has a quote that is not closed where a cell ends.
    StrayQuote,
    Incomplete,
}

impl Cell {
    #[inline(always)]
    pub fn plain(start: usize, end: usize) -> Self {
        Self { start, end, has_doubled_quotes: false }
    }

    #[inline(always)]
    pub fn bytes(self, record: &[u8]) -> &[u8] {
        &record[self.start..self.end]
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn token(self, record: &[u8]) -> Result<Token<'_>, String> {
        match str::from_utf8(self.bytes(record)) {
            Ok("") => Ok(Token::Null),
            Ok(text) if self.has_doubled_quotes => Ok(Token::Cell(text.replace("\"\"", "\"").into())),
            Ok(text) => Ok(Token::Cell(text.into())),
            Err(_) => Err(NOT_UTF8.to_owned()),
        }
    }

    /// The cell as the name of a column or a type.
    pub fn name(self, record: &[u8]) -> Cow<'_, str> {
        match self.token(record) {
            Ok(Token::Cell(text)) => text,
            _ => String::from_utf8_lossy(self.bytes(record)),
        }
    }
}

pub(crate) const NOT_UTF8: &str = "the text is not UTF-8; name its encoding, as in --encoding windows-1252";

/// `is_last` says that the input ends where `bytes` does.
#[inline(always)]
pub(super) fn split(bytes: &[u8], delimiter: Delimiter, is_last: bool, cells: &mut Vec<Cell>) -> Split {
    let (separator, other_separator) = match delimiter {
        Delimiter::Byte(byte) => (byte, byte),
        Delimiter::Spaces => (b' ', b'\t'),
    };
    let is_padding = |byte: u8| (byte == b' ' || byte == b'\t') && delimiter != Delimiter::Byte(byte);
    let skip_padding = |at: usize| at + bytes[at..].iter().take_while(|&&byte| is_padding(byte)).count();
    let (mut at, mut lines) = (0, 1);
    cells.clear();
    loop {
        let mut start = at;
        if bytes.get(at).is_some_and(|&byte| byte <= b' ') {
            start = skip_padding(at);
        }
        if bytes.get(start) == Some(&b'"') {
            let Some(cell) = quoted(bytes, start + 1, &mut lines) else {
                return if is_last { Split::StrayQuote } else { Split::Incomplete };
            };
            at = if delimiter == Delimiter::Spaces { cell.end + 1 } else { skip_padding(cell.end + 1) };
            if bytes.get(at).is_some_and(|byte| ![separator, other_separator, b'\n', b'\r'].contains(byte)) {
                return Split::StrayQuote;
            }
            cells.push(cell);
        } else {
            at = start;
            loop {
                at = scan::find(&bytes[at..], separator, other_separator, b'\r' + 1).map_or(bytes.len(), |to| at + to);
                match bytes.get(at) {
                    Some(&byte) if ![separator, other_separator, b'\n', b'\r'].contains(&byte) => at += 1,
                    _ => break,
                }
            }
            let mut end = at;
            while end > start && bytes[end - 1] <= b' ' && is_padding(bytes[end - 1]) {
                end -= 1;
            }
            cells.push(Cell::plain(start, end));
        }
        match bytes[at..] {
            [b'\n', ..] => return Split::Record { length: at + 1, lines },
            [b'\r', b'\n', ..] => return Split::Record { length: at + 2, lines },
            [] | [b'\r'] if !is_last => return Split::Incomplete,
            [] => return Split::Record { length: at, lines },
            [b'\r', ..] => return Split::Record { length: at + 1, lines },
            _ => at += 1,
        }
    }
}

/// The quoted cell whose text begins at `start`, if it is closed.
#[inline]
fn quoted(bytes: &[u8], start: usize, lines: &mut u64) -> Option<Cell> {
    let (mut end, mut has_doubled_quotes) = (start, false);
    loop {
        end += scan::find(&bytes[end..], b'"', b'\n', 0)?;
        match bytes[end..] {
            [b'\n', ..] => (*lines, end) = (*lines + 1, end + 1),
            [b'"', b'"', ..] => (has_doubled_quotes, end) = (true, end + 2),
            _ => return Some(Cell { start, end, has_doubled_quotes }),
        }
    }
}

/// Whether a row has a cell for each of the `named` columns, and nothing beyond the header's `width`.
#[inline(always)]
pub(super) fn fits(cells: &[Cell], named: usize, width: usize) -> bool {
    cells.len() >= named && cells.iter().skip(width).all(|cell| cell.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str, delimiter: Delimiter) -> (Vec<String>, Split) {
        let mut cells = Vec::new();
        let outcome = split(text.as_bytes(), delimiter, false, &mut cells);
        (cells.iter().map(|cell| cell.name(text.as_bytes()).into_owned()).collect(), outcome)
    }

    #[test]
    fn quotes_keep_what_is_inside_them_and_padding_goes() {
        let text = " a\tb , \" c,\"\"d\"\"\n\" ,,5\" pipe\r\nnext";
        let (found, outcome) = cells(text, Delimiter::Byte(b','));
        assert_eq!(found, ["a\tb", " c,\"d\"\n", "", "5\" pipe"]);
        assert_eq!(outcome, Split::Record { length: text.len() - 4, lines: 2 });
    }

    #[test]
    fn runs_of_spaces_part_cells() {
        assert_eq!(cells("  1 \t\"a b\"   c\n", Delimiter::Spaces).0, ["1", "a b", "c"]);
    }

    #[test]
    fn a_record_is_incomplete_until_its_line_surely_ends() {
        for text in ["a,b", "a,\"b\n", "a,\"b\"", "a,b\r"] {
            assert_eq!(cells(text, Delimiter::Byte(b',')).1, Split::Incomplete, "{text:?}");
        }
        assert_eq!(cells("a,\"b\n1,\"c\"\n", Delimiter::Byte(b',')).1, Split::StrayQuote);
    }
}
