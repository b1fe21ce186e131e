//! The source. The broker keeps its place, in a session that outlasts connections, and keeps each message until it is
//! acknowledged. That is done in the order of arrival, and only once the message is durable here.

use std::time::{Duration, Instant};

use ensue_io::{MAX_RECORD_BYTES, MAX_TEXT_BYTES};
use serde::Deserialize;

use super::link::{Heard, Link, Message, Session};
use super::repeats::Repeats;
use super::topic::Topic;
use super::{Broker, PATIENCE, Span, WINDOW};
use crate::settings::Format;
use crate::{Delivery, Intake, Outcome, Parcel, Settings, Source, Trouble};

/// Marks: what the session is subscribed to, and how many messages have been logged.
const FILTER: &str = "filter";
const COUNT: &str = "count";
/// A broker does not say how much it holds. With no message for so long, that is taken to be nothing.
const QUIET: Duration = Duration::from_millis(500);
const HELD_BACK: Duration = Duration::from_millis(20);
/// So that the broker can go on sending while one parcel is gathered and another logged.
const MOST_GATHERED: usize = WINDOW as usize / 4;
const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    topic: String,
    format: Option<Format>,
    payload_field: Option<String>,
    session_expiry: Option<Span>,
}

struct Subscriber {
    broker: Broker,
    topic: Topic,
    expiry_seconds: u32,
    /// It failed last time only to say that the session was lost. A broker that keeps none must not stop it for good.
    has_told_of_loss: bool,
}

/// The work of one connection.
struct Reader<'a> {
    link: Link,
    topic: &'a Topic,
    repeats: Repeats,
    count: u64,
    is_subscribed: bool,
    /// The packet ids of the delivery that is not yet known to be durable.
    owed: Vec<u16>,
    filled: Vec<u8>,
}

pub fn source(mut settings: Settings) -> Result<Box<dyn Source>, String> {
    let broker = Broker::take(&mut settings, "source")?;
    let Written { topic, format, payload_field, session_expiry } = settings.parse()?;
    let topic = Topic::parse(&topic, payload_field)?;
    if format == Some(Format::Csv) && topic.fills_fields() {
        return Err("a {field} in `topic`, and `payload-field`, cannot be used with CSV".to_owned());
    }
    let expiry_seconds = session_expiry.map_or(WEEK, |span| span.0).as_secs().try_into().unwrap_or(u32::MAX);
    Ok(Box::new(Subscriber { broker, topic, expiry_seconds, has_told_of_loss: false }))
}

impl Source for Subscriber {
    fn run(&mut self, intake: &mut dyn Intake) -> Outcome {
        let client_id = self.broker.client_id(intake.identity());
        let session = Session { client_id, expiry_seconds: Some(self.expiry_seconds), most_requests: 4 };
        let (link, welcome) = Link::open(&self.broker, session)?;
        let (marks, filter) = (intake.marks(), &self.topic.filter);
        let is_lost = !std::mem::take(&mut self.has_told_of_loss) && marks.contains_key(FILTER) && !welcome.has_session;
        link.client.subscribe(filter)?;
        marks.get(FILTER).into_iter().filter(|old| *old != filter).try_for_each(|old| link.client.unsubscribe(old))?;
        let mut repeats = Repeats::new(marks, welcome.has_session);
        if is_lost {
            self.has_told_of_loss = true;
            intake.deliver(Delivery { parcels: Vec::new(), marks: repeats.take_marks() })?;
            // Once the broker has answered, the new session gathers messages for the next run.
            _ = link.hear(PATIENCE);
            return Err(Trouble::new("the broker has lost the session, and with it any messages that were waiting"));
        }
        let count = marks.get(COUNT).and_then(|count| count.parse().ok()).unwrap_or(0);
        let (topic, owed, filled) = (&self.topic, Vec::new(), Vec::new());
        let mut reader = Reader { link, topic, repeats, count, is_subscribed: false, owed, filled };
        reader.await_subscription(intake)?;
        loop {
            if intake.is_ahead("") {
                reader.settle(intake)?;
                std::thread::sleep(HELD_BACK);
                intake.report(None, &[""])?;
                continue;
            }
            match reader.read(intake)? {
                0 => intake.report(Some(0), &[]),
                MOST_GATHERED => intake.report(None, &[""]),
                _ => intake.report(None, &[]),
            }?;
        }
    }
}

impl Reader<'_> {
    /// What the session holds may come before the broker's answer.
    fn await_subscription(&mut self, intake: &mut dyn Intake) -> Outcome {
        let began = Instant::now();
        while !self.is_subscribed {
            if self.read(intake)? == 0 && began.elapsed() > PATIENCE {
                return Err(Trouble::new("the broker does not answer the subscription"));
            }
        }
        Ok(())
    }

    /// Delivers what has come, and gives the number of packets. It is 0 only when all is quiet and acknowledged.
    fn read(&mut self, intake: &mut dyn Intake) -> Outcome<usize> {
        let mut next = self.link.hear(Duration::ZERO);
        if matches!(next, Ok(None)) {
            self.settle(intake)?;
            next = self.link.hear(QUIET);
        }
        let mut parcel = Parcel::new("", format!("{}, message", self.topic.filter));
        let (mut packet_ids, mut packets, was_subscribed) = (Vec::new(), 0, self.is_subscribed);
        while let Ok(Some(heard)) = &next {
            if let Heard::Message(message) = heard {
                packet_ids.extend(message.packet_id);
                // A retained message is old, and comes again with every subscription.
                if self.repeats.is_new(message) && !message.is_retained {
                    self.take(message, &mut parcel);
                }
            }
            self.is_subscribed |= matches!(heard, Heard::Subscribed);
            packets += 1;
            next = if parcel.is_full() || packets == MOST_GATHERED { Ok(None) } else { self.link.hear(Duration::ZERO) };
        }
        if packets > 0 {
            let mut marks = self.repeats.take_marks();
            marks.insert(COUNT.to_owned(), self.count.to_string());
            marks
                .extend((self.is_subscribed != was_subscribed).then(|| (FILTER.to_owned(), self.topic.filter.clone())));
            intake.deliver(Delivery { parcels: vec![parcel], marks })?;
        }
        next.map_err(Trouble::during("cannot read from the broker"))?;
        self.acknowledge()?;
        self.owed = packet_ids;
        Ok(packets)
    }

    fn take(&mut self, Message { topic, payload, .. }: &Message, parcel: &mut Parcel) {
        self.count += 1;
        self.filled.clear();
        let records = if payload.len() > MAX_RECORD_BYTES {
            Err(format!("the message is longer than {} MiB", MAX_RECORD_BYTES >> 20))
        } else if !self.topic.matches(topic) {
            Err("the source does not subscribe to that topic".to_owned())
        } else if self.topic.fills_fields() {
            self.topic.fill(&String::from_utf8_lossy(topic), payload, &mut self.filled).map(|()| &self.filled[..])
        } else {
            Ok(&payload[..])
        };
        match records {
            Ok(records) => parcel.push(self.count, records),
            Err(why) => {
                let why = format!("on {:?}, {why}", String::from_utf8_lossy(topic));
                parcel.push_fault(self.count, &payload[..payload.len().min(MAX_TEXT_BYTES)], &why);
            }
        }
    }

    fn settle(&mut self, intake: &mut dyn Intake) -> Outcome {
        intake.settle().and_then(|()| self.acknowledge())
    }

    fn acknowledge(&mut self) -> Outcome {
        self.owed.drain(..).try_for_each(|packet_id| self.link.client.acknowledge(packet_id))
    }
}
