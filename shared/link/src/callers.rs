//! Verifies that a caller's certificate is the authority's work, and leaves its date for later.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};

use crate::identity::last_valid;
use crate::{Authority, LinkError, tls_provider};

/// An expired certificate passes, so that it can be renewed, and so does a caller with none, so
/// that it can join. The listener lets them do nothing else.
#[derive(Debug)]
pub(crate) struct AnyDate(Arc<dyn ClientCertVerifier>);

impl AnyDate {
    pub(crate) fn new(authority: &Authority) -> Result<Self, LinkError> {
        let mut roots = RootCertStore::empty();
        roots.add(authority.certificate().der()).map_err(LinkError::credentials)?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), tls_provider());
        verifier.build().map(Self).map_err(LinkError::credentials)
    }
}

impl ClientCertVerifier for AnyDate {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.0.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        caller: &CertificateDer<'_>,
        _chain: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.0.verify_client_cert(caller, &[], last_valid(caller)?)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
