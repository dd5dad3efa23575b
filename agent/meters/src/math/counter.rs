//! Turns the successive values of a hardware energy counter into energy.

use std::time::Duration;

use roost_model::{Energy, Watts};

/// Counters move about once a millisecond, so no shorter interval says much of their rate.
pub const LONG_ENOUGH: Duration = Duration::from_millis(50);
/// Counters move in steps, so a short interval may hold more than its own energy.
const SLACK: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// There is no earlier value to count from.
    First,
    Advanced(Energy),
    Wrapped(Energy),
    /// The counter restarted, or jumped by more than the device can draw.
    Reset,
    /// So long has passed that the counter may have gone all the way round.
    Overdue,
}

impl Step {
    pub fn energy(self) -> Option<Energy> {
        match self {
            Self::Advanced(energy) | Self::Wrapped(energy) => Some(energy),
            Self::First | Self::Reset | Self::Overdue => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Counter {
    /// Where it wraps, if that is known.
    range: Option<Energy>,
    /// More than the device can draw.
    ceiling: Watts,
    last: Option<Energy>,
}

impl Counter {
    pub fn new(range: Option<Energy>, ceiling: Watts) -> Self {
        Self { range, ceiling, last: None }
    }

    /// Makes the next value a first one.
    pub fn forget(&mut self) {
        self.last = None;
    }

    /// Half the time of the fastest possible lap, which leaves room for a late reading.
    pub fn longest_interval(&self) -> Option<Duration> {
        self.range.map(|range| Duration::from_secs_f64(range.joules() / self.ceiling.get() / 2.0))
    }

    pub fn step(&mut self, value: Energy, elapsed: Duration) -> Step {
        let Some(last) = self.last.replace(value) else { return Step::First };
        if self.range.is_some_and(|range| self.ceiling * elapsed >= range) {
            return Step::Overdue;
        }
        let step = match (value.checked_sub(last), self.range) {
            (Some(energy), _) => Step::Advanced(energy),
            (None, Some(range)) if last <= range => {
                Step::Wrapped(range.saturating_sub(last) + value)
            }
            (None, _) => Step::Reset,
        };
        let possible = self.ceiling * (elapsed + SLACK);
        if step.energy().is_some_and(|energy| energy > possible) { Step::Reset } else { step }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKAGE: u128 = 262_143_328_850;

    fn step(range: Option<u128>, from: u128, to: u128, seconds: u64) -> Step {
        let mut counter = Counter::new(range.map(Energy::from_microjoules), Watts::whole(1000));
        assert_eq!(counter.step(Energy::from_microjoules(from), Duration::ZERO), Step::First);
        counter.step(Energy::from_microjoules(to), Duration::from_secs(seconds))
    }

    #[test]
    fn a_wrap_is_counted_through_the_counters_own_range() {
        let hundred = Step::Wrapped(Energy::from_joules(100));
        assert_eq!(step(Some(PACKAGE), 262_100_000_000, 56_671_150, 1), hundred);
        assert_eq!(step(Some(65_712_999_613), 65_700_000_000, 87_000_387, 1), hundred);
    }

    #[test]
    fn a_change_that_implies_impossible_watts_is_a_reset() {
        assert_eq!(step(Some(PACKAGE), 100_000_000_000, 5_000_000, 10), Step::Reset);
        assert_eq!(step(Some(PACKAGE), 5_000_000, 100_000_000_000, 10), Step::Reset);
        assert_eq!(step(Some(PACKAGE), PACKAGE + 1, 5, 10), Step::Reset);
        assert_eq!(step(None, 6, 5, 10), Step::Reset);
    }

    #[test]
    fn after_a_stall_the_energy_is_not_known() {
        assert_eq!(step(Some(PACKAGE), 0, 9_000_000, 262), Step::Advanced(Energy::from_joules(9)));
        assert_eq!(step(Some(PACKAGE), 0, 9_000_000, 263), Step::Overdue);
    }
}
