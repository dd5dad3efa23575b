//! Chooses the interface that shares a sleeper's network.

use std::net::IpAddr;

use pnet_datalink::NetworkInterface;

/// One way by which a magic packet leaves this machine.
pub struct Route {
    pub interface: NetworkInterface,
    /// This host's address there.
    pub source: IpAddr,
}

/// Each end must count the other as a neighbour, so a wide mask on one of them, which hides a
/// router, does not do. Of several interfaces, one with a carrier and then the narrowest wins.
pub fn to(sleeper: (IpAddr, u8), interfaces: &[NetworkInterface]) -> Option<Route> {
    let (address, prefix) = sleeper;
    let usable = |i: &&NetworkInterface| i.is_up() && (i.is_broadcast() || i.is_loopback());
    let (interface, own) = (interfaces.iter().filter(usable))
        .flat_map(|interface| interface.ips.iter().map(move |own| (interface, own)))
        .filter(|(_, own)| share(own.ip(), address, own.prefix().max(prefix)))
        .max_by_key(|(interface, own)| (interface.is_running(), own.prefix()))?;
    // An alias such as `eth0:1` is listed apart, without its Ethernet address.
    let mac = interfaces.iter().filter(|i| i.index == interface.index).find_map(|i| i.mac);
    Some(Route { interface: NetworkInterface { mac, ..interface.clone() }, source: own.ip() })
}

fn share(own: IpAddr, other: IpAddr, prefix: u8) -> bool {
    let common = match (own, other) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        // Every link has the same link-local prefix, so it tells none apart.
        (IpAddr::V6(a), IpAddr::V6(b)) if !b.is_unicast_link_local() => {
            (a.to_bits() ^ b.to_bits()).leading_zeros()
        }
        _ => return false,
    };
    common >= u32::from(prefix)
}

#[cfg(test)]
mod tests {
    use pnet_datalink::MacAddr;

    use super::*;

    const UP: u32 = 0x1;
    const BROADCAST: u32 = 0x2;
    const RUNNING: u32 = 0x40;
    const LIVE: u32 = UP | BROADCAST | RUNNING;

    fn interfaces() -> Vec<NetworkInterface> {
        let all = [
            ("eth0", 2, LIVE, "192.0.2.1/24 fe80::1/64"),
            ("eth1", 3, LIVE, "198.51.100.1/25 2001:db8:1::1/64"),
            ("eth1:1", 3, LIVE, "10.1.0.1/16"),
            ("unplugged", 4, UP | BROADCAST, "192.0.2.2/24"),
            ("down", 5, BROADCAST, "10.2.0.1/16"),
            ("tunnel", 6, UP | RUNNING, "10.3.0.1/16"),
        ];
        let interface = |(name, index, flags, ips): (&str, u32, u32, &str)| NetworkInterface {
            name: name.to_owned(),
            description: String::new(),
            index,
            mac: (!name.contains(':')).then_some(MacAddr(2, 0, 0, 0, 0, index as u8)),
            ips: ips.split(' ').map(|ip| ip.parse().unwrap()).collect(),
            flags,
        };
        all.map(interface).into()
    }

    fn way(address: &str, prefix: u8) -> Option<String> {
        let Route { interface, source } = to((address.parse().unwrap(), prefix), &interfaces())?;
        Some(format!("{} {source} {}", interface.name, interface.mac.unwrap()))
    }

    #[test]
    fn of_several_interfaces_the_one_on_the_sleepers_network_is_chosen() {
        assert_eq!(way("192.0.2.77", 24).unwrap(), "eth0 192.0.2.1 02:00:00:00:00:02");
        assert_eq!(way("198.51.100.77", 25).unwrap(), "eth1 198.51.100.1 02:00:00:00:00:03");
        assert_eq!(way("2001:db8:1::77", 64).unwrap(), "eth1 2001:db8:1::1 02:00:00:00:00:03");
        assert_eq!(way("10.1.9.9", 16).unwrap(), "eth1:1 10.1.0.1 02:00:00:00:00:03");
    }

    #[test]
    fn a_network_that_no_broadcast_reaches_has_no_route() {
        let beyond = [("198.51.100.200", 24), ("10.1.9.9", 24), ("10.2.0.7", 16), ("10.3.0.7", 16)];
        for (address, prefix) in beyond.into_iter().chain([("fe80::7", 64), ("192.0.2.7", 200)]) {
            assert_eq!(way(address, prefix), None, "{address}/{prefix}");
        }
    }
}
