//! Reads the closed months, which are one unbroken run, and what has since happened to them.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use roost_core::accounts::statement::{Line, Reopening, Statement};
use roost_model::{Period, Timestamp};
use roost_terms::Month;

use crate::LedgerError;
use crate::columns::{int, json, text};
use crate::error::Result;
use crate::sql::Connection;

/// Oldest first.
pub(crate) fn closed_months(db: &Connection) -> Result<Vec<(Month, Period)>> {
    let sql = "SELECT month, since, until FROM statements ORDER BY month";
    db.query_all(sql, [], |row| Ok((text(row, 0)?, Period::new(int(row, 1)?, int(row, 2)?))))
}

pub(crate) fn all_closed(db: &Connection) -> Result<Vec<Statement>> {
    closed_months(db)?.into_iter().filter_map(|(month, _)| closed(db, month).transpose()).collect()
}

pub(crate) fn closed(db: &Connection, month: Month) -> Result<Option<Statement>> {
    let sql = "SELECT digest, body FROM statements WHERE month = ?";
    let found = db.query_first(sql, [month.to_string()], |row| {
        Ok((row.get::<String>(0)?, row.get::<String>(1)?))
    });
    let Some((kept, body)) = found? else { return Ok(None) };
    let damaged = |cause: &str| LedgerError::Damaged(format!("the statement of {month}: {cause}"));
    if kept != digest(&body) {
        return Err(damaged("it has changed since it was closed"));
    }
    serde_json::from_str(&body).map(Some).map_err(|error| damaged(&error.to_string()))
}

pub(crate) fn digest(body: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, body.as_bytes());
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A change of time zone must leave no hour between two statements, and none in both.
pub(crate) fn open_period(month: Month, zone: &TimeZone, closed: &[(Month, Period)]) -> Period {
    let mut period = month.period(zone);
    for &(other, edges) in closed {
        if other.next() == month {
            period.since = edges.until;
        } else if other == month.next() {
            period.until = edges.since;
        }
    }
    period
}

pub(crate) fn open_from(db: &Connection) -> Result<Timestamp> {
    Ok(closed_months(db)?.last().map_or(Timestamp::MIN, |(_, period)| period.until))
}

/// Oldest first.
pub(crate) fn reopenings(db: &Connection, month: Month) -> Result<Vec<Reopening>> {
    let sql = "SELECT reopened, reopened_by, reason, body FROM closings
               WHERE month = ? AND reopened IS NOT NULL ORDER BY id";
    db.query_all(sql, [month.to_string()], |row| {
        let Statement { total, .. } = json(row, 3)?;
        Ok(Reopening { at: int(row, 0)?, by: row.get(1)?, reason: row.get(2)?, total })
    })
}

/// The months that were closed, were not reopened, and have no statement.
pub(crate) fn lost_months(db: &Connection) -> Result<Vec<Month>> {
    let sql = "SELECT month FROM closings WHERE reopened IS NULL
               AND month NOT IN (SELECT month FROM statements) ORDER BY month";
    db.query_all(sql, [], |row| text(row, 0))
}

/// The months that a statement carried over a restore has billed. The ledger may have lost the
/// prices and the energy that it was drawn from, so working them out again would give false
/// adjustments.
pub(crate) fn final_months(db: &Connection) -> Result<BTreeSet<Month>> {
    let mut finals = carried_months(db)?;
    for month in finals.clone() {
        let adjustments = closed(db, month)?.into_iter().flat_map(|one| one.adjustments);
        finals.extend(adjustments.map(|line| line.month));
    }
    Ok(finals)
}

/// The months whose statements were carried over a restore.
pub(crate) fn carried_months(db: &Connection) -> Result<BTreeSet<Month>> {
    let sql =
        "SELECT month FROM statements WHERE digest IN (SELECT digest FROM carried_statements)";
    db.query_all(sql, [], |row| text(row, 0))
}

/// What admins' changes moved in closed months, for the statement of `month` to carry.
pub(crate) fn corrections(db: &Connection, month: Month) -> Result<Vec<Line>> {
    let sql = "SELECT lines FROM corrections WHERE month = ? ORDER BY id";
    let all: Vec<Vec<Line>> = db.query_all(sql, [month.to_string()], |row| json(row, 0))?;
    Ok(all.concat())
}
