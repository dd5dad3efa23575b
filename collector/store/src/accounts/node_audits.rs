//! Audits whole nodes, over the time that each has to account for.

use std::time::Duration;

use roost_core::accounts::{Filter, NodeAudit, Presence};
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

    /// The same for the nodes that `filter` admits.
    pub fn audits_of(
        &self,
        filter: &Filter,
        period: Period,
        now: Timestamp,
    ) -> Result<Vec<(&Node, NodeAudit)>> {
        let mut nodes = self.accountable(period, now)?;
        nodes.retain(|(node, ..)| filter.admits_node(&node.name));
        let audits = nodes.into_iter().map(|(node, extent, asleep)| {
            let audit = NodeReader::new(self, node, period).audit(&[period], asleep)?[0];
            Ok((node, audit.lasting(extent.length())))
        });
        audits.collect()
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
