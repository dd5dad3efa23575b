//! How long the rows of a table last, where each has only one time.
//!
//! Rows that are all stamped on the first of a month or year last for one, and others that are all
//! stamped at midnight for a day. Any other reaches its neighbour if most rows around it keep that
//! step, and else lasts for the shortest step among them. So a missing row is a gap, and a table may
//! change its step.

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;

/// When each row ends, given their rising `starts`. `None` where nothing tells.
pub fn row_ends(starts: &[Timestamp], zone: &TimeZone) -> Vec<Option<Timestamp>> {
    let end = |calendar, zone: &TimeZone, start| {
        around(calendar, zone, start).filter(|period| period.since == start).map(|p| p.until)
    };
    by_calendar(starts, zone, end).unwrap_or_else(|| {
        let steps = steps(starts);
        (0..starts.len()).map(|index| Some(starts[index] + length(&steps, index)?)).collect()
    })
}

/// When each row starts, given their rising `ends`. `None` where nothing tells.
pub fn row_starts(ends: &[Timestamp], zone: &TimeZone) -> Vec<Option<Timestamp>> {
    let start = |calendar, zone: &TimeZone, end: Timestamp| {
        let before = around(calendar, zone, end - Duration::from_secs(1));
        before.filter(|period| period.until == end).map(|period| period.since)
    };
    by_calendar(ends, zone, start).unwrap_or_else(|| {
        let mut steps = steps(ends);
        steps.reverse();
        let from_last = ends.iter().zip((0..ends.len()).rev());
        from_last.map(|(&end, index)| Some(end - length(&steps, index)?)).collect()
    })
}

fn around(calendar: Calendar, zone: &TimeZone, time: Timestamp) -> Option<Period> {
    calendar.covering(time, time, zone).next().map(|(_, period)| period)
}

/// The other edge of every row, by the longest calendar period that has one for all `stamps`.
fn by_calendar(
    stamps: &[Timestamp],
    zone: &TimeZone,
    other_edge: impl Fn(Calendar, &TimeZone, Timestamp) -> Option<Timestamp>,
) -> Option<Vec<Option<Timestamp>>> {
    let calendars = [Calendar::Year, Calendar::Month, Calendar::Day];
    calendars.into_iter().filter(|_| stamps.len() > 1).find_map(|calendar| {
        [zone, &TimeZone::UTC].into_iter().find_map(|zone| {
            stamps.iter().map(|&stamp| other_edge(calendar, zone, stamp).map(Some)).collect()
        })
    })
}

fn steps(stamps: &[Timestamp]) -> Vec<Duration> {
    stamps.windows(2).map(|pair| pair[1].since(pair[0])).collect()
}

fn length(steps: &[Duration], index: usize) -> Option<Duration> {
    let around = &steps[index.saturating_sub(2)..steps.len().min(index + 3)];
    let own = steps.get(index).or(steps.last())?;
    let is_usual = around.iter().filter(|&step| step == own).count() * 2 > around.len();
    if is_usual { Some(*own) } else { around.iter().min().copied() }
}
