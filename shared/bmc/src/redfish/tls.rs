//! Decides whether to trust a BMC's certificate. No setting skips the check.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use ring::digest::{SHA256, digest};
use roost_program::files;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use serde::Deserialize;

/// Where Debian, Red Hat and SUSE keep the system's trusted issuers.
const SYSTEM_BUNDLES: [&str; 3] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
];

/// The SHA-256 of a certificate.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Fingerprint(String);

impl Fingerprint {
    fn of(certificate: &[u8]) -> Self {
        Self(
            digest(&SHA256, certificate)
                .as_ref()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect(),
        )
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    /// Takes it as `probe`, `openssl x509 -fingerprint` or a browser shows it.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.rsplit('=').next().unwrap_or_default().trim().to_lowercase();
        let digits = text.trim_start_matches("sha256:").replace([':', ' '], "");
        let is_sha256 = digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_sha256
            .then_some(Self(digits))
            .ok_or("give the certificate's SHA-256: 64 hexadecimal digits")
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

/// A pinned certificate is trusted whatever its names and dates: BMCs ship with both wrong.
#[derive(Debug)]
struct Verifier {
    pins: Vec<Fingerprint>,
    issuers: Option<Arc<WebPkiServerVerifier>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Trusts what is pinned, or with no pin the system's issuers.
pub fn client_config(
    certificate: Option<&Path>,
    fingerprint: Option<&Fingerprint>,
) -> Result<Arc<ClientConfig>, String> {
    // Deprecated for its lack of post-quantum key exchange, but the agent already carries ring.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut pins: Vec<Fingerprint> = fingerprint.into_iter().cloned().collect();
    let mut roots = RootCertStore::empty();
    if let Some(path) = certificate {
        let file = path.display();
        let bytes = fs::read(path).map_err(|error| format!("cannot read {file}: {error}"))?;
        let certificates = certificates(bytes);
        pins.extend(certificates.iter().map(|certificate| Fingerprint::of(certificate)));
        if roots.add_parsable_certificates(certificates).0 == 0 {
            return Err(format!("{file} holds no certificate in PEM or DER form"));
        }
    } else if pins.is_empty() {
        let bundle = SYSTEM_BUNDLES.iter().find_map(|file| fs::read(file).ok());
        roots.add_parsable_certificates(bundle.map(certificates).unwrap_or_default());
    }
    let issuers =
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build().ok();
    let verifier =
        Verifier { pins, issuers, algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous();
    Ok(Arc::new(builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()))
}

fn certificates(bytes: Vec<u8>) -> Vec<CertificateDer<'static>> {
    // A DER sequence with a two-byte length.
    if bytes.starts_with(&[0x30, 0x82]) {
        return vec![bytes.into()];
    }
    let text = files::decode(&bytes);
    let text = text.split(['\r', '\n']).map(str::trim).collect::<Vec<_>>().join("\n");
    CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect()
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let shown = Fingerprint::of(certificate);
        if self.pins.contains(&shown) {
            return Ok(ServerCertVerified::assertion());
        }
        let checked = self
            .issuers
            .as_ref()
            .map(|v| v.verify_server_cert(certificate, chain, name, ocsp, now));
        let cause = match checked {
            Some(Ok(verified)) => return Ok(verified),
            Some(Err(error)) => error.to_string(),
            None => "it is not the pinned one".to_owned(),
        };
        Err(Error::General(format!(
            "the certificate is not trusted ({cause}); if it is the BMC's own, \
             set fingerprint = \"{shown}\" in [meters.redfish] or [[power.bmc]]"
        )))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
