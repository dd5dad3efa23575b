//! The collector's certificate authority, which signs its own certificate and every node's.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use ring::digest::{SHA256, digest};
use roost_model::{NodeName, Timestamp};
use roost_program::clock;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore};
use serde::{Deserialize, Serialize};

use crate::validity::CLOCK_SLACK;
use crate::{CERTIFICATE_LIFETIME, Holder, LinkError, PublicKey, Secret};

/// The SHA-256 of a certificate or of a public key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 has 32 bytes"))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// An X.509 certificate in DER.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Certificate(pub Vec<u8>);

impl Certificate {
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.0)
    }

    pub fn to_pem(&self) -> String {
        let lines: String = self.0.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    }

    /// What it says, whoever signed it.
    pub fn holder(&self) -> Result<Holder, LinkError> {
        let der = self.der();
        let expires = last_valid(&der).map_err(LinkError::credentials)?.as_secs();
        let parsed = ParsedCertificate::try_from(&der).map_err(LinkError::credentials)?;
        // A P-256 key's SubjectPublicKeyInfo ends with the point (RFC 5480, section 2.2).
        let info = parsed.subject_public_key_info();
        let point = info[info.len().saturating_sub(PublicKey::BYTES)..].to_vec();
        let key = point.try_into().map_err(LinkError::credentials)?;
        Ok(Holder { key, expires: Timestamp::from_seconds(expires as i64) })
    }

    pub(crate) fn der(&self) -> CertificateDer<'static> {
        self.0.clone().into()
    }
}

/// A certificate's `notAfter`. webpki tells it only as the reason for a refusal, which spares the
/// agent a second X.509 parser.
pub(crate) fn last_valid(certificate: &CertificateDer<'_>) -> Result<UnixTime, Error> {
    let (parsed, roots) = (ParsedCertificate::try_from(certificate)?, RootCertStore::empty());
    let end_of_time = UnixTime::since_unix_epoch(Duration::MAX);
    match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], end_of_time, &[]) {
        Err(Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => {
            Ok(not_after)
        }
        _ => Err(CertificateError::BadEncoding.into()),
    }
}

/// Its own certificate never expires, since every token and node is pinned to it.
#[derive(Clone)]
pub struct Authority {
    certificate: Certificate,
    issuer: Arc<Issuer<'static, KeyPair>>,
}

impl Authority {
    pub fn generate() -> Result<Self, LinkError> {
        // Checking a signature on rcgen's default curve, P-384, doubles the cost of a handshake.
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let key = key.map_err(LinkError::credentials)?;
        let certificate = Self::params().self_signed(&key).map_err(LinkError::credentials)?;
        Self::from_parts(Certificate(certificate.der().to_vec()), &key.serialize_der())
    }

    /// Takes back what [`Self::certificate`] and [`Self::key`] gave.
    pub fn from_parts(certificate: Certificate, key: &[u8]) -> Result<Self, LinkError> {
        let key = KeyPair::try_from(key).map_err(LinkError::credentials)?;
        Ok(Self { certificate, issuer: Arc::new(Issuer::new(Self::params(), key)) })
    }

    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The private key, in PKCS #8.
    pub fn key(&self) -> Vec<u8> {
        self.issuer.key().serialize_der()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.certificate.fingerprint()
    }

    /// A certificate good only for calling the collector, never for posing as it.
    pub fn issue(&self, name: &NodeName, key: &PublicKey) -> Result<Certificate, LinkError> {
        self.issue_at(name, key, clock::now())
    }

    pub fn issue_at(
        &self,
        name: &NodeName,
        key: &PublicKey,
        now: Timestamp,
    ) -> Result<Certificate, LinkError> {
        self.sign(named(name.as_str()), ExtendedKeyUsagePurpose::ClientAuth, key, now)
    }

    /// A certificate for serving at these host names and addresses, and its key in PKCS #8.
    pub fn issue_for_server(
        &self,
        names: &[String],
        now: Timestamp,
    ) -> Result<(Certificate, Vec<u8>), LinkError> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let key = key.map_err(LinkError::credentials)?;
        let mut params = CertificateParams::new(names).map_err(LinkError::credentials)?;
        params.distinguished_name = named("Roost collector").distinguished_name;
        // OpenSSL's strict mode, which Python uses, demands it.
        params.use_authority_key_identifier_extension = true;
        let certificate = self.sign(params, ExtendedKeyUsagePurpose::ServerAuth, &key, now)?;
        Ok((certificate, key.serialize_der()))
    }

    fn sign(
        &self,
        mut params: CertificateParams,
        purpose: ExtendedKeyUsagePurpose,
        key: &impl PublicKeyData,
        now: Timestamp,
    ) -> Result<Certificate, LinkError> {
        let date = |at: Timestamp| rcgen::date_time_ymd(1970, 1, 1) + at.since(Timestamp::MIN);
        (params.not_before, params.not_after) =
            (date(now - CLOCK_SLACK), date(now + CERTIFICATE_LIFETIME));
        // rcgen would derive it from the key, which a renewal keeps.
        params.serial_number = Some(Secret::generate().digest()[..16].to_vec().into());
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![purpose];
        let signed = params.signed_by(key, &self.issuer).map_err(LinkError::credentials)?;
        Ok(Certificate(signed.der().to_vec()))
    }

    /// Stored authorities are rebuilt from these, so the name must never change.
    fn params() -> CertificateParams {
        let mut params = named("Roost certificate authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params
    }
}

fn named(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}
