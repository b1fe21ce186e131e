//! Against Mosquitto, with its own programs at the other end. It writes its state when it is told to stop; killed, it
//! goes back to what it last wrote.

mod broker;

use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;

use broker::{Broker, OPEN};
use serde_json::{Value, json};

use super::service::installed;
use super::support::{Server, TOKEN};
use super::{
    HOSTILE, assert_same, await_drained, await_events, event, eventually, lines, prepare, report, rows_of, start,
    totals,
};

const VERSIONS: [&str; 2] = ["3.1.1", "5"];

#[track_caller]
fn await_running(server: &Server, connector: &str) {
    eventually("it was connected", || report(server, connector)["state"] == "running");
}

#[track_caller]
fn await_error(server: &Server, part: &str) {
    eventually(&format!("it said {part:?}"), || server.log().contains(part));
}

#[track_caller]
fn await_rows(server: &Server, stream: &str, count: usize) -> Vec<Value> {
    eventually(&format!("{stream} had {count} rows"), || server.published(stream).len() >= count);
    rows_of(server.published(stream))
}

fn first_of_each_id(all: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut seen = HashSet::new();
    all.into_iter().filter(|it| seen.insert(it["id"].to_string())).collect()
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn each_message_counts_once_though_ensue_is_killed_and_the_broker_restarts() {
    for version in VERSIONS {
        let mut broker = Broker::new(OPEN);
        let mut server = start(&broker.source(version, "pay"));
        await_error(&server, "cannot connect to the broker");
        broker.crash();
        await_running(&server, "in");
        for id in 0..2 {
            broker.publish("pay", &["-s"], &event(id).to_string());
            await_events(&server, id + 1);
        }
        eventually("it had caught up", || report(&server, "in")["lag"] == 0);
        for round in 0..4 {
            server.kill();
            broker.publish("pay", &["-l"], &lines(2 + round * 6000..2 + (round + 1) * 6000));
            server.restart();
            await_events(&server, round * 6000 + 1000);
            if round % 2 == 1 {
                broker.restart();
                await_events(&server, round * 6000 + 4000);
            }
        }
        assert_same(&await_rows(&server, "totals", 24_002), &totals(24_002));
    }
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn a_killed_broker_loses_nothing_that_it_had_written_and_a_lost_session_is_reported() {
    for version in VERSIONS {
        let mut broker = Broker::started(OPEN);
        let mut server = start(&broker.source(version, "pay"));
        eventually("it had subscribed", || report(&server, "in")["lag"] == 0);
        server.kill();
        broker.publish("pay", &["-l"], &lines(0..5000));
        broker.restart();
        server.restart();
        await_events(&server, 500);
        broker.crash();
        broker.publish("pay", &["-s"], &event(5000).to_string());
        let ids = |server: &Server| {
            Vec::from_iter(first_of_each_id(rows_of(server.published("totals"))).iter().map(|row| row["id"].clone()))
        };
        eventually("all had come", || ids(&server).last() == Some(&json!(5000)));
        assert_same(&ids(&server), &Vec::from_iter((0..=5000).map(Value::from)));

        broker.0.kill();
        std::fs::remove_file(broker.0.path("mosquitto.db")).unwrap();
        broker.crash();
        await_error(&server, "has lost the session");
        broker.publish("pay", &["-s"], &event(5001).to_string());
        eventually("it went on", || ids(&server).len() == 5002);
    }
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn topics_fill_fields_and_bad_messages_are_rejected() {
    let hostile = HOSTILE.replace(['/', '+', '#', '\r', '\n'], "\\");
    for version in VERSIONS {
        let broker = Broker::started(OPEN);
        broker.publish("pay/old", &["-s", "-r"], r#"{"id": 9, "amount": 9}"#);
        let mut server = start(&broker.source(version, "pay/{account}"));
        await_running(&server, "in");
        broker.publish("pay/a", &["-l"], "{\"id\": \n{\"id\": \"one\"}\n");
        broker.publish("pay/a", &["-s"], &json!({"id": 0, "account": "x".repeat(9 << 20)}).to_string());
        broker.publish(&format!("pay/{hostile}"), &["-s", "-r"], r#"{"id": 1, "amount": 1}"#);
        await_rows(&server, "totals", 1);
        eventually("it had caught up", || report(&server, "in")["lag"] == 0);
        server.restart();
        await_running(&server, "in");
        broker.publish("pay/b", &["-s"], r#"{"id": 2, "account": "forged", "Account": "forged", "amount": 1}"#);
        assert_eq!(
            await_rows(&server, "totals", 2),
            [json!({"id": 1, "account": hostile, "total": 1}), json!({"id": 2, "account": "b", "total": 2})]
        );
        let reasons = Vec::from_iter(await_rows(&server, "Rejected", 3).iter().map(|row| row["reason"].to_string()));
        let causes = ["is not JSON", "message 2: `id`", "longer than 8 MiB"];
        assert!(reasons.len() == 3 && reasons.iter().zip(causes).all(|(it, cause)| it.contains(cause)), "{reasons:?}");
    }
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn the_connection_lasts_while_a_sink_holds_input_up() {
    let (broker, mut other) = (Broker::started(OPEN), Broker::new(OPEN));
    let sink = other.table("sinks.totals", "5", "topic = 'out'\nbacklog = '1 B'");
    let server = start(&format!("{}keep-alive = '2s'\n{sink}", broker.source("5", "pay")));
    await_running(&server, "in");
    broker.publish("pay", &["-s"], &event(0).to_string());
    await_rows(&server, "totals", 1);
    broker.publish("pay", &["-l"], &lines(1..100));
    std::thread::sleep(Duration::from_secs(5));
    assert_eq!(server.published("totals").len(), 1);
    other.crash();
    assert_same(&await_rows(&server, "totals", 100), &totals(100));
    assert_eq!(report(&server, "in")["errors"], 0);
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn every_row_is_published_in_order_whichever_side_is_killed() {
    for version in VERSIONS {
        let mut broker = Broker::started(OPEN);
        assert!(broker.listen(&["-E"]).status().unwrap().success());
        broker.0.signal("TERM");
        let mut server = start(&broker.table("sinks.totals", version, "topic = 'totals/{account}'"));
        for round in 0..6 {
            if round == 4 {
                // It is killed with rows in flight, and has written all that it has acknowledged.
                await_drained(&server, "totals");
                broker.restart();
                eventually("it had connected", || {
                    std::fs::read_to_string(broker.0.path("log")).unwrap().contains(" as ens")
                });
                broker.0.freeze();
            }
            server.ok("POST", "/v1/events/Pay", &lines(round * 1000..(round + 1) * 1000));
            std::thread::sleep(Duration::from_millis(20));
            match round {
                0 | 4 => broker.crash(),
                2 => broker.restart(),
                _ => server.restart(),
            }
        }
        await_drained(&server, "totals");
        let line = |[topic, properties, payload]: [String; 3]| {
            let line: Value = serde_json::from_str(&payload).unwrap();
            let account = percent_encoding::percent_decode_str(topic.strip_prefix("totals/").unwrap());
            assert!(topic.matches('/').count() == 1 && line["row"]["account"] == *account.decode_utf8().unwrap());
            assert_eq!(properties.strip_prefix("id:"), line["id"].as_str().filter(|_| version == "5"));
            line
        };
        assert_same(&rows_of(first_of_each_id(broker.gathered().into_iter().map(line))), &totals(6000));
    }
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn a_row_that_is_too_big_is_set_aside_and_the_last_is_retained() {
    for (version, limit) in [("3.1.1", "max-packet-size = '1 kB'"), ("5", "")] {
        let broker = Broker::started(&format!("{OPEN}\nmax_packet_size 1000"));
        let rest = format!("topic = 'last'\nformat = 'csv'\nretain = true\n{limit}");
        let server = start(&broker.table("sinks.totals", version, &rest));
        let big = json!({"id": 0, "account": "x".repeat(1000), "amount": 0});
        server.ok("POST", "/v1/events/Pay", &format!("{}\n{big}\n{}", event(1), event(2)));
        assert_eq!(await_rows(&server, "Undelivered", 1)[0]["seq"], 2);
        await_drained(&server, "totals");
        let last = broker.client("bin/mosquitto_sub", &["-t", "last", "-C", "1", "-W", "60"]).output().unwrap();
        assert_eq!(String::from_utf8(last.stdout).unwrap(), "2,a2,3\n");
    }
}

#[test]
#[ignore = "needs Mosquitto; run .ci/services"]
fn certificates_and_a_password_are_checked_and_the_password_is_never_shown() {
    let tls = "cafile ca.pem\ncertfile certificate.pem\nkeyfile key.pem\nrequire_certificate true";
    let mut broker = Broker::new(&format!("{tls}\npassword_file passwords"));
    broker.0.make_certificates();
    let mut passwd = Command::new(installed("bin/mosquitto_passwd"));
    assert!(passwd.args(["-c", "-b"]).arg(broker.0.path("passwords")).args(["me", TOKEN]).status().unwrap().success());
    broker.crash();
    let [ca, certificate, key] = ["ca.pem", "certificate.pem", "key.pem"].map(|name| broker.0.path(name));
    let trust = format!("ca-certificate = {ca:?}");
    for version in VERSIONS {
        let table = |name: &str, user: &str, rest: &str| {
            let keys = format!("client-certificate = {certificate:?}\nclient-key = {key:?}\ntopic = 'pay'\n{rest}");
            let keys = format!("username = '{user}'\npassword = {{ env = 'ENSUE_TOKEN' }}\n{keys}");
            broker.table(name, version, &keys).replace("mqtt://", "mqtts://")
        };
        let reader = start(&table("sources.in", "me", &format!("type = 'Pay'\n{trust}")));
        await_running(&reader, "in");
        let writer = start(
            &[
                table("sinks.totals", "me", &format!("format = 'json'\n{trust}")),
                table("sinks.stranger", "you", &format!("stream = 'totals'\n{trust}")),
                table("sinks.wary", "me", "stream = 'totals'"),
            ]
            .concat(),
        );
        writer.ok("POST", "/v1/events/Pay", &lines(3..4));
        assert_eq!(await_rows(&reader, "totals", 1)[0]["account"], HOSTILE);
        ["NotAuthorized", "UnknownIssuer"].into_iter().for_each(|error| await_error(&writer, error));
        for server in [reader, writer] {
            assert!(!(server.log() + &server.call("GET", "/v1/status", "").text).contains(TOKEN));
        }
    }
}

#[test]
fn wrong_settings_are_refused() {
    for (url, rest, complaint) in [
        ("mqtt://example.invalid", "topic = 'a'\nusername = 'me'\npassword = { env = 'ENSUE_TOKEN' }", "in the clear"),
        ("mqtt://localhost", "topic = 'a'\nusername = 'me'\npassword = 'hunter2'", "from the environment"),
        ("mqtt://me:hunter2@localhost:1", "topic = 'a'", "and nothing more"),
        ("mqtt://localhost", "topic = 'a'\nca-certificate = 'ca.pem'", "starts with mqtts://"),
        ("mqtt://localhost", "topic = 'a/#/b'", "is not a filter"),
        ("mqtt://localhost", "topic = 'a/{id}'\nformat = 'csv'", "cannot be used with CSV"),
        ("mqtt://localhost", "topic = 'a'\nqos = 2", "unknown field `qos`"),
    ] {
        let table = format!("[sources.a]\nkind = 'mqtt'\ntype = 'Pay'\nurl = '{url}'\n{rest}");
        let said = String::from_utf8(prepare(&table).serve_command().output().unwrap().stderr).unwrap();
        assert!(said.contains(complaint) && !said.contains("hunter2"), "{table}: {said}");
    }
}
