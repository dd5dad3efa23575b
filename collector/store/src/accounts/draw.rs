//! The pool's energy over time.

use std::time::Duration;

use roost_core::accounts::{Audit, NodeAudit};
use roost_model::{Energy, Period, Timestamp};

use super::Snapshot;
use super::reader::NodeReader;
use crate::error::Result;

/// All the nodes together, in one step.
#[derive(Debug, Clone, Default)]
pub struct PoolDraw {
    pub audit: Audit,
    /// The sum of each node's mean draw over its own metered time, so that no unknown time counts
    /// as 0 W: for jobs, idle, other and sleep, then in all before and after PUE.
    pub watts: [f64; 6],
    /// Those that `watts` covers.
    pub nodes: u64,
    /// Those that should have been metered, and were not at all.
    pub unknown_nodes: u64,
}

impl PoolDraw {
    /// `share` is the part of the step in which the node had not been retired.
    fn add(&mut self, NodeAudit { audit, parts, .. }: NodeAudit, share: f64) {
        self.audit += audit;
        if parts.metered.is_zero() {
            self.unknown_nodes += u64::from(!audit.seconds.is_zero());
            return;
        }
        self.nodes += 1;
        let it = [parts.jobs, parts.idle, parts.other, parts.sleep, audit.it].map(Energy::joules);
        for (sum, joules) in
            self.watts.iter_mut().zip(it.into_iter().chain([audit.facility.joules()]))
        {
            *sum += share * joules / parts.metered.as_secs_f64();
        }
    }
}

impl Snapshot<'_> {
    /// `steps` are adjacent periods that meet on quarter-hours. Their audits add up to
    /// [`Self::node_audits`] of the whole.
    pub fn pool_draw(&self, steps: &[Period], now: Timestamp) -> Result<Vec<PoolDraw>> {
        let Some(period) = steps.iter().copied().reduce(Period::hull) else {
            return Ok(Vec::new());
        };
        let mut pool = vec![PoolDraw::default(); steps.len()];
        for (node, extent, asleep) in self.accountable(period, now)? {
            let audits = NodeReader::new(self, node, period).audit(steps, asleep)?;
            let in_service = Period::new(Timestamp::MIN, node.retired.unwrap_or(Timestamp::MAX));
            for ((sum, audit), step) in pool.iter_mut().zip(audits).zip(steps) {
                let within = |other| step.overlap(other).map_or(Duration::ZERO, Period::length);
                sum.add(
                    audit.lasting(within(extent)),
                    within(in_service).div_duration_f64(step.length()),
                );
            }
        }
        Ok(pool)
    }
}
