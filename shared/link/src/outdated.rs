//! Tells an agent or a broker of an earlier release to upgrade.
//!
//! Such a caller takes a failure to agree on a protocol for an old collector, and drops the words
//! of an ordinary close. It does log the words of a transport error, which only the handshake can
//! raise. So the collector's TLS is wrapped, and fails the handshake with those words.

use std::any::Any;
use std::sync::Arc;

use quinn::crypto::rustls::{HandshakeData, QuicServerConfig};
use quinn_proto::crypto::{
    ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey, ServerConfig, Session,
    UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectionId, Side, TransportError, TransportErrorCode};

/// The protocols of earlier releases, and the program that speaks each.
pub(crate) const PROTOCOLS: [(&[u8], &str); 2] =
    [(b"roost/1", "roost-agent"), (b"roost-broker/1", "roost-broker")];

/// TLS that offers [`PROTOCOLS`] only to turn their callers away.
pub(crate) struct RefusingOutdated(pub Arc<QuicServerConfig>);

impl ServerConfig for RefusingOutdated {
    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.0.initial_keys(version, id)
    }

    fn retry_tag(&self, version: u32, id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, id, packet)
    }

    fn start_session(self: Arc<Self>, version: u32, own: &TransportParameters) -> Box<dyn Session> {
        Box::new(Handshake(self.0.clone().start_session(version, own)))
    }
}

struct Handshake(Box<dyn Session>);

impl Handshake {
    fn outdated_program(&self) -> Option<&'static str> {
        let protocol = self.0.handshake_data()?.downcast::<HandshakeData>().ok()?.protocol?;
        PROTOCOLS.iter().find(|(name, _)| *name == protocol).map(|&(_, program)| program)
    }
}

impl Session for Handshake {
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        let has_protocol = self.0.read_handshake(bytes)?;
        let Some(program) = has_protocol.then(|| self.outdated_program()).flatten() else {
            return Ok(has_protocol);
        };
        let reason = format!(
            "this {program} is older than its collector: upgrade {program}. Until then it keeps \
             its records, and sends them afterwards"
        );
        Err(TransportError { code: TransportErrorCode::APPLICATION_ERROR, frame: None, reason })
    }

    fn initial_keys(&self, id: &ConnectionId, side: Side) -> Keys {
        self.0.initial_keys(id, side)
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        self.0.handshake_data()
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        self.0.peer_identity()
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        self.0.early_crypto()
    }

    fn early_data_accepted(&self) -> Option<bool> {
        self.0.early_data_accepted()
    }

    fn is_handshaking(&self) -> bool {
        self.0.is_handshaking()
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        self.0.transport_parameters()
    }

    fn write_handshake(&mut self, bytes: &mut Vec<u8>) -> Option<Keys> {
        self.0.write_handshake(bytes)
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        self.0.next_1rtt_keys()
    }

    fn is_valid_retry(&self, id: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        self.0.is_valid_retry(id, header, payload)
    }

    fn export_keying_material(
        &self,
        output: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        self.0.export_keying_material(output, label, context)
    }
}
