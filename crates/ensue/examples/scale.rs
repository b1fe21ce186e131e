//! Measures what many statements and context partitions cost, with the system's allocator.
//!
//! ```sh
//! cargo run --release -p ensue --example scale                         # all, at the usual sizes
//! cargo run --release -p ensue --example scale -- statements 10000 100 # how many, and for how many rounds
//! ```

mod measuring;

use std::process::ExitCode;
use std::time::Instant;

use ensue::{Engine, Row};
use measuring::{Outcome, memory_mib};

fn main() -> ExitCode {
    measuring::main(&["statements 10000 100", "partitions 1000000"], |part, sizes| match (part, sizes) {
        ("statements", &[count, rounds]) => Some(statements(count, rounds)),
        ("partitions", &[count]) => Some(partitions(count)),
        _ => None,
    })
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
