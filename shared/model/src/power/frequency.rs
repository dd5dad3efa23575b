//! A CPU's clock as a type.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::InvalidValue;

/// A setting of the CPUs' highest clock. It is kept in kHz, as cpufreq keeps it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frequency(u32);

impl Frequency {
    /// Wider than any CPU's range; a figure outside it is a slip of units.
    pub(super) const RANGE: RangeInclusive<Self> = Self(10_000)..=Self(20_000_000);
    const FIX: &str = "give gigahertz from 0.01 to 20, such as 2.4";

    /// Takes the kernel's figure, and does not check the range.
    pub const fn from_khz(khz: u32) -> Self {
        Self(khz)
    }

    /// Rounds to a kilohertz, and refuses anything but a number from 0.01 to 20.
    pub fn from_ghz(ghz: f64) -> Result<Self, InvalidValue> {
        let clock = Self((ghz * 1e6).round() as u32);
        match Self::RANGE.contains(&clock) {
            true => Ok(clock),
            false => Err(InvalidValue::new("a clock", ghz, Self::FIX)),
        }
    }

    /// The exact value.
    pub const fn khz(self) -> u32 {
        self.0
    }

    /// As people give it.
    pub fn ghz(self) -> f64 {
        f64::from(self.0) / 1e6
    }
}

/// Reads a number of gigahertz.
impl FromStr for Frequency {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let ghz = text.trim().parse();
        Self::from_ghz(ghz.map_err(|_| InvalidValue::new("a clock", text, Self::FIX))?)
    }
}

/// As `2.4 GHz`.
impl fmt::Display for Frequency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} GHz", self.ghz())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_read_in_gigahertz_and_other_units_are_refused() {
        assert_eq!(" 2.35".parse(), Ok(Frequency::from_khz(2_350_000)));
        assert_eq!(Frequency::from_khz(2_350_000).to_string(), "2.35 GHz");
        for text in ["0", "-1", "2400", "NaN", "inf", ""] {
            assert!(text.parse::<Frequency>().is_err(), "{text}");
        }
    }
}
