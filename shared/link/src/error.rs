//! Why a link failed, or was refused.

use quinn::{ConnectionError, ReadError, TransportErrorCode, VarInt, WriteError};

use crate::CodecError;

/// Why the collector turns a caller away. It travels as the connection's close code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[repr(u32)]
pub enum Refusal {
    #[error("it showed no certificate: enrol it with --join")]
    NoCertificate = 1,
    #[error("the collector does not know its key: give it a join token")]
    UnknownNode = 2,
    #[error("the join token is not one of the collector's: make one with `roost token create`")]
    UnknownToken = 3,
    #[error("the join token has expired: make a new one with `roost token create`")]
    ExpiredToken = 4,
    #[error(
        "that name is taken: choose a different --name, or, if this machine was reinstalled, run `roost node allow` (or `roost broker revoke`) on the collector"
    )]
    NameTaken = 5,
    #[error("another connection with the same key took over")]
    Superseded = 6,
    #[error("it sent a message that the collector cannot accept")]
    BadMessage = 7,
    #[error("the collector cannot write its ledger at present")]
    Unavailable = 8,
    #[error("its certificate is due for renewal")]
    RenewalDue = 9,
    #[error("its certificate expired over a year ago: give it a join token")]
    Lapsed = 10,
    #[error(
        "its key was revoked: to enrol it anew, delete the key from its data directory, allow its name and give it a join token"
    )]
    Revoked = 11,
    #[error("it was renamed")]
    Renamed = 12,
    #[error("it is stopping, or too many callers are connecting at once")]
    Busy = 13,
    #[error("the collector has enrolled as many as it can: retire some")]
    Full = 14,
    #[error("a node's key cannot speak for a broker, nor a broker's for a node")]
    WrongKind = 15,
    #[error(
        "another machine is connected with this one's key, as when an enrolled machine is cloned: on the copy, empty the agent's data directory and join again"
    )]
    InUse = 16,
    #[error(
        "another collector has a connection with this one's key. If that lasts over a minute, an enrolled machine was cloned: on the copy, empty the agent's data directory and join again"
    )]
    Elsewhere = 17,
}

impl Refusal {
    const ALL: [Self; 17] = [
        Self::NoCertificate,
        Self::UnknownNode,
        Self::UnknownToken,
        Self::ExpiredToken,
        Self::NameTaken,
        Self::Superseded,
        Self::BadMessage,
        Self::Unavailable,
        Self::RenewalDue,
        Self::Lapsed,
        Self::Revoked,
        Self::Renamed,
        Self::Busy,
        Self::Full,
        Self::WrongKind,
        Self::InUse,
        Self::Elsewhere,
    ];

    /// Whether it says nothing of the caller, and will pass by itself.
    pub(crate) fn is_passing(self) -> bool {
        matches!(self, Self::Unavailable | Self::Busy)
    }

    pub(crate) fn code(self) -> VarInt {
        VarInt::from_u32(self as u32)
    }
}

/// Why a link could not be made, or has ended.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the collector turned this machine away: {0}")]
    Refused(Refusal),
    /// One side did not accept the other's certificate.
    #[error("the node and the collector belong to different certificate authorities ({0})")]
    Untrusted(String),
    #[error("the two sides share no protocol version: upgrade the collector first")]
    NoCommonVersion,
    #[error("the other side closed the connection")]
    Closed,
    #[error("no answer: check that the collector is running and that UDP reaches its port")]
    TimedOut,
    #[error("the connection was lost: {0}")]
    Lost(String),
    #[error("a key or certificate is unusable: {0}")]
    BadCredentials(String),
    #[error(transparent)]
    Codec(#[from] CodecError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl LinkError {
    pub(crate) fn credentials(cause: impl ToString) -> Self {
        Self::BadCredentials(cause.to_string())
    }

    /// QUIC carries a TLS alert as the error code 0x100 plus the alert (RFC 9001, section 4.8).
    fn from_transport(code: u64, cause: String) -> Self {
        const BAD_CERTIFICATE: u64 = 42;
        const UNKNOWN_CA: u64 = 48;
        const DECRYPT_ERROR: u64 = 51;
        const NO_APPLICATION_PROTOCOL: u64 = 120;
        match code.checked_sub(0x100) {
            Some(BAD_CERTIFICATE..=UNKNOWN_CA | DECRYPT_ERROR) => Self::Untrusted(cause),
            Some(NO_APPLICATION_PROTOCOL) => Self::NoCommonVersion,
            _ => Self::Lost(cause),
        }
    }
}

impl From<ConnectionError> for LinkError {
    fn from(error: ConnectionError) -> Self {
        let cause = error.to_string();
        match error {
            ConnectionError::ApplicationClosed(close) => (Refusal::ALL.into_iter())
                .find(|refusal| refusal.code() == close.error_code)
                .map_or(Self::Closed, Self::Refused),
            ConnectionError::ConnectionClosed(close)
                if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
            {
                Self::Refused(Refusal::Busy)
            }
            ConnectionError::ConnectionClosed(close) => {
                Self::from_transport(close.error_code.into(), cause)
            }
            ConnectionError::TransportError(fault) => {
                Self::from_transport(fault.code.into(), cause)
            }
            ConnectionError::TimedOut => Self::TimedOut,
            ConnectionError::LocallyClosed => Self::Closed,
            _ => Self::Lost(cause),
        }
    }
}

impl From<ReadError> for LinkError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::ConnectionLost(cause) => cause.into(),
            other => Self::Lost(other.to_string()),
        }
    }
}

impl From<WriteError> for LinkError {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::ConnectionLost(cause) => cause.into(),
            other => Self::Lost(other.to_string()),
        }
    }
}
