//! Groups of nodes, such as the machines of one room.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use roost_model::{InvalidValue, NodeName};

use crate::NodePattern;

/// A group's name: any short line of text without a comma, which separates groups in lists.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupName(String);

impl GroupName {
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

/// Which nodes are in which groups. A node may be in several, and need not be enrolled yet.
#[derive(Debug, Clone, Default)]
pub struct Groups {
    /// Apart from the globs, so that a pool that lists every node is not searched for each.
    named: BTreeMap<String, Vec<GroupName>>,
    globs: Vec<(GroupName, NodePattern)>,
}

impl Groups {
    pub fn of(&self, node: &NodeName) -> BTreeSet<&GroupName> {
        let globs = self.globs.iter().filter(|(_, pattern)| pattern.matches(node));
        let named = self.named.get(node.as_str()).into_iter().flatten();
        globs.map(|(group, _)| group).chain(named).collect()
    }

    /// Each name or glob, with its group.
    pub(crate) fn members(&self) -> impl Iterator<Item = (&GroupName, &str)> {
        let named = self.named.iter();
        let named = named.flat_map(|(node, groups)| groups.iter().map(move |g| (g, node.as_str())));
        named.chain(self.globs.iter().map(|(group, pattern)| (group, pattern.as_str())))
    }
}

impl FromIterator<(GroupName, NodePattern)> for Groups {
    fn from_iter<I: IntoIterator<Item = (GroupName, NodePattern)>>(members: I) -> Self {
        let mut groups = Self::default();
        for (group, pattern) in members {
            if pattern.is_glob() {
                groups.globs.push((group, pattern));
            } else {
                groups.named.entry(pattern.to_string()).or_default().push(group);
            }
        }
        groups
    }
}
