//! Sorts merged attempts into jobs, and settles what needs the whole job: numbers, outcomes, and
//! the runs that no file shows.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{JobId, Outcome, Timestamp};

use super::merge::{NEIGHBOURS, Number};
use super::sighting::{Identity, JobAd, Origin, Proof, Sighting};
use super::{Past, PastAttempt, PastJob, Untold};
use crate::ending::{self, Verdict};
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
                !gone && last.end.is_none_or(by_then)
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
        };
        let ads = self.attempts.iter().filter_map(|seen| seen.job_ad.as_deref()).chain(&self.ads);
        let newest = ads.max_by_key(|ad| &ad.snapshot);
        let epochs: Vec<Snapshot> =
            self.attempts.iter().filter_map(|seen| seen.epoch.as_deref()).cloned().collect();
        let (mut number, mut epoch) = (0_u32, 0);
        for (index, seen) in self.attempts.iter().enumerate() {
            let verdict = match (&seen.epoch, &seen.job_ad) {
                (Some(_), _) => {
                    Some(ending::of_recorded(&epochs, epoch, newest.map(|ad| &ad.snapshot)))
                }
                (None, ad) => ad.as_ref().map(|ad| ending::of_latest(&ad.snapshot, None)),
            };
            epoch += usize::from(seen.epoch.is_some());
            number = seen.number.max(number.saturating_add(1));
            let (outcome, outcome_is_certain) =
                outcome(seen, verdict, index + 1 == self.attempts.len());
            past.attempts.push(PastAttempt {
                job: job(&seen.identity),
                number,
                node: seen.place.node.clone(),
                address: seen.place.address.clone(),
                slot: seen.place.slot.clone(),
                start: seen.start,
                end: seen.end.map(|end| end.max(seen.start)),
                outcome,
                outcome_is_certain,
                requested_cores: seen.usage.requested_cores,
                provisioned_cores: seen.usage.provisioned_cores,
                cpu: seen.usage.cpu,
                checkpoint: seen.checkpoint,
            });
        }
        past.untold.extend(newest.and_then(|ad| self.untold(ad, job(&self.identity))));
    }

    /// The runs that the ad counts, less those that other records show.
    fn untold(&self, ad: &JobAd, job: PastJob) -> Option<Untold> {
        let is_own =
            |seen: &Sighting| seen.job_ad.as_deref().is_some_and(|own| std::ptr::eq(own, ad));
        let before = self.attempts.iter().position(is_own).unwrap_or(self.attempts.len());
        let told = &self.attempts[..before];
        let (count, total) = ad.earlier;
        let told_time: Duration =
            told.iter().filter_map(|seen| Some(seen.end?.since(seen.start))).sum();
        let attempts = count.checked_sub(told.len().try_into().ok()?).filter(|&left| left > 0)?;
        Some(Untold {
            job,
            attempts,
            total: total.saturating_sub(told_time),
            first_start: ad.snapshot.first_start,
            latest_start: ad.snapshot.start,
        })
    }
}

/// The best word on how the attempt ended, and whether it is certain.
fn outcome(seen: &Sighting, verdict: Option<Verdict>, is_last: bool) -> (Outcome, bool) {
    match (seen.outcome, verdict) {
        // A job that is held after its shadow failed was lost first.
        (Some((Proof::Stated, Outcome::Lost)), _) => (Outcome::Lost, true),
        (_, Some(Verdict::Proven(outcome))) => (outcome, true),
        (Some((Proof::Stated | Proof::Eviction, outcome)), _) => (outcome, true),
        (_, Some(Verdict::Likely(outcome))) | (Some((Proof::None, outcome)), _) => (outcome, false),
        (None, _) if seen.end.is_some() => (Outcome::Evicted, false),
        (None, _) if is_last => (Outcome::Running, true),
        // The job ran again, and nothing was there to record this attempt's end.
        (None, _) => (Outcome::Lost, false),
    }
}
