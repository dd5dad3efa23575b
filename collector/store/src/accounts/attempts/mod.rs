//! What is known of each attempt, apart from its energy.

mod runs;

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Exit, Job, JobId, Outcome, Period, QUARTER_HOUR, Sequel,
    Timestamp,
};

use super::{questions, rollups};
use crate::columns::{Int, Text, int, maybe};
use crate::error::Result;
use crate::sql::{self, Connection, OptionalExtension, Row};
use crate::{NodeId, params};

pub(crate) use runs::{place, review};

/// A query whose rows [`read`] understands.
macro_rules! select_attempts {
    ($rest:literal) => {
        concat!(
            "SELECT attempts.id, attempts.node, attempts.attempt, slot, started, schedd, cluster,
                 proc, submitted, user_name, group_name, cores, gpus, ended, duration, exit_kind,
                 exit_value, verdict, first_quarter, last_quarter, rolled, checkpoint,
                 parallel_run, is_retried, is_extra_rank
             FROM attempts ",
            $rest
        )
    };
}
pub(crate) use select_attempts;

pub(crate) struct Stored {
    pub row: i64,
    pub node: NodeId,
    pub attempt: Attempt,
    pub verdict: Option<Outcome>,
    /// The same for all the ranks of one run of a parallel job.
    pub parallel_run: Option<Timestamp>,
    pub is_retried: bool,
    pub is_extra_rank: bool,
    /// The whole quarter-hours that hold its labels and its energy.
    pub quarters: Period,
    /// If it is in the roll-ups, the checkpoint that it has there.
    pub rolled: Option<Option<Timestamp>>,
}

impl Stored {
    /// Its name in the energy and the raw samples.
    pub(crate) fn name(&self) -> AttemptId {
        AttemptId(self.row.cast_unsigned())
    }

    pub(crate) fn outcome(&self) -> Outcome {
        let end = self.attempt.end.as_ref();
        end.map_or(Outcome::Running, |end| self.verdict.unwrap_or(end.exit.into()))
    }
}

pub(crate) fn read(row: &Row<'_>) -> sql::Result<Stored> {
    let job = |schedd| -> sql::Result<Job> {
        let gpus = serde_json::from_str(&row.get::<String>(12)?).map_err(sql::Error::unreadable)?;
        Ok(Job {
            schedd,
            id: JobId { cluster: row.get(6)?, proc: row.get(7)? },
            submitted: maybe(row, 8)?,
            user: row.get(9)?,
            group: row.get(10)?,
            cores: row.get(11)?,
            gpus,
        })
    };
    let end = |at| -> sql::Result<AttemptEnd> {
        let exit = match row.get::<String>(15)?.as_str() {
            "code" => Exit::Code(row.get(16)?),
            "signal" => Exit::Signal(row.get(16)?),
            "interrupted" => Exit::Interrupted,
            _ => Exit::Lost,
        };
        Ok(AttemptEnd { at, duration: int(row, 14)?, exit })
    };
    let attempt = Attempt {
        id: AttemptId(int(row, 2)?),
        slot: row.get(3)?,
        start: int(row, 4)?,
        job: row.get::<Option<String>>(5)?.map(job).transpose()?,
        end: maybe(row, 13)?.map(end).transpose()?,
    };
    let verdict = row.get::<Option<Text<Outcome>>>(17)?.map(|text| text.0);
    let quarters = Period::new(int(row, 18)?, int::<Timestamp>(row, 19)? + QUARTER_HOUR);
    let rolled = row.get::<bool>(20)?.then_some(maybe(row, 21)?);
    Ok(Stored {
        row: row.get(0)?,
        node: NodeId(row.get(1)?),
        attempt,
        verdict,
        parallel_run: maybe(row, 22)?,
        is_retried: row.get(23)?,
        is_extra_rank: row.get(24)?,
        quarters,
        rolled,
    })
}

pub(crate) fn by_row(db: &Connection, row: i64) -> Result<Stored> {
    Ok(db.prepare(select_attempts!("WHERE id = ?"))?.query_row([row], read)?)
}

/// If no record has told of the attempt, all that is known is when it was first metered.
fn find_or_add(db: &Connection, node: NodeId, id: AttemptId, start: Timestamp) -> Result<Stored> {
    let mut query = db.prepare(select_attempts!("WHERE node = ? AND attempt = ?"))?;
    if let Some(stored) = query.query_row(params![node.0, Int(id.0)], read).optional()? {
        return Ok(stored);
    }
    let mut add = db.prepare(
        "INSERT INTO attempts (node, attempt, slot, started, first_quarter, last_quarter)
         VALUES (?1, ?2, '', ?3, ?4, ?4)",
    )?;
    let quarter = start.quarter_hour();
    let row = add.insert(params![node.0, Int(id.0), Int(start), Int(quarter)])?;
    let attempt = Attempt { id, slot: String::new(), start, job: None, end: None };
    let quarters = Period::new(quarter, quarter + QUARTER_HOUR);
    Ok(Stored {
        row,
        node,
        attempt,
        verdict: None,
        parallel_run: None,
        is_retried: false,
        is_extra_rank: false,
        quarters,
        rolled: None,
    })
}

/// Readies an attempt to be charged more, and gives its [`Stored::name`].
pub(crate) fn reopen(
    db: &Connection,
    node: NodeId,
    id: AttemptId,
    start: Timestamp,
) -> Result<AttemptId> {
    let stored = find_or_add(db, node, id, start)?;
    rollups::unroll(db, &stored)?;
    Ok(stored.name())
}

pub(crate) fn note_metered(db: &Connection, name: AttemptId, quarter: Timestamp) -> Result<()> {
    let mut update = db.prepare(
        "UPDATE attempts SET first_quarter = min(first_quarter, ?1),
             last_quarter = max(last_quarter, ?1), is_metered = 1
         WHERE id = ?2",
    )?;
    Ok(update.send(params![Int(quarter), Int(name.0)])?)
}

/// Replaces what was known, except that a job or an end is never forgotten: an agent that lost its
/// spool tells of an attempt again from the beginning.
pub(crate) fn store(db: &Connection, node: NodeId, told: &Attempt, now: Timestamp) -> Result<()> {
    let stored = find_or_add(db, node, told.id, told.start)?;
    let (row, known) = (stored.row, &stored.attempt);
    let job = told.job.as_ref().or(known.job.as_ref());
    // An agent whose spool went back in time takes for lost what it has already seen end.
    let seen = known.end.as_ref().filter(|end| end.exit != Exit::Lost);
    let end = told.end.as_ref().filter(|end| end.exit != Exit::Lost || seen.is_none());
    let end = end.or(known.end.as_ref());
    let is_news = (job, end) != (known.job.as_ref(), known.end.as_ref());
    if !is_news && (told.start, &told.slot) == (known.start, &known.slot) {
        return Ok(());
    }
    rollups::unroll(db, &stored)?;
    let labels = [told.start, end.map_or(told.start, |end| end.at)].map(Timestamp::quarter_hour);
    let quarters = labels.map(|quarter| Period::new(quarter, quarter + QUARTER_HOUR));
    let quarters = quarters.into_iter().fold(stored.quarters, Period::hull);
    let (exit_kind, exit_value) = match end.map(|end| end.exit) {
        Some(Exit::Code(code)) => (Some("code"), Some(code)),
        Some(Exit::Signal(signal)) => (Some("signal"), Some(signal)),
        Some(Exit::Interrupted) => (Some("interrupted"), None),
        Some(Exit::Lost) => (Some("lost"), None),
        None => (None, None),
    };
    let mut update = db.prepare(
        "UPDATE attempts SET slot = ?, started = ?, schedd = ?, cluster = ?, proc = ?,
             submitted = ?, user_name = ?, group_name = ?, cores = ?, gpus = ?, ended = ?,
             duration = ?, exit_kind = ?, exit_value = ?, first_quarter = ?, last_quarter = ?
         WHERE id = ?",
    )?;
    update.send(params![
        told.slot,
        Int(told.start),
        job.map(|job| &job.schedd),
        job.map(|job| job.id.cluster),
        job.map(|job| job.id.proc),
        job.and_then(|job| job.submitted).map(Int),
        job.map(|job| &job.user),
        job.and_then(|job| job.group.as_ref()),
        job.map(|job| job.cores),
        job.map(|job| serde_json::Value::from(job.gpus.clone()).to_string()),
        end.map(|end| Int(end.at)),
        end.map(|end| Int(end.duration)),
        exit_kind,
        exit_value,
        Int(quarters.since),
        Int(quarters.until - QUARTER_HOUR),
        row,
    ])?;
    if let Some(job) = job.filter(|_| is_news) {
        questions::raise(db, row, job, now)?;
        if review(db, job)?.has_overlap {
            questions::raise_running(db, job, now)?;
        }
    }
    Ok(())
}

/// Takes the schedd's word for why an attempt ended. Its job is then due a [`review`].
pub(crate) fn judge(
    db: &Connection,
    stored: &Stored,
    verdict: Outcome,
    sequel: Option<Sequel>,
) -> Result<()> {
    if stored.outcome() != verdict {
        rollups::unroll(db, stored)?;
    }
    let sequel = sequel.map(|sequel| match sequel {
        Sequel::Retry => "retry",
        Sequel::Resume => "resume",
    });
    let mut update = db.prepare("UPDATE attempts SET verdict = ?, sequel = ? WHERE id = ?")?;
    Ok(update.send(params![verdict.name(), sequel, stored.row])?)
}

impl crate::Ledger {
    /// One more than the highest cluster number that the ledger has of `schedd`.
    pub fn next_cluster(&self, schedd: &str) -> Result<u32> {
        let sql = "SELECT coalesce(max(cluster), 0) + 1 FROM attempts WHERE schedd = ?";
        Ok(self.db.query_row(sql, [schedd], |row| row.get(0))?)
    }
}
