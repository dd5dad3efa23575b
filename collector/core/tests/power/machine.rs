//! A simulated worker: hardware, a startd, and an agent around the real [`Sleeper`] and
//! [`RestrictionLease`].

use std::collections::VecDeque;

use fastrand::Rng;
use roost_core::power::{Action, Reading};
use roost_model::power::*;
use roost_model::{Moment, NodeName, Watts};

use crate::bench::{seconds, status};
use crate::room::{IDLE, modern, offer};

pub const CORES: usize = 2;
/// systemd's pause before it starts a crashed agent again, which outlasts a suspend's start.
const RESTART: u64 = 12;
const SAMPLE: u64 = 9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hardware {
    Running,
    /// Still running, until this second.
    Suspending(u64),
    Asleep,
    Resuming(u64),
}

/// What an agent says.
pub enum Word {
    Power(PowerStatus),
    Restriction(RestrictionStatus),
    Reading(Reading),
}

/// One connection. Its two ends learn of a break at different times.
#[derive(Default)]
pub struct Wire {
    pub to_agent: VecDeque<Action>,
    pub to_collector: VecDeque<Word>,
    pub is_broken: bool,
    /// Whether the collector has accepted it.
    pub is_known: bool,
    pub agent_is_on: bool,
}

pub struct Machine {
    pub name: NodeName,
    pub packet: MagicPacket,
    pub has_command: bool,
    pub hardware: Hardware,
    /// The second at which each job ends.
    pub jobs: Vec<u64>,
    pub wire: Option<Wire>,
    /// The order under which it last began to suspend.
    pub suspended_for: Option<OrderId>,
    /// Its meter reads this many times the truth. With `None`, it tells nothing of limits.
    pub meter_error: Option<f64>,
    /// The order that it holds, and whether its clock stands still so that this never lapses.
    restriction: RestrictionLease,
    pub never_lapses: bool,
    said: Option<Restriction>,
    /// The lease as the startd has it, and the changes that it has yet to see.
    gate: Option<Moment>,
    gate_news: VecDeque<Option<Moment>>,
    agent: Sleeper,
    agent_starts: Option<u64>,
    answers: VecDeque<SleepEvent>,
    is_silent: bool,
    sent: Option<PowerStatus>,
}

fn moment(now: u64) -> Moment {
    Moment::ZERO + seconds(now)
}

impl Machine {
    pub fn new(name: NodeName, packet: MagicPacket, has_command: bool) -> Self {
        let (jobs, wire, suspended_for, gate, gate_news, answers, sent) = Default::default();
        let (hardware, agent) = (Hardware::Running, Sleeper::new(Moment::ZERO));
        let (agent_starts, is_silent) = (None, false);
        let (meter_error, restriction, never_lapses, said) = Default::default();
        Self {
            name,
            meter_error,
            restriction,
            never_lapses,
            said,
            packet,
            has_command,
            hardware,
            jobs,
            wire,
            suspended_for,
            gate,
            gate_news,
            agent,
            agent_starts,
            answers,
            is_silent,
            sent,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.hardware, Hardware::Running | Hardware::Suspending(_))
    }

    pub fn is_closed(&self, now: u64) -> bool {
        self.gate.is_some_and(|end| moment(now) < end)
    }

    pub fn held(&self, now: u64) -> Restriction {
        self.restriction.in_force(self.lease_time(now))
    }

    fn lease_time(&self, now: u64) -> Moment {
        moment(if self.never_lapses { 0 } else { now })
    }

    pub fn wake(&mut self, now: u64, rng: &mut Rng) {
        if self.hardware == Hardware::Asleep {
            self.hardware = Hardware::Resuming(now + rng.u64(3..25));
        }
    }

    pub fn crash_agent(&mut self, now: u64, rng: &mut Rng) {
        if self.is_running() {
            self.agent_starts = Some(now + RESTART + rng.u64(..200));
            self.hang_up(true);
        }
    }

    fn hang_up(&mut self, loses_mail: bool) {
        if let Some(wire) = &mut self.wire {
            (wire.agent_is_on, wire.is_broken) = (false, wire.is_broken || loses_mail);
        }
    }

    /// Gives the packets that it relays. `pace` is the chance that a pending thing happens now.
    pub fn step(&mut self, now: u64, pace: f32, may_dial: bool, rng: &mut Rng) -> Vec<MagicPacket> {
        match self.hardware {
            Hardware::Suspending(at) if at <= now => self.hardware = Hardware::Asleep,
            Hardware::Resuming(at) if at <= now => {
                self.hardware = Hardware::Running;
                self.answers.push_front(SleepEvent::Resumed);
            }
            _ => {}
        }
        if !self.is_running() {
            return Vec::new();
        }
        self.jobs.retain(|&end| end > now);
        while rng.f32() < pace
            && let Some(gate) = self.gate_news.pop_front()
        {
            self.gate = gate;
        }
        match self.agent_starts {
            Some(at) if at > now => return Vec::new(),
            Some(_) => {
                (self.agent, self.agent_starts, self.is_silent) =
                    (Sleeper::new(moment(now)), None, false);
                self.restriction = RestrictionLease::default();
                self.answers.clear();
                self.gate_news.push_back(None);
            }
            None => {}
        }
        while rng.f32() < pace
            && let Some(answer) = self.answers.pop_front()
        {
            self.tell(answer, now, rng);
        }
        if rng.f32() < pace && self.agent.hindrances() != self.hindrances() {
            self.tell(SleepEvent::Observed(self.hindrances()), now, rng);
        }
        self.tell(SleepEvent::Tick, now, rng);
        self.talk(now, pace, may_dial, rng)
    }

    fn talk(&mut self, now: u64, pace: f32, may_dial: bool, rng: &mut Rng) -> Vec<MagicPacket> {
        let mut relayed = Vec::new();
        while rng.f32() < pace
            && let Some(wire) = self.wire.as_mut().filter(|wire| wire.agent_is_on)
        {
            let event = match wire.to_agent.pop_front() {
                _ if wire.is_broken => {
                    wire.agent_is_on = false;
                    SleepEvent::Disconnected
                }
                Some(Action::Sleep(order)) => SleepEvent::Order(order),
                Some(Action::Clear(id)) => SleepEvent::Cleared(id),
                Some(Action::Relay(packet)) => {
                    relayed.push(packet);
                    continue;
                }
                Some(Action::Restrict(order)) => {
                    self.restriction.order(order, self.lease_time(now));
                    continue;
                }
                Some(_) => SleepEvent::StayAwake,
                None => break,
            };
            self.tell(event, now, rng);
        }
        let is_on = self.wire.as_ref().is_some_and(|wire| wire.agent_is_on);
        if !is_on && !self.is_silent && may_dial && rng.f32() < pace {
            (self.wire, self.sent) = (Some(Wire { agent_is_on: true, ..Wire::default() }), None);
            self.said = None;
        }
        let (phase, refused) = (self.agent.phase(), self.agent.refused());
        let hindrances = self.agent.hindrances().to_vec();
        let news = PowerStatus { phase, hindrances, refused, ..status(Some(self.packet)) };
        if let Some(wire) = self.wire.as_mut().filter(|wire| wire.agent_is_on)
            && self.sent.replace(news.clone()).as_ref() != Some(&news)
        {
            let idle_for = self.agent.idle_for(moment(now));
            wire.to_collector.push_back(Word::Power(PowerStatus { idle_for, ..news }));
        }
        self.meter_error.into_iter().for_each(|error| self.tell_draw(now, error));
        relayed
    }

    fn tell_draw(&mut self, now: u64, error: f64) {
        let time = self.lease_time(now);
        let Some(wire) = self.wire.as_mut().filter(|wire| wire.agent_is_on) else { return };
        let curve = modern();
        let status = self.restriction.status(&offer(&curve), time);
        let held = status.in_force;
        if self.said.replace(held) != Some(held) {
            wire.to_collector.push_back(Word::Restriction(status));
        }
        if now.is_multiple_of(SAMPLE) {
            let reserved = self.jobs.len() as f64 / CORES as f64;
            let active = (curve.at(held.clock).watts.get() - IDLE) * f64::from(!held.is_paused);
            let watts = Watts::new((IDLE + active * reserved) * error).unwrap();
            let (gpu_watts, interval) = (Watts::default(), seconds(SAMPLE));
            let reading = Reading { watts, gpu_watts, reserved, interval };
            wire.to_collector.push_back(Word::Reading(reading));
        }
    }

    fn hindrances(&self) -> Vec<Hindrance> {
        self.jobs.first().map(|_| Hindrance::Job).into_iter().collect()
    }

    fn tell(&mut self, event: SleepEvent, now: u64, rng: &mut Rng) {
        for action in self.agent.handle(moment(now), event) {
            match action {
                SleepAction::Inspect(ticket) => {
                    let gate = self.gate.filter(|_| self.is_closed(now));
                    let gate = gate.map_or(Gate::Open, Gate::ClosedUntil);
                    let found = Inspection { hindrances: self.hindrances(), gate };
                    self.answers.push_back(SleepEvent::Inspected(ticket, found));
                }
                SleepAction::CloseUntil(end) => self.gate_news.push_back(Some(end)),
                SleepAction::Reopen => self.gate_news.push_back(None),
                // No alarm is set, so that it cannot hide a node that the planner has lost.
                SleepAction::Arm(ticket, _) => {
                    self.answers.push_back(SleepEvent::Armed(ticket, Ok(())))
                }
                SleepAction::HangUp(ticket) => {
                    self.is_silent = true;
                    self.hang_up(false);
                    self.answers.push_back(SleepEvent::HungUp(ticket));
                }
                SleepAction::Suspend if rng.u8(..10) == 0 => {
                    let why = Hindrance::CannotSleep("a driver refused".into());
                    self.answers.push_back(SleepEvent::Failed(why));
                }
                SleepAction::Suspend => {
                    let Phase::Ready(order) = self.agent.phase() else { unreachable!() };
                    self.suspended_for = Some(order);
                    self.hardware = Hardware::Suspending(now + rng.u64(1..RESTART / 2));
                }
                SleepAction::Redial => {
                    self.is_silent = false;
                    self.hang_up(false);
                }
            }
        }
    }
}
