//! The server and its client commands, used as a user would: a real process, over HTTP.

mod access;
mod clients;
mod console;
mod demo;
mod events;
mod explanations;
mod explorations;
mod language;
mod limits;
mod operations;
mod rules;
mod shards;
mod subscriptions;
mod support;
mod time;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::support::{Client, Reply, Server, TOKEN};

const PATIENCE: Duration = Duration::from_secs(30);
const TICKS: &str = "create schema Tick(n int, note string); @name('ticks') select n from Tick";
const ORDERS: &str = "@name('orders') create view Orders(id int, size int) key (id)";

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

/// It is killed when it is dropped.
struct Running(std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Server {
    /// With the module `main`.
    #[track_caller]
    fn with(rules: &str, config: &str, arguments: &str) -> Self {
        let server = Self::start(config, arguments);
        server.deploy("main", rules);
        server
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(file), contents).unwrap();
    }

    /// `arguments` are parted by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program();
        command.args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments), b"")
    }

    /// What it says in refusing to start.
    #[track_caller]
    fn refusal(&mut self) -> String {
        self.spawn(self.serve_command());
        self.wait_until_ready().unwrap_err()
    }
}

impl Client {
    /// `module` may have a query.
    #[track_caller]
    fn deploy(&self, module: &str, rules: &str) -> Value {
        self.ok("PUT", &format!("/v1/modules/{module}"), rules)
    }

    /// `to` is a type, and may have a query.
    #[track_caller]
    fn send(&self, to: &str, body: &str) -> Value {
        self.ok("POST", &format!("/v1/events/{to}"), body)
    }

    #[track_caller]
    fn post(&self, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        self.try_call("POST", path, headers, body.as_ref()).unwrap()
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ok("GET", path, "")
    }

    #[track_caller]
    fn query(&self, query: &str) -> Value {
        self.ok("POST", "/v1/query", query)["rows"].take()
    }

    /// One column of all that the stream has kept.
    #[track_caller]
    fn column(&self, stream: &str, name: &str) -> Value {
        self.published(stream).iter().map(|line| line["row"][name].clone()).collect()
    }

    #[track_caller]
    fn subscribe(&self, stream: &str) -> impl Iterator<Item = Value> + use<> {
        self.follow(&format!("/v1/streams/{stream}")).unwrap().map(|line| serde_json::from_str(&line).unwrap())
    }

    /// With a new token that has these rights.
    fn holding(&self, name: &str, rights: &[&str]) -> Self {
        let made = self.ok("POST", "/v1/tokens", &json!({"name": name, "rights": rights}).to_string());
        self.using(made["token"].as_str().unwrap())
    }

    fn using(&self, token: &str) -> Self {
        let mut client = self.clone();
        client.token = token.to_owned();
        client
    }

    fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// Writes a request's head. Each of the `headers` ends with a line break.
    fn begin(&self, request: &str, headers: &str) -> TcpStream {
        let mut socket = self.connect();
        write!(socket, "{request} HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {TOKEN}\r\n{headers}\r\n").unwrap();
        socket
    }
}

impl Reply {
    #[track_caller]
    fn refuses(&self, status: u16, words: &str) -> Value {
        let problem = self.json();
        assert!(self.status == status && problem["message"].as_str().unwrap_or("").contains(words), "{self:?}");
        problem
    }
}

impl Outcome {
    fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let (output, text) = (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Gives its standard output.
    #[track_caller]
    fn says(self, status: i32, words: &str) -> String {
        assert!(self.status == status && self.stderr.contains(words), "{self:?}");
        self.stdout
    }
}

#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < PATIENCE, "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// These members of an object, as an array.
fn pick(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| object[name].clone()).collect()
}

fn pick_each(objects: &Value, names: &str) -> Value {
    objects.as_array().unwrap().iter().map(|object| pick(object, names)).collect()
}

fn ticks(numbers: impl IntoIterator<Item = u64>) -> String {
    numbers.into_iter().map(|n| format!("{{\"n\":{n}}}\n")).collect()
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_ref()).unwrap();
    packer.finish().unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

fn status_of(socket: &mut TcpStream) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    socket.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}
