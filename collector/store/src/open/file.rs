//! Opens a ledger that is an SQLite file, and brings its schema up to date.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{ErrorCode, OpenFlags};

use crate::error::Result;
use crate::schema::{self, MIGRATIONS};
use crate::sql::Connection;
use crate::{Ledger, LedgerError};

/// "Roos", in the file's header.
const APPLICATION_ID: i32 = 0x526f_6f73;
/// How long to wait for another writer. The collector holds the lock for milliseconds at a time.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// Opens the ledger in `data_dir`, which must be there.
pub(crate) fn open(data_dir: &Path) -> Result<Connection> {
    let path = Ledger::path(data_dir);
    // Not by opening it: closing any descriptor drops this process's locks on the file.
    match fs::metadata(&path) {
        Ok(file) if file.len() > 0 => connect(&path),
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Err(io_error(&path, error))
        }
        _ => Err(LedgerError::Missing(data_dir.to_owned())),
    }
}

/// Opens the ledger in `data_dir`, making both if need be.
pub(crate) fn open_or_create(data_dir: &Path) -> Result<Connection> {
    open_or_create_file(&Ledger::path(data_dir))
}

pub(crate) fn open_or_create_file(path: &Path) -> Result<Connection> {
    match create_private_file(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(io_error(path, error)),
        _ => connect(path),
    }
}

fn connect(path: &Path) -> Result<Connection> {
    prepare(path).map_err(|error| match &error {
        LedgerError::Sql(cause) => match cause.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => LedgerError::Foreign(path.to_owned()),
            Some(ErrorCode::CannotOpen) if path.is_file() => why_unopened(path),
            _ => error,
        },
        _ => error,
    })
}

/// SQLite does not say, and a disk that the kernel has made read-only is no matter of rights.
fn why_unopened(path: &Path) -> LedgerError {
    match rustix::fs::access(path, rustix::fs::Access::WRITE_OK) {
        Err(errno) => io_error(path, errno.into()),
        Ok(()) => LedgerError::Denied(path.into()),
    }
}

fn prepare(path: &Path) -> Result<Connection> {
    // Absolute, since SQLite reads a name that starts with `file:` as a URI.
    let absolute = std::path::absolute(path).map_err(|error| io_error(path, error))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = rusqlite::Connection::open_with_flags(absolute, flags)?;
    db.busy_handler(Some(wait_for_lock))?;
    db.set_prepared_statement_cache_capacity(256);
    // Until the file is known to be ours, not even closing it may write to it.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let version = schema_version(&db, path)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    use_wal(&db)?;
    // NORMAL would lose acknowledged commits in a power cut.
    db.pragma_update(None, "synchronous", "FULL")?;
    db.pragma_update(None, "foreign_keys", true)?;
    // Each node rewrites the same two pages for a quarter-hour. These keep a thousand nodes' in
    // memory (in KiB), and copy each from the log to the file less often (in pages).
    db.pragma_update(None, "cache_size", -8192)?;
    db.pragma_update(None, "wal_autocheckpoint", 8192)?;
    // The log grows while a long report runs; this gives the space back afterwards.
    db.pragma_update(None, "journal_size_limit", 64 << 20)?;
    let db = Connection::from_sqlite(db);
    if version < MIGRATIONS.len() {
        migrate(&db, path)?;
    }
    Ok(db)
}

fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(Ledger::LOCK_POLL);
    Ledger::LOCK_POLL * tries.unsigned_abs() < LOCK_WAIT
}

/// Makes an empty file, and its directory, that only the directory's owner can read.
///
/// Root hands the file to that owner. SQLite does the same for the files it keeps beside it.
pub(crate) fn create_private_file(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    if let Some(above) = folder.parent() {
        fs::create_dir_all(above)?;
    }
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    let owner = fs::metadata(folder)?;
    if file.metadata()?.uid() == 0 && owner.uid() != 0 {
        fchown(&file, Some(owner.uid()), Some(owner.gid()))?;
    }
    Ok(())
}

pub(crate) fn io_error(path: &Path, source: io::Error) -> LedgerError {
    match source.kind() {
        ErrorKind::PermissionDenied => LedgerError::Denied(path.to_owned()),
        _ => LedgerError::Io { path: path.to_owned(), source },
    }
}

fn schema_version(db: &rusqlite::Connection, path: &Path) -> Result<usize> {
    let (application, found, tables): (i32, usize, u32) = db.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let known = MIGRATIONS.len();
    if application != APPLICATION_ID && (found, tables) != (0, 0) {
        Err(LedgerError::Foreign(path.to_owned()))
    } else if found > known {
        Err(LedgerError::Newer { place: path.display().to_string(), found, known })
    } else {
        Ok(found)
    }
}

fn use_wal(db: &rusqlite::Connection) -> Result<()> {
    // When two programs switch a new file at once, SQLite fails one without waiting.
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < LOCK_WAIT =>
            {
                std::thread::sleep(Ledger::LOCK_POLL);
            }
            result => return Ok(result?),
        }
    }
}

fn migrate(db: &Connection, path: &Path) -> Result<()> {
    let (tx, file) = (db.write()?, db.sqlite().expect("it is a file"));
    // Another program may have migrated it while this one waited for the lock.
    schema::migrate(&tx, schema_version(file, path)?)?;
    file.pragma_update(None, "application_id", APPLICATION_ID)?;
    file.pragma_update(None, "user_version", MIGRATIONS.len())?;
    Ok(tx.commit()?)
}
