//! Which time a node's records bear: its wall clock's, unless that is far from the collector's.
//!
//! Labels never follow a large step of the wall clock by themselves. They run on with the boot
//! clock, so all of a boot's labels are out by one amount, which the collector's word corrects.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Attempt, Entry, Moment, QUARTER_HOUR, Timestamp};

/// A clock further out than this puts a noticeable share of energy in the wrong quarter-hour.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(30);
/// Less than this between the wall clock and its expected value is jitter, not a step.
const CLOCK_STEP: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Labels {
    /// One moment and the wall clock's reading at it.
    anchor: (Moment, Timestamp),
    /// Labels less the wall clock, in microseconds: zero, or beyond the tolerance.
    correction: i64,
    doubt: Option<Doubt>,
}

/// The labels that no collector has yet seen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Doubt {
    /// The last span, and the last label, from before them. A new ledger has no such label.
    span: u64,
    since: Option<Timestamp>,
    /// The label of the boot that followed `since`.
    booted: Timestamp,
}

/// Moves the labels that were in doubt to where the collector's clock says they belong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Relabelling {
    doubt: Doubt,
    micros: i64,
}

impl Labels {
    pub(crate) fn new(now: Moment, wall: Timestamp) -> Self {
        let doubt = Some(Doubt { span: 0, since: None, booted: Timestamp::MIN });
        Self { anchor: (now, wall), correction: 0, doubt }
    }

    pub(crate) fn wall(&self, moment: Moment) -> Timestamp {
        let (anchor, wall) = self.anchor;
        wall + moment.since(anchor) - anchor.since(moment)
    }

    pub(crate) fn moment(&self, wall: Timestamp) -> Moment {
        let (anchor, at_anchor) = self.anchor;
        anchor + wall.since(at_anchor) - at_anchor.since(wall)
    }

    pub(crate) fn label(&self, moment: Moment) -> Timestamp {
        shifted(self.wall(moment), self.correction)
    }

    pub(crate) fn set_wall(&mut self, now: Moment, wall: Timestamp) {
        if wall.distance(self.wall(now)) > CLOCK_STEP {
            let label = self.label(now);
            self.anchor = (now, wall);
            self.aim(now, label);
        }
    }

    /// Labels `at` as `label`, or by the wall clock if that is near enough.
    fn aim(&mut self, at: Moment, label: Timestamp) {
        let wall = self.wall(at);
        let is_far = label.distance(wall) > CLOCK_TOLERANCE;
        self.correction = if is_far { label.micros().saturating_sub(wall.micros()) } else { 0 };
    }

    pub(crate) fn doubt_after(&mut self, span: u64, between_boots: Range<Moment>) {
        let (since, booted) =
            (Some(self.label(between_boots.start)), self.label(between_boots.end));
        self.doubt.get_or_insert(Doubt { span, since, booted });
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.doubt.is_some()
    }

    pub(crate) fn confirm(&mut self, at: Moment, collector: Timestamp) -> Option<Relabelling> {
        let (doubt, before) = (self.doubt.take(), self.correction);
        let error = self.label(at).distance(collector);
        // The collector's clock can be the wrong one. It is, if it contradicts what it said before
        // while this node's own clocks agree.
        let contradicts_itself = match doubt {
            None => error > QUARTER_HOUR,
            Some(doubt) => doubt.since.is_some_and(|since| collector + QUARTER_HOUR < since),
        };
        if error <= CLOCK_TOLERANCE || (before == 0 && contradicts_itself) {
            return None;
        }
        self.aim(at, collector);
        doubt.map(|doubt| Relabelling { doubt, micros: self.correction.saturating_sub(before) })
    }
}

impl Relabelling {
    /// A span must stay inside one quarter-hour, so samples move by the nearest whole number.
    pub fn apply(&self, mut entry: Entry) -> Option<Entry> {
        match &mut entry {
            Entry::Sample(sample) if sample.span <= self.doubt.span => {}
            Entry::Sample(sample) if !self.invented(sample.start).is_zero() => return None,
            Entry::Sample(sample) if self.covers(sample.start) => {
                let quarter = QUARTER_HOUR.as_micros() as i64;
                let quarters = self.micros.saturating_add(quarter / 2).div_euclid(quarter);
                sample.start = shifted(sample.start, quarters.saturating_mul(quarter));
            }
            // A node is restricted only once a collector has confirmed its clock.
            Entry::Sample(_) | Entry::Restricted(_) => {}
            Entry::Details(..) => {}
            Entry::Attempt(attempt) => self.apply_to_attempt(attempt),
        }
        Some(entry)
    }

    /// A fast clock makes the time between two boots seem longer than it was. Says how much of
    /// the time from `label` on never passed.
    pub(crate) fn invented(&self, label: Timestamp) -> Duration {
        let Doubt { since, booted, .. } = self.doubt;
        (since.filter(|&since| (since..booted).contains(&label)))
            .map_or(Duration::ZERO, |since| since.since(shifted(label, self.micros)))
    }

    pub(crate) fn apply_to_attempt(&self, attempt: &mut Attempt) {
        attempt.start = self.time(attempt.start);
        attempt.end.iter_mut().for_each(|end| end.at = self.time(end.at));
    }

    pub(crate) fn time(&self, label: Timestamp) -> Timestamp {
        if self.covers(label) { shifted(label, self.micros) } else { label }
    }

    /// A label that would land before the doubt began is from an earlier boot, whose clock was not
    /// out by this amount.
    fn covers(&self, label: Timestamp) -> bool {
        (self.doubt.since)
            .is_none_or(|since| label > since && shifted(label, self.micros) + QUARTER_HOUR > since)
    }
}

fn shifted(time: Timestamp, micros: i64) -> Timestamp {
    Timestamp::from_micros(time.micros().saturating_add(micros))
}
