//! Named windows and indexes.

use ensue_model::plan::{self, Body, Expr, ExprKind, NamedWindow, Window};
use ensue_model::{Schema, SchemaDefinition, Type};

use super::columns::fields_and_values;
use super::errors::{Checked, all, bad_arguments, invalid, require_distinct, unknown};
use super::path::no_property;
use super::scope::{Scope, call, frame_row, member, new_row, when};
use super::{Checker, Planned};
use crate::ast::{self, CreateWindow, IndexColumn, Name, WindowShape};
use crate::declaration::Object;

impl Checker<'_> {
    pub(super) fn create_window(&mut self, written: &CreateWindow) -> Checked<Planned> {
        let shape = match &written.shape {
            WindowShape::Columns(columns) => {
                SchemaDefinition { fields: self.typed_fields(columns)?, ..Default::default() }
            }
            WindowShape::Like { columns, model } => {
                let (_, model) = self.stream_named(model)?;
                self.statement.streams.push(model);
                let scope = Scope::of_row("`create window`", None, model);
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
        Ok((Body::Window(Box::new(NamedWindow { name, schema, window, modelled_on: None, initial })), Some(schema)))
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

    /// The list of a named window's rows for which the conditions hold; null if there are none.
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
        let ty = rows.ty;
        let body = Box::new(when(Some(condition), frame_row(0, schema)));
        let rows = Expr::new(ExprKind::Each { rows: Box::new(rows), body }, ty);
        Ok(call("rows", ty, vec![rows], |lists| {
            let kept: Vec<_> =
                lists[0].as_list().unwrap_or_default().iter().filter(|row| !row.is_null()).cloned().collect();
            (!kept.is_empty()).then_some(kept).into()
        }))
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
                None => Err(invalid(key.span, "an index is on columns, not expressions")),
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
