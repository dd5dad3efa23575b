//! Hours of the week, and those that have a rate of their own.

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

/// Such as `mon-fri 07:00-19:00`. Hours that pass midnight belong to the day they start on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WeeklyHours {
    /// From Monday.
    days: [bool; 7],
    /// In minutes from midnight. The end may be on the next day.
    start: u32,
    end: u32,
}

impl WeeklyHours {
    /// In minutes from the start of Monday.
    fn stretches(&self) -> impl Iterator<Item = Range<u32>> {
        let days = (0..7).filter(|&day| self.days[day as usize]);
        days.flat_map(|day| {
            let (start, end) = (day * DAY + self.start, day * DAY + self.end);
            [start..end.min(WEEK), 0..end.saturating_sub(WEEK)]
        })
        .filter(|stretch| !stretch.is_empty())
    }

    /// Whether they hold at `time` by the zone's clocks, and a time until which that is certain.
    pub fn at(&self, time: Timestamp, zone: &TimeZone) -> (bool, Timestamp) {
        let mut stretches: Vec<_> = self.stretches().map(|stretch| (stretch, ())).collect();
        stretches.sort_by_key(|(stretch, ())| stretch.start);
        let (found, until) = stretch_at(&stretches, time, zone);
        (found.is_some(), until)
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace('–', "-");
        let (days, hours) = text.split_at(text.find(char::is_numeric).unwrap_or(text.len()));
        let (days, hours) = (days.trim(), hours.trim());
        if days.is_empty() && hours.is_empty() {
            return None;
        }
        let days = if days.is_empty() { [true; 7] } else { parse_days(days)? };
        let (start, end) = if hours.is_empty() { (0, DAY) } else { parse_hours(hours)? };
        Some(Self { days, start, end })
    }
}

impl FromStr for WeeklyHours {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give days, hours or both: 'mon-fri 13:00-18:00', '23:00-06:00' or 'sat,sun'";
        Self::parse(text).ok_or_else(|| InvalidValue::new("weekly hours", text, fix))
    }
}

impl fmt::Display for WeeklyHours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
        write!(f, "{} {}-{}", runs.join(","), clock(self.start), clock(end))
    }
}

/// Some hours and their rate, such as `mon-fri 07:00-19:00=0.31`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Band<U> {
    hours: WeeklyHours,
    pub rate: Rate<U>,
}

impl<U: Unit> Band<U> {
    /// Its days and hours.
    pub fn hours(&self) -> String {
        self.hours.to_string()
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
        Ok(Self { hours: WeeklyHours::parse(when).ok_or_else(invalid)?, rate: rate.parse()? })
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
        let mut stretches: Vec<_> = bands
            .iter()
            .flat_map(|band| band.hours.stretches().map(move |one| (one, band)))
            .collect();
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
        let (rate, until) = stretch_at(&self.stretches, time, zone);
        (rate.unwrap_or(self.base), until)
    }
}

/// The value of the stretch that holds at `time`, and a time until which that is certain.
fn stretch_at<T: Copy>(
    stretches: &[(Range<u32>, T)],
    time: Timestamp,
    zone: &TimeZone,
) -> (Option<T>, Timestamp) {
    let whole_second = Timestamp::from_seconds(time.seconds());
    let local = zone.to_datetime(whole_second.into());
    let [day, hour, minute, second] =
        [local.weekday().to_monday_zero_offset(), local.hour(), local.minute(), local.second()]
            .map(|part| u32::from(part.unsigned_abs()));
    let now = day * DAY + hour * 60 + minute;
    let next = stretches.partition_point(|(stretch, _)| stretch.end <= now);
    let (value, end) = match stretches.get(next) {
        Some((stretch, value)) if stretch.start <= now => (Some(*value), stretch.end),
        Some((stretch, _)) => (None, stretch.start),
        None => (None, WEEK),
    };
    let end = whole_second + Duration::from_secs(((end - now) * 60 - second).into());
    let clock_change = zone.following(whole_second.into()).next();
    (value, clock_change.map_or(end, |change| end.min(change.timestamp().into())))
}
