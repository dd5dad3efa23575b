//! Reads the ledger as it stood at one moment, and feeds it to the audit row by row.

use std::collections::btree_map::{BTreeMap, Entry};
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::{AttemptAccount, Metered, NodeAudit, NodePue, Period, Piece, Presence, PueBook};
use roost_model::{JobId, QUARTER_HOUR, Split, Timestamp};
use rusqlite::{Connection, Transaction, params};

use crate::attempts::{self, select_attempts};
use crate::columns::Int;
use crate::error::Result;
use crate::{Node, Store, energy, nodes, pricing, zone};

/// Ingest goes on beside it, unseen.
pub struct Snapshot<'a> {
    pub(crate) db: Transaction<'a>,
    pub(crate) nodes: Vec<Node>,
    pue: PueBook,
    split: Split,
    zone: TimeZone,
}

impl Store {
    pub fn snapshot(&mut self) -> Result<Snapshot<'_>> {
        let db = self.db.transaction()?;
        let (nodes, pue, split) = (nodes::all(&db)?, pricing::pue_book(&db)?, pricing::split(&db)?);
        let zone = zone::time_zone(&db)?;
        Ok(Snapshot { db, nodes, pue, split, zone })
    }
}

impl Snapshot<'_> {
    pub fn time_zone(&self) -> &TimeZone {
        &self.zone
    }

    /// Visits every attempt that may have a part in `period`, ready to be audited over it.
    pub fn each_attempt(
        &self,
        period: Period,
        mut visit: impl FnMut(AttemptAccount),
    ) -> Result<()> {
        // By its energy as well as its labels, which disagree after a clock step.
        let mut query = self.db.prepare(select_attempts!(
            "WHERE node = ?1 AND (started < ?3 AND max(started, coalesce(ended, started)) >= ?2
                 OR ended IS NULL AND started < ?3
                 OR id IN (SELECT attempt FROM attempt_energy
                           WHERE node = ?1 AND quarter >= ?4 AND quarter < ?3))"
        ))?;
        for node in &self.nodes {
            let mut reader = self.reader(node, period);
            let (since, until) = (Int(period.since), Int(period.until));
            let bounds = params![node.id.0, since, until, Int(period.since.quarter_hour())];
            for stored in query.query_map(bounds, attempts::read)? {
                visit(reader.account(stored?)?);
            }
        }
        Ok(())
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
                accounts.push(self.reader(node, Period::ALL).account(stored)?);
            }
        }
        Ok(accounts)
    }

    /// Audits each node that has time to account for in `period`, in order of name.
    ///
    /// A silent node accounts for the time up to `now`, or in an open-ended period up to the
    /// pool's latest sample, so that a ledger at rest always gives the same report.
    pub fn node_audits(&self, period: Period, now: Timestamp) -> Result<Vec<(&Node, NodeAudit)>> {
        let latest = self.nodes.iter().filter_map(|node| Some(node.sampled?.until)).max();
        let moment =
            latest.filter(|_| period.until == Timestamp::MAX).map_or(now, |at| at.min(now));
        let mut audits = Vec::new();
        for node in &self.nodes {
            let Some(sampled) = node.sampled else { continue };
            let behind = Duration::from_micros(node.skew_micros.unwrap_or(0).min(0).unsigned_abs());
            let presence = Presence { sampled, interval: node.interval(), behind };
            if let Some(extent) = presence.extent(moment).overlap(period) {
                audits.push((node, self.reader(node, period).audit()?.lasting(extent.length())));
            }
        }
        Ok(audits)
    }

    fn reader<'a>(&'a self, node: &'a Node, period: Period) -> NodeReader<'a> {
        let pue = self.pue.of(&node.name);
        let mut cuts: Vec<_> = pue.changes().chain([period.since, period.until]).collect();
        cuts.sort_unstable();
        let (db, split) = (&self.db, self.split);
        NodeReader { db, node, period, split, pue, cuts, quarters: BTreeMap::new() }
    }
}

/// Reads one node's energy in pieces that cross no edge of the period and no change of PUE.
struct NodeReader<'a> {
    db: &'a Connection,
    node: &'a Node,
    period: Period,
    split: Split,
    pue: NodePue,
    /// In rising order.
    cuts: Vec<Timestamp>,
    /// The quarter-hours that hold a cut, as far as they have been needed.
    quarters: BTreeMap<Timestamp, Metered>,
}

impl NodeReader<'_> {
    /// The pieces that stand in for those of `piece`'s quarter-hour, if a cut falls inside it.
    fn cut_quarter<U>(&mut self, piece: &Piece<U>) -> Result<Option<&Metered>> {
        let start = piece.extent.since.quarter_hour();
        let quarter = Period::new(start, start + QUARTER_HOUR);
        let later = &self.cuts[self.cuts.partition_point(|&cut| cut <= start)..];
        if later.first().is_none_or(|&cut| cut >= quarter.until) {
            return Ok(None);
        }
        Ok(Some(match self.quarters.entry(start) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let windows = quarter.cut_at(later.iter().copied());
                place.insert(energy::quarter(self.db, self.node.id, start)?.cut(&windows))
            }
        }))
    }

    fn account(&mut self, stored: attempts::Stored) -> Result<AttemptAccount> {
        let attempts::Stored { row, attempt, verdict, .. } = stored;
        let mut pieces = Vec::new();
        for whole in energy::of_attempt(self.db, row)? {
            match self.cut_quarter(&whole)? {
                None => pieces.push(whole),
                Some(cut) => pieces.extend(cut.attempts.iter().filter_map(|&(id, part)| {
                    (id == attempt.id && part.quality == whole.quality).then_some(part)
                })),
            }
        }
        let place = match &attempt.job {
            Some(job) => attempts::place(self.db, row, job)?,
            None => None,
        };
        let (node, pue) = (self.node.name.clone(), self.pue.clone());
        Ok(AttemptAccount { node, attempt, place, verdict, pieces, pue, split: self.split })
    }

    fn audit(mut self) -> Result<NodeAudit> {
        let (period, pue) = (self.period, self.pue.clone());
        let mut audit = NodeAudit::default();
        let quarters = Period::new(period.since.quarter_hour(), period.until);
        energy::each_of_node(self.db, self.node.id, quarters, |whole| {
            let pieces =
                self.cut_quarter(&whole)?.map_or(std::slice::from_ref(&whole), |cut| &cut.node);
            (pieces.iter())
                .filter(|piece| {
                    piece.quality == whole.quality && period.contains(piece.extent.since)
                })
                .for_each(|piece| audit.add(pue.at(piece.extent.since), piece));
            Ok(())
        })?;
        Ok(audit)
    }
}
