//! The commands that read HTCondor's own records.

mod audit;
mod files;
mod import;
mod input;
mod machines;
pub mod recorded;
mod shortfalls;

pub(crate) use audit::Audit;
pub use files::logs_at;
pub(crate) use import::Import;
