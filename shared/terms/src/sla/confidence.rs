//! How far a user's estimates can be trusted, learnt from how the last ones turned out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Lengths;

/// Jobs. Enough for a steady quantile, and few enough that a user who improves is soon believed.
pub const RECORD_LENGTH: usize = 40;
/// A record shorter than this is filled up with a newcomer's confidence.
const FEWEST_JOBS: usize = 4;
/// Of the record's jobs, in per cent, that the time allowed would have covered.
const COVERED: usize = 75;

/// An estimate is divided by this. In thousandths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Confidence(u16);

/// A newcomer's.
impl Default for Confidence {
    fn default() -> Self {
        Self(800)
    }
}

impl Confidence {
    /// Estimates are taken at their word, with no time added.
    pub const FULL: Self = Self(1000);
    /// Even the worst record leaves an estimate worth a twentieth, so that a plan stays finite.
    const LEAST: Self = Self(50);

    /// From each job's estimate and the time that it ran, oldest first.
    pub fn learn(record: impl IntoIterator<Item = (Duration, Duration)>) -> Self {
        let earned = |(estimate, ran): (Duration, Duration)| {
            let thousandths = (estimate.as_micros() * 1000).checked_div(ran.as_micros());
            Self(thousandths.unwrap_or(1000).min(1000) as u16).max(Self::LEAST)
        };
        let mut all: Vec<Self> = record.into_iter().map(earned).collect();
        all.drain(..all.len().saturating_sub(RECORD_LENGTH));
        all.resize(all.len().max(FEWEST_JOBS), Self::default());
        all.sort_unstable_by(|a, b| b.cmp(a));
        all[(all.len() * COVERED).div_ceil(100) - 1]
    }

    /// As a fraction, in which 1 is full trust.
    pub fn get(self) -> f64 {
        f64::from(self.0) / 1000.0
    }

    /// The time to plan for: the estimate over the confidence, up to the maximum.
    pub fn allow(self, lengths: Lengths) -> Duration {
        let Some(estimate) = lengths.estimate() else { return lengths.expected() };
        let thousandths = self.clamp(Self::LEAST, Self::FULL).0;
        let seconds = estimate.as_millis().div_ceil(thousandths.into()).max(1);
        Duration::from_secs(seconds as u64).min(lengths.maximum().unwrap_or(Duration::MAX))
    }
}
