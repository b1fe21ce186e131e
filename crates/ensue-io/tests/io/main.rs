//! Files in, events out, through the public interface.

#[cfg(feature = "columnar")]
mod columnar;
mod compressed;
mod inference;
mod json;
mod order;
mod tables;
mod writers;

use std::time::Duration;

use ensue_io::{Error, Feed, Input, Next, Options};
use ensue_model::{Field, Schema, Type};
use proptest::test_runner::{Config, RngSeed};

/// What a feed gave, with events as `TIME {JSON}` and messages without their folder.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    events: Vec<String>,
    rejected: Vec<String>,
    refusal: Option<String>,
}

struct Files {
    folder: tempfile::TempDir,
    inputs: Vec<Input>,
}

impl Files {
    /// Files named `a`, `b` and so on.
    fn of(contents: &[&[u8]], type_name: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let input = |(content, name): (_, char)| {
            let path = folder.path().join(name.to_string());
            std::fs::write(&path, content).unwrap();
            Input::new(&path, type_name.map(str::to_owned)).unwrap()
        };
        Self { inputs: contents.iter().zip('a'..).map(input).collect(), folder }
    }

    fn short(&self, message: impl ToString) -> String {
        message.to_string().replace(&self.folder.path().join("").display().to_string(), "")
    }

    fn drain(&self, mut feed: Feed) -> Outcome {
        let (mut outcome, mut events) = (Outcome::default(), feed.start());
        loop {
            match events.next(Duration::MAX) {
                Ok(Next::Batch(batch)) => {
                    for event in &batch.events {
                        let mut json = Vec::new();
                        ensue_io::write::json::row(&event.row, &mut json);
                        outcome.events.push(format!("{} {}", event.time, String::from_utf8(json).unwrap()));
                    }
                    outcome.rejected.extend(batch.rejected.iter().map(|problem| self.short(problem)));
                }
                Ok(Next::Idle | Next::End) => return outcome,
                Err(Error::OutOfOrder { .. }) => {
                    assert!(!feed.settle().unwrap());
                    return self.drain(feed);
                }
                Err(error) => return Outcome { refusal: Some(self.short(error)), ..outcome },
            }
        }
    }
}

fn schema(name: &str, fields: &[(&str, Type)]) -> Schema {
    Schema::named(name, fields.iter().map(|&(name, ty)| Field::new(name, ty)).collect())
}

fn sale() -> Schema {
    schema("Sale", &[("t", Type::Long), ("item", Type::String), ("price", Type::Double)])
}

fn timed() -> Options {
    Options { time_field: Some("t".to_owned()), ..Options::default() }
}

fn read_as(schema: Schema, options: Options, content: impl AsRef<[u8]>) -> Outcome {
    let files = Files::of(&[content.as_ref()], Some(&schema.name));
    files.drain(Feed::new(files.inputs.clone(), options, vec![schema]))
}

fn read(content: impl AsRef<[u8]>) -> Outcome {
    read_as(sale(), timed(), content)
}

/// An event of [`sale`] as an [`Outcome`] holds it.
fn sold(time: i64, item: &str, price: f64) -> String {
    format!(r#"{time} {{"t":{time},"item":{item:?},"price":{price:?}}}"#)
}

fn clean(events: &[String]) -> Outcome {
    Outcome { events: events.to_vec(), ..Outcome::default() }
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
