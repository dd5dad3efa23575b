//! BMCs in the shapes that vendors give them, and BMCs that fail in part.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::bmc::{Bmc, found};
use crate::{Node, Probed};

const POWER: &str = "/redfish/v1/Chassis/1/Power";

/// A map from each path to its answer.
fn case(name: &str) -> Value {
    let file = format!("{}/tests/probe/cases/{name}.json", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(file).unwrap().parse().unwrap()
}

fn answer(case: &Value, path: &str) -> (String, String) {
    found(case.get(path).map(Value::to_string))
}

fn probe(node: &Node, case: Value) -> Probed {
    let bmc = Bmc::start(None, move |path, _| answer(&case, path));
    node.probe("", &["--redfish", &bmc.url])
}

/// 412 W in `Power`, and 405 W in `EnvironmentMetrics`.
fn with_environment() -> Value {
    let mut case = case("related-to-processors");
    case["/redfish/v1/Chassis/1"]["EnvironmentMetrics"] = json!({"@odata.id": "/redfish/v1/Env"});
    case["/redfish/v1/Env"] = json!({"PowerWatts": {"Reading": 405}});
    case
}

fn with_acpi_at_1040_watts() -> Node {
    let node = Node::new();
    node.put("class/hwmon/hwmon0/name", "power_meter", 0o644);
    node.put("class/hwmon/hwmon0/power1_average", "1040000000", 0o644);
    node
}

#[test]
fn each_vendors_bmc_gives_the_nodes_watts() {
    for (name, watts) in [
        ("related-to-processors", 412.0),
        ("one-server-called-a-rack", 238.0),
        ("total-under-oem-public", 366.0),
        ("total-under-oem-fujitsu", 174.0),
        ("node-power-only-in-sensors", 620.0),
    ] {
        let probed = probe(&Node::new(), case(name));
        assert_eq!(probed.meter_watts(), Some(watts), "{name}: {}", probed.told);
        assert_eq!(probed.rows[0]["quality"], "measured", "{name}");
    }
}

#[test]
fn supplies_shared_by_four_nodes_are_not_the_nodes_by_redfish_or_by_acpi() {
    let probed = probe(&with_acpi_at_1040_watts(), case("supplies-shared-by-four-nodes"));
    assert_eq!(
        (probed.meter_watts(), &probed.rows[0]["quality"]),
        (Some(240.0), &json!("modelled"))
    );
    probed.tells("redfish: its reading may be an enclosure's: it is far above");
    probed.tells("redfish: gives only a mean over 5m");
    probed.tells("hwmon: its reading may be an enclosure's");
}

#[test]
fn the_only_chassis_of_a_bmc_with_two_systems_is_neithers() {
    let mut case = case("related-to-processors");
    case["/redfish/v1/Chassis/1"]["Links"] = json!({});
    let systems = ["a", "b"].map(|id| json!({"@odata.id": format!("/redfish/v1/Systems/{id}")}));
    case["/redfish/v1/Systems"]["Members"] = json!(systems);
    let probed = probe(&with_acpi_at_1040_watts(), case);
    assert_eq!(probed.meter_watts(), None);
    probed.tells("no one chassis is clearly this node's own");
}

#[test]
fn acpi_in_a_multi_system_chassis_needs_rapl_or_the_admin_to_vouch_for_it() {
    let node = with_acpi_at_1040_watts();
    node.put("class/dmi/id/chassis_type", "25\n", 0o644);
    let doubted = node.probe("", &[]);
    assert_eq!(doubted.meter_watts(), None);
    doubted.tells("list \"hwmon\" in `trust`");
    assert_eq!(node.probe("trust = ['hwmon']", &[]).meter_watts(), Some(1040.0));
}

#[test]
fn environment_metrics_stand_in_however_power_fails() {
    for (head, body) in [
        ("403 Forbidden", ""),
        ("404 Not Found", ""),
        ("500 Internal Server Error", "{}"),
        ("503 Busy\r\nRetry-After: 600", ""),
        ("200 OK", "<html>"),
        ("302 Found\r\nLocation: /redfish/v1/Chassis/1/Power", ""),
        ("no status at all", ""),
    ] {
        let case = with_environment();
        let bmc = Bmc::start(None, move |path, _| match path {
            POWER => (head.into(), body.into()),
            _ => answer(&case, path),
        });
        let probed = Node::new().probe("", &["--redfish", &bmc.url]);
        assert_eq!(probed.meter_watts(), Some(405.0), "{head}: {}", probed.told);
    }
}

#[test]
fn a_bmc_that_asks_for_a_pause_is_not_asked_meanwhile() {
    for (status, watts) in [(503, Some(405.0)), (429, None)] {
        let (case, asked) = (with_environment(), Arc::new(AtomicUsize::new(0)));
        let count = Arc::clone(&asked);
        let bmc = Bmc::start(None, move |path, _| {
            if path != POWER {
                return answer(&case, path);
            }
            count.fetch_add(1, Ordering::Relaxed);
            (format!("{status} Busy\r\nRetry-After: 600"), String::new())
        });
        let probed = Node::new().probe("", &["--redfish", &bmc.url, "--count", "12"]);
        assert_eq!((probed.meter_watts(), asked.load(Ordering::Relaxed)), (watts, 1));
    }
}
