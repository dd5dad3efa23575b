//! The roll-ups of imported attempts, which are made a month at a time with the month's days.
//!
//! One is passed over once its terms are not the ledger's. It is deleted when an imported attempt
//! in its reach changes, or a node's energy does, since either may change what others are charged.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};

use roost_core::accounts::{Filter, Rollup, Totals};
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;

use super::stored::{SETTLING, pack, unpack};
use crate::accounts::Snapshot;
use crate::accounts::past::imported::{extent, reach};
use crate::columns::Int;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Check, Ledger, params};

const INSERT: &str = "INSERT INTO imported_rollups VALUES (?, ?, ?, ?, ?, ?)";

/// This must go with any change to an imported attempt that lives in `time`, both ends included.
pub(crate) fn forget_imported(db: &Connection, time: Period) -> Result<()> {
    let sql = "DELETE FROM imported_rollups
               WHERE max(until, reach_until) >= ? AND min(since, reach_since) <= ?";
    db.send(sql, [Int(time.since), Int(time.until)])
}

impl Ledger {
    /// Rolls up the latest month of imported attempts that is not, or is priced on other terms
    /// than the ledger's. Says whether there was one, and nothing changed it meanwhile. Ingest goes
    /// on while it counts.
    pub fn roll_up_imported(&mut self, now: Timestamp) -> Result<bool> {
        let Some(month) = self.snapshot()?.month_to_roll_up(now)? else { return Ok(false) };
        let (since, until) = (Int(month.since), Int(month.until));
        // A change from here on deletes the marked row, so the count then finds none to replace.
        let (tx, mark) = (self.write()?, Int(RandomState::new().hash_one(())));
        let Some(reach) = reach(&tx, month)? else { return Ok(true) };
        let (first, last) = (Int(reach.since), Int(reach.until));
        tx.run(
            "DELETE FROM imported_rollups WHERE since < ? AND until > ?",
            params![until, since],
        )?;
        tx.run(INSERT, params![since, until, mark, first, last, None::<Vec<u8>>])?;
        tx.commit()?;

        let snapshot = self.snapshot()?;
        let directory = snapshot.hash_directory(extent(&snapshot.db)?.unwrap_or(reach))?;
        let row = |one: Rollup| {
            (one.period(), snapshot.imported_terms(one.period(), directory), pack(&one))
        };
        let rows: Vec<_> = snapshot.count_imported(month)?.into_iter().map(row).collect();
        drop(snapshot);

        let tx = self.write()?;
        let sql = "DELETE FROM imported_rollups WHERE since = ? AND until = ? AND terms = ?";
        let is_current = tx.execute(sql, params![since, until, mark])? == 1;
        if is_current {
            for (Period { since, until }, terms, packed) in rows {
                tx.send(INSERT, params![Int(since), Int(until), Int(terms), first, last, packed])?;
            }
        }
        tx.commit()?;
        Ok(is_current)
    }
}

impl Snapshot<'_> {
    /// As [`Self::add_up`], for the imported attempts alone.
    pub fn add_up_imported(&self, totals: &mut Totals, filter: &Filter) -> Result<()> {
        totals.narrow(filter, self.visible);
        let (period, mut gaps) = (totals.period(), vec![totals.period()]);
        let may_use_rollups = !totals.rollups().is_empty() && self.edits.jobs.is_empty();
        if let Some(all) = extent(&self.db)?.filter(|_| may_use_rollups) {
            let directory = self.hash_directory(all)?;
            gaps = self
                .add_rollups(totals, closed(all), |date| self.imported_rollup(date, directory))?;
        }
        gaps.into_iter().try_for_each(|gap| {
            self.each_admitted_import(gap, filter, &mut |account| match gap == period {
                true => totals.add(&account),
                false => totals.add_in_gap(&account, gap),
            })
        })
    }

    fn imported_terms(&self, date: Period, directory: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.terms(date), directory).hash(&mut hasher);
        hasher.finish()
    }

    fn imported_rollup(&self, date: Period, directory: u64) -> Result<Option<Rollup>> {
        let sql = "SELECT packed FROM imported_rollups WHERE since = ? AND until = ? AND terms = ?";
        let key =
            params![Int(date.since), Int(date.until), Int(self.imported_terms(date, directory))];
        let packed = self.db.query_first(sql, key, |row| row.get::<Option<Vec<u8>>>(0))?;
        Ok(packed
            .flatten()
            .and_then(|packed| unpack::<Rollup>(&packed))
            .filter(|it| it.period() == date))
    }

    /// The months from the first imported attempt to the last that have no current roll-up.
    pub fn months_without_imported_rollup(&self) -> Result<Vec<Period>> {
        let Some(all) = extent(&self.db)? else { return Ok(Vec::new()) };
        let (directory, mut months) = (self.hash_directory(all)?, Vec::new());
        let sql = "SELECT 1 FROM imported_rollups WHERE since = ? AND until = ? AND terms = ?";
        for month in self.dates(Calendar::Month, Some(closed(all))) {
            let terms = self.imported_terms(month, directory);
            if !self.db.exists(sql, params![Int(month.since), Int(month.until), Int(terms)])? {
                months.push(month);
            }
        }
        Ok(months)
    }

    /// Not one whose attempts reach into the present, since the next sample would delete it.
    fn month_to_roll_up(&self, now: Timestamp) -> Result<Option<Period>> {
        for month in self.months_without_imported_rollup()?.into_iter().rev() {
            if reach(&self.db, month)?
                .is_some_and(|all| all.until <= (now - SETTLING).quarter_hour())
            {
                return Ok(Some(month));
            }
        }
        Ok(None)
    }

    /// Adds up each of the month's days afresh, and last the month.
    fn count_imported(&self, month: Period) -> Result<Vec<Rollup>> {
        let mut days: Vec<Rollup> =
            self.dates(Calendar::Day, Some(month)).map(Rollup::new).collect();
        self.each_imported(month, |account| {
            let Period { since, until } = account.extent();
            let first = days.partition_point(|day| day.period().until <= since);
            let own = days[first..].iter_mut().take_while(|day| day.period().since <= until);
            own.for_each(|day| day.add(&account));
        })?;
        let mut sum = Rollup::new(month);
        days.iter().for_each(|day| sum.absorb(day));
        days.push(sum);
        Ok(days)
    }

    /// Compares each one that a report would use with the attempts themselves.
    pub(super) fn check_imported(&self, check: &mut Check) -> Result<()> {
        let Some(all) = extent(&self.db)? else { return Ok(()) };
        let directory = self.hash_directory(all)?;
        let sql = "SELECT 1 FROM imported_rollups WHERE since < ? AND until > ?";
        for month in self.dates(Calendar::Month, Some(closed(all))) {
            if !self.db.exists(sql, [Int(month.until), Int(month.since)])? {
                continue;
            }
            for counted in self.count_imported(month)? {
                let Period { since, until } = counted.period();
                if let Some(stored) = self.imported_rollup(counted.period(), directory)? {
                    check.note(stored == counted, || {
                        format!(
                            "the imported totals from {since} to {until} differ from their attempts"
                        )
                    });
                }
            }
        }
        Ok(())
    }
}

/// The same time with its last moment.
fn closed(time: Period) -> Period {
    Period::new(time.since, time.until + std::time::Duration::from_micros(1))
}
