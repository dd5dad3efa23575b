//! Gathers what the collector is told about this node.

use std::time::Duration;

use roost_model::{Interface, MacAddress, NodeFacts, Watts};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::Settings;

/// Enough for any real cabling; container hosts have hundreds of virtual interfaces besides.
const MAX_INTERFACES: usize = 32;
const MAX_ADDRESSES: usize = 16;
/// Addresses change seldom, and listing them is not free.
pub const INTERFACE_REFRESH: Duration = Duration::from_secs(300);

/// The node as it is before HTCondor, the meters and the benchmark have been heard from.
pub fn gather(settings: &Settings) -> NodeFacts {
    let hardware = roost_meters::hardware_model(settings.sysfs());
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    NodeFacts {
        agent_version: env!("CARGO_PKG_VERSION").to_owned(),
        machine: None,
        hardware,
        cores: system.cpus().len().max(1) as u32,
        kflops: None,
        full_load: Watts::default(),
        interfaces: interfaces(),
        interval: settings.interval,
        hs23: None,
    }
}

/// The interfaces that have a MAC address, those with an IPv4 address first.
pub fn interfaces() -> Vec<Interface> {
    let real = |found: pnet_datalink::NetworkInterface| {
        let mac = MacAddress(found.mac.filter(|mac| !mac.is_zero())?.octets());
        let mut networks: Vec<_> = found.ips.iter().map(|net| (net.ip(), net.prefix())).collect();
        networks.sort();
        networks.truncate(MAX_ADDRESSES);
        Some(Interface { name: found.name, mac, networks })
    };
    let mut interfaces: Vec<_> = pnet_datalink::interfaces().into_iter().filter_map(real).collect();
    interfaces.sort_by_key(|interface| {
        (!interface.networks.iter().any(|(ip, _)| ip.is_ipv4()), interface.name.clone())
    });
    interfaces.truncate(MAX_INTERFACES);
    interfaces
}
