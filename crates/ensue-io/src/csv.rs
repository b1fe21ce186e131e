//! Tables: CSV and its relatives.

mod header;
mod plain;
mod split;

use ensue_model::{Time, Value};
use foldhash::HashMap;

use self::header::Header;
pub use self::header::title_of;
use self::plain::PlainRows;
pub(crate) use self::split::NOT_UTF8;
use self::split::{Cell, Split, fits, split};
use crate::binding::{Binding, Layout, Reading, unmatched};
use crate::decoder::{Intake, Records};
use crate::names::Names;
use crate::survey::Survey;
use crate::window::{Window, too_long};
use crate::{Delimiter, MAX_RECORD_BYTES, Options, Problem, same_name, scan};

pub(crate) struct Csv {
    rows: Rows,
    /// By the way that the type is spelt; the one layout of an input with a fixed type is first.
    layouts: Vec<Layout>,
    layout_places: HashMap<Vec<u8>, usize>,
    type_position: Option<usize>,
    /// For an input with a fixed type.
    plain: Option<PlainRows>,
}

/// The rows of a table that have the shape of its header.
struct Rows {
    window: Window,
    header: Header,
    /// The cells of the current row, which starts the window, its length and its line.
    cells: Vec<Cell>,
    length: usize,
    line: u64,
    next_line: u64,
}

enum Step {
    Row,
    Bad(Problem),
    /// The window must be filled.
    Hungry,
    End,
}

impl Csv {
    pub fn new<'a>(
        mut window: Window,
        options: &Options,
        wanted: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Problem> {
        let header = Header::find(&mut window, options, wanted)?;
        let rows =
            Rows { window, cells: Vec::new(), length: header.length, line: 0, next_line: header.next_line, header };
        let type_position = options.type_field.as_ref().and_then(|field| Names::new(&rows.names()).find(field).ok()?);
        Ok(Self { rows, layouts: Vec::new(), layout_places: HashMap::default(), type_position, plain: None })
    }

    /// Reads rows for as long as they are plain.
    fn decode_plain(&mut self, options: &Options, intake: &mut Intake) {
        let (Some(plain), rows) = (&self.plain, &mut self.rows) else { return };
        let PlainRows { target, schema, .. } = *plain;
        rows.window.consume(std::mem::take(&mut rows.length));
        while !intake.batch.is_full() {
            let mut row = intake.pool.take(target, schema);
            let Some((time, length)) = row.refill(schema, |values| plain.read(rows.window.rest(), options, values))
            else {
                return intake.pool.give(target, row);
            };
            intake.accept(time, target, row, rows.next_line, || &rows.window.rest()[..length]);
            rows.window.consume(length);
            rows.next_line += 1;
        }
    }

    /// The place of the current row's layout; `Ok(Err(_))` if it names no known type.
    #[inline]
    fn layout_place(&mut self, binding: &Binding) -> Result<Result<usize, Problem>, Problem> {
        let (rows, record) = (&self.rows, self.rows.window.rest());
        if binding.fixed.is_some() && !self.layouts.is_empty() {
            return Ok(Ok(0));
        }
        let position = self.type_position.unwrap_or_default();
        let spelling = rows.cells[position].bytes(record);
        if let Some(&place) = self.layout_places.get(spelling) {
            return Ok(Ok(place));
        }
        let target = match binding.fixed.map_or_else(|| binding.target(&rows.cells[position].name(record)), Ok) {
            Ok(target) => target,
            Err(cause) => return Ok(Err(rows.problem(position, cause))),
        };
        let names = rows.names();
        let layout = binding.layout(target, &names).map_err(Problem::new)?;
        if !layout.absent.is_empty() {
            return Err(Problem::new(unmatched(layout.schema, &layout.absent, &names)));
        }
        self.plain =
            binding.fixed.filter(|_| layout.omitted.is_none()).and_then(|_| PlainRows::of(&rows.header, &layout));
        self.layout_places.insert(spelling.to_vec(), self.layouts.len());
        self.layouts.push(layout);
        Ok(Ok(self.layouts.len() - 1))
    }
}

impl Records for Csv {
    fn survey(&mut self, survey: &mut Survey, type_name: Option<&str>, options: &Options, most: usize) -> bool {
        let rows = &mut self.rows;
        survey.note_delimiter(rows.header.delimiter);
        // A table with no rows still has its columns.
        if let Some(columns) =
            type_name.or(self.type_position.is_none().then_some("")).and_then(|name| survey.columns(name))
        {
            rows.header.names.iter().filter(|name| !name.is_empty()).for_each(|name| _ = columns.column(0, name));
        }
        for _ in 0..most {
            match rows.next() {
                Step::Row if !rows.repeats_the_header() => {}
                Step::Row | Step::Bad(_) => continue,
                Step::Hungry => {
                    rows.window.fill();
                    continue;
                }
                Step::End => return false,
            }
            let record = rows.window.rest();
            let own_type = self.type_position.map(|position| rows.cells[position].name(record)).unwrap_or_default();
            let Some(columns) = survey.columns(type_name.unwrap_or(&own_type)) else { continue };
            let named = rows.header.names.iter().zip(&rows.cells).filter(|(name, _)| !name.is_empty());
            for (position, (name, cell)) in named.enumerate() {
                if let (Some(evidence), Ok(token)) = (columns.column(position, name), cell.token(record)) {
                    evidence.note(&token, rows.line, options);
                }
            }
        }
        true
    }

    fn knows_every_column(&self, _: bool) -> bool {
        true
    }

    fn decode(&mut self, binding: &Binding, intake: &mut Intake) -> Result<bool, Problem> {
        if let Some(note) = self.rows.header.note.take() {
            intake.note(note);
        }
        while !intake.batch.is_full() {
            self.decode_plain(&binding.options, intake);
            let outcome = match self.rows.next() {
                Step::Row => self.layout_place(binding)?.and_then(|place| {
                    let Layout { target, schema, omitted, .. } = self.layouts[place];
                    let mut row = intake.pool.take(target, schema);
                    let time =
                        row.refill(schema, |values| self.rows.read(&self.layouts[place], &binding.options, values))?;
                    omitted.into_iter().for_each(|slot| row.set(slot, ensue_model::Value::Null));
                    intake.accept(time, target, row, self.rows.line, || self.rows.text());
                    Ok(())
                }),
                Step::Bad(problem) => {
                    intake.reject(problem, self.rows.text());
                    continue;
                }
                Step::Hungry if intake.batch.is_empty() => {
                    self.rows.window.fill();
                    continue;
                }
                Step::Hungry => break,
                Step::End => return Ok(false),
            };
            if let Err(problem) = outcome
                && !self.rows.repeats_the_header()
            {
                intake.reject(problem, self.rows.text());
            }
        }
        Ok(true)
    }
}

impl Rows {
    fn names(&self) -> Vec<&str> {
        self.header.names.iter().map(String::as_str).collect()
    }

    /// Of the current row.
    #[inline(always)]
    fn text(&self) -> &[u8] {
        &self.window.rest()[..self.length]
    }

    #[inline(always)]
    fn next(&mut self) -> Step {
        loop {
            self.window.consume(std::mem::take(&mut self.length));
            self.line = self.next_line;
            let rest = self.window.rest();
            let is_last = self.window.holds_the_end() && !rest.is_empty();
            let (length, lines) = match split(rest, self.header.delimiter, is_last, &mut self.cells) {
                Split::Record { length, lines } if length <= MAX_RECORD_BYTES => (length, lines),
                other => return self.recover(other),
            };
            (self.length, self.next_line) = (length, self.line + lines);
            if self.cells.iter().any(|cell| !cell.is_empty()) {
                let is_fit = fits(&self.cells, self.header.named, self.header.names.len());
                return if is_fit { Step::Row } else { self.misshapen() };
            }
        }
    }

    #[cold]
    fn misshapen(&self) -> Step {
        let (cells, columns) = (self.cells.len(), self.header.named);
        let mut cause = format!("the header has {columns} columns, and this row has {cells}");
        if self.next_line > self.line + 1 {
            cause += &format!("; its quotes run on to line {}", self.next_line - 1);
        }
        Step::Bad(self.problem(cells.min(columns), cause))
    }

    /// Deals with what is not a whole record: at worst, one line is given up.
    #[cold]
    fn recover(&mut self, outcome: Split) -> Step {
        let rest = self.window.rest();
        if outcome == Split::Incomplete && rest.len() <= MAX_RECORD_BYTES {
            if !self.window.has_ended() {
                return Step::Hungry;
            }
            return self.window.take_failure().map_or(Step::End, |failure| Step::Bad(failure.on_line(self.line)));
        }
        let problem = if outcome == Split::StrayQuote || first_line(rest).is_some_and(|end| end < MAX_RECORD_BYTES) {
            self.problem(self.cells.len(), "a quote opens this cell and is not closed at its end".to_owned())
        } else {
            too_long().on_line(self.line)
        };
        while first_line(self.window.rest()).is_none() && !self.window.has_ended() {
            self.window.consume(self.window.rest().len().saturating_sub(1));
            self.window.fill();
        }
        self.length = first_line(self.window.rest()).unwrap_or(self.window.rest().len());
        self.next_line += 1;
        Step::Bad(problem)
    }

    #[inline(always)]
    fn read(&self, layout: &Layout, options: &Options, values: &mut [Value]) -> Result<Time, Problem> {
        let (record, mut time) = (self.window.rest(), 0);
        for reading in &layout.readings {
            let outcome = read_cell(reading, self.cells[reading.position], record, options, values, &mut time);
            outcome.map_err(|cause| self.problem(reading.position, cause))?;
        }
        Ok(time)
    }

    /// As it does where files were joined end to end.
    fn repeats_the_header(&self) -> bool {
        let (record, mut pairs) = (self.window.rest(), self.header.names.iter().zip(&self.cells));
        // Lengths tell nearly every row from the header at once.
        pairs.clone().all(|(name, cell)| cell.bytes(record).len().wrapping_sub(name.len()) <= 3)
            && pairs.all(|(name, cell)| same_name(name, cell.name(record).trim_start_matches('\u{feff}')))
    }

    fn problem(&self, position: usize, cause: String) -> Problem {
        let field = self.header.names.get(position).filter(|name| !name.is_empty()).cloned();
        Problem { field, ..Problem::new(cause).on_line(self.line).in_column(position + 1) }
    }
}

#[inline(always)]
fn read_cell(
    reading: &Reading,
    cell: Cell,
    record: &[u8],
    options: &Options,
    values: &mut [Value],
    time: &mut Time,
) -> Result<(), String> {
    let bytes = cell.bytes(record);
    let is_read = if reading.takes_text() {
        !cell.is_empty() && !cell.has_doubled_quotes && reading.plain_text(bytes, values, time).is_some()
    } else {
        reading.leading_number(bytes, reading.style.notation.sure_mark(), values, time) == Some(bytes.len())
    };
    if is_read { Ok(()) } else { reading.read(&cell.token(record)?, options, values, time) }
}

/// The bytes and the lines of the record that starts a text, once it is whole. With no delimiter it is a line, and so is
/// one with a stray quote. A CR ends it at once, though an LF may be yet to come.
pub fn first_record(bytes: &[u8], delimiter: Option<Delimiter>, is_last: bool) -> Option<(usize, u64)> {
    let is_ended = bytes.ends_with(b"\r") || (is_last && !bytes.is_empty());
    let line = first_line(bytes).or(is_ended.then_some(bytes.len()))?;
    let Some(delimiter) = delimiter.filter(|_| bytes[..line].contains(&b'"')) else { return Some((line, 1)) };
    let split = |is_last| split(bytes, delimiter, is_last, &mut Vec::new());
    let length = match split(is_last) {
        Split::Record { length, .. } => length,
        Split::StrayQuote => line,
        Split::Incomplete if is_ended && let Split::Record { length, .. } = split(true) => length,
        Split::Incomplete => return None,
    };
    Some((length, scan::count_lines(&bytes[..length]).max(1)))
}

/// The length of the first line with its end, if that has surely come.
fn first_line(bytes: &[u8]) -> Option<usize> {
    let end = scan::line_end(bytes)?;
    match bytes[end..] {
        [b'\r'] => None,
        [b'\r', b'\n', ..] => Some(end + 2),
        _ => Some(end + 1),
    }
}
