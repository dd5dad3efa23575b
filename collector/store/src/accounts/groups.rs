//! Which nodes are in which groups, and from when. Every change is logged.

use std::collections::BTreeMap;

use roost_core::accounts::Scope;
use roost_core::{GroupName, Membership, NodePattern};
use roost_model::{Period, Timestamp};

use crate::changes::{Author, date, log};
use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::settings;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params};

impl Ledger {
    /// Gives the date from which they are in it. Without `from`, that is now if the group
    /// decides bills, and otherwise the beginning.
    pub fn add_to_group(
        &mut self,
        group: &GroupName,
        members: &[NodePattern],
        from: Option<Timestamp>,
        by: &Author,
    ) -> Result<Timestamp> {
        let tx = self.write()?;
        members.iter().try_for_each(|member| add(&tx, group, member, from, by))?;
        let from = start(&tx, group, from, by)?;
        tx.commit()?;
        Ok(from)
    }

    /// Removes all of `members` or none, and gives the date from which they are out of it.
    pub fn remove_from_group(
        &mut self,
        group: &GroupName,
        members: &[NodePattern],
        from: Option<Timestamp>,
        by: &Author,
    ) -> Result<Timestamp> {
        let tx = self.write()?;
        let from = start(&tx, group, from, by)?;
        for (index, member) in members.iter().enumerate() {
            if !remove(&tx, group, member, Some(from), by)? && !members[..index].contains(member) {
                return Err(LedgerError::Refused(format!(
                    "group {group} does not list {member} from {}, so nothing was removed: give \
                     members as `roost group list` shows them",
                    date(from)
                )));
            }
        }
        tx.commit()?;
        Ok(from)
    }

    /// Past ones too, in order of group, member and date.
    pub fn group_members(&self) -> Result<Vec<Membership>> {
        memberships(&self.db)
    }
}

/// Without a date, a change to a group that decides bills holds from now, and so re-prices nothing.
/// Any other group is still being set up, and a change to it holds from the beginning.
fn start(
    db: &Connection,
    group: &GroupName,
    from: Option<Timestamp>,
    by: &Author,
) -> Result<Timestamp> {
    match from {
        Some(from) if from > by.at => Err(LedgerError::Refused(format!(
            "{from} is in the future: change the group once the node has moved"
        ))),
        Some(from) => Ok(from),
        None if decides_bills(db, group)? => Ok(by.at),
        None => Ok(Timestamp::MIN),
    }
}

/// The log has the time of each entry already.
fn dated(from: Timestamp, by: &Author) -> String {
    if from == by.at { String::new() } else { format!(" from {}", date(from)) }
}

pub(crate) fn add(
    db: &Connection,
    group: &GroupName,
    member: &NodePattern,
    from: Option<Timestamp>,
    by: &Author,
) -> Result<()> {
    let (name, pattern, since) = (group.as_str(), member.as_str(), start(db, group, from, by)?);
    let current = "SELECT 1 FROM group_members
                   WHERE group_name = ? AND pattern = ? AND since <= ? AND until = ?";
    let latest = from.unwrap_or(Timestamp::MAX);
    if db.exists(current, params![name, pattern, Int(latest), Int(Timestamp::MAX)])? {
        return Ok(());
    }
    // The stays that it meets become one with it.
    let sql = "DELETE FROM group_members WHERE group_name = ? AND pattern = ? AND until >= ?
               RETURNING since";
    let met: Vec<_> = db.query_all(sql, params![name, pattern, Int(since)], |row| int(row, 0))?;
    let earliest = met.into_iter().fold(since, Timestamp::min);
    let sql = "INSERT INTO group_members VALUES (?, ?, ?, ?)";
    db.execute(sql, params![name, pattern, Int(earliest), Int(Timestamp::MAX)])?;
    log(db, by, &format!("added {member} to group {group}{}", dated(since, by)))
}

/// False if it was not in the group at any time from then.
pub(crate) fn remove(
    db: &Connection,
    group: &GroupName,
    member: &NodePattern,
    from: Option<Timestamp>,
    by: &Author,
) -> Result<bool> {
    let (from, mut changed) = (start(db, group, from, by)?, 0);
    for sql in [
        "DELETE FROM group_members WHERE group_name = ?1 AND pattern = ?2 AND since >= ?3",
        "UPDATE group_members SET until = ?3 WHERE group_name = ?1 AND pattern = ?2 AND until > ?3",
    ] {
        changed += db.execute(sql, params![group.as_str(), member.as_str(), Int(from)])?;
    }
    if changed > 0 {
        log(db, by, &format!("removed {member} from group {group}{}", dated(from, by)))?;
    }
    Ok(changed > 0)
}

pub(crate) fn memberships(db: &Connection) -> Result<Vec<Membership>> {
    let sql = "SELECT group_name, pattern, since, until FROM group_members ORDER BY 1, 2, 3";
    db.query_all(sql, [], |row| {
        let period = Period::new(int(row, 2)?, int(row, 3)?);
        Ok(Membership { group: text(row, 0)?, member: text(row, 1)?, period })
    })
}

/// The setting that holds each group's own choice of who carries idle energy.
pub(super) const IDLE_BY_GROUP: &str = "spreads_idle_in";

/// Whether it has a PUE, a tariff or its own choice of who carries idle energy.
fn decides_bills(db: &Connection, group: &GroupName) -> Result<bool> {
    let choices: BTreeMap<String, bool> = settings::stored(db, IDLE_BY_GROUP)?.unwrap_or_default();
    Ok(has_pue(db, &Scope::Group(group.clone()))?
        || db.exists("SELECT 1 FROM rates WHERE node_group = ?", [group.as_str()])?
        || choices.contains_key(group.as_str()))
}

pub(crate) fn has_pue(db: &Connection, scope: &Scope) -> Result<bool> {
    let sql = "SELECT 1 FROM pue WHERE scope = ? AND name = ?";
    db.exists(sql, [scope.kind(), scope.name().unwrap_or_default()])
}
