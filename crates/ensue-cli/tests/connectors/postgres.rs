mod database;

use std::fs;
use std::time::Duration;

use database::Database;
use serde_json::{Value, json};

use super::support::{Server, TOKEN};
use super::{HOSTILE, RULES, assert_same, await_drained, event, eventually, lines, prepare, report, rows_of, totals};

const LIMITS: &str = "create view Limits(account string, most int) key (account);
    @name('over') select p.id as id from Pay as p unidirectional, Limits as l
    where p.account = l.account and p.amount > l.most";

/// Not yet started, with those rules after [`RULES`].
fn prepare_with(rules: &str, config: &str) -> Server {
    let server = prepare(config);
    fs::write(server.folder.path().join("rules.epl"), format!("{RULES};\n{rules}")).unwrap();
    server
}

fn start_with(rules: &str, config: &str) -> Server {
    let mut server = prepare_with(rules, config);
    server.restart();
    server
}

fn query(server: &Server, query: &str) -> Vec<Value> {
    serde_json::from_value(server.ok("POST", "/v1/query", query)["rows"].take()).unwrap()
}

#[track_caller]
fn await_error(server: &Server, connector: &str, part: &str) {
    let has_it = || report(server, connector)["last_error"].as_str().is_some_and(|error| error.contains(part));
    eventually(&format!("`{connector}` said: {part}"), has_it);
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn a_stream_is_appended_and_a_view_mirrored_exactly_once_whichever_is_killed() {
    let mut database = Database::start();
    let rules = "create view Recent key (id) as select id, account, amount from Pay#length(700);
        create view Sums key (account) as select account, sum(amount) as total from Recent group by account;
        create view Whole key () as select max(id) as latest from Recent";
    let sinks = ["totals", "Recent", "Sums", "Whole"];
    let mut server =
        start_with(rules, &sinks.map(|it| database.table("sinks", it, &format!("table = '{it}'"))).concat());
    for round in 0..8 {
        server.ok("POST", "/v1/events/Pay", &lines(round * 1000..(round + 1) * 1000));
        std::thread::sleep(Duration::from_millis(round * 15));
        if round % 3 == 1 { database.restart() } else { server.restart() }
    }
    // A null in a key equals nothing in SQL.
    for id in [8000, 8001] {
        server.ok("POST", "/v1/events/Pay", &json!({"id": id, "amount": id % 100}).to_string());
        sinks.iter().for_each(|sink| await_drained(&server, sink));
    }
    // What was acknowledged must outlast a crash, though this database's own default is not to wait for its log.
    database.restart();
    assert_same(&database.rows("select * from totals where id < 8000 order by id"), &totals(8000));
    for (view, order) in [("Recent", "id"), ("Sums", "total, account"), ("Whole", "latest")] {
        let expected = query(&server, &format!("select * from {view} order by {order}"));
        assert_same(&database.rows(&format!("select * from \"{view}\" order by {order}")), &expected);
    }
    assert_eq!(server.published("Undelivered"), [] as [Value; 0]);
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn a_position_is_obeyed_and_a_new_mirror_replaces_what_the_table_held() {
    let database = Database::start();
    database.run("create table limits(account text primary key, most int); insert into limits values ('stale', 0)");
    let appender = database.table("sinks", "totals", "table = 'public.totals'");
    let mut server = start_with(LIMITS, &appender);
    server.ok("POST", "/v1/events/Limits", &json!({"account": HOSTILE, "most": 1}).to_string());
    server.ok("POST", "/v1/events/Pay", &lines(0..2));
    await_drained(&server, "totals");
    // As if another connection had committed the next row.
    database.run("insert into totals values (2, 'a2', 3); update ensue_positions set next = next + 1");
    server.ok("POST", "/v1/events/Pay", &lines(2..5));
    await_drained(&server, "totals");
    assert_same(&database.rows("select * from totals order by id"), &totals(5));

    server.kill();
    database.run("update ensue_positions set next = 1");
    let config = appender + &database.table("sinks", "Limits", "table = 'limits'");
    fs::write(server.folder.path().join("ensue.toml"), config).unwrap();
    server.restart();
    await_error(&server, "totals", "has lost rows");
    let expected = [json!({"account": HOSTILE, "most": 1})];
    eventually("the view was mirrored", || database.rows("select * from limits") == expected);
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn events_wait_for_a_view_which_is_refreshed_whichever_is_killed() {
    let mut database = Database::start();
    database.run("create table limits(\"ACCOUNT\" text, most int); insert into limits values ('a1', 50), ('a2', 90)");
    database.kill();
    let source = database.table("sources", "limits", "table = 'limits'\ntype = 'Limits'\nrefresh = '50ms'");
    let mut server = start_with(LIMITS, &(source + "[sources.log]\nkind = 'file'\npath = 'pay.log'\ntype = 'Pay'"));
    fs::write(server.folder.path().join("pay.log"), lines(0..100)).unwrap();
    await_error(&server, "limits", "cannot connect");
    let refused = server.call("POST", "/v1/events/Pay", &event(99).to_string());
    assert!(refused.text.contains("yet to be loaded"), "{refused:?}");
    database.restart();
    eventually("the file was read", || server.published("totals").len() == 100);
    assert_eq!(rows_of(server.published("over")), [57, 64, 71, 78, 85, 92, 93, 99].map(|id| json!({"id": id})));

    for most in 1..=4 {
        database.run(&format!("update limits set most = {most} where \"ACCOUNT\" = 'a1'"));
        if most % 2 == 0 {
            database.restart()
        } else {
            server.restart()
        }
        eventually("the change came", || server.published("Limits").len() == 2 + most);
    }
    // A table that cannot be the view's rows leaves it as it was.
    database.run("insert into limits values ('a1', 7)");
    await_error(&server, "limits", "also another row's");
    database.run("alter table limits rename most to least");
    await_error(&server, "limits", "`most` matches no column");
    database.run("alter table limits rename least to most; delete from limits where most > 4");
    eventually("the row went", || server.published("Limits").len() == 7);
    let changes = server.published("Limits").into_iter().map(|line| json!([line["op"], line["row"]["most"]]));
    let expected =
        [("insert", 50), ("insert", 90), ("update", 1), ("update", 2), ("update", 3), ("update", 4), ("delete", 90)];
    assert_eq!(Value::from_iter(changes), json!(expected));
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn values_and_names_of_every_kind_come_back_as_they_went() {
    let (database, name) = (Database::start(), HOSTILE.replace("\r\n", " "));
    let fields = format!(
        "(id int, `{name}` string, flag boolean, small float, ratio double, exact BigDecimal, whole BigInteger,
          seen Date, dates Date[], tags string[], grid int[][], more Map) key (id)"
    );
    let sink = database.table("sinks", "Went", &format!("table = 'went'\ntime-column = {}", json!(HOSTILE)));
    let source = database.table("sources", "back", "query = 'select * from went;'\ntype = 'Back'\nrefresh = '50ms'");
    let server = start_with(&format!("create view Went{fields}; create view Back{fields}"), &(sink + &source));
    let rows = [
        json!({"id": 1, &name: HOSTILE, "flag": true, "small": 0.1, "ratio": 0.1 + 0.2, "seen": 1_710_428_940_123_u64,
            "exact": "12345678901234567890.123456789012345678", "whole": "123456789012345678901234567890",
            "dates": [-1, 86_400_000], "tags": [HOSTILE, null, "NULL", "{}"], "grid": [[1], [2, 3]],
            "more": {"a": [1, {"b": HOSTILE}]}}),
        json!({"id": 2, &name: "", "small": "-Infinity", "ratio": "NaN", "tags": []}),
        json!({"id": 3}),
    ];
    eventually("the view was loaded", || report(&server, "back")["state"] == "running");
    server.ok("POST", "/v1/events/Went", &rows.map(|row| format!("{row}\n")).concat());
    eventually("the rows came back", || query(&server, "select * from Back").len() == 3);
    let text_of = |view| {
        let text = server.call("POST", "/v1/query", &format!("select * from {view} order by id")).text;
        text[text.find("\"rows\"").unwrap()..].to_owned()
    };
    assert_eq!(text_of("Back"), text_of("Went"));
    let stored = format!(
        "select {} as text, exact::text, seen = '2024-03-14 15:09:00.123+00' as is_seen, {} < now() + '1h' as is_past
         from went where id = 1",
        quoted(&name),
        quoted(HOSTILE)
    );
    let exact = "12345678901234567890.123456789012345678";
    assert_eq!(database.rows(&stored), [json!({"text": HOSTILE, "exact": exact, "is_seen": true, "is_past": true})]);
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn a_lacking_column_holds_rows_up_and_a_refused_row_is_set_aside() {
    let database = Database::start();
    database.run("create table totals(id bigint check (id <> 5), account text, note text default 'kept')");
    let sinks = [
        database.table("sinks", "totals", "table = 'totals'"),
        database.table("sinks", "both", "table = 'plain'"),
        database.table("sinks", "log", "stream = 'both'\ntable = 'log'\nop-column = 'op'\nseq-column = 'seq'"),
    ];
    let server = start_with("@name('both') select irstream id from Pay(id < 2)#length(1)", &sinks.concat());
    server.ok("POST", "/v1/events/Pay", &(lines(0..8) + &json!({"id": 8, "account": "a\0b"}).to_string()));
    await_error(&server, "totals", r#""totals" has no column "total""#);
    database.run("alter table totals add total int");
    ["totals", "both", "log"].iter().for_each(|sink| await_drained(&server, sink));
    let taken = [0, 1, 2, 3, 4, 6, 7].map(|id| json!({"id": id, "note": "kept"}));
    assert_eq!(database.rows("select id, note from totals order by id"), taken);
    assert_eq!(database.rows("select * from plain order by id"), [json!({"id": 0}), json!({"id": 1})]);
    let log = [(0, "insert"), (1, "insert"), (0, "remove")].map(|(id, op)| json!({"id": id, "op": op}));
    assert_eq!(database.rows("select id, op from log where seq > 0 order by op, id"), log);
    eventually("three rows were set aside", || server.published("Undelivered").len() == 3);
    let reasons = Value::from(rows_of(server.published("Undelivered"))).to_string();
    assert!(["check constraint", "u0000", "op-column"].iter().all(|part| reasons.contains(part)), "{reasons}");
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn tls_is_verified_and_the_password_is_never_shown() {
    let database = Database::start();
    database.run(&format!("create role guarded login superuser password '{TOKEN}'"));
    let sink = |name: &str, options: &str, more: &str| {
        let url = format!("postgres://guarded@127.0.0.1:{}/postgres{options}", database.service.port);
        format!("[sinks.{name}]\nkind = 'postgres'\nurl = '{url}'\nstream = 'totals'\ntable = '{name}'\n{more}\n")
    };
    let (password, roots) =
        ("password = { env = 'ENSUE_TOKEN' }", format!("ca-certificate = {:?}", database.service.path("ca.pem")));
    let sinks = [
        sink("sound", "", &format!("{password}\n{roots}")),
        sink("stranger", "?sslmode=verify-full", password),
        sink("plain", "", password),
        sink("wrong", "", &format!("password = {{ env = 'PATH' }}\n{roots}")),
    ];
    let server = start_with("", &sinks.concat());
    server.ok("POST", "/v1/events/Pay", &lines(0..10));
    await_drained(&server, "sound");
    assert_same(&database.rows("select * from sound order by id"), &totals(10));
    await_error(&server, "stranger", "UnknownIssuer");
    await_error(&server, "plain", "no encryption");
    await_error(&server, "wrong", "password authentication failed");
    let shown = server.log() + &server.call("GET", "/v1/status", "").text + &server.call("GET", "/metrics", "").text;
    assert!(!shown.contains(TOKEN));
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn a_run_loads_its_view_first_and_finishes_its_sink() {
    let database = Database::start();
    let query = "query = \"select 'a1' as account, 80 as most from pg_sleep(0.3) -- slowly\"\ntype = 'Limits'";
    let config = database.table("sources", "limits", query) + &database.table("sinks", "over", "table = 'found'");
    let place = prepare_with(LIMITS, &config);
    let timed = |id| json!({"id": id, "account": "a1", "amount": id, "t": 1_700_000_000_000_u64 + id}).to_string();
    fs::write(place.folder.path().join("pay.jsonl"), [90, 70, 81].map(timed).join("\n")).unwrap();
    for clock in [&[][..], &["--time", "t"]] {
        let arguments = ["run", "rules.epl", "--config", "ensue.toml", "--input", "Pay=pay.jsonl"];
        let output = place.program().args(arguments).args(clock).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(database.rows("select * from found order by id"), [json!({"id": 81}), json!({"id": 90})]);
        database.run("delete from found");
    }
}

#[test]
fn an_unsafe_or_wrong_setting_is_refused() {
    let too_long = format!("url = 'postgres://localhost'\ntable = '{}'", "é".repeat(32));
    for (keys, complaint) in [
        ("url = 'postgres://me:hunter2@localhost'\ntable = 't'", "from the environment"),
        ("url = 'postgres://localhost'\npassword = 'hunter2'\ntable = 't'", "from the environment"),
        ("url = 'postgres://localhost'\ntable = 't'\ntimeout = '0s'", "`timeout` must be"),
        ("url = 'postgres://localhost'\ntabel = 't'", "unknown field `tabel`"),
        (too_long.as_str(), "1 to 63 bytes"),
    ] {
        let output = prepare(&format!("[sinks.a]\nkind = 'postgres'\n{keys}")).serve_command().output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && said.contains(complaint) && !said.contains("hunter2"), "{said}");
    }
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn a_mirror_follows_its_table_through_alterations_swaps_and_losses() {
    let database = Database::start();
    database.run("create table m(k int primary key, e varchar(1) unique, v numeric(10,2), own serial)");
    let view = "create view V(k int, e string, v double) key (k)";
    let server = start_with(view, &database.table("sinks", "V", "table = 'm'"));
    let send = |rows: Value| server.ok("POST", "/v1/events/V", &rows.to_string());
    let await_equal = || {
        let expected = query(&server, "select * from V order by k");
        eventually("it matched", || database.rows("select k, e, v from m order by k") == expected);
    };
    send(json!([{"k": 1, "e": "a"}, {"k": 2, "e": "b"}]));
    await_equal();
    send(json!([{"k": 1, "e": "b"}, {"k": 2, "e": "a"}]));
    await_equal();
    assert_eq!(database.rows("select own from m order by k"), [json!({"own": 1}), json!({"own": 2})]);
    database.run("alter table m alter e type text, alter v type numeric(12,4)");
    send(json!({"k": 3, "e": "wide", "v": 1.2345}));
    await_equal();
    database.run("truncate m");
    await_equal();
    database.run("drop table m");
    send(json!({"k": 4}));
    await_drained(&server, "V");
    await_equal();
    assert_eq!(server.published("Undelivered"), [] as [Value; 0]);
}

#[test]
#[ignore = "needs PostgreSQL; run .ci/services"]
fn dates_with_no_zone_come_back_as_they_were_up_to_the_last() {
    let database = Database::start();
    database.run(
        "create table a(k int primary key, t timestamp, d date, z timestamptz); create table b(like a including all);
         insert into a values (1, '2026-07-01 12:00', '2026-07-01', '2026-07-01 12:00+00'),
            (2, '9999-12-31 23:59:59', '9999-12-31', '9999-12-31 23:59:59+00')",
    );
    let config =
        database.table("sources", "a", "table = 'a'\ntype = 'V'") + &database.table("sinks", "V", "table = 'b'");
    let mut server = Server::prepare(&config, "rules.epl --time-zone +02:00");
    fs::write(server.folder.path().join("rules.epl"), "create view V(k int, t Date, d Date, z Date) key (k)").unwrap();
    server.restart();
    eventually("both rows came", || database.rows("select k from b").len() == 2);
    assert_eq!(database.rows("select * from b order by k"), database.rows("select * from a order by k"));
}
