//! Inserts many rows in few statements.

use rusqlite::CachedStatement;

use super::statement::bind_from;
use super::{Connection, Param, Result, Statement};

/// SQLite opens the table and each of its indexes once for a statement.
const ROWS_AT_ONCE: usize = 20;

/// Takes just as many rows as it was made for. After an error, the transaction must be rolled back.
pub(crate) struct Inserts<'a> {
    one: Statement<'a>,
    /// On SQLite, the statement for several rows, and how many more rows go through it.
    several: Option<(CachedStatement<'a>, usize)>,
}

impl Connection {
    /// For `count` runs of `sql`, which is a plain `INSERT ... VALUES (?, ...)`.
    pub(crate) fn inserts<'a>(&'a self, sql: &'a str, count: usize) -> Result<Inserts<'a>> {
        let several = match self.sqlite().filter(|_| count >= ROWS_AT_ONCE) {
            Some(db) => {
                let (target, row) = sql.split_once("VALUES").expect("it inserts values");
                // To undo its earlier rows, SQLite would keep a copy of each page that they change.
                let target = target.replacen("INSERT", "INSERT OR FAIL", 1);
                let sql = format!("{target} VALUES {}", [row; ROWS_AT_ONCE].join(","));
                Some((db.prepare_cached(&sql)?, count - count % ROWS_AT_ONCE))
            }
            None => None,
        };
        Ok(Inserts { one: self.prepare(sql)?, several })
    }
}

impl Inserts<'_> {
    /// As [`Statement::send`].
    pub fn send(&mut self, params: &[&dyn Param]) -> Result<()> {
        let Some((several, left @ 1..)) = &mut self.several else { return self.one.send(params) };
        *left -= 1;
        let place = ROWS_AT_ONCE - 1 - *left % ROWS_AT_ONCE;
        bind_from(place * params.len(), several, params)?;
        if place == ROWS_AT_ONCE - 1 {
            several.raw_execute()?;
        }
        Ok(())
    }
}
