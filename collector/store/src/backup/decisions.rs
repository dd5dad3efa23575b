//! Keeps what a restore must not undo in a file beside the ledger: closed months, credits and
//! revocations.
//!
//! The file is a small ledger in SQLite with only those tables filled, and the log of changes. Each
//! of those decisions is logged, so the two logs tell which is the later. A ledger that has all of
//! the file's changes is copied to the file. One that lacks some has been restored, by whatever
//! tool, and is given the decisions back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use roost_model::Timestamp;

use crate::columns::{Int, int};
use crate::error::Result;
use crate::open::file;
use crate::pricing::log;
use crate::sql::{self, Connection, OptionalExtension, params};
use crate::transfer::Table;
use crate::{Author, Change, Store, StoreError, revocations};

/// What has been billed. A restored ledger is given these whole.
const BILLS: [&str; 3] = ["statements", "credits", "carried_statements"];
const LOGS_AND_REVOCATIONS: [&str; 4] =
    ["changes", "undone_changes", "dismissals", "revoked_tokens"];

/// A change, by what stays the same when it moves between the two logs.
type Logged = (Timestamp, String, String);

/// How a ledger stood beside the file.
#[derive(Debug, Default)]
pub struct Comparison {
    /// Whether the file had any record of this ledger.
    pub is_known: bool,
    /// What the ledger lacked and now has, in words.
    pub carried: Vec<String>,
    /// How many logged changes it lacked, those decisions among them.
    pub undone: usize,
    /// Why the file could not be read, or brought up to date.
    pub fault: Option<StoreError>,
}

impl Comparison {
    /// What the admin must be told.
    pub fn warnings(&self, data_dir: &Path) -> Vec<String> {
        let Self { carried, undone, fault, .. } = self;
        let carried = (!carried.is_empty()).then(|| {
            format!("the ledger was restored, and these were carried over: {}", carried.join(", "))
        });
        let undone = (*undone > 0).then(|| {
        format!(
            "the restored ledger lacks {undone} logged change(s): see `roost changes --undone`, and \
             repeat any but closed months, credits and revocations"
        )
    });
        let fault = fault.as_ref().map(|fault| {
        format!(
            "cannot use {}, which guards closed months, credits and revocations against a restore \
             (if it is damaged, remove it and it is made again): {fault}",
            Store::decisions_path(data_dir).display()
        )
    });
        [carried, undone, fault].into_iter().flatten().collect()
    }
}

impl Store {
    pub fn decisions_path(data_dir: &Path) -> PathBuf {
        data_dir.join("decisions.sqlite")
    }

    /// Gives the ledger the decisions that it has lost, and the file those that are new. A fault of
    /// the file alone, such as a full disk, is no error, so that the ledger can still be used.
    pub fn keep_decisions(&mut self, data_dir: &Path, by: &Author) -> Result<Comparison> {
        let (path, own) = (Self::decisions_path(data_dir), mark(&self.db)?);
        let faulty = |fault| Ok(Comparison { fault: Some(fault), ..Comparison::default() });
        let copy = match file::open_or_create_file(&path).and_then(|db| Ok((mark(&db)?, db))) {
            Ok((theirs, _)) if theirs == own => {
                return Ok(Comparison { is_known: true, ..Comparison::default() });
            }
            Ok((_, copy)) => copy,
            Err(fault) => return faulty(fault),
        };
        // Taken before the ledger is read, so that no older state is written over a newer one.
        let tx = match copy.write() {
            Ok(tx) => tx,
            Err(fault) => return faulty(fault.into()),
        };
        let comparison = match mark(&self.db)? == Mark::default() {
            true => refuse_to_drop(&tx, &path, "empty").map(|()| Comparison::default())?,
            false => self.take_decisions(&tx, &path, by)?,
        };
        let fault = refresh(&self.db, &tx).and_then(|()| Ok(tx.commit()?)).err();
        Ok(Comparison { fault, ..comparison })
    }

    /// Gives the ledger what it lacks of the decisions in `copy`, the file at `path`.
    pub(super) fn take_decisions(
        &mut self,
        copy: &Connection,
        path: &Path,
        by: &Author,
    ) -> Result<Comparison> {
        let (theirs, own) = (mark(copy)?, mark(&self.db)?);
        let authorities = own.authority.as_ref().zip(theirs.authority.as_ref());
        if authorities.is_some_and(|(own, theirs)| own != theirs) {
            return refuse_to_drop(copy, path, "another pool's").map(|()| Comparison::default());
        }
        let mut comparison =
            Comparison { is_known: theirs != Mark::default(), ..Comparison::default() };
        let kept = logged(copy)?;
        if !kept.is_subset(&logged(&self.db)?) {
            let tx = self.write()?;
            (comparison.carried, comparison.undone) = take_bills(&tx, copy, &kept, path, by)?;
            tx.commit()?;
        }
        let revoked = self.repeat_revocations(copy, by)?;
        comparison.carried.extend((revoked > 0).then(|| format!("{revoked} revocation(s)")));
        Ok(comparison)
    }

    /// The changes that restores have taken out of the log, oldest first.
    pub fn undone_changes(&self) -> Result<Vec<Change>> {
        let mut query =
            self.db.prepare("SELECT author, at, what FROM undone_changes ORDER BY at, what")?;
        let changes = query.query_map([], |row| {
            let by = Author { name: row.get(0)?, at: int(row, 1)? };
            Ok(Change { by, what: row.get(2)?, reason: None })
        })?;
        Ok(changes.collect::<sql::Result<_>>()?)
    }
}

/// Gives [`Comparison::carried`] and [`Comparison::undone`].
fn take_bills(
    tx: &Connection,
    copy: &Connection,
    kept: &BTreeSet<Logged>,
    path: &Path,
    by: &Author,
) -> Result<(Vec<String>, usize)> {
    let own = logged(tx)?;
    let lost: Vec<_> = kept.difference(&own).collect();
    if lost.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let (digests, credits) = (closed(tx)?, credit_ids(tx)?);
    // A ledger that has been changed since it was restored has decisions of its own to keep.
    let has_moved_on = !own.is_subset(kept);
    for name in BILLS {
        let table = Table::of(copy, name.to_owned())?;
        if has_moved_on {
            add_missing(&table, copy, tx, path)?;
        } else {
            table.replace(copy, tx)?;
        }
        table.skip_used_ids(copy, tx)?;
    }
    let mut carried = Vec::new();
    for (month, digest) in closed(tx)?.difference(&digests) {
        tx.execute("INSERT INTO carried_statements VALUES (?) ON CONFLICT DO NOTHING", [digest])?;
        carried.push(format!("the closed statement of {month}"));
    }
    carried.extend(credit_ids(tx)?.difference(&credits).map(|id| format!("credit {id}")));
    for (at, author, what) in &lost {
        tx.execute("INSERT INTO undone_changes VALUES (?, ?, ?)", params![Int(*at), author, what])?;
    }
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
            clashes.push(row[0].shown());
        }
    }
    if clashes.is_empty() {
        return Ok(());
    }
    Err(StoreError::Refused(format!(
        "this ledger was restored and then changed, and its {0} differ from those in {1} for {2}: \
         restore it again, or remove {1} to keep the ledger's own",
        table.name,
        path.display(),
        clashes.join(", ")
    )))
}

fn refresh(ledger: &Connection, copy: &Connection) -> Result<()> {
    let ledger = ledger.read()?;
    for name in BILLS.into_iter().chain(LOGS_AND_REVOCATIONS) {
        Table::of(copy, name.to_owned())?.replace(&ledger, copy)?;
    }
    // The certificate tells one pool's ledger from another's. The key stays out of the file.
    copy.execute("DELETE FROM authority", [])?;
    if let Some(certificate) = mark(&ledger)?.authority {
        copy.execute("INSERT INTO authority VALUES (1, ?, x'')", [certificate])?;
    }
    Ok(())
}

/// The same for a ledger and the file when there is nothing to do.
#[derive(Default, PartialEq)]
struct Mark {
    authority: Option<Vec<u8>>,
    last_change: Option<(i64, i64)>,
}

fn mark(db: &Connection) -> Result<Mark> {
    let authority = db.query_row("SELECT certificate FROM authority", [], |row| row.get(0));
    let sql = "SELECT id, at FROM changes ORDER BY id DESC LIMIT 1";
    let last_change = db.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)));
    Ok(Mark { authority: authority.optional()?, last_change: last_change.optional()? })
}

fn logged(db: &Connection) -> Result<BTreeSet<Logged>> {
    let mut query = db.prepare(
        "SELECT at, author, what FROM changes UNION ALL SELECT at, author, what FROM undone_changes",
    )?;
    let changes = query.query_map([], |row| Ok((int(row, 0)?, row.get(1)?, row.get(2)?)))?;
    Ok(changes.collect::<sql::Result<_>>()?)
}

/// Each closed month, with its statement's digest.
fn closed(db: &Connection) -> Result<BTreeSet<(String, String)>> {
    let mut query = db.prepare("SELECT month, digest FROM statements")?;
    Ok(query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<sql::Result<_>>()?)
}

fn credit_ids(db: &Connection) -> Result<BTreeSet<i64>> {
    let mut query = db.prepare("SELECT id FROM credits")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<sql::Result<_>>()?)
}

/// Fails if `db`, the file at `path`, holds any decision, for a ledger that is `what`.
fn refuse_to_drop(db: &Connection, path: &Path, what: &str) -> Result<()> {
    let months =
        closed(db)?.into_iter().map(|(month, _)| format!("the closed statement of {month}"));
    let credits = credit_ids(db)?.into_iter().map(|id| format!("credit {id}"));
    let sql = format!(
        "SELECT (SELECT count(*) FROM revoked_tokens) + (SELECT count(*) FROM ({}))",
        revocations::KEYS
    );
    let revoked: u64 = db.query_row(&sql, [], |row| row.get(0))?;
    let revoked = (revoked > 0).then(|| format!("{revoked} revocation(s)"));
    let held: Vec<String> = months.chain(credits).chain(revoked).collect();
    if held.is_empty() {
        return Ok(());
    }
    Err(StoreError::Refused(format!(
        "this ledger is {what}, and {0} holds {1}: restore a backup of the ledger that had them, \
         or remove {0} to do without them",
        path.display(),
        held.join(", ")
    )))
}
