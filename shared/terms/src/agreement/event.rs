//! One line of an agreement's history.

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::words::worded;
use super::{JobRange, Party};

worded!(EventKind, "an event", "give one that `roost agreement show` prints", {
    Proposed = "proposed",
    Accepted = "accepted",
    Rejected = "rejected",
    Ignored = "ignored",
    /// Both parties accepted.
    Changed = "changed",
    Failed = "failed",
    /// The pool heard of an agreement that was made while it could not be reached.
    Reconciled = "reconciled",
    Queued = "queued",
    /// Jobs changed their state.
    Job = "job",
    /// The user answered a warning.
    Kept = "kept",
    Backlog = "backlog",
    AtRisk = "at-risk",
    OnTrack = "on-track",
    Energy = "energy",
    Settled = "settled",
    Ended = "ended",
    Abandoned = "abandoned",
});

/// One line of an agreement's log, which is only appended to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    /// The agreement's version after it.
    pub version: u32,
    pub party: Party,
    pub kind: EventKind,
    /// The policy that proposed or voted.
    pub policy: Option<String>,
    /// The Job agreements that it belongs to, if not to the whole submission.
    pub jobs: Option<JobRange>,
    pub detail: String,
    /// What set it off.
    pub trigger: String,
}
