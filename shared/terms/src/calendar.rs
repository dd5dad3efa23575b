//! The site's days, months and years, and times as people give them.

use std::fmt;
use std::str::FromStr;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use roost_model::{InvalidValue, Period, Timestamp, written_as_text};
use serde::{Deserialize, Serialize};

/// A way to divide time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Calendar {
    Day,
    Month,
    Year,
}

impl Calendar {
    fn first_date(self, date: Date) -> Date {
        match self {
            Self::Day => date,
            Self::Month => date.first_of_month(),
            Self::Year => date.first_of_year(),
        }
    }

    fn step(self) -> jiff::Span {
        match self {
            Self::Day => 1.day(),
            Self::Month => 1.month(),
            Self::Year => 1.year(),
        }
    }

    /// The day, month or year that holds `date`.
    pub fn period(self, date: Date, zone: &TimeZone) -> Period {
        let first = self.first_date(date);
        Period::new(midnight(first, zone), midnight(first.saturating_add(self.step()), zone))
    }

    /// The day, month or year that holds `time`.
    pub fn holding(self, time: Timestamp, zone: &TimeZone) -> Period {
        self.period(date_of(time, zone), zone)
    }

    /// Each day, month or year that holds a moment from `first` to `last`, with its first date.
    pub fn covering(
        self,
        first: Timestamp,
        last: Timestamp,
        zone: &TimeZone,
    ) -> impl Iterator<Item = (Date, Period)> {
        (self.first_date(date_of(first, zone)).series(self.step()))
            .map(move |date| (date, self.period(date, zone)))
            .take_while(move |(_, period)| period.since <= last)
    }
}

fn date_of(time: Timestamp, zone: &TimeZone) -> Date {
    zone.to_datetime(time.into()).date()
}

/// The first moment of `date`, also where the clocks skip or repeat midnight.
fn midnight(date: Date, zone: &TimeZone) -> Timestamp {
    zone.to_timestamp(date.into()).map_or(Timestamp::MAX, within_range)
}

fn within_range(time: jiff::Timestamp) -> Timestamp {
    Timestamp::from(time).clamp(Timestamp::MIN, Timestamp::MAX)
}

/// A time in a flag: RFC 3339, or a date or a date and time by the site's clocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Exact(Timestamp),
    Local(DateTime),
}

impl When {
    /// Fails for a time that the zone's clocks skip or show twice.
    pub fn in_zone(self, zone: &TimeZone) -> Result<Timestamp, InvalidValue> {
        let local = match self {
            Self::Exact(time) => return Ok(time),
            // The beginning is the same everywhere.
            Self::Local(local) if local <= DateTime::constant(1970, 1, 1, 0, 0, 0, 0) => {
                return Ok(Timestamp::MIN);
            }
            Self::Local(local) if local.time() == Time::MIN => {
                return Ok(midnight(local.date(), zone));
            }
            Self::Local(local) => local,
        };
        let candidates = zone.to_ambiguous_timestamp(local);
        let fix = match candidates.offset() {
            AmbiguousOffset::Unambiguous { .. } => {
                return Ok(candidates.compatible().map_or(Timestamp::MAX, within_range));
            }
            AmbiguousOffset::Gap { .. } => "the clocks skip it, so add its offset, such as +01:00",
            AmbiguousOffset::Fold { .. } => {
                "the clocks show it twice, so add its offset, such as +01:00"
            }
        };
        Err(InvalidValue::new("a time in the site's zone", local, fix))
    }
}

impl FromStr for When {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let text = text.trim();
        // jiff would drop a zone's name, or an offset it cannot use, and so shift the time unasked.
        let is_bare = !text.get("2026-11-01".len()..).unwrap_or_default().contains(['[', '+', '-']);
        let bare = || text.parse().ok().filter(|_| is_bare).map(Self::Local);
        text.parse().ok().map(within_range).map(Self::Exact).or_else(bare).ok_or_else(|| {
            let fix = "give 2026-11-01 or '2026-11-01 08:30' in the site's time zone, or \
                       2026-11-01T08:30:00+01:00";
            InvalidValue::new("a time", text, fix)
        })
    }
}

/// A day, month or year, by its date or by how far back it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NamedPeriod {
    Dated(Calendar, Date),
    Current(Calendar),
    Previous(Calendar),
}

impl NamedPeriod {
    /// Its edges in `zone`. A name such as last-month is taken relative to `now`.
    pub fn period(self, now: Timestamp, zone: &TimeZone) -> Period {
        let (calendar, date) = self.resolve(now, zone);
        calendar.period(date, zone)
    }

    /// `None` for a day or a year.
    pub fn month(self, now: Timestamp, zone: &TimeZone) -> Option<Month> {
        let (calendar, date) = self.resolve(now, zone);
        (calendar == Calendar::Month).then(|| Month(date.first_of_month()))
    }

    fn resolve(self, now: Timestamp, zone: &TimeZone) -> (Calendar, Date) {
        match self {
            Self::Dated(calendar, date) => (calendar, date),
            Self::Current(calendar) => (calendar, date_of(now, zone)),
            Self::Previous(calendar) => {
                (calendar, date_of(now, zone).saturating_sub(calendar.step()))
            }
        }
    }
}

impl FromStr for NamedPeriod {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let dated = |calendar, rest| {
            let date = format!("{}{rest}", text.trim()).parse::<Date>().ok();
            date.filter(|date| (1970..9999).contains(&date.year()))
                .map(|date| Self::Dated(calendar, date))
        };
        let period = match text.trim().to_ascii_lowercase().as_str() {
            "today" => Some(Self::Current(Calendar::Day)),
            "this-month" => Some(Self::Current(Calendar::Month)),
            "this-year" => Some(Self::Current(Calendar::Year)),
            "yesterday" => Some(Self::Previous(Calendar::Day)),
            "last-month" => Some(Self::Previous(Calendar::Month)),
            "last-year" => Some(Self::Previous(Calendar::Year)),
            date if date.len() == "2026".len() => dated(Calendar::Year, "-01-01"),
            date if date.len() == "2026-11".len() => dated(Calendar::Month, "-01"),
            date if date.len() == "2026-11-05".len() => dated(Calendar::Day, ""),
            _ => None,
        };
        let fix = "give 2026, 2026-11, 2026-11-05, today, yesterday, this-month, last-month, \
                   this-year or last-year";
        period.ok_or_else(|| InvalidValue::new("a period", text, fix))
    }
}

/// A month of the site's calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Month(Date);
written_as_text!(Month);

impl Month {
    /// The month in which that time falls on the calendar of `zone`.
    pub fn of(time: Timestamp, zone: &TimeZone) -> Self {
        Self(date_of(time, zone).first_of_month())
    }

    /// The month after it, into the next year if need be.
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1.month()))
    }

    /// The first day of the month, in no particular time zone.
    pub fn first_date(self) -> Date {
        self.0
    }

    /// From the local start of its first day to that of the next month's.
    pub fn period(self, zone: &TimeZone) -> Period {
        Calendar::Month.period(self.0, zone)
    }
}

impl FromStr for Month {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        match text.parse() {
            Ok(NamedPeriod::Dated(Calendar::Month, date)) => Ok(Self(date)),
            _ => Err(InvalidValue::new("a month", text, "give one such as 2026-11")),
        }
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%Y-%m").fmt(f)
    }
}
