//! What sleeping idle nodes would have saved on a trace, and what it would have cost in waiting.

mod bounds;
mod cluster;
mod live;
mod timeout;
mod usage;

use std::ops::Range;
use std::time::Duration;

use roost_core::power::Policy;
use roost_model::{Energy, Timestamp};

use super::{Curve, Job, Trace};
use cluster::{Cluster, Governor};
use live::Live;
use timeout::Timeout;
use usage::Usage;

pub use cluster::Machines;

/// Ten times the pool that one collector is built for.
pub const MAX_NODES: u32 = 100_000;

/// What one way of putting nodes to sleep drew, and the waiting that it added.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub energy: Energy,
    /// The mean, beyond that of the same replay with every node on.
    pub added_wait_seconds: f64,
    pub sleeps_per_node_day: f64,
    /// The most that one node slept in any 24 hours. The floor does not tell nodes apart.
    pub worst_node_day: Option<u32>,
    pub nodes_asleep: Curve,
}

/// A trace's jobs, each ready at its recorded start, on a pool.
pub struct Replay {
    jobs: Vec<Job>,
    machines: Machines,
    zero: Option<Timestamp>,
    /// From the first recorded start to the last recorded end.
    span: Range<Duration>,
    all_on: Usage,
}

impl Replay {
    /// The trace has a job, and none that is wider than the pool.
    pub fn new(trace: &Trace, machines: Machines) -> Self {
        let ready = |job: &Job| Job { submit: job.recorded_start(), wait: Duration::ZERO, ..*job };
        let mut jobs: Vec<Job> = trace.jobs.iter().map(ready).collect();
        jobs.sort_by_key(|job| job.submit);
        let end = jobs.iter().map(|job| job.submit + job.run).max().expect("the trace has a job");
        let span = jobs[0].submit..end;
        let all_on = Cluster::new(&jobs, machines, span.clone()).run(&mut Timeout::new(None));
        Self { jobs, machines, zero: trace.zero, span, all_on }
    }

    /// The time from the first recorded start to the last recorded end.
    pub fn span(&self) -> Duration {
        self.span.end - self.span.start
    }

    /// How much longer than the record the jobs take with every node on: a sign of too few nodes.
    pub fn overrun(&self) -> Duration {
        self.all_on.end - self.span.end
    }

    /// The baseline for savings, in which no node sleeps and no job waits longer.
    pub fn always_on(&self) -> Outcome {
        self.outcome(Usage::over(self.span.clone()), 0.0)
    }

    /// Just enough nodes are awake, with free transitions and migration. No policy reaches it.
    pub fn floor(&self) -> Outcome {
        self.outcome(bounds::floor(&self.jobs, self.machines, self.span.clone()), 0.0)
    }

    /// A node sleeps after `idle_for`, and is woken the moment a job needs it.
    pub fn timeout(&self, idle_for: Duration) -> Outcome {
        self.under(&mut Timeout::new(Some(idle_for)))
    }

    /// The collector's own planner decides, and sees the queue every `poll`.
    pub fn roost(&self, policy: Policy, poll: Duration) -> Outcome {
        self.brokered(policy, poll, Duration::ZERO)
    }

    /// The same behind a broker, with every job at normal priority: while any node is awake, none
    /// is woken for a job until it has waited for `normal_wait`.
    pub fn brokered(&self, policy: Policy, poll: Duration, normal_wait: Duration) -> Outcome {
        let Self { machines, zero, .. } = *self;
        self.under(&mut Live::new(policy, poll, normal_wait, machines, zero, self.span.start))
    }

    fn under(&self, governor: &mut impl Governor) -> Outcome {
        let usage = Cluster::new(&self.jobs, self.machines, self.span.clone()).run(governor);
        let added = usage.waited.as_secs_f64() - self.all_on.waited.as_secs_f64();
        self.outcome(usage, added / self.jobs.len() as f64)
    }

    fn outcome(&self, usage: Usage, added_wait_seconds: f64) -> Outcome {
        let Machines { nodes, cores, idle, full, asleep, .. } = self.machines;
        let node_time = (usage.end - self.span.start) * nodes;
        let busy = self.jobs.iter().map(|job| job.run * job.cpus).sum::<Duration>() / cores;
        let work = (full * busy).saturating_sub(idle * busy);
        Outcome {
            energy: idle * (node_time - usage.asleep) + asleep * usage.asleep + work,
            added_wait_seconds,
            sleeps_per_node_day: usage.sleeps as f64 / node_time.div_duration_f64(usage::DAY),
            worst_node_day: usage.worst_node_day,
            nodes_asleep: usage.nodes_asleep,
        }
    }
}

impl Outcome {
    /// Negative if it uses more than `baseline`.
    pub fn saving_percent(&self, baseline: &Self) -> f64 {
        100.0 * (1.0 - self.energy.joules() / baseline.energy.joules())
    }
}
