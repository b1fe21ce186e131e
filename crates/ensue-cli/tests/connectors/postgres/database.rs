//! A PostgreSQL server of a test's own.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

use crate::eventually;
use crate::service::{Service, installed};

const NOBODY: u32 = 65534;
/// The user `guarded` needs TLS and a password.
const ACCESS: &str = "host all ensue 127.0.0.1/32 trust\nhostssl all guarded 127.0.0.1/32 scram-sha-256\n";
/// Killing a process loses nothing that it had written, so `fsync` would only cost time.
const SETTINGS: &str = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nshared_buffers = 16MB
    dynamic_shared_memory_type = mmap\nfsync = off\nsynchronous_commit = off
    ssl = on\nssl_cert_file = '../certificate.pem'\nssl_key_file = '../key.pem'\n";

pub struct Database {
    pub service: Service,
    programs: PathBuf,
    /// PostgreSQL refuses to run as root.
    is_root: bool,
    is_running: bool,
}

impl Database {
    pub fn start() -> Self {
        let service = Service::new();
        let is_root = service.folder.path().metadata().unwrap().uid() == 0;
        let mut database = Self { service, programs: installed("bin"), is_root, is_running: false };
        database.service.make_certificates();
        fs::set_permissions(database.service.path("key.pem"), Permissions::from_mode(0o600)).unwrap();
        if is_root {
            database.hand_over();
        }
        let options = ["--pgdata=data", "--username=ensue", "--encoding=UTF8", "--no-locale", "--no-sync"];
        succeed(database.program("initdb").args(options));
        fs::write(database.service.path("data/pg_hba.conf"), ACCESS).unwrap();
        fs::write(database.service.path("data/postgresql.conf"), SETTINGS).unwrap();
        database.restart();
        database
    }

    /// Gives its folder to nobody, with a copy of the installation if only root can reach that.
    fn hand_over(&mut self) {
        ["", "key.pem"].iter().for_each(|name| chown(self.service.path(name), Some(NOBODY), Some(NOBODY)).unwrap());
        if self.programs.canonicalize().unwrap().ancestors().any(|it| it.metadata().unwrap().mode() & 1 == 0) {
            let mut copy = Command::new("sh");
            copy.args(["-c", r#"cp -al "$@" . || cp -a "$@" ."#, "sh"]).args(["bin", "lib", "share"].map(installed));
            succeed(copy.current_dir(self.service.folder.path()));
            self.programs = self.service.path("bin");
        }
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command.current_dir(self.service.folder.path()).env("TZ", "GMT");
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Kills it if it runs, and waits until it has recovered.
    pub fn restart(&mut self) {
        self.kill();
        let mut command = self.program("postgres");
        command.args(["-D", "data", "-p", &self.service.port.to_string()]);
        self.service.start(command);
        self.is_running = true;
        eventually("PostgreSQL was ready", || self.psql("select").output().unwrap().status.success());
    }

    /// With SIGKILL. Each of its processes has a group of its own, so they are found by their parent, once that is
    /// stopped and can start no more.
    pub fn kill(&mut self) {
        if !std::mem::take(&mut self.is_running) {
            return;
        }
        let lock = fs::read_to_string(self.service.path("data/postmaster.pid")).unwrap();
        let script = "kill -s STOP $0; children=$(pgrep -P $0); kill -s KILL $children; echo $children";
        let children = succeed(Command::new("sh").args(["-c", script, lock.lines().next().unwrap()])).stdout;
        self.service.kill();
        // It will not start while one of them still has its shared memory.
        let has_ended = |id| fs::read_to_string(format!("/proc/{id}/stat")).ok().is_none_or(|it| it.contains(") Z "));
        let children = String::from_utf8(children).unwrap();
        eventually("its processes ended", || children.split_whitespace().all(has_ended));
    }

    /// A connector's table in the configuration.
    pub fn table(&self, role: &str, name: &str, keys: &str) -> String {
        format!("[{role}.{name}]\nkind = 'postgres'\nurl = '{}'\n{keys}\n", self.url())
    }

    /// It is durable by the time that this returns.
    #[track_caller]
    pub fn run(&self, statements: &str) {
        succeed(&mut self.psql(&format!("set synchronous_commit = on; {statements}")));
    }

    #[track_caller]
    pub fn rows(&self, query: &str) -> Vec<Value> {
        let output = succeed(&mut self.psql(&format!("select coalesce(json_agg(r), '[]') from ({query}) as r")));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn url(&self) -> String {
        format!("postgres://ensue@127.0.0.1:{}/postgres?sslmode=disable", self.service.port)
    }

    fn psql(&self, statements: &str) -> Command {
        let mut command = Command::new(installed("bin/psql"));
        command.env("PGCLIENTENCODING", "UTF8").args(["-XAtq", "-d", &self.url(), "-c", statements]);
        command
    }
}

impl Drop for Database {
    /// At SIGQUIT it ends its children and frees its shared memory.
    fn drop(&mut self) {
        self.service.signal("QUIT");
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}
