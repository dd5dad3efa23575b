//! Groups of nodes, such as the machines of one room.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use roost_model::{InvalidValue, NodeName, Period, Timestamp};

use crate::NodePattern;

/// A group's name: any short line of text without a comma, which separates groups in lists.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupName(String);

impl GroupName {
    /// The name as commands and reports show it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for GroupName {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text.parse::<NodeName>().is_ok() && !text.contains(',') {
            return Ok(Self(text.to_owned()));
        }
        let fix = "give 1 to 253 bytes, with no commas, no control characters and no spaces at \
                   either end";
        Err(InvalidValue::new("a group name", text, fix))
    }
}

impl fmt::Display for GroupName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One stay of a node, or of all that a pattern matches, in a group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Membership {
    pub group: GroupName,
    pub member: NodePattern,
    pub period: Period,
}

impl Membership {
    /// No stay starts or ends in the future, so this one holds at present.
    pub fn is_current(&self) -> bool {
        self.period.until == Timestamp::MAX
    }
}

/// A node may be in several groups, and need not be enrolled yet.
#[derive(Debug, Clone, Default)]
pub struct Groups {
    /// Apart from the globs, so that a pool that lists every node is not searched for each.
    named: BTreeMap<String, Vec<Membership>>,
    globs: Vec<Membership>,
}

impl Groups {
    /// Those that it is in at present.
    pub fn of(&self, node: &NodeName) -> BTreeSet<&GroupName> {
        let current = self.history(node).into_iter().filter(|stay| stay.is_current());
        current.map(|stay| &stay.group).collect()
    }

    /// Whether the group has, or has had, a member.
    pub fn has(&self, group: &GroupName) -> bool {
        self.all().any(|stay| stay.group == *group)
    }

    /// Its stays, past and present.
    pub fn history(&self, node: &NodeName) -> Vec<&Membership> {
        let globs = self.globs.iter().filter(|stay| stay.member.matches(node));
        globs.chain(self.named.get(node.as_str()).into_iter().flatten()).collect()
    }

    /// Every stay of a node or pattern in a group.
    pub fn all(&self) -> impl Iterator<Item = &Membership> {
        self.named.values().flatten().chain(&self.globs)
    }
}

impl FromIterator<Membership> for Groups {
    fn from_iter<I: IntoIterator<Item = Membership>>(stays: I) -> Self {
        let mut groups = Self::default();
        for stay in stays {
            if stay.member.is_glob() {
                groups.globs.push(stay);
            } else {
                groups.named.entry(stay.member.to_string()).or_default().push(stay);
            }
        }
        groups
    }
}
