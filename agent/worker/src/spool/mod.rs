//! The bounded, numbered queue of records on disk, with the checkpoint that they were made from.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use roost_link::CodecError;
use roost_model::{Entry, Record, StreamId};
use rusqlite::{Connection, ErrorCode, params};

const FILE: &str = "spool.db";
const VERSION: i64 = 1;
/// Records are dropped this many at a time, so that making room is seldom needed.
const DROP_BATCH: i64 = 256;

/// How much a record is worth keeping, as the schema numbers it.
const REPLACED: i64 = 0;
const SPAN_TOTAL: i64 = 1;
const ATTEMPT: i64 = 2;

#[derive(Debug, thiserror::Error)]
pub enum SpoolError {
    #[error("it was written by a newer roost-agent (format {0}): upgrade this one")]
    Newer(i64),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Codec(#[from] CodecError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl SpoolError {
    pub fn is_corruption(&self) -> bool {
        let Self::Sqlite(error) = self else { return false };
        matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        )
    }
}

pub struct Spool {
    path: PathBuf,
    database: Connection,
    limit_bytes: u64,
    stream: StreamId,
    last: u64,
    /// The last record that an earlier run of the agent wrote.
    inherited: u64,
    /// The last record that the collector has said it holds, in this run.
    stored: u64,
    /// The span and the number of the last sample written.
    open_span: Option<(u64, u64)>,
}

impl Spool {
    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join(FILE)
    }

    pub fn open(data_dir: &Path, limit_bytes: u64) -> Result<Self, SpoolError> {
        let path = Self::path(data_dir);
        match Self::open_file(&path, limit_bytes) {
            Err(error) if error.is_corruption() => Self::replace_file(&path, limit_bytes, &error),
            opened => opened,
        }
    }

    /// Begins a new stream after `error` showed the file to be damaged.
    pub fn recover(&mut self, error: &SpoolError) -> Result<(), SpoolError> {
        // Closing the old connection later would delete the new file's log.
        self.database = Connection::open_in_memory()?;
        *self = Self::replace_file(&self.path, self.limit_bytes, error)?;
        Ok(())
    }

    fn replace_file(path: &Path, limit_bytes: u64, error: &SpoolError) -> Result<Self, SpoolError> {
        let aside = path.with_extension("damaged");
        tracing::error!(
            "the spool is damaged ({error}) and is kept as {}; what it had not yet sent will show as unknown",
            aside.display()
        );
        fs::rename(path, &aside)?;
        let _ = fs::rename(path.with_extension("db-wal"), path.with_extension("damaged-wal"));
        Self::open_file(path, limit_bytes)
    }

    fn open_file(path: &Path, limit_bytes: u64) -> Result<Self, SpoolError> {
        // It names users' jobs. SQLite gives its log the mode of the file.
        OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
        let mut database = Connection::open(path)?;
        database.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        let version = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > VERSION {
            return Err(SpoolError::Newer(version));
        }
        // FULL, because a record that was sent and then lost would have its number used again.
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -128;
             PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152;",
        )?;
        if version == 0 {
            let transaction = database.transaction()?;
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction
                .execute("INSERT INTO state VALUES (1, ?, 0, NULL)", [fastrand::i64(0..)])?;
            transaction.commit()?;
        }
        let (stream, last) = database.query_row("SELECT stream, last FROM state", [], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })?;
        let (path, stream) = (path.to_owned(), StreamId(stream));
        Ok(Self {
            path,
            database,
            limit_bytes,
            stream,
            last,
            inherited: last,
            stored: 0,
            open_span: None,
        })
    }

    pub fn stream(&self) -> StreamId {
        self.stream
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn checkpoint(&self) -> Result<Option<String>, SpoolError> {
        Ok(self.database.query_row("SELECT checkpoint FROM state", [], |row| row.get(0))?)
    }

    /// Stores the entries and the checkpoint together and durably, or neither.
    pub fn append(&mut self, entries: &[Entry], checkpoint: &str) -> Result<(), SpoolError> {
        let (mut last, mut open_span) = (self.last, self.open_span);
        let transaction = self.database.transaction()?;
        for entry in entries {
            last += 1;
            let worth = match entry {
                Entry::Attempt(_) => ATTEMPT,
                Entry::Sample(sample) => {
                    if let Some((_, number)) = open_span.filter(|&(span, _)| span == sample.span) {
                        let mut replace = transaction
                            .prepare_cached("UPDATE records SET worth = ? WHERE number = ?")?;
                        replace.execute(params![REPLACED, number])?;
                    }
                    open_span = Some((sample.span, last));
                    SPAN_TOTAL
                }
            };
            let mut insert = transaction.prepare_cached("INSERT INTO records VALUES (?, ?, ?)")?;
            insert.execute(params![last, worth, roost_link::encode(entry)?])?;
        }
        transaction
            .prepare_cached("UPDATE state SET last = ?, checkpoint = ?")?
            .execute(params![last, checkpoint])?;
        make_room(&transaction, self.limit_bytes, self.stored)?;
        transaction.commit()?;
        (self.last, self.open_span) = (last, open_span);
        Ok(())
    }

    /// The next records after `number`: at least one if there is any, and about `bytes` at most.
    pub fn after(&self, number: u64, bytes: usize) -> Result<Vec<Record>, SpoolError> {
        let mut select = self
            .database
            .prepare_cached("SELECT number, entry FROM records WHERE number > ? ORDER BY number")?;
        let mut rows = select.query([number])?;
        let (mut records, mut size) = (Vec::new(), 0);
        while size < bytes
            && let Some(row) = rows.next()?
        {
            let (number, entry): (u64, Vec<u8>) = (row.get(0)?, row.get(1)?);
            size += entry.len();
            match roost_link::decode(&entry) {
                Ok(entry) => records.push(Record { number, entry }),
                Err(error) => tracing::error!("skipping record {number} of the spool: {error}"),
            }
        }
        Ok(records)
    }

    pub fn note_stored(&mut self, number: u64) {
        self.stored = number;
    }

    /// Begins a new stream, when the collector holds numbers that this spool never gave: the
    /// spool is then an old copy, and the records it came with have been sent before.
    pub fn fork(&mut self) -> Result<(), SpoolError> {
        let stream = fastrand::i64(0..);
        let transaction = self.database.transaction()?;
        transaction.execute("DELETE FROM records WHERE number <= ?", [self.inherited])?;
        transaction.execute("UPDATE state SET stream = ?", [stream])?;
        transaction.commit()?;
        (self.stream, self.stored) = (StreamId(stream as u64), 0);
        Ok(())
    }
}

/// Drops records, least valuable and oldest first, until the file is within its limit.
fn make_room(database: &Connection, limit_bytes: u64, stored: u64) -> Result<(), SpoolError> {
    const USED: &str = "SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    const DROP: &str = "DELETE FROM records WHERE number IN
        (SELECT number FROM records WHERE number <= ? AND worth <= ? ORDER BY number LIMIT ?)";
    let is_full = || -> rusqlite::Result<bool> {
        Ok(database.prepare_cached(USED)?.query_row([], |row| row.get::<_, u64>(0))? > limit_bytes)
    };
    let any = i64::MAX as u64;
    let order =
        [(stored, REPLACED), (stored, ATTEMPT), (any, REPLACED), (any, SPAN_TOTAL), (any, ATTEMPT)];
    for (up_to, worth) in order {
        loop {
            if !is_full()? {
                return Ok(());
            }
            if database.execute(DROP, params![up_to, worth, DROP_BATCH])? == 0 {
                break;
            }
            if up_to == any && worth > REPLACED {
                tracing::error!(
                    "the spool is full, and its oldest unsent records are lost: reach the collector, or raise spool_mib"
                );
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
