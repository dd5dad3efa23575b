//! All that the planner must remember of a node across a restart.

use std::time::Duration;

use roost_model::power::{MagicPacket, Restriction, SleepOrder};
use roost_model::{Timestamp, Watts};
use serde::{Deserialize, Serialize};

use super::{Command, Hold, LimitId, Request, RequestId, Stay, Trigger};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Where a node is in the cycle of sleeping and waking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Awake,
    /// Ordered to sleep, and not yet cleared.
    Draining,
    Asleep,
    Waking,
    /// Gone without having been cleared to sleep.
    Unreachable,
    WakeFailed,
}

roost_model::named!(State {
    Awake = "awake",
    Draining = "draining",
    Asleep = "asleep",
    Waking = "waking",
    Unreachable = "unreachable",
    WakeFailed = "wake-failed",
});

/// One stretch asleep, by the collector's clock.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sleep {
    pub since: Timestamp,
    /// `None` while it lasts, and `since` if the node turned out not to have slept.
    pub until: Option<Timestamp>,
    pub asleep_watts: Watts,
    pub idle_watts: Watts,
}

/// A wake in progress, or the last one that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Wake {
    /// Its turn in the stagger.
    pub began: Timestamp,
    /// Which of the node's means is being tried, and since when.
    pub step: usize,
    pub step_began: Timestamp,
    pub for_jobs: bool,
}

/// A node's power state and recent history, as they are saved across a restart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub state: State,
    pub since: Timestamp,
    /// What brought it into its state.
    pub trigger: Trigger,
    /// Why the planner leaves it awake.
    pub stay: Option<Stay>,
    pub hold: Option<Hold>,
    pub maintenance: bool,
    /// Its latest sleep.
    pub sleep: Option<Sleep>,
    /// The running mean of the time from a wake to its agent's return.
    pub wake_time: Option<Duration>,
    pub wake_on_lan: Option<MagicPacket>,
    /// The planner neither wakes nor sleeps it before this.
    pub quarantine: Option<Timestamp>,
    /// What it has been ordered to keep to.
    pub restriction: Restriction,
    /// The limit behind that, unless it is only the node's efficient clock.
    pub limit: Option<LimitId>,
    /// Wakes that failed since the last that worked.
    pub(super) failures: u32,
    /// The person's order that is being carried out.
    pub(super) task: Option<Request>,
    /// Earlier orders of the same kind, which end as it does.
    pub(super) followers: Vec<RequestId>,
    pub(super) order: Option<SleepOrder>,
    /// Whether `order` was the planner's own idea.
    pub(super) is_automatic: bool,
    pub(super) wake: Option<Wake>,
    /// When it last came back, from sleep or from being unreachable.
    pub(super) woke: Timestamp,
    /// When it was cleared to sleep, in the day up to the latest time.
    pub(super) sleeps: Vec<Timestamp>,
    /// The latest times at which it woke for jobs, and none came.
    pub(super) wasted_wakes: Vec<Timestamp>,
    /// Whether observe mode has logged a move that is still due.
    pub(super) is_observed: bool,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            state: State::Unreachable,
            since: Timestamp::MIN,
            trigger: Trigger::Enrolled,
            stay: None,
            hold: None,
            maintenance: false,
            sleep: None,
            wake_time: None,
            wake_on_lan: None,
            quarantine: None,
            restriction: Restriction::NONE,
            limit: None,
            failures: 0,
            task: None,
            followers: Vec::new(),
            order: None,
            is_automatic: false,
            wake: None,
            woke: Timestamp::MIN,
            sleeps: Vec::new(),
            wasted_wakes: Vec::new(),
            is_observed: false,
        }
    }
}

impl Record {
    /// How often it slept in the 24 hours up to `now`.
    pub fn sleeps_in_day(&self, now: Timestamp) -> u32 {
        let day_ago = now - DAY;
        self.sleeps.iter().filter(|&&at| at > day_ago).count() as u32
    }

    /// When [`Self::sleeps_in_day`] next falls.
    pub(super) fn next_sleep_forgotten(&self, now: Timestamp) -> Timestamp {
        let ends = self.sleeps.iter().map(|&at| at + DAY);
        ends.filter(|&end| end > now).min().unwrap_or(Timestamp::MAX)
    }

    pub(super) fn count_sleep(&mut self, now: Timestamp) {
        self.sleeps.retain(|&at| now.since(at) < DAY);
        self.sleeps.push(now);
    }

    /// Whether HTCondor should be able to match jobs to it although it is not running.
    pub fn is_offered_offline(&self) -> bool {
        match self.state {
            State::Asleep => !self.maintenance && !self.is_held_asleep(),
            State::Waking => self.failures == 0,
            _ => false,
        }
    }

    /// The end of a person's order to sleep, for which the node has yet to be cleared.
    pub fn drains_until(&self) -> Option<Timestamp> {
        match (self.task.as_ref()?.command, self.state) {
            (_, State::Asleep | State::Waking | State::WakeFailed) => None,
            (Command::Sleep { until, .. }, _) => until,
            _ => None,
        }
    }

    pub(super) fn is_held_asleep(&self) -> bool {
        matches!(self.hold, Some(Hold::Asleep(_)))
    }

    /// Whether it is asleep, or on its way there, because a limit had no room for it.
    pub fn is_down_for_limit(&self) -> bool {
        self.is_automatic && matches!(self.trigger, Trigger::Limit(_))
    }

    /// What it is held to and why, if anything.
    pub fn restricted(&self) -> Option<String> {
        match self.limit {
            _ if self.restriction.is_none() => None,
            Some(id) => Some(format!("restricted by limit {id}: {}", self.restriction)),
            None => Some(format!("at its efficient clock, {}", self.restriction)),
        }
    }

    /// Why it is in its state, in a few words.
    pub fn reason(&self) -> String {
        let why = match (&self.stay, self.state) {
            (Some(stay), State::Awake) => stay.to_string(),
            _ => self.trigger.to_string(),
        };
        match self.restricted().filter(|_| self.state == State::Awake) {
            Some(restricted) => format!("{why}; {restricted}"),
            None => why,
        }
    }
}
