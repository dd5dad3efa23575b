//! The collectors that are running, as their locks show.

use std::time::Duration;

use roost_model::{NodeFacts, Timestamp};

use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::Connection;
use crate::sql::postgres::LOCK_CLASS;
use crate::{Ledger, LedgerError, NodeId, params};

/// One run of a collector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CollectorId(pub(super) i64);

/// One collector's time in the lead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term(pub(super) i64);

impl Term {
    /// That of a collector that shares its ledger with no other.
    pub const ALONE: Self = Self(0);

    /// Keeps a collector that has lost the lead, and does not know it yet, from acting on it.
    pub(crate) fn check(self, tx: &Connection) -> Result<()> {
        let present = tx.query_value("SELECT term FROM leadership", [])?;
        if self == Self(present) { Ok(()) } else { Err(LedgerError::Superseded) }
    }
}

/// What a collector says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Introduction {
    pub host: String,
    pub listen: String,
    pub started: Timestamp,
}

/// A collector that is running.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub about: Introduction,
    pub leads: bool,
    /// Those that are connected to it.
    pub nodes: u64,
}

/// The lock of the lead. A collector's own is its id, and 0 is the lock for writing.
pub(super) const LEAD_LOCK: i32 = i32::MAX;

/// A query for the numbers of this ledger's locks that are held.
pub(super) fn held_locks() -> String {
    format!(
        "SELECT CAST(objid AS INTEGER) FROM pg_locks
         WHERE locktype = 'advisory' AND granted AND objsubid = 2
             AND classid = CAST({LOCK_CLASS} AS oid)
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
}

/// A node whose sample is this overdue has left its collector, which may have failed to say so.
const OVERDUE: Duration = Duration::from_secs(40);

/// Whether `node` is reporting to a collector that is running, and is not `collector`.
pub(crate) fn is_elsewhere(
    tx: &Connection,
    collector: i64,
    node: NodeId,
    facts: &NodeFacts,
    now: Timestamp,
) -> Result<bool> {
    if tx.sqlite().is_some() {
        return Ok(false);
    }
    let sql = "SELECT connected FROM node_status
               WHERE node = ? AND connected NOT IN (0, ?) AND last_seen > ?";
    let key = params![node.0, collector, Int(now - OVERDUE - facts.interval)];
    let other: Option<i64> = tx.query_first(sql, key, |row| row.get(0))?;
    let Some(other) = other else { return Ok(false) };
    let is_running = format!("SELECT CAST(? AS INTEGER) IN ({})", held_locks());
    tx.query_value(&is_running, [other])
}

impl Ledger {
    /// The collectors that are running on a ledger in PostgreSQL, the oldest first.
    pub fn collectors(&self) -> Result<Vec<Member>> {
        if self.db.sqlite().is_some() {
            return Ok(Vec::new());
        }
        let held = held_locks();
        let sql = format!(
            "SELECT host, listen, started, id = collector AND {LEAD_LOCK} IN ({held}),
                 (SELECT count(*) FROM node_status WHERE connected = collectors.id)
             FROM collectors, leadership WHERE id IN ({held}) ORDER BY id"
        );
        self.db.query_all(&sql, [], |row| {
            let about =
                Introduction { host: row.get(0)?, listen: row.get(1)?, started: int(row, 2)? };
            Ok(Member { about, leads: row.get(3)?, nodes: row.get(4)? })
        })
    }

    /// From now on, what this connection ingests came through that collector.
    pub fn serve_as(&mut self, collector: CollectorId) {
        self.collector = collector.0;
    }

    /// The bytes that the ledger takes, without its log.
    pub fn size(&self) -> Result<u64> {
        let sql = match self.db.sqlite() {
            Some(_) => "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
            None => "SELECT pg_database_size(current_database())",
        };
        self.db.query_value(sql, [])
    }
}
