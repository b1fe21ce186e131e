//! `ensue send`: reads files as `run` does, and sends their events in batches that count once however often they go.

mod lane;
mod outbox;
mod types;

use ensue::Time;
use ensue_io::write::printable;
use ensue_io::{Input, Options};
use ensue_job::{check_type, choose_type};

use self::lane::Lane;
use self::outbox::Outbox;
use self::types::Types;
use super::connection::{Remote, Request};
use crate::failure::Failure;
use crate::inputs::{self, InputArg, Reading};

const ALL_NOW: &str = "the server runs on the wall clock, and would take all these events as happening now; start it with \
    --time, or if that is what you want, give --now here and no --time";

#[derive(clap::Args)]
pub struct Send {
    /// Files of events, or - for standard input. TYPE is needed only where the server has several
    #[arg(required = true, value_name = "[TYPE=]FILE")]
    inputs: Vec<InputArg>,
    /// The source in the events' headers. On occurrence time, the server waits for each source [default: http]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Then close the source, so that none of its events waits for a later one
    #[arg(long)]
    close: bool,
    /// Send a file that has dates even to a server on the wall clock, where its events all happen now
    #[arg(long, conflicts_with = "time")]
    now: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    remote: Remote,
}

impl Send {
    pub fn run(self) -> Result<(), Failure> {
        let (inputs, mut options) = (inputs::open(&self.inputs)?, Options::from(self.reading));
        let server = self.remote.connect()?;
        let types: Types = server.json(&Request::new("GET", ["types"]))?;
        if options.time_field.is_some() && !types.is_on_occurrence_time() {
            return Err(Failure::call(ALL_NOW));
        } else if types.types.is_empty() {
            return Err(Failure::Fault("the server's rules take no events; `ensue deploy` some first".to_owned()));
        }
        options.time_zone = options.time_zone.map_or_else(|| types.zone(), |zone| Ok(Some(zone)))?;
        let (schemas, names) = (types.schemas()?, types.names());

        let (mut event_texts, mut untimed, mut timed) = (Vec::new(), Vec::new(), Vec::new());
        for (mut input, argument) in inputs.into_iter().zip(&self.inputs) {
            input.detect_event_text(&options, |name| names.contains(&name))?;
            if input.is_event_text {
                event_texts.push(input);
                continue;
            }
            match &input.type_name {
                Some(name) => check_type(name, &schemas)?,
                None if options.type_field.is_some() => {}
                None => {
                    let advise = |why: String| Failure::Call(why.replace("--input TYPE", "TYPE"));
                    let chosen = choose_type(&argument.path, &names).map_err(Failure::from);
                    let chosen = chosen.map_err(|why| if let Failure::Call(why) = why { advise(why) } else { why });
                    input.type_name = Some(chosen?);
                }
            }
            if !self.now
                && types.minds_arrival_of(input.type_name.as_deref())
                && let Some(column) = date_column(&input, &options)
            {
                return Err(Failure::call(format!(
                    "{} has dates in `{}`, but {ALL_NOW}",
                    input.name(),
                    printable(&column)
                )));
            }
            let lane = Lane::open(input, &options, &types, &schemas)?;
            if lane.is_timed { timed.push(lane) } else { untimed.push(lane) }
        }

        let mut outbox = Outbox::new(server, self.source, &types);
        let mut send_all = || {
            event_texts.iter().try_for_each(|input| send_event_text(input, &options, &mut outbox))?;
            // Those with no time come first, since they are what the others are compared with.
            untimed.chunks_mut(1).chain([&mut timed[..]]).try_for_each(|lanes| send_in_order(lanes, &mut outbox))
        };
        let outcome = send_all().and_then(|()| if self.close { outbox.close() } else { Ok(()) });
        outbox.sum_up(outcome)
    }
}

/// A pipe is taken to be live. What cannot be read is reported when it is sent.
fn date_column(input: &Input, options: &Options) -> Option<String> {
    let inferred = (!input.is_pipe()).then(|| ensue_io::infer(std::slice::from_ref(input), options))?;
    inferred.ok()?.dates.into_iter().next()
}

/// An event would be late if it came after a later one of another input.
fn send_in_order(lanes: &mut [Lane], outbox: &mut Outbox) -> Result<(), Failure> {
    loop {
        let mut earliest: Option<(Time, &mut Lane)> = None;
        for lane in &mut *lanes {
            if let Some(time) = lane.next_time(outbox)?
                && earliest.as_ref().is_none_or(|(least, _)| time < *least)
            {
                earliest = Some((time, lane));
            }
        }
        let Some((_, lane)) = earliest else { return outbox.flush() };
        lane.send_next(outbox)?;
    }
}

/// Only the server can read it, since that takes the monitors' own types.
fn send_event_text(input: &Input, options: &Options, outbox: &mut Outbox) -> Result<(), Failure> {
    let (mut first_line, most_bytes) = (1, outbox.most_bytes);
    input.in_messages(options, most_bytes, |text| {
        outbox.send_event_text(text, input.name(), first_line)?;
        first_line += text.iter().filter(|&&byte| byte == b'\n').count();
        Ok(())
    })
}
