//! Where the database is, and how to reach it safely.

use std::path::PathBuf;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::{Client, Config, Transaction};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Outcome, Secret, Settings, Text, Trouble, is_loopback, tls};

const USUAL_TIMEOUT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The client's own wait before it probes a silent peer is two hours.
const KEEPALIVE: Duration = Duration::from_secs(10);

pub struct Database {
    config: Config,
    tls: MakeRustlsConnect,
    /// Starts every transaction.
    preamble: String,
}

impl Database {
    /// Takes the keys that a source and a sink share.
    pub fn take(settings: &mut Settings) -> Result<Self, String> {
        let is_in_file = settings.table.get("url").is_some_and(toml::Value::is_str);
        let url: Text = settings.take("url")?.ok_or("give a `url`, such as \"postgres://user@host/database\"")?;
        // TLS is always verified here, and the client has only the one word for it.
        let url = url.reveal().replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config = url.parse().map_err(|why| match is_in_file {
            true => format!("`url`: {}", Trouble::from(why).message),
            // The client's message may quote a piece of it.
            false => "`url`: invalid connection string".to_owned(),
        })?;
        if is_in_file && config.get_password().is_some() {
            return Err(r#"`url`: a password comes from the environment: write password = { env = "VARIABLE" }"#.into());
        } else if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("`url` names no host".to_owned());
        }
        if let Some(password) = settings.take::<Secret>("password")? {
            config.password(password.reveal());
        }
        let roots = settings.take::<PathBuf>("ca-certificate")?.map(|file| settings.path(file));
        config.ssl_mode(ssl_mode(&config, roots.is_some(), settings.take("allow-plaintext")?.unwrap_or(false))?);

        let timeout = take_duration(settings, "timeout")?.unwrap_or(USUAL_TIMEOUT);
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(timeout));
        config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
        config.keepalives_interval(config.get_keepalives_interval().unwrap_or(KEEPALIVE));
        if config.get_application_name().is_none() {
            config.application_name(&format!("ensue {}", settings.name));
        }
        // The second limit frees the locks of a connection that was cut off. Every `synchronous_commit` but `off` waits
        // for the disk, and the others are the owner's choice.
        let milliseconds = timeout.as_millis();
        let preamble = format!(
            "set local statement_timeout = {milliseconds};
             set local idle_in_transaction_session_timeout = {milliseconds};
             set local extra_float_digits = 3;
             select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'"
        );
        let mut tls = tls::client_config(roots.as_deref(), None)?;
        // `sslnegotiation=direct` needs it.
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), preamble })
    }

    pub fn connect(&self) -> Outcome<Client> {
        self.config.connect(self.tls.clone()).map_err(Trouble::during("cannot connect"))
    }

    pub fn begin<'a>(&self, client: &'a mut Client) -> Outcome<Transaction<'a>> {
        let mut transaction = client.transaction()?;
        transaction.batch_execute(&self.preamble)?;
        Ok(transaction)
    }
}

/// PostgreSQL's time limits are milliseconds in 32 bits, and 0 is none.
pub fn take_duration(settings: &mut Settings, key: &str) -> Result<Option<Duration>, String> {
    let Some(written) = settings.take::<jiff::SignedDuration>(key)? else { return Ok(None) };
    let is_in_range = (1..=i128::from(i32::MAX)).contains(&written.as_millis());
    is_in_range.then(|| Some(written.unsigned_abs())).ok_or_else(|| format!("`{key}` must be from 1ms to 596h"))
}

/// Never `prefer`, with which anyone on the way could turn TLS off.
fn ssl_mode(config: &Config, has_roots: bool, allows_plaintext: bool) -> Result<SslMode, String> {
    let is_local = match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(name) if !is_loopback(name))),
        addresses => addresses.iter().all(|address| address.is_loopback()),
    };
    let may_be_plain = is_local || allows_plaintext;
    match config.get_ssl_mode() {
        SslMode::Disable if has_roots => Err("`ca-certificate` is for TLS, which the `url` disables".to_owned()),
        SslMode::Disable if !may_be_plain => {
            Err("rows would cross the network in the clear; leave out sslmode=disable, or allow-plaintext".to_owned())
        }
        SslMode::Disable | SslMode::Prefer if may_be_plain && !has_roots => Ok(SslMode::Disable),
        _ => Ok(SslMode::Require),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machine_is_reached_under_tls_unless_the_user_allows_otherwise() {
        for (url, allows_plaintext, expected) in [
            ("postgres://localhost", false, Some(SslMode::Disable)),
            ("host=/run/postgresql", false, Some(SslMode::Disable)),
            ("postgres://localhost?sslmode=require", true, Some(SslMode::Require)),
            ("postgres://db.invalid", false, Some(SslMode::Require)),
            ("postgres://localhost,db.invalid", false, Some(SslMode::Require)),
            ("host=localhost hostaddr=192.0.2.1", false, Some(SslMode::Require)),
            ("postgres://db.invalid?sslmode=disable", false, None),
            ("postgres://db.invalid", true, Some(SslMode::Disable)),
        ] {
            assert_eq!(ssl_mode(&url.parse().unwrap(), false, allows_plaintext).ok(), expected, "{url}");
        }
    }
}
