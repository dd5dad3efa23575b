//! Places the idle jobs on paper, to learn which nodes they need.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::{Hindrance, Resources};

use super::node::Node;
use super::pool::{Class, Pool, Room};
use super::relays::Relays;
use super::roster::{Rank, Roster};
use super::{Policy, State};
use crate::{Bound, FirstFit};

/// Jobs that never start are still offered a node this often.
const LONGEST_PAUSE: Duration = Duration::from_secs(6 * 3600);

/// With no more classes of jobs than this, it is quicker to try a few of the best sleepers first,
/// and this many times more until they are enough.
const FEW: usize = 8;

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
    machine: usize,
    effort: Option<Effort>,
    rank: Option<Rank>,
    /// The negotiator has had time to use its room, so it is not going to for jobs as old.
    is_passed_over: bool,
    best: Best,
    /// What is left, once jobs have been placed on it.
    room: Option<Room>,
    jobs: u64,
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
    /// Their offers, the most efficient first.
    machines: Vec<usize>,
    by_effort: [FirstFit<Best>; EFFORTS.len()],
    /// Every time at which one of them woke for jobs in vain, in order.
    wasted: Vec<Timestamp>,
}

/// The nodes that idle jobs need, and how many each is to take.
pub(super) fn cover(
    pool: &mut Pool,
    nodes: &[Node],
    roster: &Roster,
    relays: &Relays,
    policy: &Policy,
    now: Timestamp,
) -> Vec<(usize, u64)> {
    let awake = pool.awake(|node| nodes[node].state() == State::Asleep);
    let (pool, is_old) = (&*pool, |since: Timestamp| now.since(since) >= policy.match_wait);
    let offer = |at: usize, is_offered: bool| {
        let machine = &pool.machines[at];
        let node = machine.node.map(|node| &nodes[node]).filter(|_| machine.is_listed);
        let woke = node.map_or(Timestamp::MIN, |node| node.record().woke);
        let wasted = node.and_then(|node| node.record().wasted_wakes.iter().copied().max());
        let effort = node.map_or(Some(Effort::Working), |node| effort(node, relays, policy, now));
        Offer {
            machine: at,
            effort: effort.filter(|_| is_offered && machine.is_listed),
            rank: machine.node.map(|node| roster.rank(node)),
            is_passed_over: is_old(machine.steady_since.max(woke)),
            best: Best { slot: machine.room.largest(), wasted },
            room: None,
            jobs: 0,
        }
    };
    let place = |offers: Vec<Offer>| {
        let mut paper = Paper { pool, offers, lacks_sleepers: false };
        let are_alike =
            |a: &Class, b: &Class| a.list == b.list && is_old(a.since) == is_old(b.since);
        for classes in pool.classes.chunk_by(are_alike) {
            let mut shelves = paper.shelve(classes[0].list, is_old(classes[0].since), nodes);
            for class in classes {
                let may_wake = now >= class.may_wake_from.max(shelves.pause_end(class, policy));
                paper.place(class, may_wake, &mut shelves);
            }
        }
        let used = paper.offers.iter().filter(|offer| offer.jobs > 0);
        let taken = used.filter_map(|it| Some((pool.machines[it.machine].node?, it.jobs)));
        (taken.collect(), paper.lacks_sleepers)
    };
    // Sleepers are taken in order of rank, so if the first few are enough the rest change nothing,
    // except by having woken for these jobs in vain.
    let oldest = pool.classes.iter().map(|class| class.since).min().unwrap_or(Timestamp::MAX);
    let mut count = FEW;
    while pool.classes.len() <= FEW && count < roster.sleepers.len() {
        let best = roster.sleepers.iter().filter_map(|rank| pool.machine_of(rank.node()));
        let offered = awake.iter().copied().chain(best.take(count)).map(|at| (at, true));
        let wasted = roster.wasted.range((oldest, 0)..).filter_map(|it| pool.machine_of(it.1));
        let mut some: Vec<(usize, bool)> = offered.chain(wasted.map(|at| (at, false))).collect();
        some.sort_by_key(|&(at, _)| at);
        some.dedup_by_key(|&mut (at, _)| at);
        match place(some.into_iter().map(|(at, is_offered)| offer(at, is_offered)).collect()) {
            (taken, false) => return taken,
            _ => count *= FEW,
        }
    }
    place((0..pool.machines.len()).map(|at| offer(at, true)).collect()).0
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
    /// For all of the pool's machines or for some, in their order.
    offers: Vec<Offer>,
    /// Whether any jobs were left when the sleepers on offer had been taken.
    lacks_sleepers: bool,
}

impl Paper<'_> {
    fn shelve(&self, list: usize, are_jobs_old: bool, nodes: &[Node]) -> Shelves {
        let (_, listed) = &self.pool.lists[list];
        let is_listed = |&at: &usize| listed.binary_search(&self.offers[at].machine).is_ok();
        let mut machines: Vec<usize> = match self.offers.len() == self.pool.machines.len() {
            true => listed.clone(),
            false => (0..self.offers.len()).filter(is_listed).collect(),
        };
        machines.sort_by_cached_key(|&at| self.offers[at].rank);
        let mut by_effort = EFFORTS.map(|_| FirstFit::new(machines.len()));
        let mut wasted = Vec::new();
        for (place, &at) in machines.iter().enumerate() {
            let offer = &self.offers[at];
            if let (Some(_), Some(node)) =
                (offer.best.wasted, self.pool.machines[offer.machine].node)
            {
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
            self.lacks_sleepers |= effort == Effort::Wake && left > 0;
        }
    }

    /// Places as many of `jobs` as fit on one machine, and gives their number.
    fn take(&mut self, at: usize, request: Resources, jobs: u64) -> u64 {
        let offer = &mut self.offers[at];
        let machine = &self.pool.machines[offer.machine];
        let was_used = offer.room.is_some();
        let mut room = offer.room.take().unwrap_or_else(|| machine.room.clone());
        let placed = room.take(request, jobs);
        offer.best.slot = room.largest();
        offer.room = (was_used || placed > 0).then_some(room);
        // These jobs have paid for the wake.
        if placed > 0 && matches!(offer.effort, Some(Effort::Reopen | Effort::Wake)) {
            offer.effort = Some(Effort::Waking);
        }
        offer.jobs += placed;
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
