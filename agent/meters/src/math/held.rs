//! Turns a slow meter's occasional watts into a mean over each interval.

use std::time::Duration;

use roost_model::Watts;

use super::clamped;

/// Times are on any one clock that stops while the machine sleeps.
#[derive(Debug, Clone)]
pub struct Held {
    /// How long a reading stands when no other follows it.
    limit: Duration,
    /// The standing reading and when it came.
    last: Option<(Watts, Duration)>,
    counted_to: Duration,
    covered: Duration,
    joules: f64,
}

impl Held {
    pub fn new(limit: Duration) -> Self {
        Self { limit, last: None, counted_to: Duration::ZERO, covered: Duration::ZERO, joules: 0.0 }
    }

    /// `None` is an answer with no reading, which ends the one that stood.
    pub fn set(&mut self, watts: Option<Watts>, now: Duration) {
        self.count(now);
        self.last = watts.map(|watts| (watts, now));
    }

    fn standing(&self, now: Duration) -> Option<Watts> {
        self.last.filter(|&(_, at)| now <= at + self.limit).map(|(watts, _)| watts)
    }

    /// The mean over the `interval` that ends now, if the meter covered enough of it.
    pub fn take(&mut self, interval: Duration, now: Duration) -> Option<Watts> {
        self.count(now);
        let (covered, joules) =
            (std::mem::take(&mut self.covered), std::mem::take(&mut self.joules));
        let (standing, missed) = (self.standing(now), interval.saturating_sub(covered));
        if missed > self.limit || standing.is_none() && missed >= covered {
            return None;
        }
        if covered.is_zero() { standing } else { Some(clamped(joules / covered.as_secs_f64())) }
    }

    fn count(&mut self, now: Duration) {
        if let Some((watts, at)) = self.last {
            let time = now.min(at + self.limit).saturating_sub(self.counted_to);
            self.covered += time;
            self.joules += watts.get() * time.as_secs_f64();
        }
        self.counted_to = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn s(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn at_100_watts() -> Held {
        let mut held = Held::new(s(30));
        held.set(Some(Watts::whole(100)), s(0));
        held
    }

    #[test]
    fn readings_are_weighted_by_how_long_they_stood() {
        let mut held = at_100_watts();
        held.set(Some(Watts::whole(200)), s(8));
        assert_eq!(held.take(s(10), s(10)), Some(Watts::whole(120)));
    }

    #[test]
    fn a_silent_meter_is_held_for_a_bounded_time() {
        let mut held = at_100_watts();
        let taken = [10, 20, 30, 40].map(|now| held.take(s(10), s(now)).map(Watts::get));
        assert_eq!(taken, [Some(100.0), Some(100.0), Some(100.0), None]);
    }

    #[test]
    fn a_failed_meter_is_not_held() {
        let mut held = at_100_watts();
        held.set(None, s(2));
        assert_eq!(held.take(s(10), s(10)), None);
    }

    #[test]
    fn one_fresh_reading_does_not_vouch_for_a_long_stall() {
        let mut held = at_100_watts();
        held.set(Some(Watts::whole(200)), s(3599));
        assert_eq!(held.take(s(3600), s(3600)), None);
        assert_eq!(held.take(s(10), s(3610)), Some(Watts::whole(200)));
    }
}
