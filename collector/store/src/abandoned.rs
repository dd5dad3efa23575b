//! Closes the attempts whose end no agent is going to report.
//!
//! Each ends as lost where its metering stopped, and its schedd is asked for the true outcome.
//! Should the agent report the end after all, that replaces this.

use roost_model::{AttemptEnd, Exit, Job, Sample, Timestamp};

use crate::NodeId;
use crate::attempts::{self, Stored, select_attempts};
use crate::columns::{Int, maybe};
use crate::error::Result;
use crate::sql::{self, Connection, params};

/// A node that lost its spool finds again what still runs, so the rest has ended. `sample` is
/// about to be stored, and this acts only if it is its stream's first.
pub(crate) fn by_new_stream(
    db: &Connection,
    node: NodeId,
    stream: i64,
    sample: &Sample,
    now: Timestamp,
) -> Result<()> {
    if db.prepare("SELECT 1 FROM spans WHERE stream = ? LIMIT 1")?.exists([stream])? {
        return Ok(());
    }
    let mut open =
        db.prepare(select_attempts!("WHERE node = ? AND ended IS NULL AND started < ?"))?;
    let open = open.query_map(params![node.0, Int(sample.start)], attempts::read)?;
    let mut open: Vec<Stored> = open.collect::<sql::Result<_>>()?;
    open.retain(|stored| sample.shares.iter().all(|share| share.attempt != stored.attempt.id));
    open.into_iter().try_for_each(|stored| close(db, stored, now))
}

/// A job that starts again is no longer running on a node that has gone silent.
pub(crate) fn by_next_attempt(
    db: &Connection,
    job: &Job,
    start: Timestamp,
    now: Timestamp,
) -> Result<()> {
    let mut open = db.prepare(select_attempts!(
        "WHERE cluster = ? AND proc = ? AND schedd = ? AND user_name = ? AND started < ? AND ended IS NULL
             AND (SELECT connected FROM node_status WHERE node_status.node = attempts.node) = 0"
    ))?;
    let key = params![job.id.cluster, job.id.proc, job.schedd, job.user, Int(start)];
    let open: Vec<Stored> = open.query_map(key, attempts::read)?.collect::<sql::Result<_>>()?;
    open.into_iter().try_for_each(|stored| close(db, stored, now))
}

fn close(
    db: &Connection,
    Stored { row, node, mut attempt, .. }: Stored,
    now: Timestamp,
) -> Result<()> {
    let mut metered = db.prepare("SELECT max(until) FROM attempt_energy WHERE attempt = ?")?;
    let at: Timestamp = metered.query_row([row], |row| maybe(row, 0))?.unwrap_or(attempt.start);
    attempt.end = Some(AttemptEnd { at, duration: at.since(attempt.start), exit: Exit::Lost });
    attempts::store(db, node, &attempt, now)
}
