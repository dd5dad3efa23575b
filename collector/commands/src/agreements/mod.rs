//! The commands for agreements, relationships and deadlines.

pub(crate) mod agreement;
pub(crate) mod deadlines;
pub mod market;
pub(crate) mod relationship;
mod tables;
