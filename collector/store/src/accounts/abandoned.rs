//! Closes the attempts whose end no agent is going to report.
//!
//! Each ends as lost where its metering stopped, and its schedd is asked for the true outcome.
//! Should the agent report the end after all, that replaces this.

use std::time::Duration;

use roost_model::{AttemptEnd, Exit, Job, Sample, Timestamp};

use super::attempts::{self, Stored, select_attempts};
use super::reader;
use crate::columns::Int;
use crate::error::Result;
use crate::sql::Connection;
use crate::{NodeId, params};

/// Longer than any outage of an agent under which a job can be expected to run on.
const LONGEST_SILENCE: Duration = Duration::from_secs(7 * 24 * 3600);

impl crate::Ledger {
    /// Closes the attempts of the nodes that seem to have gone for good. Says how many.
    pub fn close_abandoned(&mut self, now: Timestamp) -> Result<usize> {
        let open = |db: &Connection| -> Result<Vec<Stored>> {
            let sql = select_attempts!(
                "WHERE node IN (SELECT node FROM node_status WHERE last_seen < ?)
                     AND rolled = 0 AND ended IS NULL"
            );
            db.query_all(sql, [Int(now - LONGEST_SILENCE)], attempts::read)
        };
        // Nearly always there are none, and the search need not hold up other writers.
        if open(&self.db)?.is_empty() {
            return Ok(0);
        }
        let tx = self.write()?;
        let abandoned = open(&tx)?;
        let count = abandoned.len();
        abandoned.into_iter().try_for_each(|stored| close(&tx, stored, now))?;
        tx.commit()?;
        Ok(count)
    }
}

/// `sample` follows a hole in the node's records, as from a lost spool or a restored ledger, and is
/// about to be stored. It names all that still runs, so the rest has ended.
pub(crate) fn by_new_stream(
    db: &Connection,
    node: NodeId,
    sample: &Sample,
    now: Timestamp,
) -> Result<()> {
    let sql = select_attempts!("WHERE node = ? AND rolled = 0 AND ended IS NULL AND started < ?");
    let mut open: Vec<Stored> =
        db.query_all(sql, params![node.0, Int(sample.start)], attempts::read)?;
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
    let sql = select_attempts!(
        "WHERE cluster = ? AND proc = ? AND schedd = ? AND user_name = ? AND started < ? AND ended IS NULL
             AND (SELECT connected FROM node_status WHERE node_status.node = attempts.node) = 0"
    );
    let key = params![job.id.cluster, job.id.proc, job.schedd, job.user, Int(start)];
    let open: Vec<Stored> = db.query_all(sql, key, attempts::read)?;
    open.into_iter().try_for_each(|stored| close(db, stored, now))
}

fn close(db: &Connection, stored: Stored, now: Timestamp) -> Result<()> {
    let metered = reader::pieces(db, stored.node, std::slice::from_ref(&stored))?;
    let Stored { node, mut attempt, .. } = stored;
    let ends = metered.values().flatten().map(|piece| piece.extent.until);
    let at = ends.max().unwrap_or(attempt.start);
    attempt.end = Some(AttemptEnd { at, duration: at.since(attempt.start), exit: Exit::Lost });
    attempts::store(db, node, &attempt, now).map(drop)
}
