//! Bends a load curve, which is for the highest clock, to the clock that is set.
//!
//! A cap leaves the idle draw as it is, and scales the draw above it. How far is known from this
//! node's own meter at that setting, or else from its model's clock curve.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::power::Frequency;
use serde::{Deserialize, Serialize};

use super::LoadCurve;

/// At a lower load, the meter's noise would swamp what the cap does.
const LEAST_LOAD: f64 = 0.5;
/// The seconds of readings that a setting needs, and the seconds over which they fade.
const ENOUGH: f64 = 60.0;
const MEMORY: f64 = 3600.0;
/// More settings than any node is offered.
const MAX_SETTINGS: usize = 64;

/// A clock below the highest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cap {
    pub clock: Frequency,
    /// The machine's draw at full load, as a share of that at the highest clock.
    pub draw: f64,
    /// Whether `draw` comes from a curve that was measured, and is not a guess.
    pub is_measured: bool,
}

/// The watts at full load that the meter has shown at each setting, and over how many seconds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ByClock(BTreeMap<Frequency, (f64, f64)>);

#[derive(Debug, Clone, Default)]
pub struct Slowing {
    pub cap: Option<Cap>,
    pub learnt: ByClock,
}

/// How far `load` is along the way from the idle draw to the full one.
fn rise(curve: &LoadCurve, load: f64) -> Option<f64> {
    let idle = curve.watts(0.0);
    Some((curve.watts(load) - idle) / (curve.watts(1.0) - idle)).filter(|rise| rise.is_finite())
}

fn bent(curve: &LoadCurve, load: f64, full: Option<f64>) -> f64 {
    let idle = curve.watts(0.0);
    (full.zip(rise(curve, load)))
        .map_or(curve.watts(load), |(full, rise)| idle + (full - idle).max(0.0) * rise)
}

impl Slowing {
    fn learnt_full(&self) -> Option<f64> {
        let &(watts, seconds) = self.learnt.0.get(&self.cap?.clock)?;
        (seconds >= ENOUGH).then_some(watts)
    }

    fn by_curve(&self, curve: &LoadCurve) -> Option<f64> {
        self.cap.map(|cap| cap.draw * curve.watts(1.0))
    }

    /// Whether [`Self::watts`] rests on measurements.
    pub fn is_known(&self) -> bool {
        self.cap.is_none_or(|cap| cap.is_measured) || self.learnt_full().is_some()
    }

    /// The machine less its GPUs, at `load` and the clock that is set.
    pub fn watts(&self, curve: &LoadCurve, load: f64) -> f64 {
        bent(curve, load, self.learnt_full().or(self.by_curve(curve)))
    }

    /// The idle draw's share of the draw at `load`, for a curve of which only the shape is right.
    pub fn idle_share(&self, curve: &LoadCurve, load: f64) -> f64 {
        curve.watts(0.0) / bent(curve, load, self.by_curve(curve)).max(f64::EPSILON)
    }

    /// Takes in a whole-machine reading of `watts`, less the GPUs.
    pub fn learn(&mut self, curve: &LoadCurve, load: f64, watts: f64, over: Duration) {
        let rise = rise(curve, load).filter(|&rise| rise > 0.0 && load >= LEAST_LOAD);
        let Some((cap, rise)) = self.cap.zip(rise).filter(|_| !over.is_zero()) else { return };
        let settings = &mut self.learnt.0;
        if settings.len() >= MAX_SETTINGS && !settings.contains_key(&cap.clock) {
            settings.pop_first();
        }
        let (full, seconds) = settings.entry(cap.clock).or_default();
        let (idle, over) = (curve.watts(0.0), over.as_secs_f64());
        *seconds = (*seconds + over).min(MEMORY.max(over));
        *full += (idle + (watts - idle) / rise - *full) * over / *seconds;
    }
}
