//! What a user asks of a deadline, and what the pool plans for it.

use std::time::Duration;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::words::worded;

/// The tasks of one agreement. With their windows, they must fit in a message several times over.
pub const MAX_TASKS: usize = 2000;
/// The workers that a deadline may be confined to, for the same reason.
pub const MAX_ONLY_ON: usize = 1000;

worded!(
    /// What slack is spent on.
    Goal, "a goal", "give cheapest, cleanest or soonest", {
    Cheapest = "cheapest",
    Cleanest = "cleanest",
    Soonest = "soonest",
});

/// Jobs that are alike: all those of a submit file, or of one node of a DAG.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// The DAG node's name, or empty.
    pub name: String,
    /// The tasks that must end first, by their places in the list.
    pub parents: Vec<u32>,
    pub jobs: u32,
    /// What each job requests.
    pub cores: u32,
    pub memory_mib: u64,
    pub gpus: u32,
    /// Of one job. A task needs this, `max_time` or a terms file.
    pub estimate: Option<Duration>,
    pub max_time: Option<Duration>,
}

/// What a user asks for: the work, and when it must be done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadline {
    /// `T_S`; now, unless given.
    pub earliest: Option<Timestamp>,
    /// `T_F`.
    pub finish_by: Timestamp,
    pub goal: Goal,
    /// Only ever added to, so that a task keeps its place.
    pub tasks: Vec<Task>,
    /// The text of a file of full SLA terms, for a single task.
    pub terms_file: Option<String>,
    /// HTCondor's names for the workers that the jobs' `Requirements` allow. Empty is all.
    #[serde(default)]
    pub only_on: Vec<String>,
}

/// When one task runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// Its jobs are deferred to this time.
    pub start: Timestamp,
    /// When the last of them is expected to end.
    pub finish: Timestamp,
    /// What each job is to request: the agreed `N_CPU`.
    pub cores: u32,
    /// Of one job on those cores.
    pub estimate: Option<Duration>,
    pub max_time: Option<Duration>,
}

/// Energy, and what it costs and emits where the pool has a tariff and a carbon series.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outlay {
    /// `None` if no worker's draw is known.
    pub facility_joules: Option<u64>,
    /// Billionths of the currency.
    pub cost: Option<i128>,
    /// Billionths of a kilogram of CO₂e.
    pub carbon: Option<i128>,
}

/// What the pool promises for a deadline: a window for each task, and the price.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// One for each task, in their order.
    pub windows: Vec<Window>,
    pub expected: Outlay,
    /// What the earliest possible start would have come to.
    pub unshifted: Outlay,
    /// The agreement's own price if the estimates hold, in billionths of the currency.
    pub price: Option<i128>,
    pub currency: Option<String>,
}

impl Plan {
    /// When its earliest window opens, or `None` if it has no windows.
    pub fn start(&self) -> Option<Timestamp> {
        self.windows.iter().map(|window| window.start).min()
    }

    /// When its latest window closes, or `None` if it has no windows.
    pub fn finish(&self) -> Option<Timestamp> {
        self.windows.iter().map(|window| window.finish).max()
    }
}

/// A counter-offer: the earliest deadline that the pool would accept. It reserves nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub finish_by: Timestamp,
    pub plan: Plan,
}
