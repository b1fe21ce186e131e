//! The windows that rules can name, with their help.

use ensue_model::plan::WindowName;

use super::errors::{Checked, error, unknown};
use crate::Catalog;
use crate::ast::View;

/// The commonest come first, as an editor offers them.
const WINDOWS: &[WindowName] = &[
    WindowName { namespace: "win", usage: "time(period)", takes: "a period", help: "Holds each event for that long." },
    WindowName { namespace: "win", usage: "length(n)", takes: "a size", help: "Holds the last `n` events." },
    WindowName {
        namespace: "std",
        usage: "unique(key, …)",
        takes: "one or more keys",
        help: "Holds the newest event for each key.",
    },
    WindowName {
        namespace: "win",
        usage: "time_batch(period [, reference] [, flow])",
        takes: "a period, and perhaps a reference time and flow keywords",
        help: "Releases a batch each period.",
    },
    WindowName {
        namespace: "win",
        usage: "length_batch(n)",
        takes: "a size",
        help: "Releases a batch at each `n`th event.",
    },
    WindowName {
        namespace: "win",
        usage: "time_length_batch(period, n [, flow])",
        takes: "a period, a size, and perhaps flow keywords",
        help: "Releases a batch after the period or `n` events, whichever comes first.",
    },
    WindowName {
        namespace: "std",
        usage: "groupwin(key, …)",
        takes: "one or more keys",
        help: "Keeps the windows after it apart for each key.",
    },
    WindowName {
        namespace: "std",
        usage: "merge(key, …)",
        takes: "the keys of the `groupwin` before it",
        help: "Ends the `groupwin` with the same keys.",
    },
    WindowName { namespace: "std", usage: "lastevent", takes: "no arguments", help: "Holds the newest event." },
    WindowName { namespace: "win", usage: "keepall", takes: "no arguments", help: "Holds every event, for ever." },
    WindowName {
        namespace: "win",
        usage: "time_accum(period)",
        takes: "a period",
        help: "Holds all events, until none has come for that long.",
    },
    WindowName {
        namespace: "win",
        usage: "ext_timed(t, period)",
        takes: "a timestamp and a period",
        help: "Holds the events whose timestamp `t` is within the period of the newest.",
    },
    WindowName {
        namespace: "win",
        usage: "ext_timed_batch(t, period [, reference])",
        takes: "a timestamp, a period, and perhaps a reference time",
        help: "Releases a batch when an event's `t` is past the batch's period.",
    },
    WindowName {
        namespace: "win",
        usage: "expr(condition)",
        takes: "a condition",
        help: "Holds the newest events; the oldest leave until the condition holds.",
    },
    WindowName {
        namespace: "win",
        usage: "expr_batch(condition [, includes last])",
        takes: "a condition, and perhaps whether the last event belongs to the batch",
        help: "Releases a batch when the condition holds.",
    },
    WindowName {
        namespace: "ext",
        usage: "rank(unique key, …, n, key [desc], …)",
        takes: "one or more unique keys, a size, and one or more sort keys",
        help: "Holds the first `n` in that order, of the newest for each unique key.",
    },
    WindowName {
        namespace: "std",
        usage: "firstevent",
        takes: "no arguments",
        help: "Holds the first event, and ignores the rest.",
    },
    WindowName {
        namespace: "std",
        usage: "firstunique(key, …)",
        takes: "one or more keys",
        help: "Holds the first event for each key, and ignores the rest.",
    },
    WindowName {
        namespace: "win",
        usage: "firstlength(n)",
        takes: "a size",
        help: "Holds the first `n` events, and ignores the rest.",
    },
    WindowName {
        namespace: "win",
        usage: "firsttime(period)",
        takes: "a period",
        help: "Holds the events of the first period, and ignores the rest.",
    },
    WindowName {
        namespace: "std",
        usage: "size",
        takes: "any properties to pass on",
        help: "One row, with the number of events as `size`.",
    },
    WindowName {
        namespace: "stat",
        usage: "uni(x)",
        takes: "a number",
        help: "One row of statistics: `datapoints`, `total`, `average`, `variance`, `stddev` and `stddevpa`.",
    },
    WindowName {
        namespace: "stat",
        usage: "weighted_avg(x, weight)",
        takes: "a number and its weight",
        help: "One row, with the weighted mean as `average`.",
    },
    WindowName {
        namespace: "stat",
        usage: "correl(x, y)",
        takes: "two numbers",
        help: "One row, with their `correlation`.",
    },
    WindowName {
        namespace: "stat",
        usage: "linest(x, y)",
        takes: "two numbers",
        help: "One row, with the `slope` and `YIntercept` of the line that fits best.",
    },
];

/// Those above, and those that the engine declares.
pub fn all(catalog: &Catalog) -> impl Iterator<Item = &'static WindowName> {
    WINDOWS.iter().chain(catalog.windows.iter().map(|kind| &kind.name))
}

/// The window's name in its usual spelling, and what it takes.
pub fn known(view: &View, catalog: &Catalog) -> Checked<(&'static str, &'static str)> {
    let found = all(catalog).find(|window| view.name.is(window.word()));
    let found =
        found.ok_or_else(|| unknown("unknown-window", "window", &view.name, all(catalog).map(WindowName::word)))?;
    let (namespace, name) = (found.namespace, found.word());
    match &view.namespace {
        Some(written) if !written.is(namespace) => {
            let message = format!("there is no window named `{}:{name}`", written.text);
            Err(error("unknown-window", written.span, message)
                .help(format!("write `#{name}` or `.{namespace}:{name}`")))
        }
        _ => Ok((name, found.takes)),
    }
}
