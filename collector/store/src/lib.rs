//! The collector's ledger in SQLite or PostgreSQL. All of Roost's SQL is in this crate.
//!
//! A [`Ledger`] is one connection. Several programs may each hold one on the same ledger.

pub mod access;
pub mod accounts;
pub mod agreements;
mod backup;
mod cancel;
pub mod collectors;
mod columns;
mod error;
mod nodes;
mod open;
mod packing;
mod partitions;
pub mod power;
mod schema;
mod settings;
pub mod sql;
mod transfer;
mod verify;

use sql::{Connection, Transaction};

pub use backup::{Comparison, Restored};
pub use error::LedgerError;
pub use nodes::{Node, NodeId};
pub use sql::postgres::Database;
pub use transfer::Moved;
pub use verify::{Check, Rejected};

#[derive(Debug)]
pub struct Ledger {
    db: Connection,
    /// The attempts that its snapshots show.
    visible: roost_core::accounts::Filter,
    /// Whose connections its deliveries come on: the value of `node_status.connected`.
    collector: i64,
}

impl Ledger {
    fn write(&mut self) -> error::Result<Transaction<'_>> {
        Ok(self.db.write()?)
    }
}
