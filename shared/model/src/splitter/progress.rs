//! The little of a splitter that changes while the same attempts run on.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Interval, Open, Splitter, Stretch};
use crate::Moment;

/// With the earlier splitter that it was taken from, it stands for a saved splitter.
#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    pending: VecDeque<Interval>,
    spans: u64,
    stretch: Stretch,
    /// Each attempt's CPU times, in nanoseconds.
    cpu: Vec<Vec<(Moment, u64)>>,
}

impl Splitter {
    /// `None` unless its attempts and its clock are as they were in `earlier`.
    pub fn progress_since(&self, earlier: &Self) -> Option<Progress> {
        let Self { labels, pending, attempts, spans, stretch, span: _, gpus: _, slowing: _ } = self;
        let is_same = *labels == earlier.labels
            && attempts
                .values()
                .map(Open::lasting)
                .eq(earlier.attempts.values().map(Open::lasting));
        let nanos = |&(at, cpu): &(Moment, Duration)| (at, cpu.as_nanos() as u64);
        is_same.then(|| Progress {
            pending: pending.clone(),
            spans: *spans,
            stretch: stretch.clone(),
            cpu: attempts.values().map(|open| open.cpu.iter().map(nanos).collect()).collect(),
        })
    }

    /// Catches up with the splitter that made this `progress` since it.
    pub fn advance(&mut self, Progress { pending, spans, stretch, cpu }: Progress) {
        (self.pending, self.spans, self.stretch) = (pending, spans, stretch);
        for (open, cpu) in self.attempts.values_mut().zip(cpu) {
            open.cpu = cpu.into_iter().map(|(at, cpu)| (at, Duration::from_nanos(cpu))).collect();
        }
    }
}

impl Open {
    fn lasting(&self) -> impl PartialEq {
        let Self { attempt, start, end, announced, details, cpu: _ } = self;
        (attempt, start, end, announced, details)
    }
}
