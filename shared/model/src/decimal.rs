//! Decimal numbers to and from text, with no float between.

use std::fmt;

/// `digits` × 10^`exponent`, with no trailing zero in `digits`, so equal numbers compare equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    /// The number `digits` × 10^`exponent`.
    pub fn new(mut digits: i128, mut exponent: i32) -> Self {
        while digits != 0 && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Self { digits, exponent: if digits == 0 { 0 } else { exponent } }
    }

    /// Reads digits with at most a sign and a decimal point. `None` if they do not fit in 128 bits.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = || whole.bytes().chain(fraction.bytes());
        if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let digits = format!("{sign}0{whole}{fraction}").parse().ok()?;
        Some(Self::new(digits, -i32::try_from(fraction.len()).ok()?))
    }

    /// Writes `scaled` ÷ 10^`places` with exactly that many decimals, as a bill shows a sum.
    pub fn fixed(scaled: i128, places: u32) -> String {
        let (sign, places) = (if scaled < 0 { "-" } else { "" }, places as usize);
        let padded = format!("{:0width$}", scaled.unsigned_abs(), width = places + 1);
        let (whole, fraction) = padded.split_at(padded.len() - places);
        format!("{sign}{whole}{}{fraction}", if places == 0 { "" } else { "." })
    }

    /// The number × 10^`places`.
    pub fn shifted(self, places: i32) -> Self {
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

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().expect("two integers make a float")
    }
}

/// With a decimal point, and no exponent, separators or trailing zeros after the point.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.exponent.min(0).unsigned_abs();
        f.pad(&(Self::fixed(self.digits, places) + &"0".repeat(self.exponent.max(0) as usize)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_read_exactly_or_not_at_all() {
        let cents = |text: &str| Decimal::parse(text)?.scaled(2);
        assert_eq!(["0.1", "-.05", "+12.", "3.1400000"].map(cents), [10, -5, 1200, 314].map(Some));
        for text in ["", ".", "-", "1,5", "1e3", "0.001", "--1", "1.2.3", "NaN", &"9".repeat(40)] {
            assert_eq!(cents(text), None, "{text}");
        }
    }

    #[test]
    fn trailing_zeros_are_written_only_where_they_are_asked_for() {
        let fixed = [(-5, 2), (1200, 2), (100, 0)].map(|(n, places)| Decimal::fixed(n, places));
        assert_eq!(fixed, ["-0.05", "12.00", "100"]);
        let short = [(-5, -2), (1200, -2), (1, 2), (0, -9)].map(|(n, e)| Decimal::new(n, e));
        assert_eq!(short.map(|number| number.to_string()), ["-0.05", "12", "100", "0"]);
    }
}
