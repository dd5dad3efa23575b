//! All that can be asked or ordered of a collector, and the reports that answer. It needs no daemon.
//!
//! The way in is [`Operation::run`]. An [`Operation`] is one command of `roost`, and its
//! [`Context`] says which ledger to open, who is asking and where the answer goes. The same
//! definition serves the command line, the HTTP API and the API's description.
//!
//! - **A report column** is a line in `accounts/report/columns.rs`.
//! - **A command** is a clap type with a `run` method in its subject's folder, and a variant of
//!   [`Operation`].
//! - **An API route** is a line in [`ROUTES`], in `routes.rs`, that names such a command. The server
//!   needs no change.
//! - **A warning** is an entry of [`Warning`], in `warning.rs`.

pub mod access;
pub mod accounts;
pub mod agreements;
mod brokered;
mod context;
mod doctor;
mod flags;
pub mod ledger;
mod lock;
mod operation;
mod parameters;
pub mod power;
mod routes;
mod rows;
mod text;
mod warning;

pub use brokered::Brokered;
pub use context::{Answer, Caller, Context, PageWanted, Remark, Remote, SubmitHost, Upload};
pub use flags::one_of;
pub use lock::{DEFAULT_DATA_DIR, Lock, is_running};
pub use operation::Operation;
pub use parameters::{Kind, Parameter};
pub use routes::{Access, Method, PREFIX, ROUTES, Route, TRANSCRIPT};
pub use warning::{Document, Warning};
