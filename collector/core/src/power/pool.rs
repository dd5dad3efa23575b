//! The planner's picture of the pool: the room on each machine, and the jobs that wait for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::{Capacity, Demand, Resources};

use super::Policy;

/// Idle jobs of one kind, and the time from which nodes may be woken for them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Waiting {
    pub demand: Demand,
    /// Before this the jobs count against awake machines only.
    pub may_wake_from: Timestamp,
}

/// HTCondor's answer to one round of questions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PoolView {
    /// When the first of them was asked.
    pub asked: Timestamp,
    pub waiting: Vec<Waiting>,
    pub capacity: Vec<Capacity>,
}

/// A machine's free slots.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Room {
    partitionable: Vec<Resources>,
    fixed: Vec<Resources>,
}

impl Room {
    /// The most of each resource in any one slot.
    pub fn largest(&self) -> Resources {
        let slots = self.partitionable.iter().chain(&self.fixed).filter(|slot| slot.cores > 0);
        slots.fold(Resources::default(), |most, &slot| most.most(slot))
    }

    pub fn could_hold(slot: Resources, request: Resources) -> bool {
        slot.cores > 0 && slot.most(request) == slot
    }

    /// Places as many of `jobs` as fit, and gives their number.
    pub fn take(&mut self, request: Resources, jobs: u64) -> u64 {
        let request = Resources { cores: request.cores.max(1), ..request };
        let fit = |slot: &Resources| {
            let memory = slot.memory_mib.checked_div(request.memory_mib).unwrap_or(u64::MAX);
            let gpus = slot.gpus.checked_div(request.gpus).unwrap_or(u32::MAX);
            memory.min((slot.cores / request.cores).min(gpus).into())
        };
        let mut left = jobs;
        self.fixed.retain(|slot| {
            let is_taken = left > 0 && fit(slot) > 0;
            left -= u64::from(is_taken);
            !is_taken
        });
        for slot in &mut self.partitionable {
            let placed = fit(slot).min(left);
            slot.cores -= placed as u32 * request.cores;
            slot.memory_mib -= placed * request.memory_mib;
            slot.gpus -= placed as u32 * request.gpus;
            left -= placed;
        }
        jobs - left
    }
}

#[derive(Debug, Clone)]
pub(super) struct Machine {
    /// `None` for a machine with no agent.
    pub node: Option<usize>,
    pub room: Room,
    /// Since when `room` has been as it is.
    pub steady_since: Timestamp,
    /// If not, it has left the pool and only keeps its place.
    pub is_listed: bool,
    is_among_awake: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Class {
    pub jobs: u64,
    pub request: Resources,
    pub since: Timestamp,
    pub may_wake_from: Timestamp,
    /// Which of the pool's lists has the machines that match them.
    pub list: usize,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Pool {
    /// `None` once the pool has failed to answer.
    pub asked: Option<Timestamp>,
    pub machines: Vec<Machine>,
    by_name: HashMap<String, usize>,
    by_node: HashMap<usize, usize>,
    /// Every listed machine whose node is not asleep, and some others until they are weeded out.
    awake: Vec<usize>,
    /// Each list of names that jobs gave, and its machines in order.
    pub lists: Vec<(Arc<[String]>, Vec<usize>)>,
    /// Those with the fewest machines first, since the others can make do with what is left.
    /// Those that share a list are together, the oldest first.
    pub classes: Vec<Class>,
}

impl Pool {
    pub fn is_fresh(&self, now: Timestamp, lifetime: Duration) -> bool {
        self.asked.is_some_and(|asked| now.distance(asked) <= lifetime)
    }

    pub fn machine_of(&self, node: usize) -> Option<usize> {
        self.by_node.get(&node).copied().filter(|&at| self.machines[at].is_listed)
    }

    /// Says that a node may have stopped being asleep.
    pub fn note_awake(&mut self, node: usize) {
        self.machine_of(node).into_iter().for_each(|at| self.list_awake(at));
    }

    fn list_awake(&mut self, at: usize) {
        if !std::mem::replace(&mut self.machines[at].is_among_awake, true) {
            self.awake.push(at);
        }
    }

    /// The listed machines whose nodes are not asleep.
    pub fn awake(&mut self, is_asleep: impl Fn(usize) -> bool) -> Vec<usize> {
        self.awake.retain(|&at| {
            let machine = &mut self.machines[at];
            machine.is_among_awake = machine.is_listed && !machine.node.is_some_and(&is_asleep);
            machine.is_among_awake
        });
        self.awake.clone()
    }

    pub fn see(&mut self, view: PoolView, nodes: &HashMap<String, usize>, policy: &Policy) {
        let before = std::mem::take(self);
        let follows = before.is_fresh(view.asked, policy.view_lifetime);
        self.by_name.reserve(view.capacity.len());
        self.by_node.reserve(view.capacity.len());
        self.machines.reserve(view.capacity.len());
        let steady_since = |name: &str, room: &Room| {
            let old = &before.machines[*before.by_name.get(name)?];
            (follows && old.is_listed && old.room == *room).then_some(old.steady_since)
        };
        self.take_in(view, nodes, steady_since);
    }

    pub fn see_changes(&mut self, view: PoolView, gone: &[String], nodes: &HashMap<String, usize>) {
        for &at in gone.iter().filter_map(|name| self.by_name.get(name)) {
            self.machines[at].is_listed = false;
        }
        self.classes.clear();
        self.lists.retain(|(names, _)| Arc::strong_count(names) > 1);
        self.take_in(view, nodes, |_, _| None);
    }

    fn take_in(
        &mut self,
        view: PoolView,
        nodes: &HashMap<String, usize>,
        steady_since: impl Fn(&str, &Room) -> Option<Timestamp>,
    ) {
        let now = view.asked;
        for Capacity { machine: name, partitionable, fixed } in view.capacity {
            let (node, room) = (nodes.get(&name).copied(), Room { partitionable, fixed });
            let steady_since = steady_since(&name, &room).unwrap_or(now);
            let new = Machine { node, room, steady_since, is_listed: true, is_among_awake: false };
            let at = *self.by_name.entry(name).or_insert(self.machines.len());
            match self.machines.get_mut(at) {
                Some(old) => *old = Machine { is_among_awake: old.is_among_awake, ..new },
                None => {
                    self.machines.push(new);
                    self.lists.clear();
                }
            }
            self.by_node.extend(node.map(|node| (node, at)));
            self.list_awake(at);
        }
        let mut waiting = view.waiting;
        waiting.sort_by_key(|waiting| waiting.demand.since);
        let mut known: HashMap<_, _> =
            self.lists.iter().map(|(names, _)| Arc::as_ptr(names)).zip(0..).collect();
        for &Waiting { ref demand, may_wake_from } in &waiting {
            let &Demand { jobs, request, since, ref machines } = demand;
            let list = *known.entry(Arc::as_ptr(machines)).or_insert_with(|| {
                let listed = machines.iter().filter_map(|name| self.by_name.get(name).copied());
                let mut listed: Vec<usize> = listed.collect();
                listed.sort();
                self.lists.push((machines.clone(), listed));
                self.lists.len() - 1
            });
            self.classes.push(Class { jobs, request, since, may_wake_from, list });
        }
        // Otherwise jobs that may not wake would take each woken node from those that may.
        let order =
            |class: &Class| (class.may_wake_from > now, self.lists[class.list].1.len(), class.list);
        self.classes.sort_by_key(order);
        self.asked = Some(now);
    }
}
