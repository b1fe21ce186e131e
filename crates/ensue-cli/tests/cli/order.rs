use serde_json::json;

use super::*;

const RULES: &str =
    "create schema A(t long, v string); create schema B(t long, v string); select v from A; select v from B";

#[test]
fn files_are_sorted_and_merged_with_ties_in_the_order_given() {
    let folder =
        Folder::with(&[("r.epl", RULES), ("a.csv", "t,v\n3,d\nx,bad\n1,a\n3,e\n"), ("b.csv", "t,v\n1,b\n2,c\n3,f\n")]);
    let outcome = folder.call("run r.epl --input a.csv b.csv --time t");
    assert_eq!(outcome.rows(1), ["a", "b", "c", "d", "e", "f"].map(|v| json!({"v": v})).into_iter().collect::<Value>());
    assert_eq!(outcome.stderr.matches("rejected: ").count(), 1);
}

/// More output than is held back, so that the order has to be settled on the way.
#[test]
fn no_row_is_printed_before_the_order_is_known() {
    let rows: String = (1..=20_000).map(|time| format!("{time},{}\n", "x".repeat(1000))).collect();
    for (last, place) in [(0, 0), (20_001, 20_000)] {
        let folder = Folder::with(&[("r.epl", RULES), ("a.csv", &format!("t,v\n{rows}{last},last\n"))]);
        let outcome = folder.call("run r.epl --input a.csv --time t");
        assert_eq!(outcome.stderr, "20001 events read, 0 rejected, 20001 rows out, 0 timers pending\n");
        assert_eq!(outcome.stdout.lines().count(), 20_001);
        assert_eq!(outcome.stdout.lines().position(|line| line.contains("last")), Some(place));
    }
}
