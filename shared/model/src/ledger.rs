//! A node's ledger: readings and attempts go in, in any order; settled entries come out.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::split::{Presence, split};
use crate::{Attempt, AttemptEnd, AttemptId, Entry, Exit, Job, Moment, Power, Sample, Timestamp};

/// Less than this between the wall clock and its expected value is jitter, not a step.
const CLOCK_STEP: Duration = Duration::from_millis(250);

/// An interval waits here until it is settled, so that an attempt which is learnt of a little
/// late is still charged for it. Saved with the entries that it gave, it resumes exactly.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ledger {
    /// One moment and its wall-clock label, from which all labels follow.
    anchor: (Moment, Timestamp),
    pending: VecDeque<Interval>,
    attempts: BTreeMap<AttemptId, Open>,
    spans: u64,
    /// The span that the next piece may extend. A restart always begins a new one.
    #[serde(skip)]
    span: Option<Sample>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Interval {
    during: Range<Moment>,
    label: Timestamp,
    power: Power,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Open {
    attempt: Attempt,
    start: Moment,
    end: Option<Moment>,
    /// The CPU time used by each of these moments; between them it is taken to be even.
    cpu: Vec<(Moment, Duration)>,
    announced: bool,
}

impl Ledger {
    pub fn new(now: Moment, wall: Timestamp) -> Self {
        let (pending, attempts) = Default::default();
        Self { anchor: (now, wall), pending, attempts, spans: 0, span: None }
    }

    /// Follows a step of the wall clock. Only labels given from now on change.
    pub fn set_clock(&mut self, now: Moment, wall: Timestamp) {
        let expected = self.label(now);
        if wall.since(expected).max(expected.since(wall)) > CLOCK_STEP {
            self.anchor = (now, wall);
        }
    }

    pub fn label(&self, moment: Moment) -> Timestamp {
        let (anchor, wall) = self.anchor;
        wall + moment.since(anchor) - anchor.since(moment)
    }

    pub fn moment(&self, label: Timestamp) -> Moment {
        let (anchor, wall) = self.anchor;
        anchor + label.since(wall) - wall.since(label)
    }

    /// Adds the next interval. Time in no interval is unknown.
    pub fn add(&mut self, during: Range<Moment>, power: Power) {
        if !during.is_empty() {
            self.pending.push_back(Interval { label: self.label(during.start), during, power });
        }
    }

    pub fn start(&mut self, id: AttemptId, slot: String, start: Moment) {
        let attempt = Attempt { id, slot, start: self.label(start), job: None, end: None };
        let cpu = vec![(start, Duration::ZERO)];
        self.attempts.entry(id).or_insert(Open {
            attempt,
            start,
            end: None,
            cpu,
            announced: false,
        });
    }

    pub fn describe(&mut self, id: AttemptId, job: Job) {
        if let Some(open) = self.attempts.get_mut(&id) {
            open.announced &= open.attempt.job.is_some();
            open.attempt.job = Some(job);
        }
    }

    /// Notes the CPU time that an attempt had used, in all, by `at`.
    pub fn note_cpu(&mut self, id: AttemptId, at: Moment, total: Duration) {
        if let Some(open) = self.attempts.get_mut(&id) {
            let (last_at, last_total) = open.cpu[open.cpu.len() - 1];
            open.cpu.push((at.max(last_at), total.max(last_total)));
        }
    }

    pub fn end(&mut self, id: AttemptId, end: Moment, exit: Exit) {
        let Some(start) = self.attempts.get(&id).map(|open| open.start) else { return };
        let end = end.max(start);
        let ended = AttemptEnd { at: self.label(end), duration: end.since(start), exit };
        self.attempts.entry(id).and_modify(|open| {
            open.end = Some(end);
            open.attempt.end = Some(ended);
        });
    }

    /// The end of the first interval that is not yet settled.
    pub fn next_pending(&self) -> Option<Moment> {
        self.pending.front().map(|interval| interval.during.end)
    }

    /// Splits every interval that ended by `until`, over a node with `cores` cores.
    ///
    /// The caller promises that every start and end before `until` has been given, and that
    /// every interval before it has been added or will stay unknown.
    pub fn settle(&mut self, until: Moment, cores: u32) -> Vec<Entry> {
        let mut entries = Vec::new();
        while self.next_pending().is_some_and(|end| end <= until) {
            let Interval { during, label, power } = self.pending.pop_front().expect("just seen");
            for open in self.attempts.values_mut().filter(|open| open.start < during.end) {
                if !std::mem::replace(&mut open.announced, true) {
                    entries.push(Entry::Attempt(Attempt { end: None, ..open.attempt.clone() }));
                }
            }
            let presences: Vec<Presence<'_>> =
                self.attempts.values().filter_map(|open| open.presence(&during)).collect();
            let pieces = split(label, during.end.since(during.start), &power, cores, &presences);
            entries.extend(pieces.into_iter().map(|piece| Entry::Sample(self.extend_span(piece))));
            self.attempts.retain(|_, open| {
                let is_over = open.end.is_some_and(|end| end <= during.end);
                entries.extend(is_over.then(|| Entry::Attempt(open.attempt.clone())));
                open.forget_cpu_before(during.end);
                !is_over
            });
        }
        entries
    }

    fn extend_span(&mut self, mut piece: Sample) -> Sample {
        match self.span.take().filter(|span| span.is_continued_by(&piece)) {
            Some(span) => piece.follow(&span),
            None => {
                self.spans += 1;
                piece.span = self.spans;
            }
        }
        self.span.insert(piece).clone()
    }
}

impl Open {
    fn presence(&self, interval: &Range<Moment>) -> Option<Presence<'_>> {
        let from = self.start.max(interval.start);
        let to = self.end.map_or(interval.end, |end| end.min(interval.end));
        let job = self.attempt.job.as_ref();
        (from < to).then(|| Presence {
            attempt: self.attempt.id,
            during: from.since(interval.start)..to.since(interval.start),
            // Until HTCondor says otherwise, an attempt has the least that a slot can have.
            cores: job.map_or(1, |job| job.cores),
            gpus: job.map_or(&[], |job| &job.gpus),
            cpu: self.cpu_by(to).saturating_sub(self.cpu_by(from)),
        })
    }

    fn cpu_by(&self, moment: Moment) -> Duration {
        let next = self.cpu.partition_point(|&(at, _)| at <= moment);
        let (from, before) = self.cpu[next.saturating_sub(1)];
        match self.cpu.get(next) {
            Some(&(to, after)) if from < to => {
                let used = (after - before).as_micros() * moment.since(from).as_micros();
                before + Duration::from_micros((used / to.since(from).as_micros()) as u64)
            }
            _ => before,
        }
    }

    fn forget_cpu_before(&mut self, moment: Moment) {
        let next = self.cpu.partition_point(|&(at, _)| at <= moment);
        self.cpu.drain(..next.saturating_sub(1));
    }
}

impl Sample {
    fn is_continued_by(&self, piece: &Self) -> bool {
        let attempts = |sample: &Self| sample.shares.iter().map(|s| s.attempt).collect::<Vec<_>>();
        piece.start == self.end()
            && piece.start.quarter_hour() == self.start.quarter_hour()
            && piece.quality == self.quality
            && piece.inputs.is_asleep() == self.inputs.is_asleep()
            && attempts(piece) == attempts(self)
    }

    /// Makes this piece's counters cumulative, on top of the span so far.
    fn follow(&mut self, span: &Self) {
        (self.span, self.start) = (span.span, span.start);
        self.elapsed += span.elapsed;
        self.total += span.total;
        self.idle += span.idle;
        self.other += span.other;
        self.sleep += span.sleep;
        for (share, before) in self.shares.iter_mut().zip(&span.shares) {
            share.idle += before.idle;
            share.active += before.active;
            share.gpu += before.gpu;
            share.cpu += before.cpu;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Draw, Inputs, Quality, Watts};

    const JOB: AttemptId = AttemptId(1);

    fn at(seconds: u64) -> Moment {
        Moment::ZERO + Duration::from_secs(seconds)
    }

    fn draw_100_watts(ledger: &mut Ledger, during: Range<u64>) {
        let total = Watts::whole(100) * Duration::from_secs(during.end - during.start);
        let (quality, inputs) = (Quality::Declared, Inputs::default());
        let draw = Draw { total, idle: total, gpus: vec![], quality, inputs };
        ledger.add(at(during.start)..at(during.end), Power::Awake(draw));
    }

    fn told(entries: &[Entry]) -> Vec<String> {
        let tell = |entry: &Entry| match entry {
            Entry::Sample(s) => {
                let (start, seconds) = (s.start.seconds(), s.elapsed.as_secs());
                format!("span {} at {start} for {seconds}: job {}", s.span, s.jobs().joules())
            }
            Entry::Attempt(Attempt { end: Some(end), .. }) => {
                format!("end at {} after {}", end.at.seconds(), end.duration.as_secs())
            }
            Entry::Attempt(attempt) => format!("start at {}", attempt.start.seconds()),
        };
        entries.iter().map(tell).collect()
    }

    #[test]
    fn an_attempt_learnt_of_late_is_charged_if_its_interval_is_unsettled() {
        let mut ledger = Ledger::new(at(0), Timestamp::from_seconds(1000));
        draw_100_watts(&mut ledger, 0..10);
        assert_eq!(ledger.settle(at(9), 2), []);
        ledger.start(JOB, "slot1".into(), at(3));
        ledger.end(JOB, at(5), Exit::Code(0));
        let expected = [
            "start at 1003",
            "span 1 at 1000 for 3: job 0",
            "span 2 at 1003 for 2: job 100",
            "span 3 at 1005 for 5: job 0",
            "end at 1005 after 2",
        ];
        assert_eq!(told(&ledger.settle(at(10), 2)), expected);
    }

    #[test]
    fn a_step_of_the_wall_clock_changes_neither_duration_nor_energy() {
        let mut ledger = Ledger::new(at(0), Timestamp::from_seconds(9000));
        ledger.start(JOB, "slot1".into(), at(0));
        draw_100_watts(&mut ledger, 0..10);
        draw_100_watts(&mut ledger, 10..20);
        ledger.set_clock(at(30), Timestamp::from_seconds(9030 - 3600));
        draw_100_watts(&mut ledger, 20..30);
        ledger.end(JOB, at(30), Exit::Code(0));
        let expected = [
            "start at 9000",
            "span 1 at 9000 for 10: job 1000",
            "span 1 at 9000 for 20: job 2000",
            "span 2 at 5420 for 10: job 1000",
            "end at 5430 after 30",
        ];
        assert_eq!(told(&ledger.settle(at(30), 1)), expected);
    }
}
