//! The QUIC link from agents and brokers to the collector: messages, certificates and enrolment.
//!
//! Each makes a [`NodeKey`], and [`join`]s once with a [`JoinToken`] to get [`Credentials`]. From
//! then on it [`connect`]s with mutual TLS, and [`renew`]s when told to. An [`Enrolment`] does all
//! this for a daemon. The collector's side is a [`Listener`].
//!
//! A new message is a variant of [`AgentMessage`] or [`CollectorMessage`], or of the pair in
//! [`broker`]. Add it at the end, since bincode numbers the variants. [`wake`] sends magic packets.

mod authority;
pub mod broker;
mod callers;
mod channel;
mod client;
mod codec;
mod collectors;
mod enrolment;
mod error;
mod heartbeat;
mod identity;
mod inquiry;
mod join;
mod listener;
mod message;
mod outdated;
mod pinned;
mod provider;
mod renewing;
mod throttle;
mod token;
mod transport;
mod validity;
pub mod wake;

pub use authority::Authority;
pub use channel::{Link, Receiver, Sender};
pub use client::{CollectorAddress, connect, connect_broker, join, renew};
pub use codec::{CodecError, MAX_MESSAGE_BYTES, decode, encode};
pub use collectors::Collectors;
pub use enrolment::Enrolment;
pub use error::{LinkError, Refusal};
pub use heartbeat::Heartbeat;
pub use identity::{Certificate, Credentials, Fingerprint, Holder, Kind, NodeKey, PublicKey};
pub use inquiry::{Standing, inquire, knock};
pub use join::Join;
pub use listener::{
    BrokerCall, Caller, Incoming, InquiryCall, JoinCall, Listener, NodeCall, Petition, RenewalCall,
};
pub use message::{
    AgentMessage, CollectorMessage, Hello, JoinRequest, MAX_CALIBRATION_BYTES, Settings, Welcome,
};
pub use provider::tls_provider;
pub use renewing::ServerCertificate;
pub use throttle::one_holder;
pub use token::{ApiToken, JoinToken, Secret};
pub use validity::{CERTIFICATE_LIFETIME, RENEWAL_GRACE, RENEWAL_MARGIN, Validity};

/// The collector's UDP port, unless it is told otherwise.
pub const DEFAULT_PORT: u16 = 7445;

#[cfg(test)]
mod golden;
#[cfg(test)]
mod golden_messages;
#[cfg(test)]
mod tests;
