//! The last CPU time of ended attempts. Their processes can no longer be read, but the startd
//! inherited their time when it waited for their starters.

use std::time::Duration;

use roost_model::{AttemptId, Moment, Splitter, apportion};
use serde::{Deserialize, Serialize};

use crate::cpu::{ProcessId, Usage};
use crate::view::View;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inheritance {
    startd: Option<ProcessId>,
    /// The CPU time that the startd had inherited from its children at the last look.
    inherited: Duration,
    /// The part of it that no attempt has yet claimed.
    unclaimed: Duration,
}

/// An attempt that has just ended, and whose last CPU time is still to be worked out.
pub struct End {
    pub id: AttemptId,
    pub at: Moment,
    pub usage: Option<Usage>,
    /// The core time that it had reserved since its CPU time was last read.
    pub reserved: Duration,
    pub reported: Duration,
}

impl Inheritance {
    pub fn startd(&self) -> Option<ProcessId> {
        self.startd
    }

    pub fn follow(&mut self, view: &View<'_>, startd: Option<ProcessId>) {
        let inherited = startd.and_then(|id| view.processes.reread(id)).map(|p| p.reaped_cpu);
        let Some(inherited) = inherited else { return self.startd = None };
        if self.startd == startd {
            self.unclaimed += inherited.saturating_sub(self.inherited);
        }
        (self.startd, self.inherited) = (startd, inherited);
    }

    /// `awaited` is the time, as last read, of the starters that are gone but have no ad yet.
    pub fn settle(
        &mut self,
        ends: &[End],
        awaited: Option<Duration>,
        view: &View<'_>,
        splitter: &mut Splitter,
    ) {
        let accounted: Duration =
            ends.iter().flat_map(|end| &end.usage).map(Usage::heritable).sum();
        let held_back = awaited.unwrap_or_default().min(self.unclaimed.saturating_sub(accounted));
        // Less than was already read means that processes were killed with nobody waiting for them.
        let unread = (self.unclaimed - held_back).checked_sub(accounted);
        let weights: Vec<u128> = ends.iter().map(|end| end.reserved.as_micros()).collect();
        let shares = unread.and_then(|unread| apportion(unread.as_micros(), &weights));
        for (index, end) in ends.iter().enumerate() {
            let inherited =
                shares.as_ref().map(|shares| Duration::from_micros(shares[index] as u64));
            let (read, projected) = end.usage.as_ref().map_or_else(Default::default, |usage| {
                (usage.total(), usage.projected(view.clock.uptime_at(end.at)))
            });
            let inherited =
                inherited.filter(|_| !end.usage.as_ref().is_some_and(Usage::is_run_by_daemon));
            let more = inherited.unwrap_or(projected).max(end.reported.saturating_sub(read));
            // The startd's other children add to its count, so it is believed only so far.
            splitter.note_cpu(end.id, end.at, read + more.min(end.reserved.max(projected)));
        }
        if !ends.is_empty() || awaited.is_none() {
            self.unclaimed = held_back;
        }
    }
}
