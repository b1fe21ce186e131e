//! A broker is slow to start, so the tests that do not kill it share one.

mod avro;
mod broker;

use std::time::Duration;

use broker::{Broker, PATIENCE};
use rdkafka::Message;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use super::support::{Server, TOKEN};
use super::{
    HOSTILE, assert_same, await_drained, await_events, event, eventually, prepare, report, rows_of, start, totals,
};

fn payloads(messages: &[OwnedMessage]) -> Vec<Value> {
    let parsed = |message: &OwnedMessage| message.payload().map(|it| serde_json::from_slice(it).unwrap());
    messages.iter().map(|message| parsed(message).unwrap_or_default()).collect()
}

#[test]
#[ignore = "needs Kafka; run .ci/services"]
fn no_row_is_lost_or_repeated_whichever_side_is_killed() {
    const ROUND: u64 = 2000;
    let mut broker = Broker::new(1);
    let mut server =
        start(&(broker.table("sources.pay", "in") + "type = 'Pay'\n" + &broker.table("sinks.totals", "out")));
    eventually("the missing broker was reported", || report(&server, "pay")["state"] == "retrying");
    broker.restart();
    for round in 0..14 {
        broker.send("in", (round * ROUND..(round + 1) * ROUND).map(|id| (0, event(id).to_string())));
        if round % 2 == 0 {
            await_events(&server, round * ROUND + 1);
        } else {
            let before = report(&server, "totals")["count"].take();
            eventually("the sink wrote", || {
                let sink = report(&server, "totals");
                sink["count"] != before || (sink["lag"] == 0 && sink["state"] == "running")
            });
        }
        std::thread::sleep(Duration::from_millis(round * 3));
        if round % 6 == 4 { broker.restart() } else { server.restart() }
    }
    await_events(&server, 14 * ROUND);
    await_drained(&server, "totals");
    assert_same(&payloads(&broker.read("out", 14 * ROUND as usize)), &totals(14 * ROUND));
    eventually("the lag was gone", || report(&server, "pay")["lag"] == 0);
}

#[test]
#[ignore = "needs Kafka; run .ci/services"]
fn a_running_broker_is_used_rightly() {
    let mut broker = Broker::new(3);
    broker.restart();
    let cases: [fn(&Broker); _] = [
        a_sink_resumes_from_its_transaction_when_the_log_is_behind,
        partitions_are_ordered_apart_and_an_empty_one_goes_idle,
        bad_and_aborted_messages_are_passed_over,
        a_view_is_written_by_key_and_a_huge_row_is_set_aside,
        a_login_is_made_under_tls_and_never_shown,
        avro::rows_come_back_as_they_were_written,
    ];
    cases.iter().for_each(|case| case(&broker));
}

/// As when Ensue is killed between a commit and its own record of it.
fn a_sink_resumes_from_its_transaction_when_the_log_is_behind(broker: &Broker) {
    let table = broker.table("sinks.totals", "resumed") + "key = 'account'";
    let mut server = start(&table.replace(&broker.service.port.to_string(), &broker.secure_port.to_string()));
    server.ok("POST", "/v1/events/Pay", &super::lines(0..100));
    server.kill();
    let (folder, data) = (server.folder.path().to_owned(), server.data());
    for copy in ["before", "older"] {
        assert!(
            std::process::Command::new("cp").arg("-a").args([&data, &folder.join(copy)]).status().unwrap().success()
        );
    }
    std::fs::write(folder.join("ensue.toml"), table).unwrap();
    server.restart();
    await_drained(&server, "totals");
    server.kill();
    std::fs::remove_dir_all(&data).and_then(|()| std::fs::rename(folder.join("before"), &data)).unwrap();
    server.restart();
    server.ok("POST", "/v1/events/Pay", &super::lines(100..200));
    await_drained(&server, "totals");
    let messages = broker.read("resumed", 200);
    let mut rows = payloads(&messages);
    assert!(messages.iter().zip(&rows).all(|(it, row)| it.key() == row["account"].as_str().map(str::as_bytes)));
    assert!(messages.iter().any(|it| it.key() == Some(HOSTILE.as_bytes())));
    rows.sort_by_key(|row| row["id"].as_u64());
    assert_same(&rows, &totals(200));

    // Going back to that copy again would take the topic's rows for its own.
    server.kill();
    std::fs::remove_dir_all(&data).and_then(|()| std::fs::rename(folder.join("older"), &data)).unwrap();
    server.restart();
    eventually("it said so", || server.log().contains("must be an old copy"));
}

fn partitions_are_ordered_apart_and_an_empty_one_goes_idle(broker: &Broker) {
    const EVENTS: u64 = 40_000;
    let timed = |id: u64| {
        let mut event = event(id);
        event["t"] = (1_700_000_000_000 + id * 1000).into();
        (i32::from(id.is_multiple_of(10)), event.to_string())
    };
    broker.send("timed", (0..EVENTS).map(timed));
    let source = broker.table("sources.pay", "timed") + "type = 'Pay'";
    let server = start(&format!("time = 't'\nlateness = '0s'\nidle = '500ms'\nmost-waiting = 20000\n{source}"));
    eventually("all were processed", || server.ok("GET", "/v1/status", "")["events"]["processed"] == EVENTS);
    assert_same(&rows_of(server.published("totals")), &totals(EVENTS));
}

fn bad_and_aborted_messages_are_passed_over(broker: &Broker) {
    broker.send("mixed", [(0, &b"0,a0,0"[..]), (0, b"1,a1,much"), (0, b""), (0, b"1,\"a"), (0, b"1,a1,1\r\n2,a2,2")]);
    let producer: BaseProducer = broker.client().set("transactional.id", "a user").create().unwrap();
    producer.init_transactions(PATIENCE).and_then(|()| producer.begin_transaction()).unwrap();
    producer.send(BaseRecord::<(), _>::to("mixed").partition(0).payload("9,a9,9")).unwrap();
    producer.flush(PATIENCE).and_then(|()| producer.abort_transaction(PATIENCE)).unwrap();

    let source = broker.table("sources.pay", "mixed") + "type = 'Pay'\nformat = 'csv'\n";
    let place = prepare(&(source.clone() + "until-caught-up = true"));
    let output = place.program().args(["run", "rules.epl", "--config", "ensue.toml"]).output().unwrap();
    let lines =
        str::from_utf8(&output.stdout).unwrap().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (rejected, rows): (Vec<_>, Vec<_>) = lines.partition(|line| line["stream"] == "Rejected");
    assert_same(&rows_of(rows), &totals(3));
    assert_eq!(rejected.len(), 3, "{rejected:?}");
    assert!(
        rejected[0]["row"]["reason"].as_str().unwrap().contains("mixed, partition 0, offset 1: `amount`"),
        "{rejected:?}"
    );

    let server = start(&(source + "start = 'new'"));
    eventually("the source had caught up", || report(&server, "pay")["lag"] == 0);
    broker.send("mixed", [(2, "0,a0,0")]);
    await_events(&server, 1);
    assert_same(&rows_of(server.published("totals")), &totals(1));
}

fn a_view_is_written_by_key_and_a_huge_row_is_set_aside(broker: &Broker) {
    let server = start(&(broker.table("sinks.Notes", "notes") + "tombstones = true"));
    server.ok("PUT", "/v1/modules/m", "create view Notes(name string, note string) key (name)");
    for change in [
        json!({"name": HOSTILE, "note": "one"}),
        json!({"name": "huge", "note": "x".repeat(1_010_000)}),
        json!({"name": HOSTILE, "$op": "delete"}),
    ] {
        server.ok("POST", "/v1/events/Notes", &change.to_string());
    }
    await_drained(&server, "Notes");
    let messages = broker.read("notes", 2);
    assert_eq!(payloads(&messages), [json!({"name": HOSTILE, "note": "one", "$op": "insert"}), Value::Null]);
    assert!(messages.iter().all(|it| it.key() == Some(HOSTILE.as_bytes())));
    assert_eq!(Vec::from_iter(rows_of(server.published("Undelivered")).iter().map(|row| &row["seq"])), [2]);

    let mut reader = prepare(&(broker.table("sources.notes", "notes") + "type = 'Notes'"));
    std::fs::write(reader.folder.path().join("rules.epl"), "create view Notes(name string, note string) key (name)")
        .unwrap();
    reader.restart();
    await_events(&reader, 2);
    assert_eq!(Vec::from_iter(reader.published("Notes").iter().map(|line| &line["op"])), ["insert", "delete"]);
}

fn a_login_is_made_under_tls_and_never_shown(broker: &Broker) {
    broker.send("secret", [(0, event(0).to_string())]);
    let start_with = |more: &str| -> Server {
        let table = |name, topic| {
            let table =
                broker.table(name, topic).replace(&broker.service.port.to_string(), &broker.secure_port.to_string());
            format!("{table}password = {{ env = 'ENSUE_TOKEN' }}\n{more}\n")
        };
        start(&(table("sources.pay", "secret") + "type = 'Pay'\n" + &table("sinks.totals", "secrets")))
    };
    let trusting = format!("ca-certificate = '{}'", broker.service.path("ca.pem").display());
    let wrong = [
        (start_with(&format!("username = 'another'\n{trusting}")), "uthentication"),
        (start_with("username = 'ensue'\ntls = true"), "certificate"),
    ];
    for (count, mechanism) in [(1, "plain"), (2, "scram-sha-512")] {
        let _server = start_with(&format!("username = 'ensue'\nsasl = '{mechanism}'\n{trusting}"));
        assert_eq!(broker.read("secrets", count).len(), count);
    }
    for (server, complaint) in wrong {
        eventually("the login failed", || report(&server, "pay")["errors"] != 0);
        let (said, log) = (report(&server, "pay").to_string(), server.log());
        assert!(said.contains(complaint) && !said.contains(TOKEN) && !log.contains(TOKEN), "{said}");
        assert!(log.lines().all(|line| line.starts_with('{')), "{log}");
    }
}
