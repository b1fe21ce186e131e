//! Another Ensue server's stream, resumed by sequence number.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use ensue_io::MAX_RECORD_BYTES;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use ureq::{Agent, Body};

use crate::{Delivery, Intake, Outcome, Parcel, Secret, Settings, Source, Text, Trouble, http};

const NEXT: &str = "next";
const EPOCH: &str = "epoch";
const PATIENCE: Duration = Duration::from_secs(30);
/// With no row for so long, it asks how far the stream has come. That also finds a server that has vanished.
const QUIET: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    url: Text,
    token: Secret,
    stream: String,
    ca_certificate: Option<PathBuf>,
    #[serde(default)]
    allow_plain_http: bool,
}

struct Upstream {
    agent: Agent,
    url: String,
    token: Secret,
    stream: String,
}

#[derive(Deserialize)]
struct Line<'a> {
    seq: Option<u64>,
    time: Option<i64>,
    op: &'a str,
    #[serde(rename = "type")]
    type_name: Option<String>,
    #[serde(borrow)]
    row: Option<&'a RawValue>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Streams {
    epoch: String,
    streams: Vec<Stream>,
}

#[derive(Default, Deserialize)]
struct Stream {
    name: String,
    view: bool,
    next: u64,
}

pub fn source(settings: Settings) -> Result<Box<dyn Source>, String> {
    let Written { url, token, stream, ca_certificate, allow_plain_http } = settings.parse()?;
    let agent = http::agent(url.reveal(), ca_certificate.map(|file| settings.path(file)).as_deref(), allow_plain_http)?;
    let (agent, url) =
        (agent.timeout_recv_response(Some(PATIENCE)).build().into(), url.reveal().trim_end_matches('/').to_owned());
    Ok(Box::new(Upstream { agent, url, token, stream }))
}

impl Source for Upstream {
    fn run(&mut self, intake: &mut dyn Intake) -> Outcome {
        let mut epoch = intake.marks().get(EPOCH).cloned();
        let (mut next, mut known) =
            (intake.marks().get(NEXT).and_then(|next| next.parse::<u64>().ok()), self.describe(&mut epoch)?);
        // A view that has not been followed before gives its present rows, which are complete whatever has been trimmed.
        let from = next.or((!known.view).then_some(0)).map(|from| format!("?from={from}")).unwrap_or_default();
        let lines =
            lines_of(self.get(&format!("streams/{}{from}", utf8_percent_encode(&self.stream, NON_ALPHANUMERIC)))?);
        loop {
            let first = match lines.recv_timeout(QUIET) {
                Err(RecvTimeoutError::Timeout) => {
                    known = self.describe(&mut epoch)?;
                    None
                }
                line => Some(line.map_err(|_| Trouble::new("the other server has ended the stream"))?),
            };
            let mut parcel = Parcel::new("", format!("{}, row", self.stream));
            let (before, mut come) = (next, first.into_iter().chain(lines.try_iter()));
            while !parcel.is_full()
                && let Some(line) = come.next()
            {
                take(&line?, known.view, &mut parcel, &mut next)?;
            }
            if next != before || !parcel.is_empty() {
                let marks =
                    next.map(|next| (NEXT, next.to_string())).into_iter().chain(epoch.clone().map(|it| (EPOCH, it)));
                intake.deliver(Delivery::of(parcel, marks))?;
            }
            let lag = next.map_or(u64::from(known.view || known.next > 1), |next| known.next.saturating_sub(next));
            intake.report(Some(lag), if lag > 0 { &[""] } else { &[] })?;
        }
    }
}

impl Upstream {
    /// Numbers mean the same rows only within one epoch.
    fn describe(&self, known_epoch: &mut Option<String>) -> Outcome<Stream> {
        let Streams { epoch, streams } = serde_json::from_reader(BufReader::new(self.get("streams")?.into_reader()))?;
        if *known_epoch.get_or_insert_with(|| epoch.clone()) != epoch {
            return Err(Trouble::new(
                "the other server has a new or restored data folder, and numbers its rows afresh; name the source anew",
            ));
        }
        Ok(streams.into_iter().find(|stream| stream.name == self.stream).unwrap_or_default())
    }

    fn get(&self, path: &str) -> Outcome<Body> {
        let request = self.agent.get(format!("{}/v1/{path}", self.url));
        let request = request.header("authorization", format!("Bearer {}", self.token.reveal()));
        let response = request.call().map_err(Trouble::during("cannot reach the other server"))?;
        if response.status().is_success() {
            Ok(response.into_body())
        } else {
            Err(Trouble::new(http::refusal(response)))
        }
    }
}

/// A read cannot be given a time limit once the reply has begun, so a thread does the waiting.
fn lines_of(body: Body) -> Receiver<Outcome<Vec<u8>>> {
    let (sender, lines) = mpsc::sync_channel(1024);
    std::thread::spawn(move || {
        let mut body = BufReader::with_capacity(64 << 10, body.into_reader());
        loop {
            let mut line = Vec::new();
            let line = match body.by_ref().take(2 * MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => Ok(line),
                Ok(0) => return,
                Ok(_) => Err(Trouble::new("a row is cut short, or too long")),
                Err(why) => Err(Trouble::during("the stream broke off")(why)),
            };
            if line.is_err() | sender.send(line).is_err() {
                return;
            }
        }
    });
    lines
}

/// An event has the row's fields, with `$time`, `$type` for what a monitor sent, and `$op` for a view's change.
fn take(line: &[u8], is_view: bool, parcel: &mut Parcel, next: &mut Option<u64>) -> Outcome {
    let Line { seq, time, op, type_name, row, message } = serde_json::from_slice(line)?;
    let change = match op {
        "error" => return Err(Trouble::new(message.unwrap_or_default())),
        // Either may come again after a crash while the present rows were being read.
        "insert" | "update" => "upsert",
        _ => "safedelete",
    };
    if let Some(row) = row.filter(|_| is_view || op == "insert") {
        let mut own = serde_json::json!({"$time": time});
        own.as_object_mut().into_iter().for_each(|own| {
            own.extend(type_name.clone().map(|name| ("$type".to_owned(), name.into())));
            own.extend(is_view.then(|| ("$op".to_owned(), change.into())));
        });
        let (own, fields) = (own.to_string(), &row.get()[1..]);
        let event = [own.trim_end_matches('}'), if fields == "}" { "" } else { "," }, fields].concat();
        parcel.push(seq.unwrap_or(0), event.as_bytes());
    }
    *next = seq.map(|seq| seq + 1).or(*next);
    Ok(())
}
