use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::{
    HOSTILE, assert_same, await_drained, await_events, eventually, lines, prepare, report, rows_of, start, totals,
};

const FOLLOW: &str = "[sources.log]\nkind = 'file'\npath = 'pay.log'\ntype = 'Pay'\n";

fn append(path: &Path, text: &str) {
    OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    // Files are put in order by when they were written.
    std::thread::sleep(Duration::from_millis(15));
}

/// The names and the contents of a folder's files, in order. It looks again if one is renamed meanwhile.
fn written(folder: &Path) -> Vec<(String, String)> {
    let read =
        |entry: fs::DirEntry| Some((entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).ok()?));
    let look = |_| fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect();
    let mut files: Vec<_> = (0..100).find_map(look).unwrap();
    files.sort();
    files
}

#[test]
fn a_file_is_followed_and_rolled_exactly_once_through_kills_and_rotations() {
    let mut server = start(&format!("{FOLLOW}[sinks.totals]\nkind = 'file'\nfolder = 'out'\nroll-at = '40 KB'"));
    eventually("a missing file was reported", || report(&server, "log")["state"] == "retrying");
    let (log, mut rng) = (server.folder.path().join("pay.log"), fastrand::Rng::with_seed(7));
    for round in 0..24_u64 {
        // A writer may stop in the middle of a line.
        let text = lines(round * 500..(round + 1) * 500);
        let (first, second) = text.split_at(text.floor_char_boundary(rng.usize(..text.len())));
        append(&log, first);
        if round % 3 == 0 {
            server.restart();
        }
        append(&log, second);
        match round {
            4 | 5 | 13 => fs::rename(&log, log.with_extension(format!("log.{round}"))).unwrap(),
            9 | 18 => {
                fs::copy(&log, log.with_extension(format!("log-{round}"))).and_then(|_| fs::write(&log, "")).unwrap()
            }
            _ => {}
        }
        // A file that has never been seen cannot be told from those that were rotated before Ensue's time.
        await_events(&server, 1);
        if rng.bool() {
            std::thread::sleep(Duration::from_millis(rng.u64(..60)));
            server.restart();
        }
    }
    await_events(&server, 12_000);
    await_drained(&server, "totals");
    let files = written(&server.folder.path().join("out"));
    let lines = files.iter().flat_map(|(_, text)| text.lines()).map(|line| serde_json::from_str(line).unwrap());
    assert_same(&rows_of(lines), &totals(12_000));
    assert!(files.len() > 3 && files.iter().rev().skip(1).all(|(name, _)| name.ends_with(".jsonl")));
}

#[test]
fn a_bad_line_is_rejected_with_its_place_and_the_source_goes_on() {
    let server = start(FOLLOW);
    let text = [lines(0..2), "{\"id\": {\n}\n{\"id\":\"x\"}\n\n".to_owned(), lines(2..4)].concat();
    append(&server.folder.path().join("pay.log"), &text);
    await_events(&server, 7);
    assert_same(&rows_of(server.published("totals")), &totals(4));
    let rejected = rows_of(server.published("Rejected"));
    assert_eq!((&rejected[2]["source"], &rejected[2]["text"]), (&json!("log"), &json!("{\"id\":\"x\"}")));
    assert!(rejected[2]["reason"].as_str().unwrap().contains("pay.log, line 5: `id`"), "{}", rejected[2]);
}

#[test]
fn each_table_has_its_own_header_and_text_stays_text() {
    let mut server =
        start(&format!("{FOLLOW}format = 'csv'\n[sinks.totals]\nkind = 'file'\nfolder = 'out'\nformat = 'csv'"));
    let log = server.folder.path().join("pay.log");
    append(&log, "\u{feff}id,account,amount\r\n,,\r\n1,=cmd,5\r\n");
    await_events(&server, 1);
    server.kill();
    append(&log, "2,\"b,c\",6");
    fs::rename(&log, log.with_extension("log.1")).unwrap();
    append(&log, "Amount,ID,account\n7,3,d\n");
    server.restart();
    await_events(&server, 3);
    server.ok("POST", "/v1/events/Pay", &json!({"id": 4, "account": HOSTILE, "amount": 0}).to_string());
    await_drained(&server, "totals");
    let [(name, table)] = &written(&server.folder.path().join("out"))[..] else { panic!("there is not one file") };
    assert!(name.starts_with("totals-") && name.ends_with("01.csv.part"), "{name}");
    let rows: Vec<_> = table.lines().take(4).map(|line| line.splitn(3, ',').last().unwrap()).collect();
    assert_eq!(rows, ["op,id,account,total", "insert,1,'=cmd,5", "insert,2,\"b,c\",11", "insert,3,d,18"]);
}

#[test]
fn a_table_is_read_under_a_title_and_with_its_own_delimiter() {
    let mut server = start(&format!("{FOLLOW}format = 'csv'"));
    let log = server.folder.path().join("pay.log");
    append(&log, "Payments by account and amount\n");
    eventually("the title was seen", || report(&server, "log")["state"] == "running");
    append(&log, "\n;;\nID;Account;Amount\n1;\"a;\nb\";5\n");
    await_events(&server, 1);
    server.restart();
    append(&log, "2;c,d;x\n3;c,d;6\n");
    await_events(&server, 3);
    fs::rename(&log, log.with_extension("log.1")).unwrap();
    append(&log, "amount\tid\taccount\n7\t4\te\n");
    await_events(&server, 4);
    let total = |id, account, total| json!({"id": id, "account": account, "total": total});
    assert_same(&rows_of(server.published("totals")), &[total(1, "a;\nb", 5), total(3, "c,d", 11), total(4, "e", 18)]);
    let [rejected] = &rows_of(server.published("Rejected"))[..] else { panic!("there is not one") };
    assert!(rejected["reason"].as_str().unwrap().contains("pay.log, line 7: `Amount`"), "{rejected}");
}

#[test]
fn columns_that_are_given_overrule_the_header() {
    let server = start(&format!("{FOLLOW}format = 'csv'\nheader = true\ncolumns = ['id', 'account', 'amount']"));
    append(&server.folder.path().join("pay.log"), "number,owner,sum\n0,a0,0\n1,a1,1\n");
    await_events(&server, 2);
    assert_same(&rows_of(server.published("totals")), &totals(2));
    assert_eq!(server.published("Rejected"), [(); 0].map(Value::from));
}

#[test]
fn the_records_under_a_wrong_header_are_rejected() {
    let server = start(&format!("{FOLLOW}format = 'csv'"));
    append(&server.folder.path().join("pay.log"), "number,owner,sum\n1,a,5\n");
    await_events(&server, 1);
    assert!(rows_of(server.published("Rejected"))[0]["reason"].as_str().unwrap().contains("matches no column"));
}

#[test]
fn an_array_with_an_object_on_each_line_reads_as_the_lines_do() {
    let server = start(FOLLOW);
    append(
        &server.folder.path().join("pay.log"),
        &format!("[\n{}\n]\n", lines(0..5).trim_end().replace('\n', ",\n  ")),
    );
    await_events(&server, 5);
    assert_same(&rows_of(server.published("totals")), &totals(5));
}

#[test]
fn lines_that_are_gone_unread_stop_the_source_loudly() {
    let mut server = prepare(&format!("{FOLLOW}[sinks.totals]\nkind = 'file'\nfolder = 'out'"));
    let log = server.folder.path().join("pay.log");
    append(&log, &format!("{}{{\"id\":", lines(0..2)));
    server.restart();
    await_events(&server, 2);
    server.kill();
    fs::write(&log, lines(5..9)).unwrap();
    server.restart();
    let says = |report: Value| report["last_error"].as_str().is_some_and(|error| error.contains("skip-missing"));
    eventually("the loss was reported", || says(report(&server, "log")));
    assert_eq!(server.published("totals").len(), 2);
}

#[test]
fn a_writer_may_go_on_with_a_file_after_it_is_renamed() {
    let server = start(FOLLOW);
    let (log, old) = (server.folder.path().join("pay.log"), server.folder.path().join("pay.log.1"));
    append(&log, &lines(0..1));
    await_events(&server, 1);
    std::thread::sleep(Duration::from_millis(1100));
    fs::rename(&log, &old).and_then(|()| fs::write(&log, "")).unwrap();
    std::thread::sleep(Duration::from_millis(250));
    for (file, id) in [(&old, 1), (&log, 2), (&old, 3)] {
        append(file, &lines(id..id + 1));
        await_events(&server, id + 1);
    }
    assert_same(&rows_of(server.published("totals")), &totals(4));
}

#[test]
fn a_file_is_found_under_its_new_name_even_if_it_was_empty() {
    for (read, ending) in [(0, "log.1"), (1, "log.old")] {
        let mut server = prepare(FOLLOW);
        let log = server.folder.path().join("pay.log");
        append(&log, &lines(0..read));
        server.restart();
        eventually("it was read", || report(&server, "log")["lag"] == 0);
        server.terminate();
        append(&log, &lines(read..2));
        fs::rename(&log, log.with_extension(ending)).unwrap();
        append(&log, &lines(2..3));
        server.restart();
        await_events(&server, 3);
        assert_same(&rows_of(server.published("totals")), &totals(3));
    }
}

#[test]
fn an_edited_file_is_never_read_again_in_silence() {
    for (keys, complaint, count) in [("", "set skip-missing", 2), ("skip-missing = true", "is lost", 4)] {
        let server = start(&format!("{FOLLOW}{keys}"));
        let (log, edited) = (server.folder.path().join("pay.log"), server.folder.path().join("edited"));
        append(&log, &lines(0..2));
        await_events(&server, 2);
        fs::write(&edited, lines(0..1) + &lines(4..5)).and_then(|()| fs::rename(&edited, &log)).unwrap();
        eventually("it was said", || report(&server, "log")["last_error"].to_string().contains(complaint));
        await_events(&server, count);
        assert_eq!(server.published("totals").len() as u64, count);
    }
}

#[test]
fn records_end_where_they_do_in_any_other_file() {
    let place = prepare(&format!("{FOLLOW}format = 'csv'\nencoding = 'latin1'\nuntil-caught-up = true"));
    let rules = "create schema Pay(id int, `größe` string); select `größe` as size from Pay";
    fs::write(place.folder.path().join("rules.epl"), rules).unwrap();
    let table = b"id,gr\xf6\xdfe\r1,\xe9\r2,\"a\n7,b\nc\"\r\n3,\"stray\n4,last";
    fs::write(place.folder.path().join("pay.log"), table).unwrap();
    let output = place.program().args(["run", "rules.epl", "--config", "ensue.toml"]).output().unwrap();
    let rows = rows_of(str::from_utf8(&output.stdout).unwrap().lines().map(|it| serde_json::from_str(it).unwrap()));
    assert_eq!(Value::from_iter(rows.iter().filter_map(|row| row["size"].as_str())), json!(["é", "a\n7,b\nc", "last"]));
    assert!(rows.len() == 4 && Value::from(rows).to_string().contains("line 6"));
}

#[test]
fn a_stray_quote_holds_later_lines_up_only_for_a_while() {
    let server = start(&format!("{FOLLOW}format = 'csv'"));
    append(&server.folder.path().join("pay.log"), "id,account,amount\n9,\"a,1\n0,a0,0\n");
    await_events(&server, 2);
    assert_same(&rows_of(server.published("totals")), &totals(1));
}
