//! The tokens that admins hand out, of which only digests are kept, and the roles that they give.

use std::fmt;

use roost_core::accounts::Filter;
use roost_model::Timestamp;

use super::revocations::note_revoked_token;
use crate::changes::{Author, log};
use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::sql::{self, Row};
use crate::{Ledger, params};

/// What a caller of the API may do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    Admin,
    Viewer,
    /// May see only this owner's jobs.
    Own(Owner),
    /// May see only the bills of the cost centre with this code.
    Centre(String),
}

/// Whose jobs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Owner {
    /// One user of one domain. With no domain, only the jobs that were recorded without one.
    User(String),
    /// An accounting group, with its subgroups.
    Group(String),
}

impl Role {
    /// As it is stored and shown.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Viewer => "viewer",
            Self::Own(Owner::User(_)) => "user",
            Self::Own(Owner::Group(_)) => "group",
            Self::Centre(_) => "centre",
        }
    }

    /// The user whose jobs alone it may see, if any.
    pub fn user(&self) -> Option<&str> {
        if let Self::Own(Owner::User(user)) = self { Some(user) } else { None }
    }

    /// The accounting group whose jobs alone it may see, if any.
    pub fn group(&self) -> Option<&str> {
        if let Self::Own(Owner::Group(group)) = self { Some(group) } else { None }
    }

    /// The cost centre whose bills alone it may see, if any.
    pub fn centre(&self) -> Option<&str> {
        if let Self::Centre(centre) = self { Some(centre) } else { None }
    }

    fn subject(&self) -> Option<&str> {
        self.user().or(self.group()).or(self.centre())
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject() {
            Some(subject) => write!(f, "{} {subject}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

/// A token as it is stored: by its digest, never its secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub digest: [u8; 32],
    pub name: Option<String>,
    /// `None` for a join token.
    pub role: Option<Role>,
    /// Whether it is a join token that enrols brokers, rather than nodes.
    pub is_for_brokers: bool,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

impl Token {
    /// Names it in lists and logs. It is the start of the digest, and so no secret.
    pub fn id(&self) -> String {
        self.digest[..6].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether it is too old to be let in at `now`.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }

    fn described(&self) -> String {
        let joining = if self.is_for_brokers { "brokers" } else { "joining" };
        let role = self.role.as_ref().map_or_else(|| joining.to_owned(), Role::to_string);
        format!("{self} for {role}")
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "token {}", self.id())?;
        self.name.iter().try_for_each(|name| write!(f, " ({name})"))
    }
}

impl Ledger {
    /// From now on, this connection's snapshots hold no attempts but `owner`'s.
    pub fn confine(&mut self, owner: &Owner) {
        self.visible = match owner.clone() {
            Owner::User(user) => Filter { owner: Some(user), ..Filter::default() },
            Owner::Group(group) => Filter { groups: vec![group], ..Filter::default() },
        };
    }

    /// Narrows that to the jobs of one schedd.
    pub fn confine_to_schedd(&mut self, schedd: &str) {
        self.visible.schedds = vec![schedd.to_owned()];
    }

    /// Every user of whom the ledger has an attempt.
    pub fn users_with_attempts(&self) -> Result<Vec<String>> {
        let sql = "SELECT user_name FROM attempts WHERE user_name IS NOT NULL
                   UNION SELECT user_name FROM recorded_attempts WHERE user_name IS NOT NULL";
        self.db.query_all(sql, [], |row| row.get(0))
    }

    /// Stores it, and logs who issued it.
    pub fn issue_token(&mut self, token: &Token, by: &Author) -> Result<()> {
        let Token { digest, name, role, is_for_brokers, created, expires } = token;
        let tx = self.write()?;
        match role {
            Some(role) => tx.execute(
                "INSERT INTO api_tokens VALUES (?, ?, ?, ?, ?, ?)",
                params![digest, name, role.name(), role.subject(), Int(*created), expires.map(Int)],
            )?,
            None => tx.execute(
                "INSERT INTO tokens (digest, created, expires, for_brokers) VALUES (?, ?, ?, ?)",
                params![digest, Int(*created), expires.map(Int), *is_for_brokers],
            )?,
        };
        log(&tx, by, &format!("made {}", token.described()))?;
        Ok(tx.commit()?)
    }

    /// Expired ones too.
    pub fn api_token(&self, digest: [u8; 32]) -> Result<Option<Token>> {
        let sql = "SELECT *, 0 FROM api_tokens WHERE digest = ?";
        self.db.query_first(sql, [digest], read)
    }

    /// Both kinds, the oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let sql = "SELECT *, 0 FROM api_tokens UNION ALL
                   SELECT digest, NULL, NULL, NULL, created, expires, for_brokers FROM tokens
                   ORDER BY created, digest";
        self.db.query_all(sql, [], read)
    }

    /// Ends it for good: not even a restore lets it in again.
    pub fn revoke_token(&mut self, token: &Token, by: &Author) -> Result<()> {
        let tx = self.write()?;
        tx.execute("DELETE FROM api_tokens WHERE digest = ?", [token.digest])?;
        tx.execute("DELETE FROM tokens WHERE digest = ?", [token.digest])?;
        note_revoked_token(&tx, &token.id())?;
        log(&tx, by, &format!("revoked {}", token.described()))?;
        Ok(tx.commit()?)
    }
}

fn read(row: &Row<'_>) -> sql::Result<Token> {
    let role = match row.get::<Option<String>>(2)?.as_deref() {
        Some("admin") => Some(Role::Admin),
        Some("viewer") => Some(Role::Viewer),
        Some("user") => Some(Role::Own(Owner::User(row.get(3)?))),
        Some("group") => Some(Role::Own(Owner::Group(row.get(3)?))),
        Some("centre") => Some(Role::Centre(row.get(3)?)),
        _ => None,
    };
    let (digest, name, is_for_brokers) = (row.get(0)?, row.get(1)?, row.get::<i64>(6)? == 1);
    Ok(Token { digest, name, role, is_for_brokers, created: int(row, 4)?, expires: maybe(row, 5)? })
}
