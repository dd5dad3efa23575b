//! Tells when two records, or a record and an agent's word, are of one attempt.

use std::time::Duration;

use roost_model::{QUARTER_HOUR, Timestamp};

use super::Recorded;

/// How far two dates for one moment differ, through rounding and the time to write them.
const ROUNDING: Duration = Duration::from_secs(2);
/// How far a worker's clock may be from its schedd's.
const MAX_SKEW: Duration = Duration::from_secs(120);
/// A large cluster's submit events are written long after the date in its ads.
const MAX_SUBMIT_LAG: Duration = Duration::from_secs(3600);
/// How many attempts of one job number, on either side in time, are compared with one.
const NEIGHBOURS: usize = 16;
const HOUR_SECONDS: u64 = 3600;
const YEAR_SECONDS: u64 = 8766 * HOUR_SECONDS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Pair {
    pub other: usize,
    /// One of the two was read from an event log in the wrong time zone or year.
    pub is_misdated: bool,
}

/// For each of `these`, the one of `others` that is the same attempt. All have one job number.
///
/// The closest pair first, so that a job's quick retries stay apart.
pub(super) fn pair(these: &[Recorded], others: &[Recorded]) -> Vec<Option<Pair>> {
    let mut by_start: Vec<usize> = (0..others.len()).collect();
    by_start.sort_by_key(|&other| others[other].start);
    let mut candidates = Vec::new();
    for (this, one) in these.iter().enumerate() {
        let at = by_start.partition_point(|&other| others[other].start < one.start);
        for &other in by_start.iter().skip(at.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS) {
            candidates.extend(mismatch(one, &others[other]).map(|gap| (gap, this, other)));
        }
    }
    candidates.sort_unstable();
    let (mut pairs, mut is_taken) = (vec![None; these.len()], vec![false; others.len()]);
    for ((is_misdated, _), this, other) in candidates {
        if pairs[this].is_none() && !is_taken[other] {
            (pairs[this], is_taken[other]) = (Some(Pair { other, is_misdated }), true);
        }
    }
    pairs
}

/// Whether one is misdated, and how far apart they are, if they can be one attempt.
fn mismatch(one: &Recorded, other: &Recorded) -> Option<(bool, Duration)> {
    if one.untold.is_some() || other.untold.is_some() {
        let both = one.untold.is_some() && other.untold.is_some();
        return (both && same_job(one, other) == Some(true)).then_some((false, Duration::ZERO));
    }
    // The skew is the latest known, which need not be that of the time.
    let by_its_clock = || {
        let ahead = |time: Timestamp| {
            Timestamp::from_micros(time.micros().saturating_add(other.skew_micros))
        };
        gap(&Recorded { start: ahead(one.start), end: one.end.map(ahead), ..one.clone() }, other)
    };
    let plain = gap(one, other).or_else(by_its_clock).map(|gap| (false, gap));
    plain.or_else(|| Some((true, gap(&redated(one, other)?, other)?)))
}

fn gap(one: &Recorded, other: &Recorded) -> Option<Duration> {
    let (job, place) = (same_job(one, other), same_place(one, other));
    let starts = one.start.distance(other.start);
    let ends = one.end.zip(other.end).map(|(one, other)| one.distance(other));
    let holds_middle = |outer: &Recorded, inner: &Recorded| {
        let middle = inner.start + inner.extent().map_or(Duration::ZERO, |all| all.length() / 2);
        outer.extent().is_some_and(|outer| outer.contains(middle))
    };
    let overlap = holds_middle(one, other) || holds_middle(other, one);
    let lengths = one.extent().zip(other.extent()).map(|(a, b)| a.length().abs_diff(b.length()));
    // Only an agent's word has no number, and only it is by the worker's clock.
    let is_skewed = (one.number == 0 || other.number == 0)
        && starts <= MAX_SKEW
        && lengths.is_none_or(|difference| difference <= ROUNDING);
    let is_next = |first: &Recorded, then: &Recorded| {
        (1..then.number).contains(&first.number) && first.end.is_some_and(|end| end <= then.start)
    };
    let coincide = starts <= ROUNDING && ends.is_none_or(|ends| ends <= ROUNDING);
    let is_one = match (job, place) {
        _ if is_next(one, other) || is_next(other, one) => false,
        (Some(false), _) | (None, Some(false)) => false,
        // A machine may have two names.
        (Some(true), Some(false)) => coincide,
        (None, None) => coincide || (starts <= ROUNDING && overlap),
        _ => coincide || overlap || is_skewed,
    };
    is_one.then(|| starts + ends.unwrap_or_default())
}

/// `one` on `other`'s calendar, if their submissions are a time zone or some years apart.
fn redated(one: &Recorded, other: &Recorded) -> Option<Recorded> {
    let (from, to) = one.submitted.zip(other.submitted)?;
    let quarter = QUARTER_HOUR.as_secs();
    let seconds = (from.distance(to).as_secs() + quarter / 2) / quarter * quarter;
    let shift = Duration::from_secs(seconds);
    let off_years = seconds.abs_diff((seconds + YEAR_SECONDS / 2) / YEAR_SECONDS * YEAR_SECONDS);
    // Zones reach 14 hours from UTC, and a leap day moves a date by one more day.
    let hours = if seconds > YEAR_SECONDS / 2 { 14 + 24 } else { 14 };
    let is_round = seconds > 0 && from.distance(to).abs_diff(shift) <= MAX_SKEW;
    let moved = |time: Timestamp| if to > from { time + shift } else { time - shift };
    let is_near = moved(one.start).distance(other.start) <= MAX_SKEW;
    (is_round && is_near && off_years <= hours * HOUR_SECONDS).then(|| Recorded {
        submitted: Some(moved(from)),
        start: moved(one.start),
        end: one.end.map(moved),
        ..one.clone()
    })
}

/// Whether two attempts with one job number are one job's. `None` if what is known does not say.
pub(super) fn same_job(one: &Recorded, other: &Recorded) -> Option<bool> {
    // Older ads have only `Owner`, which is `User` without its domain.
    let users = both(&one.user, &other.user)
        .map(|(a, b)| a.split('@').zip(b.split('@')).all(|(a, b)| a == b));
    // A log that is too old for aliases names its submit host by address and port.
    let hosts = both(&one.schedd, &other.schedd)
        .filter(|(a, b)| a.contains(':') == b.contains(':'))
        .map(|(a, b)| is_same_host(a, b));
    if users == Some(false) || (users == Some(true) && hosts == Some(false)) {
        return Some(false);
    }
    let lag = one.submitted?.distance(other.submitted?);
    let is_log_and_ad = one.user.is_some() != other.user.is_some();
    Some(lag <= ROUNDING || (is_log_and_ad && hosts == Some(true) && lag < MAX_SUBMIT_LAG))
}

fn same_place(one: &Recorded, other: &Recorded) -> Option<bool> {
    let by_name = both(&one.node, &other.node).map(|(a, b)| is_same_host(a, b));
    by_name.max(one.host_address().zip(other.host_address()).map(|(a, b)| a == b))
}

/// Whether two names, each perhaps `daemon@host` and perhaps without its domain, are one host's.
pub fn is_same_host(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.rsplit('@').next().unwrap_or(name).split('.'));
    one.zip(other).all(|(one, other)| one.eq_ignore_ascii_case(other))
}

fn both<'a>(
    one: &'a Option<impl AsRef<str>>,
    other: &'a Option<impl AsRef<str>>,
) -> Option<(&'a str, &'a str)> {
    Some((one.as_ref()?.as_ref(), other.as_ref()?.as_ref()))
}
