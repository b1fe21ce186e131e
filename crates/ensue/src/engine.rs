//! The engine, as programs use it.

use std::sync::Arc;

use ensue_engine::{Settings, Sink, StreamId};
use ensue_epl::{Parameters, RemoveError};
use ensue_model::plan::{HostAggregate, Module};
use ensue_model::{Diagnostic, Fault, Mismatch, Row, Schema, Time, Type, Value};
use serde::Serialize;

use crate::compiler::{Compiled, Compiler};
use crate::intake::Intake;
use crate::outlets::Outlets;
use crate::shards::{Shards, warn_of_waste};
use crate::views::is_for_view;
use crate::{Diagnostics, Error, EventType, Failure, Statement, StatementId, Subscription, Update};

/// Runs rules over events. Its output depends only on the calls made to it and their order.
pub struct Engine {
    pub(crate) core: ensue_engine::Engine,
    pub(crate) shards: Option<Box<Shards>>,
    pub(crate) settings: Settings,
    pub(crate) compiler: Compiler,
    /// The host's functions and nothing else, for a restore to start from.
    pub(crate) functions: Compiler,
    /// In order of deployment.
    pub(crate) modules: Vec<Deployed>,
    pub(crate) outlets: Outlets,
    pub(crate) inquiry: Option<crate::explain::Inquiry>,
    /// By stream: the event types that have been looked up since any was last undeployed.
    pub(crate) accepted: Vec<Option<Schema>>,
    pub(crate) intake: Intake,
    /// How many of the modules read headers.
    pub(crate) header_readers: usize,
}

pub(crate) struct Deployed {
    pub name: Arc<str>,
    pub text: String,
    pub parameters: Parameters,
    pub compiled: Compiled,
}

impl Deployed {
    pub fn compile(name: &str, text: &str, parameters: Parameters, compiler: &Compiler) -> Result<Self, Error> {
        let compiled = compiler.compile(name, text, &parameters);
        let mut compiled = compiled.map_err(|items| Error::Rules(Diagnostics::new(name, text, items)))?;
        let text = compiled.take_pinned_text().unwrap_or_else(|| text.to_owned());
        Ok(Self { name: name.into(), text, parameters, compiled })
    }

    pub fn deploy_on(&self, core: &mut ensue_engine::Engine, sink: &mut dyn Sink) -> Result<(), Error> {
        core.deploy(&self.name, self.compiled.plan(), sink).map_err(|refusal| self.refuse(refusal))
    }

    pub fn refuse(&self, refusal: ensue_engine::Refusal) -> Error {
        Error::Rules(Diagnostics::new(&self.name, &self.text, cannot_run(refusal)))
    }

    pub fn take_warnings(&mut self) -> Diagnostics {
        Diagnostics::new(&self.name, &self.text, self.compiled.take_warnings())
    }

    pub fn named_plan(&self) -> (&str, &Module) {
        (&self.name, self.compiled.plan())
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::with(Settings::default())
    }
}

impl Engine {
    /// An engine whose clock counts milliseconds from 0, in UTC.
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(settings: Settings) -> Self {
        let (core, compiler) = (ensue_engine::Engine::new(settings.clone()), Compiler::new(settings.calendar.clone()));
        let ((modules, outlets, accepted, header_readers), functions) = (Default::default(), compiler.clone());
        let mut engine = Self {
            core,
            shards: None,
            inquiry: None,
            intake: Intake::new(settings.calendar.resolution),
            settings,
            functions,
            compiler,
            modules,
            outlets,
            accepted,
            header_readers,
        };
        engine.guard_input();
        engine
    }

    /// Lets rules call a function. It must be pure: its result may depend on nothing but its arguments.
    ///
    /// ```
    /// use ensue::{Engine, Type};
    ///
    /// let mut engine = Engine::new();
    /// engine.register_function("vat", &[Type::Double], Type::Double, |net| Ok(net[0].as_double().map(|net| net * 0.25).into()));
    /// assert_eq!(engine.query("select vat(80) as due")?[0].values(), [20.0.into()]);
    /// # Ok::<(), ensue::Error>(())
    /// ```
    pub fn register_function<F>(&mut self, name: &str, parameters: &[Type], result: Type, body: F)
    where
        F: Fn(&[Value]) -> Result<Value, Fault> + Send + Sync + 'static,
    {
        let body = Arc::new(body);
        for catalog in [&mut self.compiler.epl, &mut self.functions.epl] {
            let body = body.clone();
            catalog.register_function(name, parameters, result, move |arguments| body(arguments));
        }
    }

    /// Lets rules use an aggregate function, whose values must be of the type `result`.
    pub fn register_aggregate(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Type,
        body: impl HostAggregate + 'static,
    ) {
        let body: Arc<dyn HostAggregate> = Arc::new(body);
        for catalog in [&mut self.compiler.epl, &mut self.functions.epl] {
            catalog.register_aggregate(name, parameters, result, body.clone());
        }
    }

    /// Compiles the statements of `text` and starts them, all or none, as the module `name`. Gives the warnings.
    ///
    /// The text is EPL, or else monitors if [`is_monitor_text`](crate::is_monitor_text) says so.
    pub fn deploy(&mut self, name: &str, text: &str) -> Result<Diagnostics, Error> {
        self.deploy_with(name, text, Parameters::default())
    }

    /// As [`deploy`](Self::deploy), with values for the text's `?` and `?:name`.
    pub fn deploy_with(&mut self, name: &str, text: &str, parameters: Parameters) -> Result<Diagnostics, Error> {
        if self.compiler.epl.contains(name) {
            return Err(Error::AlreadyDeployed(name.to_owned()));
        }
        let mut module = Deployed::compile(name, text, parameters, &self.compiler)?;
        self.core.quote_from(name, &module.text);
        let layout = self.lay_out(std::slice::from_ref(&module), &[])?;
        let outcomes = self.on_cores(|_, core, sink| module.deploy_on(core, sink));
        if let Some(refusal) = outcomes.into_iter().find_map(Result::err) {
            // The rows of one shard may refuse what those of another allow.
            self.on_cores(|_, core, sink| core.undeploy(name, sink));
            return Err(refusal);
        }
        self.compiler.add(name, &module.compiled);
        let mut warnings = module.take_warnings();
        warn_of_waste(layout.as_ref(), &module, &mut warnings);
        self.record(module);
        self.adopt(layout);
        self.on_cores(|_, core, sink| core.settle(sink));
        Ok(warnings)
    }

    pub(crate) fn record(&mut self, module: Deployed) {
        let plan = module.compiled.plan();
        let statements = self.core.statements_of(&module.name).iter().zip(&plan.statements);
        statements.for_each(|(&slot, plan)| self.outlets.add(slot, &module.name, plan));
        self.header_readers += usize::from(plan.reads_headers);
        self.watch_for_inquiry(&module.name);
        self.modules.push(module);
        self.guard_input();
    }

    /// Once the core no longer has it.
    pub(crate) fn forget(&mut self, name: &str) {
        let removed = self.modules.extract_if(.., |module| *module.name == *name);
        self.header_readers -= removed.filter(|module| module.compiled.plan().reads_headers).count();
        self.guard_input();
        self.accepted.clear();
    }

    /// Stops a module's statements and drops their state and subscribers, unless another module uses what it declares.
    pub fn undeploy(&mut self, name: &str) -> Result<(), Error> {
        self.run_pending();
        self.compiler.remove(name).map_err(|refusal| match refusal {
            RemoveError::Unknown(module) => Error::UnknownModule(module),
            RemoveError::InUse { deployment, user } => Error::InUse { module: deployment, user },
        })?;
        // A monitor is heard to the last, since it may send or fail as it ends.
        let is_monitor = |slot: &_| self.outlets.statement(*slot).is_some_and(|statement| statement.is_monitor);
        let (monitors, others): (Vec<_>, Vec<_>) = self.core.statements_of(name).iter().copied().partition(is_monitor);
        others.into_iter().for_each(|slot| self.outlets.remove(slot));
        self.on_cores(|_, core, sink| core.undeploy(name, sink));
        monitors.into_iter().for_each(|slot| self.outlets.remove(slot));
        self.forget(name);
        self.shards.iter_mut().for_each(|shards| shards.forget_routes());
        Ok(())
    }

    /// Every statement, in order of deployment.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.modules.iter().flat_map(|module| self.statements_of(&module.name))
    }

    pub fn statements_of(&self, module: &str) -> impl Iterator<Item = &Statement> + use<'_> {
        self.core.statements_of(module).iter().filter_map(|&slot| self.outlets.statement(slot))
    }

    /// The one statement of that name.
    pub fn statement(&self, name: &str) -> Result<&Statement, Error> {
        let mut named = self.statements().filter(|statement| statement.name == name);
        match (named.next(), named.next()) {
            (Some(statement), None) => Ok(statement),
            (None, _) => Err(Error::UnknownStatement(name.to_owned())),
            _ => Err(Error::AmbiguousStatement(name.to_owned())),
        }
    }

    /// Calls `subscriber` with each step of the statement's output. It may keep a row by cloning it, which is cheap.
    pub fn subscribe(
        &mut self,
        statement: StatementId,
        subscriber: impl FnMut(Update) + Send + 'static,
    ) -> Result<Subscription, Error> {
        self.outlets.subscribe(statement, Box::new(subscriber))
    }

    pub fn unsubscribe(&mut self, subscription: Subscription) {
        self.run_pending();
        self.outlets.unsubscribe(subscription);
    }

    /// The statement's present result: for a select, what its window holds or its aggregates are now.
    pub fn rows(&mut self, statement: StatementId) -> Result<Vec<Row>, Error> {
        let slot = self.outlets.slot(statement)?;
        self.rows_of(slot).map_err(Error::Fault)
    }

    pub(crate) fn rows_of(&mut self, slot: ensue_engine::StatementId) -> Result<Vec<Row>, Fault> {
        let givers = self.givers_of(slot);
        let mut parts =
            self.on_cores(|shard, core, _| givers.contains(&shard).then(|| core.rows(slot))).into_iter().flatten();
        let first = parts.next().expect("some shard gives its rows");
        parts.fold(first, |rows, more| Ok([rows?, more?].concat()))
    }

    /// Runs a select, insert, update or delete once, on named windows and tables.
    pub fn query(&mut self, text: &str) -> Result<Vec<Row>, Error> {
        self.query_with(text, &Parameters::default())
    }

    pub fn query_with(&mut self, text: &str, parameters: &Parameters) -> Result<Vec<Row>, Error> {
        let refused = |items| Error::Rules(Diagnostics::new("query", text, items));
        let query = self.compiler.epl.compile_query(text, parameters).map_err(refused)?;
        let rows =
            if self.shards.is_some() { self.query_shards(&query) } else { self.core.query(&query, &mut self.outlets) };
        rows.map_err(|refusal| refused(cannot_run(refusal)))
    }

    /// Whether the query is an insert, an update or a delete, rather than one that only reads.
    pub fn is_writing(&self, query: &str) -> Result<bool, Error> {
        let plan = self.compiler.epl.compile_query(query, &Parameters::default());
        Ok(ensue_engine::is_writing(&plan.map_err(|items| Error::Rules(Diagnostics::new("query", query, items)))?))
    }

    pub fn event_type(&mut self, name: &str) -> Result<EventType, Error> {
        let schema = self.compiler.epl.event_type(name).ok_or_else(|| Error::UnknownEventType(name.to_owned()))?;
        let stream = self.core.stream(schema);
        self.accepted.resize(self.accepted.len().max(stream.0 as usize + 1), None);
        // Changes of a view can be refused, which the quick way of `send` does not allow for.
        self.accepted[stream.0 as usize] = Some(schema).filter(|schema| !schema.is_change());
        Ok(EventType { schema, stream })
    }

    /// The schemas of all the types that accept events.
    pub fn event_types(&self) -> Vec<Schema> {
        self.compiler.epl.event_types()
    }

    /// Processes an event, and all that it causes, at the clock's present time.
    ///
    /// A window that keeps the event shares the row. A row that is shared already is copied first, as is one that needs
    /// a [header](Self::wants_headers): that gets the next id. An event that fails a check goes to `Rejected`.
    #[inline(always)]
    pub fn send(&mut self, event_type: EventType, event: &Row) -> Result<(), Error> {
        let needs_more = self.intake.is_guarded && (self.shards.is_some() || !self.core.is_ready(event));
        if needs_more || !event_type.is_current(&self.accepted, event) {
            return self.send_on("", event_type, event);
        }
        self.intake.sent += 1;
        self.core.send(event_type.stream, event, &mut self.outlets);
        Ok(())
    }

    /// Says which events come next, best [`MOST_FORESEEN`](crate::MOST_FORESEEN) at a time. It changes nothing, but
    /// with large state they then wait for memory together.
    pub fn foresee<'r>(&self, event_type: EventType, events: impl Iterator<Item = &'r Row> + Clone) {
        if self.shards.is_none() && self.accepted.get(event_type.stream.0 as usize) == Some(&Some(event_type.schema)) {
            self.core.foresee(event_type.stream, events);
        }
    }

    #[inline(always)]
    pub(crate) fn stream_for(&mut self, event_type: EventType, event: &Row) -> Result<StreamId, Error> {
        if event_type.is_current(&self.accepted, event) {
            return Ok(event_type.stream);
        }
        self.look_up_stream(&event_type.schema.name, event)
    }

    /// For a handle from before an undeployment or a restore, and for a row that does not belong.
    #[cold]
    pub(crate) fn look_up_stream(&mut self, type_name: &str, event: &Row) -> Result<StreamId, Error> {
        if is_for_view(event) {
            return Ok(self.core.stream(event.schema()));
        }
        let current = self.event_type(type_name)?;
        if !current.describes(event) {
            return Err(current
                .refusal(Mismatch { path: String::new(), cause: format!("it is a row of {:?}", event.schema()) }));
        }
        Ok(current.stream)
    }

    /// Sends anything that serde sees as a struct or a map. It is slower than [`send`](Self::send).
    ///
    /// ```
    /// #[derive(serde::Serialize)]
    /// struct Reading { sensor: String, celsius: f64 }
    ///
    /// let mut engine = ensue::Engine::new();
    /// engine.deploy("plant", "create schema Reading(sensor string, celsius double);
    ///                         @name('latest') select * from Reading#unique(sensor)")?;
    /// engine.send_serde("Reading", &Reading { sensor: "boiler".into(), celsius: 81.5 })?;
    ///
    /// let latest = engine.statement("latest")?.id;
    /// assert_eq!(engine.rows(latest)?[0].get("celsius"), Some(&81.5.into()));
    /// # Ok::<(), ensue::Error>(())
    /// ```
    pub fn send_serde(&mut self, event_type: &str, event: &impl Serialize) -> Result<(), Error> {
        let event_type = self.event_type(event_type)?;
        // CBOR's tree is a way through serde that keeps NaN and the infinities, which JSON's does not.
        let fields = ciborium::Value::serialized(event).and_then(|tree| tree.deserialized());
        let fields =
            fields.map_err(|why| event_type.refusal(Mismatch { path: String::new(), cause: why.to_string() }))?;
        self.send(event_type, &event_type.fit(fields)?)
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.shards.as_ref().map_or(self.core.now(), |shards| shards.now())
    }

    /// Moves the clock, firing each timer on the way at its own instant.
    #[inline]
    pub fn advance_to(&mut self, time: Time) -> Result<(), Error> {
        if time < self.now() {
            return Err(Error::ClockBack { now: self.now(), time });
        }
        self.move_clock(time);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn move_clock(&mut self, time: Time) {
        match &mut self.shards {
            None => self.core.advance_to(time, &mut self.outlets),
            Some(shards) => shards.advance_to(&mut self.core, time, &mut self.outlets),
        }
    }

    pub(crate) fn jump_to(&mut self, time: Time) {
        self.on_cores(|_, core, sink| core.set_time(time, sink));
    }

    /// When the next timer is due.
    pub fn next_timer(&self) -> Option<Time> {
        self.cores().filter_map(|core| core.next_timer()).min()
    }

    pub fn pending_timers(&self) -> usize {
        self.cores().map(|core| core.pending_timers()).sum()
    }

    /// Whether any rule reads the clock or waits for it.
    pub fn depends_on_time(&self) -> bool {
        self.core.depends_on_time()
    }

    /// The rules that have failed since the last call. A failure costs the rule the rows that it could not compute.
    #[inline]
    pub fn take_failures(&mut self) -> Vec<Failure> {
        self.outlets.take_failures()
    }
}

fn cannot_run(refusal: ensue_engine::Refusal) -> Vec<Diagnostic> {
    vec![Diagnostic::error("cannot-run", refusal.span, refusal.cause)]
}
