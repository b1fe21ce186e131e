//! A real service on loopback, from those that `.ci/services` installs.

#![allow(dead_code, reason = "the tests and the benchmark share this, and each uses a part")]

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// Its processes are killed when it is dropped.
pub struct Service {
    /// Under the system's folder, since a service that gives up root's rights must still reach it.
    pub folder: tempfile::TempDir,
    pub port: u16,
    process: Option<Child>,
}

pub fn installed(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("ENSUE_SERVICES").expect("run this test with .ci/services")).join(path)
}

/// One below those that the system hands out, so that no other test's connection takes it while the service is down.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

impl Service {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), port: free_port(), process: None }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes `ca.pem`, and `certificate.pem` and `key.pem` for localhost.
    pub fn make_certificates(&self) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "an authority for tests");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (key, names) = (KeyPair::generate().unwrap(), ["localhost".to_owned(), "127.0.0.1".to_owned()]);
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
        [("ca.pem", authority.pem()), ("certificate.pem", certificate.pem()), ("key.pem", key.serialize_pem())]
            .into_iter()
            .for_each(|(name, text)| fs::write(self.path(name), text).unwrap());
    }

    /// Kills it if it runs, starts it, and waits until its port is open.
    pub fn start(&mut self, mut command: Command) {
        self.kill();
        let log = File::create(self.path("log")).unwrap();
        command.current_dir(self.folder.path()).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let (process, began) = (self.process.insert(command.process_group(0).spawn().unwrap()), Instant::now());
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            let has_failed = process.try_wait().unwrap().is_some() || began.elapsed() > Duration::from_secs(120);
            assert!(!has_failed, "{}", fs::read_to_string(self.folder.path().join("log")).unwrap());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// With SIGKILL, to its whole group.
    pub fn kill(&mut self) {
        self.signal("KILL");
    }

    /// From now on it answers nothing, though its connections stay open.
    pub fn freeze(&self) {
        let group = self.process.as_ref().unwrap().id();
        assert!(Command::new("sh").args(["-c", &format!("kill -s STOP -- -{group}")]).status().unwrap().success());
    }

    /// Waits until it has ended.
    pub fn signal(&mut self, name: &str) {
        if let Some(mut process) = self.process.take() {
            Command::new("sh").args(["-c", &format!("kill -s {name} -- -{}", process.id())]).status().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}
