//! Times of the week at which nodes are kept awake: opening hours, update windows and spares.

use std::str::FromStr;
use std::time::Duration;

use jiff::ToSpan;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use roost_model::{InvalidValue, Period, Timestamp};

use crate::GroupName;

/// A weekly window in which nodes, or some spares among them, are kept awake.
#[derive(Debug, Clone, PartialEq)]
pub struct Hours {
    /// `None` is the whole pool.
    pub group: Option<GroupName>,
    /// The days on which they begin.
    pub days: Days,
    pub from: Time,
    /// On the next day, unless it is after `from`.
    pub to: Time,
    /// How many idle nodes stay awake. `None` is every node.
    pub spares: Option<u32>,
}

impl Hours {
    /// The opening that holds at `now`, or begins within `lead` of it.
    pub(super) fn opening(
        &self,
        zone: &TimeZone,
        now: Timestamp,
        lead: Duration,
    ) -> Option<Period> {
        let today = zone.to_datetime(now.into()).date();
        let at = |date: Date, time| zone.to_timestamp(date.to_datetime(time)).ok().map(Into::into);
        let on = |date: Date| {
            let last = if self.to > self.from { date } else { date.tomorrow().ok()? };
            Some(Period::new(at(date, self.from)?, at(last, self.to)?))
        };
        let dates = today.yesterday().ok()?.series(1.day()).take(3);
        (dates.filter(|&date| self.days.hold(date)).filter_map(on))
            .find(|open| open.since <= now + lead && now < open.until)
    }
}

/// Days of the week, such as `mon-fri` or `sat,sun`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Days([bool; 7]);

impl Days {
    /// Every day of the week.
    pub const ALL: Self = Self([true; 7]);
    const NAMES: [&str; 7] =
        ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

    fn hold(self, date: Date) -> bool {
        self.0[date.weekday().to_monday_zero_offset() as usize]
    }
}

impl FromStr for Days {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let day = |name: &str| {
            let name = name.trim().to_lowercase();
            let is_it = |day: &&str| name.len() >= 3 && day.starts_with(&name);
            let fix = "give names or ranges, such as mon-fri or sat,sun";
            Self::NAMES.iter().position(is_it).ok_or_else(|| InvalidValue::new("days", text, fix))
        };
        let mut days = [false; 7];
        for part in text.split(',') {
            let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
            let (first, last) = (day(first)?, day(last)?);
            (0..=(last + 7 - first) % 7).for_each(|step| days[(first + step) % 7] = true);
        }
        Ok(Self(days))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_days_may_cross_the_weekend() {
        let expected = Days([true, false, true, false, false, true, true]);
        assert_eq!("Sat-mon, Wednesday".parse(), Ok(expected));
        for text in ["", "mo", "mon-", "mon fri", "1-5"] {
            assert!(text.parse::<Days>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_window_over_midnight_follows_the_clock_change() {
        let zone = TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap();
        let time = |text: &str| Timestamp::from(text.parse::<jiff::Timestamp>().unwrap());
        let (from, to) = (Time::constant(23, 0, 0, 0), Time::constant(4, 0, 0, 0));
        let hours = Hours { group: None, days: "sat".parse().unwrap(), from, to, spares: None };
        let night = Period::new(time("2027-03-27T23:00Z"), time("2027-03-28T03:00Z"));
        let opening = |now| hours.opening(&zone, time(now), Duration::from_secs(120));
        assert_eq!(opening("2027-03-27T22:57Z"), None);
        assert_eq!(opening("2027-03-27T22:58Z"), Some(night));
        assert_eq!(opening("2027-03-28T02:59Z"), Some(night));
        assert_eq!(opening("2027-03-28T03:00Z"), None);
        assert_eq!(opening("2027-03-28T23:30Z"), None);
    }
}
