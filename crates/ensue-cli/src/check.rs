//! `ensue check`: compiles rule files in order, as `run` would, and prints what the compiler finds.

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::process::ExitCode;

use ensue::{Engine, Error};

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files; each may use what earlier ones declare
    #[arg(required = true)]
    rules: Vec<PathBuf>,
}

pub fn check(arguments: &Arguments) -> ExitCode {
    let (mut engine, mut status) = (Engine::new(), ExitCode::SUCCESS);
    for path in &arguments.rules {
        let name = path.display().to_string();
        let text = match std::fs::read_to_string(path) {
            Ok(text) => text,
            Err(why) => {
                eprintln!("error: cannot read {name}: {why}");
                return ExitCode::from(2);
            }
        };
        let outcome = engine.deploy(&name, &text);
        if outcome.is_err() {
            status = ExitCode::FAILURE;
        }
        match outcome {
            Ok(found) if found.items.is_empty() => {}
            Ok(found) | Err(Error::Rules(found)) => eprintln!("{}\n", found.render(stderr().is_terminal())),
            Err(other) => eprintln!("error: {other}"),
        }
    }
    status
}
