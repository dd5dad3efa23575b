//! The network within which a magic packet is heard.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A network's address and the length of its prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subnet(IpAddr, u8);

impl Subnet {
    /// The network of an address with this prefix length in bits.
    pub fn of((address, prefix): (IpAddr, u8)) -> Self {
        let keep = |bits: u32| u128::MAX.checked_shl(bits.saturating_sub(prefix.into()));
        let first = match address {
            IpAddr::V4(v4) => Ipv4Addr::from(v4.to_bits() & keep(32).unwrap_or(0) as u32).into(),
            IpAddr::V6(v6) => Ipv6Addr::from(v6.to_bits() & keep(128).unwrap_or(0)).into(),
        };
        Self(first, prefix)
    }
}
