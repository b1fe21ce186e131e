//! Watching, stopping, configuring and backing up a server.

use super::*;

#[test]
fn each_statement_has_its_figures_in_json_and_for_prometheus() {
    let rules = r#"create schema Tick(n int);
        @name('a "b" \\ c') select n from Tick(n > 1)#keepall where n > 2;
        @name('pairs') select * from pattern [every a=Tick -> Tick(n = -a.n)]"#;
    let server = Server::with(rules, "", "");
    server.send("Tick", &ticks(1..=4));
    let statements = || server.get("/v1/statements")["statements"].take();
    eventually(|| statements()[2]["open_matches"] == 4);
    assert_eq!(pick(&statements()[1], "events_in rows_out stopped"), json!([3, 2, false]));
    assert!(statements()[1]["state_bytes"].as_u64() > Some(0));
    let metrics = server.call("GET", "/metrics", "").text;
    for line in [
        "ensue_events_received_total 4.0",
        r#"ensue_statement_rows_out_total{module="main",statement="a \"b\" \\ c"} 2.0"#,
        r#"ensue_statement_open_matches{module="main",statement="pairs"} 4.0"#,
        "# EOF",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line}\n{metrics}");
    }
    assert_eq!(server.get("/v1/statements/a%20%22b%22%20%5C%20c/rows")["rows"], json!([{"n": 3}, {"n": 4}]));
}

#[test]
fn the_log_is_json_and_has_no_secret() {
    let mut server = Server::with(TICKS, "", "--log-level trace");
    let reader = server.holding("reader", &["read"]);
    let ticket = reader.ok("POST", "/v1/tickets", "")["ticket"].as_str().unwrap().to_owned();
    assert_eq!(server.using("").subscribe(&format!("ticks?follow=false&ticket={ticket}")).count(), 0);
    server.terminate();
    let log = server.log();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok_and(|it| it["level"].is_string())),
        "{log}"
    );
    assert!(log.contains("made a token") && [TOKEN, &reader.token, &ticket].iter().all(|secret| !log.contains(secret)));
}

#[test]
fn a_clean_shutdown_answers_what_is_in_hand_and_leaves_nothing_to_replay() {
    let mut server = Server::with(TICKS, "", "");
    let mut lines = server.subscribe("ticks");
    let mut sender = server.begin("POST /v1/events/Tick", "content-length: 7\r\nexpect: 100-continue\r\n");
    assert_eq!(status_of(&mut sender), 100);
    let mut reply = String::new();
    std::thread::scope(|scope| {
        let stopped = scope.spawn(|| server.terminate());
        assert_eq!(lines.next().unwrap()["error"], "unavailable");
        sender.write_all(b"{\"n\":1}").unwrap();
        sender.read_to_string(&mut reply).unwrap();
        assert_eq!(stopped.join().unwrap(), Some(0));
    });
    assert!(reply.contains("200 OK"), "{reply}");
    server.restart();
    assert_eq!(server.get("/v1/status")["storage"]["entries_since_checkpoint"], 0);
    assert_eq!(server.column("ticks", "n"), json!([1]));
}

#[test]
fn a_backup_has_the_rules_the_state_the_rows_and_the_tokens() {
    let server = Server::with("create schema Tick(n int); @name('sums') select sum(n) as n from Tick", "", "");
    let reader = server.holding("reader", &["read"]);
    server.send("Tick", &ticks(1..=2));
    server.run("backup data").says(2, "is not a file");
    server.write("saved.tar", "older");
    server.run("backup saved.tar").says(2, "give --force");
    server.run("backup saved.tar --force").says(0, "wrote");
    server.send("Tick", &ticks([100]));
    server.run("restore saved.tar --data data").says(1, "another server");

    let (mut copy, archive) = (Server::prepare("", ""), std::fs::read(server.folder.path().join("saved.tar")).unwrap());
    let end = archive.iter().rposition(|&byte| byte != 0).unwrap();
    for length in (0..end).step_by(256).chain([end]) {
        copy.write("cut.tar", &archive[..length]);
        copy.run("restore cut.tar --data data").says(1, "cannot unpack the backup");
    }
    copy.write("saved.tar", &archive);
    copy.run("restore saved.tar --data data").says(0, "restored");
    copy.run("restore saved.tar --data data").says(1, "not empty");
    copy.restart();
    copy.send("Tick", &ticks([4]));
    copy.restart();
    assert_eq!(copy.using(&reader.token).column("sums", "n"), json!([1, 3, 7]));
}

#[test]
fn a_folder_serves_one_server_and_one_clock() {
    let mut server = Server::with(TICKS, "", "");
    Outcome::of(&mut server.serve_command(), b"").says(1, "another server is using data");
    server.send("Tick", &ticks([1]));
    server.kill();
    Outcome::of(server.serve_command().args(["--time", "n"]), b"").says(1, "was made without --time");
    server.restart();
    assert_eq!(server.column("ticks", "n"), json!([1]));
}

#[test]
fn the_config_file_has_the_options_and_those_that_are_typed_win() {
    let mut server = Server::prepare("", "--config etc/own.toml --lateness 0");
    std::fs::create_dir(server.folder.path().join("etc")).unwrap();
    server.write("etc/ticks.epl", TICKS);
    for (config, words) in [
        ("latenes = '1s'", "did you mean `lateness`?"),
        ("time = 'n'\n[limits]\nbodies = 1", "bodies"),
        ("time = 'n'\n[limits]\nbody = 'large'", "line 3"),
        ("time = 'n'\nidle = 'soon'", "--idle"),
        ("time = true", "`time` must be a string"),
        ("causes = 'yes'", "`causes` must be true or false"),
    ] {
        server.write("etc/own.toml", config);
        assert!(server.refusal().contains(words), "{config}: {}", server.log());
    }
    server.write("etc/own.toml", "\u{feff}rules = ['ticks.epl']\r\ntime = 'n'\r\nlateness = '1h'\r\ncauses = true\r\n");
    server.restart();
    server.send("Tick", &ticks(1..=2));
    assert_eq!(pick_each(&server.published("ticks").into(), "time causes"), json!([[1, [1]], [2, [2]]]));
}
