//! How to call what the checker itself knows, and what it gives. The other built-ins have their help beside their code.

use ensue_model::assist::{Suggestion, SuggestionKind};

use crate::Catalog;
use crate::check::window_names;

type Help = &'static [(&'static str, &'static str)];

pub fn suggestions(kind: SuggestionKind, table: Help) -> impl Iterator<Item = Suggestion> {
    table.iter().map(move |(usage, help)| Suggestion::new(kind, name_in(usage), usage).with_help(help))
}

pub fn windows(catalog: &Catalog) -> impl Iterator<Item = Suggestion> {
    window_names::all(catalog).map(|it| Suggestion::new(SuggestionKind::Window, it.word(), it.usage).with_help(it.help))
}

fn name_in(usage: &str) -> &str {
    usage.split_once('(').map_or(usage, |(name, _)| name)
}

pub const OBSERVERS: Help = &[
    ("timer:interval(period)", "Matches when that long has passed."),
    ("timer:at(minute, hour, day, month, weekday [, second])", "Matches at the crontab's next time."),
    ("timer:schedule(iso: 'R3/PT10M')", "Matches at the times of an ISO 8601 schedule."),
];

pub const GUARDS: Help = &[
    ("timer:within(period)", "Gives the pattern up after that long."),
    ("timer:withinmax(period, n)", "Gives the pattern up after that long, or after `n` matches."),
];

pub const FUNCTIONS: Help = &[
    ("count(* | x)", "How many events there are, or how many have an `x`."),
    ("sum(x)", "The sum over the window; null if there is no value."),
    ("avg(x)", "The mean over the window; null if there is no value."),
    ("min(x, …)", "The least over the window, or of several values."),
    ("max(x, …)", "The greatest over the window, or of several values."),
    ("median(x)", "The middle value over the window."),
    ("percentile(x, p)", "The value below which `p` percent lie."),
    ("stddev(x)", "The sample standard deviation."),
    ("avedev(x)", "The mean distance from the mean."),
    ("first(x [, n])", "`x` of the oldest event, or of the one `n` after it."),
    ("last(x [, n])", "`x` of the newest event, or of the one `n` before it."),
    ("nth(x, n)", "`x` of the event `n` before the newest."),
    ("window(* | x)", "All the events or values, oldest first."),
    ("sorted(key [desc], …)", "The events in that order."),
    ("maxby(x)", "The event with the greatest `x`."),
    ("minby(x)", "The event with the least `x`."),
    ("rate(period | t [, x])", "Events, or `x`, a second."),
    ("leaving()", "Whether any event has left the window."),
    ("countever(* | x)", "As `count`, heedless of events leaving."),
    ("firstever(x)", "As `first`, heedless of events leaving."),
    ("lastever(x)", "As `last`, heedless of events leaving."),
    ("maxever(x)", "As `max`, heedless of events leaving."),
    ("minever(x)", "As `min`, heedless of events leaving."),
    ("maxbyever(x)", "As `maxby`, heedless of events leaving."),
    ("minbyever(x)", "As `minby`, heedless of events leaving."),
    ("fmax(x, condition)", "The greatest among the events that meet the condition."),
    ("fmin(x, condition)", "The least among the events that meet the condition."),
    ("fmaxever(x, condition)", "As `fmax`, heedless of events leaving."),
    ("fminever(x, condition)", "As `fmin`, heedless of events leaving."),
    ("countMinSketch(settings)", "Declares a table's column that estimates how often each string was seen."),
    ("countMinSketchAdd(x)", "Adds a string to such a column, with `into table`."),
    ("coalesce(a, b, …)", "The first that is not null."),
    ("current_timestamp", "The clock's reading."),
    ("prev([n,] x)", "`x` of the event `n`, or one, before this in the window."),
    ("prevtail([n,] x)", "As `prev`, counted from the oldest."),
    ("prevwindow(x)", "All the window's values, newest first."),
    ("prevcount(x)", "How many events the window has."),
    ("prior(n, x)", "`x` of the event that came `n` earlier, with or without a window."),
    ("exists(x?)", "Whether a dynamic property is there, or a subquery has a row."),
    ("typeof(x)", "The name of the value's type."),
    ("istream()", "Whether the row is entering, rather than leaving."),
    ("grouping(key)", "1 if a row of a rollup is not grouped by the key, and otherwise 0."),
    ("grouping_id(key, …)", "The `grouping` of each key, as the bits of one number."),
    ("event_identity_equals(a, b)", "Whether the two are the very same event."),
    ("event_id([event])", "The number of an input event."),
    ("event_source([event])", "The source that an input event came from."),
    ("event_occurred([event])", "When an input event happened."),
    ("event_detected([event])", "When an input event was received."),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::check::{aggregate, call, input};

    fn names(table: super::Help) -> BTreeSet<String> {
        table.iter().map(|(usage, _)| super::name_in(usage).to_lowercase()).collect()
    }

    #[test]
    fn all_that_the_checker_knows_has_help() {
        let functions = aggregate::AGGREGATES.split(' ').chain(call::FUNCTIONS.split(' '));
        let functions = functions.chain(input::HEADER_FUNCTIONS.map(|(name, ..)| name));
        assert_eq!(names(super::FUNCTIONS), functions.map(str::to_owned).collect());
    }
}
