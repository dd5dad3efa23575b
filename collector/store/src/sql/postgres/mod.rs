//! PostgreSQL behind the SQL layer.

mod address;
mod dialect;
mod link;
mod pool;
mod session;
mod tls;
mod values;

pub use address::Database;
pub(crate) use dialect::translate;
pub(crate) use link::Cursor;
pub(crate) use session::Session;
pub(crate) use values::column;
