//! `ensue check`: compiles rule files in order, as `run` would, and prints what the compiler finds.

use std::path::PathBuf;

use ensue::Settings;

use crate::failure::Failure;
use crate::rules::Rules;

#[derive(clap::Args)]
pub struct Check {
    /// Rule files; each may use what earlier ones declare
    #[arg(required = true)]
    rules: Vec<PathBuf>,
}

impl Check {
    pub fn run(self) -> Result<(), Failure> {
        Rules::read(&self.rules)?.deploy(Settings::default(), true).map(drop)
    }
}
