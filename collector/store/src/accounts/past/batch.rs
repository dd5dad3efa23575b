//! Reads what the ledger holds of many job numbers, with no query for each where it holds nothing.

use roost_core::accounts::past::Recorded;
use roost_model::JobId;

use super::rows;
use crate::error::Result;
use crate::sql::Connection;

const NEXT_RECORDED: &str = "SELECT cluster, proc FROM recorded_attempts
                             WHERE (cluster, proc) >= (?, ?) ORDER BY cluster, proc LIMIT 1";
const NEXT_METERED: &str = "SELECT cluster, proc FROM attempts
                            WHERE (cluster, proc) >= (?, ?) ORDER BY cluster, proc LIMIT 1";

/// Some job numbers, each of which is read before it is written.
pub(super) struct Batch<'a> {
    pub db: &'a Connection,
    may_be_recorded: bool,
    may_be_metered: bool,
}

impl<'a> Batch<'a> {
    /// For any job numbers.
    pub fn any(db: &'a Connection) -> Self {
        Self { db, may_be_recorded: true, may_be_metered: true }
    }

    /// For those of `jobs`, each of which is the attempts of one number.
    pub fn of(db: &'a Connection, jobs: &[&[Recorded]]) -> Result<Self> {
        let mut batch = Self::any(db);
        if let [first, .., last] = jobs
            && jobs.is_sorted_by(|a, b| a[0].job < b[0].job)
        {
            let (first, last) = (first[0].job, last[0].job);
            let holds_any = |sql: &str| -> Result<bool> {
                let next = db.query_first(sql, [first.cluster, first.proc], |row| {
                    Ok(JobId { cluster: row.get(0)?, proc: row.get(1)? })
                })?;
                Ok(next.is_some_and(|next| next <= last))
            };
            batch.may_be_recorded = holds_any(NEXT_RECORDED)?;
            batch.may_be_metered = holds_any(NEXT_METERED)?;
        }
        let queries =
            [(rows::RECORDED, batch.may_be_recorded), (rows::METERED, batch.may_be_metered)];
        for job in jobs.iter().map(|attempts| attempts[0].job) {
            for (sql, _) in queries.into_iter().filter(|&(_, is_needed)| is_needed) {
                db.prepare(sql)?.ask_ahead([job.cluster, job.proc])?;
            }
        }
        Ok(batch)
    }

    /// As [`rows::load`].
    pub fn recorded(&self, job: JobId) -> Result<Vec<Recorded>> {
        if self.may_be_recorded { rows::load(self.db, job) } else { Ok(Vec::new()) }
    }

    /// The agents' attempts of `job`, as records.
    pub fn metered(&self, job: JobId) -> Result<Vec<Recorded>> {
        Ok(if self.may_be_metered { rows::metered(self.db, job)?.1 } else { Vec::new() })
    }
}
