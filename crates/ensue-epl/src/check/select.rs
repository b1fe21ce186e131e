//! A whole `select`: its sources, how they join, and the clauses after them.

use ensue_model::plan::{self, Body, Comparison, Expr, ExprKind, Join, JoinKind, Origin, Streams};
use ensue_model::{Field, Schema, Type};

use super::errors::{Checked, all, both, invalid, require_distinct, unsupported};
use super::projection::Purpose;
use super::scope::{Binding, Frame, Meaning, Scope};
use super::{Checker, Planned};
use crate::ast::{self, Operator};

const MOST_SOURCES: usize = 64;

impl Checker<'_> {
    pub(super) fn select(&mut self, select: &ast::Select) -> Checked<Planned> {
        self.require_allowed_clauses(select)?;
        let mut sources = all(select.sources.iter().map(|source| self.source(source)))?;
        if let Some(recognize) = &select.recognize {
            let [source] = &mut sources[..] else {
                return Err(invalid(recognize.span, "`match_recognize` cannot be used in a join"));
            };
            let (pattern, schema) = self.recognize(recognize, select.sources[0].alias.as_ref(), source.schema)?;
            (source.recognize, source.schema) = (Some(Box::new(pattern)), schema);
        }
        let scope = &self.select_scope(select, &sources);
        let join = (sources.len() > 1).then(|| self.join(select, &sources, scope)).transpose();
        let condition = self.condition(select.condition.as_ref(), &scope.in_place("`where`"));
        let projected = self.projection(select, Purpose::Statement, scope);
        let rate = select.output.as_ref().map(|output| self.output(output)).transpose();
        let ((join, mut condition), (projected, rate)) = both(both(join, condition), both(projected, rate))?;
        if let [source] = &mut sources[..] {
            condition = condition.and_then(|condition| self.move_into_filter(condition, source));
            self.warn_of_aggregates(select, source, &projected.plan);
        }
        if sources.is_empty() && !self.is_query {
            sources.push(never());
        }
        let select = plan::Select {
            sources,
            join,
            condition,
            projection: projected.plan,
            streams: select.streams.unwrap_or(Streams::Inserted),
            rate,
            insert: projected.insert,
            into_table: projected.into_table,
            keeps_last: self.statement.settings.iterable_unbound,
        };
        Ok((Body::Select(Box::new(select)), Some(projected.schema)))
    }

    fn require_allowed_clauses(&self, select: &ast::Select) -> Checked<()> {
        for (kind, keys) in &select.delivery {
            if kind.is("grouped_delivery") {
                let instead = "sort by the same keys with `order by`, and split the rows in the subscriber";
                return Err(unsupported(kind.span, "rows cannot be delivered in groups", instead));
            }
            // Subscribers get rows one at a time in any case.
            if !kind.is("discrete_delivery") || !keys.is_empty() {
                return Err(invalid(kind.span, "expected `discrete_delivery`, with no arguments"));
            }
        }
        match (&select.output, &select.into_table, &select.recognize) {
            (Some(output), ..) if self.is_query => Err(invalid(output.span, "a query cannot have an `output` clause")),
            (_, Some(table), _) if self.is_query => Err(invalid(table.span, "a query cannot use `into table`")),
            (.., Some(recognize)) if self.is_query => {
                Err(invalid(recognize.span, "a query cannot use `match_recognize`"))
            }
            _ if select.sources.len() > MOST_SOURCES => {
                Err(invalid(select.span, format!("a join may have at most {MOST_SOURCES} streams")))
            }
            _ => require_distinct("a stream", select.sources.iter().filter_map(|source| source.alias.as_ref())),
        }
    }

    fn select_scope(&self, select: &ast::Select, sources: &[plan::Source]) -> Scope {
        let frame = Frame::new();
        let bind = |(index, (written, source)): (usize, (&ast::Source, &plan::Source))| {
            let mut binding = self.source_binding(written, source, index, frame);
            if sources.len() > 1 {
                // A join's rows are made afresh for each arrival, so even a stream with no window can be aggregated.
                binding.source.iter_mut().for_each(|source| source.bounded = true);
                binding = Binding {
                    meaning: Meaning::Slot { frame, slot: Some(index), ty: Type::Event(source.schema) },
                    ..binding
                };
            }
            binding
        };
        Scope::empty("a select")
            .with_subqueries()
            .with_sources(frame, select.sources.iter().zip(sources).enumerate().map(bind).collect())
    }

    /// With no window, `where` is part of the filter. Gives the condition back if it cannot be.
    fn move_into_filter(&self, condition: Expr, source: &mut plan::Source) -> Option<Expr> {
        let mut is_movable = self.statement.settings.hint("disable_whereexpr_moveto_filter").is_none();
        condition.walk(&mut |part, _| {
            is_movable &=
                !matches!(part.kind, ExprKind::Subquery { .. } | ExprKind::Neighbour { .. } | ExprKind::Inserting);
        });
        match source {
            plan::Source { origin: Origin::Stream(filter), window: None, recognize: None, .. }
                if is_movable && filter.contained.is_none() =>
            {
                filter.condition = Expr::all(filter.condition.take().into_iter().chain([condition]));
                None
            }
            _ => Some(condition),
        }
    }

    fn join(&mut self, select: &ast::Select, sources: &[plan::Source], scope: &Scope) -> Checked<Join> {
        let drivers: Vec<_> = (0..sources.len()).filter(|&index| select.sources[index].unidirectional).collect();
        let is_all_full = !select.joins.is_empty() && select.joins.iter().all(|(kind, _)| *kind == JoinKind::Full);
        if drivers.len() > 1 && !(is_all_full && drivers.len() == sources.len()) {
            let message = "several streams can be `unidirectional` only if all are, in a full outer join";
            return Err(invalid(select.sources[drivers[1]].span, message));
        }
        let stored = |source: &plan::Source| matches!(source.origin, Origin::Store { .. });
        let tables = self.tables_among(select)?;
        all(select.sources.iter().zip(sources).enumerate().map(|(index, (written, source))| {
            if written.unidirectional && (source.window.is_some() || tables[index]) {
                return Err(invalid(written.span, "a `unidirectional` stream cannot have a window or be a table"));
            }
            let joins_only_tables = (0..sources.len()).all(|other| other == index || tables[other]);
            if source.window.is_none() && !stored(source) && !written.unidirectional && !joins_only_tables {
                let help = "add one, such as `#lastevent`, or mark the stream `unidirectional`";
                return Err(invalid(written.span, "each stream of a join needs a window").help(help));
            }
            Ok(())
        }))?;
        // A stream with no window keeps nothing, and a table never starts a join.
        let lone_stream = (0..sources.len()).find(|&index| sources[index].window.is_none() && !stored(&sources[index]));
        let drivers = if drivers.is_empty() { lone_stream.into_iter().collect() } else { drivers };
        let steps = all(select.joins.iter().enumerate().map(|(at, (kind, on))| {
            Ok((*kind, on.as_ref().map(|on| self.join_condition(on, *kind, at + 1, scope)).transpose()?))
        }))?;
        let name = |index: usize| {
            select.sources[index].alias.as_ref().map_or_else(|| format!("stream_{index}"), |alias| alias.text.clone())
        };
        let fields =
            sources.iter().enumerate().map(|(index, source)| Field::new(name(index), Type::Event(source.schema)));
        Ok(Join { tuple: Schema::anonymous(fields.collect()), steps, drivers })
    }

    fn tables_among(&mut self, select: &ast::Select) -> Checked<Vec<bool>> {
        all(select.sources.iter().map(|source| match &source.origin {
            ast::Origin::Filter(filter) => {
                Ok(matches!(self.stream_named(&filter.stream)?.0.object, crate::declaration::Object::Table(_)))
            }
            ast::Origin::Pattern(..) => Ok(false),
        }))
    }

    /// Equalities of properties, each between the joined stream and one before it.
    fn join_condition(&mut self, on: &ast::Expr, kind: JoinKind, joined: usize, scope: &Scope) -> Checked<Expr> {
        let scope = Scope { subqueries: false, ..scope.in_place("`on`") };
        let parts = if let ast::ExprKind::And(parts) = &on.kind { &parts[..] } else { std::slice::from_ref(on) };
        let parts = all(parts.iter().map(|part| {
            let is_equality = matches!(&part.kind, ast::ExprKind::Operators(left, rest)
                if matches!(&rest[..], [(Operator::Compare(Comparison::Equal), right)] if left.as_path().and(right.as_path()).is_some()));
            let earlier = self.statement.sources_read.len();
            let condition = self.boolean(part, &scope)?;
            let mut read: Vec<_> = self.statement.sources_read.drain(earlier..).filter_map(|read| Some(read.source?.index)).collect();
            read.sort_unstable();
            if !is_equality || !matches!(read[..], [before, own] if before < own && own == joined) {
                let message = "`on` takes equalities between a property of the joined stream and one of a stream before it";
                return Err(invalid(part.span, message).help("put other conditions in `where`"));
            }
            // In an outer join, null keys match each other.
            Ok(match condition.kind {
                ExprKind::Compare(_, left, right) if kind != JoinKind::Inner => Expr::new(ExprKind::Is(left, right), Type::Bool),
                _ => condition,
            })
        }))?;
        Expr::all(parts).ok_or_else(|| invalid(on.span, "`on` needs a condition"))
    }
}

/// The source of a deployed select with no `from`.
fn never() -> plan::Source {
    let schema = Schema::anonymous(Vec::new());
    let filter = plan::Filter { stream: schema, condition: Some(Expr::constant(false, Type::Bool)), contained: None };
    plan::Source { origin: Origin::Stream(filter), window: None, recognize: None, schema }
}
