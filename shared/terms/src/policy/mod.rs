//! The policies by which both parties vote, one to a file.
//!
//! To add a policy:
//!
//! 1. Write a file here that implements [`Policy`](crate::agreement::Policy), as `efficient.rs`
//!    does, and declare it below.
//! 2. In `parties.rs`, list it in [`pool`] or in [`broker`], for the party that it speaks for.
//! 3. If the admin can switch it off, give it a field in [`Rules`](crate::agreement::Rules).
//!
//! The broker runs the pool's policies itself while the collector is down. A policy that needs
//! the ledger therefore goes in `roost_core::agreements::policy`, as the one for deadlines does.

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
