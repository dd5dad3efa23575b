//! Which policies each party to an agreement votes by.

use roost_model::Timestamp;

use super::{backlog, consent, efficient, priority, rights, rogue};
use crate::agreement::{
    Change, Negotiation, Origin, Party, Policy, Priority, Proposal, Rules, State,
};

/// The voters of one party.
pub type Policies<'a> = Vec<Box<dyn Policy + 'a>>;

/// The submit host's modules.
pub fn broker() -> Policies<'static> {
    vec![Box::new(consent::Consent)]
}

/// The pool's modules that `rules` switch on. Deadlines need the ledger, so the collector adds that.
pub fn pool(rules: &Rules) -> Policies<'_> {
    let mut policies: Policies<'_> = vec![Box::new(rights::Permission(&rules.relationships))];
    if rules.efficient {
        let yields_to_highest = rules.normal_wait.is_some();
        policies.push(Box::new(efficient::Efficient { yields_to_highest }));
    }
    if let Some(normal_wait) = rules.normal_wait {
        policies.push(Box::new(priority::Priorities { normal_wait }));
    }
    if rules.backlog {
        policies.push(Box::new(backlog::Backlog));
    }
    policies.push(Box::new(rogue::Rogue(rules.rogue.as_ref())));
    policies
}

/// Ends a negotiation without the collector: the broker takes the pool's turns too, by the rules
/// that it last heard. A submission that the pool has not yet seen gets at most normal priority.
pub fn settle_alone(
    negotiation: &mut Negotiation,
    rules: &Rules,
    broker: &mut [Box<dyn Policy + '_>],
    now: Timestamp,
) {
    negotiation.is_provisional = true;
    let asked = &negotiation.agreement;
    let is_unseen = asked.state == State::Proposed && asked.origin != Origin::Adopted;
    if is_unseen && asked.terms.priority > Priority::Normal {
        let allowed = rights::rights(&rules.relationships, &asked.user, &asked.groups).priorities;
        let modest = allowed.into_iter().filter(|&priority| priority <= Priority::Normal).max();
        let proposal = Proposal {
            party: Party::Broker,
            policy: Some(consent::NAME.to_owned()),
            change: Change::Priority(modest.unwrap_or(Priority::Normal)),
            trigger: "the collector cannot be reached".to_owned(),
        };
        negotiation.interject(proposal, now);
    }
    let mut pool = pool(rules);
    while let Some(party) = negotiation.next() {
        match party {
            Party::Broker => negotiation.take_turn(broker, now),
            Party::Pool => negotiation.take_turn(&mut pool, now),
        }
    }
}
