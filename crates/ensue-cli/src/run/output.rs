//! The format of a run's rows, and where they go.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::str::FromStr;

#[cfg(feature = "columnar")]
use ensue_io::columnar::{FileFormat, Files};
use ensue_io::write::{Format, Stream, Writer};

use crate::failure::Failure;
use crate::job::Job;

#[derive(clap::Args)]
pub struct Output {
    /// How rows are written: jsonl, table, csv, evt, parquet or arrow [default: table on a terminal, otherwise jsonl]
    #[arg(long)]
    format: Option<Choice>,
    /// The folder that gets a parquet or arrow file for each stream
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Text(Format),
    #[cfg(feature = "columnar")]
    Columnar(FileFormat),
}

impl Output {
    fn choice(&self) -> Choice {
        self.format.unwrap_or(Choice::Text(if io::stdout().is_terminal() { Format::Table } else { Format::JsonLines }))
    }

    pub fn check(&self) -> Result<(), Failure> {
        match self.output {
            Some(_) if !self.is_columnar() => Err(Failure::call("--output needs --format parquet or --format arrow")),
            None if self.is_columnar() && io::stdout().is_terminal() => {
                Err(Failure::call("this format is not for a terminal; give --output FOLDER, or redirect the output"))
            }
            _ => Ok(()),
        }
    }

    pub fn is_columnar(&self) -> bool {
        !matches!(self.choice(), Choice::Text(_))
    }

    pub fn is_json(&self) -> bool {
        self.choice() == Choice::Text(Format::JsonLines)
    }

    pub fn allows_json(&self) -> bool {
        self.format.is_none() || self.is_json()
    }

    pub fn writer(&self, job: &Job, streams: &[Stream]) -> Result<Box<dyn Writer>, Failure> {
        let (types, shows_causes) = (job.monitor_types.as_ref(), job.settings.tracks_causes);
        match self.choice() {
            Choice::Text(format) => Ok(format.writer(streams, types, job.settings.calendar.zone.clone(), shows_causes)),
            #[cfg(feature = "columnar")]
            Choice::Columnar(_) if self.output.is_none() && (streams.len() != 1 || types.is_some()) => {
                Err(Failure::call("each stream needs a file of its own in this format, so give --output FOLDER"))
            }
            #[cfg(feature = "columnar")]
            Choice::Columnar(format) => {
                Ok(Box::new(Files::new(format, self.output.as_deref(), streams, shows_causes).map_err(Failure::Fault)?))
            }
        }
    }
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            #[cfg(feature = "columnar")]
            "parquet" => Ok(Self::Columnar(FileFormat::Parquet)),
            #[cfg(feature = "columnar")]
            "arrow" => Ok(Self::Columnar(FileFormat::Arrow)),
            #[cfg(not(feature = "columnar"))]
            "parquet" | "arrow" => Err("this build lacks the cargo feature `columnar`"),
            _ => text.parse().map(Self::Text).map_err(|_| "expected jsonl, table, csv, evt, parquet or arrow"),
        }
    }
}
