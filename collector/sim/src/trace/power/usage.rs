//! What a replay adds up as it goes.

use std::ops::Range;
use std::time::Duration;

use crate::trace::Curve;

pub(super) const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone)]
pub(super) struct Usage {
    /// When the last job ended.
    pub end: Duration,
    /// Over all jobs.
    pub waited: Duration,
    /// Over all nodes.
    pub asleep: Duration,
    pub sleeps: u64,
    pub worst_node_day: Option<u32>,
    pub nodes_asleep: Curve,
}

impl Usage {
    pub fn over(span: Range<Duration>) -> Self {
        let (waited, asleep, sleeps) = Default::default();
        let (end, nodes_asleep) = (span.end, Curve::over(span));
        Self { end, waited, asleep, sleeps, worst_node_day: Some(0), nodes_asleep }
    }

    pub fn add_sleep(&mut self, time: Range<Duration>, nodes: u32) {
        self.asleep += (time.end - time.start) * nodes;
        self.nodes_asleep.add(time, nodes.into());
    }
}
