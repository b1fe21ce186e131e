//! Reads all of a topic's partitions, from the offsets that are stored with the engine's state.
//!
//! It joins no consumer group, so there is no rebalancing: the state is in one place, and needs every partition. Each has
//! a queue of its own, so that one whose times are ahead can be left unread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde::Deserialize;

use super::avro::Decoder;
use super::queue::{Message, Queue};
use super::registry::Registry;
use super::{PATIENCE, Watch, client_config, count_partitions, is_passing, take};
use crate::{Delivery, Intake, Outcome, Parcel, Settings, Source, Start, Trouble};

const USUAL: [(&str, &str); 5] = [
    // For each partition.
    ("queued.max.messages.kbytes", "8192"),
    // A full queue is emptied far sooner than the default second.
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.wait.max.ms", "100"),
    ("topic.metadata.refresh.interval.ms", "10000"),
    ("check.crcs", "true"),
];
const QUIET: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    topic: String,
    #[serde(default)]
    format: Format,
    start: Option<Start>,
    /// Go on from the oldest message if the next one is gone.
    #[serde(default)]
    skip_missing: bool,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Json,
    Csv,
    Avro,
}

struct Topic {
    config: ClientConfig,
    name: String,
    start: Start,
    avro: Option<Decoder>,
}

struct Partition {
    lane: String,
    queue: Queue,
    /// The offset to read, unless that is the oldest.
    next: Option<i64>,
    /// The offset after the last that can be read, when the client last reported it.
    end: i64,
    is_at_end: bool,
    has_leader: bool,
}

pub fn source(mut settings: Settings) -> Result<Box<dyn Source>, String> {
    let (mut config, registry) = (client_config(&mut settings, &USUAL)?, Registry::take(&mut settings)?);
    let Written { topic, format, start, skip_missing } = settings.parse()?;
    // The client wants a group's name before it is assigned anything, though nothing is committed.
    config.set("group.id", format!("ensue-{}", settings.name)).set("enable.auto.commit", "false");
    config.set("enable.auto.offset.store", "false").set("isolation.level", "read_committed");
    config.set("enable.partition.eof", "true").set("statistics.interval.ms", "1000");
    config.set("auto.offset.reset", if skip_missing { "earliest" } else { "error" });
    let avro = Registry::for_format(registry, format == Format::Avro)?.map(Decoder::new);
    Ok(Box::new(Topic { config, name: topic, start: start.unwrap_or(Start::Oldest), avro }))
}

impl Source for Topic {
    fn run(&mut self, intake: &mut dyn Intake) -> Outcome {
        let consumer: Arc<BaseConsumer<Watch>> = Arc::new(self.config.create_with_context(Watch::default())?);
        let serve = || {
            // Errors keep coming while no broker answers, so it cannot wait for the last.
            let began = Instant::now();
            while began.elapsed() < QUIET {
                consumer.poll(QUIET);
            }
        };
        let mut count = count_partitions(consumer.client(), &self.name, serve)?;
        let mut partitions = Vec::new();
        loop {
            if count > partitions.len() {
                self.assign(&consumer, &mut partitions, count, intake)?;
            }
            let mut has_read = false;
            for partition in &mut partitions {
                has_read |= !intake.is_ahead(&partition.lane) && self.read(partition, intake)?;
            }
            while let Some(event) = consumer.poll(Duration::ZERO) {
                match event {
                    Err(error) if is_passing(&error) => {}
                    Err(error) => return Err(self.trouble(error, consumer.context())),
                    Ok(_) => return Err(Trouble::new("a message has come outside its partition's queue")),
                }
            }
            if let Some(topic) = take(&consumer.context().statistics).and_then(|mut all| all.topics.remove(&self.name))
            {
                for (number, seen) in
                    topic.partitions.iter().filter_map(|(&it, seen)| Some((usize::try_from(it).ok()?, seen)))
                {
                    count = count.max(number + 1);
                    if let Some(partition) = partitions.get_mut(number) {
                        (partition.end, partition.has_leader) = (seen.ls_offset, seen.leader >= 0);
                    }
                }
            }
            let behind = partitions.iter().filter(|partition| !partition.is_at_end || !partition.has_leader);
            let lag = behind.clone().map(|it| it.next.map_or(0, |next| it.end - next).max(1).cast_unsigned()).sum();
            intake.report(Some(lag), &Vec::from_iter(behind.map(|partition| &*partition.lane)))?;
            if !has_read {
                std::thread::park_timeout(QUIET);
            }
        }
    }
}

impl Topic {
    fn mark(&self, lane: &str) -> String {
        format!("{}/{lane}", self.name)
    }

    fn parcel(&self, lane: &str) -> Parcel {
        Parcel::new(lane, format!("{}, partition {lane}, offset", self.name))
    }

    /// Adds partitions until there are so many, and opens their lanes together, so that none starts without the others.
    fn assign(
        &self,
        consumer: &Arc<BaseConsumer<Watch>>,
        partitions: &mut Vec<Partition>,
        count: usize,
        intake: &mut dyn Intake,
    ) -> Outcome {
        // A partition that is added later has only new messages.
        let skips_old =
            self.start == Start::New && partitions.is_empty() && !intake.marks().contains_key(&self.mark("0"));
        let (mut assignment, mut opening) = (TopicPartitionList::new(), Delivery::default());
        for number in partitions.len() as i32..count as i32 {
            let lane = number.to_string();
            let mut next = intake.marks().get(&self.mark(&lane)).and_then(|next| next.parse().ok());
            if skips_old {
                next = Some(consumer.fetch_watermarks(&self.name, number, PATIENCE)?.1);
                opening.marks.extend(next.map(|next| (self.mark(&lane), next.to_string())));
            }
            // Before it is assigned, so that none of its messages reaches the common queue.
            let queue =
                Queue::split(consumer, &self.name, number).ok_or_else(|| Trouble::new("a partition is gone"))?;
            assignment.add_partition_offset(&self.name, number, next.map_or(Offset::Beginning, Offset::Offset))?;
            opening.parcels.push(self.parcel(&lane));
            partitions.push(Partition { lane, queue, next, end: 0, is_at_end: false, has_leader: true });
        }
        consumer.incremental_assign(&assignment)?;
        intake.deliver(opening)
    }

    /// Delivers a parcel, if the partition has anything.
    fn read(&mut self, partition: &mut Partition, intake: &mut dyn Intake) -> Outcome<bool> {
        let (mut parcel, Partition { lane, queue, next, is_at_end, .. }) = (None::<Parcel>, partition);
        while !parcel.as_ref().is_some_and(Parcel::is_full) {
            let has_read = queue.take(|message| {
                *is_at_end = message.error() == Some(Code::PartitionEOF);
                match message.error() {
                    Some(Code::PartitionEOF) => Ok(()),
                    Some(code) => Err(self.trouble(KafkaError::MessageConsumption(code), &Watch::default())),
                    None => {
                        *next = Some(message.offset() + 1);
                        let parcel = parcel.get_or_insert_with(|| self.parcel(lane));
                        self.push(message, parcel)
                    }
                }
            })?;
            if !has_read {
                break;
            }
        }
        let mark = next.map(|next| (self.mark(lane), next));
        parcel.map_or(Ok(false), |parcel| intake.deliver(Delivery::of(parcel, mark)).map(|()| true))
    }

    fn push(&mut self, message: &Message, parcel: &mut Parcel) -> Outcome {
        let offset = message.offset().cast_unsigned();
        match (message.parts(), &mut self.avro) {
            ([Some(key), None], _) => parcel.push_tombstone(offset, key),
            ([_, value], Some(avro)) => avro.push(offset, value.unwrap_or_default(), parcel)?,
            ([_, value], None) => parcel.push(offset, value.unwrap_or_default()),
        }
        Ok(())
    }

    fn trouble(&self, error: KafkaError, watch: &Watch) -> Trouble {
        match error.rdkafka_error_code() {
            Some(Code::AutoOffsetReset) => Trouble::new(format!(
                "the next messages of `{}` are gone, or it has been made anew; to go on from the oldest, set skip-missing",
                self.name
            )),
            _ => watch.explain(error),
        }
    }
}
