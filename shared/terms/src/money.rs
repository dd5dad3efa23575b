//! Currencies, and sums of money in their smallest unit.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Neg, Sub};
use std::str::FromStr;

use roost_model::{Decimal, InvalidValue, written_as_text};
use serde::{Deserialize, Serialize};

use crate::Cost;

/// An ISO 4217 code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Currency([u8; 3]);

impl Currency {
    /// The decimal places of its smallest unit.
    pub fn places(self) -> u32 {
        match &self.0 {
            b"BIF" | b"CLP" | b"DJF" | b"GNF" | b"ISK" | b"JPY" | b"KMF" | b"KRW" | b"PYG"
            | b"RWF" | b"UGX" | b"VND" | b"VUV" | b"XAF" | b"XOF" | b"XPF" => 0,
            b"BHD" | b"IQD" | b"JOD" | b"KWD" | b"LYD" | b"OMR" | b"TND" => 3,
            _ => 2,
        }
    }

    /// To the nearest smallest unit, halves away from zero.
    pub fn round(self, cost: Cost) -> Money {
        Money(cost.rounded(self.places()))
    }

    /// Reads a sum such as `12.50`, and refuses more decimals than the currency has.
    pub fn parse(self, text: &str) -> Result<Money, InvalidValue> {
        /// Beyond any bill, and far within what a column and a sum can hold.
        const MAX: i128 = 1_000_000_000_000_000;
        let fix = "give a number such as 12.50, with no more decimals than the currency has";
        let units = Decimal::parse(text).and_then(|sum| sum.scaled(self.places() as i32));
        let units = units.filter(|units| (-MAX..=MAX).contains(units));
        units.map(Money).ok_or_else(|| InvalidValue::new("a sum of money", text, fix))
    }

    /// With all of the currency's decimals, and no symbol.
    pub fn show(self, money: Money) -> String {
        Decimal::fixed(money.0, self.places())
    }
}

impl FromStr for Currency {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let code = <[u8; 3]>::try_from(text.trim().to_ascii_uppercase().as_bytes()).ok();
        code.filter(|code| code.iter().all(u8::is_ascii_uppercase)).map(Self).ok_or_else(|| {
            InvalidValue::new("a currency", text, "give its three letters, such as EUR or GBP")
        })
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

written_as_text!(Currency);

/// Whole cents, or whatever the currency's smallest unit is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Money(pub i128);

impl Add for Money {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Neg for Money {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Sub for Money {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self(0), Add::add)
    }
}
