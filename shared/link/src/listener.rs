//! The collector's side: accepting callers, and telling enrolled nodes from joining ones.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use quinn::crypto::rustls::HandshakeData;
use quinn::{Endpoint, TokioRuntime};
use tokio::time::timeout;

use crate::client::chain;
use crate::transport::{self, GREETING_TIMEOUT, JOIN_PROTOCOL};
use crate::{
    AgentMessage, Authority, Certificate, CodecError, CollectorMessage, Fingerprint, Hello,
    JoinRequest, Link, LinkError, Refusal,
};

pub struct Listener(Endpoint);

impl Listener {
    /// Needs a tokio runtime.
    pub fn bind(address: SocketAddr, authority: &Authority) -> Result<Self, LinkError> {
        let (endpoint, server) =
            (transport::server_endpoint(authority), transport::server(authority)?);
        let socket = UdpSocket::bind(address)?;
        Ok(Self(Endpoint::new(endpoint, Some(server), socket, Arc::new(TokioRuntime))?))
    }

    pub fn address(&self) -> Result<SocketAddr, LinkError> {
        Ok(self.0.local_addr()?)
    }

    /// The next caller, or `None` once closed. Greet each in a task of its own.
    pub async fn accept(&self) -> Option<Incoming> {
        self.0.accept().await.map(Incoming)
    }

    /// Closes every connection, and waits briefly so that the agents hear of it.
    pub async fn close(&self) {
        self.0.close(0u8.into(), b"");
        let _ = timeout(std::time::Duration::from_secs(1), self.0.wait_idle()).await;
    }
}

pub struct Incoming(quinn::Incoming);

pub enum Caller {
    Node(NodeCall),
    Join(JoinCall),
}

/// A caller that proved it holds a certificate from this collector's authority.
pub struct NodeCall {
    /// The only thing that says which node this is.
    pub certificate: Fingerprint,
    pub hello: Hello,
    pub link: Link<CollectorMessage, AgentMessage>,
}

/// A caller that asks to be enrolled. Its token is not yet checked.
pub struct JoinCall {
    pub request: JoinRequest,
    link: Link<Certificate, JoinRequest>,
}

impl Incoming {
    pub fn peer(&self) -> SocketAddr {
        self.0.remote_address()
    }

    /// Completes the handshake and reads the caller's first message, within a bounded time.
    pub async fn greet(self) -> Result<Caller, LinkError> {
        timeout(GREETING_TIMEOUT, self.greet_unbounded()).await.or(Err(LinkError::TimedOut))?
    }

    async fn greet_unbounded(self) -> Result<Caller, LinkError> {
        let connection = self.0.await?;
        let handshake = connection.handshake_data();
        let handshake = handshake.and_then(|any| any.downcast::<HandshakeData>().ok());
        if handshake.and_then(|data| data.protocol).as_deref() == Some(JOIN_PROTOCOL) {
            let streams = connection.accept_bi().await?;
            let mut link = Link::new(connection, streams, None);
            let request = link.receiver.receive().await?;
            return Ok(Caller::Join(JoinCall { request, link }));
        }
        let Some(certificate) = chain(&connection).first().map(Certificate::fingerprint) else {
            connection.close(Refusal::NoCertificate.code(), b"");
            return Err(LinkError::Refused(Refusal::NoCertificate));
        };
        let streams = connection.accept_bi().await?;
        let mut link = Link::new(connection, streams, None);
        let AgentMessage::Hello(hello) = link.receiver.receive().await? else {
            link.refuse(Refusal::BadMessage);
            return Err(CodecError::Malformed("the first must be a hello".to_owned()).into());
        };
        Ok(Caller::Node(NodeCall { certificate, hello, link }))
    }
}

impl JoinCall {
    pub async fn accept(mut self, certificate: &Certificate) -> Result<(), LinkError> {
        self.link.sender.send(certificate).await?;
        // Closing first could discard the answer on its way.
        let _ = timeout(GREETING_TIMEOUT, self.link.connection().closed()).await;
        Ok(())
    }

    pub fn refuse(self, refusal: Refusal) {
        self.link.refuse(refusal);
    }
}
