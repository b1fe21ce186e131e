//! What the measuring programs share. Memory is read from `/proc`, so they need Linux.

use std::process::{Command, ExitCode};
use std::{env, fs};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Measures the part that the arguments name, with their sizes, or else each of `all`. `measure` knows the parts.
pub fn main(all: &[&str], measure: impl Fn(&str, &[u32]) -> Option<Outcome>) -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let outcome = match arguments.split_first() {
        None => all.iter().copied().try_for_each(in_own_process),
        Some((part, sizes)) => {
            let sizes: Option<Vec<_>> = sizes.iter().map(|size| size.parse().ok()).collect();
            let usage = || Err(format!("expected nothing, or such as: {}", all.join(" | ")).into());
            sizes.and_then(|sizes| measure(part, &sizes)).unwrap_or_else(usage)
        }
    };
    let Err(why) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {why}");
    ExitCode::FAILURE
}

/// So that no part's memory counts in another's figures.
fn in_own_process(part: &str) -> Outcome {
    let status = Command::new(env::current_exe()?).args(part.split(' ')).status()?;
    if status.success() { Ok(()) } else { Err(format!("measuring {part} ended with {status}").into()) }
}

pub fn memory_mib(field: &str) -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status").map_err(|why| format!("/proc/self/status: {why}"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"));
    Ok(kib.ok_or_else(|| format!("/proc/self/status has no {field}"))?.trim().parse::<f64>()? / 1024.0)
}
