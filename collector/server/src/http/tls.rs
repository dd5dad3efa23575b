//! The certificate that the collector shows off loopback.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use roost_link::{Authority, ServerCertificate};
use roost_program::Failure;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ResolvesServerCert;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::TlsAcceptor;

pub(super) struct Tls {
    acceptor: TlsAcceptor,
    /// The admin's certificate and key, with when each had last changed as they were read.
    files: Option<([PathBuf; 2], [Option<SystemTime>; 2])>,
}

impl Tls {
    /// With a certificate for `names` from the collector's own authority.
    pub(super) fn issued(authority: &Authority, names: &[String]) -> Result<Self, Failure> {
        let certificate = ServerCertificate::new(authority, names).map_err(|error| {
            Failure::bad_input(format!("cannot certify `names` under [web]: {error}"))
        })?;
        let acceptor = acceptor(Arc::new(certificate));
        Ok(Self { acceptor: acceptor.map_err(Failure::failed)?, files: None })
    }

    pub(super) fn from_files(certificate: &Path, key: &Path) -> Result<Self, Failure> {
        let paths = [certificate.to_owned(), key.to_owned()];
        let changed = changed(&paths);
        Ok(Self { acceptor: load(&paths)?, files: Some((paths, changed)) })
    }

    /// A renewed certificate is taken up at once, and a half-written pair is passed over.
    pub(super) fn acceptor(&mut self) -> TlsAcceptor {
        if let Some((paths, known)) = &mut self.files
            && std::mem::replace(known, changed(paths)) != *known
        {
            match load(paths) {
                Ok(acceptor) => self.acceptor = acceptor,
                Err(error) => tracing::warn!("{error}; the earlier certificate stays in use"),
            }
        }
        self.acceptor.clone()
    }
}

fn changed(paths: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    paths.each_ref().map(|path| path.metadata().and_then(|file| file.modified()).ok())
}

fn load([certificate, key]: &[PathBuf; 2]) -> Result<TlsAcceptor, Failure> {
    let unreadable = |what: &str, path: &Path, error| {
        Failure::bad_input(format!("cannot read a {what} in PEM from {}: {error}", path.display()))
    };
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|error| unreadable("certificate", certificate, error))?;
    let secret =
        PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("key", key, error))?;
    let pair = CertifiedKey::from_der(chain, secret, &roost_link::tls_provider());
    pair.and_then(|pair| acceptor(Arc::new(SingleCertAndKey::from(pair)))).map_err(|error| {
        let (certificate, key) = (certificate.display(), key.display());
        Failure::bad_input(format!(
            "{certificate} and {key} are not a certificate and its key: {error}"
        ))
    })
}

fn acceptor(certificate: Arc<dyn ResolvesServerCert>) -> Result<TlsAcceptor, rustls::Error> {
    let config = ServerConfig::builder_with_provider(roost_link::tls_provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(certificate);
    Ok(Arc::new(config).into())
}
