//! Traces of real jobs, and their replay.

mod attempts;
mod curve;
mod kind;
pub mod power;
mod schedule;
pub mod swf;

use std::io::{self, Read};
use std::time::Duration;

use roost_condor::past::{Options, ReadError, Reader, SpillError};
use roost_model::Timestamp;

pub use attempts::Attempts;
pub use curve::Curve;
pub use kind::{Kind, sniff};
pub use schedule::{Discipline, Schedule};

/// Some 1.3 GB of memory. The largest public traces have a few million jobs.
pub const MAX_JOBS: usize = 20_000_000;

/// One run. Its times count from the trace's zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Job {
    pub submit: Duration,
    /// As recorded, or zero.
    pub wait: Duration,
    /// Never zero.
    pub run: Duration,
    /// Never zero.
    pub cpus: u32,
    /// The time that its owner asked for, which it may have outlived.
    pub estimate: Option<Duration>,
    pub user: Option<u32>,
}

impl Job {
    pub fn recorded_start(&self) -> Duration {
        self.submit + self.wait
    }

    pub fn core_seconds(&self) -> f64 {
        self.run.as_secs_f64() * f64::from(self.cpus)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trace {
    /// By submission, and then in the file's order.
    pub jobs: Vec<Job>,
    /// Records that are not among the jobs, for the reasons that the warnings give.
    pub skipped: u64,
    /// The size of the pool, if the trace states it.
    pub cpus: Option<u32>,
    /// The date of its time zero, if known.
    pub zero: Option<Timestamp>,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("{0}: cannot read it: {1}")]
    Io(String, io::Error),
    #[error(transparent)]
    Condor(#[from] ReadError),
    #[error(transparent)]
    Spill(#[from] SpillError),
    #[error("{0}: neither the Standard Workload Format nor an HTCondor history or event log")]
    UnknownKind(String),
    #[error("{0}:{1}: this line is longer than the limit of {max} bytes", max = swf::MAX_LINE_BYTES)]
    LineTooLong(String, u64),
    #[error("{0}: more than the limit of {MAX_JOBS} jobs")]
    TooManyJobs(String),
}

/// Reads SWF or HTCondor's records, gzipped or not. `name` is for messages.
pub fn read(name: &str, source: impl Read) -> Result<Trace, TraceError> {
    match sniff(source).map_err(|error| TraceError::Io(name.to_owned(), error))? {
        (Kind::Swf, text) => swf::read(name, text),
        (Kind::Condor, text) => {
            let mut reader =
                Reader::new(Options { zone: jiff::tz::TimeZone::system(), year: None });
            reader.read(name, text, drop)?;
            let left_out = reader.left_out();
            let mut trace = attempts::of_reader(reader)?;
            trace.skip(left_out, "damaged, or of jobs that never ran on a worker");
            Ok(trace)
        }
        (Kind::Other, _) => Err(TraceError::UnknownKind(name.to_owned())),
    }
}

impl Trace {
    /// Skips the jobs that a pool of `cpus` could never start.
    pub fn keep_within(&mut self, cpus: u32) {
        let before = self.jobs.len();
        self.jobs.retain(|job| job.cpus <= cpus);
        self.skip((before - self.jobs.len()) as u64, &format!("wider than {cpus} CPUs"));
    }

    pub fn core_seconds(&self) -> f64 {
        self.jobs.iter().map(Job::core_seconds).sum()
    }

    fn skip(&mut self, count: u64, why: &str) {
        if count > 0 {
            self.skipped += count;
            self.warnings.push(format!("records skipped as {why}: {count}"));
        }
    }
}
