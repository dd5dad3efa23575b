//! Fits the pool's idle timers to its recent past: longer where jobs have waited for wakes, and
//! longer where its machines sleep too often.
//!
//! It is not saved. A new planner starts with the plain timers, and learns again within days.

use std::time::Duration;

use roost_model::Timestamp;

use super::Policy;

const DAY: f64 = 24.0 * 3600.0;
/// How long, in seconds, the jobs' waits are remembered: a pool's work repeats by the week.
const MEMORY: f64 = 7.0 * DAY;
/// Keeps the first few jobs from deciding the mean wait.
const PRIOR_ATTEMPTS: f64 = 20.0;
/// At this mean wait for wakes, in seconds, the last idle node lingers for longest. Below it the
/// time falls with the square, so a pool whose jobs seldom wait spends next to nothing.
const WORST_WAIT: f64 = 36.0;
const LONGEST_LINGER: f64 = 1800.0;
/// One linger may spend this share of the credit, so that a quiet weekend's lasts through the week.
const CREDIT_SHARE: f64 = 0.005;
/// The added idle time, in seconds, once the nodes have each slept once too often. It doubles with
/// each further sleep.
const FIRST_BRAKE: f64 = 30.0;
/// For how many days the sleeps that a pool did not use can be saved up.
const DAYS_SAVED: f64 = 10.0;

/// What the nodes were doing from one plan to the next.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Census {
    pub asleep: u32,
    pub lingering: u32,
    /// Idle jobs whose node is waking.
    pub jobs_waiting: u64,
}

#[derive(Debug, Clone)]
pub(super) struct Pace {
    pub census: Census,
    advanced: Option<Timestamp>,
    /// The node-seconds that may be spent on lingering.
    credit: f64,
    /// How many more times each node may sleep, on average, before the brake acts.
    sleeps_left: f64,
    /// Job-seconds and attempts, both fading.
    waited: f64,
    attempts: f64,
}

impl Pace {
    pub fn new(policy: &Policy) -> Self {
        let (credit, waited, attempts, sleeps_left) = (0.0, 0.0, 0.0, policy.mean_sleeps_per_day);
        let (census, advanced) = Default::default();
        Self { census, advanced, credit, sleeps_left, waited, attempts }
    }

    pub fn count_attempts(&mut self, started: u64) {
        self.attempts += started as f64;
    }

    /// Notes that the planner has put one of `nodes` to sleep.
    pub fn count_sleep(&mut self, nodes: usize) {
        self.sleeps_left -= 1.0 / nodes as f64;
    }

    /// Accounts for the time since the last call, throughout which the census has held.
    pub fn advance(&mut self, now: Timestamp, policy: &Policy) {
        let (then, was) = (self.advanced.replace(now).unwrap_or(now), self.census);
        let seconds = now.since(then).as_secs_f64();
        let earning = f64::from(was.asleep) * policy.linger_percent / 100.0;
        self.credit += (earning - f64::from(was.lingering)) * seconds;
        self.credit = self.credit.clamp(0.0, LONGEST_LINGER / CREDIT_SHARE);
        self.sleeps_left += policy.mean_sleeps_per_day * seconds / DAY;
        self.sleeps_left = self.sleeps_left.min(policy.mean_sleeps_per_day * DAYS_SAVED);
        let kept = (-seconds / MEMORY).exp();
        self.waited = (self.waited + was.jobs_waiting as f64 * seconds) * kept;
        self.attempts *= kept;
    }

    /// How much longer the only idle node stays awake. The next job is likeliest to need that one,
    /// so with n idle the time is an nth of this.
    pub fn linger(&self) -> Duration {
        let mean_wait = self.waited / (self.attempts + PRIOR_ATTEMPTS);
        let wanted = LONGEST_LINGER * (mean_wait / WORST_WAIT).powi(2);
        Duration::from_secs_f64(wanted.min(self.credit * CREDIT_SHARE))
    }

    /// How much longer every idle node stays awake, because the pool has slept too often.
    pub fn brake(&self) -> Duration {
        let excess = (-self.sleeps_left).max(0.0);
        Duration::from_secs_f64((FIRST_BRAKE * (excess.exp2() - 1.0)).min(DAY))
    }
}
