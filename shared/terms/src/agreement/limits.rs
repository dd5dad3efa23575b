//! What keeps a submission's jobs from each starting wherever a worker has room.

use std::time::Duration;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

/// The caps on one submission. Each has an entry for every task, and all must fit in a message.
pub const MAX_CAPS: usize = 32;
/// A running job that has promised nothing is taken to run for at least this much longer.
const LEAST_LEFT: Duration = Duration::from_secs(600);

/// What holds a submission's jobs back, other than the pool's size.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// For each task of parallel jobs, the slots that it needs at the same time. Others have 0.
    pub widths: Vec<u32>,
    pub caps: Vec<Cap>,
}

/// A concurrency limit, a group's quota or a user's ceiling. Amounts are in thousandths, since
/// HTCondor allows fractions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cap {
    /// As in "the quota of group_a". Agreements that give the same name share the cap.
    pub name: String,
    pub most: u64,
    /// What one slot of each task takes of it.
    pub takes: Vec<u64>,
    /// Whether a slot takes that much for each of its cores.
    pub is_per_core: bool,
    /// What running jobs have of it, by when they are expected to end, the soonest first.
    pub in_use: Vec<(Timestamp, u64)>,
}

impl Limits {
    /// Whether there is no cap and no task of parallel jobs.
    pub fn is_empty(&self) -> bool {
        self.caps.is_empty() && self.widths.iter().all(|&width| width == 0)
    }

    /// How a task of so many jobs runs: so many separate runs, each on so many slots at once.
    pub fn runs(&self, task: usize, jobs: u32) -> (u32, u32) {
        match self.widths.get(task) {
            Some(&width) if width > 0 => (jobs.min(1), width),
            _ => (jobs, 1),
        }
    }
}

impl Cap {
    /// One whole licence or core.
    pub const UNIT: u64 = 1000;

    /// What `slots` of a task take, each with `cores`.
    pub fn taken_by(&self, task: usize, slots: u32, cores: u32) -> u64 {
        let times = u64::from(slots) * u64::from(if self.is_per_core { cores } else { 1 });
        self.takes.get(task).map_or(0, |each| each.saturating_mul(times))
    }
}

/// When a running job with no booking is taken to end: it runs for as long again. That is rounded
/// up to a power of two, so that a large pool's jobs have few different ends.
pub fn expected_end(start: Timestamp, now: Timestamp) -> Timestamp {
    let parts = now.since(start).as_secs().div_ceil(LEAST_LEFT.as_secs()).next_power_of_two();
    now + Duration::from_secs(LEAST_LEFT.as_secs() * parts)
}
