//! Energy by node and quarter-hour. One row holds the node's pieces and those of its attempts.
//!
//! Here and in raw samples an [`AttemptId`] is the attempt's row, which is shorter than the
//! worker's id for it.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use roost_core::accounts::{AttemptUsage, Metered, NodeUsage, Piece, Quarter};
use roost_model::{AttemptId, Energy, Period, QUARTER_HOUR, Split, Timestamp};

use super::{samples, stale};
use crate::columns::{Int, Integer, int};
use crate::error::Result;
use crate::packing::{Unpacker, put, put_sparse, value};
use crate::sql::Connection;
use crate::{NodeId, params};

/// Ten times the greatest draw for a quarter-hour. Spans overlap after a clock steps back, so
/// only this keeps a row's sums from overflowing.
const MAX_QUARTER_ENERGY: Energy = Energy::from_joules(9_000_000_000);
/// Several times what a startd can start in a quarter-hour. Each delivery rewrites them all.
const MAX_QUARTER_ATTEMPTS: usize = 1 << 15;

const SELECT: &str = "SELECT quarter, total, pieces FROM energy
                      WHERE node = ? AND quarter >= ? AND quarter < ? ORDER BY quarter";

/// One row.
pub(crate) struct Sums {
    pub quarter: Timestamp,
    /// Counted apart from the pieces, so that they can be checked against it.
    pub total: Energy,
    /// In order of attempt and quality.
    pub pieces: Metered,
}

impl Sums {
    /// Readies the next [`Self::load`].
    pub(crate) fn ask_ahead(db: &Connection, node: NodeId, quarter: Timestamp) -> Result<()> {
        ask_ahead(db, node, Period::new(quarter, quarter + QUARTER_HOUR))
    }

    /// Empty if there is no such row.
    pub(crate) fn load(db: &Connection, node: NodeId, quarter: Timestamp) -> Result<Self> {
        let mut found = Self { quarter, total: Energy::ZERO, pieces: Metered::default() };
        each(db, node, Period::new(quarter, quarter + QUARTER_HOUR), |sums| {
            found = sums;
            Ok(())
        })?;
        Ok(found)
    }

    pub(crate) fn save(&self, db: &Connection, node: NodeId, changed: &mut Changed) -> Result<()> {
        changed.0.insert(self.quarter);
        let sql = "INSERT INTO energy (node, quarter, total, pieces) VALUES (?, ?, ?, ?)
                   ON CONFLICT (node, quarter) DO UPDATE
                       SET total = excluded.total, pieces = excluded.pieces";
        db.send_for(node.0, sql, params![node.0, Int(self.quarter), Int(self.total), self.pack()])
    }

    /// Whether it can take `energy` more, and so many `attempts` that it does not have.
    pub(crate) fn has_room(&self, energy: Energy, attempts: usize) -> bool {
        self.total + energy <= MAX_QUARTER_ENERGY
            && self.pieces.attempts.len() + attempts <= MAX_QUARTER_ATTEMPTS
    }

    /// `rows` name the attempts of `more`, in order.
    pub(crate) fn add(&mut self, more: Metered, rows: &[AttemptId]) {
        let Metered { node, attempts } = &mut self.pieces;
        for piece in more.node {
            self.total += piece.usage.total();
            match node.binary_search_by_key(&piece.quality, |own| own.quality) {
                Ok(index) => merge(&mut node[index], piece),
                Err(index) => node.insert(index, piece),
            }
        }
        for ((_, piece), &row) in more.attempts.into_iter().zip(rows) {
            let key = (row, piece.quality);
            match attempts.binary_search_by_key(&key, |(row, own)| (*row, own.quality)) {
                Ok(index) => merge(&mut attempts[index].1, piece),
                Err(index) => attempts.insert(index, (row, piece)),
            }
        }
    }

    /// Each attempt is packed as its difference from the one before, which it mostly resembles.
    fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        put(&mut bytes, self.pieces.node.len() as i64);
        for piece in &self.pieces.node {
            let NodeUsage { idle, other, sleep, metered, .. } = piece.usage;
            let [idle, other, sleep] = [idle, other, sleep].map(Energy::to_integer);
            let [quality, late, early, gaps] = self.timing(piece, metered.to_integer());
            put_sparse(&mut bytes, [idle, other, quality, sleep, late, early, gaps]);
        }
        let mut before = [0; 11];
        for (row, piece) in &self.pieces.attempts {
            let AttemptUsage { idle, active, gpu, node_alone, cpu, metered, .. } = piece.usage;
            let whole = piece.usage.charged(Split::WholeNode);
            let [idle, active, gpu, alone, whole] =
                [idle, active, gpu, node_alone, whole].map(Energy::to_integer);
            let (row, cpu) = (row.0.to_integer(), cpu.to_integer());
            let [quality, late, early, gaps] = self.timing(piece, metered.to_integer());
            let absent = self.total.to_integer() - whole;
            let fields = [row, idle, active, cpu, quality, alone, absent, late, early, gpu, gaps];
            let change: [_; 11] = std::array::from_fn(|i| fields[i].wrapping_sub(before[i]));
            put_sparse(&mut bytes, change);
            before = fields;
        }
        bytes
    }

    /// The quality, and three times that are zero for a piece that fills the quarter-hour.
    fn timing<U>(&self, piece: &Piece<U>, metered: i64) -> [i64; 4] {
        let [since, until] = [piece.extent.since, piece.extent.until].map(Timestamp::micros);
        let early = (self.quarter + QUARTER_HOUR).micros() - until;
        [piece.quality.to_integer(), since - self.quarter.micros(), early, until - since - metered]
    }

    pub(super) fn unpack(quarter: Timestamp, total: Energy, bytes: &[u8]) -> Result<Self> {
        let timing = |late, early, gaps| -> Result<_> {
            let extent =
                Period::new(quarter + value(late)?, quarter + QUARTER_HOUR - value(early)?);
            Ok((extent, value(extent.length().to_integer().wrapping_sub(gaps))?))
        };
        let (mut input, mut pieces) = (Unpacker(bytes), Metered::default());
        for _ in 0..input.count()? {
            let [idle, other, quality, sleep, late, early, gaps] = input.sparse()?;
            let (idle, other, sleep) = (value(idle)?, value(other)?, value(sleep)?);
            let (extent, metered) = timing(late, early, gaps)?;
            let usage = NodeUsage { metered, jobs: Energy::ZERO, idle, other, sleep };
            pieces.node.push(Piece { extent, quality: value(quality)?, usage });
        }
        let mut fields = [0_i64; 11];
        while !input.0.is_empty() {
            let change: [_; 11] = input.sparse()?;
            fields = std::array::from_fn(|i| fields[i].wrapping_add(change[i]));
            let [row, idle, active, cpu, quality, alone, absent, late, early, gpu, gaps] = fields;
            let ((extent, metered), quality) = (timing(late, early, gaps)?, value(quality)?);
            let usage = AttemptUsage {
                metered,
                idle: value(idle)?,
                active: value(active)?,
                gpu: value(gpu)?,
                cpu: value(cpu)?,
                node_alone: value(alone)?,
                node_shared: value(total.to_integer().wrapping_sub(absent).wrapping_sub(alone))?,
            };
            for node in pieces.node.iter_mut().filter(|node| node.quality == quality) {
                node.usage.jobs += usage.charged(Split::Share);
            }
            pieces.attempts.push((AttemptId(value(row)?), Piece { extent, quality, usage }));
        }
        Ok(Self { quarter, total, pieces })
    }
}

fn merge<U: AddAssign>(own: &mut Piece<U>, more: Piece<U>) {
    own.extent = own.extent.hull(more.extent);
    own.usage += more.usage;
}

/// Readies the next [`each`].
pub(crate) fn ask_ahead(db: &Connection, node: NodeId, quarters: Period) -> Result<()> {
    Ok(db.prepare(SELECT)?.ask_ahead(params![node.0, Int(quarters.since), Int(quarters.until)])?)
}

/// Visits a node's rows in order, for the quarter-hours that start in `quarters`.
pub(crate) fn each(
    db: &Connection,
    node: NodeId,
    quarters: Period,
    mut visit: impl FnMut(Sums) -> Result<()>,
) -> Result<()> {
    db.each_row(SELECT, params![node.0, Int(quarters.since), Int(quarters.until)], |row| {
        visit(Sums::unpack(int(row, 0)?, int(row, 1)?, &row.get::<Vec<u8>>(2)?)?)
    })
}

pub(crate) fn quarter(db: &Connection, node: NodeId, start: Timestamp) -> Result<Quarter> {
    let spans = samples::spans(db, node, start)?.into_iter().map(|kept| kept.span).collect();
    Ok(Quarter { sums: Sums::load(db, node, start)?.pieces, spans })
}

/// Whether the node was metered at any time in `period`.
pub(crate) fn covers(db: &Connection, node: NodeId, period: Period) -> Result<bool> {
    let mut is_covered = false;
    each(db, node, Period::new(period.since.quarter_hour(), period.until), |sums| {
        is_covered |= sums.pieces.node.iter().any(|piece| piece.extent.overlap(period).is_some());
        Ok(())
    })?;
    Ok(is_covered)
}

/// The quarter-hours whose rows a transaction has saved.
#[derive(Default)]
pub(crate) struct Changed(BTreeSet<Timestamp>);

impl Changed {
    /// Drops the totals that rest on them. This must come before the commit.
    pub(crate) fn forget_totals(self, db: &Connection) -> Result<()> {
        for run in Vec::from_iter(self.0).chunk_by(|&one, &next| next == one + QUARTER_HOUR) {
            let (since, until) = (run[0], run[run.len() - 1] + QUARTER_HOUR);
            // An imported attempt is charged nothing once its node is known to have been metered.
            let sql = "DELETE FROM imported_rollups WHERE reach_until > ? AND reach_since < ?";
            db.send(sql, [Int(since), Int(until)])?;
            let sql = "DELETE FROM pool_days WHERE until > ? AND since < ?";
            db.send(sql, [Int(since), Int(until)])?;
            stale::forget(db, Period::new(since, until))?;
        }
        Ok(())
    }
}
