//! Service-level agreements: their terms, allocation and prices, for the live pool and the simulator.

mod confidence;
mod cpus;
mod deadline;
mod draft;
mod error;
mod expression;
mod nearly;
mod negotiation;
mod number;
mod order;
mod prices;
mod profile;
mod quote;
mod resource;
mod risk;
mod scope;
mod terms;
mod variable;
mod workflow;
mod ws_agreement;

use std::time::Duration;

pub use confidence::{Confidence, RECORD_LENGTH};
pub use cpus::{Cpus, MAX_CPU_CHOICES};
pub use deadline::{deadline, in_full};
pub use draft::{Draft, MAX_DOCUMENT_SIZE};
pub use error::SlaError;
pub use expression::{Expression, MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_LENGTH};
pub use negotiation::{Deal, Outcome, PATIENCE, Protocol, Wording, negotiate};
pub use number::Number;
pub use order::{best_weights, in_order};
pub use prices::{PriceList, Run, Settlement, Verdict};
pub use profile::Profile;
pub use quote::{
    Answer, Booked, Footprint, Hold, MAX_TASKS, Node, Pool, Quote, Request, Reservation, Size, Task,
};
pub use resource::{Allocation, Booking, Resource};
pub use risk::{Margin, Progress, Risk, risk};
pub use scope::{Conditions, Lengths, Scope};
pub use terms::{Prefer, Terms};
pub use variable::Variable;
pub use workflow::{Step, Windows, windows};
pub use ws_agreement::{MAX_XML_DEPTH, MAX_XML_NODES, Offer, Template, offer_xml, template_xml};

/// No deadline, plan or run time reaches further. Beyond it a date is more likely a slip.
pub const HORIZON: Duration = Duration::from_secs(366 * 24 * 3600);
