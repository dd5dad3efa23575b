//! How much of HTCondor's concurrency limits and quotas is free over time.

use roost_model::{Period, Timestamp};
use roost_terms::agreement::Cap;

use super::capacity::with;
use super::request::Hold;
use super::{Node, Request};
use crate::agreements::sla::Profile;

/// What is left of `cap` beside the running jobs and other agreements' `holds`.
pub(super) fn free(cap: &Cap, holds: &[Hold], now: Timestamp) -> Profile {
    let (mut free, mut booked) = (Profile::constant(cap.most), 0u64);
    for hold in holds.iter().filter(|hold| hold.cap == cap.name) {
        free.take(hold.period, hold.amount);
        booked = booked.saturating_add(if hold.period.contains(now) { hold.amount } else { 0 });
    }
    // Booked jobs are among the running ones, and are not counted twice.
    for &(until, amount) in cap.in_use.iter().filter(|(until, _)| *until > now) {
        let counted = booked.min(amount);
        booked -= counted;
        free.take(Period::new(now, until), amount - counted);
    }
    free
}

/// Why one of the tasks could not run even in an empty pool.
pub(super) fn obstacle(request: &Request, nodes: &[&Node], cpus: Option<u32>) -> Option<String> {
    let whole = |amount: u64| amount as f64 / Cap::UNIT as f64;
    let tasks = request.tasks.iter().enumerate().filter(|(_, task)| task.count > 0);
    for (index, task) in tasks {
        let (size, (_, slots)) = (with(task.size, cpus), request.limits.runs(index, task.count));
        if slots > 1 {
            let room: u64 = nodes.iter().map(|node| node.size.holds(size)).sum();
            if room < slots.into() {
                return Some(format!(
                    "the parallel job needs {slots} slots at once, and the workers that would run \
                     it have {room}"
                ));
            }
        }
        for cap in &request.limits.caps {
            let taken = cap.taken_by(index, slots, size.cpus);
            if taken > cap.most {
                let (name, most, taken) = (&cap.name, whole(cap.most), whole(taken));
                return Some(format!("{name} is {most}, and one job needs {taken}"));
            }
        }
    }
    None
}
