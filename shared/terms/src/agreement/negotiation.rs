//! A negotiation: a value that the two parties hand back and forth, each taking a turn on it.

use std::collections::VecDeque;

use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Change, Event, EventKind, Offer, Party, Policy, Proposal, State, Submission, Vote};

/// A round is one turn of each party. The usual negotiation takes two.
pub const MAX_ROUNDS: u32 = 6;
/// In one turn. It stops policies that answer each other within one party.
const MAX_PROPOSALS: usize = 32;

/// How the proposal that began a negotiation fared, once all that followed from it has settled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Decision {
    #[error("both parties accepted")]
    Agreed,
    #[error("{why}")]
    Refused { party: Party, policy: String, why: String, counter: Option<Box<Offer>> },
    #[error(
        "the policies did not settle within {MAX_ROUNDS} rounds, so nothing was agreed; the last \
         proposal was the {policy} policy's. Tell the pool's admin"
    )]
    Unsettled { policy: String },
}

/// The parties' turns at one agreement, until every proposal is decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Negotiation {
    /// Drawn at random, so that events which arrive twice are kept once.
    pub id: u64,
    /// With the changes that have held so far.
    pub agreement: Submission,
    pub events: Vec<Event>,
    /// The proposals that have held, in order.
    pub held: Vec<Proposal>,
    /// Whether the broker took the pool's turns too, by the rules it last heard.
    pub is_provisional: bool,
    next: Party,
    turns: u32,
    /// Proposals that nobody has voted on.
    fresh: Vec<Proposal>,
    /// Proposals that the party whose turn is over has accepted.
    offered: Vec<Proposal>,
    /// Proposals that it decided, and whether each held.
    decided: Vec<(Proposal, bool)>,
    verdict: Option<Decision>,
}

impl Negotiation {
    /// The proposer has the first turn.
    pub fn begin(id: u64, agreement: Submission, proposal: Proposal) -> Self {
        Self {
            id,
            agreement,
            events: Vec::new(),
            held: Vec::new(),
            is_provisional: false,
            next: proposal.party,
            turns: 0,
            fresh: vec![proposal],
            offered: Vec::new(),
            decided: Vec::new(),
            verdict: None,
        }
    }

    /// The broker's proposal of a new submission.
    pub fn open(id: u64, agreement: Submission, trigger: impl Into<String>) -> Self {
        let (party, change, trigger) = (Party::Broker, Change::Open, trigger.into());
        Self::begin(id, agreement, Proposal { party, policy: None, change, trigger })
    }

    /// Puts a proposal of the broker's ahead of those on which the pool has yet to vote.
    pub(crate) fn interject(&mut self, proposal: Proposal, now: Timestamp) {
        if self.next == Party::Broker {
            return self.fresh.insert(0, proposal);
        }
        let turn = Turn { party: Party::Broker, policies: &mut [], now, queue: VecDeque::new() };
        let detail = proposal.change.describe(&self.agreement);
        self.note(&turn, EventKind::Proposed, proposal.policy.as_deref(), &proposal, detail);
        self.offered.insert(0, proposal);
    }

    /// Whether it is the one that puts its agreement in place, or fails to.
    pub fn is_opening(&self) -> bool {
        matches!(self.agreement.state, State::Proposed | State::Refused)
            || self.held.iter().any(|proposal| proposal.change == Change::Open)
    }

    /// Whose turn it is, or `None` once it is over.
    pub fn next(&self) -> Option<Party> {
        let lists = self.fresh.len() + self.offered.len() + self.decided.len();
        (lists > 0).then_some(self.next)
    }

    /// `None` until it is over.
    pub fn verdict(&self) -> Option<&Decision> {
        self.verdict.as_ref().filter(|_| self.next().is_none())
    }

    /// Takes the turn of the party that is next, whose modules `policies` are.
    pub fn take_turn(&mut self, policies: &mut [Box<dyn Policy + '_>], now: Timestamp) {
        let Some(party) = self.next() else { return };
        let mut turn = Turn { party, policies, now, queue: VecDeque::new() };
        turn.queue.extend(std::mem::take(&mut self.fresh));
        for (proposal, held) in std::mem::take(&mut self.decided) {
            self.follow(&proposal, held, &mut turn);
        }
        for proposal in std::mem::take(&mut self.offered) {
            let refusal = self.poll(&proposal, &mut turn);
            self.decide(proposal, refusal, &mut turn);
        }
        for _ in 0..MAX_PROPOSALS {
            let Some(proposal) = turn.queue.pop_front() else { break };
            let (kind, detail) = (EventKind::Proposed, proposal.change.describe(&self.agreement));
            self.note(&turn, kind, proposal.policy.as_deref(), &proposal, detail);
            match self.poll(&proposal, &mut turn) {
                None => self.offered.push(proposal),
                refusal => self.decide(proposal, refusal, &mut turn),
            }
        }
        self.turns += 1;
        self.next = if party == Party::Pool { Party::Broker } else { Party::Pool };
        let overdue = self.offered.last().filter(|_| self.turns >= 2 * MAX_ROUNDS);
        if let Some(last) = turn.queue.back().or(overdue).cloned() {
            self.give_up(&last, &turn);
        }
    }

    /// The votes of one party, and its refusal if one of them is against.
    fn poll(&mut self, proposal: &Proposal, turn: &mut Turn<'_, '_>) -> Option<Decision> {
        let mut refusal = None;
        for place in 0..turn.policies.len() {
            let policy = turn.policies[place].name();
            let vote = turn.policies[place].change_proposed(&self.agreement, proposal);
            let (kind, against) = match vote {
                Vote::Accept => (EventKind::Accepted, None),
                Vote::Ignore => (EventKind::Ignored, None),
                Vote::Reject(why) => (EventKind::Rejected, Some((why, None))),
                Vote::Counter(why, offer) => (EventKind::Rejected, Some((why, Some(offer)))),
            };
            let about = || proposal.change.describe(&self.agreement);
            let detail = against.as_ref().map_or_else(about, |(why, _)| why.clone());
            self.note(turn, kind, Some(policy), proposal, detail);
            refusal = refusal.or(against.map(|(why, counter)| Decision::Refused {
                party: turn.party,
                policy: policy.to_owned(),
                why,
                counter,
            }));
        }
        refusal
    }

    fn decide(&mut self, proposal: Proposal, refusal: Option<Decision>, turn: &mut Turn<'_, '_>) {
        let (held, detail) = (refusal.is_none(), proposal.change.describe(&self.agreement));
        if held {
            proposal.change.apply(&mut self.agreement);
            self.held.push(proposal.clone());
        } else if proposal.change == Change::Open {
            self.agreement.state = State::Refused;
        }
        let kind = if held { EventKind::Changed } else { EventKind::Failed };
        self.note(turn, kind, proposal.policy.as_deref(), &proposal, detail);
        if self.verdict.is_none() || proposal.change == Change::Open {
            self.verdict = Some(refusal.unwrap_or(Decision::Agreed));
        }
        self.follow(&proposal, held, turn);
        self.decided.push((proposal, held));
    }

    /// Tells one party's modules how a proposal ended, and queues what they propose in turn.
    fn follow(&self, proposal: &Proposal, held: bool, turn: &mut Turn<'_, '_>) {
        for policy in turn.policies.iter_mut() {
            let changes = match held {
                true => policy.on_changed(&self.agreement, proposal),
                false => policy.on_change_failed(&self.agreement, proposal),
            };
            for change in changes {
                let outcome = if held { "agreed" } else { "refused" };
                let trigger = match &proposal.change {
                    Change::Plan(_) => format!("{outcome}: a plan"),
                    other => format!("{outcome}: {}", other.describe(&self.agreement)),
                };
                let policy = Some(policy.name().to_owned());
                turn.queue.push_back(Proposal { party: turn.party, policy, change, trigger });
            }
        }
    }

    fn give_up(&mut self, last: &Proposal, turn: &Turn<'_, '_>) {
        let verdict = Decision::Unsettled { policy: last.policy.clone().unwrap_or_default() };
        if self.is_opening() {
            self.agreement.state = State::Refused;
        }
        self.note(turn, EventKind::Failed, last.policy.as_deref(), last, verdict.to_string());
        (self.offered, self.decided, self.verdict) = (Vec::new(), Vec::new(), Some(verdict));
    }

    fn note(
        &mut self,
        turn: &Turn<'_, '_>,
        kind: EventKind,
        policy: Option<&str>,
        proposal: &Proposal,
        detail: String,
    ) {
        self.events.push(Event {
            at: turn.now,
            version: self.agreement.version,
            party: turn.party,
            kind,
            policy: policy.map(str::to_owned),
            jobs: proposal.change.jobs(),
            detail,
            trigger: proposal.trigger.clone(),
        });
    }
}

struct Turn<'a, 'p> {
    party: Party,
    policies: &'a mut [Box<dyn Policy + 'p>],
    now: Timestamp,
    /// This party's proposals that it has not yet voted on.
    queue: VecDeque<Proposal>,
}
