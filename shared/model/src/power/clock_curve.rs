//! What a hardware model draws, and how much work it does, at each setting of its clock.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::Frequency;
use crate::Watts;

/// One setting, measured with every CPU busy.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ClockPoint {
    pub clock: Frequency,
    /// The whole machine's draw.
    pub watts: Watts,
    /// Work in a unit of time, on any scale that the whole curve shares.
    pub work: f64,
}

/// A model's settings, highest first. Neither watts nor work need fall with the clock.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<ClockPoint>", into = "Vec<ClockPoint>")]
pub struct ClockCurve(Vec<ClockPoint>);

/// Why some points are not a curve.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CurveError {
    #[error("it has no highest setting: give at least the watts and the work at full clock")]
    Empty,
    #[error("it has over {} settings: leave some out", ClockCurve::MAX_POINTS)]
    TooLong,
    #[error("no CPU runs at {0}: give the clock in gigahertz")]
    ImpossibleClock(Frequency),
    #[error("it gives {0} twice: keep one of the two")]
    Repeated(Frequency),
    #[error("its watts at {0} are not above 0")]
    NoWatts(Frequency),
    #[error("its work at {0} is not a number above 0")]
    NoWork(Frequency),
}

impl ClockCurve {
    /// Enough for steps of 100 MHz over any CPU's range.
    pub const MAX_POINTS: usize = 64;

    /// Takes the points in any order.
    pub fn new(mut points: Vec<ClockPoint>) -> Result<Self, CurveError> {
        if points.is_empty() {
            return Err(CurveError::Empty);
        }
        if points.len() > Self::MAX_POINTS {
            return Err(CurveError::TooLong);
        }
        points.sort_by_key(|point| Reverse(point.clock));
        if let Some(pair) = points.windows(2).find(|pair| pair[0].clock == pair[1].clock) {
            return Err(CurveError::Repeated(pair[0].clock));
        }
        for &ClockPoint { clock, watts, work } in &points {
            if !Frequency::RANGE.contains(&clock) {
                return Err(CurveError::ImpossibleClock(clock));
            } else if watts.get() == 0.0 {
                return Err(CurveError::NoWatts(clock));
            } else if !work.is_normal() || work < 0.0 {
                return Err(CurveError::NoWork(clock));
            }
        }
        Ok(Self(points))
    }

    /// For a model that nobody has measured: work, and the draw above idle, fall with the clock.
    /// So no lower setting seems to save energy. The highest does one unit of work.
    pub fn guess(clocks: &[Frequency], idle: Watts, full: Watts) -> Option<Self> {
        let (highest, idle) = (clocks.iter().max()?.ghz(), idle.get().min(full.get()));
        let point = |&clock: &Frequency| {
            let work = clock.ghz() / highest;
            let watts = Watts::new(idle + (full.get() - idle) * work).ok()?;
            Some(ClockPoint { clock, watts, work })
        };
        Self::new(clocks.iter().map(point).collect::<Option<_>>()?).ok()
    }

    /// Highest clock first, and never none.
    pub fn points(&self) -> &[ClockPoint] {
        &self.0
    }

    /// The setting at which the node runs when Roost leaves it alone.
    pub fn highest(&self) -> ClockPoint {
        self.0[0]
    }

    /// The point for a cap, or for none: on a line between two settings, or the nearer end.
    pub fn at(&self, cap: Option<Frequency>) -> ClockPoint {
        let Some(clock) = cap.filter(|&cap| cap < self.highest().clock) else {
            return self.highest();
        };
        let next = self.0.partition_point(|point| point.clock > clock);
        let above = self.0[next - 1];
        let Some(&below) = self.0.get(next) else { return above };
        let part = (clock.ghz() - below.clock.ghz()) / (above.clock.ghz() - below.clock.ghz());
        let between = |low: f64, high: f64| low + (high - low) * part;
        let watts = Watts::new(between(below.watts.get(), above.watts.get()));
        ClockPoint {
            clock,
            watts: watts.unwrap_or(above.watts),
            work: between(below.work, above.work),
        }
    }

    /// The work under a cap, as a share of that at the highest setting. It can be above 1.
    pub fn speed(&self, cap: Option<Frequency>) -> f64 {
        self.at(cap).work / self.highest().work
    }
}

impl TryFrom<Vec<ClockPoint>> for ClockCurve {
    type Error = CurveError;
    fn try_from(points: Vec<ClockPoint>) -> Result<Self, CurveError> {
        Self::new(points)
    }
}

impl From<ClockCurve> for Vec<ClockPoint> {
    fn from(curve: ClockCurve) -> Self {
        curve.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ghz(ghz: f64) -> Frequency {
        Frequency::from_ghz(ghz).unwrap()
    }

    fn point(clock: f64, watts: u16, work: f64) -> ClockPoint {
        ClockPoint { clock: ghz(clock), watts: Watts::whole(watts), work }
    }

    #[test]
    fn a_cap_is_read_between_the_settings_and_at_the_nearer_end_beyond_them() {
        let curve = ClockCurve::new(vec![point(1.0, 100, 20.0), point(3.0, 300, 40.0)]).unwrap();
        assert_eq!(curve.at(Some(ghz(1.5))), point(1.5, 150, 25.0));
        let speeds = [None, Some(4.0), Some(3.0), Some(1.0), Some(0.5)];
        assert_eq!(speeds.map(|cap| curve.speed(cap.map(ghz))), [1.0, 1.0, 1.0, 0.5, 0.5]);
    }

    #[test]
    fn points_that_are_no_curve_are_refused_with_the_cause() {
        let refusal = |points: &[ClockPoint]| ClockCurve::new(points.to_vec()).unwrap_err();
        let (good, two) = (point(2.0, 100, 1.0), ghz(2.0));
        assert_eq!(refusal(&[]), CurveError::Empty);
        assert_eq!(refusal(&[good; 65]), CurveError::TooLong);
        assert_eq!(refusal(&[good, point(1.0, 1, 1.0), good]), CurveError::Repeated(two));
        assert_eq!(refusal(&[point(2.0, 0, 1.0)]), CurveError::NoWatts(two));
        for work in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_eq!(refusal(&[point(2.0, 1, work)]), CurveError::NoWork(two));
        }
        let clock = Frequency::from_khz(0);
        assert_eq!(refusal(&[ClockPoint { clock, ..good }]), CurveError::ImpossibleClock(clock));
    }

    #[test]
    fn a_guess_promises_no_saving() {
        let guess = ClockCurve::guess(&[ghz(1.0), ghz(2.0)], Watts::whole(100), Watts::whole(300));
        assert_eq!(guess.unwrap().points(), [point(2.0, 300, 1.0), point(1.0, 200, 0.5)]);
    }
}
