//! Reads past attempts from HTCondor's event logs and history files.
//!
//! A [`Reader`] takes any number of inputs, of any kinds and in any order, and counts an attempt
//! once where they overlap. It reads job event logs as text, XML or JSON; history, epoch history
//! and startd history files; and the output of `condor_history` with `-long`, `-json`, `-jsonl` or
//! `-xml`. Each may be gzipped, in UTF-8 or UTF-16, with either line ending.
//!
//! An attempt lasts from the start of the job's process until the schedd, or in a startd's history
//! the startd, closed it.

mod clock;
mod event;
mod event_log;
mod folder;
mod input;
mod job;
mod job_ad;
mod judge;
mod merge;
mod reader;
mod record;
pub mod remote;
mod run;
mod sighting;
mod sorter;
mod stream;
mod syntax;
mod threads;
mod warning;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Exit, Footprint, JobId, Outcome, Timestamp};

pub use folder::Folder;
pub use input::{MAX_RECORD_BYTES, unpack};
pub use reader::Reader;
pub use sorter::{Batch, Sorter, SpillError, Unsorted};
pub use stream::{MAX_PREAMBLE_BYTES, MAX_UNPACK_RATIO};
pub use threads::Turn;
pub use warning::{MAX_WARNINGS_PER_FILE, Warning};

/// How to read an event log's dates. History files need neither.
#[derive(Debug, Clone)]
pub struct Options {
    /// The zone of dates that are not marked as UTC.
    pub zone: jiff::tz::TimeZone,
    /// The year of each file's first event, where the file itself does not show it.
    ///
    /// The default, which a warning states, is the latest that puts no event after the file was
    /// last changed, or for a stream after now.
    pub year: Option<i16>,
}

/// Whose job an attempt ran. What the files do not say is `None`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastJob {
    /// The schedd's name. From event logs alone, the submit host's name or `address:port`.
    pub schedd: Option<Arc<str>>,
    pub id: JobId,
    pub submitted: Option<Timestamp>,
    /// HTCondor's `User`, else `Owner`. Event logs seldom have either.
    pub user: Option<Arc<str>>,
    pub group: Option<Arc<str>>,
    pub project: Option<Arc<str>>,
    pub group_user: Option<Arc<str>>,
}

/// One run of a job, as HTCondor's own records give it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastAttempt {
    pub job: PastJob,
    /// Counts from 1, and skips the attempts that HTCondor counted and no file shows.
    pub number: u32,
    /// Which node of a parallel job it is. The nodes of one run have one number and one outcome.
    pub rank: Option<u32>,
    pub node: Option<Arc<str>>,
    /// The startd's `address:port`.
    pub address: Option<Arc<str>>,
    /// The slot's name without its host.
    pub slot: Option<Arc<str>>,
    pub start: Timestamp,
    /// `None` while it runs, and for a lost attempt whose end nothing recorded.
    pub end: Option<Timestamp>,
    pub outcome: Outcome,
    /// False where the files show that the attempt was interrupted, but not why.
    pub outcome_is_certain: bool,
    /// It completed, and its job was to run again all the same.
    pub is_retried: bool,
    pub requested_cores: Option<u32>,
    pub provisioned_cores: Option<u32>,
    pub gpus: Option<u32>,
    /// Its request for GPUs is an expression, so it may have held some even if `gpus` is unknown.
    pub has_computed_gpus: bool,
    /// User and system time.
    pub cpu: Option<Duration>,
    pub footprint: Footprint,
    /// The code or the signal of one that completed, unless it exited to take a checkpoint.
    pub exit: Option<Exit>,
    /// The last checkpoint that this attempt took.
    pub checkpoint: Option<Timestamp>,
    /// For [`Reader::for_import`], the inputs that show it, numbered from 0 as they were read.
    pub inputs: Vec<usize>,
}

/// Runs that a job's ad counts, and of which no file gives the nodes or the times.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untold {
    pub job: PastJob,
    pub rank: Option<u32>,
    /// For [`Reader::for_import`], 0 where other records show them all.
    pub attempts: u32,
    /// With their transfers of files.
    pub total: Duration,
    /// They began between these two moments.
    pub first_start: Option<Timestamp>,
    pub latest_start: Timestamp,
    pub cores: Option<u32>,
    pub memory_mib: Option<u32>,
    pub gpus: Option<u32>,
    /// Its request for GPUs is an expression, so it may have held some even if `gpus` is unknown.
    pub has_computed_gpus: bool,
    pub inputs: Vec<usize>,
}

/// All that a [`Reader`] found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Past {
    /// By job number, and within a job by start.
    pub attempts: Vec<PastAttempt>,
    pub untold: Vec<Untold>,
    /// For [`Reader::for_import`], the runs that drew nothing on a worker.
    pub off_workers: Vec<PastAttempt>,
    /// For [`Reader::for_import`], the jobs that have a record with impossible dates.
    pub damaged: Vec<JobId>,
    pub warnings: Vec<Warning>,
}

/// Why an input was refused.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct ReadError {
    pub file: String,
    pub problem: Problem,
}

/// Why one input could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    #[error(
        "not an HTCondor event log or history; for condor_history's output, add -long or -json"
    )]
    UnknownKind,
    #[error("the record at line {line} is longer than the limit of {MAX_RECORD_BYTES} bytes")]
    RecordTooLong { line: u64 },
    #[error(
        "from line {line} it goes on with no ad or event for more than the limit of \
         {MAX_RECORD_BYTES} bytes; if the rest is sound, cut that part out"
    )]
    NoRecord { line: u64 },
    #[error(
        "it unpacks to more than {MAX_UNPACK_RATIO} times its size; if it is sound, unpack it first"
    )]
    UnpacksTooFar,
    #[error(
        "a job may have forged the lines after a broken string in the ad at line {line}; give the \
         schedd's epoch history or event log in place of this file"
    )]
    Forged { line: u64 },
    #[error(transparent)]
    Spill(#[from] SpillError),
}
