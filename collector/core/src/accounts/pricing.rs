//! What a joule counts for at a given time: its PUE, its price and its carbon intensity.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use jiff::tz::TimeZone;
use roost_model::{Period, Pue, Timestamp};
use roost_terms::{Cash, Co2e, Currency, Intensity, Price, Rate};

use super::schedule::parts;
use super::{NodePue, RateSetting, Schedule};
use crate::GroupName;

/// The site's tariffs and carbon intensities, and the clocks by which they are read.
#[derive(Debug, Clone)]
pub struct Pricing {
    pub zone: TimeZone,
    /// `None` until there is a tariff.
    pub currency: Option<Currency>,
    /// The pool's.
    pub tariff: Schedule<Cash>,
    /// From its first date on, a group's tariff replaces the pool's for the nodes in that group.
    pub group_tariffs: BTreeMap<GroupName, Schedule<Cash>>,
    pub carbon: Schedule<Co2e>,
}

/// All that multiplies a machine's energy at one time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Factors {
    pub pue: Pue,
    pub price: Option<Price>,
    pub intensity: Option<Intensity>,
}

impl Default for Pricing {
    fn default() -> Self {
        Self::new(TimeZone::UTC, None, Vec::new(), Vec::new())
    }
}

impl Pricing {
    /// Weekly rates follow the local time of `zone`.
    pub fn new(
        zone: TimeZone,
        currency: Option<Currency>,
        tariffs: Vec<RateSetting<Cash>>,
        intensities: Vec<RateSetting<Co2e>>,
    ) -> Self {
        let (tariff, carbon) = (Schedule::new(tariffs), Schedule::new(intensities));
        Self { zone, currency, tariff, group_tariffs: BTreeMap::new(), carbon }
    }

    /// The PUE, price and carbon intensity that hold then for a node with these PUEs and groups.
    pub fn at(&self, pue: &NodePue, time: Timestamp) -> Factors {
        self.holding(pue, time).0
    }

    /// `period`, which must have an end, in the longest parts through which no factor changes.
    pub fn steady_parts(&self, pue: &NodePue, period: Period) -> Vec<(Period, Factors)> {
        parts(period, |time| self.holding(pue, time))
    }

    /// The factors at `time`, and a later time until which they certainly hold.
    pub fn holding(&self, pue: &NodePue, time: Timestamp) -> (Factors, Timestamp) {
        let (tariff, tariff_until) = self.tariff_of(pue, time);
        let (price, price_until) = tariff.at(time, &self.zone);
        let (intensity, intensity_until) = self.carbon.at(time, &self.zone);
        let until = price_until.min(tariff_until).min(intensity_until).min(pue.next_change(time));
        (Factors { pue: pue.at(time), price, intensity }, until)
    }

    /// The node's tariff at `time`, and a later time until which it certainly is. Among its
    /// groups' tariffs, the one that came to apply to it last wins, and then the last by name.
    pub fn tariff_of(&self, node: &NodePue, time: Timestamp) -> (&Schedule<Cash>, Timestamp) {
        let (mut winner, mut until) = (None, Timestamp::MAX);
        for (group, stay) in node.stays() {
            let Some(tariff) = self.group_tariffs.get(group) else { continue };
            let applies = Period::new(stay.since.max(self.start_of(tariff)), stay.until);
            let edges = [applies.since, applies.until].into_iter().filter(|&edge| edge > time);
            until = edges.fold(until, Timestamp::min);
            winner = winner.max(applies.contains(time).then_some((applies.since, group)));
        }
        (winner.map_or(&self.tariff, |(_, group)| &self.group_tariffs[group]), until)
    }

    /// Whether two nodes have the same PUE and the same tariff at all times.
    pub fn treats_alike(&self, nodes: [&NodePue; 2]) -> bool {
        let [first, second] = nodes.map(|node| {
            let stays =
                node.stays().iter().filter(|(name, _)| self.group_tariffs.contains_key(name));
            stays.map(|(name, stay)| (name, stay.since, stay.until)).collect::<BTreeSet<_>>()
        });
        first == second && nodes[0].has_values_of(nodes[1])
    }

    fn start_of(&self, tariff: &Schedule<Cash>) -> Timestamp {
        match tariff.at(Timestamp::MIN, &self.zone) {
            (Some(_), _) => Timestamp::MIN,
            (None, first) => first,
        }
    }

    /// Hashes every rate of `period`, and gives the groups whose own tariffs have begun by its end.
    pub(crate) fn hash_during(
        &self,
        period: Period,
        hasher: &mut impl Hasher,
    ) -> BTreeSet<&GroupName> {
        let (mut groups, mut nodes) = (BTreeSet::new(), vec![NodePue::default()]);
        for (group, tariff) in &self.group_tariffs {
            if self.start_of(tariff) < period.until {
                (group.as_str(), self.start_of(tariff)).hash(hasher);
                groups.insert(group);
                nodes.push(NodePue::member_of(group));
            }
        }
        for (part, factors) in nodes.iter().flat_map(|node| self.steady_parts(node, period)) {
            let price = factors.price.map(Rate::billionths);
            (part.until, price, factors.intensity.map(Rate::billionths)).hash(hasher);
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use roost_terms::Week;

    use super::*;
    use crate::Membership;
    use crate::accounts::{Plan, PueBook};

    fn flat(from: i64, price: &str) -> Vec<RateSetting<Cash>> {
        let plan = Plan::Weekly(Week::flat(price.parse().unwrap()));
        vec![RateSetting { from: Timestamp::from_seconds(from), plan, source: None }]
    }

    #[test]
    fn a_groups_tariff_holds_from_its_date_while_the_node_is_in_the_group() {
        let period = |a, b| Period::new(Timestamp::from_seconds(a), Timestamp::from_seconds(b));
        let mut pricing = Pricing::new(TimeZone::UTC, None, flat(0, "9"), Vec::new());
        let mut stays = Vec::new();
        for (group, from, price, period) in
            [("lab", 10, "2", period(0, 50)), ("annex", 0, "3", period(20, 30))]
        {
            let (group, member): (GroupName, _) = (group.parse().unwrap(), "pc*".parse().unwrap());
            pricing.group_tariffs.insert(group.clone(), Schedule::new(flat(from, price)));
            stays.push(Membership { group, member, period });
        }
        let book = PueBook::new([], stays.into_iter().collect());
        let prices = |node: &str| {
            let parts = pricing.steady_parts(&book.of(&node.parse().unwrap()), period(0, 60));
            let shown = |(part, factors): &(Period, Factors)| {
                format!("{} from {}", factors.price.unwrap(), part.since.seconds())
            };
            parts.iter().map(shown).collect::<Vec<_>>().join(", ")
        };
        assert_eq!(prices("pc1"), "9 from 0, 2 from 10, 3 from 20, 2 from 30, 9 from 50");
        assert_eq!(prices("server"), "9 from 0");
    }
}
