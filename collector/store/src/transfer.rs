//! Moves a ledger from SQLite into PostgreSQL: every table that the file has, whatever it is.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ring::digest::{Context, SHA256};
use roost_program::progress;

use crate::error::Result;
use crate::open::{file, pointer, server};
use crate::sql::{self, Connection, FromSql, Kind, Params, Value};
use crate::{Database, Ledger, LedgerError, partitions};

/// For each table. Rows of rarer times, as from a wild clock, go to its catch-all.
const MAX_PARTITIONS: u32 = 240;

/// A table that is the same in both databases.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Moved {
    pub table: String,
    pub rows: u64,
}

pub(crate) struct Table {
    pub name: String,
    /// As a `SELECT` lists them.
    pub columns: String,
    pub kinds: Vec<Kind>,
}

impl Ledger {
    /// What the SQLite file is called once it has been moved.
    pub const MOVED: &str = "ledger.sqlite.moved";

    /// Copies the ledger in one transaction, reads it all back, and only then points `data_dir` at
    /// `database`. No collector may be running. After an interruption it can be called again.
    pub fn move_to(data_dir: &Path, database: &Database) -> Result<Vec<Moved>> {
        if let Some(present) = pointer::read(data_dir)? {
            return Err(LedgerError::Refused(format!("this ledger is already in {present}")));
        }
        let (source, target) = (file::open(data_dir)?, server::connect(database)?);
        let (from, to) = (source.write()?, target.write()?);
        to.execute_batch("SET LOCAL idle_in_transaction_session_timeout = 0")?;
        let is_new = server::schema_version(&to, database)? == 0;
        server::migrate(&to, database)?;
        let tables = tables(&from)?;
        let each = |work| {
            let bar = progress::steps(work, tables.len());
            bar.wrap_iter(tables.iter()).inspect(move |table| bar.set_message(table.name.clone()))
        };
        if is_new {
            add_partitions(&from, &to)?;
            each("copying").try_for_each(|table| table.copy(&from, &to))?;
        }
        let mut moved = Vec::new();
        for table in each("comparing") {
            let (rows, digest) = table.digest(&from)?;
            if table.digest(&to)? != (rows, digest) {
                return Err(LedgerError::Refused(match is_new {
                    true => format!("the copy of `{}` differs; nothing was changed", table.name),
                    false => format!("{database} holds another ledger: give an empty database"),
                }));
            }
            moved.push(Moved { table: table.name.clone(), rows });
        }
        to.commit()?;
        pointer::write(data_dir, database)?;
        drop(from);
        drop(source);
        set_aside(data_dir)?;
        Ok(moved)
    }
}

/// With its log, which is still there if another program has the file open.
fn set_aside(data_dir: &Path) -> Result<()> {
    for suffix in ["", "-wal", "-shm"] {
        let old = Ledger::path(data_dir).with_extension(format!("sqlite{suffix}"));
        match fs::rename(&old, data_dir.join(format!("{}{suffix}", Ledger::MOVED))) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(file::io_error(&old, error));
            }
            _ => {}
        }
    }
    Ok(())
}

fn column<T: FromSql>(db: &Connection, sql: &str, params: impl Params) -> sql::Result<Vec<T>> {
    db.prepare(sql)?.query_map(params, |row| row.get(0))?.collect()
}

/// In the order in which they were made, which puts each after those that it refers to.
fn tables(db: &Connection) -> Result<Vec<Table>> {
    let sql = "SELECT name FROM sqlite_schema
               WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY rowid";
    column(db, sql, [])?.into_iter().map(|name| Table::of(db, name)).collect()
}

fn add_partitions(from: &Connection, to: &Connection) -> Result<()> {
    for one in partitions::partitioned() {
        let sql = format!(
            "SELECT {0} / ? FROM {1} WHERE {0} >= 0 GROUP BY 1 ORDER BY count(*) DESC LIMIT ?",
            one.column, one.table
        );
        for number in column(from, &sql, [one.width, MAX_PARTITIONS.into()])? {
            one.add(to, number)?;
        }
    }
    Ok(())
}

impl Table {
    /// As `db`, which is SQLite, has it.
    pub(crate) fn of(db: &Connection, name: String) -> Result<Self> {
        let columns: Vec<String> = column(db, "SELECT name FROM pragma_table_info(?)", [&name])?;
        let types: Vec<String> = column(db, "SELECT type FROM pragma_table_info(?)", [&name])?;
        let kinds = types.iter().map(|kind| match kind.as_str() {
            "INTEGER" => Kind::Integer,
            "REAL" => Kind::Real,
            "BLOB" => Kind::Blob,
            _ => Kind::Text,
        });
        Ok(Self { name, columns: columns.join(", "), kinds: kinds.collect() })
    }

    pub(crate) fn select(&self) -> String {
        format!("SELECT {} FROM {}", self.columns, self.name)
    }

    fn copy(&self, from: &Connection, to: &Connection) -> Result<()> {
        let (Self { name, columns, kinds }, select) = (self, self.select());
        // A migration may have given it rows of its own.
        to.execute_batch(&format!("DELETE FROM {name}"))?;
        let mut query = from.prepare(&select)?;
        let mut session = to.postgres().expect("the target is PostgreSQL");
        query.query([])?.copy_to(&mut session, &format!("{name} ({columns})"), kinds)?;
        drop(session);
        self.skip_used_ids(from, to)
    }

    /// PostgreSQL does not notice the ids of rows that were copied from `from`, which is SQLite.
    pub(crate) fn skip_used_ids(&self, from: &Connection, to: &Connection) -> Result<()> {
        let Self { name, columns, .. } = self;
        if to.sqlite().is_none() && columns.split(", ").any(|column| column == "id") {
            // Not even the id of a row that was deleted is used again.
            let sql = "SELECT seq FROM sqlite_sequence WHERE name = ?";
            let used = column::<i64>(from, sql, [name])?.pop().unwrap_or(0);
            let is_generated = "SELECT pg_get_serial_sequence(?, 'id') IS NOT NULL";
            if to.query_row(is_generated, [name], |row| row.get(0))? {
                let sql = format!(
                    "SELECT setval(pg_get_serial_sequence(?, 'id'), greatest(max(id), ?) + 1, false)
                     FROM {name}"
                );
                to.execute(&sql, sql::params![name, used])?;
            }
        }
        Ok(())
    }

    /// The number of rows, and the sum of their hashes, which no order changes.
    fn digest(&self, db: &Connection) -> Result<(u64, u128)> {
        let select = self.select();
        let mut query = db.prepare(&select)?;
        let (mut rows, mut count, mut sum) = (query.query([])?, 0, 0_u128);
        while let Some(row) = rows.next()? {
            let mut hash = Context::new(&SHA256);
            for column in 0..self.kinds.len() {
                row.with_value(column, |value| {
                    let (tag, number, bytes) = match value {
                        Value::Null => (0, 0, &[][..]),
                        Value::Integer(integer) => (1, integer.cast_unsigned(), &[][..]),
                        Value::Real(real) => (2, real.to_bits(), &[][..]),
                        Value::Text(text) => (3, text.len() as u64, text.as_bytes()),
                        Value::Blob(bytes) => (4, bytes.len() as u64, bytes),
                    };
                    [&[tag][..], &number.to_be_bytes(), bytes].iter().for_each(|b| hash.update(b));
                    Ok(())
                })?;
            }
            let half = *hash.finish().as_ref().first_chunk().expect("SHA-256 gives 32 bytes");
            (count, sum) = (count + 1, sum.wrapping_add(u128::from_be_bytes(half)));
        }
        Ok((count, sum))
    }
}
