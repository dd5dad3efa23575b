//! The usual ways to run a statement, each in one call.

use crate::error::Result;
use crate::sql::{self, Connection, Params, Row};

impl Connection {
    /// Runs a statement whose count of rows is of no interest.
    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        Ok(self.execute(sql, params).map(drop)?)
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
