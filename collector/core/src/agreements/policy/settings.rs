//! All that the admin has chosen for agreements.

use std::time::Duration;

use roost_terms::agreement::Rules;
use roost_terms::policy::BacklogRule;
use serde::{Deserialize, Serialize};

use crate::agreements::sla::Margin;

/// The rules that brokers get, and those that only the collector needs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The part that brokers are told. Its relationships and zone come from the ledger.
    pub rules: Rules,
    pub backlog: BacklogRule,
    /// Whether sleepers are woken for jobs, and so count as capacity.
    pub wakes: bool,
    /// How long before a deferred start its workers are woken.
    pub wake_ahead: Duration,
    pub margin: Margin,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rules: Rules::default(),
            backlog: BacklogRule::default(),
            wakes: false,
            wake_ahead: Duration::from_secs(120),
            margin: Margin::default(),
        }
    }
}
