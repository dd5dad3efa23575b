//! The two policies that need no replay: sleeping nothing, and the most that sleeping could save.

use super::Machines;
use super::usage::Usage;
use crate::trace::Job;

/// Runs the jobs at their recorded times on the nodes that draw least for a core. With `sleeps`,
/// just the nodes that would hold the busy cores are awake.
pub(super) fn as_recorded(
    jobs: &[Job],
    machines: &Machines,
    sleeps: bool,
    mut usage: Usage,
) -> Usage {
    let changes = jobs.iter().flat_map(|job| {
        [(job.submit, i64::from(job.cpus)), (job.submit + job.run, -i64::from(job.cpus))]
    });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_unstable();
    let mut kinds: Vec<_> = machines.kinds.iter().enumerate().collect();
    kinds.sort_by(|a, b| a.1.watts_per_core().total_cmp(&b.1.watts_per_core()));
    usage.worst_node_day = usage.worst_node_day.filter(|_| !sleeps);
    let (mut busy, mut were_asleep) = (0, 0);
    for pair in changes.windows(2) {
        let ((since, change), (until, _)) = (pair[0], pair[1]);
        busy += change;
        if until == since {
            continue;
        }
        let (mut left, mut are_asleep) = (busy.unsigned_abs(), 0);
        usage.bill.watts = 0.0;
        for (place, &(at, kind)) in kinds.iter().enumerate() {
            let (nodes, cores) = (u64::from(kind.nodes), u64::from(kind.cores));
            // A record may have more cores busy than the pool has.
            let taken = if place + 1 == kinds.len() { left } else { left.min(nodes * cores) };
            let asleep =
                if sleeps { nodes.saturating_sub(taken.div_ceil(cores)) as u32 } else { 0 };
            usage.add_sleep(at, since..until, asleep);
            usage.active[at] += (until - since) * taken as u32;
            usage.bill.watts += kind.asleep.get() * f64::from(asleep)
                + kind.idle.get() * f64::from(kind.nodes - asleep)
                + (kind.full.get() - kind.idle.get()) * taken as f64 / cores as f64;
            (left, are_asleep) = (left - taken, are_asleep + asleep);
        }
        usage.bill.advance(until);
        usage.sleeps += u64::from(are_asleep.saturating_sub(were_asleep));
        were_asleep = are_asleep;
    }
    usage
}
