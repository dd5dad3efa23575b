//! An attempt: one run of one job on one node.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{InvalidValue, Timestamp};

/// Names an attempt among those of its node.
///
/// It is made only from what the worker itself saw, so a job's owner cannot merge two runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AttemptId(pub u64);

impl AttemptId {
    /// The same evidence gives the same id in every release, also after the spool is lost.
    pub fn from_evidence(evidence: &str) -> Self {
        // FNV-1a, because the standard library's hasher may change between releases.
        Self(evidence.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        }))
    }
}

/// All that the worker knows of an attempt. A later record of the same attempt replaces it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: AttemptId,
    /// The slot's name without its host, such as `slot1_3`.
    pub slot: String,
    pub start: Timestamp,
    /// `None` until HTCondor has said whose attempt this is.
    pub job: Option<Job>,
    pub end: Option<AttemptEnd>,
}

/// The job that an attempt runs, and what the slot reserved for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub schedd: String,
    pub id: JobId,
    /// Tells apart two jobs with one number, as after a schedd's queue was wiped.
    pub submitted: Option<Timestamp>,
    /// HTCondor's immutable `User`: who is charged.
    pub user: String,
    /// The accounting group.
    pub group: Option<String>,
    pub cores: u32,
    /// The GPUs assigned, by HTCondor's names for them.
    pub gpus: Vec<String>,
}

/// When an attempt stopped, and what its worker saw of the cause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttemptEnd {
    pub at: Timestamp,
    /// From the boot clock, so it differs from `at − start` if the wall clock stepped.
    pub duration: Duration,
    pub exit: Exit,
}

/// How an attempt ended, as far as the worker can tell. The schedd has the last word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Exit {
    /// The job exited by itself with this code.
    Code(i32),
    /// The job died of this signal, which HTCondor did not send.
    Signal(i32),
    /// HTCondor stopped the job: an eviction, a hold or a removal.
    Interrupted,
    /// The starter or the machine died.
    Lost,
}

/// What became of an attempt, as reports show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Outcome {
    Completed,
    Evicted,
    Held,
    Removed,
    Lost,
    Running,
}

crate::named!(Outcome {
    Completed = "completed",
    Evicted = "evicted",
    Held = "held",
    Removed = "removed",
    Lost = "lost",
    Running = "running",
});

/// Why a job went back to its queue after an attempt that completed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    /// To do the work again, as `max_retries` and `on_exit_remove` have it do.
    Retry,
    /// To go on from the checkpoint that it exited to take.
    Resume,
}

/// The outcome that holds until, or unless, the schedd says more.
impl From<Exit> for Outcome {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Code(_) | Exit::Signal(_) => Self::Completed,
            Exit::Interrupted => Self::Evicted,
            Exit::Lost => Self::Lost,
        }
    }
}

impl FromStr for Outcome {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give completed, evicted, held, removed, lost or running";
        (Self::ALL.into_iter().find(|outcome| outcome.name().eq_ignore_ascii_case(text)))
            .ok_or_else(|| InvalidValue::new("an outcome", text, fix))
    }
}

/// A job's number at its schedd: `cluster.proc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId {
    pub cluster: u32,
    pub proc: u32,
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.cluster, self.proc)
    }
}

impl FromStr for JobId {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let numbers = text.trim().split_once('.');
        numbers
            .and_then(|(cluster, proc)| {
                Some(Self { cluster: cluster.parse().ok()?, proc: proc.parse().ok()? })
            })
            .ok_or_else(|| InvalidValue::new("a job", text, "give CLUSTER.PROC, such as 12.0"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_match_the_published_fnv_vector() {
        assert_eq!(AttemptId::from_evidence("foobar").0, 0x8594_4171_f739_67e8);
    }

    #[test]
    fn a_job_id_is_two_numbers_not_a_decimal() {
        assert_eq!("012.010".parse::<JobId>().unwrap().to_string(), "12.10");
        assert!("12".parse::<JobId>().is_err());
    }
}
