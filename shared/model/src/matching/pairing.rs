//! Pairs off two lists of runs, in time that grows with their length.

use std::collections::BTreeMap;

use super::{Run, mismatch};

/// How many runs of one job number, on either side in time, are compared with one.
pub const NEIGHBOURS: usize = 32;
/// A parallel job's nodes start together, and one machine can hold as many as it has cores.
const MAX_RANKS_PER_MACHINE: usize = 1024;

/// A run's match, by its index in the other list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    pub other: usize,
    /// One of the two was read from an event log in the wrong time zone or year.
    pub is_misdated: bool,
}

/// What finds one node of a parallel job among the many that started with it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Rank(u32),
    Machine(String),
}

impl Key {
    fn machine(run: &Run<'_>) -> Option<Self> {
        Some(Self::Machine(run.place.node?.split('.').next()?.to_lowercase()))
    }
}

/// For each of `these`, the one of `others` that is the same attempt. All have one job number.
///
/// The closest pair first, so that a job's quick retries stay apart.
pub fn pair(these: &[Run<'_>], others: &[Run<'_>]) -> Vec<Option<Pair>> {
    let mut by_start: Vec<usize> = (0..others.len()).collect();
    by_start.sort_by_key(|&other| others[other].start);
    let mut by_key = BTreeMap::<Key, Vec<usize>>::new();
    if these.iter().any(|one| one.rank.is_some()) {
        for &other in &by_start {
            let key = others[other].rank.map(Key::Rank).or_else(|| Key::machine(&others[other]));
            key.into_iter().for_each(|key| by_key.entry(key).or_default().push(other));
        }
    }
    let mut candidates = Vec::new();
    for (this, one) in these.iter().enumerate() {
        let mut compare = |among: &[usize], reach: usize| {
            let at = among.partition_point(|&other| others[other].start < one.start);
            for &other in among.iter().skip(at.saturating_sub(reach)).take(2 * reach) {
                candidates.extend(mismatch(one, &others[other]).map(|gap| (gap, this, other)));
            }
        };
        compare(&by_start, NEIGHBOURS);
        let Some(rank) = one.rank else { continue };
        let listed = |key: Option<Key>| key.and_then(|key| by_key.get(&key)).map(Vec::as_slice);
        compare(listed(Some(Key::Rank(rank))).unwrap_or_default(), NEIGHBOURS);
        compare(listed(Key::machine(one)).unwrap_or_default(), MAX_RANKS_PER_MACHINE);
    }
    candidates.sort_unstable();
    let (mut pairs, mut is_taken) = (vec![None; these.len()], vec![false; others.len()]);
    for (gap, this, other) in candidates {
        if pairs[this].is_none() && !is_taken[other] {
            pairs[this] = Some(Pair { other, is_misdated: gap.is_misdated });
            is_taken[other] = true;
        }
    }
    pairs
}
