//! What an ad from a history, an epoch history or a startd's history says of an attempt.

use std::borrow::Cow;
use std::time::Duration;

use roost_model::matching::{LONGEST_ATTEMPT, ROUNDING};
use roost_model::{Exit, Timestamp};

use super::record::Record;
use super::sighting::{Identity, Inputs, JobAd, Kind, OffWorkers, Origin, Place, Proof};
use super::sighting::{Rank, Sighting, Usage, named};
use crate::GlobalJobId;
use crate::attributes::Attributes;
use crate::snapshot::{Snapshot, Status, Stop};
use crate::starter::{exit_in, is_parallel_in, stated_exit};

/// The scheduler, grid and local universes, whose jobs do not run on the pool's workers.
const OFF_WORKERS: [i64; 3] = [7, 9, 12];

pub(super) enum Reading {
    Attempt(Kind, Sighting),
    /// One attempt for each node of a parallel job's run.
    Ranks(Kind, Vec<Sighting>),
    /// The job has run, but its latest run never reached its process or has no known end.
    EarlierOnly(Identity, JobAd),
    /// The job has run, but the ad does not say when.
    Undated,
    /// No run can have had its dates.
    Impossible,
    /// With its latest run, which other files may take for an attempt.
    OffWorkers(Option<(Kind, Sighting)>),
    Nothing,
}

pub(super) fn read(ad: &Record) -> Reading {
    if ad.text("EpochAdType").is_some_and(|kind| kind != "EPOCH") {
        return Reading::Nothing;
    }
    let is_parallel = is_parallel_in(ad);
    match (latest_run(ad), off_workers(ad)) {
        (Reading::Attempt(kind, seen), off_workers @ Some(_)) => {
            let seen = Sighting { off_workers, epoch: None, job_ad: None, ..seen };
            Reading::OffWorkers(Some((kind, seen)))
        }
        (_, Some(_)) => Reading::OffWorkers(None),
        // Every part of a job with several `queue` statements describes the whole run.
        (_, None) if is_parallel && !is_startds(ad) && ad.count("ProcId") != Some(0) => {
            Reading::Nothing
        }
        (Reading::Attempt(kind, seen), None) if is_parallel => ranks(ad, kind, seen),
        (reading, None) => reading,
    }
}

/// The schedd deletes `RemoteHost` when a run ends, so no ad in its history passes for a startd's.
pub(super) fn is_startds(ad: &Record) -> bool {
    let has = |name| ad.expression(name).is_some();
    has("RemoteHost") && (has("StarterExitStatus") || has("BadputCausedByDraining"))
}

fn off_workers(ad: &Record) -> Option<OffWorkers> {
    if ad.integer("JobUniverse").is_some_and(|universe| OFF_WORKERS.contains(&universe)) {
        return Some(OffWorkers::Job);
    }
    // The router copies a routed job's times into its source, but not its slot. An owner can set
    // RoutedToJobId on any job, so that alone does not spare it the bill.
    let has = |name| ad.expression(name).is_some();
    let is_mirror = has("RoutedToJobId")
        && !["RemoteHost", "LastRemoteHost", "AllRemoteHosts"].into_iter().any(has);
    is_mirror.then_some(OffWorkers::Run)
}

/// The slots of a parallel job's latest run, by rank and with commas between them.
fn slots(ad: &Record) -> Option<Cow<'_, str>> {
    if !is_parallel_in(ad) {
        return None;
    }
    // One has the slots of this `queue` statement, and the other those of all, less any repeats.
    let lists = ["AllRemoteHosts", "RemoteHosts"].into_iter().filter_map(|name| ad.text(name));
    lists.filter(|list| !list.is_empty()).max_by_key(|list| list.split(',').count())
}

/// Every ad of a parallel job names node 0's slot as its own, on whichever machine it was written.
fn ranks(ad: &Record, kind: Kind, whole: Sighting) -> Reading {
    let run = ad.date("JobCurrentStartDate").unwrap_or(whole.start);
    let own = ad.count("Node").filter(|_| kind == Kind::Startd);
    let Some(slots) = slots(ad) else {
        let place = if own > Some(0) { Place::default() } else { whole.place.clone() };
        let rank = own.map(|number| Rank { number, run });
        return Reading::Attempt(kind, Sighting { place, rank, ..whole });
    };
    let ranks = (0..).zip(slots.split(',')).filter(|&(rank, _)| own.is_none_or(|own| own == rank));
    let ranks = ranks.map(|(number, slot)| {
        let is_first = number == 0;
        let address = whole.place.address.clone().filter(|_| is_first);
        let cpu = whole.usage.cpu.filter(|_| is_first || own.is_some());
        Sighting {
            place: Place { address, ..Place::read(Some(slot.trim()), None) },
            rank: Some(Rank { number, run }),
            usage: Usage { cpu, ..whole.usage },
            ..whole.clone()
        }
    });
    Reading::Ranks(kind, ranks.collect())
}

fn latest_run(ad: &Record) -> Reading {
    if is_startds(ad) {
        return from_startd(ad).map_or(Reading::Nothing, |seen| sound(Kind::Startd, seen));
    }
    let Some(snapshot) = Snapshot::read(ad) else {
        let has_run = seconds(ad, "RemoteWallClockTime").is_some_and(|total| !total.is_zero());
        return if has_run { Reading::Undated } else { Reading::Nothing };
    };
    let has = |name| ad.expression(name).is_some();
    let start = match has("JobCurrentStartExecutingDate") || ad.count("NumJobStarts") == Some(0) {
        true => snapshot.executing,
        false => Some(snapshot.start),
    };
    if has("RemoteHost") && (has("EpochWriteDate") || has("EpochAdType")) {
        let Some(start) = start else { return Reading::Nothing };
        let mut seen = of_snapshot(ad, &snapshot, start, snapshot.end);
        seen.epoch = Some(Box::new(snapshot));
        return sound(Kind::Epoch, seen);
    }
    from_schedd(ad, snapshot, start)
}

fn sound(kind: Kind, seen: Sighting) -> Reading {
    match seen.run().is_plausible() {
        true => Reading::Attempt(
            kind,
            Sighting { end: seen.end.map(|end| end.max(seen.start)), ..seen },
        ),
        false => Reading::Impossible,
    }
}

fn of_snapshot(
    ad: &Record,
    snapshot: &Snapshot,
    start: Timestamp,
    end: Option<Timestamp>,
) -> Sighting {
    let mut seen = Sighting { number: snapshot.starts, ..sighting(ad, start, end) };
    if snapshot.stop == Some(Stop::RESTART) {
        (seen.checkpoint, seen.requeued) = (end, true);
    }
    seen
}

fn from_schedd(ad: &Record, mut snapshot: Snapshot, start: Option<Timestamp>) -> Reading {
    let running = snapshot.status == Some(Status::Running);
    let only_run = snapshot.previous_start.is_none() && snapshot.starts <= 1;
    let total = seconds(ad, "RemoteWallClockTime").unwrap_or_default();
    let completed =
        ad.date("CompletionDate").filter(|_| snapshot.status == Some(Status::Completed));
    let is_negative = |name| ad.real(name).is_some_and(|seconds| seconds < -ROUNDING.as_secs_f64());
    if completed.is_some_and(|end| end + ROUNDING < snapshot.start)
        || (completed.is_none() && !running && is_negative("RemoteWallClockTime"))
    {
        return Reading::Impossible;
    }
    // Ads from before LastRemoteWallClockTime show the end in other ways.
    let ends = [
        completed,
        snapshot.end,
        Some(snapshot.start + total).filter(|_| only_run && !total.is_zero()),
        ad.date("LastVacateTime").filter(|&at| at > snapshot.start),
        ad.date("EnteredCurrentStatus").filter(|_| snapshot.last_status == Some(Status::Running)),
    ];
    let end = ends.into_iter().flatten().find(|&end| end >= snapshot.start).filter(|_| !running);
    let before = total.saturating_sub(end.map_or(Duration::ZERO, |end| end.since(snapshot.start)));
    // An ad may lack the status before, but its dates show an order that came during the run.
    let ordered = ad.date("EnteredCurrentStatus").zip(end);
    if ordered.is_some_and(|(at, end)| (snapshot.start..=end + ROUNDING).contains(&at)) {
        snapshot.last_status.get_or_insert(Status::Running);
    }
    let job_ad = |snapshot, runs| {
        // Most jobs run once, and nothing then needs these.
        let (ranks, usage) = match runs {
            0 => Default::default(),
            _ if before > LONGEST_ATTEMPT => return None,
            _ => (slots(ad).map(|slots| slots.split(',').count() as u32), usage(ad)),
        };
        Some(JobAd { snapshot, earlier: (runs, before), ranks, usage, inputs: Inputs::default() })
    };
    let Some(start) = start.filter(|_| end.is_some() || running) else {
        // NumJobStarts misses a run whose shadow died early.
        let runs = snapshot.starts.max(ad.date("JobCurrentStartExecutingDate").is_some().into());
        return job_ad(snapshot, runs)
            .map_or(Reading::Impossible, |own| Reading::EarlierOnly(identity(ad), own));
    };
    let seen = of_snapshot(ad, &snapshot, start, end);
    let earlier = snapshot.starts.saturating_sub(1);
    job_ad(snapshot, earlier).map_or(Reading::Impossible, |own| {
        sound(Kind::JobAd, Sighting { job_ad: Some(Box::new(own)), ..seen })
    })
}

fn from_startd(ad: &Record) -> Option<Sighting> {
    let (exit, end) = (exit_in(ad), ad.date("CompletionDate")?);
    if exit == Exit::Interrupted {
        // Without it, the job's process never began.
        ad.real("JobDuration")?;
    }
    // Here RemoteWallClockTime is the starter's life, and JobStartDate is when it last began the
    // job's process, which it does again after each checkpoint.
    let born = (end - seconds(ad, "RemoteWallClockTime")?).max(Timestamp::MIN);
    let restarted = checkpoint(ad, born).is_some();
    let start = ad.date("JobStartDate").filter(|at| (born..=end).contains(at) && !restarted);
    let mut seen = sighting(ad, start.unwrap_or(born), Some(end));
    let proof = match exit {
        Exit::Interrupted => Proof::None,
        Exit::Lost => Proof::Stated,
        Exit::Code(_) | Exit::Signal(_) => Proof::Exit,
    };
    seen.is_by_worker = true;
    seen.outcome = Some((proof, exit.into()));
    seen.number = ad.count("NumJobStarts").map_or(0, |before| before.saturating_add(1));
    if exit == Exit::Lost {
        seen.usage.cpu = None;
    }
    Some(seen)
}

fn sighting(ad: &Record, start: Timestamp, end: Option<Timestamp>) -> Sighting {
    let (slot, contact) = match ad.text("RemoteHost") {
        Some(slot) => (Some(slot), ad.text("StartdIpAddr")),
        None => (ad.text("LastRemoteHost"), ad.text("LastPublicClaimId")),
    };
    let place = Place::read(slot.as_deref(), contact.as_deref());
    Sighting {
        end,
        usage: usage(ad),
        checkpoint: checkpoint(ad, start),
        ..Sighting::new(identity(ad), place, start)
    }
}

/// A request can be an expression, and then only the slot shows what it came to.
fn usage(ad: &Record) -> Usage {
    let system = seconds(ad, "RemoteSysCpu").unwrap_or_default();
    let assigned = || Some(ad.text("AssignedGPUs")?.split_terminator(',').count() as u32);
    Usage {
        requested_cores: ad.units("RequestCpus"),
        provisioned_cores: ad.units("CpusProvisioned").or_else(|| ad.units("MachineAttrCpus0")),
        gpus: ad.units("GPUsProvisioned").or_else(|| ad.units("RequestGPUs")).or_else(assigned),
        has_computed_gpus: ad.is_computed("RequestGPUs"),
        cpu: seconds(ad, "RemoteUserCpu").map(|user| user + system),
        footprint: crate::details::footprint(ad),
        slot_mib: crate::details::slot_mib(ad),
        exit: stated_exit(ad),
    }
}

fn identity(ad: &Record) -> Identity {
    let global = ad.text("GlobalJobId");
    let global = global.as_deref().and_then(GlobalJobId::parts);
    let origin = Origin {
        schedd: named(global.map(|(schedd, ..)| schedd)),
        submitted: ad.date("QDate").or(global.and_then(|(.., submitted)| submitted)),
    };
    Identity { in_ads: Some(origin), ..Identity::owned(ad) }
}

fn checkpoint(ad: &Record, start: Timestamp) -> Option<Timestamp> {
    ad.date("JobLastCheckpointTime").max(ad.date("LastCkptTime")).filter(|&at| at > start)
}

#[inline(always)]
fn seconds(ad: &Record, name: &str) -> Option<Duration> {
    let duration = Duration::try_from_secs_f64(ad.real(name)?).ok()?;
    (duration < Timestamp::MAX.since(Timestamp::MIN)).then_some(duration)
}
