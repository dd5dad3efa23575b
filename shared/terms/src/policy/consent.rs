//! The submit host's policy: it holds the pool to what the user asked for.

use crate::agreement::{Change, Policy, Priority, Proposal, Submission, Vote};

/// What this policy is called in its votes.
pub const NAME: &str = "submit-host";

pub struct Consent;

impl Policy for Consent {
    fn name(&self) -> &'static str {
        NAME
    }

    fn change_proposed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vote {
        let (terms, seconds) = (&agreement.terms, roost_model::Timestamp::seconds);
        let objection = match &proposal.change {
            Change::Priority(priority) if *priority > terms.priority => {
                format!("the user asked for no more than {} priority", terms.priority)
            }
            Change::Surcharge(true) if terms.priority != Priority::Highest => {
                "only the highest priority carries a surcharge".to_owned()
            }
            Change::Plan(plan) => match &terms.deadline {
                None => "the user set no deadline".to_owned(),
                Some(asked) if asked.tasks.len() != plan.windows.len() => {
                    "the plan must have one window for each task".to_owned()
                }
                Some(asked) if plan.start().map(seconds) < asked.earliest.map(seconds) => {
                    "the plan starts earlier than the user allows".to_owned()
                }
                // A later plan may be late: it tells the truth about work that is behind.
                Some(asked) if terms.plan.is_none() && plan.finish() > Some(asked.finish_by) => {
                    "the plan ends after the deadline".to_owned()
                }
                Some(_) => return Vote::Accept,
            },
            _ => return Vote::Accept,
        };
        Vote::Reject(objection)
    }
}
