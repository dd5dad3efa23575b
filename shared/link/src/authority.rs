//! The collector's certificate authority, which signs its own certificate and every node's.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use ring::digest::{SHA256, digest};
use roost_model::NodeName;
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};

use crate::transport::COLLECTOR_NAME;
use crate::{LinkError, NodeKey, PublicKey};

/// The SHA-256 of a certificate.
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

    pub(crate) fn der(&self) -> CertificateDer<'static> {
        self.0.clone().into()
    }
}

/// Its certificates do not lapse by date, so no wrong clock locks a node out: a node is let in
/// for as long as the collector lists its certificate.
pub struct Authority {
    certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn generate() -> Result<Self, LinkError> {
        let key = KeyPair::generate().map_err(LinkError::credentials)?;
        let certificate = Self::params().self_signed(&key).map_err(LinkError::credentials)?;
        Self::from_parts(Certificate(certificate.der().to_vec()), &key.serialize_der())
    }

    /// Takes back what [`Self::certificate`] and [`Self::key`] gave.
    pub fn from_parts(certificate: Certificate, key: &[u8]) -> Result<Self, LinkError> {
        let key = KeyPair::try_from(key).map_err(LinkError::credentials)?;
        Ok(Self { certificate, issuer: Issuer::new(Self::params(), key) })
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
        self.sign(named(name.as_str()), ExtendedKeyUsagePurpose::ClientAuth, key)
    }

    pub(crate) fn issue_for_collector(&self) -> Result<(Certificate, NodeKey), LinkError> {
        let key = NodeKey::generate()?;
        let mut params = named(COLLECTOR_NAME);
        let name = COLLECTOR_NAME.try_into().map_err(LinkError::credentials)?;
        params.subject_alt_names = vec![rcgen::SanType::DnsName(name)];
        Ok((self.sign(params, ExtendedKeyUsagePurpose::ServerAuth, &key.public())?, key))
    }

    /// A certificate for HTTPS at these host names and addresses, and its key in PKCS #8.
    pub fn issue_for_web(&self, names: &[String]) -> Result<(Certificate, Vec<u8>), LinkError> {
        let key = KeyPair::generate().map_err(LinkError::credentials)?;
        let mut params = CertificateParams::new(names).map_err(LinkError::credentials)?;
        params.distinguished_name = named("Roost collector").distinguished_name;
        // OpenSSL's strict mode, which Python uses, demands it.
        params.use_authority_key_identifier_extension = true;
        Ok((self.sign(params, ExtendedKeyUsagePurpose::ServerAuth, &key)?, key.serialize_der()))
    }

    fn sign(
        &self,
        mut params: CertificateParams,
        purpose: ExtendedKeyUsagePurpose,
        key: &impl PublicKeyData,
    ) -> Result<Certificate, LinkError> {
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
