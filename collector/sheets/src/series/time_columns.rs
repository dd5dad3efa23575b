//! Finds the columns that give each row's start and end, and takes their cells apart.

use super::Stamps;
use super::reading::Reading;
use super::time_headings::TimeHeading;
use crate::cells::NOT_A_DATE;
use crate::grid::Fault;
use crate::lines::LineRef;
use crate::source::listed;
use crate::times::Hint;
use crate::units::key;
use crate::written_time::{DAY_SECONDS, WrittenTime, time_of_day};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shape {
    Moment,
    Date,
    Clock,
}

#[derive(Debug, Clone)]
struct Timed {
    cell: usize,
    heading: TimeHeading,
    shape: Shape,
    /// Its cells or its heading name a zone that has no repeated hour.
    is_absolute: bool,
}

/// Where one edge of the rows is written: in one cell, or as a date and a time of day.
#[derive(Debug)]
pub(super) struct Edge {
    date: usize,
    clock: Option<usize>,
    /// Every cell is a period written as `10:00-11:00`, which alone could be a time and its offset.
    is_tight: bool,
    pub hint: Hint,
    /// What its headings call it.
    pub side: Option<Stamps>,
    pub is_hour_number: bool,
}

#[derive(Debug)]
pub(super) struct TimeColumns {
    pub first: Edge,
    pub end: Option<Edge>,
    pub zone: Option<usize>,
}

impl Reading<'_> {
    pub(super) fn time_columns(&self) -> Result<TimeColumns, Fault> {
        let headed = self.headings().filter_map(|(at, text)| Some((at, TimeHeading::parse(text)?)));
        let headed: Vec<(usize, TimeHeading)> = headed.collect();
        let mut all: Vec<Timed> =
            headed.iter().filter_map(|(at, heading)| self.timed(*at, heading)).collect();
        all.sort_by_key(|one| (!one.is_absolute, one.heading.edge.is_none()));
        let find = |shape, is_end: bool| {
            let is_it = |one: &&Timed| (one.heading.edge == Some(Stamps::End)) == is_end;
            all.iter().filter(|one| one.shape == shape).find(is_it)
        };
        let [start, end] = [false, true].map(|is_end| {
            let (date, clock) = (find(Shape::Date, is_end), find(Shape::Clock, is_end));
            let apart = date.or(clock.and(find(Shape::Date, false))).map(|date| (date, clock));
            find(Shape::Moment, is_end).map(|moment| (moment, None)).or(apart)
        });
        // In `Date, Hour ending`, the date is no start.
        let is_only_date = |(date, clock): &(&Timed, Option<&Timed>)| {
            let is_shared = end.is_some_and(|(end, _)| end.cell == date.cell);
            clock.is_none()
                && date.shape == Shape::Date
                && (is_shared || date.heading.edge.is_none())
                && end.is_some_and(|(end, clock)| clock.is_some() || end.shape == Shape::Moment)
        };
        let mut edges = start.filter(|start| !is_only_date(start)).into_iter().chain(end);
        let Some(first) = edges.next() else { return Err(self.no_times(headed.first())) };
        let zone = self.headings().find(|(_, text)| matches!(&*key(text), "timezone" | "tz"));
        Ok(TimeColumns {
            first: self.edge(first)?,
            end: edges.next().map(|end| self.edge(end)).transpose()?,
            zone: zone.map(|(at, _)| at),
        })
    }

    fn timed(&self, cell: usize, heading: &TimeHeading) -> Option<Timed> {
        let times: Vec<WrittenTime> = self.sample(cell).filter_map(start_of).collect();
        let is_clock = |text: &str| {
            time_of_day(text).is_some() && (heading.counts_hours || !is_hour_number(text))
        };
        let shape = match &times[..] {
            [] => self.sample(cell).any(is_clock).then_some(Shape::Clock)?,
            all if all.iter().all(WrittenTime::is_date) => Shape::Date,
            _ => Shape::Moment,
        };
        let is_fixed =
            heading.hint.zone.as_ref().is_some_and(|zone| zone.to_fixed_offset().is_ok());
        let is_absolute = is_fixed || times.first().is_some_and(|time| !time.zone.is_empty());
        Some(Timed { cell, heading: heading.clone(), shape, is_absolute })
    }

    fn edge(&self, (date, clock): (&Timed, Option<&Timed>)) -> Result<Edge, Fault> {
        let both = || clock.into_iter().chain([date]);
        if let Some(doubt) = both().find_map(|one| one.heading.doubt.as_ref())
            && self.choices.zone.is_none()
        {
            return Err(self.fault(format!(
                "`{}` in the heading of the times is not understood; give their zone with \
                 {}timezone",
                doubt.escape_debug(),
                self.choices.prefix
            )));
        }
        let cells = self.sample(clock.unwrap_or(date).cell);
        let ends: Option<Vec<&str>> =
            cells.clone().map(|cell| Some(tight_halves(cell)?.1)).collect();
        Ok(Edge {
            date: date.cell,
            clock: clock.map(|clock| clock.cell),
            is_tight: ends
                .is_some_and(|ends| clock.is_some() || ends.iter().any(|e| *e != ends[0])),
            hint: both().fold(Hint::default(), |hint, one| hint.or(one.heading.hint.clone())),
            side: both().find_map(|one| one.heading.edge),
            is_hour_number: clock.is_some() && cells.clone().all(is_hour_number),
        })
    }

    fn no_times(&self, headed: Option<&(usize, TimeHeading)>) -> Fault {
        match headed {
            Some(&(cell, _)) => not_a_date(self.grid.lines.at(0), self.grid.lines.at(0).cell(cell)),
            None => self.fault(format!(
                "none of the headings {} is a time's; head that column `start` or `end`",
                listed(self.grid.header.filled())
            )),
        }
    }
}

impl Edge {
    /// The cells as they are written.
    pub fn text(&self, line: LineRef<'_>) -> String {
        let cells = [self.date].into_iter().chain(self.clock).map(|cell| line.cell(cell));
        cells.collect::<Vec<_>>().join(" ").trim().to_owned()
    }

    /// The time, and the end if the cell holds a period.
    pub fn parse(&self, line: LineRef<'_>) -> Result<(WrittenTime, Option<WrittenTime>), Fault> {
        let cell = line.cell(self.clock.unwrap_or(self.date));
        let halves = if self.is_tight { tight_halves(cell) } else { halves(cell) };
        let (first, second) = halves.map_or((cell, None), |(first, second)| (first, Some(second)));
        let read = || {
            let time = match self.clock {
                Some(_) => at_clock(&WrittenTime::parse(line.cell(self.date))?, first)?,
                None => WrittenTime::parse(first)?,
            };
            let Some(second) = second else { return Some((time, None)) };
            let end =
                WrittenTime::parse(second).or_else(|| Some(at_clock(&time, second)?.after(&time)));
            Some((time, Some(end?)))
        };
        read().ok_or_else(|| not_a_date(line, &self.text(line)))
    }

    /// Whether its date is the one that `start` has too, so that midnight is the next day's.
    pub fn shares_date_with(&self, start: &Self) -> bool {
        self.date == start.date
    }
}

impl WrittenTime {
    /// An end that has only its start's date, moved to the next day if it has passed midnight. It
    /// may be up to an hour before its start, where the clocks go back.
    pub(super) fn after(self, start: &Self) -> Self {
        let has_passed = self.seconds == 0 || self.seconds + 3600 < start.seconds;
        Self { seconds: self.seconds + if has_passed { DAY_SECONDS } else { 0 }, ..self }
    }
}

fn not_a_date(line: LineRef<'_>, text: &str) -> Fault {
    let text: String = text.escape_debug().take(80).collect();
    match text.is_empty() {
        true => (line.number, "the row has no time; fill it in, or delete the row".to_owned()),
        false => (line.number, format!("`{text}` {NOT_A_DATE}")),
    }
}

fn at_clock(date: &WrittenTime, clock: &str) -> Option<WrittenTime> {
    let (seconds, zone) = time_of_day(clock)?;
    Some(WrittenTime { seconds, zone: zone.trim().to_owned(), ..date.clone() })
}

fn is_hour_number(text: &str) -> bool {
    text.len() <= 2 && text.parse::<u8>().is_ok()
}

/// The time in a cell, or the start of the period in it.
pub(super) fn start_of(cell: &str) -> Option<WrittenTime> {
    WrittenTime::parse(halves(cell).map_or(cell, |(start, _)| start))
}

/// The two halves of `01.03.2026 00:00 - 01:00`, or of an interval in ISO 8601.
fn halves(cell: &str) -> Option<(&str, &str)> {
    let is_iso = |(start, end): &(&str, &str)| start.contains('T') && end.contains('T');
    let marked = [" - ", "–", " to ", " bis "].iter().find_map(|mark| cell.split_once(mark));
    let (start, end) = marked.or_else(|| cell.split_once('/').filter(is_iso))?;
    let (start, end) = (start.trim(), end.trim());
    // `2026-03-01 - 10:00` is one time.
    let is_one_time = !start.contains(':')
        && WrittenTime::parse(start).is_some()
        && WrittenTime::parse(end).is_none();
    (!is_one_time).then_some((start, end))
}

/// The two halves of `10:00-11:00`, if the second is up to an hour after the first.
fn tight_halves(cell: &str) -> Option<(&str, &str)> {
    let (start, end) = cell.rsplit_once('-')?;
    let whole = |text| time_of_day(text).filter(|(_, rest)| rest.is_empty()).map(|clock| clock.0);
    let from = WrittenTime::parse(start).map(|time| time.seconds).or_else(|| whole(start))?;
    let length = (whole(end)? + DAY_SECONDS - from) % DAY_SECONDS;
    (1..=3600).contains(&length).then_some((start, end))
}
