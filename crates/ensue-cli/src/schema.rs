//! `ensue schema`: prints the schemas that `run` would infer, to paste into rules.

use ensue_io::Options;
use ensue_job::{declarations, stem};

use crate::failure::{Failure, print, say};
use crate::inputs::{self, InputArg, Reading};

#[derive(clap::Args)]
pub struct Schema {
    /// Files of events, or - for standard input. TYPE defaults to the file's name
    #[arg(required = true, value_name = "[TYPE=]FILE")]
    files: Vec<InputArg>,
    #[command(flatten)]
    reading: Reading,
}

impl Schema {
    pub fn run(self) -> Result<(), Failure> {
        let (mut inputs, options) = (inputs::open(&self.files)?, Options::from(self.reading));
        if options.type_field.is_none() {
            for (input, file) in inputs.iter_mut().zip(&self.files) {
                input.type_name.get_or_insert_with(|| type_name(&stem(&file.path)));
            }
        }
        let inferred = ensue_io::infer(&inputs, &options)?;
        inferred.notes.iter().for_each(|note| say(format_args!("note: {note}")));
        print(declarations(inferred.schemas).as_bytes())
    }
}

/// `BtcTrades` for `btc_trades`.
fn type_name(stem: &str) -> String {
    let capitalised = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
    let name: String =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(capitalised).collect();
    if name.starts_with(char::is_alphabetic) { name } else { format!("Event{name}") }
}
