//! Finds the network ports through which the node could be woken.

use std::fs;
use std::net::IpAddr;
use std::path::Path;

use roost_link::wake::parse_mac;
use roost_model::{Interface, MacAddress};

use crate::config::SleepConfig;

/// A VLAN on a bridge on a bond is three deep.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct Port {
    pub name: String,
    pub mac: MacAddress,
    /// That of the interface which the port serves.
    pub network: (IpAddr, u8),
}

/// The likeliest first, or why there is none.
pub fn find(all: &[Interface], sysfs: &Path, config: &SleepConfig) -> Result<Vec<Port>, String> {
    let routes = fs::read_to_string("/proc/net/route").unwrap_or_default();
    choose(all, default_route(&routes), sysfs, config)
}

fn default_route(routes: &str) -> Option<&str> {
    routes.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, "00000000", _, _, _, _, _, "00000000", ..] => Some(name),
        _ => None,
    })
}

fn choose(
    all: &[Interface],
    default_route: Option<&str>,
    sysfs: &Path,
    config: &SleepConfig,
) -> Result<Vec<Port>, String> {
    let is_wanted = |it: &&Interface| config.interface.as_ref().is_none_or(|name| *name == it.name);
    let mut interfaces: Vec<_> = all.iter().filter(is_wanted).collect();
    interfaces.sort_by_key(|interface| Some(interface.name.as_str()) != default_route);
    let mut ports: Vec<Port> = Vec::new();
    for interface in interfaces {
        let is_routable = |(address, _): &&(IpAddr, u8)| match address {
            IpAddr::V4(address) => !address.is_link_local(),
            IpAddr::V6(address) => !address.is_unicast_link_local(),
        };
        let Some(&network) = interface.networks.iter().find(is_routable) else { continue };
        let mut cards = cards(&sysfs.join("class/net"), &interface.name, MAX_DEPTH);
        cards.sort();
        let mut cards: Vec<_> = cards.into_iter().map(|card| (card.name, card.mac)).collect();
        // A command has its own way of arming, which may well work for a virtual interface.
        if cards.is_empty() && config.command.is_some() {
            cards.push((interface.name.clone(), interface.mac));
        }
        cards.retain(|(name, _)| ports.iter().all(|port| port.name != *name));
        ports.extend(cards.into_iter().map(|(name, mac)| Port { name, mac, network }));
    }
    match &config.interface {
        _ if !ports.is_empty() => Ok(ports),
        Some(name) => Err(format!("{name} is not a wired interface with an address")),
        None => Err("no wired interface has an address".to_owned()),
    }
}

/// Ordered best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Card {
    /// A bond lends one address to all its cards, and a card forgets it when it is powered off.
    has_borrowed_mac: bool,
    name: String,
    mac: MacAddress,
}

/// The wired, plugged-in cards at or beneath an interface.
fn cards(net: &Path, name: &str, depth: usize) -> Vec<Card> {
    let folder = net.join(name);
    let text = |file| Some(fs::read_to_string(folder.join(file)).ok()?.trim().to_owned());
    if folder.join("device").exists() {
        // Type 1 is Ethernet, which Wi-Fi also claims to be.
        let is_wired = text("type").as_deref() == Some("1") && !folder.join("phy80211").exists();
        let is_live = is_wired && text("carrier").as_deref() == Some("1");
        let mac = text("address").and_then(|text| parse_mac(&text).ok()).filter(|_| is_live);
        let own = text("bonding_slave/perm_hwaddr");
        let has_borrowed_mac = own.is_some() && own != text("address");
        return Vec::from_iter(mac.map(|mac| Card { has_borrowed_mac, name: name.into(), mac }));
    }
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten().filter(|_| depth > 0);
    let beneath = |entry: fs::DirEntry| {
        Some(cards(net, entry.file_name().to_str()?.strip_prefix("lower_")?, depth - 1))
    };
    entries.filter_map(beneath).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// eno1 and eno2 are bonded under br0, with a guest's tap. ib0, wlan0 and eno4 cannot wake it.
    const TREE: &str = "br0/lower_bond0 br0/lower_tap0 tap0/type=1 bond0/lower_eno1 \
        bond0/lower_eno2 eno1/bonding_slave/perm_hwaddr=02:00:00:00:00:09 \
        eno2/bonding_slave/perm_hwaddr=02:00:00:00:00:02 eno3/address=02:00:00:00:00:03 \
        ib0/type=32 wlan0/phy80211 eno4/carrier=0";

    fn chosen(names: &[&str], config: SleepConfig) -> Result<Vec<String>, String> {
        let sysfs = tempfile::tempdir().unwrap();
        let usual = ["eno1", "eno2", "eno3", "eno4", "ib0", "wlan0"].map(|card| {
            format!(
                "{card}/device {card}/type=1 {card}/carrier=1 {card}/address=02:00:00:00:00:02 "
            )
        });
        for file in (usual.concat() + TREE).split_whitespace() {
            let (path, text) = file.split_once('=').unwrap_or((file, ""));
            let path = sysfs.path().join("class/net").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let interface = |(name, subnet): (&&str, u8)| Interface {
            name: name.to_string(),
            mac: MacAddress([2, 0, 0, 0, 1, subnet]),
            networks: vec![([10, subnet, 0, 5].into(), 24)],
        };
        let all: Vec<_> = names.iter().zip(0..).map(interface).collect();
        let routes = "Iface Destination\neno3 0000000A 0 1 0 0 0 00FFFFFF 0\nbr0 00000000 1 3 0 0 0 00000000 0";
        let ports = choose(&all, default_route(routes), sysfs.path(), &config)?;
        Ok(ports
            .iter()
            .map(|port| format!("{} {} {}", port.name, port.mac, port.network.0))
            .collect())
    }

    #[test]
    fn the_cards_beneath_the_default_routes_bridge_and_bond_come_first() {
        let expected = [
            "eno2 02:00:00:00:00:02 10.1.0.5",
            "eno1 02:00:00:00:00:02 10.1.0.5",
            "eno3 02:00:00:00:00:03 10.0.0.5",
        ];
        assert_eq!(chosen(&["eno3", "br0"], SleepConfig::default()).unwrap(), expected);
        let named = SleepConfig { interface: Some("eno3".into()), ..Default::default() };
        assert_eq!(chosen(&["eno3", "br0"], named).unwrap(), expected[2..]);
    }

    #[test]
    fn infiniband_wifi_virtual_and_unplugged_interfaces_wake_nothing() {
        let none = chosen(&["ib0", "wlan0", "tap0", "eno4"], SleepConfig::default());
        assert_eq!(none.unwrap_err(), "no wired interface has an address");
    }

    #[test]
    fn with_a_suspend_command_an_interfaces_own_address_will_do() {
        let config = SleepConfig { command: Some("true".into()), ..Default::default() };
        assert_eq!(chosen(&["veth0"], config).unwrap(), ["veth0 02:00:00:00:01:00 10.0.0.5"]);
    }
}
