//! Raw samples, by span.

use std::time::Duration;

use roost_core::Span;
use roost_model::{AttemptId, Energy, Inputs, QUARTER_HOUR, Sample, Share, Timestamp};

use crate::columns::{Int, Integer, int, maybe};
use crate::error::Result;
use crate::sql::{self, Connection, FromSql, OptionalExtension, Row, Value, params};
use crate::{NodeId, StoreError};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT spans.id, position, spans.span, started, quality, elapsed, total, idle, other,
                 sleep, shares, input_meter, input_interval, input_busy, input_machine, input_rapl,
                 input_gpus
             FROM spans JOIN samples ON samples.span = spans.id ",
            $rest
        )
    };
}

pub(crate) struct Stored {
    span_row: i64,
    position: i64,
    pub sample: Sample,
}

fn read(row: &Row<'_>) -> sql::Result<Stored> {
    let inputs = Inputs {
        meter: row.get(11)?,
        interval: int(row, 12)?,
        busy: int(row, 13)?,
        machine: maybe(row, 14)?,
        rapl: maybe(row, 15)?,
        gpus: maybe(row, 16)?,
    };
    let sample = Sample {
        span: int(row, 2)?,
        start: int(row, 3)?,
        quality: int(row, 4)?,
        elapsed: int(row, 5)?,
        total: int(row, 6)?,
        idle: int(row, 7)?,
        other: int(row, 8)?,
        sleep: int(row, 9)?,
        shares: row.get::<Shares>(10)?.0,
        inputs,
    };
    Ok(Stored { span_row: row.get(0)?, position: row.get(1)?, sample })
}

pub(crate) fn last_of_span(db: &Connection, stream: i64, span: u64) -> Result<Option<Stored>> {
    let sql = select!("WHERE stream = ? AND spans.span = ? ORDER BY position DESC LIMIT 1");
    Ok(db.prepare(sql)?.query_row(params![stream, Int(span)], read).optional()?)
}

/// Adds `sample` after `last`, or as the first of its span.
pub(crate) fn append(
    db: &Connection,
    node: NodeId,
    stream: i64,
    last: Option<&Stored>,
    sample: &Sample,
) -> Result<()> {
    let (span_row, position) = match last {
        Some(last) => (last.span_row, last.position + 1),
        None => {
            let sql = "INSERT INTO spans (stream, span, node, started, quality)
                       VALUES (?, ?, ?, ?, ?)";
            let span =
                params![stream, Int(sample.span), node.0, Int(sample.start), Int(sample.quality)];
            (db.prepare(sql)?.insert(span)?, 1)
        }
    };
    let inputs = &sample.inputs;
    let sql = "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.prepare(sql)?.send(params![
        span_row,
        position,
        Int(sample.elapsed),
        Int(sample.total),
        Int(sample.idle),
        Int(sample.other),
        Int(sample.sleep),
        pack(&sample.shares),
        inputs.meter,
        Int(inputs.interval),
        Int(inputs.busy),
        inputs.machine.map(Int),
        inputs.rapl.map(Int),
        inputs.gpus.map(Int),
    ])?;
    Ok(())
}

/// The spans of one node's quarter-hour, checked as they were when they arrived.
pub(crate) fn spans(db: &Connection, node: NodeId, quarter: Timestamp) -> Result<Vec<Span>> {
    let mut query = db.prepare(select!(
        "WHERE node = ? AND started >= ? AND started < ? ORDER BY started, spans.id, position"
    ))?;
    let mut spans: Vec<Span> = Vec::new();
    let mut current = None;
    for stored in
        query.query_map(params![node.0, Int(quarter), Int(quarter + QUARTER_HOUR)], read)?
    {
        let Stored { span_row, sample, .. } = stored?;
        let end = sample.end();
        let damaged = |cause| StoreError::Damaged(format!("the sample ending at {end}: {cause}"));
        if sample.jobs() + sample.idle + sample.other + sample.sleep != sample.total {
            return Err(damaged(roost_model::UnsoundRecord::NotConserved.to_string()));
        }
        let continues = current.replace(span_row) == Some(span_row);
        match spans.last_mut().filter(|_| continues) {
            Some(span) => span.push(sample).map_err(|cause| damaged(cause.to_string()))?,
            None => spans.push(Span::new(sample)),
        }
    }
    Ok(spans)
}

const SHARE_FIELDS: usize = 5;

fn pack(shares: &[Share]) -> Vec<u8> {
    let fields = |share: &Share| -> [i64; SHARE_FIELDS] {
        let [idle, active, gpu] = [share.idle, share.active, share.gpu].map(Energy::to_integer);
        [share.attempt.0.to_integer(), idle, active, gpu, share.cpu.to_integer()]
    };
    shares.iter().flat_map(fields).flat_map(i64::to_le_bytes).collect()
}

struct Shares(Vec<Share>);

impl FromSql for Shares {
    fn from_sql(value: Value<'_>) -> sql::Result<Self> {
        let (fields, odd_bytes) = value.as_blob()?.as_chunks::<8>();
        let (shares, odd_fields) = fields.as_chunks::<SHARE_FIELDS>();
        if !odd_bytes.is_empty() || !odd_fields.is_empty() {
            return Err(sql::Error::unreadable("a sample's shares are cut short"));
        }
        let share = |fields: &[[u8; 8]; SHARE_FIELDS]| {
            let [attempt, idle, active, gpu, cpu] = fields.map(u64::from_le_bytes);
            let [idle, active, gpu] =
                [idle, active, gpu].map(|n| Energy::from_microjoules(n.into()));
            Share {
                attempt: AttemptId(attempt),
                idle,
                active,
                gpu,
                cpu: Duration::from_micros(cpu),
            }
        };
        Ok(Self(shares.iter().map(share).collect()))
    }
}
