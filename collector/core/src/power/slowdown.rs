//! How much slower the admin lets jobs run, and the clock that saves most energy within that.

use std::fmt;
use std::str::FromStr;

use roost_model::InvalidValue;
use roost_model::power::ClockPoint;
use serde::{Deserialize, Deserializer};

/// The share of a node's speed at its highest clock that may be given up, in percent.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Slowdown(f64);

impl Slowdown {
    /// Refuses anything but a number from 0 to 100.
    pub fn new(percent: f64) -> Result<Self, InvalidValue> {
        let is_valid = (0.0..=100.0).contains(&percent);
        is_valid.then_some(Self(percent.abs())).ok_or_else(|| Self::refusal(percent))
    }

    /// From 0 to 100.
    pub fn percent(self) -> f64 {
        self.0
    }

    /// The setting that needs least energy for the same work, of those that are fast enough.
    /// `points` begin with the highest setting, and of equals the higher is chosen.
    pub fn efficient(self, points: &[ClockPoint]) -> ClockPoint {
        // A setting that is exactly as slow as allowed must not be lost to rounding.
        let least = points[0].work * (1.0 - self.0 / 100.0 - 1e-12);
        let energy = |point: &ClockPoint| point.watts.get() / point.work;
        let allowed = points.iter().filter(|point| point.work >= least);
        *allowed.min_by(|a, b| energy(a).total_cmp(&energy(b))).unwrap_or(&points[0])
    }

    fn refusal(given: impl fmt::Display) -> InvalidValue {
        InvalidValue::new("a slowdown", given, "give a percentage from 0 to 100, such as 10")
    }
}

impl FromStr for Slowdown {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let number = text.trim().strip_suffix('%').unwrap_or(text).trim();
        Self::new(number.parse().map_err(|_| Self::refusal(text))?)
    }
}

impl fmt::Display for Slowdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

/// From `10` or `"10%"`.
impl<'de> Deserialize<'de> for Slowdown {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "give a percentage from 0 to 100, such as 10")]
        enum Written {
            Number(f64),
            Text(String),
        }
        let read = match Written::deserialize(input)? {
            Written::Number(percent) => Self::new(percent),
            Written::Text(text) => text.parse(),
        };
        read.map_err(serde::de::Error::custom)
    }
}
