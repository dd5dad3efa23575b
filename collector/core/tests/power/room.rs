//! A [`Bench`] whose nodes run jobs, draw power by their true curves, and keep to their orders.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use roost_core::power::*;
use roost_model::power::*;
use roost_model::{Moment, Period, Watts};

use crate::bench::{Bench, ONE_CORE, START, name, profile, seconds};

pub const IDLE: f64 = 60.0;
pub const ASLEEP: f64 = 3.0;
const SAMPLE: u64 = 10;

/// From gigahertz, watts and work.
pub fn curve(points: &[(f64, u16, f64)]) -> ClockCurve {
    let point = |&(ghz, watts, work)| {
        let (clock, watts) = (Frequency::from_ghz(ghz).unwrap(), Watts::whole(watts));
        ClockPoint { clock, watts, work }
    };
    ClockCurve::new(points.iter().map(point).collect()).unwrap()
}

/// 400 W at the top, 160 W at the bottom, and most efficient at 2 GHz.
pub fn modern() -> ClockCurve {
    curve(&[(3.0, 400, 100.0), (2.5, 300, 90.0), (2.0, 230, 75.0), (1.0, 160, 40.0)])
}

/// 300 W, and less efficient at every lower clock.
pub fn old() -> ClockCurve {
    curve(&[(2.4, 300, 30.0), (1.8, 260, 23.0), (1.2, 220, 15.0)])
}

pub fn offer(curve: &ClockCurve) -> Offer {
    let clocks = Ok(curve.points().iter().map(|point| point.clock).collect());
    Offer { clocks, gpus: Vec::new(), can_close: true, can_pause: true }
}

pub fn limit(watts: f64, since: u64, until: u64) -> Limit {
    let period = Period::new(START + seconds(since), START + seconds(until));
    Limit { period, ..Limit::new(LimitId(1), Ceiling::new(watts).unwrap()) }
}

pub struct Worker {
    pub truth: ClockCurve,
    pub offer: Offer,
    /// What is left of its one job, in seconds at full speed.
    pub job: f64,
    /// What its job makes its GPU draw, if nothing holds that back.
    pub gpu_watts: f64,
    pub obeys: bool,
    /// What keeps it awake beside its job.
    pub kept: Option<Hindrance>,
    pub held: Restriction,
    lease: RestrictionLease,
    said: Option<Restriction>,
    joules: (f64, f64),
    draws: Vec<f64>,
}

pub struct Room {
    pub bench: Bench,
    pub workers: BTreeMap<String, Worker>,
    /// The length of the jobs that wait, of which there are always more.
    pub queue: Option<u64>,
    /// The greatest error of a reading, as a share of it.
    pub noise: f64,
    /// Each meter gives the draw of this many seconds ago.
    pub lag: usize,
    /// The true draw in each second.
    pub draws: Vec<f64>,
    pub work: f64,
    /// The second of each change in what a node is held to.
    pub changes: Vec<u64>,
    rng: Rng,
}

impl Room {
    /// Nodes `n00`, `n01` and so on with these curves, each busy with a long job.
    pub fn new(policy: Policy, curves: &[ClockCurve]) -> Self {
        let (mut bench, mut workers) = (Bench::new(policy), BTreeMap::new());
        for (index, truth) in curves.iter().enumerate() {
            let (node, top) = (format!("n{index:02}"), truth.highest());
            let (work, curve) = (Some(top.work), Some(Arc::new(truth.clone())));
            bench.add(
                Profile { work, curve, ..profile(&node, top.work / top.watts.get(), 0) },
                0,
                1,
            );
            let (gpu_watts, kept, held, lease, said, joules, draws) = Default::default();
            let (truth, offer, job, obeys) = (truth.clone(), offer(truth), 1e6, true);
            let worker = Worker {
                truth,
                offer,
                job,
                gpu_watts,
                obeys,
                kept,
                held,
                lease,
                said,
                joules,
                draws,
            };
            workers.insert(node, worker);
        }
        let (queue, noise, lag, draws, work, changes) = Default::default();
        Self { bench, workers, queue, noise, lag, draws, work, changes, rng: Rng::with_seed(1) }
    }

    pub fn describe(&mut self, change: impl Fn(usize, &mut Profile)) {
        for (index, (node, fake)) in self.bench.nodes.iter_mut().enumerate() {
            change(index, &mut fake.profile);
            self.bench.planner.describe(node, fake.profile.clone(), self.bench.now);
        }
    }

    pub fn restart(&mut self, policy: Policy) {
        self.bench.restart(policy);
        self.workers.values_mut().for_each(|worker| worker.said = None);
    }

    pub fn set_link(&mut self, node: &str, is_up: bool) {
        match is_up {
            true => self.bench.connect(node),
            false => self.bench.planner.disconnected(&name(node), self.bench.now),
        }
        self.workers.get_mut(node).unwrap().said = None;
    }

    pub fn set(&mut self, limit: Limit) {
        self.bench.planner.set_limits(vec![limit]);
    }

    pub fn standing(&self) -> &Standing {
        &self.bench.planner.standings()[0]
    }

    pub fn count(&self, is: impl Fn(Restriction) -> bool) -> usize {
        let up = self.workers.iter().filter(|(node, _)| self.bench.nodes[&name(node)].is_up);
        up.filter(|(_, worker)| is(worker.held)).count()
    }

    pub fn ghz(&self) -> Vec<Option<f64>> {
        self.workers.values().map(|worker| worker.held.clock.map(Frequency::ghz)).collect()
    }

    /// The least and the most drawn from `since` on.
    pub fn range(&self, since: usize) -> (f64, f64) {
        self.draws[since..].iter().fold((f64::MAX, 0.0), |(a, b), &it| (a.min(it), it.max(b)))
    }

    pub fn run_until(&mut self, second: usize) {
        while self.draws.len() < second {
            let nodes: Vec<String> = self.workers.keys().cloned().collect();
            let draw = nodes.iter().map(|node| self.work(node)).sum();
            self.draws.push(draw);
            self.bench.waiting.clear();
            if self.queue.is_some() {
                self.bench.submit(1000, ONE_CORE, &Vec::from_iter(nodes.iter().map(|it| &**it)));
            }
            self.bench.pass(1);
            let now = self.moment();
            for (_, node, action) in self.bench.actions.drain(..) {
                let worker = self.workers.get_mut(&node).unwrap();
                match action {
                    Action::Restrict(order) if worker.obeys => worker.lease.order(order, now),
                    Action::Clear(_) => assert!(worker.job <= 0.0, "{node} slept with a job"),
                    _ => {}
                }
            }
        }
    }

    fn moment(&self) -> Moment {
        Moment::ZERO + self.bench.now.since(START)
    }

    /// One second of a node's life. Gives its draw.
    fn work(&mut self, node: &str) -> f64 {
        let (moment, now, second) = (self.moment(), self.bench.now, self.draws.len() as u64);
        let (worker, fake) = (self.workers.get_mut(node).unwrap(), self.bench.node(node));
        if !fake.is_up {
            (worker.said, worker.joules) = (None, (0.0, 0.0));
            return ASLEEP;
        }
        let status = worker.lease.status(&worker.offer, moment);
        let held = status.in_force;
        self.changes.extend((std::mem::replace(&mut worker.held, held) != held).then_some(second));
        let is_open = !held.is_closed && !held.is_paused && fake.status.phase == Phase::Open;
        if let Some(length) = self.queue.filter(|_| worker.job <= 0.0 && is_open) {
            worker.job = self.rng.u64(length / 2..=length) as f64;
        }
        let (is_busy, point) = (worker.job > 0.0, worker.truth.at(held.clock));
        let (mut watts, mut gpu) = (IDLE, 0.0);
        if is_busy && !held.is_paused {
            gpu = worker.gpu_watts.min(held.gpu_watts.map_or(f64::MAX, Watts::get));
            watts = point.watts.get() + gpu;
            worker.job -= worker.truth.speed(held.clock);
            self.work += point.work;
        }
        fake.free.cores = u32::from(!is_busy);
        let hindrances = [is_busy.then_some(Hindrance::Job), worker.kept.clone()];
        let hindrances: Vec<Hindrance> = hindrances.into_iter().flatten().collect();
        if hindrances != fake.status.hindrances {
            self.bench.says(node, |status| status.hindrances = hindrances);
        }
        let is_linked =
            self.bench.saved.get(&name(node)).is_none_or(|it| it.state != State::Unreachable);
        if is_linked && worker.said.replace(held) != Some(held) {
            self.bench.planner.restricted(&name(node), status, now);
        }
        worker.draws.push(watts);
        let read = worker.draws[worker.draws.len().saturating_sub(1 + self.lag)];
        worker.joules = (worker.joules.0 + read, worker.joules.1 + gpu);
        if (second + u64::from(node.as_bytes()[2])).is_multiple_of(SAMPLE) {
            let (all, gpus) = std::mem::take(&mut worker.joules);
            let error = 1.0 + self.noise * (2.0 * self.rng.f64() - 1.0);
            let interval = SAMPLE.min(second + 1);
            let [watts, gpu_watts] = [all, gpus].map(|it| Watts::new(it * error / interval as f64));
            let (watts, gpu_watts) = (watts.unwrap(), gpu_watts.unwrap());
            let (reserved, interval) = (is_busy.into(), seconds(interval));
            let reading = Reading { watts, gpu_watts, reserved, interval };
            self.bench.planner.metered(&name(node), reading, now + seconds(1));
        }
        watts
    }
}
