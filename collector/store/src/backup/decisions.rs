//! Keeps what a restore must not undo in a file beside the ledger: closed months, credits,
//! revocations, and which letters have gone.
//!
//! The file is a small ledger in SQLite with only those tables filled, and the log of changes. Each
//! of those decisions is logged, so the two logs tell which is the later. A ledger that has all of
//! the file's changes is copied to the file. One that lacks some has been restored, by whatever
//! tool, and is given the decisions back.

use std::path::{Path, PathBuf};

use roost_model::Timestamp;

use super::carry::{self, BILLS};
use crate::access::revocations;
use crate::changes::Author;
use crate::error::Result;
use crate::open::file;
use crate::sql::Connection;
use crate::transfer::Table;
use crate::{Ledger, LedgerError, outbox};

const LOGS_AND_REVOCATIONS: [&str; 4] =
    ["changes", "undone_changes", "dismissals", "revoked_tokens"];

/// How a ledger compared with the file.
#[derive(Debug, Default)]
pub struct Comparison {
    /// Whether the file had any record of this ledger.
    pub is_known: bool,
    /// What the ledger lacked and now has, in words.
    pub carried: Vec<String>,
    /// How many logged changes it lacked, those decisions among them.
    pub undone: usize,
    /// Why the file could not be read, or brought up to date.
    pub fault: Option<LedgerError>,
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
                "the restored ledger lacks {undone} logged change(s): see `roost changes \
                 --undone`, and repeat any but closed months, credits and revocations"
            )
        });
        let fault = fault.as_ref().map(|fault| {
            format!(
                "cannot use {}, which guards closed months, credits and revocations against a \
                 restore (if it is damaged, remove it and it is made again): {fault}",
                Ledger::decisions_path(data_dir).display()
            )
        });
        [carried, undone, fault].into_iter().flatten().collect()
    }
}

impl Ledger {
    /// The file that keeps what a restore must not undo.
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
        if !carry::changes_beyond(copy, &self.db)?.is_empty() {
            (comparison.carried, comparison.undone) =
                self.transact(|tx| carry::take_bills(tx, copy, path, by))?;
        }
        let revoked = self.repeat_revocations(copy, by)?;
        comparison.carried.extend((revoked > 0).then(|| format!("{revoked} revocation(s)")));
        let gone = outbox::gone_beyond(copy, &self.db)?;
        if !gone.is_empty() {
            self.transact(|tx| outbox::note_gone(tx, &gone))?;
            comparison.carried.push(format!("the record of {} sent letter(s)", gone.len()));
        }
        Ok(comparison)
    }
}

fn refresh(ledger: &Connection, copy: &Connection) -> Result<()> {
    let ledger = ledger.read()?;
    // Only an empty ledger, or another pool's, still lacks any of the file's.
    if !outbox::gone_beyond(copy, &ledger)?.is_empty() {
        copy.execute("DELETE FROM outbox", [])?;
    }
    outbox::note_gone(copy, &outbox::gone_beyond(&ledger, copy)?)?;
    if mark(&ledger)? == mark(copy)? {
        return Ok(());
    }
    for name in BILLS.into_iter().chain(LOGS_AND_REVOCATIONS) {
        Table::of(copy, name.to_owned())?.replace(&ledger, copy)?;
    }
    carry::pass_last_credit(&ledger, copy)?;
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
    letters: (u64, Option<Timestamp>),
}

fn mark(db: &Connection) -> Result<Mark> {
    let authority = db.query_first("SELECT certificate FROM authority", [], |row| row.get(0))?;
    let sql = "SELECT id, at FROM changes ORDER BY id DESC LIMIT 1";
    let last_change = db.query_first(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    Ok(Mark { authority, last_change, letters: outbox::tally(db)? })
}

/// Fails if `db`, the file at `path`, holds any decision, for a ledger that is `what`.
fn refuse_to_drop(db: &Connection, path: &Path, what: &str) -> Result<()> {
    let sql = format!(
        "SELECT (SELECT count(*) FROM revoked_tokens) + (SELECT count(*) FROM ({}))",
        revocations::KEYS
    );
    let revoked: u64 = db.query_value(&sql, [])?;
    let revoked = (revoked > 0).then(|| format!("{revoked} revocation(s)"));
    let held: Vec<String> = carry::bills(db)?.into_iter().chain(revoked).collect();
    if held.is_empty() {
        return Ok(());
    }
    Err(LedgerError::Refused(format!(
        "this ledger is {what}, and {0} holds {1}: restore a backup of the ledger that had them, \
         or remove {0} to do without them",
        path.display(),
        held.join(", ")
    )))
}
