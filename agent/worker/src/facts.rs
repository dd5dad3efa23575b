//! Gathers what the collector is told about this node.

use std::time::Duration;

use roost_model::{Interface, KflopsSource, MacAddress, NodeFacts, Watts};
use sysinfo::{CpuRefreshKind, Networks, RefreshKind, System};

use crate::{Settings, kflops};

/// Enough for any real cabling; container hosts have hundreds of virtual interfaces besides.
const MAX_INTERFACES: usize = 32;
const MAX_ADDRESSES: usize = 16;
/// Addresses change seldom, and listing them is not free.
pub const INTERFACE_REFRESH: Duration = Duration::from_secs(300);

/// The node as it is before HTCondor and the meters have been heard from.
pub fn gather(settings: &Settings) -> NodeFacts {
    let hardware = roost_meters::hardware_model(settings.sysfs());
    let kflops = settings.benchmark.then(|| kflops::cached(&settings.data_dir, &hardware));
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    NodeFacts {
        agent_version: env!("CARGO_PKG_VERSION").to_owned(),
        machine: None,
        hardware,
        cores: system.cpus().len().max(1) as u32,
        kflops: kflops.map(|kflops| (kflops, KflopsSource::Benchmark)),
        full_load: Watts::default(),
        interfaces: interfaces(),
        interval: settings.interval,
    }
}

/// The interfaces that have a MAC address, those with an IPv4 address first.
pub fn interfaces() -> Vec<Interface> {
    let networks = Networks::new_with_refreshed_list();
    let real = networks.iter().filter(|(_, data)| !data.mac_address().is_unspecified());
    let mut interfaces: Vec<Interface> = real
        .map(|(name, data)| {
            let mut networks: Vec<_> =
                data.ip_networks().iter().map(|net| (net.addr, net.prefix)).collect();
            networks.sort();
            networks.truncate(MAX_ADDRESSES);
            Interface { name: name.clone(), mac: MacAddress(data.mac_address().0), networks }
        })
        .collect();
    interfaces.sort_by_key(|interface| {
        (!interface.networks.iter().any(|(ip, _)| ip.is_ipv4()), interface.name.clone())
    });
    interfaces.truncate(MAX_INTERFACES);
    interfaces
}
