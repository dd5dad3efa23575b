//! Energy by quarter-hour and quality, for nodes and for attempts.

use roost_core::{AttemptUsage, Metered, NodeUsage, Period, Piece, Quarter};
use roost_model::{AttemptId, Energy, Timestamp};

use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::{self, Connection, Row, params};
use crate::{NodeId, samples};

/// Ten times the greatest draw for a quarter-hour. Spans overlap after a clock steps back, so
/// only this keeps a row's sums from overflowing.
const MAX_QUARTER_ENERGY: Energy = Energy::from_joules(9_000_000_000);

/// Returns false, and adds nothing, if the quarter-hour would hold an impossible amount.
pub(crate) fn add_to_node(
    db: &Connection,
    node: NodeId,
    quarter: Timestamp,
    &Piece { extent, quality, usage }: &Piece<NodeUsage>,
) -> Result<bool> {
    let mut add = db.prepare(
        "INSERT INTO node_energy AS e VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
         ON CONFLICT (node, quarter, quality) DO UPDATE SET
             since = min(e.since, ?4), until = max(e.until, ?5),
             metered = e.metered + ?6, jobs = e.jobs + ?7, idle = e.idle + ?8, other = e.other + ?9,
             sleep = e.sleep + ?10, total = e.total + ?11
         WHERE e.total + ?11 <= ?12",
    )?;
    let added = add.execute(params![
        node.0,
        Int(quarter),
        Int(quality),
        Int(extent.since),
        Int(extent.until),
        Int(usage.metered),
        Int(usage.jobs),
        Int(usage.idle),
        Int(usage.other),
        Int(usage.sleep),
        Int(usage.total()),
        Int(MAX_QUARTER_ENERGY),
    ])?;
    Ok(added == 1)
}

pub(crate) fn add_to_attempt(
    db: &Connection,
    node: NodeId,
    attempt_row: i64,
    quarter: Timestamp,
    &Piece { extent, quality, usage }: &Piece<AttemptUsage>,
) -> Result<()> {
    let mut add = db.prepare(
        "INSERT INTO attempt_energy AS e
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
         ON CONFLICT (attempt, quarter, quality) DO UPDATE SET
             since = min(e.since, ?5), until = max(e.until, ?6),
             metered = e.metered + ?7, idle = e.idle + ?8, active = e.active + ?9, gpu = e.gpu + ?10,
             cpu = e.cpu + ?11,
             node_alone = e.node_alone + ?12, node_shared = e.node_shared + ?13",
    )?;
    add.send(params![
        attempt_row,
        Int(quarter),
        Int(quality),
        node.0,
        Int(extent.since),
        Int(extent.until),
        Int(usage.metered),
        Int(usage.idle),
        Int(usage.active),
        Int(usage.gpu),
        Int(usage.cpu),
        Int(usage.node_alone),
        Int(usage.node_shared),
    ])?;
    Ok(())
}

fn piece<U>(row: &Row<'_>, usage: U) -> sql::Result<Piece<U>> {
    Ok(Piece { quality: int(row, 0)?, extent: Period::new(int(row, 1)?, int(row, 2)?), usage })
}

fn attempt_piece(row: &Row<'_>) -> sql::Result<Piece<AttemptUsage>> {
    let usage = AttemptUsage {
        metered: int(row, 3)?,
        idle: int(row, 4)?,
        active: int(row, 5)?,
        gpu: int(row, 6)?,
        cpu: int(row, 7)?,
        node_alone: int(row, 8)?,
        node_shared: int(row, 9)?,
    };
    piece(row, usage)
}

/// Visits a node's sums in order, for the quarter-hours that start in `quarters`.
pub(crate) fn each_of_node(
    db: &Connection,
    node: NodeId,
    quarters: Period,
    mut visit: impl FnMut(Piece<NodeUsage>) -> Result<()>,
) -> Result<()> {
    let mut query = db.prepare(
        "SELECT quality, since, until, metered, jobs, idle, other, sleep FROM node_energy
         WHERE node = ? AND quarter >= ? AND quarter < ? ORDER BY quarter, quality",
    )?;
    let mut rows = query.query(params![node.0, Int(quarters.since), Int(quarters.until)])?;
    while let Some(row) = rows.next()? {
        let row = &row;
        let usage = NodeUsage {
            metered: int(row, 3)?,
            jobs: int(row, 4)?,
            idle: int(row, 5)?,
            other: int(row, 6)?,
            sleep: int(row, 7)?,
        };
        visit(piece(row, usage)?)?;
    }
    Ok(())
}

pub(crate) fn of_attempt(db: &Connection, attempt_row: i64) -> Result<Vec<Piece<AttemptUsage>>> {
    let mut query = db.prepare(
        "SELECT quality, since, until, metered, idle, active, gpu, cpu, node_alone, node_shared
         FROM attempt_energy WHERE attempt = ? ORDER BY quarter, quality",
    )?;
    Ok(query.query_map([attempt_row], attempt_piece)?.collect::<sql::Result<_>>()?)
}

pub(crate) fn quarter(db: &Connection, node: NodeId, start: Timestamp) -> Result<Quarter> {
    let mut query = db.prepare(
        "SELECT quality, since, until, metered, idle, active, gpu, cpu, node_alone, node_shared,
             attempts.attempt
         FROM attempt_energy AS energy JOIN attempts ON attempts.id = energy.attempt
         WHERE energy.node = ? AND quarter = ?",
    )?;
    let attempts = query.query_map(params![node.0, Int(start)], |row| {
        Ok((AttemptId(int(row, 10)?), attempt_piece(row)?))
    })?;
    let mut sums = Metered { node: Vec::new(), attempts: attempts.collect::<sql::Result<_>>()? };
    each_of_node(db, node, Period::new(start, start + roost_model::QUARTER_HOUR), |piece| {
        sums.node.push(piece);
        Ok(())
    })?;
    Ok(Quarter { sums, spans: samples::spans(db, node, start)? })
}
