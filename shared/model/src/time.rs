//! Two kinds of time: wall-clock labels, and the moments from which durations are taken.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The grain at which energy is kept. Every time zone's midnight falls on one of its edges.
pub const QUARTER_HOUR: Duration = Duration::from_secs(900);

/// A moment in UTC, in microseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The start of 1970, which stands for the beginning of time.
    pub const MIN: Self = Self(0);
    /// The start of the year 9999, the last that RFC 3339 can write.
    pub const MAX: Self = Self(253_370_764_800_000_000);

    /// Counts from 1970 in UTC, and does not check the range.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// Takes Unix time, and saturates where it would overflow.
    pub const fn from_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000))
    }

    /// Counted from the start of 1970 in UTC.
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// Unix time, rounded down.
    pub const fn seconds(self) -> i64 {
        self.0.div_euclid(1_000_000)
    }

    /// The start of the UTC quarter-hour that holds this moment.
    pub const fn quarter_hour(self) -> Self {
        Self(self.0.saturating_sub(self.0.rem_euclid(QUARTER_HOUR.as_micros() as i64)))
    }

    /// The time from `earlier` to this moment, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// The time between the two, whichever is first.
    pub fn distance(self, other: Self) -> Duration {
        self.since(other).max(other.since(self))
    }
}

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_microsecond())
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(time: Timestamp) -> Self {
        let micros = time.clamp(Timestamp::MIN, Timestamp::MAX).0;
        Self::from_microsecond(micros).expect("MIN and MAX are within jiff's range")
    }
}

/// RFC 3339 in UTC.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from(*self).fmt(f)
    }
}

/// A point on a node's own clock, which runs through a suspend and never steps. In microseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(i64);

impl Moment {
    /// The origin of a node's own clock, which has no fixed date.
    pub const ZERO: Self = Self(0);

    /// The time from `earlier` to this moment, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Timestamp(self.0).since(Timestamp(earlier.0))
    }
}

impl Add<Duration> for Moment {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Moment {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarter_hour_starts_on_its_edge() {
        let time = Timestamp::from_micros(1_798_176_599_500_000);
        assert_eq!(time.to_string(), "2026-12-25T05:29:59.5Z");
        assert_eq!(time.quarter_hour().to_string(), "2026-12-25T05:15:00Z");
        assert_eq!(time.quarter_hour().quarter_hour(), time.quarter_hour());
    }
}
