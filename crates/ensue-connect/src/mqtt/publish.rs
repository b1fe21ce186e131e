//! The sink. It keeps no session: after any trouble the rows are sent again, in order and with the same ids.

use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;

use super::link::{Heard, Letter, Link, Session};
use super::{Broker, MOST_PACKET_BYTES, MOST_TEXT_BYTES, PATIENCE};
use crate::{Batch, Encoding, Marks, Opening, Outcome, Settings, Sink, Template, Trouble};

/// An MQTT 5 broker may ask for fewer.
const MOST_IN_FLIGHT: u16 = 256;
/// The most that a packet has besides its topic, payload and id: header 5, topic length 2, packet id 2, properties 8.
const FRAMING_BYTES: usize = 17;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    topic: String,
    format: Option<Encoding>,
    #[serde(default)]
    retain: bool,
    max_packet_size: Option<ByteSize>,
}

struct Publisher {
    broker: Broker,
    topic: Template,
    encoding: Encoding,
    is_retained: bool,
    most_packet_bytes: u64,
    /// With the size of the largest packet that its broker takes.
    link: Option<(Link, u64)>,
}

pub fn sink(mut settings: Settings) -> Result<Box<dyn Sink>, String> {
    let broker = Broker::take(&mut settings, "sink")?;
    let Written { topic, format, retain, max_packet_size } = settings.parse()?;
    if topic.is_empty() || topic.contains(['+', '#', '\0']) {
        return Err("a sink's `topic` cannot be empty, or have `+` or `#`".to_owned());
    }
    Ok(Box::new(Publisher {
        broker,
        topic: Template::parse(&topic).map_err(|why| format!("`topic`: {why}"))?,
        encoding: format.unwrap_or(Encoding::Line),
        is_retained: retain,
        most_packet_bytes: max_packet_size.map_or(u64::MAX, |size| size.as_u64()).min(MOST_PACKET_BYTES as u64),
        link: None,
    }))
}

impl Sink for Publisher {
    fn open(&mut self, opening: &Opening) -> Outcome<Option<u64>> {
        self.link = None;
        self.topic.check(opening.schema)?;
        let client_id = self.broker.client_id(opening.identity);
        let (link, welcome) =
            Link::open(&self.broker, Session { client_id, expiry_seconds: None, most_requests: MOST_IN_FLIGHT })?;
        if self.is_retained && !welcome.can_retain {
            return Err(Trouble::new("the broker does not retain messages"));
        }
        self.link = Some((link, welcome.most_packet_bytes.map_or(u64::MAX, u64::from).min(self.most_packet_bytes)));
        Ok(None)
    }

    fn write(&mut self, batch: &Batch) -> Outcome<Marks> {
        let (link, most_bytes) = self.link.as_ref().ok_or_else(|| Trouble::new("it is not connected"))?;
        let letters = (0..batch.items.len()).map(|place| self.letter(batch, place, *most_bytes));
        for letter in letters.collect::<Outcome<Vec<_>>>()? {
            link.client.publish(letter, self.is_retained)?;
        }
        // Every receipt is awaited even after a refusal, or the next batch would take them for its own.
        let mut outcome = Ok(Marks::new());
        for _ in batch.items {
            match link.hear(PATIENCE).map_err(Trouble::during("cannot publish"))? {
                Some(Heard::Receipt(receipt)) => outcome = outcome.and_then(|marks| receipt.map(|()| marks)),
                _ => return Err(Trouble::new("the broker does not acknowledge a message")),
            }
        }
        outcome
    }

    fn is_transactional(&self) -> bool {
        false
    }

    fn rest(&mut self) -> Outcome {
        let heard = self.link.iter().try_for_each(|(link, _)| link.hear(Duration::ZERO).map(drop));
        heard.map_err(Trouble::during("the connection to the broker broke off"))
    }
}

impl Publisher {
    fn letter(&self, batch: &Batch, place: usize, most_bytes: u64) -> Outcome<Letter> {
        let (topic, id, mut payload) = (self.topic.fill(&batch.items[place].row), batch.id(place), Vec::new());
        self.encoding.write(batch, place, &mut payload);
        if !(1..=MOST_TEXT_BYTES).contains(&topic.len()) {
            Err(Trouble::of_a_row(format!("its topic has {} bytes, and must have 1 to {MOST_TEXT_BYTES}", topic.len())))
        } else if (FRAMING_BYTES + topic.len() + id.len() + payload.len()) as u64 > most_bytes {
            Err(Trouble::of_a_row(format!("its packet would have more than {most_bytes} bytes")))
        } else {
            Ok(Letter { topic, payload, id })
        }
    }
}
