//! Data windows, and how several on one stream combine.

use std::mem::{replace, take};

use ensue_model::plan::{Aggregate, BatchOptions, Expr, SortKey, Window, WindowArguments, WindowKind, WindowParameter};
use ensue_model::{Schema, Type, Value};

use super::errors::{Checked, Errors, all, bad_arguments, invalid, mistyped, unsupported};
use super::held::ordered;
use super::scope::{Aggregation, Binding, Frame, Scope, integer};
use super::{Checker, window_names};
use crate::ast::{self, Name, View};

impl Checker<'_> {
    /// The window that the views make together, and the schema of the rows that come out of it.
    pub(super) fn windows(
        &mut self,
        views: &[View],
        union: bool,
        alias: Option<&Name>,
        mut schema: Schema,
    ) -> Checked<(Option<Window>, Schema)> {
        let (mut windows, mut group): (Vec<Window>, Option<&View>) = (Vec::new(), None);
        let (mut keys, mut derived) = (Vec::new(), false);
        for (at, view) in views.iter().enumerate() {
            let (name, takes) = window_names::known(view, self.catalog)?;
            let misuse = || bad_arguments(view.span, format!("`{name}` takes {takes}"));
            let scope = Scope::of_row("a window", alias, schema).without_tables();
            match name {
                "groupwin" if at > 0 => {
                    return Err(invalid(view.span, "`groupwin` comes once, before the other windows"));
                }
                "groupwin" if views.len() == 1 => return Err(invalid(view.span, "`groupwin` needs a window after it")),
                "groupwin" => {
                    (group, keys) = (Some(view), self.window_keys(&view.arguments, &scope, misuse)?);
                    all(keys.iter().zip(&view.arguments).map(|(key, written)| require_typed(key.clone(), written)))?;
                }
                "merge" if group.take().is_none_or(|group| printed(group) != printed(view)) => return Err(misuse()),
                "merge" => {
                    windows = self.grouped(take(&mut keys), combine(windows, union, view)?, view)?.into_iter().collect()
                }
                "size" | "uni" | "linest" | "correl" | "weighted_avg" => {
                    let over = combine(take(&mut windows), union, view)?;
                    let passed = group.map_or(&[][..], |group| &group.arguments);
                    let (window, row) = self.derived(name, view, over, passed, &scope, misuse)?;
                    (windows, schema, derived) = (vec![window], row, true);
                }
                // It holds the one row that the derived value has already.
                "lastevent" if derived && group.is_none() && keys.is_empty() => {}
                _ if derived => {
                    let instead = "insert the derived rows into a stream, and put the window on that";
                    return Err(unsupported(view.span, "a data window cannot follow a derived value", instead));
                }
                _ if views[..at].iter().any(|earlier| earlier.name.is("merge")) => {
                    return Err(invalid(view.span, "a data window cannot follow `merge`"));
                }
                _ => windows.push(self.data_window(name, view, schema, &scope)?.ok_or_else(misuse)?),
            }
        }
        let Some(last) = views.last() else { return Ok((None, schema)) };
        let window = combine(windows, union, last)?;
        Ok((if group.is_some() { self.grouped(keys, window, last)? } else { window }, schema))
    }

    fn grouped(&mut self, keys: Vec<Expr>, each: Option<Window>, view: &View) -> Checked<Option<Window>> {
        let each = Box::new(each.ok_or_else(|| invalid(view.span, "`groupwin` needs a window after it"))?);
        let constant = |ticks: Option<Expr>| ticks?.as_constant()?.as_int();
        let aged = constant(self.reclaim_hint("reclaim_group_aged")?);
        let reclaim = aged.zip(constant(self.reclaim_hint("reclaim_group_freq")?).or(aged));
        Ok(Some(Window::Grouped { keys, each, reclaim }))
    }

    /// `None` if the arguments are not what the window takes.
    fn data_window(&mut self, name: &str, view: &View, schema: Schema, event: &Scope) -> Checked<Option<Window>> {
        let fixed = &Scope::empty("a window");
        let no_keys = || bad_arguments(view.span, format!("`{name}` takes one or more keys"));
        Ok(Some(match (name, &view.arguments[..]) {
            ("keepall", []) => {
                self.warn_of_keepall(view.span);
                Window::KeepAll
            }
            ("lastevent", []) => Window::Length(integer(1)),
            ("firstevent", []) => Window::FirstLength(integer(1)),
            ("length", [size]) => Window::Length(self.window_size(size)?),
            ("length_batch", [size]) => Window::LengthBatch(self.window_size(size)?),
            ("firstlength", [size]) => Window::FirstLength(self.window_size(size)?),
            ("time", [period]) => Window::Time(self.positive_period(period, fixed)?),
            ("time_accum", [period]) => Window::TimeAccumulate(self.positive_period(period, fixed)?),
            ("firsttime", [period]) => Window::FirstTime(self.positive_period(period, fixed)?),
            ("time_batch", [period, rest @ ..]) => return self.time_batch(period, None, rest),
            ("time_length_batch", [period, size, rest @ ..]) => return self.time_batch(period, Some(size), rest),
            ("ext_timed", [timestamp, period]) => Window::ExternallyTimed {
                timestamp: require_varying(self.timestamp(timestamp, event)?, timestamp)?,
                period: self.positive_period(period, fixed)?,
            },
            ("ext_timed_batch", [timestamp, period, reference @ ..]) if reference.len() < 2 => {
                Window::ExternallyTimedBatch {
                    timestamp: self.timestamp(timestamp, event)?,
                    period: self.positive_period(period, fixed)?,
                    reference: reference.first().map(|reference| self.integer(reference, fixed)).transpose()?,
                }
            }
            ("unique", keys) => Window::Unique(self.window_keys(keys, event, no_keys)?),
            ("firstunique", keys) => Window::FirstUnique(self.window_keys(keys, event, no_keys)?),
            ("rank", arguments) => return self.rank(arguments, event),
            ("expr", [holds]) => {
                let (holds, aggregates) = self.expiry(holds, schema)?;
                Window::Expression { holds, aggregates }
            }
            ("expr_batch", [releases, flag @ ..]) => {
                let includes_trigger = match &self.exprs(flag, fixed)?[..] {
                    [] => true,
                    [flag] if let Some(Value::Bool(flag)) = flag.as_constant() => *flag,
                    _ => return Ok(None),
                };
                let (releases, aggregates) = self.expiry(releases, schema)?;
                Window::ExpressionBatch { releases, aggregates, includes_trigger }
            }
            _ if let Some(kind) = self.catalog.windows.iter().find(|kind| kind.name.word() == name) => {
                return self.declared_window(kind, &view.arguments, event);
            }
            _ => return Ok(None),
        }))
    }

    fn declared_window(
        &mut self,
        kind: &'static WindowKind,
        written: &[ast::Expr],
        event: &Scope,
    ) -> Checked<Option<Window>> {
        let takes_more = matches!(kind.parameters, [.., WindowParameter::SortKeys]);
        if written.len() < kind.parameters.len() || (written.len() > kind.parameters.len() && !takes_more) {
            return Ok(None);
        }
        let mut arguments = WindowArguments::default();
        let WindowArguments { values, periods, order } = &mut arguments;
        for (at, (parameter, argument)) in kind.parameters.iter().zip(written).enumerate() {
            match *parameter {
                WindowParameter::Size => values.push(self.window_size(argument)?),
                WindowParameter::Period => periods.push(self.period(argument, &Scope::empty("a window"))?),
                WindowParameter::Timestamp => values.push(self.timestamp(argument, event)?),
                WindowParameter::Value(wanted) => {
                    values.push(self.typed(argument, event, |ty| ty == wanted, &format!("a {wanted}"))?)
                }
                WindowParameter::SortKeys => *order = self.sort_keys(&written[at..], event)?,
            }
        }
        Ok(Some(Window::Declared(kind, arguments)))
    }

    fn time_batch(
        &mut self,
        period: &ast::Expr,
        size: Option<&ast::Expr>,
        rest: &[ast::Expr],
    ) -> Checked<Option<Window>> {
        let fixed = &Scope::empty("a window");
        let (period, size) =
            (self.positive_period(period, fixed)?, size.map(|size| self.window_size(size)).transpose()?);
        let (mut rest, mut options) =
            (self.exprs(rest, fixed)?.into_iter().zip(rest).collect::<Vec<_>>(), BatchOptions::default());
        if let Some((keywords, written)) = rest.pop_if(|(last, _)| last.ty == Type::String) {
            let Some(keywords) = keywords.as_constant().and_then(Value::as_str) else { return Ok(None) };
            for keyword in keywords.split(',').map(str::trim).filter(|keyword| !keyword.is_empty()) {
                match &*keyword.to_uppercase() {
                    "FORCE_UPDATE" => options.force_update = true,
                    "START_EAGER" => options.start_eager = true,
                    _ => {
                        return Err(bad_arguments(
                            written.span,
                            "the flow keywords are `FORCE_UPDATE` and `START_EAGER`",
                        ));
                    }
                }
            }
        }
        let reference = rest.pop_if(|(last, _)| size.is_none() && last.ty.is_integer()).map(|(reference, _)| reference);
        Ok(rest.is_empty().then_some(Window::TimeBatch { period, size, reference, options }))
    }

    /// The size is the first argument that reads no property.
    fn rank(&mut self, arguments: &[ast::Expr], event: &Scope) -> Checked<Option<Window>> {
        let fixed = &Scope::empty("a window");
        let at = arguments.iter().position(|argument| self.expr(argument, fixed).is_ok());
        let Some(at) = at.filter(|&at| at > 0 && at + 1 < arguments.len()) else { return Ok(None) };
        let (unique, size) = (self.exprs(&arguments[..at], event)?, self.window_size(&arguments[at])?);
        Ok(Some(Window::Rank { unique, size, order: self.sort_keys(&arguments[at + 1..], event)? }))
    }

    fn window_size(&mut self, size: &ast::Expr) -> Checked<Expr> {
        let scope = &Scope::empty("a window");
        self.int(size, scope).and_then(|_| self.size(size, scope))
    }

    fn timestamp(&mut self, written: &ast::Expr, event: &Scope) -> Checked<Expr> {
        self.truncated(written, event, "a timestamp")
    }

    fn window_keys(
        &mut self,
        keys: &[ast::Expr],
        event: &Scope,
        misuse: impl FnOnce() -> Errors,
    ) -> Checked<Vec<Expr>> {
        if keys.is_empty() {
            return Err(misuse());
        }
        all(keys.iter().map(|key| require_varying(self.expr(key, event)?, key)))
    }

    fn sort_keys(&mut self, keys: &[ast::Expr], event: &Scope) -> Checked<Vec<SortKey>> {
        all(keys
            .iter()
            .map(ordered)
            .map(|(key, descending)| Ok(SortKey { key: require_varying(self.expr(key, event)?, key)?, descending })))
    }

    /// The condition of an expression window, and its aggregates.
    fn expiry(&mut self, condition: &ast::Expr, schema: Schema) -> Checked<(Expr, Vec<Aggregate>)> {
        let (event, frame) = (Type::Event(schema), Frame::new());
        let built_in = [
            ("current_count", Type::Int),
            ("expired_count", Type::Int),
            ("oldest_timestamp", Type::Long),
            ("newest_timestamp", Type::Long),
            ("oldest_event", event),
            ("newest_event", event),
        ];
        let scope = Scope::empty("a window")
            .without_tables()
            .with_slots(built_in)
            .with_sources(frame, vec![Binding::row(None, frame, schema).stored(0)]);
        let outer = take(&mut self.statement.aggregates);
        let condition = self.boolean(condition, &Scope { aggregation: Aggregation::Rows(vec![frame]), ..scope });
        let aggregates = replace(&mut self.statement.aggregates, outer).list;
        Ok((condition?, aggregates))
    }
}

fn combine(mut windows: Vec<Window>, union: bool, view: &View) -> Checked<Option<Window>> {
    match windows.len() {
        0 | 1 => Ok(windows.pop()),
        _ if union => Ok(Some(Window::Union(windows))),
        _ if windows.iter().filter(|window| window.releases_batches()).count() > 1 => {
            Err(invalid(view.span, "a stream can have only one batch window"))
        }
        _ => Ok(Some(Window::Intersection(windows))),
    }
}

pub fn require_varying(value: Expr, written: &ast::Expr) -> Checked<Expr> {
    if value.as_constant().is_none() {
        Ok(value)
    } else {
        Err(invalid(written.span, "this must depend on the event, but it is a constant"))
    }
}

pub fn require_typed(value: Expr, written: &ast::Expr) -> Checked<Expr> {
    if value.ty == Type::Null { Err(mistyped(written.span, "this is always null, and has no type")) } else { Ok(value) }
}

fn printed(view: &View) -> Vec<String> {
    view.arguments.iter().map(|argument| format!("{argument:#}")).collect()
}
