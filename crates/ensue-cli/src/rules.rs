//! Rule files, read once and deployed into as many engines as a command needs.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use ensue::{Diagnostics, Engine, Error, Settings};

use crate::failure::{Failure, say};

pub struct Rules {
    /// The name and text of each module, in order of deployment.
    modules: Vec<(String, String)>,
}

/// The words that rules use, for matching them with the names of files and columns before the rules can be compiled.
#[derive(Default)]
pub struct Vocabulary {
    pub words: Spellings,
    /// Without those that are likely to be something else: a type, a function or a keyword.
    pub fields: Spellings,
    /// The names that follow `schema` or that monitors define, and those that follow `into` or `window`.
    pub declared: Vec<String>,
    pub derived: Vec<String>,
}

#[derive(Default)]
pub struct Spellings {
    exact: HashSet<String>,
    by_lowercase: HashMap<String, String>,
}

/// Those that are also common names of columns.
const KEYWORDS: [&str; 13] =
    ["select", "from", "where", "group", "order", "by", "as", "on", "in", "output", "limit", "pattern", "end"];

impl Rules {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Failure> {
        let read = |path: &PathBuf| match std::fs::read_to_string(path) {
            Ok(text) => Ok((path.display().to_string(), text)),
            Err(why) => Err(Failure::call(format!("cannot read {}: {why}", path.display()))),
        };
        Ok(Self { modules: paths.iter().map(read).collect::<Result<_, _>>()? })
    }

    /// These rules, after declarations that were made for them.
    pub fn after(&self, declarations: String) -> Self {
        Self {
            modules: [("inferred schemas".to_owned(), declarations)].into_iter().chain(self.modules.clone()).collect(),
        }
    }

    pub fn compiles(&self) -> bool {
        let mut engine = Engine::new();
        self.modules.iter().all(|(name, text)| engine.deploy(name, text).is_ok())
    }

    /// The event types that the rules read and nothing in them makes.
    pub fn undeclared_types(&self) -> Vec<String> {
        let mut undeclared = ensue::undeclared_types(&self.texts(false).collect::<Vec<_>>().join("\n;\n"));
        let defined: HashSet<_> = self.monitors_events().collect();
        undeclared.retain(|name| !defined.contains(name));
        undeclared
    }

    /// Those of monitors, or those of EPL.
    fn texts(&self, of_monitors: bool) -> impl Iterator<Item = &str> {
        let modules = self.modules.iter().filter(move |(name, text)| ensue::is_monitor_text(name, text) == of_monitors);
        modules.map(|(_, text)| text.as_str())
    }

    fn monitors_events(&self) -> impl Iterator<Item = String> {
        self.texts(true).flat_map(ensue::defined_events)
    }

    /// An engine that runs the rules. Errors are printed, and warnings too if `warns`.
    pub fn deploy(&self, settings: Settings, warns: bool) -> Result<Engine, Failure> {
        let show = |found: Diagnostics| say(found.render(io::stderr().is_terminal()) + "\n");
        let (mut engine, mut has_failed) = (Engine::with(settings), false);
        for (name, text) in &self.modules {
            match engine.deploy(name, text) {
                Ok(warnings) if warns && !warnings.items.is_empty() => show(warnings),
                Ok(_) => {}
                Err(Error::Rules(errors)) => {
                    show(errors);
                    has_failed = true;
                }
                Err(other) => return Err(Failure::call(other.to_string())),
            }
        }
        if has_failed { Err(Failure::Reported) } else { Ok(engine) }
    }

    pub fn vocabulary(&self) -> Vocabulary {
        let (mut vocabulary, mut previous) = (Vocabulary::default(), String::new());
        let all = || self.modules.iter().flat_map(|(_, text)| words(text));
        for (word, _) in all() {
            match previous.as_str() {
                "schema" | "view" => vocabulary.declared.push(word.to_owned()),
                "into" | "window" => vocabulary.derived.push(word.to_owned()),
                _ => {}
            }
            previous = word.to_lowercase();
            vocabulary.words.add(word);
        }
        vocabulary.declared.extend(self.monitors_events());
        let undeclared = self.undeclared_types();
        let types: HashSet<_> =
            undeclared.iter().chain(&vocabulary.declared).chain(&vocabulary.derived).map(String::as_str).collect();
        for (word, rest) in all() {
            let is_keyword = KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word));
            if !types.contains(word) && !rest.starts_with('(') && !is_keyword {
                vocabulary.fields.add(word);
            }
        }
        vocabulary
    }
}

impl Spellings {
    fn add(&mut self, word: &str) {
        if self.exact.insert(word.to_owned()) {
            self.by_lowercase.entry(word.to_lowercase()).or_insert_with(|| word.to_owned());
        }
    }

    /// The name in the letter case that the rules give it.
    pub fn respell(&self, name: &str) -> String {
        self.exact
            .get(name)
            .or_else(|| self.by_lowercase.get(&name.to_lowercase()))
            .map_or(name, |word| word)
            .to_owned()
    }
}

/// The names and keywords of a text, outside its comments and strings, each with the text after it.
fn words(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    const BRACKETS: [(&str, &str); 5] = [("//", "\n"), ("/*", "*/"), ("'", "'"), ("\"", "\""), ("`", "`")];
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        loop {
            if let Some((rest, close)) =
                BRACKETS.iter().find_map(|&(open, close)| Some((text.strip_prefix(open)?, close)))
            {
                let inside;
                (inside, text) = rest.split_once(close)?;
                if close == "`" {
                    return Some((inside, text));
                }
            } else if text.starts_with(is_in_word) {
                let word;
                (word, text) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
                return Some((word, text));
            } else {
                text = &text[text.chars().next()?.len_utf8()..];
            }
        }
    })
}

/// Replaces each module by itself, which keeps their order and must keep all their state. A replacement would start a
/// stopped statement again, so with one of those it does nothing.
pub fn replace_all(engine: &mut Engine) -> Result<(), Error> {
    let statements: Vec<_> = engine.statements().map(|statement| statement.id).collect();
    if statements.into_iter().any(|id| engine.usage(id).is_ok_and(|usage| usage.is_stopped)) {
        return Ok(());
    }
    let modules: Vec<_> = engine.modules().map(|(name, text)| (name.to_owned(), text.to_owned())).collect();
    modules.iter().try_for_each(|(name, text)| engine.replace(name, text, ensue::Replace::default()).map(|_| ()))
}
