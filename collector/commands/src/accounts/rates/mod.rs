//! Rates are tariffs and carbon intensities: their commands, and how flags and files give them.

mod audit_flags;
mod commands;
mod feeds;
mod file;
mod file_flags;
mod list;
mod price_flags;
mod setting;

pub use audit_flags::RateFlags;
pub(crate) use commands::{Carbon, Tariff};
