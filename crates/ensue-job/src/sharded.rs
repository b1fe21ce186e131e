//! A job's rules on several threads.

use ensue::{Engine, EventType, Settings, Shards, StatementId, Time};
use ensue_io::Event;

use crate::{Error, Job};

pub struct Sharded {
    pub shards: Shards,
    /// By [`Event::target`].
    types: Vec<EventType>,
}

impl Sharded {
    /// Also gives the statement for each place in [`Job::printed`].
    pub fn new(job: &Job, count: usize, start: Time) -> Result<(Self, Vec<StatementId>), ensue::Error> {
        let mut shards = Shards::new(count, || {
            let mut engine = Engine::with(Settings { start, ..job.settings.clone() });
            (job.setup)(&mut engine);
            job.modules.iter().try_for_each(|(name, text)| engine.deploy(name, text).map(drop)).map(|()| engine)
        })?;
        let types = job.schemas.iter().map(|schema| shards.event_type(&schema.name)).collect::<Result<_, _>>()?;
        let statements = shards.first().statements().zip(&job.places);
        let printed = statements.filter_map(|(statement, place)| place.map(|_| statement.id)).collect();
        Ok((Self { shards, types }, printed))
    }

    pub fn send_all(&mut self, events: &[Event]) {
        let (types, now) = (&self.types, self.shards.first().now());
        let outcome = self.shards.send_all(events, |event| (event.time.max(now), types[event.target], &event.row));
        outcome.expect("the events are in order, and were decoded for these types");
    }
}

impl Job {
    /// Has the rules run on so many shards, if they and the inputs allow it.
    pub fn split(&mut self, count: usize, has_connectors: bool) -> Result<(), Error> {
        let (mut trial, _) = Sharded::new(self, 1, 0)?;
        let engine = trial.shards.first();
        let obstacle = if self.is_live || self.feed.has_pipe() || has_connectors {
            "a pipe, a connector or --lateness"
        } else if self.feed.inputs().any(|input| input.is_event_text) {
            "an event file"
        } else if self.settings.tracks_causes {
            "--causes"
        } else if engine.statements().any(|it| it.is_view) || self.schemas.iter().any(|&it| engine.is_checked(it)) {
            "views, or checks on schemas"
        } else {
            self.shards = Some(count);
            return Ok(());
        };
        Err(Error::Request(format!("--shards does not work with {obstacle}")))
    }
}
