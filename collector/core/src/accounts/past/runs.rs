//! Puts the nodes of a parallel job's run together, so that the run counts as one attempt.

use std::collections::BTreeSet;

use super::Recorded;

/// How many of `job`'s first attempts, which are in order of start, are one run.
pub(super) fn first_run<'a>(job: impl IntoIterator<Item = &'a Recorded>) -> usize {
    let mut job = job.into_iter();
    let Some(first) = job.next() else { return 0 };
    let mut ranks = BTreeSet::new();
    let key = |one: &Recorded| (one.number, one.untold.is_some());
    let is_of_run = |one: &&Recorded| {
        let both = first.rank.zip(one.rank).filter(|_| key(one) == key(first));
        both.is_some_and(|(first, own)| own != first && ranks.insert(own))
    };
    1 + job.take_while(is_of_run).count()
}

/// Lets the node that ends last stand for each run of one job, whose attempts are in order of start.
pub fn mark_extra_ranks(mut job: &mut [Recorded]) {
    while !job.is_empty() {
        let (run, rest) = job.split_at_mut(first_run(&*job));
        mark_run(run.iter_mut());
        job = rest;
    }
}

pub(super) fn mark_run<'a>(run: impl Iterator<Item = &'a mut Recorded>) {
    let mut all: Vec<_> = run.collect();
    all.iter_mut().for_each(|one| one.is_extra_rank = true);
    if let Some(last) = all.into_iter().max_by_key(|one| (one.end, std::cmp::Reverse(one.rank))) {
        last.is_extra_rank = false;
    }
}
