//! Attempts known from HTCondor's own records rather than from an agent, and their declared energy.

mod accounts;
mod hosts;
mod machines;
mod merge;
mod recorded;
mod resolve;
mod runs;
mod sources;

pub use super::draw::{Draw, Gpus};
pub use accounts::{Site, known};
pub use hosts::{Host, by_machine, hosts};
pub use machines::{Listing, Machine, Machines};
pub use merge::{Tally, merge};
pub use recorded::{FileId, Recorded, Source, Standing, Untold};
pub use resolve::{Learnt, Resolved, resolve};
pub use runs::mark_extra_ranks;
pub use sources::{Removal, Withdrawn, withdraw};
