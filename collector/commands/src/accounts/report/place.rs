//! Where a row of a report by job or attempt stands among the others.

use std::cmp::Reverse;

use roost_core::accounts::{JobKey, Key};
use roost_model::{JobId, Timestamp};
use serde::{Deserialize, Serialize};

/// A row's place unless it is sorted by a column: by wasted picojoules, job, number and start.
pub(super) type Place = (Reverse<u128>, StoredJob, Option<u64>, Timestamp);

/// The [`Key`] of a job, in the same order, as a temporary file can hold it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum StoredJob {
    Known(String, JobId, Option<Timestamp>, String),
    Unknown,
}

impl StoredJob {
    pub(super) fn of(key: Key) -> Self {
        match key {
            Key::Job(job) => Self::Known(job.schedd, job.id, job.submitted, job.user),
            _ => Self::Unknown,
        }
    }

    pub(super) fn key(self) -> Key {
        match self {
            Self::Known(schedd, id, submitted, user) => {
                Key::Job(JobKey { schedd, id, submitted, user })
            }
            Self::Unknown => Key::Unknown,
        }
    }
}
