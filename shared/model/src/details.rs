//! What HTCondor knows of an attempt that decides no share of energy.

use serde::{Deserialize, Serialize};

/// Whom an attempt was for, and what it made of its slot. What is not known is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    /// The job's `ProjectName`, or the attribute that the site names in its place.
    pub project: Option<String>,
    /// `AcctGroupUser`: the person behind a portal or a shared account.
    pub group_user: Option<String>,
    pub footprint: Footprint,
}

/// An attempt's memory, and its use of GPUs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Footprint {
    /// What the job asked for, or else what its slot had.
    pub memory_mib: Option<u32>,
    /// The most that it was seen to use.
    pub memory_used_mib: Option<u32>,
    /// How many GPUs it kept busy on average, in thousandths.
    pub gpus_used: Option<u32>,
    /// Its node's memory divided by its node's cores.
    pub node_mib_per_core: Option<u32>,
}

impl Details {
    /// These, with what they lack taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            project: self.project.or(other.project),
            group_user: self.group_user.or(other.group_user),
            footprint: self.footprint.or(other.footprint),
        }
    }
}

impl Footprint {
    /// This, with what it lacks taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            memory_mib: self.memory_mib.or(other.memory_mib),
            memory_used_mib: self.memory_used_mib.or(other.memory_used_mib),
            gpus_used: self.gpus_used.or(other.gpus_used),
            node_mib_per_core: self.node_mib_per_core.or(other.node_mib_per_core),
        }
    }
}
