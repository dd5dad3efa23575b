//! The spool's table of records, and which of them go when it is full.

use roost_model::{Entry, Record, Timestamp};
use rusqlite::{Connection, params};

use super::SpoolError;
use super::file::PAGE_BYTES;

/// Records are dropped this many at a time, so that making room is seldom needed.
const DROP_BATCH: i64 = 256;
/// How much of a spool is in memory while it is rewritten.
const REWRITE_BYTES: usize = 64 << 10;

/// How much a record is worth keeping, as the schema numbers it.
const REPLACED: i64 = 0;
const SPAN_TOTAL: i64 = 1;
const ATTEMPT: i64 = 2;

#[derive(Clone, Copy)]
pub struct Tail {
    pub last: u64,
    /// The span and the number of the last sample written.
    open_span: Option<(u64, u64)>,
}

impl Tail {
    pub fn at(last: u64) -> Self {
        Self { last, open_span: None }
    }

    /// Gives the tail as it will be if the transaction commits.
    pub fn append(mut self, database: &Connection, entries: &[Entry]) -> Result<Self, SpoolError> {
        for entry in entries {
            self.last += 1;
            let worth = match entry {
                Entry::Attempt(_) | Entry::Details(..) => ATTEMPT,
                Entry::Restricted(_) => SPAN_TOTAL,
                Entry::Sample(sample) => {
                    let earlier = self.open_span.replace((sample.span, self.last));
                    if let Some((_, number)) = earlier.filter(|&(span, _)| span == sample.span) {
                        database
                            .prepare_cached("UPDATE records SET worth = ? WHERE number = ?")?
                            .execute(params![REPLACED, number])?;
                    }
                    SPAN_TOTAL
                }
            };
            let mut insert = database.prepare_cached("INSERT INTO records VALUES (?, ?, ?)")?;
            insert.execute(params![self.last, worth, roost_link::encode(entry)?])?;
        }
        Ok(self)
    }
}

pub fn after(database: &Connection, number: u64, bytes: usize) -> Result<Vec<Record>, SpoolError> {
    let mut select = database
        .prepare_cached("SELECT number, entry FROM records WHERE number > ? ORDER BY number")?;
    let mut rows = select.query([number])?;
    let (mut records, mut size) = (Vec::new(), 0);
    while size < bytes
        && let Some(row) = rows.next()?
    {
        let (number, encoded): (u64, Vec<u8>) = row.try_into()?;
        match roost_link::decode(&encoded) {
            Ok(entry) => {
                size += encoded.len();
                records.push(Record { number, entry });
            }
            Err(error) => tracing::error!("skipping record {number} of the spool: {error}"),
        }
    }
    Ok(records)
}

/// Whether the last sample up to record `number` ends at `until`, or there is none and no `until`.
/// Where a record since then has been dropped, nothing shows otherwise.
pub fn sampled_until(
    database: &Connection,
    number: u64,
    until: Option<Timestamp>,
) -> Result<bool, SpoolError> {
    let mut select = database.prepare_cached(
        "SELECT number, entry FROM records WHERE number <= ? ORDER BY number DESC",
    )?;
    let mut rows = select.query([number])?;
    for expected in (1..=number).rev() {
        let Some(row) = rows.next()? else { return Ok(true) };
        let (found, encoded): (u64, Vec<u8>) = row.try_into()?;
        match roost_link::decode(&encoded).ok().filter(|_| found == expected) {
            Some(Entry::Sample(sample)) => return Ok(Some(sample.end()) == until),
            Some(Entry::Attempt(_) | Entry::Restricted(_) | Entry::Details(..)) => {}
            None => return Ok(true),
        }
    }
    Ok(until.is_none())
}

pub fn rewrite(
    database: &Connection,
    mut number: u64,
    change: &mut dyn FnMut(Entry) -> Option<Entry>,
) -> Result<(), SpoolError> {
    let mut update = database.prepare("UPDATE records SET entry = ? WHERE number = ?")?;
    let mut delete = database.prepare("DELETE FROM records WHERE number = ?")?;
    loop {
        let records = after(database, number, REWRITE_BYTES)?;
        let Some(last) = records.last() else { return Ok(()) };
        number = last.number;
        for Record { number, entry } in records {
            match change(entry) {
                Some(entry) => update.execute(params![roost_link::encode(&entry)?, number])?,
                None => delete.execute([number])?,
            };
        }
    }
}

/// Drops records, least valuable and oldest first, until the file is within its limit.
pub fn make_room(database: &Connection, limit_bytes: u64, stored: u64) -> Result<(), SpoolError> {
    const DROP: &str = "DELETE FROM records WHERE number IN
        (SELECT number FROM records WHERE number <= ? AND worth <= ? ORDER BY number LIMIT ?)";
    let ask = |pragma| database.prepare_cached(pragma)?.query_row([], |row| row.get::<_, u64>(0));
    let is_full = || -> rusqlite::Result<bool> {
        let pages = ask("PRAGMA page_count")?.saturating_sub(ask("PRAGMA freelist_count")?);
        Ok(pages * PAGE_BYTES > limit_bytes)
    };
    let any = i64::MAX as u64;
    let order =
        [(stored, REPLACED), (stored, ATTEMPT), (any, REPLACED), (any, SPAN_TOTAL), (any, ATTEMPT)];
    for (up_to, worth) in order {
        loop {
            if !is_full()? {
                return Ok(());
            }
            if database.execute(DROP, params![up_to, worth, DROP_BATCH])? == 0 {
                break;
            }
            if up_to == any && worth > REPLACED {
                tracing::error!(
                    "the spool is full, and its oldest unsent records are lost: reach the collector, or raise spool_mib"
                );
            }
        }
    }
    Ok(())
}
