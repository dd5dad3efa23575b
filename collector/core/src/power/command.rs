//! What a person or a program can order a node to do.

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::Trigger;

/// What a [`Request`] asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Sleep {
        force: bool,
        drain: bool,
        until: Option<Timestamp>,
    },
    Wake {
        until: Option<Timestamp>,
    },
    /// Sleeps the node if it is awake, then wakes it.
    Test,
    Maintenance(bool),
    /// HTCondor matched a job to this sleeper: wake what the idle jobs need, whatever the mode.
    Matched,
}

/// Ties replies to the request that they answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// A person's order for one node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub command: Command,
    pub at: Timestamp,
    pub by: String,
    pub reason: Option<String>,
    /// Only say what would be done.
    pub dry_run: bool,
}

impl Request {
    pub(super) fn trigger(&self) -> Trigger {
        Trigger::Asked { by: self.by.clone(), reason: self.reason.clone() }
    }
}
