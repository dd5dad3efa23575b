//! Adds attempts up by job, submission, user, accounting group, node, outcome or date.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;

use super::labels::Labels;
use super::past::known;
use super::total::Total;
use super::{AttemptAccount, Filter, JobKey, Rollup};

/// What each row of a report stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Job,
    Submission,
    User,
    /// The accounting group.
    Group,
    Node,
    Schedd,
    Outcome,
    Calendar(Calendar),
}

/// What the attempts of one total have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Job(JobKey),
    Submission {
        schedd: String,
        cluster: u32,
        user: String,
    },
    Name(String),
    /// The first of the day, month or year.
    Date(Date),
    /// Their job is not known, or has no accounting group. Their energy still counts.
    Unknown,
}

/// Running totals over one period. Memory follows the number of keys, not of attempts.
#[derive(Debug, Clone)]
pub struct Totals {
    grouping: Grouping,
    period: Period,
    zone: TimeZone,
    totals: BTreeMap<Key, Total>,
}

impl Totals {
    /// Empty totals. Rows by date follow the calendar of `zone`.
    pub fn new(grouping: Grouping, period: Period, zone: TimeZone) -> Self {
        Self { grouping, period, zone, totals: BTreeMap::new() }
    }

    /// The time that is counted. What attempts drew outside it is left out.
    pub fn period(&self) -> Period {
        self.period
    }

    /// Counts the attempt in each row that it falls in, which by date may be several.
    pub fn add(&mut self, account: &AttemptAccount) {
        for (key, window) in self.rows_of(account) {
            if let Some(total) = Total::of(account, window) {
                *self.totals.entry(key).or_default() += total;
            }
        }
    }

    /// The rows in which an attempt may have a part, each with the time that it covers.
    fn rows_of(&self, account: &AttemptAccount) -> Vec<(Key, Period)> {
        let key = match self.grouping {
            Grouping::Job => account.job().map(Key::Job),
            Grouping::Submission => account.job().map(|JobKey { schedd, id, user, .. }| {
                Key::Submission { schedd, cluster: id.cluster, user }
            }),
            Grouping::Node => known(account.node.as_str()).map(|name| Key::Name(name.to_owned())),
            Grouping::Calendar(calendar) => {
                return self.dates(calendar, account.extent()).collect();
            }
            _ => self.name(Labels::of(account)),
        };
        vec![(key.unwrap_or(Key::Unknown), self.period)]
    }

    fn dates(&self, calendar: Calendar, extent: Period) -> impl Iterator<Item = (Key, Period)> {
        let (first, last) =
            (extent.since.max(self.period.since), extent.until.min(self.period.until));
        let dates = calendar.covering(first, last, &self.zone);
        dates.filter_map(|(date, dates)| Some((Key::Date(date), dates.overlap(self.period)?)))
    }

    fn name(&self, labels: Labels<&str>) -> Option<Key> {
        let name = match self.grouping {
            Grouping::User => labels.user.and_then(known),
            Grouping::Group => labels.group,
            Grouping::Schedd => labels.schedd.and_then(known),
            Grouping::Outcome => Some(labels.outcome.name()),
            _ => None,
        };
        name.map(|name| Key::Name(name.to_owned()))
    }

    /// The roll-ups that it can take, the longest first.
    pub fn rollups(&self) -> &'static [Calendar] {
        match self.grouping {
            Grouping::Job | Grouping::Submission | Grouping::Node => &[],
            Grouping::Calendar(Calendar::Day) => &[Calendar::Day],
            _ => &[Calendar::Month, Calendar::Day],
        }
    }

    /// Takes one of its [`Self::rollups`] that lies inside the period. No filter may name nodes.
    pub fn add_rollup(&mut self, rollup: &Rollup, filters: &[&Filter]) {
        let date = match self.grouping {
            Grouping::Calendar(calendar) => self.dates(calendar, rollup.period()).next(),
            _ => None,
        };
        let window = date.as_ref().map_or(self.period, |(_, window)| *window);
        for (labels, total) in rollup.totals(self.midnight_before(window.since)) {
            if filters.iter().all(|filter| filter.admits_labels(labels)) {
                let key = date.as_ref().map(|(key, _)| key.clone()).or_else(|| self.name(labels));
                *self.totals.entry(key.unwrap_or(Key::Unknown)).or_default() += total;
            }
        }
    }

    /// Takes what a rolled-up attempt has in `gap`: a part of the period that no roll-up covers.
    ///
    /// Roll-ups know an attempt's earlier days but not their hours. So it is counted with the
    /// first whole day in which it has a part, even if that part is before the period.
    pub fn add_in_gap(&mut self, account: &AttemptAccount, gap: Period) {
        for (key, window) in self.rows_of(account) {
            let Some((part, whole)) = window.overlap(gap).zip(Total::of(account, window)) else {
                continue;
            };
            let [first_day, day] = [window.since, part.since].map(|t| self.midnight_before(t));
            let [earlier, now] = [Period::new(first_day, day), Period::new(day, part.until)]
                .map(|days| Total::of(account, days).unwrap_or_default());
            *self.totals.entry(key).or_default() += Total {
                attempts: now.attempts.saturating_sub(earlier.attempts),
                wasteful: now.wasteful.saturating_sub(earlier.wasteful).min(whole.wasteful),
                ..Total::of(account, part).unwrap_or_default()
            };
        }
    }

    fn midnight_before(&self, time: Timestamp) -> Timestamp {
        Calendar::Day.holding(time, &self.zone).since
    }

    /// In order of key, with the unknown last.
    pub fn into_rows(self) -> impl Iterator<Item = (Key, Total)> {
        self.totals.into_iter()
    }
}
