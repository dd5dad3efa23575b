//! The commands that look after the ledger itself.

pub(crate) mod backup;
pub(crate) mod collectors;
mod migrate;
pub(crate) mod verify;

pub use migrate::Migrate;
