//! What the caller asks of a series, and settles where its file leaves it open.

use std::str::FromStr;

use jiff::tz::TimeZone;
use roost_model::InvalidValue;

use crate::Measure;
use crate::times::{Hint, Order};

/// What the values of a series stand for.
#[derive(Debug, Clone, Copy)]
pub enum Quantity<'a> {
    /// In the currency with this ISO 4217 code, if that is already settled.
    Price { currency: Option<&'a str> },
    /// Of these emissions. Otherwise the life cycle's are preferred.
    Carbon(Option<Emissions>),
}

impl Quantity<'_> {
    pub(super) fn measure(self) -> Measure {
        match self {
            Self::Price { .. } => Measure::PricePerKwh,
            Self::Carbon(_) => Measure::GramsPerKwh,
        }
    }

    pub(super) fn plural(self) -> &'static str {
        match self {
            Self::Price { .. } => "prices",
            Self::Carbon(_) => "intensities",
        }
    }
}

/// Whether an intensity counts only what generation emits, or its whole life cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Emissions {
    Direct,
    LifeCycle,
}

/// Which edge of its row a time marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamps {
    Start,
    End,
}

/// What the user says of a file.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// What the flags start with, such as `--`, so that a refusal can name one.
    pub prefix: &'static str,
    pub column: Option<String>,
    pub filters: Vec<Filter>,
    pub unit: Option<String>,
    pub zone: Option<TimeZone>,
    pub stamps: Option<Stamps>,
    pub order: Option<Order>,
}

/// A zone as a heading could name it, or any IANA name.
pub fn zone(text: &str) -> Result<TimeZone, InvalidValue> {
    let fix = "give a name such as Europe/Berlin or UTC, or an offset such as UTC+10";
    let named = Hint::parse(text).and_then(|hint| hint.zone).or_else(|| TimeZone::get(text).ok());
    named
        .filter(|zone| !zone.is_unknown())
        .ok_or_else(|| InvalidValue::new("a time zone", text, fix))
}

/// `COLUMN=VALUE`: only the rows that have this value, in any letter case.
#[derive(Debug, Clone)]
pub struct Filter {
    pub(super) column: String,
    pub(super) value: String,
}

impl FromStr for Filter {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give a heading and a value, such as PriceArea=DK2";
        let halves = text.split_once('=').filter(|(column, _)| !column.trim().is_empty());
        let (column, value) = halves.ok_or_else(|| InvalidValue::new("a filter", text, fix))?;
        Ok(Self { column: column.to_owned(), value: folded(value) })
    }
}

pub(super) fn folded(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}
