//! The usual ways to run a statement, each in one call.

use crate::error::Result;
use crate::sql::{self, Connection, FromSql, Params, Row};

impl Connection {
    /// Runs a statement whose count of rows is of no interest.
    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        Ok(self.execute(sql, params).map(drop)?)
    }

    /// See [`sql::Statement::send`].
    pub(crate) fn send(&self, sql: &str, params: impl Params) -> Result<()> {
        Ok(self.prepare(sql)?.send(params)?)
    }

    /// See [`sql::Statement::send_for`].
    pub(crate) fn send_for(&self, key: i64, sql: &str, params: impl Params) -> Result<()> {
        Ok(self.prepare(sql)?.send_for(key, params)?)
    }

    /// Adds one row, and gives its generated `id`.
    pub(crate) fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.prepare(sql)?.insert(params)?)
    }

    /// Whether a query gives any row.
    pub(crate) fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.prepare(sql)?.exists(params)?)
    }

    /// Reads the first column of a query that always gives a row.
    pub(crate) fn query_value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.query_row(sql, params, |row| row.get(0))?)
    }

    /// Visits a query's rows one at a time.
    pub(crate) fn each_row(
        &self,
        sql: &str,
        params: impl Params,
        visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.prepare(sql)?.query_and_then(params, visit)?.collect()
    }

    /// Reads a query's first row, if it has one.
    pub(crate) fn query_first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> sql::Result<T>,
    ) -> Result<Option<T>> {
        match self.query_row(sql, params, read) {
            Err(sql::Error::NoRows) => Ok(None),
            result => Ok(Some(result?)),
        }
    }

    /// The distinct values of `text` in the `rows`, which an index must lead with. It costs one
    /// step for each value, however many rows have it. `rows` is a table and its `WHERE`.
    pub(crate) fn distinct(&self, text: &str, rows: &str) -> Result<Vec<String>> {
        let sql = format!(
            "WITH RECURSIVE found (value) AS (
                 SELECT min({text}) FROM {rows}
                 UNION ALL SELECT (SELECT min({text}) FROM {rows} AND {text} > found.value)
                     FROM found WHERE found.value IS NOT NULL)
             SELECT value FROM found WHERE value IS NOT NULL"
        );
        self.query_all(&sql, [], |row| row.get(0))
    }

    /// Reads every row of a query into a collection.
    pub(crate) fn query_all<T, All: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> sql::Result<T>,
    ) -> Result<All> {
        Ok(self.prepare(sql)?.query_map(params, read)?.collect::<sql::Result<_>>()?)
    }
}
