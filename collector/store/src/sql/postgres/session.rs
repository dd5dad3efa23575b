//! A connection to PostgreSQL that mends itself between transactions, and never inside one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Row;

use super::link::Link;
use super::values::Sent;
use super::{Cursor, Database, pool};
use crate::sql::{Error, Kind, Param, Result};

/// The first half of the key of each of Roost's advisory locks. Locks are the database's, so the
/// key tells apart ledgers in different schemas.
pub(crate) const LOCK_CLASS: &str = "hashtext('roost ' || coalesce(current_schema(), ''))";

pub(crate) struct Session {
    database: Database,
    link: Option<Link>,
    in_transaction: bool,
    /// It holds locks that end with its socket, so another socket is no substitute.
    is_pinned: bool,
    cancel: Option<Arc<AtomicBool>>,
    /// Answers that were asked for ahead in this transaction, and have yet to be read.
    asked: HashMap<Question, Cursor>,
}

impl Session {
    pub(crate) fn open(database: &Database) -> Result<Self> {
        let (link, database) = (Some(pool::take(database)?), database.clone());
        Ok(Self {
            database,
            link,
            in_transaction: false,
            is_pinned: false,
            cancel: None,
            asked: HashMap::new(),
        })
    }

    pub(crate) fn pin(&mut self) {
        self.is_pinned = true;
    }

    pub(crate) fn cancel_when(&mut self, flag: Arc<AtomicBool>) {
        self.cancel = Some(flag);
    }

    fn link(&mut self) -> Result<&mut Link> {
        if self.cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            self.link = None;
            return Err(Error::Unreachable("interrupted".into()));
        }
        if !self.in_transaction && !self.is_pinned && !self.link.as_mut().is_some_and(Link::is_open)
        {
            self.link = None;
            self.link = Some(pool::take(&self.database)?);
        }
        let link = self.link.as_mut().ok_or_else(closed)?;
        link.cancel.clone_from(&self.cancel);
        Ok(link)
    }

    /// Runs `sql` untranslated.
    pub(crate) fn batch(&mut self, sql: &str) -> Result<()> {
        self.link()?.batch(sql)
    }

    pub(crate) fn execute(&mut self, sql: &str, params: &[&dyn Param]) -> Result<usize> {
        Ok(self.link()?.execute(sql, params)?.try_into().unwrap_or(usize::MAX))
    }

    pub(crate) fn send(&mut self, sql: &str, params: &[&dyn Param]) -> Result<()> {
        match self.in_transaction {
            true => self.link()?.send(sql, params),
            false => self.execute(sql, params).map(drop),
        }
    }

    pub(crate) fn query(&mut self, sql: &str, params: &[&dyn Param]) -> Result<Cursor> {
        let asked = (!self.asked.is_empty()).then(|| self.asked.remove(&question(sql, params)));
        match asked.flatten() {
            Some(cursor) if cursor.is_whole() => Ok(cursor),
            Some(cursor) => self.link()?.flush().and_then(|()| match cursor.is_whole() {
                true => Ok(cursor),
                false => self.link()?.query(sql, params),
            }),
            None => self.link()?.query(sql, params),
        }
    }

    pub(crate) fn ask_ahead(&mut self, sql: &str, params: &[&dyn Param]) -> Result<()> {
        let question = question(sql, params);
        if self.in_transaction && !self.asked.contains_key(&question) {
            let cursor = self.link()?.ask_ahead(sql, params)?;
            self.asked.insert(question, cursor);
        }
        Ok(())
    }

    /// Streams the rows that `next` gives into `target`, a table with its columns.
    pub(crate) fn copy(
        &mut self,
        target: &str,
        kinds: &[Kind],
        next: impl FnMut() -> Result<Option<Vec<Sent>>>,
    ) -> Result<()> {
        super::copy::copy(self.link()?, target, kinds, next)
    }

    pub(crate) fn next(&mut self, cursor: &Cursor) -> Result<Option<Row>> {
        self.link.as_mut().ok_or_else(closed)?.next(cursor)
    }

    /// Each statement sees the commits before it, and the lock keeps out any others. A program
    /// that freezes while it holds the lock loses its connection.
    pub(crate) fn begin_write(&mut self) -> Result<()> {
        self.begin(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SET LOCAL idle_in_transaction_session_timeout = '20s';
             SELECT pg_advisory_xact_lock({LOCK_CLASS}, 0)"
        ))
    }

    pub(crate) fn begin_read(&mut self) -> Result<()> {
        self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn begin(&mut self, sql: &str) -> Result<()> {
        assert!(!self.in_transaction, "transactions do not nest");
        let begun = self.batch(sql);
        self.in_transaction = true;
        begun.inspect_err(|_| drop(self.undo("ROLLBACK", true)))
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        self.asked.clear();
        // After a failed statement a bare COMMIT would roll back, and report success.
        self.batch("SELECT; COMMIT")?;
        self.in_transaction = false;
        Ok(())
    }

    /// Rolls back by `sql`, which `ends` the transaction or only a part of it.
    pub(crate) fn undo(&mut self, sql: &str, ends: bool) -> Result<()> {
        self.asked.clear();
        let undone = self.link().and_then(|link| {
            // What failed among the writes is about to be undone.
            let _ = link.flush();
            link.batch(sql)
        });
        self.in_transaction = !ends;
        if undone.is_err() {
            self.link = None;
        }
        undone
    }
}

type Question = (String, Vec<Sent>);

fn question(sql: &str, params: &[&dyn Param]) -> Question {
    (sql.to_owned(), params.iter().map(Sent::of).collect())
}

fn closed() -> Error {
    Error::Unreachable("connection closed".into())
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(link) = self.link.take().filter(|_| !self.in_transaction && !self.is_pinned) {
            pool::give_back(self.database.clone(), link);
        }
    }
}
