//! The pool's turns in negotiations, each taken and stored in one transaction.

use roost_commands::agreements::market;
use roost_core::agreements::policy::Deadlines;
use roost_link::broker::{Answer, Notice};
use roost_model::{NodeName, Timestamp};
use roost_store::agreements::{Agreement, AgreementBook};
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{
    Change, Decision, EventKind, Limits, Negotiation, Party, Proposal, State, Submission,
};
use roost_terms::policy::RELATIONSHIP;

use super::host::Host;

/// Why a negotiation was not taken up.
pub(super) enum Fault {
    /// Perhaps only because the broker's report of it is still on its way.
    Unknown,
    Invalid(&'static str),
}

const TOO_LARGE: Fault = Fault::Invalid("the agreement is too large: give the DAG fewer edges");

pub(super) fn answer(
    ledger: &mut Ledger,
    host: &Host,
    mut negotiation: Negotiation,
    limits: &Limits,
    is_dry_run: bool,
    now: Timestamp,
) -> Result<Answer, LedgerError> {
    let book = ledger.edit_agreements()?;
    Ok(match receive(&book, host, &mut negotiation, limits, now)? {
        Err(Fault::Unknown) => Answer::Failed("the pool has yet to hear of it".to_owned()),
        Err(Fault::Invalid(why)) => Answer::Invalid(why.to_owned()),
        Ok(()) => {
            if !is_dry_run {
                book.commit()?;
            }
            Answer::Turn(Box::new(negotiation))
        }
    })
}

/// Takes a negotiation from a broker, and the pool's turn if it is next. `limits` matter only to
/// the vote on a new deadline.
pub(super) fn receive(
    book: &AgreementBook<'_>,
    host: &Host,
    negotiation: &mut Negotiation,
    limits: &Limits,
    now: Timestamp,
) -> Result<Result<(), Fault>, LedgerError> {
    let (stored, is_opening) =
        (book.agreement(negotiation.agreement.id)?, negotiation.is_opening());
    let is_new = stored.is_none();
    let given = &negotiation.agreement;
    let mut agreement = match stored {
        Some(stored) if stored.broker != host.name || stored.submission.user != given.user => {
            return Ok(Err(Fault::Invalid("the agreement is another's")));
        }
        Some(stored) => stored,
        None if is_opening => Agreement::new(given.clone(), host.name.clone()),
        None => return Ok(Err(Fault::Unknown)),
    };
    if let Err(fault) = check(given, &agreement.submission, host, is_new) {
        return Ok(Err(fault));
    }
    // A broker that lost its collector halfway has gone ahead on terms of its own.
    let is_redone = is_opening && negotiation.is_provisional && agreement.jobs == 0;
    if is_new || is_redone {
        agreement.negotiating = Some((negotiation.id, now));
    }
    let sets_terms = agreement.negotiating.is_some_and(|(id, _)| id == negotiation.id);
    if !sets_terms && negotiation.next() == Some(Party::Pool) {
        if is_opening {
            return Ok(Err(Fault::Invalid("the proposal has lapsed: submit again")));
        }
        negotiation.agreement = agreement.submission.clone();
    }
    take_turn(book, &mut agreement, negotiation, limits, now)?;
    if roost_link::encode(&(&*negotiation, [0u8; 32])).is_err() {
        return Ok(Err(TOO_LARGE));
    }
    keep(book, &mut agreement, negotiation)?;
    if sets_terms && is_opening && negotiation.verdict() == Some(&Decision::Agreed) {
        review(book, agreement, negotiation.is_provisional, now)?;
    }
    Ok(Ok(()))
}

fn check(given: &Submission, kept: &Submission, host: &Host, is_new: bool) -> Result<(), Fault> {
    if given.schedd != if is_new { &host.schedd } else { &kept.schedd }.as_str() {
        Err(Fault::Invalid("a broker may speak only for its own schedd"))
    } else if given.user.parse::<NodeName>().is_err() {
        Err(Fault::Invalid("the user has no proper name"))
    } else {
        Ok(())
    }
}

fn take_turn(
    book: &AgreementBook<'_>,
    agreement: &mut Agreement,
    negotiation: &mut Negotiation,
    limits: &Limits,
    now: Timestamp,
) -> Result<(), LedgerError> {
    if negotiation.next() != Some(Party::Pool) {
        return Ok(());
    }
    let (rules, asked) = (book.rules(&agreement.broker)?, &mut negotiation.agreement);
    let mut market = None;
    if asked.state == State::Proposed {
        asked.relationship =
            roost_terms::policy::rights(&rules.relationships, &asked.user, &asked.groups)
                .relationship;
        market = asked.terms.deadline.as_ref().map(|_| market::of(book, asked, now)).transpose()?;
    }
    let mut policies = roost_terms::policy::pool(&rules);
    if asked.terms.deadline.is_some() {
        let booking = &mut agreement.booking;
        policies.push(Box::new(Deadlines { market: market.as_ref(), limits, booking }));
    }
    negotiation.take_turn(&mut policies, now);
    Ok(())
}

fn keep(
    book: &AgreementBook<'_>,
    agreement: &mut Agreement,
    negotiation: &Negotiation,
) -> Result<(), LedgerError> {
    if agreement.negotiating.is_some_and(|(id, _)| id == negotiation.id) {
        let verdict = negotiation.verdict();
        let is_void = matches!(verdict, Some(Decision::Unsettled { .. }));
        if negotiation.is_opening() {
            let state =
                if agreement.jobs > 0 { &agreement.submission } else { &negotiation.agreement };
            agreement.submission =
                Submission { state: state.state, ..negotiation.agreement.clone() };
        } else if !is_void {
            agreement.submission.terms = negotiation.agreement.terms.clone();
            agreement.submission.version = negotiation.agreement.version;
        }
        if verdict.is_some() {
            agreement.negotiating = None;
            let submission = &agreement.submission;
            if submission.terms.plan.is_none() || submission.state == State::Refused {
                agreement.booking = None;
            }
        }
        book.save(agreement)?;
    }
    book.note_negotiation(negotiation)
}

/// Holds a new agreement to the relationships as they are, since the broker's may be out of date.
fn review(
    book: &AgreementBook<'_>,
    agreement: Agreement,
    is_provisional: bool,
    now: Timestamp,
) -> Result<(), LedgerError> {
    let (rules, submission) = (book.rules(&agreement.broker)?, &agreement.submission);
    let rights =
        roost_terms::policy::rights(&rules.relationships, &submission.user, &submission.groups);
    let (used, allowed) = (submission.terms.priority, rights.nearest(submission.terms.priority));
    let lapse = (used != allowed).then(|| format!("{} may not use {used}", submission.user));
    if is_provisional {
        let detail = match (&lapse, &submission.terms.deadline, &submission.terms.plan) {
            (Some(lapse), ..) => lapse.clone(),
            (None, Some(_), None) => "its terms hold, but its deadline is not promised".to_owned(),
            _ => "its terms hold".to_owned(),
        };
        let trigger = "the broker agreed to it alone";
        book.note(agreement.id(), &agreement.event(EventKind::Reconciled, now, detail, trigger))?;
    }
    let Some(trigger) = lapse else { return Ok(()) };
    propose(book, agreement, RELATIONSHIP, Change::Priority(allowed), trigger, now)
}

/// Begins a negotiation of the pool's, and leaves it for the broker.
pub(super) fn propose(
    book: &AgreementBook<'_>,
    mut agreement: Agreement,
    policy: &str,
    change: Change,
    trigger: String,
    now: Timestamp,
) -> Result<(), LedgerError> {
    let proposal =
        Proposal { party: Party::Pool, policy: Some(policy.to_owned()), change, trigger };
    let id = fastrand::u64(..);
    let mut negotiation = Negotiation::begin(id, agreement.submission.clone(), proposal);
    agreement.negotiating = Some((id, now));
    take_turn(book, &mut agreement, &mut negotiation, &Limits::default(), now)?;
    keep(book, &mut agreement, &negotiation)?;
    hand_over(book, &agreement.broker, negotiation)
}

/// Leaves a negotiation for the broker, if it is the broker's turn.
pub(super) fn hand_over(
    book: &AgreementBook<'_>,
    broker: &NodeName,
    negotiation: Negotiation,
) -> Result<(), LedgerError> {
    if negotiation.next() != Some(Party::Broker) {
        return Ok(());
    }
    let id = negotiation.agreement.id;
    let notice = Notice::Negotiation(Box::new(negotiation));
    // One that cannot be sent would hold up all that follow it.
    if roost_link::encode(&(&notice, [0u8; 32])).is_err() {
        tracing::warn!(agreement = %id, "it has grown too large to renegotiate");
        return Ok(());
    }
    book.post(broker, &notice)
}
