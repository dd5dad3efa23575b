//! Takes the inputs one by one, and hands over their attempts once all have been read.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use roost_model::{JobId, Timestamp};

use super::event_log::EventLog;
use super::job_ad::{self, Reading};
use super::merge::{Entry, LooseEnd, Number, Sightings};
use super::record::Record;
use super::sighting::Inputs;
use super::threads::Turn;
use super::warning::{IMPOSSIBLE_DATES, LeftOut, Warnings};
use super::{Batch, Options, Past, ReadError, SpillError, Warning, event, job, stream};
use crate::attributes::Attributes;
use crate::starter::is_parallel_in;

/// Give it each input, then call [`Reader::finish`].
pub struct Reader {
    options: Options,
    project: String,
    is_for_import: bool,
    sightings: Sightings,
    /// One for each input.
    warnings: Vec<Warnings>,
    left_out: u64,
}

impl Reader {
    /// A reader with no inputs yet, which applies these options to each.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            project: crate::PROJECT_ATTRIBUTE.to_owned(),
            is_for_import: false,
            sightings: Sightings::default(),
            warnings: Vec::new(),
            left_out: 0,
        }
    }

    /// A reader that also tells which inputs gave each attempt, and what it left out, since a ledger
    /// may hold that from another file.
    pub fn for_import(options: Options) -> Self {
        Self { is_for_import: true, ..Self::new(options) }
    }

    /// Takes each job's project from this attribute, and not from `ProjectName`.
    pub fn with_project(self, attribute: &str) -> Self {
        Self { project: attribute.to_owned(), ..self }
    }

    /// How many records so far were damaged, or of a job that did not run on a worker.
    pub fn left_out(&self) -> u64 {
        self.left_out
    }

    /// `progress` is told how many of the file's own bytes have been read. After an error the
    /// reader may hold a part of the file.
    pub fn read_file(
        &mut self,
        path: &Path,
        progress: impl FnMut(u64) + Send,
    ) -> Result<(), ReadError> {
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
        source: impl Read + Send,
        progress: impl FnMut(u64) + Send,
    ) -> Result<(), ReadError> {
        self.read_written(name, source, SystemTime::now(), progress)
    }

    fn read_written(
        &mut self,
        name: &str,
        source: impl Read + Send,
        written: SystemTime,
        mut progress: impl FnMut(u64) + Send,
    ) -> Result<(), ReadError> {
        let (mut warnings, mut log) = (Warnings::new(name), EventLog::default());
        let (file, mut left_out) = (self.warnings.len(), LeftOut::default());
        self.sightings.input = Inputs(self.is_for_import.then_some(file).into_iter().collect());
        let blank = Record::new(&self.project);
        let damaged = stream::read(
            source,
            blank,
            &mut progress,
            &mut warnings,
            |record, line, whole, warnings| {
                if !event::is_event(record) {
                    return self.take_ad(record, line, whole, &mut left_out, warnings);
                }
                log.take(record, line, whole, warnings);
                true
            },
        )
        .map_err(|problem| ReadError { file: name.to_owned(), problem })?;
        let written =
            Timestamp::MIN + written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        log.finish(&self.options, written, file, &mut self.sightings, &mut left_out, &mut warnings)
            .map_err(|error| ReadError { file: name.to_owned(), problem: error.into() })?;
        self.left_out += damaged + left_out.damaged + left_out.off_workers;
        if left_out.off_workers > 0 {
            let message = "jobs that ran on the submit host, as DAGMan does, or on a grid, or that \
                           only mirror a routed job, are left out";
            warnings.add(None, format_args!("{message}: {}", left_out.off_workers));
        }
        self.warnings.push(warnings);
        Ok(())
    }

    /// Says whether the record is a job's ad.
    fn take_ad(
        &mut self,
        record: &Record,
        line: u64,
        whole: bool,
        left_out: &mut LeftOut,
        warnings: &mut Warnings,
    ) -> bool {
        let Some(mut job) = record.job_id() else {
            // An epoch history's other records need not name their job, and a data slot, which runs
            // no job, has a negative number.
            let known = record.expression("EpochAdType").is_some()
                || record.integer("ProcId").is_some_and(|proc| proc < 0);
            if whole && !known {
                left_out.damaged += 1;
                warnings.add(Some(line), "this ad has no ClusterId and ProcId, and is left out");
            }
            return known;
        };
        if is_parallel_in(record) {
            // As in its event log, all the nodes belong to the cluster's first job.
            job.proc = 0;
        }
        let mut leave_out = |problem: &str| {
            left_out.damaged += 1;
            warnings.add(Some(line), format_args!("job {job}: {problem}"));
        };
        match job_ad::read(record) {
            Reading::Attempt(kind, seen) => self.sightings.add(job, kind, seen),
            Reading::Ranks(kind, all) => {
                all.into_iter().for_each(|seen| self.sightings.add(job, kind, seen));
            }
            Reading::EarlierOnly(identity, ad) => {
                self.sightings.add_earlier_only(job, identity, ad)
            }
            Reading::Undated => leave_out("left out, since its ad has no JobCurrentStartDate"),
            Reading::Impossible => {
                leave_out(IMPOSSIBLE_DATES);
                self.sightings.add_damaged(job);
            }
            Reading::OffWorkers(run) => {
                left_out.off_workers += 1;
                run.into_iter().for_each(|(kind, seen)| self.sightings.add(job, kind, seen));
            }
            Reading::Nothing => {
                left_out.damaged += u64::from(record.expression("EpochAdType").is_none());
            }
        }
        true
    }

    /// Gathers every attempt in memory at once. It fails only if a temporary file did.
    pub fn finish(self) -> Result<Past, SpillError> {
        let mut all = Past::default();
        all.warnings = self.finish_by_job(|mut one| {
            all.attempts.append(&mut one.attempts);
            all.untold.append(&mut one.untold);
            all.off_workers.append(&mut one.off_workers);
            all.damaged.append(&mut one.damaged);
        })?;
        Ok(all)
    }

    /// Hands over one job number at a time, in order, so that memory does not grow with a history.
    pub fn finish_by_job(self, mut take: impl FnMut(Past)) -> Result<Vec<Warning>, SpillError> {
        let Self { sightings, mut warnings, is_for_import, .. } = self;
        sightings.entries.finish(|id, entries| {
            take(settle(id, entries, is_for_import, |end| warn(&mut warnings, id, &end)));
        })?;
        Ok(warnings.into_iter().flat_map(Warnings::finish).collect())
    }

    /// The same in batches, as [`Sorter::finish_in_parallel`](super::Sorter::finish_in_parallel)
    /// gives them.
    pub fn finish_in_parallel(
        self,
        mut work: impl FnMut(&mut dyn Iterator<Item = Past>, &Turn) + Clone + Send,
    ) -> Result<Vec<Warning>, SpillError> {
        let Self { sightings, mut warnings, is_for_import, .. } = self;
        let shared = &Mutex::new(&mut warnings);
        sightings.entries.finish_in_parallel(move |batch: &mut Batch<_, _>, turn: &Turn| {
            let mut loose_ends = Vec::new();
            let mut jobs = batch.map(|(id, entries)| {
                settle(id, entries, is_for_import, |end| loose_ends.push((id, end)))
            });
            work(&mut jobs, turn);
            loose_ends.iter().for_each(|(id, end)| warn(&mut turn.lock(shared), *id, end));
        })?;
        Ok(warnings.into_iter().flat_map(Warnings::finish).collect())
    }
}

/// `loose` takes the ends that belong to no attempt.
fn settle(
    id: JobId,
    entries: Vec<Entry>,
    is_for_import: bool,
    loose: impl FnMut(LooseEnd),
) -> Past {
    let mut number = Number::of(entries);
    let (attempts, loose_ends) = number.merge();
    loose_ends.into_iter().for_each(loose);
    let mut past = Past { attempts: Vec::with_capacity(attempts.len()), ..Past::default() };
    past.damaged.extend((number.is_damaged && is_for_import).then_some(id));
    job::settle(id, attempts, number, &mut past);
    if !is_for_import {
        past.off_workers.clear();
        past.untold.retain(|runs| runs.attempts > 0);
    }
    past
}

fn warn(warnings: &mut [Warnings], id: JobId, end: &LooseEnd) {
    let problem = "an attempt ends here whose start is in no file, and it is left out";
    warnings[end.file].add(Some(end.line), format_args!("job {id}: {problem}"));
}
