//! Traces, and their replay under the schedulers and the power policies.

mod limits;
mod power;
mod reading;
mod report;
mod schedule;

use std::time::Duration;

use roost_sim::trace::Job;

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn job(submit: u64, run: u64, cpus: u32) -> Job {
    let (submit, wait, run) = (seconds(submit), Duration::ZERO, seconds(run));
    Job { submit, wait, run, cpus, estimate: None, user: None }
}
