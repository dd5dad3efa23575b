//! Attempts known from HTCondor's own records rather than from an agent, and their declared energy.

mod accounts;
mod machines;
mod merge;
mod pairing;
mod recorded;
mod resolve;

pub use accounts::{Site, known, shared_time};
pub use machines::{Listing, Machine, Machines};
pub use merge::{Tally, merge, withdraw};
pub use pairing::is_same_host;
pub use recorded::{Draw, Recorded, Untold};
pub use resolve::{Learnt, Resolved, resolve};
