//! A node's ledger: readings and attempts go in, in any order; settled entries come out.

mod progress;
mod stretch;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::labels::{Labels, Relabelling};
use crate::power::Restriction;
use crate::split::{GpuShares, Presence, split};
use crate::{
    Attempt, AttemptEnd, AttemptId, Details, Energy, Entry, Exit, Job, Moment, Power, Sample,
    Timestamp,
};
pub use progress::Progress;
use stretch::{Slowing, Stretch};

/// An interval waits here until it is settled, so that an attempt which is learnt of a little
/// late is still charged for it. Saved with the entries that it gave, it resumes exactly.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Splitter {
    labels: Labels,
    pending: VecDeque<Interval>,
    attempts: BTreeMap<AttemptId, Open>,
    spans: u64,
    /// The span that the next piece may extend. A restart always begins a new one.
    #[serde(skip)]
    span: Option<Sample>,
    /// Learnt afresh after a restart.
    #[serde(skip)]
    gpus: GpuShares,
    /// That of the intervals still to be added. A restart lifts it.
    #[serde(skip)]
    slowing: Option<Slowing>,
    #[serde(default)]
    stretch: Stretch,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Interval {
    during: Range<Moment>,
    label: Timestamp,
    power: Power,
    #[serde(default)]
    slowing: Option<Slowing>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Open {
    attempt: Attempt,
    start: Moment,
    end: Option<Moment>,
    /// The CPU time used by each of these moments; between them it is taken to be even.
    cpu: Vec<(Moment, Duration)>,
    announced: bool,
    details: Option<Details>,
}

impl Splitter {
    /// A splitter with no attempts, which takes `wall` to be the wall clock's time at `now`.
    pub fn new(now: Moment, wall: Timestamp) -> Self {
        let (labels, (pending, attempts, gpus, slowing, stretch)) =
            (Labels::new(now, wall), Default::default());
        Self { labels, pending, attempts, spans: 0, span: None, gpus, slowing, stretch }
    }

    /// Notes a step of the wall clock. Records from now on follow it only if it is small.
    pub fn set_clock(&mut self, now: Moment, wall: Timestamp) {
        self.labels.set_wall(now, wall);
    }

    /// By the node's wall clock, right or wrong, as HTCondor's dates on this node are.
    pub fn label(&self, moment: Moment) -> Timestamp {
        self.labels.wall(moment)
    }

    /// The point on the node's own clock that a wall-clock time stands for.
    pub fn moment(&self, label: Timestamp) -> Moment {
        self.labels.moment(label)
    }

    /// Takes the time from an earlier boot's last reading to this boot, by the wall clock alone.
    pub fn rebooted(&mut self, between_boots: Range<Moment>) {
        self.labels.doubt_after(self.spans, between_boots);
    }

    /// Whether [`Self::confirm_clock`] may yet change the times of entries already given.
    pub fn is_clock_in_doubt(&self) -> bool {
        self.labels.is_in_doubt()
    }

    /// Takes the collector's word for the time `at`. Gives what must then be done to the entries
    /// already given, if their times were far out.
    pub fn confirm_clock(&mut self, at: Moment, collector: Timestamp) -> Option<Relabelling> {
        let relabelling = self.labels.confirm(at, collector)?;
        self.span = None;
        self.pending.retain_mut(|interval| match relabelling.invented(interval.label) {
            Duration::ZERO => {
                interval.label = relabelling.time(interval.label);
                true
            }
            invented => interval.shorten(invented),
        });
        self.attempts.values_mut().for_each(|open| relabelling.apply_to_attempt(&mut open.attempt));
        Some(relabelling)
    }

    /// Makes the entries from now on stand alone, and leaves out the time before `counted_until`,
    /// which another stream holds.
    pub fn begin_stream(&mut self, counted_until: Timestamp) {
        self.span = None;
        self.pending.retain(|interval| interval.label >= counted_until);
        self.attempts.values_mut().for_each(|open| open.announced = false);
    }

    /// Adds the next interval. Time in no interval is unknown.
    pub fn add(&mut self, during: Range<Moment>, power: Power) {
        if !during.is_empty() {
            let label = self.labels.label(during.start);
            let slowing = self.slowing.filter(|_| matches!(power, Power::Awake(_)));
            self.pending.push_back(Interval { label, during, power, slowing });
        }
    }

    /// Notes what the node is held to in the intervals that are added from now on, and the share
    /// of full speed that this leaves its jobs.
    pub fn restrict(&mut self, restriction: Restriction, speed: f64) {
        self.slowing = restriction.slows().then_some((restriction, speed));
    }

    /// Notes the GPUs that HTCondor can assign. One that slots share is named once for each share.
    pub fn offer_gpus(&mut self, names: Vec<String>) {
        self.gpus.offered = names;
    }

    /// Opens an attempt whose job is not yet known. One that is already open is left as it is.
    pub fn start(&mut self, id: AttemptId, slot: String, start: Moment) {
        let attempt = Attempt { id, slot, start: self.labels.label(start), job: None, end: None };
        let cpu = vec![(start, Duration::ZERO)];
        self.attempts.entry(id).or_insert(Open {
            attempt,
            start,
            end: None,
            cpu,
            announced: false,
            details: None,
        });
    }

    /// Says which job an open attempt runs. An unknown attempt is ignored.
    pub fn describe(&mut self, id: AttemptId, job: Job) {
        if let Some(open) = self.attempts.get_mut(&id) {
            open.announced &= open.attempt.job.is_some();
            open.attempt.job = Some(job);
        }
    }

    /// Adds to the details that go with an open attempt's records. An unknown attempt is ignored.
    pub fn detail(&mut self, id: AttemptId, details: Details) {
        if let Some(open) = self.attempts.get_mut(&id) {
            let all = details.or(open.details.take().unwrap_or_default());
            open.details = Some(all).filter(|all| *all != Details::default());
        }
    }

    /// Notes the CPU time that an attempt had used, in all, by `at`.
    pub fn note_cpu(&mut self, id: AttemptId, at: Moment, total: Duration) {
        if let Some(open) = self.attempts.get_mut(&id) {
            let (last_at, last_total) = open.cpu[open.cpu.len() - 1];
            open.cpu.push((at.max(last_at), total.max(last_total)));
        }
    }

    /// Ends an attempt, no earlier than its start. An unknown attempt is ignored.
    pub fn end(&mut self, id: AttemptId, end: Moment, exit: Exit) {
        let Some(open) = self.attempts.get_mut(&id) else { return };
        let end = end.max(open.start);
        let at = self.labels.label(end).max(open.attempt.start);
        open.end = Some(end);
        open.attempt.end = Some(AttemptEnd { at, duration: end.since(open.start), exit });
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
            let Interval { during, label, power, slowing } =
                self.pending.pop_front().expect("just seen");
            for open in self.attempts.values_mut().filter(|open| open.start < during.end) {
                if !std::mem::replace(&mut open.announced, true) {
                    entries.push(Entry::Attempt(Attempt { end: None, ..open.attempt.clone() }));
                    let is_running = open.end.is_none_or(|end| end > during.end);
                    entries.extend(open.details().filter(|_| is_running));
                }
            }
            let presences: Vec<Presence<'_>> =
                self.attempts.values().filter_map(|open| open.presence(&during)).collect();
            let length = during.end.since(during.start);
            for piece in split(label, length, &power, cores, &mut self.gpus, &presences) {
                self.stretch.follow(&piece, slowing, &mut entries);
                entries.push(Entry::Sample(self.extend_span(piece)));
            }
            self.attempts.retain(|_, open| {
                let is_over = open.end.is_some_and(|end| end <= during.end);
                if is_over {
                    // So that the job's settlement sees all the time that it lost.
                    self.stretch.tell(&mut entries);
                    entries.push(Entry::Attempt(open.attempt.clone()));
                    entries.extend(open.details());
                }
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

impl Interval {
    /// Says whether any of it is left. Only the draw asleep is steady enough to be scaled.
    fn shorten(&mut self, by: Duration) -> bool {
        let length = self.during.end.since(self.during.start);
        let Power::Asleep(energy, _) = &mut self.power else { return false };
        let left = energy.microjoules() * length.saturating_sub(by).as_micros();
        *energy = Energy::from_microjoules(left / length.as_micros());
        self.during.start = self.during.start + by;
        !self.during.is_empty()
    }
}

impl Open {
    fn details(&self) -> Option<Entry> {
        Some(Entry::Details(self.attempt.id, self.details.clone()?))
    }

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

    /// The same span, had it begun where its sample `earlier` ends.
    pub fn after(mut self, earlier: &Self) -> Self {
        self.start = earlier.end();
        self.elapsed = self.elapsed.saturating_sub(earlier.elapsed);
        self.total = self.total.saturating_sub(earlier.total);
        self.idle = self.idle.saturating_sub(earlier.idle);
        self.other = self.other.saturating_sub(earlier.other);
        self.sleep = self.sleep.saturating_sub(earlier.sleep);
        for (share, before) in self.shares.iter_mut().zip(&earlier.shares) {
            share.idle = share.idle.saturating_sub(before.idle);
            share.active = share.active.saturating_sub(before.active);
            share.gpu = share.gpu.saturating_sub(before.gpu);
            share.cpu = share.cpu.saturating_sub(before.cpu);
        }
        self
    }
}

#[cfg(test)]
mod tests;
