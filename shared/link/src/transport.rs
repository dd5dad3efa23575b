//! The QUIC and TLS settings of both sides.

use std::sync::Arc;
use std::time::Duration;

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{ClientConfig, EndpointConfig, ServerConfig, TransportConfig};
use quinn_proto::HashedConnectionIdGenerator;
use ring::hmac;
use rustls::server::NoServerSessionStorage;

use crate::callers::AnyDate;
use crate::outdated::{self, RefusingOutdated};
use crate::pinned::PinnedAuthority;
use crate::{
    Authority, Certificate, Fingerprint, LinkError, MAX_MESSAGE_BYTES, NodeKey, ServerCertificate,
    tls_provider,
};

/// The name in every collector's certificate. Trust comes from the authority, so a collector
/// may be reached by any host name or address.
pub(crate) const COLLECTOR_NAME: &str = "collector.roost.invalid";
/// The protocols, as ALPN names. Each has one version; the earlier ones are in [`outdated`].
pub(crate) const NODE_PROTOCOL: &[u8] = b"roost/2";
pub(crate) const JOIN_PROTOCOL: &[u8] = b"roost-join/1";
pub(crate) const BROKER_PROTOCOL: &[u8] = b"roost-broker/2";
pub(crate) const INQUIRY_PROTOCOL: &[u8] = b"roost-inquiry/1";
pub(crate) const RENEWAL_PROTOCOL: &[u8] = b"roost-renew/1";

/// The most that a caller may send before it has shown a certificate. A join takes under 400 bytes.
pub(crate) const MAX_STRANGER_BYTES: usize = 4096;
/// Callers that the collector has not yet looked at, and the packets that it keeps for them.
const MAX_WAITING_CALLERS: usize = 8192;
const MAX_WAITING_BYTES: u64 = 16 << 20;

/// Below the 30 s after which common firewalls forget a UDP flow.
const KEEP_ALIVE: Duration = Duration::from_secs(12);
/// Long enough to lose two keep-alives in a row.
const IDLE_TIMEOUT: Duration = Duration::from_secs(40);
/// The time that a handshake, or a caller's first message, may take.
pub(crate) const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

fn transport(incoming_streams: u8, keep_alive: Option<Duration>) -> TransportConfig {
    let window = MAX_MESSAGE_BYTES as u32;
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(incoming_streams.into())
        .max_concurrent_uni_streams(0u8.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window(window.into())
        .send_window(window.into())
        .keep_alive_interval(keep_alive)
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok());
    config
}

pub(crate) fn client(
    authority: Fingerprint,
    protocol: &[u8],
    identity: Option<(&Certificate, &NodeKey)>,
) -> Result<ClientConfig, LinkError> {
    let provider = tls_provider();
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Arc::new(PinnedAuthority { fingerprint: authority, algorithms });
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(LinkError::credentials)?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let mut tls = match identity {
        Some((certificate, key)) => builder
            .with_client_auth_cert(vec![certificate.der()], key.der())
            .map_err(LinkError::credentials)?,
        None => builder.with_no_client_auth(),
    };
    tls.alpn_protocols = vec![protocol.to_vec()];
    let tls = QuicClientConfig::try_from(tls).map_err(LinkError::credentials)?;
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(transport(0, Some(KEEP_ALIVE)).into());
    Ok(config)
}

pub(crate) fn server(authority: &Authority) -> Result<ServerConfig, LinkError> {
    let certificate = ServerCertificate::new(authority, &[COLLECTOR_NAME.to_owned()])?;
    let mut tls = rustls::ServerConfig::builder_with_provider(tls_provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(LinkError::credentials)?
        .with_client_cert_verifier(Arc::new(AnyDate::new(authority)?))
        .with_cert_resolver(Arc::new(certificate));
    let protocols =
        [NODE_PROTOCOL, BROKER_PROTOCOL, JOIN_PROTOCOL, RENEWAL_PROTOCOL, INQUIRY_PROTOCOL];
    let outdated = outdated::PROTOCOLS.map(|(name, _)| name);
    tls.alpn_protocols = protocols.into_iter().chain(outdated).map(<[u8]>::to_vec).collect();
    // Every connection shows its certificate afresh.
    tls.session_storage = Arc::new(NoServerSessionStorage {});
    tls.send_tls13_tickets = 0;
    let tls = QuicServerConfig::try_from(tls).map_err(LinkError::credentials)?;
    let mut config = ServerConfig::with_crypto(Arc::new(RefusingOutdated(Arc::new(tls))));
    let mut transport = transport(1, None);
    transport.receive_window((MAX_STRANGER_BYTES as u32).into());
    // The collector says little, and each connection would keep a buffer for ten large packets.
    transport.enable_segmentation_offload(false).mtu_discovery_config(None);
    config
        .transport_config(transport.into())
        .max_incoming(MAX_WAITING_CALLERS)
        .incoming_buffer_size_total(MAX_WAITING_BYTES);
    Ok(config)
}

/// Keys that outlive the process, so that a restarted collector resets its old connections at
/// their next packet instead of leaving each agent to time out.
pub(crate) fn server_endpoint(authority: &Authority) -> EndpointConfig {
    let root = hmac::Key::new(hmac::HMAC_SHA256, &authority.key());
    let reset = hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&root, b"reset").as_ref());
    let ids = hmac::sign(&root, b"connection ids");
    let ids = u64::from_le_bytes(*ids.as_ref().first_chunk().expect("SHA-256 has 32 bytes"));
    let mut config = EndpointConfig::new(Arc::new(reset));
    config.cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(ids)));
    config
}
