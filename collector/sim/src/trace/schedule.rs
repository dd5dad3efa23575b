//! Schedules a trace on interchangeable processors, first come first served or with backfilling.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use roost_core::{Bound, FirstFit};

use super::Job;

/// How the queue is served: strictly in order, or with EASY backfilling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discipline {
    Fcfs,
    /// A later job may go first if, by the estimates, that does not delay the head of the queue.
    Easy,
}

/// When each job started, in the order of the jobs.
#[derive(Debug, Clone)]
pub struct Schedule<'a> {
    pub jobs: &'a [Job],
    pub cpus: u32,
    pub starts: Vec<Duration>,
}

impl<'a> Schedule<'a> {
    /// `jobs` are in order of submission, and none is wider than `cpus`. At one instant come all
    /// completions, then all arrivals, then one pass over the queue.
    pub fn new(jobs: &'a [Job], cpus: u32, discipline: Discipline) -> Self {
        let mut pool = Pool {
            jobs,
            free: cpus,
            starts: vec![Duration::ZERO; jobs.len()],
            queue: FirstFit::new(jobs.len()),
            head: 0,
            ends: BinaryHeap::new(),
            promised: BTreeMap::new(),
        };
        let mut arrived = 0;
        loop {
            let arrival = jobs.get(arrived).map(|job| job.submit);
            let end = pool.ends.peek().map(|&Reverse((end, _))| end);
            let Some(now) = arrival.into_iter().chain(end).min() else { break };
            pool.complete(now);
            while let Some(job) = jobs.get(arrived).filter(|job| job.submit <= now) {
                assert!(job.cpus <= cpus, "a job that is wider than the pool would never start");
                pool.queue.set(arrived, Some(Need { cpus: job.cpus, time: estimate(job) }));
                arrived += 1;
            }
            while let Some(head) = pool.head().filter(|&head| jobs[head].cpus <= pool.free) {
                pool.start(head, now);
            }
            if discipline == Discipline::Easy {
                pool.backfill(now);
            }
        }
        Self { jobs, cpus, starts: pool.starts }
    }

    /// Each job's time from its submission to its scheduled start, in the order of the jobs.
    pub fn waits(&self) -> impl Iterator<Item = Duration> {
        self.starts.iter().zip(self.jobs).map(|(&start, job)| start - job.submit)
    }

    /// Every job counts alike, whatever its size. With no jobs it is not a number.
    pub fn mean_wait_seconds(&self) -> f64 {
        self.waits().map(|wait| wait.as_secs_f64()).sum::<f64>() / self.jobs.len() as f64
    }

    /// From the first submission to the last completion.
    pub fn span(&self) -> Duration {
        let ends = self.starts.iter().zip(self.jobs).map(|(&start, job)| start + job.run);
        ends.max().zip(self.jobs.first()).map_or(Duration::ZERO, |(end, first)| end - first.submit)
    }

    /// The share of the processors' time over the span that jobs used, from 0 to 1.
    pub fn utilisation(&self) -> f64 {
        let used: f64 = self.jobs.iter().map(Job::core_seconds).sum();
        used / (f64::from(self.cpus) * self.span().as_secs_f64())
    }
}

/// A job with no estimate is taken to know its run time.
fn estimate(job: &Job) -> Duration {
    job.estimate.unwrap_or(job.run)
}

/// The fewest processors and the shortest estimate among some waiting jobs.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Need {
    cpus: u32,
    time: Duration,
}

impl Bound for Need {
    fn with(self, other: Self) -> Self {
        Self { cpus: self.cpus.min(other.cpus), time: self.time.min(other.time) }
    }
}

struct Pool<'a> {
    jobs: &'a [Job],
    free: u32,
    starts: Vec<Duration>,
    /// The waiting jobs, by their numbers. None is before `head`.
    queue: FirstFit<Need>,
    head: usize,
    ends: BinaryHeap<Reverse<(Duration, usize)>>,
    /// The processors of the running jobs, by their estimated ends.
    promised: BTreeMap<(Duration, usize), u32>,
}

impl Pool<'_> {
    fn head(&mut self) -> Option<usize> {
        self.head = self.queue.find(self.head, |_| true)?;
        Some(self.head)
    }

    fn start(&mut self, index: usize, now: Duration) {
        let job = &self.jobs[index];
        self.queue.set(index, None);
        (self.starts[index], self.free) = (now, self.free - job.cpus);
        self.ends.push(Reverse((now + job.run, index)));
        self.promised.insert((now + estimate(job), index), job.cpus);
    }

    fn complete(&mut self, now: Duration) {
        while let Some(&Reverse((_, index))) = self.ends.peek().filter(|end| end.0.0 <= now) {
            self.ends.pop();
            self.promised.remove(&(self.starts[index] + estimate(&self.jobs[index]), index));
            self.free += self.jobs[index].cpus;
        }
    }

    fn backfill(&mut self, now: Duration) {
        let Some(head) = self.head().filter(|_| self.free > 0) else { return };
        let (shadow, mut extra) = self.shadow(self.jobs[head].cpus, now);
        let (gap, mut after) = (shadow - now, head);
        while let Some(index) = self.queue.find(after + 1, |Need { cpus, time }| {
            cpus <= self.free && (time <= gap || cpus <= extra)
        }) {
            if estimate(&self.jobs[index]) > gap {
                extra -= self.jobs[index].cpus;
            }
            self.start(index, now);
            after = index;
        }
    }

    /// When `need` processors should be free, and how many more are free by then. A job that has
    /// outlived its estimate is expected to end at once.
    fn shadow(&self, need: u32, now: Duration) -> (Duration, u32) {
        let (mut shadow, mut free) = (now, self.free);
        for (&(end, _), &cpus) in &self.promised {
            if free >= need && end > shadow {
                break;
            }
            (shadow, free) = (end.max(now), free + cpus);
        }
        (shadow, free - need)
    }
}
