//! What the collector may hold a node to while it is awake, and for how long.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Frequency;
use crate::{Moment, Watts};

/// The longest that a node stays restricted with no further word from the collector.
pub const MAX_RESTRICTION: Duration = Duration::from_secs(3600);

/// All that a node is held to. None of it evicts a job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Restriction {
    /// The highest clock of every CPU.
    pub clock: Option<Frequency>,
    /// The power limit of each GPU, which keeps within its own [`GpuRange`].
    pub gpu_watts: Option<Watts>,
    /// It takes no new job.
    pub is_closed: bool,
    /// Its jobs are suspended, and it takes no new one.
    pub is_paused: bool,
}

impl Restriction {
    /// A node left alone.
    pub const NONE: Self =
        Self { clock: None, gpu_watts: None, is_closed: false, is_paused: false };

    /// Whether it leaves the node alone.
    pub fn is_none(&self) -> bool {
        *self == Self::NONE
    }

    /// Whether running jobs feel it.
    pub fn slows(&self) -> bool {
        self.clock.is_some() || self.gpu_watts.is_some() || self.is_paused
    }
}

/// As `2 GHz, closed to new jobs`.
impl fmt::Display for Restriction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.clock.map(|clock| clock.to_string()),
            self.gpu_watts.map(|watts| format!("{:.0} W for each GPU", watts.get())),
            self.is_closed.then(|| "closed to new jobs".to_owned()),
            self.is_paused.then(|| "jobs paused".to_owned()),
            self.is_none().then(|| "none".to_owned()),
        ];
        f.pad(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Replaces the node's last order. It outlasts the connection, but not the agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct RestrictionOrder {
    pub restriction: Restriction,
    /// From its arrival, so that no two clocks need agree. [`MAX_RESTRICTION`] bounds it.
    pub lasts: Duration,
}

/// The power limits that one GPU can be given.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct GpuRange {
    pub least: Watts,
    /// Its limit when Roost leaves it alone.
    pub default: Watts,
}

/// What a node can be held to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// Its settings, highest first, or why it cannot be slowed. Any clock between them may be
    /// ordered.
    pub clocks: Result<Vec<Frequency>, String>,
    /// The GPUs whose power limits it can set.
    pub gpus: Vec<GpuRange>,
    pub can_close: bool,
    pub can_pause: bool,
}

impl Offer {
    /// The part of `wanted` that the node can do.
    pub fn grant(&self, wanted: Restriction) -> Restriction {
        Restriction {
            clock: wanted.clock.filter(|_| self.clocks.is_ok()),
            gpu_watts: wanted.gpu_watts.filter(|_| !self.gpus.is_empty()),
            is_closed: wanted.is_closed && self.can_close,
            is_paused: wanted.is_paused && self.can_pause,
        }
    }
}

/// Sent after the welcome on every connection, and whenever anything but `lasts` changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RestrictionStatus {
    pub offer: Offer,
    pub in_force: Restriction,
    /// What was left of it when this was sent.
    pub lasts: Duration,
}

/// A node's latest order, which lapses by the node's own clock.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct RestrictionLease(Option<(Restriction, Moment)>);

impl RestrictionLease {
    /// Takes an order that arrived `now`.
    pub fn order(&mut self, order: RestrictionOrder, now: Moment) {
        let end = now + order.lasts.min(MAX_RESTRICTION);
        self.0 = (!order.restriction.is_none()).then_some((order.restriction, end));
    }

    /// What the node is held to `now`.
    pub fn in_force(&self, now: Moment) -> Restriction {
        self.0.filter(|&(_, end)| now < end).map_or(Restriction::NONE, |(held, _)| held)
    }

    /// When the latest order lapses, or lapsed.
    pub fn ends(&self) -> Option<Moment> {
        self.0.map(|(_, end)| end)
    }

    /// What a node with this `offer` says `now`.
    pub fn status(&self, offer: &Offer, now: Moment) -> RestrictionStatus {
        let lasts = self.ends().map_or(Duration::ZERO, |end| end.since(now));
        RestrictionStatus { offer: offer.clone(), in_force: offer.grant(self.in_force(now)), lasts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOSED: Restriction = Restriction { is_closed: true, ..Restriction::NONE };

    #[test]
    fn a_restriction_lapses_by_itself_within_an_hour_whatever_its_order_says() {
        let at = |seconds| Moment::ZERO + Duration::from_secs(seconds);
        let mut lease = RestrictionLease::default();
        for (lasts, end) in [(Duration::MAX, 3610), (Duration::from_secs(60), 70)] {
            lease.order(RestrictionOrder { restriction: CLOSED, lasts }, at(10));
            assert_eq!(lease.in_force(at(end - 1)), CLOSED);
            assert_eq!(lease.in_force(at(end)), Restriction::NONE);
        }
        lease.order(RestrictionOrder::default(), at(11));
        assert_eq!((lease.in_force(at(11)), lease.ends()), (Restriction::NONE, None));
    }

    #[test]
    fn a_node_is_held_only_to_what_it_can_do() {
        let clocks = Err("it has no cpufreq".to_owned());
        let offer = Offer { clocks, gpus: vec![], can_close: true, can_pause: false };
        let (clock, gpu_watts) = (Some(Frequency::from_khz(2_000_000)), Some(Watts::whole(175)));
        let all = Restriction { clock, gpu_watts, is_closed: true, is_paused: true };
        assert_eq!(offer.grant(all), CLOSED);
        assert_eq!(all.to_string(), "2 GHz, 175 W for each GPU, closed to new jobs, jobs paused");
    }
}
