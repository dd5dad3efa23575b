//! Audits one node, and says how much of its time is unknown.

use std::time::Duration;

use roost_model::{Period, Quality, Timestamp, Watts};
use serde::{Deserialize, Serialize};

use super::{Audit, Factors, NodeUsage, Piece};

/// A node's energy over a period.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeAudit {
    pub audit: Audit,
    /// These add up to the audit's `it`.
    pub parts: NodeUsage,
    /// Those parts again, each with its PUE, cost and carbon.
    pub jobs: Audit,
    pub idle: Audit,
    pub other: Audit,
    pub sleep: Audit,
}

impl NodeAudit {
    /// Counts a piece at these factors, in the total and under jobs, idle, other and sleep.
    pub fn add(&mut self, factors: Factors, &Piece { usage, quality, .. }: &Piece<NodeUsage>) {
        let term = |energy| Audit::term(factors, energy, usage.metered, quality);
        self.audit += term(usage.total());
        self.parts += usage;
        self.jobs += term(usage.jobs);
        self.idle += term(usage.idle);
        self.other += term(usage.other);
        self.sleep += term(usage.sleep);
    }

    /// Adds an estimate for time asleep of which the agent has yet to report.
    pub fn add_sleep(&mut self, factors: Factors, extent: Period, watts: Watts) {
        let metered = extent.length();
        let usage = NodeUsage { metered, sleep: watts * metered, ..NodeUsage::default() };
        self.add(factors, &Piece { extent, quality: Quality::Modelled, usage });
    }

    /// Says for how long the node should have been metered.
    pub fn lasting(self, extent: Duration) -> Self {
        // A clock that stepped back fits more metered time between two labels than they span.
        Self { audit: self.audit.lasting(extent.max(self.parts.metered)), ..self }
    }
}

impl std::ops::AddAssign for NodeAudit {
    fn add_assign(&mut self, more: Self) {
        self.audit += more.audit;
        self.parts += more.parts;
        self.jobs += more.jobs;
        self.idle += more.idle;
        self.other += more.other;
        self.sleep += more.sleep;
    }
}

/// How long a node that samples every `interval` can be quiet before it counts as silent.
pub fn silence_limit(interval: Duration) -> Duration {
    /// Room for a busy machine and a slow disk, which matters at short intervals.
    const SLACK: Duration = Duration::from_secs(10);
    interval.saturating_mul(3).saturating_add(SLACK)
}

/// What decides the time that a node has to account for.
#[derive(Debug, Clone, Copy)]
pub struct Presence {
    /// From the start of its first sample to the end of its last, by its own clock.
    pub sampled: Period,
    pub interval: Duration,
    /// How far its clock is behind the collector's.
    pub behind: Duration,
}

impl Presence {
    /// The time that a report as of `moment` covers. It ends with the last sample, unless the
    /// node had fallen silent by then: the next sample of a healthy node is not missing, only due.
    pub fn extent(&self, moment: Timestamp) -> Period {
        let quiet = moment.since(self.sampled.until + self.behind);
        let until = if quiet > silence_limit(self.interval) { moment } else { self.sampled.until };
        Period::new(self.sampled.since, until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_accounts_for_silence_only_well_past_its_interval() {
        let at = Timestamp::from_seconds;
        let node = Presence {
            sampled: Period::new(at(100), at(200)),
            interval: Duration::from_secs(10),
            behind: Duration::ZERO,
        };
        assert_eq!(node.extent(at(240)).until, at(200));
        assert_eq!(node.extent(at(241)).until, at(241));
        let slow_clock = Presence { behind: Duration::from_secs(3600), ..node };
        assert_eq!(slow_clock.extent(at(3805)).until, at(200));
    }
}
