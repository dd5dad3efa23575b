//! The ledger's single values, by name.

use crate::error::Result;
use crate::sql::Connection;

pub(crate) fn set(db: &Connection, name: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO settings VALUES (?, ?)
               ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    db.execute(sql, [name, value])?;
    Ok(())
}
