//! A number exactly as it was written.

use std::fmt;

/// `digits` × 10^`exponent`, with no trailing zero in `digits`, so equal numbers compare equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    pub(crate) fn new(mut digits: i128, mut exponent: i32) -> Self {
        while digits != 0 && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Self { digits, exponent: if digits == 0 { 0 } else { exponent } }
    }

    pub(crate) fn shifted(self, places: i32) -> Self {
        Self::new(self.digits, self.exponent + places)
    }

    /// The number × 10^`places`, if that is whole and fits.
    pub fn scaled(self, places: i32) -> Option<i128> {
        let exponent = u32::try_from(self.shifted(places).exponent).ok()?;
        self.digits.checked_mul(10_i128.checked_pow(exponent)?)
    }

    /// The number × 10^`places`, rounded half away from zero, if that fits. Spreadsheets save the
    /// noise of their own floats, such as 0.30000000000000004.
    pub fn rounded(self, places: i32) -> Option<i128> {
        let Ok(dropped @ 1..) = u32::try_from(-self.shifted(places).exponent) else {
            return self.scaled(places);
        };
        let Some(divisor) = 10_i128.checked_pow(dropped) else { return Some(0) };
        Some(self.digits.checked_add(self.digits.signum() * divisor / 2)? / divisor)
    }

    pub fn to_f64(self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().expect("two integers make a float")
    }
}

/// With a decimal point, and no exponent or separators.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.digits < 0 { "-" } else { "" };
        let (digits, places) = (self.digits.unsigned_abs(), self.exponent.unsigned_abs() as usize);
        if self.exponent >= 0 {
            return write!(f, "{sign}{digits}{}", "0".repeat(places));
        }
        let padded = format!("{digits:0width$}", width = places + 1);
        let (whole, fraction) = padded.split_at(padded.len() - places);
        write!(f, "{sign}{whole}.{fraction}")
    }
}
