//! Keeps the rows of series as packed chunks.
//!
//! A chunk is known by its digest, so a series that is loaded over an older one adds only the
//! chunks that differ. The older ones stay for as long as their series does, since removing the
//! newer series brings them back, but they are not read while they are hidden.

use std::collections::{BTreeMap, HashMap, HashSet};

use ring::digest::{SHA256, digest};
use roost_core::accounts::{Chunk, ChunkSummary, RateRow, RateRows, Schedule};
use roost_model::{Period, Timestamp};
use roost_terms::{Cash, Rate, Unit};

use crate::columns::{Int, int};
use crate::error::Result;
use crate::packing::{Unpacker, put, put_sparse};
use crate::sql::{self, Connection};
use crate::{LedgerError, params};

/// A chunk as the ledger has it.
pub(crate) struct Packed<U> {
    summary: ChunkSummary<U>,
    bytes: Vec<u8>,
}

impl<U: Unit> Packed<U> {
    /// The power of ten that divides every rate, and then each row as its difference from one that
    /// follows the last, is as long and has the same rate.
    pub(super) fn of(chunk: &Chunk<U>) -> Self {
        let divides =
            |&step: &i64| chunk.rows().iter().all(|row| row.rate.billionths() % step == 0);
        let step = (0..10).rev().map(|places| 10i64.pow(places)).find(divides).unwrap_or(1);
        let (mut bytes, (mut end, mut length, mut steps)) = (Vec::new(), (0, 0, 0));
        put(&mut bytes, step);
        for RateRow { period, rate, is_forecast } in chunk.rows() {
            let (since, until) = (period.since.micros(), period.until.micros());
            let own = rate.billionths() / step;
            let flag = i64::from(*is_forecast);
            put_sparse(&mut bytes, [since - end, until - since - length, own - steps, flag]);
            (end, length, steps) = (until, until - since, own);
        }
        Self { summary: chunk.summary, bytes }
    }

    /// Makes it a part of `series`.
    pub(crate) fn add_to(&self, db: &Connection, series: i64) -> Result<()> {
        let ChunkSummary { period, rows, lowest, highest, is_whole } = self.summary;
        let digest = digest(&SHA256, &self.bytes).as_ref().to_vec();
        let known = "SELECT id FROM rate_chunks WHERE digest = ?";
        let id = match db.query_first(known, params![digest], |row| row.get(0))? {
            Some(id) => id,
            None => db.insert(
                "INSERT INTO rate_chunks
                     (digest, since, until, row_count, lowest, highest, is_whole, packed)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    digest,
                    Int(period.since),
                    Int(period.until),
                    Int(rows),
                    lowest.billionths(),
                    highest.billionths(),
                    is_whole,
                    self.bytes
                ],
            )?,
        };
        db.run("INSERT INTO series_chunks VALUES (?, ?)", [series, id])
    }
}

/// Takes only bytes that have matched their digest.
fn unpack<U: Unit>(bytes: &[u8]) -> Vec<RateRow<U>> {
    let (mut input, (mut end, mut length, mut steps)) = (Unpacker(bytes), (0, 0, 0));
    let step = input.number().unwrap_or(1);
    let next = || {
        let [gap, longer, dearer, flag] = input.sparse().ok()?;
        let since = end + gap;
        (length, steps) = (length + longer, steps + dearer);
        end = since + length;
        let period = Period::new(Timestamp::from_micros(since), Timestamp::from_micros(end));
        Some(RateRow { period, rate: Rate::from_billionths(steps * step)?, is_forecast: flag == 1 })
    };
    std::iter::from_fn(next).collect()
}

/// The chunks of one kind of series, whose rows are read only when they are asked for.
pub(super) struct Shelf<U> {
    of_series: HashMap<i64, Vec<(i64, Chunk<U>)>>,
}

impl<U: Unit> Shelf<U> {
    pub(super) fn read(db: &Connection) -> Result<Self> {
        let sql = "SELECT series, chunk, since, until, row_count, lowest, highest, is_whole
                   FROM rates JOIN series_chunks ON series = rates.id
                       JOIN rate_chunks ON rate_chunks.id = chunk
                   WHERE kind = ? ORDER BY series, since";
        let (mut of_series, mut by_id) = (HashMap::<i64, Vec<_>>::new(), HashMap::new());
        db.each_row(sql, [U::NAME], |row| {
            let summary = ChunkSummary {
                period: Period::new(int(row, 2)?, int(row, 3)?),
                rows: int(row, 4)?,
                lowest: rate(row.get(5)?)?,
                highest: rate(row.get(6)?)?,
                is_whole: row.get(7)?,
            };
            let id: i64 = row.get(1)?;
            let chunk = by_id.entry(id).or_insert_with(|| Chunk::unread(summary));
            of_series.entry(row.get(0)?).or_default().push((id, chunk.clone()));
            Ok(())
        })?;
        Ok(Self { of_series })
    }

    /// With their ids, in order.
    pub(super) fn of(&self, series: i64) -> &[(i64, Chunk<U>)] {
        self.of_series.get(&series).map_or(&[], Vec::as_slice)
    }

    /// Reads the rows that decide `schedule` in `period`. Its settings have the ids in `series`.
    pub(super) fn read_rows(
        &self,
        db: &Connection,
        (schedule, series): (&Schedule<U>, &[i64]),
        period: Period,
    ) -> Result<()> {
        let start = |chunk: &Chunk<U>| chunk.summary.period.since;
        let needed: HashSet<_> =
            schedule.chunks_during(period).map(|(at, chunk)| (series[at], start(chunk))).collect();
        let all = series.iter().flat_map(|&id| self.of(id).iter().map(move |entry| (id, entry)));
        let needed = all.filter(|(id, (_, chunk))| needed.contains(&(*id, start(chunk))));
        read_rows(db, needed.map(|(_, entry)| entry))
    }
}

/// Gives these chunks, each with its id, their rows.
pub(super) fn read_rows<'a, U: Unit + 'a>(
    db: &Connection,
    chunks: impl Iterator<Item = &'a (i64, Chunk<U>)>,
) -> Result<()> {
    let chunks: BTreeMap<i64, &Chunk<U>> = chunks.map(|(id, chunk)| (*id, chunk)).collect();
    if chunks.is_empty() {
        return Ok(());
    }
    let sql = "SELECT id, digest, packed FROM rate_chunks
               WHERE id IN (SELECT value FROM json_each(?))";
    db.each_row(sql, [sql::list(chunks.keys().copied())], |row| {
        let (chunk, packed) = (chunks[&row.get::<i64>(0)?], row.get::<Vec<u8>>(2)?);
        if digest(&SHA256, &packed).as_ref() != row.get::<Vec<u8>>(1)? {
            let (name, since) = (U::NAME, chunk.summary.period.since);
            return Err(LedgerError::Damaged(format!("its {name} from {since} cannot be read")));
        }
        chunk.supply(packed, unpack);
        Ok(())
    })
}

/// Deletes the chunks that belong to no series.
pub(super) fn drop_unused(db: &Connection) -> Result<()> {
    let sql = "DELETE FROM rate_chunks
               WHERE NOT EXISTS (SELECT 1 FROM series_chunks WHERE chunk = rate_chunks.id)";
    db.run(sql, [])
}

pub(super) fn rate<U: Unit>(billionths: i64) -> Result<Rate<U>> {
    Rate::from_billionths(billionths)
        .ok_or_else(|| LedgerError::Damaged("a rate is out of range".to_owned()))
}

/// The series of a ledger of version 8 or older, by their ids. Every intensity is within the range
/// of prices, and the two are packed alike.
pub(crate) fn of_old_rows(db: &Connection) -> Result<Vec<(i64, Packed<Cash>)>> {
    let sql = "SELECT id FROM rates WHERE base IS NULL ORDER BY id";
    let mut rows =
        db.prepare("SELECT since, until, rate FROM rate_rows WHERE series = ? ORDER BY since")?;
    let mut packed = Vec::new();
    for id in db.query_all::<i64, Vec<_>>(sql, [], |row| row.get(0))? {
        let series = rows.query_and_then([id], |row| -> Result<_> {
            Ok((Period::new(int(row, 0)?, int(row, 1)?), rate(row.get(2)?)?))
        });
        let series: RateRows<Cash> = series?.collect::<Result<_>>()?;
        packed.extend(series.chunks.iter().map(|chunk| (id, Packed::of(chunk))));
    }
    Ok(packed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_of_a_chunk_are_pinned_and_give_its_rows_back() {
        let row = |since, until, price: &str, is_forecast| {
            let period = Period::new(Timestamp::from_micros(since), Timestamp::from_micros(until));
            RateRow::<Cash> { period, rate: price.parse().unwrap(), is_forecast }
        };
        let rows = vec![
            row(10, 20, "0.00000003", false),
            row(20, 30, "0.00000003", false),
            row(35, 40, "-0.00000001", true),
        ];
        let packed = Packed::of(&Chunk::of(rows.clone()).unwrap());
        assert_eq!(packed.bytes, [20, 14, 20, 20, 6, 0, 30, 10, 9, 7, 2]);
        assert_eq!(unpack(&packed.bytes), rows);
    }
}
