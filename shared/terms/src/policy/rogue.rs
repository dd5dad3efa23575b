//! The pool's say on rogue jobs: a broker may do no more to them than the admin has chosen.

use crate::agreement::{Change, Offence, Policy, Proposal, RogueRules, Sanction, Submission, Vote};

/// `None` if the policy is off.
pub struct Rogue<'a>(pub Option<&'a RogueRules>);

impl Policy for Rogue<'_> {
    fn name(&self) -> &'static str {
        "rogue"
    }

    fn change_proposed(&mut self, agreement: &Submission, proposal: &Proposal) -> Vote {
        let Change::Sanction { offence, sanction, .. } = proposal.change else {
            return Vote::Ignore;
        };
        let Some(rules) = self.0 else { return Vote::Reject("the rogue policy is off".to_owned()) };
        let is_rogue = match offence {
            Offence::Restarted(times) => times > rules.max_restarts,
            Offence::RanFor(time) => time >= rules.max_run_time,
            Offence::Unbrokered => rules.unbrokered_is_rogue,
        };
        if !is_rogue {
            Vote::Reject(format!("the pool does not count this as rogue: {offence}"))
        } else if sanction > rules.action {
            Vote::Reject(format!("the admin has chosen to {} rogue jobs", rules.action))
        } else if sanction > Sanction::Warn
            && agreement.made.seconds() < rules.action_since.seconds()
        {
            Vote::Reject(format!("it was queued before the admin chose to {}", rules.action))
        } else {
            Vote::Accept
        }
    }
}
