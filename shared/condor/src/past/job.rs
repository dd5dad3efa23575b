//! Sorts merged attempts into jobs, and settles what needs the whole job: numbers, outcomes, and
//! the runs that no file shows.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::matching::{LONGEST_ATTEMPT, NEIGHBOURS};
use roost_model::{JobId, Outcome, Timestamp};

use super::merge::Number;
use super::sighting::{Identity, JobAd, OffWorkers, Origin, Proof, Sighting};
use super::{Past, PastAttempt, PastJob, Untold};
use crate::outcome::{self, Certainty};
use crate::snapshot::Snapshot;

#[derive(Default)]
struct Job {
    identity: Identity,
    attempts: Vec<Sighting>,
    /// Ads with no attempt of their own.
    ads: Vec<JobAd>,
}

/// The jobs that share one number.
#[derive(Default)]
struct Jobs {
    jobs: Vec<Job>,
    by_ads: BTreeMap<Origin, usize>,
    by_log: BTreeMap<Origin, usize>,
}

/// `attempts` are those of `number`, in order of start.
pub(super) fn settle(id: JobId, attempts: Vec<Sighting>, number: Number, past: &mut Past) {
    // Most numbers are of one job, which ran once.
    if let ([only], [], []) = (&attempts[..], &number.submissions[..], &number.earlier_only[..]) {
        return Job { identity: only.identity.clone(), attempts, ads: Vec::new() }.settle(id, past);
    }
    let mut jobs = Jobs::default();
    // An attempt seen in both a log and an ad shows that their two origins are one job.
    for identity in attempts.iter().map(|seen| &seen.identity) {
        if identity.in_ads.is_some() && identity.in_log.is_some() {
            jobs.find(identity, |_| false);
        }
    }
    for origin in number.submissions {
        jobs.find(&Identity { in_log: Some(origin), ..Identity::default() }, |_| false);
    }
    for (identity, ad) in number.earlier_only {
        jobs.find(&identity, |_| false).ads.push(ad);
    }
    for seen in attempts {
        jobs.find(&seen.identity, |job| job.may_go_on_with(&seen)).attempts.push(seen);
    }
    jobs.jobs.into_iter().for_each(|job| job.settle(id, past));
}

impl Jobs {
    /// The job that is known to be this one, else the latest that `may_be`, else a new one.
    fn find(&mut self, identity: &Identity, may_be: impl Fn(&Job) -> bool) -> &mut Job {
        let recent = || (0..self.jobs.len()).rev().take(NEIGHBOURS);
        let same = |index: usize| self.jobs[index].identity.same_job(identity);
        let found = (identity.in_ads.as_ref().and_then(|origin| self.by_ads.get(origin).copied()))
            .or_else(|| self.by_log.get(identity.in_log.as_ref()?).copied())
            .or_else(|| recent().find(|&index| same(index) == Some(true)))
            .or_else(|| recent().find(|&index| same(index).is_none() && may_be(&self.jobs[index])));
        let index = found.unwrap_or_else(|| {
            self.jobs.push(Job::default());
            self.jobs.len() - 1
        });
        self.by_ads.extend(identity.in_ads.clone().map(|origin| (origin, index)));
        self.by_log.extend(identity.in_log.clone().map(|origin| (origin, index)));
        self.jobs[index].identity.fill_from(identity);
        &mut self.jobs[index]
    }
}

impl Job {
    /// For a log that lacks the submit event: whether this job was waiting to run then.
    fn may_go_on_with(&self, seen: &Sighting) -> bool {
        let by_then = |at: Timestamp| at.seconds() <= seen.start.seconds();
        let waiting = match self.attempts.last() {
            Some(last) => {
                let gone = matches!(last.outcome, Some((_, Outcome::Completed | Outcome::Removed)));
                let gone = gone && !last.requeued;
                let is_one_run = last.rank.zip(seen.rank).is_some_and(|(a, b)| a.run == b.run);
                is_one_run || (!gone && last.end.is_none_or(by_then))
            }
            None => self.identity.origin().and_then(|origin| origin.submitted).is_some_and(by_then),
        };
        waiting && (seen.identity.origin().is_none() || self.identity.origin().is_none())
    }

    fn settle(self, id: JobId, past: &mut Past) {
        let origin = self.identity.origin();
        let job = |own: &Identity| PastJob {
            schedd: origin.and_then(|origin| origin.schedd.clone()),
            id,
            submitted: origin.and_then(|origin| origin.submitted),
            user: self.identity.user.clone(),
            group: own.group.clone().or_else(|| self.identity.group.clone()),
            project: own.project.clone().or_else(|| self.identity.project.clone()),
            group_user: own.group_user.clone().or_else(|| self.identity.group_user.clone()),
        };
        let is_off = self.attempts.iter().any(|seen| seen.off_workers == Some(OffWorkers::Job));
        let is_off = |seen: &Sighting| is_off || seen.off_workers.is_some();
        for seen in self.attempts.iter().filter(|seen| is_off(seen)) {
            past.off_workers.push(attempt(seen, job(&seen.identity)));
        }
        let mut runs = runs(&self.attempts);
        runs.retain(|run| !is_off(&run[0]));
        let ads = runs.iter().filter_map(|run| lead(run).job_ad.as_deref()).chain(&self.ads);
        let newest = ads.max_by_key(|ad| &ad.snapshot);
        let epochs: Vec<Snapshot> =
            runs.iter().filter_map(|run| lead(run).epoch.as_deref()).cloned().collect();
        let (mut number, mut epoch) = (0_u32, 0);
        for (index, run) in runs.iter().enumerate() {
            let (lead, is_last) = (lead(run), index + 1 == runs.len());
            let certainty = match (&lead.epoch, &lead.job_ad) {
                (Some(_), _) => {
                    Some(outcome::of_recorded(&epochs, epoch, newest.map(|ad| &ad.snapshot)))
                }
                (None, ad) => ad.as_ref().map(|ad| outcome::of_latest(&ad.snapshot, None)),
            };
            epoch += usize::from(lead.epoch.is_some());
            number = lead.number.max(number.saturating_add(1));
            let (outcome, outcome_is_certain) = outcome(lead, certainty, is_last);
            let is_retried = outcome == Outcome::Completed && (lead.requeued || !is_last);
            past.attempts.extend(run.iter().map(|seen| PastAttempt {
                number,
                outcome,
                outcome_is_certain,
                is_retried,
                exit: lead.usage.exit.filter(|_| outcome == Outcome::Completed),
                ..attempt(seen, job(&seen.identity))
            }));
        }
        past.untold
            .extend(newest.into_iter().flat_map(|ad| untold(ad, &runs, job(&self.identity))));
    }
}

/// Puts the nodes of each of a parallel job's runs together.
fn runs(mut attempts: &[Sighting]) -> Vec<&[Sighting]> {
    let mut runs = Vec::new();
    while let [first, later @ ..] = attempts {
        let (mut ranks, mut end) = (BTreeSet::new(), first.end);
        let more = later.iter().take_while(|seen| {
            let Some((first, own)) = first.rank.zip(seen.rank) else { return false };
            let is_with_them = own.run == first.run || end.is_some_and(|end| seen.start < end);
            end = end.max(seen.end);
            is_with_them && own.number != first.number && ranks.insert(own.number)
        });
        let (run, rest) = attempts.split_at(1 + more.count());
        runs.push(run);
        attempts = rest;
    }
    runs
}

/// The node whose outcome is the run's. When node 0 exits, the others are killed.
fn lead(run: &[Sighting]) -> &Sighting {
    let lowest = run.iter().min_by_key(|seen| seen.rank.map(|rank| rank.number));
    lowest.expect("a run has a node")
}

/// As far as it can be known without the job's other runs.
fn attempt(seen: &Sighting, job: PastJob) -> PastAttempt {
    PastAttempt {
        job,
        number: seen.number,
        rank: seen.rank.map(|rank| rank.number),
        node: seen.place.node.clone(),
        address: seen.place.address.clone(),
        slot: seen.place.slot.clone(),
        start: seen.start,
        end: seen.end.map(|end| end.max(seen.start)),
        outcome: Outcome::Running,
        outcome_is_certain: false,
        is_retried: false,
        requested_cores: seen.usage.requested_cores,
        provisioned_cores: seen.usage.provisioned_cores,
        gpus: seen.usage.gpus,
        has_computed_gpus: seen.usage.has_computed_gpus,
        cpu: seen.usage.cpu,
        footprint: seen.usage.footprint(),
        exit: None,
        checkpoint: seen.checkpoint,
        inputs: seen.inputs.0.clone(),
    }
}

/// The runs that the ad counts, less those that other records show. A parallel job has them once
/// for each node.
fn untold(ad: &JobAd, runs: &[&[Sighting]], job: PastJob) -> Vec<Untold> {
    let is_own =
        |run: &&[Sighting]| lead(run).job_ad.as_deref().is_some_and(|own| std::ptr::eq(own, ad));
    let told = &runs[..runs.iter().position(is_own).unwrap_or(runs.len())];
    let (count, total) = ad.earlier;
    let Some(attempts) = count.checked_sub(told.len() as u32).filter(|_| count > 0) else {
        return Vec::new();
    };
    let time = |seen: &Sighting| Some(seen.end?.since(seen.start));
    let told_time: Duration = told.iter().filter_map(|run| time(lead(run))).sum();
    let latest_start = ad.snapshot.start;
    let first_start =
        ad.snapshot.first_start.filter(|&first| latest_start.since(first) <= LONGEST_ATTEMPT);
    let untold = |rank| Untold {
        job: job.clone(),
        rank: ad.ranks.and(Some(rank)),
        attempts,
        total: total.saturating_sub(told_time),
        first_start,
        latest_start,
        cores: ad.usage.requested_cores.or(ad.usage.provisioned_cores),
        memory_mib: ad.usage.footprint().memory_mib,
        gpus: ad.usage.gpus,
        has_computed_gpus: ad.usage.has_computed_gpus,
        inputs: ad.inputs.0.clone(),
    };
    (0..ad.ranks.unwrap_or(1)).map(untold).collect()
}

/// The best word on how the attempt ended, and whether it is certain.
fn outcome(seen: &Sighting, certainty: Option<Certainty>, is_last: bool) -> (Outcome, bool) {
    match (seen.outcome, certainty) {
        // A job that is held after its shadow failed was lost first.
        (Some((Proof::Stated, Outcome::Lost)), _) => (Outcome::Lost, true),
        (_, Some(Certainty::Proven(outcome))) => (outcome, true),
        (Some((Proof::Stated | Proof::Eviction | Proof::Exit, outcome)), _) => (outcome, true),
        (_, Some(Certainty::Likely(outcome))) | (Some((Proof::None, outcome)), _) => {
            (outcome, false)
        }
        (None, _) if seen.end.is_some() => (Outcome::Evicted, false),
        (None, _) if is_last => (Outcome::Running, true),
        // The job ran again, and nothing was there to record this attempt's end.
        (None, _) => (Outcome::Lost, false),
    }
}
