//! Measures what many statements and many context partitions cost. It reads memory from `/proc`, so it needs Linux.
//!
//! ```sh
//! cargo run --release -p ensue --example scale                         # both, at the default sizes
//! cargo run --release -p ensue --example scale -- statements 10000 100 # how many, and for how many rounds
//! cargo run --release -p ensue --example scale -- partitions 1000000
//! ```

use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs};

use ensue::{Engine, Row};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: scale [statements [COUNT [ROUNDS]] | partitions [COUNT]]";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let Err(why) = measure(&arguments) else { return ExitCode::SUCCESS };
    eprintln!("error: {why}");
    ExitCode::FAILURE
}

fn measure(arguments: &[String]) -> Outcome {
    let Some((part, sizes)) = arguments.split_first() else {
        return ["statements", "partitions"].into_iter().try_for_each(in_own_process);
    };
    let sizes: Vec<u32> = sizes.iter().map(|size| size.parse()).collect::<Result<_, _>>().map_err(|_| USAGE)?;
    let size = |at, default| sizes.get(at).copied().unwrap_or(default);
    match (part.as_str(), sizes.len()) {
        ("statements", ..=2) => statements(size(0, 10_000), size(1, 100)),
        ("partitions", ..=1) => partitions(size(0, 1_000_000)),
        _ => Err(USAGE.into()),
    }
}

/// So that neither part's memory counts in the other's figures.
fn in_own_process(part: &str) -> Outcome {
    let status = Command::new(env::current_exe()?).arg(part).status()?;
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
    let mut event = Row::nulls(deposit.schema());
    for n in 0..count {
        deposit.refill(&mut event, [format!("A{n}").into(), f64::from(n % 1000).into()])?;
        engine.send(deposit, &event)?;
    }
    let peak = memory_mib("VmHWM")?;

    // Counting the partitions makes a row for each, so it comes after the peak is read.
    let open = engine.rows(engine.statement("totals")?.id)?.len();
    println!("peak resident with {open} partitions: {peak:.1} MiB");
    Ok(())
}

fn memory_mib(field: &str) -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status").map_err(|why| format!("/proc/self/status: {why}"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"));
    Ok(kib.ok_or_else(|| format!("/proc/self/status has no {field}"))?.trim().parse::<f64>()? / 1024.0)
}
