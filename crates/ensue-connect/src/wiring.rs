//! The tables `[sources.NAME]` and `[sinks.NAME]` of the configuration file.

use std::path::Path;

use bytesize::ByteSize;
use ensue_io::{MessageFormat, Options};
use serde::Deserialize;
use toml::{Table, Value};

use crate::{Kinds, SINKS, SOURCES, Secrets, Settings, Sink, Source};

const MOST_NAME_BYTES: usize = 64;

#[derive(Default)]
pub struct Wiring {
    pub sources: Vec<SourceWiring>,
    pub sinks: Vec<SinkWiring>,
    pub secrets: Secrets,
}

pub struct SourceWiring {
    pub name: String,
    pub kind: &'static str,
    pub reading: Reading,
    /// It ends once it has read all that there is.
    pub is_finite: bool,
    pub source: Box<dyn Source>,
}

/// How a source's messages become events.
pub struct Reading {
    /// With none, the options name the field that tells each record's.
    pub type_name: Option<String>,
    pub format: MessageFormat,
    /// What they leave open is as the server has it.
    pub options: Options,
}

pub struct SinkWiring {
    pub name: String,
    pub kind: &'static str,
    pub stream: String,
    pub start: Start,
    /// With more than this waiting for it on disk, input is held up.
    pub backlog: ByteSize,
    pub sink: Box<dyn Sink>,
}

/// Where a sink begins, the first time that it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// With a view's present rows, and then those that are published from now on.
    #[default]
    New,
    Oldest,
}

impl Wiring {
    /// Reads the file's tables `sources` and `sinks`. Paths are found from `folder`.
    pub fn read(file: &Table, folder: &Path) -> Result<Self, String> {
        let (sources, sinks) = (each(file, "sources", folder, source), each(file, "sinks", folder, sink));
        let secrets = Secrets::take();
        let (sources, sinks) = sources.and_then(|sources| Ok((sources, sinks?))).map_err(|why| secrets.hide(&why))?;
        Ok(Self { sources, sinks, secrets })
    }
}

fn each<T>(file: &Table, role: &str, folder: &Path, wire: fn(Settings) -> Result<T, String>) -> Result<Vec<T>, String> {
    let wanted = || format!("`{role}` must be tables with names, such as [{role}.trades]");
    let tables = file.get(role).map(|tables| tables.as_table().ok_or_else(wanted)).transpose()?;
    let one = |(name, table): (&String, &Value)| {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_plain || !(1..=MOST_NAME_BYTES).contains(&name.len()) {
            return Err(format!(
                "[{role}.{name:?}]: a name is up to {MOST_NAME_BYTES} ASCII letters, digits, `-` and `_`"
            ));
        }
        let table = table.as_table().ok_or_else(wanted)?.clone();
        wire(Settings { name, folder, has_columns: table.contains_key("columns"), table })
            .map_err(|why| format!("[{role}.{name}]: {why}"))
    };
    tables.into_iter().flatten().map(one).collect()
}

fn source(mut settings: Settings) -> Result<SourceWiring, String> {
    fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(
        settings: &mut Settings,
        key: &str,
    ) -> Result<Option<T>, String> {
        settings.take::<String>(key)?.map(|text| text.parse()).transpose().map_err(|why| format!("`{key}`: {why}"))
    }
    // The connector sees `format` too, and says which it can read. Any but CSV it hands over as JSON.
    let is_table = settings.table.get("format").and_then(Value::as_str) == Some("csv");
    let options = Options {
        time_field: settings.take("time")?,
        time_format: parsed(&mut settings, "time-format")?,
        time_unit: parsed(&mut settings, "time-unit")?,
        type_field: settings.take("type-field")?,
        decimal_mark: parsed(&mut settings, "decimal-mark")?,
        delimiter: parsed(&mut settings, "delimiter")?,
        encoding: parsed(&mut settings, "encoding")?,
        columns: settings.take("columns")?.unwrap_or_default(),
        ..Options::default()
    };
    let (type_name, is_finite) = (settings.take::<String>("type")?, settings.take("until-caught-up")?.unwrap_or(false));
    if type_name.is_some() == options.type_field.is_some() {
        return Err("give either `type`, the events' type, or `type-field`, the field that names each one's".to_owned());
    } else if !is_table && (!options.columns.is_empty() || options.delimiter.is_some()) {
        return Err("`columns` and `delimiter` are for format = \"csv\"".to_owned());
    }
    let reading =
        Reading { type_name, format: if is_table { MessageFormat::Table } else { MessageFormat::Json }, options };
    let (name, (kind, source)) = (settings.name.to_owned(), make(settings, SOURCES)?);
    Ok(SourceWiring { name, kind, reading, is_finite, source })
}

fn sink(mut settings: Settings) -> Result<SinkWiring, String> {
    let stream = settings.take("stream")?.unwrap_or_else(|| settings.name.to_owned());
    let (start, backlog) =
        (settings.take("start")?.unwrap_or_default(), settings.take("backlog")?.unwrap_or(ByteSize::gib(1)));
    let (name, (kind, sink)) = (settings.name.to_owned(), make(settings, SINKS)?);
    Ok(SinkWiring { name, kind, stream, start, backlog, sink })
}

fn make<T: ?Sized>(mut settings: Settings, kinds: Kinds<T>) -> Result<(&'static str, Box<T>), String> {
    let wanted = settings.take::<String>("kind")?;
    let Some(&(kind, make)) = kinds.iter().find(|(kind, _)| Some(*kind) == wanted.as_deref()) else {
        return Err(format!(
            "`kind` must be one of {}",
            Vec::from_iter(kinds.iter().map(|(kind, _)| *kind)).join(", ")
        ));
    };
    Ok((kind, make(settings)?))
}
