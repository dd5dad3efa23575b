//! The plain policy: a fixed idle time, no spares, and wakes that begin the moment a job waits.

use std::collections::VecDeque;
use std::time::Duration;

use super::cluster::{Cluster, Governor};

pub(super) struct Timeout {
    /// `None` keeps every node on.
    idle_for: Option<Duration>,
    /// When nodes became idle, in order. Some are idle no longer.
    idled: VecDeque<(Duration, usize)>,
}

impl Timeout {
    pub fn new(idle_for: Option<Duration>) -> Self {
        Self { idle_for, idled: VecDeque::new() }
    }
}

impl Governor for Timeout {
    fn act(&mut self, cluster: &mut Cluster<'_>) -> Option<Duration> {
        let (now, touched) = (cluster.now(), cluster.take_touched());
        let idle_for = self.idle_for?;
        let idled = touched.into_iter().filter(|&at| cluster.nodes()[at].idle_since == Some(now));
        self.idled.extend(idled.map(|node| (now, node)));
        while cluster.demand().is_some_and(|(cores, _)| cores > cluster.starting_cores())
            && let Some(node) = cluster.first_asleep()
        {
            cluster.wake(node);
        }
        while let Some(&(since, node)) = self.idled.front() {
            if cluster.nodes()[node].idle_since == Some(since) {
                if since + idle_for > now {
                    return Some(since + idle_for);
                }
                cluster.sleep(node, None);
            }
            self.idled.pop_front();
        }
        None
    }
}
