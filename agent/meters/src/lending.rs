//! Decides when a metered node has something new to lend to the others of its model.

use std::time::Duration;

use crate::Kind;
use crate::math::{Estimator, Point};

/// A meter that has been silent for this long since the start has been taken away or disowned.
const PATIENCE: Duration = Duration::from_secs(600);
/// Each offer goes to every node of the model, so it is renewed only when it is off by this much.
const STEP: f64 = 0.03;

#[derive(Debug, Default)]
pub struct Lending {
    /// The whole-machine meter that last gave a reading.
    meter: Option<Kind>,
    waited: Duration,
    /// The watts of the last offer at idle, half and full load. All are 0 for an empty one.
    offered: Option<[f64; 3]>,
    bands: usize,
}

impl Lending {
    pub fn note(&mut self, meter: Option<Kind>, awake: Duration) {
        (self.meter, self.waited) = (meter.or(self.meter), self.waited + awake);
    }

    /// The readings to offer in place of the last, if they are news. An empty offer withdraws.
    pub fn news(&mut self, estimator: &Estimator) -> Option<Vec<Point>> {
        let had_meter = estimator.histories().range(..Kind::Rapl).next().is_some();
        if self.meter.is_none() && had_meter && self.waited < PATIENCE {
            return None;
        }
        let fit = self.meter.and_then(|meter| estimator.proved_fit(meter));
        let watts = [0.0, 0.5, 1.0].map(|load| fit.map_or(0.0, |fit| fit.curve().watts(load)));
        let bands = fit.map_or(0, |fit| fit.bands());
        let is_near =
            |told: [f64; 3]| told.iter().zip(watts).all(|(a, b)| (a - b).abs() <= STEP * a);
        if bands == self.bands && self.offered.is_some_and(is_near) {
            return None;
        }
        (self.offered, self.bands) = (Some(watts), bands);
        let history = fit.and(self.meter).and_then(|meter| estimator.histories().get(&meter));
        Some(history.map(|history| history.summary()).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::math::{LoadCurve, Observation, Typical, clamped};

    #[test]
    fn a_node_lends_once_its_fit_is_proved_and_withdraws_when_its_meter_is_gone() {
        let typical = Typical { curve: LoadCurve::typical(50.0, 200.0), rest: 0.0, is_firm: true };
        let mut estimator = Estimator::new(typical, None, None, BTreeMap::new());
        let (mut lending, awake) = (Lending::default(), Duration::from_secs(30));
        let mut offers = Vec::new();
        for window in 0..40 {
            let machine = Some((Kind::Ipmi, clamped(300.0 + f64::from(window % 3)) * awake));
            estimator.observe(Observation { awake, load: 1.0, machine, ..Default::default() });
            lending.note(Some(Kind::Ipmi), awake);
            offers.extend(lending.news(&estimator).map(|points| (window, points.len())));
        }
        assert_eq!(offers, [(0, 0), (9, 2)]);
        let mut restarted = Lending::default();
        assert_eq!(restarted.news(&estimator), None);
        restarted.note(None, PATIENCE);
        assert_eq!(restarted.news(&estimator), Some(Vec::new()));
    }
}
