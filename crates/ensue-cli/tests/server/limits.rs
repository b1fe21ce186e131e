//! The limits on bodies, connections, load and state.

use super::*;

#[test]
fn a_body_past_the_limit_is_refused_however_it_comes() {
    let server = Server::with(TICKS, "[limits]\nbody = '200KiB'", "");
    let large = ticks(0..30_000);
    server.call("POST", "/v1/events/Tick", &large.repeat(50)).refuses(413, "200.0 KiB");
    server.post("/v1/events/Tick", &[("content-encoding", "gzip")], gzip(&large)).refuses(413, "200.0 KiB");
    server.post("/v1/events/Tick", &[("transfer-encoding", "chunked")], &large).refuses(413, "200.0 KiB");
    let unread = server.using("wrong").call("POST", "/v1/events/Tick", &large.repeat(50));
    assert!(unread.status == 401 && unread.headers["connection"] == "close", "{unread:?}");
    let within = server.post("/v1/events/Tick", &[("content-encoding", "gzip")], gzip(ticks(0..15_000)));
    assert_eq!(pick(&within.json(), "first_id received"), json!([1, 15_000]));
}

#[test]
fn connections_past_the_limit_are_turned_away_until_one_ends() {
    let server = Server::start("[limits]\nconnections = 2", "");
    let mut held = Vec::from_iter((0..2).map(|_| server.begin("GET /v1/streams/Late", "")));
    assert!(held.iter_mut().all(|socket| status_of(socket) == 200));
    let reply = server.call("POST", "/v1/events/Tick", &ticks(0..1000));
    reply.refuses(429, "too many connections");
    assert_eq!(reply.headers["retry-after"], "1");
    held.pop();
    eventually(|| server.call("GET", "/health", "").status == 200);
}

#[test]
fn senders_wait_for_room_and_are_then_told_to_come_again() {
    let server = Server::with(TICKS, "[limits]\nbody = '64KiB'\nin-flight = '64KiB'", "");
    // The server asks for the body once it has set room aside.
    let mut stalled = server.begin("POST /v1/events/Tick", "content-length: 65536\r\nexpect: 100-continue\r\n");
    assert_eq!(status_of(&mut stalled), 100);
    server.call("POST", "/v1/events/Tick", &ticks([1])).refuses(429, "overloaded");
    drop(stalled);
    server.send("Tick", &ticks([2]));
    assert_eq!(server.column("ticks", "n"), json!([2]));
}

#[test]
fn slow_senders_of_short_bodies_hold_up_nobody() {
    let server = Server::with(TICKS, "", "");
    let begin = |_| server.begin("POST /v1/events/Tick", "transfer-encoding: chunked\r\nexpect: 100-continue\r\n");
    let mut stalled = Vec::from_iter((0..8).map(begin));
    assert!(stalled.iter_mut().all(|socket| status_of(socket) == 100));
    assert_eq!(server.send("Tick", &ticks([1]))["received"], 1);
}

#[test]
fn a_module_that_holds_too_much_is_stopped_and_the_others_go_on() {
    let greedy = "create schema Own(n int);
        create window Kept#keepall as Tick; insert into Kept select * from Tick;
        create table Counts(n int primary key, seen count(*)); into table Counts select count(*) as seen from Tick group by n;
        create variable int latest = 0; on Tick set latest = n;
        @name('latest') create view Latest(n int) key (n); insert into Latest select n from Tick;
        create context Each partition by n from Tick; context Each select count(*) from Tick#time(1 hour);
        select * from pattern [every a=Tick -> Tick(n = -a.n) where timer:within(1 hour)];
        @name('held') select count(*) as n from Tick#keepall";
    let hoarder = r#"event Seen {}
        monitor Hoarder { sequence<string> seen; action onload() { on all Tick() as tick {
        seen.append(tick.note + "padding that fills memory"); send Seen() to "hoarded"; } } }"#;
    let user = "@name('looked') select Counts[n].seen as seen, latest from Tick;
        @name('own') select n from Own;
        on Own as o merge Kept as k where k.n = o.n when not matched then insert select n;
        insert into Latest select n from Own";
    let mut server = Server::with(TICKS, "[limits]\nmodule-state = '8KiB'", "");
    [("greedy", greedy), ("hoarder", hoarder), ("user", user)]
        .iter()
        .for_each(|(name, text)| _ = server.deploy(name, text));
    server.send("Tick", &ticks(1..=1000));
    eventually(|| {
        server.get("/v1/statements");
        server.get("/v1/status")["stopped_modules"] != json!([])
    });
    assert_eq!(server.column("Failures", "module"), json!(["greedy", "hoarder"]));
    assert!(server.log().contains("past the limit of 8.0 KiB"));
    assert_eq!(server.published("latest").iter().filter(|line| line["op"] == "delete").count(), 1000);

    for round in 1..=3 {
        server.send("Tick", &ticks([7]));
        server.send("Own", &ticks([8]));
        server.call("POST", "/v1/events/Latest", &ticks([9])).refuses(422, "`Latest`");
        for store in ["Kept", "Counts", "Latest"] {
            assert_eq!(server.query(&format!("select * from {store}")), json!([]));
        }
        let counts = ["ticks", "own", "held", "hoarded"].map(|stream| server.published(stream).len());
        assert_eq!(counts, [1000 + round, round, 1000, 1000]);
        assert!(server.get("/v1/modules/greedy")["stopped"].is_string());
        if round == 2 {
            server.ok("POST", "/v1/checkpoints", "");
        }
        server.restart();
    }

    server.deploy("greedy", greedy);
    server.deploy("hoarder", hoarder);
    server.send("Tick", &ticks([5]));
    assert_eq!(server.get("/v1/status")["stopped_modules"], json!([]));
    assert_eq!(server.query("select * from Latest"), json!([{"n": 5}]));
    assert_eq!(server.published("held")[1000]["row"], json!({"n": 1}));
    assert_eq!(server.published("hoarded").len(), 1001);
}

#[test]
fn those_who_read_the_windows_and_views_of_a_stopped_module_see_them_empty() {
    let greedy = "create window Kept#keepall (n int); insert into Kept select n from Tick;
        create view Latest(n int) key (n); insert into Latest select n from Tick;
        create view Odd key (n) as select n from Latest where n % 2 = 1;
        select * from Tick#keepall";
    let readers = "create view Sizes key () as select count(*) as n from Odd;
        create view Held key () as select count(*) as n from Kept;
        @name('counted') select count(*) as n from Latest;
        @name('looked') select (select count(*) from Kept) as n from Tick;
        @name('joined') select t.n as n from Tick as t unidirectional, Latest as l where l.n = t.n + 1";
    let mut server = Server::with(TICKS, "[limits]\nmodule-state = '16KiB'", "");
    server.deploy("greedy", greedy);
    server.deploy("readers", readers);
    server.send("Tick", &String::from_iter((1..=50).map(|n| json!({"n": n, "note": "x".repeat(500)}).to_string())));
    eventually(|| {
        server.get("/v1/statements").is_object() && server.get("/v1/status")["stopped_modules"] == json!(["greedy"])
    });
    let counts = |server: &Server| {
        server.send("Tick", &ticks([7]));
        assert_eq!(server.column("joined", "n"), json!([]));
        ["Sizes", "Held", "counted", "looked"].map(|stream| server.published(stream).pop().unwrap()["row"]["n"].take())
    };
    assert_eq!(counts(&server), [0, 0, 0, 0]);
    server.restart();
    assert_eq!(counts(&server), [0, 0, 0, 0]);
    server.deploy("greedy", greedy);
    assert_eq!(counts(&server)[..3], [1, 1, 1]);
}

#[test]
fn names_and_keys_are_taken_up_to_their_lengths() {
    let server = Server::with(TICKS, "", "");
    for (more, status) in [(0, 200), (1, 400)] {
        let (name, key) = ("n".repeat(128 + more), "k".repeat(256 + more));
        let statuses = [
            server.call("PUT", &format!("/v1/modules/{name}"), "select * from Tick"),
            server.call("POST", &format!("/v1/events/Tick?source={name}"), &ticks([1])),
            server.call("POST", "/v1/tokens", &json!({"name": name, "rights": ["read"]}).to_string()),
            server.post("/v1/events/Tick", &[("idempotency-key", &key)], ticks([1])),
        ];
        assert_eq!(statuses.map(|reply| reply.status / 100 * 100), [status; 4]);
    }
}

#[test]
fn there_are_only_so_many_tokens_and_sources() {
    let server = Server::with(TICKS, "", "--time n --time-unit ms");
    let token =
        |n| server.call("POST", "/v1/tokens", &json!({"name": format!("t{n}"), "rights": ["read"]}).to_string());
    let source = |n| server.call("POST", &format!("/v1/events/Tick?source=s{n}"), &ticks([1]));
    // The first token is there from the start.
    assert!((1..1000).map(token).chain((0..1024).map(source)).all(|reply| reply.status < 300));
    assert_eq!([token(1000).status, source(1024).status], [409; 2]);
}
