//! Finds a user's relationship with the pool, and refuses the priorities that it does not give.

use roost_model::user::is_user;

use crate::agreement::{
    Change, Origin, Party, Policy, Priority, Proposal, Relationship, State, Subject, Submission,
    Vote,
};

/// What events call the policy that checks priorities against relationships.
pub const NAME: &str = "relationship";

/// The priorities that one user may ask for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rights {
    pub relationship: Option<String>,
    /// In rising order.
    pub priorities: Vec<Priority>,
    pub default: Priority,
}

/// A user's own relationships outrank their groups', which outrank everyone's. Those of one rank
/// add up. A user who has none may use low and normal.
pub fn rights(relationships: &[Relationship], user: &str, groups: &[String]) -> Rights {
    let rank = |relationship: &Relationship| match &relationship.subject {
        Subject::Everyone => Some(0),
        Subject::Group(group) => groups.contains(group).then_some(1),
        Subject::User(name) => is_user(user, name).then_some(2),
    };
    let best = relationships.iter().filter_map(rank).max();
    let theirs = || relationships.iter().filter(|one| best.is_some() && rank(one) == best);
    let Some(chief) = theirs().max_by_key(|one| one.priorities.iter().max()) else {
        let priorities = vec![Priority::Low, Priority::Normal];
        return Rights { relationship: None, priorities, default: Priority::Normal };
    };
    let is_given = |priority: &Priority| theirs().any(|one| one.priorities.contains(priority));
    let priorities = Priority::ALL.iter().copied().filter(is_given).collect();
    Rights { relationship: Some(chief.name.clone()), priorities, default: chief.default }
}

impl Rights {
    /// The priority that stands in for one which is not allowed: the next below it that is.
    pub fn nearest(&self, priority: Priority) -> Priority {
        let below = self.priorities.iter().copied().rfind(|&allowed| allowed <= priority);
        below.unwrap_or(if self.priorities.is_empty() { Priority::Low } else { priority })
    }

    fn refusal(&self, user: &str, priority: Priority) -> String {
        let names: Vec<&str> = self.priorities.iter().map(|allowed| allowed.name()).collect();
        let allowed = match &names[..] {
            [] => return format!("{user} may not submit from this host: ask the pool's admin"),
            [only] => format!("only {only}"),
            [most @ .., last] => format!("{} and {last}", most.join(", ")),
        };
        format!("{user} may not use priority {priority} on this host, but may use {allowed}")
    }
}

pub struct Permission<'a>(pub &'a [Relationship]);

impl Policy for Permission<'_> {
    fn name(&self) -> &'static str {
        NAME
    }

    fn change_proposed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vote {
        let is_late = proposal.party == Party::Broker && agreement.state != State::Proposed;
        match proposal.change {
            Change::Open => {}
            Change::Priority(raised) if is_late && raised > agreement.terms.priority => {
                return Vote::Reject("an agreed priority cannot be raised".to_owned());
            }
            _ => return proposal.own_or_ignored(self),
        }
        let (rights, asked) =
            (rights(self.0, &agreement.user, &agreement.groups), agreement.terms.priority);
        // Jobs that are in the queue already are better accounted for than not.
        let is_tolerated = agreement.origin == Origin::Adopted && asked == Priority::Low;
        match rights.priorities.contains(&asked) || is_tolerated {
            true => Vote::Accept,
            false => Vote::Reject(rights.refusal(&agreement.user, asked)),
        }
    }
}
