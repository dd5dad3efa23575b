//! Each kind of row: its column names beside the cells that fill them.

use roost_core::{AttemptAccount, Audit, NodeAudit, Period, Total};
use roost_model::{NodeName, Quality};
use roost_program::table::Cell;

/// An amount of the audit's energy, which is unknown rather than zero if nothing was metered.
fn energy(audit: &Audit, amount: f64) -> Cell {
    audit.quality.map(|_| amount).into()
}

fn quality(audit: &Audit) -> Cell {
    audit.quality.map(Quality::name).into()
}

const QUALITIES: [&str; 4] =
    ["measured_joules", "calibrated_joules", "modelled_joules", "declared_joules"];

fn qualities(audit: &Audit) -> [Cell; 4] {
    Quality::ALL.map(|quality| energy(audit, audit.it_of(quality).joules()))
}

/// How well the figures of attempts are known.
pub(super) const KNOWLEDGE: [&str; 6] = {
    let [measured, calibrated, modelled, declared] = QUALITIES;
    ["unknown_seconds", measured, calibrated, modelled, declared, "double_charged_joules"]
};

pub(super) fn knowledge(audit: &Audit) -> [Cell; 6] {
    let [measured, calibrated, modelled, declared] = qualities(audit);
    let double_charged = energy(audit, audit.double_charged.joules());
    [audit.unknown.into(), measured, calibrated, modelled, declared, double_charged]
}

pub(super) const TOTAL: [&str; 7] = [
    "attempts",
    "seconds",
    "it_joules",
    "facility_joules",
    "facility_kwh",
    "wasted_facility_joules",
    "quality",
];

pub(super) fn total(Total { attempts, audit, wasted }: &Total) -> [Cell; 7] {
    [
        (*attempts).into(),
        audit.seconds.into(),
        energy(audit, audit.it.joules()),
        energy(audit, audit.facility.joules()),
        energy(audit, audit.facility.kwh()),
        energy(audit, wasted.joules()),
        quality(audit),
    ]
}

pub(super) fn attempt_names() -> Vec<&'static str> {
    let own = [
        "schedd",
        "job",
        "attempt",
        "user",
        "node",
        "start",
        "end",
        "seconds",
        "outcome",
        "watts",
        "pue",
        "it_joules",
        "facility_joules",
        "facility_kwh",
        "quality",
        "group",
        "slot",
        "cores",
        "idle_joules",
        "active_joules",
        "gpu_joules",
        "cpu_seconds",
    ];
    [&own[..], &KNOWLEDGE].concat()
}

/// An attempt's part in `period`, to which its start and end are clipped.
pub(super) fn attempt(account: &AttemptAccount, period: Period, audit: &Audit) -> Vec<Cell> {
    let (attempt, job) = (&account.attempt, account.attempt.job.as_ref());
    let clip = |time: roost_model::Timestamp| time.max(period.since).min(period.until);
    let own = [
        job.map(|job| job.schedd.as_str()).into(),
        job.map(|job| job.id.to_string()).into(),
        account.place.map(|place| place.number).into(),
        job.map(|job| job.user.as_str()).into(),
        account.node.as_str().into(),
        clip(attempt.start).into(),
        attempt.end.as_ref().map(|end| clip(end.at)).into(),
        audit.seconds.into(),
        account.outcome().name().into(),
        audit.watts().map(f64::from).into(),
        audit.pue().into(),
        energy(audit, audit.it.joules()),
        energy(audit, audit.facility.joules()),
        energy(audit, audit.facility.kwh()),
        quality(audit),
        job.and_then(|job| job.group.as_deref()).into(),
        Some(attempt.slot.as_str()).filter(|slot| !slot.is_empty()).into(),
        job.map(|job| u64::from(job.cores)).into(),
    ];
    [&own[..], &parts(account, period, audit), &knowledge(audit)].concat()
}

/// Its idle, active and GPU energy, and its CPU time.
pub(super) fn parts(account: &AttemptAccount, period: Period, audit: &Audit) -> [Cell; 4] {
    let usage = account.usage(period);
    let [idle, active, gpu] =
        [usage.idle, usage.active, usage.gpu].map(|part| energy(audit, part.joules()));
    [idle, active, gpu, audit.quality.map(|_| usage.cpu).into()]
}

pub(super) fn node_names() -> Vec<&'static str> {
    let own = [
        "node",
        "seconds",
        "unknown_seconds",
        "it_joules",
        "job_joules",
        "idle_joules",
        "other_joules",
        "sleep_joules",
        "facility_joules",
        "facility_kwh",
        "quality",
    ];
    [&own[..], &QUALITIES].concat()
}

pub(super) fn node(name: &NodeName, NodeAudit { audit, parts }: &NodeAudit) -> Vec<Cell> {
    let own = [
        name.as_str().into(),
        audit.seconds.into(),
        audit.unknown.into(),
        energy(audit, audit.it.joules()),
        energy(audit, parts.jobs.joules()),
        energy(audit, parts.idle.joules()),
        energy(audit, parts.other.joules()),
        energy(audit, parts.sleep.joules()),
        energy(audit, audit.facility.joules()),
        energy(audit, audit.facility.kwh()),
        quality(audit),
    ];
    [&own[..], &qualities(audit)].concat()
}
