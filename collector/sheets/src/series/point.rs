//! One row of a series, in few bytes, since a series has up to millions.

use std::num::NonZeroU64;

use roost_model::Timestamp;

use crate::Decimal;

/// As many as a price is kept to.
const PLACES: i32 = 9;
const SIGN: u64 = 1 << 63;

/// A number to [`PLACES`] decimals, with its sign flipped so that an `Option` of it is no larger.
#[derive(Debug, Clone, Copy)]
pub(super) struct Compact(NonZeroU64);

impl Compact {
    /// `None` from about nine billion on, which is no price and no intensity.
    pub fn new(number: Decimal) -> Option<Self> {
        let scaled = i64::try_from(number.rounded(PLACES)?).ok()?;
        NonZeroU64::new(scaled.cast_unsigned() ^ SIGN).map(Self)
    }

    pub fn get(self) -> Decimal {
        Decimal::new((self.0.get() ^ SIGN).cast_signed().into(), -PLACES)
    }
}

/// One row of a series.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub(super) line: usize,
    pub stamp: Timestamp,
    /// Only where the row gives both of its edges.
    pub end: Option<Timestamp>,
    pub(super) value: Option<Compact>,
}

impl Point {
    /// Its line in the file.
    pub fn line(&self) -> usize {
        self.line
    }

    /// For a kWh: whole units of the currency, or grams.
    pub fn value(&self) -> Option<Decimal> {
        self.value.map(Compact::get)
    }
}
