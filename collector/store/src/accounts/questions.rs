//! The queue of attempts about which their schedds are still to be asked.

use std::collections::BTreeMap;

use roost_model::{Attempt, AttemptEnd, Job, NodeName, Outcome, Sequel, Timestamp};

use super::attempts::{self, Stored};
use crate::columns::{Int, int, maybe, text};
use crate::error::Result;
use crate::sql::{self, Connection};
use crate::{Ledger, LedgerError, nodes, params};

/// One asking about one attempt. Later news makes an answer to it void.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QuestionId {
    attempt: i64,
    round: i64,
}

/// Why did this attempt end, and is it a rank of a parallel job?
#[derive(Debug, Clone, PartialEq)]
pub struct Question {
    pub id: QuestionId,
    /// When the collector heard the news that raised it.
    pub raised: Timestamp,
    pub node: NodeName,
    /// HTCondor's name for the node.
    pub machine: Option<String>,
    pub slot: String,
    pub start: Timestamp,
    pub job: Job,
    /// `None` for one that runs at the same time as another of its job.
    pub end: Option<AttemptEnd>,
    /// When the job's next attempt started.
    pub next_start: Option<Timestamp>,
}

/// What to do with a [`Question`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Outcome(Outcome),
    /// It completed, and its job went back to the queue.
    Requeued(Sequel),
    AskAgainAt(Timestamp),
    /// The worker's outcome stands, unless the job runs again.
    Close,
}

impl Ledger {
    /// The schedds that have a question due.
    pub fn schedds_to_ask(&self, now: Timestamp) -> Result<Vec<String>> {
        let sql =
            "SELECT schedd FROM questions CROSS JOIN attempts ON attempts.id = questions.attempt
             WHERE due <= ? GROUP BY schedd ORDER BY min(due)";
        self.db.query_all(sql, [Int(now)], |row| row.get(0))
    }

    /// Up to `limit` due questions for `schedd`, the newest first, so that a backlog delays no
    /// attempt that has just ended.
    pub fn questions(&self, schedd: &str, now: Timestamp, limit: usize) -> Result<Vec<Question>> {
        let mut due = self.db.prepare(
            "SELECT attempts.id, raised, name, facts, round,
                 (SELECT min(started) FROM attempts AS next
                  WHERE (next.cluster, next.proc, next.schedd, next.user_name)
                          = (attempts.cluster, attempts.proc, attempts.schedd, attempts.user_name)
                      AND next.started > attempts.started
                      AND coalesce(next.submitted = attempts.submitted, TRUE))
             FROM questions CROSS JOIN attempts ON attempts.id = questions.attempt
                 CROSS JOIN nodes ON nodes.id = attempts.node
             WHERE due <= ? AND schedd = ? ORDER BY raised DESC LIMIT ?",
        )?;
        let question = |row: &sql::Row<'_>| -> Result<Question> {
            let id = QuestionId { attempt: row.get(0)?, round: row.get(4)? };
            let mut attempt = attempts::by_row(&self.db, id.attempt)?.attempt;
            let job = attempt.job.take().ok_or_else(|| {
                LedgerError::Damaged("a question is about an attempt with no job".into())
            })?;
            let (raised, node, machine) = (int(row, 1)?, text(row, 2)?, nodes::machine(row, 3)?);
            let (Attempt { slot, start, end, .. }, next_start) = (attempt, maybe(row, 5)?);
            Ok(Question { id, raised, node, machine, slot, start, job, end, next_start })
        };
        due.query_and_then(params![Int(now), schedd, limit], question)?.collect()
    }

    /// Takes the schedd's word for the run of a parallel job that each of these is a rank of.
    pub fn join_ranks(&mut self, ranks: &[(QuestionId, Timestamp)]) -> Result<()> {
        self.change_attempts(ranks, |db, _, stored, run| {
            if stored.parallel_run == Some(run) {
                return Ok(false);
            }
            let sql = "UPDATE attempts SET parallel_run = ? WHERE id = ?";
            db.send(sql, params![Int(run), stored.row])?;
            Ok(true)
        })
    }

    /// Applies them in one commit, except those whose questions have been raised again.
    pub fn answer(&mut self, answers: &[(QuestionId, Answer)]) -> Result<()> {
        self.change_attempts(answers, |db, QuestionId { attempt, round }, stored, answer| {
            let sql = "SELECT 1 FROM questions WHERE attempt = ? AND round = ?";
            if !db.exists(sql, [attempt, round])? {
                return Ok(false);
            }
            match answer {
                Answer::Outcome(outcome) => attempts::judge(db, stored, outcome, None)?,
                Answer::Requeued(why) => {
                    attempts::judge(db, stored, Outcome::Completed, Some(why))?
                }
                Answer::AskAgainAt(due) => {
                    let sql = "UPDATE questions SET due = ? WHERE attempt = ?";
                    db.send(sql, params![Int(due), attempt])?;
                    return Ok(false);
                }
                Answer::Close => {}
            }
            db.send("DELETE FROM questions WHERE attempt = ?", [attempt])?;
            Ok(answer != Answer::Close && answer != Answer::Outcome(stored.outcome()))
        })
    }

    /// `change` says whether it told anything new of the attempt, whose job is then reviewed.
    fn change_attempts<T: Copy>(
        &mut self,
        news: &[(QuestionId, T)],
        change: impl Fn(&Connection, QuestionId, &Stored, T) -> Result<bool>,
    ) -> Result<()> {
        let tx = self.write()?;
        let mut jobs = BTreeMap::new();
        for &(id, told) in news {
            let stored = attempts::by_row(&tx, id.attempt)?;
            if change(&tx, id, &stored, told)?
                && let Some(job) = stored.attempt.job
            {
                jobs.insert((job.id, job.schedd.clone(), job.user.clone()), job);
            }
        }
        for job in jobs.values() {
            attempts::review(&tx, job)?;
        }
        Ok(tx.commit()?)
    }
}
