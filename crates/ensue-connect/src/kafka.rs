//! Kafka, through librdkafka. This is what its source and its sink share: how a cluster is reached.

mod avro;
pub mod consume;
pub mod produce;
mod queue;
mod registry;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use rdkafka::client::Client;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Statistics};
use serde::Deserialize;

use crate::{Outcome, Secret, Settings, Text, Trouble, is_loopback};

const FIRST_ANSWER: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(20);
/// The guarantees rest on these properties of the client, or they have settings of their own.
const RESERVED: [&str; 15] = [
    "acks",
    "auto.",
    "bootstrap.",
    "delivery.report",
    "enable.auto",
    "enable.idempotence",
    "enable.partition",
    "group.",
    "isolation.",
    "metadata.broker",
    "sasl.",
    "security.",
    "ssl.",
    "statistics.",
    "transactional.",
];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mechanism {
    Plain,
    #[serde(rename = "scram-sha-256")]
    Scram256,
    #[serde(rename = "scram-sha-512")]
    Scram512,
}

/// Takes the keys that say how to reach the cluster. `usual` are properties that the user may override.
fn client_config(settings: &mut Settings, usual: &[(&str, &str)]) -> Result<ClientConfig, String> {
    let brokers: Vec<Text> = settings.take("brokers")?.ok_or(r#"give `brokers`, such as ["kafka-1:9092"]"#)?;
    let brokers = Vec::from_iter(brokers.iter().flat_map(|list| list.reveal().split(',')).map(str::trim));
    let mut config = ClientConfig::new();
    config.set_log_level(RDKafkaLogLevel::Emerg).set("bootstrap.servers", brokers.join(","));
    config.set("client.id", format!("ensue-{}", settings.name)).set("socket.keepalive.enable", "true");
    config.extend(usual.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));

    // The TLS library is linked in, and does not know where this system keeps its authorities.
    config.set("ssl.ca.location", "probe");
    let mut has_files = false;
    for (key, property) in [("ca-certificate", "ca"), ("client-certificate", "certificate"), ("client-key", "key")] {
        if let Some(file) = settings.take::<PathBuf>(key)? {
            config.set(format!("ssl.{property}.location"), settings.path(file).to_string_lossy());
            has_files = true;
        }
    }
    let login = (settings.take::<Text>("username")?, settings.take::<Secret>("password")?, settings.take("sasl")?);
    let is_local = brokers.iter().all(|it| is_loopback(it.rsplit_once(':').map_or(it, |(host, _)| host)));
    let uses_tls = settings.take("tls")?.unwrap_or(has_files || (login.1.is_some() && !is_local));
    let protocol = match login {
        _ if has_files && !uses_tls => return Err("certificates are of no use with tls = false".to_owned()),
        (None, None, None) => ["plaintext", "ssl"],
        (Some(username), Some(password), mechanism) => {
            let mechanism = match mechanism {
                None | Some(Mechanism::Plain) => "PLAIN",
                Some(Mechanism::Scram256) => "SCRAM-SHA-256",
                Some(Mechanism::Scram512) => "SCRAM-SHA-512",
            };
            config.set("sasl.mechanism", mechanism);
            config.set("sasl.username", username.reveal()).set("sasl.password", password.reveal());
            ["sasl_plaintext", "sasl_ssl"]
        }
        _ => return Err("to log in, give both `username` and `password`".to_owned()),
    };
    config.set("security.protocol", protocol[usize::from(uses_tls)]);

    for (key, value) in settings.take::<BTreeMap<String, Text>>("client")?.unwrap_or_default() {
        if RESERVED.iter().any(|reserved| key.trim_start_matches("topic.").starts_with(reserved)) {
            return Err(format!("the client's property `{key}` cannot be set here"));
        }
        config.set(key, value.reveal());
    }
    config.create_native_config().map(|_| config).map_err(|why| why.to_string())
}

/// What the client reports aside from its calls' results.
#[derive(Default)]
struct Watch {
    /// The latest error of a connection, which says why a call has timed out.
    reason: Mutex<Option<String>>,
    /// An error that the client will not get over by trying another broker.
    failure: Mutex<Option<KafkaError>>,
    statistics: Mutex<Option<Statistics>>,
}

fn take<T>(slot: &Mutex<Option<T>>) -> Option<T> {
    slot.lock().ok()?.take()
}

fn put<T>(slot: &Mutex<Option<T>>, value: T) {
    slot.lock().into_iter().next().and_then(|mut slot| slot.replace(value));
}

/// One broker may be down while the others go on.
fn is_passing(error: &KafkaError) -> bool {
    matches!(error.rdkafka_error_code(), Some(Code::BrokerTransportFailure | Code::Resolve | Code::OperationTimedOut))
}

impl Watch {
    fn explain(&self, error: KafkaError) -> Trouble {
        Trouble::new(take(&self.reason).map_or_else(|| error.to_string(), |reason| format!("{error}: {reason}")))
    }
}

impl ClientContext for Watch {
    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            put(&self.reason, reason.to_owned());
        }
        if !is_passing(&error) {
            put(&self.failure, error);
        }
    }

    fn stats(&self, statistics: Statistics) {
        put(&self.statistics, statistics);
    }
}

impl ConsumerContext for Watch {}

impl ProducerContext for Watch {
    type DeliveryOpaque = ();

    fn delivery(&self, outcome: &DeliveryResult<'_>, (): ()) {
        // The first failure makes the rest of the transaction fail too, and is the one that says why.
        if let (Err((error, _)), Ok(mut failure)) = (outcome, self.failure.lock()) {
            failure.get_or_insert_with(|| error.clone());
        }
    }
}

/// How many the topic has. `serve` lets the client report what went wrong.
fn count_partitions(client: &Client<Watch>, topic: &str, serve: impl Fn()) -> Outcome<usize> {
    let metadata = client.fetch_metadata(Some(topic), FIRST_ANSWER).map_err(|why| {
        serve();
        Trouble::during("cannot reach Kafka")(client.context().explain(why))
    })?;
    match metadata.topics().first().map(|found| (found.error(), found.partitions().len())) {
        Some((None, count @ 1..)) => Ok(count),
        Some((Some(error), _)) => Err(Trouble::new(format!("the topic `{topic}`: {}", Code::from(error)))),
        _ => Err(Trouble::new(format!("the topic `{topic}` has no partitions yet"))),
    }
}
