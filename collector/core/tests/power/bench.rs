//! A planner with agents that answer at once, for tests of one rule at a time.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use roost_core::power::*;
use roost_model::power::*;
use roost_model::{MacAddress, NodeName, Timestamp, Watts};

/// A Monday, at midnight UTC.
pub const START: Timestamp = Timestamp::from_seconds(1_799_020_800);
pub const ONE_CORE: Resources = Resources { cores: 1, memory_mib: 1024, gpus: 0 };

pub fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn name(text: &str) -> NodeName {
    text.parse().unwrap()
}

/// With timers of its own, so that tuning the defaults moves no test of a rule.
pub fn auto() -> Policy {
    Policy {
        mode: Mode::Auto,
        idle_for: seconds(90),
        wear_delay: seconds(10),
        min_awake: seconds(300),
        mean_sleeps_per_day: 24.0,
        linger_percent: 0.0,
        alarm: seconds(12 * 3600),
        ..Policy::default()
    }
}

/// Subnet 0 is the collector's.
pub fn packet(subnet: u8, host: u8) -> MagicPacket {
    let (mac, address) =
        (MacAddress([2, 0, 0, 0, subnet, host]), IpAddr::from([10, 0, subnet, host]));
    MagicPacket { mac, secure_on: None, network: (address, 24) }
}

pub fn profile(machine: &str, efficiency: f64, subnet: u8) -> Profile {
    Profile {
        machine: Some(machine.to_owned()),
        work_per_facility_watt: Some(efficiency),
        subnets: [Subnet::of(packet(subnet, 1).network)].into(),
        is_on_collectors_subnet: subnet == 0,
        ..Profile::default()
    }
}

pub fn status(wake_on_lan: Option<MagicPacket>) -> PowerStatus {
    PowerStatus {
        phase: Phase::Open,
        hindrances: Vec::new(),
        idle_for: Duration::ZERO,
        refused: None,
        wake_on_lan,
        kind: SleepKind::Suspend,
        asleep_watts: Watts::whole(3),
        idle_watts: Watts::whole(60),
    }
}

pub struct Fake {
    pub profile: Profile,
    pub status: PowerStatus,
    pub free: Resources,
    pub is_up: bool,
    /// How long it takes to return after a magic packet, if it does.
    pub boot: Option<u64>,
    /// Whether it answers an order to sleep.
    pub obeys: bool,
    pub is_in_pool: bool,
    returns: Option<Timestamp>,
}

pub struct Bench {
    pub planner: Planner,
    pub now: Timestamp,
    pub nodes: BTreeMap<NodeName, Fake>,
    pub waiting: Vec<Waiting>,
    pub pool_answers: bool,
    pub saved: BTreeMap<NodeName, Record>,
    pub events: Vec<Event>,
    /// With the second at which each was made.
    pub actions: Vec<(u64, String, Action)>,
    pub replies: BTreeMap<RequestId, Reply>,
}

impl Bench {
    pub fn new(policy: Policy) -> Self {
        let (nodes, waiting, saved, events, actions, replies) = Default::default();
        let (planner, now, pool_answers) = (Planner::new(policy), START, true);
        Self { planner, now, nodes, waiting, pool_answers, saved, events, actions, replies }
    }

    /// Four-core nodes on the collector's subnet, each more efficient than the one before.
    pub fn of(policy: Policy, names: &[&str]) -> Self {
        let mut bench = Self::new(policy);
        for (index, node) in names.iter().enumerate() {
            bench.add(profile(node, 1.0 + index as f64, 0), 0, 4);
        }
        bench
    }

    /// The same, once they have all gone to sleep.
    pub fn asleep(policy: Policy, names: &[&str]) -> Self {
        let mut bench = Self::of(policy, names);
        bench.pass(310);
        assert_eq!(bench.those(State::Asleep), names);
        bench
    }

    pub fn add(&mut self, profile: Profile, subnet: u8, cores: u32) {
        let node = name(profile.machine.as_ref().unwrap());
        let status = status(Some(packet(subnet, self.nodes.len() as u8 + 1)));
        let free = Resources { cores, memory_mib: 2048 * u64::from(cores), gpus: 0 };
        self.planner.describe(&node, profile.clone(), self.now);
        let (is_up, boot, obeys, is_in_pool, returns) = (true, Some(30), true, true, None);
        let fake = Fake { profile, status, free, is_up, boot, obeys, is_in_pool, returns };
        self.nodes.insert(node.clone(), fake);
        self.connect(node.as_str());
    }

    pub fn node(&mut self, node: &str) -> &mut Fake {
        self.nodes.get_mut(&name(node)).unwrap()
    }

    pub fn connect(&mut self, node: &str) {
        (self.node(node).is_up, self.node(node).returns) = (true, None);
        self.planner.connected(&name(node), self.now);
        self.says(node, |status| status.phase = Phase::Open);
    }

    pub fn says(&mut self, node: &str, change: impl FnOnce(&mut PowerStatus)) {
        change(&mut self.node(node).status);
        let status = self.node(node).status.clone();
        self.planner.heard(&name(node), status, self.now);
    }

    /// A new planner, from what the last one saved.
    pub fn restart(&mut self, policy: Policy) {
        self.planner = Planner::new(policy);
        for (node, fake) in &self.nodes {
            self.planner.restore(node, self.saved[node].clone(), self.now);
            self.planner.describe(node, fake.profile.clone(), self.now);
        }
        let up = self.nodes.iter().filter(|(_, fake)| fake.is_up).map(|(node, _)| node.clone());
        up.collect::<Vec<_>>().iter().for_each(|node| self.connect(node.as_str()));
    }

    pub fn submit(&mut self, jobs: u64, request: Resources, machines: &[&str]) {
        let machines = machines.iter().map(|&machine| machine.to_owned()).collect();
        let demand = Demand { jobs, request, since: self.now, machines };
        self.waiting.push(Waiting { demand, may_wake_from: self.now });
    }

    /// Gives an order, and lets a second pass.
    pub fn ask(&mut self, node: &str, command: Command) -> RequestId {
        let id = self.request(node, command, false);
        self.pass(1);
        id
    }

    pub fn request(&mut self, node: &str, command: Command, dry_run: bool) -> RequestId {
        let id = RequestId(self.replies.len() as u64);
        self.replies.insert(id, Reply { request: id, stage: Stage::Taken, text: String::new() });
        let request =
            Request { id, command, at: self.now, by: "ann".into(), reason: None, dry_run };
        self.planner.request(&name(node), request);
        id
    }

    pub fn reply(&self, id: RequestId) -> (Stage, &str) {
        (self.replies[&id].stage, &self.replies[&id].text)
    }

    pub fn record(&self, node: &str) -> &Record {
        &self.saved[&name(node)]
    }

    pub fn those(&self, state: State) -> Vec<&str> {
        let those = self.saved.iter().filter(|(_, record)| record.state == state);
        those.map(|(node, _)| node.as_str()).collect()
    }

    /// Who entered `state`, and at which second.
    pub fn entered(&self, state: State) -> Vec<(&str, u64)> {
        let mut last = BTreeMap::new();
        let moves = self.events.iter().filter(|e| last.insert(&e.node, e.state) != Some(e.state));
        let moves = moves.filter(|event| event.state == state);
        moves.map(|event| (event.node.as_str(), event.at.since(START).as_secs())).collect()
    }

    pub fn pass(&mut self, count: u64) {
        self.stride(count, 1);
    }

    /// Lets `count` seconds pass, planning only every `step`.
    pub fn stride(&mut self, count: u64, step: u64) {
        for _ in 0..count / step {
            self.now = self.now + seconds(step);
            let due =
                self.nodes.iter().filter(|(_, fake)| fake.returns.is_some_and(|at| at <= self.now));
            for node in due.map(|(node, _)| node.clone()).collect::<Vec<_>>() {
                self.connect(node.as_str());
            }
            self.show_pool();
            let effects = self.planner.plan(self.now);
            self.saved.extend(effects.records);
            self.events.extend(effects.events);
            self.replies.extend(effects.replies.into_iter().map(|reply| (reply.request, reply)));
            for (node, action) in effects.actions {
                self.actions.push((self.now.since(START).as_secs(), node.to_string(), action));
                self.obey(node.as_str(), action);
            }
        }
    }

    fn show_pool(&mut self) {
        let capacity = self.nodes.iter().map(|(node, fake)| Capacity {
            machine: node.to_string(),
            partitionable: vec![fake.free],
            fixed: Vec::new(),
        });
        let (asked, waiting) = (self.now, self.waiting.clone());
        let view = PoolView { asked, waiting, capacity: capacity.collect() };
        self.planner.see_pool(self.pool_answers.then_some(view));
    }

    fn obey(&mut self, node: &str, action: Action) {
        let now = self.now;
        match action {
            Action::Sleep(order) if self.node(node).obeys => {
                self.says(node, |status| status.phase = Phase::Ready(order.id));
            }
            Action::KeepAds(order) => {
                let are_kept = self.node(node).is_in_pool;
                self.planner.ads_kept(&name(node), order, are_kept, now);
            }
            Action::Clear(_) => {
                self.node(node).is_up = false;
                self.planner.disconnected(&name(node), now);
            }
            Action::StayAwake => self.says(node, |status| status.phase = Phase::Open),
            Action::Packet(packet) | Action::Relay(packet) => {
                let fake = self.nodes.values_mut().find(|f| f.status.wake_on_lan == Some(packet));
                let fake = fake.unwrap();
                let is_heard = packet.network.0.to_string().starts_with("10.0.0.")
                    || matches!(action, Action::Relay(_));
                let boot = fake.boot.filter(|_| is_heard && !fake.is_up);
                fake.returns = fake.returns.or(boot.map(|boot| now + seconds(boot)));
            }
            _ => {}
        }
    }
}
