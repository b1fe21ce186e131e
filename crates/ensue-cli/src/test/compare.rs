//! Lines up what a step gave with what was expected of it.

use similar::algorithms::{Capture, Replace, myers};
use similar::{DiffOp, DiffTag};

use super::lines::Edits;
use super::outcome::Outcome;
use super::script::Step;

pub struct Difference<'a> {
    expected: &'a [Outcome],
    given: &'a [Outcome],
    runs: Vec<DiffOp>,
}

/// Equal to the expectations that it meets.
struct Given<'a>(&'a Outcome);

impl PartialEq<Outcome> for Given<'_> {
    fn eq(&self, expected: &Outcome) -> bool {
        self.0.meets(expected)
    }
}

impl<'a> Difference<'a> {
    pub fn between(expected: &'a [Outcome], given: &'a [Outcome]) -> Self {
        let (mut runs, comparable) = (Replace::new(Capture::new()), given.iter().map(Given).collect::<Vec<_>>());
        let Ok(()) = myers::diff(&mut runs, expected, 0..expected.len(), &comparable, 0..given.len());
        Self { expected, given, runs: runs.into_inner().into_ops() }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.iter().all(|run| run.tag() == DiffTag::Equal)
    }

    /// As a diff of the test file would look, under the step's own line.
    pub fn show(&self, step: &str) -> String {
        let mut lines = vec![format!("  {step}")];
        let mut add =
            |sign, outcomes: &[Outcome]| lines.extend(outcomes.iter().map(|it| format!("{sign} > {}", it.text)));
        for (tag, expected, given) in self.runs.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                add(' ', &self.expected[expected]);
            } else {
                add('-', &self.expected[expected]);
                add('+', &self.given[given]);
            }
        }
        lines.join("\n")
    }

    /// Makes the step expect what it gave. A new line takes the place of an old one, so comments stay by their lines.
    pub fn mend(&self, step: &Step, edits: &mut Edits) {
        let mut previous_line = step.last_line;
        for (tag, expected, given) in self.runs.iter().map(DiffOp::as_tag_tuple) {
            let given = if tag == DiffTag::Equal { &[] } else { &self.given[given] };
            let mut new = given.iter().map(|outcome| format!("> {}", outcome.text));
            for lines in &step.expected_lines[expected] {
                previous_line = *lines.end();
                if tag != DiffTag::Equal {
                    edits.remove(lines.clone());
                }
                new.by_ref().take(1).for_each(|text| edits.add_after(previous_line, text));
            }
            new.for_each(|text| edits.add_after(previous_line, text));
        }
    }
}
