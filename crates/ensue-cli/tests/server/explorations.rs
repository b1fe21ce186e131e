//! Exploring files, types and streams.

use super::*;

const ORDERS_FILE: &str = "order id;due;time;action;price
007;2026-04-01;2026-03-02 09:00:30;fill;10,5
007;2026-04-01;2026-03-02 09:00:00;open;10,5
008;2026-04-02;2026-03-02 09:00:10;open;99,25
";

#[test]
fn a_file_is_read_as_run_reads_it_and_its_rows_can_be_sent() {
    let server = Server::start("", "");
    let opened = server.post("/v1/explorations?type=Trade", &[], gzip(ORDERS_FILE)).json();
    assert_eq!(pick(&opened, "rows time_field cut"), json!([3, "time", false]), "{opened}");
    let fields =
        json!([["`order id`", "text"], ["due", "time"], ["time", "time"], ["action", "text"], ["price", "number"]]);
    assert_eq!(pick_each(&opened["fields"], "spelling kind"), fields);

    let path = format!("/v1/explorations/{}", opened["id"].as_str().unwrap());
    let counted = server.ok("POST", &format!("{path}/facets"), r#"{"filters": {"action": {"values": ["fill"]}}}"#);
    assert_eq!(pick_each(&counted["facets"][0]["values"], "value count total"), json!([["007", 1, 2]]));
    assert_eq!(pick_each(&counted["facets"][3]["values"], "value count"), json!([["open", 2], ["fill", 1]]));
    let pairs = server.ok("POST", &format!("{path}/successions?key=order%20id&kind=action"), "{}");
    assert_eq!(pick_each(&pairs["pairs"], "first then out_of median"), json!([["open", "fill", 2, 30_000]]));
    server.call("POST", &format!("{path}/facets"), r#"{"filters": {"price": {"values": []}}}"#).refuses(400, "`price`");
    let facets = |selection: &str| server.call("POST", &format!("{path}/facets"), selection);
    assert_eq!(facets(r#"{"filters": {"price": {"range": {"from": 11, "to": null}}}}"#).json()["selected"], 1);
    assert_eq!(facets(r#"{"filters": {"price": {"range": {"to": 11}}}}"#).json()["selected"], 2);
    facets("[]").refuses(400, "must be a JSON object");
    facets(r#"{"span": [null, null]}"#).refuses(400, "expected a map");
    facets(r#"{"span": {"until": 5}}"#).refuses(400, "`until`");

    server.deploy("main", &format!("{} @name('all') select * from Trade", opened["declarations"].as_str().unwrap()));
    server.send("Trade", &server.call("GET", &format!("{path}/rows"), "").text);
    assert_eq!(server.column("all", "price"), json!([10.5, 99.25, 10.5]));
    server.ok("DELETE", &path, "");
    server.call("POST", &format!("{path}/facets"), "{}").refuses(404, "closed");
}

#[test]
fn a_time_can_be_named_and_a_fault_names_the_file() {
    let server = Server::start("", "");
    let opened = server.ok(
        "POST",
        "/v1/explorations?name=a.csv&time=day&time_format=%25Y%25m%25d",
        "day,n\n19700103,1\n19700102,2\nsoon,3\n",
    );
    assert_eq!(pick(&opened, "rows rejected start"), json!([2, 1, 86_400_000]));
    assert!(opened["notes"].to_string().contains("a.csv, line 4"), "{opened}");
    server.post("/v1/explorations?name=a.zip", &[], b"PK\x03\x04\0\0\0\0").refuses(400, "a.zip");
}

#[test]
fn a_long_id_is_no_time_and_an_old_date_is_one() {
    let server = Server::start("", "");
    let file = "ean,sender,born,createdAt\n4006381333931,447911123456,1970-01-02,1772442000000\n";
    let opened = server.ok("POST", "/v1/explorations", file);
    assert_eq!(pick_each(&opened["fields"], "kind"), json!([["whole"], ["whole"], ["time"], ["time"]]));
    assert_eq!(pick(&opened, "time_field start"), json!(["born", 86_400_000]));
}

#[test]
fn explorations_keep_to_their_limits() {
    let server = Server::start("[limits]\nexplored-file = '1 KiB'\nexplored-cells = 10", "");
    let open = |rows: u64| server.call("POST", "/v1/explorations", &ticks(0..rows));
    let [first, second] = [open(4).json(), open(20).json()];
    assert_eq!([pick(&first, "rows cut"), pick(&second, "rows cut")], [json!([4, false]), json!([10, true])]);
    server.call("GET", &format!("/v1/explorations/{}/rows", first["id"].as_str().unwrap()), "").refuses(404, "closed");
    open(200).refuses(413, "larger than the limit");
    server.post("/v1/explorations", &[], gzip("1\n".repeat(5000))).refuses(413, "decompressed");
}

#[test]
fn the_latest_events_of_a_type_and_rows_of_a_stream_can_be_explored() {
    let server = Server::with(&format!("{TICKS}; @name('odd') insert into Odd select n from Tick(n % 2 = 1)"), "", "");
    (0..3).for_each(|batch| _ = server.send("Tick", &ticks(batch * 3..batch * 3 + 3)));
    for (path, source, cut, expected) in [
        ("types/Tick?rows=4", json!("Tick"), true, json!([[8], [7], [6], [5]])),
        ("streams/ticks?rows=2", json!(null), true, json!([[8], [7]])),
        ("streams/odd", json!("Odd"), false, json!([[7], [5], [3], [1]])),
    ] {
        let opened = server.ok("POST", &format!("/v1/explorations/{path}"), "");
        assert_eq!(pick(&opened, "source cut"), json!([source, cut]), "{path}");
        let counted = server.ok("POST", &format!("/v1/explorations/{}/facets", opened["id"].as_str().unwrap()), "{}");
        assert_eq!(pick_each(&counted["sample"], "n"), expected, "{path}");
    }
}
