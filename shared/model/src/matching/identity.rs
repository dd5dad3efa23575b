//! Whether two records name one job, and one place.

use std::time::Duration;

use super::ROUNDING;
use crate::Timestamp;

/// A large cluster's submit events are written long after the date in its ads.
const MAX_SUBMIT_LAG: Duration = Duration::from_secs(3600);

/// Where and when a job was submitted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin<'a> {
    pub schedd: Option<&'a str>,
    pub submitted: Option<Timestamp>,
}

/// What tells apart the jobs that share a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct JobIdentity<'a> {
    /// HTCondor's `User`, or `Owner`, which is that without its domain.
    pub user: Option<&'a str>,
    /// By `GlobalJobId` and `QDate`.
    pub in_ads: Option<Origin<'a>>,
    /// By the submit event, which names a host or its `address:port`, and not a schedd.
    pub in_log: Option<Origin<'a>>,
}

impl<'a> JobIdentity<'a> {
    /// Whether the two are one job. `None` if what is known does not say.
    pub fn same(&self, other: &Self) -> Option<bool> {
        let users = self.user.zip(other.user);
        if users.is_some_and(|(a, b)| a.split('@').zip(b.split('@')).any(|(a, b)| a != b)) {
            return Some(false);
        }
        let alike = self.in_ads.zip(other.in_ads).or(self.in_log.zip(other.in_log));
        let (one, other) = alike.or(self.origin().zip(other.origin()))?;
        let schedds = one.schedd.zip(other.schedd).and_then(|(a, b)| same_schedd(a, b));
        if alike.is_some() && schedds == Some(false) {
            return Some(false);
        }
        let lag = one.submitted?.distance(other.submitted?);
        match schedds {
            _ if lag <= ROUNDING => Some(true),
            _ if alike.is_some() => Some(false),
            Some(false) => Some(false),
            Some(true) if lag < MAX_SUBMIT_LAG => Some(true),
            // A job that materializes late has its cluster's date in its ad.
            _ => None,
        }
    }

    pub(super) fn origin(&self) -> Option<Origin<'a>> {
        self.in_ads.or(self.in_log)
    }

    pub(super) fn moved(self, micros: i64) -> Self {
        let later = |time: Timestamp| Timestamp::from_micros(time.micros().saturating_add(micros));
        let moved = |from: Origin<'a>| Origin { submitted: from.submitted.map(later), ..from };
        Self { in_ads: self.in_ads.map(moved), in_log: self.in_log.map(moved), ..self }
    }
}

/// `None` where one is a name and the other an address.
fn same_schedd(one: &str, other: &str) -> Option<bool> {
    let daemons = one.rsplit_once('@').zip(other.rsplit_once('@'));
    (one.contains(':') == other.contains(':'))
        .then(|| is_same_host(one, other) && daemons.is_none_or(|(a, b)| a.0 == b.0))
}

/// Where an attempt ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place<'a> {
    pub node: Option<&'a str>,
    /// The startd's `address:port`.
    pub address: Option<&'a str>,
    /// The slot's name without its host.
    pub slot: Option<&'a str>,
}

impl<'a> Place<'a> {
    /// From `slot@machine`, `slot@name@machine` for a named startd, or a lone slot's machine.
    pub fn of_slot(name: &'a str) -> Self {
        let slot = name.split_once('@').map(|(slot, _)| slot);
        let slot = slot.filter(|slot| slot.starts_with("slot"));
        Self { node: name.rsplit('@').next(), address: None, slot }
    }

    /// `None` if the two have nothing to compare.
    pub(super) fn same(&self, other: &Self) -> Option<bool> {
        if self.slot.zip(other.slot).is_some_and(|(one, other)| one != other) {
            return Some(false);
        }
        let by_name = self.node.zip(other.node).map(|(a, b)| is_same_host(a, b));
        let addresses = self.address.zip(other.address);
        by_name.max(addresses.map(|(a, b)| host_address(a) == host_address(b)))
    }
}

/// Whether two names, each perhaps `daemon@host` and perhaps without its domain, are one host's.
pub fn is_same_host(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.rsplit('@').next().unwrap_or(name).split('.'));
    one.zip(other).all(|(one, other)| one.eq_ignore_ascii_case(other))
}

/// An `address:port` without its port, which older startds change at every start.
pub fn host_address(address: &str) -> &str {
    address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']'])
}
