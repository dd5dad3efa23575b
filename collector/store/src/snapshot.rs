//! Reads the ledger as it stood at one moment, and feeds it to the audit row by row.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::{AttemptAccount, Filter, NodeAudit, Period, Presence, Pricing, PueBook};
use roost_model::{JobId, Split, Timestamp, Watts};

use crate::attempts::{self, select_attempts};
use crate::columns::Int;
use crate::error::Result;
use crate::reader::NodeReader;
use crate::sql::{Transaction, params};
use crate::{Node, Store, nodes, past, pricing, rates};

/// Ingest goes on beside it, unseen.
pub struct Snapshot<'a> {
    pub(crate) db: Transaction<'a>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) pue: PueBook,
    pub(crate) split: Split,
    pub(crate) pricing: Arc<Pricing>,
    visible: &'a Filter,
}

/// A node with the time that it has to account for, and the part of that which is estimated
/// asleep, with its draw.
pub(crate) type Accountable<'a> = (&'a Node, Period, Option<(Period, Watts)>);

impl Store {
    pub fn snapshot(&mut self) -> Result<Snapshot<'_>> {
        let db = self.db.read()?;
        let (nodes, pue, split) = (nodes::all(&db)?, pricing::pue_book(&db)?, pricing::split(&db)?);
        let pricing = Arc::new(rates::pricing(&db)?);
        Ok(Snapshot { db, nodes, pue, split, pricing, visible: &self.visible })
    }
}

impl Snapshot<'_> {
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

    /// Visits every attempt that may have a part in `period`, ready to be audited over it.
    pub fn each_attempt(
        &self,
        period: Period,
        mut visit: impl FnMut(AttemptAccount),
    ) -> Result<()> {
        let mut visit = |account| {
            if self.visible.admits(&account) {
                visit(account);
            }
        };
        // By its energy as well as its labels, which disagree after a clock step.
        let mut query = self.db.prepare(select_attempts!(
            "WHERE node = ?1 AND (started < ?3 AND max(started, coalesce(ended, started)) >= ?2
                 OR ended IS NULL AND started < ?3
                 OR id IN (SELECT attempt FROM attempt_energy
                           WHERE node = ?1 AND quarter >= ?4 AND quarter < ?3))"
        ))?;
        for node in &self.nodes {
            let mut reader = NodeReader::new(self, node, period);
            let (since, until) = (Int(period.since), Int(period.until));
            let bounds = params![node.id.0, since, until, Int(period.since.quarter_hour())];
            for stored in query.query_map(bounds, attempts::read)? {
                visit(reader.account(stored?)?);
            }
        }
        self.each_imported(period, visit)
    }

    /// The attempts of every job with this number, in order of start.
    pub fn attempts_of(&self, id: JobId, schedd: Option<&str>) -> Result<Vec<AttemptAccount>> {
        let mut query = self.db.prepare(select_attempts!(
            "WHERE cluster = ? AND proc = ? AND schedd = coalesce(?, schedd) ORDER BY started, id"
        ))?;
        let mut accounts = Vec::new();
        for stored in query.query_map(params![id.cluster, id.proc, schedd], attempts::read)? {
            let stored = stored?;
            if let Some(node) = self.nodes.iter().find(|node| node.id == stored.node) {
                accounts.push(NodeReader::new(self, node, Period::ALL).account(stored)?);
            }
        }
        accounts.extend(past::attempts_of(self, id, schedd)?);
        accounts.retain(|account| self.visible.admits(account));
        accounts.sort_by_key(|account| account.attempt.start);
        Ok(accounts)
    }

    /// Audits each node that has time to account for in `period`, in order of name.
    ///
    /// A silent node accounts for the time up to `now`, or in an open-ended period up to the
    /// pool's latest sample, so that a ledger at rest always gives the same report. A sleeping
    /// node is estimated up to `now`.
    pub fn node_audits(&self, period: Period, now: Timestamp) -> Result<Vec<(&Node, NodeAudit)>> {
        let audits = self.accountable(period, now)?.into_iter().map(|(node, extent, asleep)| {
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
            let awake = presence.extent(moment).overlap(period);
            let extent = awake.into_iter().chain(asleep.map(|(part, _)| part)).reduce(Period::hull);
            nodes.extend(extent.map(|extent| (node, extent, asleep)));
        }
        Ok(nodes)
    }
}
