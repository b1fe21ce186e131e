//! `ensue demo`: a server with rules and dashboards, and simulations that send it events as any client would.

mod markets;
mod payments;
mod ships;
mod tags;

use std::collections::BTreeMap;
use std::fmt::{Arguments, Write};
use std::fs::DirBuilder;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use ensue_server::{Config, Retention, Rules, Server};
use fastrand::Rng;
use serde::de::IgnoredAny;
use tracing::level_filters::LevelFilter;

use crate::client::{Connection, Remote, Request};
use crate::failure::{Failure, print, say};
use crate::serve::{address, failure, given_token, start_logging};

const EVENTS: &str = include_str!("../demo/events.epl");
/// Each one's name, rules and dashboard.
const SCENES: [(&str, &str, &str); 4] = [
    ("markets", include_str!("../demo/markets.epl"), include_str!("../demo/markets.json")),
    ("payments", include_str!("../demo/payments.epl"), include_str!("../demo/payments.json")),
    ("rfid", include_str!("../demo/rfid.epl"), include_str!("../demo/rfid.json")),
    ("ships", include_str!("../demo/ships.epl"), include_str!("../demo/ships.json")),
];

const MARK_FILE: &str = "demo";
const STEPS_A_SECOND: u64 = 10;
const STEP: Duration = Duration::from_millis(1000 / STEPS_A_SECOND);
/// Steps that are further behind than this are given up, rather than sent in a rush.
const MOST_LAG: Duration = Duration::from_secs(1);
const FEWEST_TRADES_A_STEP: usize = 10;

#[derive(clap::Args)]
pub struct Demo {
    /// The address and the port; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value = Config::DEFAULT_LISTEN, value_parser = address)]
    listen: SocketAddr,
    /// Keep everything in this new folder, rather than in a temporary folder
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Events a second in all. Trades make up what the others leave
    #[arg(long, value_name = "COUNT", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(..=2_000_000))]
    rate: u32,
    /// How many ships there are. Each reports once a second
    #[arg(long, value_name = "COUNT", default_value_t = 400, value_parser = clap::value_parser!(u32).range(..=100_000))]
    ships: u32,
    /// Do not track causes, which leaves more for a high rate
    #[arg(long)]
    no_causes: bool,
}

/// The events of one step, as a table for each type.
#[derive(Default)]
struct Batch {
    tables: BTreeMap<&'static str, String>,
    count: usize,
}

/// An event type's name, and its columns.
type Kind = (&'static str, &'static str);

struct World {
    markets: markets::Markets,
    payments: payments::Payments,
    ships: ships::Fleet,
    tags: tags::Shop,
    events_a_step: usize,
    random: Rng,
}

impl Demo {
    pub fn run(self) -> Result<(), Failure> {
        if !self.listen.ip().is_loopback() {
            return Err(Failure::call("the demo has no TLS, so it listens on this machine only"));
        }
        start_logging(LevelFilter::WARN);
        let temporary = self.data.is_none().then(|| tempfile::Builder::new().prefix("ensue-demo-").tempdir());
        let temporary = temporary.transpose().map_err(|why| Failure::Fault(format!("cannot make a folder: {why}")))?;
        let data = self.data.or(temporary.as_ref().map(|folder| folder.path().to_owned())).unwrap_or_default();
        claim(&data)?;
        let (token, kept) = (given_token()?, ByteSize::mib(256));
        let token_file = token.is_none().then(|| data.join("token"));
        let retention = Retention { log: kept, streams: kept, checkpoint_after: ByteSize::mib(64) };
        let config =
            Config { listen: self.listen, token, tracks_causes: !self.no_causes, retention, ..Config::new(data) };

        let server = Server::open(config, ensue_connect::Wiring::default()).map_err(failure)?;
        set_up(&server).map_err(failure)?;
        let connection = Remote::local(server.url(), token_file).connect()?;
        let world = World::new(self.rate as usize, self.ships as usize);
        std::thread::spawn(move || world.feed(&connection));
        say(
            "Markets, payments, ships and RFID readers are being simulated. This link logs in, once. Ctrl-C stops it all.",
        );
        print(format!("{}\n", server.console_link()).as_bytes())?;
        server.run();
        Ok(())
    }
}

/// In any other folder, the demo would replace rules and trim the log.
fn claim(folder: &Path) -> Result<(), Failure> {
    let mark = folder.join(MARK_FILE);
    if !mark.exists() && folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        return Err(Failure::call(format!(
            "{} is not the demo's; give --data a folder that is new or empty",
            folder.display()
        )));
    }
    let marked = DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| std::fs::write(mark, ""));
    marked.map_err(|why| Failure::Fault(format!("cannot write in {}: {why}", folder.display())))
}

fn set_up(server: &Server) -> Result<(), ensue_server::Error> {
    let deploy = |module: &str, text: &str| server.deploy(Rules { module: module.into(), text: text.into() }, false);
    deploy("events", EVENTS)?;
    SCENES.into_iter().try_for_each(|(name, rules, dashboard)| {
        deploy(name, rules)?;
        server.add_model(name, rules)?;
        server.add_dashboard(name, dashboard)
    })
}

impl World {
    fn new(rate: usize, ships: usize) -> Self {
        let mut random = Rng::with_seed(7);
        Self {
            markets: markets::Markets::new(),
            payments: payments::Payments::default(),
            ships: ships::Fleet::new(ships, &mut random),
            tags: tags::Shop::default(),
            events_a_step: rate / STEPS_A_SECOND as usize,
            random,
        }
    }

    fn step(&mut self, step: u64) -> Batch {
        let (mut batch, random) = (Batch::default(), &mut self.random);
        self.payments.step(step, random, &mut batch);
        self.ships.step(step, random, &mut batch);
        self.tags.step(step, random, &mut batch);
        let trades = self.events_a_step.saturating_sub(batch.count).max(FEWEST_TRADES_A_STEP);
        self.markets.step(step, trades, random, &mut batch);
        batch
    }

    /// Until the process ends. What the server does not take is dropped, as a real feed's would be.
    fn feed(mut self, connection: &Connection) {
        let (mut due, mut has_warned) = (Instant::now(), false);
        for step in 0.. {
            for (name, table) in self.step(step).tables {
                let request = Request::new("POST", ["events", name]).header("Content-Type", "text/csv").body(table);
                _ = connection.try_json::<IgnoredAny>(&request);
            }
            due += STEP;
            if due.elapsed() > MOST_LAG {
                due = Instant::now();
                if !std::mem::replace(&mut has_warned, true) {
                    say("note: this machine has fallen behind, so fewer events may be sent than --rate asks for");
                }
            }
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    }
}

impl Batch {
    fn add(&mut self, (name, columns): Kind, cells: Arguments) {
        _ = writeln!(self.tables.entry(name).or_insert_with(|| format!("{columns}\n")), "{cells}");
        self.count += 1;
    }
}

/// Whether the step is the one that many seconds in, or a whole number of periods after it.
fn is_due(step: u64, first_seconds: u64, period_seconds: u64) -> bool {
    step.checked_sub(first_seconds * STEPS_A_SECOND).is_some_and(|since| since % (period_seconds * STEPS_A_SECOND) == 0)
}
