//! What is kept by hardware model: the table of HEPScore23, and the readings that metered nodes lend.

use std::collections::HashMap;

use roost_core::{Score, Speeds};
use roost_model::hardware::{NodeReadings, Point};

use super::{NodeId, scores, speeds};
use crate::changes::{Author, log};
use crate::columns::text;
use crate::error::Result;
use crate::{Ledger, params};

/// Enough to outvote three bad meters, and few enough to send to every node of the model.
const LENDERS: i64 = 7;

impl Ledger {
    /// The table of HEPScore23, in the order in which it was loaded.
    pub fn scores(&self) -> Result<Vec<Score>> {
        scores(&self.db)
    }

    /// Replaces the table. The log names each row that came or went.
    pub fn set_scores(&mut self, table: &[Score], by: &Author) -> Result<()> {
        self.transact(|tx| {
            let old = scores(tx)?;
            for (verb, rows, others) in [("withdrew", &old[..], table), ("set", table, &old[..])] {
                for Score { model, threads, hs23 } in
                    rows.iter().filter(|row| !others.contains(row))
                {
                    log(
                        tx,
                        by,
                        &format!("{verb} the HS23 of {hs23} for {model} with {threads} threads"),
                    )?;
                }
            }
            tx.run("DELETE FROM scores", [])?;
            for Score { model, threads, hs23 } in table {
                let sql = "INSERT INTO scores (model, threads, hs23) VALUES (?, ?, ?)";
                tx.send(sql, params![model, threads, hs23])?;
            }
            Ok(())
        })
    }

    /// The work of the nodes in service, in the pool's one unit.
    pub fn speeds(&self) -> Result<Speeds> {
        Ok(speeds(&self.nodes()?))
    }

    /// Replaces what a node lends to the others of its model. With no points it lends nothing.
    pub fn lend_readings(&mut self, node: NodeId, hardware: &str, points: &[Point]) -> Result<()> {
        let sql = "SELECT hardware, points FROM lent_readings WHERE node = ?";
        let kept: Option<(String, String)> =
            self.db.query_first(sql, [node.0], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let json = serde_json::to_string(points).expect("points are plain data");
        match kept {
            None if points.is_empty() => Ok(()),
            Some(kept) if kept.0 == hardware && kept.1 == json => Ok(()),
            _ if points.is_empty() => {
                self.run_alone("DELETE FROM lent_readings WHERE node = ?", [node.0])
            }
            _ => self.run_alone(
                "INSERT INTO lent_readings VALUES (?, ?, ?, ?) ON CONFLICT (node) DO UPDATE
                 SET hardware = excluded.hardware, count = excluded.count, points = excluded.points",
                params![node.0, hardware, points.len() as i64, json],
            ),
        }
    }

    /// For each hardware model, the readings of the nodes that have seen the most loads. A node
    /// that is retired or revoked lends nothing.
    pub fn lent_readings(&self) -> Result<HashMap<String, Vec<NodeReadings>>> {
        let sql = "
            SELECT hardware, name, points FROM (
                SELECT hardware, name, points, node,
                    row_number() OVER (PARTITION BY hardware ORDER BY count DESC, node) AS place
                FROM lent_readings JOIN nodes ON node = nodes.id
                WHERE retired IS NULL AND fingerprint NOT IN
                    (SELECT fingerprint FROM dismissals WHERE cause <> 'renamed')
            ) AS ranked WHERE place <= ? ORDER BY node";
        let rows: Vec<(String, _, String)> = self
            .db
            .query_all(sql, [LENDERS], |row| Ok((row.get(0)?, text(row, 1)?, row.get(2)?)))?;
        let mut models = HashMap::<_, Vec<_>>::new();
        for (hardware, node, json) in rows {
            let lent = serde_json::from_str(&json).map(|points| NodeReadings { node, points });
            models.entry(hardware).or_default().extend(lent);
        }
        Ok(models)
    }
}
