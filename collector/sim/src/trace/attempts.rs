//! Makes a trace of attempts, from HTCondor's records or from a ledger. Each attempt is one job.

use std::collections::HashMap;
use std::time::Duration;

use roost_condor::past::{Past, Reader, SpillError};
use roost_core::accounts::AttemptAccount;
use roost_model::{JobId, Timestamp};

use super::{Job, Trace};

/// The fields are in the order that puts a job's attempts together, the earliest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    /// Its schedd and number.
    job: Option<(Option<u32>, JobId)>,
    submitted: Option<Timestamp>,
    start: Timestamp,
    duration: Duration,
    cores: u32,
    user: Option<u32>,
    /// Which of its job's attempts it is. The nodes of a parallel job's run share one.
    number: Option<u64>,
}

/// Gathers attempts for a trace, and counts those that cannot be in one.
#[derive(Debug, Default)]
pub struct Attempts {
    runs: Vec<Run>,
    schedds: Numbers,
    users: Numbers,
    unfinished: u64,
    untold: u64,
}

/// Numbers names from 1, in the order in which they come.
#[derive(Debug, Default)]
struct Numbers(HashMap<String, u32>);

impl Numbers {
    fn of(&mut self, name: &str) -> u32 {
        let (known, next) = (self.0.get(name).copied(), self.0.len() as u32 + 1);
        known.unwrap_or_else(|| *self.0.entry(name.to_owned()).or_insert(next))
    }
}

pub(super) fn of_reader(reader: Reader) -> Result<Trace, SpillError> {
    let mut all = Attempts::default();
    let warnings = reader.finish_by_job(|past| all.add_past(past))?;
    let mut trace = all.into_trace();
    trace.warnings.splice(..0, warnings.iter().map(ToString::to_string));
    Ok(trace)
}

impl Attempts {
    fn add_past(&mut self, past: Past) {
        self.untold += past.untold.iter().map(|untold| u64::from(untold.attempts)).sum::<u64>();
        for attempt in past.attempts {
            let (job, start) = (attempt.job, attempt.start);
            let Some(end) = attempt.end else {
                self.unfinished += 1;
                continue;
            };
            self.runs.push(Run {
                job: Some((job.schedd.map(|name| self.schedds.of(&name)), job.id)),
                submitted: job.submitted,
                start,
                duration: end.since(start),
                cores: attempt.requested_cores.or(attempt.provisioned_cores).unwrap_or(1),
                user: job.user.map(|name| self.users.of(&name)),
                number: Some(attempt.number.into()),
            });
        }
    }

    /// Takes one of a ledger's attempts, metered or imported.
    pub fn add(&mut self, account: &AttemptAccount) {
        let (attempt, job) = (&account.attempt, account.attempt.job.as_ref());
        match (account.logged().and_then(|logged| logged.untold), &attempt.end) {
            (Some(untold), _) => self.untold += u64::from(untold),
            (None, None) => self.unfinished += 1,
            (None, Some(end)) => self.runs.push(Run {
                job: job.map(|job| (Some(self.schedds.of(&job.schedd)), job.id)),
                submitted: job.and_then(|job| job.submitted),
                start: attempt.start,
                duration: end.duration,
                cores: job.map_or(1, |job| job.cores),
                user: job.map(|job| self.users.of(&job.user)),
                number: account.number(),
            }),
        }
    }

    /// Joins the ranks of a parallel run into one job, and skips attempts with no run time.
    pub fn into_trace(mut self) -> Trace {
        self.runs.sort_unstable();
        self.runs.dedup_by(|node, run| {
            let key = |run: &Run| Some((run.job?, run.submitted, run.user, run.number?));
            let is_one_run = key(node).is_some()
                && key(node) == key(run)
                && node.start < run.start + run.duration;
            if is_one_run {
                run.duration = run.duration.max((node.start + node.duration).since(run.start));
                run.cores = run.cores.max(1).saturating_add(node.cores.max(1));
            }
            is_one_run
        });
        let first_seen = |run: &Run| run.submitted.unwrap_or(run.start).min(run.start);
        let zero = self.runs.iter().map(first_seen).min();
        let mut trace = Trace { zero, ..Trace::default() };
        let mut last: Option<Run> = None;
        for &run in &self.runs {
            // A job's later attempt has waited only since the one before it ended.
            let earlier = (last.replace(run))
                .filter(|last| run.job.is_some() && last.job == run.job)
                .filter(|last| last.submitted == run.submitted);
            let queued = earlier.map_or(first_seen(&run), |last| last.start + last.duration);
            let queued = queued.min(run.start);
            trace.jobs.extend((!run.duration.is_zero()).then(|| Job {
                submit: queued.since(zero.unwrap_or(queued)),
                wait: run.start.since(queued),
                run: run.duration,
                cpus: run.cores.max(1),
                estimate: None,
                user: run.user,
            }));
        }
        trace.jobs.sort_by_key(|job| job.submit);
        trace.skip((self.runs.len() - trace.jobs.len()) as u64, "having no run time");
        trace.skip(self.unfinished, "attempts with no known end");
        trace.skip(self.untold, "earlier attempts, of which a history gives no dates");
        trace
    }
}
