//! The CPU time that an attempt has used: from its cgroup, else from its processes.

mod births;
mod cgroup;
mod followed;
mod processes;
mod usage;

pub use processes::{Process, ProcessId, Processes};
pub use usage::{Progress as UsageProgress, Usage};

#[cfg(test)]
pub(crate) mod scratch;
