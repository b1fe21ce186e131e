//! `ensue explain`: the tree from a row down to its input events, or why an event fired no rule.

use std::collections::{HashMap, HashSet};
use std::num::NonZero;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use ensue::explain::{Captions, Tree};
use ensue::{Row, Time};
use ensue_io::write::{Op, Writer, printable};
use ensue_io::{Feed, Next, near_misses};

use crate::failure::{Failure, print, say};
use crate::job::JobArgs;
use crate::run::replay;

#[derive(clap::Args)]
pub struct Explain {
    /// Explain only the rows of this statement, or those that monitors sent on this channel
    #[arg(long, value_name = "NAME")]
    stream: Option<String>,
    /// Explain only the Nth row, from 1, of the stream or of all
    #[arg(long, value_name = "N")]
    number: Option<NonZero<u64>>,
    /// Of a longer list of parents, show only so many
    #[arg(long, value_name = "N", default_value = "10")]
    widest: usize,
    /// Instead, tell what each rule did with the input event of this id
    #[arg(long, value_name = "ID", conflicts_with_all = ["stream", "number", "widest"])]
    event: Option<NonZero<u64>>,
    /// With --event, only this statement or monitor and those that feed it
    #[arg(long, value_name = "NAME", requires = "event")]
    rule: Option<String>,
    /// After the last event, run the clock on to this date or these epoch milliseconds
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    job: JobArgs,
}

/// Takes a run's rows in place of a format, and passes on the trees of those that are asked for.
struct Chooser {
    names: Vec<String>,
    stream: Option<String>,
    number: Option<NonZero<u64>>,
    widest: usize,
    count: u64,
    /// `None` if no tree is wanted.
    trees: Option<Sender<Tree>>,
}

impl Explain {
    pub fn run(self) -> Result<(), Failure> {
        let Self { stream, number, widest, event, rule, until, job } = self;
        let mut job = job.prepare(true)?;
        if event.is_none() && job.feed.has_pipe() {
            return Err(Failure::call("explaining rows reads the input twice, so save the pipe's to a file"));
        }
        let names: Vec<_> = job.printed.iter().map(|stream| stream.name.clone()).collect();
        if let Some(name) = stream.as_ref().filter(|name| job.monitor_types.is_none() && !names.contains(name)) {
            return Err(unknown("stream", name, names.iter().map(String::as_str)));
        }
        job.feed.settle()?;
        job.explains = event.map(NonZero::get);
        let (sender, trees) = channel();
        let chooser = Chooser { names, stream, number, widest, count: 0, trees: event.is_none().then_some(sender) };
        let (started, has_faults) = replay(&job, until, Box::new(chooser))?;

        let trees: Vec<_> = trees.try_iter().collect();
        let inputs = read_again(&job.feed, trees.iter().flat_map(Tree::inputs).collect())?;
        let zone = &job.settings.calendar.zone;
        let time = |time| match jiff::Timestamp::from_millisecond(time) {
            Ok(instant) => zone.to_datetime(instant).strftime("%Y-%m-%d %H:%M:%S%.f").to_string(),
            Err(_) => time.to_string(),
        };
        let captions = Captions { time: &time, input: &|id| inputs.get(&id).cloned() };
        match (event, number) {
            (Some(id), _) => {
                let absent = || Failure::call(format!("no event {id} reached the rules"));
                let engine = started.ok_or_else(absent)?.engine;
                let named = |name: String| match engine.statement(&name) {
                    Err(ensue::Error::UnknownStatement(_)) => {
                        Err(unknown("rule", &name, engine.statements().map(|statement| statement.name.as_str())))
                    }
                    found => Ok(found?.id),
                };
                show(&engine.why_not(rule.map(named).transpose()?).ok_or_else(absent)?.render(&captions))?;
            }
            (_, Some(number)) if trees.is_empty() => return Err(Failure::call(format!("there is no row {number}"))),
            _ if trees.is_empty() => say("there is no row to explain; --event ID tells why an event fired no rule"),
            _ => show(&trees.iter().map(|tree| tree.render(&captions)).collect::<Vec<_>>().join("\n"))?,
        }
        if has_faults { Err(Failure::Reported) } else { Ok(()) }
    }
}

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Failure {
    let advice = near_misses(name, known).first().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Failure::call(format!("there is no {kind} named `{name}`{advice}"))
}

fn show(text: &str) -> Result<(), Failure> {
    print(text.lines().map(|line| printable(line) + "\n").collect::<String>().as_bytes())
}

/// The engine keeps only the ids of input events.
fn read_again(feed: &Feed, ids: HashSet<u64>) -> Result<HashMap<u64, (Time, Row)>, Failure> {
    let mut found = HashMap::new();
    if !ids.is_empty() {
        let mut events = feed.start();
        while let Next::Batch(batch) = events.next(Duration::MAX)? {
            let wanted = batch.events.iter().filter(|event| !event.only_moves_the_clock() && ids.contains(&event.id));
            found.extend(wanted.map(|event| (event.id, (event.time, event.row.clone()))));
        }
    }
    Ok(found)
}

impl Chooser {
    /// `rule` is `None` for what a monitor sent.
    fn take(&mut self, stream: &str, rule: Option<&str>, time: Time, row: &Row) {
        let is_counted = self.stream.as_ref().is_none_or(|wanted| wanted == stream);
        self.count += u64::from(is_counted);
        if let Some(trees) = &self.trees
            && is_counted
            && self.number.is_none_or(|number| number.get() == self.count)
        {
            // The receiver outlives the run.
            _ = trees.send(Tree::of(rule, time, row, self.widest));
        }
    }
}

impl Writer for Chooser {
    fn row(&mut self, stream: usize, time: Time, op: Op, row: &Row, _: &mut Vec<u8>) {
        // A row that is taken back still has the causes of its coming, which would not explain its going.
        if matches!(op, Op::Insert | Op::Update) {
            let name = self.names[stream].clone();
            self.take(&name, Some(&name), time, row);
        }
    }

    fn sent(&mut self, channel: &str, time: Time, row: &Row, _: &mut Vec<u8>) {
        self.take(channel, None, time, row);
    }

    /// A string has no causes.
    fn emitted(&mut self, _: &str, _: Time, _: &str, _: &mut Vec<u8>) {}
}
