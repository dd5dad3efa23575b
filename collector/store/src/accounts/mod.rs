//! Samples, attempts, prices and statements.

mod abandoned;
mod attempt_accounts;
mod attempts;
mod centres;
mod closing;
mod credits;
mod declared;
mod draw;
mod energy;
mod groups;
mod ingest;
mod intake;
pub mod past;
pub(crate) mod pricing;
mod proposal;
mod questions;
pub(crate) mod rates;
mod reader;
mod rollups;
mod samples;
mod snapshot;
mod statements;
pub(crate) mod zone;

pub use credits::NewCredit;
pub use declared::Declared;
pub use draw::PoolDraw;
pub use ingest::{Delivery, News, Receipt, Rejection};
pub use pricing::{Author, Change};
pub use proposal::{Edits, Impact, Proposal};
pub use questions::{Answer, Question, QuestionId};
pub use rates::NewRate;
pub use snapshot::Snapshot;
pub use zone::time_zone_named;
