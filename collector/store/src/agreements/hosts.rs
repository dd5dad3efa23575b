//! The submit hosts: whose schedd is whose, how far their reports go, and what waits for them.

use std::collections::BTreeSet;

use roost_model::{NodeName, StreamId};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::AgreementBook;
use crate::columns::{Int, json, to_json};
use crate::error::Result;
use crate::params;
use crate::sql::{self};

impl AgreementBook<'_> {
    /// The other broker that speaks for `schedd`, if one does.
    pub fn rival_for(&self, schedd: &str, broker: &NodeName) -> Result<Option<String>> {
        let sql = "SELECT broker FROM submit_hosts
                   WHERE schedd = ? AND broker <> ? AND broker IN (SELECT name FROM brokers)";
        self.db.query_first(sql, [schedd, broker.as_str()], |row| row.get(0))
    }

    /// Gives `schedd` to `broker`, and says how many of the stream's reports are stored.
    pub fn greet(&self, broker: &NodeName, schedd: &str, stream: StreamId) -> Result<u64> {
        let names = [schedd, broker.as_str()];
        self.db.execute("DELETE FROM submit_hosts WHERE schedd = ? AND broker <> ?", names)?;
        self.db.execute(
            "INSERT INTO submit_hosts VALUES (?, ?, ?, 0)
             ON CONFLICT (broker) DO UPDATE SET schedd = excluded.schedd, stream = excluded.stream,
                 last_number = CASE WHEN submit_hosts.stream = excluded.stream
                                    THEN submit_hosts.last_number ELSE 0 END",
            params![broker.as_str(), schedd, Int(stream.0)],
        )?;
        Ok(self.last_report(broker, stream)?.unwrap_or(0))
    }

    /// `None` if the broker has since begun another stream.
    pub fn last_report(&self, broker: &NodeName, stream: StreamId) -> Result<Option<u64>> {
        let sql = "SELECT last_number FROM submit_hosts WHERE broker = ? AND stream = ?";
        let key = params![broker.as_str(), Int(stream.0)];
        self.db.query_first(sql, key, |row| row.get(0))
    }

    /// Notes that the broker's reports are stored up to `number`.
    pub fn set_last_report(&self, broker: &NodeName, number: u64) -> Result<()> {
        let sql = "UPDATE submit_hosts SET last_number = ? WHERE broker = ?";
        self.db.run(sql, params![number, broker.as_str()])
    }

    /// The schedds that an enrolled broker speaks for.
    pub fn brokered_schedds(&self) -> Result<BTreeSet<String>> {
        let sql = "SELECT schedd FROM submit_hosts WHERE broker IN (SELECT name FROM brokers)";
        self.db.query_all(sql, [], |row| row.get(0))
    }

    /// Queues a notice, which waits until the broker has taken it.
    pub fn post(&self, broker: &NodeName, notice: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO notices (broker, body) VALUES (?, ?)";
        self.db.send(sql, [broker.as_str(), &to_json(notice)])
    }

    /// The oldest `most` of those whose number is above `after`.
    pub fn notices<T: DeserializeOwned>(
        &self,
        broker: &NodeName,
        after: u64,
        most: usize,
    ) -> Result<Vec<(u64, T)>> {
        let sql = "SELECT id, body FROM notices WHERE broker = ? AND id > ? ORDER BY id LIMIT ?";
        self.db.query_all(sql, params![broker.as_str(), after, most], |row| {
            Ok((row.get(0)?, json(row, 1)?))
        })
    }

    /// Drops those that the broker has taken.
    pub fn forget_notices(&self, broker: &NodeName, numbers: &[u64]) -> Result<()> {
        let sql = "DELETE FROM notices WHERE broker = ? AND id IN (SELECT value FROM json_each(?))";
        let numbers = sql::list(numbers.iter().map(|number| number.cast_signed()));
        self.db.run(sql, [broker.as_str(), &numbers])
    }
}
