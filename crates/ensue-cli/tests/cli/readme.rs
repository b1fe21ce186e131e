use super::*;

/// The contents of the first fenced block in that language.
fn block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split("```").find_map(|part| part.strip_prefix(language)?.strip_prefix('\n')).unwrap()
}

#[test]
fn the_first_command_runs_the_rule_and_prints_the_output_that_are_shown() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let readme = read("README.md");
    let arguments = block(&readme, "sh").strip_prefix("cargo run --release --").unwrap();
    assert!(read(arguments.split_whitespace().nth(1).unwrap()).contains(block(&readme, "sql")));

    // The page shows what a terminal gets.
    let outcome = outcome(command(&repository(), &format!("{arguments} --format table")));
    assert_eq!((outcome.status, &*(outcome.stdout + &outcome.stderr)), (0, block(&readme, "text")));
}
