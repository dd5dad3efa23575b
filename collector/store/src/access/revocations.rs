//! Carries revocations into a ledger that has lost them.

use std::collections::BTreeSet;

use crate::Ledger;
use crate::accounts::Author;
use crate::columns::text;
use crate::error::Result;
use crate::sql::{self, Connection};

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
            let tx = self.write()?;
            rest.iter().try_for_each(|id| note_revoked_token(&tx, id))?;
            tx.commit()?;
        }
        let mut query = other.prepare(KEYS)?;
        let keys = query.query_map([], |row| Ok((row.get(0)?, text(row, 1)?)))?;
        let mut keys: Vec<_> = keys.collect::<sql::Result<_>>()?;
        let mut own = self.db.prepare(KEYS)?;
        let known: BTreeSet<[u8; 32]> =
            own.query_map([], |row| row.get(0))?.collect::<sql::Result<_>>()?;
        drop(own);
        keys.retain(|(key, _)| !known.contains(key));
        Ok(tokens.len() + if keys.is_empty() { 0 } else { self.revoke_keys(&keys, by)? })
    }
}

pub(crate) fn note_revoked_token(db: &Connection, id: &str) -> Result<()> {
    db.execute("INSERT INTO revoked_tokens VALUES (?) ON CONFLICT DO NOTHING", [id])?;
    Ok(())
}

fn revoked_tokens(db: &Connection) -> Result<BTreeSet<String>> {
    let mut query = db.prepare("SELECT token FROM revoked_tokens")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<sql::Result<_>>()?)
}
