//! Takes in news of an attempt, from its agent or from its schedd.

use roost_model::{
    Attempt, AttemptId, Details, Exit, Job, Outcome, Period, QUARTER_HOUR, Sequel, Timestamp,
};

use super::runs::{review_with, unroll_namesakes};
use super::stored::{Stored, read, select_attempts, unroll};
use crate::accounts::past::heeding_imports;
use crate::columns::Int;
use crate::error::Result;
use crate::sql::Connection;
use crate::{NodeId, params};

const INSERT: &str =
    "INSERT INTO attempts (slot, started, schedd, cluster, proc, submitted, user_name, group_name,
         cores, gpus, ended, duration, exit_kind, exit_value, first_quarter, last_quarter, node,
         attempt)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const UPDATE: &str =
    "UPDATE attempts SET slot = ?, started = ?, schedd = ?, cluster = ?, proc = ?, submitted = ?,
         user_name = ?, group_name = ?, cores = ?, gpus = ?, ended = ?, duration = ?, exit_kind = ?,
         exit_value = ?, first_quarter = ?, last_quarter = ?
     WHERE node = ? AND attempt = ?";

fn find(db: &Connection, node: NodeId, id: AttemptId) -> Result<Option<Stored>> {
    db.query_first(
        select_attempts!("WHERE node = ? AND attempt = ?"),
        params![node.0, Int(id.0)],
        read,
    )
}

/// If no record has told of the attempt, all that is known is when it was first metered.
fn find_or_add(db: &Connection, node: NodeId, id: AttemptId, start: Timestamp) -> Result<Stored> {
    if let Some(stored) = find(db, node, id)? {
        return Ok(stored);
    }
    let sql = "INSERT INTO attempts (node, attempt, slot, started, first_quarter, last_quarter)
               VALUES (?1, ?2, '', ?3, ?4, ?4)";
    let quarter = start.quarter_hour();
    let row = db.insert(sql, params![node.0, Int(id.0), Int(start), Int(quarter)])?;
    Ok(blank(row, node, id, start))
}

fn blank(row: i64, node: NodeId, id: AttemptId, start: Timestamp) -> Stored {
    let attempt = Attempt { id, slot: String::new(), start, job: None, end: None };
    let quarter = start.quarter_hour();
    let quarters = Period::new(quarter, quarter + QUARTER_HOUR);
    Stored {
        row,
        node,
        attempt,
        details: Details::default(),
        schedd_outcome: None,
        parallel_run: None,
        is_retried: false,
        is_extra_rank: false,
        quarters,
        rolled: None,
    }
}

/// Readies an attempt to be charged more, and gives its [`Stored::name`].
pub(crate) fn reopen(
    db: &Connection,
    node: NodeId,
    id: AttemptId,
    start: Timestamp,
) -> Result<AttemptId> {
    let stored = find_or_add(db, node, id, start)?;
    unroll(db, &stored)?;
    Ok(stored.name())
}

pub(crate) fn note_metered(db: &Connection, name: AttemptId, quarter: Timestamp) -> Result<()> {
    let sql = "UPDATE attempts SET first_quarter = min(first_quarter, ?1),
                   last_quarter = max(last_quarter, ?1), is_metered = 1
               WHERE id = ?2";
    db.send_for(name.0.cast_signed(), sql, params![Int(quarter), Int(name.0)])
}

/// What [`detail`] needs to know of an attempt, until anything else is written.
pub(crate) struct Noted {
    stored: Stored,
    /// False if no other attempt of its job can be running.
    pub may_overlap: bool,
}

/// Replaces what was known, except that a job or an end is never forgotten: an agent that lost its
/// spool tells of an attempt again from the beginning.
pub(crate) fn store(
    db: &Connection,
    node: NodeId,
    told: &Attempt,
    now: Timestamp,
) -> Result<Noted> {
    let found = find(db, node, told.id)?;
    let is_new = found.is_none();
    let stored = found.unwrap_or_else(|| blank(0, node, told.id, told.start));
    let (mut row, known) = (stored.row, &stored.attempt);
    let job = told.job.as_ref().or(known.job.as_ref());
    // An agent whose spool went back in time takes for lost what it has already seen end.
    let seen = known.end.as_ref().filter(|end| end.exit != Exit::Lost);
    let end = told.end.as_ref().filter(|end| end.exit != Exit::Lost || seen.is_none());
    let end = end.or(known.end.as_ref());
    let is_news = (job, end) != (known.job.as_ref(), known.end.as_ref());
    if !is_new && !is_news && (told.start, &told.slot) == (known.start, &known.slot) {
        return Ok(Noted { stored, may_overlap: true });
    }
    unroll(db, &stored)?;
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
    let update = || {
        let values = params![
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
            node.0,
            Int(told.id.0),
        ];
        if is_new { db.insert(INSERT, values).map(|id| row = id) } else { db.send(UPDATE, values) }
    };
    let (new, old) = (job.map(|job| job.id), known.job.as_ref().map(|job| job.id));
    heeding_imports(db, old.filter(|_| old != new), || heeding_imports(db, new, update))?;
    if let Some((old, new)) = known.job.as_ref().zip(job)
        && ((old.id, old.submitted, known.start) != (new.id, new.submitted, told.start)
            || (&old.schedd, &old.user) != (&new.schedd, &new.user))
    {
        unroll_namesakes(db, old)?;
        unroll_namesakes(db, new)?;
    }
    let mut may_overlap = true;
    if let Some(job) = job.filter(|_| is_news) {
        if stored.schedd_outcome.is_some() {
            db.send("UPDATE attempts SET verdict = NULL, sequel = NULL WHERE id = ?", [row])?;
        }
        raise(db, row, job, now)?;
        may_overlap = review_with(db, job, known.job.is_none().then_some(row))?;
        if may_overlap {
            raise_running(db, job, now)?;
        }
    }
    Ok(Noted { stored: Stored { row, quarters, rolled: None, ..stored }, may_overlap })
}

/// Forgets nothing that was known. A full spool may have dropped all else of the attempt.
/// The record `before` is nearly always of the same attempt, which then needs no looking up.
pub(crate) fn detail(
    db: &Connection,
    node: NodeId,
    (id, told): (AttemptId, &Details),
    before: Option<Noted>,
) -> Result<()> {
    let noted = before.map(|noted| noted.stored).filter(|stored| stored.attempt.id == id);
    let Some(stored) = noted.map_or_else(|| find(db, node, id), |it| Ok(Some(it)))? else {
        return Ok(());
    };
    let all = told.clone().or(stored.details.clone());
    if all == stored.details {
        return Ok(());
    }
    unroll(db, &stored)?;
    db.send(
        "UPDATE attempts SET project = ?, group_user = ?, memory_mib = ?, memory_used_mib = ?,
             gpus_used = ?, node_mib_per_core = ?
         WHERE id = ?",
        params![
            all.project,
            all.group_user,
            all.footprint.memory_mib,
            all.footprint.memory_used_mib,
            all.footprint.gpus_used,
            all.footprint.node_mib_per_core,
            stored.row,
        ],
    )
}

/// Takes the schedd's word for why an attempt ended. Its job is then due a review.
pub(crate) fn judge(
    db: &Connection,
    stored: &Stored,
    outcome: Outcome,
    sequel: Option<Sequel>,
) -> Result<()> {
    if stored.outcome() != outcome {
        unroll(db, stored)?;
    }
    let sequel = sequel.map(|sequel| match sequel {
        Sequel::Retry => "retry",
        Sequel::Resume => "resume",
    });
    let sql = "UPDATE attempts SET verdict = ?, sequel = ? WHERE id = ?";
    db.send(sql, params![outcome.name(), sequel, stored.row])
}

impl crate::Ledger {
    /// One more than the highest cluster number that the ledger has of `schedd`.
    pub fn next_cluster(&self, schedd: &str) -> Result<u32> {
        let sql = "SELECT coalesce(max(cluster), 0) + 1 FROM attempts WHERE schedd = ?";
        self.db.query_value(sql, [schedd])
    }
}

/// Takes note of news of the attempt in `row`. It puts in question that attempt, and the earlier
/// ones and fellow ranks that have no outcome from the schedd, which may have one by now.
fn raise(db: &Connection, row: i64, job: &Job, now: Timestamp) -> Result<()> {
    let sql =
        "INSERT INTO questions SELECT id, ?1, ?1, 0 FROM attempts
         WHERE cluster = ?2 AND proc = ?3 AND schedd = ?4 AND user_name = ?5
             AND (started <= (SELECT started FROM attempts WHERE id = ?6) OR parallel_run IS NOT NULL)
             AND ended IS NOT NULL AND verdict IS NULL
         ON CONFLICT (attempt) DO UPDATE SET raised = ?1, due = ?1, round = questions.round + 1";
    db.send(sql, params![Int(now), job.id.cluster, job.id.proc, job.schedd, job.user, row])
}

/// Puts in question the running attempts of `job` that are not known to be ranks.
fn raise_running(db: &Connection, job: &Job, now: Timestamp) -> Result<()> {
    let sql = "INSERT INTO questions SELECT id, ?1, ?1, 0 FROM attempts
               WHERE cluster = ?2 AND proc = ?3 AND schedd = ?4 AND user_name = ?5
                   AND ended IS NULL AND parallel_run IS NULL
               ON CONFLICT (attempt) DO NOTHING";
    db.send(sql, params![Int(now), job.id.cluster, job.id.proc, job.schedd, job.user])
}
