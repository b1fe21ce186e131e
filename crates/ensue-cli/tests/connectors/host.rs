//! What the server does for every connector. Files stand for them all.

use std::fs;

use serde_json::{Value, json};

use super::support::Server;
use super::{await_drained, await_events, eventually, lines, prepare, rows_of, start};

fn call(server: &Server, arguments: &str) {
    let output = server.program().args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn after_a_restore_a_sink_loses_no_row_and_undoes_none() {
    let mut server = start("[sinks.totals]\nkind = 'file'\nfolder = 'out'");
    let send = |server: &Server, ids| {
        server.ok("POST", "/v1/events/Pay", &lines(ids));
        await_drained(server, "totals");
    };
    send(&server, 0..1);
    call(&server, "backup saved.tar");
    send(&server, 1..4);
    let epoch = server.ok("GET", "/v1/streams", "")["epoch"].take();
    server.kill();
    fs::remove_dir_all(server.data()).unwrap();
    call(&server, "restore saved.tar --data data");
    server.restart();
    send(&server, 10..12);

    let files = fs::read_dir(server.folder.path().join("out")).unwrap();
    let text: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let id = |line| serde_json::from_str::<Value>(line).unwrap()["row"]["id"].as_u64().unwrap();
    let mut ids = Vec::from_iter(text.lines().map(id));
    ids.sort_unstable();
    assert_eq!(ids, [0, 1, 2, 3, 10, 11]);
    assert_ne!(server.ok("GET", "/v1/streams", "")["epoch"], epoch);
}

#[test]
fn a_message_is_read_alike_whatever_comes_with_it() {
    let messages = [
        r#"{"size":"2,5"}"#,
        r#"{"size":"1.234"}"#,
        r#"{"size":"1,234"}"#,
        r#"{"day":"13/02/2026"}"#,
        r#"{"day":"01/02/2026"}"#,
        r#"{"other":3}"#,
        r#"{"day":1,"sizes":5}"#,
    ];
    let mut server = prepare("[sources.log]\nkind = 'file'\npath = 'log'\ntype = 'Lot'");
    let rules = "create schema Lot(size double, day Date); @name('lots') select size from Lot";
    fs::write(server.folder.path().join("rules.epl"), rules).unwrap();
    fs::write(server.folder.path().join("log"), messages.join("\n") + "\n").unwrap();
    server.restart();
    await_events(&server, 7);
    assert_eq!(
        rows_of(server.published("lots")),
        [json!({"size": 2.5}), json!({"size": 1.234}), json!({"size": null})]
    );
    let rejected = rows_of(server.published("Rejected"));
    assert_eq!(Vec::from_iter(rejected.iter().map(|row| &row["text"])), [2, 4, 5, 6].map(|at| messages[at]).each_ref());
}

#[test]
fn the_clock_does_not_wait_for_a_source_that_has_been_removed() {
    let config = |name| format!("time = 'id'\n[sources.{name}]\nkind = 'file'\npath = '{name}'\ntype = 'Pay'");
    let mut server = prepare(&config("old"));
    fs::write(server.folder.path().join("old"), lines(0..3)).unwrap();
    fs::write(server.folder.path().join("new"), lines(3..6)).unwrap();
    server.restart();
    await_events(&server, 3);
    fs::write(server.folder.path().join("ensue.toml"), config("new")).unwrap();
    server.restart();
    eventually("the new events were processed", || server.published("totals").len() >= 5);
}
