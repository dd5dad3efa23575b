//! Why a node moves, and why it stays awake.

use std::fmt;

use roost_model::Timestamp;
use roost_model::power::Hindrance;
use serde::{Deserialize, Serialize};

use super::LimitId;

/// Why a node changed state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    Enrolled,
    Connected,
    Disconnected,
    /// A person's order, with the reason that they gave.
    Asked {
        by: String,
        reason: Option<String>,
    },
    Idle,
    /// This many idle jobs could use the node, and had no other.
    Jobs(u64),
    /// The same, seen only because `by` told of a match.
    Matched {
        by: String,
        jobs: u64,
    },
    Spare,
    Hours,
    Held(Hold),
    HoldEnded,
    /// An order to sleep until some time was still being carried out at that time.
    DrainEnded,
    AutoIsOff,
    AlarmMissed,
    QuarantineEnded,
    Refused(Hindrance),
    /// An order to sleep was taken back.
    Withdrawn(Stay),
    Unanswered,
    WokenBy(Means),
    WokeUnasked,
    /// These were tried in vain.
    NoReturn(Vec<Means>),
    /// This limit has no room for it.
    Limit(LimitId),
    LimitEnded,
}

impl Trigger {
    /// Who is behind it.
    pub fn author(&self) -> &str {
        match self {
            Self::Asked { by, .. } | Self::Matched { by, .. } => by,
            Self::Enrolled | Self::Connected | Self::Disconnected => "agent",
            Self::Refused(_) | Self::WokenBy(_) | Self::WokeUnasked => "agent",
            _ => "planner",
        }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enrolled => f.write_str("its agent has not connected"),
            Self::Connected => f.write_str("its agent connected"),
            Self::Disconnected => f.write_str("its agent left without being cleared to sleep"),
            Self::Asked { by, reason: None } => write!(f, "asked by {by}"),
            Self::Asked { by, reason: Some(reason) } => write!(f, "asked by {by}: {reason}"),
            Self::Idle => f.write_str("it was idle, and no job needed it"),
            Self::Jobs(1) => f.write_str("1 idle job needs it"),
            Self::Jobs(jobs) => write!(f, "{jobs} idle jobs need it"),
            Self::Matched { by, jobs } => write!(f, "asked by {by}: {}", Self::Jobs(*jobs)),
            Self::Limit(id) => write!(f, "limit {id} has no room for it"),
            Self::LimitEnded => Stay::LimitEnded.fmt(f),
            Self::Spare => f.write_str("a spare is needed"),
            Self::Hours => f.write_str("its hours begin"),
            Self::Held(hold) => write!(f, "it is held {hold}"),
            Self::HoldEnded => f.write_str("its hold ended"),
            Self::DrainEnded => f.write_str("its --until came before it had drained"),
            Self::AutoIsOff => f.write_str("automatic sleep was turned off"),
            Self::AlarmMissed => f.write_str("its own alarm did not wake it"),
            Self::QuarantineEnded => f.write_str("its quarantine ended"),
            Self::Refused(hindrance) => write!(f, "its agent refused: {hindrance}"),
            Self::Withdrawn(stay) => write!(f, "the order to sleep was withdrawn: {stay}"),
            Self::Unanswered => f.write_str("its agent did not answer the order to sleep"),
            Self::WokenBy(means) => write!(f, "it woke after {means}"),
            Self::WokeUnasked => f.write_str("it woke unasked, as by its alarm or a person"),
            Self::NoReturn(tried) => {
                let tried: Vec<_> = tried.iter().map(Means::to_string).collect();
                write!(f, "its agent did not return after {}", tried.join(", then "))
            }
        }
    }
}

/// Why a node is not put to sleep.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stay {
    AutoIsOff,
    Observing,
    Maintenance,
    Held(Hold),
    Hours,
    Silent,
    Hindered(Hindrance),
    NoMeans,
    Quarantined,
    Worn,
    PoolWorn,
    Lingering,
    Refused(Hindrance),
    JustWoke,
    Needed,
    Spare,
    Relay,
    NoRelay,
    PoolUnknown,
    NotInPool,
    Queued,
    LimitEnded,
}

impl fmt::Display for Stay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Held(hold) => return write!(f, "it is held {hold}"),
            Self::Hindered(hindrance) => return hindrance.fmt(f),
            Self::Refused(hindrance) => return write!(f, "its agent lately refused: {hindrance}"),
            Self::AutoIsOff => "automatic sleep is off",
            Self::Observing => "it would sleep, but the mode is observe",
            Self::Maintenance => "it is in maintenance",
            Self::Hours => "its hours keep it awake",
            Self::Silent => "its agent has not said whether it can sleep",
            Self::NoMeans => "nothing could wake it: it has no wake-on-LAN, BMC or wake command",
            Self::Quarantined => "it failed to wake, and is in quarantine",
            Self::Worn => "it has slept as often as a day allows",
            Self::PoolWorn => "the pool's nodes have lately slept too often, so it waits longer",
            Self::Lingering => "jobs have lately waited for wakes, so it waits longer for the next",
            Self::JustWoke => "it has not been awake for long enough",
            Self::Needed => "idle jobs need it",
            Self::Spare => "it is a spare",
            Self::Relay => "it is the last node that can wake the sleepers on its subnet",
            Self::NoRelay => "no other node is awake on its subnet to wake it",
            Self::PoolUnknown => "HTCondor has not said which jobs are waiting",
            Self::NotInPool => "HTCondor did not give its ads, so jobs could not wake it",
            Self::Queued => "it waits for its turn to sleep",
            Self::LimitEnded => "no limit needs it asleep any longer",
        })
    }
}

/// The ways to wake a node, in the order in which they are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Means {
    Packet,
    Bmc,
    Command,
}

impl fmt::Display for Means {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Packet => "magic packets",
            Self::Bmc => "its BMC",
            Self::Command => "the wake command",
        })
    }
}

/// Keeps the planner from moving a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    Awake(Timestamp),
    Asleep(Timestamp),
}

impl Hold {
    /// When it lapses, whichever way it holds the node.
    pub fn until(self) -> Timestamp {
        let (Self::Awake(until) | Self::Asleep(until)) = self;
        until
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let until = Timestamp::from_seconds(self.until().seconds());
        match self {
            Self::Awake(_) => write!(f, "awake until {until}"),
            Self::Asleep(_) => write!(f, "asleep until {until}"),
        }
    }
}
