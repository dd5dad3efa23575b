//! Favours efficient workers: jobs rank them by kflops / (PUE × watts).

use crate::agreement::{Change, Policy, Priority, Proposal, Ranking, Submission, Vote};

pub struct Efficient {
    /// Whether the priority policy is on, which ranks for the highest priority itself.
    pub yields_to_highest: bool,
}

impl Policy for Efficient {
    fn name(&self) -> &'static str {
        "efficient"
    }

    fn change_proposed(&mut self, _: &Submission, proposal: &Proposal) -> Vote {
        proposal.own_or_ignored(self)
    }

    fn on_changed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vec<Change> {
        let is_unranked =
            matches!(proposal.change, Change::Open | Change::Rank(Ranking::AsWritten));
        let yields = self.yields_to_highest && agreement.terms.priority == Priority::Highest;
        Vec::from_iter((is_unranked && !yields).then_some(Change::Rank(Ranking::Efficient)))
    }
}
