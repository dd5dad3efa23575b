//! One connection to either database.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::postgres::Session;
use super::statement::Prepared;
use super::{Params, Result, Row, Statement};

/// SQLite's steps between looks at a flag: well under a millisecond of work.
const STEPS: i32 = 10_000;

/// The flag is set while a transaction is [left open](super::Transaction::leave_open).
pub struct Connection(pub(super) Backend, pub(super) Cell<bool>);

pub(super) enum Backend {
    Sqlite(rusqlite::Connection),
    Postgres(Box<RefCell<Session>>),
}

impl Connection {
    pub(crate) fn from_sqlite(db: rusqlite::Connection) -> Self {
        Self(Backend::Sqlite(db), Cell::new(false))
    }

    pub(crate) fn from_postgres(session: Session) -> Self {
        Self(Backend::Postgres(Box::new(RefCell::new(session))), Cell::new(false))
    }

    /// For what only SQLite has.
    pub fn sqlite(&self) -> Option<&rusqlite::Connection> {
        if let Backend::Sqlite(db) = &self.0 { Some(db) } else { None }
    }

    /// For what only PostgreSQL has.
    pub(crate) fn postgres(&self) -> Option<RefMut<'_, Session>> {
        if let Backend::Postgres(session) = &self.0 { Some(session.borrow_mut()) } else { None }
    }

    /// The connection remembers it, so preparing the same text again is cheap.
    pub fn prepare<'a>(&'a self, sql: &'a str) -> Result<Statement<'a>> {
        Ok(Statement(match &self.0 {
            Backend::Sqlite(db) => Prepared::Sqlite(db, db.prepare_cached(sql)?),
            Backend::Postgres(session) => Prepared::Postgres(session, sql),
        }))
    }

    /// Gives the number of rows changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare(sql)?.execute(params)
    }

    /// Runs statements that have no parameters.
    pub fn execute_batch(&self, sql: &str) -> Result<()> {
        match &self.0 {
            Backend::Sqlite(db) => Ok(db.execute_batch(sql)?),
            Backend::Postgres(session) => {
                session.borrow_mut().batch(&super::postgres::translate(sql))
            }
        }
    }

    /// Reads the first row. Without one, the error is [`super::Error::NoRows`].
    pub fn query_row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<T> {
        self.prepare(sql)?.query_row(params, read)
    }

    /// Once `flag` is set, this connection's queries fail.
    pub fn cancel_when(&self, flag: Arc<AtomicBool>) {
        match &self.0 {
            Backend::Sqlite(db) => {
                db.progress_handler(STEPS, Some(move || flag.load(Ordering::Relaxed)))
                    .expect("it fails only on a borrowed handle");
            }
            Backend::Postgres(session) => session.borrow_mut().cancel_when(flag),
        }
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.sqlite().is_some() { "SQLite" } else { "PostgreSQL" })
    }
}
