//! What a replay adds up as it goes.

use std::ops::Range;
use std::time::Duration;

use super::bill::Bill;
use crate::trace::Curve;

#[derive(Debug, Clone)]
pub(super) struct Usage {
    /// When the last job ended.
    pub end: Duration,
    /// Over all jobs.
    pub waited: Duration,
    /// For each kind, over all its nodes.
    pub asleep: Vec<Duration>,
    /// For each kind, the core time at the highest clock that would draw what its jobs drew.
    pub active: Vec<Duration>,
    /// The core time for which jobs held cores.
    pub held: Duration,
    /// The core time at full speed that was done after `deadline`.
    pub late: Duration,
    pub deadline: Duration,
    /// The nodes on which jobs are getting on.
    pub working: u32,
    pub bill: Bill,
    pub sleeps: u64,
    pub worst_node_day: Option<u32>,
    pub nodes_asleep: Curve,
}

impl Usage {
    pub fn over(span: Range<Duration>, kinds: usize, deadline: Duration, bill: Bill) -> Self {
        let (waited, held, late, working, sleeps) = Default::default();
        let [asleep, active] = [(); 2].map(|()| vec![Duration::ZERO; kinds]);
        let (end, nodes_asleep, worst_node_day) = (span.end, Curve::over(span), Some(0));
        Self {
            end,
            waited,
            asleep,
            active,
            held,
            late,
            deadline,
            working,
            bill,
            sleeps,
            worst_node_day,
            nodes_asleep,
        }
    }

    pub fn add_sleep(&mut self, kind: usize, time: Range<Duration>, nodes: u32) {
        self.asleep[kind] += (time.end - time.start) * nodes;
        self.nodes_asleep.add(time, nodes.into());
    }
}
