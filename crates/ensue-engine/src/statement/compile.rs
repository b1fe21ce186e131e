//! From a statement's plan to its code. Objects that it declares are added to the world as the last thing, so a refusal
//! leaves none behind.

use std::sync::Arc;

use ensue_model::plan::{self, Body, Destination, Filter};

use super::{BodyCode, StatementCode};
use crate::StatementId;
use crate::action::{ActionCode, Assignments};
use crate::context::Controller;
use crate::expr::{Compiled, Compiler};
use crate::filter::FilterCode;
use crate::select::SelectCode;
use crate::source::SourceCode;
use crate::store::Store;
use crate::subquery::Subquery;
use crate::world::{PerPartition, Variable};

impl StatementCode {
    pub fn new(plan: &plan::Statement, id: StatementId, compiler: &mut Compiler) -> Compiled<Self> {
        let mut sources = Vec::new();
        for (index, subquery) in plan.subqueries.iter().enumerate() {
            let (subquery, source) = Subquery::new(index, subquery, compiler)?;
            compiler.subqueries.push(Arc::new(subquery));
            sources.push(source);
        }
        compiler.first_port = sources.len();
        let body = body(plan, id, &mut sources, compiler)?;
        for &(port, distance) in &compiler.priors {
            if let Some(source) = sources.get_mut(port).filter(|source| !source.priors.contains(&distance)) {
                source.priors.push(distance);
            }
        }
        Ok(Self {
            has_priors: sources.iter().any(|source| source.keeps_last || !source.priors.is_empty()),
            sources: sources.into(),
            subqueries: std::mem::take(&mut compiler.subqueries).into(),
            body,
            variables_watched: std::mem::take(&mut compiler.variables_watched),
            stores_searched: std::mem::take(&mut compiler.stores_searched),
        })
    }
}

fn body(
    plan: &plan::Statement,
    id: StatementId,
    sources: &mut Vec<SourceCode>,
    compiler: &mut Compiler,
) -> Compiled<BodyCode> {
    Ok(match &plan.body {
        Body::Declaration => BodyCode::Nothing,
        Body::Select(select) => {
            for source in &select.sources {
                let mut source = SourceCode::new(source, compiler)?;
                source.keeps_last = select.keeps_last;
                sources.push(source);
            }
            BodyCode::Select(Box::new(SelectCode::new(select, &sources[compiler.first_port..], compiler)?))
        }
        Body::On { trigger, action } => {
            sources.extend(trigger.as_ref().map(|trigger| SourceCode::new(trigger, compiler)).transpose()?);
            BodyCode::On(ActionCode::new(action, plan.output, compiler)?)
        }
        Body::Variable { name, initial, .. } => {
            let (initial, values) = (compiler.value(initial)?, PerPartition::new(compiler.context.is_some()));
            let variable = Variable { values, statement: id, output: plan.output, watchers: Vec::new() };
            BodyCode::Variable(compiler.world.variables.insert(name, variable), initial)
        }
        Body::Window(window) => {
            let insertions = Filter { stream: window.schema, condition: None, contained: None };
            let (initial, store) =
                (compiler.optional_value(window.initial.as_ref())?, Store::window(window, id, compiler)?);
            sources.push(SourceCode::of_filter(FilterCode::new(&insertions, compiler)?));
            BodyCode::Store(compiler.world.stores.insert(&window.name, store), initial)
        }
        Body::Table(table) => {
            let store = Store::table(table, id, compiler)?;
            BodyCode::Store(compiler.world.stores.insert(&table.name, store), None)
        }
        Body::Index(index) if index.unique => {
            let store = compiler.world.store_named(&index.store)?;
            let code = compiler.with_store_indexes(store, |indexes, compiler| {
                indexes.find_or_add(index.keys.clone(), Vec::new(), compiler)
            })?;
            compiler.world.stores[store].unique.push((id, code));
            BodyCode::UniqueIndex(store)
        }
        Body::Index(_) => BodyCode::Nothing,
        Body::Context(context) => {
            let (number, controller) = Controller::new(context, id, compiler)?;
            BodyCode::Context(number, Box::new(controller))
        }
        Body::Rewrite { stream, condition, assignments } => {
            let schema = match stream {
                Destination::Stream(schema) => *schema,
                Destination::Store(name) => compiler.world.stores[compiler.world.store_named(name)?].schema,
            };
            BodyCode::Rewrite {
                stream: compiler.filters.stream(schema),
                condition: compiler.condition(condition.as_ref())?,
                assignments: Assignments::new(assignments, compiler)?,
            }
        }
    })
}
