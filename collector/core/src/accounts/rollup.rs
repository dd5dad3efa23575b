//! A day's or a month's attempts, priced and added up by all that a total can be grouped by.
//!
//! Roll-ups only save work: [`super::Totals`] comes to the same figures with or without them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::tz::TimeZone;
use roost_model::{Outcome, Period, Split, Timestamp};
use roost_terms::Calendar;
use serde::{Deserialize, Serialize};

use super::labels::Labels;
use super::{AttemptAccount, Audit, Items, Pricing, PueBook, Total};

/// Attempts, by the start of the last earlier day in which each had a part. An attempt of several
/// days is counted in the first that a total covers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Counts(BTreeMap<Option<Timestamp>, u64>);

impl Counts {
    /// Those that had no part in any day from `since` on.
    fn new_since(&self, since: Timestamp) -> impl Iterator<Item = (Option<Timestamp>, u64)> {
        self.0.range(..Some(since)).map(|(&earlier, &count)| (earlier, count))
    }

    fn extend(&mut self, more: impl IntoIterator<Item = (Option<Timestamp>, u64)>) {
        for (earlier, count) in more.into_iter().filter(|&(_, count)| count > 0) {
            *self.0.entry(earlier).or_default() += count;
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Sums {
    attempts: Counts,
    wasteful: Counts,
    failed: Counts,
    /// Its own counts are zero.
    total: Total,
    /// For imported attempts that were evicted, what they drew before their last checkpoints.
    saved: Option<Box<Audit>>,
}

/// An attempt's part in a day or a month.
pub(super) struct Part {
    pub total: Total,
    /// The start of the last earlier day in which it had a part, and in which it threw work away.
    pub earlier: Option<Timestamp>,
    pub earlier_waste: Option<Timestamp>,
}

impl Part {
    fn of(account: &AttemptAccount, date: Period) -> Option<Self> {
        let total = Total::of(account, date)?;
        let days = || days_before(date.since, account.extent().since, &account.pricing.zone);
        let earlier = days().find(|&day| account.audit(day).is_some()).map(|day| day.since);
        let waste = (total.wasteful > 0)
            .then(|| days().find(|&day| account.waste(day).is_some()))
            .flatten();
        Some(Self { total, earlier, earlier_waste: waste.map(|day| day.since) })
    }
}

/// The totals of one period, kept so that reports need not read its attempts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollup {
    period: Period,
    sums: BTreeMap<Labels<String>, Sums>,
}

impl Rollup {
    /// `period` is whole days of the site's time zone.
    pub fn new(period: Period) -> Self {
        Self { period, sums: BTreeMap::new() }
    }

    /// The day or month that it adds up.
    pub fn period(&self) -> Period {
        self.period
    }

    /// Counts the part of the attempt that is in its period, and ignores one that has none.
    pub fn add(&mut self, account: &AttemptAccount) {
        Part::of(account, self.period).inspect(|part| self.count(account, part));
    }

    /// The same for a day's roll-up, whose `items` get that part too.
    pub fn add_itemised(&mut self, account: &AttemptAccount, items: &mut Items) {
        if let Some(part) = Part::of(account, self.period) {
            self.count(account, &part);
            items.add(account, self.period, part);
        }
    }

    fn count(&mut self, account: &AttemptAccount, Part { total, earlier, earlier_waste }: &Part) {
        let sums = self.sums.entry(Labels::of(account).map(|&text| text.to_owned())).or_default();
        sums.attempts.extend([(*earlier, total.attempts)]);
        sums.failed.extend([(*earlier, total.failed_attempts)]);
        sums.wasteful.extend([(*earlier_waste, total.wasteful)]);
        if account.logged().is_some() && account.outcome() == Outcome::Evicted {
            let lost = account.wasted_part(self.period).map_or(self.period.until, |it| it.since);
            if let Some(saved) = account.audit(Period::new(self.period.since, lost)) {
                **sums.saved.get_or_insert_default() += saved;
            }
        }
        sums.total += Total { attempts: 0, wasteful: 0, failed_attempts: 0, ..*total };
    }

    /// Adds the roll-up of some of its days.
    pub fn absorb(&mut self, part: &Self) {
        for (labels, more) in &part.sums {
            let sums = self.sums.entry(labels.clone()).or_default();
            sums.attempts.extend(more.attempts.new_since(self.period.since));
            sums.wasteful.extend(more.wasteful.new_since(self.period.since));
            sums.failed.extend(more.failed.new_since(self.period.since));
            sums.total += more.total;
            if let Some(saved) = &more.saved {
                **sums.saved.get_or_insert_default() += **saved;
            }
        }
    }

    /// For imported attempts: each set of labels, with what it drew for work that was kept, and
    /// for work that evictions threw away.
    pub(crate) fn charges(&self) -> impl Iterator<Item = (Labels<&str>, [Audit; 2])> {
        self.sums.iter().map(|(labels, Sums { total, saved, .. })| {
            let parts = match labels.outcome {
                Outcome::Evicted => [saved.as_deref().copied().unwrap_or_default(), total.wasted],
                _ => [total.audit, Audit::default()],
            };
            (labels.map(String::as_str), parts)
        })
    }

    /// Each set of labels, with what it adds to totals whose first day starts at a given time.
    pub(crate) fn totals(
        &self,
    ) -> impl Iterator<Item = (Labels<&str>, impl Fn(Timestamp) -> Total)> {
        self.sums.iter().map(|(labels, sums)| {
            let total = move |since| {
                let [attempts, wasteful, failed_attempts] =
                    [&sums.attempts, &sums.wasteful, &sums.failed]
                        .map(|counts| counts.new_since(since).map(|(_, count)| count).sum());
                Total { attempts, wasteful, failed_attempts, ..sums.total }
            };
            (labels.map(String::as_str), total)
        })
    }

    /// Changes with anything that prices energy in `period`, and with nothing dated after it.
    /// It may also change with the compiler, which costs a rebuild and no more.
    pub fn terms(period: Period, pricing: &Pricing, pue: &PueBook, split: Split) -> u64 {
        let mut hasher = DefaultHasher::new();
        (pricing.zone.iana_name(), split as u8).hash(&mut hasher);
        let groups = pricing.hash_during(period, &mut hasher);
        pue.hash_during(period, groups, &mut hasher);
        hasher.finish()
    }
}

/// The days before `edge`, the latest first, back to the one that holds `earliest`.
fn days_before(
    edge: Timestamp,
    earliest: Timestamp,
    zone: &TimeZone,
) -> impl Iterator<Item = Period> {
    let before = move |edge: Timestamp| {
        let last = Timestamp::from_micros(edge.micros() - 1);
        (edge > earliest).then(|| Calendar::Day.holding(last, zone))
    };
    std::iter::successors(before(edge), move |day| before(day.since))
}
