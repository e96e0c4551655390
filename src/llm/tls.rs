//! HTTPS, trusting what the system trusts.

use std::sync::Arc;

use shell_use_protocol::{Error, Result};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

pub const HOW_TO_TRUST: &str =
    "install the system's certificates, or set SSL_CERT_FILE to a PEM file of CA certificates";

pub fn config() -> Result<TlsConfig> {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        let why = found.errors.first().map(|error| format!(": {error}")).unwrap_or_default();
        return Err(Error::usage(format!("no certificate authority was found{why}"))
            .with_hint(HOW_TO_TRUST));
    }
    let roots = found.certs.iter().map(|root| Certificate::from_der(root).to_owned());
    #[allow(
        deprecated,
        reason = "aws-lc adds post-quantum key exchange, but is a far larger build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    Ok(TlsConfig::builder()
        .root_certs(RootCerts::Specific(Arc::new(roots.collect())))
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .build())
}

/// A hint, if TLS failed in a way that would only happen again.
pub fn permanent_error_hint(error: &ureq::Error) -> Option<&'static str> {
    let error = match error {
        ureq::Error::Rustls(error) => error,
        ureq::Error::Io(error) => error.get_ref()?.downcast_ref()?,
        _ => return None,
    };
    match error {
        rustls::Error::InvalidCertificate(_) => Some(HOW_TO_TRUST),
        rustls::Error::InvalidMessage(_) => Some("the service may speak http:// and not https://"),
        _ => None,
    }
}
