//! Hours of the week that have a rate of their own.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_model::{InvalidValue, Timestamp};

use crate::{Rate, Unit};

pub(crate) const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAY: u32 = 24 * 60;
const WEEK: u32 = 7 * DAY;

/// Such as `mon-fri 07:00-19:00=0.31`. Hours that pass midnight belong to the day they start on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Band<U> {
    /// From Monday.
    days: [bool; 7],
    /// In minutes from midnight. The end may be on the next day.
    start: u32,
    end: u32,
    pub rate: Rate<U>,
}

impl<U: Unit> Band<U> {
    /// In minutes from the start of Monday.
    fn stretches(&self) -> impl Iterator<Item = Range<u32>> {
        let days = (0..7).filter(|&day| self.days[day as usize]);
        days.flat_map(|day| {
            let (start, end) = (day * DAY + self.start, day * DAY + self.end);
            [start..end.min(WEEK), 0..end.saturating_sub(WEEK)]
        })
        .filter(|stretch| !stretch.is_empty())
    }

    /// Its days and hours.
    pub fn hours(&self) -> String {
        let mut runs = Vec::new();
        for run in [0, 1, 2, 3, 4, 5, 6].chunk_by(|&a, &b| self.days[a] == self.days[b]) {
            match run {
                [first, ..] if !self.days[*first] => {}
                [first, .., last] => runs.push([&DAYS[*first][..3], &DAYS[*last][..3]].join("-")),
                _ => runs.push(DAYS[run[0]][..3].to_owned()),
            }
        }
        let clock = |minute: u32| format!("{:02}:{:02}", minute / 60, minute % 60);
        let end = if self.end > DAY { self.end - DAY } else { self.end };
        format!("{} {}-{}", runs.join(","), clock(self.start), clock(end))
    }
}

impl<U: Unit> fmt::Display for Band<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.hours(), self.rate)
    }
}

impl<U: Unit> FromStr for Band<U> {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give days, hours or both, and a price: 'mon-fri 07:00-19:00=0.31', \
                   '23:00-06:00=0.12' or 'sat,sun=0.15'";
        let invalid = || InvalidValue::new("a band", text, fix);
        let (when, rate) = text.split_once('=').ok_or_else(invalid)?;
        let when = when.to_lowercase().replace('–', "-");
        let (days, hours) = when.split_at(when.find(char::is_numeric).unwrap_or(when.len()));
        let (days, hours) = (days.trim(), hours.trim());
        if days.is_empty() && hours.is_empty() {
            return Err(invalid());
        }
        let days = if days.is_empty() { Some([true; 7]) } else { parse_days(days) };
        let hours = if hours.is_empty() { Some((0, DAY)) } else { parse_hours(hours) };
        let (days, (start, end)) = days.zip(hours).ok_or_else(invalid)?;
        Ok(Self { days, start, end, rate: rate.parse()? })
    }
}

fn parse_days(text: &str) -> Option<[bool; 7]> {
    let day = |name: &str| {
        DAYS.iter().position(|day| name.trim().len() >= 3 && day.starts_with(name.trim()))
    };
    let mut days = [false; 7];
    for run in text.split(',') {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        let (first, last) = (day(first)?, day(last)?);
        (0..=(last + 7 - first) % 7).for_each(|later| days[(first + later) % 7] = true);
    }
    Some(days)
}

fn parse_hours(text: &str) -> Option<(u32, u32)> {
    let minute = |clock: &str| {
        let (hour, minute) = clock.trim().split_once(':').unwrap_or((clock.trim(), "0"));
        let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?);
        Some(u32::from(hour) * 60 + u32::from(minute)).filter(|&all| minute < 60 && all <= DAY)
    };
    let (start, end) = text.split_once('-')?;
    let (start, end) = (minute(start)?, minute(end)?);
    (start != end && start < DAY).then_some((start, if end < start { end + DAY } else { end }))
}

/// A rate for all hours but those of its bands. With no bands it is flat.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Week<U> {
    base: Rate<U>,
    bands: Vec<Band<U>>,
    /// The bands' minutes of the week, in order.
    stretches: Vec<(Range<u32>, Rate<U>)>,
}

impl<U: Unit> Week<U> {
    /// One rate for every hour of the week.
    pub fn flat(base: Rate<U>) -> Self {
        Self { base, bands: Vec::new(), stretches: Vec::new() }
    }

    /// `base` holds outside the bands. Bands that overlap are refused.
    pub fn new(base: Rate<U>, bands: Vec<Band<U>>) -> Result<Self, InvalidValue> {
        let mut stretches: Vec<_> =
            bands.iter().flat_map(|band| band.stretches().map(move |one| (one, band))).collect();
        stretches.sort_by_key(|(stretch, _)| stretch.start);
        if let Some(pair) = stretches.windows(2).find(|pair| pair[0].0.end > pair[1].0.start) {
            let both = format!("{} with {}", pair[0].1, pair[1].1);
            return Err(InvalidValue::new("a tariff", both, "its bands must not overlap"));
        }
        let stretches = stretches.into_iter().map(|(stretch, band)| (stretch, band.rate)).collect();
        Ok(Self { base, bands, stretches })
    }

    /// The rate for the hours that no band covers.
    pub fn base(&self) -> Rate<U> {
        self.base
    }

    /// In the order in which they were given. No two overlap.
    pub fn bands(&self) -> &[Band<U>] {
        &self.bands
    }

    /// The rate at `time` by the zone's clocks, and a time until which it certainly holds.
    pub fn at(&self, time: Timestamp, zone: &TimeZone) -> (Rate<U>, Timestamp) {
        if self.stretches.is_empty() {
            return (self.base, Timestamp::MAX);
        }
        let whole_second = Timestamp::from_seconds(time.seconds());
        let local = zone.to_datetime(whole_second.into());
        let [day, hour, minute, second] =
            [local.weekday().to_monday_zero_offset(), local.hour(), local.minute(), local.second()]
                .map(|part| u32::from(part.unsigned_abs()));
        let now = day * DAY + hour * 60 + minute;
        let next = self.stretches.partition_point(|(stretch, _)| stretch.end <= now);
        let (rate, end) = match self.stretches.get(next) {
            Some((stretch, rate)) if stretch.start <= now => (*rate, stretch.end),
            Some((stretch, _)) => (self.base, stretch.start),
            None => (self.base, WEEK),
        };
        let end = whole_second + Duration::from_secs(((end - now) * 60 - second).into());
        let clock_change = zone.following(whole_second.into()).next();
        (rate, clock_change.map_or(end, |change| end.min(change.timestamp().into())))
    }
}
