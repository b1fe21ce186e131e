//! Deploying, replacing, trying and removing rules.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use ensue::{Engine, Replaced, Time};
use ensue_io::write::Op;
use ensue_io::write::json::Line as RowLine;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;
use utoipa::{IntoParams, ToSchema};

use super::body::{Body, check_name};
use super::problem::{Diagnostic, Part};
use super::subscribe::Line;
use super::{App, State};
use crate::machine::outbox::{modules_with_names, stream_of};
use crate::machine::trial::Trial;
use crate::machine::{Deploy, Machine};
use crate::node::{Pin, lock};
use crate::refusal::Refusal;

const MOST_TRIAL_ROWS: usize = 100_000;
/// A trial goes on apart until so few entries are left, and then takes those while the engine waits.
const FEW_ENTRIES: u64 = 16;
const MOST_ROUNDS: usize = 8;

#[derive(Serialize, ToSchema)]
pub struct Module {
    name: String,
    /// By the wall clock, in milliseconds since 1970.
    deployed_at: Time,
    /// Why it has been stopped. Deploying it again starts it.
    stopped: Option<String>,
    statements: Vec<String>,
    /// Left out of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The text, followed by the copies of blocks that it was deployed with. Left out where there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pinned_text: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Modules {
    /// In order of deployment.
    modules: Vec<Module>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Deploying {
    /// Say what would happen, and change nothing.
    dry_run: bool,
    /// Allow state to be lost.
    discard: bool,
    /// Run the rules on the retained log, and give what they then hold to the parts that would start empty.
    fill: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Deployed {
    module: String,
    dry_run: bool,
    /// Those of the module, and of the modules that use it.
    streams: Vec<String>,
    /// There was a module of that name.
    replaces: bool,
    /// Those that it had, and that have no statement in the new rules.
    ended_streams: Vec<String>,
    parts: Vec<Part>,
    warnings: Vec<Diagnostic>,
    /// The warnings, each with its line, for a person.
    warnings_text: String,
    /// With `fill`, when the server took the oldest input that was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    filled_since: Option<Time>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Trying {
    /// Use only what the server took from then on, in milliseconds since 1970.
    since: Option<Time>,
    /// The most rows to give, the earliest. By default 1000.
    #[param(maximum = 100_000)]
    limit: Option<usize>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Tried {
    /// When the server took the oldest input that was used.
    since: Option<Time>,
    events: u64,
    /// How many rows each of the module's streams would have had.
    counts: BTreeMap<String, u64>,
    #[schema(value_type = Vec<Line>)]
    rows: Vec<Box<RawValue>>,
    failures: Vec<String>,
}

/// List the modules
#[utoipa::path(get, path = "/v1/modules", operation_id = "modules", tag = "rules", responses((status = OK, description = "The modules", body = Modules)))]
pub async fn list(app: State) -> Result<Json<Modules>, Refusal> {
    Ok(Json(Modules { modules: app.node.visit(|machine| Ok(modules(machine, None))).await? }))
}

/// Get a module, with its text
#[utoipa::path(get, path = "/v1/modules/{name}", operation_id = "module", tag = "rules", params(("name" = String, Path)),
    responses((status = OK, description = "The module", body = Module)))]
pub async fn get(app: State, Path(name): Path<String>) -> Result<Json<Module>, Refusal> {
    let find = move |machine: &mut Machine| {
        Ok(modules(machine, Some(&name)).pop().ok_or(ensue::Error::UnknownModule(name))?)
    };
    Ok(Json(app.node.visit(find).await?))
}

/// Deploy or replace a module
///
/// The body is EPL or monitors. A replacement is atomic, and keeps the state of every part that has not changed. If state
/// would be lost, it is refused with `would-discard` unless `discard` is given.
#[utoipa::path(put, path = "/v1/modules/{name}", operation_id = "deploy", tag = "rules",
    params(("name" = String, Path), Deploying),
    request_body(content = String, content_type = "text/plain", example = "create schema Ping(n int)"),
    responses((status = OK, description = "Deployed, or what would happen", body = Deployed)))]
pub async fn put(
    app: State,
    Path(module): Path<String>,
    Query(Deploying { dry_run, discard, fill }): Query<Deploying>,
    body: Body,
) -> Result<Json<Deployed>, Refusal> {
    let text = rules_in(&app, &module, &body).await?;
    let deploy = Deploy { module: module.clone(), text, dry_run, discard, is_from_file: false };
    let (bytes, name) = (deploy.text.len(), module.clone());
    let look = move |machine: &mut Machine| {
        let own = machine.catalog.streams.iter().filter(|(_, feeder)| feeder.module.as_ref() == Some(&name));
        Ok((machine.ledger.modules.contains_key(&name), Vec::from_iter(own.map(|(stream, _)| stream.clone()))))
    };
    let (replaces, mut ended_streams) = app.node.visit(look).await?;
    let (Replaced { parts, warnings, statements, .. }, filled_since) = if fill {
        let first = Deploy { dry_run: true, ..deploy.clone() };
        let trial = app.node.visit(move |machine| {
            machine.deploy(first.clone(), None)?;
            Ok(machine.trial(&first.module, &first.text, Time::MIN, |_| {}))
        });
        let (mut trial, pin) = run(&app, trial.await?).await?;
        let finish = app.node.call(move |worker| {
            worker.make_room(bytes)?;
            worker.settle()?;
            let log = lock(&worker.shared.log).clone();
            trial.catch_up(&log, &CancellationToken::new())?;
            drop(pin);
            let (since, donor) = (trial.began, trial.finish(worker.machine.wall)?);
            Ok((worker.machine.deploy(deploy, Some(donor))?, since))
        });
        finish.await?
    } else {
        (app.node.change(bytes, move |machine| machine.deploy(deploy, None)).await?, None)
    };
    if !dry_run {
        tracing::info!(module, discarded = parts.iter().filter(|part| part.discards).count(), "deployed");
    }
    let with_names = modules_with_names(statements.iter());
    let streams = Vec::from_iter(statements.iter().filter_map(|statement| stream_of(statement, &with_names)));
    let fed: HashSet<_> = streams.iter().collect();
    ended_streams.retain(|stream| !fed.contains(stream));
    Ok(Json(Deployed {
        module,
        dry_run,
        streams,
        replaces,
        ended_streams,
        parts: parts.into_iter().map(Part::from).collect(),
        warnings_text: warnings.to_string(),
        warnings: Diagnostic::all(&warnings),
        filled_since,
    }))
}

/// Remove a module and its state
///
/// The rows that it has published can still be read.
#[utoipa::path(delete, path = "/v1/modules/{name}", operation_id = "undeploy", tag = "rules", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Removed")))]
pub async fn delete(app: State, Path(module): Path<String>) -> Result<StatusCode, Refusal> {
    let name = module.clone();
    app.node.visit(move |machine| machine.undeploy(name)).await?;
    tracing::info!(module, "undeployed");
    Ok(StatusCode::NO_CONTENT)
}

/// Try rules on the retained log
///
/// They run apart, beside the other modules as those are now, and change nothing.
#[utoipa::path(post, path = "/v1/modules/{name}/trial", tag = "rules", params(("name" = String, Path), Trying),
    request_body(content = String, content_type = "text/plain", example = "create schema Ping(n int)"),
    responses((status = OK, description = "What they would have published", body = Tried)))]
pub async fn try_out(
    app: State,
    Path(module): Path<String>,
    Query(Trying { since, limit }): Query<Trying>,
    body: Body,
) -> Result<Json<Tried>, Refusal> {
    let deploy = Deploy { text: rules_in(&app, &module, &body).await?, module, dry_run: true, ..Deploy::default() };
    let (tried, limit) = (Arc::new(Mutex::new(Tried::default())), limit.unwrap_or(1000));
    if limit > MOST_TRIAL_ROWS {
        return Err(Refusal::Invalid(format!("`limit` is at most {MOST_TRIAL_ROWS}")));
    }
    let (gathered, module) = (tried.clone(), deploy.module.clone());
    let trial = app.node.visit(move |machine| {
        let with_names = modules_with_names(machine.deploy(deploy.clone(), None)?.statements.iter());
        let (module, has_causes) = (deploy.module.clone(), machine.setup().tracks_causes);
        let connect =
            move |engine: &mut Engine| gather(engine, &gathered, &module, with_names.clone(), (limit, has_causes));
        Ok(machine.trial(&deploy.module, &deploy.text, since.unwrap_or(Time::MIN), connect))
    });
    let ((trial, _), wall) = (run(&app, trial.await?).await?, app.node.shared.wall());
    let finish = tokio::task::spawn_blocking(move || {
        let (since, mut engine) = (trial.began, trial.finish(wall)?.engine);
        let failures = engine.take_failures().into_iter().filter(|failure| *failure.module == module);
        let (failures, events) = (failures.map(|failure| failure.to_string()).collect(), engine.accounts().received);
        Ok(Json(Tried { since, events, failures, ..std::mem::take(&mut lock(&tried)) }))
    });
    finish.await.map_err(|why| Refusal::Internal(why.to_string()))?
}

/// Plays nearly all of the log, on a thread of its own.
async fn run(app: &App, mut trial: Trial) -> Result<(Trial, Pin), Refusal> {
    let turn = app.trials.clone().try_acquire_owned().map_err(|_| Refusal::Busy("another trial is running"))?;
    let (shared, cancelled) = (app.node.shared.clone(), app.shutdown.child_token());
    let _if_the_client_goes = cancelled.clone().drop_guard();
    let played = tokio::task::spawn_blocking(move || {
        let (_turn, pin) = (turn, shared.pin());
        for _ in 0..MOST_ROUNDS {
            let log = lock(&shared.log).clone();
            if trial.catch_up(&log, &cancelled)? <= FEW_ENTRIES {
                break;
            }
        }
        Ok((trial, pin))
    });
    played.await.map_err(|why| Refusal::Internal(why.to_string()))?
}

fn gather(
    engine: &mut Engine,
    tried: &Arc<Mutex<Tried>>,
    module: &str,
    with_names: std::collections::HashSet<Arc<str>>,
    (limit, has_causes): (usize, bool),
) {
    let tried = tried.clone();
    let add = move |stream: &str, time, op, is_sent, row: &ensue::Row| {
        let tried = &mut *lock(&tried);
        *tried.counts.entry(stream.to_owned()).or_default() += 1;
        if tried.rows.len() < limit {
            let (mut line, causes) = (Vec::new(), has_causes.then(|| row.causes()));
            RowLine { seq: None, stream, time, op, is_sent, row, causes: causes.as_ref() }.write(&mut line);
            tried.rows.extend(serde_json::from_slice(&line).ok());
        }
    };
    let module = module.to_owned();
    engine.on_rows(move |statement, update| match (update.channel, stream_of(statement, &with_names)) {
        _ if *statement.module != module => {}
        (Some(channel), _) => update.inserted.iter().for_each(|row| add(channel, update.time, Op::Insert, true, row)),
        (_, Some(stream)) => {
            ensue_io::write::each_row(update.inserted, update.removed, statement.is_view, |op, row| {
                add(&stream, update.time, op, false, row)
            });
        }
        (None, None) => {}
    });
}

fn modules(machine: &mut Machine, only: Option<&str>) -> Vec<Module> {
    let engine = &*machine.engine();
    let listed = engine.modules().filter(|(name, _)| only.is_none_or(|only| only == *name)).map(|(name, text)| {
        let statements = engine.statements_of(name).map(|statement| statement.name.clone()).collect();
        let own = only.map(|_| ensue::own_text(text).to_owned());
        let pinned_text = own.as_ref().filter(|own| own.len() < text.len()).map(|_| text.to_owned());
        Module { name: name.to_owned(), deployed_at: 0, stopped: None, statements, text: own, pinned_text }
    });
    let mut listed: Vec<_> = listed.collect();
    for module in &mut listed {
        if let Some(record) = machine.ledger.modules.get(&module.name) {
            (module.deployed_at, module.stopped) = (record.deployed_at, record.stopped.clone());
        }
    }
    listed
}

/// With copies of the blocks that they apply.
///
/// An empty body is far more often a slip than a wish to drop a module's statements. So is a lone comment, which is what
/// `curl -d` makes of a file that starts with one.
async fn rules_in(app: &Arc<App>, module: &str, body: &Body) -> Result<String, Refusal> {
    check_name("module", module)?;
    let is_rule = |line: &str| !line.is_empty() && !line.starts_with("//");
    let text =
        Some(body.text()?).filter(|text| text.trim_start_matches('\u{feff}').lines().map(str::trim).any(is_rule));
    let text = text.ok_or_else(|| {
        Refusal::Invalid("the body has no rules; with curl, give --data-binary @FILE, or --data-raw TEXT".to_owned())
    })?;
    app.consult(module.to_owned(), move |language| language.pin(&text)).await
}
