//! Keeps the roll-ups up to date, a short step at a time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use roost_core::accounts::{Items, Rollup, Segment};
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;

use super::items::{self, Kind};
use super::stored::{HORIZON, Reach, SETTLING, pack, reach};
use crate::accounts::Snapshot;
use crate::accounts::attempts::{self, Stored, select_attempts};
use crate::accounts::snapshot::Detail;
use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params};

/// Keeps a commit to about a tenth of a second, for which the agents' records wait.
const ATTEMPTS_PER_COMMIT: u32 = 1000;

impl Ledger {
    /// Adds some of the attempts that have settled by `now` to the roll-ups. Says whether there
    /// may be more.
    pub fn roll_up(&mut self, now: Timestamp) -> Result<bool> {
        if settled(&self.db, now, 1)?.is_empty() {
            return Ok(false);
        }
        let snapshot = self.snapshot_to_change()?;
        let attempts = settled(&snapshot.db, now, ATTEMPTS_PER_COMMIT)?;
        let is_more = attempts.len() == ATTEMPTS_PER_COMMIT as usize;
        snapshot.fold(attempts)?;
        snapshot.commit()?;
        Ok(is_more)
    }

    /// Makes the latest roll-up that is missing, or priced on other terms than the ledger's. Says
    /// whether there was one. Ingest goes on while it counts.
    pub fn mend_rollups(&mut self) -> Result<bool> {
        let (revision, rollup, segments, terms) = {
            let snapshot = self.snapshot()?;
            let Some((rollup, segments)) = snapshot.make_missing()? else { return Ok(false) };
            let terms = snapshot.rollup_terms(rollup.period());
            (revision(&snapshot.db)?, rollup, segments, terms)
        };
        let tx = self.write()?;
        if self::revision(&tx)? == revision {
            save(&tx, &rollup, terms)?;
            items::replace(&tx, Kind::Metered, rollup.period(), &segments)?;
        }
        tx.commit()?;
        Ok(true)
    }
}

fn revision(db: &Connection) -> Result<i64> {
    db.query_value("SELECT revision FROM upkeep", [])
}

/// In order of node. An attempt is not settled while a stream may continue a span that holds it.
fn settled(db: &Connection, now: Timestamp, limit: u32) -> Result<Vec<Stored>> {
    let sql = select_attempts!(
        "INDEXED BY attempts_unrolled
         WHERE rolled = 0 AND ended <= ?1 AND last_quarter <= ?1 AND first_quarter >= ?2
             AND NOT EXISTS (SELECT 1 FROM streams WHERE streams.node = attempts.node
                 AND open_quarter BETWEEN first_quarter AND last_quarter)
         ORDER BY node LIMIT ?3"
    );
    let bounds = params![Int(now - SETTLING), Int(now - HORIZON), limit];
    db.query_all(sql, bounds, attempts::read)
}

fn save(db: &Connection, rollup: &Rollup, terms: u64) -> Result<()> {
    let (Period { since, until }, packed) = (rollup.period(), pack(rollup));
    db.run(
        "INSERT INTO rollups (since, until, terms, packed) VALUES (?, ?, ?, ?)
         ON CONFLICT (since, until) DO UPDATE SET terms = excluded.terms, packed = excluded.packed",
        params![Int(since), Int(until), Int(terms), packed],
    )
}

impl Snapshot<'_> {
    fn fold(&self, attempts: Vec<Stored>) -> Result<()> {
        let before = reach(&self.db)?;
        let quarters: Vec<Period> = attempts.iter().map(|one| one.quarters).collect();
        let (mut accounts, mut rollups) = (Vec::new(), BTreeMap::new());
        self.read(attempts, Period::ALL, Detail::Full, |row, one| accounts.push((row, one)))?;
        for ((row, account), &quarters) in accounts.iter().zip(&quarters) {
            let dates = [Calendar::Day, Calendar::Month]
                .map(|by| self.dates(by, Some(quarters)).map(move |date| (by, date)));
            for (by, date) in dates.into_iter().flatten() {
                let standing = match rollups.entry((date.since, date.until)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert(self.standing(date, before)?),
                };
                match standing {
                    Some((day, items)) if by == Calendar::Day => day.add_itemised(account, items),
                    Some((month, _)) => month.add(account),
                    None => {}
                }
            }
            let sql = "UPDATE attempts SET rolled = 1, checkpoint = ? WHERE id = ?";
            self.db.send(sql, params![account.checkpoint.map(Int), *row])?;
        }
        // Any other roll-up of their time lacks them, and would stand again if its terms came back.
        let all = quarters.iter().copied().reduce(Period::hull).unwrap_or(Period::ALL);
        let stored: Vec<Period> = self.db.query_all(
            "SELECT since, until FROM rollups WHERE since < ? AND until > ?",
            [Int(all.until), Int(all.since)],
            |row| Ok(Period::new(int(row, 0)?, int(row, 1)?)),
        )?;
        for date in stored {
            let is_renewed = rollups.get(&(date.since, date.until)).is_some_and(Option::is_some);
            if !is_renewed && quarters.iter().any(|own| own.overlap(date).is_some()) {
                let sql = "DELETE FROM rollups WHERE since = ? AND until = ?";
                self.db.run(sql, [Int(date.since), Int(date.until)])?;
            }
        }
        for (rollup, items) in rollups.into_values().flatten() {
            save(&self.db, &rollup, self.rollup_terms(rollup.period()))?;
            items::insert(&self.db, Kind::Metered, rollup.period(), &items.into_segments())?;
        }
        let each = quarters.iter().map(|&all| Reach { all, longest: all.length() });
        let join = |a: Reach, b: Reach| Reach {
            all: a.all.hull(b.all),
            longest: a.longest.max(b.longest),
        };
        if let Some(Reach { all, longest }) = each.chain(before).reduce(join) {
            self.db.execute(
                "UPDATE upkeep SET rolled_since = ?, rolled_until = ?, longest = ?, revision = revision + 1",
                params![Int(all.since), Int(all.until), Int(longest)],
            )?;
        }
        Ok(())
    }

    /// The roll-up of `date`: the stored one, or an empty one if no rolled attempt reaches there.
    /// The items are to be stored beside those that it has.
    fn standing(&self, date: Period, reach: Option<Reach>) -> Result<Option<(Rollup, Items)>> {
        let rollup = match reach.and_then(|reach| reach.all.overlap(date)) {
            Some(_) => self.rollup(date)?,
            None => Some(Rollup::new(date)),
        };
        rollup.map(|rollup| Ok((rollup, items::reopen(&self.db, date)?))).transpose()
    }

    /// A day is counted from its attempts, and a month from its days once they all stand.
    fn make_missing(&self) -> Result<Option<(Rollup, Vec<Segment>)>> {
        let reach = reach(&self.db)?;
        let all = reach.map(|reach| reach.all);
        let mut stands = self
            .db
            .prepare("SELECT 1 FROM rollups WHERE since = ? AND until = ? AND terms = ? LIMIT 1")?;
        let mut stands = |date: Period| {
            stands.exists(params![Int(date.since), Int(date.until), Int(self.rollup_terms(date))])
        };
        for month in self.dates(Calendar::Month, all).collect::<Vec<_>>().into_iter().rev() {
            let days: Vec<_> =
                self.dates(Calendar::Day, all.and_then(|all| all.overlap(month))).collect();
            for &day in days.iter().rev() {
                if !stands(day)? {
                    return self.recount(day).map(Some);
                }
            }
            if !stands(month)? {
                let mut sum = Rollup::new(month);
                for day in days {
                    let recount = || self.recount(day).map(|(rollup, _)| rollup);
                    sum.absorb(&self.rollup(day)?.map_or_else(recount, Ok)?);
                }
                return Ok(Some((sum, Vec::new())));
            }
        }
        Ok(None)
    }
}
