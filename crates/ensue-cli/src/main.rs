//! The `ensue` program.

mod check;
mod drive;

use std::process::ExitCode;

use clap::Parser;

/// Watches streams of events and reports the situations that rules describe.
#[derive(Parser)]
#[command(name = "ensue", version)]
enum Command {
    /// Compile rules, and print every error and warning
    Check(check::Arguments),
    /// Take JSON commands on standard input, one a line, and reply to each
    Drive(drive::Arguments),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Check(arguments) => check::check(&arguments),
        Command::Drive(arguments) => drive::drive(&arguments),
    }
}
