//! The bounded, numbered queue of records on disk, with the checkpoint that they were made from.
//!
//! A [`Journal`] writes to it, and a [`Resend`] reads from it. None of them reads a clock or a
//! socket, so the simulation runs them as the agent does.

mod file;
mod journal;
mod overlap;
mod records;
mod resend;

use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_model::{Entry, Record, StreamId, Timestamp};
use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;

pub use file::SpoolError;
pub use journal::Journal;
use records::Tail;
pub use resend::{ANSWER_TIMEOUT, BatchBytes, Resend, ResendError};

/// Holds a week of a 64-core node that runs hour-long jobs, with every sample.
pub const DEFAULT_MIB: u32 = 256;
/// Between checkpoints, the file is measured against its limit once in this many records.
const MEASURE_EVERY: u64 = 8;

/// The node's numbered records and its checkpoint, in a bounded SQLite file.
pub struct Spool {
    path: PathBuf,
    database: Connection,
    condition: Condition,
    limit_bytes: u64,
    stream: StreamId,
    tail: Tail,
    /// The last record that the collector has said it holds.
    stored: u64,
    /// What the collector said on connecting, until the journal has acted on it.
    greeting: Option<Greeting>,
    /// Whether the records' times may yet change, so that none may be sent.
    is_held: bool,
}

enum Condition {
    Sound,
    Damaged(String),
    /// The damaged file has gone, but a new one could not yet be made.
    SetAside,
}

#[derive(Clone, Copy)]
struct Greeting {
    uptime: Duration,
    /// The longest that its word for the time can have been on its way.
    delay: Duration,
    collector_time: Timestamp,
    stored: u64,
    /// If the collector's records of this stream are not this spool's, the end of their time.
    forked_at: Option<Timestamp>,
}

enum Rewrite {
    After(u64),
    AsNewStream,
}

impl Spool {
    /// The spool's file in `data_dir`.
    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("spool.db")
    }

    /// Makes the file if there is none.
    pub fn open(data_dir: &Path, limit_bytes: u64) -> Result<Self, SpoolError> {
        let path = Self::path(data_dir);
        match Self::open_file(&path, limit_bytes) {
            Err(error) if error.is_damage() => {
                file::set_aside(&path, &error.to_string())?;
                Self::open_file(&path, limit_bytes)
            }
            opened => opened,
        }
    }

    fn open_file(path: &Path, limit_bytes: u64) -> Result<Self, SpoolError> {
        let database = file::open(path)?;
        const STATE: &str = "SELECT stream, ifnull(p.last, s.last), ifnull(p.stored, s.stored)
            FROM state s LEFT JOIN progress p";
        let (stream, last, stored) = database.query_row(STATE, [], |row| row.try_into())?;
        Ok(Self {
            path: path.to_owned(),
            database,
            condition: Condition::Sound,
            limit_bytes,
            stream: StreamId(stream),
            tail: Tail::at(last),
            stored,
            greeting: None,
            is_held: true,
        })
    }

    /// Changes whenever the spool is lost and made afresh.
    pub fn stream(&self) -> StreamId {
        self.stream
    }

    /// The number of the newest record.
    pub fn last(&self) -> u64 {
        self.tail.last
    }

    /// Whether [`Journal::save`] has work to do even with no new entry.
    pub fn needs_saving(&self) -> bool {
        self.greeting.is_some() || !matches!(self.condition, Condition::Sound)
    }

    /// One that cannot be read costs the spool, since nothing else says how its records go on.
    pub fn checkpoint<T: DeserializeOwned>(&mut self) -> Result<Option<T>, SpoolError> {
        self.checkpoint_with(|_, ()| {})
    }

    /// The same, brought up to date by the progress that was saved after it.
    pub(crate) fn checkpoint_with<T: DeserializeOwned, P: DeserializeOwned>(
        &mut self,
        advance: impl FnOnce(&mut T, P),
    ) -> Result<Option<T>, SpoolError> {
        const TEXTS: &str = "SELECT checkpoint, text FROM state LEFT JOIN progress";
        let read = || -> Result<Option<T>, SpoolError> {
            let texts: (Option<String>, Option<String>) =
                self.database.query_row(TEXTS, [], |row| row.try_into())?;
            let Some(text) = texts.0 else { return Ok(None) };
            let mut checkpoint = serde_json::from_str(&text)?;
            if let Some(progress) = texts.1 {
                advance(&mut checkpoint, serde_json::from_str(&progress)?);
            }
            Ok(Some(checkpoint))
        };
        match read() {
            Err(error) if self.note_failure(&error) => self.replace_if_damaged().map(|_| None),
            read => read,
        }
    }

    /// The next records after `number`: at least one if there is any, and about `bytes` at most.
    pub fn after(&self, number: u64, bytes: usize) -> Result<Vec<Record>, SpoolError> {
        match number < self.last() {
            true => records::after(&self.database, number, bytes),
            false => Ok(Vec::new()),
        }
    }

    /// Whether a stream that has reached `number`, with a last sample that ends at `until`, can be
    /// this spool's. A spool that lost its end, or is a copy, gives the same numbers to others.
    fn wrote(&self, number: u64, until: Option<Timestamp>) -> Result<bool, SpoolError> {
        Ok(number <= self.last() && records::sampled_until(&self.database, number, until)?)
    }

    /// Says whether `error` shows the file to be damaged.
    fn note_failure(&mut self, error: &SpoolError) -> bool {
        if error.is_damage() && matches!(self.condition, Condition::Sound) {
            self.condition = Condition::Damaged(error.to_string());
        }
        error.is_damage()
    }

    /// Says whether a new stream began.
    fn replace_if_damaged(&mut self) -> Result<bool, SpoolError> {
        match &self.condition {
            Condition::Sound => return Ok(false),
            Condition::Damaged(cause) => {
                self.database = Connection::open_in_memory()?;
                file::set_aside(&self.path, cause)?;
                self.condition = Condition::SetAside;
            }
            Condition::SetAside => {}
        }
        *self = Self::open_file(&self.path, self.limit_bytes)?;
        Ok(true)
    }

    /// Stores the entries and the checkpoint together and durably, or neither.
    fn append(&mut self, entries: &[Entry], checkpoint: &str) -> Result<(), SpoolError> {
        let transaction = self.database.transaction()?;
        let tail = self.tail.append(&transaction, entries)?;
        finish(transaction, tail, (self.stored, self.limit_bytes), checkpoint)?;
        self.tail = tail;
        Ok(())
    }

    /// The same with the progress since the checkpoint, which stays.
    fn append_progress(&mut self, entries: &[Entry], progress: &str) -> Result<(), SpoolError> {
        const UPSERT: &str = "INSERT INTO progress VALUES (1, ?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET last = ?1, stored = ?2, text = ?3";
        let transaction = self.database.transaction()?;
        let tail = self.tail.append(&transaction, entries)?;
        transaction.prepare_cached(UPSERT)?.execute(params![tail.last, self.stored, progress])?;
        if tail.last / MEASURE_EVERY > self.tail.last / MEASURE_EVERY {
            records::make_room(&transaction, self.limit_bytes, self.stored)?;
        }
        transaction.commit()?;
        self.tail = tail;
        Ok(())
    }

    /// As [`Self::append`], but first each record and each of the entries is changed, or left out.
    fn rewrite(
        &mut self,
        rewrite: Rewrite,
        change: &mut dyn FnMut(Entry) -> Option<Entry>,
        entries: &[Entry],
        checkpoint: &str,
    ) -> Result<(), SpoolError> {
        let (stream, stored) = match rewrite {
            Rewrite::After(stored) => (self.stream, stored),
            Rewrite::AsNewStream => (StreamId(file::new_stream() as u64), 0),
        };
        let transaction = self.database.transaction()?;
        records::rewrite(&transaction, stored, change)?;
        let entries: Vec<Entry> = entries.iter().cloned().filter_map(change).collect();
        let tail = self.tail.append(&transaction, &entries)?;
        transaction.execute("UPDATE state SET stream = ?", [stream.0])?;
        finish(transaction, tail, (stored, self.limit_bytes), checkpoint)?;
        (self.stream, self.stored, self.tail) = (stream, stored, tail);
        Ok(())
    }
}

fn finish(
    transaction: rusqlite::Transaction<'_>,
    tail: Tail,
    (stored, limit_bytes): (u64, u64),
    checkpoint: &str,
) -> Result<(), SpoolError> {
    transaction
        .prepare_cached("UPDATE state SET last = ?, stored = ?, checkpoint = ?")?
        .execute(params![tail.last, stored, checkpoint])?;
    transaction.prepare_cached("DELETE FROM progress WHERE only = 1")?.execute([])?;
    records::make_room(&transaction, limit_bytes, stored)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests;
