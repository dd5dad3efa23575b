//! Places an attempt among those of its job: its number, whether it was retried, and whether it
//! is one of several ranks.

use roost_core::accounts::{Namesake, Place, places, standings};
use roost_model::{Job, Timestamp};

use super::stored::{by_row, unroll};
use crate::columns::{int, maybe};
use crate::error::Result;
use crate::params;
use crate::sql::Connection;

struct Member {
    row: i64,
    is_completed: bool,
    sequel: Option<String>,
    is_retried: bool,
    is_extra_rank: bool,
}

const NAMESAKES: &str =
    "SELECT id, started, ended, submitted, parallel_run, sequel, is_retried, is_extra_rank,
         CASE WHEN coalesce(verdict, exit_kind) IN ('completed', 'code', 'signal') THEN 1 ELSE 0 END
     FROM attempts
     WHERE cluster = ? AND proc = ? AND schedd = ? AND user_name = ? ORDER BY started, id";

/// The attempts that share the schedd, the number and the user of `job`, in order of start.
fn namesakes(db: &Connection, job: &Job) -> Result<(Vec<Member>, Vec<Namesake>)> {
    db.query_all(NAMESAKES, params![job.id.cluster, job.id.proc, job.schedd, job.user], |row| {
        let member = Member {
            row: row.get(0)?,
            sequel: row.get(5)?,
            is_retried: row.get(6)?,
            is_extra_rank: row.get(7)?,
            is_completed: row.get(8)?,
        };
        let (start, end) = (int(row, 1)?, maybe(row, 2)?);
        let (submitted, parallel_run) = (maybe(row, 3)?, maybe(row, 4)?);
        Ok((member, Namesake { start, end, submitted, parallel_run }))
    })
}

/// Which job the attempt in each row belongs to, and which of its attempts it is.
pub(crate) fn places_of(db: &Connection, all: &[(i64, &Job)]) -> Result<Vec<Option<Place>>> {
    let mut query = db.prepare(NAMESAKES)?;
    for (_, job) in all {
        query.ask_ahead(params![job.id.cluster, job.id.proc, job.schedd, job.user])?;
    }
    drop(query);
    let place = |&(row, job): &(i64, &Job)| {
        let (members, namesakes) = namesakes(db, job)?;
        let mut placed = members.iter().zip(places(&namesakes));
        Ok(placed.find(|(member, _)| member.row == row).map(|(_, place)| place))
    };
    all.iter().map(place).collect()
}

/// Items say when their job was submitted, which a change to one of its attempts can change for
/// the others. This must go with any such change to which job it is of, or to when it started.
pub(super) fn unroll_namesakes(db: &Connection, job: &Job) -> Result<()> {
    namesakes(db, job)?.0.iter().try_for_each(|member| unroll(db, &by_row(db, member.row)?))
}

/// The same for the attempt in `row`, which is new to its job and nearly always changes nothing.
fn unroll_redated(db: &Connection, row: i64, members: &[Member], all: &[Namesake]) -> Result<()> {
    let others = || members.iter().zip(all).zip(places(all)).filter(|((it, _), _)| it.row != row);
    let before = places(&Vec::from_iter(others().map(|((_, &namesake), _)| namesake)));
    for (((member, _), now), before) in others().zip(before) {
        if now.submitted != before.submitted {
            unroll(db, &by_row(db, member.row)?)?;
        }
    }
    Ok(())
}

/// Brings `is_retried` and `is_extra_rank` up to date, after news of any attempt of `job`.
/// Says whether an attempt started before an earlier one had ended, as a parallel job's ranks do.
pub(crate) fn review(db: &Connection, job: &Job) -> Result<bool> {
    review_with(db, job, None)
}

/// The same where the attempt in the row `newcomer` was of no known job before.
pub(super) fn review_with(db: &Connection, job: &Job, newcomer: Option<i64>) -> Result<bool> {
    let (members, namesakes) = namesakes(db, job)?;
    if let Some(row) = newcomer.filter(|_| members.len() > 1) {
        unroll_redated(db, row, &members, &namesakes)?;
    }
    for (member, standing) in members.iter().zip(standings(&namesakes)) {
        // The schedd knows of a retry sooner, and also where no agent sees the next attempt.
        let is_retried = member.is_completed
            && member.sequel.as_deref().map_or(standing.ran_again, |sequel| sequel == "retry");
        if (is_retried, standing.is_extra_rank) != (member.is_retried, member.is_extra_rank) {
            unroll(db, &by_row(db, member.row)?)?;
            let sql = "UPDATE attempts SET is_retried = ?, is_extra_rank = ? WHERE id = ?";
            db.send(sql, params![is_retried, standing.is_extra_rank, member.row])?;
        }
    }
    let overlaps = |pair: &[Namesake]| pair[1].start < pair[0].end.unwrap_or(Timestamp::MAX);
    Ok(namesakes.windows(2).any(overlaps))
}
