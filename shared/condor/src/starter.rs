//! How an attempt ended, by the ad that the startd appends to `STARTD_HISTORY`.
//!
//! That ad is the job's own with the starter's updates laid over it. So it also holds what earlier
//! attempts left and what the owner set, and only attributes that the worker overwrote count.

use roost_model::Exit;

use crate::Ad;
use crate::attributes::Attributes;

/// The startd's `JobStatus` when a signal killed the starter.
const STARTER_KILLED: i64 = 3;
/// The starter's exit codes for a shadow that never came back, and for its own exceptions.
const STARTER_GAVE_UP: std::ops::RangeInclusive<i64> = 2..=4;
const PARALLEL_UNIVERSE: i64 = 11;
/// SIGQUIT, SIGKILL and SIGTERM: what HTCondor stops a job with.
const STOP_SIGNALS: [i32; 3] = [3, 9, 15];

/// Whether a job's ad is of the parallel universe, whose runs have a starter for each rank.
pub fn is_parallel(ad: &Ad) -> bool {
    is_parallel_in(ad)
}

pub(crate) fn is_parallel_in(ad: &impl Attributes) -> bool {
    ad.integer("JobUniverse") == Some(PARALLEL_UNIVERSE)
}

/// Up to HTCondor 24.7 the starter's ticket of execution (`ToE`) proves an exit of the job's own.
/// Later versions have none, and there such an exit is one with no sign of an interruption.
pub fn starter_exit(ad: &Ad) -> Exit {
    exit_in(ad)
}

pub(crate) fn exit_in(ad: &impl Attributes) -> Exit {
    if ad.integer("JobStatus") == Some(STARTER_KILLED) {
        return Exit::Lost;
    }
    let own_accord = fresh_ticket(ad);
    if own_accord == Some(true) {
        return own_exit(ad).unwrap_or(Exit::Interrupted);
    }
    let wait_status = ad.integer("StarterExitStatus").unwrap_or(0);
    if STARTER_GAVE_UP.contains(&(wait_status >> 8)) {
        return Exit::Lost;
    }
    if own_accord.is_some() || shows_interruption(ad) {
        return Exit::Interrupted;
    }
    match own_exit(ad) {
        Some(Exit::Signal(signal)) if STOP_SIGNALS.contains(&signal) => Exit::Interrupted,
        exit => exit.unwrap_or(Exit::Interrupted),
    }
}

/// Judges an ad with no fresh ticket. A worker's own evictions never had one.
fn shows_interruption(ad: &impl Attributes) -> bool {
    // The schedd deletes this before each attempt, so it is never stale.
    let vacated = ad.expression("VacateReasonCode").is_some();
    // Every starter without tickets reports this at the end. So this one had them, and gave none.
    let withheld_ticket = ad.expression("BytesSent").is_none();
    // The startd always overwrites these.
    let preempted = ["BadputCausedByPreemption", "BadputCausedByDraining"]
        .into_iter()
        .any(|name| ad.boolean(name) == Some(true));
    vacated || withheld_ticket || preempted
}

/// Whether the ticket is for an exit of the job's own, if it is dated when this process ended.
fn fresh_ticket(ad: &impl Attributes) -> Option<bool> {
    let ((when, own_accord), start) = (ad.ticket()?, ad.date("JobStartDate")?);
    // Both dates are rounded down to whole seconds.
    let dated_at_exit = (when.since(start).as_secs_f64() - ad.real("JobDuration")?).abs() <= 2.0;
    (when >= start && dated_at_exit).then_some(own_accord)
}

fn own_exit(ad: &impl Attributes) -> Option<Exit> {
    // Without a duration no process was reaped, and the exit attributes are an earlier attempt's.
    ad.real("JobDuration")?;
    stated_exit(ad)
}

/// The last exit that the ad knows of, unless the job exited to take a checkpoint.
pub(crate) fn stated_exit(ad: &impl Attributes) -> Option<Exit> {
    let (exit, attribute, checkpoint): (fn(i32) -> Exit, _, _) = match ad.boolean("ExitBySignal")? {
        true => (Exit::Signal, "ExitSignal", "SuccessCheckpointExitSignal"),
        false => (Exit::Code, "ExitCode", "SuccessCheckpointExitCode"),
    };
    let number = ad.integer(attribute)?;
    // A job that exits to take a checkpoint is started again in place, unless it is being stopped.
    if ad.integer(checkpoint) == Some(number) {
        return None;
    }
    number.try_into().ok().map(exit)
}
