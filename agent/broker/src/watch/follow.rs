//! Brings the records up to date with a view of the queue, and reports what has changed.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_link::broker::{MAX_JOBS, Progress};
use roost_model::{JobId, Timestamp};
use roost_terms::agreement::{AgreementId, JobRange, JobState};

use super::claims;
use super::look::Look;
use crate::attributes::{AGREEMENT, PRIORITY};
use crate::records::Records;
use crate::sighting::Sighting;

/// What the view has of one cluster.
#[derive(Default)]
struct Seen<'a> {
    factory: Option<&'a Sighting>,
    /// Each with whether it has left the queue.
    jobs: BTreeMap<u32, (&'a Sighting, bool)>,
}

pub fn follow(records: &mut Records, look: &Look<'_>) {
    let mut clusters: BTreeMap<u32, Seen<'_>> =
        records.clusters.keys().map(|&number| (number, Seen::default())).collect();
    for factory in &look.view.factories {
        clusters.entry(factory.job.cluster).or_default().factory = Some(factory);
    }
    for (jobs, has_left) in [(&look.view.queue, false), (&look.view.left, true)] {
        for seen in jobs {
            clusters
                .entry(seen.job.cluster)
                .or_default()
                .jobs
                .insert(seen.job.proc, (seen, has_left));
        }
    }
    // In rising order, so that a DAGMan is placed before its nodes.
    for (&number, seen) in &clusters {
        let first = seen.jobs.values().next().map(|(job, _)| *job).or(seen.factory);
        if let Some(first) = first.filter(|_| !records.clusters.contains_key(&number)) {
            let cluster = claims::place(records, look, first);
            records.clusters.insert(number, cluster);
        }
        update(records, look.now, number, seen);
    }
    for number in clusters.into_keys() {
        if records.clusters.get(&number).is_some_and(|it| it.jobs.is_empty() && !it.is_factory) {
            records.clusters.remove(number);
        }
    }
    close(records, look);
    if let Some(newest) = look.view.left.first() {
        records.site.read_up_to = Some(newest.job);
    }
}

fn update(records: &mut Records, now: Timestamp, cluster: u32, seen: &Seen<'_>) {
    let record = &records.clusters[&cluster];
    let (id, task) = (record.agreement, record.task.clone());
    let mut queued = Vec::new();
    let mut changes: BTreeMap<(Timestamp, JobState, Option<Duration>), Vec<JobId>> =
        BTreeMap::new();
    let mut jobs = BTreeMap::new();
    for (&proc, &(job, has_left)) in &seen.jobs {
        let before = record.jobs.get(&proc).copied();
        if before.is_none() {
            queued.push(job.job);
        }
        let state = match before {
            // A job that is released after its maximum time has still had its agreement.
            Some(ended) if ended.has_ended() => ended,
            _ if has_left && !job.state.has_ended() => JobState::Removed,
            _ => job.state,
        };
        if state != before.unwrap_or(JobState::Idle) {
            let ran = job.last_run.filter(|_| state.has_ended());
            let at = job.since.max(job.submitted).min(now);
            changes.entry((at, state, ran)).or_default().push(job.job);
        }
        if !has_left {
            jobs.insert(proc, state);
        }
    }
    let is_lost =
        |(proc, state): &(&u32, &JobState)| !state.has_ended() && !seen.jobs.contains_key(proc);
    let lost = record.jobs.iter().filter(is_lost).map(|(&proc, _)| JobId { cluster, proc });
    let lost = JobRange::covering(lost);
    let is_true = |job: &Sighting| {
        let says = |name, value: Option<String>| {
            record.applied.get(name).map(|text| text.trim_matches('"')) == value.as_deref()
        };
        says(AGREEMENT, job.agreement.map(|id| id.to_string()))
            && says(PRIORITY, job.priority.map(|priority| priority.to_string()))
    };
    let mut waiting =
        seen.jobs.values().filter(|(job, has_left)| !has_left && !job.state.has_ended());
    let is_misled = !record.applied.is_empty() && !waiting.all(|(job, _)| is_true(job));
    if is_misled || jobs != record.jobs || record.is_factory != seen.factory.is_some() {
        records.clusters.edit(cluster, |record| {
            record.suspects.retain(|proc, _| jobs.contains_key(proc));
            (record.jobs, record.is_factory) = (jobs, seen.factory.is_some());
            if is_misled {
                record.applied.clear();
            }
        });
    }

    for jobs in queued.chunks(MAX_JOBS).flat_map(|part| JobRange::covering(part.iter().copied())) {
        let submitted = seen.jobs[&jobs.first].0.submitted.min(now);
        let progress = Progress::Queued { jobs, submitted, task: task.clone() };
        records.report(id, now, "seen in the queue", progress);
    }
    for ((at, state, ran), jobs) in changes {
        for jobs in JobRange::covering(jobs) {
            records.report(id, at, "seen in the queue", Progress::Jobs { jobs, state, ran });
        }
    }
    for jobs in lost {
        let progress = Progress::Jobs { jobs, state: JobState::Removed, ran: None };
        records.report(id, now, "it left the queue, and is not in HTCondor's history", progress);
    }
}

/// Ends the agreements that have no job left, and forgets those that have none in the queue.
fn close(records: &mut Records, look: &Look<'_>) {
    let mut is_active: BTreeMap<AgreementId, bool> = BTreeMap::new();
    for cluster in records.clusters.values() {
        *is_active.entry(cluster.agreement).or_default() |=
            cluster.is_factory || cluster.jobs.values().any(|state| !state.has_ended());
    }
    let is_due = |id: &&AgreementId| {
        look.finished.contains(id) || records.agreements[*id].submitter.is_none()
    };
    let due: Vec<AgreementId> = records.agreements.keys().filter(is_due).copied().collect();
    for id in due {
        let held = &records.agreements[&id];
        let closes = !held.is_closed && is_active.get(&id) != Some(&true);
        let trigger = if held.has_had_jobs { "its last job ended" } else { "no job was queued" };
        if closes || held.submitter.is_some() {
            records.agreements.edit(id, |held| {
                (held.submitter, held.is_closed) = (None, held.is_closed || closes);
            });
        }
        if closes {
            records.report(id, look.now, trigger, Progress::Closed);
        }
        if !is_active.contains_key(&id) {
            records.agreements.remove(id);
        }
    }
}
