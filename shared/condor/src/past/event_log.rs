//! Follows each job through one file's events, in the file's order, which is finer than its dates.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{JobId, Outcome, QUARTER_HOUR, Timestamp};

use super::Options;
use super::clock::{Calendar, Clock, Stamp};
use super::event::{self, Ending, Event};
use super::merge::{LooseEnd, Sightings};
use super::record::Record;
use super::sighting::{Identity, Kind, Names, Origin, Place, Proof, ROUNDING, Sighting, Usage};
use super::sorter::{Sorter, SpillError};
use super::warning::Warnings;
use crate::attributes::Attributes;

/// The events that end a run: an eviction, say, and then the hold that it was for.
const MAX_ENDINGS: usize = 3;

/// A job's events from one execute event to the next, still with the file's own dates.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    submitted: Option<(Stamp, Place)>,
    owner: Identity,
    /// `None` before the job's first execute event in this file.
    start: Option<(Stamp, Place)>,
    off_workers: bool,
    usage: Usage,
    checkpoint: Option<Stamp>,
    /// The last two transfers of output, the latest first.
    sent: [Option<Stamp>; 2],
    endings: Vec<(Stamp, Ending)>,
}

#[derive(Default)]
pub(super) struct EventLog {
    clock: Clock,
    /// With their lines. They cannot be dated until the whole file has been read.
    events: Sorter<JobId, (u64, Stamp, Event)>,
    /// An event's date, and the same moment as the event gives it in UTC.
    zone_check: Option<(Stamp, Timestamp)>,
    /// The cluster of the latest submit event.
    last_submitted: u32,
}

impl EventLog {
    pub fn take(
        &mut self,
        record: &Record,
        line: u64,
        whole: bool,
        names: &mut Names,
        warnings: &mut Warnings,
    ) {
        if let Some(begun) = event::file_begun(record) {
            return self.clock.note_landmark(begun);
        }
        let exit_time = event::exit_time(record);
        exit_time.inspect(|&moment| self.clock.note_landmark(moment));
        let event = event::job(record).zip(Event::read(record, whole, names));
        let is_older_job = match &event {
            Some((job, Event::Submitted(_))) => {
                job.cluster < std::mem::replace(&mut self.last_submitted, job.cluster)
            }
            _ => false,
        };
        let date = record.string("EventTime").and_then(|text| self.clock.read(&text, is_older_job));
        let Some((stamp, leap)) = date else {
            return warnings
                .add(Some(line), "this event's date cannot be read, and it is left out");
        };
        if let Some(leap) = leap {
            warnings.add(Some(line), leap.warning());
        }
        self.zone_check = self.zone_check.or(exit_time.map(|moment| (stamp, moment)));
        if let Some((job, event)) = event {
            self.events.push(job, &(line, stamp, event));
        }
    }

    /// Dates the runs and hands them over. Gives the number that did not run on a worker.
    pub fn finish(
        self,
        options: &Options,
        written: Timestamp,
        file: usize,
        sightings: &mut Sightings,
        warnings: &mut Warnings,
    ) -> Result<u64, SpillError> {
        let (calendar, mut assumed_year) = self.clock.finish(options, written);
        if let Some((stamp, moment)) = self.zone_check {
            check_zone(calendar.moment(stamp), moment, warnings);
        }
        let mut off_workers = 0;
        self.events.finish(|job, events| {
            let mut runs = Runs::default();
            events.into_iter().for_each(|(line, stamp, event)| runs.apply(stamp, event, line));
            let (run, line) = runs.current.take().expect("a job has an event");
            let removed = run.endings.iter().any(|(_, ending)| ending.outcome == Outcome::Removed);
            match (&run.start, &run.submitted) {
                (None, Some(submitted)) if !removed => {
                    sightings.add_submission(job, origin(submitted, &calendar))
                }
                _ => runs.retire(run, line),
            }
            if let Some(year) = assumed_year.take_if(|_| !runs.past.is_empty()) {
                let message = format!("its dates have no year, and are taken to begin in {year}");
                warnings.add(None, message + ": give the year if that is wrong");
            }
            for (run, line) in runs.past {
                let mut warn =
                    |problem: &str| warnings.add(Some(line), format_args!("job {job}: {problem}"));
                let endings: Option<Vec<_>> = run
                    .endings
                    .iter()
                    .map(|&(stamp, ending)| Some((calendar.moment(stamp)?, ending)))
                    .collect();
                match (endings, run.start.as_ref().map(|(stamp, _)| calendar.moment(*stamp))) {
                    _ if run.off_workers => off_workers += 1,
                    (None, _) | (_, Some(None)) => {
                        warn("left out, since a date does not exist in that year")
                    }
                    (Some(endings), None) => {
                        sightings.add_loose_end(job, LooseEnd { endings, file, line })
                    }
                    (Some(endings), Some(Some(start))) => {
                        sightings.add(
                            job,
                            Kind::Event,
                            run.dated(start, &endings, &calendar, &mut warn),
                        );
                    }
                }
            }
        })?;
        Ok(off_workers)
    }
}

/// One job's runs, each with the line at which it began.
#[derive(Default)]
struct Runs {
    current: Option<(Run, u64)>,
    /// A map, so that a log repeated within one input gives each run once.
    past: BTreeMap<Run, u64>,
}

impl Runs {
    fn apply(&mut self, stamp: Stamp, event: Event, line: u64) {
        let (run, first_line) = self.current.get_or_insert_with(|| (Run::default(), line));
        let next = match event {
            Event::Submitted(host) => Run { submitted: Some((stamp, host)), ..Run::default() },
            Event::Executing(place, usage) => Run {
                submitted: run.submitted.clone(),
                owner: run.owner.clone(),
                off_workers: place.is_none(),
                start: Some((stamp, place.unwrap_or_default())),
                usage,
                ..Run::default()
            },
            Event::Owned(owner) => return run.owner.fill_from(&owner),
            Event::Checkpointed if run.endings.is_empty() => return run.checkpoint = Some(stamp),
            Event::OutputSent if run.endings.is_empty() => {
                return run.sent = [Some(stamp), run.sent[0]];
            }
            Event::Ended(ending) if run.endings.len() < MAX_ENDINGS => {
                run.endings.reserve_exact(1);
                return run.endings.push((stamp, ending));
            }
            _ => return,
        };
        let (run, first_line) = (std::mem::replace(run, next), std::mem::replace(first_line, line));
        self.retire(run, first_line);
    }

    /// Keeps a run that began in this file, or may have begun in another.
    fn retire(&mut self, run: Run, line: u64) {
        if run.start.is_some() || (run.submitted.is_none() && !run.endings.is_empty()) {
            self.past.entry(run).or_insert(line);
        }
    }
}

/// In whole seconds, so that logs with and without fractions agree.
fn origin((stamp, host): &(Stamp, Place), calendar: &Calendar) -> Origin {
    Origin {
        schedd: host.node.clone().or_else(|| host.address.clone()),
        submitted: calendar.moment(*stamp).map(|at| Timestamp::from_seconds(at.seconds())),
    }
}

/// Dates in the wrong zone are out by a whole number of quarter-hours.
fn check_zone(read: Option<Timestamp>, truth: Timestamp, warnings: &mut Warnings) {
    let out = read.map_or(Duration::ZERO, |read| read.distance(truth)) + ROUNDING * 2;
    if out > QUARTER_HOUR && out.as_secs() % QUARTER_HOUR.as_secs() <= (ROUNDING * 4).as_secs() {
        let minutes = out.as_secs() / 60;
        let message =
            format!("its dates are {minutes} minutes out: give the time zone it was written in");
        warnings.add(None, message);
    }
}

impl Run {
    fn dated(
        self,
        start: Timestamp,
        endings: &[(Timestamp, Ending)],
        calendar: &Calendar,
        warn: &mut impl FnMut(&str),
    ) -> Sighting {
        let (start_stamp, place) = self.start.expect("the run has a start");
        let mut edges = self.endings.iter().map(|&(stamp, _)| stamp).take(1).chain([start_stamp]);
        if edges.any(|stamp| calendar.is_ambiguous(stamp)) {
            warn(
                "a date is in an hour that the clocks repeated, and is taken as the first of the two",
            );
        }
        if endings.first().is_some_and(|&(end, _)| end + ROUNDING < start) {
            warn("it ends before it starts, and is counted as taking no time");
        }
        let in_log = self.submitted.map(|submitted| origin(&submitted, calendar));
        let mut seen = Sighting::new(Identity { in_log, ..self.owner }, place, start);
        seen.usage = self.usage;
        seen.checkpoint = self.checkpoint.and_then(|stamp| calendar.moment(stamp));
        endings.iter().for_each(|&(at, ending)| close(&mut seen, at, ending));
        // Output that a job outlives, or that is kept at its eviction, is a checkpoint.
        let evicted = seen.outcome.is_some_and(|(_, outcome)| outcome == Outcome::Evicted);
        let mut sent = self.sent.into_iter().flatten().filter_map(|stamp| calendar.moment(stamp));
        let saved = sent.find(|&at| evicted || seen.end.is_none_or(|end| end > at + ROUNDING));
        seen.checkpoint = seen.checkpoint.max(saved);
        seen
    }
}

/// The first ending closes an attempt. A hold or a removal that follows an eviction at once is what
/// the eviction was for, and a later one befell an idle job.
pub(super) fn close(seen: &mut Sighting, at: Timestamp, ending: Ending) {
    let end = *seen.end.get_or_insert(at.max(seen.start));
    if at.since(end) > ROUNDING {
        return;
    }
    if seen.outcome.is_none_or(|(proof, _)| proof < Proof::Stated && ending.is_order) {
        seen.outcome = Some((ending.proof, ending.outcome));
    }
    seen.requeued |= ending.requeued;
    seen.usage.fill_from(&ending.usage);
    if ending.checkpointed {
        seen.checkpoint = Some(end);
    }
}
