//! `ensue test` itself: what it reports, and what `--update` writes.

use std::fs;
use std::process::Command;

const RULES: &str = "deploy\n  create schema T(n int);\n  @name('s') select irstream n from T#length(1)\n";

/// Calls `ensue test` among the files. Gives the exit status, standard error, and the first file afterwards.
fn test(files: &[(&str, &str)], arguments: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_ensue"));
    let output = command.current_dir(&folder).arg("test").args(arguments.split(' ')).output().unwrap();
    let first = fs::read_to_string(folder.path().join(files[0].0)).unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), first)
}

#[test]
fn a_difference_is_shown_at_its_step() {
    let file = format!(
        "{RULES}case two\nsend T [1]\n> insert s {{\"n\":1}}\nsend T [2]\n> insert s {{\"n\":3}}\n> remove s {{\"n\":1}}\n"
    );
    let report = r#"a.test:7: the output (+) is not as expected (-) in case `two`
  send T [2]
- > insert s {"n":3}
+ > insert s {"n":2}
  > remove s {"n":1}

0 passed, 1 failed
"#;
    assert_eq!(test(&[("a.test", &file)], "a.test"), (1, report.to_owned(), file));
}

#[test]
fn rows_are_compared_by_value_and_to_the_last_digit() {
    let status = |row| {
        let file = format!("query select 2.0 as a, cast('0.10000000000000000001', BigDecimal) as b\n> row {row}");
        test(&[("a.test", &file)], "a.test").0
    };
    assert_eq!(status(r#"{"b": 0.10000000000000000001, "a": 2}"#), 0);
    assert_eq!(status(r#"{"a": 2, "b": 0.1}"#), 1);
    assert_eq!(status(r#"{"a": 2}"#), 1);
}

#[test]
fn an_update_changes_only_the_expectations_that_differ() {
    let before = "send T [1]\n\n# next\nsend T [2]\n# in\n> insert s {\"n\":9}\n# out\n>  remove s { \"n\": 1 }\nat 5s\n> row {}\nsend T [3]";
    let after = "send T [1]\n> insert s {\"n\":1}\n\n# next\nsend T [2]\n# in\n> insert s {\"n\":2}\n# out\n>  remove s { \"n\": 1 }\nat 5s\n\
                 send T [3]\n> insert s {\"n\":3}\n> remove s {\"n\":2}\n";
    let [before, after] = [before, after].map(|steps| format!("\u{feff}{RULES}{steps}"));
    assert_eq!(
        test(&[("a.test", &before)], "--update a.test"),
        (0, "0 passed, 0 failed, 1 updated\n".into(), after.clone())
    );
    assert_eq!(test(&[("a.test", &after)], "a.test").0, 0);
}

#[test]
fn only_marked_blocks_of_markdown_run_and_they_keep_their_margins() {
    let page = |row: &str| {
        format!(
            "# Title\n\n> A quote\n\n```sql\nselect\n```\n\n- item\n\n  ```ensue-test\n  query select 1 as n\n{row}\n  ```\n"
        )
    };
    for ending in ["\n", "\r\n"] {
        let [before, after] = ["", "  > row {\"n\":1}\n"].map(|row| page(row).replace('\n', ending));
        assert!(test(&[("a.md", &before)], "a.md").1.starts_with("a.md:12: "));
        assert_eq!(test(&[("a.md", &before)], "--update a.md").2, after);
    }
}

#[test]
fn an_unexpected_refusal_is_placed_in_the_file_and_never_recorded() {
    let file = format!("{RULES}case typo\ndeploy select m from T\n");
    let (status, report, after) = test(&[("a.test", &file)], "--update a.test");
    assert_eq!((status, after), (1, file));
    assert!(
        report.contains("a.test:5: the step was refused in case `typo`") && report.contains("a.test:5:15"),
        "{report}"
    );
}

#[test]
fn an_expected_error_must_happen_and_hold_the_words_given() {
    let status = |steps: &str| test(&[("a.test", &format!("{RULES}{steps}"))], "a.test").0;
    assert_eq!(status("deploy select m from T\n> error unknown-property"), 0);
    assert_eq!(status("deploy select m from T\n> error type-mismatch"), 1);
    assert_eq!(status("deploy select n from T\n> error"), 1);
}

#[test]
fn every_mistake_of_a_malformed_file_is_placed() {
    let deep = format!("send T {}{}", "[".repeat(50_000), "]".repeat(50_000));
    let lines =
        ["> row {}", "sned T", "send T {n: 1}", "at noon", "deploy", "include none.epl", "set speed 3", "case", &deep];
    let (status, report, _) = test(&[("a.test", &lines.join("\n"))], "a.test");
    let places: Vec<_> = report.lines().filter_map(|line| Some(line.split_once(": error: ")?.0)).collect();
    assert_eq!(places, (1..=lines.len()).map(|line| format!("a.test:{line}")).collect::<Vec<_>>(), "{report}");
    assert_eq!(status, 1);
}

#[test]
fn folders_are_searched_and_rules_are_found_beside_the_test() {
    let files = [
        (
            "all/a/count.test",
            "include count.epl\ncase one\nsend T\n> insert c {\"n\":1}\ncase afresh\nsend T\n> insert c {\"n\":1}",
        ),
        ("all/a/count.epl", "create schema T(); @name('c') select count(*) as n from T"),
        ("all/notes.md", "No examples."),
        ("all/.hidden/broken.test", "nonsense"),
    ];
    let (status, report, _) = test(&files, "all");
    assert_eq!((status, report.as_str()), (0, "2 passed, 0 failed\n"));
    assert_eq!(test(&files, "all/notes.md").0, 2);
    assert_eq!(test(&files, "nowhere").0, 2);
}
