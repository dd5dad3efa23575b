//! Tariffs and carbon intensities, and the feeds that keep their series current.

pub(crate) mod chunks;
mod feeds;
mod read;
mod turns;
mod write;

pub(crate) use feeds::{feed_writes, unsettled};
pub(crate) use read::{currency, pricing, pricing_during, settings};
pub use write::NewRate;
pub(crate) use write::{agreed_currency, remove, set_rate};
