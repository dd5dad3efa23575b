//! What an ad from a history, an epoch history or a startd's history says of an attempt.

use std::time::Duration;

use roost_model::{Exit, Timestamp};

use super::record::Record;
use super::sighting::{Identity, JobAd, Kind, Names, Origin, Place, Proof, Sighting, Usage};
use crate::GlobalJobId;
use crate::attributes::Attributes;
use crate::snapshot::{Snapshot, Status};
use crate::starter::exit_in;

/// The scheduler, grid and local universes, whose jobs do not run on the pool's workers.
const OFF_WORKERS: [i64; 3] = [7, 9, 12];

pub(super) enum Reading {
    Attempt(Kind, Sighting),
    /// The job has run, but its latest run never reached its process or has no known end.
    EarlierOnly(Identity, JobAd),
    /// The job has run, but the ad does not say when.
    Undated,
    OffWorkers,
    Nothing,
}

pub(super) fn read(ad: &Record, names: &mut Names) -> Reading {
    let epoch_type = ad.string("EpochAdType");
    if epoch_type.as_ref().is_some_and(|kind| kind != "EPOCH") {
        return Reading::Nothing;
    }
    if ad.integer("JobUniverse").is_some_and(|universe| OFF_WORKERS.contains(&universe)) {
        return Reading::OffWorkers;
    }
    let has = |name| ad.expression(name).is_some();
    // The schedd deletes RemoteHost when a run ends, so no ad in its history passes for these.
    if has("RemoteHost") && (has("StarterExitStatus") || has("BadputCausedByDraining")) {
        return from_startd(ad, names)
            .map_or(Reading::Nothing, |seen| Reading::Attempt(Kind::Startd, seen));
    }
    let Some(snapshot) = Snapshot::read(ad) else {
        let has_run = seconds(ad, "RemoteWallClockTime").is_some_and(|total| !total.is_zero());
        return if has_run { Reading::Undated } else { Reading::Nothing };
    };
    let start = match has("JobCurrentStartExecutingDate") || ad.count("NumJobStarts") == Some(0) {
        true => snapshot.executing,
        false => Some(snapshot.start),
    };
    if has("RemoteHost") && (has("EpochWriteDate") || epoch_type.is_some()) {
        let Some(start) = start else { return Reading::Nothing };
        let mut seen = sighting(ad, start, snapshot.end, names);
        seen.number = snapshot.starts;
        seen.epoch = Some(Box::new(snapshot));
        return Reading::Attempt(Kind::Epoch, seen);
    }
    from_schedd(ad, snapshot, start, names)
}

fn from_schedd(
    ad: &Record,
    snapshot: Snapshot,
    start: Option<Timestamp>,
    names: &mut Names,
) -> Reading {
    let running = snapshot.status == Some(Status::Running);
    let only_run = snapshot.previous_start.is_none() && snapshot.starts <= 1;
    let total = seconds(ad, "RemoteWallClockTime").unwrap_or_default();
    // Ads from before LastRemoteWallClockTime show the end in other ways.
    let ends = [
        ad.date("CompletionDate").filter(|_| snapshot.status == Some(Status::Completed)),
        snapshot.end,
        Some(snapshot.start + total).filter(|_| only_run && !total.is_zero()),
        ad.date("LastVacateTime").filter(|&at| at > snapshot.start),
        ad.date("EnteredCurrentStatus").filter(|_| snapshot.last_status == Some(Status::Running)),
    ];
    let end = ends.into_iter().flatten().find(|&end| end >= snapshot.start).filter(|_| !running);
    let before = total.saturating_sub(end.map_or(Duration::ZERO, |end| end.since(snapshot.start)));
    let Some(start) = start.filter(|_| end.is_some() || running) else {
        // NumJobStarts misses a run whose shadow died early.
        let runs = snapshot.starts.max(ad.date("JobCurrentStartExecutingDate").is_some().into());
        return Reading::EarlierOnly(
            identity(ad, names),
            JobAd { snapshot, earlier: (runs, before) },
        );
    };
    let earlier = snapshot.starts.saturating_sub(1);
    let mut seen = sighting(ad, start, end, names);
    seen.number = snapshot.starts;
    seen.job_ad = Some(Box::new(JobAd { snapshot, earlier: (earlier, before) }));
    Reading::Attempt(Kind::JobAd, seen)
}

fn from_startd(ad: &Record, names: &mut Names) -> Option<Sighting> {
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
    let mut seen = sighting(ad, start.unwrap_or(born), Some(end), names);
    let proof = if exit == Exit::Interrupted { Proof::None } else { Proof::Stated };
    seen.outcome = Some((proof, exit.into()));
    seen.number = ad.count("NumJobStarts").map_or(0, |before| before.saturating_add(1));
    if exit == Exit::Lost {
        seen.usage.cpu = None;
    }
    Some(seen)
}

fn sighting(ad: &Record, start: Timestamp, end: Option<Timestamp>, names: &mut Names) -> Sighting {
    let (slot, contact) = match ad.string("RemoteHost") {
        Some(slot) => (Some(slot), ad.string("StartdIpAddr")),
        None => (ad.string("LastRemoteHost"), ad.string("LastPublicClaimId")),
    };
    let place = Place::read(slot.as_deref(), contact.as_deref(), names);
    let system = seconds(ad, "RemoteSysCpu").unwrap_or_default();
    Sighting {
        end: end.map(|end| end.max(start)),
        usage: Usage {
            requested_cores: ad.count("RequestCpus"),
            provisioned_cores: ad.count("CpusProvisioned"),
            cpu: seconds(ad, "RemoteUserCpu").map(|user| user + system),
        },
        checkpoint: checkpoint(ad, start),
        ..Sighting::new(identity(ad, names), place, start)
    }
}

fn identity(ad: &Record, names: &mut Names) -> Identity {
    let global = ad.string("GlobalJobId").and_then(|text| GlobalJobId::parse(&text));
    let origin = Origin {
        schedd: global.as_ref().and_then(|global| names.get(&global.schedd)),
        submitted: ad.date("QDate").or(global.and_then(|global| global.submitted)),
    };
    Identity { in_ads: Some(origin), ..Identity::owned(ad, names) }
}

fn checkpoint(ad: &Record, start: Timestamp) -> Option<Timestamp> {
    ad.date("JobLastCheckpointTime").max(ad.date("LastCkptTime")).filter(|&at| at > start)
}

fn seconds(ad: &Record, name: &str) -> Option<Duration> {
    let duration = Duration::try_from_secs_f64(ad.real(name)?).ok()?;
    (duration < Timestamp::MAX.since(Timestamp::MIN)).then_some(duration)
}
