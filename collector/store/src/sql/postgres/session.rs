//! A connection to PostgreSQL that mends itself between transactions, and never inside one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Row;

use super::gathered::Gathered;
use super::link::{Link, Request};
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
    /// Empty outside a transaction.
    gathered: Gathered,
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
            gathered: Gathered::default(),
        })
    }

    pub(crate) fn pin(&mut self) {
        self.is_pinned = true;
    }

    pub(crate) fn cancel_when(&mut self, flag: Arc<AtomicBool>) {
        self.cancel = Some(flag);
    }

    /// For a statement that comes after all that were gathered.
    fn link(&mut self) -> Result<&mut Link> {
        let (link, gathered) = self.parts()?;
        gathered.release(link)?;
        Ok(link)
    }

    fn parts(&mut self) -> Result<(&mut Link, &mut Gathered)> {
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
        Ok((link, &mut self.gathered))
    }

    /// Runs `sql` untranslated.
    pub(crate) fn batch(&mut self, sql: &str) -> Result<()> {
        self.link()?.batch(sql)
    }

    pub(crate) fn execute(&mut self, sql: &str, params: &[&dyn Param]) -> Result<usize> {
        Ok(self.link()?.execute(Request::of(sql, params))?.try_into().unwrap_or(usize::MAX))
    }

    pub(crate) fn send(
        &mut self,
        key: Option<i64>,
        sql: &str,
        params: &[&dyn Param],
    ) -> Result<()> {
        if !self.in_transaction {
            return self.execute(sql, params).map(drop);
        }
        let (link, gathered) = self.parts()?;
        gathered.write(link, key, sql, params)
    }

    pub(crate) fn query(&mut self, sql: &str, params: &[&dyn Param]) -> Result<Cursor> {
        let (link, gathered) = self.parts()?;
        match gathered.answer(link, sql, params)? {
            Some(cursor) => Ok(cursor),
            None => gathered.release(link).and_then(|()| link.query(Request::of(sql, params))),
        }
    }

    pub(crate) fn ask_ahead(&mut self, sql: &str, params: &[&dyn Param]) -> Result<()> {
        if !self.in_transaction {
            return Ok(());
        }
        let (link, gathered) = self.parts()?;
        gathered.question(link, sql, params)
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
        // After a failed statement a bare COMMIT would roll back, and report success.
        self.batch("SELECT; COMMIT")?;
        self.gathered.forget();
        self.in_transaction = false;
        Ok(())
    }

    /// Rolls back by `sql`, which `ends` the transaction or only a part of it.
    pub(crate) fn undo(&mut self, sql: &str, ends: bool) -> Result<()> {
        self.gathered.forget();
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
