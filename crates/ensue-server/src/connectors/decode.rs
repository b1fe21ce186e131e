//! From a source's messages to records.
//!
//! Most messages are one sound record on one line, and a run of those is read in one go. If that gives anything but an
//! event for each, the run is halved, so a bad message spoils only itself.

use std::ops::Range;
use std::sync::Arc;

use ensue::{Schema, Time};
use ensue_connect::{Outcome, Parcel, Reading, Trouble};
use ensue_io::{Batch, Delimiter, MAX_TEXT_BYTES, Message, MessageFormat, Options, TimeUnit};
use serde_json::Value as Json;

use crate::config::Config;
use crate::machine::catalog::Catalog;
use crate::machine::entry::Record;

pub struct Decoder<'a> {
    catalog: Arc<Catalog>,
    format: MessageFormat,
    schema: Option<Schema>,
    options: Options,
    config: &'a Config,
    wall: Time,
}

impl<'a> Decoder<'a> {
    pub fn new(catalog: Arc<Catalog>, reading: &Reading, config: &'a Config, wall: Time) -> Outcome<Self> {
        let schema = reading.type_name.as_deref().map(|name| catalog.type_named(name)).transpose()?;
        let (own, usual) = (reading.options.clone(), &config.reading);
        let time_field = match &config.occurrence_time {
            Some(time) => own.time_field.or(schema.map_or(Some(&time.field), |schema| time.field_of(schema)).cloned()),
            None if own.time_field.is_some() => {
                return Err(Trouble::new("it has a `time`, but the clock is the wall's"));
            }
            None => None,
        };
        let time_field = time_field.filter(|field| !field.is_empty());
        let mut options = Options { time_field, keeps_records_apart: true, ..own }.or_spelt_as(usual);
        // How a message is read must not depend on which others it comes with, so no unit is guessed at.
        if options.time_format.is_none() {
            options.time_unit.get_or_insert(TimeUnit::Milliseconds);
        }
        Ok(Self { catalog, format: reading.format, schema, options, config, wall })
    }

    pub fn is_timed(&self) -> bool {
        self.options.time_field.is_some()
    }

    pub fn without_time(self) -> Self {
        Self { options: Options { time_field: None, ..self.options }, ..self }
    }

    /// The type of its changes, if it reads those of a view.
    pub fn view(&self) -> Option<Schema> {
        self.schema.filter(|schema| schema.is_change())
    }

    pub fn column_names(&self) -> Vec<String> {
        let fields = self.schema.iter().flat_map(|schema| &schema.definition().fields).map(|field| &field.name);
        fields.chain(&self.options.type_field).cloned().collect()
    }

    pub fn decode(&self, parcel: &Parcel) -> Outcome<Vec<Record>> {
        let (mut options, mut records) = (self.options.clone(), Vec::with_capacity(parcel.len()));
        if self.format == MessageFormat::Table {
            options.delimiter = options.delimiter.or(parcel.delimiter).or(Some(Delimiter::COMMA));
        }
        if self.format == MessageFormat::Table && !parcel.header.is_empty() {
            options.header_line = Some(1);
        } else if self.format == MessageFormat::Table && options.columns.is_empty() {
            let schema = self.schema.ok_or_else(|| Trouble::new("with `type-field`, CSV needs `columns`"))?;
            options.columns = schema.fields.iter().map(|field| field.name.clone()).collect();
        }
        let (options, mut start) = (Arc::new(options), 0);
        while start < parcel.len() {
            let plain = (start..parcel.len()).take_while(|&place| self.is_plain(parcel, place)).count();
            self.read(parcel, start..start + plain.max(1), &options, &mut records);
            start += plain.max(1);
        }
        Ok(records)
    }

    /// Whether it cannot run into the message after it.
    fn is_plain(&self, parcel: &Parcel, place: usize) -> bool {
        let (_, bytes, fault) = parcel.message(place);
        let is_whole = match self.format {
            MessageFormat::Json => bytes.starts_with(b"{") && bytes.ends_with(b"}"),
            _ => !bytes.is_empty() && bytes.iter().filter(|&&byte| byte == b'"').count().is_multiple_of(2),
        };
        is_whole && fault.is_none() && !bytes.contains(&b'\n')
    }

    fn read(&self, parcel: &Parcel, places: Range<usize>, options: &Arc<Options>, records: &mut Vec<Record>) {
        let (number, first, fault) = parcel.message(places.start);
        let whole = |why: &str| {
            let text = String::from_utf8_lossy(&first[..first.len().min(MAX_TEXT_BYTES)]).into_owned();
            Record::unreadable(format!("{} {number}: {why}", parcel.counts), text)
        };
        let delete = (fault == Some(Parcel::TOMBSTONE)).then(|| self.delete_of(first)).flatten();
        if let (Some(fault), None) = (fault, &delete) {
            return records.push(whole(fault));
        }
        let with_header =
            (!parcel.header.is_empty()).then(|| [&parcel.header[..], b"\n", parcel.joined(places.clone())].concat());
        let (bytes, type_name) = (
            with_header.as_deref().unwrap_or(parcel.joined(places.clone())),
            self.schema.map(|it| &*it.definition().name),
        );
        let (bytes, format) =
            delete.as_ref().map_or((bytes, self.format), |json| (json.as_bytes(), MessageFormat::Json));
        let batch = self.catalog.reader.read(Message { name: "", bytes, format, type_name }, options.clone());
        match batch {
            Ok(Batch { events, rejected, .. }) if rejected.is_empty() && events.len() == places.len() => {
                let numbers = places.map(|place| parcel.message(place).0);
                records
                    .extend(events.into_iter().zip(numbers).map(|(event, number)| self.record(event, parcel, number)));
            }
            _ if places.len() > 1 => {
                let middle = places.start + places.len() / 2;
                [places.start..middle, middle..places.end]
                    .into_iter()
                    .for_each(|half| self.read(parcel, half, options, records));
            }
            Ok(Batch { events, rejected, .. }) if events.is_empty() && rejected.is_empty() => {
                // A spreadsheet saves an empty row as its separators.
                records.extend(parcel.header.is_empty().then(|| whole("the message is empty")))
            }
            Ok(Batch { events, rejected, .. }) => {
                records.extend(events.into_iter().map(|event| self.record(event, parcel, number)));
                for unreadable in rejected {
                    let reason = format!("{} {number}: {}", parcel.counts, cause_of(&unreadable.problem));
                    records.push(Record::unreadable(reason, unreadable.text));
                }
            }
            Err(ensue_io::Error::Refused(problem)) => records.push(whole(&cause_of(&problem))),
            Err(why) => records.push(whole(&why.to_string())),
        }
    }

    /// The change that deletes a view's row. A key is a JSON object of its columns, an array if it has several, or else
    /// the text of its one value.
    fn delete_of(&self, key: &[u8]) -> Option<String> {
        let (input, text) = (self.view()?, str::from_utf8(key).ok()?);
        let mut views = self.catalog.streams.values().filter_map(|feeder| feeder.schema);
        let view = views.find(|schema| schema.view_input() == Some(input))?;
        let names = || view.key().iter().map(|&slot| view.fields[slot].name.clone());
        let mut change = match serde_json::from_str(text) {
            Ok(Json::Object(columns)) if names().all(|name| columns.contains_key(&name)) => columns,
            _ if view.key().len() == 1 => names().zip([text.into()]).collect(),
            Ok(Json::Array(values)) if values.len() == view.key().len() => names().zip(values).collect(),
            _ => return None,
        };
        change.insert("$op".to_owned(), "safedelete".into());
        Some(Json::Object(change).to_string())
    }

    fn record(&self, event: ensue_io::Event, parcel: &Parcel, number: u64) -> Record {
        let place = || format!("{} {number}", parcel.counts);
        match self.config.doubt_of(event.time, self.wall).filter(|_| self.is_timed()) {
            Some(why) => Record::misdated(&event.row, format!("{}: it is dated {why}", place())),
            None => Record::of(event, |_| place()),
        }
    }
}

/// The readers advise options of the command line, which are settings of the source here.
fn cause_of(problem: &ensue_io::Problem) -> String {
    let field = problem.field.as_ref().map(|field| format!("`{field}`: ")).unwrap_or_default();
    field + &problem.cause.replace(" --", " ")
}
