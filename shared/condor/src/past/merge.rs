//! Counts an attempt once, however many files show it.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use roost_model::matching::{self, NEIGHBOURS, ROUNDING, Run};
use roost_model::{JobId, Timestamp};
use serde::{Deserialize, Serialize};

use super::event::RunEnd;
use super::run::close;
use super::sighting::{Identity, Inputs, JobAd, Kind, Origin, Sighting};
use super::sorter::Sorter;
use crate::outcome::{self, Certainty};

/// The events that ended an attempt which began before their file did.
#[derive(Serialize, Deserialize)]
pub(super) struct LooseEnd {
    pub run_ends: Vec<(Timestamp, RunEnd)>,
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
    /// A record of it had impossible dates.
    pub is_damaged: bool,
}

/// One thing that a file says of a job number.
#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    Seen(Kind, Box<Sighting>),
    LooseEnd(LooseEnd),
    Submission(Origin),
    EarlierOnly(Identity, Box<JobAd>),
    Damaged,
}

#[derive(Default)]
pub(super) struct Sightings {
    pub entries: Sorter<JobId, Entry>,
    /// The input that is being read, if anyone will ask what gave each attempt.
    pub input: Inputs,
}

impl Sightings {
    pub fn add(&mut self, job: JobId, kind: Kind, mut seen: Sighting) {
        seen.inputs.add(&self.input);
        seen.job_ad.iter_mut().for_each(|ad| ad.inputs.add(&self.input));
        self.entries.push(job, &Entry::Seen(kind, Box::new(seen)));
    }

    pub fn add_loose_end(&mut self, job: JobId, end: LooseEnd) {
        self.entries.push(job, &Entry::LooseEnd(end));
    }

    pub fn add_submission(&mut self, job: JobId, origin: Origin) {
        self.entries.push(job, &Entry::Submission(origin));
    }

    pub fn add_earlier_only(&mut self, job: JobId, identity: Identity, mut ad: JobAd) {
        ad.inputs.add(&self.input);
        self.entries.push(job, &Entry::EarlierOnly(identity, Box::new(ad)));
    }

    pub fn add_damaged(&mut self, job: JobId) {
        self.entries.push(job, &Entry::Damaged);
    }
}

impl Number {
    pub fn of(entries: Vec<Entry>) -> Self {
        let mut number = Self::default();
        for entry in entries {
            match entry {
                Entry::Seen(kind, seen) => number.add(kind, *seen),
                Entry::LooseEnd(end) => number.loose_ends.push(end),
                Entry::Submission(origin) => number.add_submission(origin),
                Entry::EarlierOnly(identity, ad) => number.add_earlier_only(identity, *ad),
                Entry::Damaged => number.is_damaged = true,
            }
        }
        number
    }

    /// Merges at once with a copy from the same kind of file.
    fn add(&mut self, kind: Kind, mut new: Sighting) {
        let seen = &mut self.seen[kind as usize];
        let key = |seen: &Sighting| (seen.start.seconds(), seen.rank.map(|rank| rank.number));
        let at = seen.partition_point(|old| key(old) <= key(&new));
        let before = seen.range_mut(..at).rev().take(NEIGHBOURS);
        match before.take_while(|old| key(old) == key(&new)).find(|old| is_copy(old, &new)) {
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
        let mut recent = ads.iter_mut().rev().take(NEIGHBOURS);
        match recent.find(|(known, old)| *known == identity && old.snapshot == ad.snapshot) {
            Some((_, old)) => old.inputs.add(&ad.inputs),
            None => ads.push((identity, ad)),
        }
    }
}

/// For two of one kind that start in one second.
fn is_copy(one: &Sighting, other: &Sighting) -> bool {
    // A job that is held as it exits has two epoch records, written a moment apart.
    let run =
        |seen: &Sighting| seen.epoch.as_ref().map(|epoch| (epoch.start, epoch.previous_start));
    let same_end =
        one.end.zip(other.end).is_none_or(|(one, other)| one.seconds() == other.seconds());
    let is_one = matching::mismatch(&one.run(), &other.run());
    is_one.is_some_and(|gap| !gap.is_elsewhere)
        && run(one) == run(other)
        && (same_end || one.epoch.is_some())
}

/// Orders copies by what they show, so that the order of the files does not matter.
fn detail(seen: &Sighting) -> impl Ord {
    let shows_stop = seen.epoch.as_ref().is_some_and(|epoch| epoch.stop.is_some());
    let ad = seen.job_ad.as_ref().map(|ad| {
        (
            matches!(outcome::of_latest(&ad.snapshot, None), Certainty::Proven(_)),
            ad.snapshot.clone(),
        )
    });
    // Dates without fractions are rounded down, so the later is the more exact.
    (seen.end.is_some(), shows_stop, seen.start, seen.end, seen.outcome, ad)
}

impl Number {
    /// The attempts in order of start, and the ends that belong to none.
    pub fn merge(&mut self) -> (Vec<Sighting>, Vec<LooseEnd>) {
        let kinds = std::mem::take(&mut self.seen).map(Vec::from);
        let mut attempts = kinds.into_iter().fold(Vec::new(), join);
        let mut loose_ends = std::mem::take(&mut self.loose_ends);
        loose_ends.sort_by(|one, other| one.run_ends.cmp(&other.run_ends));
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
    let pairs = {
        let [new, old] =
            [&more, &attempts].map(|all| all.iter().map(Sighting::run).collect::<Vec<Run<'_>>>());
        matching::pair(&new, &old)
    };
    for (seen, pair) in more.into_iter().zip(pairs) {
        let Some(pair) = pair else {
            attempts.push(seen);
            continue;
        };
        let old = &mut attempts[pair.other];
        if pair.is_misdated {
            // Only a log's dates depend on a zone or a year, and logs come first.
            (old.start, old.end, old.checkpoint) = (seen.start, seen.end, seen.checkpoint);
        }
        old.absorb(seen);
    }
    sort(&mut attempts);
    attempts
}

/// Gives a loose end to the attempt that it ended. False if that attempt's start was never read.
fn tie(end: &LooseEnd, attempts: &mut [Sighting]) -> bool {
    let (at, first) = end.run_ends[0];
    let begun = attempts.partition_point(|attempt| attempt.start.seconds() <= at.seconds());
    let first_near = begun.saturating_sub(NEIGHBOURS);
    let near = &attempts[first_near..begun];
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
    let close = |seen: &mut Sighting| {
        end.run_ends.iter().for_each(|&(at, run_end)| close(seen, at, run_end));
    };
    if near[index].rank.is_none() {
        close(&mut attempts[first_near + index]);
        return true;
    }
    // It ends all the nodes of a parallel job's latest run.
    let mut ranks = BTreeSet::new();
    let latest = attempts[..begun].iter_mut().rev();
    latest
        .filter(|seen| seen.rank.is_some())
        .map_while(|seen| ranks.insert(seen.rank?.number).then_some(seen))
        .for_each(close);
    true
}

/// The last attempt with no end, unless its job has run since.
fn last_open(attempts: &[Sighting]) -> Option<usize> {
    let open = attempts.iter().rposition(|seen| seen.end.is_none())?;
    let is_other_job =
        |later: &Sighting| later.identity.same_job(&attempts[open].identity) == Some(false);
    attempts[open + 1..].iter().all(is_other_job).then_some(open)
}
