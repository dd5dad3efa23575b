//! Reads the node's draw from its BMC over Redfish.

mod chassis;

use roost_bmc::redfish::{Access, Service, links};
use roost_program::Failure;
use serde_json::Value;

use self::chassis::Chassis;
use super::Search;
use super::polled::{Answer, Meter};
use crate::RedfishConfig;

struct Bmc {
    config: RedfishConfig,
    service: Service,
    chassis: Option<Chassis>,
}

pub(super) fn search(config: Option<&RedfishConfig>) -> Result<Search, Failure> {
    let Some(config) = config else { return Ok(Search::absent("[meters.redfish] is not set")) };
    let RedfishConfig { url, credentials, certificate, fingerprint, .. } = config.clone();
    let service = Service::new(&Access { url, credentials, certificate, fingerprint })
        .map_err(|cause| Failure::bad_input(format!("[meters.redfish]: {cause}")))?;
    Ok(Search::found(Bmc { config: config.clone(), service, chassis: None }))
}

impl Meter for Bmc {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        self.read().map_err(|cause| format!("{}: {cause}", self.config.url))
    }
}

impl Bmc {
    fn read(&mut self) -> Result<Vec<Answer>, String> {
        let own = self.chassis.clone().map_or_else(|| self.find_chassis(), Ok)?;
        self.chassis = Some(own.clone());
        let resources = [
            ("Power", &own.power, chassis::power_watts as fn(&Value) -> _),
            ("EnvironmentMetrics", &own.environment, chassis::environment_watts),
        ];
        let mut any_exists = false;
        for (name, link, watts) in resources {
            let Some(link) = link else { continue };
            let Some(resource) = self.service.get(link)? else { continue };
            any_exists = true;
            if let Some(watts) = watts(&resource) {
                let label = format!("{name} of chassis {:?} at {}", own.id, self.config.url);
                return Ok(Answer::machine(label, watts));
            }
        }
        // New firmware may have moved them.
        self.chassis.take_if(|_| !any_exists);
        Err(format!("chassis {:?} has no power reading", own.id))
    }

    fn find_chassis(&mut self) -> Result<Chassis, String> {
        let root = self.service.root()?;
        let members = self.service.members(&root["Chassis"])?;
        let mut all = Vec::new();
        for member in &members {
            all.extend(self.service.get(member)?.map(|resource| Chassis::new(member, &resource)));
        }
        if let Some(id) = &self.config.chassis {
            let ids: Vec<&String> = all.iter().map(|chassis| &chassis.id).collect();
            let named = all.iter().find(|chassis| chassis.id == *id).cloned();
            return named.ok_or_else(|| format!("there is no chassis {id:?} among {ids:?}"));
        }
        let complete = all.len() == members.len();
        let chosen = chassis::own(&all, complete).ok().filter(|own| own.hosts() == 1);
        if chosen.is_none() && all.len() > 1 {
            // Some BMCs link only from the system to its chassis.
            for system in self.service.members(&root["Systems"])? {
                let its_chassis =
                    links(&self.service.get(&system)?.unwrap_or_default()["Links"]["Chassis"]);
                all.iter_mut().for_each(|chassis| chassis.claim(&system, &its_chassis));
            }
        }
        chassis::own(&all, complete).cloned()
    }
}
