use std::time::Duration;

use serde_json::json;

use super::support::Server;
use super::{assert_same, await_events, eventually, lines, report, rows_of, start, totals};

/// A server that keeps its port through restarts.
fn upstream(rules: &str) -> Server {
    let mut server = Server::start("", "");
    server.keep_port();
    server.ok("PUT", "/v1/modules/m", rules);
    server
}

fn source(upstream: &Server, stream: &str, event_type: &str) -> String {
    let url = &upstream.url;
    format!(
        "[sources.up]\nkind = 'ensue'\nurl = '{url}'\ntoken = {{ env = 'ENSUE_TOKEN' }}\nstream = '{stream}'\ntype = '{event_type}'"
    )
}

#[test]
fn a_stream_is_taken_exactly_once_whichever_server_is_killed() {
    let mut first = upstream("create schema Pay(id long, account string, amount int); @name('all') select * from Pay");
    let mut second = start(&source(&first, "all", "Pay"));
    for round in 0..12 {
        first.ok("POST", "/v1/events/Pay", &lines(round * 1000..(round + 1) * 1000));
        std::thread::sleep(Duration::from_millis(round * 7));
        if round % 4 == 1 { first.restart() } else { second.restart() }
    }
    await_events(&second, 12_000);
    assert_same(&rows_of(second.published("totals")), &totals(12_000));
    first.kill();
    eventually("the loss of the other server showed", || report(&second, "up")["state"] == "retrying");
    assert!(
        second
            .call("GET", "/metrics", "")
            .text
            .contains(r#"connector_running{name="up",role="source",kind="ensue"} 0"#)
    );
}

#[test]
fn a_view_is_mirrored_from_its_present_rows() {
    let view = "create view Limits(account string, most int) key (account)";
    let first = upstream(view);
    first.ok("POST", "/v1/events/Limits", "{\"account\":\"a\",\"most\":1}\n{\"account\":\"b\",\"most\":2}");
    let second = start(&source(&first, "Limits", "Limits"));
    eventually("the missing type was reported", || report(&second, "up")["errors"] != 0);
    second.ok("PUT", "/v1/modules/m", view);
    await_events(&second, 2);
    first.ok("POST", "/v1/events/Limits", "{\"account\":\"a\",\"$op\":\"delete\"}\n{\"account\":\"b\",\"most\":3}");
    await_events(&second, 4);
    assert_eq!(second.ok("POST", "/v1/query", "select * from Limits")["rows"], json!([{"account": "b", "most": 3}]));
}

#[test]
fn a_server_that_numbers_its_rows_afresh_is_not_followed() {
    let rules = "create schema Pay(id long, account string, amount int); @name('all') select * from Pay";
    let mut first = upstream(rules);
    let mut second = start(&source(&first, "all", "Pay"));
    first.ok("POST", "/v1/events/Pay", &lines(0..3));
    await_events(&second, 3);
    second.kill();
    first.kill();
    std::fs::remove_dir_all(first.data()).unwrap();
    first.restart();
    first.ok("PUT", "/v1/modules/m", rules);
    first.ok("POST", "/v1/events/Pay", &lines(10..15));
    second.restart();
    eventually("it said so", || second.log().contains("numbers its rows afresh"));
    assert_same(&rows_of(second.published("totals")), &totals(3));
}
