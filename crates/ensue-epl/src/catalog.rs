//! What is deployed, as far as compiling more needs to know.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use ensue_model::assist::Suggestion;
use ensue_model::function::Function;
use ensue_model::plan::{self, HostAggregate, WindowKind};
use ensue_model::{Calendar, Diagnostic, Fault, Schema, Type, Value};

use crate::catalogue::{Block, Catalogue};
use crate::declaration::{Declaration, Declarations, Namespace, Object, Visibility};
use crate::{ast, check, parse};

/// The declarations of every deployment, and the host's functions.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The blocks that rules can apply, beside those that modules create.
    pub catalogue: Catalogue,
    /// In order of deployment.
    shared_blocks: Vec<Arc<Block>>,
    pub(crate) calendar: Calendar,
    pub(crate) windows: Vec<&'static WindowKind>,
    pub(crate) declarations: Declarations,
    /// By name in lower case, as are `aggregates`.
    pub(crate) functions: HashMap<String, (Vec<Type>, Function)>,
    pub(crate) aggregates: HashMap<String, Aggregate>,
    deployments: HashMap<Arc<str>, Deployment>,
}

#[derive(Clone, Debug)]
pub(crate) struct Aggregate {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub body: Arc<dyn HostAggregate>,
}

#[derive(Clone, Debug, Default)]
struct Deployment {
    declarations: Vec<Arc<Declaration>>,
    needs: BTreeSet<Arc<str>>,
    needed_by: BTreeSet<Arc<str>>,
}

/// A module that has passed every check.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub plan: plan::Module,
    pub warnings: Vec<Diagnostic>,
    pub(crate) deployment: Arc<str>,
    pub(crate) declarations: Vec<Arc<Declaration>>,
    /// The deployments whose declarations it uses.
    pub needs: BTreeSet<Arc<str>>,
    /// Its text, with a copy of each block that it applies. The plan's spans are of this.
    pub text: String,
    pub(crate) blocks: Vec<Arc<Block>>,
}

/// What can be told of a module, however many mistakes it has.
#[derive(Clone, Debug)]
pub struct Survey {
    /// Errors and warnings, in the text's order.
    pub diagnostics: Vec<Diagnostic>,
    /// Of every stream, window, table and view that it can read.
    pub streams: Vec<Schema>,
    pub block_outputs: Vec<Schema>,
}

impl Compiled {
    /// Of the streams, named windows, tables and views that it declares.
    pub fn schemas(&self) -> impl Iterator<Item = Schema> {
        self.declarations.iter().filter_map(|declaration| declaration.object.schema())
    }
}

/// The values of a text's substitution parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    /// For each `?`, in the order written.
    pub positional: Vec<Value>,
    /// For each `?:name`.
    pub named: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RemoveError {
    #[error("nothing is deployed as `{0}`")]
    Unknown(String),
    #[error("`{deployment}` is still used by `{user}`")]
    InUse { deployment: String, user: String },
}

impl Catalog {
    /// `windows` are those that the engine declares.
    pub fn new(calendar: Calendar, windows: Vec<&'static WindowKind>) -> Self {
        Self { calendar, windows, ..Self::default() }
    }

    /// Checks a module against what is deployed, and changes nothing. A refusal holds every error, in the text's order.
    pub fn compile(&self, deployment: &str, text: &str, parameters: &Parameters) -> Result<Compiled, Vec<Diagnostic>> {
        check::module(self, deployment, text, parameters)
    }

    pub fn survey(&self, deployment: &str, text: &str) -> Survey {
        check::survey(self, deployment, text)
    }

    /// What can be written between two parts of a module's text.
    pub fn suggest(&self, deployment: &str, before: &str, after: &str) -> Vec<Suggestion> {
        check::suggest(self, deployment, before, after)
    }

    /// The blocks that a module can apply: those of the catalogue, and those that other modules create.
    pub fn catalogue_for(&self, deployment: &str) -> Catalogue {
        self.catalogue.with(self.shared_blocks.iter().filter(|block| block.catalogue != deployment).cloned())
    }

    /// The text, with a copy of each block that it applies and lacks.
    pub fn pin(&self, deployment: &str, text: &str) -> String {
        self.parse(deployment, text, parse::module).2.into_owned()
    }

    /// Gives the pinned text too.
    pub(crate) fn parse<'t>(
        &self,
        deployment: &str,
        text: &'t str,
        parse: fn(&str) -> (ast::Module, Vec<Diagnostic>),
    ) -> (ast::Module, Vec<Diagnostic>, Cow<'t, str>) {
        let (module, errors) = parse(text);
        let copies = (!module.applied.is_empty()).then(|| self.catalogue_for(deployment).copies_for(text, &module));
        let Some(pinned) = copies.filter(|copies| !copies.is_empty()).map(|copies| text.to_owned() + &copies) else {
            return (module, errors, text.into());
        };
        let (module, errors) = parse(&pinned);
        (module, errors, pinned.into())
    }

    /// Checks a fire-and-forget query.
    pub fn compile_query(&self, text: &str, parameters: &Parameters) -> Result<plan::Statement, Vec<Diagnostic>> {
        check::query(self, text, parameters)
    }

    /// Makes a module's declarations visible to later ones. The caller vouches that its deployment's name is not in
    /// use, and that the catalog has not changed since it was compiled.
    pub fn add(&mut self, compiled: &Compiled) {
        self.insert(compiled.deployment.clone(), compiled.declarations.clone(), compiled.needs.clone());
        self.shared_blocks.extend(compiled.blocks.iter().cloned());
    }

    /// Likewise for a module in another language, whose event types EPL sees as public schemas.
    pub fn add_foreign(&mut self, deployment: &str, schemas: impl Iterator<Item = Schema>, needs: BTreeSet<Arc<str>>) {
        let deployment = Arc::<str>::from(deployment);
        let declare = |schema: Schema| Declaration {
            name: schema.name.clone(),
            deployment: deployment.clone(),
            module: None,
            visibility: Visibility::Public,
            context: None,
            object: Object::Stream { schema, declared: true },
            is_inner: false,
        };
        self.insert(deployment.clone(), schemas.map(declare).map(Arc::new).collect(), needs);
    }

    fn insert(&mut self, deployment: Arc<str>, declarations: Vec<Arc<Declaration>>, needs: BTreeSet<Arc<str>>) {
        declarations.iter().for_each(|declaration| self.declarations.insert(declaration.clone()));
        for needed in &needs {
            self.deployments.entry(needed.clone()).or_default().needed_by.insert(deployment.clone());
        }
        self.deployments.insert(deployment, Deployment { declarations, needs, needed_by: BTreeSet::new() });
    }

    /// Forgets a deployment, unless another uses what it declares.
    pub fn remove(&mut self, deployment: &str) -> Result<(), RemoveError> {
        let found = self.deployments.get(deployment).ok_or_else(|| RemoveError::Unknown(deployment.into()))?;
        if let Some(user) = found.needed_by.first() {
            return Err(RemoveError::InUse { deployment: deployment.into(), user: user.to_string() });
        }
        let Deployment { declarations, needs, .. } = self.deployments.remove(deployment).unwrap_or_default();
        declarations.iter().for_each(|declaration| self.declarations.remove(declaration));
        self.shared_blocks.retain(|block| block.catalogue != deployment);
        for needed in needs {
            self.deployments.entry(needed).or_default().needed_by.remove(deployment);
        }
        Ok(())
    }

    pub fn contains(&self, deployment: &str) -> bool {
        self.deployments.contains_key(deployment)
    }

    /// The type of that name, if it accepts events from outside: a public `create schema` that is not a variant.
    pub fn event_type(&self, name: &str) -> Option<Schema> {
        self.declarations.named(Namespace::Stream, name).iter().find_map(|declaration| declaration.input())
    }

    /// Every type that accepts events from outside, by name.
    pub fn event_types(&self) -> Vec<Schema> {
        self.declarations.all(Namespace::Stream).filter_map(|declaration| declaration.input()).collect()
    }

    /// The public stream of that name, declared or made by `insert into`, and its deployment. Of several, it is the one
    /// that accepts events from outside, or else the first deployed.
    pub fn stream(&self, name: &str) -> Option<(Schema, Arc<str>)> {
        let namesakes = self.declarations.named(Namespace::Stream, name).iter();
        let found = namesakes.filter(|it| it.public_stream().is_some()).min_by_key(|it| it.input().is_none())?;
        Some((found.public_stream()?, found.deployment.clone()))
    }

    /// Every public stream, by name.
    pub fn streams(&self) -> impl Iterator<Item = Schema> {
        self.declarations.all(Namespace::Stream).filter_map(|declaration| declaration.public_stream())
    }

    /// Lets rules compiled from now on call a pure function, by its name in any letter case. The body gets a value for
    /// each parameter, of that type or null. What it returns is fitted to `result`, or is a fault.
    pub fn register_function<F>(&mut self, name: &str, parameters: &[Type], result: Type, body: F)
    where
        F: Fn(&[Value]) -> Result<Value, Fault> + Send + Sync + 'static,
    {
        let fitted = move |values: &[Value]| result.fit(body(values)?).map_err(|why| Fault::new(why.to_string()));
        self.functions.insert(name.to_lowercase(), (parameters.to_vec(), Function::new(name, result, fitted)));
    }

    /// Likewise for an aggregate, whose values must be of the type `result`.
    pub fn register_aggregate(&mut self, name: &str, parameters: &[Type], result: Type, body: Arc<dyn HostAggregate>) {
        self.aggregates.insert(name.to_lowercase(), Aggregate { parameters: parameters.to_vec(), result, body });
    }
}
