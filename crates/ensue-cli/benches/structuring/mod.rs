//! The workload: sums over a long window, for 100,000 accounts.

use std::fmt::Write;

pub const RULES: &str = "
    create schema Deposit(ts long, account string, amount int);
    @name('structuring') select account, sum(amount) as total, count(*) as deposits
    from Deposit#time(12 hours) group by account having sum(amount) > 25000 and count(*) > 4";
pub const BATCH_EVENTS: u64 = 1000;
pub const START: u64 = 1_600_000_000_000;
/// So that the window holds 432,000 events.
pub const STEP_MS: u64 = 100;

/// As JSON Lines.
pub fn batch(number: u64) -> String {
    let (mut rng, mut body) = (fastrand::Rng::with_seed(number), String::new());
    for event in number * BATCH_EVENTS..(number + 1) * BATCH_EVENTS {
        let (time, account, amount) = (START + event * STEP_MS, rng.u32(..100_000), rng.u32(1..=6000));
        _ = writeln!(body, r#"{{"ts":{time},"account":"A{account}","amount":{amount}}}"#);
    }
    body
}
