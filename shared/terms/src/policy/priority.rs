//! Turns a priority into terms: when workers are woken, and whether speed is ranked and paid for.

use std::time::Duration;

use crate::agreement::{
    Change, Policy, Priority, Proposal, Ranking, State, Submission, Vote, Waking,
};

pub struct Priorities {
    pub normal_wait: Duration,
}

impl Policy for Priorities {
    fn name(&self) -> &'static str {
        "priority"
    }

    fn change_proposed(&mut self, _: &Submission, proposal: &Proposal) -> Vote {
        proposal.own_or_ignored(self)
    }

    fn on_changed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vec<Change> {
        let terms = &agreement.terms;
        let is_new = matches!(proposal.change, Change::Open | Change::Priority(_));
        if !is_new || agreement.state == State::Proposed {
            return Vec::new();
        }
        let mut changes = vec![Change::Wake(match terms.priority {
            Priority::Low => Waking::Never,
            Priority::Normal => Waking::After(self.normal_wait),
            Priority::High | Priority::Highest => Waking::AtOnce,
        })];
        if terms.priority == Priority::Highest {
            changes.extend([Change::Rank(Ranking::Fastest), Change::Surcharge(true)]);
        } else if terms.ranking == Ranking::Fastest {
            changes.extend([Change::Rank(Ranking::AsWritten), Change::Surcharge(false)]);
        }
        changes
    }

    /// Speed that is not paid for is not given.
    fn on_change_failed(&mut self, _: &Submission, proposal: &Proposal) -> Vec<Change> {
        let is_unpaid = proposal.change == Change::Surcharge(true);
        Vec::from_iter(is_unpaid.then_some(Change::Priority(Priority::High)))
    }
}
