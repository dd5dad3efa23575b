//! Keeps what an import works on out of memory, in a file that has no name.

use std::sync::{Mutex, PoisonError};

use roost_model::Period;
use rusqlite::{Connection, OptionalExtension};

use crate::LedgerError;
use crate::error::Result;

/// Nothing is ever committed. The cache is in KiB, and no file is made until it is full.
const SETUP: &str = "
    PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024;
    CREATE TABLE parts (name TEXT, since INTEGER, until INTEGER, bytes BLOB);
    CREATE INDEX parts_by_name ON parts (name, until, since) WHERE name IS NOT NULL;
    BEGIN";

/// Some bytes in parts, which are found again by their order, or by a name and a time.
#[derive(Debug, Default)]
pub(crate) struct Scratch(Mutex<Option<Connection>>);

impl Scratch {
    fn with<T>(&self, run: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let db = match &mut *held {
            Some(db) => db,
            None => {
                let db = Connection::open("").map_err(unusable)?;
                db.execute_batch(SETUP).map_err(unusable)?;
                held.insert(db)
            }
        };
        run(db).map_err(unusable)
    }

    pub fn push(&self, bytes: &[u8]) -> Result<()> {
        let sql = "INSERT INTO parts (bytes) VALUES (?)";
        self.with(|db| db.prepare_cached(sql)?.execute([bytes]).map(drop))
    }

    /// In the order in which they came.
    pub fn parts(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        let sql = "SELECT bytes FROM parts WHERE rowid = ?";
        (1_i64..).map_while(move |id| {
            let part = |db: &Connection| db.prepare_cached(sql)?.query_row([id], |row| row.get(0));
            self.with(|db| part(db).optional()).transpose()
        })
    }

    pub fn file(&self, name: &str, time: Period, bytes: &[u8]) -> Result<()> {
        let row = (name, time.since.micros(), time.until.micros(), bytes);
        let sql = "INSERT INTO parts VALUES (?, ?, ?, ?)";
        self.with(|db| db.prepare_cached(sql)?.execute(row).map(drop))
    }

    /// Visits those filed under `name` whose time meets `window`, all ends included.
    pub fn each_filed(
        &self,
        name: &str,
        window: Period,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.with(|db| {
            let sql = "SELECT bytes FROM parts WHERE name = ? AND until >= ? AND since <= ?";
            let mut query = db.prepare_cached(sql)?;
            let mut rows = query.query((name, window.since.micros(), window.until.micros()))?;
            while let Some(row) = rows.next()? {
                if let Err(error) = visit(row.get_ref(0)?.as_blob()?) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }
}

pub(crate) fn unusable(cause: impl ToString) -> LedgerError {
    LedgerError::Scratch(cause.to_string())
}
