//! Takes in HTCondor's records. Doing so again, in whole or in part, changes nothing.

use std::time::{Duration, Instant};

use roost_core::accounts::past::{self, Recorded, Removal, Tally, Withdrawn};
use roost_model::{JobId, Period};

use super::batch::Batch;
use super::{ImportedFiles, rows};
use crate::accounts::rollups::forget_imported;
use crate::accounts::{Author, Edits, stale};
use crate::changes;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params};

/// A running collector waits for each commit.
const LONGEST_COMMIT: Duration = Duration::from_millis(250);
const JOBS_PER_BATCH: usize = 250;
/// Bounds the write-ahead log, however fast the machine is.
const MAX_BATCHES_PER_COMMIT: usize = 40;
/// SQLite has no queue for its lock, so a long import leaves it free for this long between commits.
const TURN: Duration = Duration::from_millis(30);

/// The time of the records that one commit changes.
#[derive(Default)]
struct Touched {
    recorded: Option<Period>,
    /// Only that of the imported attempts which are no longer the same in reports.
    imported: Option<Period>,
}

impl Touched {
    /// Deletes what was worked out from those records.
    fn forget(self, db: &Connection) -> Result<()> {
        self.recorded.map_or(Ok(()), |time| stale::forget(db, time))?;
        self.imported.map_or(Ok(()), |time| forget_imported(db, time))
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
    /// Merges `attempts`, which are in order of job number, into the ledger. If that changes it,
    /// the log names `files`. `show` is told of each further number of attempts that is done.
    pub fn import(
        &mut self,
        attempts: &[Recorded],
        files: &ImportedFiles,
        by: &Author,
        show: impl FnMut(usize),
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        self.change_jobs(attempts, files, by, show, |batch, known, new| {
            tally += merge(batch, known, new)?;
            Ok(Progress::Imported { added: tally.added, detailed: tally.detailed })
        })?;
        Ok(tally)
    }

    /// Undoes the import of `attempts`, as far as `removal` goes.
    pub fn withdraw(
        &mut self,
        attempts: &[Recorded],
        (files, removal): (&ImportedFiles, &Removal),
        by: &Author,
        show: impl FnMut(usize),
    ) -> Result<Withdrawn> {
        let mut done = Withdrawn::default();
        self.change_jobs(attempts, files, by, show, |_, known, unwanted| {
            done += past::withdraw(known, unwanted, removal);
            Ok(Progress::Removed(done.removed))
        })?;
        Ok(done)
    }

    /// What [`Self::import`] would do. This takes no lock.
    pub fn try_import(&self, attempts: &[Recorded]) -> Result<(Tally, Edits)> {
        let mut tally = Tally::default();
        let edits = self.try_jobs(attempts, |batch, known, new| {
            tally += merge(batch, known, new)?;
            Ok(())
        })?;
        Ok((tally, edits))
    }

    /// What [`Self::withdraw`] would do.
    pub fn try_withdraw(
        &self,
        attempts: &[Recorded],
        removal: &Removal,
    ) -> Result<(Withdrawn, Edits)> {
        let mut done = Withdrawn::default();
        let edits = self.try_jobs(attempts, |_, known, unwanted| {
            done += past::withdraw(known, unwanted, removal);
            Ok(())
        })?;
        Ok((done, edits))
    }

    fn try_jobs(
        &self,
        attempts: &[Recorded],
        mut change: impl FnMut(&Batch<'_>, &mut Vec<Recorded>, &[Recorded]) -> Result<()>,
    ) -> Result<Edits> {
        let (db, mut edits) = (self.db.read()?, Edits::default());
        let jobs: Vec<&[Recorded]> = attempts.chunk_by(|a, b| a.job == b.job).collect();
        for jobs in jobs.chunks(JOBS_PER_BATCH) {
            let batch = Batch::of(&db, jobs)?;
            for new in jobs {
                let before = batch.recorded(new[0].job)?;
                let mut after = before.clone();
                change(&batch, &mut after, new)?;
                edits.note(new[0].job, &before, after);
            }
        }
        Ok(edits)
    }

    /// `change` says what has been done so far. One entry of the log keeps up with the commits, and
    /// until the last of them both it and `files` are marked as unfinished.
    fn change_jobs(
        &mut self,
        attempts: &[Recorded],
        files: &ImportedFiles,
        by: &Author,
        mut show: impl FnMut(usize),
        mut change: impl FnMut(&Batch<'_>, &mut Vec<Recorded>, &[Recorded]) -> Result<Progress>,
    ) -> Result<()> {
        let jobs: Vec<&[Recorded]> = attempts.chunk_by(|a, b| a.job == b.job).collect();
        let (mut done, mut entry) = (None, None);
        let mut batches = jobs.chunks(JOBS_PER_BATCH).peekable();
        loop {
            let tx = self.write()?;
            let (began, mut touched) = (Instant::now(), Touched::default());
            for jobs in batches.by_ref().take(MAX_BATCHES_PER_COMMIT) {
                let batch = Batch::of(&tx, jobs)?;
                for new in jobs {
                    done =
                        edit(&batch, new[0].job, &mut touched, |known| change(&batch, known, new))?
                            .or(done);
                }
                show(jobs.iter().map(|new| new.len()).sum());
                if began.elapsed() >= LONGEST_COMMIT {
                    break;
                }
            }
            touched.forget(&tx)?;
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
                return Ok(());
            }
            std::thread::sleep(TURN);
        }
    }

    /// Merges what a schedd told of `attempts`, which are in order of job number.
    pub fn hear(&mut self, attempts: &[Recorded]) -> Result<()> {
        let (tx, mut touched) = (self.write()?, Touched::default());
        let batch = Batch::any(&tx);
        for new in attempts.chunk_by(|a, b| a.job == b.job) {
            edit(&batch, new[0].job, &mut touched, |known| merge(&batch, known, new))?;
        }
        touched.forget(&tx)?;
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

fn merge(batch: &Batch<'_>, known: &mut Vec<Recorded>, new: &[Recorded]) -> Result<Tally> {
    Ok(past::merge(known, new, &batch.metered(new[0].job)?))
}

/// The imported attempts among `known` that are in reports.
fn in_reports(db: &Connection, known: &[Recorded]) -> Result<Vec<Recorded>> {
    let Some(first) = known.iter().find(|one| one.is_imported) else { return Ok(Vec::new()) };
    let mut all = past::resolve(known.to_vec(), &rows::metered(db, first.job)?.1).unmetered;
    all.retain(|one| one.is_imported);
    Ok(all)
}

/// The time in which two lists of imported attempts are not alike.
fn difference(before: &[Recorded], after: &[Recorded]) -> Option<Period> {
    let gone = before.iter().filter(|one| !after.contains(one));
    gone.chain(after.iter().filter(|one| !before.contains(one)))
        .map(Recorded::life)
        .reduce(Period::hull)
}

/// Makes a `change` to an agent's attempt of `job`, which may be one that was imported too. Most
/// that share a number with an imported attempt are another job's, and cost no roll-up.
pub(crate) fn heeding_imports(
    db: &Connection,
    job: Option<JobId>,
    change: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let known = job.map_or(Ok(Vec::new()), |job| rows::load(db, job))?;
    let before = in_reports(db, &known)?;
    change()?;
    difference(&before, &in_reports(db, &known)?).map_or(Ok(()), |time| forget_imported(db, time))
}

/// Lets `change` edit the records of `job`, and gives its result if it did.
fn edit<T>(
    batch: &Batch<'_>,
    job: JobId,
    touched: &mut Touched,
    change: impl FnOnce(&mut Vec<Recorded>) -> Result<T>,
) -> Result<Option<T>> {
    let (db, before) = (batch.db, batch.recorded(job)?);
    let mut after = before.clone();
    let result = change(&mut after)?;
    if after == before {
        return Ok(None);
    }
    let changed = match before.is_empty() {
        true => after.iter().filter(|one| one.is_imported).map(Recorded::life).reduce(Period::hull),
        false => difference(&in_reports(db, &before)?, &in_reports(db, &after)?),
    };
    touched.imported = changed.into_iter().chain(touched.imported).reduce(Period::hull);
    let lives = before.iter().chain(&after).map(Recorded::life);
    touched.recorded = lives.chain(touched.recorded).reduce(Period::hull);
    if !before.is_empty() {
        rows::delete(db, job)?;
    }
    rows::insert(db, job, &after)?;
    if before.iter().chain(&after).any(|one| one.checkpoint.is_some()) {
        super::read::heed_checkpoints(db, job)?;
    }
    Ok(Some(result))
}
