//! One value of a table, and how each format writes it.

use std::cmp::Reverse;
use std::fmt::Write;
use std::time::Duration;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use crate::printable;

/// A value that knows how each format writes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    Unknown,
    Text(String),
    Count(u64),
    Flag(bool),
    /// Rounded in a table, whole in CSV and JSON.
    Number(f64),
    /// An exact decimal such as `-12.30`. A table may round it; CSV and JSON never do.
    Decimal(String),
    Time(Timestamp),
}

/// Puts the cells of a column in order, with the unknown last.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SortKey {
    is_unknown: bool,
    number: i64,
    rising: String,
    falling: Reverse<String>,
}

impl Cell {
    /// The value as it displays itself.
    pub fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }

    pub(super) fn rank(&self) -> (f64, &str) {
        match self {
            Self::Unknown => (0.0, ""),
            Self::Text(text) => (f64::INFINITY, text),
            Self::Count(count) => (*count as f64, ""),
            Self::Flag(flag) => (u8::from(*flag).into(), ""),
            Self::Number(number) => (*number, ""),
            Self::Decimal(text) => (text.parse().unwrap_or_default(), ""),
            Self::Time(time) => (time.micros() as f64, ""),
        }
    }

    /// Its place in a column that rises, or falls.
    pub fn sort_key(&self, is_falling: bool) -> SortKey {
        let ((number, text), is_unknown) = (self.rank(), *self == Self::Unknown);
        // As integers, the bits of negative floats are in reverse order.
        let bits = number.to_bits().cast_signed();
        let number = if bits < 0 { bits ^ i64::MAX } else { bits };
        let (number, rising, falling) =
            if is_falling { (!number, "", text) } else { (number, text, "") };
        SortKey { is_unknown, number, rising: rising.into(), falling: Reverse(falling.into()) }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Count(_) | Self::Number(_) | Self::Decimal(_))
    }

    /// The cell as a table shows it: rounded, and with no character that would drive a terminal.
    pub fn for_people(&self) -> String {
        match self {
            Self::Unknown => "-".to_owned(),
            Self::Text(text) => printable::line(text).into_owned(),
            Self::Number(number) => rounded(*number),
            Self::Time(time) => Timestamp::from_seconds(time.seconds()).to_string(),
            Self::Count(count) => count.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Decimal(text) => printable::line(text).into_owned(),
        }
    }

    /// Appends it as a field of CSV.
    pub(super) fn push_csv(&self, out: &mut String) {
        match self {
            Self::Unknown => {}
            Self::Text(text) => {
                // A spreadsheet would run such text as a formula.
                let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                let (mark, text) = (if is_formula { "'" } else { "" }, printable::line(text));
                match text.bytes().any(|byte| byte == b',' || byte == b'"') {
                    true => out.extend(["\"", mark, &text.replace('"', "\"\""), "\""]),
                    false => out.extend([mark, &text]),
                }
            }
            Self::Decimal(text) => out.push_str(text),
            Self::Count(count) => out.push_str(itoa::Buffer::new().format(*count)),
            Self::Flag(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Self::Number(number) if number.to_bits() == 0 => out.push('0'),
            // Beyond these it would write an exponent.
            Self::Number(number) if (1e-4..1e15).contains(number) => {
                out.push_str(zmij::Buffer::new().format_finite(*number).trim_end_matches(".0"));
            }
            Self::Number(number) => write!(out, "{number}").expect("a string takes all"),
            Self::Time(time) => write!(out, "{time}").expect("a string takes all"),
        }
    }

    /// Appends it as a value of JSON.
    pub(super) fn push_json(&self, out: &mut String) {
        match self {
            Self::Unknown => out.push_str("null"),
            Self::Text(text) => out.push_str(&printable::json(text)),
            Self::Time(_) => {
                out.push('"');
                self.push_csv(out);
                out.push('"');
            }
            Self::Count(_) | Self::Flag(_) | Self::Number(_) | Self::Decimal(_) => {
                self.push_csv(out);
            }
        }
    }
}

/// Three decimals, or three significant digits for a number below 0.1.
fn rounded(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { 2.0 - number.abs().log10().floor() };
    let text = format!("{number:.*}", decimals.clamp(3.0, 12.0) as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Unknown }
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

/// In seconds.
impl From<Duration> for Cell {
    fn from(duration: Duration) -> Self {
        Self::Number(duration.as_micros() as f64 / 1e6)
    }
}

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}
