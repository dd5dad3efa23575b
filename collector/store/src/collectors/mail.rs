//! Carries messages between the planner and the collectors that hold its nodes' connections.
//!
//! A letter is delivered at most once, in order, and only within the term in which it was posted.

use roost_model::NodeName;

use super::running::{CollectorId, Term};
use crate::columns::text;
use crate::error::Result;
use crate::{Ledger, params};

/// Whom a letter is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recipient {
    Planner,
    Collector(CollectorId),
}

impl Recipient {
    fn number(self) -> i64 {
        if let Self::Collector(id) = self { id.0 } else { 0 }
    }
}

/// One message between collectors.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Letter {
    /// Rises with each letter.
    pub number: i64,
    pub sender: CollectorId,
    /// `None` says that the sender has gone.
    pub body: Option<String>,
}

impl Ledger {
    /// Sends all of `letters`, or none if `term` has ended.
    pub fn post(&mut self, term: Term, letters: &[(Recipient, String)]) -> Result<()> {
        let (sender, tx) = (self.collector, self.write()?);
        term.check(&tx)?;
        for (recipient, body) in letters {
            let sql = "INSERT INTO mail (recipient, sender, body) VALUES (?, ?, ?)";
            tx.send(sql, params![recipient.number(), sender, body])?;
        }
        Ok(tx.commit()?)
    }

    /// The letters after number `read`. They stay until a later call says that they were read, so
    /// an answer that is lost loses none.
    pub fn mail(&mut self, term: Term, recipient: Recipient, read: i64) -> Result<Vec<Letter>> {
        let sql = "SELECT id, sender, body FROM mail
                   WHERE recipient = ? AND (SELECT term FROM leadership) = ? ORDER BY id";
        let mut letters: Vec<_> = self.db.query_all(sql, [recipient.number(), term.0], |row| {
            Ok(Letter { number: row.get(0)?, sender: CollectorId(row.get(1)?), body: row.get(2)? })
        })?;
        if letters.first().is_some_and(|letter| letter.number <= read) {
            let sql = "DELETE FROM mail WHERE recipient = ? AND id <= ?";
            self.run_alone(sql, [recipient.number(), read])?;
        }
        letters.retain(|letter| letter.number > read);
        Ok(letters)
    }

    /// The collector through which each of `nodes` was last heard, unless it has left that one.
    pub fn collectors_of(&self, nodes: &[NodeName]) -> Result<Vec<(NodeName, CollectorId)>> {
        let sql =
            "SELECT name, connected FROM node_status JOIN nodes ON id = node WHERE connected != 0
                   AND name IN (SELECT json_array_elements_text(CAST(? AS json)))";
        let names = serde_json::Value::from_iter(nodes.iter().map(NodeName::as_str)).to_string();
        self.db.query_all(sql, [names], |row| Ok((text(row, 0)?, CollectorId(row.get(1)?))))
    }
}
