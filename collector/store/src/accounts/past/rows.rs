//! One job number's records as rows, and the agents' attempts of that number.

use roost_core::accounts::past::{Draw, FileId, Gpus, Recorded, Source, Standing, Untold};
use roost_model::{Exit, JobId, Period, Pue, Split, Watts};
use serde::{Deserialize, Serialize};

use crate::accounts::attempts::{self, select_attempts};
use crate::columns::{Int, Text, int, maybe, text};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{NodeId, params};

/// A query whose rows [`read`] understands. `$more` adds columns.
macro_rules! select_recorded {
    ($more:literal, $rest:literal) => {
        concat!(
            "SELECT schedd, submitted, user_name, group_name, number, node, address, slot, started,
                 ended, outcome, is_certain, cores, cpu, checkpoint, runs, runs_before, watts,
                 machine_cores, pue, is_imported, from_schedd, rank_number, gpus, is_retried,
                 is_off_workers, machine_gpus, gpu_watts, split, sources, has_computed_gpus,
                 project, group_user, memory_mib, memory_used_mib, gpus_used, node_mib_per_core,
                 exit_code, exit_signal, hs23, is_estimated",
            $more,
            " FROM recorded_attempts ",
            $rest
        )
    };
}

pub(super) const RECORDED: &str =
    select_recorded!("", "WHERE cluster = ? AND proc = ? ORDER BY id");
pub(super) const METERED: &str = select_attempts!("WHERE cluster = ? AND proc = ?");

/// One of `sources`. Nearly all declare what the row itself holds, and then only name their file.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredSource {
    AsRow(FileId),
    Otherwise(Source),
}

/// In the order in which they were stored.
pub(super) fn load(db: &Connection, job: JobId) -> Result<Vec<Recorded>> {
    db.query_all(RECORDED, [job.cluster, job.proc], |row| read(job, row))
}

const ON_MACHINE: &str = select_recorded!(
    ", cluster, proc, CASE WHEN EXISTS (SELECT 1 FROM attempts
         WHERE attempts.cluster = recorded_attempts.cluster
             AND attempts.proc = recorded_attempts.proc) THEN 1 ELSE 0 END",
    "WHERE (cluster, proc) IN (
         SELECT cluster, proc FROM recorded_attempts INDEXED BY imported_by_machine
         WHERE is_imported = 1 AND coalesce(node, address, '') = ?
             AND coalesce(ended, started) >= ? AND started <= ?)
     ORDER BY cluster, proc, id"
);

/// Readies the next run of [`RECORDED`] or [`METERED`] for each of `jobs`.
pub(super) fn ask_ahead(
    db: &Connection,
    sql: &str,
    jobs: impl IntoIterator<Item = JobId>,
) -> Result<()> {
    let mut query = db.prepare(sql)?;
    Ok(jobs.into_iter().try_for_each(|job| query.ask_ahead([job.cluster, job.proc]))?)
}

/// Readies the next [`each_job_on`].
pub(super) fn ask_ahead_on(db: &Connection, (name, window): (&str, Period)) -> Result<()> {
    Ok(db.prepare(ON_MACHINE)?.ask_ahead(params![name, Int(window.since), Int(window.until)])?)
}

/// Visits the records of each job number that has an imported attempt under this name of a machine
/// in `window`, both ends included. It also says whether agents have attempts of that number.
pub(super) fn each_job_on(
    db: &Connection,
    (name, window): (&str, Period),
    mut visit: impl FnMut(Vec<Recorded>, bool) -> Result<()>,
) -> Result<()> {
    let mut jobs: Vec<(Vec<Recorded>, bool)> = Vec::new();
    db.each_row(ON_MACHINE, params![name, Int(window.since), Int(window.until)], |row| {
        let one = read(JobId { cluster: row.get(41)?, proc: row.get(42)? }, row)?;
        match jobs.last_mut() {
            Some((known, _)) if known[0].job == one.job => known.push(one),
            _ => jobs.push((vec![one], row.get(43)?)),
        }
        Ok(())
    })?;
    jobs.into_iter().try_for_each(|(known, is_metered)| visit(known, is_metered))
}

fn read(job: JobId, row: &Row<'_>) -> sql::Result<Recorded> {
    let untold = row.get::<Option<u32>>(15)?.zip(maybe(row, 16)?);
    let (draw, pue) = (draw(row)?, row.get::<Option<Text<Pue>>>(19)?.map(|pue| pue.0));
    let sources = row.get::<Option<String>>(29)?;
    let sources = sources.map(|text| serde_json::from_str::<Vec<StoredSource>>(&text)).transpose();
    let sources = sources.map_err(sql::Error::unreadable)?.into_iter().flatten();
    let sources = sources.map(|source| match source {
        StoredSource::AsRow(file) => Source { file, draw, pue },
        StoredSource::Otherwise(source) => source,
    });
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
        details: attempts::details(row, 31)?,
        exit: (row.get::<Option<i32>>(37)?.map(Exit::Code))
            .or(row.get::<Option<i32>>(38)?.map(Exit::Signal)),
        hs23: row.get(39)?,
        checkpoint: maybe(row, 14)?,
        untold: untold.map(|(attempts, before)| Untold { attempts, before }),
        draw,
        pue,
        is_imported: row.get(20)?,
        is_from_schedd: row.get(21)?,
        rank: row.get(22)?,
        gpus: row.get(23)?,
        has_computed_gpus: row.get(30)?,
        is_retried: row.get(24)?,
        standing: if row.get(25)? { Standing::OffWorkers } else { Standing::Ran },
        sources: sources.collect(),
        is_extra_rank: false,
        skew_micros: 0,
    })
}

fn draw(row: &Row<'_>) -> sql::Result<Option<Draw>> {
    let watts = |column: usize| {
        row.get::<Option<f64>>(column)?.map(Watts::new).transpose().map_err(sql::Error::unreadable)
    };
    let cores: Option<u32> = row.get(18)?;
    let gpus =
        row.get::<Option<u32>>(26)?.zip(watts(27)?).map(|(count, each)| Gpus { count, each });
    let split = match (row.get::<Option<Text<Split>>>(28)?, cores) {
        (Some(split), _) => split.0,
        (None, Some(_)) => Split::Share,
        (None, None) => Split::WholeNode,
    };
    let is_estimated: bool = row.get(40)?;
    Ok(watts(17)?.map(|watts| Draw { watts, cores, gpus, split, is_estimated }))
}

fn sources(one: &Recorded) -> Option<String> {
    let stored = |source: &Source| match (source.draw, source.pue) == (one.draw, one.pue) {
        true => StoredSource::AsRow(source.file),
        false => StoredSource::Otherwise(*source),
    };
    let all: Vec<StoredSource> = one.sources.iter().map(stored).collect();
    (!all.is_empty()).then(|| serde_json::to_string(&all).expect("numbers and names are JSON"))
}

pub(super) fn delete(db: &Connection, mut jobs: impl Iterator<Item = JobId>) -> Result<()> {
    let sql = "DELETE FROM recorded_attempts WHERE cluster = ? AND proc = ?";
    let key = |job: JobId| (i64::from(job.cluster) << 32) | i64::from(job.proc);
    jobs.try_for_each(|job| db.send_for(key(job), sql, [job.cluster, job.proc]))
}

pub(super) fn insert<'a>(
    db: &Connection,
    all: impl Iterator<Item = &'a Recorded> + Clone,
) -> Result<()> {
    let mut insert = db.inserts(
        "INSERT INTO recorded_attempts (cluster, proc, schedd, submitted, user_name, group_name,
             number, node, address, slot, started, ended, outcome, is_certain, cores, cpu,
             checkpoint, runs, runs_before, watts, machine_cores, pue, is_imported, from_schedd,
             rank_number, gpus, is_retried, is_off_workers, machine_gpus, gpu_watts, split, sources,
             has_computed_gpus, project, group_user, memory_mib, memory_used_mib, gpus_used,
             node_mib_per_core, exit_code, exit_signal, hs23, is_estimated)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
             ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        all.clone().count(),
    )?;
    for one in all {
        let gpus = one.draw.and_then(|draw| draw.gpus);
        let (code, signal) = match one.exit {
            Some(Exit::Code(code)) => (Some(code), None),
            Some(Exit::Signal(signal)) => (None, Some(signal)),
            _ => (None, None),
        };
        insert.send(params![
            one.job.cluster,
            one.job.proc,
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
            one.rank,
            one.gpus,
            one.is_retried,
            one.standing == Standing::OffWorkers,
            gpus.map(|gpus| gpus.count),
            gpus.map(|gpus| gpus.each.get()),
            one.draw.map(|draw| draw.split.to_string()),
            sources(one),
            one.has_computed_gpus,
            one.details.project,
            one.details.group_user,
            one.details.footprint.memory_mib,
            one.details.footprint.memory_used_mib,
            one.details.footprint.gpus_used,
            one.details.footprint.node_mib_per_core,
            code,
            signal,
            one.hs23,
            one.draw.is_some_and(|draw| draw.is_estimated),
        ])?;
    }
    Ok(())
}

/// The agents' attempts of `job`: their rows, and themselves as records.
pub(super) fn metered(db: &Connection, job: JobId) -> Result<(Vec<i64>, Vec<Recorded>)> {
    let sql =
        "SELECT facts, coalesce(skew, 0) FROM nodes JOIN node_status ON node = id WHERE id = ?";
    metered_on(db, job, |node| {
        Ok(db.query_row(sql, [node.0], |row| Ok((crate::nodes::machine(row, 0)?, row.get(1)?)))?)
    })
}

/// The same, where `of_node` gives HTCondor's name for a node, and how far its clock is ahead.
pub(super) fn metered_on(
    db: &Connection,
    job: JobId,
    of_node: impl Fn(NodeId) -> Result<(Option<String>, i64)>,
) -> Result<(Vec<i64>, Vec<Recorded>)> {
    let (mut query, mut found) = (db.prepare(METERED)?, Vec::new());
    for stored in query.query_map([job.cluster, job.proc], attempts::read)? {
        let stored = stored?;
        let (machine, skew) = of_node(stored.node)?;
        let one = Recorded::of_agent(&stored.attempt, machine.as_deref(), skew);
        found.extend(one.map(|one| (stored.row, one)));
    }
    Ok(found.into_iter().unzip())
}
