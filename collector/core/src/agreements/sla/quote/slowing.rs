//! How much longer work will take under the pool's clocks and the limits that lie ahead.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{Period, Timestamp};

/// However low a limit is, some work goes on, and a plan must have an end.
const LEAST_SPEED: f64 = 0.05;

/// The share of full speed that a job can count on from each time on. Before the first, all of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Slowing(Vec<(Timestamp, f64)>);

impl Slowing {
    /// Takes periods, each with the share of speed that it leaves. Those that overlap multiply.
    pub fn new(periods: impl IntoIterator<Item = (Period, f64)>) -> Self {
        let mut changes = BTreeMap::<Timestamp, Vec<(f64, bool)>>::new();
        for (period, speed) in periods.into_iter().filter(|&(_, speed)| speed < 1.0) {
            changes.entry(period.since).or_default().push((speed, true));
            changes.entry(period.until).or_default().push((speed, false));
        }
        let (mut open, mut steps) = (Vec::new(), Vec::new());
        for (time, changes) in changes {
            for (speed, begins) in changes {
                if begins {
                    open.push(speed);
                } else if let Some(place) = open.iter().position(|&other| other == speed) {
                    open.swap_remove(place);
                }
            }
            steps.push((time, open.iter().product::<f64>().max(LEAST_SPEED)));
        }
        Self(steps)
    }

    /// How long it takes, from `start`, to do what takes `work` at full speed.
    pub(super) fn stretch(&self, start: Timestamp, work: Duration) -> Duration {
        let next = self.0.partition_point(|&(time, _)| time <= start);
        let mut speed = next.checked_sub(1).map_or(1.0, |last| self.0[last].1);
        let (mut time, mut left) = (start, work);
        for &(change, next_speed) in &self.0[next..] {
            let possible = change.since(time).mul_f64(speed);
            if possible >= left {
                break;
            }
            (time, left, speed) = (change, left - possible, next_speed);
        }
        time.since(start) + if speed < 1.0 { left.div_f64(speed) } else { left }
    }
}
