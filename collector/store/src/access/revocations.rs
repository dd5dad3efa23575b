//! Carries revocations into a ledger that has lost them.

use std::collections::BTreeSet;

use crate::Ledger;
use crate::changes::Author;
use crate::columns::text;
use crate::error::Result;
use crate::sql::Connection;

pub(crate) const KEYS: &str =
    "SELECT fingerprint, name FROM dismissals WHERE cause <> 'renamed' ORDER BY id";

impl Ledger {
    /// Revokes every key and token that `other` has revoked. Gives the number that it let in.
    pub(crate) fn repeat_revocations(&mut self, other: &Connection, by: &Author) -> Result<usize> {
        let ids = revoked_tokens(other)?;
        let mut tokens = self.tokens()?;
        tokens.retain(|token| ids.contains(&token.id()));
        tokens.iter().try_for_each(|token| self.revoke_token(token, by))?;
        // This ledger never had the rest, but another backup may.
        let rest: Vec<_> = ids.difference(&revoked_tokens(&self.db)?).cloned().collect();
        if !rest.is_empty() {
            self.transact(|tx| rest.iter().try_for_each(|id| note_revoked_token(tx, id)))?;
        }
        let mut keys: Vec<_> = other.query_all(KEYS, [], |row| Ok((row.get(0)?, text(row, 1)?)))?;
        let known: BTreeSet<[u8; 32]> = self.db.query_all(KEYS, [], |row| row.get(0))?;
        keys.retain(|(key, _)| !known.contains(key));
        Ok(tokens.len() + if keys.is_empty() { 0 } else { self.revoke_keys(&keys, by)? })
    }
}

pub(crate) fn note_revoked_token(db: &Connection, id: &str) -> Result<()> {
    db.run("INSERT INTO revoked_tokens VALUES (?) ON CONFLICT DO NOTHING", [id])
}

fn revoked_tokens(db: &Connection) -> Result<BTreeSet<String>> {
    let sql = "SELECT token FROM revoked_tokens";
    db.query_all(sql, [], |row| row.get(0))
}
