//! Reads the processors' RAPL energy counters.

use std::time::Duration;

use roost_model::{Energy, Watts};

use super::outage::Outage;
use super::zones::{Domain, Zone};
use crate::math::{Counter, LONG_ENOUGH, RaplReading, Step};
use crate::{Interval, Kind, sysfs};

/// Two readings of one counter differ by what is drawn between them.
const MIRROR_SLACK: Energy = Energy::from_joules(1);
/// After this many readings apart, two counters that meet again are only passing.
const PROVED_APART: u8 = 3;

#[derive(Debug)]
struct Watched {
    zone: Zone,
    counter: Counter,
    value: Option<Energy>,
    energy: Option<Energy>,
    /// The earlier zone of the same socket, which this one may mirror.
    sibling: Option<usize>,
    times_apart: u8,
}

impl Watched {
    fn is_mirror(&self) -> bool {
        self.sibling.is_some() && self.times_apart == 0
    }

    fn read(&mut self, interval: Interval) -> Result<(), String> {
        let value = sysfs::number(&self.zone.file).map(|uj| Energy::from_microjoules(uj.into()));
        (self.value, self.energy) = (value.clone().ok(), None);
        if interval.suspended || value.is_err() {
            self.counter.forget();
        }
        let step = self.counter.step(value?, interval.awake);
        self.energy = step.energy();
        let label = &self.zone.label;
        match step {
            Step::Reset => Err(format!("{label} restarted, so its energy is not known")),
            Step::Overdue => Err(format!("{label} was read too late, so its energy is not known")),
            Step::First | Step::Advanced(_) | Step::Wrapped(_) => Ok(()),
        }
    }
}

#[derive(Debug)]
pub struct Rapl {
    zones: Vec<Watched>,
    /// Not known until the counters have been seen to move.
    platform_is_sound: Option<bool>,
    stuck: bool,
    outage: Outage,
}

impl Rapl {
    pub fn open(found: Vec<Zone>) -> Self {
        let watch = |(index, zone): (usize, &Zone)| {
            let ceiling = Watts::whole(match zone.domain {
                Domain::Platform => 3000,
                Domain::Package => 1000,
                Domain::Dram => 400,
            });
            let alike = |other: &Zone| (other.domain, &other.socket) == (zone.domain, &zone.socket);
            Watched {
                zone: zone.clone(),
                counter: Counter::new(zone.range, ceiling),
                value: None,
                energy: None,
                sibling: found[..index].iter().position(alike),
                times_apart: 0,
            }
        };
        let zones = found.iter().enumerate().map(watch).collect();
        let mut rapl =
            Self { zones, platform_is_sound: None, stuck: false, outage: Outage::default() };
        rapl.read(Interval::NONE);
        rapl
    }

    pub fn watches(&self, zones: &[Zone]) -> bool {
        self.zones.iter().map(|watched| &watched.zone).eq(zones)
    }

    pub fn longest_interval(&self) -> Option<Duration> {
        self.zones.iter().filter_map(|watched| watched.counter.longest_interval()).min()
    }

    pub fn read(&mut self, interval: Interval) -> Option<RaplReading> {
        let faults: Vec<String> =
            self.zones.iter_mut().filter_map(|z| z.read(interval).err()).collect();
        self.spot_mirrors();
        let reading = self.total(interval.awake);
        match (reading, faults.into_iter().next()) {
            (Some(RaplReading { stuck: true, .. }), _) => {
                self.outage.update(Kind::Rapl, Some("its counters stand still".into()));
            }
            (Some(_), _) => self.outage.update(Kind::Rapl, None),
            (None, Some(fault)) => self.outage.update(Kind::Rapl, Some(fault)),
            (None, None) => {}
        }
        reading
    }

    fn spot_mirrors(&mut self) {
        for index in 0..self.zones.len() {
            let this = &self.zones[index];
            let other = this.sibling.and_then(|sibling| self.zones[sibling].value);
            let Some((a, b)) = this.value.zip(other).filter(|_| this.times_apart < PROVED_APART)
            else {
                continue;
            };
            let gap = a.microjoules().abs_diff(b.microjoules());
            let round = this.zone.range.map_or(gap, |range| range.microjoules().abs_diff(gap));
            let slack =
                MIRROR_SLACK.microjoules() + this.energy.unwrap_or_default().microjoules() / 10;
            self.zones[index].times_apart =
                if gap.min(round) <= slack { 0 } else { this.times_apart + 1 };
        }
    }

    /// `psys` alone where it is sound, else the packages and their memory.
    fn total(&mut self, awake: Duration) -> Option<RaplReading> {
        let of = |domain| {
            let zones =
                self.zones.iter().filter(move |z| z.zone.domain == domain && !z.is_mirror());
            zones.map(|watched| watched.energy)
        };
        let packages =
            of(Domain::Package).next().and_then(|_| of(Domain::Package).sum::<Option<_>>());
        let dram: Option<Energy> = of(Domain::Dram).sum();
        // Where every socket has a `psys`, each is the whole platform or stands still.
        let platform = of(Domain::Platform).flatten().max();
        let parts = packages.zip(dram).map(|(packages, dram)| packages + dram);
        if let Some(platform) = platform.filter(|_| awake >= LONG_ENOUGH) {
            // Many boards do not wire it up: it then stands still, or reads less than the packages.
            let has_moved = platform + packages.unwrap_or_default() > Energy::ZERO;
            if has_moved && (packages.is_some() || of(Domain::Package).next().is_none()) {
                self.platform_is_sound = Some(platform >= packages.unwrap_or_default());
            }
        }
        let platform = platform.filter(|_| self.platform_is_sound != Some(false));
        let energy = platform.or(parts)?;
        self.stuck = energy == Energy::ZERO && (self.stuck || awake >= LONG_ENOUGH);
        Some(RaplReading { energy, platform: platform.is_some(), stuck: self.stuck })
    }

    pub fn findings(&self) -> Vec<String> {
        let has = |domain| self.zones.iter().any(|z| z.zone.domain == domain && z.value.is_some());
        let by_platform = match (has(Domain::Platform), has(Domain::Package)) {
            (true, true) => self.platform_is_sound,
            (has_platform, _) => Some(has_platform),
        };
        let finding = |watched: &Watched| {
            let label = &watched.zone.label;
            let why = match (watched.zone.domain, by_platform) {
                _ if watched.value.is_none() => "it cannot be read",
                _ if watched.is_mirror() => "it mirrors another zone of its socket",
                (_, None) => return format!("found {label}"),
                (Domain::Platform, Some(false)) => "it reads less than the packages",
                (Domain::Package | Domain::Dram, Some(true)) => "already inside psys",
                _ => return format!("counting {label}"),
            };
            format!("passed over {label}: {why}")
        };
        let outage = self.outage.cause().map(|cause| format!("no reading: {cause}"));
        self.zones.iter().map(finding).chain(outage).collect()
    }
}
