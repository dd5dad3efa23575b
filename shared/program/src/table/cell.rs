//! One value of a table, and how each format writes it.

use std::time::Duration;

use roost_model::Timestamp;

use crate::printable;

/// A value that knows how each format writes it.
#[derive(Debug, Clone, PartialEq)]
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
            Self::Count(_) | Self::Flag(_) | Self::Decimal(_) => self.for_csv(),
        }
    }

    pub(super) fn for_csv(&self) -> String {
        match self {
            Self::Unknown => String::new(),
            // A spreadsheet would run such text as a formula.
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", printable::line(text))
            }
            Self::Text(text) | Self::Decimal(text) => printable::line(text).into_owned(),
            Self::Count(count) => count.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Time(time) => time.to_string(),
        }
    }

    pub(super) fn for_json(&self) -> String {
        match self {
            Self::Unknown => "null".to_owned(),
            Self::Text(text) => printable::json(text),
            Self::Time(time) => format!("\"{time}\""),
            Self::Count(_) | Self::Flag(_) | Self::Number(_) | Self::Decimal(_) => self.for_csv(),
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
