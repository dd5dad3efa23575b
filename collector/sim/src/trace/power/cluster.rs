//! The replay that every policy shares: nodes that sleep and wake, and a strict queue of jobs.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ops::Range;
use std::time::Duration;

use super::Machines;
use super::bill::DAY;
use super::node::{Node, Pace, Power};
use super::usage::Usage;
use crate::trace::Job;

/// Decides which nodes sleep and wake. The [`Cluster`] shows it nothing of the future.
pub(super) trait Governor {
    /// Called after all that happens at one instant. Gives the next time at which it wants a turn.
    fn act(&mut self, cluster: &mut Cluster<'_>) -> Option<Duration>;

    /// Whether the jobs that are left can never end.
    fn gives_up(&mut self, _: &Cluster<'_>) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Release { node: usize },
    Due { node: usize },
}

pub(super) struct Cluster<'a> {
    jobs: &'a [Job],
    machines: &'a Machines,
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
    starting_cores: u64,
    /// The jobs' parts that have started and not ended.
    running: usize,
    touched: Vec<usize>,
    usage: Usage,
}

impl<'a> Cluster<'a> {
    /// Every node is up at `now`.
    pub fn new(jobs: &'a [Job], machines: &'a Machines, now: Duration, usage: Usage) -> Self {
        let nodes = machines.kinds.iter().enumerate().flat_map(|(at, kind)| {
            std::iter::repeat_n(Node::new(at, kind.cores, now), kind.nodes as usize)
        });
        let mut cluster = Self {
            jobs,
            machines,
            now,
            nodes: nodes.collect(),
            events: BinaryHeap::new(),
            queue: 0..0,
            queued_cores: 0,
            started_cores: 0,
            room: BTreeSet::new(),
            free_cores: 0,
            asleep: BTreeSet::new(),
            starting_cores: 0,
            running: 0,
            touched: Vec::new(),
            usage,
        };
        (0..cluster.nodes.len()).for_each(|node| cluster.changed(node));
        cluster
    }

    /// `None` if the governor gives up.
    pub fn run(mut self, governor: &mut impl Governor) -> Option<Usage> {
        loop {
            self.step();
            if self.queue.start == self.jobs.len() && self.running == 0 {
                break;
            }
            if governor.gives_up(&self) {
                return None;
            }
            let turn = governor.act(&mut self);
            let arrival = self.jobs.get(self.queue.end).map(|job| job.submit);
            let event = self.events.peek().map(|&Reverse((at, _))| at);
            let next = [turn, arrival, event].into_iter().flatten().min();
            self.now = next.expect("a governor wakes nodes for the jobs that wait");
            self.usage.bill.advance(self.now);
        }
        self.usage.end = self.now;
        for node in &self.nodes {
            if let Power::Asleep { since } = node.power {
                self.usage.add_sleep(node.kind, since..self.now, 1);
            }
        }
        Some(self.usage)
    }

    /// Whether there are jobs to run, and none is getting on.
    pub fn is_stalled(&self) -> bool {
        self.usage.working == 0 && (self.running > 0 || !self.queue.is_empty())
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
        Some((self.queued_cores.saturating_sub(self.free_cores), head.submit))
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
        self.starting_cores
    }

    pub fn first_asleep(&self) -> Option<usize> {
        self.asleep.first().copied()
    }

    /// With `alarm`, it starts again by itself then.
    pub fn sleep(&mut self, index: usize, alarm: Option<Duration>) {
        let (node, now) = (&mut self.nodes[index], self.now);
        assert!(node.idle_since.take().is_some(), "only an idle node is put to sleep");
        node.sleeps.retain(|&at| now - at < DAY);
        node.sleeps.push_back(now);
        self.usage.sleeps += 1;
        self.usage.worst_node_day = self.usage.worst_node_day.max(Some(node.sleeps.len() as u32));
        self.enter(index, Power::GoingDown { alarm }, Some(now + self.machines.sleep_time));
    }

    /// It does nothing to a node that is not all the way down.
    pub fn wake(&mut self, index: usize) {
        if let Power::Asleep { since } = self.nodes[index].power {
            self.usage.add_sleep(self.nodes[index].kind, since..self.now, 1);
            self.asleep.remove(&index);
            self.starting_cores += u64::from(self.nodes[index].cores);
            self.enter(index, Power::Starting, Some(self.now + self.machines.wake_time));
        }
    }

    /// Jobs that it lets in start a microsecond later, so the governor has one turn at an instant.
    pub fn set_pace(&mut self, node: usize, pace: Pace) {
        let is_same_speed = self.nodes[node].pace.speed == pace.speed;
        self.nodes[node].set_pace(pace, self.now);
        let ends = self.nodes[node].parts.iter().filter_map(|it| it.end.filter(|_| !is_same_speed));
        let times = ends.chain([self.now + Duration::from_micros(1)]);
        self.events.extend(times.map(|at| Reverse((at, Event::Release { node }))));
        self.changed(node);
    }

    fn enter(&mut self, node: usize, power: Power, due: Option<Duration>) {
        (self.nodes[node].power, self.nodes[node].due) = (power, due);
        self.events.extend(due.map(|at| Reverse((at, Event::Due { node }))));
        self.changed(node);
    }

    /// Completions come first, then arrivals, and then the jobs that fit start in order.
    fn step(&mut self) {
        let (now, was_blocked) = (self.now, !self.queue.is_empty());
        while let Some(&Reverse((_, event))) = self.events.peek().filter(|next| next.0.0 <= now) {
            self.events.pop();
            match event {
                Event::Release { node } if self.nodes[node].release(now) => {
                    self.running -= 1;
                    self.changed(node);
                }
                Event::Due { node } if self.nodes[node].due == Some(now) => self.move_on(node),
                Event::Release { .. } | Event::Due { .. } => {}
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
        let is_blocked = !self.queue.is_empty();
        if is_blocked != was_blocked {
            let cores = self.machines.kinds.iter().map(|kind| kind.cores).min().unwrap_or(0);
            self.touched.extend(self.room.range((cores, 0)..).map(|&(_, node)| node));
        }
        for &index in &self.touched {
            let node = &mut self.nodes[index];
            let is_claimed = is_blocked && !node.pace.is_closed;
            let is_idle = node.power == Power::Up && node.free == node.cores && !is_claimed;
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
                self.starting_cores -= u64::from(self.nodes[index].cores);
                self.enter(index, Power::Up, None);
            }
        }
    }

    /// A job takes the tightest node that holds its remaining cores, else the emptiest, and so on.
    fn start(&mut self, job: &Job) {
        let mut left = job.cpus;
        while left > 0 {
            let most = self.room.last().map_or(0, |&(free, _)| free);
            let &(free, node) =
                self.room.range((left.min(most), 0)..).next().expect("the job's cores are free");
            let cores = free.min(left);
            let end = self.nodes[node].start(cores, job.run, self.now);
            self.events.push(Reverse((end, Event::Release { node })));
            self.running += 1;
            self.changed(node);
            left -= cores;
        }
        self.queue.start += 1;
        self.queued_cores -= u64::from(job.cpus);
        self.started_cores += u64::from(job.cpus);
        self.usage.waited += self.now - job.submit;
    }

    /// Follows any change in a node's power, jobs or pace.
    fn changed(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        node.count(&self.machines.kinds[node.kind], &mut self.usage, self.now);
        let offered = if node.power == Power::Up && !node.pace.is_closed { node.free } else { 0 };
        let before = std::mem::replace(&mut node.offered, offered);
        if before != offered {
            self.room.remove(&(before, index));
            self.room.extend((offered > 0).then_some((offered, index)));
            self.free_cores = self.free_cores + u64::from(offered) - u64::from(before);
        }
        self.touched.push(index);
    }
}
