//! What the estimator learns from an interval, once it has decided its draw.

use super::{Estimator, STEADY};
use crate::Kind;
use crate::math::{Fit, History, Observation, Point};

/// The ranking figure moves only when it is off by this much.
const FULL_LOAD_STEP: f64 = 0.05;

impl Estimator {
    pub(super) fn forget(&mut self, meters: &[Kind]) {
        for meter in meters {
            self.histories.remove(meter);
            if self.fits.remove(meter).is_some() {
                // The estimate that was being corrected is gone.
                self.correction.start_again();
                self.revise_full_load();
            }
        }
    }

    pub(super) fn correct(&mut self, seen: &Observation, steady_load: f64) {
        match seen.slow.filter(|_| !seen.suspended) {
            Some(reading) => {
                let estimate = self.estimate(seen, steady_load).1;
                let gpus = seen.watts(seen.gpu_energy()) + self.silent_gpus(seen);
                self.correction.add(seen.awake, estimate, gpus, reading);
                self.revise_full_load();
            }
            None if seen.machine.is_some() => self.correction.start_again(),
            None => self.correction.interrupt(),
        }
    }

    pub(super) fn learn(&mut self, seen: &Observation) {
        let reading = seen.machine.or_else(|| Some((Kind::Rapl, self.by_rapl_alone(seen)?)));
        let open = self.window.take();
        let Some((meter, total)) = reading.filter(|_| seen.silent_gpus.is_none()) else { return };
        // Only the idle draw is the same at every clock.
        if self.slowing.cap.is_some() && seen.load >= Point::IDLE_LOAD {
            if seen.machine.is_some() && seen.awake >= STEADY {
                let (curve, host) = (self.curve().clone(), total.saturating_sub(seen.gpu_energy()));
                self.slowing.learn(&curve, seen.load, seen.watts(host), seen.awake);
            }
            return;
        }
        let mut window = open.filter(|open| open.0 == meter).map(|open| open.1).unwrap_or_default();
        let rapl = seen.moving_rapl().map(|rapl| rapl.energy);
        window.add(seen.awake, seen.load, total, rapl, seen.gpu_energy());
        let Some(point) = window.point() else { return };
        let fit = if window.is_full() {
            self.histories.entry(meter).or_default().add(point);
            self.histories[&meter].fit(self.prior())
        } else {
            self.window = Some((meter, window));
            let is_first = self.histories.get(&meter).is_none_or(History::is_empty);
            if is_first && seen.awake >= STEADY { Fit::new(&[point], self.prior()) } else { None }
        };
        if let Some(fit) = fit {
            self.fits.insert(meter, fit);
            self.revise_full_load();
        }
    }

    pub(super) fn revise_full_load(&mut self) {
        let host = self.curve().watts(1.0);
        let watts = self.correction.watts(host).unwrap_or(host) + self.idle_gpus();
        if (watts - self.full_load).abs() > FULL_LOAD_STEP * self.full_load {
            self.full_load = watts;
        }
    }
}
