//! The log of what admins have changed.

use roost_model::Timestamp;

use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{Ledger, params};

/// Who makes a change, and when.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Author {
    pub name: String,
    pub at: Timestamp,
}

/// One entry of the log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub by: Author,
    pub what: String,
    pub reason: Option<String>,
}

impl Ledger {
    /// Oldest first.
    pub fn changes(&self) -> Result<Vec<Change>> {
        changes_after(&self.db, 0)
    }

    /// A number that rises with every change, whichever program made it.
    pub fn revision(&self) -> Result<i64> {
        revision(&self.db)
    }
}

pub(crate) fn revision(db: &Connection) -> Result<i64> {
    db.query_value("SELECT coalesce(max(id), 0) FROM changes", [])
}

pub(crate) fn changes_after(db: &Connection, revision: i64) -> Result<Vec<Change>> {
    let sql = "SELECT author, at, what, reason FROM changes WHERE id > ? ORDER BY id";
    db.query_all(sql, [revision], read)
}

pub(crate) fn log(db: &Connection, by: &Author, what: &str) -> Result<()> {
    let sql = "INSERT INTO changes (at, author, what) VALUES (?, ?, ?)";
    db.run(sql, params![Int(by.at), by.name, what])
}

/// Gives `reason` to what `by` has logged since `revision`.
pub(crate) fn give_reason(db: &Connection, revision: i64, by: &Author, reason: &str) -> Result<()> {
    let sql = "UPDATE changes SET reason = ? WHERE id > ? AND at = ? AND author = ?";
    db.run(sql, params![reason, revision, Int(by.at), by.name])
}

/// The date from which a setting holds, in words.
pub(crate) fn date(from: Timestamp) -> String {
    if from == Timestamp::MIN { "the beginning".to_owned() } else { from.to_string() }
}

pub(crate) fn read(row: &Row<'_>) -> sql::Result<Change> {
    let by = Author { name: row.get(0)?, at: int(row, 1)? };
    Ok(Change { by, what: row.get(2)?, reason: row.get(3)? })
}
