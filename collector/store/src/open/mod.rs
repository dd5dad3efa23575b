//! Finds a data directory's ledger: the SQLite file in it, or the database that it names.

pub(crate) mod file;
pub(crate) mod pointer;
pub(crate) mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::Result;
use crate::sql::Connection;
use crate::{Database, Ledger, LedgerError};

impl Ledger {
    /// How often a waiting writer tries SQLite's lock. A busy one lets it in by pausing for longer.
    pub const LOCK_POLL: Duration = Duration::from_millis(2);

    /// Where the ledger is, unless it is in PostgreSQL.
    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("ledger.sqlite")
    }

    /// Whether `data_dir` holds a ledger, or names a database.
    pub fn exists(data_dir: &Path) -> bool {
        Self::path(data_dir).exists() || pointer::path(data_dir).exists()
    }

    /// The database that `data_dir` names, if its ledger is in PostgreSQL.
    pub fn database(data_dir: &Path) -> Result<Option<Database>> {
        pointer::read(data_dir)
    }

    /// Opens the ledger of `data_dir`, which must be there.
    pub fn open(data_dir: &Path) -> Result<Self> {
        connect(data_dir).map(Self::on)
    }

    /// Opens the ledger of `data_dir`, making both if need be.
    pub fn open_or_create(data_dir: &Path) -> Result<Self> {
        Ok(Self::on(match pointer::read(data_dir)? {
            Some(database) => server::open_or_create(&database)?,
            None => file::open_or_create(data_dir)?,
        }))
    }

    /// Makes `database` the ledger of `data_dir` for every program, and opens it.
    pub fn open_in(data_dir: &Path, database: &Database) -> Result<Self> {
        if Self::path(data_dir).exists() && !pointer::path(data_dir).exists() {
            return Err(LedgerError::Refused(format!(
                "{} holds a ledger, which {database} would hide: move it there with \
                 `roost migrate`, or give another --data-dir",
                data_dir.display()
            )));
        }
        let db = server::open_or_create(database)?;
        pointer::write(data_dir, database)?;
        Ok(Self::on(db))
    }
}

/// A bare connection to the ledger of `data_dir`, which must be there.
pub fn connect(data_dir: &Path) -> Result<Connection> {
    match pointer::read(data_dir)? {
        Some(database) => server::open(&database),
        None => file::open(data_dir),
    }
}
