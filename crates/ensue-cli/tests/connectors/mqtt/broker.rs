//! Mosquitto, and its own programs.

#![allow(dead_code, reason = "the tests and the benchmark share this, and each uses a part")]

use std::io::Write;
use std::process::{Command, Stdio};

use crate::service::{Service, installed};

pub const OPEN: &str = "allow_anonymous true";

pub struct Broker(pub Service);

impl Broker {
    /// Not yet started. Its queues are as the manual advises.
    pub fn new(settings: &str) -> Self {
        let service = Service::new();
        let usual =
            "user root\npersistence true\nmax_queued_messages 0\nmax_inflight_messages 500\nset_tcp_nodelay true";
        std::fs::write(service.path("conf"), format!("{usual}\nlistener {} 127.0.0.1\n{settings}\n", service.port))
            .unwrap();
        Self(service)
    }

    pub fn started(settings: &str) -> Self {
        let mut broker = Self::new(settings);
        broker.crash();
        broker
    }

    pub fn crash(&mut self) {
        let mut command = Command::new(installed("sbin/mosquitto"));
        command.args(["-c", "conf"]);
        self.0.start(command);
    }

    pub fn restart(&mut self) {
        self.0.signal("TERM");
        self.crash();
    }

    pub fn table(&self, name: &str, version: &str, rest: &str) -> String {
        format!("[{name}]\nkind = 'mqtt'\nurl = 'mqtt://127.0.0.1:{}'\nversion = '{version}'\n{rest}\n", self.0.port)
    }

    pub fn source(&self, version: &str, topic: &str) -> String {
        self.table("sources.in", version, &format!("type = 'Pay'\ntopic = '{topic}'"))
    }

    pub fn client(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(installed(program));
        command.args(["-h", "127.0.0.1", "-p", &self.0.port.to_string(), "-q", "1"]).args(arguments);
        command
    }

    /// `how` is `-l` for a message of each line, or `-s` for one of all, and perhaps `-r` to retain it.
    pub fn publish(&self, topic: &str, how: &[&str], text: &str) {
        let mut process =
            self.client("bin/mosquitto_pub", &["-t", topic]).args(how).stdin(Stdio::piped()).spawn().unwrap();
        process.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(process.wait().unwrap().success());
    }

    /// The session of a reader, which gathers all that is published from now on.
    pub fn listen(&self, arguments: &[&str]) -> Command {
        let mut command = self.client("bin/mosquitto_sub", &["-V", "5", "-c", "-i", "reader", "-t", "#"]);
        command.args(arguments);
        command
    }

    /// The topic, the user properties and the payload of each message that the reader has gathered.
    pub fn gathered(&self) -> Vec<[String; 3]> {
        self.publish("end", &["-s"], "end");
        let mut reader = self.listen(&["-F", "%t %P %p", "-W", "60"]).stdout(Stdio::piped()).spawn().unwrap();
        let lines = std::io::BufRead::lines(std::io::BufReader::new(reader.stdout.take().unwrap())).map(Result::unwrap);
        let parts = |line: String| Vec::from_iter(line.splitn(3, ' ').map(str::to_owned)).try_into().unwrap();
        let all = lines.take_while(|line| !line.starts_with("end ")).map(parts).collect();
        _ = reader.kill();
        reader.wait().unwrap();
        all
    }
}
