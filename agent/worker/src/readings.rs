//! Turns the time between two readings of the machine into intervals of the splitter.

use std::ops::Range;
use std::time::Duration;

use roost_meters::{Interval, Meters};
use roost_model::{Moment, Power, Splitter};
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::rest::Absence;

/// The longest outage of the agent that is estimated afterwards. One mean load says too little
/// about a longer time, and about which hours it fell in.
const MAX_ESTIMATE: Duration = Duration::from_secs(24 * 3600);
/// A longer time switched off is likelier to be a wrong clock, or a machine in a store room.
const MAX_OFF: Duration = Duration::from_secs(366 * 24 * 3600);
/// A smaller growth of the time suspended is the jitter of reading two clocks.
pub const SHORTEST_SUSPEND: Duration = Duration::from_millis(100);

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
    /// It was, but the suspend command was running and no attempt was.
    Napping,
    /// It was down, in this same boot.
    Missed,
    /// Nothing is known of the interval.
    Unknown,
}

impl Reading {
    pub fn take(at: Moment) -> std::io::Result<Self> {
        Ok(Self { at, suspended: clock::suspended(), busy: roost_meters::busy_time()? })
    }

    /// Adds the time since `earlier` to the splitter.
    pub fn account(
        &self,
        earlier: &Self,
        coverage: Coverage,
        meters: &mut Meters,
        splitter: &mut Splitter,
    ) {
        let length = self.at.since(earlier.at);
        let asleep = self.suspended.saturating_sub(earlier.suspended).min(length);
        let asleep = if asleep < SHORTEST_SUSPEND { Duration::ZERO } else { asleep };
        let (awake, busy) = (length - asleep, self.busy.saturating_sub(earlier.busy));
        let draw = match coverage {
            Coverage::Metered | Coverage::Napping => {
                meters.read(Interval { awake, busy, suspended: !asleep.is_zero() })
            }
            Coverage::Missed if length <= MAX_ESTIMATE => meters.estimate(awake, busy),
            Coverage::Missed | Coverage::Unknown => return,
        };
        // The sampler's alarm rings on resume, so a suspend comes at the end of its interval.
        let fell_asleep =
            if coverage == Coverage::Napping { earlier.at } else { earlier.at + awake };
        splitter.add(earlier.at..fell_asleep, Power::Awake(draw));
        add_asleep(fell_asleep..self.at, meters, splitter);
    }

    /// Adds the time from this, the last reading before a clean shutdown, to the next `boot`.
    /// Gives the reading that the kernel began with.
    pub fn bridge(
        &self,
        absence: Absence,
        boot: Moment,
        meters: &Meters,
        splitter: &mut Splitter,
    ) -> Self {
        let length = boot.since(self.at);
        match absence {
            Absence::Off if length <= MAX_OFF => add_asleep(self.at..boot, meters, splitter),
            Absence::Rebooting if length <= MAX_ESTIMATE => {
                splitter.add(self.at..boot, Power::Awake(meters.estimate(length, Duration::ZERO)));
            }
            Absence::Off | Absence::Rebooting => {}
        }
        Self { at: boot, suspended: Duration::ZERO, busy: Duration::ZERO }
    }
}

fn add_asleep(during: Range<Moment>, meters: &Meters, splitter: &mut Splitter) {
    let (watts, quality) = meters.asleep();
    let energy = watts * during.end.since(during.start);
    splitter.add(during, Power::Asleep(energy, quality));
}

#[cfg(test)]
mod tests {
    use roost_meters::MeterConfig;
    use roost_model::{Entry, Timestamp, Watts};

    use super::*;

    /// The seconds, joules awake and joules asleep that the splitter gets, at 100 W and 2 W.
    fn accounted(seconds: u64, suspended: u64, coverage: Coverage) -> (u64, f64, f64) {
        let config = MeterConfig {
            watts: Some(Watts::whole(100)),
            sleep_watts: Some(Watts::whole(2)),
            ..MeterConfig::default()
        };
        let mut meters = Meters::open(&config, None, Duration::from_secs(10)).unwrap();
        let mut splitter = Splitter::new(Moment::ZERO, Timestamp::MIN);
        let earlier = Reading { at: Moment::ZERO, suspended: Duration::ZERO, busy: Duration::ZERO };
        let at = Moment::ZERO + Duration::from_secs(seconds);
        Reading { at, suspended: Duration::from_secs(suspended), ..earlier }.account(
            &earlier,
            coverage,
            &mut meters,
            &mut splitter,
        );
        splitter.settle(at, 1).iter().fold((0, 0.0, 0.0), |sum, entry| match entry {
            Entry::Sample(s) => {
                (sum.0 + s.elapsed.as_secs(), sum.1 + s.idle.joules(), sum.2 + s.sleep.joules())
            }
            _ => sum,
        })
    }

    #[test]
    fn a_suspend_is_charged_at_the_draw_asleep() {
        assert_eq!(accounted(3600, 3595, Coverage::Metered), (3600, 500.0, 7190.0));
    }

    #[test]
    fn the_suspend_commands_time_is_asleep_whether_or_not_the_kernel_suspended() {
        assert_eq!(accounted(5, 0, Coverage::Napping), (5, 0.0, 10.0));
        assert_eq!(accounted(60, 58, Coverage::Napping), (60, 0.0, 120.0));
    }

    #[test]
    fn an_outage_is_estimated_up_to_a_day_and_is_otherwise_unknown() {
        assert_eq!(accounted(60, 0, Coverage::Missed), (60, 6000.0, 0.0));
        assert_eq!(accounted(90_000, 0, Coverage::Missed), (0, 0.0, 0.0));
        assert_eq!(accounted(60, 0, Coverage::Unknown), (0, 0.0, 0.0));
    }
}
