//! The CPU time that an attempt has used: from its cgroup, else from its processes.

mod cgroup;
mod processes;
mod usage;

pub use processes::{Process, ProcessId, Processes};
pub use usage::Usage;

#[cfg(test)]
pub(crate) mod scratch;
