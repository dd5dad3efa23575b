//! The collector's certificate authority, which signs its own certificate and every node's.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use roost_model::{NodeName, Timestamp};
use roost_program::clock;

use crate::identity::new_key;
use crate::validity::CLOCK_SLACK;
use crate::{CERTIFICATE_LIFETIME, Certificate, Fingerprint, LinkError, PublicKey, Secret};

/// Its own certificate never expires, since every token and node is pinned to it.
#[derive(Clone)]
pub struct Authority {
    certificate: Certificate,
    issuer: Arc<Issuer<'static, KeyPair>>,
}

impl Authority {
    /// Makes a new authority, with a key of its own.
    pub fn generate() -> Result<Self, LinkError> {
        let key = new_key()?;
        let certificate = Self::params().self_signed(&key).map_err(LinkError::credentials)?;
        Self::from_parts(Certificate(certificate.der().to_vec()), &key.serialize_der())
    }

    /// Takes back what [`Self::certificate`] and [`Self::key`] gave.
    pub fn from_parts(certificate: Certificate, key: &[u8]) -> Result<Self, LinkError> {
        let key = KeyPair::try_from(key).map_err(LinkError::credentials)?;
        Ok(Self { certificate, issuer: Arc::new(Issuer::new(Self::params(), key)) })
    }

    /// What every node and token is pinned to.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The private key, in PKCS #8.
    pub fn key(&self) -> Vec<u8> {
        self.issuer.key().serialize_der()
    }

    /// Of its certificate, as join tokens carry it.
    pub fn fingerprint(&self) -> Fingerprint {
        self.certificate.fingerprint()
    }

    /// A certificate good only for calling the collector, never for posing as it.
    pub fn issue(&self, name: &NodeName, key: &PublicKey) -> Result<Certificate, LinkError> {
        self.issue_at(name, key, clock::now())
    }

    /// Issues a certificate as it would have at another time.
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
        let key = new_key()?;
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
