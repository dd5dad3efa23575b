//! A prepared statement.

use std::cell::RefCell;

use rusqlite::CachedStatement;
use rusqlite::types::{ToSqlOutput, ValueRef};

use super::postgres::Session;
use super::rows::Source;
use super::{Error, Param, Params, Result, Row, Rows, Value};

/// SQL that can be run many times, with different parameters.
pub struct Statement<'a>(pub(super) Prepared<'a>);

pub(super) enum Prepared<'a> {
    Sqlite(&'a rusqlite::Connection, CachedStatement<'a>),
    /// Prepared at its first use, when the types of its parameters are known.
    Postgres(&'a RefCell<Session>, &'a str),
}

impl Statement<'_> {
    /// Gives the number of rows changed.
    pub fn execute(&mut self, params: impl Params) -> Result<usize> {
        params.with(|params| match &mut self.0 {
            Prepared::Sqlite(_, statement) => {
                bind(statement, params)?;
                Ok(statement.raw_execute()?)
            }
            Prepared::Postgres(session, sql) => session.borrow_mut().execute(sql, params),
        })
    }

    /// Executes it without waiting for the answer, so that many writes share one round trip. In a
    /// transaction, a failure may only show at the next statement that waits, or at the commit.
    /// Plain inserts that follow each other become one statement.
    pub fn send(&mut self, params: impl Params) -> Result<()> {
        self.send_with(None, params)
    }

    /// As [`Self::send`], for writes that can overtake those with other keys, because they neither
    /// change nor read the same rows. Those of one text become one statement, so an `UPDATE` or a
    /// `DELETE` must find its rows by an index.
    pub fn send_for(&mut self, key: i64, params: impl Params) -> Result<()> {
        self.send_with(Some(key), params)
    }

    fn send_with(&mut self, key: Option<i64>, params: impl Params) -> Result<()> {
        match &self.0 {
            Prepared::Sqlite(..) => self.execute(params).map(drop),
            Prepared::Postgres(session, sql) => {
                params.with(|params| session.borrow_mut().send(key, sql, params))
            }
        }
    }

    /// Says that this query is coming later in the transaction, so that many runs become one
    /// query. Its next run gives the rows as they are now, so nothing may change them before that.
    pub fn ask_ahead(&mut self, params: impl Params) -> Result<()> {
        match &self.0 {
            Prepared::Sqlite(..) => Ok(()),
            Prepared::Postgres(session, sql) => {
                params.with(|params| session.borrow_mut().ask_ahead(sql, params))
            }
        }
    }

    /// Adds one row, and gives its generated `id`.
    pub fn insert(&mut self, params: impl Params) -> Result<i64> {
        match self.0 {
            Prepared::Sqlite(db, _) => match self.execute(params)? {
                1 => Ok(db.last_insert_rowid()),
                _ => Err(Error::NoRows),
            },
            Prepared::Postgres(session, sql) => {
                Statement(Prepared::Postgres(session, &format!("{sql} RETURNING id")))
                    .query_row(params, |row| row.get(0))
            }
        }
    }

    /// Runs it, and leaves the rows to be read.
    pub fn query(&mut self, params: impl Params) -> Result<Rows<'_>> {
        let prepared = &mut self.0;
        params.with(move |params| {
            Ok(Rows(match prepared {
                Prepared::Sqlite(_, statement) => {
                    bind(statement, params)?;
                    Source::Sqlite(statement.raw_query())
                }
                Prepared::Postgres(session, sql) => {
                    Source::Postgres(session, session.borrow_mut().query(sql, params)?, None)
                }
            }))
        })
    }

    /// Reads the first row. Without one, the error is [`Error::NoRows`].
    pub fn query_row<T>(
        &mut self,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut rows = self.query(params)?;
        let first = read(&rows.next()?.ok_or(Error::NoRows)?)?;
        rows.finish()?;
        Ok(first)
    }

    /// Whether it gives any row.
    pub fn exists(&mut self, params: impl Params) -> Result<bool> {
        Ok(self.query(params)?.next()?.is_some())
    }

    /// Turns each row into a value as it is read.
    pub fn query_map<T, F: FnMut(&Row<'_>) -> Result<T>>(
        &mut self,
        params: impl Params,
        read: F,
    ) -> Result<Mapped<'_, F>> {
        self.query_and_then(params, read)
    }

    pub(crate) fn query_and_then<
        T,
        E: From<Error>,
        F: FnMut(&Row<'_>) -> std::result::Result<T, E>,
    >(
        &mut self,
        params: impl Params,
        read: F,
    ) -> Result<Mapped<'_, F>> {
        Ok(Mapped { rows: self.query(params)?, read })
    }
}

/// Rows, each turned into a value.
pub struct Mapped<'a, F> {
    rows: Rows<'a>,
    read: F,
}

impl<T, E: From<Error>, F: FnMut(&Row<'_>) -> std::result::Result<T, E>> Iterator
    for Mapped<'_, F>
{
    type Item = std::result::Result<T, E>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.rows.next().transpose()?.map_err(E::from).and_then(|row| (self.read)(&row)))
    }
}

fn bind(statement: &mut CachedStatement<'_>, params: &[&dyn Param]) -> rusqlite::Result<()> {
    let wanted = statement.parameter_count();
    if params.len() != wanted {
        return Err(rusqlite::Error::InvalidParameterCount(params.len(), wanted));
    }
    bind_from(0, statement, params)
}

pub(super) fn bind_from(
    first: usize,
    statement: &mut CachedStatement<'_>,
    params: &[&dyn Param],
) -> rusqlite::Result<()> {
    for (index, param) in (first..).zip(params) {
        let value = match param.value() {
            Value::Null => ValueRef::Null,
            Value::Integer(integer) => ValueRef::Integer(integer),
            Value::Real(real) => ValueRef::Real(real),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Blob(bytes) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(index + 1, ToSqlOutput::Borrowed(value))?;
    }
    Ok(())
}
