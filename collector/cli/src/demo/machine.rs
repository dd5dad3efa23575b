//! One simulated machine: its jobs, its meter, and the records that its ledger gives.

use std::collections::VecDeque;
use std::time::Duration;

use roost_model::power::Hindrance;
use roost_model::{
    AttemptId, Draw, Exit, Inputs, Job, Moment, NodeName, Period, Power, Quality, Record, Splitter,
    Timestamp,
};

use super::models::Model;
use super::users::{Work, checkpointed};

/// What a person at a desktop keeps busy.
const PERSONS_CORES: f64 = 1.2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Status {
    Up,
    Asleep,
    /// It went away without a word.
    Down,
    /// It went to sleep, and has not come back when called.
    Stuck,
}

struct Run {
    id: AttemptId,
    work: Work,
    during: Period,
    exit: Exit,
}

pub struct Machine {
    pub name: NodeName,
    pub model: &'static Model,
    pub status: Status,
    /// When it took on its status.
    pub since: Timestamp,
    /// It takes no job before this.
    pub closed_until: Timestamp,
    pub has_person: bool,
    /// Its finished sleeps.
    pub sleeps: Vec<Period>,
    /// What the collector has yet to acknowledge.
    pub spool: VecDeque<Record>,
    records: u64,
    attempts: u64,
    splitter: Splitter,
    metered: Timestamp,
    runs: Vec<Run>,
}

/// A simulated machine's own clock is the wall clock.
pub fn moment(time: Timestamp) -> Moment {
    Moment::ZERO + time.since(Timestamp::MIN)
}

impl Machine {
    pub fn new(name: NodeName, model: &'static Model, now: Timestamp) -> Self {
        Self {
            name,
            model,
            status: Status::Up,
            since: now,
            closed_until: now,
            has_person: false,
            sleeps: Vec::new(),
            spool: VecDeque::new(),
            records: 0,
            attempts: 0,
            splitter: Splitter::new(moment(now), now),
            metered: now,
            runs: Vec::new(),
        }
    }

    pub fn used_cores(&self) -> u32 {
        self.runs.iter().map(|run| run.work.job.cores).sum()
    }

    pub fn has_room_for(&self, job: &Job) -> bool {
        !self.has_person && self.used_cores() + job.cores <= self.model.cores
    }

    pub fn hindrances(&self) -> Vec<Hindrance> {
        let person = self.has_person.then(|| Hindrance::Person("sim-student on seat0".to_owned()));
        (!self.runs.is_empty()).then_some(Hindrance::Job).into_iter().chain(person).collect()
    }

    /// Starts an attempt, which is evicted after `evicted_after` if that is given.
    pub fn start(&mut self, work: Work, at: Timestamp, evicted_after: Option<Duration>) {
        self.attempts += 1;
        let (id, at) = (AttemptId(self.attempts), at.max(self.metered));
        self.splitter.start(id, format!("slot1_{}", self.runs.len() + 1), moment(at));
        self.splitter.describe(id, work.job.clone());
        self.splitter.detail(id, work.details.clone());
        let during = Period::new(at, at + evicted_after.unwrap_or(work.length));
        let exit = evicted_after.map_or(work.exit, |_| Exit::Interrupted);
        self.runs.push(Run { id, work, during, exit });
    }

    /// Meters the time up to `now`, if it is up. Gives what is left of the work evicted in it.
    pub fn advance(&mut self, now: Timestamp) -> Vec<Work> {
        if self.status != Status::Up || now <= self.metered {
            return Vec::new();
        }
        let interval = Period::new(self.metered, now);
        let mut busy = interval.length().mul_f64(if self.has_person { PERSONS_CORES } else { 0.0 });
        for Run { id, work, during, exit } in &self.runs {
            let cpu = |time: Duration| time.mul_f64(work.busy * f64::from(work.job.cores));
            let until = during.until.min(now);
            busy += cpu(until.since(during.since.max(interval.since)));
            self.splitter.note_cpu(*id, moment(until), cpu(until.since(during.since)));
            if during.until <= now {
                self.splitter.end(*id, moment(until), *exit);
            }
        }
        let (Model { idle, full_load, cores, quality, .. }, length) =
            (self.model, interval.length());
        let at_full_load = (busy / *cores).min(length);
        let total = *full_load * at_full_load + *idle * (length - at_full_load);
        let meter = "simulated".to_owned();
        let inputs = Inputs { meter, interval: length, busy, ..Inputs::default() };
        let (idle, quality) = ((*idle * length).min(total), *quality);
        self.record(now, Power::Awake(Draw { total, idle, gpus: Vec::new(), quality, inputs }));
        let ended = self.runs.extract_if(.., |run| run.during.until <= now);
        let left = |Run { work, during, .. }| {
            let length = work.length.saturating_sub(checkpointed(&work.job, during.length()));
            Work { length, ..work }
        };
        ended.filter(|run| run.exit == Exit::Interrupted).map(left).collect()
    }

    pub fn leave(&mut self, status: Status) {
        (self.status, self.since) = (status, self.metered);
    }

    /// Accounts for its time asleep, as an agent does on resuming. Time down stays unknown.
    pub fn resume(&mut self, now: Timestamp) {
        if matches!(self.status, Status::Asleep | Status::Stuck) {
            let slept = Period::new(self.metered, now);
            self.sleeps.push(slept);
            self.record(now, Power::Asleep(self.model.asleep * slept.length(), Quality::Modelled));
        }
        (self.status, self.since, self.metered) = (Status::Up, now, now);
    }

    fn record(&mut self, now: Timestamp, power: Power) {
        self.splitter.add(moment(self.metered)..moment(now), power);
        self.metered = now;
        for entry in self.splitter.settle(moment(now), self.model.cores) {
            self.records += 1;
            self.spool.push_back(Record { number: self.records, entry });
        }
    }
}
