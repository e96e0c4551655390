//! The same server behind HTTPS.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Dialect, ModelServer, Step, in_order};

impl ModelServer {
    /// For `localhost`, with a new certificate that it writes to `certificate`. Needs `openssl`.
    pub fn start_tls(dialect: Dialect, steps: Vec<Step>, certificate: &Path) -> Self {
        let key = certificate.with_extension("key");
        let request = "req -x509 -nodes -days 2 -newkey rsa:2048 -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
        let mut openssl = Command::new("openssl");
        openssl.args(request.split(' ')).arg("-keyout").arg(&key).arg("-out").arg(certificate);
        let made = openssl.output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(key).unwrap();
        #[allow(deprecated, reason = "it is the provider that the client is built with")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ServerConfig::builder_with_provider(Arc::new(provider));
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let config = builder.with_no_client_auth().with_single_cert(chain, key);
        let config = Arc::new(config.unwrap());
        Self::listen(dialect, Box::new(in_order(steps)), move |shared, stream| {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            shared.serve(&mut stream)?;
            stream.flush()
        })
    }
}
