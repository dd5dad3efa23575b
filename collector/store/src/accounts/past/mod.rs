//! Attempts as HTCondor recorded them: imported from its files, or heard from its schedds.

mod attempt_file;
mod batch;
mod directory;
mod files;
pub(crate) mod imported;
mod read;
mod rows;
mod write;

pub(crate) use attempt_file::Packer;
pub use attempt_file::{AttemptFile, Attempts};
pub(crate) use batch::Edit;
pub(crate) use files::unfinished;
pub use files::{ImportedFile, ImportedFiles, Untracked};
pub(crate) use imported::attempts_of;
pub(crate) use read::{learnt, learnt_of};
pub(crate) use write::{heeding_imports, ready_heeding};
