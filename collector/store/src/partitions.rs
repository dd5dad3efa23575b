//! Keeps PostgreSQL's large tables in partitions by time, so that old space is freed by the day.
//!
//! A row whose time has no partition goes to its table's catch-all, so no write waits for one.

use roost_model::Timestamp;

use crate::Ledger;
use crate::error::Result;
use crate::schema::MIGRATIONS;
use crate::sql::{self, Connection};

const DAY: i64 = 86_400_000_000;
/// Partitions that are ready beyond the present one.
const AHEAD: i64 = 2;
/// Changing a table's partitions waits for its readers, and ingest waits behind the change.
const BRIEF_WAIT: &str = "SET LOCAL lock_timeout = '200ms'";

/// A table that a migration ends with `/*partition COLUMN day*/`, or `month`.
pub(crate) struct Partitioned {
    pub table: &'static str,
    pub column: &'static str,
    /// Microseconds. Partition n holds the times from n widths after 1970.
    pub width: i64,
}

pub(crate) fn partitioned() -> impl Iterator<Item = Partitioned> {
    let tables = MIGRATIONS.iter().flat_map(|sql| sql.split("CREATE TABLE ").skip(1));
    tables.filter_map(|sql| {
        let (how, _) = sql.split_once("/*partition ")?.1.split_once("*/")?;
        let (column, unit) = how.trim().split_once(' ')?;
        let width = if unit == "day" { DAY } else { 30 * DAY };
        Some(Partitioned { table: sql.split_whitespace().next()?, column, width })
    })
}

pub(crate) fn add_catch_alls(tx: &Connection) -> Result<()> {
    for Partitioned { table, .. } in partitioned() {
        let sql = format!("CREATE TABLE IF NOT EXISTS {table}_rest PARTITION OF {table} DEFAULT");
        tx.execute_batch(&sql)?;
    }
    Ok(())
}

fn drop_if_empty(tx: &Connection, partition: &str) -> sql::Result<()> {
    if tx.prepare(&format!("SELECT 1 FROM {partition} LIMIT 1"))?.exists([])? {
        return Ok(());
    }
    tx.execute_batch(&format!("DROP TABLE {partition}"))
}

impl Partitioned {
    fn numbers(&self, db: &Connection) -> sql::Result<Vec<i64>> {
        let mut query = db.prepare(
            "SELECT relname FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid
             WHERE inhparent = to_regclass(?)",
        )?;
        let names: Vec<String> =
            query.query_map([self.table], |row| row.get(0))?.collect::<sql::Result<_>>()?;
        Ok(names.iter().filter_map(|name| name.rsplit_once('_')?.1.parse().ok()).collect())
    }

    /// Rows that are already in the catch-all stay there: a report that is running would miss them
    /// if they moved. Their time then gets no partition.
    pub(crate) fn add(&self, tx: &Connection, number: i64) -> sql::Result<()> {
        let Self { table, column, width } = self;
        let (since, until) = (number * width, (number + 1) * width);
        let sql =
            format!("SELECT 1 FROM {table}_rest WHERE {column} >= ? AND {column} < ? LIMIT 1");
        if tx.prepare(&sql)?.exists([since, until])? {
            return Ok(());
        }
        tx.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS {table}_{number} PARTITION OF {table}
             FOR VALUES FROM ({since}) TO ({until})"
        ))
    }
}

impl Ledger {
    /// Makes the partitions for `now` and a while after it. SQLite has none.
    pub fn add_partitions(&mut self, now: Timestamp) -> Result<()> {
        if self.db.sqlite().is_some() {
            return Ok(());
        }
        for table in partitioned() {
            let (present, there) = (now.micros() / table.width, table.numbers(&self.db)?);
            for number in (present..=present + AHEAD).filter(|number| !there.contains(number)) {
                self.unless_busy(|tx| table.add(tx, number))?;
            }
        }
        Ok(())
    }

    /// Drops the partitions of `table` that end by `before` and have been emptied, which frees
    /// their space with no vacuum. A late row keeps its partition until it too has been dealt with.
    pub fn drop_partitions(&mut self, table: &str, before: Timestamp) -> Result<()> {
        if self.db.sqlite().is_some() {
            return Ok(());
        }
        for one in partitioned().filter(|one| one.table == table) {
            for number in one.numbers(&self.db)? {
                if (number + 1) * one.width <= before.micros() {
                    self.unless_busy(|tx| drop_if_empty(tx, &format!("{table}_{number}")))?;
                }
            }
        }
        Ok(())
    }

    /// Leaves `change` for another time if a reader is in its way.
    fn unless_busy(&mut self, change: impl FnOnce(&Connection) -> sql::Result<()>) -> Result<()> {
        let tx = self.write()?;
        tx.execute_batch(BRIEF_WAIT)?;
        match change(&tx) {
            Err(sql::Error::Postgres { code, .. }) if code == sql::LOCKED => Ok(()),
            result => Ok(result.and_then(|()| tx.commit())?),
        }
    }
}
