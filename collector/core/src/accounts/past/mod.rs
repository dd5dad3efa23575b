//! Attempts known from HTCondor's own records rather than from an agent, and their declared energy.

mod accounts;
mod draw;
mod machines;
mod merge;
mod occupancy;
mod recorded;
mod resolve;
mod runs;
mod sources;

pub use accounts::{Site, known};
pub use draw::{Draw, Gpus};
pub use machines::{Listing, Machine, Machines};
pub use merge::{Tally, merge};
pub use occupancy::Portion;
pub use recorded::{Recorded, Standing, Untold};
pub use resolve::{Learnt, Resolved, resolve};
pub use runs::mark_extra_ranks;
pub use sources::{FileId, Removal, Source, Withdrawn, withdraw};
