//! The terms of a service-level agreement, as people write them and as they are worked out.

mod confidence;
mod constraint;
mod cpus;
mod deadline;
mod document;
mod draft;
mod error;
mod expression;
mod number;
mod prices;
mod scope;
mod terms;
mod variable;
mod ws_agreement;

pub use confidence::{Confidence, RECORD_LENGTH};
pub use cpus::{Cpus, MAX_CPU_CHOICES};
pub use deadline::{HORIZON, deadline, in_full};
pub use document::MAX_DOCUMENT_SIZE;
pub use draft::Draft;
pub use error::{SlaError, excerpt};
pub use expression::{Expression, MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_LENGTH};
pub use number::Number;
pub use prices::{PriceList, Run, Settlement, Timeliness};
pub use scope::{Conditions, Lengths, Scope};
pub use terms::{Prefer, Terms};
pub use variable::Variable;
pub use ws_agreement::{MAX_XML_DEPTH, MAX_XML_NODES, Offer, Template, offer_xml, template_xml};
