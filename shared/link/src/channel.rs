//! Typed messages over one QUIC stream, each behind a four-byte big-endian length.

use std::marker::PhantomData;
use std::net::SocketAddr;
use std::time::Duration;

use quinn::{Connection, Endpoint, RecvStream, SendStream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CodecError, LinkError, MAX_MESSAGE_BYTES, Refusal, decode, encode};

const LENGTH_BYTES: usize = 4;
/// How long a closing client waits for its last packet to leave.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// One side of a connection. Its halves are fields, so that they can be used at the same time.
pub struct Link<Out, In> {
    pub sender: Sender<Out>,
    pub receiver: Receiver<In>,
    connection: Connection,
    /// A client's own socket.
    endpoint: Option<Endpoint>,
}

impl<Out, In> Link<Out, In> {
    pub(crate) fn new(
        connection: Connection,
        (send, receive): (SendStream, RecvStream),
        endpoint: Option<Endpoint>,
    ) -> Self {
        let sender = Sender { stream: send, messages: PhantomData };
        let receiver = Receiver { stream: receive, buffer: Vec::new(), messages: PhantomData };
        Self { sender, receiver, connection, endpoint }
    }

    /// The other side's address.
    pub fn peer(&self) -> SocketAddr {
        self.connection.remote_address()
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Closes the connection, telling the other side why.
    pub fn refuse(self, refusal: Refusal) {
        self.connection.close(refusal.code(), b"");
    }

    /// Closes the connection. Messages that the other side has not yet read may be lost.
    pub async fn close(self) {
        self.connection.close(0u8.into(), b"");
        if let Some(endpoint) = &self.endpoint {
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, endpoint.wait_idle()).await;
        }
    }
}

/// The half of a [`Link`] that writes.
pub struct Sender<T> {
    stream: SendStream,
    messages: PhantomData<fn(T)>,
}

impl<T: Serialize> Sender<T> {
    /// Waits while the other side is behind. If this is cancelled, the link must be dropped.
    pub async fn send(&mut self, message: &T) -> Result<(), LinkError> {
        let body = encode(message)?;
        let frame = [&(body.len() as u32).to_be_bytes()[..], &body].concat();
        Ok(self.stream.write_all(&frame).await?)
    }
}

/// The half of a [`Link`] that reads.
pub struct Receiver<T> {
    stream: RecvStream,
    /// The part of the next frame that has arrived.
    buffer: Vec<u8>,
    messages: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Receiver<T> {
    /// Safe to cancel, as in `select!`: no part of a message is lost.
    pub async fn receive(&mut self) -> Result<T, LinkError> {
        self.receive_within(MAX_MESSAGE_BYTES).await
    }

    pub(crate) async fn receive_within(&mut self, limit: usize) -> Result<T, LinkError> {
        loop {
            let body = self.buffer.first_chunk().map(|length| u32::from_be_bytes(*length) as usize);
            if let Some(bytes) = body.filter(|&bytes| bytes > limit) {
                return Err(CodecError::TooLarge { bytes, limit }.into());
            }
            let missing = LENGTH_BYTES + body.unwrap_or(0) - self.buffer.len();
            if missing == 0 {
                return Ok(decode(&std::mem::take(&mut self.buffer)[LENGTH_BYTES..])?);
            }
            let chunk = self.stream.read_chunk(missing, true).await?.ok_or(LinkError::Closed)?;
            self.buffer.extend_from_slice(&chunk.bytes);
        }
    }
}
