//! Attempts as HTCondor recorded them: imported from its files, or heard from its schedds.

mod files;
mod read;
mod rows;
mod write;

pub(crate) use files::unfinished;
pub use files::{ImportedFile, ImportedFiles, Untracked};
pub(crate) use read::{attempts_of, learnt};
