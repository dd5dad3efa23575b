//! An agent's process: the real ledger, journal, spool and resending, fed by a simulated machine.
//!
//! This stands in for the sampler and the uplink, which read `/proc` and sockets. Its estimate of
//! the time that it missed is perfect, so that the checker can ask for every microjoule.

use std::path::Path;
use std::time::Duration;

use roost_link::{AgentMessage, CollectorMessage, Hello};
use roost_model::{
    AttemptId, Draw, Energy, Exit, Inputs, Job, JobId, Moment, NodeFacts, Power, Quality, Splitter,
    StreamId, Watts,
};
use roost_worker::Clock;
use roost_worker::spool::{Journal, Resend, ResendError, Spool, SpoolError};
use serde::{Deserialize, Serialize};

use crate::machine::{CORES, IDLE_WATTS_PER_CORE, Machine};

#[derive(Clone, Serialize, Deserialize)]
struct Progress {
    clock: Clock,
    /// The last reading, in true time and by the node's own clock.
    read: (u64, Moment),
    running: Vec<AttemptId>,
}

/// What an agent found when it started.
pub struct Found {
    /// The true time of the checkpoint's last reading.
    pub read: Option<u64>,
    pub is_same_boot: bool,
}

enum Line {
    Greeting(StreamId, Duration),
    Sending(Resend),
}

pub struct Agent {
    pub spool: Spool,
    journal: Journal,
    ledger: Splitter,
    progress: Progress,
    booted: u64,
    line: Option<Line>,
}

impl Agent {
    pub fn start(
        folder: &Path,
        spool_bytes: u64,
        machine: &Machine,
        now: u64,
    ) -> Result<(Self, Found), SpoolError> {
        let mut spool = Spool::open(folder, spool_bytes)?;
        let booted = machine.booted.expect("the machine is on");
        let (mut clock, wall) = (Clock::of_boot(booted.to_string()), machine.wall_clock(now));
        let uptime = Duration::from_micros(now - booted);
        let saved: Option<(Progress, Splitter)> = spool.checkpoint()?;
        let found = Found {
            read: saved.as_ref().map(|(progress, _)| progress.read.0),
            is_same_boot: saved.as_ref().is_some_and(|(saved, _)| clock.is_same_boot(&saved.clock)),
        };
        let afresh =
            |clock: Clock| Progress { read: (now, clock.at(uptime)), clock, running: vec![] };
        let (progress, ledger) = match saved {
            None => (afresh(clock.clone()), Splitter::new(clock.at(uptime), wall)),
            Some(saved) if found.is_same_boot => saved,
            Some((saved, mut ledger)) => {
                clock = clock.after(&saved.clock, saved.read.1, wall - uptime, &mut ledger);
                saved.running.iter().for_each(|&id| ledger.end(id, saved.read.1, Exit::Lost));
                (afresh(clock), ledger)
            }
        };
        let mut agent =
            Self { spool, journal: Journal::default(), ledger, progress, booted, line: None };
        agent.read(machine, now, Quality::Modelled);
        Ok((agent, found))
    }

    pub fn last_read(&self) -> u64 {
        self.progress.read.0
    }

    fn uptime(&self, now: u64) -> Duration {
        Duration::from_micros(now - self.booted)
    }

    fn moment(&self, now: u64) -> Moment {
        self.progress.clock.at(self.uptime(now))
    }

    pub fn read(&mut self, machine: &Machine, now: u64, quality: Quality) {
        let (during, moment) = (self.last_read()..now, self.moment(now));
        self.ledger.set_clock(moment, machine.wall_clock(now));
        self.progress.running.clear();
        for run in machine.runs.iter().filter(|run| run.during.end > during.start) {
            let (id, until) = (AttemptId(run.id), run.during.end.min(now));
            self.ledger.start(id, "slot1".into(), self.moment(run.during.start));
            self.ledger.describe(id, job(run.id, run.cores));
            let cpu = Duration::from_micros(run.busy_cores * (until - run.during.start));
            self.ledger.note_cpu(id, self.moment(until), cpu);
            match run.exit {
                Some(exit) => self.ledger.end(id, self.moment(until), exit),
                None => self.progress.running.push(id),
            }
        }
        let energy = |microjoules: u64| Energy::from_microjoules(microjoules.into());
        let (length, busy) = (during.end - during.start, machine.busy(&during));
        let (interval, busy) = (Duration::from_micros(length), Duration::from_micros(busy));
        let draw = Draw {
            total: energy(machine.energy(&during)),
            idle: energy(CORES * IDLE_WATTS_PER_CORE * length),
            gpus: vec![],
            quality,
            inputs: Inputs { interval, busy, ..Inputs::default() },
        };
        self.ledger.add(self.progress.read.1..moment, Power::Awake(draw));
        self.progress.read = (now, moment);
    }

    /// Settles the intervals that ended by `until`.
    pub fn settle(&mut self, until: u64) {
        let until = self.moment(until.max(self.booted));
        self.journal.add(self.ledger.settle(until, CORES as u32));
    }

    pub fn save(&mut self) -> Result<(), SpoolError> {
        let checkpoint = |ledger: &Splitter| serde_json::to_string(&(&self.progress, ledger));
        self.journal.save(&mut self.spool, &mut self.ledger, &self.progress.clock, checkpoint)
    }

    pub fn greet(&mut self, machine: &Machine, now: u64) -> AgentMessage {
        let stream = self.spool.stream();
        self.line = Some(Line::Greeting(stream, self.uptime(now)));
        AgentMessage::Hello(Hello { stream, facts: facts(), now: machine.wall_clock(now) })
    }

    pub fn hear(&mut self, message: CollectorMessage, now: u64) -> Result<(), ResendError> {
        let uptime = self.uptime(now);
        match (&mut self.line, message) {
            (&mut Some(Line::Greeting(stream, asked)), CollectorMessage::Welcome(welcome)) => {
                let resend = Resend::begin(&mut self.spool, stream, &welcome, asked..uptime)?;
                self.line = Some(Line::Sending(resend));
                Ok(())
            }
            (Some(Line::Sending(resend)), CollectorMessage::Stored(number)) => {
                resend.acknowledged(&mut self.spool, number, uptime)
            }
            (_, message) => panic!("{message:?} came out of turn"),
        }
    }

    pub fn say(&mut self, now: u64) -> Result<Option<AgentMessage>, ResendError> {
        let uptime = self.uptime(now);
        let Some(Line::Sending(resend)) = &mut self.line else { return Ok(None) };
        Ok(resend.next(&mut self.spool, uptime)?.map(AgentMessage::Records))
    }
}

pub fn job(id: u64, cores: u64) -> Job {
    Job {
        schedd: "submit".into(),
        id: JobId { cluster: id as u32, proc: 0 },
        submitted: None,
        user: format!("user{}", id % 3),
        group: None,
        cores: cores as u32,
        gpus: vec![],
    }
}

fn facts() -> NodeFacts {
    NodeFacts {
        agent_version: "simulated".into(),
        machine: None,
        hardware: "simulated".into(),
        cores: CORES as u32,
        kflops: None,
        full_load: Watts::whole(260),
        interfaces: vec![],
        interval: Duration::from_secs(10),
        hs23: None,
    }
}
