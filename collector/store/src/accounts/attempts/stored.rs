//! An attempt's row.

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Details, Exit, Footprint, Job, JobId, Outcome, Period,
    QUARTER_HOUR, Timestamp,
};

use crate::NodeId;
use crate::accounts::stale;
use crate::columns::{Int, Text, int, json, maybe};
use crate::error::Result;
use crate::sql::{self, Connection, Row};

/// A query whose rows [`read`] understands.
macro_rules! select_attempts {
    ($rest:literal) => {
        concat!(
            "SELECT attempts.id, attempts.node, attempts.attempt, slot, started, schedd, cluster,
                 proc, submitted, user_name, group_name, cores, gpus, ended, duration, exit_kind,
                 exit_value, verdict, first_quarter, last_quarter, rolled, checkpoint,
                 parallel_run, is_retried, is_extra_rank,
                 project, group_user, memory_mib, memory_used_mib, gpus_used, node_mib_per_core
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
    pub details: Details,
    /// The schedd's word, which overrides the worker's exit.
    pub schedd_outcome: Option<Outcome>,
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
        end.map_or(Outcome::Running, |end| self.schedd_outcome.unwrap_or(end.exit.into()))
    }
}

pub(crate) fn read(row: &Row<'_>) -> sql::Result<Stored> {
    let job = |schedd| -> sql::Result<Job> {
        Ok(Job {
            schedd,
            id: JobId { cluster: row.get(6)?, proc: row.get(7)? },
            submitted: maybe(row, 8)?,
            user: row.get(9)?,
            group: row.get(10)?,
            cores: row.get(11)?,
            gpus: json(row, 12)?,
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
    let schedd_outcome = row.get::<Option<Text<Outcome>>>(17)?.map(|text| text.0);
    let quarters = Period::new(int(row, 18)?, int::<Timestamp>(row, 19)? + QUARTER_HOUR);
    let rolled = row.get::<bool>(20)?.then_some(maybe(row, 21)?);
    Ok(Stored {
        row: row.get(0)?,
        node: NodeId(row.get(1)?),
        attempt,
        details: details(row, 25)?,
        schedd_outcome,
        parallel_run: maybe(row, 22)?,
        is_retried: row.get(23)?,
        is_extra_rank: row.get(24)?,
        quarters,
        rolled,
    })
}

/// From six columns, which are in the order of its fields.
pub(crate) fn details(row: &Row<'_>, first: usize) -> sql::Result<Details> {
    let footprint = Footprint {
        memory_mib: row.get(first + 2)?,
        memory_used_mib: row.get(first + 3)?,
        gpus_used: row.get(first + 4)?,
        node_mib_per_core: row.get(first + 5)?,
    };
    Ok(Details { project: row.get(first)?, group_user: row.get(first + 1)?, footprint })
}

pub(crate) fn by_row(db: &Connection, row: i64) -> Result<Stored> {
    Ok(db.prepare(select_attempts!("WHERE id = ?"))?.query_row([row], read)?)
}

/// Takes an attempt out of the roll-ups. This must come before any change to what it is charged.
pub(crate) fn unroll(db: &Connection, stored: &Stored) -> Result<()> {
    stale::forget(db, stored.quarters)?;
    if stored.rolled.is_none() {
        return Ok(());
    }
    let Period { since, until } = stored.quarters;
    db.execute("DELETE FROM rollups WHERE since < ? AND until > ?", [Int(until), Int(since)])?;
    db.execute("UPDATE attempts SET rolled = 0, checkpoint = NULL WHERE id = ?", [stored.row])?;
    db.run("UPDATE upkeep SET revision = revision + 1", [])
}
