//! Takes in one delivery's records. Its samples are added up in memory, so that a backlog costs a
//! few writes for each quarter-hour and not several for each sample.

use std::borrow::Cow;

use roost_core::accounts::{Contradiction, Metered, growth};
use roost_model::{
    AttemptId, Energy, Entry, Period, Quality, Record, Sample, StreamId, Timestamp, UnsoundRecord,
    Watts,
};

use super::energy::{Changed, Sums};
use super::samples::{Chunk, Open};
use super::{abandoned, attempts};
use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::sql::Connection;
use crate::{NodeId, params};

/// How far a stream is stored, which is what its agent may be told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Receipt {
    /// The stream's last record number, or 0.
    pub stored: u64,
    /// The end of the stream's last sample, even one that was passed over.
    pub sampled_until: Option<Timestamp>,
    /// Records that were passed over, by number. They count as stored, so the stream goes on.
    pub rejected: Vec<(u64, Rejection)>,
    /// A greeting was not taken, because another collector has the node.
    pub is_elsewhere: bool,
}

/// Why a record was passed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Unsound(#[from] UnsoundRecord),
    #[error(transparent)]
    Contradiction(#[from] Contradiction),
}

/// A stream's row, as a delivery finds it.
pub(crate) struct Stream {
    row: i64,
    pub receipt: Receipt,
    open_chunk: Option<Vec<u8>>,
}

const FIND_STREAM: &str =
    "SELECT id, last_number, sampled_until, open_chunk FROM streams WHERE node = ? AND stream = ?";

impl Stream {
    /// Readies the next [`Self::find`].
    pub(crate) fn ask_ahead(db: &Connection, node: NodeId, stream: StreamId) -> Result<()> {
        Ok(db.prepare(FIND_STREAM)?.ask_ahead(params![node.0, Int(stream.0)])?)
    }

    pub(crate) fn find(db: &Connection, node: NodeId, stream: StreamId) -> Result<Self> {
        let key = params![node.0, Int(stream.0)];
        let found = db.query_first(FIND_STREAM, key, |row| {
            Ok((row.get(0)?, int(row, 1)?, maybe(row, 2)?, row.get(3)?))
        });
        let add = "INSERT INTO streams (node, stream) VALUES (?, ?)";
        let (row, stored, sampled_until, open_chunk) = match found? {
            Some(found) => found,
            None => (db.insert(add, key)?, 0, None, None),
        };
        Ok(Self {
            row,
            receipt: Receipt { stored, sampled_until, rejected: Vec::new(), is_elsewhere: false },
            open_chunk,
        })
    }
}

/// The time that a delivery's samples cover, and the draw in the last of them.
pub(crate) type Sampled = (Period, Option<Watts>, Quality);

type Taken = std::result::Result<(), Rejection>;

pub(crate) struct Intake<'a> {
    db: &'a Connection,
    node: NodeId,
    stream: i64,
    at: Timestamp,
    open: Option<Open<'a>>,
    /// The quarter-hour that is being added to, and has yet to be written.
    sums: Option<Sums>,
    changed: &'a mut Changed,
    /// The attempt that the last record told of.
    noted: Option<attempts::Noted>,
    sampled: Option<Sampled>,
}

impl<'a> Intake<'a> {
    pub(crate) fn take_all(
        db: &'a Connection,
        node: NodeId,
        stream: &mut Stream,
        at: Timestamp,
        records: &'a [Record],
        changed: &'a mut Changed,
    ) -> Result<Option<Sampled>> {
        let open = stream.open_chunk.as_deref().map(Open::unpack).transpose()?;
        let mut intake = Self {
            db,
            node,
            stream: stream.row,
            at,
            open,
            sums: None,
            changed,
            noted: None,
            sampled: None,
        };
        let receipt = &mut stream.receipt;
        for Record { number, entry } in records {
            if *number <= receipt.stored {
                continue;
            }
            receipt.stored = *number;
            if let Entry::Sample(sample) = entry {
                receipt.sampled_until = Some(sample.end());
            }
            if let Err(rejection) = intake.take(*number, entry)? {
                intake.count(rejection)?;
                receipt.rejected.push((*number, rejection));
            }
        }
        intake.save_sums()?;
        let sql =
            "UPDATE streams SET last_number = ?, sampled_until = ?, open_quarter = ?, open_chunk = ?
             WHERE id = ?";
        db.send_for(
            node.0,
            sql,
            params![
                Int(receipt.stored),
                receipt.sampled_until.map(Int),
                intake.open.as_ref().map(|open| Int(open.chunk.quarter())),
                intake.open.as_ref().map(Open::pack),
                stream.row
            ],
        )?;
        Ok(intake.sampled)
    }

    /// A rejected entry changes nothing.
    fn take(&mut self, number: u64, entry: &'a Entry) -> Result<Taken> {
        let before = self.noted.take();
        match (entry.check(), entry) {
            (Err(unsound), _) => Ok(Err(unsound.into())),
            (Ok(()), Entry::Sample(sample)) => self.take_sample(number, sample),
            (Ok(()), Entry::Restricted(stretch)) => {
                crate::power::restricted::store(self.db, self.node, stretch).map(Ok)
            }
            (Ok(()), Entry::Details(id, details)) => {
                attempts::detail(self.db, self.node, (*id, details), before).map(Ok)
            }
            (Ok(()), Entry::Attempt(attempt)) => {
                let noted = attempts::store(self.db, self.node, attempt, self.at)?;
                match attempt.job.as_ref().filter(|_| noted.may_overlap) {
                    Some(job) => {
                        // An attempt that this shows to be abandoned ends where its metering did.
                        self.save_sums()?;
                        abandoned::by_next_attempt(self.db, job, attempt.start, self.at)?;
                    }
                    None => self.noted = Some(noted),
                }
                Ok(Ok(()))
            }
        }
    }

    fn take_sample(&mut self, number: u64, sample: &'a Sample) -> Result<Taken> {
        let last = self.open.as_ref().map(|open| &*open.last);
        // Its earlier samples may have aged, so nothing could tell what it adds to them.
        if last.is_some_and(|last| last.span > sample.span) {
            return Ok(Err(Contradiction::SpanClosed.into()));
        }
        let earlier = last.filter(|last| last.span == sample.span);
        let (is_new_span, added) = match growth(earlier, sample) {
            Ok(added) => (earlier.is_none(), added),
            Err(contradiction) => return Ok(Err(contradiction.into())),
        };
        if last.is_none_or(|last| sample.start > last.end()) {
            self.save_sums()?;
            abandoned::by_new_stream(self.db, self.node, sample, self.at)?;
        }
        let mut sums = self.sums_of(sample.start.quarter_hour())?;
        let energy: Energy = added.node.iter().map(|piece| piece.usage.total()).sum();
        if !sums.has_room(energy, if is_new_span { sample.shares.len() } else { 0 }) {
            self.sums = Some(sums).filter(|sums| !sums.pieces.node.is_empty());
            return Ok(Err(UnsoundRecord::Impossible.into()));
        }
        // Only one that came full is put away in the middle of its span: a backlog packs better whole.
        let is_full = |open: &Open| matches!(open.last, Cow::Owned(_)) && open.chunk.is_full();
        let mut chunk = match self.open.take() {
            Some(open) if !is_new_span && !is_full(&open) => open.chunk,
            before => {
                before
                    .iter()
                    .try_for_each(|open| open.put_away(self.db, self.node, self.stream))?;
                Chunk::new(sample, self.rows(sample, before.as_ref())?)
            }
        };
        chunk.push(sample);
        self.note(&added);
        sums.add(added, &chunk.rows);
        self.sums = Some(sums);
        self.open = Some(Open { chunk, last: Cow::Borrowed(sample), number });
        Ok(Ok(()))
    }

    /// The rows of the sample's attempts. Those of the chunk `before` need no looking up.
    fn rows(&self, sample: &Sample, before: Option<&Open>) -> Result<Vec<AttemptId>> {
        let quarter = sample.start.quarter_hour();
        let mut known: Vec<(AttemptId, AttemptId)> = (before.iter())
            .flat_map(|open| open.last.shares.iter().zip(&open.chunk.rows))
            .map(|(share, &row)| (share.attempt, row))
            .collect();
        known.sort_unstable();
        let is_same_quarter = before.is_some_and(|open| open.chunk.quarter() == quarter);
        let row = |attempt| {
            let row = match known.binary_search_by_key(&attempt, |&(id, _)| id) {
                Ok(index) if is_same_quarter => return Ok(known[index].1),
                Ok(index) => known[index].1,
                Err(_) => attempts::reopen(self.db, self.node, attempt, sample.start)?,
            };
            attempts::note_metered(self.db, row, quarter).map(|()| row)
        };
        sample.shares.iter().map(|share| row(share.attempt)).collect()
    }

    fn sums_of(&mut self, quarter: Timestamp) -> Result<Sums> {
        if let Some(sums) = self.sums.take_if(|sums| sums.quarter == quarter) {
            return Ok(sums);
        }
        self.save_sums()?;
        Sums::load(self.db, self.node, quarter)
    }

    fn save_sums(&mut self) -> Result<()> {
        self.sums.take().map_or(Ok(()), |sums| sums.save(self.db, self.node, self.changed))
    }

    fn note(&mut self, added: &Metered) {
        for piece in &added.node {
            let extent = self.sampled.map_or(piece.extent, |(all, ..)| all.hull(piece.extent));
            let watts = piece.usage.total().mean_watts(piece.usage.metered);
            self.sampled = Some((extent, watts, piece.quality));
        }
    }

    fn count(&self, rejection: Rejection) -> Result<()> {
        let sql = "INSERT INTO rejections VALUES (?, ?, 1, ?)
                   ON CONFLICT (node, reason) DO UPDATE
                   SET records = rejections.records + 1, last_at = excluded.last_at";
        self.db.send(sql, params![self.node.0, rejection.to_string(), Int(self.at)])
    }
}
