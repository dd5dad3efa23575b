//! Follows each job through one file's events, in the file's order, which is finer than its dates.

use std::time::Duration;

use roost_model::matching::{self, Dating, ROUNDING};
use roost_model::{JobId, Outcome, QUARTER_HOUR, Timestamp};

use super::Options;
use super::clock::{Clock, Stamp};
use super::event::{self, Event, Hosts};
use super::merge::{LooseEnd, Sightings};
use super::record::Record;
use super::run::{Runs, origin};
use super::sighting::Kind;
use super::sorter::{Sorter, SpillError};
use super::warning::{IMPOSSIBLE_DATES, LeftOut, Warnings};
use crate::attributes::Attributes;

#[derive(Default)]
pub(super) struct EventLog {
    clock: Clock,
    hosts: Hosts,
    /// With their lines. They cannot be dated until the whole file has been read.
    events: Sorter<JobId, (u64, Stamp, Event)>,
    /// An event's date, and the same moment as the event gives it in UTC.
    zone_check: Option<(Stamp, Timestamp)>,
    /// The cluster of the latest submit event.
    last_submitted: u32,
}

impl EventLog {
    pub fn take(&mut self, record: &Record, line: u64, whole: bool, warnings: &mut Warnings) {
        if let Some(begun) = event::file_begun(record) {
            return self.clock.note_landmark(begun);
        }
        let exit_time = event::exit_time(record);
        exit_time.inspect(|&moment| self.clock.note_landmark(moment));
        let event = event::job(record).zip(Event::read(record, whole, &mut self.hosts));
        let is_older_job = match &event {
            Some((job, Event::Submitted(_))) => {
                job.cluster < std::mem::replace(&mut self.last_submitted, job.cluster)
            }
            _ => false,
        };
        let date = record.text("EventTime").and_then(|text| self.clock.read(&text, is_older_job));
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

    /// Dates the runs and hands them over. Counts those that are no attempts.
    pub fn finish(
        self,
        options: &Options,
        written: Timestamp,
        file: usize,
        sightings: &mut Sightings,
        left_out: &mut LeftOut,
        warnings: &mut Warnings,
    ) -> Result<(), SpillError> {
        let (calendar, mut assumed_year) = self.clock.finish(options, written);
        if let Some((stamp, moment)) = self.zone_check {
            check_zone(calendar.moment(stamp), moment, warnings);
        }
        self.events.finish(|job, events| {
            let mut runs = Runs::default();
            events.into_iter().for_each(|(line, stamp, event)| runs.apply(stamp, event, line));
            let (run, line) = runs.current.take().expect("a job has an event");
            let removed = run.run_ends.iter().any(|(_, run_end)| run_end.outcome == Outcome::Removed);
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
                let run_ends: Option<Vec<_>> = run
                    .run_ends
                    .iter()
                    .map(|&(stamp, run_end)| Some((calendar.moment(stamp)?, run_end)))
                    .collect();
                left_out.off_workers += u64::from(run.off_workers);
                match (run_ends, run.start.as_ref().map(|(stamp, _)| calendar.moment(*stamp))) {
                    (None, _) | (_, Some(None)) => {
                        warn("left out, since a date does not exist in that year")
                    }
                    (Some(run_ends), None) => {
                        sightings.add_loose_end(job, LooseEnd { run_ends, file, line })
                    }
                    (Some(run_ends), Some(Some(start))) => {
                        let end = run_ends.first().map(|&(end, _)| end);
                        if !matching::Run::new(start, end, Dating::Schedd).is_plausible() {
                            warn(IMPOSSIBLE_DATES);
                            left_out.damaged += u64::from(!run.off_workers);
                            sightings.add_damaged(job);
                            continue;
                        }
                        if run.has_ambiguous_date(&calendar) && !run.off_workers {
                            warn(
                                "a date is in an hour that the clocks repeated, and is taken as the first of the two",
                            );
                        }
                        let add = |seen| sightings.add(job, Kind::Event, seen);
                        run.dated(start, &run_ends, &calendar, add);
                    }
                }
            }
        })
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
