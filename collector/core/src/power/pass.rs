//! One pass over the pool: which nodes are wanted awake, and what follows for each.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::Hindrance;

use super::node::{Node, Turn};
use super::pace::Pace;
use super::pool::Pool;
use super::relays::Relays;
use super::sleeping::OrderIds;
use super::waking::Stagger;
use super::{Mode, Policy, Stage, State, Stay, Trigger};
use crate::GroupName;

/// Each costs HTCondor a query, which must be answered while the agent waits to be cleared.
const MAX_DRAINING: usize = 64;

/// What the pool wants of one node.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Want {
    pub jobs: u64,
    is_spare: bool,
    /// When its hours began to keep it awake.
    hours: Option<Timestamp>,
}

pub(super) struct Pass<'a> {
    pub nodes: &'a mut [Node],
    /// The nodes that the pass looks at, the most efficient first. With hours or spares, all.
    pub by_rank: &'a [usize],
    pub wants: &'a mut [Want],
    pub pool: &'a Pool,
    pub relays: &'a mut Relays,
    pub ids: &'a mut OrderIds,
    pub stagger: &'a mut Stagger,
    pub pace: &'a mut Pace,
}

/// What the pool's past adds to a node's own idle time.
#[derive(Debug, Clone, Copy)]
struct Delays {
    brake: Duration,
    linger: Duration,
    /// The nodes that are awake and unused.
    idle: u32,
}

fn is_in(node: &Node, group: Option<&GroupName>) -> bool {
    group.is_none_or(|group| node.profile.groups.contains(group))
}

fn is_idle(node: &Node) -> bool {
    node.state() == State::Awake
        && node.status().is_some_and(|status| !status.hindrances.iter().any(Hindrance::is_use))
}

impl Pass<'_> {
    pub fn keep_hours(&mut self, policy: &Policy, now: Timestamp) {
        let mut spares = vec![(None, policy.spares)];
        for hours in &policy.hours {
            let group = hours.group.as_ref();
            let members = || self.nodes.iter().filter(|node| is_in(node, group));
            let slowest = members().filter_map(|node| node.record().wake_time).max();
            let count = hours.spares.unwrap_or(u32::MAX).min(members().count() as u32);
            // Early enough for the last of them to be up when the hours begin.
            let lead = slowest.unwrap_or(policy.wake_timeout) + policy.wake_gap * count;
            let lead = Duration::from_secs(lead.as_millis().div_ceil(60_000) as u64 * 60);
            match (hours.opening(&policy.zone, now, lead), hours.spares) {
                (None, _) => {}
                (Some(_), Some(count)) => spares.push((group, count)),
                (Some(open), None) => (self.nodes.iter().zip(self.wants.iter_mut()))
                    .filter(|(node, _)| is_in(node, group))
                    .for_each(|(_, want)| want.hours = want.hours.max(Some(open.since - lead))),
            }
        }
        // A group's spares count towards the pool's.
        spares.sort_by_key(|(group, _)| group.is_none());
        for (group, count) in spares.into_iter().filter(|&(_, count)| count > 0) {
            self.keep_spares(group, count as usize, policy, now);
        }
    }

    fn keep_spares(
        &mut self,
        group: Option<&GroupName>,
        count: usize,
        policy: &Policy,
        now: Timestamp,
    ) {
        let cost = |index: usize| {
            let (node, want) = (&self.nodes[index], self.wants[index]);
            let is_used = node.hindrances().iter().any(|hindrance| {
                matches!(hindrance, Hindrance::Job | Hindrance::Claim | Hindrance::Person(_))
            });
            let is_barred = node.record().maintenance || node.is_shut_out();
            if want.jobs > 0 || is_used || is_barred || !is_in(node, group) {
                return None;
            }
            let stays_anyway = || node.own_stay(want.hours.is_some(), policy, now).is_some();
            match node.state() {
                _ if want.is_spare => Some(0),
                State::Awake if stays_anyway() => Some(0),
                State::Awake if !node.record().is_held_asleep() => Some(1),
                State::Waking if node.is_expected(policy, now) => Some(2),
                State::Draining if node.record().is_automatic => Some(3),
                State::Asleep if node.is_on_call(self.relays) => Some(4),
                _ => None,
            }
        };
        let mut free: Vec<(u8, usize)> =
            self.by_rank.iter().filter_map(|&index| Some((cost(index)?, index))).collect();
        free.sort_by_key(|&(cost, _)| cost);
        free.iter().take(count).for_each(|&(_, index)| self.wants[index].is_spare = true);
    }

    /// When someone has told of a match, sleepers are woken for jobs whatever the mode.
    pub fn wake(&mut self, matched_by: Option<&str>, turn: &mut Turn<'_>) {
        let is_auto = turn.policy.mode == Mode::Auto;
        for &index in self.by_rank {
            let (node, want) = (&mut self.nodes[index], self.wants[index]);
            if !matches!(node.state(), State::Asleep | State::Unreachable | State::WakeFailed)
                || node.is_shut_out()
            {
                continue;
            }
            let (trigger, acts) = match node.due_to_wake(want.hours, turn) {
                _ if node.is_let_back(is_auto) => (Some(Trigger::LimitEnded), true),
                _ if want.jobs > 0 => match matched_by.map(str::to_owned) {
                    Some(by) => (Some(Trigger::Matched { by, jobs: want.jobs }), true),
                    None => (Some(Trigger::Jobs(want.jobs)), is_auto),
                },
                Some(trigger) if trigger != Trigger::Hours => (Some(trigger), true),
                hours => (hours.or(want.is_spare.then_some(Trigger::Spare)), is_auto),
            };
            match trigger {
                Some(trigger) if acts => node.wake(trigger, self.stagger, turn),
                Some(trigger) if turn.policy.mode == Mode::Observe => {
                    observe(node, true, || format!("would be woken: {trigger}"), turn);
                }
                _ if node.record().is_observed => node.edit().is_observed = false,
                _ => {}
            }
        }
    }

    /// Orders and clears sleeps, the least efficient first. Says whether any hangs on the pool.
    pub fn sleep(&mut self, turn: &mut Turn<'_>) -> bool {
        let mut needs_pool = false;
        let is_draining = |node: &&Node| node.state() == State::Draining && node.task().is_none();
        let active = || self.by_rank.iter().map(|&index| &self.nodes[index]);
        let mut draining = active().filter(is_draining).count();
        let idle = active().filter(|node| is_idle(node)).count() as u32;
        let mut delays = Delays { brake: self.pace.brake(), linger: self.pace.linger(), idle };
        for &index in self.by_rank.iter().rev() {
            if !matches!(self.nodes[index].state(), State::Awake | State::Draining) {
                continue;
            }
            let stay = self.stay(index, delays, turn);
            needs_pool |= self.nodes[index].profile.machine.is_some()
                && matches!(stay, None | Some(Stay::Needed | Stay::PoolUnknown));
            match self.nodes[index].state() {
                State::Awake if stay.is_none() && draining >= MAX_DRAINING => {
                    self.rest(index, Some(Stay::Queued), turn);
                }
                State::Awake => {
                    self.rest(index, stay, turn);
                    if self.nodes[index].state() == State::Draining {
                        (draining, delays.idle) = (draining + 1, delays.idle.saturating_sub(1));
                    }
                }
                _ => self.finish_draining(index, stay, turn),
            }
        }
        needs_pool
    }

    fn stay(&self, index: usize, delays: Delays, turn: &Turn<'_>) -> Option<Stay> {
        let (node, want) = (&self.nodes[index], self.wants[index]);
        let (policy, now, record) = (turn.policy, turn.now, node.record());
        let is_draining = node.state() == State::Draining;
        if is_draining && !record.is_automatic {
            let is_checked = node.ready_for().is_some_and(|order| !order.force);
            return self.relays.objection(node).filter(|_| is_checked);
        }
        if node.limit_to_sleep_for().is_some() {
            return node.limit_stay(policy, now).or_else(|| self.relays.objection(node));
        }
        if is_draining && record.is_down_for_limit() {
            return Some(Stay::LimitEnded);
        }
        let is_planned = record.hold.is_none() && !record.maintenance;
        if is_planned && (policy.mode == Mode::Off || is_draining && policy.mode != Mode::Auto) {
            return Some(Stay::AutoIsOff);
        }
        let is_blind = is_planned
            && node.profile.machine.is_some()
            && !self.pool.is_fresh(now, policy.view_lifetime);
        let delayed = || {
            let beyond = node.idle_for(now).saturating_sub(node.idle_needed(policy, now));
            match beyond.checked_sub(delays.brake) {
                None => Some(Stay::PoolWorn),
                Some(left) => {
                    (left < delays.linger / delays.idle.max(1)).then_some(Stay::Lingering)
                }
            }
        };
        (node.own_stay(want.hours.is_some(), policy, now))
            .or((is_planned && want.jobs > 0).then_some(Stay::Needed))
            .or(want.is_spare.then_some(Stay::Spare))
            .or_else(|| node.timer_stay(policy, now).filter(|_| !is_draining))
            .or_else(|| self.relays.objection(node))
            .or_else(|| (is_planned && !is_draining).then(delayed).flatten())
            .or(is_blind.then_some(Stay::PoolUnknown))
    }

    fn rest(&mut self, index: usize, stay: Option<Stay>, turn: &mut Turn<'_>) {
        let node = &mut self.nodes[index];
        let stay = match stay {
            None => {
                self.relays.leave(node);
                let is_ordered =
                    node.record().is_held_asleep() || node.limit_to_sleep_for().is_some();
                if turn.policy.mode == Mode::Auto || is_ordered {
                    return node.order_sleep(self.ids, turn);
                }
                observe(node, true, || format!("would sleep: {}", Trigger::Idle), turn);
                Stay::Observing
            }
            Some(stay @ (Stay::PoolUnknown | Stay::Silent)) => stay,
            Some(stay) => {
                observe(node, false, || format!("would be awake again: {stay}"), turn);
                stay
            }
        };
        if node.record().stay.as_ref() != Some(&stay) {
            node.edit().stay = Some(stay);
        }
    }

    fn finish_draining(&mut self, index: usize, stay: Option<Stay>, turn: &mut Turn<'_>) {
        let nodes = self.nodes.len();
        let node = &mut self.nodes[index];
        match (stay, node.ready_for()) {
            _ if node.link.is_none() => {}
            (Some(stay), _) => {
                node.report(Stage::Failed, &stay, turn);
                node.withdraw(Trigger::Withdrawn(stay), turn);
                self.relays.join(index, node);
            }
            (None, Some(order)) => {
                node.finish(order.id, turn);
                if node.state() == State::Asleep && node.record().is_automatic {
                    self.pace.count_sleep(nodes);
                }
            }
            (None, None) => {}
        }
    }
}

/// Logs that a move has become due, or is due no longer.
fn observe(node: &mut Node, is_due: bool, what: impl FnOnce() -> String, turn: &mut Turn<'_>) {
    if node.record().is_observed != is_due {
        node.edit().is_observed = is_due;
        node.log("planner", what(), turn);
    }
}
