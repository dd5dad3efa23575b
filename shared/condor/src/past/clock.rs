//! An event log's dates, which may lack a year and a zone, and repeat an hour every autumn.

use jiff::civil::{Date, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, ToSpan};
use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::Options;

/// A date that falls back by more days than this is in the next year. Less is disorder.
const MAX_DAYS_BACK: i16 = 92;
/// Covers any two time zones, and events that are written out of order around midnight.
const SLACK_DAYS: i16 = 2;
/// The clock was put back if it falls by more than disorder, and by no more than any zone does.
const PUT_BACK: std::ops::RangeInclusive<SignedDuration> =
    SignedDuration::from_secs(60)..=SignedDuration::from_hours(2);
/// A year in which every month and day exists.
const LEAP_YEAR: i16 = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Year {
    Written(i16),
    /// Years since the first date without one.
    Counted(i16),
}

/// A date as it was written, with what its place in the file says of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub(super) struct Stamp {
    year: Year,
    /// In [`LEAP_YEAR`].
    day: Date,
    time: Time,
    utc: bool,
    /// The log has just gone back in time, as it does when the clock is put back.
    repeated: bool,
}

/// A stamp in numbers, for the sorter.
#[derive(Serialize, Deserialize)]
struct Packed(Year, [i8; 5], i32, bool, bool);

impl From<Stamp> for Packed {
    fn from(Stamp { year, day, time, utc, repeated }: Stamp) -> Self {
        let parts = [day.month(), day.day(), time.hour(), time.minute(), time.second()];
        Self(year, parts, time.subsec_nanosecond(), utc, repeated)
    }
}

impl From<Packed> for Stamp {
    fn from(
        Packed(year, [month, day, hour, minute, second], nanos, utc, repeated): Packed,
    ) -> Self {
        let day = jiff::civil::date(LEAP_YEAR, month, day);
        Self { year, day, time: jiff::civil::time(hour, minute, second, nanos), utc, repeated }
    }
}

/// A date with no year that falls back by months, and not just over New Year. The log was silent
/// for most of a year, or another was joined to it.
#[derive(Debug, Clone, Copy)]
pub(super) enum Leap {
    NextYear,
    SameYear,
}

impl Leap {
    pub fn warning(self) -> String {
        let year = match self {
            Self::NextYear => "next",
            Self::SameYear => "same",
        };
        format!(
            "the dates fall back by months here, and are taken to be in the {year} year; \
             if logs were joined, give them as separate files"
        )
    }
}

impl Stamp {
    /// `12/25 05:48:48` or `2026-12-25 05:48:48`, with a `T`, a fraction or a `Z` if any.
    fn parse(text: &str) -> Option<Self> {
        let (date, time) = text.split_once([' ', 'T'])?;
        let (year, (month, day)) = match date.split_once('-') {
            Some((year, rest)) => (Year::Written(year.parse().ok()?), rest.split_once('-')?),
            None => (Year::Counted(0), date.split_once('/')?),
        };
        let day = Date::new(LEAP_YEAR, month.parse().ok()?, day.parse().ok()?).ok()?;
        let (time, utc) = time.strip_suffix('Z').map_or((time, false), |time| (time, true));
        let plain = time.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        Some(Self { year, day, time: time.parse().ok().filter(|_| plain)?, utc, repeated: false })
    }
}

/// Follows one file's dates in order.
#[derive(Default)]
pub(super) struct Clock {
    previous: Option<Stamp>,
    last_without_year: Option<Stamp>,
    leap_day: Option<Stamp>,
    /// The date from which the clock was last put back.
    put_back_from: Option<Stamp>,
    /// A moment that the file gives in full, and the date that it wrote next.
    landmark: Option<(Timestamp, Option<Stamp>)>,
}

impl Clock {
    /// `is_older_job` if the event submits a job with a lower number than the last to be submitted.
    pub fn read(&mut self, text: &str, is_older_job: bool) -> Option<(Stamp, Option<Leap>)> {
        let mut stamp = Stamp::parse(text)?;
        let leap = match stamp.year {
            Year::Counted(_) => self.count_year(&mut stamp, is_older_job),
            Year::Written(_) => None,
        };
        let back_from = |from: Stamp| {
            ((from.year, from.day) == (stamp.year, stamp.day))
                .then(|| from.time.duration_since(stamp.time))
        };
        if self.previous.and_then(back_from).is_some_and(|back| PUT_BACK.contains(&back)) {
            self.put_back_from = self.previous;
        }
        stamp.repeated = self
            .put_back_from
            .and_then(back_from)
            .is_some_and(|back| back.abs() <= *PUT_BACK.end());
        self.previous = Some(stamp);
        Some((stamp, leap))
    }

    fn count_year(&mut self, stamp: &mut Stamp, is_older_job: bool) -> Option<Leap> {
        let mut leap = None;
        if let Some(Stamp { year: Year::Counted(years), day, .. }) = self.last_without_year {
            let days = stamp.day.day_of_year() - day.day_of_year();
            leap = (MAX_DAYS_BACK - 366..-MAX_DAYS_BACK)
                .contains(&days)
                .then_some(if is_older_job { Leap::SameYear } else { Leap::NextYear });
            let is_next = days < -MAX_DAYS_BACK && !matches!(leap, Some(Leap::SameYear));
            let step = i16::from(is_next) - i16::from(days >= 366 - SLACK_DAYS);
            stamp.year = Year::Counted(years.saturating_add(step));
        }
        self.last_without_year = Some(*stamp);
        if (stamp.day.month(), stamp.day.day()) == (2, 29) {
            self.leap_day = Some(*stamp);
        }
        if let Some((_, next @ None)) = &mut self.landmark {
            *next = Some(*stamp);
        }
        leap
    }

    /// Notes that the next event happened at this moment or later, but within a year.
    pub fn note_landmark(&mut self, moment: Timestamp) {
        self.landmark.get_or_insert((moment, None));
    }

    /// Fixes the years, for a file last written at `written`. Also gives the first year, if it had
    /// to be assumed.
    pub fn finish(self, options: &Options, written: Timestamp) -> (Calendar, Option<i16>) {
        let calendar = |first_year| Calendar { zone: options.zone.clone(), first_year };
        let Some(last) = self.last_without_year else { return (calendar(0), None) };
        let slack = i64::from(SLACK_DAYS).days();
        if let Some((moment, Some(stamp))) = self.landmark {
            let earliest = utc_date(moment).saturating_sub(slack);
            let passed = (stamp.day.month(), stamp.day.day()) < (earliest.month(), earliest.day());
            return (calendar(first_year(stamp, earliest.year() + i16::from(passed))), None);
        }
        if let Some(year) = options.year {
            return (calendar(year), None);
        }
        let latest = utc_date(written).saturating_add(slack);
        let to_come = (last.day.month(), last.day.day()) > (latest.month(), latest.day());
        let latest = first_year(last, latest.year() - i16::from(to_come));
        let fits = |&year: &i16| self.leap_day.is_none_or(|day| calendar(year).date(day).is_some());
        let year = (latest.saturating_sub(8)..=latest).rev().find(fits).unwrap_or(latest);
        (calendar(year), Some(year))
    }
}

fn utc_date(moment: Timestamp) -> Date {
    Offset::UTC.to_datetime(moment.into()).date()
}

/// The file's first year, if `stamp` is in `year`.
fn first_year(stamp: Stamp, year: i16) -> i16 {
    match stamp.year {
        Year::Counted(years) => year.saturating_sub(years),
        Year::Written(_) => year,
    }
}

/// Turns one file's dates into moments.
pub(super) struct Calendar {
    zone: TimeZone,
    first_year: i16,
}

impl Calendar {
    fn date(&self, stamp: Stamp) -> Option<Date> {
        let year = match stamp.year {
            Year::Written(year) => year,
            Year::Counted(years) => self.first_year.saturating_add(years),
        };
        Date::new(year, stamp.day.month(), stamp.day.day()).ok()
    }

    fn offset(&self, stamp: Stamp) -> Option<AmbiguousOffset> {
        let local = self.date(stamp)?.to_datetime(stamp.time);
        let zone = if stamp.utc { &TimeZone::UTC } else { &self.zone };
        Some(zone.to_ambiguous_timestamp(local).offset())
    }

    /// Whether the date is in an hour that happened twice, and the file does not show which.
    pub fn is_ambiguous(&self, stamp: Stamp) -> bool {
        !stamp.repeated && matches!(self.offset(stamp), Some(AmbiguousOffset::Fold { .. }))
    }

    /// `None` for a date that does not exist, as 29 February in the wrong year.
    pub fn moment(&self, stamp: Stamp) -> Option<Timestamp> {
        let offset = match self.offset(stamp)? {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { after, .. } if stamp.repeated => after,
            AmbiguousOffset::Fold { before, .. } | AmbiguousOffset::Gap { before, .. } => before,
        };
        let moment = offset.to_timestamp(self.date(stamp)?.to_datetime(stamp.time)).ok()?.into();
        (Timestamp::MIN..Timestamp::MAX).contains(&moment).then_some(moment)
    }
}
