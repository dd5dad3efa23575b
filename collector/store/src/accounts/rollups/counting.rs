//! Stores roll-ups of imported attempts that were counted with no lock, unless they are overtaken.
//!
//! Whoever counts first puts a marked row among the roll-ups, with no sums. Any change that would
//! delete what it counts deletes that row too.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use roost_core::accounts::{AttemptAccount, Items, Rollup, Segment};
use roost_model::{Period, Timestamp};
use serde::{Deserialize, Serialize};

use super::items::{self, Kind};
use super::stored::{SETTLING, pack};
use crate::accounts::Edits;
use crate::accounts::scratch::{Scratch, unusable};
use crate::columns::Int;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params};

/// SQLite has no queue for its lock, so a long import leaves it free for this long between commits.
pub(crate) const TURN: Duration = Duration::from_millis(30);
/// Keeps a commit to about a tenth of a second.
const BYTES_PER_COMMIT: usize = 8 << 20;
const DELETE: &str = "DELETE FROM imported_rollups WHERE since = ? AND until = ?";
const INSERT: &str = "INSERT INTO imported_rollups VALUES (?, ?, ?, ?, ?, ?)";

/// This must go with any change to an imported attempt that lives in `time`, both ends included.
/// It spares the counting that has `foreseen` the change.
pub(crate) fn forget_imported(
    db: &Connection,
    time: Period,
    foreseen: Option<&Counting>,
) -> Result<()> {
    let sql = "DELETE FROM imported_rollups
               WHERE max(until, reach_until) >= ? AND min(since, reach_since) <= ?
                   AND (packed IS NOT NULL OR terms <> ?)";
    let mark = Int(foreseen.map_or(0, |counting| counting.mark));
    db.send(sql, params![Int(time.since), Int(time.until), mark])
}

/// No more samples are expected of the time before this.
pub(super) fn settled(now: Timestamp) -> Timestamp {
    (now - SETTLING).quarter_hour()
}

/// A day's or a month's roll-up.
pub(super) struct Counted {
    pub rollup: Rollup,
    /// From the first start to the last end among its attempts.
    pub reach: Option<Period>,
}

impl Counted {
    pub fn new(date: Period) -> Self {
        Self { rollup: Rollup::new(date), reach: None }
    }

    pub fn add(&mut self, account: &AttemptAccount, items: &mut Items) {
        self.rollup.add_itemised(account, items);
        self.reach = self.reach.into_iter().chain([account.extent()]).reduce(Period::hull);
    }

    pub fn absorb(&mut self, day: &Self) {
        self.rollup.absorb(&day.rollup);
        self.reach = self.reach.into_iter().chain(day.reach).reduce(Period::hull);
    }
}

/// What comes before the packed items and sums of a roll-up that has been set aside.
#[derive(Serialize, Deserialize)]
struct Head {
    date: Period,
    is_day: bool,
    terms: u64,
    reach: Period,
    /// For each segment, its count and the lengths of its two pieces.
    segments: Vec<[usize; 3]>,
}

/// Roll-ups that wait to be stored.
#[derive(Debug)]
pub(crate) struct Counting {
    /// Those of the marked row. The mark is never zero.
    date: Period,
    reach: Period,
    mark: u64,
    file: Scratch,
}

impl Counting {
    /// Whether the mark reaches as far as it does.
    pub(super) fn covers(&self, one: &Counted) -> bool {
        one.reach.is_none_or(|reach| self.reach.hull(reach) == self.reach)
    }

    /// It leaves out one that it does not cover. Only a day has `items`.
    pub(super) fn set_aside(
        &self,
        one: &Counted,
        terms: u64,
        items: Option<&[Segment]>,
    ) -> Result<()> {
        if !self.covers(one) {
            return Ok(());
        }
        let date = one.rollup.period();
        // No energy has a bearing on one that has no attempts.
        let reach = one.reach.unwrap_or(Period::new(date.until, Timestamp::MIN));
        let (is_day, items) = (items.is_some(), items.unwrap_or_default());
        let segments = items.iter().map(|it| [it.count, it.briefs.len(), it.rests.len()]).collect();
        let (head, sums) =
            (pack(&Head { date, is_day, terms, reach, segments }), pack(&one.rollup));
        let pieces = items.iter().flat_map(|it| [&it.briefs, &it.rests]);
        let all = [&head].into_iter().chain(pieces).chain([&sums]);
        self.file.push(&Vec::from_iter(all.map(Vec::as_slice)).concat())
    }
}

impl Ledger {
    /// Edits that are going to be made, for which weighing them counts the roll-ups as well. Give
    /// them to [`Self::end_edits`] afterwards.
    pub fn begin_edits(&mut self, now: Timestamp) -> Result<Edits> {
        let counting =
            self.begin_counting(Period::ALL, Period::new(Timestamp::MIN, settled(now)))?;
        let mut edits = Edits::default();
        edits.counting = Some(counting);
        Ok(edits)
    }

    /// Whether or not the edits were made.
    pub fn end_edits(&mut self, edits: &Edits) -> Result<()> {
        let Some(Counting { date, mark, .. }) = &edits.counting else { return Ok(()) };
        let sql = "DELETE FROM imported_rollups WHERE since = ? AND until = ? AND terms = ?";
        self.run_alone(sql, params![Int(date.since), Int(date.until), Int(*mark)])
    }

    /// For the roll-ups in `date` whose attempts lie in `reach`. It overtakes any other counting of
    /// just that date.
    pub(super) fn begin_counting(&mut self, date: Period, reach: Period) -> Result<Counting> {
        let (tx, mark) = (self.write()?, RandomState::new().hash_one(()) | 1);
        let [since, until, first, last] =
            [date.since, date.until, reach.since, reach.until].map(Int);
        tx.run(DELETE, params![since, until])?;
        tx.run(INSERT, params![since, until, Int(mark), first, last, None::<Vec<u8>>])?;
        tx.commit()?;
        Ok(Counting { date, reach, mark, file: Scratch::default() })
    }

    /// Stores what has been set aside, for as long as the mark stands. Says whether that was all.
    pub(crate) fn keep_counted(&mut self, counting: &Counting) -> Result<bool> {
        let stands = "SELECT 1 FROM imported_rollups WHERE since = ? AND until = ? AND terms = ?";
        let Counting { date, mark, file, .. } = counting;
        let mut parts = file.parts().peekable();
        while parts.peek().is_some() {
            let (tx, mut bytes) = (self.write()?, 0);
            if !tx.exists(stands, params![Int(date.since), Int(date.until), Int(*mark)])? {
                return Ok(false);
            }
            while let Some(part) = parts.next_if(|_| bytes < BYTES_PER_COMMIT).transpose()? {
                save(&tx, &part)?;
                bytes += part.len();
            }
            tx.commit()?;
            if parts.peek().is_some() {
                std::thread::sleep(TURN);
            }
        }
        Ok(true)
    }
}

fn save(db: &Connection, part: &[u8]) -> Result<()> {
    let (Head { date, is_day, terms, reach, segments }, length) =
        bincode::serde::decode_from_slice(part, bincode::config::standard()).map_err(unusable)?;
    let [since, until, first, last] = [date.since, date.until, reach.since, reach.until].map(Int);
    // A day takes the place of its month too, and of the dates of another time zone.
    let in_the_way =
        "DELETE FROM imported_rollups WHERE until > ? AND since < ? AND packed IS NOT NULL";
    db.send(if is_day { in_the_way } else { DELETE }, params![since, until])?;
    let mut rest = &part[length..];
    let mut piece = |length: usize| rest.split_off(..length).unwrap_or_default().to_vec();
    let segment = |[count, briefs, rests]: [usize; 3]| Segment {
        count,
        briefs: piece(briefs),
        rests: piece(rests),
    };
    let segments = Vec::from_iter(segments.into_iter().map(segment));
    db.send(INSERT, params![since, until, Int(terms), first, last, rest])?;
    items::replace(db, Kind::Imported, date, &segments)
}
