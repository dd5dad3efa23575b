//! What is said of Job agreements. They are spoken of in ranges, so that many cost little.

use std::fmt;
use std::time::Duration;

use roost_model::JobId;
use serde::{Deserialize, Serialize};

use super::words::{spoken, worded};

/// Jobs of one cluster with consecutive numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobRange {
    pub cluster: u32,
    pub first: u32,
    /// Included.
    pub last: u32,
}

impl JobRange {
    /// The fewest ranges that hold `jobs`.
    pub fn covering(jobs: impl IntoIterator<Item = JobId>) -> Vec<Self> {
        let mut jobs: Vec<JobId> = jobs.into_iter().collect();
        jobs.sort();
        let mut ranges: Vec<Self> = Vec::new();
        for job in jobs {
            match ranges.last_mut() {
                Some(open) if open.cluster == job.cluster && job.proc - open.last <= 1 => {
                    open.last = job.proc;
                }
                _ => ranges.push(job.into()),
            }
        }
        ranges
    }

    /// Every id from the first to the last, both included.
    pub fn jobs(self) -> impl Iterator<Item = JobId> {
        (self.first..=self.last).map(move |proc| JobId { cluster: self.cluster, proc })
    }

    /// Counts both ends, and is zero if the last is before the first.
    pub fn count(self) -> u64 {
        (u64::from(self.last) + 1).saturating_sub(self.first.into())
    }
}

impl From<JobId> for JobRange {
    fn from(job: JobId) -> Self {
        Self { cluster: job.cluster, first: job.proc, last: job.proc }
    }
}

impl fmt::Display for JobRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cluster, first, last } = self;
        match first == last {
            true => write!(f, "{cluster}.{first}"),
            false => write!(f, "{cluster}.{first} to {cluster}.{last}"),
        }
    }
}

worded!(JobState, "a job's state", "give idle, running, held, completed, removed or overran", {
    Idle = "idle",
    Running = "running",
    Held = "held",
    Completed = "completed",
    Removed = "removed",
    /// Stopped by HTCondor at the agreed maximum time.
    Overran = "overran",
});

impl JobState {
    pub const fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Removed | Self::Overran)
    }
}

/// What makes a job rogue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Offence {
    Restarted(u32),
    RanFor(Duration),
    Unbrokered,
}

impl fmt::Display for Offence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Restarted(times) => write!(f, "restarted {times} times"),
            Self::RanFor(time) => write!(f, "running for {}", spoken(*time)),
            Self::Unbrokered => f.write_str("not submitted through the broker"),
        }
    }
}

worded!(
    /// What is done about a rogue job, mildest first.
    Sanction, "an action", "give warn, hold or remove", {
    Warn = "warn",
    Hold = "hold",
    Remove = "remove",
});
