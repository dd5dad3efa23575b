//! Service agreements between a submit host and the pool: Relationship → Submission → Job.
//!
//! Either party proposes a [`Change`], every [`Policy`] on both sides votes, and the change holds
//! only if neither party rejects it. All of that is kept as [`Event`]s, which are only appended.

mod change;
mod deadline;
mod event;
mod job;
mod limits;
mod negotiation;
mod relationship;
mod rules;
mod submission;
mod voting;
mod words;

pub use change::{Change, Party};
pub use deadline::{Deadline, Goal, MAX_ONLY_ON, MAX_TASKS, Offer, Outlay, Plan, Task, Window};
pub use event::{Event, EventKind};
pub use job::{JobRange, JobState, Offence, Sanction};
pub use limits::{Cap, Limits, MAX_CAPS, expected_end};
pub use negotiation::{Decision, MAX_ROUNDS, Negotiation};
pub use relationship::{Relationship, Subject};
pub use rules::{RogueRules, Rules, WhenDown};
pub use submission::{AgreementId, Origin, Priority, Ranking, State, Submission, Terms, Waking};
pub use voting::{Policy, Proposal, Vote};
pub use words::spoken;
