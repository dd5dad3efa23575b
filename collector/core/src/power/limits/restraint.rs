//! Keeps a node's agent held to what has been decided for it, and never beyond its end.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::{Offer, Restriction, RestrictionStatus};

use super::decision::Decision;
use super::gauge::Gauge;
use crate::power::Record;

/// A node that has not obeyed by then is not counted on, and others make up for it.
pub(super) const PATIENCE: Duration = Duration::from_secs(25);

#[derive(Debug, Clone, Copy)]
pub(super) struct Sent {
    pub(super) restriction: Restriction,
    pub(super) at: Timestamp,
    pub(super) end: Timestamp,
}

/// All that limits and clocks add to a node.
#[derive(Debug, Clone)]
pub(in crate::power) struct Restraint {
    pub(super) decision: Decision,
    pub is_urgent: bool,
    pub(super) gauge: Gauge,
    /// Its agent's last word, on this connection or an earlier one.
    pub(super) status: Option<RestrictionStatus>,
    /// Whether it was on this one.
    pub(super) is_heard: bool,
    /// When what is in force last changed.
    pub(super) changed: Timestamp,
    pub(super) sent: Option<Sent>,
    /// Since when what is in force has not been what was ordered.
    pub(super) differs: Option<Timestamp>,
    /// How long after a limit's end it is lifted, so that the draw does not return all at once.
    pub(super) turn: Duration,
    /// Nothing is sent before this.
    pub(super) lift_at: Timestamp,
}

impl Restraint {
    pub fn new(record: &Record) -> Self {
        let (is_urgent, gauge, status, is_heard, sent, differs, turn) = Default::default();
        let (decision, changed, lift_at) = (Decision::of(record), Timestamp::MIN, Timestamp::MIN);
        Self { decision, is_urgent, gauge, status, is_heard, changed, sent, differs, turn, lift_at }
    }

    pub(super) fn offer(&self) -> Option<&Offer> {
        self.status.as_ref().map(|status| &status.offer)
    }

    pub(super) fn in_force(&self) -> Restriction {
        self.status.as_ref().map_or(Restriction::NONE, |status| status.in_force)
    }

    pub(super) fn obeys(&self, now: Timestamp) -> bool {
        self.is_heard && self.differs.is_none_or(|since| now.since(since) < PATIENCE)
    }

    pub fn hear(&mut self, status: RestrictionStatus, now: Timestamp) {
        if status.in_force != self.in_force() {
            self.changed = now;
        }
        (self.status, self.is_heard) = (Some(status), true);
    }

    /// Its connection has ended or been replaced, so its order is sent again.
    pub fn lose_touch(&mut self) {
        (self.is_heard, self.sent, self.differs) = (false, None, None);
    }

    pub fn forget_load(&mut self) {
        self.gauge.forget_load();
    }

    /// For when the collector's clock has been set.
    pub fn forget_times(&mut self) {
        (self.changed, self.lift_at) = (Timestamp::MIN, Timestamp::MIN);
        (self.sent, self.differs) = (None, None);
    }

    /// The sum of its GPUs' limits when each is given `each`.
    pub(super) fn gpu_limit(&self, each: f64) -> f64 {
        let ranges = self.offer().into_iter().flat_map(|offer| &offer.gpus);
        ranges.map(|gpu| each.min(gpu.default.get()).max(gpu.least.get())).sum()
    }
}
