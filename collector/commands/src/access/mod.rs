//! The commands for tokens and enrolment.

mod authority;
pub(crate) mod identity;
pub(crate) mod members;
pub(crate) mod token;

pub use authority::{authority, create_broker_token, create_token};
pub use token::{MAX_NAME_BYTES, create_api_token};
