//! The power planner on a pool, beside itself on a pool with a tenth of the nodes and idle jobs.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use roost_core::power::{Mode, Planner, Policy, PoolView, Profile, Record, State, Subnet, Waiting};
use roost_model::power::{
    Capacity, Demand, Hindrance, MagicPacket, Phase, PowerStatus, Resources, SleepKind,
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

pub fn run(run: &Run) -> Vec<Figure> {
    let nodes = run.size(10_000, 1000);
    let pools = [Pool::new(nodes), Pool::new(nodes / 10)];
    let rounds = (0..run.size(101, 3)).map(|_| pools.each_ref().map(Pool::time).into());
    let (large, small): (Vec<f64>, Vec<f64>) = rounds.unzip::<f64, f64, _, _>();
    vec![Figure {
        what: format!("a plan for {nodes} nodes and {} idle jobs", nodes * JOBS_PER_NODE),
        unit: "ms of CPU",
        roost: median(large),
        peer_name: "a tenth of each",
        peer: median(small),
        target: Target::AtMost(15.0),
    }]
}

struct Pool {
    planner: Planner,
    view: PoolView,
}

impl Pool {
    /// Three nodes in ten are part busy, one is idle, and six are asleep.
    fn new(nodes: usize) -> Self {
        let mut rng = Rng::with_seed(1);
        let mut planner = Planner::new(Policy { mode: Mode::Auto, ..Policy::default() });
        let names: Vec<String> = (0..nodes).map(|n| format!("w{n:05}.pool.example.org")).collect();
        let capacity = names.iter().enumerate().map(|(index, machine)| Capacity {
            machine: machine.clone(),
            partitionable: vec![add_node(&mut planner, index, machine, &mut rng)],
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
        let mut pool = Self { planner, view: PoolView { asked: NOW, waiting, capacity } };
        // As in a running collector, which has planned before.
        drop(pool.planner.plan(NOW));
        pool
    }

    /// The milliseconds of CPU time to take in the view of the pool, and to plan on it.
    fn time(&self) -> f64 {
        let (mut planner, view) = (self.planner.clone(), self.view.clone());
        let started = cpu_time();
        planner.see_pool(Some(view));
        let effects = planner.plan(NOW);
        let took = cpu_time() - started;
        let woken = effects.events.iter().filter(|event| event.state == State::Waking).count();
        let share = woken as f64 / self.view.capacity.len() as f64;
        assert!((0.2..0.6).contains(&share), "the jobs need some sleepers, and woke {woken}");
        took.as_secs_f64() * 1e3
    }
}

/// Other processes interrupt a long plan more often than a short one, which the clock would count.
fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap()
}

/// Gives what it has free.
fn add_node(planner: &mut Planner, index: usize, machine: &str, rng: &mut Rng) -> Resources {
    let (name, since): (NodeName, _) = (machine.parse().unwrap(), NOW - Duration::from_secs(3600));
    let (subnet, host) = ((index / NODES_PER_SUBNET) as u8, (index % NODES_PER_SUBNET) as u8);
    let network = (Ipv4Addr::new(10, 0, subnet, host).into(), 24);
    let mac = MacAddress([2, 0, 0, 0, subnet, host]);
    let wake_on_lan = Some(MagicPacket { mac, secure_on: None, network });
    let (is_busy, is_asleep) = (index % 10 < 3, index % 10 > 3);
    let mut record = Record::default();
    if is_asleep {
        (record.state, record.wake_on_lan) = (State::Asleep, wake_on_lan);
    }
    planner.restore(&name, record, since);
    let profile = Profile {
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
    match is_busy {
        true => Resources { cores: rng.u32(..8), memory_mib: rng.u64(..32 << 10), gpus: 0 },
        false => WHOLE,
    }
}
