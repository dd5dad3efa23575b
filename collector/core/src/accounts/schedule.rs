//! Which price or carbon intensity holds at a time.

use std::fmt;

use jiff::tz::TimeZone;
use roost_model::{Period, Timestamp};
use roost_terms::{Rate, Unit, Week};

use super::Series;

/// A tariff, or a carbon intensity, and the date from which it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RateSetting<U> {
    /// [`Timestamp::MIN`] is the beginning of time.
    pub from: Timestamp,
    pub plan: Plan<U>,
    /// Where the figures come from.
    pub source: Option<String>,
}

/// The rates of one setting: the same every week, or row by row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Plan<U> {
    /// Holds until the next weekly plan, wherever no series overrides it.
    Weekly(Week<U>),
    Series(RateRows<U>),
}

/// A loaded table of rates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RateRows<U> {
    /// From the start of its first row to the end of its last, empty rows included.
    pub span: Period,
    /// In order, and not overlapping. The rest of the span is unknown.
    pub rates: Vec<(Period, Rate<U>)>,
    /// The weekly plan before it does not return after it, and the next one always ends it. The
    /// series in a ledger of version 8 or older were billed so.
    pub ends_weekly: bool,
}

/// Takes rates in order, and not overlapping.
impl<U> FromIterator<(Period, Rate<U>)> for RateRows<U> {
    fn from_iter<I: IntoIterator<Item = (Period, Rate<U>)>>(rates: I) -> Self {
        let rates = Vec::from_iter(rates);
        let span = rates.iter().map(|&(period, _)| period).reduce(Period::hull);
        let span = span.unwrap_or(Period::new(Timestamp::MIN, Timestamp::MIN));
        Self { span, rates, ends_weekly: false }
    }
}

impl<U> Plan<U> {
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
            Self::Series(rows) => write!(f, "a series of {} values", rows.rates.len()),
        }
    }
}

/// What holds from a date, with the index of the setting that says so.
#[derive(Debug, Clone, Copy)]
enum Step<U> {
    Unknown,
    Weekly(usize),
    Row(usize, Rate<U>),
}

/// Every setting of one kind.
#[derive(Debug, Clone, Default)]
pub struct Schedule<U> {
    settings: Vec<RateSetting<U>>,
    steps: Series<Step<U>>,
}

impl<U: Unit> Schedule<U> {
    /// Takes settings in the order in which they were made.
    ///
    /// A series hides the weekly plans throughout its span, so that a missing row is never billed
    /// at a flat rate. Where the rows of two series overlap, the last made wins.
    pub fn new(settings: Vec<RateSetting<U>>) -> Self {
        let mut schedule = Self { settings, steps: Series::default() };
        let (mut steps, mut series) = (Series::default(), Vec::new());
        steps.set(Timestamp::MIN, Step::Unknown);
        for (index, RateSetting { from, plan, .. }) in schedule.settings.iter().enumerate() {
            match plan {
                Plan::Weekly(_) => steps.set(*from, Step::Weekly(index)),
                Plan::Series(rows) => {
                    if rows.ends_weekly {
                        steps.set(*from, Step::Unknown);
                    }
                    let until = schedule.end_of(index).unwrap_or(Timestamp::MAX);
                    series.push((index, Period::new(rows.span.since, until), rows));
                }
            }
        }
        series.iter().for_each(|&(_, span, _)| steps.set_during(span, Step::Unknown));
        for (index, span, rows) in series {
            for &(period, rate) in &rows.rates {
                if let Some(period) = period.overlap(span) {
                    steps.set_during(period, Step::Row(index, rate));
                }
            }
        }
        schedule.steps = steps;
        schedule
    }

    /// In the order in which they were made.
    pub fn settings(&self) -> &[RateSetting<U>] {
        &self.settings
    }

    /// When the setting at `index` runs out, or another takes over for good. A weekly plan takes
    /// over from a series if it starts inside it and was made after it.
    pub fn end_of(&self, index: usize) -> Option<Timestamp> {
        let RateSetting { from, plan, .. } = &self.settings[index];
        let takes_over = |at: usize, other: &Plan<U>| match (plan.rows(), other.rows()) {
            (None, None) => true,
            (None, Some(other)) => other.ends_weekly,
            (Some(own), None) => own.ends_weekly || at > index,
            (Some(_), Some(_)) => false,
        };
        let others = self.settings.iter().enumerate();
        let ending =
            others.filter(|(at, other)| other.from > *from && takes_over(*at, &other.plan));
        ending.map(|(_, other)| other.from).chain(plan.end()).min()
    }

    /// The times at which a series that ended a weekly plan runs out, with nothing to follow it.
    pub fn lapses(&self) -> impl Iterator<Item = Timestamp> {
        let weekly = self.settings.iter().filter(|one| one.plan.rows().is_none());
        let first = weekly.map(|one| one.from).min().unwrap_or(Timestamp::MAX);
        let series = self.settings.iter().filter_map(|one| one.plan.rows());
        let ending = series.filter(move |rows| rows.ends_weekly && rows.span.since > first);
        let ends = ending.map(|rows| rows.span.until);
        ends.filter(|&end| matches!(self.steps.at(end), Some((_, Step::Unknown))))
    }

    /// The rate at `time`, and a later time until which it certainly holds.
    pub(crate) fn at(&self, time: Timestamp, zone: &TimeZone) -> (Option<Rate<U>>, Timestamp) {
        let next = self.steps.next_date(time).unwrap_or(Timestamp::MAX);
        match self.steps.at(time).map_or(Step::Unknown, |(_, step)| step) {
            Step::Row(_, rate) => (Some(rate), next),
            Step::Weekly(index) => {
                let Plan::Weekly(week) = &self.settings[index].plan else {
                    unreachable!("a weekly step names a weekly plan")
                };
                let (rate, until) = week.at(time, zone);
                (Some(rate), until.min(next))
            }
            Step::Unknown => (None, next),
        }
    }

    /// The settings that give a rate at some time in `period`, in order of that time.
    pub fn in_force(&self, period: Period) -> Vec<&RateSetting<U>> {
        let mut used = Vec::new();
        for part in period.cut_at(self.steps.dates()) {
            if let Some((_, Step::Weekly(index) | Step::Row(index, _))) = self.steps.at(part.since)
                && !used.contains(&index)
            {
                used.push(index);
            }
        }
        used.into_iter().map(|index| &self.settings[index]).collect()
    }
}
