//! The loops that keep the accounts complete and current.

pub(crate) mod decisions;
pub(crate) mod feeds;
pub(crate) mod notices;
pub(crate) mod outcomes;
pub(crate) mod reconcile;
mod upkeep;

pub(crate) use upkeep::{DEFAULT_KEEP_SAMPLES, follow};
