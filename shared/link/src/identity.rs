//! A node's or broker's key, which never leaves it, and the certificates that it holds.

use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, PublicKeyData, SignatureAlgorithm};
use ring::digest::{SHA256, digest};
use roost_model::Timestamp;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore};
use serde::{Deserialize, Serialize};

use crate::LinkError;

/// What is enrolled. A machine that is both has a key for each, and may use one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Node,
    Broker,
}

impl Kind {
    pub(crate) fn token_command(self) -> &'static str {
        match self {
            Self::Node => "roost token create",
            Self::Broker => "roost token create --role broker",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Node => "node",
            Self::Broker => "broker",
        })
    }
}

/// What a caller's certificate proves. Whose key that is, only the ledger says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    pub key: PublicKey,
    pub expires: Timestamp,
}

/// An ECDSA P-256 private key.
pub struct NodeKey(KeyPair);

/// Checking a signature on rcgen's default curve, P-384, doubles the cost of a handshake.
pub(crate) fn new_key() -> Result<KeyPair, LinkError> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(LinkError::credentials)
}

impl NodeKey {
    /// Makes a new P-256 key.
    pub fn generate() -> Result<Self, LinkError> {
        new_key().map(Self)
    }

    /// Takes back what [`Self::to_pkcs8`] gave.
    pub(crate) fn from_pkcs8(bytes: &[u8]) -> Result<Self, LinkError> {
        KeyPair::try_from(bytes).map(Self).map_err(LinkError::credentials)
    }

    /// The private key in DER, to be stored.
    pub fn to_pkcs8(&self) -> Vec<u8> {
        self.0.serialize_der()
    }

    /// The part that the collector certifies.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key_raw().to_vec())
    }

    pub(crate) fn der(&self) -> PrivateKeyDer<'static> {
        PrivatePkcs8KeyDer::from(self.to_pkcs8()).into()
    }
}

/// An uncompressed point on P-256.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>")]
pub struct PublicKey(Vec<u8>);

impl PublicKey {
    pub(crate) const BYTES: usize = 65;

    /// The uncompressed P-256 point.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// What the ledger knows its holder by, through every renewal.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.0)
    }
}

impl TryFrom<Vec<u8>> for PublicKey {
    type Error = &'static str;
    fn try_from(bytes: Vec<u8>) -> Result<Self, Self::Error> {
        let uncompressed = bytes.len() == Self::BYTES && bytes[0] == 4;
        uncompressed.then_some(Self(bytes)).ok_or("the key is not an uncompressed P-256 point")
    }
}

impl PublicKeyData for PublicKey {
    fn der_bytes(&self) -> &[u8] {
        &self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &PKCS_ECDSA_P256_SHA256
    }
}

/// What joining gives a node. Neither part is secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    pub authority: Certificate,
    pub certificate: Certificate,
}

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
    /// The SHA-256 of the whole certificate.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.0)
    }

    /// As `openssl` reads it.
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
