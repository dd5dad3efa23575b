//! Turns the times that a series' rows are stamped with into moments.

use std::collections::HashSet;

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use roost_model::Timestamp;

use super::Stamps;
use super::reading::Reading;
use super::time_columns::TimeColumns;
use crate::clock::Clock;
use crate::grid::{Fault, Line};
use crate::times::{self, common_order};
use crate::written_time::{DAY_SECONDS, WrittenTime};
use crate::{Decimal, Order};

const HOUR_SECONDS: u32 = 3600;

/// One row's times, with day and month settled.
pub(super) struct Stamp {
    /// As it is written.
    pub text: String,
    time: (DateTime, String),
    end: Option<(DateTime, String)>,
}

pub(super) struct Times {
    /// One for each line.
    pub rows: Vec<Stamp>,
    pub stamps: Stamps,
    pub zone: TimeZone,
    end_zone: TimeZone,
    pub note: Option<String>,
}

type Written = (WrittenTime, Option<WrittenTime>);

impl Reading<'_> {
    pub(super) fn written_times(
        &self,
        columns: &TimeColumns,
        site: &TimeZone,
    ) -> Result<Times, Fault> {
        let lines = &self.grid.lines;
        let mut written =
            lines.iter().map(|line| columns.parse(line)).collect::<Result<Vec<_>, _>>()?;
        let stamps = self.stamps(columns, &mut written)?;
        let all = || written.iter().flat_map(|(time, end)| [time].into_iter().chain(end));
        let order = (columns.first.hint.order.or(self.choices.order))
            .or_else(|| common_order(all()))
            .or(self.publisher.order);
        let fix = format!("give {}dates day-first or month-first", self.choices.prefix);
        let stamp = |(line, (time, end)): (&Line, &Written)| {
            let text = columns.first.text(line);
            let civil = |time| civil(time, order, &fix).map_err(|fault| at(line, &text, &fault));
            let (time, end) = (civil(time)?, end.as_ref().map(civil).transpose()?);
            Ok(Stamp { text, time, end })
        };
        let mut rows = lines.iter().zip(&written).map(stamp).collect::<Result<Vec<_>, Fault>>()?;
        if all().all(WrittenTime::is_date) {
            include_last_days(&mut rows);
        }
        let is_open = all().any(|time| time.zone.is_empty());
        let (zone, note) = self.zone(columns, is_open, site)?;
        let end_zone = columns.end.as_ref().and_then(|end| end.hint.zone.clone());
        Ok(Times { rows, stamps, end_zone: end_zone.unwrap_or_else(|| zone.clone()), zone, note })
    }

    /// Which edge the first time is. Numbered hours that end their rows are made into periods.
    fn stamps(&self, columns: &TimeColumns, written: &mut [Written]) -> Result<Stamps, Fault> {
        if written.iter().any(|(_, end)| end.is_some()) {
            return Ok(Stamps::Start);
        }
        let first = &columns.first;
        let seconds = || written.iter().map(|(time, _)| time.seconds);
        let known = self.choices.stamps.or(first.side).or(self.publisher.stamps);
        let counts_from_one = first.is_hour_number && seconds().all(|seconds| seconds > 0);
        if known.is_none() && (counts_from_one || seconds().any(|s| s == DAY_SECONDS)) {
            return Err(self.fault(format!(
                "the hours run from 1 or up to 24, so they may end their rows; give {}stamps end, \
                 or start",
                self.choices.prefix
            )));
        }
        if known == Some(Stamps::End) && counts_from_one {
            for (time, end) in written {
                *end = Some(time.clone());
                time.seconds -= HOUR_SECONDS;
            }
            return Ok(Stamps::Start);
        }
        if known == Some(Stamps::End) && written.iter().all(|(time, _)| time.is_date()) {
            // A period that ends on a day includes it.
            written.iter_mut().for_each(|(time, _)| time.seconds = DAY_SECONDS);
        }
        Ok(known.unwrap_or(Stamps::Start))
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
    fn parse(&self, line: &Line) -> Result<Written, Fault> {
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

/// In a table of whole days, `to` is the last day unless some row starts where another ends.
fn include_last_days(rows: &mut [Stamp]) {
    let starts: HashSet<DateTime> = rows.iter().map(|row| row.time.0).collect();
    let meets = |row: &Stamp| {
        row.end.as_ref().is_some_and(|(end, _)| *end != row.time.0 && starts.contains(end))
    };
    let is_month_end =
        |row: &Stamp| row.end.as_ref().is_some_and(|(end, _)| end.day() == end.days_in_month());
    let abuts = |row: &Stamp| {
        let next = row.end.as_ref().and_then(|(end, _)| end.tomorrow().ok());
        next.is_some_and(|next| starts.contains(&next))
    };
    let is_one_day = |row: &Stamp| row.end.as_ref().is_some_and(|(end, _)| *end == row.time.0);
    if !rows.iter().any(meets) && rows.iter().any(|r| abuts(r) || is_one_day(r) || is_month_end(r))
    {
        for (end, _) in rows.iter_mut().filter_map(|row| row.end.as_mut()) {
            *end = end.tomorrow().unwrap_or(*end);
        }
    }
}

fn at(line: &Line, text: &str, fault: &str) -> Fault {
    (line.number, format!("`{}` {fault}", text.escape_debug().take(80).collect::<String>()))
}

impl Times {
    /// Whether the clocks show this row's time twice, or never.
    pub fn is_at_clock_change(&self, row: &Stamp) -> bool {
        row.time.1.is_empty() && self.zone.to_ambiguous_timestamp(row.time.0).is_ambiguous()
    }

    pub fn points(
        &self,
        lines: &[Line],
        values: &[Option<Decimal>],
        prefix: &'static str,
    ) -> Result<Vec<Point>, Fault> {
        let bare = self.rows.iter().filter(|row| row.time.1.is_empty()).map(|row| row.time.0);
        let mut clock = Clock::new(bare, self.zone.clone(), prefix);
        let end_clock = Clock::new(std::iter::empty(), self.end_zone.clone(), prefix);
        let mut points = Vec::new();
        for ((line, row), &value) in lines.iter().zip(&self.rows).zip(values) {
            let (time, zone) = &row.time;
            let offset = self.zone.to_ambiguous_timestamp(*time).offset();
            // Some exports keep an empty row for the hour that the clocks skip.
            if value.is_none() && zone.is_empty() && matches!(offset, AmbiguousOffset::Gap { .. }) {
                continue;
            }
            let fault = |fault: String| at(line, &row.text, &fault);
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

/// One row of a series.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub line: usize,
    pub stamp: Timestamp,
    /// Only where the row gives both of its edges.
    pub end: Option<Timestamp>,
    /// For a kWh: whole units of the currency, or grams.
    pub value: Option<Decimal>,
}
