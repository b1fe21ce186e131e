//! MQTT 3.1.1 and 5, at QoS 1. Here are the settings that the source and the sink share.

mod link;
mod publish;
mod repeats;
mod subscribe;
mod topic;
mod versions;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use publish::sink;
use rustls::ClientConfig;
use serde::Deserialize;
pub use subscribe::source;

use crate::settings::Span;
use crate::{Secret, Settings, Text, is_loopback, tls};

/// The protocol's own limits.
const MOST_PACKET_BYTES: usize = (256 << 20) - 1;
const MOST_TEXT_BYTES: usize = u16::MAX as usize;
/// How many messages an MQTT 5 broker may send before the first is acknowledged.
const WINDOW: u16 = 8192;
/// How long a broker may take to answer.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Deserialize)]
enum Version {
    #[serde(rename = "3.1.1")]
    V4,
    #[serde(rename = "5")]
    V5,
}

struct Broker {
    host: String,
    port: u16,
    version: Version,
    tls: Option<Arc<ClientConfig>>,
    username: Option<Text>,
    password: Option<Secret>,
    keep_alive_seconds: NonZeroU16,
    client_id: Option<String>,
    /// Of the connector's role and name.
    checksum: u32,
}

impl Broker {
    fn take(settings: &mut Settings, role: &str) -> Result<Self, String> {
        let url = settings.take::<Text>("url")?.ok_or("`url` is missing")?;
        let (is_tls, host, port) = parts_of(url.reveal())
            .ok_or("`url` is mqtts:// or mqtt://, a host and perhaps a port, and nothing more")?;
        let (username, password) = (settings.take::<Text>("username")?, settings.take::<Secret>("password")?);
        let is_allowed = settings.take("allow-plain-password")?.unwrap_or(false);
        if password.is_some() && username.is_none() {
            return Err("a `password` needs a `username`".to_owned());
        } else if password.is_some() && !is_tls && !is_loopback(host) && !is_allowed {
            return Err(format!("the password would go to {host} in the clear; use mqtts, or allow-plain-password"));
        }
        let keep_alive = settings.take::<Span>("keep-alive")?.map_or(30, |span| span.0.as_secs());
        let keep_alive = u16::try_from(keep_alive).ok().and_then(NonZeroU16::new);
        let client_id = settings.take::<String>("client-id")?;
        if client_id.as_ref().is_some_and(String::is_empty) {
            return Err("`client-id` is empty".to_owned());
        }
        Ok(Self {
            host: host.to_owned(),
            port,
            version: settings.take("version")?.unwrap_or(Version::V5),
            tls: take_tls(settings, is_tls)?,
            username,
            password,
            keep_alive_seconds: keep_alive.ok_or("`keep-alive` is from 1s to 18h")?,
            client_id,
            checksum: crc32fast::hash(format!("{role} {}", settings.name).as_bytes()),
        })
    }

    /// Ours has 23 letters and digits, the most that every broker must take.
    fn client_id(&self, identity: &str) -> String {
        self.client_id.clone().unwrap_or_else(|| format!("ens{identity}{:08x}", self.checksum))
    }
}

/// Whether it asks for TLS, its host and its port.
fn parts_of(url: &str) -> Option<(bool, &str, u16)> {
    let (is_tls, usual_port, address) = match url.trim_end_matches('/').split_once("://")? {
        ("mqtt", address) => (false, 1883, address),
        ("mqtts", address) => (true, 8883, address),
        _ => return None,
    };
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, port.parse().ok()?),
        _ => (address, usual_port),
    };
    (!host.is_empty() && !host.contains(['@', '/', '?'])).then(|| (is_tls, host.trim_matches(['[', ']']), port))
}

fn take_tls(settings: &mut Settings, is_tls: bool) -> Result<Option<Arc<ClientConfig>>, String> {
    let mut file = |key| settings.take::<PathBuf>(key).map(|file| file.map(|file| settings.path(file)));
    let (authorities, certificate, key) = (file("ca-certificate")?, file("client-certificate")?, file("client-key")?);
    if !is_tls {
        let is_unused = authorities.or(certificate).or(key).is_some();
        return if is_unused {
            Err("certificates need a `url` that starts with mqtts://".to_owned())
        } else {
            Ok(None)
        };
    }
    if certificate.is_some() != key.is_some() {
        return Err("`client-certificate` and `client-key` go together".to_owned());
    }
    let own = certificate.as_deref().zip(key.as_deref());
    Ok(Some(Arc::new(tls::client_config(authorities.as_deref(), own)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_an_address_and_nothing_more() {
        assert_eq!(parts_of("mqtts://a.example/"), Some((true, "a.example", 8883)));
        assert_eq!(parts_of("mqtt://[::1]"), Some((false, "::1", 1883)));
        assert_eq!(parts_of("mqtt://[::1]:7"), Some((false, "::1", 7)));
        for url in ["a:1883", "ws://a", "mqtt://", "mqtt://a/b", "mqtt://a:x", "mqtt://me:pass@a:1"] {
            assert_eq!(parts_of(url), None, "{url}");
        }
    }
}
