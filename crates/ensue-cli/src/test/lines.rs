//! A test file as lines: which of them count, and the file with some of them changed.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// Marks the fenced blocks of a Markdown file that are run.
const INFO_STRING: &str = "ensue-test";

pub struct Source<'a> {
    pub path: &'a Path,
    byte_order_mark: &'a str,
    lines: Vec<Line<'a>>,
}

/// The three parts make up the whole line. A line that does not count is all margin.
struct Line<'a> {
    margin: &'a str,
    text: &'a str,
    ending: &'a str,
}

/// A line that is not indented, with the indented ones that follow it. Lines are numbered from 0.
pub struct Entry {
    pub lines: RangeInclusive<usize>,
    pub text: String,
}

#[derive(Default)]
pub struct Edits {
    removed: HashSet<usize>,
    added_after: HashMap<usize, Vec<String>>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, whole: &'a str) -> Self {
        let text = whole.trim_start_matches('\u{feff}');
        let counted = match path.extension() {
            Some(extension) if extension == "md" => examples(text),
            _ => std::iter::once(0..text.len()).collect(),
        };
        let (mut lines, mut start) = (Vec::new(), 0);
        for line in text.split_inclusive('\n') {
            let (content, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            let next = counted.get(counted.partition_point(|range| range.end <= start));
            let width = next.map_or(content.len(), |range| range.start.saturating_sub(start).min(content.len()));
            lines.push(Line { margin: &content[..width], text: &content[width..], ending });
            start += line.len();
        }
        Self { path, byte_order_mark: &whole[..whole.len() - text.len()], lines }
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}:{}", self.path.display(), line + 1)
    }

    pub fn text(&self, line: usize) -> &str {
        self.lines[line].text
    }

    /// Comments and empty lines inside an entry become empty lines of its text, so that its lines keep their numbers.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::<Entry>::new();
        for (number, &Line { text, .. }) in self.lines.iter().enumerate() {
            match entries.last_mut() {
                _ if text.trim().is_empty() || text.starts_with('#') => {}
                Some(entry) if text.starts_with(char::is_whitespace) => {
                    entry.text.extend(std::iter::repeat_n("\n", number - entry.lines.end()).chain([text]));
                    entry.lines = *entry.lines.start()..=number;
                }
                _ => entries.push(Entry { lines: number..=number, text: text.to_owned() }),
            }
        }
        entries
    }

    /// An added line takes the margin and the ending of the line that it follows.
    pub fn edited(&self, mut edits: Edits) -> String {
        let mut whole = self.byte_order_mark.to_owned();
        for (number, &Line { margin, text, ending }) in self.lines.iter().enumerate() {
            let added = edits.added_after.remove(&number).unwrap_or_default();
            let ending = if ending.is_empty() && !added.is_empty() { "\n" } else { ending };
            let stays = !edits.removed.contains(&number) || text.is_empty() || text.starts_with('#');
            for text in stays.then_some(text).into_iter().chain(added.iter().map(String::as_str)) {
                whole.extend([margin, text, ending]);
            }
        }
        whole
    }
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added_after.is_empty()
    }

    pub fn remove(&mut self, lines: RangeInclusive<usize>) {
        self.removed.extend(lines);
    }

    pub fn add_after(&mut self, line: usize, text: String) {
        self.added_after.entry(line).or_default().push(text);
    }
}

/// Where the contents of a Markdown text's examples are, in order.
fn examples(markdown: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut is_inside) = (Vec::new(), false);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                is_inside = info.split_whitespace().any(|word| word == INFO_STRING);
            }
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            Event::Text(_) if is_inside => ranges.push(range),
            _ => {}
        }
    }
    ranges
}
