//! Values as bytes. This is the only module that knows bincode.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest message. One sample of a node with 4,096 attempts takes about 160 kB.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// bincode counts a number at its width in memory, which is up to 16 times that on the wire.
const DECODE_LIMIT: usize = 16 * MAX_MESSAGE_BYTES;

/// Why a value and its bytes could not be turned into each other.
#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error("a message of {bytes} bytes is over the limit of {limit}")]
    TooLarge { bytes: usize, limit: usize },
    #[error("a message is malformed: {0}")]
    Malformed(String),
}

/// Gives a value's bytes, as the wire and the spool hold them.
pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, CodecError> {
    let bytes = bincode::serde::encode_to_vec(value, bincode::config::standard())
        .map_err(|error| CodecError::Malformed(error.to_string()))?;
    match bytes.len() {
        ..=MAX_MESSAGE_BYTES => Ok(bytes),
        bytes => Err(CodecError::TooLarge { bytes, limit: MAX_MESSAGE_BYTES }),
    }
}

/// Reads back what [`encode`] gave.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    let config = bincode::config::standard().with_limit::<DECODE_LIMIT>();
    match bincode::serde::decode_from_slice(bytes, config) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok(_) => Err(CodecError::Malformed("it has bytes left over".to_owned())),
        Err(error) => Err(CodecError::Malformed(error.to_string())),
    }
}
