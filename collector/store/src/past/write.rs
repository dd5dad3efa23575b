//! Takes in HTCondor's records. Doing so again, in whole or in part, changes nothing.

use std::time::{Duration, Instant};

use roost_core::past::{self, Recorded, Tally};
use roost_model::JobId;

use super::rows;
use crate::error::Result;
use crate::sql::{Connection, OptionalExtension, params};
use crate::{Author, Store, pricing, rollups};

/// A running collector waits for each commit.
const LONGEST_COMMIT: Duration = Duration::from_millis(250);
const JOBS_PER_BATCH: usize = 250;
/// SQLite has no queue for its lock, so a long import leaves it free for this long between commits.
const TURN: Duration = Duration::from_millis(30);

impl Store {
    /// Merges `attempts`, which are in order of job number, into the ledger. If that changes it,
    /// the log names `source`.
    pub fn import(&mut self, attempts: &[Recorded], source: &str, by: &Author) -> Result<Tally> {
        let mut tally = Tally::default();
        self.change_jobs(attempts, by, |db, known, new| {
            tally += past::merge(known, new, &rows::metered(db, new[0].job)?.1);
            let Tally { added, detailed, .. } = tally;
            Ok(format!("imported {source}: attempts added {added}, given more detail {detailed}"))
        })?;
        Ok(tally)
    }

    /// Undoes the import of `attempts`, and says of how many.
    pub fn withdraw(&mut self, attempts: &[Recorded], source: &str, by: &Author) -> Result<u64> {
        let mut count = 0;
        self.change_jobs(attempts, by, |_, known, unwanted| {
            count += past::withdraw(known, unwanted);
            Ok(format!("removed the import of {source}: attempts {count}"))
        })?;
        Ok(count)
    }

    /// `change` says what has been done so far. One entry of the log keeps up with the commits, so
    /// that it is true of an import that was interrupted too.
    fn change_jobs(
        &mut self,
        attempts: &[Recorded],
        by: &Author,
        mut change: impl FnMut(&Connection, &mut Vec<Recorded>, &[Recorded]) -> Result<String>,
    ) -> Result<()> {
        let jobs: Vec<&[Recorded]> = attempts.chunk_by(|a, b| a.job == b.job).collect();
        let mut entry = None;
        let mut batches = jobs.chunks(JOBS_PER_BATCH).peekable();
        while batches.peek().is_some() {
            let tx = self.write()?;
            let (mut done, began) = (None, Instant::now());
            for batch in batches.by_ref() {
                batch.iter().try_for_each(|new| rows::ask_ahead(&tx, new[0].job))?;
                for new in batch {
                    done = edit(&tx, new[0].job, |known| change(&tx, known, new))?.or(done);
                }
                if began.elapsed() >= LONGEST_COMMIT {
                    break;
                }
            }
            match (done, entry) {
                (None, _) => {}
                (Some(done), None) => {
                    pricing::log(&tx, by, &done)?;
                    entry = Some(pricing::revision(&tx)?);
                }
                (Some(done), Some(id)) => {
                    tx.execute("UPDATE changes SET what = ? WHERE id = ?", params![done, id])?;
                }
            }
            tx.commit()?;
            if batches.peek().is_some() {
                std::thread::sleep(TURN);
            }
        }
        Ok(())
    }

    /// Merges what a schedd told of `attempts`, which are in order of job number.
    pub fn hear(&mut self, attempts: &[Recorded]) -> Result<()> {
        let tx = self.write()?;
        for new in attempts.chunk_by(|a, b| a.job == b.job) {
            let (_, metered) = rows::metered(&tx, new[0].job)?;
            edit(&tx, new[0].job, |known| Ok(past::merge(known, new, &metered)))?;
        }
        Ok(tx.commit()?)
    }

    /// How far the records of `schedd` have been read.
    pub fn bookmark(&self, schedd: &str) -> Result<Option<String>> {
        let sql = "SELECT bookmark FROM schedd_bookmarks WHERE schedd = ?";
        Ok(self.db.query_row(sql, [schedd], |row| row.get(0)).optional()?)
    }

    pub fn set_bookmark(&mut self, schedd: &str, bookmark: &str) -> Result<()> {
        let sql = "INSERT INTO schedd_bookmarks VALUES (?, ?)
                   ON CONFLICT (schedd) DO UPDATE SET bookmark = excluded.bookmark";
        let tx = self.write()?;
        tx.execute(sql, [schedd, bookmark])?;
        Ok(tx.commit()?)
    }
}

/// Lets `change` edit the records of `job`, and gives its result if it did.
fn edit<T>(
    db: &Connection,
    job: JobId,
    change: impl FnOnce(&mut Vec<Recorded>) -> Result<T>,
) -> Result<Option<T>> {
    let before = rows::load(db, job)?;
    let mut after = before.clone();
    let result = change(&mut after)?;
    if after == before {
        return Ok(None);
    }
    rows::replace(db, job, &after)?;
    if before.iter().chain(&after).any(|one| one.checkpoint.is_some()) {
        rollups::heed_checkpoints(db, job)?;
    }
    Ok(Some(result))
}
