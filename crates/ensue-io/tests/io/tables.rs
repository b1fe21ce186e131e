use ensue_io::{DecimalMark, MAX_RECORD_BYTES, TimeUnit};
use proptest::prelude::*;

use super::*;

/// 2024-03-01 and 2024-03-14.
const FIRST: i64 = 1_709_251_200_000;
const SECOND: i64 = 1_710_374_400_000;

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let saved: [&[u8]; _] = [
        "t,item,price\n2024-03-01,café,1250.5\n2024-03-14,tea,2".as_bytes(),
        "\u{feff} T ,Item,PRICE\r\n2024-03-01, café ,1250.5\r\n\r\n,,\r\n2024-03-14,tea,2e0\r\n".as_bytes(),
        "t,item,price,\r2024/3/1,café,\"1,250.5\",\r2024/3/14,tea,2,\r".as_bytes(),
        "sep=;\nt;item;price\n01.03.2024;café;1.250,5\n14.03.2024;tea;2\n".as_bytes(),
        "Sales of March;;\nBy;me;\n;;\nt;item;price\n01/03/2024;café;1250,5\n14/03/2024;tea;2,000\n".as_bytes(),
        "  t   item price\n 3/1/2024  café 1250.5\n 3/14/2024 tea   2\n".as_bytes(),
        "price|t|more|item\n1250.5|1 Mar 2024|x|café\nprice|t|more|item\n2|14 Mar 2024|x|tea\n".as_bytes(),
        &[&[b'\n'; 300_000][..], "t,item,price\n2024-03-01,café,1250.5\n2024-03-14,tea,2".as_bytes()].concat(),
        &utf16("\u{feff}t\titem\tprice\r\n2024-03-01\tcafé\t1250.5\r\n2024-03-14\ttea\t2\r\n"),
    ];
    for content in saved {
        let expected = clean(&[sold(FIRST, "café", 1250.5), sold(SECOND, "tea", 2.0)]);
        assert_eq!(read(content), expected, "{}", String::from_utf8_lossy(content));
    }
}

#[test]
fn bad_rows_are_named_and_the_rest_are_read() {
    let outcome =
        read(b"t,item,price\n1,\"two\nlines\",1\n2,b,cheap\n3,c\n4,\"d,1\n5,\xe9,1\n,f,1\n7,\"g\",1,1\n8,h,\n");
    assert_eq!(outcome.events, [sold(1, "two\nlines", 1.0), r#"8 {"t":8,"item":"h","price":null}"#.to_owned()]);
    let expected = [
        "a, line 4, column 3 (`price`): \"cheap\" is not a number",
        "a, line 5, column 3 (`price`): the header has 3 columns, and this row has 2",
        "a, line 6, column 2 (`item`): a quote opens this cell and is not closed at its end",
        "a, line 7, column 2 (`item`): the text is not UTF-8; name its encoding, as in --encoding windows-1252",
        "a, line 8, column 1 (`t`): the time is missing",
        "a, line 9, column 4: the header has 3 columns, and this row has 4",
    ];
    assert_eq!(outcome.rejected, expected);
}

#[test]
fn what_is_not_text_is_refused_whole() {
    let binary: Vec<u8> = (1..=255).collect();
    for (content, words) in
        [(&b"PK\x03\x04"[..], "save the table as CSV"), (b"t\0,\0", "utf-16le"), (&binary, "not text")]
    {
        assert!(read(content).refusal.unwrap().contains(words));
    }
}

#[test]
fn a_row_past_the_limit_is_rejected_alone() {
    let outcome = read(format!("t,item,price\n1,{},1\n2,b,1\n", "x".repeat(3 * MAX_RECORD_BYTES)));
    assert_eq!(outcome.events, [sold(2, "b", 1.0)]);
    assert_eq!(outcome.rejected, ["a, line 2: the record is longer than the limit of 8 MiB"]);
}

#[test]
fn a_whole_number_fits_an_integer_field_however_it_is_spelt() {
    let outcome = read_as(schema("N", &[("n", Type::Int)]), Options::default(), "n\n60.0\n2e+08\n007\nNA\n1.5\n3e9\n");
    assert_eq!(outcome.events, [r#"0 {"n":60}"#, r#"0 {"n":200000000}"#, r#"0 {"n":7}"#, r#"0 {"n":null}"#]);
    assert_eq!(outcome.rejected[1], "a, line 7, column 1 (`n`): \"3e9\" does not fit the type int");
}

#[test]
fn a_field_with_no_column_is_refused_with_its_near_misses() {
    let refusal = read("t,item,prize,size\n1,a,1,1\n").refusal.unwrap();
    assert_eq!(refusal, "a: the field `price` of Sale matches no column; did you mean `prize`?");
}

#[test]
fn what_has_two_meanings_is_refused_until_an_option_settles_it() {
    let dates = "t,item,price\n01/03/2024,a,1\n";
    assert!(read(dates).refusal.unwrap().ends_with("give --time-format '%d/%m/%Y' or --time-format '%m/%d/%Y'"));
    let options = Options { time_format: "%d/%m/%Y".parse().ok(), ..timed() };
    assert_eq!(read_as(sale(), options, dates), clean(&[sold(FIRST, "a", 1.0)]));

    let numbers = "t;item;price\n1;a;1.250\n";
    assert!(read(numbers).refusal.unwrap().starts_with("a, line 2, column `price`: \"1.250\" could be 1.250 or 1250"));
    let options = Options { decimal_mark: Some(DecimalMark::Comma), ..timed() };
    assert_eq!(read_as(sale(), options, numbers), clean(&[sold(1, "a", 1250.0)]));

    let seconds = "t,item,price\n1709251200,a,1\n";
    assert!(read(seconds).refusal.unwrap().contains("--time-unit s"));
    let options = Options { time_unit: Some(TimeUnit::Seconds), ..timed() };
    assert_eq!(read_as(sale(), options, seconds), clean(&[sold(FIRST, "a", 1.0)]));
    assert!(read("t,item,price\n20240301,a,1\n").refusal.unwrap().contains("--time-format %Y%m%d"));
}

#[test]
fn only_columns_that_are_read_as_numbers_prove_a_decimal_mark() {
    assert_eq!(read("t,item,price\n1,\"2,5\",1.250\n"), clean(&[sold(1, "2,5", 1.25)]));
    assert_eq!(read("t,item,price,sizes\n1,a,1.250,\"38,40\"\n"), clean(&[sold(1, "a", 1.25)]));
}

#[test]
fn one_comma_or_dotted_dates_put_thousands_in_doubt() {
    for table in [
        "t,item,price\n1,a,1.250\n2,b,\"2,5\"\n",
        "t\titem\tprice\n14.03.2024\ta\t1.250\n",
        "t\titem\tprice\ttax\n1\ta\t1.250\t12,50\n",
    ] {
        assert!(read(table).refusal.unwrap().contains("could be 1.250 or 1250"), "{table}");
    }
    assert_eq!(read("t\titem\tprice\n2024.03.14\ta\t149.123\n"), clean(&[sold(SECOND, "a", 149.123)]));
}

#[test]
fn a_spreadsheet_s_missing_value_is_null() {
    assert_eq!(read("t,item,price\n1,#N/A,#N/A\n").events, [r##"1 {"t":1,"item":"#N/A","price":null}"##]);
}

#[test]
fn a_value_far_down_the_file_settles_those_above_it() {
    let outcome = read(format!("t;item;price\n{}14/03/2024;b;0,5\n", "01/03/2024;a;1.250\n".repeat(3000)));
    assert_eq!((&outcome.events[0], outcome.events.len()), (&sold(FIRST, "a", 1250.0), 3001));
}

#[test]
fn a_zone_applies_to_dates_that_name_none() {
    let options = Options { time_zone: Some(jiff::tz::TimeZone::fixed(jiff::tz::offset(1))), ..timed() };
    let outcome = read_as(sale(), options, "t,item,price\n2024-03-01 01:00,a,1\n2024-03-14T00:00Z,b,1\n");
    assert_eq!(outcome, clean(&[sold(FIRST, "a", 1.0), sold(SECOND, "b", 1.0)]));
}

#[test]
fn columns_can_be_named_for_a_table_with_no_header() {
    assert!(read("1,a,2\n").refusal.unwrap().contains("--columns"));
    let options = Options { columns: ["t", "item", "price"].map(String::from).into(), ..timed() };
    assert_eq!(read_as(sale(), options, "1,a,2\n"), clean(&[sold(1, "a", 2.0)]));
}

#[test]
fn a_type_field_picks_each_row_s_schema() {
    let files = Files::of(&[b"kind,t,item,price\nSale,1,a,2\nvisit,2,,\nSael,3,,\n"], None);
    let options = Options { type_field: Some("kind".to_owned()), ..timed() };
    let outcome = files.drain(Feed::new(files.inputs.clone(), options, vec![sale(), schema("Visit", &[])]));
    assert_eq!(outcome.events, [sold(1, "a", 2.0), "2 {}".to_owned()]);
    assert_eq!(outcome.rejected, ["a, line 4, column 1 (`kind`): no schema is named \"Sael\"; did you mean `Sale`?"]);
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Padding sends a row the long way.
    #[test]
    fn a_row_reads_the_same_the_quick_way_as_the_long_one(
        cells in prop::collection::vec(r#"|""|-?[0-9]{1,4}(\.[0-9]{0,2})?|"[0-9a,\n]{0,3}("")?"|[a \t1]{1,3}"#, 2..5),
        end in "\n|\r\n",
    ) {
        let read_padded = |padding| read(format!("t,item,price\n0,a,1\n{}{padding}{end}9999,b,x\n", cells.join(",")));
        prop_assert_eq!(read_padded(""), read_padded(" "));
    }

    #[test]
    fn a_damaged_row_takes_no_other_with_it(junk in "[,;\t a1.é-]{0,12}\"?[,a1]{0,4}") {
        let outcome = read(format!("t,item,price\n0,a,1\n{junk}\n999999999999,b,2\n"));
        prop_assert!(outcome.events.contains(&sold(0, "a", 1.0)), "{outcome:?}");
        prop_assert!(outcome.events.contains(&sold(999_999_999_999, "b", 2.0)), "{outcome:?}");
    }
}

#[test]
fn an_exact_number_has_at_most_a_thousand_digits() {
    let table = format!("n\n{}\n{}\n1e1000\n1e1001\n", "7".repeat(1000), "7".repeat(1001));
    let outcome = read_as(schema("E", &[("n", Type::Decimal)]), Options::default(), table);
    assert_eq!((outcome.events.len(), outcome.rejected.len()), (2, 2), "{:?}", outcome.rejected);
}
