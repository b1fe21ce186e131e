//! The stage in a snapshot. Rows are kept apart, in the order that the events are listed.

use ensue_engine::StreamId;
use ensue_model::{Row, Time};
use serde::{Deserialize, Serialize};

use super::{Limits, Rank, Stage, Suspect};
use crate::order::queue::Waiting;

/// No stream has this number, so an event that has it is looked up by its type's name.
const UNKNOWN_STREAM: StreamId = StreamId(u32::MAX);

#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    limits: Limits,
    bound: Rank,
    has_begun: bool,
    sources: Vec<SavedSource>,
}

#[derive(Serialize, Deserialize)]
struct SavedSource {
    name: String,
    progress: Time,
    silence: Time,
    is_open: bool,
    events: Vec<SavedEvent>,
}

#[derive(Serialize, Deserialize)]
struct SavedEvent {
    time: Time,
    position: u64,
    id: u64,
    detected: Time,
    /// Only a suspect has these.
    doubts: Option<usize>,
}

impl Stage {
    pub(crate) fn save(&self, rows: &mut Vec<Row>) -> Saved {
        let sources = self.sources.iter().map(|source| {
            let queued = source.queue.sorted().into_iter().map(|event| (event, None));
            let suspects = source.suspects.iter().map(|suspect| (&suspect.event, Some(suspect.doubts)));
            let events =
                queued.chain(suspects).map(|(&Waiting { time, position, id, detected, ref row, .. }, doubts)| {
                    rows.push(row.clone());
                    SavedEvent { time, position, id, detected, doubts }
                });
            let (progress, silence, is_open) = (source.progress, source.silence, source.is_open);
            SavedSource { name: source.name.to_string(), progress, silence, is_open, events: events.collect() }
        });
        Saved { limits: self.limits, bound: self.bound, has_begun: self.has_begun, sources: sources.collect() }
    }

    /// One for the same clock as this. `None` if the rows run out.
    pub(crate) fn load(&self, saved: Saved, rows: &mut impl Iterator<Item = Row>) -> Option<Self> {
        let mut stage =
            Self { bound: saved.bound, has_begun: saved.has_begun, ..Self::new(saved.limits, self.usual_lead) };
        for SavedSource { name, progress, silence, is_open, events } in saved.sources {
            let number = stage.open(&name);
            let source = &mut stage.sources[number];
            (source.progress, source.silence, source.is_open) = (progress, silence, is_open);
            for SavedEvent { time, position, id, detected, doubts } in events {
                let event = Waiting { time, position, id, detected, stream: UNKNOWN_STREAM, row: rows.next()? };
                match doubts {
                    Some(doubts) => source.suspects.push(Suspect { event, doubts }),
                    None => source.queue.push(event),
                }
                *(if doubts.is_some() { &mut stage.suspected } else { &mut stage.queued }) += 1;
            }
            stage.firsts.set(number, source.queue.first_time());
            stage.mark(number);
        }
        Some(stage)
    }
}
