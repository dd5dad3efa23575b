//! Tells a broker its jobs' energy so far, and whether that is their total.

use std::path::Path;

use roost_core::accounts::{AttemptAccount, Audit};
use roost_link::broker::{Answer, JobEnergy, MAX_ENERGIES, QueuedJob};
use roost_model::{Outcome, Period};
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::JobState;

use super::host::Host;

/// A total may lack one part in so many of its time, since HTCondor and the agent each time an
/// attempt by a clock of their own.
const PARTS: u32 = 1000;

pub(super) fn answer(data_dir: &Path, host: &Host, jobs: &[QueuedJob]) -> Answer {
    if jobs.len() > MAX_ENERGIES {
        return Answer::Invalid(format!("ask for at most {MAX_ENERGIES} jobs at once"));
    }
    so_far(data_dir, host, jobs)
        .map_or_else(|error| Answer::Failed(error.to_string()), Answer::Energy)
}

fn so_far(data_dir: &Path, host: &Host, jobs: &[QueuedJob]) -> Result<Vec<JobEnergy>, LedgerError> {
    let mut ledger = Ledger::open(data_dir)?;
    let (snapshot, mut energies) = (ledger.snapshot()?, Vec::new());
    for queued @ QueuedJob { job, user, submitted, .. } in jobs {
        let attempts = snapshot.attempts_during(*job, &host.schedd, user, (*submitted, None))?;
        let sum: Audit = attempts.iter().filter_map(|one| one.audit(Period::ALL)).sum();
        if sum.quality.is_some() {
            let is_total = is_whole(queued, &attempts) && sum.unknown <= sum.seconds / PARTS;
            energies.push(JobEnergy {
                job: *job,
                facility_joules: sum.facility.joules(),
                is_total,
            });
        }
    }
    Ok(energies)
}

/// Whether these are all the attempts that the job will ever have, each with its end. A worker's
/// records may come late, and a worker may have no agent.
fn is_whole(job: &QueuedJob, attempts: &[AttemptAccount]) -> bool {
    let last_start = attempts.iter().map(|one| one.attempt.start).max();
    let is_the_end = |one: &AttemptAccount| {
        one.outcome() == Outcome::Completed && Some(one.extent().until) >= last_start
    };
    let has_ended = match job.state {
        JobState::Completed => attempts.iter().any(is_the_end),
        state => state == JobState::Removed,
    };
    let starts: u64 = attempts.iter().map(|one| one.attempts().max(1)).sum();
    has_ended
        && starts >= job.starts.into()
        && attempts.iter().all(|one| one.outcome() != Outcome::Running)
}
