//! Turns the time between two readings of the machine into intervals of the ledger.

use std::time::Duration;

use roost_meters::{Interval, Meters};
use roost_model::{Ledger, Moment, Power};
use serde::{Deserialize, Serialize};

use crate::clock;

/// The longest outage of the agent that is estimated afterwards. One mean load says too little
/// about a longer time, and about which hours it fell in.
const MAX_ESTIMATE: Duration = Duration::from_secs(24 * 3600);
/// A smaller growth of the time suspended is the jitter of reading two clocks.
const SHORTEST_SUSPEND: Duration = Duration::from_millis(100);

/// The kernel's counters, which run on while the agent is down.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Reading {
    pub at: Moment,
    pub suspended: Duration,
    pub busy: Duration,
}

/// Whether the agent was reading the meters through an interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coverage {
    Metered,
    /// It was down, in this same boot.
    Missed,
    /// Nothing is known of the interval.
    Unknown,
}

impl Reading {
    pub fn take(at: Moment) -> std::io::Result<Self> {
        Ok(Self { at, suspended: clock::suspended(), busy: roost_meters::busy_time()? })
    }

    /// Adds the time since `earlier` to the ledger.
    pub fn account(
        &self,
        earlier: &Self,
        coverage: Coverage,
        meters: &mut Meters,
        ledger: &mut Ledger,
    ) {
        let length = self.at.since(earlier.at);
        let asleep = self.suspended.saturating_sub(earlier.suspended).min(length);
        let asleep = if asleep < SHORTEST_SUSPEND { Duration::ZERO } else { asleep };
        let (awake, busy) = (length - asleep, self.busy.saturating_sub(earlier.busy));
        let draw = match coverage {
            Coverage::Metered => {
                meters.read(Interval { awake, busy, suspended: !asleep.is_zero() })
            }
            Coverage::Missed if length <= MAX_ESTIMATE => meters.estimate(awake, busy),
            Coverage::Missed | Coverage::Unknown => return,
        };
        // The sampler's alarm rings on resume, so a suspend comes at the end of its interval.
        let fell_asleep = earlier.at + awake;
        ledger.add(earlier.at..fell_asleep, Power::Awake(draw));
        let (watts, quality) = meters.asleep();
        ledger.add(fell_asleep..self.at, Power::Asleep(watts * asleep, quality));
    }
}

#[cfg(test)]
mod tests {
    use roost_meters::MeterConfig;
    use roost_model::{Entry, Timestamp, Watts};

    use super::*;

    /// The seconds, joules awake and joules asleep that the ledger gets, at 100 W and 2 W.
    fn accounted(seconds: u64, suspended: u64, coverage: Coverage) -> (u64, f64, f64) {
        let config = MeterConfig {
            watts: Some(Watts::whole(100)),
            sleep_watts: Some(Watts::whole(2)),
            ..MeterConfig::default()
        };
        let mut meters = Meters::open(&config, None, Duration::from_secs(10)).unwrap();
        let mut ledger = Ledger::new(Moment::ZERO, Timestamp::MIN);
        let earlier = Reading { at: Moment::ZERO, suspended: Duration::ZERO, busy: Duration::ZERO };
        let at = Moment::ZERO + Duration::from_secs(seconds);
        Reading { at, suspended: Duration::from_secs(suspended), ..earlier }.account(
            &earlier,
            coverage,
            &mut meters,
            &mut ledger,
        );
        ledger.settle(at, 1).iter().fold((0, 0.0, 0.0), |sum, entry| match entry {
            Entry::Sample(s) => {
                (sum.0 + s.elapsed.as_secs(), sum.1 + s.idle.joules(), sum.2 + s.sleep.joules())
            }
            Entry::Attempt(_) => sum,
        })
    }

    #[test]
    fn a_suspend_is_charged_at_the_draw_asleep() {
        assert_eq!(accounted(3600, 3595, Coverage::Metered), (3600, 500.0, 7190.0));
    }

    #[test]
    fn an_outage_is_estimated_up_to_a_day_and_is_otherwise_unknown() {
        assert_eq!(accounted(60, 0, Coverage::Missed), (60, 6000.0, 0.0));
        assert_eq!(accounted(90_000, 0, Coverage::Missed), (0, 0.0, 0.0));
        assert_eq!(accounted(60, 0, Coverage::Unknown), (0, 0.0, 0.0));
    }
}
