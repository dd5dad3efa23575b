//! A small pool in which messages are lost and both sides crash, all decided by one seed.

use std::collections::BTreeMap;

use fastrand::Rng;
use roost_core::power::*;
use roost_model::power::*;
use roost_model::{NodeName, Timestamp};

use crate::bench::{ONE_CORE, START, name, packet, profile, seconds};
use crate::machine::{CORES, Machine, Word};
use crate::room::{limit, modern};

/// Seconds.
pub const STEP: u64 = 3;

/// A bug put in on purpose, to show that the checker can fail.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    ActsBeforeSaving,
    StartdIgnoresTheLease,
    TakesEverySubnetForItsOwn,
    RestrictionsNeverLapse,
    ForgetsWhatALimitPutToSleep,
}

pub struct World {
    pub now: u64,
    pub machines: Vec<Machine>,
    pub ledger: BTreeMap<NodeName, Record>,
    /// Whether anything goes wrong, and whether people give orders.
    pub is_stormy: bool,
    /// When each idle job was submitted, and how long it runs.
    pub queue: Vec<(u64, u64)>,
    /// The admin's, if the admin sets any.
    pub limits: Option<Vec<Limit>>,
    /// Whether each plan is compared with that of a copy which looks at every node.
    pub is_shadowed: bool,
    /// Whether the collector stays down.
    is_abandoned: bool,
    planner: Option<Planner>,
    /// Whether the planner takes each machine to be connected.
    linked: Vec<bool>,
    policy: Policy,
    flaw: Option<Flaw>,
    rng: Rng,
}

impl World {
    pub fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut machine = |host: u8| {
            Machine::new(name(&format!("w{host}")), packet(rng.u8(..2), host), rng.u8(..4) == 0)
        };
        let machines: Vec<_> = (0..3 + (seed % 3) as u8).map(&mut machine).collect();
        let policy = Policy {
            mode: Mode::Auto,
            idle_for: seconds(rng.u64(..30)),
            min_awake: seconds(rng.u64(..30)),
            wear_delay: seconds(1),
            mean_sleeps_per_day: 24.0,
            spares: rng.u32(..4) / 3,
            wake_timeout: seconds(45),
            quarantine: seconds(30),
            match_wait: seconds(60),
            alarm: seconds(86_400),
            ..Policy::default()
        };
        let (linked, (ledger, queue)) = (vec![false; machines.len()], Default::default());
        let (now, is_stormy, planner) = (0, true, None);
        let (limits, is_abandoned, is_shadowed) = Default::default();
        Self {
            limits,
            is_abandoned,
            is_shadowed,
            now,
            machines,
            ledger,
            is_stormy,
            queue,
            planner,
            linked,
            policy,
            flaw,
            rng,
        }
    }

    /// The same with limits that come and go and meters that lie, in any mode.
    pub fn limited(seed: u64, flaw: Option<Flaw>) -> Self {
        let mut world = Self { limits: Some(Vec::new()), ..Self::new(seed, flaw) };
        world.policy.mode = Mode::ALL[world.rng.usize(..Mode::ALL.len())];
        world.policy.may_pause = world.rng.bool();
        for machine in &mut world.machines {
            machine.meter_error = Some(1.0);
            machine.never_lapses = flaw == Some(Flaw::RestrictionsNeverLapse);
        }
        world
    }

    /// Kills the collector for good.
    pub fn abandon(&mut self) {
        (self.is_abandoned, self.planner) = (true, None);
        self.crash_collector();
    }

    fn change_limits_and_meters(&mut self) {
        let (adds, removes, lies) = (self.mishap(0.02), self.mishap(0.004), self.mishap(0.02));
        let (Some(limits), rng) = (&mut self.limits, &mut self.rng) else { return };
        if adds {
            let (since, watts) = (self.now + rng.u64(..200), rng.u32(20..1200).into());
            let mut limit =
                Limit { id: LimitId(self.now), ..limit(watts, since, since + rng.u64(1..400)) };
            limit.group = rng.bool().then(|| format!("g{}", rng.u8(..2)).parse().unwrap());
            limit.is_observed = rng.u8(..8) == 0;
            limits.push(limit);
        }
        if removes {
            limits.pop();
        }
        if lies {
            let index = rng.usize(..self.machines.len());
            self.machines[index].meter_error = rng.choice([0.0, 0.3, 0.9, 1.0, 1.1, 3.0, 1000.0]);
        }
    }

    fn time(&self) -> Timestamp {
        START + seconds(self.now)
    }

    fn mishap(&mut self, chance: f32) -> bool {
        self.is_stormy && self.rng.f32() < chance
    }

    pub fn step(&mut self) {
        self.now += STEP;
        if self.limits.is_some() {
            self.change_limits_and_meters();
        }
        if self.planner.is_none() && !self.is_abandoned && self.rng.u8(..5) == 0 {
            self.start_collector();
        }
        self.negotiate();
        let pace = if self.is_stormy { 0.7 } else { 0.95 };
        for index in 0..self.machines.len() {
            if self.mishap(0.003) {
                self.machines[index].crash_agent(self.now, &mut self.rng);
            }
            if self.mishap(0.015) {
                self.machines[index].wire.iter_mut().for_each(|wire| wire.is_broken = true);
            }
            // Someone presses its button.
            if self.mishap(0.003) {
                self.machines[index].wake(self.now, &mut self.rng);
            }
            let machine = &mut self.machines[index];
            let subnet = Subnet::of(machine.packet.network);
            for packet in machine.step(self.now, pace, self.planner.is_some(), &mut self.rng) {
                self.broadcast(subnet, packet);
            }
        }
        if let Some(mut planner) = self.planner.take() {
            self.listen(&mut planner, pace);
            match self.plan(&mut planner) {
                Some(()) => self.planner = Some(planner),
                None => self.crash_collector(),
            }
        }
    }

    /// Jobs land on any machine that the startd would let them onto, at the worst moments too.
    fn negotiate(&mut self) {
        if self.mishap(0.04) {
            let job = (self.now, self.rng.u64(1..40));
            self.queue.extend(vec![job; self.rng.usize(1..4)]);
        }
        let index = self.rng.usize(..self.machines.len());
        let machine = &mut self.machines[index];
        let is_open =
            !machine.is_closed(self.now) || self.flaw == Some(Flaw::StartdIgnoresTheLease);
        let held = machine.held(self.now);
        while machine.is_running()
            && is_open
            && !held.is_closed
            && !held.is_paused
            && machine.jobs.len() < CORES
            && !self.queue.is_empty()
        {
            machine.jobs.push(self.now + self.queue.remove(0).1);
        }
    }

    fn broadcast(&mut self, subnet: Subnet, packet: MagicPacket) {
        if !self.mishap(0.4) && Subnet::of(packet.network) == subnet {
            let target = self.machines.iter_mut().find(|machine| machine.packet == packet);
            target.unwrap().wake(self.now, &mut self.rng);
        }
    }

    fn start_collector(&mut self) {
        let mut planner = Planner::new(self.policy.clone());
        for (index, machine) in self.machines.iter().enumerate() {
            let (node, subnet) = (&machine.name, machine.packet.mac.0[4]);
            let mut profile = profile(node.as_str(), index as f64, subnet);
            profile.has_command = machine.has_command;
            profile.is_on_collectors_subnet |= self.flaw == Some(Flaw::TakesEverySubnetForItsOwn);
            profile.groups = vec![format!("g{}", index % 2).parse().unwrap()];
            profile.curve = (index % 3 > 0).then(|| modern().into());
            let mut record = self.ledger.get(node).cloned().unwrap_or_default();
            if self.flaw == Some(Flaw::ForgetsWhatALimitPutToSleep) && record.is_down_for_limit() {
                record.hold = Some(Hold::Asleep(Timestamp::MAX));
            }
            planner.restore(node, record, self.time());
            planner.describe(node, profile, self.time());
        }
        self.planner = Some(planner);
    }

    fn crash_collector(&mut self) {
        self.linked.fill(false);
        for wire in self.machines.iter_mut().filter_map(|machine| machine.wire.as_mut()) {
            // What it had sent may still arrive.
            (wire.is_broken, wire.is_known) = (wire.to_agent.is_empty() || self.rng.bool(), true);
            wire.to_collector.clear();
        }
    }

    fn listen(&mut self, planner: &mut Planner, pace: f32) {
        let now = self.time();
        for (machine, linked) in self.machines.iter_mut().zip(&mut self.linked) {
            let Some(wire) = &mut machine.wire else { continue };
            if !wire.is_known && !wire.is_broken {
                (wire.is_known, *linked) = (true, true);
                planner.connected(&machine.name, now);
            }
            // A connection of an earlier collector is dead once its last message has arrived.
            wire.is_broken |= !*linked && wire.to_agent.is_empty();
            while *linked && !wire.is_broken && self.rng.f32() < pace {
                match wire.to_collector.pop_front() {
                    Some(Word::Power(status)) => planner.heard(&machine.name, status, now),
                    Some(Word::Restriction(it)) => planner.restricted(&machine.name, it, now),
                    Some(Word::Reading(reading)) => planner.metered(&machine.name, reading, now),
                    None => break,
                }
            }
            if *linked && (wire.is_broken || !wire.agent_is_on) && self.rng.f32() < pace / 2.0 {
                *linked = false;
                planner.disconnected(&machine.name, now);
            }
        }
    }

    fn view(&self) -> PoolView {
        let names = || self.machines.iter().map(|machine| machine.name.to_string());
        let waiting = self.queue.first().map(|&(since, _)| {
            let (jobs, since) = (self.queue.len() as u64, START + seconds(since));
            let demand = Demand { jobs, request: ONE_CORE, since, machines: names().collect() };
            Waiting { demand, may_wake_from: since }
        });
        let capacity = self.machines.iter().zip(names()).map(|(machine, name)| {
            let fixed = vec![ONE_CORE; CORES - machine.jobs.len()];
            Capacity { machine: name, partitionable: Vec::new(), fixed }
        });
        let waiting = waiting.into_iter().collect();
        PoolView { asked: self.time(), waiting, capacity: capacity.collect() }
    }

    fn meddle(&mut self, planner: &mut Planner) {
        let until = self.rng.bool().then(|| self.time() + seconds(self.rng.u64(1..200)));
        let command = match self.rng.u8(..5) {
            0 => Command::Test,
            1 | 2 => Command::Wake { until },
            _ => Command::Sleep { force: false, drain: self.rng.bool(), until },
        };
        let (id, at, by) = (RequestId(self.now), self.time(), "ann".to_owned());
        let node = &self.machines[self.rng.usize(..self.machines.len())].name;
        planner.request(node, Request { id, command, at, by, reason: None, dry_run: false });
    }

    /// `None` if the collector crashes on the way.
    fn plan(&mut self, planner: &mut Planner) -> Option<()> {
        // Only automatic sleep wakes for jobs a node that a person put to sleep.
        if self.policy.mode == Mode::Auto && self.mishap(0.03) {
            self.meddle(planner);
        }
        planner.set_limits(self.limits.clone().unwrap_or_default());
        if planner.needs_pool() {
            planner.see_pool((!self.mishap(0.02)).then(|| self.view()));
        }
        let shadow = self.is_shadowed.then(|| {
            let (mut copy, now) = (planner.clone(), self.time());
            self.machines.iter().for_each(|it| copy.ads_kept(&it.name, OrderId(0), false, now));
            copy.plan(now)
        });
        let effects = planner.plan(self.time());
        shadow.into_iter().for_each(|shadow| assert_eq!(effects, shadow));
        let Effects { records, actions, .. } = effects;
        // Crashes are likeliest where they do the most harm.
        let clears = actions.iter().any(|(_, action)| matches!(action, Action::Clear(_)));
        let risk = if clears { 0.1 } else { 0.002 };
        if self.flaw == Some(Flaw::ActsBeforeSaving) {
            actions.iter().for_each(|(node, action)| self.act(planner, node, *action));
            return (!self.mishap(risk)).then(|| self.ledger.extend(records));
        }
        (!self.mishap(risk)).then(|| self.ledger.extend(records))?;
        for (node, action) in &actions {
            (!self.mishap(risk)).then(|| self.act(planner, node, *action))?;
        }
        (!self.mishap(risk)).then_some(())
    }

    fn act(&mut self, planner: &mut Planner, node: &NodeName, action: Action) {
        let index = self.machines.iter().position(|machine| machine.name == *node).unwrap();
        let fails = self.mishap(0.1);
        match action {
            Action::KeepAds(order) => planner.ads_kept(node, order, !fails, self.time()),
            Action::Packet(sent) => self.broadcast(Subnet::of(packet(0, 0).network), sent),
            Action::Command if fails => planner.means_failed(node, Means::Command, "", self.time()),
            Action::Command => self.machines[index].wake(self.now, &mut self.rng),
            _ if !self.linked[index] => {}
            // As when the connection's outbox is full.
            Action::Restrict(_) if fails => {}
            _ => self.machines[index].wire.iter_mut().for_each(|w| w.to_agent.push_back(action)),
        }
    }
}
