//! Gives a restored ledger the closed months and credits that the file of decisions holds.

use std::collections::BTreeSet;
use std::path::Path;

use roost_model::Timestamp;
use roost_terms::Month;

use crate::accounts::bills_key;
use crate::changes::{Author, Change, changes_after, log};
use crate::columns::{Int, text};
use crate::error::Result;
use crate::sql::Connection;
use crate::transfer::Table;
use crate::{Ledger, LedgerError, outbox, params, settings};

/// What has been billed.
pub(super) const BILLS: [&str; 5] =
    ["statements", "closings", "corrections", "credits", "carried_statements"];

impl Ledger {
    /// The changes that restores have taken out of the log, oldest first.
    pub fn undone_changes(&self) -> Result<Vec<Change>> {
        undone(&self.db)
    }
}

fn undone(db: &Connection) -> Result<Vec<Change>> {
    let sql = "SELECT author, at, what, reason FROM undone_changes ORDER BY at, what";
    db.query_all(sql, [], crate::changes::read)
}

/// The changes that `db` has had, undone or not, and that `other` knows nothing of.
pub(super) fn changes_beyond(db: &Connection, other: &Connection) -> Result<Vec<Change>> {
    let all = |db: &Connection| -> Result<Vec<Change>> {
        Ok(changes_after(db, 0)?.into_iter().chain(undone(db)?).collect())
    };
    // Not by id, which a restored ledger uses again, nor by words, which an import's row changes.
    let key = |change: &Change| (change.by.at, change.by.name.clone());
    let known: BTreeSet<(Timestamp, String)> = all(other)?.iter().map(key).collect();
    Ok(all(db)?.into_iter().filter(|change| !known.contains(&key(change))).collect())
}

/// Gives what was carried over from `copy`, the file at `path`, and the number of changes undone.
pub(super) fn take_bills(
    tx: &Connection,
    copy: &Connection,
    path: &Path,
    by: &Author,
) -> Result<(Vec<String>, usize)> {
    // Another collector may have done this while the lock was awaited.
    let lost = changes_beyond(copy, tx)?;
    if lost.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let (digests, before) = (digests(tx)?, bills(tx)?);
    // A ledger that has been changed since it was restored has decisions of its own to keep.
    let has_moved_on = !changes_beyond(tx, copy)?.is_empty();
    for name in BILLS {
        let table = Table::of(copy, name.to_owned())?;
        if has_moved_on {
            add_missing(&table, copy, tx, path)?;
        } else {
            table.replace(copy, tx)?;
        }
        table.skip_used_ids(copy, tx)?;
    }
    pass_last_credit(copy, tx)?;
    let standing = self::digests(tx)?;
    for &(month, _) in digests.difference(&standing) {
        outbox::withdraw(tx, &bills_key(month))?;
    }
    for (_, digest) in standing.difference(&digests) {
        tx.execute("INSERT INTO carried_statements VALUES (?) ON CONFLICT DO NOTHING", [digest])?;
    }
    for Change { by, what, reason } in &lost {
        let sql = "INSERT INTO undone_changes VALUES (?, ?, ?, ?)";
        tx.execute(sql, params![Int(by.at), by.name, what, reason])?;
    }
    let undone =
        settings::get::<usize>(tx, settings::UNDONE_SINCE_CLOSING)?.unwrap_or(0) + lost.len();
    settings::set(tx, settings::UNDONE_SINCE_CLOSING, &undone.to_string())?;
    let mut carried = bills(tx)?;
    carried.retain(|one| !before.contains(one));
    let what = format!("found {} logged change(s) undone by a restore", lost.len());
    match carried.is_empty() {
        true => log(tx, by, &what)?,
        false => log(tx, by, &format!("{what}, and carried over {}", carried.join(", ")))?,
    }
    Ok((carried, lost.len()))
}

fn add_missing(table: &Table, copy: &Connection, tx: &Connection, path: &Path) -> Result<()> {
    let (own, mut clashes) = (table.rows(tx)?, Vec::new());
    for row in table.rows(copy)?.iter().filter(|row| !own.contains(row)) {
        if !table.insert(tx, row)? {
            // In each of these tables that is the month.
            clashes.extend(row.iter().find_map(|field| field.text()).map(str::to_owned));
        }
    }
    if clashes.is_empty() {
        return Ok(());
    }
    clashes.dedup();
    Err(LedgerError::Refused(format!(
        "this ledger was restored and then changed, and its {0} differ from those in {1} for {2}: \
         restore it again, or remove {1} to keep the ledger's own",
        table.name,
        path.display(),
        clashes.join(", ")
    )))
}

/// So that not even the id of a credit that was removed is used again.
pub(super) fn pass_last_credit(from: &Connection, to: &Connection) -> Result<()> {
    let last = |db: &Connection| settings::get::<u64>(db, "last_credit");
    settings::set(to, "last_credit", &last(from)?.max(last(to)?).unwrap_or(0).to_string())
}

fn digests(db: &Connection) -> Result<BTreeSet<(Month, String)>> {
    let sql = "SELECT month, digest FROM statements";
    db.query_all(sql, [], |row| Ok((text(row, 0)?, row.get(1)?)))
}

/// The closed statements and the credits, by name.
pub(super) fn bills(db: &Connection) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for sql in [
        "SELECT 'the closed statement of ' || month FROM statements ORDER BY month",
        "SELECT 'credit ' || id FROM credits ORDER BY id",
    ] {
        names.append(&mut db.query_all(sql, [], |row| row.get(0))?);
    }
    Ok(names)
}
