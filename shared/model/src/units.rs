//! Energy, power and PUE as types, so that they cannot be mixed up.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const MILLION: u128 = 1_000_000;
const JOULES_PER_KWH: f64 = 3.6e6;

/// A value that a person gave and that Roost cannot use.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{given}` is not valid as {what}: {fix}")]
pub struct InvalidValue {
    pub what: &'static str,
    pub given: String,
    pub fix: &'static str,
}

impl InvalidValue {
    /// Escapes control characters in `given`, so that the message is safe to print.
    pub fn new(what: &'static str, given: impl fmt::Display, fix: &'static str) -> Self {
        let given = given.to_string().escape_debug().to_string();
        Self { what, given, fix }
    }
}

macro_rules! additive {
    ($unit:ident) => {
        impl $unit {
            /// No energy, as distinct from an unknown amount.
            pub const ZERO: Self = Self(0);

            /// `None` if `other` is the greater.
            pub fn checked_sub(self, other: Self) -> Option<Self> {
                self.0.checked_sub(other.0).map(Self)
            }

            /// Zero if `other` is the greater.
            pub fn saturating_sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }

            /// A float for display. Sums are exact only in the type itself.
            pub fn kwh(self) -> f64 {
                self.joules() / JOULES_PER_KWH
            }
        }

        impl Add for $unit {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        impl AddAssign for $unit {
            fn add_assign(&mut self, other: Self) {
                self.0 += other.0;
            }
        }

        impl Sum for $unit {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::ZERO, Add::add)
            }
        }
    };
}

/// Energy drawn by a machine, before PUE, in whole microjoules.
///
/// 64 bits would hold only 5 GWh, which a large pool draws in a few months.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Energy(u128);
additive!(Energy);

impl Energy {
    /// Exact, since energy is kept in microjoules.
    pub const fn from_microjoules(microjoules: u128) -> Self {
        Self(microjoules)
    }

    /// Exact for any count of whole joules.
    pub const fn from_joules(joules: u64) -> Self {
        Self(joules as u128 * MILLION)
    }

    /// The exact count, for storing and for arithmetic that must not round.
    pub const fn microjoules(self) -> u128 {
        self.0
    }

    /// A float, which rounds large amounts.
    pub fn joules(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// The mean draw over `duration`. No time has no mean.
    pub fn mean_watts(self, duration: Duration) -> Option<Watts> {
        let micros = duration.as_micros();
        (micros > 0).then(|| Watts(self.0 as f64 / micros as f64))
    }
}

/// Energy drawn by the facility: [`Energy`] × [`Pue`], in whole picojoules.
///
/// The product is exact, so totals agree however their terms are grouped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FacilityEnergy(u128);
additive!(FacilityEnergy);

impl FacilityEnergy {
    /// Takes energy to which the PUE has already been applied.
    pub const fn from_picojoules(picojoules: u128) -> Self {
        Self(picojoules)
    }

    /// The exact count: microjoules of IT energy times millionths of PUE.
    pub const fn picojoules(self) -> u128 {
        self.0
    }

    /// A float, which rounds large amounts.
    pub fn joules(self) -> f64 {
        self.0 as f64 / 1e12
    }

    /// The effective PUE. No energy has none.
    pub fn ratio_to(self, it: Energy) -> Option<f64> {
        (it.0 > 0).then(|| ((self.0 / it.0) as f64 + (self.0 % it.0) as f64 / it.0 as f64) / 1e6)
    }
}

/// A rate of draw: finite and not negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Watts(f64);

impl Watts {
    /// More than any one machine draws; a larger figure is a slip of units.
    pub const MAX: Self = Self(1e6);
    const FIX: &str = "give a number from 0 to 1000000";

    /// Refuses anything but a number from 0 to a million.
    pub fn new(watts: f64) -> Result<Self, InvalidValue> {
        if (0.0..=Self::MAX.0).contains(&watts) {
            Ok(Self(watts.abs()))
        } else {
            Err(InvalidValue::new("watts", watts, Self::FIX))
        }
    }

    /// For constants: every `u16` is in range, so it cannot fail.
    pub const fn whole(watts: u16) -> Self {
        Self(watts as f64)
    }

    /// In watts, and never negative.
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl Mul<Duration> for Watts {
    type Output = Energy;
    fn mul(self, duration: Duration) -> Energy {
        Energy((self.0 * duration.as_micros() as f64).round() as u128)
    }
}

/// Power usage effectiveness: the facility's draw over the machines' draw, in millionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Pue(u32);

impl Pue {
    /// No overhead: what holds until an admin says otherwise.
    pub const ONE: Self = Self(MILLION as u32);
    /// Far above any real room; a larger figure is a percentage or a lost decimal point.
    const MAX: f64 = 10.0;
    const FIX: &str = "give a number from 1 to 10, such as 1.4";

    /// Rounds to a millionth, and refuses anything but a number from 1 to 10.
    pub fn new(pue: f64) -> Result<Self, InvalidValue> {
        if (1.0..=Self::MAX).contains(&pue) {
            Ok(Self((pue * 1e6).round() as u32))
        } else {
            Err(InvalidValue::new("a PUE", pue, Self::FIX))
        }
    }

    /// The exact value, in which a PUE of 1.4 is 1,400,000.
    pub const fn millionths(self) -> u32 {
        self.0
    }

    /// The plain ratio, such as 1.4.
    pub fn get(self) -> f64 {
        f64::from(self.0) / 1e6
    }
}

impl Mul<Energy> for Pue {
    type Output = FacilityEnergy;
    fn mul(self, energy: Energy) -> FacilityEnergy {
        FacilityEnergy(u128::from(self.0) * energy.0)
    }
}

macro_rules! written_as_a_number {
    ($unit:ident, $what:literal) => {
        impl TryFrom<f64> for $unit {
            type Error = InvalidValue;
            fn try_from(number: f64) -> Result<Self, InvalidValue> {
                Self::new(number)
            }
        }

        impl From<$unit> for f64 {
            fn from(value: $unit) -> f64 {
                value.get()
            }
        }

        impl FromStr for $unit {
            type Err = InvalidValue;
            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                let number = text.trim().parse();
                Self::new(number.map_err(|_| InvalidValue::new($what, text, Self::FIX))?)
            }
        }

        impl fmt::Display for $unit {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.get().fmt(f)
            }
        }
    };
}
written_as_a_number!(Watts, "watts");
written_as_a_number!(Pue, "a PUE");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pue_times_watts_times_duration_is_exact() {
        let it = Watts::whole(100) * Duration::from_micros(2_000_001);
        let facility = Pue::new(1.5).unwrap() * it;
        assert_eq!(it.microjoules(), 200_000_100);
        assert_eq!(facility.joules(), 300.00015);
        assert_eq!(facility.ratio_to(it), Some(1.5));
    }

    #[test]
    fn impossible_watts_and_pue_are_refused() {
        for text in ["-1", "NaN", "inf", "1e7", "", "100W"] {
            assert!(text.parse::<Watts>().is_err(), "{text}");
        }
        for text in ["0.99", "0", "-1.5", "NaN", "inf", "140", "1,4"] {
            assert!(text.parse::<Pue>().is_err(), "{text}");
        }
    }
}
