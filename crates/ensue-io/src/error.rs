//! What can go wrong with an input.

use std::{fmt, io};

/// Characters of a value that a message quotes.
const QUOTED_CHARS: usize = 60;

/// A fault that ends the reading.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {name}: {source}")]
    Open { name: String, source: io::Error },
    /// The input cannot be read without a guess, or does not fit its schema.
    #[error("{0}")]
    Refused(Problem),
    #[error("cannot use a temporary file to sort {name}: {source}; set TMPDIR to a folder with room")]
    Spill { name: String, source: io::Error },
    /// A file that was presumed to be in time order is not: [settle](crate::Feed::settle) and start again.
    #[error("{name} is not in time order")]
    OutOfOrder { name: String },
}

/// Something to say about a place in an input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub file: String,
    pub line: Option<u64>,
    /// The input has no lines, so `line` is the number of a row.
    pub counts_rows: bool,
    /// From 1: a cell of a table, or a byte of a line of JSON.
    pub column: Option<usize>,
    pub field: Option<String>,
    pub cause: String,
}

impl Problem {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..Self::default() }
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        Self { file: file.to_owned(), ..self }
    }

    pub(crate) fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn in_column(self, column: usize) -> Self {
        Self { column: Some(column), ..self }
    }

    pub(crate) fn in_field(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }

    pub(crate) fn refusing(self, file: &str) -> Error {
        Error::Refused(self.in_file(file))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ", {} {line}", if self.counts_rows { "row" } else { "line" })?;
        }
        match (self.column, self.field.as_deref().map(named)) {
            (Some(column), Some(field)) => write!(f, ", column {column} ({field})")?,
            (Some(column), None) => write!(f, ", column {column}")?,
            (None, Some(field)) => write!(f, ", column {field}")?,
            (None, None) => {}
        }
        write!(f, ": {}", self.cause)
    }
}

/// A value for a message: short, and with nothing in it that a terminal would obey.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", excerpt(text))
}

/// A name for a message.
pub(crate) fn named(name: &str) -> String {
    format!("`{}`", excerpt(name))
}

fn excerpt(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", crate::write::printable(&text[..end])),
        None => crate::write::printable(text).into_owned(),
    }
}
