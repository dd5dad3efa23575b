//! How many jobs of a size the pool's nodes can hold over time, beside those already promised.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Period, Pue, Timestamp, Watts};
use serde::{Deserialize, Serialize};

use crate::agreements::sla::Profile;

/// Changes × kinds of node. Past it, changes close in time are packed together, each size of job at
/// its peak. That promises less than the pool has, never more.
const EFFORT: usize = 200_000;

/// What one job asks for, or one node has. A job must fit on one node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Size {
    pub cpus: u32,
    pub memory_mb: u64,
    pub gpus: u32,
}

/// A node as a quote sees it: what it holds, how soon it can start and what it draws.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// As HTCondor knows it.
    pub name: String,
    pub size: Size,
    /// How long it takes to wake, if it is asleep.
    pub ready_in: Duration,
    /// What a busy core is charged, before PUE.
    pub watts_per_core: Option<Watts>,
    pub pue: Pue,
}

/// Room for `count` jobs at once. HTCondor picks the nodes, so it names none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    pub period: Period,
    pub size: Size,
    pub count: u32,
    /// The nodes that the jobs match. Empty is all. It is stored once, with their deadline.
    #[serde(skip)]
    pub only_on: Arc<[String]>,
}

impl Size {
    /// So many cores, with no memory and no GPUs.
    pub const fn cpus(cpus: u32) -> Self {
        Self { cpus, memory_mb: 0, gpus: 0 }
    }

    fn parts(self) -> [u64; 3] {
        [self.cpus.max(1).into(), self.memory_mb, self.gpus.into()]
    }

    /// How many of `job` fit in this.
    pub(super) fn holds(self, job: Self) -> u64 {
        let own = [self.cpus.into(), self.memory_mb, self.gpus.into()];
        let counts = own.into_iter().zip(job.parts()).filter_map(|(own, job)| own.checked_div(job));
        counts.min().unwrap_or(0)
    }

    /// How many places for jobs of size `other` are lost to `count` jobs of this size.
    ///
    /// A core comes with `memory_per_cpu`, so asking for less than that leaves room for no more jobs.
    pub(super) fn displaces(self, count: u64, other: Self, memory_per_cpu: u64) -> u64 {
        let parts = |job: Self| {
            let [cpus, memory_mb, gpus] = job.parts();
            [cpus, memory_mb.max(cpus * memory_per_cpu.min(u32::MAX.into())), gpus]
        };
        let lost = |(own, other): (u64, u64)| match (own, other) {
            (0, _) | (_, 0) => 0,
            _ if own >= other => count.saturating_mul(own.div_ceil(other)),
            _ => count.div_ceil(other / own),
        };
        parts(self).into_iter().zip(parts(other)).map(lost).max().unwrap_or(0)
    }

    /// The least size that holds either.
    pub(super) fn hull(self, other: Self) -> Self {
        let (cpus, gpus) = (self.cpus.max(other.cpus), self.gpus.max(other.gpus));
        Self { cpus, memory_mb: self.memory_mb.max(other.memory_mb), gpus }
    }

    /// What is left beside `count` of `job`, which fit.
    fn without(self, count: u64, job: Self) -> Self {
        let [cpus, memory_mb, gpus] = job.parts().map(|part| part * count);
        let memory_mb = self.memory_mb - memory_mb;
        Self { cpus: self.cpus - cpus as u32, memory_mb, gpus: self.gpus - gpus as u32 }
    }
}

/// Nodes that are alike in all that packing sees. Its order is the order of filling them.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    ready: Timestamp,
    size: Size,
    /// Whether each list of `only_on` admits it. The request's own is first.
    admitted: Vec<bool>,
}

/// So many nodes of a kind, each with this much free.
type Bin<'a> = (&'a Kind, Size, u64);

/// For each of `sizes`, how many such jobs could run on the nodes `only_on` from `now`.
pub(super) fn places(
    nodes: &[Node],
    reservations: &[Reservation],
    only_on: &[String],
    sizes: &BTreeSet<Size>,
    now: Timestamp,
) -> BTreeMap<Size, Profile> {
    let mut lists = vec![only_on];
    let mut changes = BTreeMap::<Timestamp, Vec<_>>::from([(now, Vec::new())]);
    for Reservation { period, size, count, only_on } in reservations {
        let Some(period) = period.overlap(Period::new(now, Timestamp::MAX)) else { continue };
        let list = lists.iter().position(|known| *known == &**only_on).unwrap_or(lists.len());
        lists.extend((list == lists.len()).then_some(&only_on[..]));
        // Packed from the greatest: those with few nodes to choose from, then the large.
        let group = (!only_on.is_empty(), *size, list);
        changes.entry(period.since).or_default().push((group, i64::from(*count)));
        changes.entry(period.until).or_default().push((group, -i64::from(*count)));
    }
    let lists: Vec<BTreeSet<_>> = lists.iter().map(|list| list.iter().collect()).collect();
    let mut kinds = BTreeMap::<Kind, u64>::new();
    for node in nodes {
        let admitted = lists.iter().map(|it| it.is_empty() || it.contains(&node.name)).collect();
        let kind = Kind { ready: now + node.ready_in, size: node.size, admitted };
        changes.entry(kind.ready).or_default();
        *kinds.entry(kind).or_default() += 1;
    }
    let mut profiles: BTreeMap<_, _> = sizes.iter().map(|&it| (it, Profile::default())).collect();
    let mut running = BTreeMap::<_, i64>::new();
    let changes = Vec::from_iter(changes);
    // The last change stands alone, since what it leaves free is free for good.
    let (earlier, last) = changes.split_at(changes.len() - 1);
    let together = (changes.len() * kinds.len()).div_ceil(EFFORT).max(1);
    for stretch in earlier.chunks(together).chain([last]) {
        let (time, mut most) = (stretch[0].0, BTreeMap::<_, i64>::new());
        for (_, changes) in stretch {
            changes.iter().for_each(|&(group, count)| *running.entry(group).or_default() += count);
            running.retain(|_, count| *count > 0);
            for (&group, &count) in &running {
                most.entry(group).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
        }
        let mut bins: Vec<Bin> = kinds.iter().map(|(kind, &n)| (kind, kind.size, n)).collect();
        let mut is_overbooked = false;
        for (&(_, size, list), &count) in most.iter().rev() {
            let competes =
                |kind: &Kind| kind.admitted[0] && kind.admitted[list] && kind.size.holds(size) > 0;
            is_overbooked |=
                !pack(&mut bins, size, count as u64, list) && kinds.keys().any(competes);
        }
        bins.retain(|(kind, ..)| kind.admitted[0] && kind.ready <= time && !is_overbooked);
        for (&size, profile) in &mut profiles {
            profile.push(time, bins.iter().map(|&(_, free, nodes)| free.holds(size) * nodes).sum());
        }
    }
    profiles
}

/// First fit. Tells whether all found room.
fn pack(bins: &mut Vec<Bin>, job: Size, mut count: u64, list: usize) -> bool {
    let mut index = 0;
    while count > 0 && index < bins.len() {
        let (kind, free, nodes) = bins[index];
        let each = free.holds(job).min(count);
        if kind.admitted[list] && each > 0 {
            let filled = nodes.min(count / each);
            count -= filled * each;
            bins[index] = (kind, free.without(each, job), filled);
            if filled < nodes {
                bins.insert(index + 1, (kind, free, nodes - filled));
            }
        }
        index += 1;
    }
    count == 0
}

pub(super) fn with(size: Size, cpus: Option<u32>) -> Size {
    Size { cpus: cpus.unwrap_or(size.cpus).max(1), ..size }
}
