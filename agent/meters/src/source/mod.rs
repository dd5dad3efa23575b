//! Finds a node's meters and reads them all for one interval.

mod amdgpu;
mod command;
mod enclosure;
mod gpus;
mod hwmon;
mod intelgpu;
mod ipmi;
mod machine;
mod meter;
pub mod nvml;
mod outage;
mod polled;
mod process;
mod rapl;
mod redfish;
mod sensor;
pub mod zones;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use roost_program::Failure;

use self::intelgpu::IntelGpus;
use self::machine::Choice;
use self::meter::Search;
use self::polled::Polled;
use self::rapl::Rapl;
use crate::math::Observation;
use crate::{Interval, Kind, MeterConfig};

/// How often to look for meters whose drivers have loaded since.
const LOOK_AGAIN: Duration = Duration::from_secs(5 * 60);
/// Bounds on the time between questions to a whole-machine meter: BMCs are easily swamped.
const PERIODS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(10));
/// A GPU's draw swings within seconds, and goes to one job.
const GPU_PERIOD: Duration = Duration::from_secs(1);
/// Bounds on [`Sources::longest_interval`].
const READ_EVERY: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(3600));

#[derive(Debug)]
pub struct Sources {
    config: MeterConfig,
    kinds: Vec<Kind>,
    /// The user named the meter, so it is tried even with no sign of its device.
    insist: bool,
    period: Duration,
    polled: BTreeMap<Kind, Polled>,
    rapl: Option<Rapl>,
    intel: IntelGpus,
    choice: Choice,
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
            intel: IntelGpus::default(),
            choice: Choice::new(config),
            notes: BTreeMap::new(),
            since_search: Duration::ZERO,
        };
        sources.search()?;
        Ok(sources)
    }

    /// Looks for the meters whose settings can be wrong, and starts none.
    pub fn check(config: &MeterConfig) -> Result<(), Failure> {
        command::search(config)?;
        ipmi::search(config, false)?;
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
                Kind::Command => command::search(config)?,
                Kind::Redfish => redfish::search(config.redfish.as_ref())?,
                Kind::Hwmon => hwmon::search(config)?,
                Kind::Ipmi => ipmi::search(config, insist)?,
                Kind::Rapl => self.search_rapl(),
                Kind::Nvml => nvml::search(config, insist),
                Kind::Amdgpu => amdgpu::search(config.sysfs()),
                Kind::Intelgpu => self.intel.search(config.sysfs()),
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
        let Interval { awake, busy, suspended } = interval;
        let rapl = self.rapl.as_mut().and_then(|rapl| rapl.read(interval));
        let mut seen = Observation { awake, busy, suspended, rapl, ..Observation::default() };
        let (mut machine, mut cards) = (Vec::new(), self.intel.read(interval));
        for (&kind, polled) in &self.polled {
            match kind.is_whole_machine() {
                true => machine.extend(polled.take(awake).pop().map(|mean| (kind, mean))),
                false => cards.extend(polled.take(awake)),
            }
        }
        gpus::add(cards, &mut seen);
        self.choice.choose(&machine, &mut seen);
        for (&kind, polled) in self.polled.range(..Kind::Rapl) {
            polled.stand_by(seen.machine.is_some_and(|(best, _)| best < kind));
        }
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
        self.polled.contains_key(&kind) || kind == Kind::Intelgpu && !self.intel.is_empty()
    }

    /// Waits for every slow meter's first answer, and returns whether there is such a meter.
    pub fn await_answers(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        self.polled.values().for_each(|polled| polled.await_answer(deadline));
        !self.polled.is_empty()
    }

    /// A line for each thing found or passed over.
    pub fn findings(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (&kind, notes) in &self.notes {
            let mut found = match (&self.rapl, self.polled.get(&kind)) {
                (Some(rapl), _) if kind == Kind::Rapl => rapl.findings(),
                (_, Some(polled)) => polled.findings(),
                _ if kind == Kind::Intelgpu => self.intel.findings(),
                _ => Vec::new(),
            };
            if self.has(kind) && kind.is_whole_machine() {
                found.extend(self.choice.findings(kind));
            }
            lines.extend(found.iter().chain(notes).map(|line| format!("{}: {line}", kind.name())));
        }
        lines
    }
}
