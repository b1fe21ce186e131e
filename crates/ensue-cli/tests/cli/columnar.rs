//! Parquet and Arrow out, and in again.

use serde_json::json;

use crate::Folder;

const RULES: &str = "create schema Point(x double);
    create schema Sale(t long, item string, price BigDecimal, sizes int[], place Point, paid boolean, day Date);
    @name('../sales') select * from Sale;
    @name('none') select item as time from Sale(t < 0)";
const SALES: &str = r#"
    {"t":2000,"item":"=é","price":1.10,"sizes":[1,null],"place":{"x":0.5},"paid":true,"day":"2026-03-02"}
    {"t":1000}"#;

fn files_in(folder: &Folder, name: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder.0.path().join(name)).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn each_stream_gets_a_file_that_reads_back_as_it_was_written() {
    let folder = Folder::with(&[("r.epl", RULES), ("s.jsonl", SALES)]);
    let expected = folder.call("run r.epl --input Sale=s.jsonl --time t").rows(0);
    for format in ["parquet", "arrow"] {
        folder.call(&format!("run r.epl --input Sale=s.jsonl --time t --format {format} --output {format}")).rows(0);
        let files = files_in(&folder, format);
        assert_eq!(files, ["_._sales", "none"].map(|stem| format!("{stem}.{format}")));
        assert_eq!(folder.call(&format!("run r.epl --input Sale={format}/{} --time time", files[0])).rows(0), expected);
        let schema = folder.call(&format!("schema {format}/{}", files[1])).stdout;
        assert_eq!(schema, "create schema None(time long, op string, `row.time` string);\n");
    }
}

#[test]
fn a_sole_stream_may_go_to_standard_output() {
    let folder = Folder::with(&[("r.epl", "select count(*) as n from Sale"), ("s.csv", "item\ntea\nrye\n")]);
    folder.write("counts", folder.command("run r.epl --input s.csv --format parquet").output().unwrap().stdout);
    folder.write("back.epl", "select op, n from Count");
    let rows = folder.call("run back.epl --input counts").rows(0);
    assert_eq!(rows, json!([{"op": "insert", "n": 1}, {"op": "insert", "n": 2}]));
}

#[test]
fn a_wrong_call_is_refused() {
    let folder = Folder::with(&[("r.epl", RULES), ("s.jsonl", SALES)]);
    folder.call("run r.epl --input Sale=s.jsonl --format arrow").assert_refused(2, "give --output FOLDER");
    folder.call("run r.epl --input Sale=s.jsonl --output out").assert_refused(2, "--output needs --format");
}

#[test]
fn an_inferred_column_takes_the_spelling_of_a_field_only() {
    for (rules, row) in [
        ("select * from Price where N > 0", json!({"price": 1, "N": 2, "From": 3})),
        ("select Price from Price", json!({"Price": 1})),
    ] {
        let folder = Folder::with(&[("r.epl", rules), ("p.csv", "price,n,From\n1,2,3\n")]);
        assert_eq!(folder.call("run r.epl --input p.csv").rows(0), json!([row]));
    }
}
