//! How much of a resource is free over time, kept as the moments at which that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Duration;

use roost_model::{Period, Timestamp};

/// Each amount is free from its time until the next. Nothing is free before the first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Profile(BTreeMap<Timestamp, u64>);

impl Profile {
    /// The same amount is free at all times.
    pub fn constant(free: u64) -> Self {
        Self(BTreeMap::from([(Timestamp::MIN, free)]))
    }

    /// How many of something fit at each time, which needs so much of each of these resources.
    pub(super) fn fitting(needs: &[(&Self, u64)]) -> Self {
        let times: BTreeSet<_> =
            needs.iter().flat_map(|(free, _)| free.0.keys().copied()).collect();
        let mut fitting = Self::default();
        for time in times {
            let counts =
                needs.iter().filter_map(|(free, each)| free.free_at(time).checked_div(*each));
            fitting.push(time, counts.min().unwrap_or(0));
        }
        fitting
    }

    /// Makes `free` hold from `time`, which is later than any before it.
    pub(super) fn push(&mut self, time: Timestamp, free: u64) {
        if self.free_at(time) != free {
            self.0.insert(time, free);
        }
    }

    pub(super) fn changes(&self) -> usize {
        self.0.len()
    }

    /// A change at exactly this time has already taken effect.
    pub fn free_at(&self, time: Timestamp) -> u64 {
        self.0.range(..=time).next_back().map_or(0, |(_, &free)| free)
    }

    fn after(&self, time: Timestamp) -> impl Iterator<Item = (Timestamp, u64)> {
        self.0.range((Bound::Excluded(time), Bound::Unbounded)).map(|(&time, &free)| (time, free))
    }

    /// The first change after `time`, or `None` if the amount stays as it is for ever.
    pub fn next_change(&self, time: Timestamp) -> Option<Timestamp> {
        self.after(time).next().map(|(time, _)| time)
    }

    /// The amount that is free throughout the period.
    pub fn least_free(&self, period: Period) -> u64 {
        let inside = self.after(period.since).take_while(|&(time, _)| time < period.until);
        inside.map(|(_, free)| free).fold(self.free_at(period.since), u64::min)
    }

    /// All that is free in `period`, times the microseconds that it is free for.
    pub fn core_time(&self, period: Period) -> u128 {
        let cuts = self.after(period.since).map(|(time, _)| time);
        let parts = period.cut_at(cuts.take_while(|&time| time < period.until));
        parts.iter().map(|it| it.length().as_micros() * u128::from(self.free_at(it.since))).sum()
    }

    /// The first start at which `amount` is free for `length`, ending by the end of `window`.
    pub fn earliest_fit(&self, window: Period, length: Duration, amount: u64) -> Option<Timestamp> {
        let latest = window.until - length;
        let mut start = (self.free_at(window.since) >= amount).then_some(window.since);
        for (time, free) in self.after(window.since) {
            match start {
                Some(start) if start + length <= time => break,
                None if time > latest => break,
                _ if free < amount => start = None,
                _ => start = start.or(Some(time)),
            }
        }
        start.filter(|&start| start <= latest)
    }

    /// Takes `amount` throughout `period`, or all that is free where that is less.
    pub fn take(&mut self, period: Period, amount: u64) {
        self.change(period, |free| free.saturating_sub(amount));
    }

    /// Frees an amount for the whole period, without checking that it was ever taken.
    pub fn give_back(&mut self, period: Period, amount: u64) {
        self.change(period, |free| free + amount);
    }

    fn change(&mut self, Period { since, until }: Period, change: impl Fn(u64) -> u64) {
        if since >= until {
            return;
        }
        for edge in [since, until] {
            self.0.insert(edge, self.free_at(edge));
        }
        self.0.range_mut(since..until).for_each(|(_, free)| *free = change(*free));
        for edge in [since, until] {
            let mut last = self.0.range(..=edge).rev().map(|(_, free)| free);
            if last.next() == last.next() {
                self.0.remove(&edge);
            }
        }
    }
}
