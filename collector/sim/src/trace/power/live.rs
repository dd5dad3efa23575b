//! Runs the collector's planner over a replay.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_core::power::{Action, State};
use roost_model::Period;
use roost_model::power::Phase;

use super::Scenario;
use super::agents::Agents;
use super::bill::DAY;
use super::cluster::{Cluster, Governor};
use super::node::Power;

/// How often the collector plans when there is no news.
const TICK: Duration = Duration::from_millis(500);
/// Hours and limits begin on the minute.
const HOURS_TICK: Duration = Duration::from_secs(60);
/// Longer than any node takes to go down and come back.
const STALL: Duration = Duration::from_secs(3 * 3600);

pub(super) struct Live<'a> {
    agents: Agents<'a>,
    scenario: &'a Scenario,
    poll: Duration,
    /// A broker's. Zero is no broker.
    normal_wait: Duration,
    has_hours: bool,
    /// For each node, of the order that it is ready for.
    alarms: Vec<Duration>,
    /// The nodes that the planner is waking, and that no packet has started yet.
    called: BTreeSet<usize>,
    counted_cores: u64,
    /// Since when work has been left and none done.
    stalled: Option<Duration>,
}

impl<'a> Live<'a> {
    pub fn new(
        agents: Agents<'a>,
        scenario: &'a Scenario,
        poll: Duration,
        normal_wait: Duration,
        has_hours: bool,
    ) -> Self {
        let alarms = vec![Duration::ZERO; agents.by_name.len()];
        let (called, counted_cores, stalled) = Default::default();
        let has_hours = has_hours || scenario.limit.is_some();
        Self {
            agents,
            scenario,
            poll,
            normal_wait,
            has_hours,
            alarms,
            called,
            counted_cores,
            stalled,
        }
    }

    fn follow(&mut self, index: usize, cluster: &Cluster<'_>) {
        if matches!(cluster.nodes()[index].power, Power::Starting | Power::Up) {
            self.called.remove(&index);
        }
        self.agents.follow(index, cluster);
    }

    /// Plans, and plans again on each answer. Closing a node is part of its time to go to sleep.
    fn plan(&mut self, cluster: &mut Cluster<'_>) {
        let now = self.agents.zero + cluster.now();
        let mut is_answered = true;
        while std::mem::take(&mut is_answered) {
            let effects = self.agents.planner.plan(now);
            for (name, record) in &effects.records {
                let index = self.agents.by_name[name];
                let is_down = !matches!(cluster.nodes()[index].power, Power::Starting | Power::Up);
                match record.state == State::Waking && is_down {
                    true => self.called.insert(index),
                    false => self.called.remove(&index),
                };
            }
            for (name, action) in effects.actions {
                is_answered |= self.carry_out(self.agents.by_name[&name], action, cluster);
            }
        }
    }

    /// Says whether the planner was answered.
    fn carry_out(&mut self, index: usize, action: Action, cluster: &mut Cluster<'_>) -> bool {
        match action {
            Action::Sleep(order) => {
                self.alarms[index] = order.alarm_after;
                self.agents.report(index, Phase::Ready(order.id), cluster);
            }
            Action::KeepAds(order) => {
                let (name, now) =
                    (self.agents.name(index).clone(), self.agents.zero + cluster.now());
                self.agents.planner.ads_kept(&name, order, true, now);
            }
            Action::StayAwake => self.agents.report(index, Phase::Open, cluster),
            Action::Clear(_) => {
                cluster.sleep(index, Some(cluster.now() + self.alarms[index]));
                self.follow(index, cluster);
            }
            Action::Packet(_) => {
                cluster.wake(index);
                self.follow(index, cluster);
                return false;
            }
            Action::Restrict(order) => {
                self.agents.restrict(index, order.restriction, cluster);
                return false;
            }
            Action::Relay(_) | Action::Bmc | Action::Command => {
                unreachable!("every node is woken by the collector's own packets")
            }
        }
        true
    }

    /// The period of the plans that could come to anything, as things stand.
    fn period(&self, cluster: &Cluster<'_>) -> Option<Duration> {
        let Agents { has_news, idle, away, .. } = self.agents;
        let is_short_of_nodes = cluster.demand().is_some() && away > 0;
        if has_news || idle > 0 || is_short_of_nodes || cluster.starting_cores() > 0 {
            return Some(self.poll);
        }
        let polls = HOURS_TICK.div_duration_f64(self.poll).ceil() as u32;
        self.has_hours.then(|| self.poll * polls)
    }
}

impl Governor for Live<'_> {
    fn act(&mut self, cluster: &mut Cluster<'_>) -> Option<Duration> {
        cluster.take_touched().into_iter().for_each(|index| self.follow(index, cluster));
        let micros = cluster.now().as_micros() as u64;
        let into = |period: Duration| Duration::from_micros(micros % period.as_micros() as u64);
        let is_poll = self.period(cluster).is_some_and(|period| into(period).is_zero());
        if is_poll {
            let started = cluster.started_cores();
            let new = started - std::mem::replace(&mut self.counted_cores, started);
            self.agents.planner.count_attempts(new);
            self.agents.show_pool(cluster, self.normal_wait);
            self.agents.has_news = false;
        }
        if is_poll || !self.called.is_empty() && into(TICK).is_zero() {
            self.plan(cluster);
        }
        let periods = [self.period(cluster), (!self.called.is_empty()).then_some(TICK)];
        periods.into_iter().flatten().map(|period| cluster.now() + period - into(period)).min()
    }

    fn gives_up(&mut self, cluster: &Cluster<'_>) -> bool {
        let Some(limit) = &self.scenario.limit else { return false };
        let now = cluster.now();
        self.stalled = cluster.is_stalled().then(|| self.stalled.unwrap_or(now));
        self.stalled.take_if(|since| now - *since > STALL + self.normal_wait).is_some() && {
            let ahead = Period::new(self.agents.zero + now, self.agents.zero + now + 8 * DAY);
            limit.periods(ahead, &self.scenario.pricing) == [ahead]
        }
    }
}
