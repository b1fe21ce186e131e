use std::io::Write;

use super::*;

const STOCK: &str = "create view Stock(item string, qty int) key (item)";
const TWO_VIEWS: &str = "
    create view Debits(id int, amount int) key (id);
    create view Credits(id int, amount int) key (id);
    create schema Note(id int);
    @name('gap') create view Gap key (id) as
    select d.id as id, d.amount - c.amount as gap from Debits as d left join Credits as c on d.id = c.id;
    @name('note') select id from Note";

fn run(rules: &str, input: &str, options: &str) -> Outcome {
    Folder::with(&[("r.epl", rules), ("in", input)]).call(&format!("run r.epl --input in {options}"))
}

fn piped(folder: &Folder, arguments: &str, input: &str) -> Outcome {
    let mut command = folder.command(arguments);
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input.as_bytes()).unwrap();
    drop(writer);
    command.stdin(reader);
    outcome(command)
}

#[test]
fn a_column_says_what_each_change_does() {
    let outcome = run(STOCK, "$OP,item,qty\nINSERT,tea,1\n,tea,2\ninsert,tea,3\nDelete,tea,\n", "");
    let expected = ["insert tea 1", "update tea 2", "insert insert,tea,3", "delete tea 2"];
    assert_eq!(outcome.changes(1, &["item", "qty", "text"]), expected);
    assert!(outcome.stderr.contains(r#"already has a row with the key item = "tea" on line 4"#), "{outcome:?}");
    assert!(outcome.stderr.contains("1 rejected"), "{outcome:?}");
}

#[test]
fn a_change_with_no_op_is_an_upsert() {
    assert_eq!(run(STOCK, "item,qty\ntea,1\ntea,2\n", "").changes(0, &["qty"]), ["insert 1", "update 2"]);
    // Rows are refilled, so there must be more than a batch for an old op to show.
    let pair =
        "{\"$op\":\"safedelete\",\"item\":\"tea\"}\n{\"item\":\"tea\",\"qty\":1}\n{\"item\":\"tea\",\"qty\":1}\n";
    assert_eq!(run(STOCK, &pair.repeat(9000), "").changes(0, &[]).len(), 2 * 9000 - 1);
}

#[test]
fn an_array_on_a_line_applies_wholly_or_not_at_all() {
    let lines = r#"[{"item":"tea","qty":1},{"item":"tea","qty":2},{"item":"rye","qty":3}]
        [{"item":"oat","qty":1},{"$op":"update","item":"fig","qty":2}]
        [{"item":"oat","qty":1},{"item":"fig","qty":"many"}]
        [{"item":"oat","qty":1},{"item":"fig"
        [{"item":"oat","qty":1},7]
        []
        {"$op":"delete","item":"tea"}"#;
    let outcome = run(STOCK, lines, "");
    let expected = ["insert rye 3", "insert tea 2", "insert", "insert", "insert", "insert", "delete tea 2"];
    assert_eq!(outcome.changes(1, &["item", "qty"]), expected);
    for words in
        ["change 2 of 2: cannot update", "line 3, column 53", "breaks off", "is not a JSON object", "4 rejected"]
    {
        assert!(outcome.stderr.contains(words), "{words}: {outcome:?}");
    }
}

#[test]
fn an_array_over_several_lines_is_not_a_block() {
    let array = "[\n  {\"item\":\"tea\",\"qty\":1},\n  {\"item\":\"tea\",\"qty\":2}\n]\n";
    assert_eq!(run(STOCK, array, "").changes(0, &["qty"]), ["insert 1", "update 2"]);
}

#[test]
fn a_block_spans_views_and_is_ordered_as_one_event() {
    let lines = r#"[{"type":"Debits","t":20,"id":1,"amount":9},{"type":"Credits","t":30,"id":1,"amount":2}]
        [{"type":"Credits","t":10,"id":1,"amount":5},{"type":"Debits","t":10,"id":1,"amount":5}]
        [{"type":"Note","t":25,"id":7},{"type":"Note","t":40,"id":8}]
        [{"type":"Debits","t":50,"id":2,"amount":1},{"type":"Note","t":50,"id":9}]
"#;
    let (options, expected) =
        ("--type-field type --time t", ["insert 1 0", "insert 7", "update 1 7", "insert 8", "insert 5"]);
    let folder = Folder::with(&[("r.epl", TWO_VIEWS)]);
    let live = piped(&folder, &format!("run r.epl --input - --lateness 1s {options}"), lines);
    for outcome in [run(TWO_VIEWS, lines, options), live] {
        assert_eq!(outcome.changes(1, &["id", "gap"]), expected);
        assert!(outcome.stderr.contains("`Note` is not a view that takes changes"), "{outcome:?}");
    }
}

#[test]
fn a_view_that_starts_with_a_row_prints_it() {
    let rules = format!("{STOCK}; @name('n') create view Items key () as select count(*) as n from Stock");
    assert_eq!(run(&rules, "item,qty\ntea,1\n", "").changes(0, &["n"]), ["insert 0", "update 1"]);
}

#[test]
fn every_format_shows_the_op() {
    let changes = "$op,item,qty\n,tea,1\n,tea,2\ndelete,tea,\n";
    let shown = |format: &str| run(STOCK, changes, &format!("--format {format}")).stdout;
    assert_eq!(
        shown("csv"),
        "stream,time,op,item,qty\nStock,0,insert,tea,1\nStock,0,update,tea,2\nStock,0,delete,tea,2\n"
    );
    assert!(shown("table").contains("(updated)") && shown("table").contains("(deleted)"));
    assert!(shown("evt").ends_with("# deleted: \"Stock\",Stock(\"tea\",2)\n"), "{}", shown("evt"));
}

#[test]
fn causes_lead_through_views_and_a_monitor_that_writes_one() {
    let rules = "create view Stock(item string, qty int) key (item); create view Orders(item string) key (item);
                 create view Low key (item) as select item, qty from Stock where qty < 5;
                 @name('due') create view Due key () as select count(*) as n from Orders having count(*) > 0";
    let monitor = "monitor Buyer { action onload() { on all Low() as low { Orders.upsert(Orders(low.item)); } } }";
    let folder = Folder::with(&[("r.epl", rules), ("m.mon", monitor), ("in", "item,qty\ntea,1\nrye,9\noat,2\n")]);
    let outcome = folder.call("run r.epl m.mon --input Stock=in --causes");
    let causes = |line| serde_json::from_str::<Value>(line).unwrap()["causes"].to_string();
    assert_eq!(outcome.stdout.lines().map(causes).collect::<Vec<_>>(), ["[1]", "[1,3]"], "{outcome:?}");
}

#[test]
fn a_block_that_is_turned_away_names_its_views() {
    let lines = r#"{"type":"Note","id":1,"t":9}
        [{"type":"Debits","id":1,"t":1},{"type":"Debits","id":2,"t":1}]
        [{"type":"Debits","id":1,"t":9},{"type":"Credits","$op":"delete","id":1,"t":9}]"#;
    let lines = lines.replace("{\"type", "{\"amount\":1,\"type");
    let types = |options| {
        let outcome = run(TWO_VIEWS, &lines, &format!("--type-field type --time t --time-unit s {options}"));
        outcome.changes(1, &["type"]).into_iter().filter(|line| line != "insert").collect::<Vec<_>>()
    };
    assert_eq!(types("--lateness 1s"), ["insert Debits", "insert Debits, Credits"]);
    assert_eq!(types(""), ["insert Debits, Credits"]);
}

#[test]
fn drive_takes_a_block() {
    let commands = format!(
        r#"{{"deploy":"@name('s') {STOCK}"}}
        {{"block":[{{"send":"Stock","event":{{"item":"tea","qty":1}}}},{{"send":"Stock","event":{{"item":"tea","qty":2}}}}]}}
        {{"send":"Stock","event":{{"item":"tea","qty":3}}}}
        {{"send":"Stock","event":{{"$op":"delete","item":"rye"}}}}"#
    );
    let replies = piped(&Folder::with(&[]), "drive --restore", &commands).stdout;
    let expected = r#"{}
{"out":{"s":{"new":[{"item":"tea","qty":2}]}}}
{"out":{"s":{"new":[{"item":"tea","qty":3}],"old":[{"item":"tea","qty":2}]}}}
{"error":"cannot delete: `Stock` has no row with the key item = \"rye\""}
"#;
    assert_eq!(replies, expected);
}

#[test]
fn a_key_that_may_not_be_unique_is_warned_of() {
    let warns = |key: &str, query: &str| {
        let rules = format!(
            "create view A(id int, b int, n int) key (id); create view B(id int, n int) key (id);
             create schema S(id int, n int); create view V key ({key}) as select {query}"
        );
        let outcome = Folder::with(&[("r.epl", &rules)]).call("check r.epl");
        assert_eq!(outcome.status, 0, "{outcome:?}");
        (outcome.stdout + &outcome.stderr).contains("unproven-key")
    };
    for (key, query, is_doubtful) in [
        ("id", "* from A", false),
        ("n", "* from A", true),
        ("id", "* from S#unique(id)", false),
        ("id", "* from S#length(9)", true),
        ("b", "b, count(*) as c from A group by b", false),
        ("b", "b, n, count(*) as c from A group by b, n", true),
        ("b", "distinct b from A", false),
        ("b", "* from A order by n limit 1 by b", false),
        ("b", "* from A order by n limit 2 by b", true),
        ("id", "a.id as id, b.n as n from A as a left join B as b on b.id = a.b", false),
        ("id", "a.id as id from A as a left join B as b on b.n = a.n where b.id is null", false),
        ("id", "a.id as id from A as a left join B as b on b.n = a.n where b.n is null", false),
        ("id", "a.id as id from A as a left join B as b on b.id > a.n where b.n is null", true),
        ("id", "a.id as id from A as a left join B as b on b.n = a.n where b.id is not null", true),
        ("id", "b.id as id, a.n as n from A as a join B as b on b.id = a.b", true),
        ("id", "a.id as id, b.n as n from A as a right join B as b on b.id = a.b", true),
        ("id", "coalesce(a.id, b.id) as id from A as a full join B as b on b.id = a.id", false),
        ("id", "coalesce(a.id, b.id) as id from A as a full join B as b on b.id = a.id and a.n > 0", true),
    ] {
        assert_eq!(warns(key, query), is_doubtful, "{query}");
    }
}
