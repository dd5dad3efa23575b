//! Counts an attempt once, however many files show it.
//!
//! Sightings are one attempt if they have one job number, ran in one place at one time, and are
//! not known to be of different jobs.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use roost_model::{JobId, Timestamp};
use serde::{Deserialize, Serialize};

use super::event::Ending;
use super::event_log::close;
use super::sighting::{Identity, JobAd, Kind, Origin, ROUNDING, Sighting};
use super::sorter::{Sorter, SpillError};
use crate::ending::{self, Verdict};

/// How many sightings on either side in time are compared with one. Only jobs that share a number
/// can come between two sightings of one attempt.
pub(super) const NEIGHBOURS: usize = 32;
/// How far a worker's clock may be from its schedd's.
const MAX_SKEW: Duration = Duration::from_secs(120);

/// The events that ended an attempt which began before their file did.
#[derive(Serialize, Deserialize)]
pub(super) struct LooseEnd {
    pub endings: Vec<(Timestamp, Ending)>,
    pub file: usize,
    pub line: u64,
}

/// All that was read of the jobs that share one number.
#[derive(Default)]
pub(super) struct Number {
    /// For each kind, by start. Files run forwards in time, and the tools' output backwards.
    seen: [VecDeque<Sighting>; 4],
    loose_ends: Vec<LooseEnd>,
    pub earlier_only: Vec<(Identity, JobAd)>,
    /// Jobs that had not yet run when the file with their submit event ended.
    pub submissions: Vec<Origin>,
}

/// One thing that a file says of a job number.
#[derive(Serialize, Deserialize)]
enum Entry {
    Seen(Kind, Box<Sighting>),
    LooseEnd(LooseEnd),
    Submission(Origin),
    EarlierOnly(Identity, Box<JobAd>),
}

#[derive(Default)]
pub(super) struct Sightings(Sorter<JobId, Entry>);

impl Sightings {
    pub fn add(&mut self, job: JobId, kind: Kind, seen: Sighting) {
        self.0.push(job, &Entry::Seen(kind, Box::new(seen)));
    }

    pub fn add_loose_end(&mut self, job: JobId, end: LooseEnd) {
        self.0.push(job, &Entry::LooseEnd(end));
    }

    pub fn add_submission(&mut self, job: JobId, origin: Origin) {
        self.0.push(job, &Entry::Submission(origin));
    }

    pub fn add_earlier_only(&mut self, job: JobId, identity: Identity, ad: JobAd) {
        self.0.push(job, &Entry::EarlierOnly(identity, Box::new(ad)));
    }

    /// In order of number, with only one in memory at a time.
    pub fn each_number(self, mut take: impl FnMut(JobId, Number)) -> Result<(), SpillError> {
        self.0.finish(|job, entries| {
            let mut number = Number::default();
            for entry in entries {
                match entry {
                    Entry::Seen(kind, seen) => number.add(kind, *seen),
                    Entry::LooseEnd(end) => number.loose_ends.push(end),
                    Entry::Submission(origin) => number.add_submission(origin),
                    Entry::EarlierOnly(identity, ad) => number.add_earlier_only(identity, *ad),
                }
            }
            take(job, number);
        })
    }
}

impl Number {
    /// Merges at once with a copy from the same kind of file.
    fn add(&mut self, kind: Kind, mut new: Sighting) {
        let seen = &mut self.seen[kind as usize];
        let second = new.start.seconds();
        let at = seen.partition_point(|old| old.start.seconds() <= second);
        let before = seen.range_mut(..at).rev().take(NEIGHBOURS);
        match before.take_while(|old| old.start.seconds() == second).find(|old| is_copy(old, &new))
        {
            Some(old) => {
                if detail(&new) > detail(old) {
                    std::mem::swap(old, &mut new);
                }
                old.absorb(new);
            }
            None => {
                // Most jobs run once, and a first push would take room for four.
                seen.reserve_exact(seen.is_empty().into());
                seen.insert(at, new);
            }
        }
    }

    fn add_submission(&mut self, origin: Origin) {
        if let Err(at) = self.submissions.binary_search(&origin) {
            self.submissions.insert(at, origin);
        }
    }

    fn add_earlier_only(&mut self, identity: Identity, ad: JobAd) {
        let ads = &mut self.earlier_only;
        let mut recent = ads.iter().rev().take(NEIGHBOURS);
        if !recent.any(|(known, old)| *known == identity && old.snapshot == ad.snapshot) {
            ads.push((identity, ad));
        }
    }
}

fn may_be_one(one: &Sighting, other: &Sighting) -> bool {
    one.identity.same_job(&other.identity) != Some(false)
        && one.place.same(&other.place) != Some(false)
}

/// For two of one kind that start in one second.
fn is_copy(one: &Sighting, other: &Sighting) -> bool {
    // A job that is held as it exits has two epoch records, written a moment apart.
    let run =
        |seen: &Sighting| seen.epoch.as_ref().map(|epoch| (epoch.start, epoch.previous_start));
    let same_end =
        one.end.zip(other.end).is_none_or(|(one, other)| one.seconds() == other.seconds());
    may_be_one(one, other) && run(one) == run(other) && (same_end || one.epoch.is_some())
}

/// Orders copies by what they show, so that the order of the files does not matter.
fn detail(seen: &Sighting) -> impl Ord {
    let shows_exit = seen.epoch.as_ref().is_some_and(|epoch| epoch.stop.is_none());
    let ad = seen.job_ad.as_ref().map(|ad| {
        (matches!(ending::of_latest(&ad.snapshot, None), Verdict::Proven(_)), ad.snapshot.clone())
    });
    // Dates without fractions are rounded down, so the later is the more exact.
    (seen.end.is_some(), shows_exit, seen.start, seen.end, seen.outcome, ad)
}

/// How far apart two sightings of different kinds are, if they can be one attempt.
fn mismatch(one: &Sighting, other: &Sighting) -> Option<Duration> {
    let starts = one.start.distance(other.start);
    let ends = one.end.zip(other.end).map(|(one, other)| one.distance(other));
    let length = |seen: &Sighting| seen.end.map(|end| end.since(seen.start));
    let holds_middle = |outer: &Sighting, inner: &Sighting| {
        let middle = inner.start + length(inner).unwrap_or_default() / 2;
        outer.end.is_some_and(|end| (outer.start..end).contains(&middle))
    };
    let as_long = length(one).zip(length(other)).is_some_and(|(a, b)| a.abs_diff(b) <= ROUNDING);
    let on_one_slot = one.place.slot.is_some() && other.place.slot.is_some();
    // Only the startd's history is by the worker's clock, and it has no ad of the schedd's.
    let by_worker = other.epoch.is_none() && other.job_ad.is_none();
    let skewed = by_worker && on_one_slot && as_long && starts <= MAX_SKEW;
    let overlap = holds_middle(one, other) || holds_middle(other, one) || skewed;
    let at_one_time = starts <= ROUNDING || (overlap && one.place.same(&other.place) == Some(true));
    (at_one_time && may_be_one(one, other)).then(|| starts + ends.unwrap_or_default())
}

impl Number {
    /// The attempts in order of start, and the ends that belong to none.
    pub fn merge(&mut self) -> (Vec<Sighting>, Vec<LooseEnd>) {
        let kinds = std::mem::take(&mut self.seen).map(Vec::from);
        let mut attempts = kinds.into_iter().fold(Vec::new(), join);
        let mut loose_ends = std::mem::take(&mut self.loose_ends);
        loose_ends.sort_by(|one, other| one.endings.cmp(&other.endings));
        // Last, since ads can show that another attempt began between an open one and a loose end.
        loose_ends.retain(|end| !tie(end, &mut attempts));
        (attempts, loose_ends)
    }
}

fn sort(attempts: &mut [Sighting]) {
    attempts.sort_by(|one, other| {
        let key = |seen: &Sighting| (seen.start, seen.end.unwrap_or(Timestamp::MAX));
        (key(one), &one.place, &one.identity).cmp(&(key(other), &other.place, &other.identity))
    });
}

/// Adds sightings of one more kind, pairing the closest first.
fn join(mut attempts: Vec<Sighting>, mut more: Vec<Sighting>) -> Vec<Sighting> {
    if more.is_empty() {
        return attempts;
    }
    sort(&mut more);
    if attempts.is_empty() {
        return more;
    }
    let mut pairs = Vec::new();
    for (new, seen) in more.iter().enumerate() {
        let at = attempts.partition_point(|attempt| attempt.start < seen.start);
        let near = at.saturating_sub(NEIGHBOURS)..attempts.len().min(at + NEIGHBOURS);
        pairs.extend(near.filter_map(|old| Some((mismatch(&attempts[old], seen)?, old, new))));
    }
    pairs.sort_unstable();
    let mut more: Vec<Option<Sighting>> = more.into_iter().map(Some).collect();
    let mut paired = BTreeSet::new();
    for (_, old, new) in pairs {
        if let Some(seen) = more[new].take_if(|_| !paired.contains(&old)) {
            attempts[old].absorb(seen);
            paired.insert(old);
        }
    }
    attempts.extend(more.into_iter().flatten());
    sort(&mut attempts);
    attempts
}

/// Gives a loose end to the attempt that it ended. False if that attempt's start was never read.
fn tie(end: &LooseEnd, attempts: &mut [Sighting]) -> bool {
    let (at, first) = end.endings[0];
    let begun = attempts.partition_point(|attempt| attempt.start.seconds() <= at.seconds());
    let near = &mut attempts[begun.saturating_sub(NEIGHBOURS)..begun];
    let ended_within = |margin| {
        near.iter().position(|seen| seen.end.is_some_and(|end| end.distance(at) <= margin))
    };
    // An attempt that began in the second of the ending is more likely the job's next.
    let earlier = near.partition_point(|seen| seen.start.seconds() < at.seconds());
    let index = (ended_within(Duration::ZERO))
        .or_else(|| last_open(&near[..earlier]))
        .or_else(|| ended_within(ROUNDING))
        .or_else(|| last_open(near));
    let Some(index) = index else { return first.is_order };
    end.endings.iter().for_each(|&(at, ending)| close(&mut near[index], at, ending));
    true
}

/// The last attempt with no end, unless its job has run since.
fn last_open(attempts: &[Sighting]) -> Option<usize> {
    let open = attempts.iter().rposition(|seen| seen.end.is_none())?;
    let is_other_job =
        |later: &Sighting| later.identity.same_job(&attempts[open].identity) == Some(false);
    attempts[open + 1..].iter().all(is_other_job).then_some(open)
}
