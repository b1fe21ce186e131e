//! Measures what many statements, context partitions and monitor instances cost. It reads memory from `/proc`, so it needs Linux.
//!
//! ```sh
//! cargo run --release -p ensue --example scale                         # all, at the default sizes
//! cargo run --release -p ensue --example scale -- statements 10000 100 # how many, and for how many rounds
//! cargo run --release -p ensue --example scale -- partitions 1000000
//! cargo run --release -p ensue --example scale -- instances 1000000
//! cargo run --release -p ensue --example scale -- neighbours 100000
//! ```

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fs};

use ensue::{Engine, Row};

/// The one that the `ensue` program uses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str =
    "usage: scale [statements [COUNT [ROUNDS]] | partitions [COUNT] | instances [COUNT] | neighbours [COUNT]]";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let Err(why) = measure(&arguments) else { return ExitCode::SUCCESS };
    eprintln!("error: {why}");
    ExitCode::FAILURE
}

fn measure(arguments: &[String]) -> Outcome {
    let Some((part, sizes)) = arguments.split_first() else {
        let parts =
            ["statements", "partitions", "instances", "neighbours 10000", "neighbours 100000", "neighbours 1000000"];
        return parts.into_iter().try_for_each(in_own_process);
    };
    let sizes: Vec<u32> = sizes.iter().map(|size| size.parse()).collect::<Result<_, _>>().map_err(|_| USAGE)?;
    let size = |at, default| sizes.get(at).copied().unwrap_or(default);
    match (part.as_str(), sizes.len()) {
        ("statements", ..=2) => statements(size(0, 10_000), size(1, 100)),
        ("partitions", ..=1) => partitions(size(0, 1_000_000)),
        ("instances", ..=1) => instances(size(0, 1_000_000)),
        ("neighbours", ..=1) => neighbours(size(0, 100_000)),
        _ => Err(USAGE.into()),
    }
}

/// So that no part's memory counts in another's figures.
fn in_own_process(part: &str) -> Outcome {
    let status = Command::new(env::current_exe()?).args(part.split(' ')).status()?;
    if status.success() { Ok(()) } else { Err(format!("measuring {part} ended with {status}").into()) }
}

/// Deploys one module of `count` filters and undeploys it, `rounds` times over.
fn statements(count: u32, rounds: u32) -> Outcome {
    let mut engine = Engine::new();
    engine.deploy("types", "create schema Trade(symbol string, price double)")?;
    let filter = |n| format!("select symbol, price from Trade(symbol = 'S{n}', price > {});\n", n % 100);
    let rules: String = (0..count).map(filter).collect();

    for round in 1..=rounds {
        let start = Instant::now();
        engine.deploy("filters", &rules)?;
        if round == 1 {
            let elapsed = start.elapsed();
            println!("deploying {} filter statements: {elapsed:.1?}", engine.statements_of("filters").count());
        }
        engine.undeploy("filters")?;
        if round == 10_u32.pow(round.ilog10()) || round == rounds {
            println!("resident after round {round} of deploying and undeploying them: {:.1} MiB", memory_mib("VmRSS")?);
        }
    }
    Ok(())
}

/// Sends one deposit to each of `count` accounts.
fn partitions(count: u32) -> Outcome {
    let mut engine = Engine::new();
    engine.deploy(
        "accounts",
        "create schema Deposit(account string, amount double);
         create context ByAccount partition by account from Deposit;
         @name('totals') context ByAccount select count(*), sum(amount) from Deposit",
    )?;
    let deposit = engine.event_type("Deposit")?;
    let (mut event, before) = (Row::nulls(deposit.schema()), memory_mib("VmRSS")?);
    for n in 0..count {
        deposit.refill(&mut event, [format!("A{n}").into(), f64::from(n % 1000).into()])?;
        engine.send(deposit, &event)?;
    }
    let peak = memory_mib("VmHWM")?;

    // Counting the partitions makes a row for each, so it comes after the peak is read.
    let open = engine.rows(engine.statement("totals")?.id)?.len();
    println!("peak resident with {open} partitions: {peak:.1} MiB, which is {:.1} more than with none", peak - before);
    Ok(())
}

/// Spawns `count` instances, each with one listener that hears nothing.
fn instances(count: u32) -> Outcome {
    let mut engine = Engine::new();
    let rules = format!(
        "event Ping {{ integer id; }}
         monitor Idle {{
             integer pings;
             action onload() {{
                 integer id := 0;
                 while id < {count} {{ spawn await(id); id := id + 1; }}
             }}
             action await(integer id) {{ on all Ping(id = id) {{ pings := pings + 1; }} }}
         }}"
    );
    engine.deploy("idle", &rules)?;
    engine.take_failures().first().map_or(Ok(()), |failure| Err(failure.to_string()))?;
    println!("peak resident with {count} idle instances: {:.1} MiB", memory_mib("VmHWM")?);
    Ok(())
}

/// Places `count` things for the example of that name, and then times the moves of random ones.
fn neighbours(count: u32) -> Outcome {
    const THINGS_PER_UNIT_AREA: f64 = 10_000.0 / (300.0 * 300.0);
    const REPORTS_PER_MILLISECOND: i64 = 10;
    const MOVES: usize = 1_000_000;
    let mut engine = Engine::new();
    engine.deploy("neighbours", include_str!("../../../examples/neighbours/rules.mon"))?;
    let position = engine.event_type("Position")?;
    let (mut random, side) = (fastrand::Rng::with_seed(1), (f64::from(count) / THINGS_PER_UNIT_AREA).sqrt());
    let mut places: Vec<_> = (0..count).map(|_| [random.f64() * side, random.f64() * side]).collect();
    let (mut event, mut took) = (Row::nulls(position.schema()), Vec::with_capacity(MOVES));
    for report in 0..places.len() + MOVES {
        let thing = if report < places.len() { report } else { random.usize(..places.len()) };
        places[thing] = places[thing].map(|at| (at + random.f64() - 0.5).rem_euclid(side));
        let (time, [x, y]) = (report as i64 / REPORTS_PER_MILLISECOND, places[thing]);
        position.refill(&mut event, [time.into(), (thing as i64).into(), x.into(), y.into()])?;
        let start = Instant::now();
        engine.advance_to(time)?;
        engine.send(position, &event)?;
        took.extend((report >= places.len()).then(|| start.elapsed()));
    }
    took.sort_unstable();
    let (mean, p99) = (took.iter().sum::<Duration>() / MOVES as u32, took[MOVES / 100 * 99]);
    println!("a move among {count} things: mean {mean:.2?} ({:.0} a second), p99 {p99:.2?}", 1.0 / mean.as_secs_f64());
    Ok(())
}

fn memory_mib(field: &str) -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status").map_err(|why| format!("/proc/self/status: {why}"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"));
    Ok(kib.ok_or_else(|| format!("/proc/self/status has no {field}"))?.trim().parse::<f64>()? / 1024.0)
}
