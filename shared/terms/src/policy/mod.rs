//! The policies by which both parties vote, one to a file.

mod backlog;
mod consent;
mod efficient;
mod parties;
mod priority;
mod rights;
mod rogue;

pub use backlog::BacklogRule;
pub use parties::{Policies, broker, pool, settle_alone};
pub use rights::{NAME as RELATIONSHIP, Rights, rights};
