//! Takes what the collector has to tell into the records. The watch carries it into the queue.

use roost_link::broker::{Notice, Report};
use roost_model::Timestamp;
use roost_terms::agreement::Party;
use roost_terms::policy;

use crate::records::Records;

/// A notice may come twice, or after its agreement has been forgotten.
pub fn take(records: &mut Records, notice: Notice, now: Timestamp) {
    match notice {
        Notice::Negotiation(mut negotiation) => {
            let is_our_turn = negotiation.next() == Some(Party::Broker);
            if is_our_turn {
                negotiation.take_turn(&mut policy::broker(), now);
            }
            let agreed = &negotiation.agreement;
            records.agreements.edit(agreed.id, |held| {
                if agreed.version > held.submission.version {
                    held.submission.clone_from(agreed);
                    let tasks = || agreed.terms.deadline.iter().flat_map(|asked| &asked.tasks);
                    held.new_tasks.retain(|new| tasks().all(|task| task.name != new.name));
                }
            });
            if is_our_turn {
                records.reports.push(Report::Negotiation(negotiation));
            }
        }
        Notice::AtRisk(id, risk) => {
            records.agreements.edit(id, |held| {
                // The reason changes as time passes, and the user is told only of the first.
                held.is_risk_told &= risk.is_some();
                held.risk = risk;
            });
        }
    }
}
