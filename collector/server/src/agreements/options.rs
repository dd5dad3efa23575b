//! The `[agreements]` table of the collector's file.

use std::time::Duration;

use roost_core::agreements::policy::Settings;
use roost_core::agreements::sla::Margin;
use roost_program::duration;
use roost_terms::agreement::{RogueRules, Rules, Sanction, WhenDown};
use roost_terms::policy::BacklogRule;
use serde::Deserialize;

/// A worker that is woken sooner would be taken for woken in vain, and sent back to sleep.
const LONGEST_WAKE_AHEAD: Duration = Duration::from_secs(240);

/// The policies by which the pool votes on agreements.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct AgreementOptions(pub Settings);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    efficient: Option<bool>,
    priority: Option<bool>,
    #[serde(deserialize_with = "duration::optional")]
    normal_wait: Option<Duration>,
    when_down: Option<WhenDown>,
    #[serde(deserialize_with = "duration::optional")]
    wake_ahead: Option<Duration>,
    #[serde(deserialize_with = "duration::optional")]
    margin: Option<Duration>,
    margin_percent: Option<u8>,
    backlog: BacklogTable,
    rogue: RogueTable,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BacklogTable {
    enabled: Option<bool>,
    jobs: Option<u64>,
    #[serde(deserialize_with = "duration::optional")]
    wait: Option<Duration>,
    percent: Option<u8>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RogueTable {
    enabled: Option<bool>,
    max_restarts: Option<u32>,
    #[serde(deserialize_with = "duration::optional")]
    max_run_time: Option<Duration>,
    #[serde(deserialize_with = "duration::optional")]
    grace: Option<Duration>,
    #[serde(deserialize_with = "duration::optional")]
    keep_for: Option<Duration>,
    unbrokered: Option<Unbrokered>,
    action: Option<Sanction>,
    max_actions_per_hour: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Unbrokered {
    Adopt,
    Rogue,
}

impl From<RogueTable> for Option<RogueRules> {
    fn from(table: RogueTable) -> Self {
        let usual = RogueRules::default();
        table.enabled.unwrap_or(true).then(|| RogueRules {
            max_restarts: table.max_restarts.unwrap_or(usual.max_restarts),
            max_run_time: table.max_run_time.unwrap_or(usual.max_run_time),
            grace: table.grace.unwrap_or(usual.grace),
            keep_for: table.keep_for.unwrap_or(usual.keep_for),
            unbrokered_is_rogue: table.unbrokered == Some(Unbrokered::Rogue),
            action: table.action.unwrap_or(usual.action),
            max_actions_per_hour: table.max_actions_per_hour.unwrap_or(usual.max_actions_per_hour),
            ..usual
        })
    }
}

impl TryFrom<Table> for AgreementOptions {
    type Error = &'static str;
    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let usual = Settings::default();
        let normal_wait = table.normal_wait.unwrap_or(Rules::NORMAL_WAIT);
        let settings = Settings {
            rules: Rules {
                when_down: table.when_down.unwrap_or(usual.rules.when_down),
                efficient: table.efficient.unwrap_or(true),
                normal_wait: table.priority.unwrap_or(true).then_some(normal_wait),
                backlog: table.backlog.enabled.unwrap_or(true),
                rogue: table.rogue.into(),
                ..usual.rules
            },
            backlog: BacklogRule {
                jobs: table.backlog.jobs.unwrap_or(usual.backlog.jobs),
                wait: table.backlog.wait.unwrap_or(usual.backlog.wait),
                percent: table.backlog.percent.unwrap_or(usual.backlog.percent),
            },
            wake_ahead: table.wake_ahead.unwrap_or(usual.wake_ahead),
            margin: Margin {
                least: table.margin.unwrap_or(usual.margin.least),
                percent: table.margin_percent.unwrap_or(usual.margin.percent),
            },
            ..usual
        };
        let rogue = settings.rules.rogue.as_ref();
        if !(1..=100).contains(&settings.backlog.percent) {
            Err("backlog.percent must be from 1 to 100")
        } else if settings.margin.percent > 90 {
            Err("margin_percent must be from 0 to 90")
        } else if settings.margin.least > roost_terms::sla::HORIZON {
            Err("margin must be under a year")
        } else if settings.wake_ahead > LONGEST_WAKE_AHEAD {
            Err("wake_ahead must be at most 4m")
        } else if rogue.is_some_and(|rogue| rogue.max_run_time.is_zero()) {
            Err("rogue.max_run_time of zero would make every job rogue: give a time, such as 7d")
        } else {
            Ok(Self(settings))
        }
    }
}
