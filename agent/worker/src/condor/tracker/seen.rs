//! An attempt whose starter was seen alive.

use std::time::Duration;

use roost_model::{AttemptId, Job, Moment, Timestamp};
use serde::{Deserialize, Serialize};

use crate::cpu::{ProcessId, Usage};

/// How long the splitter waits to hear whose a starter is, or for its history ad once it is gone.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// A starter with no process under it for this long may have outlived its attempt.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Seen {
    pub id: AttemptId,
    pub slot: String,
    /// `None` after a reboot.
    pub starter: Option<ProcessId>,
    pub start: Moment,
    /// As the wall clock had it then.
    pub start_label: Timestamp,
    pub job: Option<Job>,
    pub usage: Usage,
    pub first_seen: Moment,
    pub last_seen: Moment,
    pub gone: Option<Moment>,
    /// When the next attempt took its slot.
    pub succeeded: Option<Moment>,
    /// Since when the starter has had no process under it.
    pub alone: Option<Moment>,
    /// Ended in the splitter without its history ad.
    pub given_up: bool,
}

impl Seen {
    /// When its starter will have been alone for too long to be merely starting or finishing.
    pub fn lingering(&self) -> Option<Moment> {
        self.alone.filter(|_| self.gone.is_none() && self.job.is_some()).map(|alone| alone + LINGER)
    }

    pub fn is_nameless(&self) -> bool {
        self.job.is_none() && self.gone.is_none()
    }

    /// The end of an attempt whose starter was missed at `gone`, and left no ad.
    pub fn lost_at(&self, gone: Moment) -> Moment {
        let end = if gone.since(self.last_seen) <= PATIENCE { gone } else { self.last_seen };
        self.succeeded.map_or(end, |next| end.min(next.max(self.last_seen)))
    }
}
