//! Finds a chassis's own draw in each of the resources where a BMC may keep it.

use std::time::Duration;

use roost_bmc::redfish::links;
use roost_model::Watts;
use serde_json::Value;

use super::chassis::mentions;
use crate::reading::machine_watts;
use crate::source::enclosure::Statistics;

/// In the name of a `PowerControl` entry or a sensor that covers one part.
const SUBSYSTEMS: [&str; 5] = ["cpu", "processor", "memory", "gpu", "fan"];
/// How the name of the machine's own `PowerControl` entry begins.
const WHOLE_NAMES: [&str; 4] = ["system ", "server ", "chassis ", "total "];
/// Where Inspur and Fujitsu keep the total, when no `PowerControl` entry has it.
const VENDORS_TOTALS: [&str; 2] =
    ["/Oem/Public/TotalPower", "/Oem/ts_fujitsu/ChassisPowerConsumption/CurrentPowerConsumptionW"];
/// How the `Id` of the machine's own sensor ends in OpenBMC and in Dell's firmware.
const WHOLE_SENSORS: [&str; 2] = ["total_power", "systemboardpwrconsumption"];

pub type Reading = (Watts, Option<Statistics>);

/// From a `Power` resource.
pub fn in_power(power: &Value) -> Option<Reading> {
    let control = own_control(&power["PowerControl"]).unwrap_or(&Value::Null);
    let by_vendor = || VENDORS_TOTALS.iter().find_map(|place| watts(power.pointer(place)?));
    let reading = watts(&control["PowerConsumedWatts"]).or_else(by_vendor)?;
    let metrics = &control["PowerMetrics"];
    let minutes = number(&metrics["IntervalInMin"]).unwrap_or(0.0);
    let over = Duration::try_from_secs_f64(minutes * 60.0).unwrap_or_default();
    let mean = watts(&metrics["AverageConsumedWatts"]);
    let most = watts(&metrics["MaxConsumedWatts"]);
    Some((reading, most.map(|most| Statistics::new(reading, most, mean, over))))
}

/// The other entries are parts of the chassis's own.
fn own_control(controls: &Value) -> Option<&Value> {
    let controls = controls.as_array().map_or(std::slice::from_ref(controls), Vec::as_slice);
    let is_whole_item = |link: &String| link.trim_end_matches('/').split('/').count() <= 5;
    let unlabelled_whole = |control: &&Value| {
        let name = control["Name"].as_str().unwrap_or_default().to_lowercase();
        let is_whole_place = match control["PhysicalContext"].as_str() {
            None | Some("Intake" | "ACInput") => true,
            // Cisco's one entry is of all its supplies. A numbered entry is of one.
            Some("PowerSupply") => controls.len() == 1 && !name.contains(char::is_numeric),
            Some(_) => false,
        };
        // Supermicro relates the machine's entry to the processors, which its limit throttles.
        let items = links(&control["RelatedItem"]);
        let is_named_whole = WHOLE_NAMES.iter().any(|start| name.starts_with(start));
        control.is_object()
            && is_whole_place
            && !mentions(&name, &SUBSYSTEMS)
            && (is_named_whole || items.is_empty() || items.iter().any(is_whole_item))
    };
    let labelled = controls.iter().find(|control| control["PhysicalContext"] == "Chassis");
    labelled.or_else(|| controls.iter().find(unlabelled_whole))
}

/// From an `EnvironmentMetrics` resource.
pub fn in_environment(metrics: &Value) -> Option<Reading> {
    Some((watts(&metrics["PowerWatts"]["Reading"])?, None))
}

/// From a `Sensor` resource.
pub fn in_sensor(sensor: &Value) -> Option<Reading> {
    Some((watts(&sensor["Reading"])?, None))
}

/// Whether a `Sensor` resource is of the power into the whole chassis.
pub fn is_whole_sensor(sensor: &Value) -> bool {
    let text = |key: &str| sensor[key].as_str().unwrap_or_default().to_lowercase();
    let is_power = sensor["ReadingType"] == "Power" || sensor["ReadingUnits"] == "W";
    // On a Cray EX blade it is the input of the regulator that feeds the node.
    let is_inlet = sensor["PhysicalSubContext"] == "Input"
        && sensor["PhysicalContext"] == "VoltageRegulator"
        && [sensor, &sensor["Oem"]].iter().any(|block| block["ParentalContext"] == "Chassis");
    let is_total = WHOLE_SENSORS.iter().any(|end| text("Id").ends_with(end));
    is_power
        && (sensor["PhysicalContext"] == "Chassis" || is_inlet || is_total)
        && !mentions(&(text("Id") + &text("Name")), &SUBSYSTEMS)
}

/// Some firmware writes its numbers as strings.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn watts(value: &Value) -> Option<Watts> {
    machine_watts(number(value)?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn power_watts(power: &Value) -> Option<Watts> {
        in_power(power).map(|reading| reading.0)
    }

    #[test]
    fn one_supply_of_two_or_one_processor_is_not_the_machine() {
        let supply = |name| json!({"Name": name, "PhysicalContext": "PowerSupply", "PowerConsumedWatts": 120});
        let related = json!([{"@odata.id": "/redfish/v1/Systems/1/Processors/1"}]);
        let socket = json!({"Name": "Socket", "RelatedItem": related, "PowerConsumedWatts": 99});
        for controls in
            [json!([supply("A"), supply("B")]), json!([supply("PSU1")]), json!([socket])]
        {
            assert_eq!(power_watts(&json!({"PowerControl": controls})), None, "{controls}");
        }
    }

    #[test]
    fn of_several_power_controls_only_the_chassiss_own_counts() {
        let cpu = json!({"PhysicalContext": "CPUSubsystem", "PowerConsumedWatts": 99});
        let memory = json!({"Name": "Memory Power", "PowerConsumedWatts": 14});
        let power = |own: Value| {
            let own = json!({"PowerConsumedWatts": own, "Oem": {"V": {"PowerConsumedWatts": 5}}});
            let supplies = json!([null, {"PowerInputWatts": null}, {"PowerInputWatts": 350}]);
            power_watts(
                &json!({"PowerControl": [cpu, memory, null, own], "PowerSupplies": supplies}),
            )
        };
        assert_eq!([json!(708), json!("708")].map(power), [Some(Watts::whole(708)); 2]);
        assert_eq!([json!(null), json!(0)].map(power), [None; 2]);
    }
}
