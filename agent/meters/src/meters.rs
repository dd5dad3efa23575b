//! A node's meters, load model and calibration as one source of draws.

use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_model::hardware::{NodeReadings, Point};
use roost_model::{Draw, Inputs, Quality, Watts};
use roost_program::Failure;

use crate::lending::Lending;
use crate::load::Load;
use crate::math::{Cap, Estimator, Observation};
use crate::memory::Memory;
use crate::source::Sources;
use crate::{Interval, Kind, MeterConfig, calibration, hardware, hardware_model};

/// A machine suspended to RAM with its network card listening.
const TYPICAL_SLEEP: Watts = Watts::whole(5);
const SAVE_EVERY: Duration = Duration::from_secs(15 * 60);

/// All that knows a node's draw. It gives the best figure that it has, with its quality.
#[derive(Debug)]
pub struct Meters {
    declared: Option<Watts>,
    sleep_watts: Option<Watts>,
    pub(crate) sources: Sources,
    pub(crate) load: Load,
    pub(crate) calibration: Option<PathBuf>,
    /// Where the node's own calibration will be, if it has none yet.
    awaited: Option<(PathBuf, MeterConfig)>,
    estimator: Estimator,
    lending: Lending,
    /// Whose readings it goes by, in words.
    pub(crate) borrowed: Option<String>,
    memory: Option<Memory>,
    unsaved: Duration,
}

impl Meters {
    /// Finds the meters and takes first readings. Slow ones answer later, on their own threads.
    pub fn open(
        config: &MeterConfig,
        data_dir: Option<&Path>,
        interval: Duration,
    ) -> Result<Self, Failure> {
        let kinds: &[Kind] = if config.watts.is_some() { &[] } else { &Kind::METERS };
        Self::over(Sources::open(config, kinds, false, interval)?, config, data_dir)
    }

    pub(crate) fn over(
        sources: Sources,
        config: &MeterConfig,
        data_dir: Option<&Path>,
    ) -> Result<Self, Failure> {
        let load = Load::new();
        let typical = hardware::typical(config.sysfs());
        let model = hardware_model(config.sysfs());
        let file = data_dir.map(|dir| dir.join(calibration::FILE));
        let own = file.clone().filter(|file| file.exists());
        let mut found = None;
        for place in own.iter().chain(&config.calibration) {
            let next =
                calibration::find(place, &model, config.curve.as_ref().unwrap_or(&typical.curve))?;
            found = found.or(next);
        }
        let (calibration, fit) = found.unzip();
        let memory = data_dir.map(|dir| Memory::open(dir, &model));
        let learnt =
            memory.as_ref().map(|memory| memory.saved.readings.clone()).unwrap_or_default();
        let mut estimator = Estimator::new(typical, config.curve.clone(), fit, learnt);
        estimator.slowing.learnt =
            memory.as_ref().map(|memory| memory.saved.by_clock.clone()).unwrap_or_default();
        estimator.resume(memory.as_ref().and_then(|memory| memory.saved.pairs));
        let lent = memory.as_ref().map(|memory| memory.saved.lent.clone()).unwrap_or_default();
        let mut meters = Self {
            declared: config.watts,
            sleep_watts: config.sleep_watts,
            sources,
            load,
            calibration,
            awaited: file.filter(|_| own.is_none()).map(|file| (file, config.clone())),
            estimator,
            lending: Lending::default(),
            borrowed: None,
            memory,
            unsaved: Duration::ZERO,
        };
        meters.go_by(&lent);
        Ok(meters)
    }

    /// What this node's meter has read, whenever that is news to the others of its model.
    pub fn readings_to_lend(&mut self) -> Option<Vec<Point>> {
        self.lending.news(&self.estimator)
    }

    /// From the next interval on, goes by what metered nodes of this model have read.
    pub fn borrow_readings(&mut self, offers: Vec<NodeReadings>) {
        let before = self.borrowed.clone();
        self.go_by(&offers);
        if self.borrowed != before && self.declared.is_none() {
            tracing::info!(
                "{}",
                self.borrowed.as_deref().unwrap_or("no other node lends readings")
            );
        }
        if let Some(memory) = &mut self.memory {
            memory.keep_lent(offers);
            self.unsaved = SAVE_EVERY;
        }
    }

    fn go_by(&mut self, offers: &[NodeReadings]) {
        let lenders = self.estimator.borrow(offers).map(|lent| lent.lenders.clone());
        let names = |is_used: bool| {
            let nodes = offers.iter().map(|offer| &offer.node);
            let nodes =
                nodes.filter(|node| lenders.iter().flatten().any(|used| used == *node) == is_used);
            let names: Vec<&str> = nodes.map(|node| node.as_str()).collect();
            if names.is_empty() { "no node".to_owned() } else { names.join(", ") }
        };
        self.borrowed = (!offers.is_empty()).then(|| {
            format!("lent readings: using those of {}; passing over {}", names(true), names(false))
        });
    }

    /// Notes the clock that holds from the last read on. `None` is the highest.
    pub fn set_cap(&mut self, cap: Option<Cap>) {
        self.estimator.slowing.cap = cap;
    }

    /// The draw since the last read. It never waits for a meter.
    pub fn read(&mut self, interval: Interval) -> Draw {
        let seen = self.observe(interval);
        self.lending.note(seen.machine.map(|(meter, _)| meter), interval.awake);
        let draw = self.estimator.observe(seen);
        self.take_up_calibration();
        self.unsaved += interval.awake;
        if let Some(memory) = self.memory.as_mut().filter(|_| self.unsaved >= SAVE_EVERY) {
            memory.keep_by_clock(&self.estimator.slowing.learnt);
            memory.start_saving(self.estimator.histories(), self.estimator.pairs());
            self.unsaved = Duration::ZERO;
        }
        self.unless_declared(draw)
    }

    /// A reinstalled node gets its calibration from the collector only once it is running.
    fn take_up_calibration(&mut self) {
        let Some((file, config)) = self.awaited.take_if(|(file, _)| file.exists()) else { return };
        let (typical, model) = (hardware::typical(config.sysfs()), hardware_model(config.sysfs()));
        match calibration::find(&file, &model, config.curve.as_ref().unwrap_or(&typical.curve)) {
            Ok(Some((file, fit))) => {
                let learnt = self.estimator.histories().clone();
                let slowing = std::mem::take(&mut self.estimator.slowing);
                self.estimator = Estimator::new(typical, config.curve, Some(fit), learnt);
                self.estimator.slowing = slowing;
                self.calibration = Some(file);
            }
            Ok(None) => {}
            Err(failure) => tracing::warn!("passing over a calibration: {failure}"),
        }
    }

    pub(crate) fn observe(&mut self, interval: Interval) -> Observation {
        let seen = self.sources.read(interval);
        Observation { load: self.load.read(interval.awake, interval.busy), ..seen }
    }

    /// The draw over a time when the agent was not running.
    pub fn estimate(&self, awake: Duration, busy: Duration) -> Draw {
        self.unless_declared(self.estimator.unobserved(
            awake,
            busy,
            self.load.by_cpu_time(awake, busy),
        ))
    }

    fn unless_declared(&self, draw: Draw) -> Draw {
        let Some(watts) = self.declared else { return draw };
        let total = watts * draw.inputs.interval;
        let inputs = Inputs { meter: Quality::Declared.name().to_owned(), ..draw.inputs };
        Draw { total, idle: total, gpus: Vec::new(), quality: Quality::Declared, inputs }
    }

    /// The node's draw while it is suspended.
    pub fn asleep(&self) -> (Watts, Quality) {
        match (self.sleep_watts, self.declared) {
            (Some(watts), _) => (watts, Quality::Declared),
            (None, Some(awake)) if awake < TYPICAL_SLEEP => (awake, Quality::Declared),
            (None, _) => (TYPICAL_SLEEP, Quality::Modelled),
        }
    }

    /// The draw with every CPU busy and the GPUs idle, whatever the load and the clock are now.
    pub fn full_load(&self) -> Watts {
        self.declared.unwrap_or(self.estimator.full_load())
    }

    /// The longest time between reads in which no counter can go all the way round.
    pub fn longest_interval(&self) -> Duration {
        self.sources.longest_interval()
    }

    /// Writes what has been learnt to the data directory. A failure is logged.
    pub fn save(&mut self) {
        if let Some(memory) = &mut self.memory {
            memory.finish_saving();
            memory.keep_by_clock(&self.estimator.slowing.learnt);
            memory.start_saving(self.estimator.histories(), self.estimator.pairs());
            memory.finish_saving();
        }
    }

    /// Leaves the data directory as it is, for a running agent may own it.
    pub(crate) fn never_save(&mut self) {
        self.memory = None;
    }
}
