//! Windows that the engine declares beside their code. The compilers know nothing else of them.

use super::{Expr, Period, Reporting, SortKey};
use crate::Type;

/// How a window is written, for messages and editors.
#[derive(Debug)]
pub struct WindowName {
    /// Of the old spelling, such as `.win:time(…)`.
    pub namespace: &'static str,
    /// Its name, and then its arguments in brackets.
    pub usage: &'static str,
    /// Those arguments in words.
    pub takes: &'static str,
    pub help: &'static str,
}

#[derive(Debug)]
pub struct WindowKind {
    pub name: WindowName,
    pub parameters: &'static [WindowParameter],
    pub reporting: Reporting,
    /// Whether `prev` can count back through it.
    pub has_order: bool,
    /// Otherwise only an event makes it report anything.
    pub uses_clock: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum WindowParameter {
    /// A number of events.
    Size,
    Period,
    /// A time that the event has.
    Timestamp,
    /// A value of the event, of just that type.
    Value(Type),
    /// All the remaining arguments, and at least one: values of the event, each ascending or descending.
    SortKeys,
}

/// Each list is in the order of the parameters.
#[derive(Clone, Debug, Default)]
pub struct WindowArguments {
    /// The sizes, timestamps and values.
    pub values: Vec<Expr>,
    pub periods: Vec<Period>,
    pub order: Vec<SortKey>,
}

impl WindowName {
    pub fn word(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }
}
