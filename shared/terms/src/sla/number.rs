//! The decimal numbers in which terms are worked out, so that a price never passes through a float.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use roost_model::{Decimal, InvalidValue, Timestamp};

use crate::Cost;

const PLACES: i32 = 9;
const UNIT: i128 = 1_000_000_000;

/// A count of billionths. Times and durations are in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(i128);

impl Number {
    /// Also the default, and the least that satisfaction can be.
    pub const ZERO: Self = Self(0);
    /// One whole unit, which is a billion of the smallest step.
    pub const ONE: Self = Self(UNIT);
    /// 10^18: beyond any time or price, and small enough that no sum of them overflows.
    const LIMIT: u128 = 10u128.pow(18 + PLACES as u32);

    fn bounded(billionths: i128) -> Option<Self> {
        (billionths.unsigned_abs() <= Self::LIMIT).then_some(Self(billionths))
    }

    /// Takes whole units, not billionths.
    pub const fn whole(number: i64) -> Self {
        Self(number as i128 * UNIT)
    }

    /// Rounds to a billionth. `None` if it is not finite, or is beyond 10¹⁸ either way.
    pub fn nearest(number: f64) -> Option<Self> {
        Self::bounded((number * 1e9).round() as i128).filter(|_| number.is_finite())
    }

    /// An approximation, for display and statistics and never for money.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// `None` beyond 10^18, as for all arithmetic here.
    pub fn plus(self, other: Self) -> Option<Self> {
        Self::bounded(self.0 + other.0)
    }

    /// `None` if the difference is beyond 10¹⁸ either way.
    pub fn minus(self, other: Self) -> Option<Self> {
        Self::bounded(self.0 - other.0)
    }

    /// Rounds to a billionth, halves away from zero. `None` if the product is too large.
    pub fn times(self, other: Self) -> Option<Self> {
        Self::quotient(self.0.checked_mul(other.0)?, UNIT)
    }

    /// `None` also for a division by zero.
    pub fn over(self, other: Self) -> Option<Self> {
        Self::quotient(self.0 * UNIT, other.0)
    }

    /// Halves round away from zero.
    fn quotient(top: i128, bottom: i128) -> Option<Self> {
        let half = top.signum() * (bottom.abs() / 2);
        Self::bounded(top.checked_add(half)?.checked_div(bottom)?)
    }

    pub(super) fn modulo(self, other: Self) -> Option<Self> {
        self.0.checked_rem_euclid(other.0).map(Self)
    }

    pub(super) fn negated(self) -> Self {
        Self(-self.0)
    }

    pub(super) fn floor(self) -> Self {
        Self(self.0 - self.0.rem_euclid(UNIT))
    }

    /// Exact for a small whole exponent.
    pub(super) fn power(self, exponent: Self) -> Option<Self> {
        match (exponent.0 / UNIT, exponent.0 % UNIT) {
            (whole @ 0..=16, 0) => (0..whole).try_fold(Self::ONE, |so_far, _| so_far.times(self)),
            _ => Self::nearest(self.to_f64().powf(exponent.to_f64())),
        }
    }

    /// Rounded up to a whole second. `None` unless it is above zero.
    pub fn duration(self) -> Option<Duration> {
        (self.0 > 0).then(|| Duration::from_secs(((self.0 + UNIT - 1) / UNIT) as u64))
    }

    /// The same figure as money, unrounded, with 1 standing for one unit of the currency.
    pub fn cost(self) -> Cost {
        Cost::from_billionths(self.0)
    }
}

impl From<u32> for Number {
    fn from(count: u32) -> Self {
        Self::whole(count.into())
    }
}

impl From<Duration> for Number {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().min(Self::LIMIT) as i128)
    }
}

impl From<Timestamp> for Number {
    fn from(time: Timestamp) -> Self {
        Self(i128::from(time.micros()) * 1000)
    }
}

impl FromStr for Number {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give one below 10^18, with a decimal point and at most 9 decimals";
        let number = Decimal::parse(text).and_then(|number| Self::bounded(number.scaled(PLACES)?));
        number.ok_or_else(|| InvalidValue::new("a number", text, fix))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Decimal::new(self.0, -PLACES).fmt(f)
    }
}
