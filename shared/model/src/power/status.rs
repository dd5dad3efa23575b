//! What a node says of its readiness to sleep.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{MagicPacket, OrderId};
use crate::Watts;

/// Sent after the welcome on every connection, and whenever anything but `idle_for` changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PowerStatus {
    pub phase: Phase,
    /// All that would stop a sleep now.
    pub hindrances: Vec<Hindrance>,
    /// The time since the node was last in use, or woke, when this was sent.
    pub idle_for: Duration,
    /// The last order that ended without a sleep, and why.
    pub refused: Option<(OrderId, Hindrance)>,
    /// What wakes the node, or `None` if no interface can.
    pub wake_on_lan: Option<MagicPacket>,
    pub kind: SleepKind,
    pub asleep_watts: Watts,
    /// The whole machine's draw when it is awake with nothing to do.
    pub idle_watts: Watts,
}

/// How far a node has gone towards sleep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Taking jobs. A node that says this after being cleared to sleep has woken, or never slept.
    Open,
    /// Closed to new jobs, and waiting or checking.
    Draining(OrderId),
    /// Closed, checked and armed. It sleeps only once cleared, and reopens if no word comes.
    Ready(OrderId),
}

/// How deeply a node sleeps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SleepKind {
    #[default]
    Suspend,
    Hibernate,
    PowerOff,
}

/// A reason to stay awake.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hindrance {
    Job,
    Claim,
    /// Who, and where.
    Person(String),
    /// Whose, and why.
    Inhibitor(String),
    OutsideLoad,
    NotIdleLongEnough,
    /// Why not.
    CannotBeWoken(String),
    /// What is missing or has failed: the drop-in, logind, the suspend itself.
    CannotSleep(String),
}

impl Hindrance {
    /// Whether a forced order overrides it.
    pub fn yields_to_force(&self) -> bool {
        matches!(self, Self::OutsideLoad | Self::NotIdleLongEnough | Self::CannotBeWoken(_))
    }

    /// Whether it is HTCondor's work, which a drain waits for.
    pub(crate) fn is_work(&self) -> bool {
        matches!(self, Self::Job | Self::Claim)
    }

    /// Whether the node is in use, so that its idle time starts again.
    pub fn is_use(&self) -> bool {
        self.is_work() || matches!(self, Self::Person(_) | Self::Inhibitor(_) | Self::OutsideLoad)
    }
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job => f.write_str("a job is running"),
            Self::Claim => f.write_str("a slot is claimed"),
            Self::Person(who) => write!(f, "someone is logged in: {who}"),
            Self::Inhibitor(what) => write!(f, "a program inhibits sleep: {what}"),
            Self::OutsideLoad => f.write_str("processes outside HTCondor are busy"),
            Self::NotIdleLongEnough => f.write_str("it has not been idle for long enough"),
            Self::CannotBeWoken(why) => write!(f, "it could not be woken: {why}"),
            Self::CannotSleep(why) => write!(f, "it cannot sleep: {why}"),
        }
    }
}
