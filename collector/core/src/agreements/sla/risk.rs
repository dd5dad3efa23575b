//! The time kept in hand before a deadline, and the warning when it runs out.

use std::fmt;
use std::time::Duration;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

/// Waiting for a distant deadline need not give up more than this.
const MOST_MARGIN: Duration = Duration::from_secs(4 * 3600);

/// The time that is kept in hand before a deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Margin {
    /// Kept by every agreement: HTCondor takes a negotiation cycle to start a job.
    pub least: Duration,
    /// Of the time to the deadline. A job that waits by choice keeps this as well.
    pub percent: u8,
}

impl Default for Margin {
    fn default() -> Self {
        Self { least: Duration::from_secs(60), percent: 10 }
    }
}

impl Margin {
    pub(crate) fn for_waiting(&self, to_deadline: Duration) -> Duration {
        self.least + (to_deadline / 100 * self.percent.into()).min(MOST_MARGIN)
    }
}

/// How far work has got, from which the time that it still needs is worked out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    Waiting,
    Running { since: Timestamp },
    Done { at: Timestamp },
}

impl Progress {
    /// How much longer a job that was given `length` can be expected to run.
    pub fn remaining(self, length: Duration, now: Timestamp) -> Duration {
        match self {
            Self::Waiting => length,
            Self::Running { since } if now < since + length => (since + length).since(now),
            // The longer a job has outlived its estimate, the longer it tends to go on.
            Self::Running { since } => now.since(since) / 4,
            Self::Done { .. } => Duration::ZERO,
        }
    }
}

/// Why a deadline is in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Risk {
    NotStarted,
    StartedLate,
    Overrunning,
    Late,
}

/// Warns while there is still time to act: a job that waits is flagged before it must start.
pub fn risk(
    now: Timestamp,
    deadline: Timestamp,
    allowed: Duration,
    progress: Progress,
    margin: &Margin,
) -> Option<Risk> {
    let end = now + progress.remaining(allowed, now);
    match progress {
        Progress::Done { at } => (at > deadline).then_some(Risk::Late),
        _ if now > deadline => Some(Risk::Late),
        // Half, since a job accepted with just the least margin needs some of it to be matched.
        Progress::Waiting => (end + margin.least / 2 > deadline).then_some(Risk::NotStarted),
        Progress::Running { since } if now < since + allowed => {
            (end > deadline).then_some(Risk::StartedLate)
        }
        Progress::Running { .. } => (end + margin.least > deadline).then_some(Risk::Overrunning),
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotStarted => "it has not started, and little or no time is left to spare",
            Self::StartedLate => "it started too late to finish in the time planned",
            Self::Overrunning => "it has run longer than planned, and the deadline is near",
            Self::Late => "the deadline has passed",
        })
    }
}
