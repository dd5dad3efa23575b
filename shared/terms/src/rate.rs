//! Prices and carbon intensities, and their exact products with energy.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{AddAssign, Mul};
use std::str::FromStr;

use roost_model::{Decimal, FacilityEnergy, InvalidValue};
use serde::{Deserialize, Serialize};

/// What is counted for each kWh.
pub trait Unit: fmt::Debug + Copy + Default + Eq {
    /// Such a rate's name in messages and in the ledger.
    const NAME: &str;
    /// The decimal places of a rate as people write it that make a billionth of the unit.
    const PLACES: u32;
    /// The rates that can be meant, in billionths.
    const RANGE: std::ops::RangeInclusive<i64>;
    const WHAT: &str;
    const FIX: &str;
}

/// The ledger's currency. Markets do set negative prices.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cash;

impl Unit for Cash {
    const NAME: &str = "tariff";
    const PLACES: u32 = 9;
    const RANGE: std::ops::RangeInclusive<i64> = -100_000_000_000_000..=100_000_000_000_000;
    const WHAT: &str = "a price";
    const FIX: &str = "give the price of a kWh, such as 0.245, with a decimal point, at most 9 \
                       decimals and no more than 100000";
}

/// Kilograms of CO₂ equivalent. Intensities are written in grams.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Co2e;

impl Unit for Co2e {
    const NAME: &str = "carbon intensity";
    const PLACES: u32 = 6;
    // Lignite gives about 1200 g; several times that is a slip of units.
    const RANGE: std::ops::RangeInclusive<i64> = 0..=5_000_000_000;
    const WHAT: &str = "a carbon intensity";
    const FIX: &str = "give grams of CO₂e per kWh from 0 to 5000, with at most 6 decimals";
}

/// Money for each kWh.
pub type Price = Rate<Cash>;
/// CO₂e for each kWh.
pub type Intensity = Rate<Co2e>;
/// Money that is not yet rounded to the currency's smallest unit.
pub type Cost = Amount<Cash>;
/// Kilograms of CO₂e.
pub type Carbon = Amount<Co2e>;

/// Billionths of the unit for each kWh.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate<U>(i64, PhantomData<U>);

impl<U: Unit> Rate<U> {
    /// Takes billionths of the unit for each kWh. `None` if that is outside the unit's range.
    pub fn from_billionths(billionths: i64) -> Option<Self> {
        U::RANGE.contains(&billionths).then_some(Self(billionths, PhantomData))
    }

    /// The exact value, in billionths of the unit for each kWh.
    pub fn billionths(self) -> i64 {
        self.0
    }
}

impl<U: Unit> FromStr for Rate<U> {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Decimal::parse(text)
            .and_then(|rate| Self::from_billionths(rate.scaled(U::PLACES as i32)?.try_into().ok()?))
            .ok_or_else(|| InvalidValue::new(U::WHAT, text, U::FIX))
    }
}

impl<U: Unit> fmt::Display for Rate<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Decimal::new(self.0.into(), -(U::PLACES as i32)).fmt(f)
    }
}

const PICOJOULES_PER_KWH: i128 = 3_600_000_000_000_000_000;

/// A sum of rates × energies with nothing rounded, so that it is the same however it is grouped.
///
/// It is a 192-bit count of billionths per kWh × picojoules: 128 bits would not hold a large
/// pool's year in a currency of small units.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount<U> {
    high: i128,
    low: u64,
    unit: PhantomData<U>,
}

impl<U: Unit> Amount<U> {
    /// The finest that an amount is shown.
    pub const PLACES: u32 = 9;

    fn product(a: i128, b: i64) -> Self {
        let low = i128::from(a as u64) * i128::from(b);
        Self { high: (a >> 64) * i128::from(b) + (low >> 64), low: low as u64, unit: PhantomData }
    }

    /// An exact amount, from billionths of the unit itself and not of a rate.
    pub fn from_billionths(billionths: i128) -> Self {
        Self::product(billionths, PICOJOULES_PER_KWH as i64)
    }

    /// In units of 10^−`places`, up to [`Self::PLACES`], with halves rounded away from zero.
    pub fn rounded(self, places: u32) -> i128 {
        let low = (self.high.rem_euclid(PICOJOULES_PER_KWH) << 64) | i128::from(self.low);
        let billionths =
            (self.high.div_euclid(PICOJOULES_PER_KWH) << 64) + low / PICOJOULES_PER_KWH;
        let step = 10i128.pow(Self::PLACES - places);
        let rest = billionths.rem_euclid(step) * PICOJOULES_PER_KWH + low % PICOJOULES_PER_KWH;
        let up = 2 * rest + i128::from(billionths >= 0) > step * PICOJOULES_PER_KWH;
        billionths.div_euclid(step) + i128::from(up)
    }

    /// Its own count, as far as 128 bits hold that: up to 47 thousand million units.
    pub fn to_count(self) -> i128 {
        self.high.saturating_mul(1 << 64).saturating_add(self.low.into())
    }

    /// The amount that has this [`Self::to_count`].
    pub fn from_count(count: i128) -> Self {
        Self::product(count, 1)
    }

    /// With exactly `places` decimals.
    pub fn to_places(self, places: u32) -> String {
        Decimal::fixed(self.rounded(places), places)
    }
}

/// To a billionth, without trailing zeros.
impl<U: Unit> fmt::Display for Amount<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Decimal::new(self.rounded(Self::PLACES), -(Self::PLACES as i32)).fmt(f)
    }
}

impl<U: Unit> Mul<FacilityEnergy> for Rate<U> {
    type Output = Amount<U>;
    fn mul(self, energy: FacilityEnergy) -> Amount<U> {
        Amount::product(energy.picojoules().cast_signed(), self.0)
    }
}

impl<U> AddAssign for Amount<U> {
    fn add_assign(&mut self, more: Self) {
        let (low, carry) = self.low.overflowing_add(more.low);
        (self.high, self.low) = (self.high + more.high + i128::from(carry), low);
    }
}

/// The amount for some energy, as far as rates cover it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Rated<U> {
    /// `None` if no rate covered any of it: the amount is then unknown, not zero.
    pub amount: Option<Amount<U>>,
    /// The energy that is not in `amount`.
    #[serde(with = "roost_model::picojoules")]
    pub uncovered: FacilityEnergy,
}

impl<U: Unit> Rated<U> {
    /// The energy times its rate. With no rate the amount is unknown, and all of it is uncovered.
    pub fn new(rate: Option<Rate<U>>, energy: FacilityEnergy) -> Self {
        let uncovered = if rate.is_some() { FacilityEnergy::ZERO } else { energy };
        Self { amount: rate.map(|rate| rate * energy), uncovered }
    }
}

impl<U: Unit> AddAssign for Rated<U> {
    fn add_assign(&mut self, more: Self) {
        if let Some(amount) = more.amount {
            *self.amount.get_or_insert_default() += amount;
        }
        self.uncovered += more.uncovered;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(price: &str, joules: u128) -> Cost {
        price.parse::<Price>().unwrap() * FacilityEnergy::from_picojoules(joules * 10u128.pow(12))
    }

    #[test]
    fn a_half_rounds_away_from_zero_and_a_hair_less_does_not() {
        let cents = |price, joules| cost(price, joules).to_places(2);
        assert_eq!([cents("0.005", 3_600_000), cents("-0.005", 3_600_000)], ["0.01", "-0.01"]);
        assert_eq!([cents("0.005", 3_599_999), cents("-0.005", 3_599_999)], ["0.00", "0.00"]);
        // Rounded to a billionth first, this would become a half.
        assert_eq!(cents("0.000000001", 17_999_999_999_999), "0.00");
        assert_eq!(cost("-1", 6).to_string(), "-0.000001667");
    }

    #[test]
    fn a_million_small_terms_lose_nothing() {
        let (mut sum, term) = (Cost::default(), cost("-0.1", 1));
        (0..3_600_000).for_each(|_| sum += term);
        assert_eq!(sum, cost("-0.1", 3_600_000));
        assert_eq!(sum, Cost::from_billionths(-100_000_000));
    }

    #[test]
    fn a_terawatt_hour_at_the_highest_price_fits() {
        assert_eq!(cost("100000", 3_600_000_000_000_000).to_string(), "100000000000000");
    }
}
