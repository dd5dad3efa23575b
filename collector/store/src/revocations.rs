//! Carries revocations from a ledger that is being replaced into the backup that replaces it.

use std::collections::BTreeSet;
use std::path::Path;

use roost_model::NodeName;
use rusqlite::OpenFlags;
use rusqlite::types::FromSqlError;

use crate::error::Result;
use crate::{Author, Store};

pub(crate) struct Revocations {
    /// Each with the name that its holder had.
    keys: Vec<([u8; 32], NodeName)>,
    /// A revoked token's row is deleted, so only the log of changes tells it from one that this
    /// ledger never had.
    logged: BTreeSet<String>,
}

impl Revocations {
    /// Writes nothing to `ledger`, which may be damaged or of another version.
    pub fn read(ledger: &Path) -> rusqlite::Result<Self> {
        let db = rusqlite::Connection::open_with_flags(ledger, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let keys = db
            .prepare(
                "SELECT fingerprint, name FROM dismissals WHERE cause <> 'renamed' ORDER BY id",
            )?
            .query_map([], |row| {
                let name = row.get::<_, String>(1)?.parse().map_err(FromSqlError::other)?;
                Ok((row.get(0)?, name))
            })?
            .collect::<rusqlite::Result<_>>()?;
        let logged = db
            .prepare("SELECT what FROM changes WHERE what LIKE 'revoked token %'")?
            .query_map([], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?;
        Ok(Self { keys, logged })
    }

    /// Gives the number that `store` did not have.
    pub fn repeat(&self, store: &mut Store, by: &Author) -> Result<usize> {
        let mut tokens = store.tokens()?;
        tokens.retain(|token| self.logged.contains(&token.revocation()));
        tokens.iter().try_for_each(|token| store.revoke_token(token, by))?;
        Ok(tokens.len() + store.revoke_keys(&self.keys, by)?)
    }
}
