//! The admin's choice of policies, which the collector hands to every broker.

use std::time::Duration;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::words::worded;
use super::{Relationship, Sanction};

worded!(
    /// What a broker does with a submission while it cannot reach the collector.
    WhenDown, "a choice", "give proceed or refuse", {
    Proceed = "proceed",
    Refuse = "refuse",
});

/// When a job counts as rogue, and what is then done about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RogueRules {
    pub max_restarts: u32,
    pub max_run_time: Duration,
    /// From the warning to the action.
    pub grace: Duration,
    /// How long an answer to a warning spares a job.
    pub keep_for: Duration,
    /// Whether a job that did not come through the broker is rogue. If not, it is adopted.
    pub unbrokered_is_rogue: bool,
    pub action: Sanction,
    /// When the admin chose `action`. Jobs queued before that are only warned.
    pub action_since: Timestamp,
    /// Holds and removals on one submit host.
    pub max_actions_per_hour: u32,
}

impl Default for RogueRules {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(86_400);
        Self {
            max_restarts: 10,
            max_run_time: 7 * DAY,
            grace: 3 * DAY,
            keep_for: 7 * DAY,
            unbrokered_is_rogue: false,
            action: Sanction::Warn,
            action_since: Timestamp::MAX,
            max_actions_per_hour: 100,
        }
    }
}

/// Which policies are on, and their settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// Those that hold on this broker's host.
    pub relationships: Vec<Relationship>,
    pub when_down: WhenDown,
    /// Whether efficient workers are favoured.
    pub efficient: bool,
    /// How long a normal job waits before a worker is woken, or `None` with priorities off.
    pub normal_wait: Option<Duration>,
    /// Whether a backlog may wake workers for jobs that otherwise could not.
    pub backlog: bool,
    pub rogue: Option<RogueRules>,
    /// The site's IANA time zone, in which deadlines are typed and shown.
    pub zone: String,
}

impl Rules {
    /// The default for `normal_wait`.
    pub const NORMAL_WAIT: Duration = Duration::from_secs(300);
}

/// What holds until a broker has heard from its collector.
impl Default for Rules {
    fn default() -> Self {
        Self {
            relationships: Vec::new(),
            when_down: WhenDown::Proceed,
            efficient: true,
            normal_wait: Some(Self::NORMAL_WAIT),
            backlog: true,
            rogue: Some(RogueRules::default()),
            zone: "UTC".to_owned(),
        }
    }
}
