//! Why a run ended, by the schedd's ads: the job's own (`job`) and its epoch records.

use roost_model::Outcome::{self, Completed, Evicted, Held, Lost, Removed};

use crate::snapshot::{Snapshot, Status, Stop};

/// A run's outcome, and how well the ads bear it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Certainty {
    Proven(Outcome),
    /// The simplest story that fits the job's counters.
    Likely(Outcome),
    /// The schedd has not seen the run end.
    Open,
}

/// The run that the job's own ad describes. `epoch` is that run's record.
pub(crate) fn of_latest(job: &Snapshot, epoch: Option<&Snapshot>) -> Certainty {
    if epoch.is_some_and(|epoch| epoch.stop.is_none()) {
        return Certainty::Proven(Completed);
    }
    let stop = epoch.map_or(job.stop, |epoch| epoch.stop);
    match (job.last_status, job.status, stop) {
        (_, Some(Status::Running), _) => Certainty::Open,
        // A job whose output was spooled is removed once that has been fetched.
        (_, Some(Status::Completed), _) | (Some(Status::Completed), _, _) => {
            Certainty::Proven(Completed)
        }
        (_, _, Some(Stop::Was(outcome @ (Lost | Completed)))) => Certainty::Proven(outcome),
        (Some(Status::Running), Some(Status::Held), _) => Certainty::Proven(Held),
        // It may have been held as it exited, and released or removed since.
        (_, _, None) if job.own_exit && held_out_of_run(job, epoch) => Certainty::Likely(Completed),
        (_, _, None) if job.own_exit => Certainty::Proven(Completed),
        (Some(Status::Running), Some(Status::Removed), _) => Certainty::Proven(Removed),
        (_, _, Some(Stop::Was(outcome))) => Certainty::Proven(outcome),
        (Some(Status::Running), _, Some(Stop::Unexplained)) => Certainty::Proven(Evicted),
        (_, _, Some(Stop::Unexplained)) if held_out_of_run(job, epoch) => Certainty::Likely(Held),
        (_, _, Some(Stop::Unexplained)) => Certainty::Likely(Evicted),
        // No shadow recorded a stop: it held the job itself, saw it exit, or died.
        (_, _, None) if job.exceptions > 0 => Certainty::Likely(Lost),
        (_, _, None) if held_out_of_run(job, epoch) => Certainty::Likely(Held),
        (_, _, None) if job.completions > 0 => Certainty::Likely(Completed),
        (_, _, None) => Certainty::Likely(Lost),
    }
}

/// Whether the job has a hold that is not known to have come before its latest run or after it.
fn held_out_of_run(job: &Snapshot, epoch: Option<&Snapshot>) -> bool {
    let held_while_idle = (job.last_status, job.status) == (Some(Status::Idle), Some(Status::Held));
    let went_idle = job.last_status == Some(Status::Running);
    let others = epoch.map_or(0, |epoch| epoch.holds).saturating_add(held_while_idle.into());
    !went_idle && job.holds > others
}

/// The run of `epochs[index]`, where `epochs` holds one record for each run, in order.
pub(crate) fn of_recorded(epochs: &[Snapshot], index: usize, job: Option<&Snapshot>) -> Certainty {
    let (run, next) = (&epochs[index], epochs.get(index + 1));
    if let Some(job) = job.filter(|job| next.is_none() && run.is_latest_of(job)) {
        return of_latest(job, Some(run));
    }
    match run.stop {
        None => Certainty::Proven(Completed),
        Some(Stop::Was(outcome)) => Certainty::Proven(outcome),
        // A job that ran again was not removed.
        Some(Stop::Unexplained) => match next.map(|next| next.holds).or(job.map(earlier_holds)) {
            Some(holds) if holds > run.holds => Certainty::Proven(Held),
            Some(_) => Certainty::Proven(Evicted),
            None => Certainty::Likely(Evicted),
        },
    }
}

/// An interrupted run before the latest, with no record of its own. The job's ad counts holds and
/// exceptions but does not date them, so they tell only when there are enough for every such run.
pub(crate) fn of_unrecorded(job: &Snapshot, epochs_are_kept: bool) -> Outcome {
    let earlier = match job.previous_start == job.first_start {
        true => 1,
        // The count of starts can lag a run behind its dates.
        false => job.starts.saturating_sub(job.executing.is_some().into()).max(2),
    };
    let interrupted = earlier.saturating_sub(earlier_completions(job)).max(1);
    // Only a shadow that dies leaves no epoch record.
    if job.exceptions >= interrupted || (epochs_are_kept && job.exceptions > 0) {
        Lost
    } else if earlier_holds(job) >= interrupted {
        Held
    } else {
        Evicted
    }
}

/// How many runs before the latest ran to their own exit.
pub(crate) fn earlier_completions(job: &Snapshot) -> u32 {
    // The schedd does not count a restart among the completions.
    let latest =
        of_latest(job, None) == Certainty::Proven(Completed) && job.stop != Some(Stop::RESTART);
    job.completions.saturating_sub(latest.into())
}

/// The job's holds, less the one that is known to have come since its latest run began.
fn earlier_holds(job: &Snapshot) -> u32 {
    let since = [job.status, job.last_status].contains(&Some(Status::Held))
        || job.stop == Some(Stop::Was(Held));
    job.holds.saturating_sub(since.into())
}
