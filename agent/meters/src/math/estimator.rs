//! Decides a node's draw from whatever its meters gave, and learns from them.

mod learning;

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::hardware::NodeReadings;
use roost_model::{Draw, Energy, GpuDraw, Inputs, Quality, Watts, apportion};

use super::correction::{Basis, Correction, Pairs};
use super::{Fit, History, Lent, LoadCurve, Observation, Slowing, Typical, Window, clamped};
use crate::Kind;

/// The kernel counts CPU time in ticks, so the load of a shorter interval is mostly noise.
const STEADY: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Estimator {
    typical: Typical,
    admins: Option<LoadCurve>,
    calibration: Option<Fit>,
    /// From the meters of other nodes of its model. All that is known of this node comes first.
    lent: Option<Lent>,
    has_slow_meter: bool,
    /// Meters disagree, so each has its own. RAPL's holds its uncalibrated estimates.
    histories: BTreeMap<Kind, History>,
    fits: BTreeMap<Kind, Fit>,
    window: Option<(Kind, Window)>,
    correction: Correction,
    /// Every fit and curve here is for the highest clock, and this bends them to the present one.
    pub slowing: Slowing,
    steady_load: Option<f64>,
    full_load: f64,
}

impl Estimator {
    pub fn new(
        typical: Typical,
        admins: Option<LoadCurve>,
        calibration: Option<Fit>,
        histories: BTreeMap<Kind, History>,
    ) -> Self {
        let (fits, window, steady_load) = (BTreeMap::new(), None, None);
        let mut new = Self {
            typical,
            admins,
            calibration,
            lent: None,
            has_slow_meter: false,
            histories,
            fits,
            window,
            correction: Correction::default(),
            slowing: Slowing::default(),
            steady_load,
            full_load: 0.0,
        };
        new.fits = (new.histories.iter())
            .filter_map(|(&kind, history)| Some((kind, history.fit(new.prior())?)))
            .collect();
        new.revise_full_load();
        new
    }

    pub fn histories(&self) -> &BTreeMap<Kind, History> {
        &self.histories
    }

    pub fn pairs(&self) -> Option<Pairs> {
        self.correction.to_save()
    }

    /// Takes up the correction that an earlier run made to a slow meter.
    pub fn resume(&mut self, pairs: Option<Pairs>) {
        self.correction = Correction::resuming(pairs);
    }

    /// Takes up what others of the model have read, in place of what they lent before.
    pub fn borrow(&mut self, offers: &[NodeReadings]) -> Option<&Lent> {
        let knows_better =
            self.admins.is_some() || self.calibration.is_some() || self.has_slow_meter;
        self.lent = Lent::new(offers, &self.typical).filter(|_| !knows_better);
        self.revise_full_load();
        self.lent.as_ref()
    }

    /// The fit to one of this node's own meters, once it has proved itself.
    pub fn proved_fit(&self, meter: Kind) -> Option<&Fit> {
        self.fits.get(&meter).filter(|fit| fit.is_proved())
    }

    /// With every CPU busy and the GPUs idle.
    pub fn full_load(&self) -> Watts {
        clamped(self.full_load)
    }

    /// Decides the draw, and only then learns from it: what is learnt applies forward.
    pub fn observe(&mut self, seen: Observation) -> Draw {
        if seen.awake >= STEADY {
            self.steady_load = Some(seen.load);
        }
        self.forget(&seen.unfit);
        if seen.slow.is_some() {
            // Its correction is to an estimate that must not move under it.
            (self.has_slow_meter, self.lent) = (true, None);
        }
        let steady_load = self.steady_load.unwrap_or(seen.load);
        if seen.slow.is_some() && seen.awake >= STEADY && !seen.suspended {
            self.correction.rest_on(Basis {
                uses_rapl: self.estimate(&seen, steady_load).0 == Kind::Rapl,
                uses_fit: self.best_wall_fit().is_some(),
                full_load: self.prior().watts(1.0),
            });
        }
        let draw = self.draw(&seen, steady_load);
        self.correct(&seen, steady_load);
        self.learn(&seen);
        draw
    }

    /// For a time of which only the mean load is known. That hides too much to be `calibrated`.
    pub fn unobserved(&self, awake: Duration, busy: Duration, load: f64) -> Draw {
        let draw = self.draw(&Observation { awake, busy, load, ..Observation::default() }, load);
        Draw { quality: Quality::Modelled, ..draw }
    }

    fn draw(&self, seen: &Observation, steady_load: f64) -> Draw {
        let gpu_energy = seen.gpu_energy();
        let silent_gpus = self.silent_gpus(seen);
        let (meter, total, idle, quality) = match seen.machine {
            Some((kind, energy)) => {
                (kind, energy, self.idle_under(kind, seen, energy), Quality::Measured)
            }
            None => {
                let (meter, host, idle, proved) = self.corrected_estimate(seen, steady_load);
                let total = clamped(host + silent_gpus) * seen.awake + gpu_energy;
                let calibrated = proved && silent_gpus == 0.0;
                let quality = if calibrated { Quality::Calibrated } else { Quality::Modelled };
                (meter, total, idle, quality)
            }
        };
        Draw {
            total,
            idle: (clamped(idle + silent_gpus) * seen.awake).min(total.saturating_sub(gpu_energy)),
            gpus: within(total, seen.gpus.clone()),
            quality,
            inputs: Inputs {
                meter: meter.name().to_owned(),
                interval: seen.awake,
                busy: seen.busy,
                machine: seen.whole_machine().map(|(_, energy)| energy),
                rapl: seen.rapl.map(|rapl| rapl.energy),
                gpus: (!seen.gpus.is_empty()).then_some(gpu_energy),
            },
        }
    }

    fn silent_gpus(&self, seen: &Observation) -> f64 {
        match seen.silent_gpus {
            Some(watts) => watts.get(),
            None if seen.gpus.is_empty() => self.idle_gpus(),
            None => 0.0,
        }
    }

    /// As [`Self::estimate`], brought to the size that a slow meter has shown.
    fn corrected_estimate(&self, seen: &Observation, steady_load: f64) -> (Kind, f64, f64, bool) {
        let (meter, host, idle, proved) = self.estimate(seen, steady_load);
        let meter = seen.slow.map_or(meter, |slow| slow.kind);
        // The load of a short interval is mostly noise, so the last steady one is judged.
        let usual = if seen.awake < STEADY { self.by_load(steady_load) } else { host };
        let holds = seen.slow.is_some() && self.correction.holds_at(usual);
        match self.correction.watts(host).zip(self.correction.watts(idle)) {
            Some((host, idle)) if holds || !proved => (meter, host, idle, holds),
            _ => (meter, host, idle, proved),
        }
    }

    /// With no whole-machine reading: the source, the watts less the GPUs, the idle watts, and
    /// whether a fit has proved itself here.
    fn estimate(&self, seen: &Observation, steady_load: f64) -> (Kind, f64, f64, bool) {
        let rapl = seen.moving_rapl();
        let proved = self.wall_fits().find(|fit| fit.holds_at(steady_load, rapl.is_some()));
        let own = proved.or_else(|| self.best_wall_fit()).map(|fit| (fit, proved.is_some()));
        let lent = self.lent.as_ref().filter(|lent| lent.fit.holds_at(steady_load, rapl.is_some()));
        if let Some((fit, proved)) = own.or(lent.map(|lent| (&lent.fit, lent.is_confirmed))) {
            let rapl = rapl.map(|rapl| seen.watts(rapl.energy));
            let idle = fit.curve().watts(0.0);
            if rapl.is_some() && fit.uses_rapl() {
                let host = fit.host_watts(seen.load, rapl, seen.watts(seen.gpu_energy()));
                return (Kind::Rapl, host, idle, proved);
            }
            let host = self.slowing.watts(fit.curve(), seen.load);
            return (Kind::Model, host, idle, proved && self.slowing.is_known());
        }
        match self.by_rapl_alone(seen) {
            Some(total) => {
                let host = seen.watts(total.saturating_sub(seen.gpu_energy()));
                (Kind::Rapl, host, self.idle_under(Kind::Rapl, seen, total), false)
            }
            None => (Kind::Model, self.by_load(seen.load), self.curve().watts(0.0), false),
        }
    }

    /// The whole machine, where nothing better than RAPL is to be had.
    fn by_rapl_alone(&self, seen: &Observation) -> Option<Energy> {
        let rapl = seen.moving_rapl().filter(|_| self.admins.is_none())?;
        let host = self.typical.beside_rapl(seen.watts(rapl.energy), rapl.platform);
        Some(clamped(host) * seen.awake + seen.gpu_energy())
    }

    /// The idle watts on the scale of `meter`, which has just read `total`.
    fn idle_under(&self, meter: Kind, seen: &Observation, total: Energy) -> f64 {
        let from_this_reading = || {
            let host = seen.watts(total.saturating_sub(seen.gpu_energy()));
            host * self.slowing.idle_share(self.prior(), seen.load)
        };
        self.fits.get(&meter).map_or_else(from_this_reading, |fit| fit.curve().watts(0.0))
    }

    /// What is known before the node's own readings.
    fn prior(&self) -> &LoadCurve {
        let own = self.calibration.as_ref().map(Fit::curve).or(self.admins.as_ref());
        own.or(self.lent_fit().map(Fit::curve)).unwrap_or(&self.typical.curve)
    }

    fn lent_fit(&self) -> Option<&Fit> {
        self.lent.as_ref().map(|lent| &lent.fit)
    }

    /// The fits to whole-machine readings: this node's own, best meter first, then its model's.
    fn wall_fits(&self) -> impl Iterator<Item = &Fit> {
        self.fits.range(..Kind::Rapl).map(|(_, fit)| fit).chain(&self.calibration)
    }

    fn best_wall_fit(&self) -> Option<&Fit> {
        self.wall_fits().find(|fit| fit.is_proved()).or_else(|| self.wall_fits().next())
    }

    fn best_fit(&self) -> Option<&Fit> {
        let by_rapl = self.fits.get(&Kind::Rapl).filter(|_| self.admins.is_none());
        let lent = self.lent_fit().filter(|fit| by_rapl.is_none() || fit.holds_at(1.0, true));
        self.best_wall_fit().or(lent).or(by_rapl)
    }

    fn curve(&self) -> &LoadCurve {
        self.best_fit().map_or(self.prior(), Fit::curve)
    }

    fn by_load(&self, load: f64) -> f64 {
        self.slowing.watts(self.curve(), load)
    }

    fn idle_gpus(&self) -> f64 {
        self.best_fit().map_or(0.0, Fit::idle_gpus)
    }
}

/// A lagging BMC can read less than the GPUs alone; they then share what it read.
fn within(total: Energy, mut gpus: Vec<GpuDraw>) -> Vec<GpuDraw> {
    if gpus.iter().map(|gpu| gpu.energy).sum::<Energy>() > total {
        let weights: Vec<u128> = gpus.iter().map(|gpu| gpu.energy.microjoules()).collect();
        let shares = apportion(total.microjoules(), &weights).unwrap_or_default();
        for (gpu, share) in gpus.iter_mut().zip(shares) {
            gpu.energy = Energy::from_microjoules(share);
        }
    }
    gpus
}
