//! A pool's wires: a bridge for each subnet and a router between them, with no way out.

use std::net::Ipv4Addr;
use std::path::Path;

use crate::host::mac_address;
use crate::namespace::Namespace;
use crate::{Host, Login, User};

/// The addresses are those that RFC 5737 reserves for documentation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subnet {
    /// The manager's.
    Near,
    /// Behind the router, which forwards no broadcast.
    Far,
}

impl Subnet {
    pub(crate) fn address(self, host: u8) -> Ipv4Addr {
        match self {
            Self::Near => Ipv4Addr::new(192, 0, 2, host),
            Self::Far => Ipv4Addr::new(198, 51, 100, host),
        }
    }

    fn router(self) -> Ipv4Addr {
        self.address(254)
    }

    fn bridge(self) -> &'static str {
        match self {
            Self::Near => "near",
            Self::Far => "far",
        }
    }
}

pub struct Network {
    pub login: Login,
    _namespace: Namespace,
}

impl Network {
    pub fn new(logs: &Path) -> Self {
        let init = r#"read -r pid _ </proc/self/stat; echo "$pid"; read -r _"#;
        let namespace = Namespace::new(&["bash", "-c", init].map(AsRef::as_ref));
        let entry = ["nsenter", "--target", &namespace.pid.to_string(), "--net", "--pid"];
        let login = Login::new(&entry, logs.join("switch"));
        // This setting belongs to the network namespace of whoever writes it.
        script(&login, "echo 1 >/proc/sys/net/ipv4/ip_forward");
        for subnet in [Subnet::Near, Subnet::Far] {
            let (bridge, router) = (subnet.bridge(), subnet.router());
            // Left to itself, a bridge changes its MAC address as ports are added.
            let mac = mac_address(router);
            script(
                &login,
                &format!(
                    "ip link add name {bridge} address {mac} up type bridge
                     ip address add {router}/24 broadcast + dev {bridge}"
                ),
            );
        }
        Self { login, _namespace: namespace }
    }

    /// Gives `host` an `eth0`, whose other end is the switch's port named after the host.
    pub fn connect(&self, host: &Host, subnet: Subnet) {
        let (port, address, mac, pid) = (host.name(), host.address(), host.mac(), host.init_pid());
        let (bridge, router) = (subnet.bridge(), subnet.router());
        script(
            &self.login,
            &format!(
                "ip link add name {port} type veth \
                     peer name eth0 address {mac} netns /proc/{pid}/ns/net
                 ip link set dev {port} master {bridge} up"
            ),
        );
        script(
            &host.login(User::Root),
            &format!(
                "ip address add {address}/24 broadcast + dev eth0
                 ip link set dev eth0 up
                 ip route add default via {router}"
            ),
        );
    }
}

fn script(login: &Login, lines: &str) {
    login.run(&["sh", "-ec", lines]);
}
