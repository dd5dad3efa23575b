//! Tells when two records are of one attempt, which decides whether it is billed once or twice.
//!
//! No id is common to an event log, a history and an agent, and a job's owner can edit the
//! counters that look like one. So each source describes what it saw as a [`Run`], and two runs of
//! one job number are one attempt if they are not known to be of different jobs or in different
//! places, and took place at one time. [`mismatch`] compares two, and [`pair`] two lists.

mod identity;
mod pairing;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::{QUARTER_HOUR, Timestamp};

pub use identity::{JobIdentity, Origin, Place, host_address, is_same_host};
pub use pairing::{NEIGHBOURS, Pair, pair};

/// How far two dates for one moment differ, through rounding and the time to write them.
pub const ROUNDING: Duration = Duration::from_secs(2);
/// How far a worker's clock may be from its schedd's.
pub const MAX_SKEW: Duration = Duration::from_secs(120);
/// A record of a longer attempt has a date from a clock that was not set.
pub const LONGEST_ATTEMPT: Duration = Duration::from_secs(5 * YEAR_SECONDS);
const HOUR_SECONDS: u64 = 3600;
const YEAR_SECONDS: u64 = 8766 * HOUR_SECONDS;

/// What one source says of an attempt. What it does not say is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run<'a> {
    pub job: JobIdentity<'a>,
    pub place: Place<'a>,
    /// Which of a parallel job's nodes it is.
    pub rank: Option<u32>,
    /// Which of its job's attempts the schedd counted it as.
    pub number: Option<u32>,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    pub dating: Dating,
}

/// What a run's start and end stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dating {
    /// The attempt's own, by the schedd's clock.
    Schedd,
    /// The attempt's own, by the worker's clock, which was last seen this far ahead.
    Worker { ahead_micros: i64 },
    /// By the schedd's clock, two moments between which the attempt lies. With no end, it may be
    /// at any later time.
    Bounds,
    /// All of a job's earlier attempts, laid end to end.
    Total,
}

/// How two runs that can be one attempt differ. The least is the likeliest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    /// One of the two was read from an event log in the wrong time zone or year.
    pub is_misdated: bool,
    /// They name different places, as where a machine has two names.
    pub is_elsewhere: bool,
    /// How far the attempt's middle lies outside its bounds.
    outside: Duration,
    /// The bounds name no place.
    is_vague: bool,
    apart: Duration,
}

impl Run<'_> {
    /// A run of which only the times are known.
    pub fn new(start: Timestamp, end: Option<Timestamp>, dating: Dating) -> Self {
        let (job, place, rank, number) = Default::default();
        Self { job, place, rank, number, start, end, dating }
    }

    /// Whether an attempt could have had these dates. A record with others is damaged.
    pub fn is_plausible(&self) -> bool {
        // Enough for a worker whose clock is set to local time.
        let leeway = Duration::from_secs(24 * HOUR_SECONDS);
        let submitted = self.job.in_ads.and_then(|origin| origin.submitted);
        submitted.is_none_or(|submitted| self.start + leeway >= submitted)
            && self.end.is_none_or(|end| end + ROUNDING >= self.start)
            && self.length().is_none_or(|length| length <= LONGEST_ATTEMPT)
    }

    fn length(&self) -> Option<Duration> {
        Some(self.end?.since(self.start))
    }

    fn middle(&self) -> Timestamp {
        self.start + self.length().unwrap_or_default() / 2
    }

    fn holds_middle_of(&self, inner: &Self) -> bool {
        self.end.is_some_and(|end| (self.start..end).contains(&inner.middle()))
    }

    /// Whether the schedd counted it as an earlier attempt than `next`, and it was over by then.
    fn comes_before(&self, next: &Self) -> bool {
        self.number.zip(next.number).is_some_and(|(own, next)| own < next)
            && self.end.is_some_and(|end| end <= next.start)
    }

    fn is_by_worker(&self) -> bool {
        matches!(self.dating, Dating::Worker { .. })
    }

    fn moved(self, micros: i64) -> Self {
        let moved = |time: Timestamp| Timestamp::from_micros(time.micros().saturating_add(micros));
        Self { start: moved(self.start), end: self.end.map(moved), ..self }
    }

    fn by_schedds_clock(self) -> Self {
        match self.dating {
            Dating::Worker { ahead_micros } => self.moved(ahead_micros.saturating_neg()),
            _ => self,
        }
    }

    /// This run on `other`'s calendar, if their submissions are a time zone or some years apart.
    fn redated(self, other: &Self) -> Option<Self> {
        let (from, to) = self.job.origin()?.submitted.zip(other.job.origin()?.submitted)?;
        let quarter = QUARTER_HOUR.as_secs();
        let seconds = (from.distance(to).as_secs() + quarter / 2) / quarter * quarter;
        let years = (seconds + YEAR_SECONDS / 2) / YEAR_SECONDS;
        // Zones reach 14 hours from UTC, and a leap day moves a date by one more day.
        let hours = if years > 0 { 14 + 24 } else { 14 };
        let is_round = seconds > 0
            && from.distance(to).abs_diff(Duration::from_secs(seconds)) <= MAX_SKEW
            && seconds.abs_diff(years * YEAR_SECONDS) <= hours * HOUR_SECONDS;
        if !is_round {
            return None;
        }
        let seconds = i64::try_from(seconds).ok()? * if to > from { 1 } else { -1 };
        let micros = Timestamp::from_seconds(seconds).micros();
        let moved = Self { job: self.job.moved(micros), ..self.moved(micros) };
        (moved.start.distance(other.start) <= MAX_SKEW).then_some(moved)
    }
}

/// How two runs of one job number differ, if they can be one attempt.
pub fn mismatch(one: &Run<'_>, other: &Run<'_>) -> Option<Mismatch> {
    if one.dating == Dating::Total || other.dating == Dating::Total {
        let is_one = one.dating == other.dating
            && one.rank.unwrap_or(0) == other.rank.unwrap_or(0)
            && one.job.same(&other.job) == Some(true);
        return is_one.then(Mismatch::default);
    }
    // The known skew is the latest, which need not be that of the time.
    as_dated(one, other)
        .or_else(|| as_dated(&one.by_schedds_clock(), &other.by_schedds_clock()))
        .or_else(|| Some(Mismatch { is_misdated: true, ..as_dated(&one.redated(other)?, other)? }))
}

fn as_dated(one: &Run<'_>, other: &Run<'_>) -> Option<Mismatch> {
    let job = one.job.same(&other.job);
    let place = match one.rank.zip(other.rank) {
        Some((one, other)) if one != other => return None,
        _ => one.place.same(&other.place),
    };
    if job == Some(false) || one.comes_before(other) || other.comes_before(one) {
        return None;
    }
    match (one.dating, other.dating) {
        (Dating::Bounds, _) => within(one, other, place),
        (_, Dating::Bounds) => within(other, one, place),
        _ => at_one_time(one, other, job == Some(true), place),
    }
}

fn within(bounds: &Run<'_>, run: &Run<'_>, place: Option<bool>) -> Option<Mismatch> {
    let middle = run.middle();
    // The schedd rounds its dates down to a second.
    let end = bounds.end.map_or(Timestamp::MAX, |end| end + Duration::from_secs(1));
    let outside = bounds.start.since(middle) + middle.since(end);
    let leeway = if run.is_by_worker() { MAX_SKEW } else { ROUNDING };
    (place != Some(false) && outside <= leeway).then(|| Mismatch {
        outside,
        is_vague: bounds.place == Place::default(),
        apart: bounds.start.distance(run.start),
        ..Mismatch::default()
    })
}

fn at_one_time(
    one: &Run<'_>,
    other: &Run<'_>,
    is_one_job: bool,
    place: Option<bool>,
) -> Option<Mismatch> {
    let starts = one.start.distance(other.start);
    let ends = one.end.zip(other.end).map(|(one, other)| one.distance(other));
    let coincide = starts <= ROUNDING && ends.is_none_or(|ends| ends <= ROUNDING);
    let overlap = one.holds_middle_of(other) || other.holds_middle_of(one);
    let as_long = one.length().zip(other.length()).is_none_or(|(a, b)| a.abs_diff(b) <= ROUNDING);
    let is_skewed = (one.is_by_worker() || other.is_by_worker()) && starts <= MAX_SKEW && as_long;
    // The less that is known to be the same, the closer the times must be.
    let is_one = match (is_one_job, place) {
        (false, Some(false)) => false,
        (true, Some(false)) => coincide,
        (false, None) => coincide || (starts <= ROUNDING && overlap),
        (true, _) | (_, Some(true)) => coincide || overlap || is_skewed,
    };
    is_one.then(|| Mismatch {
        is_elsewhere: place == Some(false),
        apart: starts + ends.unwrap_or_default(),
        ..Mismatch::default()
    })
}
