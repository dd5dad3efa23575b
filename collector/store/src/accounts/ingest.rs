//! Stores what agents send: many nodes in one commit, each record exactly once.

use roost_model::{Entry, NodeFacts, Record, StreamId, Timestamp, Watts};

use super::energy::{Changed, Sums};
use super::intake::{Intake, Receipt, Stream};
use super::past;
use crate::collectors::is_elsewhere;
use crate::columns::{Int, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, NodeId, params};

/// One message of one node's connection.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub node: NodeId,
    pub stream: StreamId,
    /// When it arrived, by the collector's clock.
    pub at: Timestamp,
    pub news: News,
    /// The last record that its connection has acknowledged, or 0.
    pub acknowledged: u64,
}

/// What a node's connection has to tell.
#[derive(Debug, Clone)]
pub enum News {
    Connected { facts: NodeFacts, clock: Timestamp },
    Facts(NodeFacts),
    Records(Vec<Record>),
    Disconnected,
}

impl Ledger {
    /// Stores `deliveries` in order, durably. Each has its own result, so that one node's fault
    /// costs no other its records. After an error of the whole, nothing was stored.
    pub fn ingest(&mut self, deliveries: &[Delivery]) -> Result<Vec<Result<Receipt>>> {
        let collector = self.collector;
        // A savepoint copies each page that changes, so they are only for a batch with a fault.
        let tx = self.write()?;
        let whole = deliver_all(&tx, collector, deliveries);
        match whole.and_then(|results| Ok(tx.commit().map(|()| results)?)) {
            Ok(receipts) => return Ok(receipts.into_iter().map(Ok).collect()),
            Err(error) if !error.is_outage() => {}
            Err(error) => return Err(error),
        }
        let tx = self.write()?;
        let mut results = Vec::with_capacity(deliveries.len());
        for delivery in deliveries {
            let savepoint = tx.savepoint()?;
            let result = match deliver_all(&savepoint, collector, std::slice::from_ref(delivery)) {
                // A write that was only sent may fail as late as this.
                Ok(mut receipts) => {
                    savepoint.commit().map(|()| receipts.remove(0)).map_err(Into::into)
                }
                Err(error) if error.is_outage() => Err(error),
                Err(error) => savepoint.rollback().map(|()| Err(error))?,
            };
            match result {
                Err(error) if error.is_outage() => return Err(error),
                result => results.push(result),
            }
        }
        tx.commit()?;
        Ok(results)
    }
}

fn deliver_all(db: &Connection, collector: i64, deliveries: &[Delivery]) -> Result<Vec<Receipt>> {
    if db.sqlite().is_none() {
        deliveries.iter().try_for_each(|delivery| ask_ahead(db, delivery))?;
    }
    let mut changed = Changed::default();
    let receipts = deliveries.iter().map(|delivery| deliver(db, collector, delivery, &mut changed));
    let receipts = receipts.collect::<Result<_>>()?;
    changed.forget_totals(db)?;
    Ok(receipts)
}

/// Asks for the rows that the delivery is about to change. Whatever changes one reads it first.
fn ask_ahead(db: &Connection, delivery: &Delivery) -> Result<()> {
    Stream::ask_ahead(db, delivery.node, delivery.stream)?;
    let News::Records(records) = &delivery.news else { return Ok(()) };
    let mut quarters = Vec::new();
    for record in records {
        match &record.entry {
            Entry::Sample(sample) => quarters.push(sample.start.quarter_hour()),
            Entry::Attempt(attempt) => {
                attempt.job.iter().try_for_each(|job| past::ready_heeding(db, job.id))?;
            }
            Entry::Details(..) | Entry::Restricted(_) => {}
        }
    }
    quarters.dedup();
    quarters.into_iter().try_for_each(|quarter| Sums::ask_ahead(db, delivery.node, quarter))
}

fn deliver(
    db: &Connection,
    collector: i64,
    delivery: &Delivery,
    changed: &mut Changed,
) -> Result<Receipt> {
    let &Delivery { node, at, .. } = delivery;
    let (mut stream, mut sampled) = (Stream::find(db, node, delivery.stream)?, None);
    match &delivery.news {
        // As after a standby's promotion. To go on would hide the gap, which a new connection fills.
        News::Records(_) if stream.receipt.stored < delivery.acknowledged => {
            return Err(crate::LedgerError::Refused("the ledger lost acknowledged records".into()));
        }
        News::Connected { facts, .. } if is_elsewhere(db, collector, node, facts, at)? => {
            return Ok(Receipt { is_elsewhere: true, ..stream.receipt });
        }
        News::Connected { facts, clock } => {
            store_facts(db, node, facts)?;
            let skew = clock.micros().saturating_sub(at.micros());
            db.send("UPDATE node_status SET skew = ? WHERE node = ?", [skew, node.0])?;
        }
        News::Facts(facts) => store_facts(db, node, facts)?,
        News::Records(records) => {
            sampled = Intake::take_all(db, node, &mut stream, at, records, changed)?
        }
        News::Disconnected => {
            // It may have moved on to another collector.
            let sql = "UPDATE node_status SET connected = 0 WHERE node = ? AND connected = ?";
            db.send_for(node.0, sql, [node.0, collector])?;
            return Ok(stream.receipt);
        }
    }
    let Some((extent, watts, quality)) = sampled else {
        let sql = "UPDATE node_status SET connected = ?, last_seen = ? WHERE node = ?";
        db.send_for(node.0, sql, params![collector, Int(at), node.0])?;
        return Ok(stream.receipt);
    };
    let sql = "UPDATE node_status SET connected = ?2, last_seen = ?3,
                   sampled_since = min(?4, coalesce(sampled_since, ?4)),
                   sampled_until = max(?5, coalesce(sampled_until, ?5)),
                   watts = coalesce(?6, watts), quality = ?7
               WHERE node = ?1";
    let (since, until, watts) = (Int(extent.since), Int(extent.until), watts.map(Watts::get));
    db.send_for(
        node.0,
        sql,
        params![node.0, collector, Int(at), since, until, watts, Int(quality)],
    )?;
    Ok(stream.receipt)
}

fn store_facts(db: &Connection, node: NodeId, facts: &NodeFacts) -> Result<()> {
    db.send("UPDATE nodes SET facts = ? WHERE id = ?", params![to_json(facts), node.0])
}
