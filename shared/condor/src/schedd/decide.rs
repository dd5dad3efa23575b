//! Finds an attempt among the schedd's runs, by where and when, and says what became of it.

use std::time::Duration;

use roost_model::matching::{self, Dating, Place};
use roost_model::{AttemptEnd, Exit, JobId, Outcome, Sequel, Timestamp};

use crate::outcome::{self, Certainty};
use crate::snapshot::{Snapshot, Status, Stop};
use crate::{Ad, is_parallel};

/// How long the schedd takes to close a run that it ordered to stop, once the starter is gone.
const CLOSING: Duration = Duration::from_secs(3);

pub(super) struct Decision {
    pub certainty: Certainty,
    /// It holds only if the attempt completed.
    pub sequel: Option<Sequel>,
    pub parallel_run: Option<Timestamp>,
}

/// What the schedd has of one job.
struct Records {
    job: Option<Snapshot>,
    /// One for each run, oldest first.
    epochs: Vec<Snapshot>,
    runs: Vec<Run>,
    is_parallel: bool,
}

struct Run {
    source: Source,
    start: Timestamp,
    end: Option<Timestamp>,
    host: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Epoch(usize),
    Latest,
    Unrecorded,
}

/// `job` is the job's ad from the queue or the history, and `epochs` its records, newest first.
pub(super) fn decide(attempt: &Subject, job: Option<&Ad>, epochs: &[Ad]) -> Decision {
    let records = Records::read(&attempt.user, job, epochs);
    let run = records.find(attempt);
    let certainty = match (&attempt.end, run) {
        (None, _) => Certainty::Open,
        (Some(end), None) => Certainty::Likely(end.exit.into()),
        (Some(end), Some(run)) => records.certainty(run, end),
    };
    Decision {
        certainty,
        sequel: run.and_then(|run| records.sequel(run)),
        parallel_run: run.filter(|run| records.is_parallel && records.is_one(run)).map(|r| r.start),
    }
}

impl Records {
    fn read(user: &str, job: Option<&Ad>, epochs: &[Ad]) -> Self {
        let is_own = |ad: &&Ad| ad.string("User").as_deref() == Some(user);
        let is_parallel = job.into_iter().chain(epochs).find(is_own).is_some_and(is_parallel);
        let read = |ad: &Ad| {
            // A parallel job's ads name the slot of its first rank alone.
            let host = ad.string("RemoteHost").or_else(|| ad.string("LastRemoteHost"));
            Some((Snapshot::read(ad)?, host.filter(|_| !is_parallel)))
        };
        let (job, job_host) = job.filter(is_own).and_then(read).unzip();
        let mut epochs: Vec<_> = epochs.iter().filter(is_own).filter_map(read).collect();
        // A job that `on_exit_hold` holds has two records, and the later shows the hold.
        epochs.dedup_by(|(first, first_host), (later, later_host)| {
            (later.start, later.previous_start, later_host)
                == (first.start, first.previous_start, first_host)
        });
        epochs.reverse();
        let (epochs, hosts): (Vec<_>, Vec<_>) = epochs.into_iter().unzip();
        let runs = runs(job.as_ref(), job_host.flatten(), &epochs, hosts);
        Self { job, epochs, runs, is_parallel }
    }

    /// The run that the attempt is, or is a rank of.
    fn find(&self, attempt: &Subject) -> Option<&Run> {
        // An empty name is a slot that the worker never learned.
        let slot = Some(attempt.slot.as_str()).filter(|slot| !slot.is_empty());
        let end = attempt.end.as_ref().map(|end| end.at);
        let own = matching::Run {
            place: Place { node: attempt.machine.as_deref(), address: None, slot },
            ..matching::Run::new(attempt.start, end, Dating::Worker { ahead_micros: 0 })
        };
        let mismatch = |run: &Run| {
            let place = run.host.as_deref().map(Place::of_slot).unwrap_or_default();
            let bounds = matching::Run::new(run.start, run.end, Dating::Bounds);
            matching::mismatch(&matching::Run { place, ..bounds }, &own)
        };
        // The schedd knows of a run before any worker does, whatever their clocks say. But what
        // started next in a parallel job may be another rank.
        let ran_again = self.job.is_some() && attempt.next_start.is_some() && !self.is_parallel;
        let latest = self.runs.iter().rposition(|run| run.source != Source::Unrecorded);
        (self.runs.iter().enumerate())
            .filter(|&(index, _)| !ran_again || Some(index) != latest)
            .filter_map(|(_, run)| Some((mismatch(run)?, run)))
            .min_by_key(|&(mismatch, run)| (mismatch, run.source == Source::Unrecorded))
            .map(|(_, run)| run)
    }

    fn certainty(&self, run: &Run, end: &AttemptEnd) -> Certainty {
        let workers = Outcome::from(end.exit);
        let exited = workers == Outcome::Completed;
        let certainty = match (run.source, &self.job) {
            (Source::Epoch(index), job) => outcome::of_recorded(&self.epochs, index, job.as_ref()),
            (Source::Latest, Some(job)) => match outcome::of_latest(job, None) {
                // The job's counters tell less than its worker, where they allow for an exit.
                Certainty::Likely(_) if exited && job.stop.is_none() && job.completions > 0 => {
                    Certainty::Likely(workers)
                }
                certainty => certainty,
            },
            (Source::Unrecorded, Some(job))
                if !exited || outcome::earlier_completions(job) == 0 =>
            {
                Certainty::Likely(outcome::of_unrecorded(job, !self.epochs.is_empty()))
            }
            _ => Certainty::Likely(workers),
        };
        // A starter also dies when it is too slow to obey an order. But an order that came while the
        // schedd was still trying to reconnect did not end the attempt.
        let closed_with_it = run.end.is_some_and(|closed| closed <= end.at + CLOSING);
        match (end.exit, certainty) {
            _ if self.is_parallel => certainty,
            (Exit::Lost, Certainty::Proven(_)) if !closed_with_it => {
                Certainty::Proven(Outcome::Lost)
            }
            (Exit::Lost, Certainty::Likely(_)) => Certainty::Likely(Outcome::Lost),
            _ => certainty,
        }
    }

    /// Why the job went back to the queue after `run`, if it did.
    fn sequel(&self, run: &Run) -> Option<Sequel> {
        let (ad, is_latest) = match run.source {
            Source::Epoch(index) => {
                let epoch = &self.epochs[index];
                let is_last = index + 1 == self.epochs.len();
                (epoch, is_last && self.job.as_ref().is_none_or(|job| epoch.is_latest_of(job)))
            }
            Source::Latest => (self.job.as_ref()?, true),
            Source::Unrecorded => return Some(Sequel::Retry),
        };
        let went_idle = |job: &Snapshot| {
            job.status == Some(Status::Idle)
                || job.last_status == Some(Status::Idle)
                    && matches!(job.status, Some(Status::Held | Status::Removed))
        };
        match ad.stop {
            Some(Stop::RESTART) => Some(Sequel::Resume),
            _ => (!is_latest || self.job.as_ref().is_some_and(went_idle)).then_some(Sequel::Retry),
        }
    }

    /// False where it stands for all the earlier runs of a job that has no epoch records.
    fn is_one(&self, run: &Run) -> bool {
        run.source != Source::Unrecorded
            || self.epochs.iter().chain(&self.job).any(|ad| ad.previous_start == Some(run.start))
    }
}

fn runs(
    job: Option<&Snapshot>,
    job_host: Option<String>,
    epochs: &[Snapshot],
    hosts: Vec<Option<String>>,
) -> Vec<Run> {
    let run = |source, ad: &Snapshot, host| Run { source, start: ad.start, end: ad.end, host };
    let mut runs: Vec<Run> = (epochs.iter().zip(hosts).enumerate())
        .map(|(index, (epoch, host))| run(Source::Epoch(index), epoch, host))
        .collect();
    if let Some(job) = job
        && epochs.last().is_none_or(|last| !last.is_latest_of(job))
    {
        runs.push(run(Source::Latest, job, job_host));
    }
    for ad in epochs.iter().chain(job) {
        let Some(previous) = ad.previous_start else { continue };
        if epochs.iter().all(|epoch| epoch.start != previous) {
            let start = ad.first_start.filter(|_| epochs.is_empty()).unwrap_or(previous);
            runs.push(Run { source: Source::Unrecorded, start, end: Some(ad.start), host: None });
        }
    }
    runs
}

/// An attempt to ask about, as its worker saw it.
#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    pub job: JobId,
    /// HTCondor's `User`. A job with this number and another user is another job.
    pub user: String,
    /// HTCondor's name for the worker.
    pub machine: Option<String>,
    /// The slot's name without its host, such as `slot1_3`.
    pub slot: String,
    pub start: Timestamp,
    /// Of one that still runs, only [`Reply::parallel_run`] can be learnt.
    pub end: Option<AttemptEnd>,
    /// The start of the job's next attempt.
    pub next_start: Option<Timestamp>,
}
