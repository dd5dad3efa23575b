//! Shares the server among its callers: connections for each address, and requests a second.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use roost_link::one_holder;

use super::{Problem, limits};

/// Each of an address's connections holds a clone of its entry.
#[derive(Default)]
pub(super) struct Connections(HashMap<IpAddr, Arc<()>>);

impl Connections {
    /// A place to hold while the connection lasts, or `None` if the address has all that it may.
    pub(super) fn open(&mut self, peer: IpAddr) -> Option<Arc<()>> {
        self.0.retain(|_, held| Arc::strong_count(held) > 1);
        let held = self.0.entry(one_holder(peer)).or_default();
        (Arc::strong_count(held) <= limits::CONNECTIONS_PER_ADDRESS).then(|| held.clone())
    }
}

const SPACING: Duration = Duration::from_millis(1000 / limits::REQUESTS_PER_SECOND);
const CREDIT: Duration = SPACING.saturating_mul(limits::REQUEST_BURST);

/// For each caller, when it will have paid for its requests so far (the generic cell rate algorithm).
pub(super) struct Rates<K>(Mutex<HashMap<K, Instant>>);

impl<K> Default for Rates<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq> Rates<K> {
    pub(super) fn check(&self, caller: &K, now: Instant) -> Result<(), Problem> {
        let paid = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if paid.get(caller).is_none_or(|&paid| paid + SPACING <= now + CREDIT) {
            return Ok(());
        }
        let (burst, rate) = (limits::REQUEST_BURST, limits::REQUESTS_PER_SECOND);
        let cause = format!("too many requests: after {burst} at once, send {rate} a second");
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, cause))
    }

    pub(super) fn count(&self, caller: K, now: Instant) {
        let mut paid = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if paid.len() >= limits::RATED_CALLERS {
            paid.retain(|_, paid| *paid > now);
            // Forgiving a crowd is better than turning away whoever comes next.
            if paid.len() >= limits::RATED_CALLERS / 2 {
                paid.clear();
            }
        }
        let paid = paid.entry(caller).or_insert(now);
        *paid = now.max(*paid) + SPACING;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_64_connections_and_gets_each_back() {
        let (mut open, host) = (Connections::default(), |n: u16| [0x2001, 0xdb8, 0, 0, 0, 0, 0, n]);
        let mut held: Vec<_> = (0..100).filter_map(|n| open.open(host(n).into())).collect();
        assert_eq!(held.len(), 64);
        assert!(open.open([192, 0, 2, 1].into()).is_some());
        held.pop();
        assert!(open.open(host(0).into()).is_some());
    }

    #[test]
    fn a_caller_gets_a_burst_and_then_a_steady_rate_whatever_others_do() {
        let (rates, start) = (Rates::default(), Instant::now());
        let served = |caller: usize, second: u64| {
            let now = start + Duration::from_secs(second);
            let tries = (0..1000).filter(|_| rates.check(&caller, now).is_ok());
            tries.map(|_| rates.count(caller, now)).count()
        };
        assert_eq!([served(1, 0), served(1, 0), served(2, 0)], [600, 0, 600]);
        assert_eq!([served(1, 1), served(1, 3), served(1, 3600)], [20, 40, 600]);
        (0..100_000).for_each(|caller| rates.count(caller, start));
        assert!(rates.0.lock().unwrap().len() <= limits::RATED_CALLERS);
    }
}
