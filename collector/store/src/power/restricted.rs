//! The time that nodes spent slowed or paused, and what that saved.

use roost_core::accounts::{AttemptAccount, ClockSaving};
use roost_model::power::{Frequency, Restriction};
use roost_model::{Period, Restricted, Watts};

use super::curves;
use crate::accounts::Snapshot;
use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{Node, NodeId, params};

/// Replaces what was told of the same stretch before.
pub(crate) fn store(db: &Connection, node: NodeId, stretch: &Restricted) -> Result<()> {
    let &Restricted { start, elapsed, restriction, speed, energy, idle } = stretch;
    db.send(
        "INSERT INTO restricted VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT (node, since) DO UPDATE
             SET elapsed = excluded.elapsed, energy = excluded.energy, idle = excluded.idle",
        params![
            node.0,
            Int(start),
            Int(elapsed),
            restriction.clock.map(Frequency::khz),
            restriction.gpu_watts.map(Watts::get),
            restriction.is_closed,
            restriction.is_paused,
            speed,
            Int(energy),
            Int(idle),
        ],
    )
}

fn read(row: &Row<'_>) -> sql::Result<Restricted> {
    let gpu_watts = row.get::<Option<f64>>(3)?.map(Watts::new).transpose();
    let restriction = Restriction {
        clock: row.get::<Option<u32>>(2)?.map(Frequency::from_khz),
        gpu_watts: gpu_watts.map_err(sql::Error::unreadable)?,
        is_closed: row.get(4)?,
        is_paused: row.get(5)?,
    };
    let (start, elapsed, speed) = (int(row, 0)?, int(row, 1)?, row.get(6)?);
    Ok(Restricted { start, elapsed, restriction, speed, energy: int(row, 7)?, idle: int(row, 8)? })
}

impl Snapshot<'_> {
    /// Those that overlap `period`, in order.
    pub(crate) fn stretches(&self, node: &Node, period: Period) -> Result<Vec<Restricted>> {
        let sql = "SELECT since, elapsed, khz, gpu_watts, is_closed, is_paused, speed, energy, idle
                   FROM restricted
                   WHERE node = ? AND since >= ? AND since < ? AND since + elapsed > ?
                   ORDER BY since";
        let [first, until, since] = [period.since.quarter_hour(), period.until, period.since];
        self.db.query_all(sql, params![node.id.0, Int(first), Int(until), Int(since)], read)
    }

    /// The stretches in which an attempt's node was slowed or paused while it ran, in order.
    pub fn slowing_of(&self, account: &AttemptAccount) -> Result<Vec<Restricted>> {
        match self.nodes.binary_search_by(|node| node.name.cmp(&account.node)) {
            Ok(place) => self.stretches(&self.nodes[place], account.extent()),
            Err(_) => Ok(Vec::new()),
        }
    }

    /// What each node that was slowed or paused in `period` saved by it, in order of name.
    pub fn clock_savings(&self, period: Period) -> Result<Vec<(&Node, ClockSaving)>> {
        let (curves, mut savings) = (curves::all(&self.db)?, Vec::new());
        for node in &self.nodes {
            let stretches = self.stretches(node, period)?;
            if stretches.is_empty() {
                continue;
            }
            let model = node.facts.as_ref().and_then(|facts| curves.get(&facts.hardware));
            let (pue, mut saving) = (self.pue.of(&node.name), ClockSaving::default());
            for stretch in &stretches {
                saving.add(stretch, model.map(|it| &it.curve), period, &pue, self.pricing());
            }
            savings.push((node, saving));
        }
        Ok(savings)
    }
}
