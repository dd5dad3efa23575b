//! Attempts as HTCondor recorded them: imported from its files, or heard from its schedds.

mod read;
mod rows;
mod write;

pub(crate) use read::{attempts_of, learnt};
