//! What the collector asks of a node.

use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::MacAddress;

/// Never used twice by one collector, so that a late message about one order cannot move another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OrderId(pub u64);

/// A proposal to sleep. The agent has the last word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SleepOrder {
    pub id: OrderId,
    /// How long the node must have been idle.
    pub idle_for: Duration,
    /// Waives `idle_for` and every [`super::Hindrance`] that yields to force.
    pub force: bool,
    /// Stay closed and wait for jobs and claims to end, instead of refusing because of them.
    pub drain: bool,
    /// Whether the collector can wake the node without a magic packet: by its BMC or a command.
    pub has_other_means: bool,
    /// When the node's own clock should wake it, if nothing else has.
    pub alarm_after: Duration,
}

/// A magic packet, and the subnet that it must be sent on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MagicPacket {
    pub mac: MacAddress,
    pub secure_on: Option<[u8; 6]>,
    /// The sleeper's address and prefix length.
    pub network: (IpAddr, u8),
}
