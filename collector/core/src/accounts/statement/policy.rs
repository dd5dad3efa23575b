//! The admin's choices that a month is drawn up under, and that a closed month keeps.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use roost_model::{Decimal, InvalidValue, NodeName, Period, Timestamp};
use roost_terms::Money;
use serde::{Deserialize, Serialize};

use crate::{Groups, Membership};

/// Who carries what no finished job can be said to have used, and what is charged beside energy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Users share the idle and sleep energy by the energy of their own attempts.
    pub spreads_idle: bool,
    /// The pool carries what evicted attempts drew since their last checkpoint.
    pub forgives_evictions: bool,
    /// The node groups that have a choice of their own in place of `spreads_idle`. Only those who
    /// used a group's nodes share its idle energy.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spreads_idle_in: BTreeMap<String, bool>,
    /// For each cost centre in the month's table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing_charge: Option<Money>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overhead: Option<Overhead>,
}

impl Policy {
    /// The stays in groups that have a choice of their own, each with its part of `period`.
    pub fn stays<'a>(&self, groups: &'a Groups, period: Period) -> Vec<(&'a Membership, Period)> {
        let stays = groups.all().filter(|stay| self.choice_of(stay).is_some());
        stays.filter_map(|stay| Some((stay, in_quarters(stay).overlap(period)?))).collect()
    }

    /// The group whose choice holds for a node then: the one that it joined last, and among those
    /// one whose idle energy the pool carries.
    pub(super) fn group_of(
        &self,
        groups: &Groups,
        node: &NodeName,
        at: Timestamp,
    ) -> Option<String> {
        if self.spreads_idle_in.is_empty() {
            return None;
        }
        let stays = groups.history(node).into_iter().filter(|stay| in_quarters(stay).contains(at));
        let ranked =
            stays.filter_map(|stay| Some((stay.period.since, !self.choice_of(stay)?, &stay.group)));
        ranked.max().map(|(.., group)| group.to_string())
    }

    /// Whether users carry the idle energy of a group that [`Self::group_of`] gave.
    pub(super) fn spreads_idle_of(&self, group: Option<&String>) -> bool {
        group.map_or(self.spreads_idle, |group| self.spreads_idle_in[group])
    }

    fn choice_of(&self, stay: &Membership) -> Option<bool> {
        self.spreads_idle_in.get(stay.group.as_str()).copied()
    }
}

/// Energy is kept for good by the quarter-hour, so a node changes groups at the start of one.
fn in_quarters(stay: &Membership) -> Period {
    Period::new(stay.period.since.quarter_hour(), stay.period.until.quarter_hour())
}

/// A percentage that is added to the cost of each centre's energy, in millionths.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overhead(u32);

impl Overhead {
    /// Its part of `sum`, with a half rounded away from zero.
    pub fn on(self, sum: Money) -> Money {
        Money((sum.0 * i128::from(self.0) + sum.0.signum() * 500_000) / 1_000_000)
    }
}

impl FromStr for Overhead {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give a percentage from 0 to 1000, such as 12.5, with at most 4 decimals";
        let millionths = Decimal::parse(text.trim().trim_end_matches('%'))
            .and_then(|percent| u32::try_from(percent.scaled(4)?).ok());
        let millionths = millionths.filter(|&millionths| millionths <= 10_000_000);
        millionths.map(Self).ok_or_else(|| InvalidValue::new("an overhead", text, fix))
    }
}

/// The percentage, without its sign.
impl fmt::Display for Overhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Decimal::new(self.0.into(), -4).fmt(f)
    }
}
