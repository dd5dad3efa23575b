//! One job number's records as rows, and the agents' attempts of that number.

use roost_core::past::{Draw, Recorded, Untold};
use roost_model::{JobId, Pue, Watts};

use crate::attempts::{self, select_attempts};
use crate::columns::{Int, Text, int, maybe, text};
use crate::error::Result;
use crate::sql::{self, Connection, Row, params};

const RECORDED: &str =
    "SELECT schedd, submitted, user_name, group_name, number, node, address, slot, started,
         ended, outcome, is_certain, cores, cpu, checkpoint, runs, runs_before, watts,
         machine_cores, pue, is_imported, from_schedd
     FROM recorded_attempts WHERE cluster = ? AND proc = ? ORDER BY id";
const METERED: &str = select_attempts!("WHERE cluster = ? AND proc = ?");

/// Readies the next [`load`] and [`metered`] of `job`.
pub(super) fn ask_ahead(db: &Connection, job: JobId) -> Result<()> {
    let ask = |sql| db.prepare(sql)?.ask_ahead([job.cluster, job.proc]);
    Ok([RECORDED, METERED].into_iter().try_for_each(ask)?)
}

/// In the order in which they were stored.
pub(super) fn load(db: &Connection, job: JobId) -> Result<Vec<Recorded>> {
    let mut query = db.prepare(RECORDED)?;
    let rows = query.query_map([job.cluster, job.proc], |row| read(job, row))?;
    Ok(rows.collect::<sql::Result<_>>()?)
}

fn read(job: JobId, row: &Row<'_>) -> sql::Result<Recorded> {
    let untold = row.get::<Option<u32>>(15)?.zip(maybe(row, 16)?);
    let watts = row.get::<Option<f64>>(17)?.map(Watts::new).transpose();
    let watts = watts.map_err(sql::Error::unreadable)?;
    let machine_cores = row.get(18)?;
    Ok(Recorded {
        job,
        schedd: row.get(0)?,
        submitted: maybe(row, 1)?,
        user: row.get(2)?,
        group: row.get(3)?,
        number: row.get(4)?,
        node: row.get(5)?,
        address: row.get(6)?,
        slot: row.get(7)?,
        start: int(row, 8)?,
        end: maybe(row, 9)?,
        outcome: text(row, 10)?,
        is_certain: row.get(11)?,
        cores: row.get(12)?,
        cpu: maybe(row, 13)?,
        checkpoint: maybe(row, 14)?,
        untold: untold.map(|(attempts, before)| Untold { attempts, before }),
        draw: watts.map(|watts| Draw { watts, cores: machine_cores }),
        pue: row.get::<Option<Text<Pue>>>(19)?.map(|pue| pue.0),
        is_imported: row.get(20)?,
        is_from_schedd: row.get(21)?,
        skew_micros: 0,
    })
}

pub(super) fn replace(db: &Connection, job: JobId, all: &[Recorded]) -> Result<()> {
    db.prepare("DELETE FROM recorded_attempts WHERE cluster = ? AND proc = ?")?
        .send([job.cluster, job.proc])?;
    let mut insert = db.prepare(
        "INSERT INTO recorded_attempts (cluster, proc, schedd, submitted, user_name, group_name,
             number, node, address, slot, started, ended, outcome, is_certain, cores, cpu,
             checkpoint, runs, runs_before, watts, machine_cores, pue, is_imported, from_schedd)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    for one in all {
        insert.send(params![
            job.cluster,
            job.proc,
            one.schedd,
            one.submitted.map(Int),
            one.user,
            one.group,
            one.number,
            one.node,
            one.address,
            one.slot,
            Int(one.start),
            one.end.map(Int),
            one.outcome.name(),
            one.is_certain,
            one.cores,
            one.cpu.map(Int),
            one.checkpoint.map(Int),
            one.untold.map(|untold| untold.attempts),
            one.untold.map(|untold| Int(untold.before)),
            one.draw.map(|draw| draw.watts.get()),
            one.draw.and_then(|draw| draw.cores),
            one.pue.map(|pue| pue.to_string()),
            one.is_imported,
            one.is_from_schedd,
        ])?;
    }
    Ok(())
}

/// The agents' attempts of `job`: their rows, and themselves as records.
pub(super) fn metered(db: &Connection, job: JobId) -> Result<(Vec<i64>, Vec<Recorded>)> {
    let mut query = db.prepare(METERED)?;
    let mut of_node = db.prepare(
        "SELECT facts, coalesce(skew, 0)
         FROM nodes JOIN node_status ON node = id WHERE id = ?",
    )?;
    let mut found = Vec::new();
    for stored in query.query_map([job.cluster, job.proc], attempts::read)? {
        let stored = stored?;
        let (machine, skew): (Option<String>, i64) = of_node
            .query_row([stored.node.0], |row| Ok((crate::nodes::machine(row, 0)?, row.get(1)?)))?;
        let one = Recorded::of_agent(&stored.attempt, machine.as_deref(), skew);
        found.extend(one.map(|one| (stored.row, one)));
    }
    Ok(found.into_iter().unzip())
}
