//! Whom a connector trusts, and who it says it is.

use std::fmt::Display;
use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

/// `authorities` stand in place of the public ones. `own` are the files of a certificate and its key.
#[cfg_attr(not(any(feature = "mqtt", feature = "postgres")), expect(dead_code))]
pub fn client_config(authorities: Option<&Path>, own: Option<(&Path, &Path)>) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    match authorities {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(file) => {
            certificates_in(file)?.into_iter().try_for_each(|it| roots.add(it)).map_err(|why| unread(file, why))?;
        }
    }
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().map_err(|why| why.to_string())?;
    let config = config.with_root_certificates(roots);
    let Some((certificate, file)) = own else { return Ok(config.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_file(file).map_err(|why| unread(file, why))?;
    config.with_client_auth_cert(certificates_in(certificate)?, key).map_err(|why| unread(file, why))
}

pub fn certificates_in(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Vec<_> =
        CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|why| unread(file, why))?;
    if found.is_empty() { Err(unread(file, "it holds no certificate")) } else { Ok(found) }
}

fn unread(file: &Path, why: impl Display) -> String {
    format!("cannot read {}: {why}", file.display())
}
