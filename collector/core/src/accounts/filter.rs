//! Which attempts a report is about.

use roost_model::user::{is_user, is_within, split_user};
use roost_model::{Job, NodeName, Outcome};

use super::AttemptAccount;
use super::labels::Labels;
use crate::NodePattern;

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
    pub schedds: Vec<String>,
    pub outcomes: Vec<Outcome>,
}

impl Filter {
    /// Whether the attempt meets every condition: those on its node, its job and its outcome.
    pub fn admits(&self, account: &AttemptAccount) -> bool {
        self.admits_node(&account.node) && self.admits_labels(Labels::of(account))
    }

    /// Applies every condition but that on nodes.
    pub fn admits_job(&self, job: Option<&Job>, outcome: Outcome) -> bool {
        self.admits_labels(Labels::of_job(job, outcome))
    }

    pub(crate) fn admits_labels(&self, labels: Labels<&str>) -> bool {
        let Labels { user, group, schedd, outcome } = labels;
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

    fn admits_user(&self, user: Option<&str>) -> bool {
        let is_owner = |user: &str, owner: &str| {
            is_user(user, owner) && split_user(user).1.is_some() == split_user(owner).1.is_some()
        };
        any(&self.users, |name| user.is_some_and(|user| is_user(user, name)))
            && any(self.owner.as_slice(), |owner| user.is_some_and(|user| is_owner(user, owner)))
    }

    /// Whether it sets no condition, on nodes or on attempts.
    pub fn admits_all(&self) -> bool {
        self.nodes.is_empty() && !self.is_about_attempts()
    }

    /// Whether any of its patterns matches the node. With no patterns, every node passes.
    pub fn admits_node(&self, node: &NodeName) -> bool {
        any(&self.nodes, |pattern| pattern.matches(node))
    }

    /// Whether it asks anything that only an attempt can answer, and a node's idle energy cannot.
    pub fn is_about_attempts(&self) -> bool {
        [&self.users, &self.groups, &self.schedds].iter().any(|names| !names.is_empty())
            || !self.outcomes.is_empty()
            || self.owner.is_some()
    }
}

fn any<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}
