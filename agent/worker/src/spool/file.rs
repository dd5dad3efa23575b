//! Opens the spool's file, and sets a damaged one aside.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use roost_link::CodecError;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

const VERSION: i64 = 2;
/// A sample of 64 attempts would have a page of the usual size to itself.
pub const PAGE_BYTES: u64 = 8192;

/// Why the spool cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum SpoolError {
    #[error("it was written by a newer roost-agent (format {0}): upgrade this one")]
    Newer(i64),
    #[error("its checkpoint: {0}")]
    Checkpoint(#[from] serde_json::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Codec(#[from] CodecError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl SpoolError {
    /// SQLite keeps no checksum of its main file, so damage there can also read as odd rows.
    pub fn is_damage(&self) -> bool {
        use rusqlite::Error::*;
        match self {
            Self::Sqlite(SqliteFailure(failure, _)) => matches!(
                failure.code,
                ErrorCode::DatabaseCorrupt
                    | ErrorCode::NotADatabase
                    | ErrorCode::ConstraintViolation
            ),
            Self::Sqlite(error) => matches!(
                error,
                QueryReturnedNoRows
                    | InvalidColumnType(..)
                    | IntegralValueOutOfRange(..)
                    | FromSqlConversionFailure(..)
                    | Utf8Error(..)
            ),
            Self::Checkpoint(_) => true,
            Self::Newer(_) | Self::Codec(_) | Self::Io(_) => false,
        }
    }
}

pub fn open(path: &Path) -> Result<Connection, SpoolError> {
    // It names users' jobs. SQLite gives its log the mode of the file.
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    // Absolute, since SQLite reads a name that starts with `file:` as a URI.
    let mut database = Connection::open(std::path::absolute(path)?)?;
    // Until the format is known, not even closing the file may write to it.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let version = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > VERSION {
        return Err(SpoolError::Newer(version));
    }
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    database.pragma_update(None, "page_size", PAGE_BYTES)?;
    // FULL, because a record that was sent and then lost would have its number used again.
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA cache_size = -128; PRAGMA wal_autocheckpoint = 128; PRAGMA journal_size_limit = 2097152;",
    )?;
    if version < VERSION {
        let transaction = database.transaction()?;
        if version == 0 {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.execute("INSERT INTO state VALUES (1, ?, 0, 0, NULL)", [new_stream()])?;
        }
        transaction.execute_batch(include_str!("progress.sql"))?;
        transaction.commit()?;
    }
    Ok(database)
}

pub fn new_stream() -> i64 {
    fastrand::i64(0..)
}

/// The file must be closed: closing it later would delete the log of the one that replaces it.
pub fn set_aside(path: &Path, cause: &str) -> io::Result<()> {
    let aside = path.with_extension("damaged");
    tracing::error!(
        "the spool is damaged ({cause}) and is kept as {}; what it had not yet sent will show as unknown",
        aside.display()
    );
    // The log first, so that a crash in between cannot leave it beside a new file.
    let _ = fs::rename(path.with_extension("db-wal"), path.with_extension("damaged-wal"));
    fs::rename(path, &aside)
}
