//! Turns the times that a series' rows are stamped with into moments.

use std::collections::HashSet;

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::point::Compact;
use super::reading::Reading;
use super::time_columns::TimeColumns;
use super::{Point, Stamps};
use crate::Order;
use crate::clock::Clock;
use crate::grid::Fault;
use crate::lines::{LineRef, Lines};
use crate::times::{self, common_order, order_of};
use crate::written_time::{DAY_SECONDS, WrittenTime};

const HOUR_SECONDS: u32 = 3600;

/// One row's times, with day and month settled, each with the zone that it names.
struct Stamp {
    time: (DateTime, String),
    end: Option<(DateTime, String)>,
}

/// How to read the time of each line. The times are read afresh at each use, to save memory.
pub(super) struct Times<'a> {
    lines: &'a Lines,
    columns: &'a TimeColumns,
    shift: Shift,
    order: Option<Order>,
    /// How the user can settle the order.
    fix: String,
    /// Some times name no zone.
    is_open: bool,
    pub stamps: Stamps,
    pub zone: TimeZone,
    end_zone: TimeZone,
    pub note: Option<String>,
}

/// How a table's times differ from the edges of its rows.
#[derive(Clone, Copy, PartialEq)]
enum Shift {
    None,
    /// Each is the number of an hour, from 1.
    HoursFromOne,
    /// Each is the last day of its row.
    LastDay,
    /// Each row's second time is its last day.
    EndsOnLastDay,
}

/// What a first look at all of the times shows.
#[derive(Default)]
struct Survey {
    has_ends: bool,
    has_hour_zero: bool,
    has_hour_24: bool,
    has_more_than_dates: bool,
    is_open: bool,
    /// Some date depends on the order of day and month.
    needs_order: bool,
    orders: Vec<Order>,
}

impl Survey {
    fn add(&mut self, (time, end): Written) {
        self.has_ends |= end.is_some();
        self.has_hour_zero |= time.seconds == 0;
        self.has_hour_24 |= time.seconds == DAY_SECONDS;
        for one in [time].into_iter().chain(end) {
            self.has_more_than_dates |= !one.is_date();
            self.needs_order |= one.day_first != one.month_first;
            self.is_open |= one.zone.is_empty();
            self.orders.extend(order_of(&one).filter(|order| !self.orders.contains(order)));
        }
    }
}

type Written = (WrittenTime, Option<WrittenTime>);

impl Reading<'_> {
    pub(super) fn written_times<'a>(
        &'a self,
        columns: &'a TimeColumns,
        site: &TimeZone,
    ) -> Result<Times<'a>, Fault> {
        let (lines, mut survey) = (&self.grid.lines, Survey::default());
        for line in lines.iter() {
            survey.add(columns.parse(line)?);
        }
        let (stamps, shift) = self.stamps(columns, &survey)?;
        let order = (columns.first.hint.order.or(self.choices.order))
            .or_else(|| common_order(survey.orders.iter().copied()))
            .or(self.publisher.order);
        let fix = format!("give {}dates day-first or month-first", self.choices.prefix);
        let (zone, note) = self.zone(columns, survey.is_open, site)?;
        let end_zone = columns.end.as_ref().and_then(|end| end.hint.zone.clone());
        let (end_zone, is_open) = (end_zone.unwrap_or_else(|| zone.clone()), survey.is_open);
        let mut times =
            Times { lines, columns, shift, order, fix, is_open, stamps, zone, end_zone, note };
        if survey.needs_order {
            lines.iter().try_for_each(|line| times.stamp(line).map(drop))?;
        }
        if survey.has_ends && !survey.has_more_than_dates && times.end_on_last_days()? {
            times.shift = Shift::EndsOnLastDay;
        }
        Ok(times)
    }

    /// Which edge the first time is. Numbered hours that end their rows are made into periods.
    fn stamps(&self, columns: &TimeColumns, survey: &Survey) -> Result<(Stamps, Shift), Fault> {
        if survey.has_ends {
            return Ok((Stamps::Start, Shift::None));
        }
        let first = &columns.first;
        let counts_from_one = first.is_hour_number && !survey.has_hour_zero;
        match self.choices.stamps.or(first.side).or(self.publisher.stamps) {
            None if counts_from_one || survey.has_hour_24 => Err(self.fault(format!(
                "the hours run from 1 or up to 24, so they may end their rows; give {}stamps end, \
                 or start",
                self.choices.prefix
            ))),
            Some(Stamps::End) if counts_from_one => Ok((Stamps::Start, Shift::HoursFromOne)),
            // A period that ends on a day includes it.
            Some(Stamps::End) if !survey.has_more_than_dates => Ok((Stamps::End, Shift::LastDay)),
            known => Ok((known.unwrap_or(Stamps::Start), Shift::None)),
        }
    }

    /// The zone of the times that name none, of which there are some if `is_open`.
    fn zone(
        &self,
        columns: &TimeColumns,
        is_open: bool,
        site: &TimeZone,
    ) -> Result<(TimeZone, Option<String>), Fault> {
        let (chosen, prefix) = (&self.choices.zone, self.choices.prefix);
        if let Some(zone) = &columns.first.hint.zone {
            let unused = format!("its heading names the zone, so {prefix}timezone is not used");
            return Ok((
                zone.clone(),
                chosen.as_ref().is_some_and(|it| it != zone).then_some(unused),
            ));
        }
        let theirs = self.publisher.zone.map(super::zone).transpose().map_err(|e| self.fault(e))?;
        if let Some(zone) = chosen.clone().or(theirs) {
            return Ok((zone, None));
        }
        let name = site.iana_name().unwrap_or("the site's zone");
        let note =
            format!("it names no zone, so its times are read in {name}: see {prefix}timezone");
        Ok((site.clone(), is_open.then_some(note)))
    }
}

impl TimeColumns {
    fn parse(&self, line: LineRef<'_>) -> Result<Written, Fault> {
        let (mut time, mut end) = self.first.parse(line)?;
        if let Some(edge) =
            self.end.as_ref().filter(|edge| !crate::cells::is_blank(&edge.text(line)))
        {
            let (own, _) = edge.parse(line)?;
            end = Some(if edge.shares_date_with(&self.first) { own.after(&time) } else { own });
        }
        if self.first.hint.zone.is_none() {
            // A zone that the row names anywhere holds for both of its times.
            let named = [
                self.zone.map_or("", |cell| line.cell(cell)),
                &*time.zone,
                end.as_ref().map_or("", |end| &*end.zone),
            ];
            let zone = named.iter().find(|zone| !zone.is_empty()).unwrap_or(&"").to_string();
            for one in [&mut time].into_iter().chain(&mut end).filter(|one| one.zone.is_empty()) {
                one.zone.clone_from(&zone);
            }
        }
        Ok((time, end))
    }
}

fn civil(
    time: &WrittenTime,
    order: Option<Order>,
    fix: &str,
) -> Result<(DateTime, String), String> {
    let midnight = times::date(time, order, fix)?.at(0, 0, 0, 0);
    let since = jiff::SignedDuration::from_secs(time.seconds.into());
    Ok((midnight.saturating_add(since), time.zone.clone()))
}

impl Times<'_> {
    /// The line's first time as it is written.
    pub fn text(&self, line: LineRef<'_>) -> String {
        self.columns.first.text(line)
    }

    fn fault(&self, line: LineRef<'_>, fault: &str) -> Fault {
        let text: String = self.text(line).escape_debug().take(80).collect();
        (line.number, format!("`{text}` {fault}"))
    }

    fn stamp(&self, line: LineRef<'_>) -> Result<Stamp, Fault> {
        let (mut time, mut end) = self.columns.parse(line)?;
        match self.shift {
            Shift::None => {}
            Shift::HoursFromOne => {
                end = Some(time.clone());
                time.seconds = time.seconds.saturating_sub(HOUR_SECONDS);
            }
            Shift::LastDay => time.seconds = DAY_SECONDS,
            Shift::EndsOnLastDay => end.iter_mut().for_each(|end| end.seconds = DAY_SECONDS),
        }
        let civil = |time| civil(time, self.order, &self.fix).map_err(|why| self.fault(line, &why));
        Ok(Stamp { time: civil(&time)?, end: end.as_ref().map(civil).transpose()? })
    }

    /// In a table of whole days, `to` is the last day unless some row starts where another ends.
    fn end_on_last_days(&self) -> Result<bool, Fault> {
        let days =
            |line| self.stamp(line).map(|it| (it.time.0.date(), it.end.map(|end| end.0.date())));
        let rows: Vec<_> = self.lines.iter().map(days).collect::<Result<_, _>>()?;
        let starts: HashSet<Date> = rows.iter().map(|&(start, _)| start).collect();
        let mut rows = rows.iter().filter_map(|&(start, end)| Some((start, end?)));
        let meets = |(start, end)| end != start && starts.contains(&end);
        let is_last_day = |(start, end): (Date, Date)| {
            let abuts = end.tomorrow().is_ok_and(|next| starts.contains(&next));
            abuts || end == start || end.day() == end.days_in_month()
        };
        Ok(!rows.clone().any(meets) && rows.any(is_last_day))
    }

    /// Whether the clocks show this line's time twice, or never.
    pub fn is_at_clock_change(&self, line: LineRef<'_>) -> bool {
        self.stamp(line).is_ok_and(|Stamp { time: (time, zone), .. }| {
            zone.is_empty() && self.zone.to_ambiguous_timestamp(time).is_ambiguous()
        })
    }

    /// Takes a value for each line.
    pub fn points(
        &self,
        values: &[Option<Compact>],
        prefix: &'static str,
    ) -> Result<Vec<Point>, Fault> {
        let may_repeat = self.is_open && self.zone.to_fixed_offset().is_err();
        let rows = self.lines.iter().filter(|_| may_repeat).filter_map(|it| self.stamp(it).ok());
        let bare = rows.filter(|row| row.time.1.is_empty()).map(|row| row.time.0);
        let mut clock = Clock::new(bare, self.zone.clone(), prefix);
        let end_clock = Clock::new(std::iter::empty(), self.end_zone.clone(), prefix);
        let mut points = Vec::with_capacity(values.len());
        for (line, &value) in self.lines.iter().zip(values) {
            let row = self.stamp(line)?;
            let (time, zone) = &row.time;
            let offset = self.zone.to_ambiguous_timestamp(*time).offset();
            // Some exports keep an empty row for the hour that the clocks skip.
            if value.is_none() && zone.is_empty() && matches!(offset, AmbiguousOffset::Gap { .. }) {
                continue;
            }
            let fault = |fault: String| self.fault(line, &fault);
            let stamp = clock.next(*time, zone).map_err(fault)?;
            let end = row.end.as_ref().map(|(end, end_zone)| {
                // Where the clocks change, a row of up to an hour ends by those of its start.
                let length = end.duration_since(*time).as_secs();
                let is_local = end_zone.is_empty() && self.end_zone == self.zone;
                match u64::try_from(length) {
                    Ok(seconds @ 1..=3600) if is_local => {
                        Ok(stamp + std::time::Duration::from_secs(seconds))
                    }
                    _ => end_clock.first_after(stamp, *end, end_zone),
                }
            });
            points.push(Point {
                line: line.number,
                stamp,
                end: end.transpose().map_err(fault)?,
                value,
            });
        }
        Ok(points)
    }
}
