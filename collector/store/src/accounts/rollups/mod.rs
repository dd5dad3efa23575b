//! Roll-ups: the totals of settled attempts by day and by month, so that a year is read at once.
//!
//! Every stored roll-up holds exactly the attempts that are marked `rolled`, priced on the terms
//! that it names. One whose terms are no longer the ledger's is passed over, and a change to a
//! rolled attempt deletes those that hold it. Where none stands, totals read the attempts.

mod building;
mod pool;

use std::time::Duration;

use roost_core::accounts::{Filter, Rollup, Totals};
use roost_model::{JobId, Period};
use roost_terms::Calendar;

use super::attempts::{self, select_attempts};
use super::reader::Detail;
use super::{Snapshot, past};
use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::params;
use crate::sql::{self, Connection, OptionalExtension};
use crate::verify::Check;

pub(crate) use pool::forget_pool_day;

/// What bounds the attempts that have ever been rolled up.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub all: Period,
    pub longest: Duration,
}

pub(crate) fn reach(db: &Connection) -> Result<Option<Reach>> {
    let sql = "SELECT rolled_since, rolled_until, longest FROM upkeep";
    Ok(db.query_row(sql, [], |row| {
        let (all, longest) = (maybe(row, 0)?.zip(maybe(row, 1)?), int(row, 2)?);
        Ok(all.map(|(since, until)| Reach { all: Period::new(since, until), longest }))
    })?)
}

/// Takes an attempt out of the roll-ups. This must come before any change to what it is charged.
pub(crate) fn unroll(db: &Connection, stored: &attempts::Stored) -> Result<()> {
    if stored.rolled.is_none() {
        return Ok(());
    }
    let Period { since, until } = stored.quarters;
    db.execute("DELETE FROM rollups WHERE since < ? AND until > ?", [Int(until), Int(since)])?;
    db.execute("UPDATE attempts SET rolled = 0, checkpoint = NULL WHERE id = ?", [stored.row])?;
    db.execute("UPDATE upkeep SET revision = revision + 1", [])?;
    Ok(())
}

/// Unrolls the attempts of `job` whose checkpoint is no longer the one that its records give.
pub(crate) fn heed_checkpoints(db: &Connection, job: JobId) -> Result<()> {
    let mut query = db.prepare(select_attempts!("WHERE cluster = ? AND proc = ?"))?;
    let all = query.query_map([job.cluster, job.proc], attempts::read)?;
    for stored in all.collect::<sql::Result<Vec<_>>>()? {
        if stored.rolled != Some(past::learnt(db, stored.row, job)?.checkpoint) {
            unroll(db, &stored)?;
        }
    }
    Ok(())
}

impl Snapshot<'_> {
    /// Adds to `totals` each attempt that `filter` admits. It comes to the same as adding them from
    /// [`Self::each_attempt`], and reads roll-ups in their place where it can.
    pub fn add_up(&self, totals: &mut Totals, filter: &Filter) -> Result<()> {
        let (period, calendars, filters) =
            (totals.period(), totals.rollups(), [filter, self.visible]);
        if calendars.is_empty() || filters.iter().any(|filter| !filter.nodes.is_empty()) {
            return self.each_admitted(period, filter, |account| totals.add(&account));
        }
        self.each_not_rolled(period, filter, Detail::Totals, &mut |account| totals.add(&account))?;
        let Some(Reach { all, .. }) = reach(&self.db)? else { return Ok(()) };
        let mut gaps = vec![period];
        for &calendar in calendars {
            for gap in std::mem::take(&mut gaps) {
                let mut since = gap.since;
                for date in self.dates(calendar, gap.overlap(all)) {
                    let rollup = if gap.hull(date) == gap { self.rollup(date)? } else { None };
                    if let Some(rollup) = rollup {
                        totals.add_rollup(&rollup, &filters);
                        gaps.push(Period::new(since, date.since));
                        since = date.until;
                    }
                }
                gaps.push(Period::new(since, gap.until));
            }
        }
        gaps.into_iter().try_for_each(|gap| {
            let mut add = |account| totals.add_in_gap(&account, gap);
            self.each_rolled(gap, period, filter, Detail::Totals, &mut add)
        })
    }

    /// The days or months that share time with `period`.
    fn dates(&self, calendar: Calendar, period: Option<Period>) -> impl Iterator<Item = Period> {
        period.into_iter().flat_map(move |period| {
            let dates = calendar.covering(period.since, period.until, self.time_zone());
            dates.map(|(_, date)| date).filter(move |date| date.overlap(period).is_some())
        })
    }

    fn terms(&self, period: Period) -> u64 {
        Rollup::terms(period, &self.pricing, &self.pue, self.split)
    }

    /// The roll-up of just this period, if one stands and can be read.
    fn rollup(&self, period: Period) -> Result<Option<Rollup>> {
        let sql = "SELECT packed FROM rollups WHERE since = ? AND until = ? AND terms = ?";
        let key = params![Int(period.since), Int(period.until), Int(self.terms(period))];
        let packed = self.db.query_row(sql, key, |row| row.get::<Vec<u8>>(0)).optional()?;
        let rollup = packed.and_then(|packed| building::unpack::<Rollup>(&packed));
        Ok(rollup.filter(|rollup| rollup.period() == period))
    }

    /// Adds up the rolled attempts in `period` afresh.
    fn recount(&self, period: Period) -> Result<Rollup> {
        let (mut rollup, all) = (Rollup::new(period), Filter::default());
        self.each_rolled(period, Period::ALL, &all, Detail::Totals, &mut |one| rollup.add(&one))?;
        Ok(rollup)
    }

    /// Compares each roll-up that a report would use with the attempts themselves.
    pub(crate) fn check_rollups(&self) -> Result<Check> {
        let mut check = Check::new("roll-ups");
        let all = reach(&self.db)?.map(|reach| reach.all);
        let mut compare = |true_one: &Rollup| -> Result<()> {
            let Period { since, until } = true_one.period();
            if let Some(stored) = self.rollup(true_one.period())? {
                check.note(stored == *true_one, || {
                    format!("the totals from {since} to {until} differ from their attempts")
                });
            }
            Ok(())
        };
        for month in self.dates(Calendar::Month, all) {
            let mut sum = Rollup::new(month);
            for day in self.dates(Calendar::Day, Some(month)) {
                let day = self.recount(day)?;
                compare(&day)?;
                sum.absorb(&day);
            }
            compare(&sum)?;
        }
        self.check_pool_days(&mut check)?;
        Ok(check)
    }
}
