//! The enrolled nodes, and what was last heard of each.

use std::time::Duration;

use roost_core::Period;
use roost_model::{NodeFacts, NodeName, Quality, Timestamp};
use rusqlite::{Connection, Row};

use crate::Store;
use crate::columns::{Int, int, maybe, text};
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) i64);

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub id: NodeId,
    pub name: NodeName,
    pub enrolled: Timestamp,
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
}

impl Node {
    /// The longest time between two of its samples, or zero if it has not said.
    pub fn interval(&self) -> Duration {
        self.facts.as_ref().map_or(Duration::ZERO, |facts| facts.interval)
    }
}

fn read(row: &Row<'_>) -> rusqlite::Result<Node> {
    // Facts in a form this release cannot read are replaced at the node's next connection.
    let facts = row.get::<_, Option<String>>(3)?.and_then(|json| serde_json::from_str(&json).ok());
    Ok(Node {
        id: NodeId(row.get(0)?),
        name: text(row, 1)?,
        enrolled: int(row, 2)?,
        facts,
        connected: row.get(4)?,
        last_seen: maybe(row, 5)?,
        skew_micros: row.get(6)?,
        sampled: maybe(row, 7)?.zip(maybe(row, 8)?).map(|(since, until)| Period::new(since, until)),
        watts: row.get(9)?,
        quality: maybe(row, 10)?,
    })
}

pub(crate) fn all(db: &Connection) -> Result<Vec<Node>> {
    let mut query = db.prepare_cached(
        "SELECT id, name, enrolled, facts, connected, last_seen, skew, sampled_since,
             sampled_until, watts, quality
         FROM nodes JOIN node_status ON node = id ORDER BY name",
    )?;
    Ok(query.query_map([], read)?.collect::<rusqlite::Result<_>>()?)
}

impl Store {
    /// In order of name.
    pub fn nodes(&self) -> Result<Vec<Node>> {
        all(&self.db)
    }

    /// For a collector that is starting or stopping.
    pub fn disconnect_all(&mut self) -> Result<()> {
        self.db.execute("UPDATE node_status SET connected = 0 WHERE connected", [])?;
        Ok(())
    }

    /// Makes a durable write, to learn whether one can be made.
    pub fn heartbeat(&mut self, now: Timestamp) -> Result<()> {
        self.db.execute("REPLACE INTO settings VALUES ('heartbeat', ?)", [Int(now)])?;
        Ok(())
    }
}
