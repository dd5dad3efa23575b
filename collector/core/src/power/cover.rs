//! Places the idle jobs on paper, to learn which nodes they need.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::Hindrance;

use super::node::Node;
use super::pool::{Class, Machine, Pool, Room};
use super::relays::Relays;
use super::{Policy, State};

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
    /// It has woken for these jobs before, in vain.
    WakeAgain,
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
    let mut taken = vec![0; nodes.len()];
    let efforts: Vec<Option<Effort>> = (pool.machines.iter())
        .map(|machine| match machine.node {
            Some(node) => effort(&nodes[node], relays, policy, now),
            None => Some(Effort::Working),
        })
        .collect();
    let mut rooms: Vec<Option<Room>> = vec![None; pool.machines.len()];
    let mut offers = Vec::new();
    for class in &pool.classes {
        let node = |machine: &Machine| machine.node.map(|node| &nodes[node]);
        let wasted = |at: usize| wasted_on(class, node(&pool.machines[at]));
        let pause = pause_end(class.machines.iter().flat_map(|&at| wasted(at)), policy);
        let may_wake = now >= class.may_wake_from.max(pause);
        offers.clear();
        offers.extend(class.machines.iter().filter_map(|&at| {
            let machine = &pool.machines[at];
            let woke = node(machine).map_or(Timestamp::MIN, |node| node.record().woke);
            let free_for = now.since(machine.steady_since.max(woke).max(class.since));
            let effort = match efforts[at]? {
                // The negotiator has had time to use this room, so it is not going to.
                Effort::Working | Effort::Idle | Effort::Reopen
                    if free_for >= policy.match_wait && rooms[at].is_none() =>
                {
                    return None;
                }
                // Jobs that were placed on it already have paid for the wake.
                Effort::Reopen | Effort::Wake if rooms[at].is_some() => Effort::Waking,
                Effort::Wake if !may_wake => return None,
                Effort::Wake if wasted(at).next().is_some() => Effort::WakeAgain,
                effort => effort,
            };
            Some((effort, machine.node.map(|node| ranks[node]), at))
        }));
        offers.sort_unstable();
        let mut left = class.jobs;
        for &(_, _, at) in &offers {
            if left == 0 {
                break;
            }
            let machine = &pool.machines[at];
            let was_unused = rooms[at].is_none();
            let room = rooms[at].get_or_insert_with(|| machine.room.clone());
            let placed = room.take(class.request, left);
            if placed == 0 && was_unused {
                rooms[at] = None;
            }
            left -= placed;
            machine.node.into_iter().for_each(|node| taken[node] += placed);
        }
    }
    taken
}

fn effort(node: &Node, relays: &Relays, policy: &Policy, now: Timestamp) -> Option<Effort> {
    match node.state() {
        State::Awake if node.hindrances().contains(&Hindrance::Job) => Some(Effort::Working),
        State::Awake => Some(Effort::Idle),
        State::Waking if node.is_expected(policy, now) => Some(Effort::Waking),
        State::Draining if node.record().is_automatic => Some(Effort::Reopen),
        State::Asleep if node.is_on_call(relays) => Some(Effort::Wake),
        _ => None,
    }
}

/// The times at which `node` woke while these jobs waited, and got none of them.
fn wasted_on<'a>(class: &'a Class, node: Option<&'a Node>) -> impl Iterator<Item = Timestamp> {
    let wakes = node.map_or(&[][..], |node| &node.record().wasted_wakes);
    wakes.iter().copied().filter(|&woke| woke >= class.since)
}

/// The pause is as long as the wasted wakes have gone on, so it doubles with no state of its own.
fn pause_end(wasted: impl Iterator<Item = Timestamp>, policy: &Policy) -> Timestamp {
    let span = wasted.map(|at| (at, at)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    span.map_or(Timestamp::MIN, |(first, last)| {
        last + policy.match_wait + (policy.match_wait + last.since(first)).min(LONGEST_PAUSE)
    })
}
