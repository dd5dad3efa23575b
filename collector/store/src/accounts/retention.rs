//! Drops old raw samples, whose energy the quarter-hours hold already.
//!
//! Where a PUE, a price or a carbon intensity changes inside a quarter-hour, or a job saved a
//! checkpoint, the raw samples say how much energy lies on each side. The counters at those
//! moments are kept, so that no total changes.

use roost_model::{Period, Timestamp};

use super::samples::{Chunk, spans};
use crate::accounts::reader::NodeReader;
use crate::accounts::{Snapshot, attempts, energy};
use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, Node, NodeId, params};

/// Keeps a commit to tens of milliseconds, for which the agents' records wait.
const QUARTERS_PER_COMMIT: u32 = 2000;

impl Ledger {
    /// Ages some of the quarter-hours that ended by `before`. Says whether there may be more.
    pub fn age_samples(&mut self, before: Timestamp) -> Result<bool> {
        let before = before.quarter_hour();
        if due(&self.db, before)?.is_empty() {
            return Ok(false);
        }
        let snapshot = self.snapshot_to_change()?;
        let due = due(&snapshot.db, before)?;
        for &(quarter, node) in &due {
            match snapshot.node(node).map_or(Ok(()), |node| snapshot.keep_cuts(node, quarter)) {
                // Samples that cannot be read cut nothing, and must not hold up all the others.
                Ok(()) | Err(LedgerError::Damaged(_)) => {}
                Err(error) => return Err(error),
            }
            let sql = "DELETE FROM samples WHERE quarter = ? AND node = ?";
            snapshot.db.send(sql, params![Int(quarter), node.0])?;
        }
        snapshot.db.execute("UPDATE upkeep SET aged_until = max(aged_until, ?)", [Int(before)])?;
        snapshot.commit()?;
        let is_more = due.len() == QUARTERS_PER_COMMIT as usize;
        if !is_more {
            self.drop_partitions("samples", before)?;
        }
        Ok(is_more)
    }
}

fn due(db: &Connection, before: Timestamp) -> Result<Vec<(Timestamp, NodeId)>> {
    let sql = "SELECT DISTINCT quarter, node FROM samples WHERE quarter < ?
               ORDER BY quarter, node LIMIT ?";
    let bounds = params![Int(before), QUARTERS_PER_COMMIT];
    db.query_all(sql, bounds, |row| Ok((int(row, 0)?, NodeId(row.get(1)?))))
}

impl Snapshot<'_> {
    /// Puts in `kept_samples` all that must stay of a node's quarter-hour.
    fn keep_cuts(&self, node: &Node, quarter: Timestamp) -> Result<()> {
        let key = params![Int(quarter), node.id.0];
        let is_open = "SELECT 1 FROM streams WHERE open_quarter = ? AND node = ? LIMIT 1";
        if self.db.exists(is_open, key)? {
            // The node fell silent in it. It is aged again when the node goes on.
            let sql = "INSERT INTO kept_samples (quarter, node, stream, number, packed)
                       SELECT quarter, node, stream, number, packed FROM samples
                       WHERE quarter = ? AND node = ?";
            return self.db.send(sql, key);
        }
        let cuts = self.cuts(node, quarter)?;
        let spans = if cuts.is_empty() { Vec::new() } else { spans(&self.db, node.id, quarter)? };
        self.db.send("DELETE FROM kept_samples WHERE quarter = ? AND node = ?", key)?;
        let mut keep = self.db.prepare(
            "INSERT INTO kept_samples (quarter, node, stream, number, packed) VALUES (?, ?, ?, ?, ?)",
        )?;
        for stored in spans {
            let thinned = stored.span.thinned(&cuts);
            let first = &thinned.samples()[0];
            let mut chunk = Chunk::new(first, first.shares.iter().map(|s| s.attempt).collect());
            thinned.samples().iter().for_each(|sample| chunk.push(sample));
            let (stream, number) = (stored.stream, Int(stored.number));
            keep.send(params![Int(quarter), node.id.0, stream, number, chunk.bytes()])?;
        }
        Ok(())
    }

    /// The moments inside a node's quarter-hour at which any total cuts it.
    fn cuts(&self, node: &Node, quarter: Timestamp) -> Result<Vec<Timestamp>> {
        let mut checkpoints = Vec::new();
        for (row, _) in energy::Sums::load(&self.db, node.id, quarter)?.pieces.attempts {
            let stored = attempts::by_row(&self.db, row.0.cast_signed())?;
            checkpoints.extend(self.checkpoint(&stored)?);
        }
        Ok(NodeReader::new(self, node, Period::ALL).cuts(quarter, checkpoints))
    }
}
