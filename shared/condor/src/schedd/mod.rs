//! Asks a schedd why attempts ended. A worker cannot tell an eviction from a hold or a removal,
//! and does not learn what the schedd made of an exit.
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

use roost_model::matching::MAX_SKEW;
use roost_model::{JobId, Outcome, Sequel, Timestamp};

use crate::attributes::Attributes;
use crate::outcome::Certainty;
use crate::{Ad, is_parallel};
use decide::{Decision, decide};
use query::{Query, QueryError};

pub use decide::Subject;
#[cfg(feature = "past")]
pub(crate) use query::{ALL_ADS, history};
pub use query::{MAX_JOBS_PER_QUERY, MAX_SCANNED_ADS};

/// What a schedd said about one attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    pub answer: Answer,
    /// If the attempt is a rank of a parallel job, when the schedd began their run.
    pub parallel_run: Option<Timestamp>,
}

/// What the schedd says became of an attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// Final. Where the schedd has no record of the attempt, this is the worker's own outcome.
    Settled(Outcome),
    /// Final too: the attempt completed, and its job went back to the queue.
    Requeued(Sequel),
    /// The schedd has not seen the attempt end. After a lost connection that can take as long as
    /// the job's lease, 40 minutes by default, and a rank waits for the rest of its run.
    Later,
    /// The schedd could not be asked, for this reason.
    Unreachable(String),
}

impl From<Decision> for Reply {
    fn from(Decision { certainty, sequel, parallel_run }: Decision) -> Self {
        let answer = match certainty {
            Certainty::Open => Answer::Later,
            Certainty::Proven(outcome) | Certainty::Likely(outcome) => match (outcome, sequel) {
                (Outcome::Completed, Some(sequel)) => Answer::Requeued(sequel),
                _ => Answer::Settled(outcome),
            },
        };
        Self { answer, parallel_run }
    }
}

/// Gives one reply for each attempt, in order.
///
/// It runs at most five tools for every [`MAX_JOBS_PER_QUERY`] attempts, and none after the first
/// that fails.
pub fn ask(schedd: &str, attempts: &[Subject]) -> Vec<Reply> {
    ask_through(attempts, |query, jobs| query.run(schedd, jobs))
}

fn ask_through(
    attempts: &[Subject],
    mut run: impl FnMut(Query, &BTreeSet<JobId>) -> Result<Vec<Ad>, QueryError>,
) -> Vec<Reply> {
    let mut replies = Vec::with_capacity(attempts.len());
    for batch in attempts.chunks(MAX_JOBS_PER_QUERY) {
        match settle(batch, &mut run) {
            Ok(more) => replies.extend(more),
            Err(error) => {
                let answer = Answer::Unreachable(error.to_string());
                replies.resize(attempts.len(), Reply { answer, parallel_run: None });
                break;
            }
        }
    }
    replies
}

fn settle(
    batch: &[Subject],
    run: &mut impl FnMut(Query, &BTreeSet<JobId>) -> Result<Vec<Ad>, QueryError>,
) -> Result<Vec<Reply>, QueryError> {
    let mut jobs = BTreeMap::new();
    look_up(batch.iter().map(|attempt| attempt.job).collect(), &mut jobs, run)?;
    // All the jobs of a parallel cluster run as one. Only the first has that run's records, and the
    // others leave the queue with no ad in the history.
    let first = |job: JobId| JobId { proc: 0, ..job };
    let is_later =
        |job: &JobId| job.proc > 0 && jobs.get(job).is_none_or(|ads| ads.iter().any(is_parallel));
    let firsts = batch.iter().map(|attempt| attempt.job).filter(is_later).map(first).collect();
    look_up(firsts, &mut jobs, run)?;
    let recorded_as = |&Subject { job, .. }: &Subject| {
        let ads = jobs.get(&first(job));
        if ads.is_some_and(|ads| ads.iter().any(is_parallel)) { first(job) } else { job }
    };
    let ids: Vec<JobId> = batch.iter().map(recorded_as).collect();

    let decision = |(attempt, id): (&Subject, &JobId), epochs: &BTreeMap<JobId, Vec<Ad>>| {
        let job = jobs.get(id).and_then(|ads| ads.first());
        decide(attempt, job, epochs.get(id).map_or(&[], Vec::as_slice))
    };
    let mut epochs = BTreeMap::new();
    let unproven: Vec<(&Subject, &JobId)> = (batch.iter().zip(&ids))
        .filter(|&asked| matches!(decision(asked, &epochs).certainty, Certainty::Likely(_)))
        .collect();
    if let Some(earliest) = unproven.iter().map(|(attempt, _)| attempt.start).min() {
        let wanted = unproven.iter().map(|&(_, &id)| id).collect();
        epochs = by_job(run(Query::Epochs { since: earliest - MAX_SKEW }, &wanted)?);
    }
    Ok(batch.iter().zip(&ids).map(|asked| decision(asked, &epochs).into()).collect())
}

/// Adds to `jobs` the ads of those `wanted` that it lacks.
fn look_up(
    mut wanted: BTreeSet<JobId>,
    jobs: &mut BTreeMap<JobId, Vec<Ad>>,
    run: &mut impl FnMut(Query, &BTreeSet<JobId>) -> Result<Vec<Ad>, QueryError>,
) -> Result<(), QueryError> {
    // A job moves from the queue to the history, so in this order it is in one of them.
    for query in [Query::Queue, Query::History] {
        wanted.retain(|job| !jobs.contains_key(job));
        if !wanted.is_empty() {
            jobs.append(&mut by_job(run(query, &wanted)?));
        }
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
