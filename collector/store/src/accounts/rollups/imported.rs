//! The roll-ups of imported attempts. A day is counted from its attempts, and a month from its days.
//!
//! One is passed over once its terms are not the ledger's. It is deleted when an imported attempt
//! in its reach changes, or a node's energy does, since either may change what others are charged.

use std::hash::{DefaultHasher, Hash, Hasher};

use roost_core::accounts::{Filter, Items, Rollup, Segment, Totals};
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;

use super::counting::{Counted, Counting, settled};
use super::items::{self, Kind};
use super::stored::unpack;
use crate::accounts::Snapshot;
use crate::accounts::past::imported::{extent, meets, reach};
use crate::columns::{Int, int};
use crate::error::Result;
use crate::{Check, Ledger, params};

/// About how many attempts the days have that are counted together, which bounds their memory.
const ATTEMPTS_AT_ONCE: usize = 10_000;
/// How many days are counted together before it is known how busy they are.
const FIRST_DAYS: usize = 3;

impl Ledger {
    /// Rolls up the latest month of imported attempts that is not, or is priced on other terms
    /// than the ledger's. Says whether there was one, and nothing changed it meanwhile. Ingest goes
    /// on while it counts.
    pub fn roll_up_imported(&mut self, now: Timestamp) -> Result<bool> {
        let Some((month, reach)) = self.snapshot()?.month_to_roll_up(now)? else {
            return Ok(false);
        };
        let counting = self.begin_counting(month, reach)?;
        let snapshot = self.snapshot()?;
        let directory = snapshot.hash_directory(extent(&snapshot.db)?.unwrap_or(reach))?;
        let sum = snapshot.count_month(month, directory, Some(&counting))?;
        drop(snapshot);
        // The month's row takes the place of the marked one.
        Ok(self.keep_counted(&counting)? && counting.covers(&sum))
    }
}

impl Snapshot<'_> {
    /// As [`Self::add_up`], for the imported attempts alone.
    pub fn add_up_imported(&self, totals: &mut Totals, filter: &Filter) -> Result<()> {
        totals.narrow(filter, self.visible);
        let gaps = match extent(&self.db)? {
            None => vec![totals.period()],
            Some(all) if totals.rollups().is_empty() => {
                self.add_items((Kind::Imported, closed(all)), totals, filter)?
            }
            Some(all) => {
                let directory = self.hash_directory(all)?;
                self.add_rollups(totals, closed(all), |date| {
                    Ok(self.imported_rollup(date, directory)?.map(|it| it.rollup))
                })?
            }
        };
        gaps.into_iter().try_for_each(|gap| {
            self.each_admitted_import(gap, filter, &mut |account| totals.add_in_gap(&account, gap))
        })
    }

    pub(super) fn imported_terms(&self, date: Period, directory: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.terms(date), directory).hash(&mut hasher);
        hasher.finish()
    }

    /// The stored one, unless the snapshot's edits would delete it.
    fn imported_rollup(&self, date: Period, directory: u64) -> Result<Option<Counted>> {
        let sql = "SELECT reach_since, reach_until, packed FROM imported_rollups
                   WHERE since = ? AND until = ? AND terms = ?";
        let key =
            params![Int(date.since), Int(date.until), Int(self.imported_terms(date, directory))];
        let stored = self.db.query_first(sql, key, |row| {
            Ok((Period::new(int(row, 0)?, int(row, 1)?), row.get::<Option<Vec<u8>>>(2)?))
        })?;
        let Some((reach, Some(packed))) = stored else { return Ok(None) };
        if self.edits.extent.is_some_and(|edited| meets(edited, date.hull(reach))) {
            return Ok(None);
        }
        let reach = Some(reach).filter(|reach| reach.since <= reach.until);
        let rollup = unpack::<Rollup>(&packed).filter(|it| it.period() == date);
        Ok(rollup.map(|rollup| Counted { rollup, reach }))
    }

    /// The roll-up of `period` with the snapshot's edits, if that is a month and its roll-up is the
    /// quickest way to its charges.
    pub(crate) fn imported_month(&self, period: Period) -> Result<Option<Rollup>> {
        let all = extent(&self.db)?.into_iter().chain(self.edits.extent).reduce(Period::hull);
        let is_month = self.dates(Calendar::Month, Some(period)).next() == Some(period);
        let is_of_use = |all: &Period| is_month && meets(*all, period) && self.visible.admits_all();
        let Some(all) = all.filter(is_of_use) else { return Ok(None) };
        let directory = self.hash_directory(all)?;
        if let Some(stored) = self.imported_rollup(period, directory)? {
            return Ok(Some(stored.rollup));
        }
        let first_day = Calendar::Day.holding(period.since, self.time_zone());
        if self.edits.extent.is_none() && self.imported_rollup(first_day, directory)?.is_none() {
            return Ok(None);
        }
        self.count_month(period, directory, self.edits.counting.as_ref())
            .map(|sum| Some(sum.rollup))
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
    fn month_to_roll_up(&self, now: Timestamp) -> Result<Option<(Period, Period)>> {
        for month in self.months_without_imported_rollup()?.into_iter().rev() {
            if let Some(reach) = reach(&self.db, month)?.filter(|all| all.until <= settled(now)) {
                return Ok(Some((month, reach)));
            }
        }
        Ok(None)
    }

    /// Adds up the month's days. `counting` is given those that were not stored, and the month.
    fn count_month(
        &self,
        month: Period,
        directory: u64,
        counting: Option<&Counting>,
    ) -> Result<Counted> {
        let set_aside = |one: &Counted, items: Option<&[Segment]>| {
            let terms = self.imported_terms(one.rollup.period(), directory);
            counting.map_or(Ok(()), |counting| counting.set_aside(one, terms, items))
        };
        let (mut sum, mut missing) = (Counted::new(month), Vec::new());
        for day in self.dates(Calendar::Day, Some(month)) {
            match self.imported_rollup(day, directory)? {
                Some(stored) => sum.absorb(&stored),
                None => missing.push(day),
            }
        }
        for days in missing.chunk_by(|a, b| a.until == b.since) {
            self.count_days(days, |day, items| {
                sum.absorb(&day);
                set_aside(&day, Some(items))
            })?;
        }
        set_aside(&sum, None)?;
        Ok(sum)
    }

    /// Adds up each of some adjacent days afresh.
    fn count_days(
        &self,
        mut rest: &[Period],
        mut take: impl FnMut(Counted, &[Segment]) -> Result<()>,
    ) -> Result<()> {
        let mut width = FIRST_DAYS;
        while let Some(dates @ [first, ..]) = rest.split_off(..width.min(rest.len())) {
            let days = dates.iter().map(|&day| (Counted::new(day), Items::default()));
            let (mut days, mut count) = (Vec::from_iter(days), 1);
            self.each_imported(first.hull(dates[dates.len() - 1]), |account| {
                let Period { since, until } = account.extent();
                let first = dates.partition_point(|day| day.until <= since);
                let end = dates.partition_point(|day| day.since <= until);
                days[first..end].iter_mut().for_each(|(day, items)| day.add(&account, items));
                count += 1;
            })?;
            days.into_iter().try_for_each(|(day, items)| take(day, &items.into_segments()))?;
            width = (width * ATTEMPTS_AT_ONCE / count).max(1);
        }
        Ok(())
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
            let mut compare = |counted: &Rollup, segments: &[Segment]| -> Result<()> {
                let Period { since, until } = counted.period();
                if let Some(stored) = self.imported_rollup(counted.period(), directory)? {
                    let has_items =
                        items::are(&self.db, Kind::Imported, counted.period(), segments)?;
                    check.note(stored.rollup == *counted && has_items, || {
                        format!(
                            "the imported totals from {since} to {until} differ from their attempts"
                        )
                    });
                }
                Ok(())
            };
            let mut sum = Rollup::new(month);
            self.count_days(
                &Vec::from_iter(self.dates(Calendar::Day, Some(month))),
                |day, items| {
                    sum.absorb(&day.rollup);
                    compare(&day.rollup, items)
                },
            )?;
            compare(&sum, &[])?;
        }
        Ok(())
    }
}

/// The same time with its last moment.
fn closed(time: Period) -> Period {
    Period::new(time.since, time.until + std::time::Duration::from_micros(1))
}
