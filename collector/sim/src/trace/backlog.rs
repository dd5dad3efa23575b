//! A queue in which the next job that could backfill is found without looking at all the others.

use std::time::Duration;

/// The fewest processors and the shortest estimate among some waiting jobs.
type Least = Option<(u32, Duration)>;

/// A binary tree over the jobs' numbers. Node n's children are 2n and 2n + 1.
pub(super) struct Backlog {
    least: Vec<Least>,
    leaves: usize,
    head: Option<usize>,
}

impl Backlog {
    pub fn new(jobs: usize) -> Self {
        let leaves = jobs.next_power_of_two();
        Self { least: vec![None; 2 * leaves], leaves, head: None }
    }

    pub fn head(&self) -> Option<usize> {
        self.head
    }

    /// Jobs are added in the order of their numbers.
    pub fn add(&mut self, job: usize, cpus: u32, estimate: Duration) {
        self.head.get_or_insert(job);
        self.set(job, Some((cpus, estimate)));
    }

    pub fn remove(&mut self, job: usize) {
        self.set(job, None);
        if self.head == Some(job) {
            self.head = self.next_after(job, |_, _| true);
        }
    }

    /// The first job after `job` that `fits`, which must also hold for any smaller or shorter job.
    pub fn next_after(&self, job: usize, fits: impl Fn(u32, Duration) -> bool) -> Option<usize> {
        let may_hold = |at: usize| self.least[at].is_some_and(|(cpus, time)| fits(cpus, time));
        if !may_hold(1) {
            return None;
        }
        let mut at = self.leaves + job;
        loop {
            // On to the subtree that lies just to the right of this one.
            at >>= at.trailing_ones();
            if at == 0 {
                return None;
            }
            at += 1;
            while may_hold(at) {
                if at >= self.leaves {
                    return Some(at - self.leaves);
                }
                at *= 2;
            }
        }
    }

    fn set(&mut self, job: usize, mut least: Least) {
        let mut at = self.leaves + job;
        while std::mem::replace(&mut self.least[at], least) != least && at > 1 {
            least = match (least, self.least[at ^ 1]) {
                (Some(one), Some(other)) => Some((one.0.min(other.0), one.1.min(other.1))),
                (one, other) => one.or(other),
            };
            at /= 2;
        }
    }
}
