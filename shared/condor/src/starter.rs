//! How an attempt ended, by the ad that the startd appends to `STARTD_HISTORY`.
//!
//! That ad is the job's own with the starter's updates laid over it. So it also holds what earlier
//! attempts left and what the owner set, and only attributes that the worker overwrote count.

use roost_model::Exit;

use crate::Ad;

/// The startd's `JobStatus` when a signal killed the starter.
const STARTER_KILLED: i64 = 3;
/// The starter's exit codes for a shadow that never came back, and for its own exceptions.
const STARTER_GAVE_UP: std::ops::RangeInclusive<i64> = 2..=4;

/// Up to HTCondor 24.7, [`Exit::Code`] and [`Exit::Signal`] are proven by the starter's ticket of
/// execution (`ToE`). Later versions have none, and there they mean only that the starter was
/// given no reason to stop the job.
pub fn starter_exit(ad: &Ad) -> Exit {
    if ad.integer("JobStatus") == Some(STARTER_KILLED) {
        return Exit::Lost;
    }
    let ticket = fresh_ticket(ad);
    if let Some(ticket) = &ticket
        && ticket.string("How").as_deref() == Some("OF_ITS_OWN_ACCORD")
    {
        return own_exit(ad).unwrap_or(Exit::Interrupted);
    }
    // Every startd without tickets writes this wait status.
    let Some(status) = ad.integer("StarterExitStatus") else { return Exit::Interrupted };
    if STARTER_GAVE_UP.contains(&(status >> 8)) {
        return Exit::Lost;
    }
    // The schedd deletes the vacate reason before each attempt, so it is never stale.
    if ticket.is_some() || ad.expression("VacateReasonCode").is_some() {
        return Exit::Interrupted;
    }
    own_exit(ad).unwrap_or(Exit::Interrupted)
}

/// The ticket, if it is dated when this attempt's process ended.
fn fresh_ticket(ad: &Ad) -> Option<Ad> {
    let ticket = ad.nested("ToE")?;
    let (when, start) = (ticket.real("When")?, ad.real("JobStartDate")?);
    // Both dates are rounded down to whole seconds.
    let dated_at_exit = (when - start - ad.real("JobDuration")?).abs() <= 2.0;
    (when >= start && dated_at_exit).then_some(ticket)
}

fn own_exit(ad: &Ad) -> Option<Exit> {
    // Without a duration no process was reaped, and the exit attributes are an earlier attempt's.
    ad.real("JobDuration")?;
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
