//! Gives the energy of idle and sleeping nodes to those who carry it.

use std::collections::BTreeMap;

use roost_model::{FacilityEnergy, NodeName, Period};

use super::charges::Who;
use super::{Item, Policy};
use crate::Groups;
use crate::accounts::{AttemptAccount, Audit, NodeAudit, Payer};

/// The nodes of one group that has a choice of its own, or all the others.
#[derive(Debug, Default)]
struct Area {
    idle: Audit,
    sleep: Audit,
    /// The metered energy that each user is charged there.
    usage: BTreeMap<Who, FacilityEnergy>,
}

/// A month's idle and sleep energy, and the usage by which it is shared.
#[derive(Debug)]
pub(super) struct Idle<'a> {
    policy: &'a Policy,
    groups: &'a Groups,
    /// The month, cut wherever a node joins or leaves a group that has a choice.
    pub steps: Vec<Period>,
    areas: BTreeMap<Option<String>, Area>,
}

impl<'a> Idle<'a> {
    pub(super) fn new(policy: &'a Policy, groups: &'a Groups, month: Period) -> Self {
        let stays = policy.stays(groups, month).into_iter();
        let mut edges: Vec<_> = stays.flat_map(|(_, part)| [part.since, part.until]).collect();
        edges.sort_unstable();
        Self { policy, groups, steps: month.cut_at(edges), areas: BTreeMap::new() }
    }

    fn area(&mut self, node: &NodeName, step: Period) -> &mut Area {
        self.areas.entry(self.policy.group_of(self.groups, node, step.since)).or_default()
    }

    pub(super) fn add_node(&mut self, name: &NodeName, step: Period, node: &NodeAudit) {
        let area = self.area(name, step);
        area.idle += node.idle;
        area.sleep += node.sleep;
    }

    /// `who` is charged `audit`, which is all that the attempt drew in `part`.
    pub(super) fn add_usage(
        &mut self,
        who: &Who,
        account: &AttemptAccount,
        (part, audit): (Period, Audit),
    ) {
        let extent = account.extent();
        let steps = self.steps.iter().filter_map(|step| step.overlap(part));
        let steps: Vec<Period> =
            steps.filter(|step| step.since <= extent.until && extent.since < step.until).collect();
        for &step in &steps {
            let audit = if steps.len() == 1 { Some(audit) } else { account.audit(step) };
            if let Some(audit) = audit.filter(|audit| audit.facility > FacilityEnergy::ZERO) {
                *self.area(&account.node, step).usage.entry(who.clone()).or_default() +=
                    audit.facility;
            }
        }
    }

    /// The pool carries what no user shares.
    pub(super) fn into_charges(self) -> Vec<(Who, Item, Audit)> {
        let mut charges = Vec::new();
        for (group, Area { idle, sleep, usage }) in self.areas {
            // Millijoules are fine enough to share by, and their products fit in 128 bits.
            let weights = usage.values().map(|energy| energy.picojoules() / 1_000_000_000);
            let (weights, is_spread) =
                (Vec::from_iter(weights), self.policy.spreads_idle_of(group.as_ref()));
            for (item, whole) in [(Item::Idle, idle), (Item::Sleep, sleep)] {
                match is_spread.then(|| whole.shares(&weights)).flatten() {
                    Some(shares) => charges.extend(
                        usage.keys().zip(shares).map(|(who, share)| (who.clone(), item, share)),
                    ),
                    None => charges.push(((Payer::Pool.into(), None), item, whole)),
                }
            }
        }
        charges
    }
}
