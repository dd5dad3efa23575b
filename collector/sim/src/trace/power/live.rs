//! Runs the collector's planner over a replay, standing in for the agents and for HTCondor.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use roost_core::agreements::policy::{self, Lot, Settings};
use roost_core::power::{Action, Mode, Planner, Policy, PoolView, Profile, State};
use roost_model::power::{
    Capacity, Demand, Hindrance, MagicPacket, Phase, PowerStatus, Resources, SleepKind,
};
use roost_model::{MacAddress, NodeName, Timestamp};
use roost_terms::agreement::Waking;

use super::Machines;
use super::cluster::{Cluster, Governor, Power};

/// How often the collector plans when there is no news.
const TICK: Duration = Duration::from_millis(500);
/// Hours begin on the minute.
const HOURS_TICK: Duration = Duration::from_secs(60);
/// Time zero of a trace with no date: a Monday, at midnight UTC.
const UNDATED: Timestamp = Timestamp::from_seconds(946_857_600);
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
    /// Of the order that it is ready for.
    alarm_after: Duration,
}

pub(super) struct Live {
    planner: Planner,
    machines: Machines,
    zero: Timestamp,
    poll: Duration,
    /// A broker's. Zero is no broker.
    normal_wait: Duration,
    has_hours: bool,
    agents: Vec<Agent>,
    by_name: HashMap<NodeName, usize>,
    names: Arc<[String]>,
    idle: usize,
    away: usize,
    /// The nodes that the planner is waking, and that no packet has started yet.
    called: BTreeSet<usize>,
    /// Whether anything has changed that the planner has yet to act on.
    has_news: bool,
    counted_cores: u64,
}

impl Live {
    pub fn new(
        policy: Policy,
        poll: Duration,
        normal_wait: Duration,
        machines: Machines,
        zero: Option<Timestamp>,
        start: Duration,
    ) -> Self {
        let zero = zero.filter(|&zero| zero > Timestamp::MIN).unwrap_or(UNDATED);
        let has_hours = !policy.hours.is_empty();
        let mut planner = Planner::new(Policy { mode: Mode::Auto, ..policy });
        let names: Arc<[String]> = (0..machines.nodes).map(|node| format!("n{node}")).collect();
        let agents = names.iter().map(|machine| {
            let name: NodeName = machine.parse().expect("a letter and digits are a name");
            let machine = Some(machine.clone());
            let profile = Profile { machine, is_on_collectors_subnet: true, ..Profile::default() };
            planner.describe(&name, profile, zero + start);
            Agent { name, told: Told::Away, alarm_after: Duration::ZERO }
        });
        let agents: Vec<Agent> = agents.collect();
        Self {
            by_name: agents.iter().map(|agent| agent.name.clone()).zip(0..).collect(),
            idle: 0,
            away: agents.len(),
            called: BTreeSet::new(),
            has_news: false,
            counted_cores: 0,
            planner,
            machines,
            zero,
            poll,
            normal_wait,
            has_hours,
            agents,
            names,
        }
    }

    /// Tells the planner what a node's agent would, if that has changed.
    fn follow(&mut self, index: usize, cluster: &Cluster<'_>) {
        let (node, now) = (&cluster.nodes()[index], self.zero + cluster.now());
        let told = match (node.power, node.idle_since) {
            (Power::Up, Some(_)) => Told::Idle,
            (Power::Up, None) => Told::InUse,
            _ => Told::Away,
        };
        if matches!(node.power, Power::Starting | Power::Up) {
            self.called.remove(&index);
        }
        let before = std::mem::replace(&mut self.agents[index].told, told);
        if before == told {
            return;
        }
        let count =
            |sum: usize, of: Told| sum + usize::from(told == of) - usize::from(before == of);
        (self.idle, self.away) = (count(self.idle, Told::Idle), count(self.away, Told::Away));
        self.has_news = true;
        let name = &self.agents[index].name;
        match (before, told) {
            (_, Told::Away) => return self.planner.disconnected(name, now),
            (Told::Away, _) => self.planner.connected(name, now),
            _ => {}
        }
        self.report(index, Phase::Open, cluster);
    }

    fn report(&mut self, index: usize, phase: Phase, cluster: &Cluster<'_>) {
        let (idle_since, now) = (cluster.nodes()[index].idle_since, cluster.now());
        let network = (Ipv4Addr::LOCALHOST.into(), 8);
        let status = PowerStatus {
            phase,
            hindrances: idle_since.map_or_else(|| vec![Hindrance::Job], |_| Vec::new()),
            idle_for: idle_since.map_or(Duration::ZERO, |since| now - since),
            refused: None,
            wake_on_lan: Some(MagicPacket { mac: MacAddress([2; 6]), secure_on: None, network }),
            kind: SleepKind::Suspend,
            asleep_watts: self.machines.asleep,
            idle_watts: self.machines.idle,
        };
        self.planner.heard(&self.agents[index].name, status, self.zero + now);
    }

    /// While jobs wait they have claimed all the room that is up, so only the rest is listed.
    fn view(&self, cluster: &Cluster<'_>) -> PoolView {
        let asked = self.zero + cluster.now();
        let Some((jobs, since)) = cluster.demand() else {
            return PoolView { asked, waiting: Vec::new(), capacity: Vec::new() };
        };
        let (since, machines) = (self.zero + since, self.names.clone());
        let demand = Demand { jobs, request: ONE_CORE, since, machines };
        let away =
            self.names.iter().zip(&self.agents).filter(|(_, agent)| agent.told == Told::Away);
        let capacity = away.map(|(name, _)| Capacity {
            machine: name.clone(),
            partitionable: vec![Resources { cores: self.machines.cores, ..ONE_CORE }],
            fixed: Vec::new(),
        });
        let lot = |jobs, since| Lot {
            demand: 0,
            jobs,
            since,
            waking: Waking::After(self.normal_wait),
            has_awake_worker: self.away < self.agents.len(),
            agreement: None,
        };
        // The oldest jobs have claimed the free cores, so the newest are those that lack them.
        let recent = cluster.cores_queued_within(self.normal_wait).min(jobs);
        let lots = [lot(jobs - recent, since), lot(recent, asked)];
        let (waiting, _) = policy::waiting(&[demand], &lots, &Settings::default(), asked);
        PoolView { asked, waiting, capacity: capacity.collect() }
    }

    /// Plans, and plans again on each answer. Closing a node is part of its time to go to sleep.
    fn plan(&mut self, cluster: &mut Cluster<'_>) {
        let now = self.zero + cluster.now();
        let mut is_answered = true;
        while std::mem::take(&mut is_answered) {
            let effects = self.planner.plan(now);
            for (name, record) in &effects.records {
                let index = self.by_name[name];
                let is_down = !matches!(cluster.nodes()[index].power, Power::Starting | Power::Up);
                match record.state == State::Waking && is_down {
                    true => self.called.insert(index),
                    false => self.called.remove(&index),
                };
            }
            for (name, action) in effects.actions {
                is_answered |= self.carry_out(self.by_name[&name], action, cluster);
            }
        }
    }

    /// Says whether the planner was answered.
    fn carry_out(&mut self, index: usize, action: Action, cluster: &mut Cluster<'_>) -> bool {
        match action {
            Action::Sleep(order) => {
                self.agents[index].alarm_after = order.alarm_after;
                self.report(index, Phase::Ready(order.id), cluster);
            }
            Action::KeepAds(order) => {
                let now = self.zero + cluster.now();
                self.planner.ads_kept(&self.agents[index].name, order, true, now);
            }
            Action::StayAwake => self.report(index, Phase::Open, cluster),
            Action::Clear(_) => {
                cluster.sleep(index, Some(cluster.now() + self.agents[index].alarm_after));
                self.follow(index, cluster);
            }
            Action::Packet(_) => {
                cluster.wake(index);
                self.follow(index, cluster);
                return false;
            }
            Action::Restrict(_) => return false,
            Action::Relay(_) | Action::Bmc | Action::Command => {
                unreachable!("every node is woken by the collector's own packets")
            }
        }
        true
    }

    /// The period of the plans that could come to anything, as things stand.
    fn period(&self, cluster: &Cluster<'_>) -> Option<Duration> {
        let is_short_of_nodes = cluster.demand().is_some() && self.away > 0;
        if self.has_news || self.idle > 0 || is_short_of_nodes || cluster.starting_cores() > 0 {
            return Some(self.poll);
        }
        let polls = HOURS_TICK.div_duration_f64(self.poll).ceil() as u32;
        self.has_hours.then(|| self.poll * polls)
    }
}

impl Governor for Live {
    fn act(&mut self, cluster: &mut Cluster<'_>) -> Option<Duration> {
        cluster.take_touched().into_iter().for_each(|index| self.follow(index, cluster));
        let micros = cluster.now().as_micros() as u64;
        let into = |period: Duration| Duration::from_micros(micros % period.as_micros() as u64);
        let is_poll = self.period(cluster).is_some_and(|period| into(period).is_zero());
        if is_poll {
            let started = cluster.started_cores();
            self.planner
                .count_attempts(started - std::mem::replace(&mut self.counted_cores, started));
            self.planner.see_pool(Some(self.view(cluster)));
            self.has_news = false;
        }
        if is_poll || !self.called.is_empty() && into(TICK).is_zero() {
            self.plan(cluster);
        }
        let periods = [self.period(cluster), (!self.called.is_empty()).then_some(TICK)];
        periods.into_iter().flatten().map(|period| cluster.now() + period - into(period)).min()
    }
}
