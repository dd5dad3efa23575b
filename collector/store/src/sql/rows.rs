//! A query's rows, read one at a time.

use std::cell::RefCell;

use rusqlite::types::ValueRef;

use super::postgres::{self, Cursor, Sent, Session};
use super::{Error, FromSql, Kind, Result, Value};

/// A query that is being read.
pub struct Rows<'a>(pub(super) Source<'a>);

pub(super) enum Source<'a> {
    Sqlite(rusqlite::Rows<'a>),
    /// With the row that is being read.
    Postgres(&'a RefCell<Session>, Cursor, Option<tokio_postgres::Row>),
}

/// It lasts until the next is read.
pub struct Row<'a>(Columns<'a>);

enum Columns<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

impl Rows<'_> {
    /// `None` after the last.
    #[expect(clippy::should_implement_trait, reason = "a row borrows from its rows")]
    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        Ok(match &mut self.0 {
            Source::Sqlite(rows) => rows.next()?.map(|row| Row(Columns::Sqlite(row))),
            Source::Postgres(session, cursor, current) => {
                *current = session.borrow_mut().next(cursor)?;
                current.as_ref().map(|row| Row(Columns::Postgres(row)))
            }
        })
    }

    /// Streams them into `target`, a table with its columns, in another database.
    pub(crate) fn copy_to(
        mut self,
        session: &mut Session,
        target: &str,
        kinds: &[Kind],
    ) -> Result<()> {
        session.copy(target, kinds, || {
            let Some(row) = self.next()? else { return Ok(None) };
            let values = (0..kinds.len()).map(|at| row.with_value(at, |one| Ok(Sent::new(one))));
            values.collect::<Result<_>>().map(Some)
        })
    }

    /// PostgreSQL may report a failure after the rows, such as that of a commit.
    pub(super) fn finish(mut self) -> Result<()> {
        if let Source::Postgres(..) = self.0 {
            while self.next()?.is_some() {}
        }
        Ok(())
    }
}

impl Row<'_> {
    /// Columns count from 0.
    #[inline]
    pub fn get<T: FromSql>(&self, column: usize) -> Result<T> {
        self.with_value(column, T::from_sql)
    }

    #[inline]
    pub(crate) fn with_value<T>(
        &self,
        column: usize,
        read: impl FnOnce(Value<'_>) -> Result<T>,
    ) -> Result<T> {
        match self.0 {
            Columns::Sqlite(row) => read(match row.get_ref(column)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(integer) => Value::Integer(integer),
                ValueRef::Real(real) => Value::Real(real),
                ValueRef::Text(text) => {
                    Value::Text(str::from_utf8(text).map_err(Error::unreadable)?)
                }
                ValueRef::Blob(bytes) => Value::Blob(bytes),
            }),
            Columns::Postgres(row) => read(postgres::column(row, column)?.value()),
        }
    }
}
