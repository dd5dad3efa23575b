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
    pub lists: Vec<Vec<usize>>,
    /// Those with the fewest machines first, since the others can make do with what is left.
    /// Those that share a list are together, the oldest first.
    pub classes: Vec<Class>,
}

impl Pool {
    pub fn is_fresh(&self, now: Timestamp, lifetime: Duration) -> bool {
        self.asked.is_some_and(|asked| now.distance(asked) <= lifetime)
    }

    pub fn see(&mut self, view: PoolView, nodes: &HashMap<String, usize>, policy: &Policy) {
        let now = view.asked;
        let before = std::mem::take(self);
        let follows = before.is_fresh(now, policy.view_lifetime);
        self.by_name.reserve(view.capacity.len());
        self.machines.reserve(view.capacity.len());
        for Capacity { machine: name, partitionable, fixed } in view.capacity {
            let (node, room) = (nodes.get(&name).copied(), Room { partitionable, fixed });
            let old = before.by_name.get(&name).map(|&at| &before.machines[at]);
            let unchanged = old.filter(|old| follows && old.room == room);
            let steady_since = unchanged.map_or(now, |old| old.steady_since);
            self.by_name.insert(name, self.machines.len());
            self.machines.push(Machine { node, room, steady_since });
        }
        let mut waiting = view.waiting;
        waiting.sort_by_key(|waiting| waiting.demand.since);
        let mut known = HashMap::new();
        for &Waiting { ref demand, may_wake_from } in &waiting {
            let &Demand { jobs, request, since, ref machines } = demand;
            let list = *known.entry(Arc::as_ptr(machines)).or_insert_with(|| {
                let listed = machines.iter().filter_map(|name| self.by_name.get(name).copied());
                self.lists.push(listed.collect());
                self.lists.len() - 1
            });
            self.classes.push(Class { jobs, request, since, may_wake_from, list });
        }
        // Otherwise jobs that may not wake would take each woken node from those that may.
        let order =
            |class: &Class| (class.may_wake_from > now, self.lists[class.list].len(), class.list);
        self.classes.sort_by_key(order);
        self.asked = Some(now);
    }
}
