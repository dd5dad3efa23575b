//! All that can be asked or ordered of a collector, and the reports that answer. It needs no daemon.

pub mod access;
pub mod accounts;
pub mod agreements;
mod context;
mod doctor;
pub mod ledger;
mod lock;
mod operation;
mod parameters;
pub mod power;
mod routes;
mod sheet;
mod wording;
mod words;

pub use context::{Answer, Caller, Context, Remark, Remote, Upload};
pub use lock::{DEFAULT_DATA_DIR, Lock, is_running};
pub use operation::Operation;
pub use parameters::{Kind, Parameter};
pub use routes::{Access, Method, PREFIX, ROUTES, Route, TRANSCRIPT};
