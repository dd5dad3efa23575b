//! The [`Policy`] trait, and the proposals on which policies vote.

use serde::{Deserialize, Serialize};

use super::{Change, Offer, Party, Submission};

/// A change that one party puts to the vote, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub party: Party,
    /// The policy that made it, or `None` if the user did.
    pub policy: Option<String>,
    pub change: Change,
    pub trigger: String,
}

impl Proposal {
    /// The vote of a module with no other interest: for its own proposals, and aside from the rest.
    pub fn own_or_ignored(&self, policy: &dyn Policy) -> Vote {
        if self.policy.as_deref() == Some(policy.name()) { Vote::Accept } else { Vote::Ignore }
    }
}

/// One policy's answer to a proposal. A single rejection defeats it.
#[derive(Debug, Clone, PartialEq)]
pub enum Vote {
    Accept,
    Ignore,
    /// The reason is shown to the user, so it says what would be accepted.
    Reject(String),
    /// A rejection that offers another deadline.
    Counter(String, Box<Offer>),
}

/// A policy module. What the last two methods return, it proposes.
pub trait Policy {
    /// What the agreement's events call it.
    fn name(&self) -> &'static str;

    /// Every module votes on every proposal, its own included. `agreement` is as yet unchanged.
    fn change_proposed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vote;

    /// Both parties accepted the proposal, and the agreement shows it.
    fn on_changed(&mut self, _agreement: &Submission, _proposal: &Proposal) -> Vec<Change> {
        Vec::new()
    }

    /// One party rejected the proposal, and the agreement is as it was.
    fn on_change_failed(&mut self, _agreement: &Submission, _proposal: &Proposal) -> Vec<Change> {
        Vec::new()
    }
}
