//! The replay that every policy shares: nodes that sleep and wake, and a strict queue of jobs.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use roost_model::Watts;

use super::usage::{DAY, Usage};
use crate::trace::Job;

/// Decides which nodes sleep and wake. The [`Cluster`] shows it nothing of the future.
pub(super) trait Governor {
    /// Called after all that happens at one instant. Gives the next time at which it wants a turn.
    fn act(&mut self, cluster: &mut Cluster<'_>) -> Option<Duration>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Power {
    Up,
    GoingDown { alarm: Option<Duration> },
    Asleep { since: Duration },
    Starting,
}

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub power: Power,
    pub free: u32,
    /// `None` while it is not up, has a job, or is claimed by the job at the head of the queue.
    pub idle_since: Option<Duration>,
    /// When `power` next changes by itself.
    due: Option<Duration>,
    /// In the last day.
    sleeps: VecDeque<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Release { node: usize, cores: u32 },
    Due { node: usize },
}

pub(super) struct Cluster<'a> {
    jobs: &'a [Job],
    machines: Machines,
    now: Duration,
    nodes: Vec<Node>,
    events: BinaryHeap<Reverse<(Duration, Event)>>,
    /// The numbers of the jobs that wait.
    queue: Range<usize>,
    queued_cores: u64,
    started_cores: u64,
    /// The nodes that are up and have room, by their free cores.
    room: BTreeSet<(u32, usize)>,
    free_cores: u64,
    asleep: BTreeSet<usize>,
    starting: u64,
    touched: Vec<usize>,
    usage: Usage,
}

impl<'a> Cluster<'a> {
    /// Every node is up at the start of `span`.
    pub fn new(jobs: &'a [Job], machines: Machines, span: Range<Duration>) -> Self {
        let (free, count) = (machines.cores, machines.nodes as usize);
        let (idle_since, due, sleeps) = Default::default();
        Self {
            jobs,
            machines,
            now: span.start,
            nodes: vec![Node { power: Power::Up, free, idle_since, due, sleeps }; count],
            events: BinaryHeap::new(),
            queue: 0..0,
            queued_cores: 0,
            started_cores: 0,
            room: (0..count).map(|node| (free, node)).collect(),
            free_cores: u64::from(free) * count as u64,
            asleep: BTreeSet::new(),
            starting: 0,
            touched: (0..count).collect(),
            usage: Usage::over(span),
        }
    }

    pub fn run(mut self, governor: &mut impl Governor) -> Usage {
        loop {
            self.step();
            if self.queue.start == self.jobs.len() && self.now >= self.usage.end {
                break;
            }
            let turn = governor.act(&mut self);
            let arrival = self.jobs.get(self.queue.end).map(|job| job.submit);
            let event = self.events.peek().map(|&Reverse((at, _))| at);
            let next = [turn, arrival, event].into_iter().flatten().min();
            self.now = next.expect("a governor wakes nodes for the jobs that wait");
        }
        for node in &self.nodes {
            if let Power::Asleep { since } = node.power {
                self.usage.add_sleep(since..self.now, 1);
            }
        }
        self.usage
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes whose power or jobs have changed since the last call, some more than once.
    pub fn take_touched(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.touched)
    }

    /// The cores that the queue needs beyond those it has claimed, and since when its head waits.
    pub fn demand(&self) -> Option<(u64, Duration)> {
        let head = self.jobs[self.queue.clone()].first()?;
        Some((self.queued_cores - self.free_cores, head.submit))
    }

    /// The cores of the queued jobs that have waited for less than `wait`.
    pub fn cores_queued_within(&self, wait: Duration) -> u64 {
        let newest_first = self.jobs[self.queue.clone()].iter().rev();
        let recent = newest_first.take_while(|job| self.now < job.submit + wait);
        recent.map(|job| u64::from(job.cpus)).sum()
    }

    /// The cores of all the jobs that have started.
    pub fn started_cores(&self) -> u64 {
        self.started_cores
    }

    pub fn starting_cores(&self) -> u64 {
        self.starting * u64::from(self.machines.cores)
    }

    pub fn first_asleep(&self) -> Option<usize> {
        self.asleep.first().copied()
    }

    /// With `alarm`, it starts again by itself then.
    pub fn sleep(&mut self, index: usize, alarm: Option<Duration>) {
        let (node, now) = (&mut self.nodes[index], self.now);
        assert!(node.idle_since.take().is_some(), "only an idle node is put to sleep");
        self.room.remove(&(node.free, index));
        self.free_cores -= u64::from(node.free);
        node.sleeps.retain(|&at| now - at < DAY);
        node.sleeps.push_back(now);
        self.usage.sleeps += 1;
        self.usage.worst_node_day = self.usage.worst_node_day.max(Some(node.sleeps.len() as u32));
        self.enter(index, Power::GoingDown { alarm }, Some(now + self.machines.sleep_time));
    }

    /// It does nothing to a node that is not all the way down.
    pub fn wake(&mut self, index: usize) {
        if let Power::Asleep { since } = self.nodes[index].power {
            self.usage.add_sleep(since..self.now, 1);
            self.asleep.remove(&index);
            self.starting += 1;
            self.enter(index, Power::Starting, Some(self.now + self.machines.wake_time));
        }
    }

    fn enter(&mut self, node: usize, power: Power, due: Option<Duration>) {
        (self.nodes[node].power, self.nodes[node].due) = (power, due);
        self.events.extend(due.map(|at| Reverse((at, Event::Due { node }))));
        self.touched.push(node);
    }

    /// Completions come first, then arrivals, and then the jobs that fit start in order.
    fn step(&mut self) {
        let (now, was_blocked) = (self.now, !self.queue.is_empty());
        while let Some(&Reverse((_, event))) = self.events.peek().filter(|next| next.0.0 <= now) {
            self.events.pop();
            match event {
                Event::Release { node, cores } => {
                    self.set_free(node, self.nodes[node].free + cores)
                }
                Event::Due { node } if self.nodes[node].due == Some(now) => self.move_on(node),
                Event::Due { .. } => {}
            }
        }
        while let Some(job) = self.jobs.get(self.queue.end).filter(|job| job.submit <= now) {
            self.queued_cores += u64::from(job.cpus);
            self.queue.end += 1;
        }
        let jobs = self.jobs;
        while let Some(job) = jobs[self.queue.clone()].first()
            && u64::from(job.cpus) <= self.free_cores
        {
            self.start(job);
        }
        let (is_blocked, cores) = (!self.queue.is_empty(), self.machines.cores);
        if is_blocked != was_blocked {
            self.touched.extend(self.room.range((cores, 0)..).map(|&(_, node)| node));
        }
        for &index in &self.touched {
            let node = &mut self.nodes[index];
            let is_idle = node.power == Power::Up && node.free == cores && !is_blocked;
            node.idle_since = node.idle_since.or(Some(now)).filter(|_| is_idle);
        }
    }

    fn move_on(&mut self, index: usize) {
        match self.nodes[index].power {
            Power::GoingDown { alarm } => {
                self.asleep.insert(index);
                let alarm = alarm.map(|alarm| alarm.max(self.now));
                self.enter(index, Power::Asleep { since: self.now }, alarm);
            }
            Power::Asleep { .. } => self.wake(index),
            Power::Starting | Power::Up => {
                (self.starting, self.nodes[index].free) = (self.starting - 1, 0);
                self.enter(index, Power::Up, None);
                self.set_free(index, self.machines.cores);
            }
        }
    }

    /// A job takes the tightest node that holds its remaining cores, else the emptiest, and so on.
    fn start(&mut self, job: &Job) {
        let (end, mut left) = (self.now + job.run, job.cpus);
        while left > 0 {
            let most = self.room.last().map_or(0, |&(free, _)| free);
            let &(free, node) =
                self.room.range((left.min(most), 0)..).next().expect("the job's cores are free");
            let cores = free.min(left);
            self.set_free(node, free - cores);
            self.events.push(Reverse((end, Event::Release { node, cores })));
            left -= cores;
        }
        self.queue.start += 1;
        self.queued_cores -= u64::from(job.cpus);
        self.started_cores += u64::from(job.cpus);
        self.usage.waited += self.now - job.submit;
        self.usage.end = self.usage.end.max(end);
    }

    fn set_free(&mut self, node: usize, free: u32) {
        let before = std::mem::replace(&mut self.nodes[node].free, free);
        self.room.remove(&(before, node));
        self.room.extend((free > 0).then_some((free, node)));
        self.free_cores = self.free_cores + u64::from(free) - u64::from(before);
        self.touched.push(node);
    }
}

/// A pool of equal nodes, whose draw is linear in their busy cores.
#[derive(Debug, Clone, Copy)]
pub struct Machines {
    pub nodes: u32,
    pub cores: u32,
    /// Also drawn while a node wakes or goes to sleep.
    pub idle: Watts,
    pub full: Watts,
    pub asleep: Watts,
    pub wake_time: Duration,
    pub sleep_time: Duration,
}
