//! Settles the zone of a time, and which of the two it is in an hour that the clocks repeat.

use std::collections::HashMap;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use roost_model::Timestamp;

use crate::written_time;

/// Turns one column's times into moments, from the top down.
pub(crate) struct Clock {
    zone: TimeZone,
    /// What the flags that a message names start with.
    prefix: &'static str,
    is_newest_first: bool,
    /// How often the column has each time that the clocks skip or repeat, and how many have been
    /// read.
    repeats: HashMap<DateTime, (usize, usize)>,
}

impl Clock {
    /// `bare` are the column's times that name no zone, and so are in `zone`.
    pub fn new(bare: impl Iterator<Item = DateTime>, zone: TimeZone, prefix: &'static str) -> Self {
        let (mut repeats, mut first, mut last) = (HashMap::<_, (usize, usize)>::new(), None, None);
        for time in bare {
            (first, last) = (first.or(Some(time)), Some(time));
            if zone.to_ambiguous_timestamp(time).is_ambiguous() {
                repeats.entry(time).or_default().0 += 1;
            }
        }
        Self { zone, prefix, is_newest_first: first > last, repeats }
    }

    /// `named` is the zone that was written with the time, or empty.
    pub fn next(&mut self, time: DateTime, named: &str) -> Result<Timestamp, String> {
        let zone = self.zone(named, time)?;
        let (name, prefix) = (zone.iana_name().unwrap_or("its zone"), self.prefix);
        let offset = match zone.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            // Where the clocks change at midnight, the day starts when they have.
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. }
                if time.time() == Time::midnight()
                    && self.repeats.get(&time).is_none_or(|n| n.0 == 1) =>
            {
                before
            }
            AmbiguousOffset::Gap { .. } => {
                return Err(format!(
                    "does not exist in {name}, where the clocks skip that hour; if the times are \
                     in another zone, name it with {prefix}timezone or in the heading, such as \
                     `time (UTC+1)`"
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
                         add its offset ({before} or {after}), or name another zone with \
                         {prefix}timezone"
                    ));
                }
            },
        };
        moment(offset, time)
    }

    /// The end of a row that starts at `start`.
    pub fn first_after(
        &self,
        start: Timestamp,
        time: DateTime,
        named: &str,
    ) -> Result<Timestamp, String> {
        match self.zone(named, time)?.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Fold { before, after } if moment(before, time)? <= start => {
                moment(after, time)
            }
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { before: offset, .. } => moment(offset, time),
        }
    }

    fn zone(&self, named: &str, time: DateTime) -> Result<TimeZone, String> {
        if named.is_empty() {
            return Ok(self.zone.clone());
        }
        let abbreviated = || self.abbreviated(named.trim_matches(['(', ')']), time);
        written_time::zone(named).or_else(abbreviated).ok_or_else(|| {
            format!(
                "has a zone that is not known; give an offset such as +01:00, or name a zone that \
                 uses it with {}timezone",
                self.prefix
            )
        })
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

fn moment(offset: Offset, time: DateTime) -> Result<Timestamp, String> {
    let moment = offset.to_timestamp(time).ok().map(Timestamp::from);
    let moment = moment.filter(|moment| (Timestamp::MIN..=Timestamp::MAX).contains(moment));
    moment.ok_or_else(|| "is not between 1970 and 9998".to_owned())
}
