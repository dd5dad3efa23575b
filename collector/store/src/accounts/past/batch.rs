//! Works out what becomes of the records of many job numbers, and writes that, in few statements.

use std::hash::{Hash, Hasher};

use roost_core::accounts::past::{self, Recorded};
use roost_model::{JobId, Period};

use super::rows;
use crate::LedgerError;
use crate::accounts::rollups::pack;
use crate::error::Result;
use crate::sql::Connection;

const NEXT_RECORDED: &str = "SELECT cluster, proc FROM recorded_attempts
                             WHERE (cluster, proc) >= (?, ?) ORDER BY cluster, proc LIMIT 1";
const NEXT_METERED: &str = "SELECT cluster, proc FROM attempts
                            WHERE (cluster, proc) >= (?, ?) ORDER BY cluster, proc LIMIT 1";

/// A change to the records of one job number.
pub(crate) struct Edit {
    job: JobId,
    pub before: Vec<Recorded>,
    after: Vec<Recorded>,
    /// The agents' attempts of that number.
    metered: Vec<Recorded>,
}

impl Edit {
    /// The time of all its records, before and after.
    pub fn time(&self) -> Option<Period> {
        self.before.iter().chain(&self.after).map(Recorded::life).reduce(Period::hull)
    }

    /// Only that of the imported attempts which are not the same in reports afterwards.
    pub fn time_in_reports(&self) -> Option<Period> {
        if self.before.is_empty() {
            let imported = self.after.iter().filter(|one| one.is_imported);
            return imported.map(Recorded::life).reduce(Period::hull);
        }
        let [before, after] =
            [&self.before, &self.after].map(|all| in_reports(all.clone(), &self.metered));
        difference(before, after)
    }

    /// The imported attempts that are in reports afterwards.
    pub fn into_reported(self) -> Vec<Recorded> {
        in_reports(self.after, &self.metered)
    }

    /// Hashes its job, and what it leaves in reports unless that follows from the import alone. So
    /// an import whose hash is that of its trial has done just what the trial did.
    pub fn hash_into(&self, hasher: &mut impl Hasher) {
        self.job.hash(hasher);
        if !self.before.is_empty() || !self.metered.is_empty() {
            pack(&in_reports(self.after.clone(), &self.metered)).hash(hasher);
        }
    }
}

/// The imported attempts among `known` that are in reports.
pub(super) fn in_reports(known: Vec<Recorded>, metered: &[Recorded]) -> Vec<Recorded> {
    if !known.iter().any(|one| one.is_imported) {
        return Vec::new();
    }
    let mut all = past::resolve(known, metered).unmetered;
    all.retain(|one| one.is_imported);
    all
}

/// The time in which two lists of imported attempts are not alike in reports. Those depend on
/// whether an attempt names its files, and not on which they are.
pub(super) fn difference(mut before: Vec<Recorded>, mut after: Vec<Recorded>) -> Option<Period> {
    let mut any = None;
    for one in before.iter_mut().chain(&mut after) {
        one.sources.truncate(1);
        one.sources.iter_mut().for_each(|source| *source = *any.get_or_insert(*source));
    }
    let gone = before.iter().filter(|one| !after.contains(one));
    gone.chain(after.iter().filter(|one| !before.contains(one)))
        .map(Recorded::life)
        .reduce(Period::hull)
}

/// Gives `change` the ledger's records of each job number in `attempts`, which are in order, with
/// the new ones and the agents'. Where it alters them, `take` is given that and its result.
pub(super) fn edit<T>(
    db: &Connection,
    attempts: &[Recorded],
    change: &mut impl FnMut(&mut Vec<Recorded>, &[Recorded], &[Recorded]) -> T,
    mut take: impl FnMut(Edit, T) -> Result<()>,
) -> Result<()> {
    let jobs = attempts.chunk_by(|a, b| a.job == b.job);
    // Where the ledger holds nothing in their range, no job needs a query of its own.
    let may_hold = |next: &str, of_job: &str| -> Result<bool> {
        let ends = attempts.first().zip(attempts.last());
        let Some((first, last)) = ends.filter(|(a, b)| a.job < b.job) else { return Ok(true) };
        let next = db.query_first(next, [first.job.cluster, first.job.proc], |row| {
            Ok(JobId { cluster: row.get(0)?, proc: row.get(1)? })
        })?;
        let may_hold = next.is_some_and(|next| next <= last.job);
        let mut query = db.prepare(of_job)?;
        for job in jobs.clone().map(|new| new[0].job).take_while(|_| may_hold) {
            query.ask_ahead([job.cluster, job.proc])?;
        }
        Ok(may_hold)
    };
    if !attempts.is_sorted_by_key(|one| one.job) {
        return Err(LedgerError::Refused("the attempts are not in order of job number".into()));
    }
    let may_be_recorded = may_hold(NEXT_RECORDED, rows::RECORDED)?;
    let may_be_metered = may_hold(NEXT_METERED, rows::METERED)?;
    for new in jobs {
        let job = new[0].job;
        let before = if may_be_recorded { rows::load(db, job)? } else { Vec::new() };
        let metered = if may_be_metered { rows::metered(db, job)?.1 } else { Vec::new() };
        let mut after = before.clone();
        let result = change(&mut after, new, &metered);
        if after != before {
            take(Edit { job, before, after, metered }, result)?;
        }
    }
    Ok(())
}

/// Makes `edits`, no two of which are of one job number.
pub(super) fn write(db: &Connection, edits: &[Edit]) -> Result<()> {
    let replaced = edits.iter().filter(|edit| !edit.before.is_empty());
    rows::delete(db, replaced.map(|edit| edit.job))?;
    rows::insert(db, edits.iter().flat_map(|edit| &edit.after))?;
    for edit in edits.iter().filter(|edit| !edit.metered.is_empty()) {
        if edit.before.iter().chain(&edit.after).any(|one| one.checkpoint.is_some()) {
            super::read::heed_checkpoints(db, edit.job)?;
        }
    }
    Ok(())
}
