//! What one of the schedd's ads says of a job's runs: an ad from the queue, the history or the
//! epoch history.

use std::time::Duration;

use roost_model::{Outcome, Timestamp};

use crate::attributes::Attributes;

/// Every attribute that [`Snapshot::read`] looks at.
pub(crate) const ATTRIBUTES: [&str; 20] = [
    "EpochWriteDate",
    "HoldReasonCode",
    "JobCurrentStartDate",
    "JobCurrentStartExecutingDate",
    "JobLastStartDate",
    "JobStartDate",
    "JobStatus",
    "LastJobStatus",
    "LastRemoteWallClockTime",
    "LastVacateTime",
    "NumHolds",
    "NumHoldsByReason",
    "NumJobCompletions",
    "NumJobStarts",
    "NumShadowExceptions",
    "RemoteHost",
    "ToE",
    "TransformOnEvict",
    "VacateReasonCode",
    "VacateReasonSubCode",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "past", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Status {
    Idle,
    Running,
    Removed,
    Completed,
    Held,
}

impl Status {
    fn from_code(code: i64) -> Option<Self> {
        Some(match code {
            1 => Self::Idle,
            // Transferring output and suspended are parts of a run.
            2 | 6 | 7 => Self::Running,
            3 => Self::Removed,
            4 => Self::Completed,
            5 => Self::Held,
            _ => return None,
        })
    }
}

/// Why a run was stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "past", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Stop {
    Was(Outcome),
    /// A hold, a removal or an eviction, which this version records alike.
    Unexplained,
}

impl Stop {
    /// The job exited to take a checkpoint, and its claim was too old for it to go on in place.
    pub const RESTART: Self = Self::Was(Outcome::Completed);

    /// By `VacateReasonCode` and its subcode, whose values are in HTCondor's `condor_holdcodes.h`.
    pub fn from_code(code: i64, subcode: i64) -> Self {
        match code {
            // No reason given, and ClaimDeactivated.
            0 | 1009 => Self::Unexplained,
            // Such a subcode marks a fault that is not the job's, for which it is not held.
            1..1000 if subcode > -1000 => Self::Was(Outcome::Held),
            // ShadowException, StarterError and ReconnectFailed.
            1002 | 1007 | 1008 => Self::Was(Outcome::Lost),
            1023 => Self::Was(Outcome::Removed),
            1025 => Self::RESTART,
            _ => Self::Was(Outcome::Evicted),
        }
    }
}

/// An ad describes its job's latest run, and counts what came before.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "past", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Snapshot {
    /// When the schedd began the run, which is before the transfer of input.
    pub start: Timestamp,
    /// `None` while the run's shadow lives.
    pub end: Option<Timestamp>,
    /// When the job's process began, if this run got so far.
    pub executing: Option<Timestamp>,
    pub stop: Option<Stop>,
    /// A ticket of execution shows that the run's process exited by itself.
    pub own_exit: bool,
    pub previous_start: Option<Timestamp>,
    pub first_start: Option<Timestamp>,
    pub status: Option<Status>,
    pub last_status: Option<Status>,
    pub starts: u32,
    /// In an epoch record, these two are as they stood when the run began.
    pub holds: u32,
    pub exceptions: u32,
    pub completions: u32,
}

impl Snapshot {
    /// `None` for a job that has never run.
    pub fn read(ad: &impl Attributes) -> Option<Self> {
        let start = ad.date("JobCurrentStartDate")?;
        let written = ad.date("EpochWriteDate");
        let end = written.or_else(|| Self::closed_at(ad, start));
        // A ticket or a vacate time from the second in which the run began may be the last run's.
        let own_accord =
            ad.ticket().filter(|&(at, _)| at > start).map(|(_, own_accord)| own_accord);
        // HTCondor 23.0 has no codes, and writes the epoch record before the vacate time.
        let stopped = match written {
            Some(_) => own_accord == Some(false) || ad.integer("NumJobCompletions") == Some(0),
            None => ad.date("LastVacateTime").is_some_and(|at| at > start),
        };
        let stop = match ad.integer("VacateReasonCode") {
            // `retry_request_memory` and its like requeue a job that the code alone would hold.
            Some(1..1000) if ad.expression("TransformOnEvict").is_some() => Some(Stop::Unexplained),
            Some(code) => {
                Some(Stop::from_code(code, ad.integer("VacateReasonSubCode").unwrap_or(0)))
            }
            // An epoch record has this only if its own shadow held the job.
            None if written.and(ad.integer("HoldReasonCode")).is_some() => {
                Some(Stop::Was(Outcome::Held))
            }
            None => stopped.then_some(Stop::Unexplained),
        };
        let count = |name| ad.count(name).unwrap_or(0);
        let holds_at_submission = ["SubmittedOnHold", "SpoolingInput"]
            .into_iter()
            .filter_map(|reason| ad.member("NumHoldsByReason", reason)?.parse().ok())
            .fold(0, u32::saturating_add);
        Some(Self {
            start,
            end,
            executing: ad.date("JobCurrentStartExecutingDate").filter(|&at| at >= start),
            stop,
            own_exit: own_accord == Some(true),
            previous_start: ad.date("JobLastStartDate"),
            first_start: ad.date("JobStartDate"),
            status: ad.integer("JobStatus").and_then(Status::from_code),
            last_status: ad.integer("LastJobStatus").and_then(Status::from_code),
            starts: count("NumJobStarts"),
            holds: count("NumHolds").saturating_sub(holds_at_submission),
            exceptions: count("NumShadowExceptions"),
            completions: count("NumJobCompletions"),
        })
    }

    /// Whether this epoch record is of the job's latest run. Two runs can begin in one second.
    pub fn is_latest_of(&self, job: &Self) -> bool {
        (self.start, self.previous_start) >= (job.start, job.previous_start)
    }

    fn closed_at(ad: &impl Attributes, start: Timestamp) -> Option<Timestamp> {
        if ad.expression("RemoteHost").is_some() {
            return None;
        }
        Some(start + Duration::try_from_secs_f64(ad.real("LastRemoteWallClockTime")?).ok()?)
    }
}
