//! Samples, attempts, prices and statements.

mod abandoned;
mod attempt_accounts;
mod attempts;
mod billing;
mod centres;
mod closed;
mod closing;
mod credits;
mod declared;
mod directory;
mod draw;
mod edits;
mod energy;
mod energy_checks;
pub(crate) mod groups;
mod ingest;
mod intake;
mod node_audits;
pub mod past;
pub(crate) mod pricing;
mod proposal;
mod questions;
pub(crate) mod rates;
mod reader;
pub(crate) mod reconciled;
mod retention;
mod rollups;
mod samples;
mod snapshot;
mod statements;
pub(crate) mod zone;

pub use billing::{BillingMail, bills_key};
pub use credits::NewCredit;
pub use declared::Declared;
pub use draw::PoolDraw;
pub use edits::Edits;
pub use ingest::{Delivery, News};
pub use intake::{Receipt, Rejection};
pub use proposal::{Impact, Proposal};
pub use questions::{Answer, Question, QuestionId};
pub use rates::NewRate;
pub use snapshot::Snapshot;
pub use zone::time_zone_named;

pub use crate::changes::{Author, Change};
