//! Finds a node's meters and reads them all for one interval.

mod amdgpu;
mod command;
mod hwmon;
mod ipmi;
mod nvml;
mod outage;
mod polled;
mod process;
mod rapl;
mod redfish;
pub mod sysfs;
pub mod zones;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use roost_model::{GpuDraw, Watts};
use roost_program::Failure;
use serde::{Deserialize, Serialize};

use self::polled::{Meter, Polled};
use self::rapl::Rapl;
use crate::math::{Observation, clamped};
use crate::{Interval, MeterConfig};

/// How often to look for meters whose drivers have loaded since.
const LOOK_AGAIN: Duration = Duration::from_secs(5 * 60);
/// Bounds on the time between questions to a whole-machine meter: BMCs are easily swamped.
const PERIODS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(10));
/// A GPU's draw swings within seconds, and goes to one job.
const GPU_PERIOD: Duration = Duration::from_secs(1);
/// Bounds on [`Sources::longest_interval`].
const READ_EVERY: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(3600));

/// A kind of meter. The whole-machine ones come first, best first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Command,
    Redfish,
    Hwmon,
    Ipmi,
    Rapl,
    Nvml,
    Amdgpu,
    #[serde(skip)]
    Model,
}

impl Kind {
    pub(crate) const METERS: [Self; 7] = [
        Self::Command,
        Self::Redfish,
        Self::Hwmon,
        Self::Ipmi,
        Self::Rapl,
        Self::Nvml,
        Self::Amdgpu,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Redfish => "redfish",
            Self::Hwmon => "hwmon",
            Self::Ipmi => "ipmi",
            Self::Rapl => "rapl",
            Self::Nvml => "nvml",
            Self::Amdgpu => "amdgpu",
            Self::Model => "model",
        }
    }

    pub(crate) fn is_whole_machine(self) -> bool {
        self < Self::Rapl
    }
}

/// The outcome of looking for one kind of meter.
#[derive(Default)]
struct Search {
    meter: Option<Box<dyn Meter>>,
    /// What was passed over, and why.
    notes: Vec<String>,
}

impl Search {
    fn found(meter: impl Meter) -> Self {
        Self { meter: Some(Box::new(meter)), notes: Vec::new() }
    }

    fn absent(why: impl std::fmt::Display) -> Self {
        Self { meter: None, notes: vec![format!("not found: {why}")] }
    }
}

#[derive(Debug)]
pub struct Sources {
    config: MeterConfig,
    kinds: Vec<Kind>,
    /// The user named the meter, so it is tried even with no sign of its device.
    insist: bool,
    period: Duration,
    polled: BTreeMap<Kind, Polled>,
    rapl: Option<Rapl>,
    notes: BTreeMap<Kind, Vec<String>>,
    since_search: Duration,
}

impl Sources {
    pub fn open(
        config: &MeterConfig,
        kinds: &[Kind],
        insist: bool,
        interval: Duration,
    ) -> Result<Self, Failure> {
        if let Some(folder) = config.sysfs.as_ref().filter(|folder| !folder.is_dir()) {
            let folder = folder.display();
            return Err(Failure::bad_input(format!("sysfs: {folder} is not a folder")));
        }
        let mut sources = Self {
            config: config.clone(),
            kinds: kinds.to_vec(),
            insist,
            period: interval.clamp(PERIODS.0, PERIODS.1),
            polled: BTreeMap::new(),
            rapl: None,
            notes: BTreeMap::new(),
            since_search: Duration::ZERO,
        };
        sources.search()?;
        Ok(sources)
    }

    /// Looks for the meters whose settings can be wrong, and starts none.
    pub fn check(config: &MeterConfig) -> Result<(), Failure> {
        redfish::search(config.redfish.as_ref()).and(hwmon::search(config)).map(drop)
    }

    fn search(&mut self) -> Result<(), Failure> {
        self.since_search = Duration::ZERO;
        for kind in self.kinds.clone() {
            if self.polled.contains_key(&kind) {
                continue;
            }
            let (config, insist) = (&self.config, self.insist);
            let search = match kind {
                _ if config.ignore.contains(&kind) && !insist => {
                    Search { meter: None, notes: vec!["passed over: it is in `ignore`".into()] }
                }
                Kind::Command => command::search(config),
                Kind::Redfish => redfish::search(config.redfish.as_ref())?,
                Kind::Hwmon => hwmon::search(config)?,
                Kind::Ipmi => ipmi::search(config, insist),
                Kind::Rapl => self.search_rapl(),
                Kind::Nvml => nvml::search(config, insist),
                Kind::Amdgpu => amdgpu::search(config.sysfs()),
                Kind::Model => continue,
            };
            self.notes.insert(kind, search.notes);
            if let Some(meter) = search.meter {
                let period =
                    if kind.is_whole_machine() { self.period } else { GPU_PERIOD.min(self.period) };
                let polled = Polled::start(kind, meter, period).map_err(|error| {
                    Failure::failed(format!("cannot start the {} meter: {error}", kind.name()))
                })?;
                self.polled.insert(kind, polled);
            }
        }
        Ok(())
    }

    fn search_rapl(&mut self) -> Search {
        let (zones, mut notes) = zones::find(self.config.sysfs());
        if zones.is_empty() {
            let folder = self.config.sysfs().join("class/powercap");
            notes.extend(Search::absent(format!("no zone to count in {}", folder.display())).notes);
        } else if !self.rapl.as_ref().is_some_and(|rapl| rapl.watches(&zones)) {
            self.rapl = Some(Rapl::open(zones));
        }
        Search { meter: None, notes }
    }

    /// Everything but the load.
    pub fn read(&mut self, interval: Interval) -> Observation {
        let Interval { awake, busy, .. } = interval;
        let rapl = self.rapl.as_mut().and_then(|rapl| rapl.read(interval));
        let mut seen = Observation { awake, busy, rapl, ..Observation::default() };
        let best = self.best_answering();
        for (&kind, polled) in &self.polled {
            polled.stand_by(kind.is_whole_machine() && best.is_some_and(|best| best < kind));
            for mean in polled.take(awake) {
                match (mean.watts, kind.is_whole_machine()) {
                    (Some(watts), true) => {
                        seen.machine = seen.machine.or(Some((kind, watts * awake)))
                    }
                    (Some(watts), false) => {
                        seen.gpus.push(GpuDraw { names: mean.names, energy: watts * awake });
                    }
                    (None, true) => {}
                    (None, false) => {
                        let others = seen.silent_gpus.map_or(0.0, Watts::get);
                        seen.silent_gpus = Some(clamped(others + mean.least.get()));
                    }
                }
            }
        }
        drop_shared_names(&mut seen.gpus);
        self.since_search += awake;
        if self.since_search >= LOOK_AGAIN
            && let Err(failure) = self.search()
        {
            tracing::warn!("{failure}");
        }
        seen
    }

    pub fn longest_interval(&self) -> Duration {
        let longest = self.rapl.as_ref().and_then(Rapl::longest_interval);
        longest.unwrap_or(Duration::MAX).clamp(READ_EVERY.0, READ_EVERY.1)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.polled.contains_key(&kind)
    }

    /// The best whole-machine meter that has a reading now.
    pub fn best_answering(&self) -> Option<Kind> {
        let mut whole = self.polled.range(..Kind::Rapl);
        whole.find(|(_, polled)| polled.is_answering()).map(|(&kind, _)| kind)
    }

    /// Waits for every slow meter's first answer, and returns whether there is such a meter.
    pub fn await_answers(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        self.polled.values().for_each(|polled| polled.await_answer(deadline));
        !self.polled.is_empty()
    }

    /// A line for each thing found or passed over.
    pub fn findings(&self) -> Vec<String> {
        let best = self.best_answering();
        let mut lines = Vec::new();
        for (&kind, notes) in &self.notes {
            let mut found = match (&self.rapl, self.polled.get(&kind)) {
                (Some(rapl), _) if kind == Kind::Rapl => rapl.findings(),
                (_, Some(polled)) => polled.findings(),
                _ => Vec::new(),
            };
            match best.filter(|_| self.has(kind) && kind.is_whole_machine()) {
                Some(best) if best == kind => found.push("gives the machine's draw".into()),
                Some(best) if best < kind => {
                    found.push(format!("passed over while {} answers", best.name()));
                }
                _ => {}
            }
            lines.extend(found.iter().chain(notes).map(|line| format!("{}: {line}", kind.name())));
        }
        lines
    }
}

/// A name that two GPUs claim, such as `OCL0` with two makers' cards, identifies neither.
fn drop_shared_names(gpus: &mut [GpuDraw]) {
    let all: Vec<String> = gpus.iter().flat_map(|gpu| gpu.names.clone()).collect();
    for gpu in gpus {
        gpu.names.retain(|name| all.iter().filter(|&other| other == name).count() == 1);
    }
}
