//! A value that changes on given dates.

use std::collections::BTreeMap;
use std::ops::Bound;

use roost_model::{Period, Timestamp};

/// Each value holds from its date until the next one's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Series<T>(BTreeMap<Timestamp, T>);

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Copy> Series<T> {
    /// Makes `value` hold from then until the next change. It replaces one set for the same time.
    pub fn set(&mut self, from: Timestamp, value: T) {
        self.0.insert(from, value);
    }

    /// Makes `value` hold throughout `period`, and what held at its end hold again from there.
    pub(crate) fn set_during(&mut self, period: Period, value: T) {
        if let Some((_, after)) = self.at(period.until) {
            self.set(period.until, after);
        }
        while let Some(date) = self.next_date(period.since).filter(|&date| date < period.until) {
            self.0.remove(&date);
        }
        self.set(period.since, value);
    }

    /// The first date after `time`.
    pub fn next_date(&self, time: Timestamp) -> Option<Timestamp> {
        self.0.range((Bound::Excluded(time), Bound::Unbounded)).next().map(|(&date, _)| date)
    }

    /// The value that holds at `time`, and the date from which it has.
    pub fn at(&self, time: Timestamp) -> Option<(Timestamp, T)> {
        self.0.range(..=time).next_back().map(|(&from, &value)| (from, value))
    }

    /// In rising order.
    pub fn dates(&self) -> impl Iterator<Item = Timestamp> + '_ {
        self.0.keys().copied()
    }
}
