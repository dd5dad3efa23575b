//! Reads the node's draw from its BMC over Redfish.

mod chassis;
mod watts;

use std::time::{Duration, Instant};

use roost_bmc::redfish::{Access, Service, is_accelerator, links};
use roost_program::Failure;
use serde_json::Value;

use self::chassis::{Chassis, last_part, mentions};
use self::watts::Reading;
use super::enclosure::{Coverage, Statistics};
use super::meter::Search;
use super::meter::{Answer, Meter};
use crate::RedfishConfig;

/// A search of the sensors is a request for each, so a vain one is not soon repeated.
const SEARCH_AGAIN: Duration = Duration::from_secs(3600);
/// In the names of sensors that are not worth fetching.
const NOT_POWER: [&str; 2] = ["temp", "fan"];

struct Bmc {
    config: RedfishConfig,
    service: Service,
    chassis: Option<Chassis>,
    has_neighbours: bool,
    /// The chassis has given a reading, so its sensors need no search.
    has_read: bool,
    sensor: Option<String>,
    searched_at: Option<Instant>,
    /// The last statistics, if the reading was far above them.
    exceeded: Option<Statistics>,
}

pub(super) fn search(config: Option<&RedfishConfig>) -> Result<Search, Failure> {
    let Some(config) = config else { return Ok(Search::absent("[meters.redfish] is not set")) };
    let RedfishConfig { url, credentials, certificate, fingerprint, .. } = config.clone();
    let service = Service::new(&Access { url, credentials, certificate, fingerprint })
        .map_err(|cause| Failure::bad_input(format!("[meters.redfish]: {cause}")))?;
    Ok(Search::found(Bmc {
        config: config.clone(),
        service,
        chassis: None,
        has_neighbours: false,
        has_read: false,
        sensor: None,
        searched_at: None,
        exceeded: None,
    }))
}

impl Meter for Bmc {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        let (read, url) = (self.read(), &self.config.url);
        let is_picked = self.has_neighbours && self.config.chassis.is_some();
        let is_own = (self.chassis.as_ref())
            .is_some_and(|own| own.is_sled() || is_picked && own.hosts() == 1);
        let mut coverage =
            Coverage { is_own, has_neighbours: self.has_neighbours, ..Coverage::default() };
        // Another resource of the same chassis is no more the node's own than `Power` was.
        coverage.statistics = self.exceeded.map(|exceeded| Statistics { mean: None, ..exceeded });
        let (label, watts) = match read {
            Ok((place, (watts, statistics))) => {
                coverage.statistics = statistics.or(coverage.statistics);
                self.exceeded = coverage.statistics.filter(|statistics| statistics.is_exceeded);
                (format!("{place} at {url}"), Ok(watts))
            }
            Err(cause) => (url.to_string(), Err(cause)),
        };
        // Even with no reading, what the BMC shows of neighbours bears on IPMI and ACPI.
        let (names, slices) = Default::default();
        Ok(vec![Answer { names, label, watts, coverage, slices }])
    }
}

impl Bmc {
    /// From the first resource that has a reading, however those before it failed.
    fn read(&mut self) -> Result<(String, Reading), String> {
        let own = self.chassis.clone().map_or_else(|| self.find_chassis(), Ok)?;
        self.chassis = Some(own.clone());
        let resources = [
            ("Power", own.power.clone(), watts::in_power as fn(&Value) -> _),
            ("EnvironmentMetrics", own.environment.clone(), watts::in_environment),
            ("a sensor", self.sensor.clone(), watts::in_sensor),
        ];
        let (mut failure, mut any_exists) = (None, false);
        for (name, link, reading) in resources {
            match link.map(|link| self.service.get(&link)) {
                None | Some(Ok(None)) => continue,
                Some(Err(cause)) => failure = failure.or(Some(cause)),
                Some(Ok(Some(resource))) => {
                    if let Some(reading) = reading(&resource) {
                        self.has_read = true;
                        return Ok((format!("{name} of chassis {:?}", own.id), reading));
                    }
                }
            }
            any_exists = true;
        }
        if !self.has_read && self.searched_at.is_none_or(|at| at.elapsed() >= SEARCH_AGAIN) {
            let found = self.find_sensor(&own);
            self.sensor = found.map_err(|cause| failure.clone().unwrap_or(cause))?;
            self.searched_at = Some(Instant::now());
            if self.sensor.is_some() {
                return self.read();
            }
        }
        if !any_exists {
            // New firmware may have moved them.
            (self.chassis, self.has_read) = (None, false);
        }
        Err(failure.unwrap_or_else(|| format!("chassis {:?} has no power reading", own.id)))
    }

    /// The one sensor of the whole chassis. Of several, each may be of one feed or one node.
    fn find_sensor(&mut self, own: &Chassis) -> Result<Option<String>, String> {
        let mut found = Vec::new();
        for link in self.service.members(&own.sensors)? {
            if !mentions(last_part(&link), &NOT_POWER)
                && self.service.get(&link)?.is_some_and(|sensor| watts::is_whole_sensor(&sensor))
            {
                found.push(link);
            }
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    fn find_chassis(&mut self) -> Result<Chassis, String> {
        let root = self.service.root()?;
        let members = self.service.members(&root["Chassis"])?;
        let mut all = Vec::new();
        for member in &members {
            all.extend(self.service.get(member)?.map(|resource| Chassis::new(member, &resource)));
        }
        let complete = all.len() == members.len();
        let is_linked = chassis::own(&all, complete).is_ok_and(|own| own.hosts() == 1);
        self.has_neighbours |= all.iter().any(|chassis| chassis.is_sled() || chassis.hosts() > 1);
        if let Some(id) = &self.config.chassis {
            let ids: Vec<&String> = all.iter().map(|chassis| &chassis.id).collect();
            let named = all.iter().find(|chassis| chassis.id == *id).cloned();
            return named.ok_or_else(|| format!("there is no chassis {id:?} among {ids:?}"));
        }
        if !is_linked {
            // Some BMCs link only from the system to its chassis. An only chassis holds them all.
            let systems = self.service.members(&root["Systems"])?;
            self.has_neighbours |= systems.iter().filter(|one| !is_accelerator(one)).count() > 1;
            for system in systems {
                let its_chassis = match members.len() {
                    1 => members.clone(),
                    _ => links(&self.service.get(&system)?.unwrap_or_default()["Links"]["Chassis"]),
                };
                all.iter_mut().for_each(|chassis| chassis.claim(&system, &its_chassis));
            }
        }
        chassis::own(&all, complete).cloned()
    }
}
