//! What the pool's idle jobs need, and what its machines have to give.

use std::sync::Arc;

use crate::Timestamp;

/// What a job asks for, or a slot offers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Resources {
    pub cores: u32,
    pub memory_mib: u64,
    pub gpus: u32,
}

impl Resources {
    /// The greater of each.
    pub fn most(self, other: Self) -> Self {
        Self {
            cores: self.cores.max(other.cores),
            memory_mib: self.memory_mib.max(other.memory_mib),
            gpus: self.gpus.max(other.gpus),
        }
    }
}

/// Idle jobs that are alike to the negotiator, and that it would run if a machine were free.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Demand {
    pub jobs: u64,
    /// What each job requests.
    pub request: Resources,
    /// When the one that has waited longest became idle.
    pub since: Timestamp,
    /// The machines that could serve them, asleep or awake, by HTCondor's `Machine`.
    /// Demands with equal lists should share one, which the planner then sorts only once.
    pub machines: Arc<[String]>,
}

/// What one machine has free: if it is asleep, what it will have on waking.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Capacity {
    pub machine: String,
    /// A partitionable slot takes as many jobs as fit.
    pub partitionable: Vec<Resources>,
    /// A static slot takes one.
    pub fixed: Vec<Resources>,
}
