use ensue_io::{MAX_DEPTH, MAX_RECORD_BYTES};
use proptest::prelude::*;

use super::*;

const FIRST: &str = r#"{"t":1,"item":"a","price":1.5}"#;
const LAST: &str = r#"{"t":9,"item":"z","price":2}"#;

fn first_and_last() -> [String; 2] {
    [sold(1, "a", 1.5), sold(9, "z", 2.0)]
}

#[test]
fn records_read_the_same_however_they_are_laid_out() {
    let indented = |record: &str| record.replace('{', "{\n  ").replace(',', ",\n  ").replace('}', "\n}");
    let layouts = [
        format!("{FIRST}\n{LAST}"),
        format!("\u{feff}{FIRST}\r\n\r\n{LAST}\r\n"),
        format!("[{FIRST},{LAST}]"),
        format!("[\n{},\n{}\n]\n", indented(FIRST), indented(LAST)),
        format!("{}\n{}\n", indented(FIRST), indented(LAST)),
        format!("{FIRST}\n{}", r#"{"x": [{"}": 1}], "Price": "2", "item": "\u007a", "t": 9.0}"#),
    ];
    for text in layouts {
        assert_eq!(read(&text), clean(&first_and_last()), "{text}");
    }
}

#[test]
fn a_bad_record_is_named_and_the_rest_are_read() {
    let cases = [
        (r#"{"t":2,"item":"b","price":"low"}"#, "column 27 (`price`): \"low\" is not a number"),
        (r#"{"t":2,"item":"b","price":01}"#, "column 28: bad JSON: invalid number"),
        (r#"{"t":2,"item":"b","price":"#, "column 26: the JSON breaks off"),
        (r#"{"t":2,"item":"b"#, "column 16: the JSON breaks off"),
        ("[INFO] started", "column 1: \"[INFO] started\" is not a JSON object"),
        (r#"{"ts":2}"#, "column 1: no column is named `t`, as --time says; the columns are `ts`"),
    ];
    for (record, message) in cases {
        let outcome = read(format!("{FIRST}\n{record}\n{LAST}\n"));
        assert_eq!(
            (outcome.events, outcome.rejected),
            (first_and_last().into(), vec![format!("a, line 2, {message}")])
        );
    }
}

#[test]
fn an_array_survives_a_broken_item_and_reports_a_missing_end() {
    let outcome = read(format!("[{FIRST}, 7, {{\"t\":2, {LAST}"));
    assert_eq!(outcome.events, first_and_last());
    assert_eq!(outcome.rejected.len(), 3);
    assert!(outcome.rejected[2].ends_with("the array is not closed, so the input may be cut short"));
}

#[test]
fn records_past_the_limits_are_rejected_alone() {
    let with = |extra: String| format!(r#"{{"t":1,"item":"a","price":1.5,"x":{extra}}}"#);
    let nested = |depth| with("[".repeat(depth) + &"]".repeat(depth));
    let records = [
        nested(MAX_DEPTH - 1),
        nested(MAX_DEPTH),
        nested(100_000),
        with(format!("{:?}", "x".repeat(3 * MAX_RECORD_BYTES))),
    ];
    let outcome = read(format!("{}\n{LAST}", records.join("\n")));
    assert_eq!(outcome.events, first_and_last());
    let expected = [
        "a, line 2, column 1: the record nests deeper than the limit of 64",
        "a, line 3, column 1: the record nests deeper than the limit of 64",
        "a, line 4, column 1: the record is longer than the limit of 8 MiB",
    ];
    assert_eq!(outcome.rejected, expected);
}

#[test]
fn a_key_may_be_left_out_of_some_records_but_not_of_all() {
    let without = "{\"t\":1,\"item\":\"a\"}\n".repeat(2000);
    let outcome = read(format!("{without}{LAST}"));
    assert_eq!((&*outcome.events[1], outcome.refusal), (r#"1 {"t":1,"item":"a","price":null}"#, None));
    assert!(read(&without).refusal.unwrap().contains("the field `price` of Sale matches no column"));
    assert!(read(FIRST.replace("price", "prices")).refusal.unwrap().ends_with("did you mean `prices`?"));
}

#[test]
fn nested_values_take_their_declared_types_exactly() {
    let line = schema("Line", &[("cost", Type::Decimal), ("due", Type::Long)]);
    let order = schema("Order", &[("lines", Type::Event(line).array()), ("tags", Type::Map)]);
    let record = r#"{"lines":[{"cost":0.12345678901234567890,"due":"1970-01-02"}],"tags":{"a":[1,null]}}"#;
    let outcome =
        read_as(order, Options::default(), format!("{record}\n{record}\n{}", record.replace("0.1", "true,\"x\":0.")));
    let expected = format!("0 {}", record.replace("\"1970-01-02\"", "86400000"));
    assert_eq!(outcome.events, [expected.clone(), expected]);
    assert_eq!(outcome.rejected, ["a, line 3, column 10 (`lines`): item 0: `cost`: \"true\" is not a number"]);
}

proptest! {
    #![proptest_config(seeded(200))]

    /// The first record of a file has no shape to go by.
    #[test]
    fn a_record_reads_the_same_by_its_shape_as_the_long_way(
        time in r"1|2\.0|3e0|03|null|-",
        item in r#""([aé ]|\\n|\\u00e9|\\|\t){0,20}"|null|true|1\.50|\[1\]"#,
        price in r#" ?-?[0-9]{1,18}(\.[0-9]{0,5})?(e-?[0-9])?|"1\.5"|null|NaN"#,
    ) {
        let record = format!(r#"{{"t":{time},"item":{item},"price":{price}}}"#);
        let (alone, after) = (read(format!("{record}\n{LAST}")), read(format!("{FIRST}\n{record}\n{LAST}")));
        prop_assert_eq!(&alone.events[..], &after.events[1..]);
        prop_assert_eq!(alone.events.len() + alone.rejected.len(), 2);
    }

    #[test]
    fn a_damaged_line_takes_no_other_with_it(junk in r#"[\[\]{}",:\\ a1]{1,12}"#) {
        let outcome = read(format!("{FIRST}\n{junk}\n{LAST}\n"));
        prop_assert_eq!(outcome.events, first_and_last());
    }
}
