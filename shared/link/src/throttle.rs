//! Counts the callers that have not yet proved who they are, so that they cannot fill memory.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Each takes about 50 kB. A fleet that is turned away tries again within seconds.
const MAX_GREETINGS: usize = 2048;
/// Leaves room for everyone else, and still lets a building behind one address in.
const MAX_GREETINGS_PER_ADDRESS: usize = 512;
/// Beyond this many, a caller must first show that it can be reached at its address. Otherwise
/// packets with made-up addresses could take every place.
const MAX_UNPROVEN_GREETINGS: usize = 256;

#[derive(Default, Clone)]
pub(crate) struct Throttle(Arc<Mutex<Crowd>>);

#[derive(Default)]
struct Crowd {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One caller's place, which is freed when it is dropped.
pub(crate) struct Place(Throttle, IpAddr);

impl Throttle {
    pub(crate) fn is_crowded(&self) -> bool {
        self.crowd().total >= MAX_UNPROVEN_GREETINGS
    }

    pub(crate) fn enter(&self, address: IpAddr) -> Option<Place> {
        let (mut crowd, address) = (self.crowd(), one_holder(address));
        let from_there = crowd.by_address.get(&address).copied().unwrap_or(0);
        if crowd.total >= MAX_GREETINGS || from_there >= MAX_GREETINGS_PER_ADDRESS {
            return None;
        }
        crowd.total += 1;
        crowd.by_address.insert(address, from_there + 1);
        Some(Place(self.clone(), address))
    }

    fn crowd(&self) -> MutexGuard<'_, Crowd> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut crowd = self.0.crowd();
        crowd.total -= 1;
        if let Some(count) = crowd.by_address.remove(&self.1).filter(|&count| count > 1) {
            crowd.by_address.insert(self.1, count - 1);
        }
    }
}

/// The address by which a caller's share of a limit is counted. One IPv6 host may use any address
/// of its /64.
pub fn one_holder(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_every_place_and_places_come_back() {
        let throttle = Throttle::default();
        let crowd = |address: fn(u16) -> IpAddr| {
            (0..3000).filter_map(|n| throttle.enter(address(n))).collect::<Vec<_>>()
        };
        let one_host = crowd(|n| [0x2001, 0xdb8, 0, 0, 0, 0, 0, n].into());
        assert_eq!(one_host.len(), 512);
        let others = crowd(|n| [10, 0, (n >> 8) as u8, n as u8].into());
        assert_eq!(others.len(), 2048 - 512);
        drop((one_host, others));
        assert!(!throttle.is_crowded() && throttle.crowd().by_address.is_empty());
    }
}
