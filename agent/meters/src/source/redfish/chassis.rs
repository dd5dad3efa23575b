//! Picks the node's own chassis from those that a BMC lists.
//!
//! The choice never looks at readings: a chassis with none must not yield to a part that has one.

use roost_bmc::redfish::{ACCELERATORS, is_accelerator, links};
use serde_json::Value;

/// Values of `ChassisType` that hold one whole computer.
const SERVERS: [&str; 4] = ["RackMount", "StandAlone", "Blade", "Sled"];
const PARTS: [&str; 8] = [
    "Card",
    "Component",
    "Module",
    "Drawer",
    "Expansion",
    "Sidecar",
    "StorageEnclosure",
    "HeatExchanger",
];
/// Values of `ChassisType` that hold or feed many computers.
const SHARED: [&str; 6] = ["Rack", "RackGroup", "Row", "Pod", "ImmersionTank", "PowerStrip"];

#[derive(Debug, Clone)]
pub struct Chassis {
    pub id: String,
    path: String,
    name: String,
    kind: String,
    systems: Vec<String>,
    contains: Vec<String>,
    contained_by: Vec<String>,
    pub power: Option<String>,
    pub environment: Option<String>,
    /// The link to its collection of sensors.
    pub sensors: Value,
}

pub fn last_part(link: &str) -> &str {
    link.trim_end_matches('/').rsplit('/').next().unwrap_or(link)
}

pub fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

impl Chassis {
    pub fn new(path: &str, resource: &Value) -> Self {
        let text = |key: &str| resource[key].as_str().map(str::to_owned);
        Self {
            id: text("Id").unwrap_or_else(|| last_part(path).to_owned()),
            path: path.to_owned(),
            name: text("Name").unwrap_or_default(),
            kind: text("ChassisType").unwrap_or_default(),
            systems: links(&resource["Links"]["ComputerSystems"]),
            contains: links(&resource["Links"]["Contains"]),
            contained_by: links(&resource["Links"]["ContainedBy"]),
            power: links(&resource["Power"]).pop(),
            environment: links(&resource["EnvironmentMetrics"]).pop(),
            sensors: resource["Sensors"].clone(),
        }
    }

    /// Notes that `system` names this among `its_chassis`, if it does.
    pub fn claim(&mut self, system: &str, its_chassis: &[String]) {
        let is_known = self.systems.iter().any(|known| last_part(known) == last_part(system));
        if self.is_among(its_chassis) && !is_known {
            self.systems.push(system.to_owned());
        }
    }

    pub fn hosts(&self) -> usize {
        self.systems.iter().filter(|system| !is_accelerator(system)).count()
    }

    fn is_among(&self, links: &[String]) -> bool {
        links.iter().any(|link| last_part(link) == last_part(&self.path))
    }

    fn is_inside(&self, other: &Self) -> bool {
        self.is_among(&other.contains) || other.is_among(&self.contained_by)
    }

    fn is_server(&self) -> bool {
        SERVERS.contains(&self.kind.as_str())
    }

    fn is_part(&self) -> bool {
        PARTS.contains(&self.kind.as_str())
            || is_accelerator(&self.id)
            || !self.systems.is_empty() && self.hosts() == 0
    }

    pub fn is_sled(&self) -> bool {
        ["Blade", "Sled"].contains(&self.kind.as_str())
    }

    fn is_shared(&self, all: &[Self]) -> bool {
        // Cisco calls a rack server a `Rack`.
        let is_one_server =
            self.kind == "Rack" && self.hosts() == 1 && !all.iter().any(Self::is_server);
        SHARED.contains(&self.kind.as_str()) && !is_one_server || self.hosts() > 1
    }
}

/// `complete` is false when a listed chassis could not be fetched, and so may be the node's.
pub fn own(all: &[Chassis], complete: bool) -> Result<&Chassis, String> {
    let guess = complete && all.iter().all(|chassis| chassis.is_part() || chassis.hosts() == 0);
    let could_be = |chassis: &&Chassis| {
        let looks_right =
            all.len() == 1 || chassis.is_server() && !mentions(&chassis.name, &ACCELERATORS);
        !chassis.is_part()
            && !chassis.is_shared(all)
            && (chassis.hosts() == 1 || guess && looks_right)
    };
    let mut left: Vec<&Chassis> = all.iter().filter(could_be).collect();
    let mut prefer = |test: &dyn Fn(&Chassis, &[&Chassis]) -> bool| {
        let passed: Vec<&Chassis> = left.iter().copied().filter(|one| test(one, &left)).collect();
        if !passed.is_empty() {
            left = passed;
        }
    };
    prefer(&|one, _| one.is_server());
    prefer(&|one, _| !mentions(&one.name, &ACCELERATORS));
    // A board inside a case is part of it, but a sled's case also feeds its neighbours.
    prefer(&|one, left| one.is_sled() || !left.iter().any(|other| one.is_inside(other)));
    if let [only] = left[..] {
        return Ok(only);
    }
    let listed: Vec<String> =
        all.iter().map(|one| format!("{:?} ({})", one.id, one.kind.escape_debug())).collect();
    Err(format!(
        "no one chassis is clearly this node's own among [{}]; if one is, set `chassis` in [meters.redfish]",
        listed.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each chassis is `id:type:system,system:container`.
    fn pick(listing: &[&str]) -> Option<String> {
        let chassis = |text: &&str| {
            let parts: Vec<&str> = text.split(':').chain(["", ""]).collect();
            let to = |ids: &str| -> Vec<Value> {
                ids.split_terminator(',')
                    .map(|id| json!({"@odata.id": format!("/x/{id}")}))
                    .collect()
            };
            let links = json!({"ComputerSystems": to(parts[2]), "ContainedBy": to(parts[3])});
            Chassis::new(parts[0], &json!({"ChassisType": parts[1], "Links": links}))
        };
        own(&listing.iter().map(chassis).collect::<Vec<_>>(), true).ok().map(|one| one.id.clone())
    }

    #[test]
    fn the_nodes_own_chassis_wins_wherever_it_is_listed() {
        for other in [
            "tray:RackMount",
            "tray:Enclosure:host",
            "tray:RackMount:host:own",
            "HGX_Chassis_0:RackMount:host",
            "0:RackMount:HGX_Baseboard_0",
            "nic:Card:host",
            "case:RackMount:host,neighbour",
        ] {
            assert_eq!(pick(&[other, "own:RackMount:host"]).as_deref(), Some("own"), "{other}");
        }
        assert_eq!(pick(&["own:RackMount", "nic:Card:host"]).as_deref(), Some("own"));
    }

    #[test]
    fn a_part_a_shared_case_or_a_toss_up_is_never_taken_for_the_node() {
        let listings: [&[&str]; 8] = [
            &[],
            &["all:RackGroup"],
            &["pdu:PowerStrip"],
            &["nic:Card:host"],
            &["GPU_Tray:RackMount"],
            &["case:Enclosure:a,b", "tray:RackMount"],
            &["a:Blade:a", "b:Blade:b"],
            &["case:RackMount:host", "sled:Sled:host:case"],
        ];
        for listing in listings {
            assert_eq!(pick(listing), None, "{listing:?}");
        }
    }

    #[test]
    fn a_rack_is_the_node_only_if_it_holds_one_system_and_no_server() {
        assert_eq!(pick(&["1:Rack:host", "nic:Card"]).as_deref(), Some("1"));
        assert_eq!(pick(&["1:Rack:host", "own:RackMount:host:1"]).as_deref(), Some("own"));
        for listing in [&["1:Rack"][..], &["1:Rack:a,b"], &["1:Rack:host", "sled:Sled::1"]] {
            assert_eq!(pick(listing), None, "{listing:?}");
        }
    }
}
