//! What truly happens on a worker. It uses none of Roost's arithmetic.
//!
//! Times are microseconds since the simulation began, and energy is microjoules.

use std::ops::Range;

use fastrand::Rng;
use roost_model::{Exit, Timestamp};

pub const CORES: u64 = 8;
pub const IDLE_WATTS_PER_CORE: u64 = 10;
const WATTS_PER_BUSY_CORE: u64 = 20;
/// Kept busy by something that is no job.
const OTHER_CORES: u64 = 1;
pub const SECOND: u64 = 1_000_000;
/// Ten minutes before a month ends.
pub const START: Timestamp = Timestamp::from_seconds(1_793_490_600);

pub fn true_time(now: u64) -> Timestamp {
    Timestamp::from_micros(START.micros() + now as i64)
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

#[derive(Debug)]
pub struct Run {
    pub id: u64,
    /// It ends at `u64::MAX` while it runs.
    pub during: Range<u64>,
    pub exit: Option<Exit>,
    pub cores: u64,
    pub busy_cores: u64,
}

impl Run {
    pub fn watts(&self) -> u64 {
        self.cores * IDLE_WATTS_PER_CORE + self.busy_cores * WATTS_PER_BUSY_CORE
    }
}

#[derive(Debug, Default)]
pub struct Machine {
    /// `None` while it is off.
    pub booted: Option<u64>,
    /// Its wall clock less the true time.
    pub clock_error: i64,
    pub runs: Vec<Run>,
}

impl Machine {
    pub fn wall_clock(&self, now: u64) -> Timestamp {
        Timestamp::from_micros(true_time(now).micros() + self.clock_error)
    }

    pub fn busy(&self, during: &Range<u64>) -> u64 {
        let jobs = self.runs.iter().map(|run| run.busy_cores * overlap(&run.during, during));
        OTHER_CORES * (during.end - during.start) + jobs.sum::<u64>()
    }

    pub fn energy(&self, during: &Range<u64>) -> u64 {
        CORES * IDLE_WATTS_PER_CORE * (during.end - during.start)
            + WATTS_PER_BUSY_CORE * self.busy(during)
    }

    /// May start or end a job at `now`. `id` is unique in the pool.
    pub fn live(&mut self, now: u64, id: u64, random: &mut Rng) {
        let mut running: Vec<_> = self.runs.iter_mut().filter(|run| run.exit.is_none()).collect();
        let (free, cores) =
            (CORES - running.iter().map(|run| run.cores).sum::<u64>(), random.u64(1..=3));
        match random.u8(..8) {
            0 | 1 if cores <= free && self.booted.is_some() => {
                let (during, busy_cores) = (now..u64::MAX, random.u64(..=cores));
                self.runs.push(Run { id, during, exit: None, cores, busy_cores });
            }
            2 if !running.is_empty() => {
                let exit = [Exit::Code(0), Exit::Signal(11), Exit::Interrupted][random.usize(..3)];
                let run = running.swap_remove(random.usize(..running.len()));
                (run.during.end, run.exit) = (now, Some(exit));
            }
            _ => {}
        }
    }

    pub fn end_all(&mut self, now: u64, exit: Exit) {
        for run in self.runs.iter_mut().filter(|run| run.exit.is_none()) {
            (run.during.end, run.exit) = (now, Some(exit));
        }
    }
}
