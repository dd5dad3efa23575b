//! The collector's own certificates, which it replaces, key and all, before they expire.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use roost_model::Timestamp;
use roost_program::clock;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::{Authority, CERTIFICATE_LIFETIME, LinkError, Validity, tls_provider};

/// A server's certificate for some host names and addresses, followed by its authority's.
pub struct ServerCertificate {
    authority: Authority,
    names: Vec<String>,
    /// With when it expires.
    current: Mutex<(Arc<CertifiedKey>, Timestamp)>,
}

impl ServerCertificate {
    /// Has `authority` certify the collector under these host names.
    pub fn new(authority: &Authority, names: &[String]) -> Result<Self, LinkError> {
        let current = Mutex::new(issue(authority, names, clock::now())?);
        Ok(Self { authority: authority.clone(), names: names.to_vec(), current })
    }

    pub(crate) fn at(&self, now: Timestamp) -> Arc<CertifiedKey> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if !matches!(Validity::of(current.1, now), Validity::Good(_)) {
            match issue(&self.authority, &self.names, now) {
                Ok(renewed) => *current = renewed,
                Err(error) => tracing::error!("cannot renew the collector's certificate: {error}"),
            }
        }
        current.0.clone()
    }
}

fn issue(
    authority: &Authority,
    names: &[String],
    now: Timestamp,
) -> Result<(Arc<CertifiedKey>, Timestamp), LinkError> {
    let (certificate, key) = authority.issue_for_server(names, now)?;
    let chain = vec![certificate.der(), authority.certificate().der()];
    let certified =
        CertifiedKey::from_der(chain, PrivatePkcs8KeyDer::from(key).into(), &tls_provider());
    Ok((Arc::new(certified.map_err(LinkError::credentials)?), now + CERTIFICATE_LIFETIME))
}

impl ResolvesServerCert for ServerCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.at(clock::now()))
    }
}

impl fmt::Debug for ServerCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ServerCertificate").field(&self.names).finish()
    }
}
