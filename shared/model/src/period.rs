//! Half-open stretches of time.

use std::time::Duration;

use crate::Timestamp;

/// From `since` up to but not including `until`, so that adjacent periods share nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Period {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Period {
    /// From 1970 to the start of the year 9999.
    pub const ALL: Self = Self::new(Timestamp::MIN, Timestamp::MAX);

    /// No time at all.
    pub const NONE: Self = Self::new(Timestamp::MIN, Timestamp::MIN);

    /// Includes `since` but not `until`. Their order is not checked.
    pub const fn new(since: Timestamp, until: Timestamp) -> Self {
        Self { since, until }
    }

    /// Zero if it ends before it begins.
    pub fn length(self) -> Duration {
        self.until.since(self.since)
    }

    /// True of its start, and false of its end.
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
