//! Joins the two languages' compilers, so that each sees the other's event types.

use std::collections::BTreeSet;
use std::sync::Arc;

use ensue_epl::{Parameters, RemoveError};
use ensue_model::assist::Suggestion;
use ensue_model::plan::Module;
use ensue_model::{Calendar, Diagnostic, Schema, Span};
use ensue_monitor::is_monitor_text;

/// What is deployed. EPL's catalog also lists the monitor files, with their schemas and what they need, so it alone
/// knows which names are taken, which types accept events and which modules are in use.
#[derive(Clone)]
pub(crate) struct Compiler {
    pub epl: ensue_epl::Catalog,
    pub monitors: ensue_monitor::Catalog,
}

pub(crate) enum Compiled {
    Epl(ensue_epl::Compiled),
    Monitors(ensue_monitor::Compiled),
}

struct EplStreams<'a>(&'a ensue_epl::Catalog);

impl Compiler {
    pub fn new(calendar: Calendar) -> Self {
        Self {
            epl: ensue_epl::Catalog::new(calendar, ensue_engine::declared_windows()),
            monitors: ensue_monitor::Catalog::default(),
        }
    }

    pub fn compile(&self, name: &str, text: &str, parameters: &Parameters) -> Result<Compiled, Vec<Diagnostic>> {
        if !is_monitor_text(name, text) {
            return self.epl.compile(name, text, parameters).map(Compiled::Epl);
        }
        if *parameters != Parameters::default() {
            return Err(vec![Diagnostic::error(
                "invalid",
                Span::default(),
                "monitors take no substitution parameters",
            )]);
        }
        self.monitors.compile(name, text, &EplStreams(&self.epl)).map(Compiled::Monitors)
    }

    pub fn add(&mut self, name: &str, compiled: &Compiled) {
        match compiled {
            Compiled::Epl(compiled) => self.epl.add(compiled),
            Compiled::Monitors(compiled) => {
                self.monitors.add(compiled);
                self.epl.add_foreign(name, compiled.schemas(), compiled.needs.clone());
            }
        }
    }

    pub fn remove(&mut self, name: &str) -> Result<(), RemoveError> {
        self.epl.remove(name).map(|()| self.monitors.remove(name))
    }

    /// Forgets the module, if it is deployed, and all that rely on it.
    pub fn remove_with_users(&mut self, name: &str) {
        let mut doomed = vec![name.to_owned()];
        while let Some(name) = doomed.pop() {
            if let Err(RemoveError::InUse { deployment, user }) = self.remove(&name) {
                doomed.extend([deployment, user]);
            }
        }
    }

    /// What can be written in place of a part of the text.
    pub fn suggest(&self, name: &str, text: &str, word: Span) -> Vec<Suggestion> {
        let (before, after) = (&text[..word.start], &text[word.end..]);
        if is_monitor_text(name, text) {
            self.monitors.suggest(before, after, &EplStreams(&self.epl))
        } else {
            self.epl.suggest(name, before, after)
        }
    }
}

impl Compiled {
    pub fn plan(&self) -> &Module {
        match self {
            Self::Epl(compiled) => &compiled.plan,
            Self::Monitors(compiled) => &compiled.plan,
        }
    }

    /// The text to keep for it, if that is not the one that was given.
    pub fn take_pinned_text(&mut self) -> Option<String> {
        if let Self::Epl(compiled) = self { Some(std::mem::take(&mut compiled.text)) } else { None }
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(match self {
            Self::Epl(compiled) => &mut compiled.warnings,
            Self::Monitors(compiled) => &mut compiled.warnings,
        })
    }

    /// The modules whose declarations it uses.
    pub fn needs(&self) -> &BTreeSet<Arc<str>> {
        match self {
            Self::Epl(compiled) => &compiled.needs,
            Self::Monitors(compiled) => &compiled.needs,
        }
    }

    pub fn schemas(&self) -> Vec<Schema> {
        match self {
            Self::Epl(compiled) => compiled.schemas().collect(),
            Self::Monitors(compiled) => compiled.schemas().collect(),
        }
    }
}

impl ensue_monitor::Streams for EplStreams<'_> {
    fn named(&self, name: &str) -> Option<(Schema, Arc<str>)> {
        self.0.stream(name)
    }

    fn names(&self) -> Vec<String> {
        self.0.streams().map(|schema| schema.name.clone()).collect()
    }
}
