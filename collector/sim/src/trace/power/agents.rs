//! Stands in for the agents and for HTCondor: tells the planner what they would of a replay.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use roost_core::agreements::policy::{self, Lot, Settings};
use roost_core::power::{Planner, PoolView, Profile, Reading, Slowdown};
use roost_model::power::{
    Capacity, ClockCurve, Demand, Hindrance, MagicPacket, Offer, Phase, PowerStatus, Resources,
    Restriction, RestrictionStatus, SleepKind,
};
use roost_model::{MacAddress, NodeName, Timestamp, Watts};
use roost_terms::agreement::Waking;

use super::Machines;
use super::cluster::Cluster;
use super::node::{Pace, Power};

/// A job of n cores is n of these, as in HTCondor's parallel universe.
const ONE_CORE: Resources = Resources { cores: 1, memory_mib: 0, gpus: 0 };

/// What the planner has been told of a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Told {
    Away,
    Idle,
    InUse,
}

struct Agent {
    name: NodeName,
    told: Told,
    held: Restriction,
    /// The room that the planner's view gives it.
    listed: u32,
}

pub(super) struct Agents<'a> {
    pub planner: Planner,
    machines: &'a Machines,
    pub zero: Timestamp,
    agents: Vec<Agent>,
    pub by_name: HashMap<NodeName, usize>,
    names: Arc<[String]>,
    /// Each kind's, if the agents are to tell of their clocks and meters.
    curves: Option<Vec<ClockCurve>>,
    /// The nodes that have changed since the last view of the pool, some more than once.
    moved: Vec<usize>,
    pub idle: usize,
    pub away: usize,
    /// Whether anything has changed that the planner has yet to act on.
    pub has_news: bool,
}

impl<'a> Agents<'a> {
    pub fn new(
        mut planner: Planner,
        machines: &'a Machines,
        max_slowdown: Option<Slowdown>,
        is_restricted: bool,
        zero: Timestamp,
        start: Duration,
    ) -> Self {
        let names: Arc<[String]> = (0..machines.nodes()).map(|node| format!("n{node}")).collect();
        let kinds = machines.kinds.iter().flat_map(|it| std::iter::repeat_n(it, it.nodes as usize));
        let agents = names.iter().zip(kinds).map(|(machine, kind)| {
            let name: NodeName = machine.parse().expect("a letter and digits are a name");
            let profile = Profile {
                machine: Some(machine.clone()),
                work: Some(kind.cores.into()),
                work_per_facility_watt: Some(f64::from(kind.cores) / kind.full.get()),
                curve: kind.curve.clone(),
                full_watts: Some(kind.full),
                max_slowdown,
                is_on_collectors_subnet: true,
                ..Profile::default()
            };
            planner.describe(&name, profile, zero + start);
            Agent { name, told: Told::Away, held: Restriction::NONE, listed: 0 }
        });
        let agents: Vec<Agent> = agents.collect();
        // Naming every machine once lets the planner keep the jobs' list of them.
        let view = |capacity| PoolView { asked: zero + start, waiting: Vec::new(), capacity };
        planner.see_pool(Some(view(names.iter().map(|name| capacity(name, 0)).collect())));
        planner.see_changes(view(Vec::new()), &names);
        Self {
            by_name: agents.iter().map(|agent| agent.name.clone()).zip(0..).collect(),
            curves: is_restricted
                .then(|| machines.kinds.iter().map(|it| it.true_curve()).collect()),
            moved: Vec::new(),
            idle: 0,
            away: agents.len(),
            has_news: false,
            planner,
            machines,
            zero,
            agents,
            names,
        }
    }

    pub fn name(&self, index: usize) -> &NodeName {
        &self.agents[index].name
    }

    /// Tells the planner what a node's agent would, if that has changed.
    pub fn follow(&mut self, index: usize, cluster: &Cluster<'_>) {
        let (node, now) = (&cluster.nodes()[index], self.zero + cluster.now());
        let told = match (node.power, node.idle_since) {
            (Power::Up, Some(_)) => Told::Idle,
            (Power::Up, None) => Told::InUse,
            _ => Told::Away,
        };
        let before = std::mem::replace(&mut self.agents[index].told, told);
        if before != told {
            let count =
                |sum: usize, of: Told| sum + usize::from(told == of) - usize::from(before == of);
            (self.idle, self.away) = (count(self.idle, Told::Idle), count(self.away, Told::Away));
            let name = &self.agents[index].name;
            match (before, told) {
                (_, Told::Away) => self.planner.disconnected(name, now),
                (Told::Away, _) => self.planner.connected(name, now),
                _ => {}
            }
            if told != Told::Away {
                self.report(index, Phase::Open, cluster);
            }
        }
        if told != Told::Away {
            self.meter(index, cluster);
        }
        if before != told || self.curves.is_some() {
            self.has_news = true;
            self.moved.push(index);
        }
    }

    pub fn report(&mut self, index: usize, phase: Phase, cluster: &Cluster<'_>) {
        let (node, now) = (&cluster.nodes()[index], cluster.now());
        let (kind, network) = (&self.machines.kinds[node.kind], (Ipv4Addr::LOCALHOST.into(), 8));
        let status = PowerStatus {
            phase,
            hindrances: node.idle_since.map_or_else(|| vec![Hindrance::Job], |_| Vec::new()),
            idle_for: node.idle_since.map_or(Duration::ZERO, |since| now - since),
            refused: None,
            wake_on_lan: Some(MagicPacket { mac: MacAddress([2; 6]), secure_on: None, network }),
            kind: SleepKind::Suspend,
            asleep_watts: kind.asleep,
            idle_watts: kind.idle,
        };
        self.planner.heard(&self.agents[index].name, status, self.zero + now);
    }

    /// The meters are exact, and are read at every change.
    fn meter(&mut self, index: usize, cluster: &Cluster<'_>) {
        let Some(curves) = &self.curves else { return };
        let (node, agent) = (&cluster.nodes()[index], &self.agents[index]);
        let clocks = Ok(curves[node.kind].points().iter().map(|point| point.clock).collect());
        let offer = Offer { clocks, gpus: Vec::new(), can_close: true, can_pause: true };
        let status = RestrictionStatus { offer, in_force: agent.held, lasts: Duration::ZERO };
        let reading = Reading {
            watts: Watts::new(node.watts).unwrap_or(Watts::MAX),
            gpu_watts: Watts::default(),
            reserved: f64::from(node.cores - node.free) / f64::from(node.cores),
            interval: Duration::ZERO,
        };
        self.planner.restricted(&agent.name, status, self.zero + cluster.now());
        self.planner.metered(&agent.name, reading, self.zero + cluster.now());
    }

    /// The planner never fails here, so no order needs to lapse by itself.
    pub fn restrict(&mut self, index: usize, held: Restriction, cluster: &mut Cluster<'_>) {
        let Some(curves) = self.curves.as_ref().filter(|_| self.agents[index].held != held) else {
            return;
        };
        let kind = cluster.nodes()[index].kind;
        let (curve, idle) = (&curves[kind], self.machines.kinds[kind].idle.get());
        let [watts, full] = [held.clock, None].map(|clock| curve.at(clock).watts.get() - idle);
        let watts = if full > 0.0 { watts.max(0.0) / full } else { 1.0 };
        let (speed, watts) =
            if held.is_paused { (0.0, 0.0) } else { (curve.speed(held.clock), watts) };
        self.agents[index].held = held;
        cluster.set_pace(index, Pace { speed, watts, is_closed: held.is_closed || held.is_paused });
    }

    /// While jobs wait they have claimed all the room that is open, so only the rest is listed.
    pub fn show_pool(&mut self, cluster: &Cluster<'_>, normal_wait: Duration) {
        let asked = self.zero + cluster.now();
        let (mut view, mut gone) =
            (PoolView { asked, waiting: Vec::new(), capacity: Vec::new() }, Vec::new());
        for index in self.moved.drain(..) {
            let (node, agent) = (&cluster.nodes()[index], &mut self.agents[index]);
            let room = if agent.told == Told::Away { node.cores } else { node.free - node.offered };
            match std::mem::replace(&mut agent.listed, room) {
                before if before == room => {}
                _ if room == 0 => gone.push(self.names[index].clone()),
                _ => view.capacity.push(capacity(&self.names[index], room)),
            }
        }
        if let Some((jobs, since)) = cluster.demand() {
            let (since, machines) = (self.zero + since, self.names.clone());
            let lot = |jobs, since| Lot {
                demand: 0,
                jobs,
                since,
                waking: Waking::After(normal_wait),
                has_awake_worker: self.away < self.agents.len(),
                agreement: None,
            };
            // The oldest jobs have claimed the free cores, so the newest are those that lack them.
            let recent = cluster.cores_queued_within(normal_wait).min(jobs);
            let lots = [lot(jobs - recent, since), lot(recent, asked)];
            let demand = Demand { jobs, request: ONE_CORE, since, machines };
            (view.waiting, _) = policy::waiting(&[demand], &lots, &Settings::default(), asked);
        }
        self.planner.see_changes(view, &gone);
    }
}

fn capacity(machine: &str, cores: u32) -> Capacity {
    let partitionable = vec![Resources { cores, ..ONE_CORE }];
    Capacity { machine: machine.to_owned(), partitionable, fixed: Vec::new() }
}
