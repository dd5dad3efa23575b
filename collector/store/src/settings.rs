//! The ledger's single values, by name.

use std::fmt::Display;
use std::str::FromStr;

use crate::columns::text;
use crate::error::Result;
use crate::sql::Connection;

/// How many logged changes restores have undone since a month was last closed.
pub(crate) const UNDONE_SINCE_CLOSING: &str = "undone_since_closing";

pub(crate) fn get<T: FromStr<Err: Display>>(db: &Connection, name: &str) -> Result<Option<T>> {
    let sql = "SELECT value FROM settings WHERE name = ?";
    db.query_first(sql, [name], |row| text(row, 0))
}

pub(crate) fn set(db: &Connection, name: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO settings VALUES (?, ?)
               ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    db.run(sql, [name, value])
}

/// A setting that is kept as JSON.
pub(crate) fn stored<T: serde::de::DeserializeOwned>(
    db: &Connection,
    name: &str,
) -> Result<Option<T>> {
    let sql = "SELECT value FROM settings WHERE name = ?";
    Ok(db.query_first(sql, [name], |row| crate::columns::json::<Option<T>>(row, 0))?.flatten())
}
