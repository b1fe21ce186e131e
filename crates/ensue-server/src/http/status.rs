//! What the server and each statement are doing.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Json;
use ensue::{Schema, Time};
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, State};
use crate::connectors::Report;
use crate::machine::Machine;
use crate::machine::outbox::{modules_with_names, stream_of};
use crate::node::lock;
use crate::refusal::Refusal;

/// If measuring the state took less than this, it is done again for whoever asks.
const QUICK_CENSUS: Duration = Duration::from_millis(100);

#[derive(Serialize, ToSchema)]
pub struct Status {
    version: &'static str,
    pub uptime_seconds: u64,
    /// `wall` or `occurrence`.
    clock: &'static str,
    /// The clock's reading, in milliseconds since 1970. On occurrence time, null until the first event.
    pub time: Option<Time>,
    pub events: Accounts,
    sources: Vec<Source>,
    pub modules: usize,
    pub stopped_modules: Vec<String>,
    pub connections: usize,
    pub subscribers: usize,
    pub storage: Storage,
    pub connectors: Vec<Report>,
}

/// `received` is the sum of the others.
#[derive(Serialize, ToSchema)]
pub struct Accounts {
    pub received: u64,
    pub processed: u64,
    pub waiting: u64,
    pub late: u64,
    pub rejected: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Source {
    name: String,
    open: bool,
    /// Events are waiting for this one.
    awaited: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Storage {
    /// Why the last write of the log or of a checkpoint failed.
    pub trouble: Option<String>,
    pub log_bytes: u64,
    /// They would be applied again after a crash.
    pub entries_since_checkpoint: u64,
    pub checkpoint_bytes: u64,
    /// Since the server started, as are the others.
    pub checkpoints: u64,
    pub syncs: u64,
    pub sync_seconds: f64,
    /// The longest that saving or measuring the state has held events up.
    pub longest_stall_seconds: f64,
    pub free_bytes: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct Statements {
    /// In order of deployment.
    statements: Vec<Statement>,
}

/// The counts are since the statement was deployed or the server started.
#[derive(Serialize, ToSchema)]
pub struct Statement {
    pub module: String,
    pub name: String,
    /// Where its rows are published.
    stream: Option<String>,
    pub stopped: bool,
    /// Those that passed its filters. For a monitor, the runs of its listeners.
    pub events_in: u64,
    pub rows_out: u64,
    /// Estimated from a sample of its turns.
    pub busy_seconds: f64,
    /// In a checkpoint, as of when the state was last measured.
    pub state_bytes: u64,
    /// The partial matches that hold an event, or a monitor's listeners, as of the same time.
    pub open_matches: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Streams {
    /// It differs between data folders, and changes with a restore. Only within one does a number mean the same row.
    epoch: String,
    streams: Vec<Stream>,
}

#[derive(Serialize, ToSchema)]
pub struct Stream {
    pub name: String,
    /// Of the statement that feeds it.
    module: Option<String>,
    view: bool,
    /// The columns of a view's key.
    key: Vec<String>,
    /// The number of the oldest row that is kept.
    oldest: u64,
    /// The number that the next row will have.
    pub next: u64,
    /// Null where the rows are of many types, or nothing feeds it any more.
    fields: Option<Vec<Field>>,
}

#[derive(Serialize, ToSchema)]
pub struct Types {
    types: Vec<Type>,
    /// `wall` or `occurrence`.
    clock: &'static str,
    /// Whether it matters to the rules when an event happens.
    depends_on_time: bool,
    /// That of dates which name none.
    time_zone: String,
    /// Of one request, once it is decompressed.
    most_body_bytes: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Type {
    name: String,
    /// Its events are changes of a view.
    view: bool,
    /// The field that says when an event happened; null if it takes effect at the clock's reading.
    time: Option<String>,
    fields: Vec<Field>,
}

#[derive(Serialize, ToSchema)]
pub struct Field {
    name: String,
    r#type: String,
}

/// Get the server's status
#[utoipa::path(get, path = "/v1/status", tag = "operations", responses((status = OK, description = "The status", body = Status)))]
pub async fn status(app: State) -> Result<Json<Status>, Refusal> {
    Ok(Json(app.status().await?))
}

/// List the statements, with their figures
#[utoipa::path(get, path = "/v1/statements", tag = "state", responses((status = OK, description = "The statements", body = Statements)))]
pub async fn statements(app: State) -> Result<Json<Statements>, Refusal> {
    Ok(Json(Statements { statements: app.statements().await? }))
}

/// List the streams
#[utoipa::path(get, path = "/v1/streams", tag = "streams", responses((status = OK, description = "The streams", body = Streams)))]
pub async fn streams(app: State) -> Result<Json<Streams>, Refusal> {
    Ok(Json(Streams { epoch: app.connectors.epoch.clone(), streams: app.streams().await? }))
}

/// List the types that accept events
#[utoipa::path(get, path = "/v1/types", tag = "events", responses((status = OK, description = "The types", body = Types)))]
pub async fn types(app: State) -> Result<Json<Types>, Refusal> {
    let look = |machine: &mut Machine| {
        Ok((machine.catalog.clone(), machine.setup().zone.clone(), machine.engine().depends_on_time()))
    };
    let (catalog, time_zone, depends_on_time) = app.node.visit(look).await?;
    let describe = |&schema: &Schema| Type {
        name: schema.name.clone(),
        view: schema.is_change(),
        time: app.config.occurrence_time.as_ref().and_then(|time| time.field_of(schema)).cloned(),
        fields: fields(schema),
    };
    let types = catalog.reader.schemas().iter().map(describe).collect();
    Ok(Json(Types {
        types,
        clock: app.clock(),
        depends_on_time,
        time_zone,
        most_body_bytes: app.config.limits.body.as_u64(),
    }))
}

impl App {
    fn clock(&self) -> &'static str {
        if self.config.occurrence_time.is_some() { "occurrence" } else { "wall" }
    }

    pub(super) async fn status(&self) -> Result<Status, Refusal> {
        let seen = self.node.visit(|machine| {
            let (accounts, awaited, ledger) = (machine.engine().accounts(), machine.waits_for(1), &machine.ledger);
            let source = |(name, &open): (&String, _)| Source {
                name: name.clone(),
                open,
                awaited: awaited.as_ref() == Some(name),
            };
            let sources = ledger.sources.iter().map(source).collect();
            let stopped = ledger.modules.iter().filter(|(_, it)| it.stopped.is_some()).map(|(name, _)| name.clone());
            Ok((accounts, machine.now(), machine.position, sources, ledger.modules.len(), stopped.collect()))
        });
        let (
            ensue::Accounts { received, processed, waiting, late, rejected },
            time,
            position,
            sources,
            modules,
            stopped_modules,
        ) = seen.await?;
        let (shared, seconds) = (&self.node.shared, |ns| Duration::from_nanos(ns).as_secs_f64());
        let trouble = [&shared.log_trouble, &shared.checkpoint_trouble].into_iter().find_map(|it| lock(it).clone());
        let storage = Storage {
            trouble: trouble.map(|why| why.to_string()),
            log_bytes: lock(&shared.log).bytes(),
            entries_since_checkpoint: position.saturating_sub(shared.counters.checkpoint_position.load(Relaxed)),
            checkpoint_bytes: shared.counters.checkpoint_bytes.load(Relaxed),
            checkpoints: shared.counters.checkpoints.load(Relaxed),
            syncs: shared.counters.syncs.load(Relaxed),
            sync_seconds: seconds(shared.counters.sync_ns.load(Relaxed)),
            longest_stall_seconds: seconds(shared.counters.longest_stall_ns.load(Relaxed)),
            free_bytes: shared.disk.free_bytes().ok(),
        };
        Ok(Status {
            version: env!("CARGO_PKG_VERSION"),
            uptime_seconds: self.started.elapsed().as_secs(),
            clock: self.clock(),
            time,
            events: Accounts { received, processed, waiting, late, rejected },
            sources,
            modules,
            stopped_modules,
            connections: self.config.limits.connections - self.connections.available_permits(),
            subscribers: self.subscribers.load(Relaxed),
            storage,
            connectors: self.connectors.reports(),
        })
    }

    pub(super) async fn statements(&self) -> Result<Vec<Statement>, Refusal> {
        if lock(&self.node.shared.census).took < QUICK_CENSUS {
            // If that fails or the state has grown, the last measurements will do.
            _ = tokio::time::timeout(10 * QUICK_CENSUS, self.node.capture(false)).await;
        }
        let listed = self.node.visit(|machine| {
            let (engine, mut listed) = (machine.engine(), Vec::new());
            let with_names = modules_with_names(engine.statements());
            for statement in engine.statements().cloned().collect::<Vec<_>>() {
                let usage = engine.usage(statement.id)?;
                listed.push(Statement {
                    module: statement.module.to_string(),
                    stream: stream_of(&statement, &with_names),
                    name: statement.name,
                    stopped: usage.is_stopped,
                    events_in: usage.events_in,
                    rows_out: usage.rows_out,
                    busy_seconds: usage.busy.as_secs_f64(),
                    state_bytes: 0,
                    open_matches: 0,
                });
            }
            Ok(listed)
        });
        let (mut listed, census) = (listed.await?, lock(&self.node.shared.census));
        for statement in listed.iter_mut().filter(|statement| !statement.stopped) {
            let held =
                census.holdings.get(&(statement.module.clone(), statement.name.clone())).copied().unwrap_or_default();
            (statement.state_bytes, statement.open_matches) = (held.bytes, held.open_matches);
        }
        Ok(listed)
    }

    pub(super) async fn streams(&self) -> Result<Vec<Stream>, Refusal> {
        let catalog = self.node.visit(|machine| Ok(machine.catalog.clone())).await?;
        let published = self.node.shared.streams.all();
        let with_rows = published.iter().filter(|stream| stream.range().end > 1).map(|stream| &stream.name);
        let mut names = Vec::from_iter(catalog.streams.keys().chain(with_rows).collect::<HashSet<_>>());
        names.sort();
        let describe = |name: &String| {
            let (feeder, kept) =
                (catalog.streams.get(name), self.node.shared.streams.find(name).map_or(1..1, |it| it.range()));
            Stream {
                name: name.clone(),
                module: feeder.and_then(|feeder| feeder.module.clone()),
                view: feeder.is_some_and(|feeder| feeder.is_view),
                key: feeder.and_then(|feeder| feeder.schema).map(key).unwrap_or_default(),
                oldest: kept.start,
                next: kept.end,
                fields: feeder.and_then(|feeder| feeder.schema).map(fields),
            }
        };
        Ok(names.into_iter().map(describe).collect())
    }
}

fn key(schema: Schema) -> Vec<String> {
    schema.key().iter().map(|&slot| schema.fields[slot].name.clone()).collect()
}

pub fn fields(schema: Schema) -> Vec<Field> {
    schema.fields.iter().map(|field| Field { name: field.name.clone(), r#type: field.ty.to_string() }).collect()
}
