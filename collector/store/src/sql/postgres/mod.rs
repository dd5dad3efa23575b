//! PostgreSQL behind the SQL layer.

mod address;
mod copy;
mod dialect;
mod gathered;
mod hosts;
mod link;
mod pool;
mod session;
mod sets;
mod tls;
mod values;

pub use address::Database;
pub(crate) use dialect::translate;
pub(crate) use link::Cursor;
pub(crate) use session::{LOCK_CLASS, Session};
pub(crate) use values::{Sent, column};
