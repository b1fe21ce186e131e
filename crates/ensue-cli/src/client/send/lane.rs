//! The events of one input, in time order if it is a file.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use ensue::{Schema, Time};
use ensue_io::{Event, Events, Feed, Input, Next, Options};

use super::outbox::{Outbox, Place};
use super::types::Types;
use crate::failure::{Failure, say};

pub struct Lane {
    pub is_timed: bool,
    name: Rc<str>,
    feed: Feed,
    /// Reading starts when it is first needed.
    events: Option<Events>,
    unsent: VecDeque<Event>,
    has_ended: bool,
    /// By type: whether the server takes its time from another field than this input is read with.
    is_timed_otherwise: Vec<bool>,
}

impl Lane {
    pub fn open(mut input: Input, options: &Options, types: &Types, schemas: &[Schema]) -> Result<Self, Failure> {
        let own = input.type_name.as_ref().and_then(|name| ensue_io::type_named(name, &types.names()));
        // A delete from a view has only the key.
        input.is_partial = input.is_pipe() || own.is_some_and(|own| types.types[own].view);
        let usual = || own.map_or_else(|| commonest_time_field(types), |own| types.types[own].time.clone());
        let time_field = options.time_field.clone().or_else(usual);
        let is_timed_otherwise =
            types.types.iter().map(|it| options.time_field.is_none() && it.time != time_field).collect();
        let (name, is_timed) = (input.name().into(), time_field.is_some());
        let feed = Feed::new(vec![input], Options { time_field, ..options.clone() }, schemas.to_vec());
        let mut feed = feed.in_order_of_arrival(false);
        feed.settle()?;
        Ok(Self { is_timed, name, feed, events: None, unsent: VecDeque::new(), has_ended: false, is_timed_otherwise })
    }

    /// `None` at the end. What is in the outbox is sent before a pipe is waited for.
    pub fn next_time(&mut self, outbox: &mut Outbox) -> Result<Option<Time>, Failure> {
        while self.unsent.is_empty() && !self.has_ended {
            if self.feed.has_pipe() {
                outbox.flush()?;
            }
            match self.events.get_or_insert_with(|| self.feed.start()).next(Duration::MAX)? {
                Next::Batch(batch) => {
                    batch.notes.iter().for_each(|note| say(format_args!("note: {note}")));
                    batch.rejected.iter().for_each(|rejected| outbox.leave_out(rejected));
                    self.unsent.extend(batch.events.drain(..));
                }
                Next::Idle => {}
                Next::End => self.has_ended = true,
            }
        }
        Ok(self.unsent.front().map(|event| event.time))
    }

    pub fn send_next(&mut self, outbox: &mut Outbox) -> Result<(), Failure> {
        let Some(Event { time, target, row, id, .. }) = self.unsent.pop_front() else { return Ok(()) };
        let place = Place { input: self.name.clone(), record: self.feed.locate(id).1 };
        if self.is_timed_otherwise[target] {
            outbox.leave_out(format_args!("{place}: its type has another time field; send it apart, or give --time"));
            return Ok(());
        }
        outbox.add(&row, self.is_timed.then_some(time), place)
    }
}

fn commonest_time_field(types: &Types) -> Option<String> {
    let fields = || types.types.iter().filter_map(|it| it.time.as_ref());
    fields().max_by_key(|field| fields().filter(|other| other == field).count()).cloned()
}
