//! Which attempts a report is about.

use roost_model::{NodeName, Outcome};

use crate::{AttemptAccount, NodePattern};

/// An attempt must match one value of each list that has any.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// With a domain, that user alone; without, the name in any domain.
    pub users: Vec<String>,
    /// Accounting groups, each with its subgroups.
    pub groups: Vec<String>,
    pub nodes: Vec<NodePattern>,
    pub schedds: Vec<String>,
    pub outcomes: Vec<Outcome>,
}

impl Filter {
    pub fn admits(&self, account: &AttemptAccount) -> bool {
        let job = account.attempt.job.as_ref();
        let group = job.and_then(|job| job.group.as_deref());
        self.admits_node(&account.node)
            && any(&self.outcomes, |&outcome| outcome == account.outcome())
            && any(&self.users, |name| job.is_some_and(|job| is_user(&job.user, name)))
            && any(&self.groups, |name| group.is_some_and(|group| is_within(group, name)))
            && any(&self.schedds, |name| job.is_some_and(|j| j.schedd.eq_ignore_ascii_case(name)))
    }

    pub fn admits_node(&self, node: &NodeName) -> bool {
        any(&self.nodes, |pattern| pattern.matches(node))
    }

    /// Whether it asks anything that only an attempt can answer, and a node's idle energy cannot.
    pub fn is_about_attempts(&self) -> bool {
        [&self.users, &self.groups, &self.schedds].iter().any(|names| !names.is_empty())
            || !self.outcomes.is_empty()
    }
}

fn any<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

/// A name and its domain. Old logs give a user with no domain.
pub(crate) fn split_user(user: &str) -> (&str, Option<&str>) {
    user.rsplit_once('@').map_or((user, None), |(name, domain)| (name, Some(domain)))
}

fn is_user(user: &str, wanted: &str) -> bool {
    let ((name, domain), (wanted_name, wanted_domain)) = (split_user(user), split_user(wanted));
    name == wanted_name && domain.zip(wanted_domain).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// A group, then each group above it. HTCondor joins their names with dots.
pub(crate) fn lineage(group: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(group), |group| Some(group.rsplit_once('.')?.0))
}

fn is_within(group: &str, wanted: &str) -> bool {
    lineage(group).any(|group| group.eq_ignore_ascii_case(wanted))
}
