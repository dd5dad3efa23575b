//! What the work of some nodes would have cost on the pool's best hardware.
//!
//! An attempt is taken to do the same work there, at the same time and at the same share of full
//! load. Its energy before PUE therefore changes by the ratio of the two nodes' work for a watt at
//! full load, and it takes the best node's PUE and tariff.

use std::collections::BTreeMap;

use roost_model::{NodeName, Period, Split};

use super::{AttemptAccount, Audit, Filter, Key, NodePue, Resources};

const MILLION: u128 = 1_000_000;

/// The work of one node group.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Comparison {
    /// The attempts that are compared: what they held, what they drew, and what they would have.
    pub resources: Resources,
    pub own: Audit,
    pub best: Audit,
    /// Those that held GPUs, or ran on a node of unknown speed.
    pub uncompared: Audit,
}

/// Compares attempts with the best node, by node group.
#[derive(Debug)]
pub struct Retirement<'a> {
    period: Period,
    filter: &'a Filter,
    best: NodePue,
    /// Each node's work for a watt at full load, before PUE, over the best node's.
    ratios: BTreeMap<&'a NodeName, f64>,
    /// By node group and by ratio in millionths, which has yet to be applied.
    sums: BTreeMap<(Key, u128), Comparison>,
}

impl<'a> Retirement<'a> {
    /// `ratios` are each node's work for a watt at full load, before PUE, over the `best` node's.
    pub fn new(
        (period, filter): (Period, &'a Filter),
        best: NodePue,
        ratios: BTreeMap<&'a NodeName, f64>,
    ) -> Self {
        Self { period, filter, best, ratios, sums: BTreeMap::new() }
    }

    /// Counts an attempt on a node that the filter admits.
    pub fn add(&mut self, mut account: AttemptAccount) {
        // Only this split charges each joule once.
        account.split = account.logged().map_or(Split::Share, |_| account.split);
        let ratio = self.ratios.get(&account.node).filter(|_| account.gpus() <= Some(0));
        let ratio = ratio.map(|ratio| (ratio * MILLION as f64).round() as u128);
        let moved = AttemptAccount { pue: self.best.clone(), ..account.clone() };
        for (part, groups) in self.filter.node_groups_in((&account.node, &account.pue), self.period)
        {
            let Some(own) = account.audit(part) else { continue };
            let key = (groups.map_or(Key::Unknown, Key::Name), ratio.unwrap_or(0));
            let sum = self.sums.entry(key).or_default();
            if ratio.is_none() {
                sum.uncompared += own;
                continue;
            }
            sum.resources += Resources::of(&account, part, own.seconds);
            sum.own += own;
            sum.best += moved.audit(part).unwrap_or_default();
        }
    }

    /// By the rows of a report by node group.
    pub fn finish(self) -> BTreeMap<Key, Comparison> {
        let mut groups = BTreeMap::<Key, Comparison>::new();
        for ((key, millionths), Comparison { resources, own, best, uncompared }) in self.sums {
            let sum = groups.entry(key).or_default();
            sum.resources += resources;
            sum.own += own;
            sum.best += best.scaled(&|whole| whole * millionths / MILLION);
            sum.uncompared += uncompared;
        }
        groups
    }
}
