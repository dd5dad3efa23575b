//! The collector's side: accepting callers, and telling what each has come for.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use quinn::crypto::rustls::HandshakeData;
use quinn::{Connection, Endpoint, RecvStream, SendStream, TokioRuntime};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::client::chain;
use crate::throttle::{Place, Throttle};
use crate::transport::{
    self, BROKER_PROTOCOL, GREETING_TIMEOUT, INQUIRY_PROTOCOL, JOIN_PROTOCOL, MAX_STRANGER_BYTES,
    RENEWAL_PROTOCOL,
};
use crate::{
    AgentMessage, Authority, Certificate, CodecError, CollectorMessage, Hello, Holder, JoinRequest,
    Kind, Link, LinkError, MAX_MESSAGE_BYTES, Refusal, Standing,
};

/// Room for the facts of a node with a thousand network interfaces.
const MAX_HELLO_BYTES: usize = 128 << 10;

/// The collector's UDP endpoint, with a throttle on callers that are still unknown.
pub struct Listener(Endpoint, pub(crate) Throttle);

impl Listener {
    /// Needs a tokio runtime.
    pub fn bind(address: SocketAddr, authority: &Authority) -> Result<Self, LinkError> {
        let (endpoint, server) =
            (transport::server_endpoint(authority), transport::server(authority)?);
        let socket = UdpSocket::bind(address)?;
        let endpoint = Endpoint::new(endpoint, Some(server), socket, Arc::new(TokioRuntime))?;
        Ok(Self(endpoint, Throttle::default()))
    }

    /// Where it listens, with the port that the kernel chose.
    pub fn address(&self) -> Result<SocketAddr, LinkError> {
        Ok(self.0.local_addr()?)
    }

    /// The next caller, or `None` once closed. Greet each in a task of its own.
    pub async fn accept(&self) -> Option<Incoming> {
        loop {
            let incoming = self.0.accept().await?;
            if self.1.is_crowded() && !incoming.remote_address_validated() {
                // Only a caller that is already validated cannot be asked to retry.
                let _ = incoming.retry();
                continue;
            }
            match self.1.enter(incoming.remote_address().ip()) {
                Some(place) => return Some(Incoming(incoming, place)),
                None => incoming.refuse(),
            }
        }
    }

    /// Closes every connection, and waits briefly so that the agents hear of it.
    pub async fn close(&self) {
        self.0.close(0u8.into(), b"");
        let _ = timeout(std::time::Duration::from_secs(1), self.0.wait_idle()).await;
    }
}

/// A connection whose handshake is still to come.
pub struct Incoming(quinn::Incoming, Place);

/// Each but a joining one proved that it holds a certificate from this collector's authority. The
/// certificate may have expired, and its key may be revoked or of the other kind.
pub enum Caller {
    Node(NodeCall),
    Broker(BrokerCall),
    Join(JoinCall),
    Renewal(Holder, RenewalCall),
    Inquiry(Holder, InquiryCall),
}

/// An enrolled node that has connected.
pub struct NodeCall {
    /// The only thing that says which node this is.
    pub holder: Holder,
    pub hello: Hello,
    pub link: Link<CollectorMessage, AgentMessage>,
}

/// An enrolled broker that has connected.
pub struct BrokerCall {
    /// The only thing that says which broker this is.
    pub holder: Holder,
    connection: Connection,
    streams: (SendStream, RecvStream),
}

impl BrokerCall {
    /// The broker's first message is still to be read.
    pub fn into_link<Out, In>(self) -> Link<Out, In> {
        Link::new(self.connection, self.streams, None)
    }
}

/// A caller that asks for one thing, as a rule a certificate.
pub struct Petition<T, Answer = Certificate> {
    pub request: T,
    link: Link<Answer, T>,
    _place: Place,
}

/// Its token is not yet checked.
pub type JoinCall = Petition<JoinRequest>;
/// A request for a fresh certificate.
pub type RenewalCall = Petition<Kind>;
/// A request for the caller's [`Standing`].
pub type InquiryCall = Petition<Kind, Standing>;

impl Incoming {
    /// The caller's address.
    pub fn peer(&self) -> SocketAddr {
        self.0.remote_address()
    }

    /// Completes the handshake and reads the caller's first message, within a bounded time.
    pub async fn greet(self) -> Result<Caller, LinkError> {
        timeout(GREETING_TIMEOUT, self.greet_unbounded()).await.or(Err(LinkError::TimedOut))?
    }

    async fn greet_unbounded(self) -> Result<Caller, LinkError> {
        let (connection, place) = (self.0.await?, self.1);
        let handshake = connection.handshake_data();
        let handshake = handshake.and_then(|any| any.downcast::<HandshakeData>().ok());
        let protocol = handshake.and_then(|data| data.protocol).unwrap_or_default();
        if protocol == JOIN_PROTOCOL {
            return Ok(Caller::Join(Petition::hear(connection, place).await?));
        }
        let Some(holder) = chain(&connection).first().map(Certificate::holder).transpose()? else {
            connection.close(Refusal::NoCertificate.code(), b"");
            return Err(LinkError::Refused(Refusal::NoCertificate));
        };
        if protocol == RENEWAL_PROTOCOL {
            return Ok(Caller::Renewal(holder, Petition::hear(connection, place).await?));
        }
        if protocol == INQUIRY_PROTOCOL {
            return Ok(Caller::Inquiry(holder, Petition::hear(connection, place).await?));
        }
        connection.set_receive_window((MAX_MESSAGE_BYTES as u32).into());
        let streams = connection.accept_bi().await?;
        if protocol == BROKER_PROTOCOL {
            return Ok(Caller::Broker(BrokerCall { holder, connection, streams }));
        }
        let mut link = Link::new(connection, streams, None);
        match first_message(&mut link, MAX_HELLO_BYTES).await? {
            AgentMessage::Hello(hello) => Ok(Caller::Node(NodeCall { holder, hello, link })),
            _ => {
                link.refuse(Refusal::BadMessage);
                Err(CodecError::Malformed("the first must be a hello".to_owned()).into())
            }
        }
    }
}

async fn first_message<Out, In: DeserializeOwned>(
    link: &mut Link<Out, In>,
    limit: usize,
) -> Result<In, LinkError> {
    link.receiver.receive_within(limit).await.inspect_err(|error| {
        if let LinkError::Codec(_) = error {
            link.connection().close(Refusal::BadMessage.code(), b"");
        }
    })
}

impl<T: DeserializeOwned, Answer: serde::Serialize> Petition<T, Answer> {
    async fn hear(connection: Connection, place: Place) -> Result<Self, LinkError> {
        let streams = connection.accept_bi().await?;
        let mut link = Link::new(connection, streams, None);
        let request = first_message(&mut link, MAX_STRANGER_BYTES).await?;
        Ok(Self { request, link, _place: place })
    }

    /// Grants the request, and sends `answer`.
    pub async fn accept(mut self, answer: &Answer) -> Result<(), LinkError> {
        let answer = async {
            self.link.sender.send(answer).await?;
            // Closing first could discard the answer on its way.
            self.link.connection().closed().await;
            Ok(())
        };
        timeout(GREETING_TIMEOUT, answer).await.unwrap_or(Ok(()))
    }

    /// Closes the connection, and tells the caller why.
    pub fn refuse(self, refusal: Refusal) {
        self.link.refuse(refusal);
    }
}
