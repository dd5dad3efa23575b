//! Service agreements: relationships, submissions, their jobs and their histories.

mod billing;
mod book;
mod energy;
mod events;
mod hosts;
mod jobs;
mod limits;
mod relationships;
mod settings;
mod submissions;

pub use book::AgreementBook;
pub use jobs::JobAgreement;
pub use relationships::RelationshipVersion;
pub use submissions::{Agreement, Scope};
