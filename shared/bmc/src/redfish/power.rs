//! Powers a machine on, by its system's `ComputerSystem.Reset` action.

use serde_json::{Value, json};

use super::{Service, is_accelerator};
use crate::power_on::PowerOn;

pub fn power_on(service: &mut Service) -> Result<PowerOn, String> {
    let root = service.root()?;
    let mut systems = service.members(&root["Systems"])?;
    systems.retain(|system| !is_accelerator(system));
    let [path] = &systems[..] else {
        return Err(format!("the BMC must manage exactly one system, and has {systems:?}"));
    };
    let read = |service: &mut Service| service.get(path)?.ok_or(format!("{path} does not exist"));
    let system = read(service)?;
    if is_on(&system) {
        return Ok(PowerOn::AlreadyOn);
    }
    let action = &system["Actions"]["#ComputerSystem.Reset"];
    let target = action["target"].as_str().ok_or(format!("{path} has no Reset action"))?;
    // The other types all restart, stop or toggle a machine that has come on meanwhile.
    let allowed = action["ResetType@Redfish.AllowableValues"].as_array();
    let kind = (["On", "ForceOn"].into_iter())
        .find(|kind| allowed.is_none_or(|allowed| allowed.iter().any(|other| other == kind)))
        .ok_or(format!("{path} offers no ResetType that only turns the power on"))?;
    match service.post(target, &json!({ "ResetType": kind })) {
        Ok(()) => Ok(PowerOn::Started),
        // A magic packet may have got there first.
        Err(_) if read(service).is_ok_and(|system| is_on(&system)) => Ok(PowerOn::AlreadyOn),
        Err(cause) => Err(cause),
    }
}

fn is_on(system: &Value) -> bool {
    matches!(system["PowerState"].as_str(), Some("On" | "PoweringOn" | "Paused"))
}
