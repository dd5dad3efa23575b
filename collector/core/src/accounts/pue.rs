//! Which PUE holds for a node at a time: its own, else its group's, else the pool's, else 1.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use roost_model::{NodeName, Period, Pue, Timestamp};

use super::Series;
use crate::{GroupName, Groups};

/// The nodes to which a setting applies.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Pool,
    Group(GroupName),
    Node(NodeName),
}

impl Scope {
    /// The word for it: `pool`, `group` or `node`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Pool => "pool",
            Self::Group(_) => "group",
            Self::Node(_) => "node",
        }
    }

    /// The group's or the node's name, or `None` for the pool.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Pool => None,
            Self::Group(group) => Some(group.as_str()),
            Self::Node(node) => Some(node.as_str()),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{} {name}", self.kind()),
            None => f.write_str("the pool"),
        }
    }
}

/// A PUE that holds for some nodes from a date.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PueSetting {
    pub scope: Scope,
    /// [`Timestamp::MIN`] is the beginning of time.
    pub from: Timestamp,
    pub pue: Pue,
}

/// Every PUE that the admin has set.
#[derive(Debug, Clone, Default)]
pub struct PueBook {
    scopes: BTreeMap<Scope, Series<Pue>>,
    groups: Groups,
}

impl PueBook {
    /// Of two settings with the same scope and start, the later in the list holds.
    pub fn new(settings: impl IntoIterator<Item = PueSetting>, groups: Groups) -> Self {
        let mut scopes = BTreeMap::<_, Series<_>>::new();
        for setting in settings {
            scopes.entry(setting.scope).or_default().set(setting.from, setting.pue);
        }
        Self { scopes, groups }
    }

    /// The memberships that decide which group's PUE a node takes.
    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    /// Among a node's groups, the PUE that came to apply to it last wins, and then the highest.
    pub fn of(&self, node: &NodeName) -> NodePue {
        let stays = self.groups.history(node).into_iter();
        let stays: Arc<[_]> = stays.map(|stay| (stay.group.clone(), stay.period)).collect();
        let groups = stays.iter().map(|(name, stay)| (Scope::Group(name.clone()), *stay)).collect();
        let always = |scope| vec![(scope, Period::ALL)];
        let ranks = [always(Scope::Node(node.clone())), groups, always(Scope::Pool)].map(|rank| {
            let set =
                rank.iter().filter_map(|(scope, stay)| Some((self.scopes.get(scope)?, *stay)));
            set.collect::<Vec<_>>()
        });
        let mut dates = BTreeSet::new();
        for (series, stay) in ranks.iter().flatten() {
            dates.extend(series.dates().chain([stay.since, stay.until]));
        }
        dates.remove(&Timestamp::MAX);
        let mut resolved = NodePue { stays, ..NodePue::default() };
        for date in dates {
            let holding = |&(series, stay): &(&Series<Pue>, Period)| {
                let (from, pue) = series.at(date).filter(|_| stay.contains(date))?;
                Some((from.max(stay.since), pue))
            };
            let winner = ranks.iter().find_map(|rank| rank.iter().filter_map(holding).max());
            let pue = winner.map(|(_, pue)| pue);
            if pue != resolved.setting(date) {
                resolved.values.set(date, pue);
            }
        }
        resolved
    }

    /// Hashes all that decides any node's PUE in `period`, and who is then in the other `groups`.
    pub(crate) fn hash_during<'a>(
        &'a self,
        period: Period,
        mut groups: BTreeSet<&'a GroupName>,
        hasher: &mut impl Hasher,
    ) {
        for (scope, series) in &self.scopes {
            let changes = series.dates().filter(|&date| period.contains(date));
            for (from, pue) in [period.since].into_iter().chain(changes).flat_map(|t| series.at(t))
            {
                (scope.kind(), scope.name(), from, pue.millionths()).hash(hasher);
                if let Scope::Group(group) = scope {
                    groups.insert(group);
                }
            }
        }
        for stay in self.groups.all().filter(|stay| groups.contains(&stay.group)) {
            let Some(within) = stay.period.overlap(period) else { continue };
            (stay.group.as_str(), stay.member.as_str()).hash(hasher);
            if (stay.period.since, within.until) != (Timestamp::MIN, period.until) {
                (stay.period.since, within.until).hash(hasher);
            }
        }
    }
}

/// One node's PUE through time, with the groups that decide it and the node's tariff.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NodePue {
    values: Series<Option<Pue>>,
    stays: Arc<[(GroupName, Period)]>,
}

impl NodePue {
    /// One value that holds at all times.
    pub fn constant(pue: Pue) -> Self {
        Self::default().with_constant(pue)
    }

    /// A node in the same groups, with one value that holds at all times.
    pub fn with_constant(&self, pue: Pue) -> Self {
        let mut values = Series::default();
        values.set(Timestamp::MIN, Some(pue));
        Self { values, stays: self.stays.clone() }
    }

    /// A node with no PUE that is always in this group.
    pub(crate) fn member_of(group: &GroupName) -> Self {
        Self { stays: [(group.clone(), Period::ALL)].into(), ..Self::default() }
    }

    pub(crate) fn has_values_of(&self, other: &Self) -> bool {
        self.values == other.values
    }

    /// The node's stays in groups, past and present. Those in one group may overlap.
    pub fn stays(&self) -> &[(GroupName, Period)] {
        &self.stays
    }

    /// The groups that the node is in then.
    pub fn groups_at(&self, time: Timestamp) -> BTreeSet<&GroupName> {
        self.stays.iter().filter(|(_, stay)| stay.contains(time)).map(|(name, _)| name).collect()
    }

    /// The PUE that holds then, which is 1 if none is set.
    pub fn at(&self, time: Timestamp) -> Pue {
        self.setting(time).unwrap_or(Pue::ONE)
    }

    /// Whether an admin gave its value for all of `period`, even if that value is 1.
    pub(crate) fn is_set_throughout(&self, period: Period) -> bool {
        period.cut_at(self.values.dates()).iter().all(|part| self.setting(part.since).is_some())
    }

    fn setting(&self, time: Timestamp) -> Option<Pue> {
        self.values.at(time)?.1
    }

    /// When the value next changes after `time`, if ever.
    pub(crate) fn next_change(&self, time: Timestamp) -> Timestamp {
        self.values.next_date(time).unwrap_or(Timestamp::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book(settings: &[(&str, i64, f64)]) -> PueBook {
        let settings = settings.iter().map(|&(scope, from, pue)| PueSetting {
            scope: match scope.split_once(' ') {
                Some(("node", name)) => Scope::Node(name.parse().unwrap()),
                Some((_, name)) => Scope::Group(name.parse().unwrap()),
                None => Scope::Pool,
            },
            from: Timestamp::from_seconds(from),
            pue: Pue::new(pue).unwrap(),
        });
        let visit = Period::new(Timestamp::from_seconds(20), Timestamp::from_seconds(40));
        let members = [
            ("lab", "lab-[0-9]*", Period::ALL),
            ("annex", "lab-7", Period::ALL),
            ("annex", "lab-8", visit),
            ("annex", "pc", visit),
        ];
        let members = members.map(|(group, glob, period)| crate::Membership {
            group: group.parse().unwrap(),
            member: glob.parse().unwrap(),
            period,
        });
        PueBook::new(settings, members.into_iter().collect())
    }

    fn values(book: &PueBook, node: &str) -> [f64; 5] {
        let pue = book.of(&node.parse().unwrap());
        [9, 10, 20, 30, 40].map(|time| pue.at(Timestamp::from_seconds(time)).get())
    }

    #[test]
    fn a_node_outranks_its_group_which_outranks_the_pool_each_from_its_date() {
        let book = book(&[
            ("pool", 10, 1.5),
            ("group lab", 20, 1.2),
            ("node lab-1", 30, 1.1),
            ("pool", 40, 2.0),
        ]);
        assert_eq!(values(&book, "lab-1"), [1.0, 1.5, 1.2, 1.1, 1.1]);
        assert_eq!(values(&book, "lab-2"), [1.0, 1.5, 1.2, 1.2, 1.2]);
        assert_eq!(values(&book, "lab-x"), [1.0, 1.5, 1.5, 1.5, 2.0]);
        let last_change = Timestamp::from_seconds(20);
        assert_eq!(book.of(&"lab-2".parse().unwrap()).next_change(last_change), Timestamp::MAX);
    }

    #[test]
    fn a_groups_pue_holds_only_while_the_node_is_in_it() {
        let book = book(&[("group lab", 10, 1.4), ("group annex", 0, 1.2)]);
        assert_eq!(values(&book, "lab-8"), [1.0, 1.4, 1.2, 1.2, 1.4]);
        assert_eq!(values(&book, "pc"), [1.0, 1.0, 1.2, 1.2, 1.0]);
        let (pc, at) = (book.of(&"pc".parse().unwrap()), Timestamp::from_seconds);
        let is_set = |until| pc.is_set_throughout(Period::new(at(20), at(until)));
        assert_eq!((is_set(40), is_set(41)), (true, false));
    }

    #[test]
    fn of_two_groups_the_later_date_wins_then_the_higher_value() {
        let book =
            book(&[("group lab", 10, 1.2), ("group annex", 10, 1.4), ("group lab", 30, 1.1)]);
        assert_eq!(values(&book, "lab-7"), [1.0, 1.4, 1.4, 1.1, 1.1]);
    }
}
