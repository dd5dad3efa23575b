//! The pool's energy over time.

use std::time::Duration;

use roost_core::GroupName;
use roost_core::accounts::{Audit, NodeAudit};
use roost_model::{Energy, Period, Timestamp};

use super::reader::NodeReader;
use super::{Snapshot, samples};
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
    /// From this time on every raw sample is kept, so a quarter-hour can be cut anywhere.
    pub fn raw_since(&self) -> Result<Timestamp> {
        samples::aged_until(&self.db)
    }

    /// `steps` are adjacent periods. Their audits add up to [`Self::node_audits`] of the whole.
    /// Given `groups`, a step has only the nodes that were in one of them when it began.
    pub fn pool_draw(
        &self,
        steps: &[Period],
        groups: &[GroupName],
        now: Timestamp,
    ) -> Result<Vec<PoolDraw>> {
        let Some(period) = steps.iter().copied().reduce(Period::hull) else {
            return Ok(Vec::new());
        };
        let mut pool = vec![PoolDraw::default(); steps.len()];
        for (node, extent, asleep) in self.accountable(period, now)? {
            let mut stays = self.pue.groups().history(&node.name);
            stays.retain(|stay| groups.contains(&stay.group));
            if stays.is_empty() && !groups.is_empty() {
                continue;
            }
            let audits = NodeReader::new(self, node, period).audit(steps, asleep)?;
            let in_service = Period::new(Timestamp::MIN, node.retired.unwrap_or(Timestamp::MAX));
            for ((sum, audit), step) in pool.iter_mut().zip(audits).zip(steps) {
                if !groups.is_empty() && !stays.iter().any(|it| it.period.contains(step.since)) {
                    continue;
                }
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
