//! Each hardware model's clock curve, as a node measured it or a table gave it.

use std::collections::BTreeMap;

use roost_model::power::ClockCurve;
use roost_model::{NodeName, Timestamp};

use crate::changes::{Author, log};
use crate::columns::{Int, Text, int, json, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, NodeId, params};

/// Stands for a table in the column of the node that measured a curve.
const LOADED: i64 = 0;

/// The curve that a hardware model goes by: the last that was measured or loaded.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelCurve {
    pub curve: ClockCurve,
    /// `None` if it came from a table.
    pub measured_on: Option<NodeName>,
    pub at: Timestamp,
}

pub(crate) fn all(db: &Connection) -> Result<BTreeMap<String, ModelCurve>> {
    let sql = "SELECT hardware, curve, name, clock_curves.at
               FROM clock_curves LEFT JOIN nodes ON nodes.id = measurer
               ORDER BY clock_curves.at, measurer";
    let mut latest = BTreeMap::new();
    db.each_row(sql, [], |row| {
        let measured_on = row.get::<Option<Text<_>>>(2)?.map(|name| name.0);
        let model = ModelCurve { curve: json(row, 1)?, measured_on, at: int(row, 3)? };
        latest.insert(row.get(0)?, model);
        Ok(())
    })?;
    Ok(latest)
}

impl Ledger {
    /// By hardware model.
    pub fn clock_curves(&self) -> Result<BTreeMap<String, ModelCurve>> {
        all(&self.db)
    }

    /// An agent sends its curve on every connection, and only a new one counts.
    pub fn keep_measured_curve(
        &mut self,
        node: NodeId,
        hardware: &str,
        curve: &ClockCurve,
        by: &Author,
    ) -> Result<()> {
        let sql = "SELECT 1 FROM clock_curves WHERE hardware = ? AND measurer = ? AND curve = ?";
        if self.db.exists(sql, params![hardware, node.0, to_json(curve)])? {
            return Ok(());
        }
        self.transact(|tx| {
            tx.run("DELETE FROM clock_curves WHERE measurer = ?", [node.0])?;
            store(tx, hardware, node.0, curve, by.at)?;
            log(tx, by, &format!("measured the clock curve of {hardware}"))
        })
    }

    /// Gives each hardware model its curve. One that it goes by already changes nothing.
    pub fn load_curves(
        &mut self,
        curves: &BTreeMap<String, ClockCurve>,
        by: &Author,
    ) -> Result<()> {
        self.transact(|tx| {
            let present = all(tx)?;
            for (hardware, curve) in curves {
                if present.get(hardware).is_none_or(|old| old.curve != *curve) {
                    store(tx, hardware, LOADED, curve, by.at)?;
                    log(tx, by, &format!("loaded the clock curve of {hardware}"))?;
                }
            }
            Ok(())
        })
    }

    /// Says whether a table had given the model a curve. Those that its nodes measured stay.
    pub fn remove_loaded_curve(&mut self, hardware: &str, by: &Author) -> Result<bool> {
        self.transact(|tx| {
            let sql = "DELETE FROM clock_curves WHERE hardware = ? AND measurer = ?";
            let was_there = tx.execute(sql, params![hardware, LOADED])? > 0;
            if was_there {
                log(tx, by, &format!("removed the loaded clock curve of {hardware}"))?;
            }
            Ok(was_there)
        })
    }
}

fn store(
    db: &Connection,
    hardware: &str,
    measurer: i64,
    curve: &ClockCurve,
    at: Timestamp,
) -> Result<()> {
    let sql = "INSERT INTO clock_curves VALUES (?, ?, ?, ?)
               ON CONFLICT (hardware, measurer) DO UPDATE
                   SET at = excluded.at, curve = excluded.curve";
    db.run(sql, params![hardware, measurer, Int(at), to_json(curve)])
}
