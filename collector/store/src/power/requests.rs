//! People's orders, on their way from any program to the collector, and its replies.

use std::time::Duration;

use roost_core::power::{Command, Reply, Request, RequestId, Stage};
use roost_model::NodeName;

use crate::changes::Author;
use crate::columns::{Int, Integer, int, text};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, NodeId, params};

/// Nobody waits for a reply any longer, and the node's history has the order.
const REPLY_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const STAGES: [Stage; 5] = [Stage::Taken, Stage::Begun, Stage::Cleared, Stage::Done, Stage::Failed];

impl Integer for Stage {
    fn to_integer(self) -> i64 {
        self as i64
    }
    fn from_integer(integer: i64) -> Option<Self> {
        STAGES.get(usize::try_from(integer).ok()?).copied()
    }
}

/// What a person asks of one or more nodes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Order {
    pub command: Command,
    pub by: Author,
    pub reason: Option<String>,
    pub dry_run: bool,
}

impl Ledger {
    /// Leaves one request for each node, for the collector to take in the same order.
    pub fn add_requests(&mut self, nodes: &[NodeId], order: &Order) -> Result<Vec<RequestId>> {
        let Order { command, by, reason, dry_run } = order;
        let command = serde_json::to_string(command).expect("a command is plain data");
        let tx = self.write()?;
        let sql = "DELETE FROM power_requests WHERE stage >= ? AND at < ?";
        tx.execute(sql, params![Int(Stage::Done), Int(by.at - REPLY_LIFETIME)])?;
        let add = |node: &NodeId| -> Result<RequestId> {
            let mut add = tx.prepare(
                "INSERT INTO power_requests (node, at, author, reason, command, dry_run)
                 VALUES (?, ?, ?, ?, ?, ?)",
            )?;
            let row = add.insert(params![node.0, Int(by.at), by.name, reason, command, dry_run])?;
            Ok(RequestId(row.cast_unsigned()))
        };
        let ids = nodes.iter().map(add).collect::<Result<_>>()?;
        tx.commit()?;
        Ok(ids)
    }

    /// Those that have had no reply yet, oldest first.
    pub fn new_requests(&self) -> Result<Vec<(NodeName, Request)>> {
        let mut query = self.db.prepare(
            "SELECT name, request.id, command, at, author, reason, dry_run
             FROM power_requests AS request JOIN nodes ON nodes.id = node
             WHERE stage IS NULL ORDER BY request.id",
        )?;
        let requests = query.query_and_then([], |row| {
            let command = serde_json::from_str(&row.get::<String>(2)?)
                .map_err(|error| LedgerError::Damaged(format!("an order: {error}")))?;
            let (id, at, by) = (RequestId(int(row, 1)?), int(row, 3)?, row.get(4)?);
            let (reason, dry_run) = (row.get(5)?, row.get(6)?);
            Ok((text(row, 0)?, Request { id, command, at, by, reason, dry_run }))
        })?;
        requests.collect()
    }

    /// The latest reply, once a collector has taken the request.
    pub fn reply(&self, request: RequestId) -> Result<Option<Reply>> {
        let sql = "SELECT stage, reply FROM power_requests WHERE id = ? AND stage IS NOT NULL";
        self.db.query_first(sql, [Int(request.0)], |row| {
            Ok(Reply { request, stage: int(row, 0)?, text: row.get(1)? })
        })
    }

    /// Takes back a request that no collector has taken.
    pub fn cancel_request(&mut self, request: RequestId) -> Result<()> {
        let sql = "DELETE FROM power_requests WHERE id = ? AND stage IS NULL";
        self.run_alone(sql, [Int(request.0)])
    }
}

pub(super) fn answer(db: &Connection, reply: &Reply) -> Result<()> {
    let sql = "UPDATE power_requests SET stage = ?, reply = ? WHERE id = ?";
    db.run(sql, params![Int(reply.stage), reply.text, Int(reply.request.0)])
}
