//! The collector's ledger in SQLite or PostgreSQL. All of Roost's SQL is in this crate.
//!
//! Start at [`Ledger::open`]. The modules [`accounts`], [`power`], [`agreements`] and [`access`]
//! each add their subject's methods to [`Ledger`]. Reports read an [`accounts::Snapshot`], and
//! agreements change in an [`agreements::AgreementBook`]. [`sql`] hides which database is in use.
//!
//! To store something new, add a file to `migrations/` and list it in `schema.rs`, then write its
//! queries in a file of its subject. An admin's change is logged by `changes::log`.

pub mod access;
pub mod accounts;
pub mod agreements;
mod backup;
mod changes;
mod check;
pub mod collectors;
mod columns;
mod error;
mod ledger;
mod nodes;
mod open;
pub mod outbox;
mod packing;
mod partitions;
pub mod power;
mod query;
mod schema;
mod settings;
pub mod sql;
mod transfer;
mod verify;

pub use backup::{Comparison, Restored};
pub use check::Check;
pub use error::LedgerError;
pub use ledger::Ledger;
pub use nodes::{Node, NodeId};
pub use sql::postgres::Database;
pub use transfer::Moved;
pub use verify::Rejected;
