//! What one event of a job event log means for attempts.

use std::collections::HashSet;
use std::time::Duration;

use roost_model::matching::host_address;
use roost_model::{Exit, JobId, Outcome, Timestamp};
use serde::{Deserialize, Serialize};

use super::record::Record;
use super::sighting::{Identity, Place, Proof, Usage};
use crate::attributes::Attributes;
use crate::snapshot::Stop;

/// The `Type` of a file transfer event that closes a transfer of output.
pub(super) const OUTPUT_FINISHED: i64 = 6;

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    Submitted(Place),
    /// `None` for a job that does not run on a worker.
    Executing(Option<Place>, Usage),
    /// One node of a parallel job began, by its rank.
    NodeExecuting(u32, Place, Usage),
    /// All of them have.
    NodesExecuting,
    NodeExited(u32, Usage),
    Checkpointed,
    OutputSent,
    Ended(RunEnd),
    /// Attributes that `EVENT_LOG_JOB_AD_INFORMATION_ATTRS` adds.
    Owned(Identity),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct RunEnd {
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
    let info = record.text("Info")?;
    crate::date(info.strip_prefix("Global JobLog: ctime=")?.split(' ').next()?.parse().ok()?)
}

/// When the job exited, in UTC, which most termination events give beside their own date.
pub(super) fn exit_time(record: &Record) -> Option<Timestamp> {
    let written = || Some(record.text("OwnExitTime")?.parse::<jiff::Timestamp>().ok()?.into());
    written().or_else(|| Some(record.ticket()?.0))
}

impl Event {
    /// `None` for the events that change nothing, disconnections and reconnections among them.
    pub fn read(record: &Record, whole: bool, hosts: &mut Hosts) -> Option<Self> {
        let number = record.integer("EventTypeNumber")?;
        let subcode = || record.integer("ReasonSubCode").unwrap_or(0);
        let code = if number == 4 { record.integer("ReasonCode") } else { None };
        let stop = code.map(|code| Stop::from_code(code, subcode()));
        let ended = |proof, outcome, is_order| {
            let checkpointed =
                record.boolean("Checkpointed") == Some(true) || stop == Some(Stop::RESTART);
            let requeued = outcome == Outcome::Completed && number != 5;
            // An exit to take a checkpoint is no failure, whatever its code.
            let usage = Usage { exit: exit(record).filter(|_| !checkpointed), ..usage(record) };
            Self::Ended(RunEnd { requeued, proof, outcome, is_order, checkpointed, usage })
        };
        // The numbers are ULogEventNumber in HTCondor's condor_event.h.
        Some(match number {
            0 => Self::Submitted(hosts.submit_host(record)),
            1 if record.expression("ExecuteHost") == Some("\"MPI_job\"") => Self::NodesExecuting,
            1 => Self::Executing(hosts.worker(record, whole), usage(record)),
            3 => Self::Checkpointed,
            4 if record.boolean("TerminatedAndRequeued") == Some(true) => {
                ended(Proof::Stated, Outcome::Completed, false)
            }
            4 => match stop {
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
            12 => ended(Proof::Stated, Outcome::Held, true),
            14 => {
                // The nodes of one job can ask for different numbers of cores.
                let usage = usage(record);
                let usage = Usage { requested_cores: usage.provisioned_cores, ..usage };
                let (host, slot) = (record.text("ExecuteHost"), record.text("SlotName"));
                let place = Place::read(slot.as_deref(), host.as_deref());
                Self::NodeExecuting(record.count("Node")?, place, usage)
            }
            15 => Self::NodeExited(record.count("Node")?, usage(record)),
            28 => Self::Owned(Identity::owned(record)),
            40 if record.integer("Type") == Some(OUTPUT_FINISHED) => Self::OutputSent,
            _ => return None,
        })
    }
}

/// What a log has shown so far of the daemons in it, by which a job's own host is judged.
#[derive(Default)]
pub(super) struct Hosts {
    /// Each schedd's `address:port`, and its socket behind a shared port.
    schedds: HashSet<(String, String)>,
    submit_hosts: HashSet<String>,
    /// This version of HTCondor names the slot of every job that runs on a worker.
    names_slots: bool,
}

impl Hosts {
    fn submit_host(&mut self, record: &Record) -> Place {
        let contact = record.text("SubmitHost");
        if let Some(daemon) = contact.as_deref().and_then(daemon) {
            self.submit_hosts.insert(host_address(&daemon.0).to_owned());
            self.schedds.insert(daemon);
        }
        Place::read(None, contact.as_deref())
    }

    fn worker(&mut self, record: &Record, whole: bool) -> Option<Place> {
        let (host, slot) = (record.text("ExecuteHost"), record.text("SlotName"));
        self.names_slots |= slot.is_some();
        let is_off = slot.is_none() && self.is_no_worker(host.as_deref().unwrap_or(""), whole);
        (!is_off).then(|| Place::read(slot.as_deref(), host.as_deref()))
    }

    fn is_no_worker(&self, host: &str, whole: bool) -> bool {
        let Some(daemon) = daemon(host) else {
            // A grid job gives a resource of several words. The source of a routed job gives
            // nothing, or the number of the job that really runs.
            return host.contains(' ')
                || host.parse::<JobId>().is_ok()
                || (whole && host.is_empty());
        };
        let (address, socket) = &daemon;
        // A local job's starter listens on a port of its own.
        let is_local = whole
            && self.names_slots
            && !socket.starts_with("startd")
            && self.submit_hosts.contains(host_address(address));
        is_local
            || socket.starts_with("schedd")
            || socket.starts_with("starter")
            || self.schedds.contains(&daemon)
    }
}

/// The address and the socket, which may be empty, in `<10.0.0.1:9618?sock=schedd_7_ab>`.
fn daemon(contact: &str) -> Option<(String, String)> {
    let mut parts = contact.strip_prefix('<')?.split_once('>')?.0.split(['?', '&']);
    let address = parts.next()?;
    let socket = parts.find_map(|part| part.strip_prefix("sock="));
    Some((address.to_owned(), socket.unwrap_or_default().to_owned()))
}

fn usage(record: &Record) -> Usage {
    let given =
        |name| record.units(name).or_else(|| record.member("ExecuteProps", name)?.parse().ok());
    Usage {
        requested_cores: record.units("RequestCpus"),
        provisioned_cores: given("Cpus"),
        gpus: given("GPUs").or_else(|| record.units("RequestGPUs")),
        has_computed_gpus: record.is_computed("RequestGPUs"),
        cpu: record.text("RunRemoteUsage").and_then(|text| cpu_time(&text)),
        footprint: crate::details::footprint(record),
        slot_mib: crate::details::slot_mib(record),
        exit: exit(record),
    }
}

fn exit(record: &Record) -> Option<Exit> {
    let number = |name| i32::try_from(record.count(name)?).ok();
    let signal = number("TerminatedBySignal").filter(|&signal| signal > 0);
    signal.map(Exit::Signal).or_else(|| number("ReturnValue").map(Exit::Code))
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
