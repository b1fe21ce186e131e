//! The commands that talk to a server. They use only its public API.

mod connection;
mod send;
mod table;
mod tail;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use ensue_io::write::printable;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use self::connection::{Connection, Remote, Request};
use crate::failure::{Failure, print, say};
use crate::serve::read_module;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Deploy rule files on a server, or replace the modules of their names
    Deploy(Deploy),
    /// Remove a module and its state from a server
    Undeploy {
        /// The name that it was deployed under
        module: String,
        #[command(flatten)]
        remote: Remote,
    },
    /// Send files of events to a server
    Send(send::Send),
    /// Print a stream's rows as a server publishes them
    Tail(tail::Tail),
    /// Run a fire-and-forget query on a server
    Query {
        /// A select, insert, update or delete on named windows, tables and views
        query: String,
        #[command(flatten)]
        remote: Remote,
    },
    /// Show what a server and its statements are doing
    Status {
        /// Print the API's replies as they are
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        remote: Remote,
    },
    /// List, make or revoke a server's tokens
    Token(Token),
    /// Save a running server's rules, state and rows to a file
    Backup {
        /// The archive to write, which `ensue restore` reads
        file: PathBuf,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        remote: Remote,
    },
}

#[derive(clap::Args)]
pub struct Deploy {
    /// Each is a module, named after the file
    #[arg(required = true)]
    rules: Vec<PathBuf>,
    /// The module's name, for one file
    #[arg(long)]
    name: Option<String>,
    /// Say what would be kept and what would start afresh, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Allow state to be lost
    #[arg(long)]
    discard: bool,
    /// Fill new windows and patterns from the retained log
    #[arg(long)]
    fill: bool,
    /// Print the first rows that the rules give on the retained log, and change nothing
    #[arg(long = "try", conflicts_with_all = ["dry_run", "discard", "fill"])]
    tries: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Token {
    /// With no name, the tokens are listed
    #[arg(requires = "action")]
    name: Option<String>,
    /// Make it with these rights, and print its secret
    #[arg(long, group = "action", requires = "name", value_delimiter = ',', value_parser = ["read", "send", "admin"])]
    rights: Vec<String>,
    #[arg(long, group = "action", requires = "name", help = "Revoke it")]
    revoke: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(serde::Deserialize)]
struct Rows<T> {
    rows: Vec<T>,
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::Deploy(deploy) => deploy.run(),
            Self::Undeploy { module, remote } => remote.connect()?.done(&Request::new("DELETE", ["modules", &module])),
            Self::Send(send) => send.run(),
            Self::Tail(tail) => tail.run(),
            Self::Query { query, remote } => print_query(&remote.connect()?, &query),
            Self::Status { json, remote } => print_status(&remote.connect()?, json),
            Self::Token(token) => token.run(),
            Self::Backup { file, force, remote } => back_up(&remote.connect()?, &file, force),
        }
    }
}

impl Deploy {
    fn run(self) -> Result<(), Failure> {
        if self.name.is_some() && self.rules.len() > 1 {
            return Err(Failure::call("--name is for one file"));
        }
        let modules = self.rules.iter().map(|path| read_module(path)).collect::<Result<Vec<_>, _>>()?;
        let server = self.remote.connect()?;
        modules.iter().try_for_each(|rules| {
            let name = self.name.as_ref().unwrap_or(&rules.module);
            if self.tries { try_out(&server, name, &rules.text) } else { self.deploy(&server, name, &rules.text) }
        })
    }

    fn deploy(&self, server: &Connection, name: &str, text: &str) -> Result<(), Failure> {
        let flags = [("dry_run", self.dry_run), ("discard", self.discard), ("fill", self.fill)];
        let request = Request::new("PUT", ["modules", name]).body(text);
        let reply: Value = server
            .json(&flags.into_iter().fold(request, |request, (flag, is)| request.with(flag, is.then_some(is))))?;
        reply["warnings_text"].as_str().into_iter().filter(|text| !text.is_empty()).for_each(say);
        print(table::of(&reply["parts"], &["module", "statement", "part", "fate", "discards"]).as_bytes())?;
        let deed = if self.dry_run {
            "did not deploy"
        } else if reply["replaces"] == true {
            "replaced"
        } else {
            "deployed"
        };
        say(format_args!("{deed} {name}"));
        for stream in reply["ended_streams"].as_array().into_iter().flatten() {
            say(format_args!(
                "note: no statement gives `{}` in the new rules; for a second module, give --name",
                table::cell(stream)
            ));
        }
        Ok(())
    }
}

fn try_out(server: &Connection, name: &str, text: &str) -> Result<(), Failure> {
    #[derive(serde::Deserialize)]
    struct Tried {
        events: u64,
        counts: IndexMap<String, u64>,
        rows: Vec<Box<RawValue>>,
        failures: Vec<String>,
    }
    let tried: Tried = server.json(&Request::new("POST", ["modules", name, "trial"]).body(text))?;
    tried.rows.iter().try_for_each(|row| print(format!("{row}\n").as_bytes()))?;
    tried.failures.iter().for_each(|failure| say(format_args!("failed: {}", printable(failure))));
    say(format_args!("{} events gave {} rows", tried.events, tried.counts.values().sum::<u64>()));
    Ok(())
}

impl Token {
    fn run(self) -> Result<(), Failure> {
        let server = self.remote.connect()?;
        match &self.name {
            Some(name) if self.revoke => server.done(&Request::new("DELETE", ["tokens", name])),
            Some(name) => {
                let request =
                    Request::new("POST", ["tokens"]).body(json!({"name": name, "rights": self.rights}).to_string());
                print(format!("{}\n", table::cell(&server.json::<Value>(&request)?["token"])).as_bytes())
            }
            None => {
                let reply: Value = server.json(&Request::new("GET", ["tokens"]))?;
                print(table::of(&reply["tokens"], &["name", "rights"]).as_bytes())
            }
        }
    }
}

fn print_query(server: &Connection, query: &str) -> Result<(), Failure> {
    let request = Request::new("POST", ["query"]).body(query);
    if !io::stdout().is_terminal() {
        let rows = server.json::<Rows<Box<RawValue>>>(&request)?.rows;
        return print(rows.iter().flat_map(|row| [row.get(), "\n"]).collect::<String>().as_bytes());
    }
    let rows = server.json::<Rows<IndexMap<String, Box<RawValue>>>>(&request)?.rows;
    print(table::of_raw(&rows).as_bytes())
}

fn print_status(server: &Connection, as_json: bool) -> Result<(), Failure> {
    let mut status: Value = server.json(&Request::new("GET", ["status"]))?;
    let statements = server.json::<Value>(&Request::new("GET", ["statements"]))?["statements"].take();
    if as_json {
        status["statements"] = statements;
        return print(format!("{status}\n").as_bytes());
    }
    let (events, storage, cell) = (&status["events"], &status["storage"], table::cell);
    let time = status["time"].as_i64().and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
    let [received, processed, waiting, late, rejected] =
        ["received", "processed", "waiting", "late", "rejected"].map(|count| cell(&events[count]));
    let mut lines = vec![
        format!(
            "clock        {} ({})",
            time.map_or("not started".to_owned(), |time| format!("{time:.3}")),
            cell(&status["clock"])
        ),
        format!(
            "events       {received} received = {processed} processed + {waiting} waiting + {late} late + {rejected} rejected"
        ),
        format!("subscribers  {}", status["subscribers"]),
        format!("storage      {} bytes of log, {} of checkpoint", storage["log_bytes"], storage["checkpoint_bytes"]),
    ];
    let awaited = status["sources"].as_array().into_iter().flatten().filter(|source| source["awaited"] == true);
    lines.extend(awaited.map(|source| format!("waiting for  {}", cell(&source["name"]))));
    lines.extend(storage["trouble"].as_str().map(|why| format!("TROUBLE      {}", printable(why))));
    lines.extend(
        status["stopped_modules"].as_array().into_iter().flatten().map(|name| format!("STOPPED      {}", cell(name))),
    );
    let does_something = |it: &&Value| !it["stream"].is_null() || it["events_in"] != 0 || it["open_matches"] != 0;
    let shown = statements.as_array().into_iter().flatten().filter(does_something).cloned().collect();
    let columns = ["module", "name", "events_in", "rows_out", "busy_seconds", "state_bytes", "open_matches", "stopped"];
    let connectors = table::of(&status["connectors"], &["role", "name", "kind", "state", "lag", "count", "last_error"]);
    let parts = [lines.join("\n") + "\n", table::of(&shown, &columns), connectors];
    print(Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n").as_bytes())
}

/// The file appears only once it is whole, and only its owner can read it.
fn back_up(server: &Connection, file: &Path, replaces: bool) -> Result<(), Failure> {
    let cannot = |why: io::Error| Failure::Fault(format!("cannot write {}: {why}", file.display()));
    if file.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Failure::call(format!("{} is not a file, and would be replaced by one", file.display())));
    } else if file.exists() && !replaces {
        return Err(Failure::call(format!("{} exists; give --force to replace it", file.display())));
    }
    let folder = std::path::absolute(file).map_err(cannot)?.with_file_name("");
    let mut draft = tempfile::NamedTempFile::new_in(folder).map_err(cannot)?;
    let bytes = io::copy(&mut server.stream(&Request::new("GET", ["backup"]))?, &mut draft).map_err(cannot)?;
    draft.as_file().sync_all().map_err(cannot)?;
    if replaces { draft.persist(file) } else { draft.persist_noclobber(file) }.map_err(|why| cannot(why.error))?;
    say(format_args!("wrote {bytes} bytes to {}", file.display()));
    Ok(())
}
