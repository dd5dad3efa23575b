//! The enrolled nodes, and what was last heard of each.

mod hardware;

use std::time::Duration;

use roost_core::Scores;
use roost_model::{NodeFacts, NodeName, Period, Quality, Timestamp};

use crate::columns::{int, maybe, text};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{Ledger, settings};

/// A node's row, which outlasts a change of its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) i64);

/// An enrolled node, with what was last heard of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub id: NodeId,
    pub name: NodeName,
    pub enrolled: Timestamp,
    pub retired: Option<Timestamp>,
    /// `None` until it first connects.
    pub facts: Option<NodeFacts>,
    /// As the collector last knew: one that was killed had no chance to clear it.
    pub connected: bool,
    /// By the collector's clock.
    pub last_seen: Option<Timestamp>,
    /// Its clock less the collector's, when it last connected.
    pub skew_micros: Option<i64>,
    /// From the start of its first sample to the end of its last.
    pub sampled: Option<Period>,
    /// Over its latest interval.
    pub watts: Option<f64>,
    pub quality: Option<Quality>,
    /// The HEPScore23 of one of its cores, from its machine ad or the admin's table.
    pub hs23: Option<f64>,
}

impl Node {
    /// The longest time between two of its samples, or zero if it has not said.
    pub fn interval(&self) -> Duration {
        self.facts.as_ref().map_or(Duration::ZERO, |facts| facts.interval)
    }
}

fn read(row: &Row<'_>) -> sql::Result<Node> {
    Ok(Node {
        id: NodeId(row.get(0)?),
        name: text(row, 1)?,
        enrolled: int(row, 2)?,
        retired: maybe(row, 11)?,
        facts: facts(row, 3)?,
        connected: row.get(4)?,
        last_seen: maybe(row, 5)?,
        skew_micros: row.get(6)?,
        sampled: maybe(row, 7)?.zip(maybe(row, 8)?).map(|(since, until)| Period::new(since, until)),
        watts: row.get(9)?,
        quality: maybe(row, 10)?,
        hs23: None,
    })
}

/// HTCondor's name for the node whose stored facts are in `column`.
pub(crate) fn machine(row: &Row<'_>, column: usize) -> sql::Result<Option<String>> {
    Ok(facts(row, column)?.and_then(|facts| facts.machine))
}

/// Facts in a form this release cannot read are replaced at the node's next connection.
fn facts(row: &Row<'_>, column: usize) -> sql::Result<Option<NodeFacts>> {
    Ok(row.get::<Option<String>>(column)?.and_then(|json| serde_json::from_str(&json).ok()))
}

pub(crate) fn all(db: &Connection) -> Result<Vec<Node>> {
    let sql = "SELECT id, name, enrolled, facts, connected, last_seen, skew, sampled_since,
                   sampled_until, watts, quality, retired
               FROM nodes JOIN node_status ON node = id ORDER BY name";
    let mut nodes: Vec<Node> = db.query_all(sql, [], read)?;
    let mut scores = Scores::new(&scores(db)?);
    for node in &mut nodes {
        node.hs23 = node.facts.as_ref().and_then(|facts| scores.of_one_core(facts));
    }
    Ok(nodes)
}

pub(crate) fn in_service(db: &Connection) -> Result<Vec<Node>> {
    Ok(all(db)?.into_iter().filter(|node| node.retired.is_none()).collect())
}

impl Ledger {
    /// Those that are not retired, in order of name.
    pub fn nodes(&self) -> Result<Vec<Node>> {
        in_service(&self.db)
    }

    /// For a collector that is starting or stopping. Other collectors' nodes stay connected.
    pub fn disconnect_all(&mut self) -> Result<()> {
        self.run_alone("UPDATE node_status SET connected = 0 WHERE connected = ?", [self.collector])
    }

    /// Makes a durable write, to learn whether one can be made.
    pub fn heartbeat(&mut self, now: Timestamp) -> Result<()> {
        self.transact(|tx| settings::set(tx, "heartbeat", &now.micros().to_string()))
    }
}

pub(crate) fn speeds(nodes: &[Node]) -> roost_core::Speeds {
    let in_service = nodes.iter().filter(|node| node.retired.is_none());
    roost_core::Speeds::new(in_service.filter_map(|node| Some((node.facts.as_ref()?, node.hs23))))
}

fn scores(db: &Connection) -> Result<Vec<roost_core::Score>> {
    db.query_all("SELECT model, threads, hs23 FROM scores ORDER BY id", [], |row| {
        Ok(roost_core::Score { model: row.get(0)?, threads: row.get(1)?, hs23: row.get(2)? })
    })
}
