//! The most that sleeping could save.

use std::ops::Range;
use std::time::Duration;

use super::Machines;
use super::usage::Usage;
use crate::trace::Job;

/// Keeps awake just the nodes that would hold the cores that were busy in the record.
pub(super) fn floor(jobs: &[Job], machines: Machines, span: Range<Duration>) -> Usage {
    let changes = jobs.iter().flat_map(|job| {
        [(job.submit, i64::from(job.cpus)), (job.submit + job.run, -i64::from(job.cpus))]
    });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_unstable();
    let mut usage = Usage { worst_node_day: None, ..Usage::over(span) };
    let (mut busy, mut were_asleep) = (0, 0);
    for pair in changes.windows(2) {
        let ((since, change), (until, _)) = (pair[0], pair[1]);
        busy += change;
        if until > since {
            let needed = busy.unsigned_abs().div_ceil(machines.cores.into());
            let asleep = u64::from(machines.nodes).saturating_sub(needed) as u32;
            usage.add_sleep(since..until, asleep);
            usage.sleeps += u64::from(asleep.saturating_sub(were_asleep));
            were_asleep = asleep;
        }
    }
    usage
}
