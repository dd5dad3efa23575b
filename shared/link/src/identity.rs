//! A node's or broker's key, which never leaves it, and the certificates that it holds.

use std::fmt;

use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, PublicKeyData, SignatureAlgorithm};
use roost_model::Timestamp;
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use serde::{Deserialize, Serialize};

use crate::{Certificate, Fingerprint, LinkError};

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

impl NodeKey {
    pub fn generate() -> Result<Self, LinkError> {
        KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map(Self).map_err(LinkError::credentials)
    }

    pub fn from_pkcs8(bytes: &[u8]) -> Result<Self, LinkError> {
        KeyPair::try_from(bytes).map(Self).map_err(LinkError::credentials)
    }

    pub fn to_pkcs8(&self) -> Vec<u8> {
        self.0.serialize_der()
    }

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
