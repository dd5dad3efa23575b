//! Stores what agents send: many nodes in one commit, each record exactly once.

use roost_core::{Contradiction, Period, growth};
use roost_model::{
    Entry, NodeFacts, Quality, Record, Sample, StreamId, Timestamp, UnsoundRecord, Watts,
};

use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::sql::{Connection, OptionalExtension, params};
use crate::{NodeId, Store, abandoned, attempts, energy, samples};

/// One message of one node's connection.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub node: NodeId,
    pub stream: StreamId,
    /// When it arrived, by the collector's clock.
    pub at: Timestamp,
    pub news: News,
}

#[derive(Debug, Clone)]
pub enum News {
    Connected { facts: NodeFacts, clock: Timestamp },
    Facts(NodeFacts),
    Records(Vec<Record>),
    Disconnected,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Receipt {
    /// The stream's last record number, or 0.
    pub stored: u64,
    /// The end of the stream's last sample, even one that was passed over.
    pub sampled_until: Option<Timestamp>,
    /// Records that were passed over, by number. They count as stored, so the stream goes on.
    pub rejected: Vec<(u64, Rejection)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Unsound(#[from] UnsoundRecord),
    #[error(transparent)]
    Contradiction(#[from] Contradiction),
}

impl Store {
    /// Stores `deliveries` in order, durably. Each has its own result, so that one node's fault
    /// costs no other its records. After an error of the whole, nothing was stored.
    pub fn ingest(&mut self, deliveries: &[Delivery]) -> Result<Vec<Result<Receipt>>> {
        let collector = self.collector;
        let tx = self.write()?;
        let mut results = Vec::with_capacity(deliveries.len());
        for delivery in deliveries {
            let savepoint = tx.savepoint()?;
            let result = deliver(&savepoint, collector, delivery);
            match result {
                Err(error) if error.is_outage() => return Err(error),
                Err(_) => savepoint.rollback()?,
                Ok(_) => savepoint.commit()?,
            }
            results.push(result);
        }
        tx.commit()?;
        Ok(results)
    }
}

fn deliver(db: &Connection, collector: i64, delivery: &Delivery) -> Result<Receipt> {
    let &Delivery { node, at, .. } = delivery;
    let (stream, stored, sampled_until) = find_stream(db, node, delivery.stream)?;
    let mut receipt = Receipt { stored, sampled_until, rejected: Vec::new() };
    match &delivery.news {
        News::Connected { facts, clock } => {
            store_facts(db, node, facts)?;
            let skew = clock.micros().saturating_sub(at.micros());
            db.prepare("UPDATE node_status SET skew = ? WHERE node = ?")?.send([skew, node.0])?;
        }
        News::Facts(facts) => store_facts(db, node, facts)?,
        News::Records(records) => {
            let mut intake = Intake { db, node, stream, at, sampled: None };
            intake.take_all(records, &mut receipt)?;
        }
        News::Disconnected => {
            // It may have moved on to another collector.
            db.prepare("UPDATE node_status SET connected = 0 WHERE node = ? AND connected = ?")?
                .send([node.0, collector])?;
            return Ok(receipt);
        }
    }
    db.prepare("UPDATE node_status SET connected = ?, last_seen = ? WHERE node = ?")?
        .send(params![collector, Int(at), node.0])?;
    Ok(receipt)
}

/// The stream's row, its last record number, and the end of its last sample.
fn find_stream(
    db: &Connection,
    node: NodeId,
    stream: StreamId,
) -> Result<(i64, u64, Option<Timestamp>)> {
    let key = params![node.0, Int(stream.0)];
    let found = db
        .prepare(
            "SELECT id, last_number, sampled_until FROM streams WHERE node = ? AND stream = ?",
        )?
        .query_row(key, |row| Ok((row.get(0)?, int(row, 1)?, maybe(row, 2)?)));
    Ok(match found.optional()? {
        Some(found) => found,
        None => {
            (db.prepare("INSERT INTO streams (node, stream) VALUES (?, ?)")?.insert(key)?, 0, None)
        }
    })
}

fn store_facts(db: &Connection, node: NodeId, facts: &NodeFacts) -> Result<()> {
    let json = serde_json::to_string(facts).expect("facts are plain data");
    db.prepare("UPDATE nodes SET facts = ? WHERE id = ?")?.send(params![json, node.0])?;
    Ok(())
}

/// Takes in one delivery's records.
struct Intake<'a> {
    db: &'a Connection,
    node: NodeId,
    stream: i64,
    at: Timestamp,
    /// The time that its samples cover, and the draw in the last of them.
    sampled: Option<(Period, Option<Watts>, Quality)>,
}

impl Intake<'_> {
    fn take_all(&mut self, records: &[Record], receipt: &mut Receipt) -> Result<()> {
        for Record { number, entry } in records {
            if *number <= receipt.stored {
                continue;
            }
            receipt.stored = *number;
            if let Entry::Sample(sample) = entry {
                receipt.sampled_until = Some(sample.end());
            }
            if let Err(rejection) = self.take(entry)? {
                self.count(rejection)?;
                receipt.rejected.push((*number, rejection));
            }
        }
        (self.db.prepare("UPDATE streams SET last_number = ?, sampled_until = ? WHERE id = ?")?)
            .send(params![Int(receipt.stored), receipt.sampled_until.map(Int), self.stream])?;
        let Some((extent, watts, quality)) = self.sampled else { return Ok(()) };
        self.db
            .prepare(
                "UPDATE node_status SET sampled_since = min(?2, coalesce(sampled_since, ?2)),
                     sampled_until = max(?3, coalesce(sampled_until, ?3)),
                     watts = coalesce(?4, watts), quality = ?5
                 WHERE node = ?1",
            )?
            .send(params![
                self.node.0,
                Int(extent.since),
                Int(extent.until),
                watts.map(Watts::get),
                Int(quality)
            ])?;
        Ok(())
    }

    /// A rejected entry changes nothing.
    fn take(&mut self, entry: &Entry) -> Result<std::result::Result<(), Rejection>> {
        match (entry.check(), entry) {
            (Err(unsound), _) => Ok(Err(unsound.into())),
            (Ok(()), Entry::Sample(sample)) => self.take_sample(sample),
            (Ok(()), Entry::Attempt(attempt)) => {
                attempts::store(self.db, self.node, attempt, self.at)?;
                if let Some(job) = &attempt.job {
                    abandoned::by_next_attempt(self.db, job, attempt.start, self.at)?;
                }
                Ok(Ok(()))
            }
        }
    }

    fn take_sample(&mut self, sample: &Sample) -> Result<std::result::Result<(), Rejection>> {
        let last = samples::last_of_span(self.db, self.stream, sample.span)?;
        let added = match growth(last.as_ref().map(|last| &last.sample), sample) {
            Ok(added) => added,
            Err(contradiction) => return Ok(Err(contradiction.into())),
        };
        if last.is_none() {
            abandoned::by_new_stream(self.db, self.node, self.stream, sample, self.at)?;
        }
        let quarter = sample.start.quarter_hour();
        for piece in &added.node {
            if !energy::add_to_node(self.db, self.node, quarter, piece)? {
                return Ok(Err(UnsoundRecord::Impossible.into()));
            }
            let extent =
                self.sampled.map_or(piece.extent, |(so_far, ..)| so_far.hull(piece.extent));
            let watts = piece.usage.total().mean_watts(piece.usage.metered);
            self.sampled = Some((extent, watts, piece.quality));
        }
        for (attempt, piece) in &added.attempts {
            let row = attempts::find_or_add(self.db, self.node, *attempt, sample.start)?;
            energy::add_to_attempt(self.db, self.node, row, quarter, piece)?;
        }
        samples::append(self.db, self.node, self.stream, last.as_ref(), sample)?;
        Ok(Ok(()))
    }

    fn count(&self, rejection: Rejection) -> Result<()> {
        self.db
            .prepare(
                "INSERT INTO rejections VALUES (?, ?, 1, ?)
                 ON CONFLICT (node, reason) DO UPDATE
                 SET records = rejections.records + 1, last_at = excluded.last_at",
            )?
            .send(params![self.node.0, rejection.to_string(), Int(self.at)])?;
        Ok(())
    }
}
