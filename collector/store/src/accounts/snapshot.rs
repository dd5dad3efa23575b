//! Reads the ledger as it stood at one moment, and feeds it to the audit row by row.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::accounts::{Filter, NodeAudit, Presence, Pricing, PueBook};
use roost_model::{Period, Split, Timestamp, Watts};

use super::reader::NodeReader;
use super::{Edits, pricing, rates};
use crate::error::Result;
use crate::sql::Transaction;
use crate::{Ledger, Node, NodeId, nodes};

/// Ingest goes on beside it, unseen.
pub struct Snapshot<'a> {
    pub(crate) db: Transaction<'a>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) pue: PueBook,
    pub(crate) split: Split,
    pub(crate) pricing: Arc<Pricing>,
    pub(crate) visible: &'a Filter,
    pub(crate) node_places: OnceCell<HashMap<NodeId, usize>>,
    /// Stand in for the recorded attempts of their jobs, while an import is being weighed.
    pub(crate) edits: Arc<Edits>,
}

/// A node with the time that it has to account for, and the part of that which is estimated
/// asleep, with its draw.
pub(crate) type Accountable<'a> = (&'a Node, Period, Option<(Period, Watts)>);

impl Ledger {
    pub fn snapshot(&mut self) -> Result<Snapshot<'_>> {
        Snapshot::of(self.db.read()?, &self.visible)
    }

    /// A snapshot that holds the write lock.
    pub(crate) fn snapshot_to_change(&mut self) -> Result<Snapshot<'_>> {
        Snapshot::of(self.db.write()?, &self.visible)
    }
}

impl<'a> Snapshot<'a> {
    fn of(db: Transaction<'a>, visible: &'a Filter) -> Result<Self> {
        let (nodes, pue, split) = (nodes::all(&db)?, pricing::pue_book(&db)?, pricing::split(&db)?);
        let pricing = Arc::new(rates::pricing(&db)?);
        let (node_places, edits) = Default::default();
        Ok(Self { db, nodes, pue, split, pricing, visible, node_places, edits })
    }

    pub(crate) fn commit(self) -> Result<()> {
        Ok(self.db.commit()?)
    }

    pub fn time_zone(&self) -> &TimeZone {
        &self.pricing.zone
    }

    pub fn pricing(&self) -> &Pricing {
        &self.pricing
    }

    pub fn pue_book(&self) -> &PueBook {
        &self.pue
    }

    /// In order of name.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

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
