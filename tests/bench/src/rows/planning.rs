//! The power planner on a pool, beside itself on a pool with a tenth of the nodes and idle jobs;
//! and its first plan for a limit on a full pool, in which it orders nearly every node.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use roost_core::power::{
    Action, Ceiling, Limit, LimitId, Mode, Planner, Policy, PoolView, Profile, Reading, Record,
    State, Subnet, Waiting,
};
use roost_model::power::{
    Capacity, ClockCurve, ClockPoint, Demand, Frequency, Hindrance, MagicPacket, Offer, Phase,
    PowerStatus, Resources, Restriction, RestrictionStatus, SleepKind,
};
use roost_model::{MacAddress, NodeName, Timestamp, Watts};

use crate::figure::{Figure, Target, median};
use crate::run::Run;

const NOW: Timestamp = Timestamp::from_seconds(1_800_000_000);
const JOBS_PER_NODE: usize = 10;
/// So the classes of jobs grow in number with the pool, as do the machines that each matches.
const JOBS_PER_CLASS: usize = 100;
/// The different sets of machines that the jobs' requirements pick out.
const REQUIREMENTS: usize = 16;
const NODES_PER_SUBNET: usize = 100;
const WHOLE: Resources = Resources { cores: 32, memory_mib: 128 << 10, gpus: 0 };
/// For each node: about 60% of the mean draw.
const LIMIT_WATTS: f64 = 300.0;

pub fn run(run: &Run) -> Vec<Figure> {
    let nodes = run.size(10_000, 1000);
    let pools = [Pool::new(nodes, false), Pool::new(nodes / 10, false), Pool::new(nodes, true)];
    let rounds: Vec<_> = (0..run.size(101, 3)).map(|_| pools.each_ref().map(Pool::time)).collect();
    let [large, small, limited] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at])));
    let plan = Figure {
        what: format!("a plan for {nodes} nodes and {} idle jobs", nodes * JOBS_PER_NODE),
        unit: "ms of CPU",
        roost: large,
        peer_name: "a tenth of each",
        peer: small,
        target: Target::AtMost(15.0),
    };
    let limit = Figure {
        what: format!("a plan for a new limit on {nodes} busy nodes, with the same jobs"),
        roost: limited,
        peer_name: "the plan above",
        peer: large,
        target: Target::AtMost(2.0),
        ..plan
    };
    vec![plan, limit]
}

struct Pool {
    planner: Planner,
    view: PoolView,
    limit: Option<Limit>,
}

impl Pool {
    /// Three nodes in ten are part busy, one is idle, and six are asleep. Under a limit, all are busy.
    fn new(nodes: usize, is_limited: bool) -> Self {
        let mut rng = Rng::with_seed(1);
        let mut planner = Planner::new(Policy { mode: Mode::Auto, ..Policy::default() });
        let names: Vec<String> = (0..nodes).map(|n| format!("w{n:05}.pool.example.org")).collect();
        let capacity = names.iter().enumerate().map(|(index, machine)| Capacity {
            machine: machine.clone(),
            partitionable: vec![add_node(&mut planner, index, machine, is_limited, &mut rng)],
            fixed: Vec::new(),
        });
        let capacity = capacity.collect();
        let list = |kind: usize| -> Arc<[String]> {
            names.iter().filter(|_| rng.usize(..REQUIREMENTS) <= kind).cloned().collect()
        };
        let lists: Vec<_> = (0..REQUIREMENTS).map(list).collect();
        let class = |index: usize| {
            let request =
                Resources { cores: rng.u32(1..3), memory_mib: rng.u64(500..8000), gpus: 0 };
            let since = NOW - Duration::from_secs(rng.u64(..600));
            let (jobs, machines) = (JOBS_PER_CLASS as u64, lists[index % REQUIREMENTS].clone());
            Waiting { demand: Demand { jobs, request, since, machines }, may_wake_from: since }
        };
        let waiting = (0..nodes * JOBS_PER_NODE / JOBS_PER_CLASS).map(class).collect();
        let ceiling = Ceiling::new(LIMIT_WATTS * nodes as f64).unwrap();
        let limit = is_limited.then(|| Limit::new(LimitId(1), ceiling));
        let mut pool = Self { limit, planner, view: PoolView { asked: NOW, waiting, capacity } };
        // As in a running collector, which has planned before.
        drop(pool.planner.plan(NOW));
        pool
    }

    /// The milliseconds of CPU time to take in the view of the pool, and to plan on it.
    fn time(&self) -> f64 {
        let (mut planner, view) = (self.planner.clone(), self.view.clone());
        let started = cpu_time();
        planner.set_limits(self.limit.iter().cloned().collect());
        planner.see_pool(Some(view));
        let effects = planner.plan(NOW);
        let took = cpu_time() - started;
        let woken = effects.events.iter().filter(|event| event.state == State::Waking).count();
        let ordered =
            effects.actions.iter().filter(|it| matches!(it.1, Action::Restrict(_))).count();
        let [woken, ordered] =
            [woken, ordered].map(|it| it as f64 / self.view.capacity.len() as f64);
        match planner.standings() {
            [] => assert!((0.2..0.6).contains(&woken), "the jobs need some sleepers: {woken}"),
            [it, ..] => {
                assert!(ordered > 0.8 && it.closed > 0 && it.shortfall_watts == 0.0, "{it:?}")
            }
        }
        took.as_secs_f64() * 1e3
    }
}

/// Other processes interrupt a long plan more often than a short one, which the clock would count.
fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap()
}

/// Gives what it has free.
fn add_node(
    planner: &mut Planner,
    index: usize,
    machine: &str,
    is_limited: bool,
    rng: &mut Rng,
) -> Resources {
    let (name, since): (NodeName, _) = (machine.parse().unwrap(), NOW - Duration::from_secs(3600));
    let (subnet, host) = ((index / NODES_PER_SUBNET) as u8, (index % NODES_PER_SUBNET) as u8);
    let network = (Ipv4Addr::new(10, 0, subnet, host).into(), 24);
    let mac = MacAddress([2, 0, 0, 0, subnet, host]);
    let wake_on_lan = Some(MagicPacket { mac, secure_on: None, network });
    let (is_busy, is_asleep) = (is_limited || index % 10 < 3, !is_limited && index % 10 > 3);
    let mut record = Record::default();
    if is_asleep {
        (record.state, record.wake_on_lan) = (State::Asleep, wake_on_lan);
    }
    planner.restore(&name, record, since);
    let curve = is_limited.then(|| Arc::new(curve(index % 10)));
    let profile = Profile {
        work: curve.as_ref().map(|curve| curve.highest().work),
        curve: curve.clone(),
        machine: Some(machine.to_owned()),
        work_per_facility_watt: Some(rng.f64()),
        subnets: [Subnet::of(network)].into(),
        ..Profile::default()
    };
    planner.describe(&name, profile, since);
    if !is_asleep {
        let status = PowerStatus {
            phase: Phase::Open,
            hindrances: Vec::from_iter(is_busy.then_some(Hindrance::Job)),
            idle_for: Duration::ZERO,
            refused: None,
            wake_on_lan,
            kind: SleepKind::Suspend,
            asleep_watts: Watts::whole(8),
            idle_watts: Watts::whole(120),
        };
        planner.connected(&name, since);
        planner.heard(&name, status, since);
    }
    if let Some(curve) = curve {
        let clocks = Ok(curve.points().iter().map(|point| point.clock).collect());
        let offer = Offer { clocks, gpus: Vec::new(), can_close: true, can_pause: true };
        let (in_force, lasts) = (Restriction::NONE, Duration::ZERO);
        planner.restricted(&name, RestrictionStatus { offer, in_force, lasts }, since);
        let watts = Watts::new(curve.highest().watts.get() * (0.9 + 0.2 * rng.f64())).unwrap();
        let (gpu_watts, interval) = (Watts::default(), Duration::from_secs(10));
        planner.metered(&name, Reading { watts, gpu_watts, reserved: 1.0, interval }, NOW);
    }
    match is_busy {
        true => Resources { cores: rng.u32(..8), memory_mib: rng.u64(..32 << 10), gpus: 0 },
        false => WHOLE,
    }
}

/// One of ten models, with seven settings: as many as measured ones have on average.
fn curve(model: usize) -> ClockCurve {
    let model = model as f64;
    let point = |step: u32| {
        let speed = 1.0 - 0.1 * f64::from(step);
        let watts = 120.0 + (200.0 + 40.0 * model) * speed.powf(1.5 + 0.2 * model);
        let (clock, work) = (Frequency::from_ghz(3.0 * speed).unwrap(), (1.0 + model) * speed);
        ClockPoint { clock, watts: Watts::new(watts).unwrap(), work }
    };
    ClockCurve::new((0..7).map(point).collect()).unwrap()
}
