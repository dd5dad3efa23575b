//! Job agreements: one for each job of a submission.

use std::time::Duration;

use roost_core::agreements::policy::Account;
use roost_model::{JobId, NodeName, Timestamp};
use roost_terms::agreement::{AgreementId, JobRange, JobState};
use roost_terms::sla::RECORD_LENGTH;

use super::AgreementBook;
use crate::columns::{Int, int, json, maybe, maybe_json, text, to_json};
use crate::error::Result;
use crate::params;
use crate::sql::{self, Row, Transaction};

/// One job's part in its submission's agreement.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobAgreement {
    pub agreement: AgreementId,
    pub job: JobId,
    /// `None` for a job that needs no worker.
    pub task: Option<String>,
    pub submitted: Timestamp,
    /// From 1. Each change of state or of its account adds one.
    pub version: u32,
    pub state: JobState,
    pub was_held: bool,
    /// Its latest attempt, as the broker saw it.
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub ran: Option<Duration>,
    /// When its energy is next added up.
    pub due: Option<Timestamp>,
    pub account: Option<Account>,
}

impl JobAgreement {
    /// The first version, for a job that is idle and has never run.
    pub fn new(
        agreement: AgreementId,
        job: JobId,
        submitted: Timestamp,
        task: Option<String>,
    ) -> Self {
        let (version, state) = (1, JobState::Idle);
        let (was_held, started, ended, ran, due, account) = Default::default();
        Self {
            agreement,
            job,
            task,
            submitted,
            version,
            state,
            was_held,
            started,
            ended,
            ran,
            due,
            account,
        }
    }
}

macro_rules! select_jobs {
    ($rest:literal) => {
        concat!(
            "SELECT agreement, cluster, proc, task, submitted, version, state, was_held, started,
                 ended, ran, due, account
             FROM job_agreements ",
            $rest
        )
    };
}

fn read(row: &Row<'_>) -> sql::Result<JobAgreement> {
    Ok(JobAgreement {
        agreement: AgreementId::from_number(row.get(0)?),
        job: JobId { cluster: row.get(1)?, proc: row.get(2)? },
        task: row.get(3)?,
        submitted: int(row, 4)?,
        version: row.get(5)?,
        state: text(row, 6)?,
        was_held: row.get(7)?,
        started: maybe(row, 8)?,
        ended: maybe(row, 9)?,
        ran: maybe(row, 10)?,
        due: maybe(row, 11)?,
        account: maybe_json(row, 12)?,
    })
}

pub(super) fn of(db: &Transaction<'_>, agreement: AgreementId) -> Result<Vec<JobAgreement>> {
    let sql = select_jobs!("WHERE agreement = ? ORDER BY cluster, proc");
    db.query_all(sql, [agreement.number()], read)
}

impl AgreementBook<'_> {
    /// In order of number.
    pub fn jobs(&self, agreement: AgreementId) -> Result<Vec<JobAgreement>> {
        of(&self.db, agreement)
    }

    /// The stored jobs of `agreement` in that range.
    pub fn jobs_in(&self, agreement: AgreementId, jobs: JobRange) -> Result<Vec<JobAgreement>> {
        let sql = select_jobs!(
            "WHERE agreement = ? AND cluster = ? AND proc >= ? AND proc <= ? ORDER BY proc"
        );
        let range = params![agreement.number(), jobs.cluster, jobs.first, jobs.last];
        self.db.query_all(sql, range, read)
    }

    /// Ended jobs whose energy is to be added up, those that have waited longest first.
    pub fn jobs_due(&self, now: Timestamp, most: usize) -> Result<Vec<JobAgreement>> {
        let sql = select_jobs!("WHERE due IS NOT NULL AND due <= ? ORDER BY due LIMIT ?");
        self.db.query_all(sql, params![Int(now), most], read)
    }

    /// Adds it, or replaces what was stored of it.
    pub fn save_job(&self, job: &JobAgreement) -> Result<()> {
        self.db.send(
            "INSERT INTO job_agreements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (agreement, cluster, proc) DO UPDATE SET version = excluded.version,
                 state = excluded.state, was_held = excluded.was_held, started = excluded.started,
                 ended = excluded.ended, ran = excluded.ran, due = excluded.due,
                 account = excluded.account",
            params![
                job.agreement.number(),
                job.job.cluster,
                job.job.proc,
                job.task,
                Int(job.submitted),
                job.version,
                job.state.name(),
                job.was_held,
                job.started.map(Int),
                job.ended.map(Int),
                job.ran.map(Int),
                job.due.map(Int),
                job.account.as_ref().map(to_json),
            ],
        )
    }

    /// A user's latest estimates, each with how long the job ran, oldest first.
    pub fn estimates(&self, user: &str) -> Result<Vec<(Duration, Duration)>> {
        let sql = "SELECT record FROM estimates WHERE user_name = ?";
        Ok(self.db.query_first(sql, [user], |row| json(row, 0))?.unwrap_or_default())
    }

    /// Extends the user's [`Self::estimates`].
    pub fn add_estimates(&self, user: &str, new: &[(Duration, Duration)]) -> Result<()> {
        let all = [&self.estimates(user)?, new].concat();
        let kept = to_json(&&all[all.len().saturating_sub(RECORD_LENGTH)..]);
        let sql = "INSERT INTO estimates VALUES (?, ?)
                   ON CONFLICT (user_name) DO UPDATE SET record = excluded.record";
        self.db.run(sql, [user, &kept])
    }

    /// The attempts that run now, but for those of the `booked` agreements: each one's node, cores
    /// and start.
    pub fn unbooked_attempts(
        &self,
        booked: &[AgreementId],
    ) -> Result<Vec<(NodeName, u32, Timestamp)>> {
        let sql =
            "SELECT name, coalesce(cores, 1), started FROM attempts JOIN nodes ON nodes.id = node
             WHERE rolled = 0 AND ended IS NULL AND NOT EXISTS (
                 SELECT 1 FROM clusters
                 WHERE clusters.cluster = attempts.cluster AND clusters.schedd = attempts.schedd
                     AND agreement IN (SELECT value FROM json_each(?)))";
        let booked = sql::list(booked.iter().map(|id| id.number()));
        self.db.query_all(sql, [booked], |row| Ok((text(row, 0)?, row.get(1)?, int(row, 2)?)))
    }
}
