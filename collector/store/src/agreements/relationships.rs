//! Relationships, with every version that each has had.

use roost_core::NodePattern;
use roost_model::NodeName;
use roost_terms::agreement::Relationship;

use super::AgreementBook;
use crate::changes::Author;
use crate::columns::{Int, int, maybe_json, to_json};
use crate::error::Result;
use crate::{LedgerError, params};

/// They all travel to a broker in one message.
const MAX_RELATIONSHIPS: usize = 1000;

/// One entry in a relationship's history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RelationshipVersion {
    pub name: String,
    pub version: u32,
    pub by: Author,
    /// `None` if this version removed it.
    pub terms: Option<Relationship>,
    pub is_latest: bool,
}

impl AgreementBook<'_> {
    /// By name, then oldest first.
    pub fn relationship_versions(&self) -> Result<Vec<RelationshipVersion>> {
        let sql = "SELECT name, version, at, author, body,
                       version = (SELECT max(version) FROM relationships AS other
                                  WHERE other.name = relationships.name)
                   FROM relationships ORDER BY name, version";
        self.db.query_all(sql, [], |row| {
            Ok(RelationshipVersion {
                name: row.get(0)?,
                version: row.get(1)?,
                by: Author { at: int(row, 2)?, name: row.get(3)? },
                terms: maybe_json(row, 4)?,
                is_latest: row.get(5)?,
            })
        })
    }

    fn relationships(&self) -> Result<Vec<Relationship>> {
        let latest = self.relationship_versions()?.into_iter().filter(|one| one.is_latest);
        Ok(latest.filter_map(|one| one.terms).collect())
    }

    pub(super) fn relationships_on(&self, broker: &NodeName) -> Result<Vec<Relationship>> {
        let mut all = self.relationships()?;
        all.retain(|one| one.hosts.parse().is_ok_and(|hosts: NodePattern| hosts.matches(broker)));
        Ok(all)
    }

    /// Gives its version, which stays as it is if nothing changes.
    pub fn set_relationship(&self, mut new: Relationship, by: &Author) -> Result<u32> {
        let all = self.relationships()?;
        match all.iter().find(|old| old.name == new.name) {
            Some(old) if *old == (Relationship { version: old.version, ..new.clone() }) => {
                return Ok(old.version);
            }
            None if all.len() >= MAX_RELATIONSHIPS => {
                return Err(LedgerError::Refused(format!(
                    "there are {MAX_RELATIONSHIPS} relationships already: name groups, not users"
                )));
            }
            _ => {}
        }
        let sql = "SELECT coalesce(max(version), 0) + 1 FROM relationships WHERE name = ?";
        new.version = self.db.query_value(sql, [&new.name])?;
        self.add_version(&new.name, new.version, Some(&new), by)?;
        Ok(new.version)
    }

    /// Ends it, and keeps its history.
    pub fn remove_relationship(&self, name: &str, by: &Author) -> Result<()> {
        let Some(old) = self.relationships()?.into_iter().find(|old| old.name == name) else {
            return Err(LedgerError::Refused(format!(
                "there is no relationship `{name}`: see `roost relationship list`"
            )));
        };
        self.add_version(name, old.version + 1, None, by)
    }

    fn add_version(
        &self,
        name: &str,
        version: u32,
        terms: Option<&Relationship>,
        by: &Author,
    ) -> Result<()> {
        let row = params![name, version, Int(by.at), by.name, terms.map(to_json)];
        self.db.run("INSERT INTO relationships VALUES (?, ?, ?, ?, ?)", row)
    }
}
