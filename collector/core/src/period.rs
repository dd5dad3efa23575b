//! Half-open stretches of time, and the calendar's days and months.

use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Span, ToSpan};
use roost_model::Timestamp;

/// From `since` up to but not including `until`, so that adjacent periods share nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Period {
    pub const ALL: Self = Self::new(Timestamp::MIN, Timestamp::MAX);

    pub const fn new(since: Timestamp, until: Timestamp) -> Self {
        Self { since, until }
    }

    pub fn length(self) -> Duration {
        self.until.since(self.since)
    }

    pub fn contains(self, time: Timestamp) -> bool {
        (self.since..self.until).contains(&time)
    }

    /// The time that both hold, if there is any.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let both = Self::new(self.since.max(other.since), self.until.min(other.until));
        (both.since < both.until).then_some(both)
    }

    /// The shortest period that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.since.min(other.since), self.until.max(other.until))
    }

    /// This period in parts, cut at each of the rising times in `cuts` that falls inside it.
    pub fn cut_at(self, cuts: impl IntoIterator<Item = Timestamp>) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut rest = self;
        for cut in cuts {
            if rest.since < cut && cut < rest.until {
                parts.push(Self::new(rest.since, cut));
                rest.since = cut;
            }
        }
        parts.push(rest);
        parts
    }
}

/// A way to divide time, in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Calendar {
    Day,
    Month,
}

impl Calendar {
    /// Each day or month that holds a moment from `first` to `last`, with its first date.
    pub fn covering(
        self,
        first: Timestamp,
        last: Timestamp,
    ) -> impl Iterator<Item = (Date, Period)> {
        let date = Offset::UTC.to_datetime(first.into()).date();
        let (date, step): (Date, Span) = match self {
            Self::Day => (date, 1.day()),
            Self::Month => (date.first_of_month(), 1.month()),
        };
        let midnight =
            |date: Date| Offset::UTC.to_timestamp(date.into()).map_or(Timestamp::MAX, Into::into);
        date.series(step)
            .map(move |date| {
                (date, Period::new(midnight(date), midnight(date.saturating_add(step))))
            })
            .take_while(move |(_, period)| period.since <= last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_meet_at_midnight_across_new_year_and_a_leap_february() {
        let time = |text: &str| text.parse::<jiff::Timestamp>().unwrap().into();
        let months: Vec<_> = Calendar::Month
            .covering(time("2027-12-31T23:59:59Z"), time("2028-02-01T00:00:00Z"))
            .map(|(date, period)| (date.to_string(), period.length().as_secs() / 86_400))
            .collect();
        let expected = [("2027-12-01", 31), ("2028-01-01", 31), ("2028-02-01", 29)];
        assert_eq!(months, expected.map(|(date, days)| (date.to_owned(), days)));
    }
}
