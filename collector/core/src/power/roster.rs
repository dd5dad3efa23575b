//! Which nodes a plan must look at, and the pool's totals, so that a plan costs what has changed.
//!
//! Most nodes are busy or asleep, and a pass would leave them as they are. Such a node rests until
//! there is news of it, jobs need it, or one of its timers is due.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use roost_model::Timestamp;
use roost_model::power::Hindrance;

use super::node::Node;
use super::pool::Pool;
use super::relays::Relays;
use super::{Mode, Policy, State, Stay};

/// A node's place in the pool: the most efficient first, and then the least worn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The bits of floats that are not negative sort as their values do.
    efficiency: Reverse<u64>,
    sleeps: u32,
    node: u32,
}

impl Rank {
    fn of(index: usize, node: &Node, now: Timestamp) -> Self {
        let efficiency = node.profile.work_per_facility_watt.unwrap_or(0.0).abs().to_bits();
        let sleeps = node.record().sleeps_in_day(now);
        Self { efficiency: Reverse(efficiency), sleeps, node: index as u32 }
    }

    pub fn node(self) -> usize {
        self.node as usize
    }
}

/// How many nodes are of each kind.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Totals {
    /// Asleep by the planner's own choice.
    pub resting: u32,
    /// Workers that HTCondor can match while they are down.
    pub offered: u32,
    /// Those whose magic packets another node must send.
    pub remote: u32,
}

/// A node as it was last counted.
#[derive(Debug, Clone)]
struct Entry {
    rank: Rank,
    is_asleep: bool,
    wasted: Option<Timestamp>,
    totals: Totals,
    is_active: bool,
    timer: Timestamp,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Roster {
    entries: Vec<Entry>,
    /// The nodes that are not resting, by index and by rank.
    pub active: Vec<usize>,
    pub by_rank: Vec<usize>,
    timers: BinaryHeap<Reverse<(Timestamp, usize)>>,
    planned: Option<Timestamp>,
    pub sleepers: BTreeSet<Rank>,
    /// When nodes last woke for jobs in vain.
    pub wasted: BTreeSet<(Timestamp, usize)>,
    pub totals: Totals,
}

impl Roster {
    /// Adds the next node.
    pub fn add(&mut self, node: &Node, now: Timestamp) {
        let (index, timer) = (self.entries.len(), Timestamp::MAX);
        let (is_asleep, wasted, totals, is_active) = Default::default();
        let rank = Rank::of(index, node, now);
        self.entries.push(Entry { rank, is_asleep, wasted, totals, is_active, timer });
        self.rouse(index);
    }

    pub fn rank(&self, node: usize) -> Rank {
        self.entries[node].rank
    }

    /// Has the next pass look at the node. Whoever changes a node outside a pass must call it.
    pub fn rouse(&mut self, node: usize) {
        if !std::mem::replace(&mut self.entries[node].is_active, true) {
            self.active.push(node);
            self.by_rank.push(node);
        }
    }

    pub fn rouse_all(&mut self) {
        if self.active.len() < self.entries.len() {
            (0..self.entries.len()).for_each(|node| self.rouse(node));
        }
    }

    /// Rouses the nodes whose timers are due, and ranks the active ones for this plan.
    pub fn begin(&mut self, nodes: &[Node], pool: &mut Pool, now: Timestamp) {
        if self.planned.replace(now).is_some_and(|last| now < last) {
            self.rouse_all();
        }
        while let Some(&Reverse((at, node))) = self.timers.peek().filter(|next| next.0.0 <= now) {
            self.timers.pop();
            if self.entries[node].timer == at {
                self.entries[node].timer = Timestamp::MAX;
                self.rouse(node);
            }
        }
        self.count(nodes, pool, Some(now));
        self.sort();
    }

    /// Both lists are nearly in order from the last plan, which makes this quick.
    pub fn sort(&mut self) {
        self.active.sort();
        self.by_rank.sort_by_key(|&node| self.entries[node].rank);
    }

    /// Counts the active nodes as they are, and with a time ranks them afresh.
    pub fn count(&mut self, nodes: &[Node], pool: &mut Pool, rank_at: Option<Timestamp>) {
        for &index in &self.active {
            let (node, entry) = (&nodes[index], &mut self.entries[index]);
            let (record, is_asleep) = (node.record(), node.state() == State::Asleep);
            let rank = rank_at.map_or(entry.rank, |now| Rank::of(index, node, now));
            if (is_asleep, rank) != (entry.is_asleep, entry.rank) {
                if entry.is_asleep {
                    self.sleepers.remove(&entry.rank);
                    pool.note_awake(index);
                }
                self.sleepers.extend(is_asleep.then_some(rank));
                (entry.is_asleep, entry.rank) = (is_asleep, rank);
            }
            let wasted = record.wasted_wakes.iter().copied().max();
            if wasted != entry.wasted {
                entry.wasted.into_iter().for_each(|at| _ = self.wasted.remove(&(at, index)));
                self.wasted.extend(wasted.map(|at| (at, index)));
                entry.wasted = wasted;
            }
            let is = Totals {
                resting: (is_asleep && record.is_automatic).into(),
                offered: (node.profile.machine.is_some() && record.is_offered_offline()).into(),
                remote: Relays::is_needed_by(node).into(),
            };
            let (was, all) = (std::mem::replace(&mut entry.totals, is), &mut self.totals);
            all.resting = all.resting + is.resting - was.resting;
            all.offered = all.offered + is.offered - was.offered;
            all.remote = all.remote + is.remote - was.remote;
        }
    }

    /// After a pass, lets the nodes rest that the next would leave as they are.
    pub fn rest(&mut self, nodes: &[Node], policy: &Policy, now: Timestamp) {
        for &index in &self.active {
            let (node, entry) = (&nodes[index], &mut self.entries[index]);
            let Some(due) = quiet_until(node, policy, now).filter(|&due| due > now) else {
                continue;
            };
            let due = due.min(node.record().next_sleep_forgotten(now));
            if due < entry.timer {
                entry.timer = due;
                self.timers.push(Reverse((due, index)));
            }
            entry.is_active = false;
        }
        self.active.retain(|&node| self.entries[node].is_active);
        self.by_rank.retain(|&node| self.entries[node].is_active);
    }
}

/// Until when passes would do nothing to a node that one has just dealt with, if nothing wants it.
fn quiet_until(node: &Node, policy: &Policy, now: Timestamp) -> Option<Timestamp> {
    let (record, is_auto) = (node.record(), policy.mode == Mode::Auto);
    let is_plain = record.task.is_none()
        && record.hold.is_none()
        && record.quarantine.is_none()
        && !record.is_observed
        && !record.is_down_for_limit();
    match (record.state, &node.link) {
        _ if !is_plain => None,
        (State::Awake, Some(_)) => {
            let is_busy = node.hindrances().iter().any(Hindrance::is_use)
                && matches!(record.stay, Some(Stay::Hindered(_) | Stay::AutoIsOff));
            let is_judged = record.wake.is_none_or(|wake| !wake.for_jobs);
            is_busy
                .then(|| if is_judged { Timestamp::MAX } else { record.woke + policy.match_wait })
        }
        (State::Asleep, None) if is_auto => {
            Some(node.alarm_missed(policy).unwrap_or(Timestamp::MAX))
        }
        (State::Asleep, None) if !record.is_automatic => Some(Timestamp::MAX),
        (State::Unreachable, None) => Some(Timestamp::MAX),
        (State::Waking, None) => node.next_try(policy, now),
        _ => None,
    }
}
