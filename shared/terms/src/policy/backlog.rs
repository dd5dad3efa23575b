//! Reduces a backlog: when many jobs wait that may not wake workers, some are woken for them.

use std::time::Duration;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agreement::{Change, Policy, Proposal, Submission, Vote, Waking};

pub struct Backlog;

impl Policy for Backlog {
    fn name(&self) -> &'static str {
        "backlog"
    }

    fn change_proposed(&mut self, _: &Submission, proposal: &Proposal) -> Vote {
        proposal.own_or_ignored(self)
    }

    fn on_changed(&mut self, _: &Submission, proposal: &Proposal) -> Vec<Change> {
        let cannot_wake = proposal.change == Change::Wake(Waking::Never);
        Vec::from_iter(cannot_wake.then_some(Change::Wake(Waking::ForBacklog)))
    }
}

/// When waiting jobs are a backlog, and for what share of them workers are woken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct BacklogRule {
    /// So many jobs make a backlog,
    pub jobs: u64,
    /// if each has waited this long.
    pub wait: Duration,
    /// Workers are woken for this share of them.
    pub percent: u8,
}

impl Default for BacklogRule {
    fn default() -> Self {
        Self { jobs: 100, wait: Duration::from_secs(3600), percent: 25 }
    }
}

impl BacklogRule {
    /// Of each lot of jobs, given by its size and since when it waits, how many may wake workers.
    /// The longest wait goes first.
    pub fn relief(&self, lots: &[(u64, Timestamp)], now: Timestamp) -> Vec<u64> {
        let mut overdue: Vec<usize> =
            (0..lots.len()).filter(|&lot| now >= lots[lot].1 + self.wait).collect();
        overdue.sort_by_key(|&lot| lots[lot].1);
        let backlog: u64 = overdue.iter().map(|&lot| lots[lot].0).sum();
        let mut relief = vec![0; lots.len()];
        if backlog >= self.jobs {
            let mut left = (backlog * u64::from(self.percent)).div_ceil(100);
            for lot in overdue {
                relief[lot] = lots[lot].0.min(left);
                left -= relief[lot];
            }
        }
        relief
    }
}
