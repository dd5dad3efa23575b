//! Runs one SQL text on SQLite or on PostgreSQL.
//!
//! The text is SQLite's, within the rules in `docs/reference/architecture.md`. SQLite gets it as
//! written, and PostgreSQL a translation.

mod connection;
mod error;
mod inserts;
pub(crate) mod postgres;
mod rows;
mod statement;
mod transaction;
mod value;

pub use crate::open::connect as open;
pub use crate::params;
pub use connection::Connection;
pub(crate) use error::LOCKED;
pub use error::{Error, Result};
pub use rows::{Row, Rows};
pub use statement::{Mapped, Statement};
pub use transaction::Transaction;
pub use value::{FromSql, Kind, Param, Params, ToSql, Value, list};
