//! Reads past attempts from HTCondor's event logs and history files.
//!
//! A [`Reader`] takes any number of inputs, of any kinds and in any order, and counts an attempt
//! once where they overlap. It reads job event logs as text, XML or JSON; history, epoch history
//! and startd history files; and the output of `condor_history` with `-long`, `-json`, `-jsonl` or
//! `-xml`. Each may be gzipped, in UTF-8 or UTF-16, with either line ending.
//!
//! An attempt lasts from the start of the job's process until the schedd, or in a startd's history
//! the startd, closed it.

mod beside;
mod clock;
mod event;
mod event_log;
mod input;
mod job;
mod job_ad;
mod merge;
mod record;
pub mod remote;
mod sighting;
mod sorter;
mod stream;
mod syntax;
mod warning;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use roost_model::{JobId, Outcome, Timestamp};

use crate::attributes::Attributes;
use event_log::EventLog;
use job_ad::Reading;
use merge::Sightings;
use sighting::Names;
use warning::Warnings;

pub use input::unpack;
pub use sorter::{Sorter, SpillError};
pub use stream::{MAX_PREAMBLE_BYTES, MAX_RECORD_BYTES, MAX_UNPACK_RATIO};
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
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastAttempt {
    pub job: PastJob,
    /// Counts from 1, and skips the attempts that HTCondor counted and no file shows.
    pub number: u32,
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
    pub requested_cores: Option<u32>,
    pub provisioned_cores: Option<u32>,
    /// User and system time.
    pub cpu: Option<Duration>,
    /// The last checkpoint that this attempt took.
    pub checkpoint: Option<Timestamp>,
}

/// Runs that a job's ad counts, and of which no file gives the nodes or the times.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untold {
    pub job: PastJob,
    pub attempts: u32,
    /// With their transfers of files.
    pub total: Duration,
    /// They began between these two moments.
    pub first_start: Option<Timestamp>,
    pub latest_start: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Past {
    /// By job number, and within a job by start.
    pub attempts: Vec<PastAttempt>,
    pub untold: Vec<Untold>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct ReadError {
    pub file: String,
    pub problem: Problem,
}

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
        "it unpacks to more than {MAX_UNPACK_RATIO} times its size; if it is sound, unpack it first"
    )]
    UnpacksTooFar,
    #[error(transparent)]
    Spill(#[from] SpillError),
}

pub struct Reader {
    options: Options,
    names: Names,
    sightings: Sightings,
    /// One for each input.
    warnings: Vec<Warnings>,
    left_out: u64,
}

impl Reader {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            names: Names::default(),
            sightings: Sightings::default(),
            warnings: Vec::new(),
            left_out: 0,
        }
    }

    /// How many records so far were damaged, or of a job that did not run on a worker.
    pub fn left_out(&self) -> u64 {
        self.left_out
    }

    /// `progress` is told how many of the file's own bytes have been read. After an error the
    /// reader may hold a part of the file.
    pub fn read_file(&mut self, path: &Path, progress: impl FnMut(u64)) -> Result<(), ReadError> {
        let name = path.display().to_string();
        let file = File::open(path)
            .map_err(|error| ReadError { file: name.clone(), problem: error.into() })?;
        let changed = file.metadata().and_then(|metadata| metadata.modified());
        self.read_written(&name, file, changed.unwrap_or_else(|_| SystemTime::now()), progress)
    }

    /// As [`Self::read_file`], for a stream such as standard input. `name` is for messages.
    pub fn read(
        &mut self,
        name: &str,
        source: impl Read,
        progress: impl FnMut(u64),
    ) -> Result<(), ReadError> {
        self.read_written(name, source, SystemTime::now(), progress)
    }

    fn read_written(
        &mut self,
        name: &str,
        source: impl Read,
        written: SystemTime,
        mut progress: impl FnMut(u64),
    ) -> Result<(), ReadError> {
        let (mut warnings, mut log, mut off_workers) =
            (Warnings::new(name), EventLog::default(), 0);
        let damaged =
            stream::read(source, &mut progress, &mut warnings, |record, line, whole, warnings| {
                if event::is_event(record) {
                    log.take(record, line, whole, &mut self.names, warnings);
                    return true;
                }
                let Some(job) = record.job_id() else {
                    // An epoch history's other records need not name their job.
                    let known = record.expression("EpochAdType").is_some();
                    if whole && !known {
                        self.left_out += 1;
                        warnings.add(
                            Some(line),
                            "this ad has no ClusterId and ProcId, and is left out",
                        );
                    }
                    return known;
                };
                match job_ad::read(record, &mut self.names) {
                    Reading::Attempt(kind, seen) => self.sightings.add(job, kind, seen),
                    Reading::EarlierOnly(identity, ad) => {
                        self.sightings.add_earlier_only(job, identity, ad)
                    }
                    Reading::Undated => {
                        self.left_out += 1;
                        let problem = "left out, since its ad has no JobCurrentStartDate";
                        warnings.add(Some(line), format_args!("job {job}: {problem}"));
                    }
                    Reading::OffWorkers => off_workers += 1,
                    Reading::Nothing => {
                        self.left_out += u64::from(record.expression("EpochAdType").is_none());
                    }
                }
                true
            })
            .map_err(|problem| ReadError { file: name.to_owned(), problem })?;
        let written =
            Timestamp::MIN + written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let file = self.warnings.len();
        off_workers +=
            (log.finish(&self.options, written, file, &mut self.sightings, &mut warnings))
                .map_err(|error| ReadError { file: name.to_owned(), problem: error.into() })?;
        self.left_out += damaged + off_workers;
        if off_workers > 0 {
            let message =
                "jobs that ran on the submit host, as DAGMan does, or on a grid are left out";
            warnings.add(None, format_args!("{message}: {off_workers}"));
        }
        self.warnings.push(warnings);
        Ok(())
    }

    pub fn finish(self) -> Result<Past, SpillError> {
        let mut all = Past::default();
        all.warnings = self.finish_by_job(|mut one| {
            all.attempts.append(&mut one.attempts);
            all.untold.append(&mut one.untold);
        })?;
        Ok(all)
    }

    /// Hands over one job number at a time, in order, so that memory does not grow with a history.
    pub fn finish_by_job(self, mut take: impl FnMut(Past)) -> Result<Vec<Warning>, SpillError> {
        let Self { sightings, mut warnings, .. } = self;
        sightings.each_number(|id, mut number| {
            let (attempts, loose_ends) = number.merge();
            for end in loose_ends {
                let problem = "an attempt ends here whose start is in no file, and it is left out";
                warnings[end.file].add(Some(end.line), format_args!("job {id}: {problem}"));
            }
            let mut past = Past::default();
            job::settle(id, attempts, number, &mut past);
            take(past);
        })?;
        Ok(warnings.into_iter().flat_map(Warnings::finish).collect())
    }
}
