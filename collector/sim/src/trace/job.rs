//! The jobs of a trace, whatever format they were read from.

use std::io;
use std::time::Duration;

use roost_condor::past::{ReadError, SpillError};
use roost_model::Timestamp;

/// A record is about a hundred bytes.
pub(super) const MAX_LINE_BYTES: usize = 64 << 10;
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
    pub(crate) fn recorded_start(&self) -> Duration {
        self.submit + self.wait
    }

    /// Its true run time, not its estimate, times its processors.
    pub fn core_seconds(&self) -> f64 {
        self.run.as_secs_f64() * f64::from(self.cpus)
    }
}

/// The jobs to replay, and what was left out.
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

impl Trace {
    /// Skips the jobs that a pool of `cpus` could never start.
    pub fn keep_within(&mut self, cpus: u32) {
        let before = self.jobs.len();
        self.jobs.retain(|job| job.cpus <= cpus);
        self.skip((before - self.jobs.len()) as u64, &format!("wider than {cpus} CPUs"));
    }

    /// The work of all its jobs, by their true run times.
    pub fn core_seconds(&self) -> f64 {
        self.jobs.iter().map(Job::core_seconds).sum()
    }

    pub(super) fn skip(&mut self, count: u64, why: &str) {
        if count > 0 {
            self.skipped += count;
            self.warnings.push(format!("records skipped as {why}: {count}"));
        }
    }
}

/// Why a trace could not be read. The strings name the input.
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
    #[error("{0}:{1}: this line is longer than the limit of {max} bytes", max = MAX_LINE_BYTES)]
    LineTooLong(String, u64),
    #[error("{0}: more than the limit of {MAX_JOBS} jobs")]
    TooManyJobs(String),
}
