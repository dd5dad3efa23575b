//! What the planner needs to hold limits, and what it and the agents last said of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_core::power::Standing;
use roost_model::power::RestrictionStatus;
use roost_model::{NodeName, Timestamp, Watts};
use serde::{Deserialize, Serialize};

use crate::collectors::Term;
use crate::columns::{int, json, text, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, settings};

const REPORT: &str = "limit_report";
/// Enough of the latest attempts to tell how long the pool's jobs run.
const RECENT_ATTEMPTS: u32 = 10_000;

/// What a node's agent last said of the means to cut its draw.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    pub asleep_watts: Option<Watts>,
    pub status: Option<RestrictionStatus>,
}

/// The planner's last word on the limits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LimitReport {
    pub at: Timestamp,
    pub standings: Vec<Standing>,
    /// The groups that have a `max_slowdown`. `None` is the pool.
    pub efficient: Vec<Option<String>>,
}

impl LimitReport {
    /// While there are limits, the planner reports at least this often.
    pub const INTERVAL: Duration = Duration::from_secs(30);

    /// False if the planner has fallen silent.
    pub fn is_fresh(&self, now: Timestamp) -> bool {
        now.distance(self.at) <= Self::INTERVAL * 4
    }
}

pub(super) fn all(db: &Connection) -> Result<BTreeMap<NodeName, Controls>> {
    let sql = "SELECT name, controls FROM node_controls JOIN nodes ON id = node";
    db.query_all(sql, [], |row| Ok((text(row, 0)?, json(row, 1)?)))
}

impl Ledger {
    /// A node whose agent has said nothing has none.
    pub fn controls(&self) -> Result<BTreeMap<NodeName, Controls>> {
        all(&self.db)
    }

    /// `None` until a planner has had a limit or a `max_slowdown`.
    pub fn limit_report(&self) -> Result<Option<LimitReport>> {
        let sql = "SELECT value FROM settings WHERE name = ?";
        self.db.query_first(sql, [REPORT], |row| json(row, 0))
    }

    /// Stores both in one commit, unless `term` is over.
    pub fn save_controls(
        &mut self,
        term: Term,
        controls: &[(NodeName, Controls)],
        report: Option<&LimitReport>,
    ) -> Result<()> {
        let tx = self.write()?;
        term.check(&tx)?;
        for (node, controls) in controls {
            tx.send(
                "INSERT INTO node_controls SELECT id, ? FROM nodes WHERE name = ?
                 ON CONFLICT (node) DO UPDATE SET controls = excluded.controls",
                [&to_json(controls), node.as_str()],
            )?;
        }
        report.iter().try_for_each(|report| settings::set(&tx, REPORT, &to_json(report)))?;
        Ok(tx.commit()?)
    }

    /// The time within which nine in ten of the latest attempts ended, if any has.
    pub fn emptying_time(&self) -> Result<Option<Duration>> {
        let sql = "SELECT duration FROM attempts WHERE duration IS NOT NULL
                   ORDER BY id DESC LIMIT ?";
        let mut lengths: Vec<Duration> =
            self.db.query_all(sql, [RECENT_ATTEMPTS], |row| int(row, 0))?;
        lengths.sort_unstable();
        Ok(lengths.get(lengths.len() * 9 / 10).copied())
    }

    /// The nodes that run a job whose agreement has the `highest` priority.
    pub fn urgent_nodes(&mut self) -> Result<BTreeSet<NodeName>> {
        self.read_agreements()?.urgent_nodes()
    }
}
