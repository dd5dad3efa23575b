//! Watches an HTCondor worker for attempts, from outside: no hook runs in a job's path.

mod ads;
mod asking;
pub mod drop_in;
pub mod feed;
pub mod frames;
pub mod gate;
mod history;
mod inheritance;
mod lost_time;
pub mod machine_ad;
pub mod obedience;
mod restraint;
mod starters;
mod survey;
mod tracker;
mod worker;

pub use survey::SELDOM;
pub use tracker::Progress;
pub use worker::{Saved, Worker};
