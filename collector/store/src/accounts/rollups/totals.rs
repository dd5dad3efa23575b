//! Adds up attempts from their roll-ups, and checks the roll-ups against them.

use std::hash::{DefaultHasher, Hash, Hasher};

use roost_core::accounts::{Filter, Grouping, Items, Rollup, Segment, Totals};
use roost_model::Period;
use roost_terms::Calendar;

use super::items::{self, Kind};
use super::stored::{Reach, reach, unpack};
use crate::accounts::snapshot::{Detail, Snapshot};
use crate::columns::Int;
use crate::error::Result;
use crate::{Check, params};

impl Snapshot<'_> {
    /// Adds to `totals` each attempt that `filter` admits. It comes to the same as adding them from
    /// [`Self::each_attempt`], and reads roll-ups in their place where it can.
    pub fn add_up(&self, totals: &mut Totals, filter: &Filter) -> Result<()> {
        self.add_up_metered(totals, filter)?;
        self.add_up_imported(totals, filter)
    }

    /// The same for the agents' attempts alone.
    pub fn add_up_metered(&self, totals: &mut Totals, filter: &Filter) -> Result<()> {
        totals.narrow(filter, self.visible);
        let period = totals.period();
        let is_by_job = totals.is_by(&[Grouping::Job, Grouping::Submission]);
        let detail = if is_by_job { Detail::Full } else { Detail::Totals };
        self.each_not_rolled(period, filter, detail, &mut |account| totals.add(&account))?;
        let Some(Reach { all, .. }) = reach(&self.db)? else { return Ok(()) };
        let gaps = match totals.rollups() {
            [] => self.add_items((Kind::Metered, all), totals, filter)?,
            _ => self.add_rollups(totals, all, |date| self.rollup(date))?,
        };
        gaps.into_iter().try_for_each(|gap| {
            let mut add = |account| totals.add_in_gap(&account, gap);
            self.each_rolled(gap, period, filter, detail, &mut add)
        })
    }

    /// Adds the roll-ups that `find` has of the dates in `all`, and gives the gaps between them.
    pub(super) fn add_rollups(
        &self,
        totals: &mut Totals,
        all: Period,
        mut find: impl FnMut(Period) -> Result<Option<Rollup>>,
    ) -> Result<Vec<Period>> {
        let mut gaps = vec![totals.period()];
        for &calendar in totals.rollups() {
            for gap in std::mem::take(&mut gaps) {
                let mut since = gap.since;
                for date in self.dates(calendar, gap.overlap(all)) {
                    let rollup = if gap.hull(date) == gap { find(date)? } else { None };
                    if rollup.is_some_and(|rollup| totals.add_rollup(&rollup)) {
                        gaps.push(Period::new(since, date.since));
                        since = date.until;
                    }
                }
                gaps.push(Period::new(since, gap.until));
            }
        }
        gaps.retain(|gap| gap.since < gap.until);
        Ok(gaps)
    }

    /// The days or months that share time with `period`.
    pub(super) fn dates(
        &self,
        calendar: Calendar,
        period: Option<Period>,
    ) -> impl Iterator<Item = Period> {
        period.into_iter().flat_map(move |period| {
            let dates = calendar.covering(period.since, period.until, self.time_zone());
            dates.map(|(_, date)| date).filter(move |date| date.overlap(period).is_some())
        })
    }

    pub(super) fn terms(&self, period: Period) -> u64 {
        Rollup::terms(period, &self.pricing, &self.pue, self.split)
    }

    /// The terms, with the HEPScore23 of each node that was there by the end of `period`.
    pub(super) fn rollup_terms(&self, period: Period) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.terms(period).hash(&mut hasher);
        for node in &self.nodes {
            let first = node.sampled.map_or(node.enrolled, |all| all.since.min(node.enrolled));
            if let Some(score) = node.hs23.filter(|_| first < period.until) {
                (node.id.0, score.to_bits()).hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// The roll-up of just this period, if one stands and can be read.
    pub(super) fn rollup(&self, period: Period) -> Result<Option<Rollup>> {
        let sql = "SELECT packed FROM rollups WHERE since = ? AND until = ? AND terms = ?";
        let key = params![Int(period.since), Int(period.until), Int(self.rollup_terms(period))];
        let packed = self.db.query_first(sql, key, |row| row.get::<Vec<u8>>(0))?;
        let rollup = packed.and_then(|packed| unpack::<Rollup>(&packed));
        Ok(rollup.filter(|rollup| rollup.period() == period))
    }

    /// Adds up and itemises the rolled attempts of a day afresh.
    pub(super) fn recount(&self, day: Period) -> Result<(Rollup, Vec<Segment>)> {
        let (mut rollup, mut items) = (Rollup::new(day), Items::default());
        let mut add = |account| rollup.add_itemised(&account, &mut items);
        self.each_rolled(day, Period::ALL, &Filter::default(), Detail::Full, &mut add)?;
        Ok((rollup, items.into_segments()))
    }

    /// Compares each roll-up that a report would use with the attempts themselves.
    pub(crate) fn check_rollups(&self) -> Result<Check> {
        let mut check = Check::new("roll-ups");
        let all = reach(&self.db)?.map(|reach| reach.all);
        let mut compare = |true_one: &Rollup, segments: &[Segment]| -> Result<()> {
            let Period { since, until } = true_one.period();
            if let Some(stored) = self.rollup(true_one.period())? {
                let has_items = items::are(&self.db, Kind::Metered, true_one.period(), segments)?;
                check.note(stored == *true_one && has_items, || {
                    format!("the totals from {since} to {until} differ from their attempts")
                });
            }
            Ok(())
        };
        for month in self.dates(Calendar::Month, all) {
            let mut sum = Rollup::new(month);
            for day in self.dates(Calendar::Day, Some(month)) {
                let (day, segments) = self.recount(day)?;
                compare(&day, &segments)?;
                sum.absorb(&day);
            }
            compare(&sum, &[])?;
        }
        self.check_imported(&mut check)?;
        self.check_pool_days(&mut check)?;
        Ok(check)
    }
}
