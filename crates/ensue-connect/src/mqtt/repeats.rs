//! Knows the messages that are in our log already, when the broker sends them again for want of an acknowledgement.
//!
//! A broker begins a resumed session with what is unacknowledged, in order, flagged as resent and under the same packet
//! ids. So repeats come first, and are the end of what was logged. But the flag is also on a message that we never
//! logged, and an id is free again once it is acknowledged: a new message may look just like an old one.
//!
//! So only the latest *run* of rising ids is trusted, and never its first. A broker that counts up is then far from
//! coming round to the run. One that takes the lowest or the longest free id comes back to the run's first, or below it,
//! before any other, and that starts a new run. In any doubt, a message is new.

use std::collections::BTreeSet;

use super::WINDOW;
use super::link::Message;
use crate::Marks;

const RUN: &str = "run";
const SLOTS: u16 = 2 * WINDOW;
/// Checksums are stored in pages, so that a delivery logs only those near its own.
const PAGE: usize = 32;

pub struct Repeats {
    /// By packet id, modulo their number.
    checksums: Vec<u32>,
    /// The last id, and how far it is from the first of its run.
    run: Option<(u16, u16)>,
    changed_pages: BTreeSet<usize>,
    is_resuming: bool,
}

impl Repeats {
    pub fn new(marks: &Marks, has_session: bool) -> Self {
        let mut checksums = vec![0; SLOTS.into()];
        for (page, slots) in checksums.chunks_mut(PAGE).enumerate() {
            let stored = marks.get(&key_of(page)).into_iter().flat_map(|mark| mark.split(' '));
            slots.iter_mut().zip(stored).for_each(|(slot, text)| *slot = u32::from_str_radix(text, 16).unwrap_or(0));
        }
        let run = marks.get(RUN).filter(|_| has_session).and_then(|run| run.split_once(' '));
        let run = run.and_then(|(last, length)| last.parse().ok().zip(length.parse().ok()));
        Self { checksums, run, changed_pages: BTreeSet::new(), is_resuming: true }
    }

    /// Whether it is not in the log yet. It is then taken to be.
    pub fn is_new(&mut self, message: &Message) -> bool {
        let Some(id) = message.packet_id else { return true };
        let mut hasher = crc32fast::Hasher::new_with_initial(id.into());
        [&message.topic[..], &[0], &message.payload[..]].into_iter().for_each(|part| hasher.update(part));
        let (checksum, slot) = (hasher.finalize(), usize::from(id % SLOTS));
        self.is_resuming &= message.is_resent
            && self.run.is_some_and(|(last, length)| last.wrapping_sub(id) < length)
            && self.checksums[slot] == checksum;
        if !self.is_resuming {
            let length = self.run.map(|(last, length)| (id.wrapping_sub(last), length));
            let length = length.filter(|(step, _)| (1..SLOTS).contains(step));
            self.run = Some((id, length.map_or(0, |(step, length)| (length + step).min(SLOTS))));
            self.checksums[slot] = checksum;
            self.changed_pages.insert(slot / PAGE);
        }
        !self.is_resuming
    }

    /// Those that have changed.
    pub fn take_marks(&mut self) -> Marks {
        let page = |page: usize| {
            let checksums = self.checksums[page * PAGE..][..PAGE].iter().map(|checksum| format!("{checksum:x}"));
            (key_of(page), Vec::from_iter(checksums).join(" "))
        };
        let run = self.run.map(|(last, length)| format!("{last} {length}")).unwrap_or_default();
        std::mem::take(&mut self.changed_pages).into_iter().map(page).chain([(RUN.to_owned(), run)]).collect()
    }
}

fn key_of(page: usize) -> String {
    format!("checksums {page}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(id: u16, payload: &'static str, is_resent: bool) -> Message {
        Message { topic: "t".into(), payload: payload.into(), packet_id: Some(id), is_resent, is_retained: false }
    }

    /// As after a crash, with those ids logged. All had the same payload.
    fn after(logged: impl IntoIterator<Item = u16>, has_session: bool) -> Repeats {
        let mut before = Repeats::new(&Marks::new(), false);
        logged.into_iter().for_each(|id| assert!(before.is_new(&message(id, "on", false))));
        Repeats::new(&before.take_marks(), has_session)
    }

    #[test]
    fn what_was_logged_is_known_also_where_ids_come_round() {
        let mut repeats = after((1..=u16::MAX).chain(1..=2), true);
        let are_new = [65_534, 65_535, 1, 2, 3, 2].map(|id| repeats.is_new(&message(id, "on", true)));
        assert_eq!(are_new, [false, false, false, false, true, true]);
    }

    #[test]
    fn what_may_be_new_is_new() {
        assert!(after(1..=5, true).is_new(&message(4, "on", false)));
        assert!(after(1..=5, true).is_new(&message(4, "off", true)));
        assert!(after(1..=5, false).is_new(&message(4, "on", true)));
        assert!(after(1..=u16::MAX, true).is_new(&message(1, "on", true)));
        // A broker that takes the lowest free id.
        assert!(after(1..=5, true).is_new(&message(1, "on", true)));
        assert!(after([1, 1, 1], true).is_new(&message(1, "on", true)));
        assert!(after([1, 2, 3, 1], true).is_new(&message(2, "on", true)));
    }
}
