//! What the admin has asked of the planner.

use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_model::InvalidValue;
use serde::Deserialize;

use super::Hours;

/// Whether the planner puts nodes to sleep of its own accord.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Mode {
    /// Only people's orders are carried out.
    #[default]
    Off,
    /// The same, and what `Auto` would do is logged.
    Observe,
    Auto,
}

roost_model::named!(Mode { Off = "off", Observe = "observe", Auto = "auto" });

roost_model::written_as_text!(Mode);

impl FromStr for Mode {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        (Self::ALL.into_iter().find(|mode| mode.name() == text))
            .ok_or_else(|| InvalidValue::new("a power mode", text, "give off, observe or auto"))
    }
}

/// The settings for sleep. The policies of agreements are in [`roost_terms::policy`].
#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    pub mode: Mode,
    pub idle_for: Duration,
    /// Added to `idle_for` for each sleep in the last 24 hours, so that fresher nodes go first.
    pub wear_delay: Duration,
    pub min_awake: Duration,
    /// The most for one node in any 24 hours.
    pub sleeps_per_day: u32,
    /// The most for the pool's average node, in the long run.
    pub mean_sleeps_per_day: f64,
    /// The share of the time asleep that may be spent on keeping the last idle nodes awake.
    pub linger_percent: f64,
    /// Idle nodes kept awake at all hours.
    pub spares: u32,
    pub hours: Vec<Hours>,
    /// The zone of `hours`.
    pub zone: TimeZone,
    pub alarm: Duration,
    /// The least time that each means of waking is given.
    pub wake_timeout: Duration,
    /// The time between the starts of two wakes.
    pub wake_gap: Duration,
    /// After a node's first failure to wake. It doubles with each further one.
    pub quarantine: Duration,
    /// How long a job may take to start on a free node before it is taken to be stuck.
    pub match_wait: Duration,
    /// The age beyond which a view of the pool is not acted on.
    pub view_lifetime: Duration,
    /// Whether jobs are paused under a limit that nothing else can meet.
    pub may_pause: bool,
}

impl Default for Policy {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            mode: Mode::Off,
            idle_for: seconds(30),
            wear_delay: seconds(2),
            min_awake: seconds(120),
            sleeps_per_day: 24,
            mean_sleeps_per_day: 5.7,
            linger_percent: 3.0,
            spares: 0,
            hours: Vec::new(),
            zone: TimeZone::UTC,
            alarm: seconds(24 * 3600),
            wake_timeout: seconds(120),
            wake_gap: Duration::from_millis(500),
            quarantine: seconds(3600),
            match_wait: seconds(300),
            view_lifetime: seconds(60),
            may_pause: false,
        }
    }
}
