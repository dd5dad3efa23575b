//! What the planner decided, and its history.

use std::collections::BTreeMap;

use roost_core::power::{Effects, Record};
use roost_model::{NodeName, Period, Timestamp};

use super::{asleep, requests};
use crate::collectors::Term;
use crate::columns::{Int, int, text, to_json};
use crate::error::Result;
use crate::{Ledger, LedgerError, NodeId, params};

/// A line of a node's history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastEvent {
    /// Rises with each event, of whichever node.
    pub number: i64,
    pub at: Timestamp,
    pub state: String,
    pub by: String,
    pub what: String,
}

impl Ledger {
    /// Stores all of a plan but its actions in one commit, with the ads that came in before it.
    pub fn save_plan(&mut self, plan: &Effects, ads: &[(NodeName, String)]) -> Result<()> {
        self.save(None, plan, ads)
    }

    /// The same, unless `term` is over.
    pub fn save_plan_of(
        &mut self,
        term: Term,
        plan: &Effects,
        ads: &[(NodeName, String)],
    ) -> Result<()> {
        self.save(Some(term), plan, ads)
    }

    fn save(
        &mut self,
        term: Option<Term>,
        plan: &Effects,
        ads: &[(NodeName, String)],
    ) -> Result<()> {
        let tx = self.write()?;
        term.into_iter().try_for_each(|term| term.check(&tx))?;
        for (node, record) in &plan.records {
            tx.send(
                "INSERT INTO power_records SELECT id, ? FROM nodes WHERE name = ?
                 ON CONFLICT (node) DO UPDATE SET record = excluded.record",
                [&to_json(record), node.as_str()],
            )?;
            record.sleep.iter().try_for_each(|sleep| asleep::store(&tx, node, sleep))?;
        }
        for event in &plan.events {
            let (state, node) = (event.state.to_string(), event.node.as_str());
            tx.send(
                "INSERT INTO power_events (node, at, state, author, what)
                 SELECT id, ?, ?, ?, ? FROM nodes WHERE name = ?",
                params![Int(event.at), state, event.by, event.what, node],
            )?;
        }
        plan.replies.iter().try_for_each(|reply| requests::answer(&tx, reply))?;
        for (node, ads) in ads {
            tx.send(
                "INSERT INTO offline_ads SELECT id, ? FROM nodes WHERE name = ?
                 ON CONFLICT (node) DO UPDATE SET ads = excluded.ads",
                [ads, node.as_str()],
            )?;
        }
        Ok(tx.commit()?)
    }

    /// A node that the planner has not met has none.
    pub fn power_records(&self) -> Result<BTreeMap<NodeName, Record>> {
        let mut query =
            self.db.prepare("SELECT name, record FROM power_records JOIN nodes ON id = node")?;
        let records = query.query_and_then([], |row| {
            let node: NodeName = text(row, 0)?;
            match serde_json::from_str(&row.get::<String>(1)?) {
                Ok(record) => Ok((node, record)),
                Err(error) => Err(LedgerError::Damaged(format!("the state of {node}: {error}"))),
            }
        })?;
        records.collect()
    }

    /// The ads by which HTCondor matches jobs to sleeping nodes.
    pub fn offline_ads(&self) -> Result<Vec<(NodeName, String)>> {
        let sql = "SELECT name, ads FROM offline_ads JOIN nodes ON id = node";
        self.db.query_all(sql, [], |row| Ok((text(row, 0)?, row.get(1)?)))
    }

    /// A node's events in `period`, oldest first.
    pub fn power_history(&self, node: NodeId, period: Period) -> Result<Vec<PastEvent>> {
        let sql = "SELECT id, at, state, author, what FROM power_events
                   WHERE node = ? AND at >= ? AND at < ? ORDER BY id";
        self.db.query_all(sql, params![node.0, Int(period.since), Int(period.until)], |row| {
            let (state, by, what) = (row.get(2)?, row.get(3)?, row.get(4)?);
            Ok(PastEvent { number: row.get(0)?, at: int(row, 1)?, state, by, what })
        })
    }
}
