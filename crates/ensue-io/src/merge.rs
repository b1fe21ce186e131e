//! Merges streams that are each in time order. Of events at one time, those of an earlier stream go first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use ensue_model::Time;

use crate::batch::{Pool, Stream};
use crate::date::TIMES;
use crate::{Batch, Error, Event};

pub(crate) struct Merge {
    lanes: Vec<Lane>,
    /// The time of the next event of each lane that has one.
    next: BinaryHeap<Reverse<(Time, usize)>>,
    /// The lanes that must be heard from before any event can go, the first of them last.
    awaited: Vec<usize>,
}

struct Lane {
    stream: Box<dyn Stream>,
    events: VecDeque<Event>,
    has_more: bool,
}

pub(crate) fn merged(mut streams: Vec<Box<dyn Stream>>) -> Box<dyn Stream> {
    if streams.len() == 1 {
        return streams.remove(0);
    }
    let awaited = (0..streams.len()).rev().collect();
    let lanes = streams.into_iter().map(|stream| Lane { stream, events: VecDeque::new(), has_more: true }).collect();
    Box::new(Merge { lanes, next: BinaryHeap::new(), awaited })
}

/// Each stream's times count from the last event of those before it.
pub(crate) fn in_turn(streams: Vec<Box<dyn Stream>>) -> Box<dyn Stream> {
    Box::new(InTurn { streams: streams.into(), start: 0, now: 0 })
}

struct InTurn {
    streams: VecDeque<Box<dyn Stream>>,
    start: Time,
    now: Time,
}

impl Stream for InTurn {
    fn fill(&mut self, batch: &mut Batch, pool: &mut Pool) -> Result<bool, Error> {
        let Some(stream) = self.streams.front_mut() else { return Ok(false) };
        let has_more = stream.fill(batch, pool)?;
        for event in &mut batch.events {
            self.now = self.start.saturating_add(event.time).min(*TIMES.end());
            event.time = self.now;
        }
        if !has_more {
            self.streams.pop_front();
            self.start = self.now;
        }
        Ok(!self.streams.is_empty())
    }
}

impl Stream for Merge {
    fn fill(&mut self, batch: &mut Batch, pool: &mut Pool) -> Result<bool, Error> {
        while let Some(&place) = self.awaited.last() {
            if !batch.is_empty() {
                return Ok(true);
            }
            let lane = &mut self.lanes[place];
            lane.has_more = lane.stream.fill(batch, pool)?;
            lane.events.extend(batch.events.drain(..));
            if !lane.events.is_empty() || !lane.has_more {
                self.awaited.pop();
                self.next.extend(lane.events.front().map(|event| Reverse((event.time, place))));
            }
        }
        while !batch.is_full() {
            let Some(Reverse((_, place))) = self.next.pop() else { return Ok(false) };
            let (lane, rival) = (&mut self.lanes[place], self.next.peek().map(|next| next.0));
            while let Some(event) =
                lane.events.pop_front_if(|event| rival.is_none_or(|rival| (event.time, place) < rival))
            {
                batch.events.push(event);
            }
            match lane.events.front() {
                Some(event) => self.next.push(Reverse((event.time, place))),
                None if lane.has_more => {
                    self.awaited.push(place);
                    break;
                }
                None => {}
            }
        }
        Ok(true)
    }
}
