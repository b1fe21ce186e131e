//! Finds a table's delimiter and header, under any title that stands above it.
//!
//! Every early row under every delimiter is a candidate, and the best by [`Merit`] wins.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::split::{Cell, Split, fits, split};
use crate::date::Written;
use crate::names::fold;
use crate::number::Spelling;
use crate::token::is_blank;
use crate::window::{Window, too_long};
use crate::{Delimiter, MAX_COLUMNS, MAX_RECORD_BYTES, Options, Problem, scan};

/// Rows that may be the header, and rows that are looked at to judge them.
const CANDIDATE_ROWS: usize = 40;
const SAMPLED_ROWS: usize = 100;

const DELIMITERS: [Delimiter; 5] =
    [Delimiter::Byte(b','), Delimiter::Byte(b';'), Delimiter::Byte(b'\t'), Delimiter::Byte(b'|'), Delimiter::Spaces];

pub(super) struct Header {
    pub delimiter: Delimiter,
    /// Some may be empty.
    pub names: Vec<String>,
    /// The columns up to the last that has a name.
    pub named: usize,
    /// Where it starts.
    start: usize,
    line: u64,
    /// How many of the wanted names it has.
    wanted_names: usize,
    fits_the_rows: bool,
    /// The bytes before the first record, and that record's line.
    pub length: usize,
    pub next_line: u64,
    /// Says that something above the header was passed over.
    pub note: Option<Problem>,
}

/// A row that is not empty.
struct Sampled {
    start: usize,
    end: usize,
    line: u64,
    next_line: u64,
    cells: Vec<Cell>,
}

/// The more weighty first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    wanted_names: usize,
    /// It has several columns, and most rows have as many.
    fits_the_rows: bool,
    /// Any title splits at spaces, so they are the last resort.
    has_a_real_delimiter: bool,
    has_only_words: bool,
    filled_cells: usize,
    earliness: Reverse<u64>,
}

impl Header {
    pub fn find<'a>(
        window: &mut Window,
        options: &Options,
        wanted: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Problem> {
        while scan::line_end(window.rest().trim_ascii_start()).is_none() && !window.has_ended() {
            if window.rest().len() > MAX_RECORD_BYTES {
                return Err(too_long().on_line(1));
            }
            window.fill();
        }
        let (head, wanted) = (window.rest(), wanted.map(fold).collect());
        let (declared, start) = declared_delimiter(head).map_or((None, 0), |(byte, length)| (Some(byte), length));
        let given = options.delimiter.or(declared);
        let is_last = window.holds_the_end();
        let candidates = DELIMITERS.iter().map(|&delimiter| given.unwrap_or(delimiter));
        let candidates = candidates.take(if given.is_some() { 1 } else { DELIMITERS.len() });
        let best = candidates.filter_map(|delimiter| {
            let rows = sample(head, start, delimiter, is_last);
            let (merit, header) = best_row(head, &rows, delimiter, &wanted, options)?;
            Some((Reverse(merit), header))
        });
        let no_header = || Problem { line: options.header_line, ..Problem::new("no header was found") };
        let (Reverse(merit), mut header) = best.min_by(|left, right| left.0.cmp(&right.0)).ok_or_else(no_header)?;

        let refuse = |cause: String| Err(Problem::new(cause).on_line(header.next_line - 1));
        let values = header.names.iter().filter(|name| is_value(name)).count();
        if header.names.len() > MAX_COLUMNS {
            return refuse(format!("the header has more than {MAX_COLUMNS} columns"));
        }
        if merit.wanted_names == 0 && options.header_line.is_none() && values * 2 >= header.named {
            return refuse("this looks like data, not a header; name the columns with --columns".to_owned());
        }
        (header.wanted_names, header.fits_the_rows) = (merit.wanted_names, merit.fits_the_rows);
        Ok(header)
    }
}

/// The bytes and the lines above a table's header, and its delimiter. `None` unless it has most of the `names`.
pub fn title_of(head: &[u8], is_last: bool, options: &Options, names: &[String]) -> Option<(usize, u64, Delimiter)> {
    let header =
        Header::find(&mut Window::of(head.to_vec(), !is_last), options, names.iter().map(String::as_str)).ok()?;
    // Any title splits at spaces, so such a header must be borne out by a row.
    let is_borne_out =
        header.delimiter != Delimiter::Spaces || (header.fits_the_rows && header.length < head.trim_ascii_end().len());
    (2 * header.wanted_names > names.len() && is_borne_out).then(|| (header.start, header.line - 1, header.delimiter))
}

/// Excel's first line `sep=;`, and its length.
fn declared_delimiter(head: &[u8]) -> Option<(Delimiter, usize)> {
    match head {
        [b's', b'e', b'p', b'=', byte, b'\r', b'\n', ..] => Some((Delimiter::Byte(*byte), 7)),
        [b's', b'e', b'p', b'=', byte, b'\r' | b'\n', ..] => Some((Delimiter::Byte(*byte), 6)),
        _ => None,
    }
}

fn sample(head: &[u8], mut start: usize, delimiter: Delimiter, is_last: bool) -> Vec<Sampled> {
    let (mut rows, mut cells, mut line) = (Vec::new(), Vec::new(), 1 + u64::from(start > 0));
    while rows.len() < SAMPLED_ROWS && start < head.len() {
        let (length, lines) = match split(&head[start..], delimiter, is_last, &mut cells) {
            Split::Record { length, lines } => (length, lines),
            Split::StrayQuote | Split::Incomplete => {
                cells.clear();
                (super::first_line(&head[start..]).unwrap_or(head.len() - start), 1)
            }
        };
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Sampled { start, end: start + length, line, next_line: line + lines, cells: cells.clone() });
        }
        (start, line) = (start + length, line + lines);
    }
    rows
}

fn best_row(
    head: &[u8],
    rows: &[Sampled],
    delimiter: Delimiter,
    wanted: &HashSet<String>,
    options: &Options,
) -> Option<(Merit, Header)> {
    let judge = |(index, row): (usize, &Sampled)| {
        let mut header = Header {
            delimiter,
            names: row.cells.iter().map(|cell| cell.name(&head[row.start..]).trim().to_owned()).collect(),
            named: 0,
            start: row.start,
            line: row.line,
            wanted_names: 0,
            fits_the_rows: false,
            length: row.end,
            next_line: row.next_line,
            note: (index > 0 && options.header_line.is_none())
                .then(|| Problem::new("this is the header; the lines above it are skipped").on_line(row.line)),
        };
        if !options.columns.is_empty() {
            (header.names, header.length, header.next_line) = (options.columns.clone(), row.start, row.line);
        }
        let names = &header.names;
        header.named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let fitting = rows.iter().filter(|row| fits(&row.cells, header.named, names.len())).count();
        let merit = Merit {
            wanted_names: names.iter().map(|name| fold(name)).collect::<HashSet<_>>().intersection(wanted).count(),
            fits_the_rows: names.len() > 1 && fitting * 2 >= rows.len(),
            has_a_real_delimiter: delimiter != Delimiter::Spaces,
            has_only_words: !names.iter().any(|name| is_value(name)),
            // A data frame leaves its first column, the index, unnamed.
            filled_cells: 1 + names.iter().skip(1).filter(|name| !name.is_empty()).count(),
            earliness: Reverse(row.line),
        };
        (merit, header)
    };
    let is_candidate = |(index, row): &(usize, &Sampled)| match options.header_line {
        _ if !options.columns.is_empty() => *index == 0,
        Some(line) => row.line == line,
        None => *index < CANDIDATE_ROWS,
    };
    rows.iter().enumerate().filter(is_candidate).map(judge).max_by(|left, right| left.0.cmp(&right.0))
}

fn is_value(cell: &str) -> bool {
    !cell.is_empty() && (is_blank(cell) || Spelling::of(cell).is_some() || Written::of(cell).is_some())
}
