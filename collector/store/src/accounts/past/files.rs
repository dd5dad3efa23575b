//! The files that have been imported, and the imports that need an admin's attention.

use std::collections::BTreeSet;

use roost_core::accounts::past::FileId;
use roost_model::Timestamp;

use crate::accounts::Snapshot;
use crate::columns::{int, maybe};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Check, Ledger, params};

/// One of HTCondor's files, as the ledger recognises it again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImportedFile {
    /// Its whole path, where that is known.
    pub name: String,
    /// Of its bytes, unless it is a stream.
    pub digest: Option<String>,
}

impl ImportedFile {
    /// By which recorded attempts name it.
    pub fn id(&self) -> FileId {
        FileId::of(&self.name)
    }
}

/// The files of one import or removal.
#[derive(Debug, Clone, Default)]
pub struct ImportedFiles {
    pub all: Vec<ImportedFile>,
    /// For the log of changes.
    pub description: String,
}

/// What remains of the imports of earlier versions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untracked {
    pub attempts: u64,
    /// Those that are each charged a whole machine.
    pub whole_machines: u64,
    pub since: Timestamp,
    pub until: Timestamp,
    /// When each import was made, and its entry in the log.
    pub imports: Vec<(Timestamp, String)>,
}

impl ImportedFiles {
    pub(super) fn note(&self, db: &Connection, is_unfinished: bool) -> Result<()> {
        let mut upsert = db.prepare(
            "INSERT INTO imported_files VALUES (?, ?, ?) ON CONFLICT (name)
             DO UPDATE SET digest = excluded.digest, is_unfinished = excluded.is_unfinished",
        )?;
        for file in &self.all {
            upsert.send(params![file.name, file.digest, is_unfinished])?;
        }
        Ok(())
    }
}

impl Ledger {
    /// In order of name.
    pub fn imported_files(&self) -> Result<Vec<ImportedFile>> {
        let sql = "SELECT name, digest FROM imported_files ORDER BY name";
        self.db
            .query_all(sql, [], |row| Ok(ImportedFile { name: row.get(0)?, digest: row.get(1)? }))
    }

    /// What `given` were imported as: each under its own name, or if that is new, under the names of
    /// the files that had the same bytes.
    pub fn imported_as(&self, given: &[ImportedFile]) -> Result<Vec<ImportedFile>> {
        let mut known = self.imported_files()?;
        let has_name =
            |name: &str| known.binary_search_by(|one| one.name.as_str().cmp(name)).is_ok();
        let moved = given.iter().filter(|file| !has_name(&file.name));
        let digests: BTreeSet<&String> = moved.flat_map(|file| &file.digest).collect();
        let names: BTreeSet<&String> = given.iter().map(|file| &file.name).collect();
        known.retain(|file| {
            names.contains(&file.name)
                || file.digest.as_ref().is_some_and(|own| digests.contains(own))
        });
        let found: BTreeSet<String> = known.iter().flat_map(|file| file.digest.clone()).collect();
        let is_found = |file: &ImportedFile| {
            known.binary_search_by(|one| one.name.cmp(&file.name)).is_ok()
                || file.digest.as_ref().is_some_and(|own| found.contains(own))
        };
        let rest: Vec<ImportedFile> =
            given.iter().filter(|file| !is_found(file)).cloned().collect();
        Ok([known, rest].concat())
    }

    /// The names of the files whose import or removal was interrupted, or is still running.
    pub fn unfinished_imports(&self) -> Result<Vec<String>> {
        unfinished(&self.db)
    }

    /// `None` if every imported attempt names its files.
    pub fn untracked_imports(&self) -> Result<Option<Untracked>> {
        let sums = self.db.query_row(
            "SELECT count(*), count(CASE WHEN machine_cores IS NULL THEN watts END), min(started),
                 max(coalesce(ended, started))
             FROM recorded_attempts INDEXED BY imported_attempts
             WHERE is_imported = 1 AND sources IS NULL",
            [],
            |row| Ok((row.get(0)?, row.get(1)?, maybe(row, 2)?.zip(maybe(row, 3)?))),
        )?;
        let (attempts, whole_machines, Some((since, until))) = sums else { return Ok(None) };
        let sql =
            "SELECT at, what FROM changes JOIN untracked_imports ON change_id = id ORDER BY id";
        let imports = self.db.query_all(sql, [], |row| Ok((int(row, 0)?, row.get(1)?)))?;
        Ok(Some(Untracked { attempts, whole_machines, since, until, imports }))
    }
}

/// Each file's name, and whether it is unfinished.
fn progress(db: &Connection) -> Result<Vec<(String, bool)>> {
    let sql = "SELECT name, is_unfinished FROM imported_files ORDER BY name";
    db.query_all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
}

impl Snapshot<'_> {
    pub(crate) fn check_imports(&self) -> Result<Check> {
        let mut check = Check::new("imports");
        for (name, is_unfinished) in progress(&self.db)? {
            check.note(!is_unfinished, || {
                format!(
                    "an import or a removal of {} has not finished; unless it is still running, \
                     run that `roost import` again",
                    name.escape_debug()
                )
            });
        }
        Ok(check)
    }
}

pub(crate) fn unfinished(db: &Connection) -> Result<Vec<String>> {
    Ok(progress(db)?.into_iter().filter_map(|(name, is)| is.then_some(name)).collect())
}
