//! Rules joined with inputs: what `run` and `bench` both start from.

mod sharded;
mod started;

use std::collections::HashMap;
use std::path::PathBuf;

use ensue::{
    Calendar, Diverted, Engine, Message, MonitorTypes, Schema, Settings, Statement, Time, TimeOrder, Type, Update,
};
use ensue_io::write::Stream;
use ensue_io::{Feed, Input, Options, near_misses};

pub use self::sharded::{Sharded, parse_shards};
pub use self::started::Started;
use crate::failure::{Failure, say};
use crate::inputs::{self, InputArg, Reading};
use crate::ordering::Ordering;
use crate::rules::{Rules, Vocabulary};
use crate::schema::declarations;

#[derive(clap::Args)]
pub struct JobArgs {
    /// Rule files; each may use what earlier ones declare
    #[arg(required = true)]
    rules: Vec<PathBuf>,
    /// A file of events, or - for standard input. TYPE is needed only where the rules read several.
    /// Monitors can run without one
    #[arg(long, short, num_args = 1.., value_name = "[TYPE=]FILE")]
    input: Vec<InputArg>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    ordering: Ordering,
    /// Events come from connectors too.
    #[arg(skip)]
    pub has_sources: bool,
}

pub struct Job {
    /// The name and the text of each.
    pub modules: Vec<(String, String)>,
    /// The types that the feed's events have.
    schemas: Vec<Schema>,
    pub settings: Settings,
    /// The id of the event that its engines follow, to explain.
    pub explains: Option<u64>,
    pub options: Options,
    pub feed: Feed,
    /// The statements whose rows are wanted.
    pub printed: Vec<Stream>,
    /// The place among those of each statement, in order of deployment.
    places: Vec<Option<usize>>,
    /// `None` if there is no monitor.
    pub monitor_types: Option<MonitorTypes>,
    pub is_on_the_wall_clock: bool,
    /// The clock stands for a real one, which would not stop with the last event.
    pub outlasts_its_input: bool,
    /// Whether the engine orders the inputs, as it does timed pipes.
    pub is_live: bool,
    /// `None` without `--lateness`.
    pub time_order: Option<TimeOrder>,
    /// `None` for one plain engine.
    pub shards: Option<usize>,
}

impl Job {
    pub fn prepare(arguments: JobArgs, tracks_causes: bool) -> Result<Self, Failure> {
        let mut rules = Rules::read(&arguments.rules)?;
        let (mut inputs, options) = (inputs::open(&arguments.input)?, Options::from(arguments.reading));
        let calendar =
            Calendar { zone: options.time_zone.clone().unwrap_or(jiff::tz::TimeZone::UTC), ..Calendar::default() };
        let settings = Settings { calendar, tracks_causes, ..Settings::default() };

        let (mut undeclared, vocabulary) = (rules.undeclared_types(), rules.vocabulary());
        let is_given = |name: &String| {
            arguments
                .input
                .iter()
                .any(|it| it.type_name.as_ref().map_or(it.is_named_after(name), |given| given == name))
        };
        undeclared.retain(|name| Diverted::named(name).is_none() || is_given(name));
        let time_order = arguments.ordering.time_order();
        let may_have_monitors = arguments.rules.iter().any(|path| path.extension().is_some_and(|it| it == "mon"));
        for input in inputs.iter_mut().filter(|input| input.type_name.is_none() && options.type_field.is_none()) {
            // Looking into a pipe waits for it, and would hold up the timers of EPL that runs on the wall clock.
            if (may_have_monitors && time_order.is_none()) || !input.is_pipe() {
                input
                    .detect_event_text(&options, |name| vocabulary.declared.iter().any(|declared| declared == name))?;
            }
        }
        if !undeclared.is_empty() {
            if options.type_field.is_none() {
                assign_undeclared(&mut inputs, &arguments.input, &undeclared, &vocabulary)?;
            }
            rules = with_inferred(&rules, &inputs, &options, &undeclared, &vocabulary)?;
        }

        // The clock's start is not known until an event has been read, and that takes the schemas.
        let trial = rules.deploy(settings.clone(), true)?;
        let mut schemas = trial.event_types();
        schemas.sort_by(|left, right| left.name.cmp(&right.name));
        for (input, argument) in inputs.iter_mut().zip(&arguments.input) {
            match &input.type_name {
                _ if input.is_event_text => {}
                Some(name) => check_type(name, &schemas)?,
                None if options.type_field.is_some() => {}
                None => input.type_name = Some(choose_type(argument, &input_types(&schemas, &vocabulary))?),
            }
        }
        let has_monitors = trial.statements().any(|statement| statement.is_monitor);
        if inputs.is_empty() && !has_monitors && !arguments.has_sources {
            return Err(Failure::call("the rules need events, so give --input FILE"));
        }
        let (mut is_on_the_wall_clock, mut lacks_time, mut is_paced) = (false, false, false);
        for input in &inputs {
            let is_timed = input.is_timed(&options)?;
            is_on_the_wall_clock |= !is_timed && input.is_pipe() && options.time_field.is_none();
            lacks_time |= !is_timed && !input.is_pipe();
            is_paced |= input.is_paced(&options)?;
        }
        if lacks_time && trial.depends_on_time() && !is_on_the_wall_clock {
            return Err(Failure::call(
                "the rules depend on time, so give --time FIELD: the column that says when each event happened",
            ));
        }

        let has_event_text = inputs.iter().any(|input| input.is_event_text);
        if time_order.is_some() && has_event_text {
            return Err(Failure::call("an event file moves the clock itself, so --lateness cannot apply to it"));
        }
        let mut feed = Feed::new(inputs, options.clone(), schemas.clone())
            .with_monitor_types(trial.monitor_types().clone())
            .with_headers(trial.wants_headers())
            .keeping_text(|schema| trial.is_checked(schema) || schema.is_change());
        let is_live = time_order.is_some() || (feed.has_pipe() && options.time_field.is_some() && !has_event_text);
        if is_live {
            feed = feed.in_order_of_arrival(time_order.is_some());
        }

        let ids: HashMap<_, _> = printed(&trial).map(|(statement, _)| statement.id).zip(0..).collect();
        let places = trial.statements().map(|statement| ids.get(&statement.id).copied()).collect();
        let printed =
            printed(&trial).map(|(statement, schema)| Stream { name: statement.name.clone(), schema }).collect();
        Ok(Self {
            outlasts_its_input: has_monitors && (is_paced || feed.inputs().len() == 0),
            feed,
            is_live,
            time_order,
            modules: trial.modules().map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
            monitor_types: has_monitors.then(|| trial.monitor_types().clone()),
            is_on_the_wall_clock,
            schemas,
            settings,
            explains: None,
            shards: None,
            options,
            printed,
            places,
        })
    }

    /// A fresh engine. `subscriber` makes one for each place in [`printed`](Self::printed), told if that is a view,
    /// and `receiver` takes
    /// what monitors put out.
    pub fn start<S>(
        &self,
        start: Time,
        subscriber: impl Fn(usize, bool) -> S,
        receiver: impl FnMut(Message) + Send + 'static,
    ) -> Result<Started, Failure>
    where
        S: FnMut(Update) + Send + 'static,
    {
        let settings = Settings { start, ..self.settings.clone() };
        if let Some(count) = self.shards {
            let (mut sharded, printed) = Sharded::new(self, count, start)?;
            for (place, statement) in printed.into_iter().enumerate() {
                sharded.shards.subscribe(statement, subscriber(place, false))?;
            }
            return Ok(Started::before(sharded, Engine::with(settings), self));
        }
        let mut engine = match self.explains {
            Some(id) => Engine::explaining(settings, id),
            None => Engine::with(settings),
        };
        engine.on_message(receiver);
        let mut places = self.places.iter();
        for (name, text) in &self.modules {
            engine.deploy(name, text)?;
            // Each module is subscribed to before the next, whose monitors may feed it as they load.
            for Statement { id, is_view, .. } in engine.statements_of(name).cloned().collect::<Vec<_>>() {
                match places.next() {
                    Some(&Some(place)) if is_view => _ = engine.mirror(id, subscriber(place, true))?,
                    Some(&Some(place)) => _ = engine.subscribe(id, subscriber(place, false))?,
                    _ => {}
                }
            }
        }
        Started::new(engine, self)
    }
}

/// Every statement that has a name, or every select and view when none has.
fn printed(engine: &Engine) -> impl Iterator<Item = (&Statement, Schema)> {
    let with_rows = || engine.statements().filter_map(|statement| Some((statement, statement.schema?)));
    let has_names = with_rows().any(|(statement, _)| statement.named);
    with_rows().filter(
        move |(statement, _)| if has_names { statement.named } else { statement.is_select || statement.is_view },
    )
}

/// Gives a type that has no schema to each input that must be meant for one.
fn assign_undeclared(
    inputs: &mut [Input],
    arguments: &[InputArg],
    undeclared: &[String],
    vocabulary: &Vocabulary,
) -> Result<(), Failure> {
    let is_spoken_for = |name: &String| arguments.iter().any(|argument| argument.type_name.as_ref() == Some(name));
    let has_declared = !vocabulary.declared.is_empty();
    let open: Vec<_> =
        undeclared.iter().filter(|name| !(has_declared && is_spoken_for(name))).map(String::as_str).collect();
    for (input, argument) in inputs.iter_mut().zip(arguments) {
        let is_for_a_schema = vocabulary.declared.iter().any(|name| argument.is_named_after(name));
        if input.type_name.is_none() && !input.is_event_text && !is_for_a_schema && !open.is_empty() {
            input.type_name = Some(choose_type(argument, &open)?);
        }
    }
    Ok(())
}

/// The rules, after declarations of the types in the inputs that they do not declare.
fn with_inferred(
    rules: &Rules,
    inputs: &[Input],
    options: &Options,
    undeclared: &[String],
    vocabulary: &Vocabulary,
) -> Result<Rules, Failure> {
    let is_needed = |input: &&Input| match &input.type_name {
        _ if input.is_event_text => false,
        Some(name) => undeclared.contains(name),
        None => options.type_field.is_some(),
    };
    let inputs: Vec<_> = inputs.iter().filter(is_needed).cloned().collect();
    let is_made =
        |name: &String| name.is_empty() || vocabulary.declared.contains(name) || vocabulary.derived.contains(name);
    let declare = |schemas: &[Schema]| declarations(schemas.iter().copied().filter(|schema| !is_made(&schema.name)));
    let respell = |name: &str| vocabulary.words.respell(name);
    let mut inferred = ensue_io::infer_respelling(&inputs, options, &respell, &|name| vocabulary.fields.respell(name))?;
    // A type's name may be a field's too, as in `select Price from Price`.
    if inferred.schemas.iter().flat_map(|schema| &schema.fields).any(|field| respell(&field.name) != field.name)
        && ![&inferred.schemas, &inferred.ignoring_strays].iter().any(|it| rules.after(declare(it)).compiles())
    {
        inferred = ensue_io::infer_respelling(&inputs, options, &respell, &respell)?;
    }
    let is_inferred = |name: &String| inferred.schemas.iter().any(|schema| schema.name == *name);
    if let Some(input) = inputs.iter().find(|input| input.type_name.as_ref().is_some_and(|name| !is_inferred(name))) {
        return Err(Failure::Fault(format!("{} has no record to infer a schema from", input.name())));
    }

    let (whole, ignoring_strays) =
        (rules.after(declare(&inferred.schemas)), rules.after(declare(&inferred.ignoring_strays)));
    let compiles = whole.compiles();
    // Text loses no record, so a column with a stray word is a number only for rules that need one.
    if !compiles && inferred.schemas != inferred.ignoring_strays && ignoring_strays.compiles() {
        return Ok(ignoring_strays);
    }
    inferred.notes.iter().for_each(|note| say(format_args!("note: {note}")));
    if !compiles && !inferred.schemas.is_empty() {
        say(format_args!("note: inferred from the input:\n{}", declare(&inferred.schemas)));
    }
    Ok(whole)
}

/// The types that come from outside: not those that the rules fill, nor those that are only parts of others.
fn input_types<'a>(schemas: &'a [Schema], vocabulary: &Vocabulary) -> Vec<&'a str> {
    let held = |ty: Type| ty.element().unwrap_or(ty).schema();
    let is_derived = |schema: &Schema| vocabulary.derived.contains(&schema.name);
    let is_part = |schema: Schema| {
        let holds = |other: &Schema| other.fields.iter().any(|field| held(field.ty) == Some(schema));
        schemas.iter().any(|other| !is_derived(other) && (holds(other) || other.parents.contains(&schema)))
    };
    schemas
        .iter()
        .filter(|schema| !is_derived(schema) && !is_part(**schema))
        .map(|schema| schema.name.as_str())
        .collect()
}

pub fn choose_type(argument: &InputArg, names: &[&str]) -> Result<String, Failure> {
    let namesakes: Vec<_> = names.iter().copied().filter(|name| argument.is_named_after(name)).collect();
    match (names, &namesakes[..]) {
        ([only], _) | (_, [only]) => Ok((*only).to_owned()),
        ([], _) => Err(Failure::call("the rules read no event type from outside")),
        _ => Err(Failure::call(format!(
            "the events of {path} could be {}; give --input TYPE={path}, or --type-field if a column names each one's type",
            names.join(" or "),
            path = argument.path.display(),
        ))),
    }
}

pub fn check_type(name: &str, schemas: &[Schema]) -> Result<(), Failure> {
    let names = || schemas.iter().map(|schema| schema.name.as_str());
    if ensue_io::type_named(name, &names().collect::<Vec<_>>()).is_some() {
        return Ok(());
    }
    let advice = near_misses(name, names()).first().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(Failure::call(format!("the rules have no event type named `{name}`{advice}")))
}
