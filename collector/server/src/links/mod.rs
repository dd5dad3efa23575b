//! The connections of agents and brokers.

mod admission;
pub mod enrolment;
mod hardware;
mod meter;
mod node;
mod session;

pub(crate) use hardware::Hardware;
pub(crate) use session::Sessions;
