//! Asks a schedd why attempts ended. A worker cannot tell an eviction from a hold or a removal.
//!
//! A job's own ad explains its latest run and only counts the rest, so ask soon after an attempt
//! ends. Once the job has run again, the epoch history explains the earlier runs. HTCondor keeps
//! one by default from 23.10. Before that, an earlier run reads as held if the job was held at
//! least once for every such run, and as evicted if not.
//!
//! This drop-in on the submit host turns the epoch history on, and leaves a site's own alone:
//!
//! ```text
//! if ! defined JOB_EPOCH_HISTORY
//!   JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
//! endif
//! ```
//!
//! The caller needs READ access to the schedd, and nothing else.

mod decide;
mod query;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use roost_model::{Exit, JobId, Outcome, Timestamp};

use crate::Ad;
use crate::attributes::Attributes;
use crate::ending::Verdict;
use decide::{MAX_SKEW, decide};
use query::{Query, QueryError};

#[cfg(feature = "past")]
pub(crate) use query::history;
pub use query::{MAX_JOBS_PER_QUERY, MAX_SCANNED_ADS};

/// An attempt that has ended, as its worker saw it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ended {
    pub job: JobId,
    /// HTCondor's `User`. A job with this number and another user is another job.
    pub user: String,
    /// HTCondor's name for the worker.
    pub machine: Option<String>,
    /// The slot's name without its host, such as `slot1_3`.
    pub slot: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub exit: Exit,
    /// The start of the job's next attempt.
    pub next_start: Option<Timestamp>,
}

impl Ended {
    /// An exit of the job's own needs no query, unless the job ran again: a worker with no ticket
    /// of execution can mistake a job that caught its vacate signal for one that finished.
    pub fn is_in_doubt(&self) -> bool {
        !self.exited() || self.next_start.is_some()
    }

    fn exited(&self) -> bool {
        matches!(self.exit, Exit::Code(_) | Exit::Signal(_))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// Final. Where the schedd has no record of the attempt, this is the worker's own outcome.
    Settled(Outcome),
    /// The schedd has not seen the attempt end. After a lost connection that can take as long as
    /// the job's lease, 40 minutes by default.
    Later,
    /// The schedd could not be asked, for this reason.
    Unreachable(String),
}

/// Gives one answer for each attempt, in order.
///
/// It runs at most three tools for every [`MAX_JOBS_PER_QUERY`] attempts in doubt, and none after
/// the first that fails.
pub fn ask(schedd: &str, attempts: &[Ended]) -> Vec<Answer> {
    ask_through(attempts, |query, jobs| query.run(schedd, jobs))
}

fn ask_through(
    attempts: &[Ended],
    mut run: impl FnMut(Query, &BTreeSet<JobId>) -> Result<Vec<Ad>, QueryError>,
) -> Vec<Answer> {
    let mut answers: Vec<Answer> =
        attempts.iter().map(|attempt| Answer::Settled(attempt.exit.into())).collect();
    let mut doubts: Vec<(&Ended, &mut Answer)> =
        attempts.iter().zip(&mut answers).filter(|(attempt, _)| attempt.is_in_doubt()).collect();
    let mut failure = None;
    for batch in doubts.chunks_mut(MAX_JOBS_PER_QUERY) {
        if failure.is_none() {
            failure = settle(batch, &mut run).err().map(|error| error.to_string());
        }
        if let Some(why) = &failure {
            batch.iter_mut().for_each(|(_, answer)| **answer = Answer::Unreachable(why.clone()));
        }
    }
    answers
}

fn settle(
    batch: &mut [(&Ended, &mut Answer)],
    run: &mut impl FnMut(Query, &BTreeSet<JobId>) -> Result<Vec<Ad>, QueryError>,
) -> Result<(), QueryError> {
    // A job moves from the queue to the history, so in this order it is in one of them.
    let mut wanted: BTreeSet<JobId> = batch.iter().map(|(attempt, _)| attempt.job).collect();
    let mut jobs = by_job(run(Query::Queue, &wanted)?);
    wanted.retain(|job| !jobs.contains_key(job));
    if !wanted.is_empty() {
        jobs.append(&mut by_job(run(Query::History, &wanted)?));
    }
    let verdict = |attempt: &Ended, epochs: &BTreeMap<JobId, Vec<Ad>>| {
        let job = jobs.get(&attempt.job).and_then(|ads| ads.first());
        decide(attempt, job, epochs.get(&attempt.job).map_or(&[], Vec::as_slice))
    };

    let mut epochs = BTreeMap::new();
    let unproven: Vec<&Ended> = (batch.iter().map(|(attempt, _)| *attempt))
        .filter(|attempt| matches!(verdict(attempt, &epochs), Verdict::Likely(_)))
        .collect();
    if let Some(earliest) = unproven.iter().map(|attempt| attempt.start).min() {
        let wanted = unproven.iter().map(|attempt| attempt.job).collect();
        epochs = by_job(run(Query::Epochs { since: earliest - MAX_SKEW }, &wanted)?);
    }
    for (attempt, answer) in batch {
        **answer = match verdict(attempt, &epochs) {
            Verdict::Proven(outcome) | Verdict::Likely(outcome) => Answer::Settled(outcome),
            Verdict::Open => Answer::Later,
        };
    }
    Ok(())
}

/// Keeps the tools' order, which is newest first.
fn by_job(ads: Vec<Ad>) -> BTreeMap<JobId, Vec<Ad>> {
    let mut jobs: BTreeMap<JobId, Vec<Ad>> = BTreeMap::new();
    for ad in ads {
        if let Some(job) = ad.job_id() {
            jobs.entry(job).or_default().push(ad);
        }
    }
    jobs
}
