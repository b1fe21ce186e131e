//! Parquet and Arrow as inputs.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, ListBuilder};
use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, Decimal128Array, DictionaryArray, Float32Array, Float64Array, Int64Array,
    RecordBatch, StringArray, StructArray, TimestampMicrosecondArray, TimestampSecondArray, UInt64Array,
};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use ensue_io::Options;
use ensue_model::Type;
use parquet::arrow::ArrowWriter;

use crate::{clean, read, read_as, schema, sold, timed};

fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// As Parquet, an Arrow file and an Arrow stream.
fn containers(table: &RecordBatch) -> [Vec<u8>; 3] {
    let mut parquet = ArrowWriter::try_new(Vec::new(), table.schema(), None).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &table.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    parquet.write(table).unwrap();
    file.write(table).and_then(|()| stream.write(table)).unwrap();
    [parquet.into_inner().unwrap(), file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

fn sales(times: ArrayRef, prices: ArrayRef) -> RecordBatch {
    let items: DictionaryArray<Int8Type> = ["tea", "é, \"x\""].into_iter().collect();
    let unused = BinaryArray::from_vec(vec![b"\xff", b""]);
    table([("Price ", prices), ("photo", Arc::new(unused)), ("T", times), ("item", Arc::new(items))])
}

fn plain_sales() -> RecordBatch {
    sales(Arc::new(Int64Array::from(vec![0, 86_400_000])), Arc::new(Float64Array::from(vec![1.5, 2.0])))
}

#[test]
fn any_type_that_holds_a_value_gives_the_same_event() {
    let times: [ArrayRef; _] = [
        Arc::new(Int64Array::from(vec![86_400_000, 0])),
        Arc::new(TimestampMicrosecondArray::from(vec![86_400_000_999, 0]).with_timezone("+02:00")),
        Arc::new(Date32Array::from(vec![1, 0])),
        Arc::new(StringArray::from(vec!["1970-01-02", "1970-01-01"])),
    ];
    let prices: [ArrayRef; _] = [
        Arc::new(Float64Array::from(vec![1.5, 2.0])),
        Arc::new(Float32Array::from(vec![1.5, 2.0])),
        Arc::new(Decimal128Array::from(vec![150, 200]).with_precision_and_scale(9, 2).unwrap()),
        Arc::new(StringArray::from(vec!["1,5", "2"])),
    ];
    for content in times.into_iter().zip(prices).flat_map(|(times, prices)| containers(&sales(times, prices))) {
        assert_eq!(read(content), clean(&[sold(0, "é, \"x\"", 2.0), sold(86_400_000, "tea", 1.5)]));
    }
}

#[test]
fn a_time_with_no_zone_is_local() {
    let prices = Arc::new(Float64Array::from(vec![1.5, 2.0]));
    let options = || Options { time_zone: Some(jiff::tz::TimeZone::fixed(jiff::tz::offset(1))), ..timed() };
    for content in containers(&sales(Arc::new(TimestampSecondArray::from(vec![3600, 3601])), prices)) {
        let expected = [sold(0, "tea", 1.5), sold(1000, "é, \"x\"", 2.0)];
        assert_eq!(read_as(crate::sale(), options(), content), clean(&expected));
    }
}

#[test]
fn lists_and_structs_are_arrays_and_events() {
    let mut sizes = ListBuilder::new(Int64Builder::new());
    sizes.append_value([Some(1), None]);
    let place = StructArray::try_from(vec![("X", Arc::new(Float64Array::from(vec![0.5])) as ArrayRef)]).unwrap();
    let point = Type::Event(schema("Point", &[("x", Type::Double)]));
    let order = schema("Order", &[("sizes", Type::Long.array()), ("place", point)]);
    for content in containers(&table([("sizes", Arc::new(sizes.finish())), ("place", Arc::new(place))])) {
        let expected = r#"0 {"sizes":[1,null],"place":{"x":0.5}}"#.to_owned();
        assert_eq!(read_as(order, Options::default(), content), clean(&[expected]));
    }
}

#[test]
fn a_value_that_does_not_fit_is_rejected_by_its_row() {
    for content in containers(&table([("size", Arc::new(UInt64Array::from(vec![7, u64::MAX])))])) {
        let outcome = read_as(schema("Order", &[("size", Type::Long)]), Options::default(), content);
        assert_eq!(outcome.events, [r#"0 {"size":7}"#]);
        assert!(outcome.rejected[0].starts_with("a, row 2, column 1 (`size`): "), "{outcome:?}");
    }
}

#[test]
fn a_column_that_is_missing_or_unreadable_is_refused() {
    for content in containers(&plain_sales()) {
        for (field, complaint) in [("prize", "matches no column"), ("photo", "cannot be read")] {
            let outcome = read_as(schema("Sale", &[(field, Type::String)]), Options::default(), &content);
            assert!(outcome.refusal.as_ref().is_some_and(|it| it.contains(complaint)), "{outcome:?}");
        }
    }
}

#[test]
fn a_file_that_is_cut_short_never_passes_for_whole() {
    for content in containers(&plain_sales()) {
        let outcome = read(&content[..content.len() - 20]);
        assert!(outcome.refusal.is_some() || !outcome.rejected.is_empty(), "{outcome:?}");
    }
}

#[test]
fn damage_gives_no_more_rows_than_there_were() {
    for content in containers(&plain_sales()) {
        for (place, byte) in (8..content.len()).step_by(3).zip([0xff, 0x7f, 1, 0].into_iter().cycle()) {
            let mut damaged = content.clone();
            damaged[place] = byte;
            assert!(read(damaged).events.len() <= 2);
        }
    }
}

#[test]
fn a_table_whose_first_column_is_named_like_the_mark_is_text() {
    assert_eq!(read("PAR1,t,item,price\n1,5,tea,2\n"), clean(&[sold(5, "tea", 2.0)]));
}

#[test]
fn the_last_day_of_the_calendar_is_a_value_but_no_time() {
    let end = schema("Term", &[("t", Type::Date(ensue_model::DateClass::Date))]);
    let texts = [b"t\n9999-12-31\n".to_vec(), br#"{"t":"9999-12-31"}"#.to_vec()];
    for content in containers(&table([("t", Arc::new(Date32Array::from(vec![2_932_896])))])).into_iter().chain(texts) {
        assert_eq!(read_as(end, Options::default(), &content), clean(&[r#"0 {"t":253402214400000}"#.to_owned()]));
        assert!(read_as(end, timed(), &content).rejected[0].contains("the clock's range"));
    }
}

#[test]
fn joined_streams_are_all_read_if_their_columns_agree() {
    let [.., stream] = containers(&plain_sales());
    let [.., other] = containers(&table([("n", Arc::new(Int64Array::from(vec![1])))]));
    let outcome = read_as(crate::sale(), Options::default(), [&stream[..], &stream, &other].concat());
    assert!(outcome.events.len() == 4 && outcome.rejected[0].contains("other columns"), "{outcome:?}");
}

/// The files are from pyarrow and Polars. In the first, a value was changed after its page's checksum was written.
#[test]
fn damage_is_told_from_what_is_not_supported() {
    for (content, complaint) in [
        (&include_bytes!("data/altered.parquet")[..], "checksum"),
        (include_bytes!("data/brotli.parquet"), "Brotli; write it with Snappy"),
        (include_bytes!("data/int128.arrow"), "a type that cannot be read"),
    ] {
        let outcome = read_as(schema("Count", &[("n", Type::Long)]), Options::default(), content);
        assert!(outcome.events.is_empty() && format!("{outcome:?}").contains(complaint), "{outcome:?}");
    }
}

#[test]
fn inference_tells_dates_from_whole_numbers() {
    let (counts, stamps) = (Int64Array::from(vec![1]), TimestampSecondArray::from(vec![1]));
    let columns =
        table([("n", Arc::new(counts)), ("a", Arc::new(stamps)), ("b", Arc::new(Date32Array::from(vec![1])))]);
    for content in containers(&columns).into_iter().chain([b"n,a,b\n1,1970-01-01 00:00:01,1970-01-02\n".to_vec()]) {
        let files = crate::Files::of(&[&content], Some("T"));
        assert_eq!(ensue_io::infer(&files.inputs, &Options::default()).unwrap().dates, ["a", "b"]);
    }
}

#[test]
fn a_row_that_expands_past_the_limit_is_rejected_alone() {
    let long = "x".repeat(ensue_io::MAX_RECORD_BYTES);
    let mut lists = ListBuilder::new(Int64Builder::new());
    [0, ensue_io::MAX_RECORD_BYTES / 2, 1].into_iter().for_each(|length| lists.append_value(vec![Some(0); length]));
    let table =
        table([("text", Arc::new(StringArray::from(vec![&*long, "", "a"]))), ("list", Arc::new(lists.finish()))]);
    let [parquet, ..] = containers(&table);
    let outcome =
        read_as(schema("E", &[("text", Type::String), ("list", Type::Long.array())]), Options::default(), parquet);
    assert_eq!(outcome.events, [r#"0 {"text":"a","list":[0]}"#]);
    assert!(
        matches!(&outcome.rejected[..], [one, two] if [one, two].iter().all(|it| it.contains("longer than the limit")))
    );
}

#[test]
fn a_parquet_schema_that_would_overflow_the_stack_is_refused() {
    // A version, and a list of 100,000 elements, each with a name and one child.
    let footer = [b"\x15\x02\x19\xfc\xa0\x8d\x06".to_vec(), b"\x35\x00\x18\x01a\x15\x02\x00".repeat(100_000)].concat();
    let file = [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert!(read(file).refusal.unwrap().contains("nest more than 64 deep"));
}

#[test]
fn parquet_whose_rows_would_fill_the_memory_is_refused_before_they_are_read() {
    const ITEMS: usize = 17 << 20;
    let item = Arc::new(arrow_schema::Field::new_list_field(arrow_schema::DataType::Boolean, false));
    let flags = Arc::new(arrow_array::BooleanArray::new(arrow_buffer::BooleanBuffer::new_unset(ITEMS), None));
    let list = arrow_array::ListArray::new(item, arrow_buffer::OffsetBuffer::from_lengths([ITEMS]), flags, None);
    let [parquet, ..] = containers(&table([("list", Arc::new(list))]));
    let outcome = read_as(schema("E", &[("list", Type::Bool.array())]), Options::default(), parquet);
    assert!(outcome.refusal.unwrap().contains("expand to more than 128 MiB"));
}
