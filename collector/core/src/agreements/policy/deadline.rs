//! Accepts a deadline that the pool's free capacity can meet, and plans for it.

use roost_terms::agreement::{
    Change, Limits, Policy, Priority, Proposal, Submission, Vote, Waking,
};

use super::booking::{Booking, Market, Reply};

/// What this policy is called in its votes.
pub const NAME: &str = "deadline";

/// The policy that accepts a deadline only if the pool can book it.
pub struct Deadlines<'a> {
    /// Needed only to vote on a new submission that has a deadline.
    pub market: Option<&'a Market>,
    pub limits: &'a Limits,
    /// What its vote has set aside.
    pub booking: &'a mut Option<Booking>,
}

impl Policy for Deadlines<'_> {
    fn name(&self) -> &'static str {
        NAME
    }

    fn change_proposed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vote {
        let asked = agreement.terms.deadline.as_ref().filter(|_| proposal.change == Change::Open);
        let Some((asked, market)) = asked.zip(self.market) else {
            return proposal.own_or_ignored(self);
        };
        if agreement.terms.priority == Priority::Low && market.settings.rules.normal_wait.is_some()
        {
            let why = "low jobs never wake a worker, so no deadline can be promised for them: \
                       use normal priority";
            return Vote::Reject(why.to_owned());
        }
        match market.book(asked, self.limits, agreement.terms.max_time) {
            Reply::Booked(booking) => {
                *self.booking = Some(*booking);
                Vote::Accept
            }
            Reply::Counter(why, offer) => Vote::Counter(why, offer),
            Reply::Refused(why) => Vote::Reject(why),
        }
    }

    fn on_changed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vec<Change> {
        match (&proposal.change, &self.booking) {
            (Change::Open | Change::AddTasks(_), Some(booking)) => {
                vec![Change::Plan(booking.plan.clone())]
            }
            // The plan counts on the sleepers.
            (Change::Plan(_), _) if matches!(agreement.terms.waking, Waking::After(_)) => {
                vec![Change::Wake(Waking::AtOnce)]
            }
            _ => Vec::new(),
        }
    }

    fn on_change_failed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vec<Change> {
        if agreement.terms.plan.is_none()
            && matches!(proposal.change, Change::Open | Change::Plan(_))
        {
            *self.booking = None;
        }
        Vec::new()
    }
}
