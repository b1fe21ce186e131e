//! From a real broker through the rules and back, beside a consumer of the same client that only counts the messages.
//! Each event is a message, and all are in the broker before the clock starts. Passes alternate, and the best counts.
//!
//! ```sh
//! .ci/services bench --bench brokers           # both
//! .ci/services bench --bench brokers -- kafka  # or mqtt
//! ```

#[path = "../tests/connectors/kafka/broker.rs"]
mod kafka;
#[path = "../tests/connectors/mqtt/broker.rs"]
mod mqtt;
#[path = "../tests/connectors/service.rs"]
mod service;
mod structuring;
#[path = "../tests/server/support.rs"]
mod support;

use std::hint::black_box;
use std::time::{Duration, Instant};

use rdkafka::Message;
use rumqttc_v5::{Event, MqttOptions, Packet, QoS};
use structuring::{BATCH_EVENTS, RULES, batch};
use support::Server;

/// A broker on the JVM is still compiling itself in the first few.
const PASSES: usize = 6;
const SOURCE: &str = "type = 'Deposit'\n";

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, fn()); _] = [("kafka", through_kafka), ("mqtt", through_mqtt)];
    parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)).for_each(|(_, run)| run());
}

fn through_kafka() {
    const BATCHES: u64 = 6000;
    let mut broker = kafka::Broker::new(1).with_full_compiler();
    broker.restart();
    let lines = (0..BATCHES).flat_map(|number| Vec::from_iter(batch(number).lines().map(str::to_owned)));
    broker.send("deposits", lines.map(|line| (0, line)));
    let bare = |events: u64| {
        let (began, consumer) = (Instant::now(), broker.consumer("deposits"));
        consumer.iter().flatten().take(events as usize).for_each(|message| _ = black_box(message.payload()));
        began.elapsed()
    };
    let tables = broker.table("sources.deposits", "deposits") + SOURCE + &broker.table("sinks.structuring", "alerts");
    compare("Kafka", BATCHES * BATCH_EVENTS, bare, |events| finish(&mut prepare(&tables), events));
}

fn through_mqtt() {
    const BATCHES: u64 = 300;
    let fill = |broker: &mqtt::Broker| {
        // Mosquitto's own publisher loses count past its packet ids.
        let parts = (0..BATCHES).step_by(50).map(|first| (first..first + 50).map(batch).collect::<String>());
        parts.for_each(|lines| broker.publish("deposits", &["-l"], &lines));
    };
    let bare = |events: u64| {
        let broker = mqtt::Broker::started(mqtt::OPEN);
        let mut options = MqttOptions::new("bare", ("127.0.0.1", broker.0.port));
        options.set_keep_alive(600).set_receive_maximum(Some(8192)).set_read_batch_size(128);
        let (client, mut connection) = rumqttc_v5::Client::builder(options).build();
        client.subscribe("deposits", QoS::AtLeastOnce).unwrap();
        let mut packets =
            connection.iter().filter_map(|it| if let Event::Incoming(it) = it.unwrap() { Some(it) } else { None });
        packets.find(|packet| matches!(packet, Packet::SubAck(_)));
        fill(&broker);
        let began = Instant::now();
        packets.filter(|packet| matches!(packet, Packet::Publish(_))).take(events as usize).for_each(drop);
        began.elapsed()
    };
    compare("MQTT", BATCHES * BATCH_EVENTS, bare, |events| {
        let broker = mqtt::Broker::started(mqtt::OPEN);
        let source = broker.table("sources.deposits", "5", "topic = 'deposits'") + SOURCE;
        let mut server = prepare(&(source + &broker.table("sinks.structuring", "5", "topic = 'alerts'")));
        // So that the broker has a session to gather the messages in.
        finish(&mut server, 0);
        server.kill();
        fill(&broker);
        finish(&mut server, events)
    });
}

fn prepare(tables: &str) -> Server {
    let server = Server::prepare(tables, "bank.epl --time ts --lateness 0s");
    std::fs::write(server.folder.path().join("bank.epl"), RULES).unwrap();
    server
}

/// From the program's start until so many events are in, and all their rows are with the broker.
fn finish(server: &mut Server, events: u64) -> Duration {
    let began = Instant::now();
    server.restart();
    loop {
        let status = server.ok("GET", "/v1/status", "");
        let mut connectors = status["connectors"].as_array().unwrap().iter();
        let is_done = |it: &serde_json::Value| it["lag"] == 0 || (events > 0 && it["name"] == "deposits");
        if status["events"]["received"] == events && connectors.all(is_done) {
            assert!(status["events"]["late"] == 0 && status["events"]["rejected"] == 0, "{status}");
            return began.elapsed();
        }
        assert!(began.elapsed() < kafka::PATIENCE, "{status}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn compare(name: &str, events: u64, bare: impl Fn(u64) -> Duration, ensue: impl Fn(u64) -> Duration) {
    let (bare, ensue): (Vec<_>, Vec<_>) = (0..PASSES).map(|_| (bare(events), ensue(events))).unzip();
    let [bare, ensue] = [bare, ensue].map(|passes| events as f64 / passes.iter().min().unwrap().as_secs_f64());
    let share = 100.0 * ensue / bare;
    println!("{name}, {events} events: a bare consumer {bare:.0} a second, Ensue {ensue:.0}, which is {share:.0}%");
}
