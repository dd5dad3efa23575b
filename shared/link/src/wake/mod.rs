//! Sends magic packets. Everything here blocks, though never for long.
//!
//! Nothing answers a magic packet: the caller repeats it until the node returns.

mod parse;
mod route;

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, UdpSocket};
use std::time::Duration;

use pnet_datalink::{Channel, Config, NetworkInterface};
use roost_model::MacAddress;
use roost_model::power::MagicPacket;

pub use parse::{parse_mac, parse_secure_on};
use route::Route;

/// The discard port, where tools and firewalls expect wake-on-LAN. A NIC ignores the port.
pub const PORT: u16 = 9;
const ETHER_TYPE: [u8; 2] = [0x08, 0x42];
const EVERYONE: [u8; 6] = [0xff; 6];
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1);
/// A queue that stays full for this long belongs to a dead link.
const WRITE_TIMEOUT: Duration = Duration::from_secs(1);

/// Why a magic packet could not be sent.
#[derive(Debug, thiserror::Error)]
pub enum WakeError {
    /// Another host must send the packet.
    #[error("this host has no interface on the network of {address}/{prefix}")]
    NotOnNetwork { address: IpAddr, prefix: u8 },
    #[error("cannot send a magic packet {way}: {source}")]
    Io { way: String, source: io::Error },
}

/// What became of one of the packet's two forms.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delivery {
    Sent,
    /// A raw frame needs `CAP_NET_RAW`.
    NoRight,
    Failed(String),
}

/// A packet that left in at least one form.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sent {
    pub interface: String,
    pub frame: Delivery,
    pub udp: Delivery,
}

impl std::fmt::Display for Sent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "sent on {} ", self.interface)?;
        match (&self.frame, &self.udp) {
            (_, Delivery::Failed(why)) => write!(f, "as a raw frame only (UDP failed: {why})"),
            (Delivery::Sent, _) => write!(f, "as a raw frame and as UDP"),
            (Delivery::NoRight, _) => write!(f, "as UDP only (a raw frame needs CAP_NET_RAW)"),
            (Delivery::Failed(why), _) => write!(f, "as UDP only (the raw frame failed: {why})"),
        }
    }
}

/// Whether [`send`] has an interface for a sleeper with this address and prefix length.
pub fn is_local(network: (IpAddr, u8)) -> bool {
    route::to(network, &pnet_datalink::interfaces()).is_some()
}

/// Broadcasts the packet on the sleeper's network, as a raw frame and as UDP.
pub fn send(packet: &MagicPacket) -> Result<Sent, WakeError> {
    send_on_port(packet, PORT)
}

fn send_on_port(packet: &MagicPacket, port: u16) -> Result<Sent, WakeError> {
    let (address, prefix) = packet.network;
    let route = route::to(packet.network, &pnet_datalink::interfaces())
        .ok_or(WakeError::NotOnNetwork { address, prefix })?;
    let payload = payload(packet.mac, packet.secure_on);
    let interface = route.interface.name.clone();
    let frame = match send_frame(&route.interface, &payload) {
        Ok(()) => Delivery::Sent,
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Delivery::NoRight,
        Err(error) => Delivery::Failed(error.to_string()),
    };
    let udp = match broadcast(&route, port, &payload) {
        Ok(()) => Delivery::Sent,
        Err(error) if frame == Delivery::Sent => Delivery::Failed(error.to_string()),
        Err(source) => return Err(WakeError::Io { way: format!("on {interface}"), source }),
    };
    Ok(Sent { interface, frame, udp })
}

/// Sends one UDP packet to an address of the caller's choice, such as a subnet's broadcast address.
pub fn send_to(
    mac: MacAddress,
    secure_on: Option<[u8; 6]>,
    to: SocketAddr,
) -> Result<(), WakeError> {
    let any: IpAddr =
        if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    send_datagram(any, to, &payload(mac, secure_on))
        .map_err(|source| WakeError::Io { way: format!("to {to}"), source })
}

fn payload(mac: MacAddress, secure_on: Option<[u8; 6]>) -> Vec<u8> {
    [EVERYONE].into_iter().chain([mac.0; 16]).chain(secure_on).flatten().collect()
}

/// To everyone, since a switch soon forgets which port a silent machine is on.
fn send_frame(interface: &NetworkInterface, payload: &[u8]) -> io::Result<()> {
    let source = interface.mac.ok_or_else(|| io::Error::other("it has no Ethernet address"))?;
    let frame = [&EVERYONE[..], &source.octets(), &ETHER_TYPE, payload].concat();
    let config =
        Config { promiscuous: false, write_timeout: Some(WRITE_TIMEOUT), ..Config::default() };
    let Channel::Ethernet(mut sender, _) = pnet_datalink::channel(interface, config)? else {
        return Err(ErrorKind::Unsupported.into());
    };
    sender.send_to(&frame, None).unwrap_or_else(|| Err(ErrorKind::WriteZero.into()))
}

/// Linux sends a limited broadcast by the interface that owns its source address, whatever the
/// routing table says (`ip_route_output_key_hash_rcu`).
fn broadcast(route: &Route, port: u16, payload: &[u8]) -> io::Result<()> {
    let to = match route.source {
        IpAddr::V4(_) => SocketAddr::from((Ipv4Addr::BROADCAST, port)),
        IpAddr::V6(_) => SocketAddrV6::new(ALL_NODES, port, 0, route.interface.index).into(),
    };
    send_datagram(route.source, to, payload)
}

fn send_datagram(from: IpAddr, to: SocketAddr, payload: &[u8]) -> io::Result<()> {
    let socket = UdpSocket::bind((from, 0))?;
    socket.set_broadcast(true)?;
    socket.set_write_timeout(Some(WRITE_TIMEOUT))?;
    socket.send_to(payload, to).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAC: MacAddress = MacAddress([0x02, 0x1b, 0x21, 0x3c, 0x4d, 0x5e]);

    fn listen(address: Ipv4Addr) -> UdpSocket {
        let socket = UdpSocket::bind((address, 0)).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket
    }

    fn hear(socket: &UdpSocket) -> String {
        let mut bytes = [0; 200];
        let length = socket.recv(&mut bytes).unwrap();
        bytes[..length].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    #[test]
    fn a_packet_is_the_mac_sixteen_times_and_then_the_password() {
        let socket = listen(Ipv4Addr::LOCALHOST);
        let plain = format!("ffffffffffff{}", "021b213c4d5e".repeat(16));
        send_to(MAC, None, socket.local_addr().unwrap()).unwrap();
        assert_eq!(hear(&socket), plain);
        send_to(MAC, Some([1, 2, 3, 4, 5, 0xf6]), socket.local_addr().unwrap()).unwrap();
        assert_eq!(hear(&socket), plain + "0102030405f6");
    }

    #[test]
    fn a_broadcast_leaves_by_the_sleepers_network_and_not_the_default_route() {
        let socket = listen(Ipv4Addr::BROADCAST);
        let network = (Ipv4Addr::new(127, 0, 0, 9).into(), 8);
        let packet = MagicPacket { mac: MAC, secure_on: None, network };
        let sent = send_on_port(&packet, socket.local_addr().unwrap().port()).unwrap();
        assert_eq!((sent.interface.as_str(), sent.udp), ("lo", Delivery::Sent));
        assert_eq!(hear(&socket).len(), 2 * 102);
    }

    #[test]
    fn nothing_is_sent_for_a_sleeper_on_another_network() {
        let network = (Ipv4Addr::new(203, 0, 113, 7).into(), 32);
        assert!(!is_local(network));
        let error = send(&MagicPacket { mac: MAC, secure_on: None, network }).unwrap_err();
        assert!(matches!(error, WakeError::NotOnNetwork { prefix: 32, .. }), "{error}");
    }
}
