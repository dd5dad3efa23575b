//! Transactions. Those that write take turns, among all programs and on both databases.

use std::ops::Deref;

use super::connection::Backend;
use super::{Connection, Result};

/// Rolls back unless it is committed.
#[derive(Debug)]
pub struct Transaction<'a> {
    db: &'a Connection,
    is_savepoint: bool,
    is_open: bool,
}

impl Connection {
    /// Takes the write lock at once, so that what it reads stays true until it commits.
    pub fn write(&self) -> Result<Transaction<'_>> {
        if self.1.get() {
            return self.part();
        }
        match &self.0 {
            Backend::Sqlite(_) => drop(self.execute("BEGIN IMMEDIATE", [])?),
            Backend::Postgres(session) => session.borrow_mut().begin_write()?,
        }
        Ok(Transaction { db: self, is_savepoint: false, is_open: true })
    }

    /// Reads the database as it stands at the first query.
    pub fn read(&self) -> Result<Transaction<'_>> {
        if self.1.get() {
            return self.part();
        }
        match &self.0 {
            Backend::Sqlite(_) => drop(self.execute("BEGIN", [])?),
            Backend::Postgres(session) => session.borrow_mut().begin_read()?,
        }
        Ok(Transaction { db: self, is_savepoint: false, is_open: true })
    }

    /// The transaction that was left open.
    pub(crate) fn resume(&self) -> Transaction<'_> {
        assert!(self.1.replace(false), "a transaction was left open");
        Transaction { db: self, is_savepoint: false, is_open: true }
    }

    fn part(&self) -> Result<Transaction<'_>> {
        self.execute("SAVEPOINT part", [])?;
        Ok(Transaction { db: self, is_savepoint: true, is_open: true })
    }
}

impl Transaction<'_> {
    /// Until [`Connection::resume`], the connection's transactions are parts of this one.
    pub(crate) fn leave_open(mut self) {
        self.db.1.set(true);
        self.is_open = false;
    }

    /// A part that can be rolled back alone.
    pub fn savepoint(&self) -> Result<Transaction<'_>> {
        self.db.part()
    }

    /// After an error nothing of it is kept.
    pub fn commit(mut self) -> Result<()> {
        match &self.db.0 {
            _ if self.is_savepoint => drop(self.db.execute("RELEASE part", [])?),
            Backend::Sqlite(_) => drop(self.db.execute("COMMIT", [])?),
            Backend::Postgres(session) => session.borrow_mut().commit()?,
        }
        self.is_open = false;
        Ok(())
    }

    /// As dropping it does, but tells of a failure.
    pub(crate) fn rollback(mut self) -> Result<()> {
        self.is_open = false;
        self.undo()
    }

    fn undo(&self) -> Result<()> {
        let sql = if self.is_savepoint { "ROLLBACK TO part; RELEASE part" } else { "ROLLBACK" };
        match &self.db.0 {
            // After some errors SQLite has rolled back by itself.
            Backend::Sqlite(db) if db.is_autocommit() && !self.is_savepoint => Ok(()),
            Backend::Sqlite(db) => Ok(db.execute_batch(sql)?),
            Backend::Postgres(session) => session.borrow_mut().undo(sql, !self.is_savepoint),
        }
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.db
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.is_open {
            // A connection that cannot roll back is broken, and its next statement says so.
            let _ = self.undo();
        }
    }
}
