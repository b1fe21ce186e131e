//! Runs sources and sinks, each on a thread of its own, and does for all of them what they have in common.
//!
//! A source's marks are logged in the same entry as its events, so after a crash it resumes exactly where the state
//! does. A sink reads a stream as a subscriber would, and rows that it has yet to write are not trimmed. A connector that
//! fails is run again, after a pause that grows, for as long as the server lasts.

mod decode;
mod intake;
mod outlet;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ensue::Time;
use ensue_connect::{Marks, Outcome, Secrets, SourceWiring, Trouble, Wiring};
use serde::Serialize;
use tokio::runtime::{Handle, Runtime};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use self::outlet::Outlet;
use crate::Error;
use crate::config::Config;
use crate::machine::Machine;
use crate::machine::entry::{Input, Progress};
use crate::node::{Host, Node, lock};
use crate::refusal::Refusal;
use crate::store::disk::Disk;
use crate::streams::Stream;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// However long a service asks for.
const LONGEST_PAUSE_ASKED: Duration = Duration::from_secs(3600);
/// The owner of the marks that belong to no connector.
const SERVER: &str = "server";
const IDENTITY: &str = "identity";
const EPOCH: &str = "epoch";
const MOST_ERROR_BYTES: usize = 600;

/// What all connectors share.
pub struct Connectors {
    node: Arc<Node>,
    runtime: Handle,
    config: Config,
    secrets: Secrets,
    /// Of the data folder, for sources. It lasts through a restore.
    identity: String,
    /// Of the streams' numbering, for sinks and subscribers. A restore changes it.
    pub epoch: String,
    all: Vec<Arc<Connector>>,
    /// Sources end at the first, and sinks that have caught up at the second.
    pub sources_stop: CancellationToken,
    pub sinks_finish: CancellationToken,
}

struct Connector {
    /// Of its marks.
    owner: String,
    report: Mutex<Report>,
    /// For a sink: its stream, and how many bytes of it may wait.
    backlog: Option<(Arc<Stream>, u64)>,
    /// It loads a view, and has never yet done so.
    is_awaited: Mutex<bool>,
    is_reference: bool,
}

/// How a source or a sink is doing.
#[derive(Clone, Serialize, ToSchema)]
#[schema(as = Connector)]
pub struct Report {
    pub name: String,
    /// `source` or `sink`.
    pub role: &'static str,
    pub kind: &'static str,
    #[schema(inline)]
    pub state: State,
    /// What it has yet to read or write, if that is known: messages or rows, and for a followed file bytes.
    pub lag: Option<u64>,
    /// Messages read or rows written, since the server started.
    pub count: u64,
    pub errors: u64,
    pub last_error: Option<String>,
    /// By the wall clock, in milliseconds since 1970.
    pub last_error_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Starting,
    Running,
    Retrying,
    Ended,
}

/// Those that have been given their places, and do not run yet.
pub struct Idle {
    sources: Vec<SourceWiring>,
    outlets: Vec<Outlet>,
}

impl Connectors {
    /// Recovers a node for them. A new sink's place is fixed here, before anything more is published.
    pub fn open(
        disk: Arc<dyn Disk>,
        runtime: &Runtime,
        config: &Config,
        wiring: Wiring,
    ) -> Result<(Arc<Node>, Arc<Self>, Idle), Error> {
        let node = Arc::new(Node::start(disk, config, Host::default())?);
        let (connectors, idle) = Self::prepare(node.clone(), runtime.handle().clone(), config.clone(), wiring)?;
        node.finish_opening();
        if let Some(order) = config.occurrence_time.as_ref().map(|time| time.order) {
            connectors.visit(move |machine| machine.order_by(order))?;
        }
        Ok((node, connectors, idle))
    }

    fn prepare(node: Arc<Node>, runtime: Handle, config: Config, wiring: Wiring) -> Result<(Arc<Self>, Idle), Refusal> {
        let Wiring { sources, sinks, secrets } = wiring;
        let (identity, epoch, all, sources_stop, sinks_finish) = Default::default();
        let mut connectors = Self { node, runtime, config, secrets, identity, epoch, all, sources_stop, sinks_finish };
        (connectors.identity, connectors.epoch) = (connectors.identify(IDENTITY)?, connectors.identify(EPOCH)?);
        let names = Vec::from_iter(sources.iter().map(|source| source.name.clone()));
        connectors.visit(move |machine| close_removed(machine, &names))?;
        for source in &sources {
            let mut connector = Connector::new("source", &source.name, source.kind);
            connector.is_reference = source.source.is_reference();
            let was_loaded = connectors.marks_of(&connector.owner)?.contains_key(intake::LOADED);
            connector.is_awaited = Mutex::new(connector.is_reference && !was_loaded);
            connectors.node.shared.set_behind(&source.name, None);
            connectors.all.push(Arc::new(connector));
        }
        let mut outlets = Vec::new();
        for sink in sinks {
            let backlog = Some((connectors.node.shared.streams.find_or_add(&sink.stream), sink.backlog.as_u64()));
            let connector = Arc::new(Connector { backlog, ..Connector::new("sink", &sink.name, sink.kind) });
            outlets.push(Outlet::register(&connectors, connector.clone(), sink)?);
            connectors.all.push(connector);
        }
        Ok((Arc::new(connectors), Idle { sources, outlets }))
    }

    pub fn start(self: &Arc<Self>, Idle { sources, outlets }: Idle) {
        for (mut wiring, connector) in sources.into_iter().zip(&self.all) {
            self.spawn(connector.clone(), move |all, connector| intake::run(all, connector, &mut wiring));
        }
        for mut outlet in outlets {
            self.spawn(outlet.connector.clone(), move |all, _| outlet.run(all));
        }
    }

    pub fn reports(&self) -> Vec<Report> {
        let report = |connector: &Arc<Connector>| {
            let lag = connector.backlog.as_ref().and_then(|(stream, _)| {
                stream.held_from(&connector.owner).map(|held| stream.range().end.saturating_sub(held))
            });
            let report = lock(&connector.report).clone();
            Report { lag: lag.or(report.lag), ..report }
        };
        self.all.iter().map(report).collect()
    }

    /// Why events must wait, if they must.
    pub fn admit(&self) -> Result<(), Refusal> {
        self.all.iter().try_for_each(|connector| match &connector.backlog {
            Some((stream, most)) if stream.bytes_held(&connector.owner) > *most => {
                Err(Refusal::Busy("a sink has fallen too far behind; see the status"))
            }
            _ if *lock(&connector.is_awaited) => Err(Refusal::Busy("a view has yet to be loaded; see the status")),
            _ => Ok(()),
        })
    }

    /// Whether every source has ended but those that refresh views, or every sink.
    pub fn have_ended(&self, role: &str) -> bool {
        let is_over = |connector: &Arc<Connector>| {
            let report = lock(&connector.report);
            report.role != role
                || report.state == State::Ended
                || (connector.is_reference && !*lock(&connector.is_awaited))
        };
        self.all.iter().all(is_over)
    }

    /// `run` ends for good when it succeeds.
    fn spawn(
        self: &Arc<Self>,
        connector: Arc<Connector>,
        mut run: impl FnMut(&Self, &Connector) -> Outcome + Send + 'static,
    ) {
        let (all, thread) = (self.clone(), std::thread::Builder::new().name(connector.owner.clone()));
        let supervise = move || {
            let mut pause = FIRST_PAUSE;
            loop {
                let (began, count) = (Instant::now(), lock(&connector.report).count);
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&all, &connector)));
                let Err(trouble) = outcome.unwrap_or_else(|_| Err(Trouble::new("the connector panicked"))) else {
                    break;
                };
                let has_worked = lock(&connector.report).count > count || began.elapsed() > 6 * LONGEST_PAUSE;
                pause = if has_worked { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
                all.note(&connector, &trouble.message, State::Retrying);
                // Many that failed together should not all come back together.
                let spread = pause.mul_f64(0.75 + f64::from(began.elapsed().subsec_nanos() % 500) / 1000.0);
                std::thread::sleep(spread.max(trouble.pause.unwrap_or_default().min(LONGEST_PAUSE_ASKED)));
            }
            lock(&connector.report).state = State::Ended;
        };
        thread.spawn(supervise).expect("a thread can be started");
    }

    fn note(&self, connector: &Connector, message: &str, state: State) -> String {
        let (mut message, report) = (self.secrets.hide(message), &mut *lock(&connector.report));
        message.truncate(message.floor_char_boundary(MOST_ERROR_BYTES));
        if report.state != State::Retrying || report.last_error.as_ref() != Some(&message) {
            let what = if state == State::Retrying { "has failed" } else { "goes on despite a fault" };
            tracing::warn!(name = report.name, role = report.role, error = message, "a connector {what}");
        }
        (report.state, report.errors) = (state, report.errors + 1);
        (report.last_error, report.last_error_at) = (Some(message.clone()), Some(self.node.shared.wall()));
        message
    }

    pub fn visit<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Machine) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.runtime.block_on(self.node.visit(act))
    }

    fn marks_of(&self, owner: &str) -> Result<Marks, Refusal> {
        let owner = owner.to_owned();
        self.visit(move |machine| Ok(machine.ledger.marks.get(&owner).cloned().unwrap_or_default()))
    }

    fn store(&self, owner: &str, marks: Marks) -> Result<(), Refusal> {
        let progress = Progress { owner: owner.to_owned(), lanes: Vec::new(), marks };
        self.visit(move |machine| machine.apply(Input::Progress(progress)))
    }

    fn identify(&self, key: &str) -> Result<String, Refusal> {
        if let Some(known) = self.marks_of(SERVER)?.remove(key) {
            return Ok(known);
        }
        let name = new_name();
        self.store(SERVER, [(key.to_owned(), name.clone())].into()).map(|()| name)
    }
}

fn new_name() -> String {
    crate::tokens::new_secret()[..12].to_owned()
}

/// For a restored folder. What its sinks' services remember is of rows whose numbers will be used again.
pub fn begin_epoch(machine: &mut Machine) {
    let marks = &mut machine.ledger.marks;
    marks.entry(SERVER.to_owned()).or_default().insert(EPOCH.to_owned(), new_name());
    marks
        .iter_mut()
        .filter(|(owner, _)| owner.starts_with("sink "))
        .for_each(|(_, marks)| outlet::forget_service(marks));
}

/// The clock must not wait for a source that is no longer in the configuration.
fn close_removed(machine: &mut Machine, configured: &[String]) -> Result<(), Refusal> {
    let names = machine.ledger.marks.keys().filter_map(|owner| owner.strip_prefix("source ")?.split(' ').next());
    let removed = Vec::from_iter(names.map(str::to_owned).filter(|name| !configured.contains(name)));
    removed.iter().try_for_each(|name| machine.close_lanes(name))
}

impl Connector {
    fn new(role: &'static str, name: &str, kind: &'static str) -> Self {
        let (state, lag, last_error, last_error_at) = (State::Starting, None, None, None);
        let report =
            Report { name: name.to_owned(), role, kind, state, lag, count: 0, errors: 0, last_error, last_error_at };
        let owner = format!("{role} {name} ({kind})");
        Self { owner, report: Mutex::new(report), backlog: None, is_awaited: Mutex::new(false), is_reference: false }
    }

    fn is_running(&self, count: usize) {
        let report = &mut *lock(&self.report);
        if std::mem::replace(&mut report.state, State::Running) != State::Running {
            tracing::info!(name = report.name, role = report.role, "a connector is running");
        }
        report.count += count as u64;
    }
}
