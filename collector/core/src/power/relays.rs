//! Which nodes could send a magic packet on the subnets that the collector is not on.

use std::collections::{HashMap, HashSet};

use super::node::Node;
use super::subnet::Subnet;
use super::{State, Stay};

/// The subnet on which another node must send this one's magic packet.
fn remote_subnet(node: &Node) -> Option<Subnet> {
    let packet = node.record().wake_on_lan.filter(|_| !node.profile.is_on_collectors_subnet)?;
    Some(Subnet::of(packet.network))
}

/// The same, if the node cannot be woken without it.
fn vital_subnet(node: &Node) -> Option<Subnet> {
    remote_subnet(node).filter(|_| !node.has_other_means())
}

fn subnets(node: &Node) -> impl Iterator<Item = Subnet> {
    node.profile.subnets.iter().copied()
}

pub(super) struct Relays {
    /// The nodes that were awake at the survey, and how many of them are staying so.
    awake: HashMap<Subnet, (Vec<usize>, usize)>,
    /// Those with a sleeper that has no other means.
    relied_on: HashSet<Subnet>,
}

impl Relays {
    pub fn survey(nodes: &[Node]) -> Self {
        let mut relays = Self { awake: HashMap::new(), relied_on: HashSet::new() };
        for (index, node) in nodes.iter().enumerate() {
            match node.state() {
                State::Awake if node.status().is_some() => relays.join(index, node),
                State::Draining | State::Asleep | State::Waking => {
                    relays.relied_on.extend(vital_subnet(node));
                }
                State::WakeFailed if !node.record().maintenance => {
                    relays.relied_on.extend(vital_subnet(node));
                }
                _ => {}
            }
        }
        relays
    }

    pub fn join(&mut self, index: usize, node: &Node) {
        for subnet in subnets(node) {
            let (members, staying) = self.awake.entry(subnet).or_default();
            members.push(index);
            *staying += 1;
        }
    }

    /// Notes that an awake node is going to sleep.
    pub fn leave(&mut self, node: &Node) {
        for subnet in subnets(node) {
            self.awake
                .entry(subnet)
                .and_modify(|(_, staying)| *staying = staying.saturating_sub(1));
        }
        self.relied_on.extend(vital_subnet(node));
    }

    fn staying(&self, subnet: Subnet) -> usize {
        self.awake.get(&subnet).map_or(0, |(_, staying)| *staying)
    }

    /// Why an awake or draining node's sleep would leave it, or another node, unwakeable.
    pub fn objection(&self, node: &Node) -> Option<Stay> {
        let is_counted =
            |subnet| node.state() == State::Awake && subnets(node).any(|s| s == subnet);
        let is_last = |subnet| self.staying(subnet) <= usize::from(is_counted(subnet));
        if node.record().wake_on_lan.is_none() && !node.has_other_means() {
            Some(Stay::NoMeans)
        } else if subnets(node).any(|subnet| self.relied_on.contains(&subnet) && is_last(subnet)) {
            let is_only_for_itself =
                node.state() == State::Draining && vital_subnet(node).is_some_and(is_last);
            Some(if is_only_for_itself { Stay::NoRelay } else { Stay::Relay })
        } else {
            vital_subnet(node).is_some_and(is_last).then_some(Stay::NoRelay)
        }
    }

    pub fn can_wake(&self, node: &Node) -> bool {
        node.has_other_means()
            || node.record().wake_on_lan.is_some()
                && remote_subnet(node).is_none_or(|subnet| self.staying(subnet) > 0)
    }

    /// The relay for `node`'s nth packet: each in turn, in case one cannot send.
    pub fn pick(&self, node: &Node, nth: usize) -> Option<usize> {
        let (members, _) = self.awake.get(&remote_subnet(node)?)?;
        members.get(nth.checked_rem(members.len())?).copied()
    }

    pub fn is_needed_by(node: &Node) -> bool {
        remote_subnet(node).is_some()
    }
}
