//! Adds attempts up by job, submission, user, accounting group, node, outcome or date.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::past::known;
use crate::{AttemptAccount, Audit, Calendar, JobKey, Period};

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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Total {
    pub attempts: u64,
    pub audit: Audit,
    /// How many of the attempts threw work away, and that part of `audit`.
    pub wasteful: u64,
    pub wasted: Audit,
}

impl Total {
    /// The part of one attempt in `period`, if it has one.
    pub fn of(account: &AttemptAccount, period: Period) -> Option<Self> {
        let (audit, waste) = (account.audit(period)?, account.waste(period));
        let (attempts, wasted) = (account.attempts(), waste.unwrap_or_default());
        Some(Self { attempts, audit, wasteful: waste.map_or(0, |_| attempts), wasted })
    }
}

impl std::ops::AddAssign for Total {
    fn add_assign(&mut self, more: Self) {
        self.attempts += more.attempts;
        self.audit += more.audit;
        self.wasteful += more.wasteful;
        self.wasted += more.wasted;
    }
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
    pub fn new(grouping: Grouping, period: Period, zone: TimeZone) -> Self {
        Self { grouping, period, zone, totals: BTreeMap::new() }
    }

    pub fn add(&mut self, account: &AttemptAccount) {
        let job = account.attempt.job.as_ref();
        let named = |name: &str| known(name).map(|name| Key::Name(name.to_owned()));
        let key = match self.grouping {
            Grouping::Job => account.job().map(Key::Job),
            Grouping::Submission => account.job().map(|JobKey { schedd, id, user, .. }| {
                Key::Submission { schedd, cluster: id.cluster, user }
            }),
            Grouping::User => job.and_then(|job| named(&job.user)),
            Grouping::Group => job.and_then(|job| job.group.clone()).map(Key::Name),
            Grouping::Node => named(account.node.as_str()),
            Grouping::Schedd => job.and_then(|job| named(&job.schedd)),
            Grouping::Outcome => Some(Key::Name(account.outcome().to_string())),
            Grouping::Calendar(calendar) => return self.add_by_date(calendar, account),
        };
        self.add_part(key.unwrap_or(Key::Unknown), account, self.period);
    }

    fn add_by_date(&mut self, calendar: Calendar, account: &AttemptAccount) {
        let extent = account.extent();
        let (first, last) =
            (extent.since.max(self.period.since), extent.until.min(self.period.until));
        for (date, dates) in calendar.covering(first, last, &self.zone.clone()) {
            if let Some(part) = dates.overlap(self.period) {
                self.add_part(Key::Date(date), account, part);
            }
        }
    }

    fn add_part(&mut self, key: Key, account: &AttemptAccount, part: Period) {
        if let Some(total) = Total::of(account, part) {
            *self.totals.entry(key).or_default() += total;
        }
    }

    /// In order of key, with the unknown last.
    pub fn into_rows(self) -> impl Iterator<Item = (Key, Total)> {
        self.totals.into_iter()
    }
}
