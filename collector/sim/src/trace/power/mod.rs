//! What sleep, lower clocks and a limit would have saved on a trace, and what they would have cost
//! in waiting and in work.

mod agents;
mod bill;
mod bounds;
mod cluster;
mod live;
mod machines;
mod node;
mod table;
mod timeout;
mod usage;

use std::ops::Range;
use std::time::Duration;

use roost_core::accounts::Audit;
use roost_core::power::{Mode, Planner, Policy};
use roost_model::{Energy, Timestamp};

use super::{Curve, Job, Trace};
use agents::Agents;
use bill::Bill;
use cluster::{Cluster, Governor};
use live::Live;
use timeout::Timeout;
use usage::Usage;

pub use bill::Scenario;
pub use machines::{Kind, Machines};
pub use table::{Fault, Figures, read_machines};

/// Ten times the pool that one collector is built for.
pub const MAX_NODES: u32 = 100_000;
/// Time zero of a trace with no date: a Monday, at midnight UTC.
const UNDATED: Timestamp = Timestamp::from_seconds(946_857_600);

const NO_LIMIT: &str = "only a limit keeps jobs from ending";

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
    /// The energy at the PUE, price and carbon intensity of its time.
    pub audit: Audit,
    /// The share of the work that was still to do when the replay with every node on had ended.
    pub work_lost_percent: f64,
    /// How much longer the jobs held their cores than in the record.
    pub slowdown_percent: f64,
    /// The time for which the draw was over 2% above a limit that held.
    pub over_limit: Duration,
}

/// A trace's jobs, each ready at its recorded start, on a pool.
pub struct Replay {
    jobs: Vec<Job>,
    machines: Machines,
    scenario: Scenario,
    zero: Timestamp,
    /// From the first recorded start to the last recorded end.
    span: Range<Duration>,
    all_on: Usage,
}

impl Replay {
    /// The trace has a job, and none that is wider than the pool.
    pub fn new(trace: &Trace, machines: Machines, scenario: Scenario) -> Self {
        let ready = |job: &Job| Job { submit: job.recorded_start(), wait: Duration::ZERO, ..*job };
        let mut jobs: Vec<Job> = trace.jobs.iter().map(ready).collect();
        jobs.sort_by_key(|job| job.submit);
        let end = jobs.iter().map(|job| job.submit + job.run).max().expect("the trace has a job");
        let span = jobs[0].submit..end;
        let zero = trace.zero.filter(|&zero| zero > Timestamp::MIN).unwrap_or(UNDATED);
        let bill = Bill::new(scenario.clone(), zero, span.start);
        let usage = Usage::over(span.clone(), machines.kinds.len(), Duration::MAX, bill);
        let all_on = Cluster::new(&jobs, &machines, span.start, usage).run(&mut Timeout::new(None));
        Self { all_on: all_on.expect(NO_LIMIT), jobs, machines, scenario, zero, span }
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
        let usage = match self.machines.kinds.len() {
            1 => bounds::as_recorded(&self.jobs, &self.machines, false, self.usage()),
            // What a job draws depends on where it lands.
            _ => self.all_on.clone(),
        };
        self.outcome(usage, 0.0)
    }

    /// Just enough nodes are awake, with free transitions and migration. No policy reaches it.
    pub fn floor(&self) -> Outcome {
        self.outcome(bounds::as_recorded(&self.jobs, &self.machines, true, self.usage()), 0.0)
    }

    /// A node sleeps after `idle_for`, and is woken the moment a job needs it.
    pub fn timeout(&self, idle_for: Duration) -> Outcome {
        self.under(&mut Timeout::new(Some(idle_for))).expect(NO_LIMIT)
    }

    /// The collector's own planner decides, and sees the queue every `poll`.
    pub fn roost(&self, policy: Policy, poll: Duration) -> Outcome {
        self.brokered(policy, poll, Duration::ZERO)
    }

    /// The same behind a broker, with every job at normal priority: while any node is awake, none
    /// is woken for a job until it has waited for `normal_wait`.
    pub fn brokered(&self, policy: Policy, poll: Duration, normal_wait: Duration) -> Outcome {
        self.planned(policy, poll, normal_wait, &Scenario::default()).expect(NO_LIMIT)
    }

    /// The same under the scenario's limit and slowdown. `None` if a limit that does not end leaves
    /// no room for some job.
    pub fn limited(
        &self,
        policy: Policy,
        poll: Duration,
        normal_wait: Duration,
    ) -> Option<Outcome> {
        self.planned(policy, poll, normal_wait, &self.scenario)
    }

    fn planned(
        &self,
        policy: Policy,
        poll: Duration,
        normal_wait: Duration,
        scenario: &Scenario,
    ) -> Option<Outcome> {
        let Scenario { pricing, limit, max_slowdown, .. } = scenario;
        let has_hours = !policy.hours.is_empty();
        let mut planner = Planner::new(Policy { mode: Mode::Auto, ..policy });
        if let Some(limit) = limit {
            let mut runs: Vec<Duration> = self.jobs.iter().map(|job| job.run).collect();
            planner.set_emptying_time(*runs.select_nth_unstable(self.jobs.len() * 9 / 10).1);
            planner.set_limits(vec![limit.clone()]);
            planner.set_pricing(pricing.clone());
        }
        let (is_restricted, start) = (limit.is_some() || max_slowdown.is_some(), self.span.start);
        let agents =
            Agents::new(planner, &self.machines, *max_slowdown, is_restricted, self.zero, start);
        self.under(&mut Live::new(agents, scenario, poll, normal_wait, has_hours))
    }

    fn usage(&self) -> Usage {
        let bill = Bill::new(self.scenario.clone(), self.zero, self.span.start);
        Usage::over(self.span.clone(), self.machines.kinds.len(), self.all_on.end, bill)
    }

    fn under(&self, governor: &mut impl Governor) -> Option<Outcome> {
        let cluster = Cluster::new(&self.jobs, &self.machines, self.span.start, self.usage());
        let usage = cluster.run(governor)?;
        let added = usage.waited.as_secs_f64() - self.all_on.waited.as_secs_f64();
        Some(self.outcome(usage, added / self.jobs.len() as f64))
    }

    fn outcome(&self, usage: Usage, added_wait_seconds: f64) -> Outcome {
        let time = usage.end - self.span.start;
        let energy = |(at, kind): (usize, &Kind)| {
            let (slept, busy) = (usage.asleep[at], usage.active[at] / kind.cores);
            let work = (kind.full * busy).saturating_sub(kind.idle * busy);
            kind.idle * (time * kind.nodes - slept) + kind.asleep * slept + work
        };
        let (node_time, work) = (time * self.machines.nodes() as u32, self.all_on.held);
        Outcome {
            energy: self.machines.kinds.iter().enumerate().map(energy).sum(),
            audit: usage.bill.total(),
            work_lost_percent: 100.0 * usage.late.div_duration_f64(work),
            slowdown_percent: 100.0 * usage.held.saturating_sub(work).div_duration_f64(work),
            over_limit: usage.bill.over_limit,
            added_wait_seconds,
            sleeps_per_node_day: usage.sleeps as f64 / node_time.div_duration_f64(bill::DAY),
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
