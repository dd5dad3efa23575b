//! What one event of a job event log means for attempts.

use std::time::Duration;

use roost_model::{JobId, Outcome, Timestamp};
use serde::{Deserialize, Serialize};

use super::record::Record;
use super::sighting::{Identity, Names, Place, Proof, Usage};
use crate::attributes::Attributes;
use crate::snapshot::Stop;

/// The `Type` of a file transfer event that closes a transfer of output.
pub(super) const OUTPUT_FINISHED: i64 = 6;

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    Submitted(Place),
    /// `None` for a job that runs on the submit host or on a grid.
    Executing(Option<Place>, Usage),
    Checkpointed,
    OutputSent,
    Ended(Ending),
    /// Attributes that `EVENT_LOG_JOB_AD_INFORMATION_ATTRS` adds.
    Owned(Identity),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Ending {
    pub proof: Proof,
    pub outcome: Outcome,
    /// The event is a hold or a removal, which also happen to idle jobs.
    pub is_order: bool,
    pub checkpointed: bool,
    /// The job ran to its exit, and stays in the queue.
    pub requeued: bool,
    pub usage: Usage,
}

pub(super) fn is_event(record: &Record) -> bool {
    record.expression("MyType").is_some_and(|name| name.ends_with("Event\""))
}

pub(super) fn job(record: &Record) -> Option<JobId> {
    Some(JobId { cluster: record.count("Cluster")?, proc: record.count("Proc")? })
}

/// When a global log's file was begun, if this is its header. The header's own date is that of
/// the last time it was rewritten.
pub(super) fn file_begun(record: &Record) -> Option<Timestamp> {
    let info = record.string("Info")?;
    crate::date(info.strip_prefix("Global JobLog: ctime=")?.split(' ').next()?.parse().ok()?)
}

/// When the job exited, in UTC, which most termination events give beside their own date.
pub(super) fn exit_time(record: &Record) -> Option<Timestamp> {
    let written = || Some(record.string("OwnExitTime")?.parse::<jiff::Timestamp>().ok()?.into());
    written().or_else(|| Some(record.ticket()?.0))
}

impl Event {
    /// `None` for the events that change nothing, disconnections and reconnections among them.
    pub fn read(record: &Record, whole: bool, names: &mut Names) -> Option<Self> {
        let number = record.integer("EventTypeNumber")?;
        let ended = |proof, outcome, is_order| {
            let checkpointed = record.boolean("Checkpointed") == Some(true);
            let requeued = outcome == Outcome::Completed && number != 5;
            Self::Ended(Ending {
                requeued,
                proof,
                outcome,
                is_order,
                checkpointed,
                usage: usage(record),
            })
        };
        // The numbers are ULogEventNumber in HTCondor's condor_event.h.
        Some(match number {
            0 => Self::Submitted(Place::read(None, record.string("SubmitHost").as_deref(), names)),
            1 => Self::Executing(worker(record, names), usage(record)),
            3 => Self::Checkpointed,
            4 if record.boolean("TerminatedAndRequeued") == Some(true) => {
                ended(Proof::Stated, Outcome::Completed, false)
            }
            4 => match record.integer("ReasonCode").map(|code| Stop::from_code(code, 0)) {
                Some(Stop::Was(outcome)) => ended(Proof::Stated, outcome, false),
                _ => ended(
                    if whole { Proof::Eviction } else { Proof::None },
                    Outcome::Evicted,
                    false,
                ),
            },
            5 => ended(Proof::Stated, Outcome::Completed, false),
            7 | 24 => ended(Proof::Stated, Outcome::Lost, false),
            9 => ended(Proof::Stated, Outcome::Removed, true),
            12 if held_on_exit(record) => ended(Proof::Stated, Outcome::Completed, true),
            12 => ended(Proof::Stated, Outcome::Held, true),
            28 => Self::Owned(Identity::owned(record, names)),
            40 if record.integer("Type") == Some(OUTPUT_FINISHED) => Self::OutputSent,
            _ => return None,
        })
    }
}

/// A job that `on_exit_hold` holds has run to its own exit.
fn held_on_exit(record: &Record) -> bool {
    record
        .string("HoldReason")
        .is_some_and(|reason| reason.starts_with("The job attribute OnExitHold"))
}

fn worker(record: &Record, names: &mut Names) -> Option<Place> {
    let (host, slot) = (record.string("ExecuteHost"), record.string("SlotName"));
    // A grid job's host is a resource of several words.
    let elsewhere =
        |host: &String| ["sock=schedd", "sock=starter", " "].iter().any(|s| host.contains(s));
    if slot.is_none() && host.as_ref().is_some_and(elsewhere) {
        return None;
    }
    Some(Place::read(slot.as_deref(), host.as_deref(), names))
}

fn usage(record: &Record) -> Usage {
    let at_start = || record.member("ExecuteProps", "Cpus")?.parse().ok();
    Usage {
        requested_cores: record.count("RequestCpus"),
        provisioned_cores: record.count("Cpus").or_else(at_start),
        cpu: record.string("RunRemoteUsage").and_then(|text| cpu_time(&text)),
    }
}

/// From `Usr 0 00:03:11, Sys 0 00:00:37`, where the lone numbers are days.
fn cpu_time(text: &str) -> Option<Duration> {
    let numbers = text.split([' ', ':', ',']).filter_map(|word| word.parse::<u32>().ok());
    let numbers: [u32; 8] = numbers.collect::<Vec<_>>().try_into().ok()?;
    let units = [86_400, 3600, 60, 1].into_iter().cycle();
    Some(Duration::from_secs(
        numbers.into_iter().zip(units).map(|(n, unit)| u64::from(n) * unit).sum(),
    ))
}
