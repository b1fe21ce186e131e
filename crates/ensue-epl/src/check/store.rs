//! Named windows, tables and indexes: creating them, aggregating into a table, and reading them in expressions.

use std::mem::{discriminant, take};
use std::sync::Arc;

use ensue_model::plan::{
    self, AggregateFunction, Body, Expr, ExprKind, Grouping, IntoTable, NamedWindow, Read, Side, TableAggregate, Window,
};
use ensue_model::{Field, Schema, SchemaDefinition, Type, Value, builtin};

use super::columns::{Selection, fields_and_values, members};
use super::errors::{Checked, Placed, all, bad_arguments, invalid, mistyped, require_distinct, unknown};
use super::held::{Held, Holder, call};
use super::insert::convert;
use super::path::{Steps, no_property};
use super::scope::{Binding, Frame, Scope, frame_row, integer, member, new_row};
use super::{Checker, Planned};
use crate::ast::{self, CreateWindow, IndexColumn, Name, Step, TableColumn, TableContent, WindowShape};
use crate::declaration::{Object, Table};

impl Checker<'_> {
    pub(super) fn create_window(&mut self, written: &CreateWindow) -> Checked<Planned> {
        let shape = match &written.shape {
            WindowShape::Columns(columns) => {
                SchemaDefinition { fields: self.typed_fields(columns)?, ..Default::default() }
            }
            WindowShape::Like { columns, model } => {
                let scope = Scope::of_row("`create window`", None, self.stream_named(model)?.1);
                let selection = self.selection(columns, &scope)?;
                match selection.whole_event() {
                    Some((_, model)) => SchemaDefinition { parents: Vec::new(), ..model.definition().clone() },
                    None => {
                        SchemaDefinition { fields: fields_and_values(selection.flattened()?).0, ..Default::default() }
                    }
                }
            }
        };
        let schema = Schema::new(SchemaDefinition { name: written.name.text.clone(), owner: self.owner(), ..shape });
        // Whether rows are deleted from it is for other statements to say.
        let warnings = self.warnings.len();
        let (window, rows) = self.windows(&written.views, written.union, None, schema)?;
        self.warnings.truncate(warnings);
        let Some(window) = window.filter(|window| rows == schema && !matches!(window, Window::Derived { .. })) else {
            return Err(invalid(written.name.span, "a named window needs a data window, and no derived value")
                .help("add one, such as `#keepall`"));
        };
        let initial = written
            .insert
            .as_ref()
            .map(|condition| self.initial_rows(written, condition.as_ref(), schema))
            .transpose()?;
        let name = self.plan_name(&written.name);
        self.declare(&written.name, Object::Window { name: name.clone(), schema })?;
        Ok((Body::Window(Box::new(NamedWindow { name, schema, window, initial })), Some(schema)))
    }

    fn initial_rows(&mut self, written: &CreateWindow, condition: Option<&ast::Expr>, schema: Schema) -> Checked<Expr> {
        let WindowShape::Like { columns, model } = &written.shape else {
            return Err(invalid(written.name.span, "`insert` needs a named window to copy from"));
        };
        let (declaration, _, from) = self.store_named(model)?;
        let rows =
            Box::new(self.window_rows(&declaration.object, model, condition.map_or(&[], std::slice::from_ref))?);
        let values = self.selection(columns, &Scope::of_row("`create window`", None, from))?.flattened()?;
        let body = Box::new(new_row(schema, fields_and_values(values).1));
        Ok(Expr::new(ExprKind::Each { rows, body }, Type::Event(schema).array()))
    }

    /// The list of a named window's rows for which the conditions hold.
    pub(super) fn window_rows(&mut self, window: &Object, name: &Name, conditions: &[ast::Expr]) -> Checked<Expr> {
        let (Some(store), Some(schema)) = (window.store(), window.schema()) else {
            return Err(invalid(name.span, "this holds no rows"));
        };
        let rows = Expr::new(ExprKind::StoredRows(store), Type::Event(schema).collection());
        let scope = Scope::of_row("a filter", None, schema);
        let Some(condition) = Expr::all(all(conditions.iter().map(|condition| self.boolean(condition, &scope)))?)
        else {
            return Ok(rows);
        };
        let (ty, event) = (rows.ty, Type::Event(schema));
        let kept = ExprKind::Case {
            arms: vec![(condition, frame_row(0, schema))],
            otherwise: Box::new(super::scope::null(event)),
        };
        let rows = Expr::new(ExprKind::Each { rows: Box::new(rows), body: Box::new(Expr::new(kept, event)) }, ty);
        Ok(call("rows", ty, vec![rows], |lists| {
            lists[0].as_list().unwrap_or_default().iter().filter(|row| !row.is_null()).cloned().collect()
        }))
    }

    pub(super) fn create_table(&mut self, name: &Name, columns: &[TableColumn]) -> Checked<Planned> {
        require_distinct("a column", columns.iter().map(|column| &column.name))?;
        let (mut aggregates, mut calls) = (Vec::new(), Vec::new());
        let fields = all(columns.iter().enumerate().map(|(slot, column)| {
            let ty = match &column.content {
                TableContent::Value(ty) => self.type_named(ty)?,
                TableContent::Aggregate(written) => {
                    let (aggregate, call, ty) = self.table_aggregate(column, written)?;
                    aggregates.push(TableAggregate { slot, aggregate });
                    calls.push(call);
                    ty
                }
            };
            Ok(Field::new(&column.name.text, ty))
        }))?;
        let schema = Schema::new(SchemaDefinition {
            name: name.text.clone(),
            owner: self.owner(),
            fields,
            ..Default::default()
        });
        let primary_key = (0..columns.len()).filter(|&slot| columns[slot].primary_key).collect();
        let plan = plan::Table { name: self.plan_name(name), schema, primary_key, aggregates };
        self.declare(name, Object::Table(Arc::new(Table { plan: plan.clone(), calls })))?;
        Ok((Body::Table(plan), Some(schema)))
    }

    fn table_aggregate(
        &mut self,
        column: &TableColumn,
        written: &ast::Expr,
    ) -> Checked<(plan::Aggregate, ast::Call, Type)> {
        if column.primary_key {
            return Err(invalid(column.name.span, "an aggregate cannot be a primary key"));
        }
        let frame = Frame::new();
        let event = column.event_type.as_ref().map(|name| self.stream_named(name)).transpose()?;
        let sources = event.map(|(_, schema)| Binding::row(None, frame, schema).stored(0)).into_iter().collect();
        let scope = Scope { types_are_values: true, ..Scope::empty("a table's column").with_sources(frame, sources) };
        let value = self.expr(written, &scope.aggregating());
        let mut aggregates = take(&mut self.statement.aggregates).list;
        match (value?, written.as_call(), aggregates.pop()) {
            (Expr { kind: ExprKind::Aggregate { read, .. }, ty }, Some(call), Some(aggregate))
                if aggregate.local_keys.is_none() =>
            {
                let is_ever = matches!(aggregate.function, AggregateFunction::Sorted { ever: true, .. });
                if matches!(read, Read::Event(..)) && !is_ever {
                    return Err(invalid(written.span, "a table holds all the events")
                        .help("declare `window(*)` or `sorted(…)`, and read one from that"));
                }
                Ok((aggregate, call.clone(), ty))
            }
            _ => Err(invalid(written.span, "a table's column is a type, or one aggregate function of types")),
        }
    }

    /// The select list of an `into table`, whose aggregates are the table's columns of the same names.
    #[expect(clippy::wrong_self_convention, reason = "it is named after the clause")]
    pub(super) fn into_table(
        &mut self,
        name: &Name,
        columns: &[ast::Column],
        grouping: Option<&Grouping>,
        scope: &Scope,
    ) -> Checked<(Selection, IntoTable)> {
        let (declaration, _, schema) = self.store_named(name)?;
        let Object::Table(table) = &declaration.object else {
            return Err(invalid(name.span, format!("`{}` is not a table", name.text)));
        };
        let keys = grouping.map_or(&[][..], |grouping| &grouping.keys);
        let wanted: Vec<_> = table.plan.primary_key.iter().map(|&slot| schema.fields[slot].ty).collect();
        if keys.len() != wanted.len()
            || keys.iter().zip(&wanted).any(|(key, &ty)| key.ty != ty && !(key.ty.is_integer() && ty == Type::Long))
        {
            let types: Vec<_> = wanted.iter().map(Type::to_string).collect();
            return Err(mistyped(
                name.span,
                format!("`group by` must give the table's primary keys: ({})", types.join(", ")),
            ));
        }
        let (mut selection, mut slots) = (Selection::default(), Vec::new());
        for column in columns {
            let column_name = column
                .alias
                .clone()
                .unwrap_or_else(|| Name { text: column.value.to_string(), span: column.value.span });
            let Some(at) = table.aggregate(&column_name.text) else {
                self.add_column(&mut selection, column, scope)?;
                if self.statement.aggregates.list.len() > slots.len() {
                    let known =
                        table.plan.aggregates.iter().map(|aggregate| schema.fields[aggregate.slot].name.as_str());
                    return Err(unknown("unknown-property", "aggregate column", &column_name, known));
                }
                continue;
            };
            // Each column has a state of its own, even if another is filled alike.
            let known = take(&mut self.statement.aggregates.known);
            self.add_column(&mut selection, &with_declared_keys(column, &table.calls[at]), scope)?;
            self.statement.aggregates.known.extend(known);
            let TableAggregate { slot, aggregate: declared } = &table.plan.aggregates[at];
            match &mut self.statement.aggregates.list[slots.len()..] {
                [given] if column.value.as_call().is_some() => {
                    match_aggregate(given, declared, &column.value, &table.calls[at])?
                }
                _ => {
                    return Err(invalid(
                        column.value.span,
                        format!("`{}` must be filled by one aggregate function", column_name.text),
                    ));
                }
            }
            slots.push(*slot);
        }
        if slots.is_empty() {
            return Err(invalid(name.span, "`into table` needs an aggregate for at least one of the table's columns"));
        }
        Ok((selection, IntoTable { table: table.plan.name.clone(), slots }))
    }

    /// After a table's name: `.keys()`, or perhaps `[keys]` and then perhaps `.column`.
    pub(super) fn table_access(&mut self, table: &Table, name: &Name, steps: Steps, scope: &Scope) -> Checked<Expr> {
        let plan::Table { name: unique, schema, primary_key, aggregates } = &table.plan;
        let rows = Expr::new(ExprKind::StoredRows(unique.clone()), Type::Event(*schema).collection());
        let (written, span) = match *steps {
            [Step::Call(call), rest @ ..] if call.name.is("keys") => {
                *steps = rest;
                return Ok(table_keys(rows, *schema, primary_key));
            }
            [Step::Call(_), ..] => return Ok(rows),
            [Step::Index(keys, span), rest @ ..] => {
                *steps = rest;
                (&keys[..], *span)
            }
            _ => (&[][..], name.span),
        };
        if written.len() != primary_key.len() {
            return Err(bad_arguments(
                span,
                format!("`{}` has {} primary keys, but {} are given", name.text, primary_key.len(), written.len()),
            ));
        }
        let keys = written.iter().zip(primary_key);
        let keys =
            all(keys.map(|(key, &slot)| builtin::assign(self.expr(key, scope)?, schema.fields[slot].ty).at(key.span)))?;
        let (Some(at), rest) = (
            steps
                .first()
                .and_then(|step| if let Step::Property(column) = step { table.aggregate(&column.text) } else { None }),
            steps.get(1..),
        ) else {
            return Ok(Expr::new(ExprKind::TableRow { table: unique.clone(), keys }, Type::Event(*schema)));
        };
        *steps = rest.unwrap_or_default();
        let TableAggregate { slot, aggregate } = &aggregates[at];
        let holder = Holder::Table { table: unique.clone(), keys, slot: *slot };
        let (AggregateFunction::Events | AggregateFunction::Sorted { .. }, Some(events)) =
            (&aggregate.function, aggregate.arguments.first().and_then(|event| event.ty.schema()))
        else {
            return Ok(holder.read(Read::Value, schema.fields[*slot].ty));
        };
        let held = Held { holder, schema: events, keys: aggregate.arguments[1..].iter().map(|key| key.ty).collect() };
        if matches!(aggregate.function, AggregateFunction::Sorted { ever: true, .. }) {
            return Ok(held.event(Side::First, integer(0)));
        }
        Ok(self.held_method(&held, steps, scope)?.unwrap_or_else(|| held.events()))
    }

    pub(super) fn create_index(
        &mut self,
        name: &Name,
        store: &Name,
        unique: bool,
        columns: &[IndexColumn],
    ) -> Checked<Planned> {
        let (_, unique_name, schema) = self.store_named(store)?;
        let keys = all(columns.iter().map(|column| self.index_keys(column, unique, schema)))?.concat();
        require_distinct("a column", columns.iter().flat_map(|column| &column.keys).filter_map(ast::Expr::as_name))?;
        self.declare(&Name { text: format!("{}.{}", store.text, name.text), span: name.span }, Object::Index)?;
        Ok((Body::Index(plan::Index { store: unique_name, unique, keys }), None))
    }

    fn index_keys(&mut self, column: &IndexColumn, unique: bool, schema: Schema) -> Checked<Vec<Expr>> {
        const KINDS: [(&str, usize); 4] = [("hash", 1), ("btree", 1), ("pointregionquadtree", 2), ("mxcifquadtree", 4)];
        let scope = Scope::of_row("an index", None, schema);
        let Some(written) = &column.kind else {
            return all(column.keys.iter().map(|key| match key.as_name() {
                Some(name) => schema
                    .slot(&name.text)
                    .map(|slot| member(frame_row(0, schema), schema, slot))
                    .ok_or_else(|| no_property(schema, name)),
                None => self.expr(key, &scope),
            }));
        };
        let found = KINDS.into_iter().find(|(kind, _)| written.is(kind));
        let (kind, count) =
            found.ok_or_else(|| unknown("unknown-index", "kind of index", written, KINDS.map(|(kind, _)| kind)))?;
        if unique && kind != "hash" {
            return Err(invalid(written.span, "a unique index must be a hash index"));
        }
        let settings = if count == 1 { 0..=0 } else { 4..=6 };
        if column.keys.len() != count || !settings.contains(&column.settings.len()) {
            return Err(bad_arguments(
                written.span,
                format!("`{kind}` takes {count} columns and {} to {} settings", settings.start(), settings.end()),
            ));
        }
        all(column.settings.iter().map(|setting| self.double(setting, &Scope::empty("an index"))))?;
        all(column.keys.iter().map(|key| if count == 1 { self.expr(key, &scope) } else { self.double(key, &scope) }))
    }
}

/// `sorted()` and `maxbyever()` sort by the keys that the table declares.
fn with_declared_keys(column: &ast::Column, declared: &ast::Call) -> ast::Column {
    let mut column = column.clone();
    if let ast::ExprKind::Path(None, steps) = &mut column.value.kind
        && let [Step::Call(call)] = &mut steps[..]
        && ["sorted", "maxbyever", "minbyever"].iter().any(|name| declared.name.is(name))
        && call
            .arguments
            .iter()
            .all(|argument| matches!(argument.kind, ast::ExprKind::Named(..) | ast::ExprKind::Wildcard))
    {
        call.arguments.retain(|argument| matches!(argument.kind, ast::ExprKind::Named(..)));
        call.arguments.extend(declared.arguments.iter().cloned());
    }
    column
}

/// Refuses an aggregate that is not the declared one, and gives its arguments the declared types.
fn match_aggregate(
    given: &mut plan::Aggregate,
    declared: &plan::Aggregate,
    written: &ast::Expr,
    call: &ast::Call,
) -> Checked<()> {
    use AggregateFunction::{Count, Maximum, Minimum};
    let is_same = match (&given.function, &declared.function) {
        // With no window they were taken for the `ever` forms.
        (Minimum { ever: true }, Minimum { .. }) | (Maximum { ever: true }, Maximum { .. }) => true,
        (given, declared) => {
            discriminant(given) == discriminant(declared) && format!("{given:?}") == format!("{declared:?}")
        }
    };
    let counts_alike = matches!(declared.function, Count { .. }) || given.arguments.len() == declared.arguments.len();
    if !is_same || !counts_alike || given.distinct != declared.distinct || given.local_keys.is_some() {
        let declared =
            ast::Expr { kind: ast::ExprKind::Path(None, vec![Step::Call(call.clone())]), span: written.span };
        return Err(mistyped(written.span, format!("the table declares this column as `{declared}`")));
    }
    given.function = declared.function.clone();
    for (argument, wanted) in given.arguments.iter_mut().zip(&declared.arguments) {
        *argument = convert(argument.clone(), wanted.ty, written.span)?;
    }
    Ok(())
}

/// Each row's key, or array of keys if it has several.
fn table_keys(rows: Expr, schema: Schema, primary_key: &[usize]) -> Expr {
    let columns = members(&frame_row(0, schema));
    let mut keys: Vec<_> = primary_key.iter().map(|&slot| columns[slot].1.clone()).collect();
    let key = match keys.len() {
        0 => Expr::constant(Value::Null, Type::Any),
        1 => keys.remove(0),
        _ => Expr::new(ExprKind::List(keys), Type::Any.array()),
    };
    let ty = key.ty.array();
    Expr::new(ExprKind::Each { rows: Box::new(rows), body: Box::new(key) }, ty)
}
