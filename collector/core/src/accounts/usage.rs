//! Metered energy, as the ledger keeps it for nodes and for attempts.

use std::time::Duration;

use roost_model::{AttemptId, Energy, Period, Quality, Split};

/// Usage of one quality, drawn inside one quarter-hour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<U> {
    /// From its first metered moment to its last. There may be gaps between them.
    pub extent: Period,
    pub quality: Quality,
    pub usage: U,
}

/// What an attempt used, under both splits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AttemptUsage {
    pub metered: Duration,
    pub idle: Energy,
    pub active: Energy,
    pub gpu: Energy,
    pub cpu: Duration,
    /// The node's whole draw while this attempt was alone on it.
    pub node_alone: Energy,
    /// The node's whole draw while other attempts ran too.
    pub node_shared: Energy,
}

impl AttemptUsage {
    /// The IT energy that the attempt answers for: its own share, or the whole node's.
    pub fn charged(&self, split: Split) -> Energy {
        match split {
            Split::Share => self.idle + self.active + self.gpu,
            Split::WholeNode => self.node_alone + self.node_shared,
        }
    }

    /// The part of [`Self::charged`] that another attempt is charged as well.
    pub fn double_charged(&self, split: Split) -> Energy {
        match split {
            Split::Share => Energy::ZERO,
            Split::WholeNode => self.node_shared,
        }
    }
}

impl std::ops::AddAssign for AttemptUsage {
    fn add_assign(&mut self, more: Self) {
        self.metered += more.metered;
        self.idle += more.idle;
        self.active += more.active;
        self.gpu += more.gpu;
        self.cpu += more.cpu;
        self.node_alone += more.node_alone;
        self.node_shared += more.node_shared;
    }
}

/// What a node drew, in its four parts by the `share` split.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct NodeUsage {
    pub metered: Duration,
    pub jobs: Energy,
    pub idle: Energy,
    pub other: Energy,
    pub sleep: Energy,
}

impl NodeUsage {
    /// All of the node's IT energy: jobs, idle, other and sleep.
    pub fn total(&self) -> Energy {
        self.jobs + self.idle + self.other + self.sleep
    }
}

impl std::ops::AddAssign for NodeUsage {
    fn add_assign(&mut self, more: Self) {
        self.metered += more.metered;
        self.jobs += more.jobs;
        self.idle += more.idle;
        self.other += more.other;
        self.sleep += more.sleep;
    }
}

/// A node's usage over some time, with its attempts'. The attempts' shares add up to its `jobs`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metered {
    pub node: Vec<Piece<NodeUsage>>,
    pub attempts: Vec<(AttemptId, Piece<AttemptUsage>)>,
}

impl Metered {
    /// Takes in the usage of `more`, both the node's and the attempts'.
    pub fn extend(&mut self, more: Self) {
        self.node.extend(more.node);
        self.attempts.extend(more.attempts);
    }
}
