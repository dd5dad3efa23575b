//! What the collector knows of each node, and the profile that the planner gets from it.

use std::collections::HashMap;

use roost_core::accounts::PueBook;
use roost_core::power::{Planner, Profile, Subnet};
use roost_link::{CollectorMessage, wake};
use roost_model::power::MagicPacket;
use roost_model::{NodeFacts, NodeName};
use roost_program::clock;
use tokio::sync::mpsc;

use super::bmc::bmc_of;
use super::{ConnectionId, PowerOptions};

pub(super) struct Entry {
    pub facts: NodeFacts,
    pub packet: Option<MagicPacket>,
    pub connection: Option<(ConnectionId, mpsc::Sender<CollectorMessage>)>,
}

#[derive(Default)]
pub(super) struct Directory {
    pub entries: HashMap<NodeName, Entry>,
    pub book: PueBook,
    /// Whether the collector is on each, as far as that has been looked up.
    subnets: HashMap<Subnet, bool>,
}

impl Directory {
    /// The node's entry, unless a newer connection has taken the place of this one.
    pub fn on(&mut self, node: &NodeName, connection: ConnectionId) -> Option<&mut Entry> {
        let is_current =
            |entry: &&mut Entry| entry.connection.as_ref().map(|c| c.0) == Some(connection);
        self.entries.get_mut(node).filter(is_current)
    }

    pub fn describe(&mut self, node: &NodeName, options: &PowerOptions, planner: &mut Planner) {
        let Some(Entry { facts, packet, .. }) = self.entries.get(node) else { return };
        let now = clock::now();
        let is_local = |packet: MagicPacket| {
            options.wake_packets_to.is_some()
                || *(self.subnets.entry(Subnet::of(packet.network)))
                    .or_insert_with(|| wake::is_local(packet.network))
        };
        let networks = facts.interfaces.iter().flat_map(|interface| &interface.networks).copied();
        let profile = Profile {
            machine: facts.machine.clone(),
            work_per_facility_watt: facts.kflops_per_facility_watt(self.book.of(node).at(now)),
            groups: self.book.groups().of(node).into_iter().cloned().collect(),
            subnets: networks.chain(packet.map(|packet| packet.network)).map(Subnet::of).collect(),
            is_on_collectors_subnet: packet.is_some_and(is_local),
            has_bmc: bmc_of(&options.bmcs, node).is_some(),
            has_command: options.wake_command.is_some(),
            ..Profile::default()
        };
        planner.describe(node, profile, now);
    }

    /// For when PUEs, groups or the collector's own interfaces may have changed.
    pub fn describe_all(&mut self, options: &PowerOptions, planner: &mut Planner) {
        self.subnets.clear();
        for node in self.entries.keys().cloned().collect::<Vec<_>>() {
            self.describe(&node, options, planner);
        }
    }
}
