//! Raw samples, in chunks.
//!
//! A stream's latest chunk is in the stream's own row, which every delivery writes anyway. Earlier
//! ones are added to `samples` and never changed, and what must outlive them is in `kept_samples`.

mod chunk;

use std::borrow::Cow;

use roost_core::accounts::Span;
use roost_model::{AttemptId, Sample, Timestamp};

use crate::columns::{Int, Integer, int};
use crate::error::Result;
use crate::packing::{Unpacker, put, value};
use crate::sql::Connection;
use crate::{LedgerError, NodeId, params};

pub(crate) use chunk::Chunk;

/// A stream's latest chunk, which its next sample may continue.
pub(crate) struct Open<'a> {
    pub chunk: Chunk,
    /// With the worker's ids for its attempts.
    pub last: Cow<'a, Sample>,
    /// The record number of `last`.
    pub number: u64,
}

impl Open<'_> {
    pub(crate) fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        put(&mut bytes, self.number.to_integer());
        put(&mut bytes, self.last.shares.len() as i64);
        self.last.shares.iter().for_each(|share| put(&mut bytes, share.attempt.0.to_integer()));
        bytes.extend(self.chunk.bytes());
        bytes
    }

    pub(crate) fn unpack(bytes: &[u8]) -> Result<Self> {
        let mut input = Unpacker(bytes);
        let number = value(input.number()?)?;
        let attempts = (0..input.count()?).map(|_| value(input.number()?).map(AttemptId));
        let attempts: Vec<_> = attempts.collect::<Result<_>>()?;
        let chunk = Chunk::unpack(input.0, |_| Ok(()))?;
        Ok(Self { last: Cow::Owned(chunk.last(&attempts)?), chunk, number })
    }

    /// Adds the chunk to `samples`.
    pub(crate) fn put_away(&self, db: &Connection, node: NodeId, stream: i64) -> Result<()> {
        let sql =
            "INSERT INTO samples (quarter, node, stream, number, packed) VALUES (?, ?, ?, ?, ?)";
        let (quarter, packed) = (self.chunk.quarter(), self.chunk.bytes());
        db.send_for(node.0, sql, params![Int(quarter), node.0, stream, Int(self.number), packed])
    }
}

/// A span, and where its last chunk is.
pub(crate) struct Stored {
    pub span: Span,
    pub stream: i64,
    pub number: u64,
}

/// The spans of one node's quarter-hour, checked as they were when they arrived.
pub(crate) fn spans(db: &Connection, node: NodeId, quarter: Timestamp) -> Result<Vec<Stored>> {
    let mut query = db.prepare(
        "SELECT stream, number, packed FROM samples WHERE quarter = ?1 AND node = ?2
         UNION ALL SELECT stream, number, packed FROM kept_samples WHERE quarter = ?1 AND node = ?2
         UNION ALL SELECT id, NULL, open_chunk FROM streams
             WHERE node = ?2 AND open_quarter = ?1",
    )?;
    let mut rows = query.query(params![Int(quarter), node.0])?;
    let mut chunks = Vec::new();
    while let Some(row) = rows.next()? {
        let (stream, packed) = (row.get::<i64>(0)?, row.get::<Vec<u8>>(2)?);
        chunks.push(match row.get::<Option<Int<u64>>>(1)? {
            Some(Int(number)) => (stream, number, packed),
            None => {
                let open = Open::unpack(&packed)?;
                (stream, open.number, open.chunk.bytes().to_owned())
            }
        });
    }
    chunks.sort_unstable();
    let mut spans: Vec<Stored> = Vec::new();
    for (stream, number, packed) in chunks {
        Chunk::unpack(&packed, |so_far| {
            let sample = so_far.last(&so_far.rows)?;
            let (key, end) = ((stream, sample.span), sample.end());
            match spans.last_mut().filter(|own| (own.stream, own.span.samples()[0].span) == key) {
                None => spans.push(Stored { span: Span::new(sample), stream, number }),
                Some(own) => {
                    own.number = number;
                    own.span.push(sample).map_err(|cause| {
                        LedgerError::Damaged(format!("the sample ending at {end}: {cause}"))
                    })?;
                }
            }
            Ok(())
        })?;
    }
    spans.sort_by_key(|own| own.span.samples()[0].start);
    Ok(spans)
}

/// Quarter-hours before this may have lost their raw samples.
pub(crate) fn aged_until(db: &Connection) -> Result<Timestamp> {
    Ok(db.query_row("SELECT aged_until FROM upkeep", [], |row| int(row, 0))?)
}
