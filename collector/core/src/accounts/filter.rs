//! Which attempts a report is about.

use std::collections::BTreeSet;

use roost_model::user::{is_user, is_within, split_user};
use roost_model::{Job, JobId, NodeName, Outcome, Period, Timestamp};

use super::labels::Labels;
use super::periods::{joined, merged};
use super::{AttemptAccount, Head, NodePue};
use crate::{GroupName, Groups, NodePattern};

/// An attempt must match one value of each list that has any.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// With a domain, that user alone; without, the name in any domain.
    pub users: Vec<String>,
    /// The one user whose jobs a caller may see. Unlike in `users`, no domain stands for another.
    pub owner: Option<String>,
    /// Accounting groups, each with its subgroups.
    pub groups: Vec<String>,
    pub nodes: Vec<NodePattern>,
    /// The stays in some node groups. Only the time that a node spent in one of them counts.
    pub node_groups: Groups,
    pub schedds: Vec<String>,
    pub jobs: Vec<JobId>,
    pub outcomes: Vec<Outcome>,
}

impl Filter {
    /// Whether the attempt meets every condition: those on its node, its job and its outcome.
    pub fn admits(&self, account: &AttemptAccount) -> bool {
        self.admits_node(&account.node)
            && self.admits_job(account.attempt.job.as_ref(), account.outcome())
    }

    /// The same for an item.
    pub fn admits_head(&self, head: &Head<&str>) -> bool {
        self.admits_labels(head.labels)
            && any(&self.jobs, |&id| head.job == Some(id))
            && (!self.is_about_nodes() || head.node.parse().is_ok_and(|it| self.admits_node(&it)))
    }

    /// Applies every condition but that on nodes.
    pub fn admits_job(&self, job: Option<&Job>, outcome: Outcome) -> bool {
        any(&self.jobs, |&id| job.is_some_and(|job| job.id == id))
            && self.admits_labels(Labels::of_job(job, outcome))
    }

    pub(crate) fn admits_labels(&self, labels: Labels<&str>) -> bool {
        let Labels { user, group, schedd, outcome, .. } = labels;
        any(&self.outcomes, |&wanted| wanted == outcome)
            && self.admits_user(user)
            && any(&self.groups, |name| group.is_some_and(|group| is_within(group, name)))
            && any(&self.schedds, |name| schedd.is_some_and(|own| own.eq_ignore_ascii_case(name)))
    }

    /// For what has an owner but no attempt, such as an agreement.
    pub fn admits_owner(&self, user: &str, group: Option<&str>) -> bool {
        self.admits_user(Some(user))
            && any(&self.groups, |name| group.is_some_and(|group| is_within(group, name)))
    }

    /// Whether it sets a condition on users.
    pub fn is_about_users(&self) -> bool {
        !self.users.is_empty() || self.owner.is_some()
    }

    /// Whether it may admit a user of this name, in whatever domain.
    pub fn may_admit_user(&self, user: &str) -> bool {
        let is_namesake = |name: &String| split_user(name).0 == split_user(user).0;
        any(&self.users, is_namesake) && any(self.owner.as_slice(), is_namesake)
    }

    fn admits_user(&self, user: Option<&str>) -> bool {
        let is_owner = |user: &str, owner: &str| {
            is_user(user, owner) && split_user(user).1.is_some() == split_user(owner).1.is_some()
        };
        any(&self.users, |name| user.is_some_and(|user| is_user(user, name)))
            && any(self.owner.as_slice(), |owner| user.is_some_and(|user| is_owner(user, owner)))
    }

    /// Whether it sets no condition, on nodes or on attempts.
    pub fn admits_all(&self) -> bool {
        !self.is_about_nodes() && !self.is_about_attempts()
    }

    /// Adds a node group to those that it admits. Says whether `groups` has one of that name.
    #[must_use]
    pub fn add_node_group(&mut self, name: &GroupName, groups: &Groups) -> bool {
        let stays: Vec<_> = groups.all().filter(|stay| stay.group == *name).collect();
        let is_known = !stays.is_empty();
        self.node_groups = self.node_groups.all().chain(stays).cloned().collect();
        is_known
    }

    /// Whether it sets a condition on node groups.
    pub fn names_node_groups(&self) -> bool {
        self.node_groups.all().next().is_some()
    }

    /// Whether it sets a condition on nodes.
    pub fn is_about_nodes(&self) -> bool {
        !self.nodes.is_empty() || self.names_node_groups()
    }

    /// Whether the node meets the conditions on nodes at any time.
    pub fn admits_node(&self, node: &NodeName) -> bool {
        any(&self.nodes, |pattern| pattern.matches(node))
            && (!self.names_node_groups() || !self.node_groups.history(node).is_empty())
    }

    /// Whether the node meets the conditions on nodes at that time.
    pub fn admits_node_at(&self, node: &NodeName, time: Timestamp) -> bool {
        self.admits_node(node) && self.windows(node, Period::ALL).iter().any(|w| w.contains(time))
    }

    /// The parts of `period` in which the node meets the condition on node groups.
    pub fn windows(&self, node: &NodeName, period: Period) -> Vec<Period> {
        if !self.names_node_groups() {
            return vec![period];
        }
        let stays = self.node_groups.history(node).into_iter();
        merged(stays.filter_map(|stay| stay.period.overlap(period)).collect())
    }

    /// The same, each with the node's groups then and commas between them. Where the filter names
    /// node groups, only those are given.
    pub fn node_groups_in(
        &self,
        (node, pue): (&NodeName, &NodePue),
        period: Period,
    ) -> Vec<(Period, Option<String>)> {
        let named = self.node_groups.history(node);
        let is_named = |group: &GroupName| {
            !self.names_node_groups() || named.iter().any(|s| s.group == *group)
        };
        let edges = pue.stays().iter().flat_map(|(_, stay)| [stay.since, stay.until]);
        let parts = period.cut_at(BTreeSet::from_iter(edges)).into_iter().filter_map(|part| {
            let groups = pue.groups_at(part.since).into_iter().filter(|&group| is_named(group));
            let names: Vec<&str> = groups.map(|group| group.as_str()).collect();
            let names = (!names.is_empty()).then(|| names.join(","));
            (names.is_some() || !self.names_node_groups()).then_some((part, names))
        });
        joined(parts)
    }

    /// Whether it asks anything that only an attempt can answer, and a node's idle energy cannot.
    pub fn is_about_attempts(&self) -> bool {
        [&self.users, &self.groups, &self.schedds].iter().any(|names| !names.is_empty())
            || !self.outcomes.is_empty()
            || !self.jobs.is_empty()
            || self.owner.is_some()
    }
}

fn any<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}
