//! What the sampler sees of the node's use.

use std::time::Duration;

use roost_meters::Meters;
use roost_model::Watts;

use crate::readings::Reading;

/// Long enough that a passing process, such as one of our own checks, counts for little.
const LOAD_WINDOW: Duration = Duration::from_secs(10);
/// The idle draw is learnt, and moves a little with every sample. Less than this is not news.
const WATTS_TOLERANCE: f64 = 0.02;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Activity {
    pub has_attempts: bool,
    /// Grows when an attempt starts or ends, so that one too short to be seen running counts.
    pub changes: u64,
    /// The cores that were busy over the last window, or 0 if it held an attempt.
    pub outside_cores: f64,
    pub asleep_watts: Watts,
    pub idle_watts: Watts,
}

#[derive(Debug, Default)]
pub struct LoadWatch {
    activity: Activity,
    window_start: Option<Reading>,
}

impl LoadWatch {
    /// Takes in a reading, and whether attempts run then or have started or ended since the last.
    pub fn note(
        &mut self,
        reading: Reading,
        has_attempts: bool,
        changed: bool,
        meters: &Meters,
    ) -> Activity {
        let activity = &mut self.activity;
        let start = self.window_start.get_or_insert(reading);
        let asleep = reading.suspended.saturating_sub(start.suspended);
        let awake = reading.at.since(start.at).saturating_sub(asleep);
        if has_attempts || changed {
            (activity.outside_cores, *start) = (0.0, reading);
        } else if awake >= LOAD_WINDOW {
            let busy = reading.busy.saturating_sub(start.busy);
            (activity.outside_cores, *start) = (busy.div_duration_f64(awake), reading);
        }
        activity.has_attempts = has_attempts;
        activity.changes += u64::from(changed);
        activity.asleep_watts = meters.asleep().0;
        let idle = meters.estimate(LOAD_WINDOW, Duration::ZERO).total.mean_watts(LOAD_WINDOW);
        let told = activity.idle_watts;
        let is_news = |idle: &Watts| (idle.get() - told.get()).abs() > told.get() * WATTS_TOLERANCE;
        activity.idle_watts = idle.filter(is_news).unwrap_or(told);
        *activity
    }
}

#[cfg(test)]
mod tests {
    use roost_meters::MeterConfig;
    use roost_model::Moment;

    use super::*;

    #[test]
    fn outside_load_is_a_mean_over_windows_that_hold_no_attempt() {
        let config = MeterConfig { watts: Some(Watts::whole(100)), ..MeterConfig::default() };
        let meters = Meters::open(&config, None, LOAD_WINDOW).unwrap();
        let mut watch = LoadWatch::default();
        let mut cores = |at, busy, has_attempts, changed| {
            let (at, busy) = (Moment::ZERO + Duration::from_secs(at), Duration::from_secs(busy));
            let reading = Reading { at, busy, suspended: Duration::ZERO };
            watch.note(reading, has_attempts, changed, &meters).outside_cores
        };
        assert_eq!(cores(0, 0, false, false), 0.0);
        assert_eq!(cores(1, 1, false, false), 0.0);
        assert_eq!(cores(10, 1, false, false), 0.1);
        assert_eq!(cores(20, 21, false, false), 2.0);
        assert_eq!(cores(30, 61, true, true), 0.0);
        assert_eq!(cores(40, 101, false, true), 0.0);
        assert_eq!(cores(50, 103, false, false), 0.2);
    }
}
