//! Places the idle jobs on paper, to learn which nodes they need.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::{Hindrance, Resources};

use super::node::Node;
use super::pool::{Class, Pool, Room};
use super::relays::Relays;
use super::{Policy, State};
use crate::{Bound, FirstFit};

/// Jobs that never start are still offered a node this often.
const LONGEST_PAUSE: Duration = Duration::from_secs(6 * 3600);

/// What it takes to put a machine to work, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    Working,
    Idle,
    Waking,
    Reopen,
    Wake,
    /// A limit would have to make room for it.
    Admit,
}

const EFFORTS: [Effort; 6] =
    [Effort::Working, Effort::Idle, Effort::Waking, Effort::Reopen, Effort::Wake, Effort::Admit];

/// One machine, as this plan has it so far.
struct Offer {
    effort: Option<Effort>,
    rank: Option<usize>,
    /// The negotiator has had time to use its room, so it is not going to for jobs as old.
    is_passed_over: bool,
    best: Best,
    /// What is left, once jobs have been placed on it.
    room: Option<Room>,
}

/// The best that some machines have to give.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Best {
    slot: Resources,
    /// When one last woke for jobs in vain.
    wasted: Option<Timestamp>,
}

impl Bound for Best {
    fn with(self, other: Self) -> Self {
        Self { slot: self.slot.most(other.slot), wasted: self.wasted.min(other.wasted) }
    }
}

/// The machines of one list, for all the classes that share it.
struct Shelves {
    /// The most efficient first.
    machines: Vec<usize>,
    by_effort: [FirstFit<Best>; EFFORTS.len()],
    /// Every time at which one of them woke for jobs in vain, in order.
    wasted: Vec<Timestamp>,
}

/// For each node, how many idle jobs it is to take. `ranks` are the nodes' places by efficiency.
pub(super) fn cover(
    pool: &Pool,
    nodes: &[Node],
    ranks: &[usize],
    relays: &Relays,
    policy: &Policy,
    now: Timestamp,
) -> Vec<u64> {
    let is_old = |since: Timestamp| now.since(since) >= policy.match_wait;
    let offers = pool.machines.iter().map(|machine| {
        let node = machine.node.map(|node| &nodes[node]);
        let woke = node.map_or(Timestamp::MIN, |node| node.record().woke);
        let wasted = node.and_then(|node| node.record().wasted_wakes.iter().copied().max());
        Offer {
            effort: node.map_or(Some(Effort::Working), |node| effort(node, relays, policy, now)),
            rank: machine.node.map(|node| ranks[node]),
            is_passed_over: is_old(machine.steady_since.max(woke)),
            best: Best { slot: machine.room.largest(), wasted },
            room: None,
        }
    });
    let mut paper = Paper { pool, offers: offers.collect(), taken: vec![0; nodes.len()] };
    let are_alike = |a: &Class, b: &Class| a.list == b.list && is_old(a.since) == is_old(b.since);
    for classes in pool.classes.chunk_by(are_alike) {
        let mut shelves = paper.shelve(classes[0].list, is_old(classes[0].since), nodes);
        for class in classes {
            let may_wake = now >= class.may_wake_from.max(shelves.pause_end(class, policy));
            paper.place(class, may_wake, &mut shelves);
        }
    }
    paper.taken
}

fn effort(node: &Node, relays: &Relays, policy: &Policy, now: Timestamp) -> Option<Effort> {
    let effort = match node.state() {
        State::Awake if node.hindrances().contains(&Hindrance::Job) => Some(Effort::Working),
        State::Awake => Some(Effort::Idle),
        State::Waking if node.is_expected(policy, now) => Some(Effort::Waking),
        State::Draining if node.record().is_automatic => Some(Effort::Reopen),
        State::Asleep if node.is_on_call(relays) => Some(Effort::Wake),
        _ => None,
    };
    effort.map(|effort| if node.is_shut_out() { Effort::Admit } else { effort })
}

struct Paper<'a> {
    pool: &'a Pool,
    /// One for each of the pool's machines.
    offers: Vec<Offer>,
    taken: Vec<u64>,
}

impl Paper<'_> {
    fn shelve(&self, list: usize, are_jobs_old: bool, nodes: &[Node]) -> Shelves {
        let mut machines = self.pool.lists[list].clone();
        machines.sort_by_cached_key(|&at| self.offers[at].rank);
        let mut by_effort = EFFORTS.map(|_| FirstFit::new(machines.len()));
        let mut wasted = Vec::new();
        for (place, &at) in machines.iter().enumerate() {
            let offer = &self.offers[at];
            if let (Some(_), Some(node)) = (offer.best.wasted, self.pool.machines[at].node) {
                wasted.extend(&nodes[node].record().wasted_wakes);
            }
            match offer.effort {
                Some(Effort::Working | Effort::Idle | Effort::Reopen)
                    if are_jobs_old && offer.is_passed_over && offer.room.is_none() => {}
                Some(effort) if offer.best.slot.cores > 0 => {
                    by_effort[effort as usize].set(place, Some(offer.best));
                }
                _ => {}
            }
        }
        wasted.sort_unstable();
        Shelves { machines, by_effort, wasted }
    }

    fn place(&mut self, class: &Class, may_wake: bool, shelves: &mut Shelves) {
        let mut left = class.jobs;
        // The sleepers that have woken for these jobs before, in vain, come after the others.
        let rounds = EFFORTS.into_iter().flat_map(|effort| {
            (effort == Effort::Wake).then_some((effort, false)).into_iter().chain([(effort, true)])
        });
        for (effort, takes_any) in rounds.filter(|round| may_wake || round.0 < Effort::Wake) {
            let fits = |best: Best| {
                Room::could_hold(best.slot, class.request)
                    && (takes_any || best.wasted < Some(class.since))
            };
            let mut start = 0;
            while left > 0
                && let Some(place) = shelves.by_effort[effort as usize].find(start, fits)
            {
                let at = shelves.machines[place];
                left -= self.take(at, class.request, left);
                let Offer { effort: now, best, .. } = self.offers[at];
                if now != Some(effort) {
                    shelves.by_effort[effort as usize].set(place, None);
                }
                shelves.by_effort[now.unwrap_or(effort) as usize].set(place, Some(best));
                start = place + 1;
            }
        }
    }

    /// Places as many of `jobs` as fit on one machine, and gives their number.
    fn take(&mut self, at: usize, request: Resources, jobs: u64) -> u64 {
        let (offer, machine) = (&mut self.offers[at], &self.pool.machines[at]);
        let was_used = offer.room.is_some();
        let mut room = offer.room.take().unwrap_or_else(|| machine.room.clone());
        let placed = room.take(request, jobs);
        offer.best.slot = room.largest();
        offer.room = (was_used || placed > 0).then_some(room);
        // These jobs have paid for the wake.
        if placed > 0 && matches!(offer.effort, Some(Effort::Reopen | Effort::Wake)) {
            offer.effort = Some(Effort::Waking);
        }
        machine.node.into_iter().for_each(|node| self.taken[node] += placed);
        placed
    }
}

impl Shelves {
    /// The pause is as long as the wakes that were wasted on these jobs have gone on, so it doubles
    /// with no state of its own.
    fn pause_end(&self, class: &Class, policy: &Policy) -> Timestamp {
        let wasted = &self.wasted[self.wasted.partition_point(|&woke| woke < class.since)..];
        wasted.first().zip(wasted.last()).map_or(Timestamp::MIN, |(&first, &last)| {
            last + policy.match_wait + (policy.match_wait + last.since(first)).min(LONGEST_PAUSE)
        })
    }
}
