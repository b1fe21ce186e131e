use proptest::prelude::*;

use super::*;

#[test]
fn every_kind_of_value_survives_a_sort_on_disk() {
    let inner = schema("Inner", &[("flag", Type::Bool)]);
    #[rustfmt::skip]
    let all = schema("All", &[
        ("t", Type::Long), ("f", Type::Float), ("b", Type::BigInt), ("d", Type::Decimal), ("s", Type::String),
        ("m", Type::Map), ("e", Type::Event(inner).array()),
    ]);
    let text = "é".repeat(100_000);
    let record = |time| {
        format!(
            r#"{{"t":{time},"f":0.1,"b":-123456789012345678901,"d":1.10,"s":"{text}","m":{{"k":[0.5,null]}},"e":[{{"flag":true}}]}}"#
        )
    };
    let files = Files::of(&[[3, 1, 4, 2].map(record).join("\n").as_bytes()], Some("All"));
    let outcome = files.drain(Feed::new(files.inputs.clone(), timed(), vec![all]).with_sort_budget(1));
    assert!(outcome == clean(&[1, 2, 3, 4].map(|time| format!("{time} {}", record(time)))));
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn files_come_out_as_a_stable_sort_of_them_all(
        files in prop::collection::vec((any::<bool>(), prop::collection::vec(0..500_i64, 0..10_000)), 1..4),
        budget in prop::sample::select(vec![1, 400_000, usize::MAX]),
    ) {
        let (mut contents, mut expected) = (Vec::new(), Vec::new());
        for (is_ordered, mut times) in files {
            if is_ordered {
                times.sort_unstable();
            }
            let mut content = "t,item,price\n".to_owned();
            for time in times {
                content += &format!("{time},a,{}\n", expected.len());
                expected.push((time, sold(time, "a", expected.len() as f64)));
            }
            contents.push(content);
        }
        expected.sort_by_key(|(time, _)| *time);
        let expected: Vec<_> = expected.into_iter().map(|(_, event)| event).collect();

        let files = Files::of(&contents.iter().map(String::as_bytes).collect::<Vec<_>>(), Some("Sale"));
        let outcome = files.drain(Feed::new(files.inputs.clone(), timed(), vec![sale()]).with_sort_budget(budget));
        prop_assert!(outcome == clean(&expected));
    }
}
