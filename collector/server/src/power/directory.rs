//! What the collector knows of each node, and the profile that the planner gets from it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use roost_core::Speeds;
use roost_core::accounts::PueBook;
use roost_core::power::{Planner, Profile, Subnet};
use roost_link::{CollectorMessage, wake};
use roost_model::power::{ClockCurve, MagicPacket, RestrictionStatus};
use roost_model::{NodeFacts, NodeName, Watts};
use roost_program::clock;
use roost_store::power::{Controls, ModelCurve};

use super::bmc::bmc_of;
use super::{ConnectionId, Outbox, PowerOptions};

pub(super) struct Entry {
    pub facts: NodeFacts,
    pub packet: Option<MagicPacket>,
    pub connection: Option<(ConnectionId, Outbox)>,
    /// The curve that was sent on this connection, once its agent has said what it can be held to.
    sent_curve: Option<Option<Arc<ClockCurve>>>,
}

impl Entry {
    pub fn new(
        facts: NodeFacts,
        packet: Option<MagicPacket>,
        connection: Option<(ConnectionId, Outbox)>,
    ) -> Self {
        Self { facts, packet, connection, sent_curve: None }
    }

    /// A full outbox belongs to a dead connection, and both sides' timeouts cover a loss.
    pub fn send(&self, message: CollectorMessage) {
        if let Some((_, outbox)) = &self.connection {
            let _ = outbox.try_send(Box::new(message));
        }
    }

    fn send_curve(&mut self, curves: &HashMap<String, Arc<ClockCurve>>) {
        let curve = curves.get(&self.facts.hardware).cloned();
        if self.sent_curve.as_ref() != Some(&curve) {
            self.send(CollectorMessage::ClockCurve(curve.as_deref().cloned()));
            self.sent_curve = Some(curve);
        }
    }
}

#[derive(Default)]
pub(super) struct Directory {
    pub entries: HashMap<NodeName, Entry>,
    pub book: PueBook,
    pub speeds: Speeds,
    /// By hardware model.
    curves: HashMap<String, Arc<ClockCurve>>,
    /// What each agent last said, and the part of that which the ledger has yet to get.
    pub controls: BTreeMap<NodeName, Controls>,
    pub unsaved: BTreeMap<NodeName, Controls>,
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

    /// Takes effect when the nodes are next described.
    pub fn set_curves(&mut self, models: BTreeMap<String, ModelCurve>) {
        self.curves = models.into_iter().map(|(name, it)| (name, Arc::new(it.curve))).collect();
    }

    pub fn note_asleep_watts(&mut self, node: &NodeName, watts: Watts) {
        self.note(node, |controls| controls.asleep_watts = Some(watts));
    }

    /// Answers an agent's first status on a connection with its model's curve.
    pub fn note_restriction(&mut self, node: &NodeName, status: &RestrictionStatus) {
        let status = RestrictionStatus { lasts: Duration::ZERO, ..status.clone() };
        self.note(node, |controls| controls.status = Some(status));
        self.entries.get_mut(node).into_iter().for_each(|entry| entry.send_curve(&self.curves));
    }

    fn note(&mut self, node: &NodeName, change: impl FnOnce(&mut Controls)) {
        let controls = self.controls.entry(node.clone()).or_default();
        let before = controls.clone();
        change(controls);
        if *controls != before {
            self.unsaved.insert(node.clone(), controls.clone());
        }
    }

    pub fn describe(&mut self, node: &NodeName, options: &PowerOptions, planner: &mut Planner) {
        let Some(entry) = self.entries.get_mut(node) else { return };
        if entry.sent_curve.is_some() {
            entry.send_curve(&self.curves);
        }
        let Entry { facts, packet, .. } = &*entry;
        let groups: Vec<_> = self.book.groups().of(node).into_iter().cloned().collect();
        let now = clock::now();
        let is_local = |packet: MagicPacket| {
            options.wake_packets_to.is_some()
                || *(self.subnets.entry(Subnet::of(packet.network)))
                    .or_insert_with(|| wake::is_local(packet.network))
        };
        let networks = facts.interfaces.iter().flat_map(|interface| &interface.networks).copied();
        let profile = Profile {
            machine: facts.machine.clone(),
            work_per_facility_watt: self
                .speeds
                .work_per_facility_watt(facts, self.book.of(node).at(now)),
            work: self.speeds.work(facts),
            curve: self.curves.get(&facts.hardware).cloned(),
            full_watts: Some(facts.full_load),
            max_slowdown: options.slowdown_of(&groups),
            groups,
            subnets: networks.chain(packet.map(|packet| packet.network)).map(Subnet::of).collect(),
            is_on_collectors_subnet: packet.is_some_and(is_local),
            has_bmc: bmc_of(&options.bmcs, node).is_some(),
            has_command: options.wake_command.is_some(),
        };
        planner.describe(node, profile, now);
    }

    /// For when PUEs, groups, curves or the collector's own interfaces may have changed.
    pub fn describe_all(&mut self, options: &PowerOptions, planner: &mut Planner) {
        self.subnets.clear();
        for node in self.entries.keys().cloned().collect::<Vec<_>>() {
            self.describe(&node, options, planner);
        }
    }
}
