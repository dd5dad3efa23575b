//! Which price or carbon intensity holds at a time.

use std::fmt;

use jiff::tz::TimeZone;
use roost_model::Timestamp;

use crate::{Calendar, Period, Rate, Series, Unit, Week};

/// A tariff, or a carbon intensity, and the date from which it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RateSetting<U> {
    /// [`Timestamp::MIN`] is the beginning of time.
    pub from: Timestamp,
    pub plan: Plan<U>,
    /// Where the figures come from.
    pub source: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Plan<U> {
    /// Holds until the next setting.
    Weekly(Week<U>),
    /// In order, and not overlapping. Its gaps, and the time after it, are unknown.
    Series(Vec<(Period, Rate<U>)>),
}

impl<U> Plan<U> {
    /// Where a series ends.
    pub fn end(&self) -> Option<Timestamp> {
        match self {
            Self::Weekly(_) => None,
            Self::Series(rows) => rows.last().map(|(period, _)| period.until),
        }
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
            Self::Series(rows) => write!(f, "a series of {} values", rows.len()),
        }
    }
}

/// When each row of a table ends, given only their rising `starts`. `None` where nothing tells.
///
/// Rows that all start on the first of a month or year last for one, and others that all start at
/// midnight for a day. Any other lasts until the next if most rows around it keep that step, and
/// else for the shortest step among them. So a missing row is a gap, and a table may change its step.
pub fn row_ends(starts: &[Timestamp], zone: &TimeZone) -> Vec<Option<Timestamp>> {
    for calendar in [Calendar::Year, Calendar::Month, Calendar::Day] {
        for zone in [zone, &TimeZone::UTC] {
            let end = |&start: &Timestamp| {
                let (_, period) = calendar.covering(start, start, zone).next()?;
                (period.since == start && starts.len() > 1).then_some(Some(period.until))
            };
            if let Some(ends) = starts.iter().map(end).collect() {
                return ends;
            }
        }
    }
    let steps: Vec<_> = starts.windows(2).map(|pair| pair[1].since(pair[0])).collect();
    let end = |index: usize| {
        let around = &steps[index.saturating_sub(2)..steps.len().min(index + 3)];
        let own = steps.get(index).or(steps.last())?;
        let is_usual = around.iter().filter(|&step| step == own).count() * 2 > around.len();
        Some(starts[index] + *if is_usual { own } else { around.iter().min()? })
    };
    (0..starts.len()).map(end).collect()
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
    /// Takes settings in the order in which they were made: where series overlap, the last wins.
    ///
    /// A series ends the weekly plan before it for good. Were an old flat rate to return when a
    /// file ran out, a bill would be wrong with nothing to show it.
    pub fn new(settings: Vec<RateSetting<U>>) -> Self {
        let (mut steps, mut series) = (Series::default(), Vec::new());
        for (index, setting) in settings.iter().enumerate() {
            match &setting.plan {
                Plan::Weekly(_) => steps.set(setting.from, Step::Weekly(index)),
                Plan::Series(rows) => series.push((index, setting.from, rows)),
            }
        }
        let weekly = steps.clone();
        series.iter().for_each(|&(_, from, _)| steps.set(from, Step::Unknown));
        for (index, from, rows) in series {
            let reign = Period::new(from, weekly.next_date(from).unwrap_or(Timestamp::MAX));
            for &(period, rate) in rows {
                if let Some(period) = period.overlap(reign) {
                    steps.set_during(period, Step::Row(index, rate));
                }
            }
        }
        Self { settings, steps }
    }

    pub fn settings(&self) -> &[RateSetting<U>] {
        &self.settings
    }

    /// When a `plan` that holds from `from` runs out, or another takes over for good.
    pub fn end_of(&self, from: Timestamp, plan: &Plan<U>) -> Option<Timestamp> {
        let later = self.settings.iter().filter(|other| other.from > from);
        let ending = later.filter(|other| plan.end().is_none() || other.plan.end().is_none());
        ending.map(|other| other.from).chain(plan.end()).min()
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
