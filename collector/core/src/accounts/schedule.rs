//! Which price or carbon intensity holds at a time.

use std::fmt;

use jiff::tz::TimeZone;
use roost_model::{Period, Timestamp};
use roost_terms::{Rate, Unit, Week};

use super::layers::Layers;
use super::{Chunk, RateRows, Series};

/// A tariff, or a carbon intensity, and the date from which it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RateSetting<U: Unit> {
    /// [`Timestamp::MIN`] is the beginning of time.
    pub from: Timestamp,
    pub plan: Plan<U>,
    /// Where the figures come from.
    pub source: Option<String>,
}

/// The rates of one setting: the same every week, or row by row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Plan<U: Unit> {
    /// Holds until the next weekly plan, wherever no series overrides it.
    Weekly(Week<U>),
    Series(RateRows<U>),
}

impl<U: Unit> Plan<U> {
    /// The loaded table, or `None` for a weekly plan.
    pub fn rows(&self) -> Option<&RateRows<U>> {
        match self {
            Self::Weekly(_) => None,
            Self::Series(rows) => Some(rows),
        }
    }

    /// Where a series ends.
    pub fn end(&self) -> Option<Timestamp> {
        self.rows().map(|rows| rows.span.until)
    }
}

impl<U: Unit> fmt::Display for Plan<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Weekly(week) => {
                for band in week.bands() {
                    write!(f, "{} on {}, ", band.rate, band.hours())?;
                }
                let other = if week.bands().is_empty() { "" } else { " at other times" };
                write!(f, "{}{other}", week.base())
            }
            Self::Series(rows) => write!(f, "a series of {} values", rows.count()),
        }
    }
}

/// What holds from a date, wherever no row does.
#[derive(Debug, Clone, Copy)]
enum Step {
    Nothing,
    /// The plan of the setting with this index.
    Weekly(usize),
    /// A series, whose gaps are unknown.
    Series,
}

/// How far a series' figure for some time can be relied on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Firmness {
    Settled,
    Forecast,
    /// No series has a figure.
    Missing,
}

/// Every setting of one kind.
#[derive(Debug, Clone, Default)]
pub struct Schedule<U: Unit> {
    settings: Vec<RateSetting<U>>,
    /// When another takes over from each setting for good.
    takeovers: Vec<Option<Timestamp>>,
    steps: Series<Step>,
    layers: Layers<U>,
}

impl<U: Unit> Schedule<U> {
    /// Takes settings in the order in which they were made.
    ///
    /// A series hides the weekly plans throughout its span, so that a missing row is never billed
    /// at a flat rate. Where the rows of two series overlap, the last made wins, except that a
    /// forecast never hides a settled row.
    pub fn new(settings: Vec<RateSetting<U>>) -> Self {
        let mut schedule = Self { takeovers: takeovers(&settings), settings, ..Self::default() };
        let (mut steps, mut spans, mut chunks) = (Series::default(), Vec::new(), Vec::new());
        steps.set(Timestamp::MIN, Step::Nothing);
        for (index, RateSetting { from, plan, .. }) in schedule.settings.iter().enumerate() {
            match plan {
                Plan::Weekly(_) => steps.set(*from, Step::Weekly(index)),
                Plan::Series(rows) => {
                    if rows.ends_weekly {
                        steps.set(*from, Step::Nothing);
                    }
                    let until = schedule.end_of(index).unwrap_or(Timestamp::MAX);
                    let span = Period::new(rows.span.since, until);
                    spans.extend(span.overlap(Period::ALL));
                    chunks.extend(rows.chunks.iter().filter_map(|chunk| {
                        Some((index, chunk.summary.period.overlap(span)?, chunk))
                    }));
                }
            }
        }
        spans.into_iter().for_each(|span| steps.set_during(span, Step::Series));
        chunks.reverse();
        let layers = Layers::new(&chunks);
        (schedule.steps, schedule.layers) = (steps, layers);
        schedule
    }

    /// In the order in which they were made.
    pub fn settings(&self) -> &[RateSetting<U>] {
        &self.settings
    }

    /// When another setting takes over for good from the one at `index`. A weekly plan takes over
    /// from a series if it starts after it and was made after it.
    pub fn takeover_of(&self, index: usize) -> Option<Timestamp> {
        self.takeovers[index]
    }

    /// When the setting at `index` runs out, or another takes over for good.
    pub fn end_of(&self, index: usize) -> Option<Timestamp> {
        self.takeovers[index].into_iter().chain(self.settings[index].plan.end()).min()
    }

    /// The chunks that decide the rates in `period`, with their settings' indexes. Some are given
    /// several times.
    pub fn chunks_during(&self, period: Period) -> impl Iterator<Item = (usize, &Chunk<U>)> {
        self.layers.during(period)
    }

    /// The times at which a series that ended a weekly plan runs out, with nothing to follow it.
    pub fn lapses(&self) -> impl Iterator<Item = Timestamp> {
        let weekly = self.settings.iter().filter(|one| one.plan.rows().is_none());
        let first = weekly.map(|one| one.from).min().unwrap_or(Timestamp::MAX);
        let series = self.settings.iter().filter_map(|one| one.plan.rows());
        let ending = series.filter(move |rows| rows.ends_weekly && rows.span.since > first);
        ending.map(|rows| rows.span.until).filter(|&end| self.deciding(end).0.is_none())
    }

    fn step(&self, time: Timestamp) -> (Step, Timestamp) {
        let step = self.steps.at(time).map_or(Step::Nothing, |(_, step)| step);
        (step, self.steps.next_date(time).unwrap_or(Timestamp::MAX))
    }

    /// The rate at `time`, and a later time until which it certainly holds.
    pub(crate) fn at(&self, time: Timestamp, zone: &TimeZone) -> (Option<Rate<U>>, Timestamp) {
        match self.step(time) {
            (Step::Nothing, next) => (None, next),
            (Step::Weekly(index), next) => {
                let Plan::Weekly(week) = &self.settings[index].plan else {
                    unreachable!("a weekly step names a weekly plan")
                };
                let (rate, until) = week.at(time, zone);
                (Some(rate), until.min(next))
            }
            (Step::Series, next) => {
                let (row, until) = self.layers.at(time);
                (row.map(|(_, row)| row.rate), until.min(next))
            }
        }
    }

    /// The index of the setting that gives the rate at `time`, and until when it certainly does.
    fn deciding(&self, time: Timestamp) -> (Option<usize>, Timestamp) {
        match self.step(time) {
            (Step::Nothing, next) => (None, next),
            (Step::Weekly(index), next) => (Some(index), next),
            (Step::Series, next) => {
                let (row, until) = self.layers.at(time);
                (row.map(|(index, _)| index), until.min(next))
            }
        }
    }

    /// The settings that give a rate at some time in `period`, in order of that time.
    pub fn in_force(&self, period: Period) -> Vec<&RateSetting<U>> {
        let mut used = Vec::new();
        for (_, index) in parts(period, |time| self.deciding(time)) {
            used.extend(index.filter(|index| !used.contains(index)));
        }
        used.into_iter().map(|index| &self.settings[index]).collect()
    }

    /// The first time in `period` whose rate is a forecast.
    pub fn first_forecast(&self, period: Period) -> Option<Timestamp> {
        let doubtful = self.chunks_during(period).filter(|(_, chunk)| !chunk.summary.is_whole);
        let doubtful = doubtful.map(|(_, chunk)| chunk.summary.period).reduce(Period::hull);
        let mut parts = self.firmness(doubtful?.overlap(period)?).into_iter();
        parts.find(|(_, firmness)| *firmness == Firmness::Forecast).map(|(part, _)| part.since)
    }

    /// `period` in the longest parts whose figures are equally firm.
    pub fn firmness(&self, period: Period) -> Vec<(Period, Firmness)> {
        parts(period, |time| match self.layers.at(time) {
            (None, until) => (Firmness::Missing, until),
            (Some((_, row)), until) if row.is_forecast => (Firmness::Forecast, until),
            (Some(_), until) => (Firmness::Settled, until),
        })
    }
}

/// `period` in the longest parts with one value. `at` gives a value and until when it holds.
pub(super) fn parts<T: PartialEq>(
    period: Period,
    at: impl Fn(Timestamp) -> (T, Timestamp),
) -> Vec<(Period, T)> {
    let (mut parts, mut since) = (Vec::<(Period, T)>::new(), period.since);
    loop {
        let (value, until) = at(since);
        let until = if until > since { until.min(period.until) } else { period.until };
        match parts.last_mut() {
            Some((last, same)) if *same == value => last.until = until,
            _ => parts.push((Period::new(since, until), value)),
        }
        if until >= period.until {
            return parts;
        }
        since = until;
    }
}

fn takeovers<U: Unit>(settings: &[RateSetting<U>]) -> Vec<Option<Timestamp>> {
    let can_end =
        |(_, one): &(usize, &RateSetting<U>)| one.plan.rows().is_none_or(|it| it.ends_weekly);
    let enders: Vec<_> = settings.iter().enumerate().filter(can_end).collect();
    let takeover = |(index, own): (usize, &RateSetting<U>)| {
        let takes_over = |at: usize, other: &Plan<U>| match (own.plan.rows(), other.rows()) {
            (None, _) => true,
            (Some(own), None) => own.ends_weekly || at > index,
            (Some(_), Some(_)) => false,
        };
        let later = enders.iter().filter(|(_, other)| other.from > own.from);
        later.filter(|(at, other)| takes_over(*at, &other.plan)).map(|(_, other)| other.from).min()
    };
    settings.iter().enumerate().map(takeover).collect()
}
