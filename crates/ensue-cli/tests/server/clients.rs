//! The commands that talk to a server.

use std::io::{BufRead, BufReader};

use super::*;

const DEPOSITS: &str =
    "create schema Deposit(time long, account string, amount double); @name('seen') select * from Deposit";

#[test]
fn deploy_says_what_becomes_of_the_state() {
    let server = Server::start("", "");
    let rules = |window| format!("create schema Tick(n int); @name('sums') select sum(n) as n from Tick{window}");
    server.write("sums.epl", "select n from Nothing");
    assert!(!server.run("deploy sums.epl").stderr.contains("error: error"));
    server.run("deploy sums.epl").says(1, "sums:1:15");
    server.write("sums.epl", rules("#keepall"));
    server.run("deploy sums.epl").says(0, "deployed sums");
    server.send("Tick", &ticks(1..=3));
    server.write("next.epl", rules("(n > 1)#length(9)"));
    assert!(server.run("deploy next.epl --name sums --try").says(0, "3 events gave 2 rows").contains("{\"n\":5}"));
    assert!(server.run("deploy next.epl --name sums --dry-run").says(0, "did not deploy").contains("empty  yes"));
    server.run("deploy next.epl --name sums").says(1, "give --discard");
    assert!(server.run("deploy next.epl --name sums --discard --fill").says(0, "replaced sums").contains("filled"));
    server.send("Tick", &ticks([4]));
    assert_eq!(server.column("sums", "n"), json!([1, 3, 6, 9]));
    server.write("other.epl", "create schema Tick(n int); @name('all') select * from Tick");
    server.run("deploy other.epl --name sums --discard").says(0, "no statement gives `sums`");
    server.run("undeploy sums").says(0, "");
    server.run("undeploy sums").says(1, "sums");
}

#[test]
fn query_status_and_token_print_what_the_server_has() {
    let mut server = Server::with(ORDERS, "", "");
    server.send("Orders", r#"{"id":1,"size":2} {"id":2}"#);
    let rows = Outcome::of(server.command("query").arg("select * from Orders order by id"), b"").says(0, "");
    assert_eq!(rows, "{\"id\":1,\"size\":2}\n{\"id\":2,\"size\":null}\n");
    assert!(server.run("status").says(0, "").contains("2 received = 2 processed"));
    let status: Value = serde_json::from_str(&server.run("status --json").stdout).unwrap();
    assert_eq!(status["statements"][0]["name"], "orders");

    server.write("secret", server.run("token feed --rights send,read").says(0, ""));
    assert!(server.run("token").says(0, "").contains("feed   read, send"));
    server.run("token --token-file secret").says(1, "lacks the right `admin`");
    server.run("token feed --revoke").says(0, "");
    server.run("status --token-file secret").says(1, "not known");
    server.kill();
    server.run("status").says(1, "cannot talk to");
}

#[test]
fn send_reads_files_as_people_save_them_in_the_zone_of_the_server() {
    let server = Server::with(DEPOSITS, "", "--time-zone +01:00");
    let table = "time,account,amount\n2026-03-16 09:00:00,007,1192.5\n";
    let files: [(_, Vec<u8>); _] = [
        ("a.csv", table.into()),
        ("b.csv", "\u{feff}Deposits\r\n\r\nTime;Account;Amount\r\n16.03.2026 09:00;007;1.192,50\r\n;;\r\n".into()),
        ("c.txt", utf16(&table.replace(',', "\t"))),
        ("d.csv.gz", gzip(table)),
        ("e.json", "[\n  {\"time\": \"2026-03-16T08:00Z\",\n   \"account\": \"007\", \"amount\": 1192.5}\n]".into()),
    ];
    for (name, contents) in files {
        server.write(name, contents);
        server.run(&format!("send {name}")).says(0, "1 sent");
    }
    server.post("/v1/events/Deposit", &[("content-type", "text/csv")], table);
    let expected = json!([{"time": 1_773_648_000_000_i64, "account": "007", "amount": 1192.5}]);
    assert_eq!(pick_each(&server.published("seen").into(), "row"), json!(vec![expected; 6]));
}

#[test]
fn send_gives_the_same_rows_as_run_for_every_type() {
    let rules = "create schema Part(name string, at long); create schema com.shop.Sale(type string, day LocalDate,
        at Date, exact BigDecimal, big long, ratio float, mark char, tags string[], part Part, more Map, other object);
        @name('seen') select * from com.shop.Sale";
    let server = Server::with(rules, "", "");
    server.write("main.epl", rules);
    let record = r#"{"type":"a\"\n","day":"16/03/2026","at":"17/03/2026","exact":0.1234567890123456789012,
        "big":9007199254740993,"ratio":0.1,"mark":"7","tags":["a",null],"part":{"name":"007","at":5},
        "more":{"a":[1,2.5]},"other":"12"}"#;
    server.write("sales.jsonl", record.replace("\n ", ""));
    server.run("send sales.jsonl --time-format %d/%m/%Y").says(0, "1 sent");
    let ran = server.run("run main.epl --input Sale=sales.jsonl --time-format %d/%m/%Y").says(0, "");
    let tailed = server.run("tail seen --from 0 --no-follow").says(0, "");
    assert_eq!(tailed.split_once("\"row\"").unwrap().1, ran.split_once("\"row\"").unwrap().1);
}

#[test]
fn send_names_the_place_of_what_is_turned_away() {
    let rules = format!("create schema Tick(n int) check (n > 0); {ORDERS}");
    let server = Server::with(&rules, "", "");
    server.write("in.csv", "n\n1\nx\n-1\n");
    server.run("send in.csv").says(2, "give TYPE=in.csv");
    let said = server.run("send Tick=in.csv").stderr;
    for words in ["unreadable: in.csv, line 3", "rejected: in.csv, record 3: the check", "2 sent"] {
        assert!(said.contains(words), "{said}");
    }
    server.write(
        "orders.jsonl",
        "{\"id\":1}\n[{\"id\":2},{\"$op\":\"delete\",\"id\":1}]\n[{\"id\":3},{\"$op\":\"insert\",\"id\":2}]",
    );
    server.run("send orders.jsonl").says(1, "rejected: orders.jsonl, record 3");
    assert_eq!(server.query("select id from Orders"), json!([{"id": 2}]));
}

#[test]
fn send_merges_inputs_by_their_own_times_in_bodies_that_the_server_takes() {
    let rules = "create schema Tick(n int); create schema News(at long); create schema Other(n int);
        @name('ticks') select n from Tick";
    let server = Server::with(rules, "time = 'n'\n[time-fields]\nNews = 'at'\n[limits]\nbody = '1KiB'", "");
    server.write("ticks.jsonl", ticks((1..=200).rev()));
    server.write("news.csv", "at\n50\n150\n");
    server.run("send ticks.jsonl news.csv").says(0, "202 sent, of which 0 late");
    assert_eq!(server.column("ticks", "n"), Value::from_iter(1..=200));
    server.write("mixed.csv", "kind,n,at\nTick,300,\nNews,900,301\n");
    server.run("send mixed.csv --type-field kind").says(1, "mixed.csv, record 2: its type has another time field");
    assert_eq!(server.get("/v1/status")["time"], 300);
}

#[test]
fn send_takes_monitors_events_as_text_or_json() {
    let monitor = r#"package shop; event Sale { string item; sequence<integer> sizes; dictionary<integer, float> prices; }
        monitor Echo { action onload() { on all Sale() as sale { send sale to "out"; } } }"#;
    let server = Server::with(monitor, "", "");
    let text = "// a comment\r\nshop.Sale(\"é\",[1,2],{3:4.5})";
    server.write("a.evt", text);
    server.write("b.evt.gz", gzip(text));
    server.write("c.txt", utf16(text));
    server.write("d.json", r#"{"item":"é","sizes":[1,2],"prices":{"3":4.5}}"#);
    Outcome::of(&mut server.command("send a.evt b.evt.gz c.txt - d.json"), text.as_bytes()).says(0, "5 sent");
    let rows = pick_each(&server.published("out").into(), "row");
    assert_eq!(rows, json!(vec![json!([{"item": "é", "sizes": [1, 2], "prices": {"3": 4.5}}]); 5]));
    server.write("bad.evt", format!("{text}\r\nshop.Sale(1)\r\n"));
    server.run("send bad.evt").says(1, "rejected: bad.evt, line 3");
}

#[test]
fn send_from_a_pipe_and_tail_carry_on_across_a_restart() {
    let mut server = Server::with(TICKS, "", "");
    let mut tail = Running(
        server.command("tail ticks --from 1 --where n>0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(),
    );
    let mut send = Running(server.command("send -").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let (mut input, mut output) = (send.0.stdin.take().unwrap(), BufReader::new(tail.0.stdout.take().unwrap()).lines());
    for n in 1..=3 {
        input.write_all(ticks([0, n]).as_bytes()).unwrap();
        let mut command = server.serve_command();
        command.args(["--listen", server.url.trim_start_matches("http://")]);
        if n == 3 {
            server.terminate();
        }
        if n > 1 {
            server.spawn(command);
            server.wait_until_ready().unwrap();
        }
        let line: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        assert_eq!(pick(&line, "seq row"), json!([2 * n, {"n": n}]));
    }
    drop(input);
    assert!(send.0.wait().unwrap().success());
    assert_eq!(server.published("ticks").len(), 6);
}

#[test]
fn send_refuses_times_that_the_server_would_not_heed() {
    let server = Server::start("", "");
    server.write("a.csv", "time,account,amount\n1,a,1\n");
    server.run("send a.csv").says(1, "`ensue deploy` some first");
    server.deploy("main", DEPOSITS);
    server.run("send a.csv --time time").says(2, "runs on the wall clock");
    assert_eq!(server.get("/v1/status")["events"]["received"], 0);
    server.run("send a.csv --close").says(0, "1 sent");
}

#[test]
fn send_asks_before_it_puts_a_dated_file_into_windows_of_the_wall_clock() {
    let server = Server::with(&format!("{DEPOSITS}#time(1 hour)"), "", "");
    server.write("a.csv", "time,account,amount\n2026-03-16 09:00,a,1\n");
    server.run("send a.csv").says(2, "a.csv has dates in `time`");
    assert_eq!(server.get("/v1/status")["events"]["received"], 0);
    server.run("send a.csv --now").says(0, "1 sent");
}

#[test]
fn send_refuses_a_misspelt_key_before_it_sends() {
    let server = Server::with(DEPOSITS, "", "");
    let record = r#"{"time":1,"account":"a","amuont":1}"#;
    server.write("a.jsonl", record);
    server.run("send a.jsonl").says(1, "did you mean `amuont`?");
    Outcome::of(&mut server.command("send -"), record.as_bytes()).says(1, "did you mean `amuont`?");
    assert_eq!(server.get("/v1/status")["events"]["received"], 0);
    Outcome::of(&mut server.command("send -"), br#"{"time":1,"account":"a"}"#).says(0, "1 sent");
}

#[test]
fn send_says_that_events_wait_and_can_release_them() {
    let server = Server::with(DEPOSITS, "", "--time time --lateness 1h --idle never");
    server.write("a.csv", "time,account,amount\n1,a,1\n2,b,1\n");
    server.run("send a.csv").says(0, "--close releases them");
    assert_eq!(server.run("tail seen --no-follow").says(0, ""), "");
    assert!(!server.run("send a.csv --close").stderr.contains("wait"));
    assert_eq!(server.run("tail seen --no-follow").says(0, "").lines().count(), 4);
}
