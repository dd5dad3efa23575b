//! The QUIC link between agents and the collector: messages, certificates and enrolment.
//!
//! A node makes a [`NodeKey`], and [`join`]s once with a [`JoinToken`] to get [`Credentials`].
//! From then on it [`connect`]s with mutual TLS. The collector's side is a [`Listener`].

mod authority;
pub mod broker;
mod channel;
mod client;
mod codec;
mod error;
mod identity;
mod listener;
mod message;
mod pinned;
mod token;
mod transport;
pub mod wake;

pub use authority::{Authority, Certificate, Fingerprint};
pub use channel::{Link, Receiver, Sender};
pub use client::{CollectorAddress, connect, join};
pub use codec::{CodecError, MAX_MESSAGE_BYTES, decode, encode};
pub use error::{LinkError, Refusal};
pub use identity::{Credentials, NodeKey, PublicKey};
pub use listener::{Caller, Incoming, JoinCall, Listener, NodeCall};
pub use message::{AgentMessage, CollectorMessage, Hello, JoinRequest, Settings, Welcome};
pub use token::{ApiToken, JoinToken, Secret};
pub use transport::provider as tls_provider;

/// The collector's UDP port, unless it is told otherwise.
pub const DEFAULT_PORT: u16 = 7445;

#[cfg(test)]
mod golden;
#[cfg(test)]
mod tests;
