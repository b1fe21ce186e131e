//! The HTTP client that connectors and the program share.

use std::path::Path;
use std::time::Duration;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// For requests to `url`, which is refused if they would cross a network in the clear, unless that `is_allowed`. It
/// follows no redirect, since that would take a secret elsewhere. `roots` is a file of the certificates to trust, in place
/// of the public authorities.
pub fn agent(url: &str, roots: Option<&Path>, is_allowed: bool) -> Result<ConfigBuilder<AgentScope>, String> {
    let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    let uri = uri.ok_or("the URL must be a whole one that starts with https:// or http://")?;
    let (host, is_local) = (uri.host().unwrap_or_default(), is_local(&uri));
    if !is_local && uri.scheme_str() != Some("https") && !is_allowed {
        return Err(format!("requests would go to {host} in the clear; use https, or allow-plain-http"));
    }
    let tls = TlsConfig::builder().root_certs(roots.map_or(Ok(RootCerts::WebPki), roots_in)?);
    let tls = tls.unversioned_rustls_crypto_provider(rustls::crypto::aws_lc_rs::default_provider().into()).build();
    let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).tls_config(tls);
    let config =
        config.timeout_connect(Some(Duration::from_secs(10))).user_agent(concat!("ensue/", env!("CARGO_PKG_VERSION")));
    Ok(if is_local { config.proxy(None) } else { config })
}

pub fn is_local(uri: &Uri) -> bool {
    uri.host().is_some_and(crate::is_loopback)
}

fn roots_in(file: &Path) -> Result<RootCerts, String> {
    let certificates = crate::tls::certificates_in(file)?;
    Ok(certificates.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).into())
}

/// What a service said in refusing. It is shortened only once secrets have been hidden in it.
pub(crate) fn refusal(mut response: ureq::http::Response<ureq::Body>) -> String {
    let mut said = Vec::new();
    _ = std::io::Read::read_to_end(&mut std::io::Read::take(response.body_mut().as_reader(), 64 << 10), &mut said);
    format!("it answered {}: {}", response.status(), String::from_utf8_lossy(&said).trim())
}
