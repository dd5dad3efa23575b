//! Settles what a cell alone leaves open: the order of day and month, the zone, a repeated hour.

use std::collections::HashMap;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use roost_model::Timestamp;

use crate::written_time::{self, WrittenTime};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

/// What a heading says of the times below it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Hint {
    pub zone: Option<TimeZone>,
    pub order: Option<Order>,
}

impl Hint {
    pub fn parse(note: &str) -> Option<Self> {
        let lower = note.trim().to_lowercase();
        let zone = |zone| Some(Self { zone: Some(zone), order: None });
        let order = |order| Some(Self { zone: None, order });
        let is_pattern = lower.chars().all(|c| "dmyhst/.-: ".contains(c));
        match &*lower {
            "local" | "local time" | "optional" | "required" => order(None),
            // Europe's markets head their local times so, in summer too.
            "cet" | "cet/cest" => zone(TimeZone::get("Europe/Brussels").ok()?),
            _ if is_pattern && lower.starts_with("dd") => order(Some(Order::DayFirst)),
            _ if is_pattern && lower.starts_with("mm") => order(Some(Order::MonthFirst)),
            _ if is_pattern && (lower.starts_with("yy") || lower.starts_with("hh")) => order(None),
            _ => zone(written_time::zone(note)?),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self { zone: self.zone.or(other.zone), order: self.order.or(other.order) }
    }
}

/// The one order that `times` show, unless they show both or neither.
pub(crate) fn common_order<'a>(times: impl Iterator<Item = &'a WrittenTime>) -> Option<Order> {
    let mut orders = times.filter_map(|time| match (time.day_first, time.month_first) {
        (Some(_), None) => Some(Order::DayFirst),
        (None, Some(_)) => Some(Order::MonthFirst),
        _ => None,
    });
    let first = orders.next()?;
    orders.all(|order| order == first).then_some(first)
}

pub(crate) fn date(time: &WrittenTime, order: Option<Order>) -> Result<Date, String> {
    let date = match (order, time.day_first, time.month_first) {
        (Some(Order::DayFirst), date, _) | (Some(Order::MonthFirst), _, date) => date,
        (None, Some(one), Some(other)) if one != other => {
            return Err(format!(
                "could be {one} or {other}; write it year first, or add (dd/mm/yyyy) or \
                 (mm/dd/yyyy) to the heading"
            ));
        }
        (None, one, other) => one.or(other),
    };
    date.ok_or_else(|| "does not have its day and month in the heading's order".to_owned())
}

/// Turns one column's times into moments, from the top down.
pub(crate) struct Clock {
    zone: TimeZone,
    order: Option<Order>,
    is_newest_first: bool,
    /// How often the column has each time with no zone of its own, and how many have been read.
    repeats: HashMap<DateTime, (usize, usize)>,
}

impl Clock {
    pub fn new(times: &[&WrittenTime], zone: TimeZone, order: Option<Order>) -> Self {
        let bare = times.iter().filter(|time| time.zone.is_empty());
        let bare: Vec<DateTime> = bare.filter_map(|time| civil(time, order).ok()).collect();
        let mut repeats = HashMap::<DateTime, (usize, usize)>::new();
        for time in &bare {
            repeats.entry(*time).or_default().0 += 1;
        }
        Self { zone, order, is_newest_first: bare.first() > bare.last(), repeats }
    }

    pub fn next(&mut self, written: &WrittenTime) -> Result<Timestamp, String> {
        let time = civil(written, self.order)?;
        let zone = match &*written.zone {
            "" => self.zone.clone(),
            name => written_time::zone(name).or_else(|| self.abbreviated(name, time)).ok_or(
                "has a zone that is not known; give an offset such as +01:00, or a name such as \
                 Europe/Madrid",
            )?,
        };
        let name = zone.iana_name().unwrap_or("its zone");
        let offset = match zone.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            // Where the clocks change at midnight, the day starts when they have.
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. }
                if written.seconds == 0 && self.repeats.get(&time).is_none_or(|n| n.0 == 1) =>
            {
                before
            }
            AmbiguousOffset::Gap { .. } => {
                return Err(format!(
                    "does not exist in {name}, where the clocks skip that hour; if the times are \
                     in another zone, name it in the heading, such as `time (UTC)`"
                ));
            }
            AmbiguousOffset::Fold { before, after } => match self.repeats.get_mut(&time) {
                Some((2, read)) => {
                    *read += 1;
                    if (*read == 1) == self.is_newest_first { after } else { before }
                }
                _ => {
                    return Err(format!(
                        "comes twice in {name}, where the clocks go back; give a row for each, \
                         or add its offset ({before} or {after})"
                    ));
                }
            },
        };
        let moment = offset.to_timestamp(time).ok().map(Timestamp::from);
        let moment = moment.filter(|moment| (Timestamp::MIN..=Timestamp::MAX).contains(moment));
        moment.ok_or_else(|| "is not between 1970 and 9998".to_owned())
    }

    /// An abbreviation means different things in different places, so beyond Europe's it must be
    /// one that the table's own zone uses around `time`.
    fn abbreviated(&self, name: &str, time: DateTime) -> Option<TimeZone> {
        let in_europe = [("WET", 0), ("WEST", 1), ("CET", 1), ("CEST", 2), ("EET", 2), ("EEST", 3)];
        let in_europe = in_europe.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let near = Offset::UTC.to_timestamp(time).ok()?;
        let own = [0, -2, 2].into_iter().find_map(|days| {
            let moment = near.checked_add(SignedDuration::from_hours(24 * days)).ok()?;
            let info = self.zone.to_offset_info(moment);
            info.abbreviation().eq_ignore_ascii_case(name).then(|| info.offset())
        });
        own.or(in_europe.map(|(_, hours)| Offset::constant(*hours))).map(TimeZone::fixed)
    }
}

fn civil(time: &WrittenTime, order: Option<Order>) -> Result<DateTime, String> {
    let midnight = date(time, order)?.to_datetime(Time::midnight());
    Ok(midnight.saturating_add(SignedDuration::from_secs(time.seconds.into())))
}
