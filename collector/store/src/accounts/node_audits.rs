//! Audits whole nodes, over the time that each has to account for.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::accounts::{Filter, Key, NodeAudit, Presence};
use roost_model::{Period, Timestamp, Watts};

use super::Snapshot;
use super::reader::NodeReader;
use crate::Node;
use crate::error::Result;

/// A node with the time that it has to account for, and the part of that which is estimated
/// asleep, with its draw.
pub(crate) type Accountable<'a> = (&'a Node, Period, Option<(Period, Watts)>);

impl Snapshot<'_> {
    /// Audits each node that has time to account for in `period`, in order of name.
    ///
    /// A silent node accounts for the time up to `now`, or in an open-ended period up to the
    /// pool's latest sample, so that a ledger at rest always gives the same report. A sleeping
    /// node is estimated up to `now`.
    pub fn node_audits(&self, period: Period, now: Timestamp) -> Result<Vec<(&Node, NodeAudit)>> {
        self.audits_of(&Filter::default(), period, now)
    }

    /// The same for the nodes that `filter` admits, for as long as it does.
    pub fn audits_of(
        &self,
        filter: &Filter,
        period: Period,
        now: Timestamp,
    ) -> Result<Vec<(&Node, NodeAudit)>> {
        let mut audits = Vec::new();
        for one @ (node, ..) in self.accountable(period, now)? {
            if filter.admits_node(&node.name) {
                let parts = self.audit_parts(one, period, &filter.windows(&node.name, period))?;
                let sum = parts.into_iter().flatten().reduce(|mut sum, part| {
                    sum += part;
                    sum
                });
                audits.extend(sum.map(|sum| (node, sum)));
            }
        }
        Ok(audits)
    }

    /// The same, added up by the rows of a report by node group. `None` for a caller who may see
    /// only some of the attempts.
    pub fn audits_by_node_group(
        &self,
        filter: &Filter,
        period: Period,
        now: Timestamp,
    ) -> Result<Option<BTreeMap<Key, NodeAudit>>> {
        if !self.visible.admits_all() {
            return Ok(None);
        }
        let mut sums = BTreeMap::<Key, NodeAudit>::new();
        for one @ (node, ..) in self.accountable(period, now)? {
            if filter.admits_node(&node.name) {
                let parts = filter.node_groups_in((&node.name, &self.pue.of(&node.name)), period);
                let (windows, groups): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                for (groups, audit) in
                    groups.into_iter().zip(self.audit_parts(one, period, &windows)?)
                {
                    let key = groups.map_or(Key::Unknown, Key::Name);
                    audit
                        .into_iter()
                        .for_each(|audit| *sums.entry(key.clone()).or_default() += audit);
                }
            }
        }
        Ok(Some(sums))
    }

    /// Audits each of `windows` in which the node has time to account for. They are parts of
    /// `period`, in order.
    fn audit_parts(
        &self,
        (node, extent, asleep): Accountable<'_>,
        period: Period,
        windows: &[Period],
    ) -> Result<Vec<Option<NodeAudit>>> {
        let steps = period.cut_at(windows.iter().flat_map(|part| [part.since, part.until]));
        let audits = NodeReader::new(self, node, period).audit(&steps, asleep)?;
        let audit = |window: &Period| {
            let step = steps.partition_point(|step| step.since < window.since);
            Some(audits[step].lasting(extent.overlap(*window)?.length()))
        };
        Ok(windows.iter().map(audit).collect())
    }

    pub(crate) fn accountable(
        &self,
        period: Period,
        now: Timestamp,
    ) -> Result<Vec<Accountable<'_>>> {
        let latest = self.nodes.iter().filter_map(|node| Some(node.sampled?.until)).max();
        let moment =
            latest.filter(|_| period.until == Timestamp::MAX).map_or(now, |at| at.min(now));
        let mut nodes = Vec::new();
        for node in &self.nodes {
            let Some(sampled) = node.sampled else { continue };
            let behind = Duration::from_micros(node.skew_micros.unwrap_or(0).min(0).unsigned_abs());
            let presence = Presence { sampled, interval: node.interval(), behind };
            let asleep = self.estimated_sleep(node, period, now)?;
            let last = node.retired.map_or(moment, |retired| retired.min(moment));
            let awake = presence.extent(last).overlap(period);
            let extent = awake.into_iter().chain(asleep.map(|(part, _)| part)).reduce(Period::hull);
            nodes.extend(extent.map(|extent| (node, extent, asleep)));
        }
        Ok(nodes)
    }
}
