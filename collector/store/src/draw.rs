//! The pool's energy over time.

use std::time::Duration;

use roost_core::{NodeAudit, Period};
use roost_model::Timestamp;

use crate::Snapshot;
use crate::error::Result;
use crate::reader::NodeReader;

impl Snapshot<'_> {
    /// All the nodes together, in each of `steps`: adjacent periods that meet on quarter-hours.
    /// The steps add up to [`Self::node_audits`] of the whole.
    pub fn pool_audits(&self, steps: &[Period], now: Timestamp) -> Result<Vec<NodeAudit>> {
        let Some(period) = steps.iter().copied().reduce(Period::hull) else {
            return Ok(Vec::new());
        };
        let mut pool = vec![NodeAudit::default(); steps.len()];
        for (node, extent, asleep) in self.accountable(period, now)? {
            let audits = NodeReader::new(self, node, period).audit(steps, asleep)?;
            for ((sum, audit), step) in pool.iter_mut().zip(audits).zip(steps) {
                *sum += audit.lasting(step.overlap(extent).map_or(Duration::ZERO, Period::length));
            }
        }
        Ok(pool)
    }
}
