//! What an admin does to nodes and brokers: revoking, retiring, renaming and letting back in.

use roost_core::NodePattern;
use roost_core::accounts::Scope;
use roost_model::{NodeName, Timestamp};

use super::members::{self, Member, is_revoked};
use crate::accounts::groups::has_pue;
use crate::accounts::pricing::pue_book;
use crate::changes::{Author, log};
use crate::columns::{Int, text};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params};

/// Something that ends the connection of whoever holds a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dismissal {
    /// Rises with each.
    pub id: i64,
    pub fingerprint: [u8; 32],
    pub name: NodeName,
    pub cause: Cause,
}

/// Why a key was dismissed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    Revoked,
    Retired,
    Renamed(NodeName),
}

pub(super) fn dismiss(db: &Connection, key: [u8; 32], name: &NodeName, cause: Cause) -> Result<()> {
    let (cause, new_name) = match &cause {
        Cause::Revoked => ("revoked", None),
        Cause::Retired => ("retired", None),
        Cause::Renamed(name) => ("renamed", Some(name.as_str())),
    };
    let sql = "INSERT INTO dismissals (fingerprint, name, cause, new_name) VALUES (?, ?, ?, ?)";
    db.run(sql, params![key, name.as_str(), cause, new_name])
}

/// A pattern that names nobody is an error, since the rest of a command with a slip in it should
/// not be carried out either.
fn matching(mut all: Vec<Member>, patterns: &[NodePattern], kind: &str) -> Result<Vec<Member>> {
    if let Some(lost) = patterns.iter().find(|p| !all.iter().any(|one| p.matches(&one.name))) {
        let fix = format!("see `roost {kind} list`");
        return Err(LedgerError::Refused(format!("no {kind} matches {lost}: {fix}")));
    }
    all.retain(|one| patterns.iter().any(|pattern| pattern.matches(&one.name)));
    Ok(all)
}

impl Ledger {
    /// The id of the latest dismissal, or 0.
    pub fn last_dismissal(&self) -> Result<i64> {
        self.db.query_value("SELECT coalesce(max(id), 0) FROM dismissals", [])
    }

    /// The dismissals that came after number `id`.
    pub fn dismissals_after(&self, id: i64) -> Result<Vec<Dismissal>> {
        let sql = "SELECT id, fingerprint, name, cause, new_name FROM dismissals WHERE id > ? ORDER BY id";
        self.db.query_all(sql, [id], |row| {
            let cause = match row.get::<String>(3)?.as_str() {
                "renamed" => Cause::Renamed(text(row, 4)?),
                "retired" => Cause::Retired,
                _ => Cause::Revoked,
            };
            Ok(Dismissal { id: row.get(0)?, fingerprint: row.get(1)?, name: text(row, 2)?, cause })
        })
    }

    /// Their keys are never let in again, and their names stay taken.
    pub fn revoke_nodes(&mut self, nodes: &[NodePattern], by: &Author) -> Result<Vec<NodeName>> {
        self.with_each(nodes, |db, node| {
            let sql = "UPDATE nodes SET reenrol_until = NULL, machine = NULL WHERE name = ?";
            db.execute(sql, [node.name.as_str()])?;
            if node.is_revoked {
                return Ok(());
            }
            dismiss(db, node.fingerprint, &node.name, Cause::Revoked)?;
            log(db, by, &format!("revoked node {}", node.name))
        })
    }

    /// Revokes them, and takes them out of everything but the reports of the past.
    pub fn retire_nodes(&mut self, nodes: &[NodePattern], by: &Author) -> Result<Vec<NodeName>> {
        self.with_each(nodes, |db, node| {
            let (name, at) = (node.name.as_str(), Int(by.at));
            let sql = "UPDATE nodes SET reenrol_until = NULL, machine = NULL,
                           retired = coalesce(retired, ?) WHERE name = ?";
            db.execute(sql, params![at, name])?;
            if node.retired.is_some() {
                return Ok(());
            }
            let its = "node IN (SELECT id FROM nodes WHERE name = ?)";
            let sql =
                format!("UPDATE sleeps SET until = max(since, ?) WHERE until IS NULL AND {its}");
            db.execute(&sql, params![at, name])?;
            for table in ["power_records", "offline_ads"] {
                db.execute(&format!("DELETE FROM {table} WHERE {its}"), [name])?;
            }
            dismiss(db, node.fingerprint, &node.name, Cause::Retired)?;
            log(db, by, &format!("retired node {name}"))
        })
    }

    /// Lets one new key take each node's name, with a join token, before `until`.
    pub fn allow_reenrolment(
        &mut self,
        nodes: &[NodePattern],
        until: Timestamp,
        by: &Author,
    ) -> Result<Vec<NodeName>> {
        self.with_each(nodes, |db, Member { name, .. }| {
            let sql = "UPDATE nodes SET reenrol_until = ? WHERE name = ?";
            db.execute(sql, params![Int(until), name.as_str()])?;
            log(db, by, &format!("allowed node {name} to enrol anew until {until}"))
        })
    }

    fn with_each(
        &mut self,
        patterns: &[NodePattern],
        change: impl Fn(&Connection, &Member) -> Result<()>,
    ) -> Result<Vec<NodeName>> {
        let tx = self.write()?;
        let nodes = matching(members::nodes(&tx)?, patterns, "node")?;
        nodes.iter().try_for_each(|node| change(&tx, node))?;
        tx.commit()?;
        Ok(nodes.into_iter().map(|node| node.name).collect())
    }

    /// Its history, its own PUEs and the groups that list it by name go with it. No bill changes.
    pub fn rename_node(&mut self, old: &NodeName, new: &NodeName, by: &Author) -> Result<()> {
        let refuse = |why: String| Err(LedgerError::Refused(why));
        let tx = self.write()?;
        let nodes = members::nodes(&tx)?;
        let Some(node) = nodes.iter().find(|node| node.name == *old) else {
            return refuse(format!("no node is called {old}: see `roost node list`"));
        };
        if nodes.iter().any(|node| node.name == *new) {
            return refuse(format!("a node is already called {new}: rename that one first"));
        }
        if has_pue(&tx, &Scope::Node(new.clone()))? {
            return refuse(format!("{new} has PUEs of its own: `roost pue remove` them first"));
        }
        let pue = pue_book(&tx)?.of(old);
        for sql in [
            "UPDATE nodes SET name = ?2 WHERE name = ?1",
            "UPDATE pue SET name = ?2 WHERE scope = 'node' AND name = ?1",
            "UPDATE surcharges SET node = ?2 WHERE node = ?1",
            "INSERT INTO group_members SELECT group_name, ?2, since, until FROM group_members
             WHERE pattern = ?1 ON CONFLICT DO NOTHING",
        ] {
            tx.execute(sql, [old.as_str(), new.as_str()])?;
        }
        tx.execute("DELETE FROM group_members WHERE pattern = ?", [old.as_str()])?;
        if !crate::accounts::rates::pricing(&tx)?.treats_alike([&pue_book(&tx)?.of(new), &pue]) {
            return refuse(format!(
                "as {new} it would be in other groups, whose PUEs or tariffs would re-price its \
                 past: first give it its own PUE with `roost pue set --node {old} --from \
                 1970-01-01`, or add both names to the same groups"
            ));
        }
        // They are kept by the settings that priced them, which would now price this node otherwise.
        tx.execute_batch(
            "DELETE FROM rollups; DELETE FROM imported_rollups; DELETE FROM pool_days",
        )?;
        tx.execute("UPDATE upkeep SET revision = revision + 1", [])?;
        dismiss(&tx, node.fingerprint, old, Cause::Renamed(new.clone()))?;
        log(&tx, by, &format!("renamed node {old} to {new}"))?;
        Ok(tx.commit()?)
    }

    /// Their keys are never let in again. Their names, and their schedds, are free for new ones.
    pub fn revoke_brokers(&mut self, names: &[NodePattern], by: &Author) -> Result<Vec<NodeName>> {
        let tx = self.write()?;
        let brokers = matching(members::brokers(&tx)?, names, "broker")?;
        for Member { name, fingerprint, .. } in &brokers {
            tx.execute("DELETE FROM brokers WHERE name = ?", [name.as_str()])?;
            dismiss(&tx, *fingerprint, name, Cause::Revoked)?;
            log(&tx, by, &format!("revoked broker {name}"))?;
        }
        tx.commit()?;
        Ok(brokers.into_iter().map(|broker| broker.name).collect())
    }

    /// Whether or not anyone here holds them. Gives the number that were not yet revoked.
    pub(crate) fn revoke_keys(
        &mut self,
        keys: &[([u8; 32], NodeName)],
        by: &Author,
    ) -> Result<usize> {
        let (tx, mut count) = (self.write()?, 0);
        for (key, name) in keys {
            if is_revoked(&tx, *key)? {
                continue;
            }
            let sql = "UPDATE nodes SET reenrol_until = NULL, machine = NULL WHERE fingerprint = ?";
            tx.execute(sql, [*key])?;
            tx.execute("DELETE FROM brokers WHERE fingerprint = ?", [*key])?;
            dismiss(&tx, *key, name, Cause::Revoked)?;
            log(&tx, by, &format!("revoked a key of {name}"))?;
            count += 1;
        }
        tx.commit()?;
        Ok(count)
    }
}
