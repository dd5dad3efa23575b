//! Takes in HTCondor's records. Doing so again, in whole or in part, changes nothing.

use std::hash::{DefaultHasher, Hasher};
use std::time::{Duration, Instant};

use roost_core::accounts::past::{self, Recorded, Removal, Tally, Withdrawn};
use roost_model::{JobId, Period};

use super::batch::{self, Edit, difference, in_reports};
use super::{Attempts, ImportedFiles, rows};
use crate::accounts::rollups::{Counting, TURN, forget_imported};
use crate::accounts::{Author, Edits, stale};
use crate::changes;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params};

/// A running collector waits for each commit.
const LONGEST_COMMIT: Duration = Duration::from_millis(250);
/// Bounds the write-ahead log, however fast the machine is.
const MAX_BATCHES_PER_COMMIT: usize = 50;

/// The time of the records that one commit changes.
#[derive(Default)]
struct Touched {
    recorded: Option<Period>,
    /// Only that of the imported attempts which are no longer the same in reports.
    imported: Option<Period>,
}

impl Touched {
    fn write(&mut self, db: &Connection, edits: &[Edit]) -> Result<()> {
        self.recorded =
            edits.iter().filter_map(Edit::time).chain(self.recorded).reduce(Period::hull);
        self.imported = edits
            .iter()
            .filter_map(Edit::time_in_reports)
            .chain(self.imported)
            .reduce(Period::hull);
        batch::write(db, edits)
    }

    /// Deletes what was worked out from those records, except by `counting`, which foresaw this.
    fn forget(self, db: &Connection, counting: Option<&Counting>) -> Result<()> {
        self.recorded.map_or(Ok(()), |time| stale::forget(db, time))?;
        self.imported.map_or(Ok(()), |time| forget_imported(db, time, counting))
    }
}

/// How many attempts have been changed so far.
#[derive(Clone, Copy)]
enum Progress {
    Imported { added: u64, detailed: u64 },
    Removed(u64),
}

impl Progress {
    fn entry(self, files: &str, is_finished: bool) -> String {
        let (done, counts) = match self {
            Self::Imported { added, detailed } => (
                if is_finished { "imported" } else { "began to import" },
                format!("attempts added {added}, given more detail {detailed}"),
            ),
            Self::Removed(count) => (
                if is_finished { "removed the import of" } else { "began to remove the import of" },
                format!("attempts {count}"),
            ),
        };
        let doubt = if is_finished { "" } else { ", but did not finish" };
        format!("{done} {files}{doubt}: {counts}")
    }
}

impl Ledger {
    /// Merges `attempts` into the ledger. If that changes it, the log names `files`. `show` is told
    /// of each further number of attempts that is done.
    pub fn import(
        &mut self,
        attempts: &(impl Attempts + ?Sized),
        files: &ImportedFiles,
        by: &Author,
        show: impl FnMut(usize),
    ) -> Result<Tally> {
        self.import_as_tried((attempts, &Edits::default()), files, by, show)
    }

    /// The same after [`Self::try_import`]. It keeps the roll-ups that were counted with the edits,
    /// unless they have been overtaken.
    pub fn import_as_tried(
        &mut self,
        attempts: (&(impl Attempts + ?Sized), &Edits),
        files: &ImportedFiles,
        by: &Author,
        show: impl FnMut(usize),
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        self.change_jobs(attempts, files, by, show, |known, new, metered| {
            tally += past::merge(known, new, metered);
            Progress::Imported { added: tally.added, detailed: tally.detailed }
        })?;
        Ok(tally)
    }

    /// Undoes the import of some attempts, as far as `removal` goes.
    pub fn withdraw(
        &mut self,
        attempts: (&(impl Attempts + ?Sized), &Edits),
        (files, removal): (&ImportedFiles, &Removal),
        by: &Author,
        show: impl FnMut(usize),
    ) -> Result<Withdrawn> {
        let mut done = Withdrawn::default();
        self.change_jobs(attempts, files, by, show, |known, unwanted, _| {
            done += past::withdraw(known, unwanted, removal);
            Progress::Removed(done.removed)
        })?;
        Ok(done)
    }

    /// Notes in `edits` what [`Self::import`] would do. This takes no lock.
    pub fn try_import(
        &self,
        attempts: &(impl Attempts + ?Sized),
        edits: &mut Edits,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        self.try_jobs(attempts, edits, |known, new, metered| {
            tally += past::merge(known, new, metered);
        })?;
        Ok(tally)
    }

    /// The same for [`Self::withdraw`].
    pub fn try_withdraw(
        &self,
        attempts: &(impl Attempts + ?Sized),
        removal: &Removal,
        edits: &mut Edits,
    ) -> Result<Withdrawn> {
        let mut done = Withdrawn::default();
        self.try_jobs(attempts, edits, |known, unwanted, _| {
            done += past::withdraw(known, unwanted, removal);
        })?;
        Ok(done)
    }

    fn try_jobs(
        &self,
        attempts: &(impl Attempts + ?Sized),
        edits: &mut Edits,
        mut change: impl FnMut(&mut Vec<Recorded>, &[Recorded], &[Recorded]),
    ) -> Result<()> {
        let db = self.db.read()?;
        for attempts in attempts.batches() {
            batch::edit(&db, &attempts?, &mut change, |edit, ()| edits.note(edit))?;
        }
        edits.flush()
    }

    /// `change` says what has been done so far. One entry of the log keeps up with the commits, and
    /// until the last of them both it and `files` are marked as unfinished.
    fn change_jobs(
        &mut self,
        (attempts, tried): (&(impl Attempts + ?Sized), &Edits),
        files: &ImportedFiles,
        by: &Author,
        mut show: impl FnMut(usize),
        mut change: impl FnMut(&mut Vec<Recorded>, &[Recorded], &[Recorded]) -> Progress,
    ) -> Result<()> {
        let (mut done, mut entry, mut hasher) = (None, None, DefaultHasher::new());
        let (mut batches, mut edits) = (attempts.batches().peekable(), Vec::new());
        loop {
            let tx = self.write()?;
            let (began, mut touched) = (Instant::now(), Touched::default());
            for attempts in batches.by_ref().take(MAX_BATCHES_PER_COMMIT) {
                let attempts = attempts?;
                batch::edit(&tx, &attempts, &mut change, |edit, so_far| {
                    done = Some(so_far);
                    edit.hash_into(&mut hasher);
                    edits.push(edit);
                    Ok(())
                })?;
                touched.write(&tx, &edits)?;
                edits.clear();
                show(attempts.len());
                if began.elapsed() >= LONGEST_COMMIT {
                    break;
                }
            }
            touched.forget(&tx, tried.counting.as_ref())?;
            let is_last = batches.peek().is_none();
            if is_last || (done.is_some() && entry.is_none()) {
                files.note(&tx, !is_last)?;
            }
            match (done.map(|done| done.entry(&files.description, is_last)), entry) {
                (None, _) => {}
                (Some(what), None) => {
                    changes::log(&tx, by, &what)?;
                    entry = Some(changes::revision(&tx)?);
                }
                (Some(what), Some(id)) => {
                    tx.execute("UPDATE changes SET what = ? WHERE id = ?", params![what, id])?;
                }
            }
            tx.commit()?;
            if is_last {
                break;
            }
            std::thread::sleep(TURN);
        }
        match tried.counting.as_ref().filter(|_| hasher.finish() == tried.hasher.finish()) {
            Some(counting) => self.keep_counted(counting).map(drop),
            None => Ok(()),
        }
    }

    /// Merges what a schedd told of `attempts`, which are in order of job number.
    pub fn hear(&mut self, attempts: &[Recorded]) -> Result<()> {
        let (tx, mut touched) = (self.write()?, Touched::default());
        for new in attempts.chunk_by(|a, b| a.job == b.job) {
            batch::edit(&tx, new, &mut past::merge, |edit, _| touched.write(&tx, &[edit]))?;
        }
        touched.forget(&tx, None)?;
        Ok(tx.commit()?)
    }

    /// How far the records of `schedd` have been read.
    pub fn bookmark(&self, schedd: &str) -> Result<Option<String>> {
        let sql = "SELECT bookmark FROM schedd_bookmarks WHERE schedd = ?";
        self.db.query_first(sql, [schedd], |row| row.get(0))
    }

    /// Notes how far the records of `schedd` have been read.
    pub fn set_bookmark(&mut self, schedd: &str, bookmark: &str) -> Result<()> {
        let sql = "INSERT INTO schedd_bookmarks VALUES (?, ?)
                   ON CONFLICT (schedd) DO UPDATE SET bookmark = excluded.bookmark";
        self.run_alone(sql, [schedd, bookmark])
    }
}

/// Readies the next [`heeding_imports`] for `job`. Nothing may be imported before that.
pub(crate) fn ready_heeding(db: &Connection, job: JobId) -> Result<()> {
    rows::ask_ahead(db, rows::RECORDED, [job])
}

/// Makes a `change` to an agent's attempt of `job`, which may be one that was imported too. Most
/// that share a number with an imported attempt are another job's, and cost no roll-up.
pub(crate) fn heeding_imports(
    db: &Connection,
    job: Option<JobId>,
    change: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let known = job.map_or(Ok(Vec::new()), |job| rows::load(db, job))?;
    let Some(job) = job.filter(|_| known.iter().any(|one| one.is_imported)) else {
        return change();
    };
    let before = in_reports(known.clone(), &rows::metered(db, job)?.1);
    change()?;
    let after = in_reports(known, &rows::metered(db, job)?.1);
    difference(before, after).map_or(Ok(()), |time| forget_imported(db, time, None))
}
