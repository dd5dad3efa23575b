//! The collector's ledger in SQLite or PostgreSQL. All of Roost's SQL is in this crate.
//!
//! A [`Store`] is one connection. Several programs may each hold one on the same ledger.

mod abandoned;
mod accounts;
pub mod agreements;
mod attempts;
mod backup;
mod cancel;
mod centres;
mod closing;
pub mod collectors;
mod columns;
mod credits;
mod declared;
mod draw;
mod energy;
mod enrolment;
mod error;
mod groups;
mod ingest;
mod intake;
mod nodes;
mod open;
mod packing;
mod partitions;
pub mod past;
pub mod power;
mod pricing;
mod proposal;
mod questions;
mod rates;
mod reader;
mod revocations;
mod rollups;
mod samples;
mod schema;
mod settings;
mod snapshot;
pub mod sql;
mod statements;
mod tokens;
mod transfer;
mod verify;
mod zone;

use sql::{Connection, Transaction};

pub use backup::{Comparison, Restored};
pub use credits::NewCredit;
pub use declared::Declared;
pub use draw::PoolDraw;
pub use enrolment::{Applicant, AuthorityKeys, Cause, Dismissal, Enrolment, KeyHolder, Member};
pub use error::StoreError;
pub use ingest::{Delivery, News, Receipt, Rejection};
pub use nodes::{Node, NodeId};
pub use pricing::{Author, Change};
pub use proposal::{Edits, Impact, Proposal};
pub use questions::{Answer, Question, QuestionId};
pub use rates::NewRate;
pub use snapshot::Snapshot;
pub use sql::postgres::Database;
pub use tokens::{Owner, Role, Token};
pub use transfer::Moved;
pub use verify::{Check, Rejected};
pub use zone::time_zone_named;

#[derive(Debug)]
pub struct Store {
    db: Connection,
    /// The attempts that its snapshots show.
    visible: roost_core::Filter,
    /// Whose connections its deliveries come on: the value of `node_status.connected`.
    collector: i64,
}

impl Store {
    fn write(&mut self) -> error::Result<Transaction<'_>> {
        Ok(self.db.write()?)
    }
}
